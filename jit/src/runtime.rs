//! The host functions that compiled code calls for what Cranelift has no instruction for.
#![expect(unsafe_code, reason = "compiled code hands over raw memory")]

use std::alloc::{self, Layout};

/// Takes the bits of two operands, and leaves those of a result in the first. Memory is the one way
/// to pass 128 bits that all conventions agree on.
pub(crate) type Wide = extern "C" fn(&mut [u128; 2]);

macro_rules! wide {
    ($($name:ident: |$a:ident, $b:pat_param| $result:expr;)*) => {$(
        pub(crate) extern "C" fn $name(operands: &mut [u128; 2]) {
            let [$a, $b] = *operands;
            operands[0] = $result as u128;
        }
    )*};
}

wide! {
    udiv: |a, b| a.checked_div(b).unwrap_or(0);
    urem: |a, b| a.checked_rem(b).unwrap_or(0);
    sdiv: |a, b| a.cast_signed().checked_div(b.cast_signed()).unwrap_or(0);
    srem: |a, b| a.cast_signed().checked_rem(b.cast_signed()).unwrap_or(0);
    umul_overflows: |a, b| a.checked_mul(b).is_none();
    smul_overflows: |a, b| a.cast_signed().checked_mul(b.cast_signed()).is_none();
    double_to_unsigned: |a, _| f64::from_bits(a as u64);
    double_to_signed: |a, _| f64::from_bits(a as u64) as i128;
    unsigned_to_float: |a, _| (a as f32).to_bits();
    unsigned_to_double: |a, _| (a as f64).to_bits();
    signed_to_float: |a, _| (a.cast_signed() as f32).to_bits();
    signed_to_double: |a, _| (a.cast_signed() as f64).to_bits();
}

macro_rules! math {
    ($($double:ident $float:ident)*) => {
        unsafe extern "C" {
            // Only their addresses are taken, so their signatures do not matter.
            $(fn $double(); fn $float();)*
        }

        /// The C library's function of this name for `double`, or its twin for `float`.
        pub(crate) fn math(name: &str, is_float: bool) -> Option<usize> {
            let pair: [unsafe extern "C" fn(); 2] = match name {
                $(stringify!($double) => [$double, $float],)*
                _ => return None,
            };
            Some(pair[usize::from(is_float)] as usize)
        }
    };
}

math! {
    sin sinf cos cosf tan tanf asin asinf acos acosf atan atanf atan2 atan2f sinh sinhf cosh coshf
    tanh tanhf exp expf exp2 exp2f log logf log2 log2f log10 log10f pow powf fmod fmodf
    round roundf ldexp ldexpf frexp frexpf modf modff
}

pub(crate) extern "C" fn powi_double(x: f64, power: i32) -> f64 {
    x.powi(power)
}

pub(crate) extern "C" fn powi_float(x: f32, power: i32) -> f32 {
    x.powi(power)
}

/// What starts each stack slot that has no fixed place. Cranelift's frames cannot grow, so these
/// are on the heap, in a list for each running function.
pub(crate) struct Slot {
    previous: *mut Slot,
    layout: Layout,
}

/// Adds a slot to the list, and gives its bytes.
pub(crate) extern "C" fn push_slot(last: &mut *mut Slot, size: usize, align: usize) -> *mut u8 {
    let bytes = Layout::from_size_align(size, align);
    let (layout, offset) = (bytes.and_then(|bytes| Layout::new::<Slot>().extend(bytes)))
        .expect("an `alloca` is larger than any memory");
    // SAFETY: the layout starts with a `Slot`, and has `offset` bytes at least.
    unsafe {
        let slot = alloc::alloc(layout).cast::<Slot>();
        if slot.is_null() {
            alloc::handle_alloc_error(layout);
        }
        slot.write(Slot { previous: std::mem::replace(last, slot), layout });
        slot.cast::<u8>().add(offset)
    }
}

/// Frees the slots that were added after `kept`.
///
/// # Safety
/// The list must have been made by [`push_slot`].
pub(crate) unsafe extern "C" fn pop_slots(last: &mut *mut Slot, kept: *mut Slot) {
    while *last != kept && !last.is_null() {
        // SAFETY: each slot of the list is live, and knows its layout.
        unsafe {
            let Slot { previous, layout } = last.read();
            alloc::dealloc(std::mem::replace(last, previous).cast(), layout);
        }
    }
}

/// Goes on to the variadic function whose address is in the upper half of `xmm0`. System V wants
/// a bound on the number of float arguments in `al`, which Cranelift cannot set.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn with_floats() {
    std::arch::naked_asm!("movhlps xmm15, xmm0", "movq r11, xmm15", "mov eax, 8", "jmp r11")
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) unsafe extern "C" fn with_floats() {
    unreachable!("only x86-64 counts float arguments")
}

/// Takes `eax` and `ecx`, and leaves `eax`, `ebx`, `ecx` and `edx`, from the lowest bits up.
pub(crate) extern "C" fn cpuid(operands: &mut [u128; 2]) {
    #[cfg(target_arch = "x86_64")]
    {
        let it = std::arch::x86_64::__cpuid_count(operands[0] as u32, operands[1] as u32);
        let words = [it.edx, it.ecx, it.ebx, it.eax];
        operands[0] = words.into_iter().fold(0, |high, word| high << 32 | u128::from(word));
    }
    operands[1] = 0;
}

/// The address of a symbol in the running process.
pub(crate) fn find_in_process(name: &[u8]) -> Option<usize> {
    // A leading `\01` only tells LLVM to add no prefix of its own.
    let name = std::ffi::CString::new(name.strip_prefix(b"\x01").unwrap_or(name)).ok()?;
    #[cfg(unix)]
    // SAFETY: the name ends in a zero.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.expose_provenance();
    #[cfg(not(unix))]
    let address = 0;
    (address != 0).then_some(address)
}
