//! From linked functions to executable memory, on all cores.

use std::cmp::Reverse;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, ir};
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, ModuleError, ModuleReloc, default_libcall_names};

use crate::compiled::Unit;
use crate::inline::Bodies;
use crate::link::{Job, Link, Scope};
use crate::lower::Lowerer;
use crate::{JitError, Level};

/// So many values are worth the start of a thread.
const VALUES_PER_THREAD: usize = 2000;

/// Cranelift for this machine.
pub(crate) struct Backend {
    pub isa: OwnedTargetIsa,
    /// For functions in which a call may return twice: the optimizer would keep values in
    /// registers across it.
    plain_isa: OwnedTargetIsa,
    /// The calling thread's.
    worker: Worker,
}

/// The buffers of one thread.
struct Worker {
    lowerer: Lowerer,
    context: Context,
}

/// A function's machine code, before it has a place.
struct Code {
    bytes: Vec<u8>,
    align: u64,
    relocations: Vec<ModuleReloc>,
}

/// The address and the size of each job's code.
pub(crate) type Placed = (Vec<usize>, Vec<usize>);

fn isa(level: Level) -> Result<OwnedTargetIsa, JitError> {
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", if level == Level::None { "none" } else { "speed" }),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        // A large frame must not step over the stack's guard page.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        // For `i128`, for large results, and for `va_start` to find the arguments on the stack.
        ("enable_llvm_abi_extensions", "true"),
        ("enable_multi_ret_implicit_sret", "true"),
        ("preserve_frame_pointers", "true"),
        // Nothing here registers it.
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).map_err(ModuleError::from)?;
    }
    let host = cranelift_native::builder().map_err(JitError::Host)?;
    Ok(host.finish(settings::Flags::new(flags)).map_err(ModuleError::from)?)
}

impl Backend {
    pub fn new(level: Level) -> Result<Self, JitError> {
        Ok(Self { isa: isa(level)?, plain_isa: isa(Level::None)?, worker: Worker::new() })
    }

    /// The Cranelift IR of one job.
    pub fn lower(&mut self, job: &Job, scope: &Scope) -> Result<ir::Function, JitError> {
        let mut native = ir::Function::new();
        self.worker.lowerer.lower(job, scope, &*self.isa, &mut native)?;
        Ok(native)
    }

    /// Compiles the jobs into `unit`.
    pub fn compile(&mut self, link: &Link, unit: &mut Unit) -> Result<Placed, JitError> {
        let codes = self.compile_all(link)?;
        // Calls between the jobs are relative, so their code must lie together. Each function may
        // start a page, and have a veneer for each call.
        let room = |code: &Code| 2 * code.bytes.len() + 32 * code.relocations.len() + (1 << 16);
        let arena =
            ArenaMemoryProvider::new_with_size(codes.iter().map(room).sum::<usize>() + 1)
                .map_err(|error| ModuleError::Allocation { err: std::io::Error::other(error) })?;
        let mut builder = JITBuilder::with_isa(self.isa.clone(), default_libcall_names());
        builder.memory_provider(Box::new(arena));
        let module = unit.module().insert(JITModule::new(builder));

        // Each call has its own signature, so this one is never looked at.
        let signature = module.make_signature();
        let mut ids = Vec::new();
        for Code { bytes, align, relocations } in &codes {
            let id = module.declare_anonymous_function(&signature)?;
            module.define_function_bytes(id, *align, bytes, relocations)?;
            ids.push(id);
        }
        module.finalize_definitions()?;
        let addresses = ids.iter().map(|&id| module.get_finalized_function(id).expose_provenance());
        Ok((addresses.collect(), codes.iter().map(|code| code.bytes.len()).collect()))
    }

    /// Of several errors it gives that of the first job, on any number of threads.
    fn compile_all(&mut self, link: &Link) -> Result<Vec<Code>, JitError> {
        let Link { jobs, scopes, .. } = link;
        let inlines = jobs.len() > 1 && self.isa.flags().opt_level() != settings::OptLevel::None;
        let bodies = inlines.then(|| Bodies::new(link, &mut self.worker.lowerer, &*self.isa));
        let size = |index: usize| jobs[index].function.value_count();
        let mut order = Vec::from_iter(0..jobs.len());
        order.sort_by_key(|&index| Reverse(size(index)));
        let useful = jobs.len().min((0..jobs.len()).map(size).sum::<usize>() / VALUES_PER_THREAD);
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let threads = if useful > 1 { useful.min(cores()) } else { 1 };

        let (next, isas) = (AtomicUsize::new(0), [&self.isa, &self.plain_isa]);
        let work = |worker: &mut Worker| {
            let taken = std::iter::from_fn(|| order.get(next.fetch_add(1, Ordering::Relaxed)));
            Vec::from_iter(taken.map(|&index| {
                let job = &jobs[index];
                let is_plain = job.function.attributes.calls_returns_twice;
                let (isa, bodies) =
                    (isas[usize::from(is_plain)], bodies.as_ref().filter(|_| !is_plain));
                (index, worker.compile(index, job, &scopes[job.scope], isa, bodies))
            }))
        };
        let mut codes = thread::scope(|threads_scope| {
            // The work of a thread that cannot start falls to the others.
            let start = |_| {
                thread::Builder::new().spawn_scoped(threads_scope, || work(&mut Worker::new())).ok()
            };
            let others = Vec::from_iter((1..threads).filter_map(start));
            let mut codes = work(&mut self.worker);
            for other in others {
                codes.extend(other.join().unwrap_or_else(|it| std::panic::resume_unwind(it)));
            }
            codes
        });
        codes.sort_by_key(|&(index, _)| index);
        codes.into_iter().map(|(_, code)| code).collect()
    }
}

impl Worker {
    fn new() -> Self {
        Self { lowerer: Lowerer::default(), context: Context::new() }
    }

    fn compile(
        &mut self,
        index: usize,
        job: &Job,
        scope: &Scope,
        isa: &OwnedTargetIsa,
        bodies: Option<&Bodies>,
    ) -> Result<Code, JitError> {
        let context = &mut self.context;
        context.clear();
        self.lowerer.lower(job, scope, &**isa, &mut context.func)?;
        bodies.map_or(Ok(()), |bodies| bodies.inline_into(context)).map_err(ModuleError::from)?;
        context.compile(&**isa, &mut ControlPlane::default()).map_err(ModuleError::from)?;
        let buffer = &context.compiled_code().expect("it has just been compiled").buffer;
        let id = FuncId::from_u32(index as u32);
        let relocations =
            buffer.relocs().iter().map(|it| ModuleReloc::from_mach_reloc(it, &context.func, id));
        let align = buffer.alignment.max(isa.function_alignment().preferred).into();
        Ok(Code { bytes: buffer.data().into(), align, relocations: relocations.collect() })
    }
}
