//! Turns the table of opcodes into enums and rows.

macro_rules! opcodes {
    (@signature _) => { None };
    (@signature ($($param:ident),* => $result:ident)) => {
        Some(&Signature { params: &[$(Slot::$param),*], result: Slot::$result })
    };
    (@set $set:ident [$($member:ident),*]) => { $set::empty()$(.union($set::$member))* };
    ($(#[$doc:meta] $family:ident($members:ident) $shared:tt {$(
        $op:ident { $mnemonic:literal, $format:ident, $signature:tt, $flags:ident, $effects:tt, $cost:ident, $classes:tt }
    )*})*) => {
        /// What a value is: an instruction's opcode, an intrinsic that folds name, or a leaf.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op {
            $($(#[doc = concat!("`", $mnemonic, "`.")] $op,)*)*
        }

        impl Op {
            /// Every opcode, in the order of the enum.
            pub const ALL: &[Self] = &[$($(Self::$op,)*)*];
        }

        /// An opcode as a member of its one family.
        ///
        /// Code that gives opcodes a meaning matches on these enums with no catch-all arm, so that
        /// it stops building when the table gains a row.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Family {
            $(#[$doc] $family($members),)*
        }

        $(
            #[$doc]
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub enum $members {
                $(#[doc = concat!("`", $mnemonic, "`.")] $op,)*
            }

            impl $members {
                /// The opcode.
                #[inline]
                pub const fn op(self) -> Op {
                    match self {
                        $(Self::$op => Op::$op,)*
                    }
                }
            }
        )*

        pub(super) const TABLE: [Row; Op::ALL.len()] = [$($(Row {
            mnemonic: $mnemonic,
            family: Family::$family($members::$op),
            format: Format::$format,
            signature: opcodes!(@signature $signature),
            flags: Flags::$flags,
            effects: opcodes!(@set Effects $effects),
            cost: Cost::$cost,
            classes: opcodes!(@set Class $shared).union(opcodes!(@set Class $classes)),
        },)*)*];
    };
}
