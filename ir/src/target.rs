//! What real back ends need of a fold where LangRef asks for less.

use crate::FloatFormat;

/// What the triple and a function's `"target-features"` say of the machine.
///
/// The default is that of a module without a triple: LangRef's meaning, and nothing more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    exact_floats: ExactFloats,
    cheap_unaligned: bool,
    /// A bit for each address space that is plain memory. The highest stands for all from there on.
    plain_spaces: u16,
}

/// The formats whose bits survive a trip through a float register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ExactFloats {
    /// Loading a float converts it, and quiets a signalling NaN, as x87 and the 68881 do.
    None,
    /// `half` and `bfloat` may be held as `float`.
    Wide,
    All,
}

/// The entries of `"target-features"` that matter.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Features {
    pub lacks_sse: bool,
    pub strict_align: bool,
    pub fast_unaligned: bool,
}

const EVERY_SPACE: u16 = u16::MAX;

impl Default for Target {
    fn default() -> Self {
        Self { exact_floats: ExactFloats::All, cheap_unaligned: true, plain_spaces: EVERY_SPACE }
    }
}

impl Target {
    /// The target of a triple such as `i686-pc-linux-gnu`. Of an unknown one it assumes the worst.
    pub fn of_triple(triple: &str) -> Self {
        Self::new(triple.as_bytes(), Features::default())
    }

    pub(crate) fn new(triple: &[u8], features: Features) -> Self {
        use ExactFloats::{All, None, Wide};
        let is = |names: &[&str]| names.iter().any(|name| triple.starts_with(name.as_bytes()));
        let (exact_floats, cheap_unaligned, plain_spaces) = match () {
            _ if triple.is_empty() => (All, true, EVERY_SPACE),
            _ if is(&["x86_64", "amd64"]) => {
                (if features.lacks_sse { None } else { All }, true, EVERY_SPACE)
            }
            // Even with SSE, floats are returned in x87 registers.
            _ if matches!(triple, [b'i', b'3'..=b'9', b'8', b'6', ..]) => (None, true, EVERY_SPACE),
            _ if is(&["aarch64", "arm64"]) => (All, true, EVERY_SPACE),
            // The other spaces hold globals, tables and references.
            _ if is(&["wasm"]) => (Wide, true, 1),
            _ if is(&["powerpc64", "ppc64", "s390x", "systemz"]) => (Wide, true, 1),
            _ if is(&["riscv"]) => (All, features.fast_unaligned, 1),
            // Spaces from 7 on are buffers, which check each access against their bounds.
            _ if is(&["amdgcn", "amdgpu"]) => (All, false, 0b111_1111),
            _ if is(&["nvptx"]) => (All, false, 0b1011_1011),
            _ if is(&["spir-", "spir64", "spirv32", "spirv64"]) => (All, false, 0b1_1111),
            // Shaders have typed variables in place of bytes.
            _ if is(&["spirv", "dxil"]) => (All, false, 0),
            // The kernel refuses a program that reads a field of its context in another size.
            _ if is(&["bpf"]) => (Wide, false, 0),
            _ if is(&["arm", "thumb", "powerpc", "ppc", "mips", "sparc", "loongarch"])
                || is(&["hexagon", "avr", "msp430", "xtensa"]) =>
            {
                (Wide, false, 1)
            }
            _ => (None, false, 1),
        };
        let cheap_unaligned = cheap_unaligned && !features.strict_align;
        Self { exact_floats, cheap_unaligned, plain_spaces }
    }

    /// Whether merely moving a value of this format (by a load, store, phi or select) can change
    /// its bits, so that an integer must not travel as one.
    pub fn float_moves_change_bits(self, format: FloatFormat) -> bool {
        match self.exact_floats {
            ExactFloats::None => true,
            ExactFloats::Wide => format.bits() < 32,
            ExactFloats::All => false,
        }
    }

    /// Whether an access is known to cost about the same at any alignment.
    pub fn has_cheap_unaligned_access(self) -> bool {
        self.cheap_unaligned
    }

    /// Whether an address space is known to be bytes, which may be accessed in any size and type.
    pub fn is_plain_memory(self, address_space: u32) -> bool {
        self.plain_spaces >> address_space.min(u16::BITS - 1) & 1 != 0
    }
}
