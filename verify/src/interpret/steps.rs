//! The steps that a function is made into, and where their operands lie.

use std::ops::Range;

use castopt_ir::{Block, Inst, Int, Predicate, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bulk::Bulk;
use super::constraints::Constraint;
use super::memory::Reach;
use crate::shape::{Leaf, Stride};

/// Where the lanes of a value lie in a frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot {
    pub start: u32,
    pub len: u32,
}

impl Slot {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// A way out of a block: where it leads, and the lanes that it copies into phis.
#[derive(Debug)]
pub(super) struct Edge {
    pub target: Block,
    /// From and to.
    pub moves: Vec<(u32, u32)>,
    /// Whether some move overwrites what another reads.
    pub overlaps: bool,
}

/// An instruction whose lanes follow from those of its operands.
#[derive(Clone, Debug)]
pub(super) struct Operation {
    pub inst: Inst,
    pub operand_types: SmallVec<[Type; 3]>,
    /// For a `getelementptr`.
    pub strides: Vec<Stride>,
    pub reach: Option<Reach>,
}

#[derive(Debug)]
pub(super) struct Access {
    pub leaves: Vec<Leaf>,
    pub align: u64,
    pub reach: Reach,
}

#[derive(Debug)]
pub(super) enum Action {
    /// Operations on scalar integers, which loops mostly consist of, go straight to their meaning.
    IntBinary(Box<Operation>),
    IntCompare(Box<Operation>, Predicate),
    IntCast(Box<Operation>),
    Select(Box<Operation>),
    Compute(Box<Operation>),
    /// Applies what is promised of a value, and the fast-math flags of a phi or call.
    Constrain(Box<Constraint>),
    /// Shows the world outside the volatile access that the step before has made.
    Volatile,
    ExtractValue(Range<usize>),
    InsertValue(Range<usize>),
    Alloca {
        size: u64,
        align: u64,
    },
    Load(Box<Access>),
    Store(Box<Access>),
    /// With the reach of the destination.
    Bulk(Box<(Bulk, Reach)>),
    Lifetime {
        starts: bool,
    },
    Assume,
    Call,
    /// Takes its edge if the call before has unwound.
    Catch(Box<Edge>),
    /// Gives what a `landingpad` is handed.
    Land,
    Resume,
    Jump(Box<Edge>),
    Branch(Box<[Edge; 2]>),
    /// The default edge, then one for each case.
    Switch(FxHashMap<Int, usize>, Vec<Edge>),
    Return,
    Undefined(&'static str),
    Unsupported(Box<str>),
}

#[derive(Debug)]
pub(super) struct Step {
    pub action: Action,
    pub value: Value,
    pub result: Slot,
    pub operands: SmallVec<[Slot; 3]>,
}
