//! The table of rules. [`crate::engine`] states the contract that each one keeps.

mod constants;
mod dead;
pub(crate) mod identities;
pub(crate) mod pairs;
mod reuse;

use castopt_ir::Op::{self, *};

use crate::Rule;
use crate::rule::Action;

const CASTS: &[Op] = Op::CASTS;
const ARITHMETIC: &[Op] = &[Add, Sub, Mul, UDiv, SDiv, URem, SRem];
const SHIFTS: &[Op] = &[Shl, LShr, AShr];
const LOGIC: &[Op] = &[And, Or, Xor];
const MIN_MAX: &[Op] = &[UMin, UMax, SMin, SMax];
/// The instructions that only compute a value from their operands.
const PURE: &[Op] = Op::ALL.split_at(InsertValue as usize + 1).0;
const INTRINSICS: &[Op] = Op::ALL.split_at(FPToSISat as usize + 1).0.split_at(UMin as usize).1;

/// Each row is a name, the opcodes that the rule replaces (a class, or a list in brackets), its
/// function, and what it does. A rule with no opcodes works on the whole function.
macro_rules! rules {
    ($($group:literal { $($name:literal $(($($roots:tt),*))? => $function:path, $rewrite:literal;)* })*) => {
        /// Every rule. Those for one opcode are tried in this order.
        pub static RULES: [Rule; [$($($name,)*)*].len()] = [$($(
            Rule { name: $name, group: $group, rewrite: $rewrite, action: rules!(@action $function $(, $($roots),*)?) },
        )*)*];
    };
    (@action $step:path) => { Action::Step($step) };
    (@action $rewrite:path, $($roots:tt),*) => { Action::Rewrite(&[$(rules!(@ops $roots)),*], $rewrite) };
    (@ops [$($op:ident),*]) => { &[$($op),*] };
    (@ops $class:ident) => { $class };
}

pub(crate) static DEAD_INSTRUCTION: &Rule = &RULES[0];

rules! {
    "dead" {
        "dead-instruction" => dead::dead_instruction,
            "removes an instruction that has no users and no effects";
        "dead-block" => dead::dead_block,
            "br true, a, b -> br a; empties the blocks that cannot be reached";
    }
    "constants" {
        "constant-operands" (PURE, INTRINSICS) => constants::constant_operands,
            "op C1, C2 -> C";
        "known-value" ([Trunc, Select, Phi, Ctlz, Cttz, Ctpop], ARITHMETIC, SHIFTS, LOGIC) => constants::known_value,
            "x -> C, if every bit of x is known";
        "icmp-of-known" ([ICmp]) => constants::icmp_of_known,
            "icmp a, b -> true or false, if bounds or known bits decide it";
    }
    "pairs" {
        "no-op-cast" ([BitCast]) => pairs::no_op_cast,
            "bitcast x -> x, at x's own type";
        "cast-pair" (CASTS) => pairs::cast_pair,
            "cast(cast x) -> cast x, or x, by the pair table";
        "constant-cast-pair" => pairs::constant_cast_pair,
            "cast(cast C) -> cast C, or C, inside constant expressions";
    }
    "identities" {
        "identity" ([ICmp, Select], ARITHMETIC, SHIFTS, LOGIC, MIN_MAX) => identities::identity,
            "add x, 0 -> x; xor x, x -> 0; (x op C1) op C2 -> x op C; and their like";
        "phi-of-one-value" ([Phi]) => identities::phi_of_one_value,
            "phi x, x -> x";
        "redundant-logic" ([And, Or]) => identities::redundant_logic,
            "and x, y -> x, if y clears no bit that x may have; likewise or";
        "redundant-min-max" (MIN_MAX) => identities::redundant_min_max,
            "umin x, y -> x, if bounds show that x is chosen; likewise the others";
    }
    "reuse" {
        "repeated-cast" (CASTS) => reuse::repeated_cast,
            "cast x -> an equal cast that dominates it";
    }
    "memory" {
        "load-of-store" ([Load]) => reuse::load_of_store,
            "store x, p; load p -> x";
        "cast-of-punned-load" (CASTS) => reuse::cast_of_punned_load,
            "store x, p; cast(load p) -> cast(bitcast x), merged";
        "unread-store" ([Store]) => reuse::unread_store,
            "removes the store of a cast to a stack slot that nothing reads";
    }
    "unsafe" {
        "inttoptr-of-ptrtoint" ([IntToPtr]) => pairs::inttoptr_of_ptrtoint,
            "inttoptr(ptrtoint p) -> p, though it changes provenance";
        "addrspacecast-of-addrspacecast" ([AddrSpaceCast]) => pairs::addrspacecast_of_addrspacecast,
            "addrspacecast(addrspacecast p) -> p or one cast, though the middle may lose bits";
    }
}
