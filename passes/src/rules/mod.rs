//! The table of rules. [`crate::engine`] states the contract that each one keeps.

mod accesses;
mod bitcasts;
mod booleans;
mod bytes;
mod chains;
mod checked;
mod compares;
mod conditions;
mod constants;
mod dead;
mod fields;
mod floats;
mod hints;
mod identities;
mod idioms;
mod lanes;
mod logic;
mod loops;
mod movers;
mod neighbours;
mod offsets;
mod pairs;
mod pointers;
mod reuse;
pub mod rule;
mod shifts;
mod slots;
mod sums;
mod undefined;
mod widths;

use castopt_ir::Op::{self, *};

use self::rule::{Action, Hint, Rule};
use crate::analysis::REWIRING;
use crate::engine::Builder;
use crate::mechanisms::pieces::TRACED;

/// Each row is a name, its keys, its function, and what it does. The keys say where the rule is
/// worth trying, and never whether it is right:
///
/// - `(ROOTS)`: the opcodes that it replaces, as classes and as lists in brackets;
/// - `of (OPERANDS)`: the opcodes of which some operand must have one;
/// - `if HINT`: what must hold of the values before it.
///
/// A second function, after `+`, applies the rule to instructions as other rules build them. A rule
/// for the whole function has the name of its [`Action`] for a key.
macro_rules! rules {
    ($($group:literal {$(
        $name:literal $(($($roots:tt),*) $(of ($($operands:tt),*))? $(if $hint:ident)?)? $([$step:ident])?
            => $($function:ident)::+ $(+ $simplify:path)?, $rewrite:literal;
    )*})*) => {
        /// Every rule. Those for one opcode are tried in this order.
        pub static RULES: [Rule; [$($($name,)*)*].len()] = [$($(Rule {
            name: $name,
            group: $group,
            rewrite: $rewrite,
            action: rules!(@action $($function)::+, [$($simplify)?] $($step)? $(($($roots)*) ($($($operands)*)?) $($hint)?)?),
        },)*)*];
    };
    (@action $function:path, [] $step:ident) => { Action::$step($function) };
    (@action $function:path, $simplify:tt $roots:tt $operands:tt) => {
        rules!(@action $function, $simplify $roots $operands Anywhere)
    };
    (@action $rewrite:path, [$($simplify:path)?] ($($roots:tt)*) ($($operands:tt)*) $hint:ident) => {
        Action::Rewrite {
            roots: &[$(rules!(@ops $roots)),*],
            operands: &[$(rules!(@ops $operands)),*],
            hint: Hint::$hint,
            rewrite: $rewrite,
            simplify: rules!(@some $($simplify)?),
        }
    };
    (@ops [$($op:ident),*]) => { &[$($op),*] };
    (@ops REWIRING) => { REWIRING };
    (@ops TRACED) => { TRACED };
    (@ops $class:ident) => { Op::$class };
    (@some) => { None };
    (@some $function:path) => { Some($function) };
}

rules! {
    "dead" {
        "dead-instruction" [Clear] => dead::dead_instruction,
            "removes an instruction that has no users and no effects";
        "dead-block" [Prepare] => dead::dead_block,
            "br true, a, b -> br a; empties the blocks that cannot be reached";
    }
    "slots" {
        "promote-slots" [Prepare] => slots::promote_slots,
            "store x, slot; load slot -> x, with phis, for a private slot that is only loaded and stored whole";
    }
    "constants" {
        "constant-operands" (PURE) if OnConstants => constants::constant_operands + Builder::evaluate,
            "op C1, C2 -> C";
        "known-value" ([Trunc, And, Or, Mul, UDiv, SDiv, URem, SRem, Ctlz, Cttz, Ctpop, USubSat], SHIFTS) if AfterCast => constants::known_value,
            "x -> C, if every bit of x is known";
        "icmp-of-known" ([ICmp]) => constants::icmp_of_known,
            "icmp a, b -> true or false, if bounds or known bits decide it";
        "icmp-of-related" ([ICmp]) of ([ZExt, UAddSat, USubSat], ARITHMETIC, SHIFTS, LOGIC, MIN_MAX) => constants::icmp_of_related,
            "icmp ule (and x, y), x -> true: one side is made from the other in a way that orders them";
    }
    "pairs" {
        "no-op-cast" ([BitCast]) => pairs::no_op_cast,
            "bitcast x -> x, at x's own type";
        "cast-pair" (CASTS) of (CASTS) => pairs::cast_pair + pairs::merged_cast,
            "cast(cast x) -> cast x, or x, by the pair table";
        "bitcast-of-bytes" ([ByteCast]) of ([ByteCast]) => bytes::bitcast_of_bytes,
            "bitcast(bitcast x to bytes) -> x, at x's own type; two regroupings of bytes -> one";
        "constant-cast-pair" [Prepare] => pairs::constant_cast_pair,
            "cast(cast C) -> cast C, or C, inside constant expressions";
    }
    "chains" {
        "cast-chain" ([Trunc, ZExt, SExt, FPToUI, FPToSI, UIToFP, SIToFP, FPTrunc, FPExt]) of (CASTS) => chains::cast_chain,
            "sext(fptosi(sitofp x)) -> sext x: the fewest casts that do what a chain through floats does";
        "trunc-of-mask" ([Trunc]) of ([Add, Sub, Mul, Select], SHIFTS, LOGIC) => chains::trunc_of_mask,
            "trunc(add(and x, 255), y) to i8 -> trunc(add x, y); likewise a pair of shifts";
    }
    "identities" {
        "identity" ([ICmp, Select], THREE_WAYS, SATURATING, ARITHMETIC, SHIFTS, LOGIC, MIN_MAX) => identities::identity + identities::simplify,
            "add x, 0 -> x; xor x, x -> 0; (x op C1) op C2 -> x op C; and their like";
        "cancelled-terms" ([Add, Sub, ICmp]) of ([Add, Sub, Xor, ZExt, SExt]) if AfterCast => sums::cancelled_terms,
            "sub(add(zext a, b), add(zext a, c)) -> sub b, c; likewise across an equality";
        "phi-of-one-value" ([Phi]) => identities::phi_of_one_value,
            "phi x, x -> x";
        "redundant-logic" ([And, Or]) => identities::redundant_logic,
            "and x, y -> x, if y clears no bit that x may have; likewise or";
        "redundant-operand" ([URem, SRem], SHIFTS) => identities::redundant_operand,
            "shl x, (zext n) -> x, if n is zero or too large; rem x, y -> x, if x is smaller";
        "unneeded-input" (LOGIC) of (LOGIC) if AfterCast => logic::unneeded_input,
            "or(and(zext a, x), and(not(zext a), x)) -> x: logic in which an input makes no difference";
        "logic-of-shifts" (LOGIC) of (SHIFTS) => logic::logic_of_shifts,
            "or(shl(zext a, n), shl(zext b, n)) -> shl(or(zext a, zext b), n), so that one cast will do";
        "redundant-min-max" (MIN_MAX) => identities::redundant_min_max,
            "umin x, y -> x, if bounds show that x is chosen; likewise the others";
    }
    "reuse" {
        "repeated-cast" (CASTS) => reuse::repeated_cast + reuse::available_cast,
            "cast x -> an equal cast that dominates it";
    }
    "lanes" {
        "piece-of-bits" ([Trunc, BitCast, ExtractElement]) of (TRACED) => lanes::piece_of_bits,
            "trunc(lshr(bitcast v), 32) -> extractelement v, 1: takes bits from where they come from";
        "or-of-pieces" ([Or]) if AfterCasts => lanes::or_of_pieces,
            "or (zext(extractelement v, 0)), (shl (zext(extractelement v, 1)), 32) -> bitcast v";
        "identity-shuffle" ([ShuffleVector]) => lanes::identity_shuffle,
            "shufflevector v, w, <0, 1> -> v";
        "blend-of-one-value" ([Blend]) => lanes::blend_of_one_value,
            "blendv a, a, mask -> a; blendv a, b, C -> a or b, if C has one sign";
        "shuffle-of-low-parts" ([ShuffleVector]) => lanes::shuffle_of_low_parts,
            "shufflevector (bitcast v), poison, <0, 2> -> trunc v, merged";
        "bitcast-of-pieces" ([BitCast]) if OnLanes => lanes::bitcast_of_pieces,
            "bitcast(or (zext a), (shl (zext b), 32)) -> <a, b>, by insertions or one shuffle";
        "insertelements-of-parts" ([InsertElement]) => lanes::insertelements_of_parts,
            "<trunc x, trunc(lshr x, 32)> -> bitcast x";
        "bitcast-of-low-insertion" ([BitCast]) of ([InsertElement]) => lanes::bitcast_of_low_insertion,
            "bitcast(insertelement (bitcast x), y, 0) -> or (and x, mask), (zext y)";
        "bitcast-of-one-lane" ([BitCast]) if OnLanes => lanes::bitcast_of_one_lane,
            "bitcast <1 x T> v to T -> extractelement v, 0";
        "bitcast-of-extractelement" ([BitCast]) of ([ExtractElement]) => lanes::bitcast_of_extractelement,
            "bitcast(extractelement (bitcast v), i) -> extractelement (bitcast v), i";
        "bitcast-of-reversal" ([BitCast]) of ([ShuffleVector]) => lanes::bitcast_of_reversal,
            "bitcast(shufflevector (bitcast x), reversed) -> bswap x, or bitreverse x";
        "lane-out-of-range" ([ExtractElement, InsertElement]) => lanes::lane_out_of_range,
            "insertelement v, (cast x), 9 -> poison, past the last lane";
        "unread-lane" ([InsertElement, ShuffleVector]) => lanes::unread_lane,
            "insertelement (insertelement v, (cast x), i), y, i -> insertelement v, y, i: drops casts whose lanes nothing reads";
        "lane-of-operation" ([ExtractElement], CASTS) if OnLanes => lanes::lane_of_operation,
            "extractelement(zext(insertelement v, x, i)), i -> zext x: computes just the lane that is used";
    }
    "neighbours" {
        "or-of-loads" ([Or, Xor, Add]) of ([Shl, Mul, ZExt]) if AfterCasts => neighbours::or_of_loads,
            "or(zext(load p), shl(zext(load (p + 1)), 8)) -> zext(load p), with a bswap if need be";
        "stores-of-parts" ([Store]) of ([Trunc, BSwap]) => neighbours::stores_of_parts,
            "store (trunc x), p; store (trunc(lshr x, 8)), (p + 1) -> store x, p, with a bswap if need be";
    }
    "checked" {
        "member-of-checked" ([ExtractValue]) of (OVERFLOWS) if AfterCast => checked::member_of_checked,
            "umul.with.overflow(zext a, zext b) -> {mul nuw, false}, if bounds show that it cannot overflow";
        "overflow-of-widened" ([ICmp]) of ([Add, Mul, LShr]) if AfterCast => checked::overflow_of_widened,
            "icmp ugt (mul (zext a), (zext b)), MAX -> umul.with.overflow a, b; likewise signed sums and products";
    }
    "idioms" {
        "funnel-shift" ([Trunc, Or]) of ([Or, Shl]) if AfterCast => idioms::funnel_shift,
            "trunc(or(shl(zext x, n), lshr(zext x, width - n))) -> fshl x, x, n";
        "saturation" ([Select], MIN_MAX) if AfterCast => idioms::saturation,
            "smin(smax(add(sext a, sext b), MIN), MAX) -> sext(sadd.sat a, b)";
        "carry" ([ICmp, LShr]) of ([Add]) if AfterCast => idioms::carry,
            "icmp ugt (add (zext a), (zext b)), MAX -> icmp ugt a, ~b";
        "borrow" ([LShr, AShr]) of ([Sub]) if AfterCast => idioms::borrow,
            "lshr(sub(zext a, zext b), width - 1) -> zext(icmp ult a, b)";
        "icmp-with-zero" ([ICmp]) of ([Add, Sub, Xor, Shl, UDiv, SDiv]) if AfterCast => compares::icmp_with_zero + compares::test_for_zero,
            "icmp eq (add (zext a), (zext b)), 0 -> icmp eq (or a, b), 0; likewise quotients and left shifts";
        "division-by-boolean" ([UDiv, SDiv, URem, SRem]) => idioms::division_by_boolean,
            "udiv x, (zext b) -> x, since dividing by false is undefined";
    }
    "widths" {
        "ext-of-trunc" ([ZExt, SExt]) of ([Trunc]) => widths::ext_of_trunc,
            "zext(trunc nuw x) -> x; zext(trunc x) -> and x, mask; likewise sext";
        "cast-of-graph" ([Trunc, ZExt, SExt, UIToFP, SIToFP]) => widths::cast_of_graph,
            "trunc(add(zext a, b)) -> add a, (trunc b): evaluates a cast's operand in another width";
        "icmp-of-graph" ([ICmp]) if AfterCast => widths::test_of_graph,
            "icmp(and(zext a, C), zext b) -> icmp(and a, C), b: compares in another width";
        "switch-of-graph" ([Switch]) => widths::test_of_graph,
            "switch(zext x) -> switch x, if every case fits";
        "graph-of-casts" ([Select, Phi, Abs, InsertElement, ShuffleVector], ARITHMETIC, SHIFTS, LOGIC, MIN_MAX) if AfterCasts => widths::graph_of_casts,
            "or(zext a, zext b) -> zext(or a, b): computes in the width of several casts, and casts once";
        "undemanded-cast" ([And, Or], SHIFTS) of ([Const]) if AfterCast => widths::undemanded_cast,
            "and(or(x, shl(zext y, 8)), 255) -> and x, 255: drops casts whose bits nothing reads";
    }
    "compares" {
        "icmp-of-bounds" ([ICmp]) of ([Const]) if AfterCast => compares::icmp_of_bounds,
            "icmp ult (add (zext x), -48), 10 -> icmp ult (add x, -48), 10: moves a test of bounds to the source";
        "icmp-of-difference" ([ICmp]) of ([Add, Sub, Xor]) if AfterCast => compares::icmp_of_difference,
            "icmp eq (sub a, b), 0 -> icmp eq a, b; cancels what both sides add";
        "icmp-of-scaled" ([ICmp]) of ([Add, Mul, Shl]) if AfterCast => compares::icmp_of_scaled,
            "icmp (shl a, n), (shl b, n) -> icmp a, b; icmp sgt (add a, 1), b -> icmp sge a, b; if nothing wraps";
        "icmp-of-select" ([ICmp]) of ([Select]) => compares::icmp_of_select,
            "icmp ult (select c, (zext a), x), 256 -> select c, true, (icmp ult x, 256)";
        "ext-of-bit-test" ([ZExt, SExt]) of ([ICmp, Xor]) => compares::ext_of_bit_test,
            "zext(icmp slt x, 0) -> lshr x, width - 1; likewise any test of one bit";
        "trunc-to-bit-test" ([Trunc]) of ([Xor, Sub, LShr, AShr]) => compares::trunc_to_bit_test,
            "trunc(lshr x, C) to i1 -> icmp ne (and x, 1 << C), 0";
    }
    "fields" {
        "field-of-casts" ([Trunc, ZExt, SExt, And, BSwap, BitReverse], SHIFTS) of (REWIRING) if AfterCast => fields::field_of_casts,
            "trunc(lshr(sext x, C)) -> ashr x, C': takes a bit field straight from its source";
        "or-of-fields" ([Or]) if AfterCasts => fields::or_of_fields,
            "or(shl(zext(trunc x), 8), zext(trunc(lshr x, 8))) -> bswap x: puts the parts of x together again";
        "select-of-fields" ([Select]) if AfterCast => fields::select_of_fields,
            "select (trunc x), x, (or x, 1) -> or x, 1: one arm serves for both, given the tested bits";
        "icmp-of-field" ([ICmp]) of (REWIRING) if AfterCast => fields::icmp_of_field,
            "icmp eq (and (sext x), C), K -> icmp eq (and x, C'), K': tests a bit field in its source";
    }
    "shifts" {
        "shift-of-shift" (SHIFTS) of ([Trunc], SHIFTS) => shifts::shift_of_shift,
            "shl(trunc(shl x, (zext(C - n))), n) -> trunc(shl x, C)";
        "test-of-opposite-shifts" ([ICmp]) of ([And]) if AfterCast => shifts::test_of_opposite_shifts,
            "icmp eq (and (shl x, (C - n)), (lshr y, (zext n))), 0 -> icmp eq (and x, (lshr y, C)), 0";
        "test-of-shifted-constant" ([ICmp, Trunc]) of (REWIRING) if AfterCast => shifts::test_of_shifted_constant,
            "icmp eq (trunc(shl 1, n)), 0 -> icmp ugt n, 7: tries every amount";
        "unneeded-half" ([FShl, FShr]) => shifts::unneeded_half,
            "fshl x, (zext y), C -> shl x, C, if the bits that come from y are zeros";
        "ext-of-variable-bit" ([ZExt]) of ([ICmp]) => shifts::ext_of_variable_bit,
            "zext(icmp ne (and x, (shl 1, n)), 0) -> and (lshr x, n), 1";
    }
    "conditions" {
        "logic-of-conditions" ([And, Or, Select]) => conditions::logic_of_conditions,
            "and (trunc x), (icmp slt x, 0) -> one test of x: conditions that decide or join each other";
        "ext-of-sign-tests" ([ZExt, SExt]) of (LOGIC) => conditions::ext_of_sign_tests,
            "zext(and(icmp slt x, 0), (icmp slt y, 0)) -> lshr (and x, y), width - 1";
        "test-of-expect" ([ICmp]) of ([Expect]) => hints::test_of_expect,
            "icmp ne (expect(zext c, 0)), 0 -> expect(c, false)";
        "known-condition" ([Trunc, ZExt, SExt, Select]) => conditions::known_condition,
            "zext c -> 1, if a branch or an assumption has shown c to be true";
    }
    "booleans" {
        "cases-of-boolean" (LANEWISE) if AfterBoolean => booleans::cases_of_boolean,
            "mul(zext b, x) -> select b, x, 0: evaluates for each value of an extended i1";
        "cases-of-bit" ([And, Mul, Xor]) if AfterCast => booleans::cases_of_bit,
            "and(sext(ashr x, width - 1), y) -> select (icmp slt x, 0), y, 0: a cast of one of two values";
        "cases-of-ordering" ([Select, ICmp, Add, Sub, Or, Xor]) if AfterBoolean => booleans::cases_of_ordering,
            "sub(zext(a > b), zext(a < b)) -> scmp a, b: evaluates for less, equal and greater";
        "select-of-its-condition" ([Select]) => booleans::select_of_its_condition,
            "select b, (zext b), x -> select b, 1, x";
        "select-of-low-bit" ([Select]) of ([Trunc]) => booleans::select_of_low_bit,
            "select (trunc x), (or y, 1), y -> or y, (and x, 1)";
    }
    "floats" {
        "known-number" ([FPToUI, FPToSI, UIToFP, SIToFP, FPTrunc, FPExt, FMul], FLOAT_MIN_MAX, ROUNDINGS) => floats::identities::known_number,
            "fptosi(fmul x, 0.0) -> 0: a conversion or float that can be only one integer";
        "float-identity" ([FNeg, FAbs, CopySign, FAdd, FSub, FMul, FDiv], ROUNDINGS) => floats::identities::float_identity,
            "fmul x, 1.0 -> x; floor(sitofp x) -> sitofp x; fabs(uitofp x) -> uitofp x; and their like";
        "absorbed-float" ([FAdd, FSub, FMul, FDiv, FRem], FLOAT_MIN_MAX) => floats::identities::absorbed_float,
            "fadd (fpext x), NaN -> NaN; fsub (sitofp x), (sitofp x) -> 0.0; and their like";
        "fmul-of-boolean" ([FMul]) => floats::identities::fmul_of_boolean,
            "fmul nnan nsz x, (uitofp b) -> select b, x, 0.0";
        "fptoi-of-trunc" (TO_INTS, TO_INT_SATS) => floats::identities::fptoi_of_trunc,
            "fptosi(trunc x) -> fptosi x";
        "fptrunc-of-operation" ([FPTrunc]) => floats::narrowing::fptrunc_of_operation,
            "fptrunc(fadd(fpext a, fpext b)) -> fadd a, b, if rounding twice does no harm";
        "conversion-of-widened" (TO_INTS, TO_INT_SATS, [FPTrunc, FPExt]) => floats::narrowing::conversion_of_widened,
            "fptosi(floor(fpext x)) -> fptosi(floor x)";
        "operation-of-fpexts" ([Select, FRem, CopySign], FLOAT_MIN_MAX) of ([FPExt, UIToFP, SIToFP]) => floats::narrowing::operation_of_fpexts,
            "maxnum(fpext a, fpext b) -> fpext(maxnum a, b)";
        "operation-of-integers" ([FAdd, FSub, FMul, Select], FLOAT_MIN_MAX) => floats::integers::operation_of_integers,
            "fadd(sitofp a, sitofp b) -> sitofp(add a, b), if the operands are exact and the sum fits";
        "fptoi-of-integers" ([FPToUI, FPToSI]) => floats::integers::fptoi_of_integers,
            "fptosi(fadd(sitofp a, sitofp b)) -> add a, b, if nothing rounds";
        "fptoi-of-added-fraction" ([FPToUI, FPToSI]) => floats::integers::fptoi_of_added_fraction,
            "fptoui(fadd(uitofp x, 0.25)) -> x, if the sum cannot round up";
        "fptoi-of-division" ([FPToUI, FPToSI]) => floats::integers::fptoi_of_division,
            "fptoui(fdiv(uitofp x, 10.0)) -> udiv x, 10, if x is exact; likewise frem";
        "saturation-of-integer" ([FPToUISat, FPToSISat]) => floats::integers::saturation_of_integer,
            "fptosi.sat(sitofp x) -> x, clamped and resized";
        "fcmp-of-known" ([FCmp]) if AfterCast => floats::compares::fcmp_of_known,
            "fcmp olt (uitofp x), 0.0 -> false: a compare that bounds decide";
        "nan-test-of-cast" ([FCmp]) => floats::compares::nan_test_of_cast,
            "fcmp uno (fptrunc x), 0.0 -> fcmp uno x, 0.0";
        "fcmp-of-widened" ([FCmp]) => floats::compares::fcmp_of_widened,
            "fcmp(fpext a, fpext b) -> fcmp a, b; fcmp(fpext x, C) -> fcmp x, C'";
        "fcmp-of-fptrunc" ([FCmp]) => floats::compares::fcmp_of_fptrunc,
            "fcmp(fptrunc x, C) -> fcmp x, C'";
        "fcmp-of-integers" ([FCmp]) => floats::compares::fcmp_of_integers,
            "fcmp(sitofp x, C) -> icmp x, C'; fcmp(sitofp a, sitofp b) -> icmp a, b, if exact";
        "class-of-widened" ([IsFPClass]) of ([FPExt]) => floats::classes::class_of_widened,
            "is.fpclass(fpext x) -> is.fpclass x";
        "class-of-integer" ([IsFPClass]) of (FROM_INTS) => floats::classes::class_of_integer,
            "is.fpclass(sitofp x) -> icmp x, 0, if x stays finite";
        "icmp-of-fptoi" ([ICmp]) of ([FPToUI, FPToSI]) => floats::compares::icmp_of_fptoi,
            "icmp sgt (fptosi x), 40 -> fcmp oge x, 41.0";
        "icmp-of-itofp-bits" ([ICmp]) of ([BitCast]) => floats::compares::icmp_of_itofp_bits,
            "icmp(bitcast(sitofp x), C) -> icmp x, C'";
        "sign-test-of-fpcast" ([ICmp]) of ([BitCast]) => floats::compares::sign_test_of_fpcast,
            "icmp slt (bitcast(fpext x)), 0 -> icmp slt (bitcast x), 0";
    }
    "memory" {
        "load-of-store" ([Load]) => reuse::load_of_store,
            "store x, p; load p -> x";
        "cast-of-punned-load" ([BitCast]) of ([Load]) => reuse::cast_of_punned_load,
            "store x, p; cast(load p) -> cast(bitcast x), merged";
        "unread-store" ([Store]) => reuse::unread_store,
            "removes the store of a cast to a stack slot that nothing reads";
    }
    "movers" {
        "cast-of-movers" (CASTS) of ([Phi, Select, InsertElement, ShuffleVector], LOGIC) => movers::cast_of_movers,
            "cast(select c, (inverse x), C) -> select c, x, C'; likewise phis, loops of phis and lane operations";
        "movers-of-casts" ([Select, Phi, InsertElement, ShuffleVector], LOGIC) if AfterCast => movers::movers_of_casts,
            "select c, (cast x), (cast y) -> cast(select c, x, y); likewise phis, lane operations and logic on bitcasts";
        "cast-of-freeze" (CASTS) of ([Freeze]) => movers::cast_of_freeze,
            "cast(freeze(inner x)) -> cast(inner(freeze x)), merged";
        "extractvalue-of-insertvalue" ([ExtractValue]) => movers::extractvalue_of_insertvalue,
            "extractvalue(insertvalue a, x, i), i -> x, between casts";
    }
    "bitcasts" {
        "bitcast-of-mixed-logic" ([BitCast]) => bitcasts::bitcast_of_mixed_logic,
            "bitcast(and (bitcast a), (bitcast b)) -> bitcast(and a, (bitcast b))";
        "bitcast-of-sign-logic" ([BitCast]) => bitcasts::bitcast_of_sign_logic,
            "bitcast(xor (bitcast x), sign) -> fneg x; likewise fabs and copysign";
        "bitcast-of-sign-operation" ([BitCast]) => bitcasts::bitcast_of_sign_operation,
            "bitcast(fneg(bitcast x)) -> xor x, sign; likewise fabs";
        "select-of-sign-bit" ([Select]) of ([ICmp]) => bitcasts::select_of_sign_bit,
            "select (icmp slt (bitcast x), 0), -C, C -> copysign C, x; likewise fabs";
        "select-of-mask" ([Select]) of ([ICmp]) if OnLanes => bitcasts::select_of_mask,
            "select (icmp slt (bitcast(sext c)), 0), (bitcast a), (bitcast b) -> bitcast(select c, a, b)";
        "icmp-of-float-class" ([ICmp]) of ([And, BitCast]) if AfterCast => bitcasts::icmp_of_float_class,
            "icmp eq (and (bitcast x), exponent), exponent -> fcmp ueq (fabs x), inf; likewise other classes";
        "icmp-of-packed-lanes" ([ICmp]) of ([BitCast]) => bitcasts::icmp_of_packed_lanes,
            "icmp eq (bitcast (zext v)), 0 -> icmp eq (bitcast v), 0; tests a splat by one lane";
    }
    "pointers" {
        "icmp-of-ptrtoint" ([ICmp]) of ([PtrToInt, PtrToAddr]) => pointers::icmp_of_ptrtoint,
            "icmp (ptrtoint p), (ptrtoint q) -> icmp p, q; likewise against zero";
        "ext-of-ptrtoint" ([ZExt, SExt]) of ([PtrToInt]) => pointers::ext_of_ptrtoint,
            "zext(ptrtoint p) -> ptrtoint p, masked if need be";
        "inttoptr-of-resize" ([IntToPtr]) => pointers::inttoptr_of_resize,
            "inttoptr(trunc x) -> inttoptr x, masked if need be";
        "ptrtoint-of-inttoptr" ([PtrToInt]) of ([IntToPtr]) => pointers::ptrtoint_of_inttoptr,
            "ptrtoint(inttoptr x) -> and x, mask, if the pointer is narrower than both";
        "icmp-of-inttoptr" ([ICmp]) of ([IntToPtr]) => pointers::icmp_of_inttoptr,
            "icmp (inttoptr x), (inttoptr y) -> icmp x, y; likewise against null";
        "icmp-of-pointer-bitcast" ([ICmp]) of ([BitCast]) => pointers::icmp_of_pointer_bitcast,
            "icmp (bitcast p), null -> icmp p, null, for typed pointers";
        "bitcast-of-first-member" ([BitCast]) => pointers::bitcast_of_first_member,
            "bitcast(getelementptr p, 0, 0) -> bitcast p, for typed pointers";
        "inttoptr-for-address" ([IntToPtr]) => pointers::inttoptr_for_address,
            "inttoptr(ptrtoint p) -> p, also with an offset, if only the address is used";
        "addrspacecast-for-access" ([AddrSpaceCast]) => pointers::addrspacecast_for_access,
            "addrspacecast(addrspacecast p) -> p or one cast, if it is only dereferenced";
        "ptrtoint-of-gep" ([PtrToInt, PtrToAddr]) of ([GetElementPtr]) => offsets::ptrtoint_of_gep,
            "ptrtoint(getelementptr (inttoptr x), i) -> add x, i * size";
        "sub-of-ptrtoints" ([Sub]) of ([PtrToInt, PtrToAddr]) => offsets::sub_of_ptrtoints,
            "sub (ptrtoint (getelementptr p, i)), (ptrtoint p) -> i * size";
        "icmp-of-geps" ([ICmp]) of ([GetElementPtr]) => offsets::icmp_of_geps,
            "icmp ult (getelementptr inbounds p, (sext i)), p -> icmp slt (sext i), 0";
        "gep-of-difference" ([GetElementPtr]) of ([Sub, SDiv, UDiv, LShr, AShr]) => offsets::gep_of_difference,
            "getelementptr i8, p, (sub (ptrtoint q), (ptrtoint p)) -> q, if provenance is the same or unused";
    }
    "accesses" {
        "bitcast-of-load" ([BitCast]) of ([Load]) => accesses::bitcast_of_load,
            "bitcast(load p) -> load p, in the new type";
        "store-of-bitcast" ([Store]) of ([BitCast]) => accesses::store_of_bitcast,
            "store (bitcast x), p -> store x, p";
        "alloca-of-booleans" ([Alloca]) => accesses::alloca_of_booleans,
            "store (zext b), slot; trunc(load slot) -> store b, slot; load slot, for a private byte of booleans";
        "trunc-of-load" ([Trunc]) of ([Load, LShr, AShr]) => accesses::trunc_of_load,
            "trunc(lshr(load p), 8 * n) -> load (p + n), if nothing else uses the load";
    }
    "loops" {
        "invariant-cast" (EXTENSIONS, FLOAT_RESIZES, TO_INTS, FROM_INTS) => loops::invariants::invariant_cast,
            "loop { cast x } -> cast x; loop {}, if x is the same on every trip";
        "ext-of-counter" (EXTENSIONS) => loops::counters::ext_of_counter,
            "sext(phi(a, add nsw phi, 1)) -> phi(sext a, add nsw phi, 1): counts a loop in the wide type";
        "index-of-counter" ([GetElementPtr]) => loops::counters::index_of_counter,
            "likewise for a narrow index, which getelementptr extends";
        "cast-on-every-path" (EXTENSIONS, FLOAT_RESIZES, TO_INTS, FROM_INTS) => loops::paths::cast_on_every_path,
            "if c { cast x } else { cast x } -> cast x; if c {} else {}, when no path is made longer";
    }
    "unsafe" {
        "inttoptr-of-ptrtoint" ([IntToPtr]) => pairs::inttoptr_of_ptrtoint,
            "inttoptr(ptrtoint p) -> p, though it changes provenance";
        "addrspacecast-of-addrspacecast" ([AddrSpaceCast]) => pairs::addrspacecast_of_addrspacecast,
            "addrspacecast(addrspacecast p) -> p or one cast, though the middle may lose bits";
    }
}
