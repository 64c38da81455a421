//! Comparing native code, before and after folding and at both levels, with the interpreter.

use castopt_ir::{BuildError, Builder, Float, Function, Int, Scalar, Type};
use castopt_jit::{Compiled, Jit, JitError, Level};
use castopt_passes::Optimizer;
use castopt_verify::Interpreter;

/// Takes each argument from a word of an array, and leaves the result in the first word.
type Caller = fn(*mut u64);

/// The result that native code must give, if there is one.
pub type Reference = fn(&mut Interpreter, &[Scalar]) -> Option<Vec<Scalar>>;

pub struct Judge {
    reference: Reference,
    jits: [Jit; 2],
    optimizer: Optimizer,
    /// How many native results have been compared with a defined one.
    pub compared: usize,
}

impl Judge {
    pub fn new(reference: Reference) -> Self {
        let jits = [Level::None, Level::Speed].map(|level| Jit::new(level).unwrap());
        Self { reference, jits, optimizer: Optimizer::default(), compared: 0 }
    }

    /// Panics if native code gives another result than the reference. All NaNs count as one.
    pub fn check(&mut self, function: &Function, inputs: &[Vec<Scalar>]) -> Result<(), JitError> {
        let mut folded = function.clone();
        self.optimizer.run(&mut folded);
        let forms = [function, &folded];
        let mut natives = Vec::new();
        for form in &forms[..1 + usize::from(folded.is_changed())] {
            for jit in &mut self.jits {
                jit.add([*form, &caller(form).unwrap()])?;
                natives.push((form, jit.get::<Caller>("caller")?));
            }
        }
        let mut interpreter = Interpreter::new(function).with_step_limit(100_000);
        for input in inputs {
            let Some(result) = (self.reference)(&mut interpreter, input) else { continue };
            let [expected @ (Scalar::Int(_) | Scalar::Float(_))] = &result[..] else { continue };
            for (form, native) in &natives {
                let found = call(native, input, function.result_type());
                let is_nan = |x: &Scalar| x.float().is_some_and(|x| x.is_nan());
                assert!(
                    found == *expected || is_nan(&found) && is_nan(expected),
                    "{function}\ngives {expected} for {input:?}, but natively\n{form}\ngives {found}",
                );
                self.compared += 1;
            }
        }
        Ok(())
    }
}

fn caller(function: &Function) -> Result<Function, BuildError> {
    let mut b = Builder::new("caller", Type::VOID);
    let words = b.param(Type::PTR);
    let mut args = Vec::new();
    for (&param, index) in function.params().iter().zip(0..) {
        let index = b.int(Type::I64, index)?;
        let word = b.gep(Type::I64, words, &[index])?;
        args.push(b.load(function.ty(param), word)?);
    }
    let name = String::from_utf8_lossy(function.name());
    let result = b.call(&name, function.result_type(), &args)?;
    b.store(result, words)?;
    b.ret_void()?;
    b.finish()
}

fn call(caller: &Compiled<Caller>, input: &[Scalar], result: Type) -> Scalar {
    let result = if result.is_ptr() { Type::I64 } else { result };
    let word =
        |argument: &Scalar| argument.to_bits(64).and_then(|bits| bits.to_u64()).unwrap().to_le();
    let mut words: Vec<u64> = input.iter().map(word).chain([0]).collect();
    // SAFETY: the interpreter met no undefined behaviour on this input.
    unsafe { caller.call(words.as_mut_ptr()) };
    // All of an `i1`'s byte counts, so that a stray bit shows.
    let bits = Int::new(result.width().max(8), words[0].into());
    let is_clean = bits.fits(result.width(), false);
    if is_clean { Scalar::from_bits(result, bits.trunc(result.width())) } else { bits.into() }
}

/// The values of an integer or float type at which mistakes show.
pub fn edges(ty: Type) -> Vec<Scalar> {
    let mut values: Vec<Scalar> = match ty.float_format() {
        Some(format) => {
            [0.0, 0.5, 1.0, 2.5, 127.9, 255.5, 7e4, 3e9, 1e19, 1e30, 1e-40, f64::INFINITY]
                .into_iter()
                .flat_map(|x| [x, -x])
                .chain([f64::NAN])
                .map(|x| Float::from_f64(x).convert(format).0.into())
                .collect()
        }
        None => {
            let (width, top) = (ty.width(), 1 << (ty.width() - 1));
            [0, 1, -1, 2, -3, 7, 100, top - 1, top, top + 1, 0x8000_0080_f0f1_8291]
                .map(|bits| Int::signed(width, bits).into())
                .into()
        }
    };
    let mut seen = std::collections::HashSet::new();
    values.retain(|value| seen.insert(value.clone()));
    values
}

/// Every way to pick an edge value for each of the function's parameters.
pub fn edge_inputs(function: &Function) -> Vec<Vec<Scalar>> {
    function.params().iter().fold(vec![Vec::new()], |inputs, &param| {
        let values = edges(function.ty(param));
        let extend = |input: &Vec<_>| {
            values
                .iter()
                .map(|x| [&input[..], std::slice::from_ref(x)].concat())
                .collect::<Vec<_>>()
        };
        inputs.iter().flat_map(extend).collect()
    })
}
