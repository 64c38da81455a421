//! The words that the parser knows, in a hash table that is built at compile time.

use crate::{Flags, FloatFormat, Format, Op};

bitflags::bitflags! {
    /// What attributes say, as far as folds need it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Facts: u32 {
        const NO_READS = 1 << 0;
        const NO_WRITES = 1 << 1;
        const NOUNWIND = 1 << 2;
        const WILLRETURN = 1 << 3;
        /// Depends on more than its arguments, whatever `memory` says.
        const OBSERVES = 1 << 4;
        const NOUNDEF = 1 << 5;
        /// Can make a value poison.
        const ANNOTATED = 1 << 6;
        const PINNED = 1 << 7;
        const OPTNONE = 1 << 8;
        const STRICTFP = 1 << 9;
        /// Denormals may be flushed; for `float`, unless it has a mode of its own.
        const FLUSHES = 1 << 10;
        const FLOAT_HAS_MODE = 1 << 11;
        const FLOAT_FLUSHES = 1 << 12;
        /// Has a `!dbg`.
        const LOCATED = 1 << 13;
        const SANITIZED = 1 << 14;
        const NULL_IS_VALID = 1 << 15;
        /// Has a keyword that we do not know.
        const UNKNOWN = 1 << 16;
        const LACKS_SSE = 1 << 17;
        const STRICT_ALIGN = 1 << 18;
        const FAST_UNALIGNED = 1 << 19;
        const RETURNS_TWICE = 1 << 20;
    }
}

/// What a word means. Those before `Unknown` can be attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    /// An attribute that states facts.
    States(Facts),
    /// An attribute that is followed by a number, and may state facts.
    Counted(Facts),
    /// A word that is followed by a string.
    Titled,
    Memory,
    DenormalFpEnv,
    Range,
    AddrSpace,
    /// One of [`PLAIN`].
    Plain,
    /// Any other word, which we take for an attribute where one may stand.
    Unknown,

    /// No word is here.
    None,
    Op(Op),
    Flag(Flags),
    /// `iN`.
    Int,
    /// `bN`.
    Byte,
    Float(FloatFormat),
    Ptr,
    Void,
    Label,
    Token,
    Metadata,
    /// `x86_amx` or `x86_mmx`.
    Register,
    Target,

    Bool(bool),
    Null,
    Undef,
    Poison,
    Zero,
    Splat,
    /// A constant that is carried: `none`, `c"..."`, `asm`, `blockaddress` and the like.
    Carried,

    /// `tail` or `notail`.
    Tail,
    MustTail,
    /// `prefix`, `prologue` or `personality`, which a constant follows.
    Data,
    To,
    Define,
    Declare,
    Attributes,
    UseListOrder,
    /// `source_filename`, `module` or `deplibs`.
    Preamble,
}

const WORDS: &[(&str, Keyword)] = {
    use Keyword::*;
    &[
        ("readnone", States(Facts::NO_READS.union(Facts::NO_WRITES))),
        ("readonly", States(Facts::NO_WRITES)),
        ("writeonly", States(Facts::NO_READS)),
        ("nounwind", States(Facts::NOUNWIND)),
        ("willreturn", States(Facts::WILLRETURN)),
        ("convergent", States(Facts::OBSERVES)),
        ("byval", States(Facts::OBSERVES.union(Facts::PINNED))),
        ("noundef", States(Facts::NOUNDEF)),
        ("nonnull", States(Facts::ANNOTATED)),
        ("nofpclass", States(Facts::ANNOTATED)),
        ("swifterror", States(Facts::PINNED)),
        ("inalloca", States(Facts::PINNED)),
        ("preallocated", States(Facts::PINNED)),
        ("returns_twice", States(Facts::RETURNS_TWICE)),
        ("optnone", States(Facts::OPTNONE)),
        ("strictfp", States(Facts::STRICTFP)),
        ("null_pointer_is_valid", States(Facts::NULL_IS_VALID)),
        ("denormal_fpenv", DenormalFpEnv),
        ("align", Counted(Facts::ANNOTATED)),
        ("cc", Counted(Facts::empty())),
        ("section", Titled),
        ("partition", Titled),
        ("gc", Titled),
        ("memory", Memory),
        ("range", Range),
        ("addrspace", AddrSpace),
        ("ptr", Ptr),
        ("void", Void),
        ("label", Label),
        ("token", Token),
        ("metadata", Metadata),
        ("x86_amx", Register),
        ("x86_mmx", Register),
        ("target", Target),
        ("true", Bool(true)),
        ("false", Bool(false)),
        ("null", Null),
        ("undef", Undef),
        ("poison", Poison),
        ("zeroinitializer", Zero),
        ("splat", Splat),
        ("none", Carried),
        ("c", Carried),
        ("asm", Carried),
        ("blockaddress", Carried),
        ("dso_local_equivalent", Carried),
        ("no_cfi", Carried),
        ("ptrauth", Carried),
        ("tail", Tail),
        ("notail", Tail),
        ("musttail", MustTail),
        ("prefix", Data),
        ("prologue", Data),
        ("personality", Data),
        ("to", To),
        ("define", Define),
        ("declare", Declare),
        ("attributes", Attributes),
        ("uselistorder", UseListOrder),
        ("uselistorder_bb", UseListOrder),
        ("source_filename", Preamble),
        ("module", Preamble),
        ("deplibs", Preamble),
    ]
};

/// The attributes, linkages and calling conventions of LLVM 14 to 23 that no fold depends on, but
/// for the conventions that end in `cc`. Each is followed by a space.
const PLAIN: &str = "\
    alignstack allocalign allockind allocptr allocsize alwaysinline argmemonly builtin byref \
    captures cold coro_elide_safe coro_only_destroy_when_complete dead_on_return dead_on_unwind \
    dereferenceable dereferenceable_or_null disable_sanitizer_instrumentation elementtype flatten \
    fn_ret_thunk_extern hot hybrid_patchable immarg inaccessiblemem_or_argmemonly \
    inaccessiblememonly initializes inlinehint inreg jumptable minsize mustprogress naked nest \
    noalias nobuiltin nocallback nocapture nocf_check nocreateundeforpoison nodivergencesource \
    noduplicate noext nofree noimplicitfloat noinline noipa nomerge nonlazybind nooutline \
    noprofile norecurse noredzone noreturn nosanitize_bounds nosanitize_coverage nosync optdebug \
    optforfuzzing optsize presplitcoroutine returned safestack shadowcallstack \
    signext skipprofile speculatable speculative_load_hardening sret ssp sspreq sspstrong \
    swiftasync swiftself uwtable vscale_range writable zeroext \
    appending available_externally comdat common default dllexport dllimport dso_local \
    dso_preemptable extern_weak external hidden internal linkonce linkonce_odr local_unnamed_addr \
    prefalign private protected unnamed_addr weak weak_odr \
    aarch64_sme_preservemost_from_x0 aarch64_sve_vector_pcs aarch64_vector_pcs amdgpu_cs \
    amdgpu_cs_chain amdgpu_cs_chain_preserve amdgpu_es amdgpu_gfx amdgpu_gfx_whole_wave amdgpu_gs \
    amdgpu_hs amdgpu_kernel amdgpu_ls amdgpu_ps amdgpu_vs ptx_device ptx_kernel spir_func \
    spir_kernel ";

const SLOTS: usize = 2048;
const KEYS: usize = 512;

struct Table {
    /// The meaning of a word and its index in `keys`; zero ends a search. A parser can act on the
    /// meaning while the key is still being compared.
    slots: [(Keyword, u16); SLOTS],
    keys: [u128; KEYS],
    len: usize,
}

/// The first 16 bytes of a word, little-endian and padded with zeros.
const fn key(word: &str) -> u128 {
    let (mut bytes, mut index) = ([0; 16], 0);
    while index < word.len() && index < bytes.len() {
        bytes[index] = word.as_bytes()[index];
        index += 1;
    }
    u128::from_le_bytes(bytes)
}

const fn slot(key: u128) -> usize {
    ((key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize
}

impl Table {
    const fn insert(&mut self, word: &str, keyword: Keyword) {
        let key = key(word);
        let mut at = slot(key);
        while self.slots[at].1 != 0 {
            at = (at + 1) % SLOTS;
        }
        self.len += 1;
        self.slots[at] = (keyword, self.len as u16);
        self.keys[self.len] = key;
    }

    const fn new() -> Self {
        let mut table = Self { slots: [(Keyword::None, 0); SLOTS], keys: [0; KEYS], len: 0 };
        macro_rules! each {
            ($item:pat in $list:expr => $body:expr) => {
                let mut index = 0;
                while index < $list.len() {
                    let $item = $list[index];
                    $body;
                    index += 1;
                }
            };
        }
        each!(op in Op::ALL => if is_written(op) { table.insert(op.mnemonic(), Keyword::Op(op)) });
        each!((word, keyword) in WORDS => table.insert(word, keyword));
        each!((word, flags) in Flags::KEYWORDS => table.insert(word, Keyword::Flag(flags)));
        each!(format in FloatFormat::ALL => table.insert(format.name(), Keyword::Float(format)));
        let (mut rest, mut len) = (PLAIN, 0);
        while len < rest.len() {
            if rest.as_bytes()[len] == b' ' {
                table.insert(rest.split_at(len).0, Keyword::Plain);
                (rest, len) = (rest.split_at(len + 1).1, 0);
            }
            len += 1;
        }
        table.insert("", Keyword::None);
        table
    }
}

static TABLE: Table = Table::new();

/// Whether an opcode's mnemonic is a word of the grammar.
pub(crate) const fn is_written(op: Op) -> bool {
    !matches!(op.format(), Format::Leaf | Format::Intrinsic) && !matches!(op, Op::ByteCast)
}

/// Some words, each with its meaning.
pub(crate) const fn meanings<const N: usize>(
    words: [&'static str; N],
) -> [(&'static str, Keyword); N] {
    let (mut pairs, mut index) = ([("", Keyword::None); N], 0);
    while index < N {
        pairs[index] = (words[index], Keyword::of(key(words[index])));
        index += 1;
    }
    pairs
}

impl Keyword {
    /// The meaning of a word, given as its [`key`].
    #[inline(always)]
    pub const fn of(key: u128) -> Self {
        let mut at = slot(key);
        loop {
            let (keyword, index) = TABLE.slots[at];
            if TABLE.keys[index as usize] == key {
                return keyword;
            } else if index == 0 {
                return Self::Unknown;
            }
            at = (at + 1) % SLOTS;
        }
    }
}
