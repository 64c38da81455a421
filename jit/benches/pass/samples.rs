//! The functions that are timed: sets of about 10, 100 and 10,000 instructions.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use castopt_ir::{Constant, Function, Module, Type, Value, text};
use castopt_jit::cranelift::ir;
use castopt_jit::{Jit, JitError};

use crate::kernels;

/// The sizes that the benchmarks are about.
pub const SIZES: [usize; 3] = [10, 100, 10_000];
/// A set holds about this many instructions, enough for LLVM's coarse timers.
const SET_SIZE: usize = 20_000;

/// Functions of one origin and about one size.
pub struct Sample {
    pub name: String,
    pub functions: Vec<Function>,
    /// The modules that hold them, each with the names of its share.
    pub modules: Vec<(Vec<u8>, Vec<String>)>,
}

pub fn size(function: &Function) -> usize {
    function.all_insts().count()
}

impl Sample {
    pub fn instructions(&self) -> usize {
        self.functions.iter().map(size).sum()
    }
}

/// The example's hash kernel with as many rounds as come nearest to `size` instructions.
pub fn kernel(name: &str, size: usize) -> Function {
    let (frame, round) = (12, 5);
    kernels::hash(name, (size.saturating_sub(frame) / round) as i64).expect("the kernel is valid")
}

pub fn from_example(target: usize) -> Sample {
    let names: Vec<_> = (0..SET_SIZE / target).map(|copy| format!("hash{copy}")).collect();
    let functions: Vec<_> = names.iter().map(|name| kernel(name, target)).collect();
    let module = text::module_text(&functions.iter().collect::<Vec<_>>());
    Sample { name: format!("example/{target}"), functions, modules: vec![(module.into(), names)] }
}

/// The ssa forms of the corpus's C programs.
pub fn corpus() -> Result<Vec<(Vec<u8>, Module)>> {
    let folder: PathBuf = Path::new(env!("CARGO_MANIFEST_DIR")).join("../bench/corpus");
    let read = |program| {
        let path = folder.join(format!("{program}.ssa.ll"));
        let hint =
            || format!("{}: build it with `cargo run -p castopt-bench -- corpus`", path.display());
        let bytes = std::fs::read(&path).with_context(hint)?;
        let module = Module::parse(&bytes)?;
        Ok((bytes, module))
    };
    ["sqlite", "lua", "zstd"].into_iter().map(read).collect()
}

/// The functions nearest in size to `target` of those that the JIT can lower, the programs taking
/// turns among equals.
pub fn from_corpus(corpus: &[(Vec<u8>, Module)], target: usize, jit: &mut Jit) -> Result<Sample> {
    let mut candidates = Vec::new();
    for (program, (_, module)) in corpus.iter().enumerate() {
        let functions = module.functions().iter().enumerate();
        candidates
            .extend(functions.map(|(place, f)| (size(f).abs_diff(target), place, program, f)));
    }
    candidates.retain(|&(distance, ..)| distance <= target / 2);
    candidates.sort_by_key(|&(distance, place, program, _)| (distance, place, program));

    let mut modules: Vec<_> = corpus.iter().map(|(bytes, _)| (bytes.clone(), Vec::new())).collect();
    let mut functions = Vec::new();
    let lowerable = candidates.into_iter().filter(|&(.., function)| lower(function, jit).is_ok());
    for (_, _, program, function) in lowerable.take(SET_SIZE / target) {
        modules[program].1.push(String::from_utf8(function.name().into())?);
        functions.push(function.clone());
    }
    ensure!(!functions.is_empty(), "the corpus has no function of about {target} instructions");
    modules.retain(|(_, names)| !names.is_empty());
    Ok(Sample { name: format!("corpus/{target}"), functions, modules })
}

/// The function in Cranelift's IR. It is never run, so every global, and every constant expression
/// that points into one, stands for one dummy address.
pub fn lower(function: &Function, jit: &mut Jit) -> Result<ir::Function, JitError> {
    let mut function = function.clone();
    let name = function.add_text(b"global");
    jit.register_address("global", std::ptr::dangling::<u8>());
    let global = function.add_constant(Type::PTR, Constant::Symbol(name));
    for value in (0..global.as_u32()).map(Value::from_u32) {
        let is_address = match function.constant(value) {
            Some(&Constant::Symbol(name)) => !function.text(name).starts_with(b"llvm."),
            Some(Constant::Carried(_)) => function.ty(value).is_ptr(),
            _ => false,
        };
        if is_address {
            function.replace(value, global);
        }
    }
    for inst in function.all_insts().collect::<Vec<_>>() {
        function.resolve_operands(inst);
    }
    jit.lower(&function)
}
