//! Comparing native code, before and after folding and at both levels, with the interpreter.

use castopt_ir::{
    BuildError, Builder, Compound, Float, Function, Int, Scalar, Type, TypePool, Value,
};
use castopt_jit::{Compiled, Jit, JitError, Level};
use castopt_passes::Optimizer;
use castopt_verify::Interpreter;

/// Takes each lane of the arguments from a word of one array, and leaves the result's in another.
type Caller = fn(*const u128, *mut u128);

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
            for (form, native) in &natives {
                let found = call(native, input, &lanes(&function.types, function.result_type()));
                for (found, expected) in found.iter().zip(&result) {
                    let is_nan = |x: &Scalar| x.float().is_some_and(|x| x.is_nan());
                    let is_defined = matches!(expected, Scalar::Int(_) | Scalar::Float(_));
                    assert!(
                        !is_defined || found == expected || is_nan(found) && is_nan(expected),
                        "{function}\ngives {expected} for {input:?}, but natively\n{form}\ngives {found}",
                    );
                    self.compared += usize::from(is_defined);
                }
            }
        }
        Ok(())
    }
}

/// The type of each scalar in a value.
pub fn lanes(types: &TypePool, ty: Type) -> Vec<Type> {
    match types.get(ty) {
        Some(Compound::Struct { fields, .. }) => {
            fields.iter().flat_map(|&it| lanes(types, it)).collect()
        }
        Some(&Compound::Array { len, element }) => lanes(types, element).repeat(len as usize),
        _ if ty == Type::VOID => Vec::new(),
        _ => vec![ty.element(); ty.lanes().unwrap_or(1) as usize],
    }
}

fn caller(function: &Function) -> Result<Function, BuildError> {
    let mut b = Builder::new("caller", Type::VOID);
    *b.types() = function.types.clone();
    let (mut input, mut output, step) =
        (b.param(Type::PTR), b.param(Type::PTR), b.int(Type::I64, 16)?);
    let mut args = Vec::new();
    for ty in function.params().iter().map(|&param| function.ty(param)) {
        let mut arg = b.poison(ty)?;
        for lane in 0..i64::from(ty.lanes().unwrap_or(1)) {
            let loaded = b.load(ty.element(), input)?;
            arg = if ty.is_vector() { b.insertelement(arg, loaded, lane)? } else { loaded };
            input = b.gep(Type::I8, input, &[step])?;
        }
        args.push(arg);
    }
    let name = String::from_utf8_lossy(function.name());
    let result = b.call(&name, function.result_type(), &args)?;
    for scalar in scalars(&mut b, result)? {
        // Spare bits count, so that a stray one shows.
        let ty = b.function().ty(scalar);
        let whole =
            if ty.is_int() && ty != Type::I128 { b.zext(scalar, Type::I128)? } else { scalar };
        b.store(whole, output)?;
        output = b.gep(Type::I8, output, &[step])?;
    }
    b.ret_void()?;
    b.finish()
}

fn scalars(b: &mut Builder, value: Value) -> Result<Vec<Value>, BuildError> {
    let (ty, mut found) = (b.function().ty(value), Vec::new());
    if let Some(count) = ty.lanes() {
        return (0..i64::from(count)).map(|lane| b.extractelement(value, lane)).collect();
    } else if b.types().get(ty).is_none() {
        return Ok(Vec::from_iter((ty != Type::VOID).then_some(value)));
    }
    for index in 0.. {
        let Ok(member) = b.extractvalue(value, &[index]) else { break };
        found.extend(scalars(b, member)?);
    }
    Ok(found)
}

fn call(caller: &Compiled<Caller>, input: &[Scalar], result: &[Type]) -> Vec<Scalar> {
    let word = |argument: &Scalar| argument.to_bits(64).and_then(|bits| bits.to_u128()).unwrap();
    let (input, mut output) = (Vec::from_iter(input.iter().map(word)), vec![0; result.len()]);
    // SAFETY: the interpreter met no undefined behaviour on this input.
    unsafe { caller.call(input.as_ptr(), output.as_mut_ptr()) };
    let scalar = |(&ty, word): (&Type, u128)| {
        let (ty, bits) = (if ty.is_ptr() { Type::I64 } else { ty }, Int::new(128, word));
        let is_clean = bits.fits(ty.width(), false);
        if is_clean { Scalar::from_bits(ty, bits.resize(ty.width(), false)) } else { bits.into() }
    };
    result.iter().zip(output).map(scalar).collect()
}

/// The values of an integer or float type at which mistakes show.
pub fn edges(ty: Type) -> Vec<Scalar> {
    let mut values: Vec<Scalar> = match ty.float_format() {
        Some(format) => {
            [0.0, 0.5, 1.0, 2.5, 127.9, 255.5, 7e4, 3e9, 1e19, 1e30, 2e38, 1e-40, f64::INFINITY]
                .into_iter()
                .flat_map(|x| [x, -x])
                .chain([f64::NAN])
                .map(|x| Float::from_f64(x).convert(format).0.into())
                .collect()
        }
        None => {
            let (width, top) = (ty.width(), 1i128 << (ty.width() - 1));
            let noise = 0x6543_2100_9876_abcd_8000_0080_f0f1_8291;
            [0, 1, -1, 2, -3, 7, 100, top.wrapping_sub(1), top, top + 1, noise]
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
