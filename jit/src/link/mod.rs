//! Finds the functions and variables that some entry points can reach, and gives each name a place.

mod memory;
mod scope;
mod threads;

use std::sync::Arc;

use castopt_ir::text::{Address, Contents};
use castopt_ir::{Block, Constant, Function, Value};
use rustc_hash::FxHashMap;

pub(crate) use self::memory::Memory;
pub(crate) use self::scope::{Place, Scope, Target, layout_of, name_of, read};
pub(crate) use self::threads::Copies;
use crate::compiled::Unit;
use crate::{JitError, Signature, Unsupported, runtime};

/// What a name of the [`Jit`](crate::Jit) means.
#[derive(Clone)]
pub(crate) struct Symbol {
    pub address: usize,
    /// What calls must match, if that is known.
    pub signature: Option<Signature>,
    /// What keeps it alive, unless it is the host's.
    pub unit: Option<Arc<Unit>>,
    /// The bytes of a compiled function.
    pub code_size: Option<usize>,
}

/// The names that code can use beyond its own module.
#[derive(Default)]
pub(crate) struct Names {
    pub symbols: FxHashMap<Box<[u8]>, Symbol>,
    pub searches_process: bool,
}

/// A function to compile.
pub(crate) struct Job<'a> {
    pub function: &'a Function,
    pub signature: Signature,
    /// An index into [`Link::scopes`].
    pub scope: usize,
}

/// A variable that gets its addresses once the code has a place.
struct Variable {
    name: Box<[u8]>,
    memory: Memory,
    /// If it is thread-local.
    copies: Option<Arc<Copies>>,
    scope: usize,
    addresses: Vec<(u64, Address)>,
}

/// All that is compiled together.
pub(crate) struct Link<'a> {
    names: &'a Names,
    /// Whether this is an instance of one whole module, which owns its variables.
    is_whole: bool,
    /// The functions that may be compiled, with their index in `jobs` once they are wanted.
    defined: FxHashMap<&'a [u8], (&'a Function, Option<u32>)>,
    /// The index of the scope of each text, by its address.
    texts: FxHashMap<Option<usize>, usize>,
    pub scopes: Vec<Scope>,
    pub jobs: Vec<Job<'a>>,
    variables: Vec<Variable>,
    /// The earlier units that have been named, by their address.
    callees: FxHashMap<*const Unit, Arc<Unit>>,
    /// The addresses that have been met and not yet looked up, each with its scope.
    wanted: Vec<(usize, Address)>,
}

/// The number that stands for the address of a block. It is not null.
pub(crate) fn block_address(block: Block) -> usize {
    block.as_u32() as usize + 1
}

impl<'a> Link<'a> {
    pub fn new(names: &'a Names, functions: &[&'a Function], is_whole: bool) -> Self {
        let defined = functions.iter().map(|&it| (it.name(), (it, None))).collect();
        let (texts, scopes, jobs, variables, callees, wanted) = Default::default();
        Self { names, is_whole, defined, texts, scopes, jobs, variables, callees, wanted }
    }

    /// The index of the scope that a function's names are in.
    fn scope_of(&mut self, function: &Function) -> usize {
        let text = function.source().map(|source| source.bytes().as_ptr().addr());
        *self.texts.entry(text).or_insert_with(|| {
            self.scopes.push(Scope::new(function));
            self.scopes.len() - 1
        })
    }

    /// Has the function of this name compiled, if there is one, and gives its index in `jobs`.
    pub fn require(&mut self, name: &[u8]) -> Result<Option<u32>, JitError> {
        let Some(&(function, None)) = self.defined.get(name) else {
            return Ok(self.defined.get(name).and_then(|&(_, index)| index));
        };
        let (scope, index) = (self.scope_of(function), self.jobs.len() as u32);
        let signature = self.scopes[scope].signature(function);
        let signature =
            signature.map_err(|cause| JitError::Function { function: name_of(name), cause })?;
        self.jobs.push(Job { function, signature, scope });
        self.defined.insert(function.name(), (function, Some(index)));
        Ok(Some(index))
    }

    /// As [`Link::require`], where the name may also be an alias.
    pub fn entry(&mut self, name: &[u8]) -> Result<Option<u32>, JitError> {
        let Some(scope) = self.own_scope() else { return Ok(None) };
        let address = Address { symbol: Some(name.into()), ..Address::default() };
        match self.scopes[scope].resolve(&address) {
            Ok(Address { symbol: Some(name), label: None, offset: 0 }) => self.require(&name),
            _ => Ok(None),
        }
    }

    /// The index of the scope of a whole module, unless that has no function.
    fn own_scope(&mut self) -> Option<usize> {
        let &(function, _) = self.defined.values().next()?;
        Some(self.scope_of(function))
    }

    /// Has the functions of a list such as `llvm.global_ctors` compiled, and gives their indices in
    /// `jobs`, lowest priority first.
    pub fn hooks(&mut self, list: &str) -> Result<Vec<usize>, JitError> {
        let Some(scope) = self.own_scope() else { return Ok(Vec::new()) };
        let error = |cause| JitError::Global { global: list.into(), cause };
        let names = self.scopes[scope].hooks(list).ok_or_else(|| error(Unsupported::Constant))?;
        let mut indices = Vec::new();
        for name in names {
            let index = self.require(&name)?;
            indices.push(index.ok_or_else(|| error(Unsupported::Symbol(name_of(&name))))? as usize);
        }
        Ok(indices)
    }

    /// Adds all that the jobs name, and all that those name. A name that means nothing is left for
    /// lowering to report, with its instruction.
    pub fn close(&mut self) -> Result<(), JitError> {
        let mut next = 0;
        loop {
            while let Some((scope, address)) = self.wanted.pop() {
                self.look_up(scope, &address)?;
            }
            let Some(&Job { function, scope, .. }) = self.jobs.get(next) else { return Ok(()) };
            for inst in function.all_insts() {
                function.operands(inst).iter().for_each(|&it| self.scan(scope, function, inst, it));
            }
            next += 1;
        }
    }

    fn scan(&mut self, index: usize, function: &Function, user: Value, operand: Value) {
        let scope = &self.scopes[index];
        match function.constant(operand) {
            Some(&Constant::Cast(_, inner)) => self.scan(index, function, user, inner),
            Some(&Constant::Symbol(name)) if scope.targets.contains_key(function.text(name)) => {}
            Some(Constant::Carried(_))
                if !function.ty(operand).is_ptr() || function.ty(operand).is_vector() =>
            {
                let contents = scope.data().and_then(|data| data.contents(function, user, operand));
                let addresses = contents.into_iter().flat_map(|contents| contents.addresses);
                self.wanted.extend(addresses.map(|(_, address)| (index, address)));
            }
            Some(Constant::Symbol(_) | Constant::Carried(_)) => {
                self.wanted.extend(scope.address(function, user, operand).map(|it| (index, it)));
            }
            _ => {}
        }
    }

    fn look_up(&mut self, index: usize, address: &Address) -> Result<(), JitError> {
        let scope = &mut self.scopes[index];
        let Ok(Address { symbol: Some(name), label, .. }) = scope.resolve(address) else {
            return Ok(());
        };
        if label.is_some() {
            if let Some(&(function, _)) = self.defined.get(&name[..]) {
                scope.labels.entry(name.into()).or_insert_with(|| labels(function));
            }
        } else if !scope.targets.contains_key(&name[..]) && !name.starts_with(b"llvm.") {
            let declared = scope.declared(&name);
            let target = self.find(index, &name)?;
            let target = target.map(|(place, signature)| Target { place, signature, declared });
            self.scopes[index].targets.insert(name.into(), target);
        }
        Ok(())
    }

    fn find(&mut self, scope: usize, name: &[u8]) -> Result<Found, JitError> {
        let data = self.scopes[scope].data();
        let global = data.and_then(|data| data.global(name));
        let linked_as = |word: &str| data.is_some_and(|data| data.has_linkage(name, word));
        let (is_weak, is_copy) = (linked_as("extern_weak"), linked_as("available_externally"));
        let is_variable = global.is_some_and(|global| global.contents.is_some());
        let is_constant = global.is_some_and(|global| global.is_constant);

        let is_own = is_variable && self.is_whole || self.defined.contains_key(name);
        if !is_own || is_copy {
            if global.is_some_and(|global| global.is_thread_local) {
                return Ok(Err(Unsupported::ThreadLocal(name_of(name))));
            }
            if let Some(found) = self.find_outside(name, !is_variable || is_copy) {
                return Ok(Ok(found));
            }
        }
        Ok(if is_variable && (self.is_whole || is_constant) {
            Ok((self.add_variable(scope, name)?, None))
        } else if is_variable {
            Err(Unsupported::Variable(name_of(name)))
        } else if let Some(index) = self.require(name)? {
            Ok((Place::Sibling(index), Some(self.jobs[index as usize].signature.clone())))
        } else if is_weak {
            Ok((Place::Address(0), None))
        } else {
            Err(Unsupported::Symbol(name_of(name)))
        })
    }

    fn find_outside(
        &mut self,
        name: &[u8],
        in_process: bool,
    ) -> Option<(Place, Option<Signature>)> {
        if let Some(Symbol { address, signature, unit, .. }) = self.names.symbols.get(name) {
            self.callees.extend(unit.iter().map(|unit| (Arc::as_ptr(unit), unit.clone())));
            return Some((Place::Address(*address), signature.clone()));
        }
        let searches = in_process && self.names.searches_process;
        Some((Place::Address(searches.then(|| runtime::find_in_process(name))??), None))
    }

    /// Lays out a variable that the scope's module defines.
    fn add_variable(&mut self, scope: usize, name: &[u8]) -> Result<Place, JitError> {
        let error = |cause| JitError::Global { global: name_of(name), cause };
        let global = self.scopes[scope].data().and_then(|data| data.global(name));
        let global = global.expect("the module defines it");
        let Some(Ok(Contents { runs, addresses, .. })) = &global.contents else {
            return Err(error(Unsupported::Constant));
        };
        let memory = Memory::new(global.size, global.align);
        let mut memory = memory.ok_or_else(|| error(Unsupported::Memory))?;
        runs.iter().for_each(|(offset, bytes)| memory.write(*offset, bytes));
        if addresses.iter().any(|(bytes, _)| bytes.end - bytes.start != size_of::<usize>() as u64) {
            return Err(error(Unsupported::Constant));
        }
        let addresses = Vec::from_iter(addresses.iter().map(|(at, it)| (at.start, it.clone())));
        self.wanted.extend(addresses.iter().map(|(_, address)| (scope, address.clone())));
        let copies = global.is_thread_local.then(Arc::default);
        let place = match &copies {
            Some(copies) => Place::PerThread(Arc::<Copies>::as_ptr(copies).expose_provenance()),
            None => Place::Address(memory.address),
        };
        self.variables.push(Variable { name: name.into(), memory, copies, scope, addresses });
        Ok(place)
    }

    /// Writes the addresses into the variables, given that of each job, and hands them to `unit`.
    pub fn finish(&mut self, code: &[usize], unit: &mut Unit) -> Result<(), JitError> {
        for Variable { name, mut memory, copies, scope, addresses } in self.variables.drain(..) {
            let error = |cause| JitError::Global { global: name_of(&name), cause };
            for (at, address) in addresses {
                let (place, offset) = self.scopes[scope].locate(&address).map_err(error)?;
                let base = match place {
                    Place::Address(address) => address,
                    Place::Sibling(index) => code[index as usize],
                    Place::PerThread(_) => return Err(error(Unsupported::Constant)),
                };
                memory.write(at, &base.wrapping_add_signed(offset as isize).to_ne_bytes());
            }
            match &copies {
                Some(copies) => _ = copies.original.set(memory),
                None => unit.variables.push(memory),
            }
            unit.copies.extend(copies);
        }
        unit.callees.extend(self.callees.drain().map(|(_, callee)| callee));
        Ok(())
    }
}

/// Where a name is and what calls to it must match, or why it cannot be used.
type Found = Result<(Place, Option<Signature>), Unsupported>;

fn labels(function: &Function) -> scope::Labels {
    let named = |block| Some((function.written_label(block)?.into(), block_address(block)));
    function.blocks().filter_map(named).collect()
}
