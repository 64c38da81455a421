//! The one table of opcodes: mnemonic, operand format, flags, algebra, effects and cost class.

use crate::Flags;

/// How an instruction is written, and what its operands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Not an instruction: a parameter, a constant or a block's label.
    Leaf,
    /// `[x]`, to any type that the cast allows.
    Cast,
    /// `[x]`, of the result's type.
    Unary,
    /// `[a, b]`, of the result's type.
    Binary,
    /// `[a, b]`, with a [`Detail::Predicate`](crate::Detail).
    Compare,
    /// Typed operands in LangRef's order: `select` and the lane operations.
    Operands,
    /// The value operands, then each index as an `i32` constant.
    Member,
    /// `[value, label]` for each incoming edge.
    Phi,
    /// `[]` or `[count]`, with a [`Function::element_type`](crate::Function::element_type).
    Alloca,
    /// `[pointer]`.
    Load,
    /// `[value, pointer]`.
    Store,
    /// `[pointer, indices...]`, with a [`Function::element_type`](crate::Function::element_type).
    Address,
    /// `[callee, arguments..., bundle operands..., labels...]`.
    Call,
    /// A call to `llvm.MNEMONIC` with no operand bundle: just the arguments.
    Intrinsic,
    /// `[label]` or `[condition, if true, if false]`.
    Branch,
    /// `[value, default]`, then `[constant, label]` for each case.
    Switch,
    /// `[]` or `[value]`.
    Return,
    /// Known only by its value and label operands, in text order, and its source text.
    Carried,
}

bitflags::bitflags! {
    /// What running an instruction may do besides giving a value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        /// May read memory.
        const READS = 1 << 0;
        /// May write memory.
        const WRITES = 1 << 1;
        /// May do something else that must be kept: unwind, never return, state a fact.
        const OTHER = 1 << 2;
        /// May be undefined behaviour, so it can be removed but not run where it did not run.
        const TRAPS = 1 << 3;
        /// Ends its block.
        const ENDS = 1 << 4;
        /// Must come first in its block, after the phis.
        const PAD = 1 << 5;
    }
}

impl Effects {
    /// What a call may do if nothing is known of its callee.
    pub const UNKNOWN: Self = Self::READS.union(Self::WRITES).union(Self::OTHER).union(Self::TRAPS);

    /// Whether an instruction with these effects can go once its value is unused.
    #[inline]
    pub fn is_removable(self) -> bool {
        (Self::READS | Self::TRAPS).contains(self)
    }
}

/// Roughly what an instruction costs, cheapest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    /// No machine code.
    Free,
    /// A change of width or of register.
    Cast,
    /// About one cycle.
    Simple,
    /// A conversion to, from or between floats.
    Convert,
    /// Float arithmetic.
    Float,
    /// An access to memory.
    Memory,
    /// A division or a square root.
    Divide,
    /// A call or other transfer of control.
    Call,
}

const COMMUTATIVE: u8 = 1;
const ASSOCIATIVE: u8 = 2;

struct Row {
    mnemonic: &'static str,
    format: Format,
    flags: Flags,
    algebra: u8,
    effects: Effects,
    cost: Cost,
}

macro_rules! opcodes {
    ($($op:ident { $mnemonic:literal, $format:ident, $flags:ident, [$($law:ident),*], [$($effect:ident),*], $cost:ident })*) => {
        /// What a value is: an instruction's opcode, an intrinsic that folds name, or a leaf.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op {
            $(#[doc = concat!("`", $mnemonic, "`.")] $op,)*
        }

        impl Op {
            /// Every opcode, in the order of the enum.
            pub const ALL: &[Self] = &[$(Self::$op),*];
        }

        const TABLE: [Row; Op::ALL.len()] = [$(Row {
            mnemonic: $mnemonic,
            format: Format::$format,
            flags: Flags::$flags,
            algebra: 0 $(| $law)*,
            effects: Effects::empty()$(.union(Effects::$effect))*,
            cost: Cost::$cost,
        }),*];
    };
}

opcodes! {
    //               mnemonic          format     flags     algebra                     effects          cost
    Trunc          { "trunc",          Cast,      NO_WRAP,  [],                         [],              Cast }
    ZExt           { "zext",           Cast,      NNEG,     [],                         [],              Cast }
    SExt           { "sext",           Cast,      NONE,     [],                         [],              Cast }
    FPToUI         { "fptoui",         Cast,      NONE,     [],                         [],              Convert }
    FPToSI         { "fptosi",         Cast,      NONE,     [],                         [],              Convert }
    UIToFP         { "uitofp",         Cast,      NNEG,     [],                         [],              Convert }
    SIToFP         { "sitofp",         Cast,      NONE,     [],                         [],              Convert }
    FPTrunc        { "fptrunc",        Cast,      FAST,     [],                         [],              Convert }
    FPExt          { "fpext",          Cast,      FAST,     [],                         [],              Convert }
    PtrToInt       { "ptrtoint",       Cast,      NONE,     [],                         [],              Cast }
    PtrToAddr      { "ptrtoaddr",      Cast,      NONE,     [],                         [],              Cast }
    IntToPtr       { "inttoptr",       Cast,      NONE,     [],                         [],              Cast }
    BitCast        { "bitcast",        Cast,      NONE,     [],                         [],              Cast }
    AddrSpaceCast  { "addrspacecast",  Cast,      NONE,     [],                         [],              Cast }

    Add            { "add",            Binary,    NO_WRAP,  [COMMUTATIVE, ASSOCIATIVE], [],              Simple }
    Sub            { "sub",            Binary,    NO_WRAP,  [],                         [],              Simple }
    Mul            { "mul",            Binary,    NO_WRAP,  [COMMUTATIVE, ASSOCIATIVE], [],              Simple }
    UDiv           { "udiv",           Binary,    EXACT,    [],                         [TRAPS],         Divide }
    SDiv           { "sdiv",           Binary,    EXACT,    [],                         [TRAPS],         Divide }
    URem           { "urem",           Binary,    NONE,     [],                         [TRAPS],         Divide }
    SRem           { "srem",           Binary,    NONE,     [],                         [TRAPS],         Divide }
    Shl            { "shl",            Binary,    NO_WRAP,  [],                         [],              Simple }
    LShr           { "lshr",           Binary,    EXACT,    [],                         [],              Simple }
    AShr           { "ashr",           Binary,    EXACT,    [],                         [],              Simple }
    And            { "and",            Binary,    NONE,     [COMMUTATIVE, ASSOCIATIVE], [],              Simple }
    Or             { "or",             Binary,    DISJOINT, [COMMUTATIVE, ASSOCIATIVE], [],              Simple }
    Xor            { "xor",            Binary,    NONE,     [COMMUTATIVE, ASSOCIATIVE], [],              Simple }
    FNeg           { "fneg",           Unary,     FAST,     [],                         [],              Simple }
    FAdd           { "fadd",           Binary,    FAST,     [COMMUTATIVE],              [],              Float }
    FSub           { "fsub",           Binary,    FAST,     [],                         [],              Float }
    FMul           { "fmul",           Binary,    FAST,     [COMMUTATIVE],              [],              Float }
    FDiv           { "fdiv",           Binary,    FAST,     [],                         [],              Divide }
    FRem           { "frem",           Binary,    FAST,     [],                         [],              Divide }
    ICmp           { "icmp",           Compare,   SAMESIGN, [COMMUTATIVE],              [],              Simple }
    FCmp           { "fcmp",           Compare,   FAST,     [COMMUTATIVE],              [],              Float }
    Select         { "select",         Operands,  FAST,     [],                         [],              Simple }
    Phi            { "phi",            Phi,       FAST,     [],                         [],              Free }
    Freeze         { "freeze",         Unary,     NONE,     [],                         [],              Free }
    ExtractElement { "extractelement", Operands,  NONE,     [],                         [],              Simple }
    InsertElement  { "insertelement",  Operands,  NONE,     [],                         [],              Simple }
    ShuffleVector  { "shufflevector",  Operands,  NONE,     [],                         [],              Simple }
    ExtractValue   { "extractvalue",   Member,    NONE,     [],                         [],              Free }
    InsertValue    { "insertvalue",    Member,    NONE,     [],                         [],              Free }

    Alloca         { "alloca",         Alloca,    NONE,     [],                         [],              Free }
    Load           { "load",           Load,      NONE,     [],                         [READS, TRAPS],  Memory }
    Store          { "store",          Store,     NONE,     [],                         [WRITES, TRAPS], Memory }
    GetElementPtr  { "getelementptr",  Address,   ADDRESS,  [],                         [],              Simple }
    Call           { "call",           Call,      FAST,     [],                         [UNKNOWN],       Call }
    Br             { "br",             Branch,    NONE,     [],                         [ENDS],          Call }
    Switch         { "switch",         Switch,    NONE,     [],                         [ENDS],          Call }
    Ret            { "ret",            Return,    NONE,     [],                         [ENDS],          Call }
    Unreachable    { "unreachable",    Operands,  NONE,     [],                         [ENDS],          Free }

    UMin           { "umin",           Intrinsic, NONE,     [COMMUTATIVE, ASSOCIATIVE], [],              Simple }
    UMax           { "umax",           Intrinsic, NONE,     [COMMUTATIVE, ASSOCIATIVE], [],              Simple }
    SMin           { "smin",           Intrinsic, NONE,     [COMMUTATIVE, ASSOCIATIVE], [],              Simple }
    SMax           { "smax",           Intrinsic, NONE,     [COMMUTATIVE, ASSOCIATIVE], [],              Simple }
    Abs            { "abs",            Intrinsic, NONE,     [],                         [],              Simple }
    Ctpop          { "ctpop",          Intrinsic, NONE,     [],                         [],              Simple }
    Ctlz           { "ctlz",           Intrinsic, NONE,     [],                         [],              Simple }
    Cttz           { "cttz",           Intrinsic, NONE,     [],                         [],              Simple }
    BSwap          { "bswap",          Intrinsic, NONE,     [],                         [],              Simple }
    BitReverse     { "bitreverse",     Intrinsic, NONE,     [],                         [],              Simple }
    FShl           { "fshl",           Intrinsic, NONE,     [],                         [],              Simple }
    FShr           { "fshr",           Intrinsic, NONE,     [],                         [],              Simple }
    UAddSat        { "uadd.sat",       Intrinsic, NONE,     [COMMUTATIVE],              [],              Simple }
    SAddSat        { "sadd.sat",       Intrinsic, NONE,     [COMMUTATIVE],              [],              Simple }
    USubSat        { "usub.sat",       Intrinsic, NONE,     [],                         [],              Simple }
    SSubSat        { "ssub.sat",       Intrinsic, NONE,     [],                         [],              Simple }
    UCmp           { "ucmp",           Intrinsic, NONE,     [],                         [],              Simple }
    SCmp           { "scmp",           Intrinsic, NONE,     [],                         [],              Simple }
    FAbs           { "fabs",           Intrinsic, FAST,     [],                         [],              Simple }
    CopySign       { "copysign",       Intrinsic, FAST,     [],                         [],              Simple }
    Sqrt           { "sqrt",           Intrinsic, FAST,     [],                         [],              Divide }
    Floor          { "floor",          Intrinsic, FAST,     [],                         [],              Float }
    Ceil           { "ceil",           Intrinsic, FAST,     [],                         [],              Float }
    FTrunc         { "trunc",          Intrinsic, FAST,     [],                         [],              Float }
    Round          { "round",          Intrinsic, FAST,     [],                         [],              Float }
    RoundEven      { "roundeven",      Intrinsic, FAST,     [],                         [],              Float }
    Rint           { "rint",           Intrinsic, FAST,     [],                         [],              Float }
    NearbyInt      { "nearbyint",      Intrinsic, FAST,     [],                         [],              Float }
    MinNum         { "minnum",         Intrinsic, FAST,     [COMMUTATIVE],              [],              Float }
    MaxNum         { "maxnum",         Intrinsic, FAST,     [COMMUTATIVE],              [],              Float }
    Minimum        { "minimum",        Intrinsic, FAST,     [COMMUTATIVE],              [],              Float }
    Maximum        { "maximum",        Intrinsic, FAST,     [COMMUTATIVE],              [],              Float }
    FPToUISat      { "fptoui.sat",     Intrinsic, NONE,     [],                         [],              Convert }
    FPToSISat      { "fptosi.sat",     Intrinsic, NONE,     [],                         [],              Convert }
    Assume         { "assume",         Intrinsic, NONE,     [],                         [OTHER, TRAPS],  Free }
    LifetimeStart  { "lifetime.start", Intrinsic, NONE,     [],                         [WRITES],        Free }
    LifetimeEnd    { "lifetime.end",   Intrinsic, NONE,     [],                         [WRITES],        Free }

    Invoke         { "invoke",         Call,      NONE,     [],                         [UNKNOWN, ENDS], Call }
    CallBr         { "callbr",         Call,      NONE,     [],                         [UNKNOWN, ENDS], Call }
    IndirectBr     { "indirectbr",     Carried,   NONE,     [],                         [ENDS],          Call }
    Resume         { "resume",         Carried,   NONE,     [],                         [UNKNOWN, ENDS], Call }
    CatchSwitch    { "catchswitch",    Carried,   NONE,     [],                         [UNKNOWN, ENDS, PAD], Call }
    CatchRet       { "catchret",       Carried,   NONE,     [],                         [UNKNOWN, ENDS], Call }
    CleanupRet     { "cleanupret",     Carried,   NONE,     [],                         [UNKNOWN, ENDS], Call }
    LandingPad     { "landingpad",     Carried,   NONE,     [],                         [OTHER, PAD],    Call }
    CatchPad       { "catchpad",       Carried,   NONE,     [],                         [UNKNOWN, PAD],  Call }
    CleanupPad     { "cleanuppad",     Carried,   NONE,     [],                         [UNKNOWN, PAD],  Call }
    VAArg          { "va_arg",         Carried,   NONE,     [],                         [UNKNOWN],       Memory }
    Fence          { "fence",          Carried,   NONE,     [],                         [UNKNOWN],       Memory }
    CmpXchg        { "cmpxchg",        Carried,   NONE,     [],                         [UNKNOWN],       Memory }
    AtomicRmw      { "atomicrmw",      Carried,   NONE,     [],                         [UNKNOWN],       Memory }

    Param          { "parameter",      Leaf,      NONE,     [],                         [],              Free }
    Const          { "constant",       Leaf,      NONE,     [],                         [],              Free }
    Label          { "label",          Leaf,      NONE,     [],                         [],              Free }
}

impl Op {
    /// The 14 casts, in LLVM's order; `op as usize` is a cast's index here.
    pub const CASTS: &[Self] = Self::ALL.split_at(Self::AddrSpaceCast as usize + 1).0;

    #[inline]
    const fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    /// The keyword in LLVM text; for an intrinsic, its name between `llvm.` and the types.
    #[inline]
    pub const fn mnemonic(self) -> &'static str {
        self.row().mnemonic
    }

    /// How the instruction is written, and what its operands are.
    #[inline]
    pub const fn format(self) -> Format {
        self.row().format
    }

    /// The flags that LLVM 22 allows. Fast-math flags also need a float type.
    #[inline]
    pub const fn allowed_flags(self) -> Flags {
        self.row().flags
    }

    /// Whether the first two operands can be swapped. A compare also swaps its predicate.
    #[inline]
    pub const fn is_commutative(self) -> bool {
        self.row().algebra & COMMUTATIVE != 0
    }

    /// Whether `(a op b) op c` is `a op (b op c)`, flags aside.
    #[inline]
    pub const fn is_associative(self) -> bool {
        self.row().algebra & ASSOCIATIVE != 0
    }

    /// The effects of the opcode; [`Function::effects`](crate::Function::effects) has those of
    /// one instruction, which may be fewer (a pure call) or more (a volatile load).
    #[inline]
    pub const fn effects(self) -> Effects {
        self.row().effects
    }

    /// The cost class.
    #[inline]
    pub const fn cost(self) -> Cost {
        self.row().cost
    }

    /// Whether this is one of the 14 casts.
    #[inline]
    pub const fn is_cast(self) -> bool {
        (self as usize) < Self::CASTS.len()
    }

    /// Whether this is an instruction and not a leaf.
    #[inline]
    pub const fn is_inst(self) -> bool {
        (self as u8) < Self::Param as u8
    }

    /// Whether this ends a block.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        self.effects().contains(Effects::ENDS)
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.mnemonic())
    }
}
