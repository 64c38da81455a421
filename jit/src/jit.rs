//! The compiler as its user sees it: names, and the ways to add functions.

use std::sync::{Arc, LazyLock};

use castopt_ir::{DataLayout, Function, Module};
use cranelift_codegen::ir;
use cranelift_codegen::isa::TargetIsa;

use crate::backend::Backend;
use crate::compiled::Unit;
use crate::link::{Link, Memory, Names, Scope, Symbol, name_of};
use crate::{Compiled, FunctionType, JitError, Signature, Unsupported};

/// How hard Cranelift works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// Cranelift's `opt_level=none`: the quickest to compile.
    None,
    /// Cranelift's `opt_level=speed`, which runs its own optimizer, after small functions have
    /// been inlined.
    #[default]
    Speed,
}

/// This machine's data layout, for [`Builder::set_layout`](castopt_ir::Builder::set_layout).
///
/// Under it a struct is laid out as `#[repr(C)]` lays it out; LLVM's default aligns `i64` to 4.
pub fn host_layout() -> Arc<DataLayout> {
    static LAYOUT: LazyLock<Arc<DataLayout>> = LazyLock::new(|| {
        let order = if cfg!(target_endian = "big") { 'E' } else { 'e' };
        Arc::new(
            format!("{order}-p:64:64-i64:64-i128:128-n8:16:32:64").parse().expect("a valid layout"),
        )
    });
    Arc::clone(&LAYOUT)
}

/// Compiles functions for this machine, and knows them and the host's functions by name.
///
/// A name that is given again means the new thing from then on; code compiled earlier keeps what
/// it had. Code is freed when no name, caller or [`Compiled`] holds it.
pub struct Jit {
    names: Names,
    backend: Backend,
}

/// What a module asks to have run around its entry points. [`Jit::load`] runs no code itself.
#[derive(Debug, Default)]
pub struct Hooks {
    /// Those of `llvm.global_ctors`, to call first and in this order.
    pub constructors: Vec<Compiled<fn()>>,
    /// Those of `llvm.global_dtors`, to call last and in this order.
    pub destructors: Vec<Compiled<fn()>>,
}

impl Jit {
    /// A compiler that knows no names yet.
    pub fn new(level: Level) -> Result<Self, JitError> {
        Ok(Self { names: Names::default(), backend: Backend::new(level)? })
    }

    /// Lets compiled code call `host` as `@name`. Each call is checked against `F`.
    ///
    /// ```
    /// use castopt_ir::{Builder, Type};
    /// use castopt_jit::{Jit, Level};
    ///
    /// extern "C" fn hypot(x: f64, y: f64) -> f64 {
    ///     x.hypot(y)
    /// }
    ///
    /// let mut b = Builder::new("length", Type::DOUBLE);
    /// let args = [b.param(Type::DOUBLE), b.float(Type::DOUBLE, 4.0)?];
    /// let length = b.call("hypot", Type::DOUBLE, &args)?;
    /// b.ret(length)?;
    ///
    /// let mut jit = Jit::new(Level::None)?;
    /// jit.register::<fn(f64, f64) -> f64>("hypot", hypot);
    /// let length = jit.compile::<fn(f64) -> f64>(&b.finish()?)?;
    /// assert_eq!(unsafe { length.call(3.0) }, 5.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn register<F: FunctionType>(&mut self, name: &str, host: F::Host) {
        self.name(name, F::address(host), Some(F::signature()), None);
    }

    /// Makes `@name` mean an address, such as that of a global variable. Calls to it are not
    /// checked.
    pub fn register_address<T>(&mut self, name: &str, address: *const T) {
        self.name(name, address.expose_provenance(), None, None);
    }

    /// Makes `@name` a variable that starts as a copy of `bytes`, such as a table or a string for
    /// built functions. It is aligned to 16 bytes, and lives as long as code that names it.
    pub fn register_bytes(&mut self, name: &str, bytes: &[u8]) -> Result<(), JitError> {
        let mut memory = Memory::new(bytes.len() as u64, 1)
            .ok_or_else(|| JitError::Global { global: name.into(), cause: Unsupported::Memory })?;
        memory.write(0, bytes);
        let (address, mut unit) = (memory.address, Unit::default());
        unit.variables.push(memory);
        self.name(name, address, None, Some(Arc::new(unit)));
        Ok(())
    }

    fn name(&mut self, name: &str, at: usize, ty: Option<Signature>, unit: Option<Arc<Unit>>) {
        let symbol = Symbol { address: at, signature: ty, unit, code_size: None };
        self.names.symbols.insert(name.as_bytes().into(), symbol);
    }

    /// Has a name that is neither compiled nor registered looked up in the running process, where
    /// the C library is. Calls to it are not checked. On Windows nothing is found.
    pub fn search_process(&mut self) {
        self.names.searches_process = true;
    }

    /// Compiles one function, as [`Jit::add`] and then [`Jit::get`] do.
    pub fn compile<F: FunctionType>(
        &mut self,
        function: &Function,
    ) -> Result<Compiled<F>, JitError> {
        if let Ok(signature) = Scope::new(function).signature(function) {
            check_signature::<F>(function.name(), &signature)?;
        }
        self.add([function])?;
        self.get(function.name())
    }

    /// Compiles functions that may call each other, and names them all. They may also use what was
    /// compiled or registered before, and the constants of the text that they were read from.
    pub fn add<'a>(
        &mut self,
        functions: impl IntoIterator<Item = &'a Function>,
    ) -> Result<(), JitError> {
        let functions = Vec::from_iter(functions);
        let mut link = Link::new(&self.names, &functions, false);
        functions.iter().try_for_each(|function| link.require(function.name()).map(drop))?;
        let symbols = build(&mut self.backend, &mut link)?;
        let names = Vec::from_iter(link.jobs.iter().map(|job| Box::from(job.function.name())));
        self.names.symbols.extend(names.into_iter().zip(symbols));
        Ok(())
    }

    /// Compiles the functions of a module that its `entries` can reach, with a fresh copy of the
    /// global variables that those use. Only the entries get names.
    ///
    /// ```
    /// use castopt_jit::{Jit, Level};
    ///
    /// let module = castopt_ir::Module::parse(
    ///     "@count = global i32 41
    ///      define i32 @next() {
    ///        %old = atomicrmw add ptr @count, i32 1 seq_cst
    ///        ret i32 %old
    ///      }",
    /// )?;
    /// let mut jit = Jit::new(Level::Speed)?;
    /// jit.load(&module, &["next"])?;
    /// let next = jit.get::<fn() -> u32>("next")?;
    /// assert_eq!(unsafe { [next.call(), next.call()] }, [41, 42]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn load(&mut self, module: &Module, entries: &[&str]) -> Result<Hooks, JitError> {
        let functions = Vec::from_iter(module.functions());
        let mut link = Link::new(&self.names, &functions, true);
        let mut require = |name: &[u8]| match link.entry(name)? {
            Some(index) => Ok(index as usize),
            None => Err(JitError::NoSuchFunction(name_of(name))),
        };
        let indices = entries.iter().map(|entry| require(entry.as_bytes()));
        let indices: Vec<_> = indices.collect::<Result<_, _>>()?;
        let constructors = link.hooks("llvm.global_ctors")?;
        let destructors = link.hooks("llvm.global_dtors")?;

        let symbols = build(&mut self.backend, &mut link)?;
        let hook = |&index: &usize| compiled(link.jobs[index].function.name(), &symbols[index]);
        let hooks = Hooks {
            constructors: constructors.iter().map(hook).collect::<Result<_, _>>()?,
            destructors: destructors.iter().rev().map(hook).collect::<Result<_, _>>()?,
        };
        for (entry, index) in entries.iter().zip(indices) {
            self.names.symbols.insert(entry.as_bytes().into(), symbols[index].clone());
        }
        Ok(hooks)
    }

    /// The compiled function `@name`, which must have the type `F`.
    pub fn get<F: FunctionType>(&self, name: impl AsRef<[u8]>) -> Result<Compiled<F>, JitError> {
        let name = name.as_ref();
        let symbol = self.names.symbols.get(name);
        compiled(name, symbol.ok_or_else(|| JitError::NoSuchFunction(name_of(name)))?)
    }

    /// The Cranelift IR that [`Jit::compile`] would compile, to print or to time.
    pub fn lower(&mut self, function: &Function) -> Result<ir::Function, JitError> {
        let mut link = Link::new(&self.names, &[function], false);
        link.require(function.name())?;
        link.close()?;
        self.backend.lower(&link.jobs[0], &link.scopes[0])
    }

    /// Cranelift's back end for this machine, with the settings in use.
    pub fn isa(&self) -> &dyn TargetIsa {
        &*self.backend.isa
    }
}

/// Compiles all that the jobs reach, and gives the symbol of each job.
fn build(backend: &mut Backend, link: &mut Link) -> Result<Vec<Symbol>, JitError> {
    let mut unit = Unit::default();
    link.close()?;
    let (addresses, sizes) = backend.compile(link, &mut unit)?;
    link.finish(&addresses, &mut unit)?;
    let unit = Some(Arc::new(unit));
    let symbols = link.jobs.iter().zip(addresses).zip(sizes).map(|((job, address), size)| Symbol {
        address,
        signature: Some(job.signature.clone()),
        unit: unit.clone(),
        code_size: Some(size),
    });
    Ok(symbols.collect())
}

fn compiled<F: FunctionType>(name: &[u8], symbol: &Symbol) -> Result<Compiled<F>, JitError> {
    let Symbol { address, signature: Some(signature), unit: Some(unit), code_size: Some(size) } =
        symbol
    else {
        return Err(JitError::NoSuchFunction(name_of(name)));
    };
    check_signature::<F>(name, signature)?;
    Ok(Compiled { address: *address, size: *size, _unit: unit.clone(), _type: Default::default() })
}

fn check_signature<F: FunctionType>(name: &[u8], actual: &Signature) -> Result<(), JitError> {
    let asked = F::signature();
    if actual.matches(&asked) {
        return Ok(());
    }
    Err(JitError::Signature {
        function: name_of(name),
        actual: actual.clone().into(),
        asked: asked.into(),
    })
}
