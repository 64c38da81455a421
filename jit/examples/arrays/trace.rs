//! Array expressions, traced into a loop. As in Numba, all arithmetic is done in 64 bits.

use std::cell::RefCell;
use std::ops::{Add, BitXor, Mul, Shr, Sub};

use castopt_ir::{BuildError, Builder, Flags, Function, Op, Operand, Predicate, Type, Value};

/// The Rust type of a kernel: `(output, a, b, c, length)`, for a length of at least one.
pub type Loop = fn(*mut u8, *const u8, *const u8, *const u8, usize);

/// The body of a kernel's loop, while it is being traced.
pub struct Trace {
    builder: RefCell<Builder>,
    element: Type,
    inputs: [Value; 3],
    index: Value,
}

/// An `i64` or a `double` in the traced loop, or the first mistake on the way to it.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    trace: &'a Trace,
    value: Result<Value, BuildError>,
}

/// The function that sets `output[i]` to `expression` for each `i`, over arrays of `element`.
pub fn kernel(
    name: &str,
    element: Type,
    expression: impl Fn(&Trace) -> Number<'_>,
) -> Result<Function, BuildError> {
    let mut b = Builder::new(name, Type::VOID);
    b.set_layout(castopt_jit::host_layout());
    let [output, inputs @ ..] = [Type::PTR; 4].map(|ty| b.param(ty));
    let length = b.param(Type::I64);
    let (entry, body, exit) = (b.current_block(), b.block(), b.block());
    b.br(body)?;

    b.switch_to(body);
    let index = b.phi(Type::I64)?;
    let trace = Trace { builder: RefCell::new(b), element, inputs, index };
    let result = expression(&trace).value?;
    let mut b = trace.builder.into_inner();
    let result = narrow(&mut b, result, element)?;
    let slot = b.flags(Flags::INBOUNDS).gep(element, output, &[index])?;
    b.store(result, slot)?;
    let next = b.flags(Flags::NUW).add(index, 1)?;
    b.incoming(index, entry, 0)?.incoming(index, body, next)?;
    let more = b.compare(Predicate::ULT, next, length)?;
    b.br_if(more, body, exit)?;

    b.switch_to(exit);
    b.ret_void()?;
    b.finish()
}

fn widen(b: &mut Builder, x: Value) -> Result<Value, BuildError> {
    if b.function().ty(x).is_float() { b.fpext(x, Type::DOUBLE) } else { b.zext(x, Type::I64) }
}

fn narrow(b: &mut Builder, x: Value, ty: Type) -> Result<Value, BuildError> {
    if ty.is_float() { b.fptrunc(x, ty) } else { b.trunc(x, ty) }
}

impl Trace {
    /// `inputs[array][i + offset]`.
    pub fn at(&self, array: usize, offset: i64) -> Number<'_> {
        Number { trace: self, value: Ok(self.index) }.then(|b, index| {
            let index = if offset == 0 { index } else { b.add(index, offset)? };
            let slot = b.flags(Flags::INBOUNDS).gep(self.element, self.inputs[array], &[index])?;
            let element = b.load(self.element, slot)?;
            widen(b, element)
        })
    }
}

impl Number<'_> {
    /// The number as a variable of type `ty` holds it, like NumPy's `uint32(x)`.
    pub fn to(self, ty: Type) -> Self {
        self.then(|b, x| {
            let held = narrow(b, x, ty)?;
            widen(b, held)
        })
    }

    fn then(self, step: impl FnOnce(&mut Builder, Value) -> Result<Value, BuildError>) -> Self {
        let value = self.value.and_then(|x| step(&mut self.trace.builder.borrow_mut(), x));
        Self { value, ..self }
    }
}

impl Operand for Number<'_> {
    fn into_value(self, _: &mut Builder, _: Type) -> Result<Value, BuildError> {
        self.value
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident: $int:ident, $float:ident;)*) => {$(
        impl<T: Operand> $trait<T> for Number<'_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let op = if self.trace.element.is_float() { Op::$float } else { Op::$int };
                self.then(|b, x| b.binary(op, x, other))
            }
        }
    )*};
}

// On floats the builder refuses `xor` and `lshr`.
operators! {
    Add add: Add, FAdd;
    Sub sub: Sub, FSub;
    Mul mul: Mul, FMul;
    BitXor bitxor: Xor, Xor;
    Shr shr: LShr, LShr;
}
