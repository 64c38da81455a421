//! The words that the parser knows, in a hash table that is built at compile time.

use crate::{Flags, FloatFormat, Format, Op};

bitflags::bitflags! {
    /// What attributes say, as far as folds need it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Facts: u16 {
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
    Range,
    AddrSpace,
    /// Any other word, which we take for an attribute where one may stand.
    Unknown,

    /// No word is here.
    None,
    Op(Op),
    Flag(Flags),
    /// `iN`.
    Int,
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
        ("optnone", States(Facts::OPTNONE)),
        ("strictfp", States(Facts::STRICTFP)),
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

const SLOTS: usize = 1024;

struct Table {
    /// The meaning of a word and its index in `keys`; zero ends a search. A parser can act on the
    /// meaning while the key is still being compared.
    slots: [(Keyword, u8); SLOTS],
    keys: [u128; 256],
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
        self.slots[at] = (keyword, self.len as u8);
        self.keys[self.len] = key;
    }

    const fn new() -> Self {
        let mut table = Self { slots: [(Keyword::None, 0); SLOTS], keys: [0; 256], len: 0 };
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
        table.insert("", Keyword::None);
        table
    }
}

static TABLE: Table = Table::new();

/// Whether an opcode's mnemonic is a word of the grammar.
pub(crate) const fn is_written(op: Op) -> bool {
    !matches!(op.format(), Format::Leaf | Format::Intrinsic)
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
