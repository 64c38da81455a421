//! What rules can learn about values. Each analysis does bounded work for each value, and what it
//! caches is brought up to date when that value is visited.

mod addresses;
mod branches;
mod chain;
mod equality;
mod floats;
pub mod implication;
mod induction;
mod known;
mod known_bits;
pub mod loops;
mod mask_test;
mod memory;
mod numbers;
pub mod pairs;
mod range;
mod sources;
mod transfer;
mod wiring;

use std::cell::{Cell, Ref, RefCell};
use std::ops::Deref;

use castopt_ir::{Checkpoint, Op, Value};

use crate::graph::Graph;

pub use chain::{Chain, WINDOW};
pub use known::no_wrap;
pub use known_bits::{KnownBits, mask, sign_extend, smear};
pub use mask_test::MaskTest;
pub use numbers::Numbers;
pub use range::ConstantRange;
pub use sources::Sources;
pub use wiring::{REWIRING, Step, Wiring};

/// All that a rule may read: the graph, to which it dereferences, and the analyses.
pub struct Matcher {
    graph: Graph,
    anchor: Cell<Value>,
    /// The index of the first tentative value.
    first_new: usize,
    sources: Vec<Sources>,
    known: RefCell<known::Cache>,
    casts: RefCell<equality::Casts>,
    memory: RefCell<memory::Cache>,
    constant_steps: RefCell<addresses::ConstantSteps>,
    field_offsets: RefCell<addresses::FieldOffsets>,
    loops: RefCell<loops::Loops>,
    has_found_loops: Cell<bool>,
}

impl Default for Matcher {
    fn default() -> Self {
        Self {
            graph: Graph::default(),
            anchor: Cell::new(Value::from_u32(0)),
            first_new: 0,
            sources: Vec::new(),
            known: RefCell::default(),
            casts: RefCell::default(),
            memory: RefCell::default(),
            constant_steps: RefCell::default(),
            field_offsets: RefCell::default(),
            loops: RefCell::default(),
            has_found_loops: Cell::new(false),
        }
    }
}

impl Deref for Matcher {
    type Target = Graph;

    #[inline]
    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl Matcher {
    #[inline]
    pub fn graph_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }

    /// Forgets all, after a census.
    pub fn reset(&mut self) {
        let values = self.function().value_count();
        self.sources.clear();
        self.sources.resize(values, Sources::default());
        self.known.get_mut().reset();
        self.casts.get_mut().reset(values);
        self.memory.get_mut().reset();
        self.constant_steps.get_mut().clear();
        self.field_offsets.get_mut().clear();
        self.has_found_loops.set(false);
        self.first_new = values;
    }

    /// Starts a visit: brings what is cached of `inst` up to date, and wakes those who relied on it.
    #[inline]
    pub fn refresh(&mut self, inst: Value) {
        self.anchor.set(inst);
        self.refresh_sources(inst);
        self.refresh_known_bits(inst);
        match self.op(inst) {
            op if op.is_cast() => self.file_cast(inst),
            Op::Assume => self.file_assumption(inst),
            Op::Alloca => self.refresh_slot(inst),
            _ => {}
        }
    }

    /// Where facts are read. New instructions go just before it, or after the phis if it is one.
    #[inline]
    pub fn anchor(&self) -> Value {
        self.anchor.get()
    }

    /// Moves the anchor to an instruction that is in a block, and returns where it was.
    #[inline]
    pub fn move_anchor(&self, anchor: Value) -> Value {
        self.anchor.replace(anchor)
    }

    pub fn loops(&self) -> Ref<'_, loops::Loops> {
        if !self.has_found_loops.replace(true) {
            self.loops.borrow_mut().compute(self.function(), self.cfg());
        }
        self.loops.borrow()
    }

    /// The innermost loop that holds an instruction.
    pub fn loop_of(&self, inst: Value) -> Option<loops::Loop> {
        self.loops().of(self.block_of(inst)?)
    }

    /// The index of the first tentative value.
    pub fn first_new(&self) -> usize {
        self.first_new
    }

    /// Whether the present rule built `value`.
    #[inline]
    pub fn is_new(&self, value: Value) -> bool {
        value.as_u32() as usize >= self.first_new
    }

    /// Forgets the values made since `checkpoint`.
    #[inline]
    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.graph.roll_back(checkpoint);
        self.known.get_mut().forget_from(checkpoint.first_new());
    }

    /// Makes the tentative values old ones. They are analysed anew, now that they have a place.
    pub fn accept_new_values(&mut self) {
        self.known.get_mut().forget_from(self.first_new);
        self.first_new = self.function().value_count();
        self.sources.resize(self.first_new, Sources::default());
    }
}
