//! The compiler: names, Cranelift's settings, and the way from functions to executable memory.

use std::marker::PhantomData;
use std::sync::{Arc, LazyLock, Mutex};

use castopt_ir::{DataLayout, Function};
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, ir};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};
use rustc_hash::FxHashMap;

use crate::compiled::Unit;
use crate::lower::{Lowerer, Place, Scope, Symbol, name_of};
use crate::{Compiled, FunctionType, JitError, Signature};

/// How hard Cranelift works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// Cranelift's `opt_level=none`: the quickest to compile.
    None,
    /// Cranelift's `opt_level=speed`, which runs its own optimizer.
    #[default]
    Speed,
}

/// This machine's data layout, for [`Builder::set_layout`](castopt_ir::Builder::set_layout).
///
/// Under it a struct is laid out as `#[repr(C)]` lays it out; LLVM's default aligns `i64` to 4.
pub fn host_layout() -> Arc<DataLayout> {
    static LAYOUT: LazyLock<Arc<DataLayout>> = LazyLock::new(|| {
        let order = if cfg!(target_endian = "big") { 'E' } else { 'e' };
        Arc::new(format!("{order}-p:64:64-i64:64-n8:16:32:64").parse().expect("a valid layout"))
    });
    Arc::clone(&LAYOUT)
}

/// Compiles functions for this machine, and knows them and the host's functions by name.
///
/// A name that is given again means the new thing from then on; code compiled earlier keeps what
/// it had. Code is freed when no name, caller or [`Compiled`] holds it.
pub struct Jit {
    isa: OwnedTargetIsa,
    symbols: FxHashMap<Box<[u8]>, Symbol>,
    lowerer: Lowerer,
    context: Context,
}

impl Jit {
    /// A compiler that knows no names yet.
    pub fn new(level: Level) -> Result<Self, JitError> {
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", if level == Level::None { "none" } else { "speed" }),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            // A large frame must not step over the stack's guard page.
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ] {
            flags.set(name, value).map_err(ModuleError::from)?;
        }
        let host = cranelift_native::builder().map_err(JitError::Host)?;
        Ok(Self {
            isa: host.finish(settings::Flags::new(flags)).map_err(ModuleError::from)?,
            symbols: FxHashMap::default(),
            lowerer: Lowerer::default(),
            context: Context::new(),
        })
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
        let place = Place::Host(F::address(host));
        self.symbols
            .insert(name.as_bytes().into(), Symbol { place, signature: Some(F::signature()) });
    }

    /// Makes `@name` mean an address, such as that of a global variable. Calls to it are not
    /// checked.
    pub fn register_address<T>(&mut self, name: &str, address: *const T) {
        let place = Place::Host(address.expose_provenance());
        self.symbols.insert(name.as_bytes().into(), Symbol { place, signature: None });
    }

    /// Compiles one function, as [`Jit::add`] and then [`Jit::get`] do.
    pub fn compile<F: FunctionType>(
        &mut self,
        function: &Function,
    ) -> Result<Compiled<F>, JitError> {
        check_signature::<F>(function.name(), &Signature::of(function))?;
        self.add([function])?;
        self.get(function.name())
    }

    /// Compiles functions that may call each other, such as those of a parsed module. They may
    /// also call what was compiled or registered before.
    pub fn add<'a>(
        &mut self,
        functions: impl IntoIterator<Item = &'a Function>,
    ) -> Result<(), JitError> {
        let functions: Vec<_> = functions.into_iter().collect();
        let module =
            JITModule::new(JITBuilder::with_isa(self.isa.clone(), default_libcall_names()));
        let mut unit = Unit { module: Mutex::new(Some(module)), callees: Vec::new() };
        let module = unit.module().as_mut().expect("a new unit has its module");
        let mut scope = Scope::new(&self.symbols, &functions);

        let mut ids = Vec::new();
        for function in &functions {
            ids.push(
                module.declare_anonymous_function(&Lowerer::signature(function, &*self.isa)?)?,
            );
        }
        let mut sizes = Vec::new();
        for (function, &id) in functions.iter().zip(&ids) {
            self.context.clear();
            self.lowerer.lower(function, &mut scope, &*self.isa, &mut self.context.func)?;
            module.define_function(id, &mut self.context)?;
            sizes.push(self.context.compiled_code().map_or(0, |code| code.code_buffer().len()));
        }
        module.finalize_definitions()?;
        let addresses: Vec<_> = ids.iter().map(|&id| module.get_finalized_function(id)).collect();

        unit.callees = scope.into_callees();
        let unit = Arc::new(unit);
        for ((function, address), size) in functions.iter().zip(addresses).zip(sizes) {
            let place =
                Place::Code { address: address.expose_provenance(), size, unit: unit.clone() };
            let symbol = Symbol { place, signature: Some(Signature::of(function)) };
            self.symbols.insert(function.name().into(), symbol);
        }
        Ok(())
    }

    /// The compiled function `@name`, which must have the type `F`.
    pub fn get<F: FunctionType>(&self, name: impl AsRef<[u8]>) -> Result<Compiled<F>, JitError> {
        let name = name.as_ref();
        let Some(Symbol { place: Place::Code { address, size, unit }, signature: Some(signature) }) =
            self.symbols.get(name)
        else {
            return Err(JitError::NoSuchFunction(name_of(name)));
        };
        check_signature::<F>(name, signature)?;
        Ok(Compiled { address: *address, size: *size, _unit: unit.clone(), _type: PhantomData })
    }

    /// The Cranelift IR that [`Jit::compile`] would compile, to print or to time.
    pub fn lower(&mut self, function: &Function) -> Result<ir::Function, JitError> {
        let mut native = ir::Function::new();
        let mut scope = Scope::new(&self.symbols, &[function]);
        self.lowerer.lower(function, &mut scope, &*self.isa, &mut native)?;
        Ok(native)
    }

    /// Cranelift's back end for this machine, with the settings in use.
    pub fn isa(&self) -> &dyn TargetIsa {
        &*self.isa
    }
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
