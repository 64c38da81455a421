//! What the names in one module mean.

use std::sync::Arc;

use castopt_ir::text::{Address, Contents, Source};
use castopt_ir::{Constant, Data, DataLayout, Function, Value};
use rustc_hash::FxHashMap;

use crate::convention::Convention;
use crate::shape::{POINTER, Shapes};
use crate::signature::SYSTEM_V;
use crate::{Signature, Unsupported, host_layout};

/// Where a symbol is.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Address(usize),
    /// It is the function with this index among those being compiled.
    Sibling(u32),
    /// It is a thread-local variable, whose [`Copies`](super::Copies) are at this address.
    PerThread(usize),
}

/// A function or a variable.
pub(crate) struct Target {
    pub place: Place,
    /// What calls must match, if that is known.
    pub signature: Option<Signature>,
    /// What the module's own declaration says about calls.
    pub declared: Result<Convention, Unsupported>,
}

pub(super) type Labels = FxHashMap<Box<[u8]>, usize>;

/// The names that the functions of one text see, or those that were built.
#[derive(Default)]
pub(crate) struct Scope {
    source: Option<Source>,
    pub(super) targets: FxHashMap<Box<[u8]>, Result<Target, Unsupported>>,
    /// The number that stands for the address of each block, by its function and its label.
    pub(super) labels: FxHashMap<Box<[u8]>, Labels>,
}

/// The layout that a function runs under.
pub(crate) fn layout_of(function: &Function) -> Arc<DataLayout> {
    function.layout.clone().unwrap_or_else(host_layout)
}

impl Scope {
    /// The scope of the text that `function` is from.
    pub fn new(function: &Function) -> Self {
        let source = function.source().map(|source| match function.layout {
            Some(_) => source.clone(),
            // A target without a layout implies this machine's, for variables as for code.
            None => {
                let line = format!("\ntarget datalayout = \"{}\"", host_layout().spelling());
                Source::new([source.bytes(), line.as_bytes()].concat())
            }
        });
        Self { source, ..Self::default() }
    }

    pub fn data(&self) -> Option<Data<'_>> {
        self.source.as_ref().map(Data::new)
    }

    /// Whether the module expects the `va_list` that we make.
    pub fn has_our_va_list(&self) -> bool {
        let triple = String::from_utf8_lossy(self.data().map_or(&[], Data::triple));
        SYSTEM_V
            && (triple.is_empty() || triple.starts_with("x86_64") && !triple.contains("windows"))
    }

    /// The signature of one of the module's functions, if this machine can run such a function.
    pub fn signature(&self, function: &Function) -> Result<Signature, Unsupported> {
        let layout = &layout_of(function);
        let pointer = layout.pointer(0);
        if layout.is_big_endian() != cfg!(target_endian = "big")
            || [pointer.bits, pointer.index_bits] != [POINTER.bits(); 2]
        {
            return Err(Unsupported::Layout);
        }
        let mut convention = self.declared(function.name())?;
        convention.fixed = function.attributes.variadic.then_some(function.params().len());
        if function.attributes.variadic && !self.has_our_va_list() {
            return Err(Unsupported::Variadic);
        }
        let params = function.params().iter().map(|&param| function.ty(param));
        Signature::new(Shapes { function, layout }, params, function.result_type(), &convention)
    }

    pub(super) fn declared(&self, name: &[u8]) -> Result<Convention, Unsupported> {
        Convention::read(self.data().and_then(|data| data.prototype(name)).as_ref())
    }

    /// The address that a constant operand of `user` is, if it is a symbol or an expression.
    pub fn address(&self, function: &Function, user: Value, constant: Value) -> Option<Address> {
        match (self.data(), function.constant(constant)?) {
            (Some(data), _) => data.address(function, user, constant),
            (None, &Constant::Symbol(name)) => {
                Some(Address { symbol: Some(function.text(name).into()), ..Address::default() })
            }
            (None, _) => None,
        }
    }

    /// An address in terms of no alias at all: nothing is linked later that could replace one.
    pub fn resolve(&self, address: &Address) -> Result<Address, Unsupported> {
        let mut address = address.clone();
        for _ in 0..256 {
            let alias =
                self.data().zip(address.symbol.as_ref()).and_then(|(it, name)| it.alias(name));
            let Some(alias) = alias else { return Ok(address) };
            address = Address { offset: address.offset.wrapping_add(alias.offset), ..alias };
        }
        Err(Unsupported::Constant)
    }

    /// The functions in a list such as `llvm.global_ctors`, lowest priority first. Each entry is an
    /// `i32` priority, a function and a pointer.
    pub(super) fn hooks(&self, list: &str) -> Option<Vec<Vec<u8>>> {
        let global = self.data().and_then(|data| data.global(list.as_bytes()));
        let Some(contents) = global.and_then(|it| it.contents.as_ref()) else {
            return Some(vec![]);
        };
        let contents = contents.as_ref().ok()?;
        let mut hooks = Vec::new();
        for (bytes, address) in contents.addresses.iter().filter(|it| it.0.start % 24 == 8) {
            hooks.push((read(contents, bytes.start - 8, 4), self.resolve(address).ok()?.symbol?));
        }
        hooks.sort_by_key(|&(priority, _)| priority);
        Some(hooks.into_iter().map(|(_, name)| name).collect())
    }

    pub fn target(&self, name: &[u8]) -> Result<&Target, Unsupported> {
        let target = self.targets.get(name).ok_or_else(|| Unsupported::Symbol(name_of(name)))?;
        target.as_ref().map_err(Unsupported::clone)
    }

    /// Where an address is that any code may come by, with the bytes to add.
    pub fn locate(&self, address: &Address) -> Result<(Place, i64), Unsupported> {
        let Address { symbol, label, offset } = self.resolve(address)?;
        let place = match (symbol, label) {
            (None, _) => Place::Address(0),
            (Some(name), Some(label)) => {
                let number = self.labels.get(&name[..]).and_then(|labels| labels.get(&label[..]));
                Place::Address(*number.ok_or(Unsupported::Constant)?)
            }
            (Some(name), None) => match self.target(&name)? {
                Target { signature: Some(it), .. } if it.is_private => {
                    return Err(Unsupported::Private);
                }
                target => target.place,
            },
        };
        Ok((place, offset))
    }
}

/// The integer that up to 16 bytes of a constant are, with zeros for any address.
pub(crate) fn read(contents: &Contents, offset: u64, count: u64) -> u128 {
    let byte = |at: u64| {
        let run = contents.runs.partition_point(|&(start, _)| start <= at).checked_sub(1)?;
        let (start, bytes) = &contents.runs[run];
        bytes.get((at - start) as usize).copied()
    };
    let place = |at: u64| if cfg!(target_endian = "big") { count - 1 - at } else { at };
    (0..count).map(|at| u128::from(byte(offset + at).unwrap_or(0)) << (8 * place(at))).sum()
}

/// A name as messages give it.
pub(crate) fn name_of(name: &[u8]) -> String {
    String::from_utf8_lossy(name).into_owned()
}
