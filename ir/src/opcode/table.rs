//! The one table of opcodes. `docs/opcodes.md` explains its columns, and how to add a row.

use super::{Class, Cost, Effects, Format, Row, Signature, Slot};
use crate::Flags;

opcodes! {
    // FAMILY(its own enum) [the classes of all its rows]
    //     OPCODE { mnemonic, format, signature, flags, effects, cost, [further classes] }

    /// The 14 casts, in LLVM's order.
    Cast(CastOp) [CAST, PURE] {
        Trunc         { "trunc",         Cast, _, NO_WRAP, [], Cast,    [LANEWISE, RESIZE] }
        ZExt          { "zext",          Cast, _, NNEG,    [], Cast,    [LANEWISE, RESIZE, EXTENSION] }
        SExt          { "sext",          Cast, _, NONE,    [], Cast,    [LANEWISE, RESIZE, EXTENSION, SIGNED] }
        FPToUI        { "fptoui",        Cast, _, NONE,    [], Convert, [LANEWISE, FLOAT_MATH, TO_INT] }
        FPToSI        { "fptosi",        Cast, _, NONE,    [], Convert, [LANEWISE, FLOAT_MATH, TO_INT, SIGNED] }
        UIToFP        { "uitofp",        Cast, _, NNEG,    [], Convert, [LANEWISE, FLOAT_MATH, FROM_INT] }
        SIToFP        { "sitofp",        Cast, _, NONE,    [], Convert, [LANEWISE, FLOAT_MATH, FROM_INT, SIGNED] }
        FPTrunc       { "fptrunc",       Cast, _, FAST,    [], Convert, [LANEWISE, FLOAT_MATH, FLOAT_RESIZE] }
        FPExt         { "fpext",         Cast, _, FAST,    [], Convert, [LANEWISE, FLOAT_MATH, FLOAT_RESIZE] }
        PtrToInt      { "ptrtoint",      Cast, _, NONE,    [], Cast,    [LANEWISE, ADDRESS] }
        PtrToAddr     { "ptrtoaddr",     Cast, _, NONE,    [], Cast,    [LANEWISE, ADDRESS] }
        IntToPtr      { "inttoptr",      Cast, _, NONE,    [], Cast,    [LANEWISE] }
        BitCast       { "bitcast",       Cast, _, NONE,    [], Cast,    [] }
        AddrSpaceCast { "addrspacecast", Cast, _, NONE,    [], Cast,    [LANEWISE] }
    }

    /// What computes each lane from integers; `icmp` also takes pointers.
    Int(IntOp) [PURE, LANEWISE] {
        Add        { "add",        Binary,    (Ints, Same => Same),       NO_WRAP,  [],      Simple, [ARITHMETIC, COMMUTATIVE, ASSOCIATIVE] }
        Sub        { "sub",        Binary,    (Ints, Same => Same),       NO_WRAP,  [],      Simple, [ARITHMETIC] }
        Mul        { "mul",        Binary,    (Ints, Same => Same),       NO_WRAP,  [],      Simple, [ARITHMETIC, COMMUTATIVE, ASSOCIATIVE] }
        UDiv       { "udiv",       Binary,    (Ints, Same => Same),       EXACT,    [TRAPS], Divide, [ARITHMETIC, DIVISION] }
        SDiv       { "sdiv",       Binary,    (Ints, Same => Same),       EXACT,    [TRAPS], Divide, [ARITHMETIC, DIVISION, SIGNED] }
        URem       { "urem",       Binary,    (Ints, Same => Same),       NONE,     [TRAPS], Divide, [ARITHMETIC, DIVISION] }
        SRem       { "srem",       Binary,    (Ints, Same => Same),       NONE,     [TRAPS], Divide, [ARITHMETIC, DIVISION, SIGNED] }
        Shl        { "shl",        Binary,    (Ints, Same => Same),       NO_WRAP,  [],      Simple, [SHIFT] }
        LShr       { "lshr",       Binary,    (Ints, Same => Same),       EXACT,    [],      Simple, [SHIFT] }
        AShr       { "ashr",       Binary,    (Ints, Same => Same),       EXACT,    [],      Simple, [SHIFT, SIGNED] }
        And        { "and",        Binary,    (Ints, Same => Same),       NONE,     [],      Simple, [LOGIC, COMMUTATIVE, ASSOCIATIVE] }
        Or         { "or",         Binary,    (Ints, Same => Same),       DISJOINT, [],      Simple, [LOGIC, COMMUTATIVE, ASSOCIATIVE] }
        Xor        { "xor",        Binary,    (Ints, Same => Same),       NONE,     [],      Simple, [LOGIC, COMMUTATIVE, ASSOCIATIVE] }
        ICmp       { "icmp",       Compare,   (Ordered, Same => Bools),   SAMESIGN, [],      Simple, [COMMUTATIVE] }
        UMin       { "umin",       Intrinsic, (Ints, Same => Same),       NONE,     [],      Simple, [MIN_MAX, COMMUTATIVE, ASSOCIATIVE] }
        UMax       { "umax",       Intrinsic, (Ints, Same => Same),       NONE,     [],      Simple, [MIN_MAX, COMMUTATIVE, ASSOCIATIVE] }
        SMin       { "smin",       Intrinsic, (Ints, Same => Same),       NONE,     [],      Simple, [MIN_MAX, SIGNED, COMMUTATIVE, ASSOCIATIVE] }
        SMax       { "smax",       Intrinsic, (Ints, Same => Same),       NONE,     [],      Simple, [MIN_MAX, SIGNED, COMMUTATIVE, ASSOCIATIVE] }
        Abs        { "abs",        Intrinsic, (Ints, Flag => Same),       NONE,     [],      Simple, [SIGNED] }
        Ctpop      { "ctpop",      Intrinsic, (Ints => Same),             NONE,     [],      Simple, [] }
        Ctlz       { "ctlz",       Intrinsic, (Ints, Flag => Same),       NONE,     [],      Simple, [] }
        Cttz       { "cttz",       Intrinsic, (Ints, Flag => Same),       NONE,     [],      Simple, [] }
        BSwap      { "bswap",      Intrinsic, (BytePairs => Same),        NONE,     [],      Simple, [] }
        BitReverse { "bitreverse", Intrinsic, (Ints => Same),             NONE,     [],      Simple, [] }
        FShl       { "fshl",       Intrinsic, (Ints, Same, Same => Same), NONE,     [],      Simple, [FUNNEL] }
        FShr       { "fshr",       Intrinsic, (Ints, Same, Same => Same), NONE,     [],      Simple, [FUNNEL] }
        UAddSat    { "uadd.sat",   Intrinsic, (Ints, Same => Same),       NONE,     [],      Simple, [SATURATING, COMMUTATIVE] }
        SAddSat    { "sadd.sat",   Intrinsic, (Ints, Same => Same),       NONE,     [],      Simple, [SATURATING, SIGNED, COMMUTATIVE] }
        USubSat    { "usub.sat",   Intrinsic, (Ints, Same => Same),       NONE,     [],      Simple, [SATURATING] }
        SSubSat    { "ssub.sat",   Intrinsic, (Ints, Same => Same),       NONE,     [],      Simple, [SATURATING, SIGNED] }
        UCmp       { "ucmp",       Intrinsic, (Ints, Same => Signs),      NONE,     [],      Simple, [THREE_WAY] }
        SCmp       { "scmp",       Intrinsic, (Ints, Same => Signs),      NONE,     [],      Simple, [THREE_WAY, SIGNED] }
    }

    /// What computes each lane from floats.
    Float(FloatOp) [PURE, LANEWISE] {
        FNeg      { "fneg",       Unary,     (Floats => Same),             FAST, [], Simple,  [] }
        FAdd      { "fadd",       Binary,    (Floats, Same => Same),       FAST, [], Float,   [FLOAT_MATH, FLOAT_ARITHMETIC, COMMUTATIVE] }
        FSub      { "fsub",       Binary,    (Floats, Same => Same),       FAST, [], Float,   [FLOAT_MATH, FLOAT_ARITHMETIC] }
        FMul      { "fmul",       Binary,    (Floats, Same => Same),       FAST, [], Float,   [FLOAT_MATH, FLOAT_ARITHMETIC, COMMUTATIVE] }
        FDiv      { "fdiv",       Binary,    (Floats, Same => Same),       FAST, [], Divide,  [FLOAT_MATH, FLOAT_ARITHMETIC] }
        FRem      { "frem",       Binary,    (Floats, Same => Same),       FAST, [], Divide,  [FLOAT_MATH, FLOAT_ARITHMETIC] }
        FCmp      { "fcmp",       Compare,   (Floats, Same => Bools),      FAST, [], Float,   [FLOAT_MATH, COMMUTATIVE] }
        FAbs      { "fabs",       Intrinsic, (Floats => Same),             FAST, [], Simple,  [] }
        CopySign  { "copysign",   Intrinsic, (Floats, Same => Same),       FAST, [], Simple,  [] }
        Sqrt      { "sqrt",       Intrinsic, (Floats => Same),             FAST, [], Divide,  [FLOAT_MATH] }
        Fma       { "fma",        Intrinsic, (Floats, Same, Same => Same), FAST, [], Float,   [FLOAT_MATH] }
        FMulAdd   { "fmuladd",    Intrinsic, (Floats, Same, Same => Same), FAST, [], Float,   [FLOAT_MATH] }
        Floor     { "floor",      Intrinsic, (Floats => Same),             FAST, [], Float,   [FLOAT_MATH, ROUNDING] }
        Ceil      { "ceil",       Intrinsic, (Floats => Same),             FAST, [], Float,   [FLOAT_MATH, ROUNDING] }
        FTrunc    { "trunc",      Intrinsic, (Floats => Same),             FAST, [], Float,   [FLOAT_MATH, ROUNDING] }
        Round     { "round",      Intrinsic, (Floats => Same),             FAST, [], Float,   [FLOAT_MATH, ROUNDING] }
        RoundEven { "roundeven",  Intrinsic, (Floats => Same),             FAST, [], Float,   [FLOAT_MATH, ROUNDING] }
        Rint      { "rint",       Intrinsic, (Floats => Same),             FAST, [], Float,   [FLOAT_MATH, ROUNDING] }
        NearbyInt { "nearbyint",  Intrinsic, (Floats => Same),             FAST, [], Float,   [FLOAT_MATH, ROUNDING] }
        MinNum    { "minnum",     Intrinsic, (Floats, Same => Same),       FAST, [], Float,   [FLOAT_MATH, FLOAT_MIN_MAX, COMMUTATIVE] }
        MaxNum    { "maxnum",     Intrinsic, (Floats, Same => Same),       FAST, [], Float,   [FLOAT_MATH, FLOAT_MIN_MAX, COMMUTATIVE] }
        Minimum   { "minimum",    Intrinsic, (Floats, Same => Same),       FAST, [], Float,   [FLOAT_MATH, FLOAT_MIN_MAX, COMMUTATIVE] }
        Maximum   { "maximum",    Intrinsic, (Floats, Same => Same),       FAST, [], Float,   [FLOAT_MATH, FLOAT_MIN_MAX, COMMUTATIVE] }
        FPToUISat { "fptoui.sat", Intrinsic, (Floats => Ints),             NONE, [], Convert, [FLOAT_MATH, TO_INT_SAT] }
        FPToSISat { "fptosi.sat", Intrinsic, (Floats => Ints),             NONE, [], Convert, [FLOAT_MATH, TO_INT_SAT, SIGNED] }
        IsFPClass { "is.fpclass", Intrinsic, (Floats, Mask => Bools),      NONE, [], Simple,  [] }
    }

    /// What passes on lanes or members of its operands.
    Move(MoveOp) [PURE] {
        Select         { "select",         Operands, _, FAST, [], Simple, [LANEWISE] }
        Phi            { "phi",            Phi,      _, FAST, [], Free,   [] }
        Freeze         { "freeze",         Unary,    _, NONE, [], Free,   [] }
        ExtractElement { "extractelement", Operands, _, NONE, [], Simple, [] }
        InsertElement  { "insertelement",  Operands, _, NONE, [], Simple, [] }
        ShuffleVector  { "shufflevector",  Operands, _, NONE, [], Simple, [] }
        ExtractValue   { "extractvalue",   Member,   _, NONE, [], Free,   [] }
        InsertValue    { "insertvalue",    Member,   _, NONE, [], Free,   [] }
        // The second operand's lane where the third's sign bit is set, and else the first's.
        Blend { "x86.avx.blendv.ps.256", Intrinsic, (EightFloats, Same, Same => Same), NONE, [], Simple, [] }
    }

    /// Arithmetic that gives a struct of its wrapped result and whether that overflowed.
    Overflow(OverflowOp) [OVERFLOW, PURE] {
        UAddOverflow { "uadd.with.overflow", Intrinsic, (Ints, Same => Checked), NONE, [], Simple, [COMMUTATIVE] }
        SAddOverflow { "sadd.with.overflow", Intrinsic, (Ints, Same => Checked), NONE, [], Simple, [SIGNED, COMMUTATIVE] }
        USubOverflow { "usub.with.overflow", Intrinsic, (Ints, Same => Checked), NONE, [], Simple, [] }
        SSubOverflow { "ssub.with.overflow", Intrinsic, (Ints, Same => Checked), NONE, [], Simple, [SIGNED] }
        UMulOverflow { "umul.with.overflow", Intrinsic, (Ints, Same => Checked), NONE, [], Simple, [COMMUTATIVE] }
        SMulOverflow { "smul.with.overflow", Intrinsic, (Ints, Same => Checked), NONE, [], Simple, [SIGNED, COMMUTATIVE] }
    }

    /// What combines the lanes of a vector of integers into one.
    Reduce(ReduceOp) [REDUCTION, PURE] {
        ReduceAdd  { "vector.reduce.add",  Intrinsic, (IntVector => Element), NONE, [], Simple, [] }
        ReduceMul  { "vector.reduce.mul",  Intrinsic, (IntVector => Element), NONE, [], Simple, [] }
        ReduceAnd  { "vector.reduce.and",  Intrinsic, (IntVector => Element), NONE, [], Simple, [] }
        ReduceOr   { "vector.reduce.or",   Intrinsic, (IntVector => Element), NONE, [], Simple, [] }
        ReduceXor  { "vector.reduce.xor",  Intrinsic, (IntVector => Element), NONE, [], Simple, [] }
        ReduceUMin { "vector.reduce.umin", Intrinsic, (IntVector => Element), NONE, [], Simple, [] }
        ReduceUMax { "vector.reduce.umax", Intrinsic, (IntVector => Element), NONE, [], Simple, [] }
        ReduceSMin { "vector.reduce.smin", Intrinsic, (IntVector => Element), NONE, [], Simple, [SIGNED] }
        ReduceSMax { "vector.reduce.smax", Intrinsic, (IntVector => Element), NONE, [], Simple, [SIGNED] }
    }

    /// What makes, addresses, reads or writes memory.
    Memory(MemoryOp) [] {
        Alloca        { "alloca",         Alloca,    _,                                     NONE,    [],              Free,   [] }
        Load          { "load",           Load,      _,                                     NONE,    [READS, TRAPS],  Memory, [] }
        Store         { "store",          Store,     _,                                     NONE,    [WRITES, TRAPS], Memory, [] }
        GetElementPtr { "getelementptr",  Address,   _,                                     ADDRESS, [],              Simple, [] }
        LifetimeStart { "lifetime.start", Intrinsic, (Pointer => Void),                     NONE,    [WRITES],        Free,   [LIFETIME] }
        LifetimeEnd   { "lifetime.end",   Intrinsic, (Pointer => Void),                     NONE,    [WRITES],        Free,   [LIFETIME] }
        MemCpy        { "memcpy",         Intrinsic, (Pointer, Pointer, Int, Flag => Void), NONE,    [UNKNOWN],       Call,   [BULK] }
        MemMove       { "memmove",        Intrinsic, (Pointer, Pointer, Int, Flag => Void), NONE,    [UNKNOWN],       Call,   [BULK] }
        MemSet        { "memset",         Intrinsic, (Pointer, Byte, Int, Flag => Void),    NONE,    [UNKNOWN],       Call,   [BULK] }
    }

    /// What decides which code runs next, or says which will.
    Control(ControlOp) [] {
        Call        { "call",        Call,      _,                   FAST, [UNKNOWN],       Call, [] }
        Invoke      { "invoke",      Call,      _,                   NONE, [UNKNOWN, ENDS], Call, [] }
        CallBr      { "callbr",      Call,      _,                   NONE, [UNKNOWN, ENDS], Call, [] }
        Br          { "br",          Branch,    _,                   NONE, [ENDS],          Call, [] }
        Switch      { "switch",      Switch,    _,                   NONE, [ENDS],          Call, [] }
        Ret         { "ret",         Return,    _,                   NONE, [ENDS],          Call, [] }
        Unreachable { "unreachable", Operands,  _,                   NONE, [ENDS],          Free, [] }
        Assume      { "assume",      Intrinsic, (Bool => Void),      NONE, [OTHER, TRAPS],  Free, [] }
        Expect      { "expect",      Intrinsic, (Int, Same => Same), NONE, [],              Free, [] }
    }

    /// What is known only by its operands, its effects and its text.
    Carried(CarriedOp) [] {
        // A `bitcast` from or to bytes. It is no `BitCast`, whose rules would lose provenance.
        ByteCast    { "bitcast",     Cast,    _, NONE, [],                   Cast,   [] }
        IndirectBr  { "indirectbr",  Carried, _, NONE, [ENDS],               Call,   [] }
        Resume      { "resume",      Carried, _, NONE, [UNKNOWN, ENDS],      Call,   [] }
        CatchSwitch { "catchswitch", Carried, _, NONE, [UNKNOWN, ENDS, PAD], Call,   [] }
        CatchRet    { "catchret",    Carried, _, NONE, [UNKNOWN, ENDS],      Call,   [] }
        CleanupRet  { "cleanupret",  Carried, _, NONE, [UNKNOWN, ENDS],      Call,   [] }
        LandingPad  { "landingpad",  Carried, _, NONE, [OTHER, PAD],         Call,   [] }
        CatchPad    { "catchpad",    Carried, _, NONE, [UNKNOWN, PAD],       Call,   [] }
        CleanupPad  { "cleanuppad",  Carried, _, NONE, [UNKNOWN, PAD],       Call,   [] }
        VAArg       { "va_arg",      Carried, _, NONE, [UNKNOWN],            Memory, [] }
        Fence       { "fence",       Carried, _, NONE, [UNKNOWN],            Memory, [] }
        CmpXchg     { "cmpxchg",     Carried, _, NONE, [UNKNOWN],            Memory, [] }
        AtomicRmw   { "atomicrmw",   Carried, _, NONE, [UNKNOWN],            Memory, [] }
    }

    /// The values that are no instructions.
    Leaf(LeafOp) [] {
        Param { "parameter", Leaf, _, NONE, [], Free, [] }
        Const { "constant",  Leaf, _, NONE, [], Free, [] }
        Label { "label",     Leaf, _, NONE, [], Free, [] }
    }
}
