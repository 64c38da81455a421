//! Compiled code as Rust sees it: who owns its memory, and how it is called.
#![expect(unsafe_code, reason = "calls and frees generated code")]

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

use castopt_ir::Type;
use cranelift_jit::JITModule;

use crate::Signature;
use crate::link::{Copies, Memory};
use crate::signature::Param;

/// The memory of functions that were compiled together, and of their variables.
#[derive(Default)]
pub(crate) struct Unit {
    /// Only `drop` takes it; the mutex lets threads share the unit.
    pub module: Mutex<Option<JITModule>>,
    pub variables: Vec<Memory>,
    pub copies: Vec<Arc<Copies>>,
    /// The earlier units whose code this one's names.
    pub callees: Vec<Arc<Unit>>,
}

impl Unit {
    pub fn module(&mut self) -> &mut Option<JITModule> {
        self.module.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        if let Some(module) = self.module().take() {
            // SAFETY: each `Compiled` and each calling unit holds this unit, so none is left.
            unsafe { module.free_memory() };
        }
        // A loop, since a chain of callees can be longer than the stack is deep.
        while let Some(callee) = self.callees.pop() {
            self.callees
                .extend(Arc::into_inner(callee).iter_mut().flat_map(|unit| unit.callees.drain(..)));
        }
    }
}

/// A compiled function of the Rust type `F`, such as `fn(*const u8, usize) -> u32`.
///
/// It keeps its code alive, also after the [`Jit`](crate::Jit) is gone, and any thread may call it.
pub struct Compiled<F> {
    pub(crate) address: usize,
    pub(crate) size: usize,
    pub(crate) _unit: Arc<Unit>,
    pub(crate) _type: PhantomData<F>,
}

impl<F> Compiled<F> {
    /// Where the code starts, to hand to C as a function pointer. It is valid while `self` lives.
    pub fn address(&self) -> *const u8 {
        std::ptr::with_exposed_provenance(self.address)
    }

    /// The bytes of machine code.
    pub fn code_size(&self) -> usize {
        self.size
    }
}

impl<F> std::fmt::Debug for Compiled<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Compiled({} bytes at {:#x})", self.size, self.address)
    }
}

mod sealed {
    use castopt_ir::Type;

    pub trait Native {
        const TYPE: Type;
        const SIGNED: bool = false;
        /// What a result is read as: compiled code does not know which way to extend a narrow one.
        type Register;
        fn from_register(register: Self::Register) -> Self;
    }

    pub trait Function {}
}

/// A Rust type that compiled code can take: `bool`, an integer of up to 64 bits, `f32`, `f64` or
/// a raw pointer.
pub trait NativeValue: NativeResult {}

/// A Rust type that compiled code can give: a [`NativeValue`] or `()`.
pub trait NativeResult: sealed::Native {}

impl<T: sealed::Native> NativeResult for T {}

macro_rules! natives {
    ($($(<$t:ident>)? ($rust:ty): $ty:expr, $signed:literal, $register:ty => $narrow:expr;)*) => {$(
        impl$(<$t>)? NativeValue for $rust {}

        impl$(<$t>)? sealed::Native for $rust {
            const TYPE: Type = $ty;
            const SIGNED: bool = $signed;
            type Register = $register;

            fn from_register(register: $register) -> Self {
                $narrow(register)
            }
        }
    )*};
}

natives! {
    (bool): Type::I1, false, u32 => |bits| bits & 1 == 1;
    (u8): Type::I8, false, u32 => |bits| bits as u8;
    (i8): Type::I8, true, u32 => |bits| bits as i8;
    (u16): Type::I16, false, u32 => |bits| bits as u16;
    (i16): Type::I16, true, u32 => |bits| bits as i16;
    (u32): Type::I32, false, Self => Self::from;
    (i32): Type::I32, true, u32 => u32::cast_signed;
    (u64): Type::I64, false, Self => Self::from;
    (i64): Type::I64, true, Self => Self::from;
    (usize): Type::int(usize::BITS), false, Self => Self::from;
    (isize): Type::int(isize::BITS), true, Self => Self::from;
    (f32): Type::FLOAT, false, Self => Self::from;
    (f64): Type::DOUBLE, false, Self => Self::from;
    <T>(*const T): Type::PTR, false, Self => Self::from;
    <T>(*mut T): Type::PTR, false, Self => Self::from;
}

impl sealed::Native for () {
    const TYPE: Type = Type::VOID;
    type Register = ();

    fn from_register((): ()) {}
}

/// A Rust function type, `fn(A, B, ...) -> R`, with up to twelve [`NativeValue`] parameters.
pub trait FunctionType: sealed::Function {
    /// `unsafe extern "C" fn(A, B, ...) -> R`: a host function of this type.
    type Host;

    /// The IR types that stand for the Rust ones.
    fn signature() -> Signature;

    /// Where a host function's code is.
    fn address(host: Self::Host) -> usize;
}

macro_rules! function_types {
    () => { function_types!(@one); };
    ($arg:ident: $A:ident $(, $args:ident: $As:ident)*) => {
        function_types!(@one $arg: $A $(, $args: $As)*);
        function_types!($($args: $As),*);
    };
    (@one $($arg:ident: $A:ident),*) => {
        impl<$($A: NativeValue,)* R: NativeResult> sealed::Function for fn($($A),*) -> R {}

        impl<$($A: NativeValue,)* R: NativeResult> FunctionType for fn($($A),*) -> R {
            type Host = unsafe extern "C" fn($($A),*) -> R;

            fn signature() -> Signature {
                Signature::of_rust(vec![$(Param::of_rust($A::TYPE, $A::SIGNED)),*], R::TYPE)
            }

            fn address(host: Self::Host) -> usize {
                host as usize
            }
        }

        impl<$($A: NativeValue,)* R: NativeResult> Compiled<fn($($A),*) -> R> {
            /// Runs the function.
            ///
            /// # Safety
            /// With these arguments the function must have no undefined behaviour, as LLVM
            /// defines it: it may touch only memory that is its to touch, and not divide by zero.
            #[allow(clippy::too_many_arguments, reason = "they are the function's")]
            pub unsafe fn call(&self, $($arg: $A),*) -> R {
                type Code<$($A,)* R> = unsafe extern "C" fn($($A),*) -> R;
                // SAFETY: the unit keeps the code alive, and its signature was checked.
                R::from_register(unsafe {
                    std::mem::transmute::<usize, Code<$($A,)* R::Register>>(self.address)($($arg),*)
                })
            }
        }
    };
}

function_types!(l: L, k: K, j: J, i: I, h: H, g: G, f: F, e: E, d: D, c: C, b: B, a: A);
