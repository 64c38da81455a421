//! The verifier: types, the shape of blocks, phi edges, switch cases and dominance.
//!
//! It works in two steps, so that the parser can take the first while an instruction is at hand.
//! [`Verifier::visit`] checks what an instruction shows by itself, and lists the little that needs
//! the control-flow graph; [`Verifier::finish`] builds the graph and checks that.

use std::hash::BuildHasher;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxBuildHasher;

use crate::typing::{self, Typing};
use crate::{Block, Cfg, Constant, Effects, Function, Op, TypeError, Value};

/// What is wrong with a function, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct VerifyError {
    /// The instruction or constant expression at fault, or the label of an empty block. A function
    /// without blocks has none.
    pub value: Option<Value>,
    /// What the cause is about, if anything: an operand, a switch case or a block's label.
    pub related: Option<Value>,
    /// The rule that is broken.
    pub cause: Fault,
}

/// A rule that a function breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
#[non_exhaustive]
pub enum Fault {
    #[error(transparent)]
    Type(#[from] TypeError),
    #[error("a function needs at least one block")]
    NoBlocks,
    #[error("the block does not end in a terminator, such as `br` or `ret`")]
    NoTerminator,
    #[error("nothing can follow a terminator in its block")]
    AfterTerminator,
    #[error("a parameter, constant or label cannot stand in a block")]
    NotAnInstruction,
    #[error("phis must come first in their block")]
    LatePhi,
    #[error("an exception pad must come first in its block, after the phis")]
    LatePad,
    #[error("nothing can branch to the entry block; give the loop a block of its own")]
    BranchToEntry,
    #[error("the phi needs one entry for each edge into its block, and lacks one")]
    MissingEdge,
    #[error("the phi has an entry for an edge that does not lead to its block")]
    ExtraEdge,
    #[error("the phi's entries for the same block must have the same value")]
    ConflictingEdges,
    #[error("the switch has this case twice")]
    DuplicateCase,
    #[error("only a phi can use its own result")]
    SelfReference,
    #[error("an operand is used before it is defined")]
    UsedTooEarly,
    #[error("an operand is not defined on every path to this use; join the paths with a phi")]
    NotDominated,
    #[error("an operand is an instruction that is in no block")]
    Detached,
}

type Verified = Result<(), VerifyError>;

#[cold]
fn fault(value: Value, related: Option<Value>, cause: impl Into<Fault>) -> VerifyError {
    VerifyError { value: Some(value), related, cause: cause.into() }
}

/// Checks functions, with buffers that are reused from one to the next.
///
/// It does not judge carried instructions beyond their place and their operands' dominance.
#[derive(Clone, Debug, Default)]
pub struct Verifier {
    cfg: Cfg,
    /// What is left for the second step, in text order: an instruction with an operand that may
    /// not dominate it, or a whole phi or switch.
    pending: Vec<(Value, PackedOption<Value>)>,
    /// The first fault of the first step, and how much was pending then.
    found: Option<(VerifyError, usize)>,
    /// For each value, whether [`Verifier::check`] has visited it.
    visited: Vec<bool>,
    /// For each block, its edges to the phi at hand that have no entry yet, and the entries' value.
    edges: Vec<(u32, Option<Value>)>,
    /// For each block, how many edges enter it from blocks that it does not dominate. Filled when
    /// the result of an `invoke` is first used.
    ways_in: Vec<u32>,
    /// The cases of the switch at hand, by hash.
    cases: Vec<(u64, Value)>,
}

impl Verifier {
    /// Checks a function, and gives its control-flow graph for the next step to use.
    pub fn check(&mut self, function: &Function) -> Result<&mut Cfg, VerifyError> {
        check_block_ends(function)?;
        let mut visited = std::mem::take(&mut self.visited);
        visited.clear();
        visited.resize(function.value_count(), false);
        self.start();
        for block in function.blocks() {
            let mut previous = Op::Phi;
            for value in function.insts(block) {
                self.visit(function, value, previous, |operand| visited[operand.index()]);
                (previous, visited[value.index()]) = (function.op(value), true);
            }
        }
        self.visited = visited;
        self.finish(function)
    }

    /// Forgets the last function.
    pub(crate) fn start(&mut self) {
        self.pending.clear();
        self.found = None;
    }

    /// Takes the next instruction in text order. `previous` is as for [`check_place`], and
    /// `is_earlier` tells whether an instruction that is in a block has been visited.
    #[inline(always)]
    pub(crate) fn visit(
        &mut self,
        function: &Function,
        value: Value,
        previous: Op,
        is_earlier: impl Fn(Value) -> bool,
    ) {
        let (node, operands) = (&function.nodes[value], function.operands(value));
        let (inst, element) = (&node.inst, function.held_type(node));
        if let Err(cause) = check_place(previous, inst.op) {
            return self.note_fault(value, cause);
        } else if let Err(cause) = (Typing { function, inst, operands, element }).check() {
            return self.note_fault(value, cause.into());
        } else if inst.op == Op::Phi {
            return self.pending.push((value, None.into()));
        }
        for &operand in operands {
            let source = &function.nodes[operand];
            let is_there = match source.block.expand() {
                None => !source.inst.op.is_inst(),
                // The result of an `invoke` is there only on one of its edges.
                Some(home) => {
                    (source.block == node.block
                        || home.index() == 0 && source.inst.op != Op::Invoke)
                        && is_earlier(operand)
                }
            };
            if !is_there {
                self.pending.push((value, operand.into()));
            }
        }
        if inst.op == Op::Switch {
            self.pending.push((value, None.into()));
        }
    }

    #[cold]
    fn note_fault(&mut self, value: Value, cause: Fault) {
        self.found.get_or_insert((fault(value, None, cause), self.pending.len()));
    }

    /// Checks the rest of a function whose blocks all end in a terminator and have been visited.
    pub(crate) fn finish(&mut self, function: &Function) -> Result<&mut Cfg, VerifyError> {
        check_constant_casts(function)?;
        self.cfg.compute(function);
        if let Some(&from) = self.cfg.predecessors(Block::new(0)).first() {
            let value = function.last_inst(from);
            return Err(VerifyError { value, related: None, cause: Fault::BranchToEntry });
        }
        self.edges.clear();
        self.edges.resize(function.blocks().len(), (0, None));
        self.ways_in.clear();
        for index in 0..self.found.map_or(self.pending.len(), |(_, before)| before) {
            let (value, operand) = self.pending[index];
            let block = function.block_of(value).expect("a visited instruction is in a block");
            match operand.expand() {
                Some(operand) => self.check_use(function, value, operand, block)?,
                None if function.op(value) == Op::Phi => self.check_phi(function, value, block)?,
                None => self.check_cases(function, value)?,
            }
        }
        if let Some((error, _)) = self.found {
            return Err(error);
        } else if function.is_huge() {
            *self =
                Self { cfg: std::mem::take(&mut self.cfg).without_scratch(), ..Self::default() };
        }
        Ok(&mut self.cfg)
    }

    /// Checks that an instruction that is not earlier in the same block is there when `user`, which
    /// is no phi, runs in `block`.
    #[inline]
    fn check_use(&mut self, f: &Function, user: Value, operand: Value, block: Block) -> Verified {
        let cause = match f.block_of(operand) {
            None => Fault::Detached,
            Some(home) if home != block => {
                if self.is_available(f, operand, home, block) {
                    return Ok(());
                }
                Fault::NotDominated
            }
            _ if !self.cfg.is_reachable(block) => return Ok(()),
            _ if operand == user => Fault::SelfReference,
            _ => Fault::UsedTooEarly,
        };
        Err(fault(user, Some(operand), cause))
    }

    /// Whether `value`, defined in `home`, is there at the end of `block`.
    #[inline]
    fn is_available(&mut self, f: &Function, value: Value, home: Block, block: Block) -> bool {
        self.cfg.dominates(home, block)
            && normal_target(f, value).is_none_or(|normal| {
                !self.cfg.is_reachable(block)
                    || self.cfg.dominates(normal, block)
                        && self.cfg.immediate_dominator(normal) == Some(home)
                        && self.ways_in(f, normal) == 1
            })
    }

    fn ways_in(&mut self, function: &Function, block: Block) -> u32 {
        if self.ways_in.is_empty() {
            let cfg = &self.cfg;
            self.ways_in.extend(function.blocks().map(|to| {
                cfg.predecessors(to).iter().filter(|&&from| !cfg.dominates(to, from)).count() as u32
            }));
        }
        self.ways_in[block.index()]
    }

    fn check_phi(&mut self, function: &Function, phi: Value, block: Block) -> Verified {
        for from in self.cfg.predecessors(block) {
            let (open, value) = &mut self.edges[from.index()];
            (*open, *value) = (*open + 1, None);
        }
        for edge in function.operands(phi).chunks_exact(2) {
            let wrong_edge = |cause| fault(phi, Some(edge[1]), cause);
            let from =
                function.labelled_block(edge[1]).ok_or_else(|| wrong_edge(Fault::ExtraEdge))?;
            let (open, value) = &mut self.edges[from.index()];
            *open = open.checked_sub(1).ok_or_else(|| wrong_edge(Fault::ExtraEdge))?;
            if value.replace(edge[0]).is_some_and(|earlier| differ(function, earlier, edge[0])) {
                return Err(wrong_edge(Fault::ConflictingEdges));
            }
            let reaches = match function.block_of(edge[0]) {
                None if !function.op(edge[0]).is_inst() => true,
                None => return Err(fault(phi, Some(edge[0]), Fault::Detached)),
                Some(home) if home == from && normal_target(function, edge[0]) == Some(block) => {
                    true
                }
                Some(home) => self.is_available(function, edge[0], home, from),
            };
            if !reaches {
                return Err(fault(phi, Some(edge[0]), Fault::NotDominated));
            }
        }
        match self.cfg.predecessors(block).iter().find(|from| self.edges[from.index()].0 > 0) {
            Some(&from) => Err(fault(phi, Some(function.label(from)), Fault::MissingEdge)),
            None => Ok(()),
        }
    }

    fn check_cases(&mut self, function: &Function, switch: Value) -> Verified {
        let cases = function.operands(switch).iter().step_by(2).skip(1);
        self.cases.clear();
        self.cases.extend(
            cases.filter_map(|&case| Some((FxBuildHasher.hash_one(function.int(case)?), case))),
        );
        self.cases.sort_unstable();
        for alike in self.cases.chunk_by(|a, b| a.0 == b.0) {
            for (place, &(_, case)) in alike.iter().enumerate() {
                if alike[..place].iter().any(|&(_, earlier)| function.same(earlier, case)) {
                    return Err(fault(switch, Some(case), Fault::DuplicateCase));
                }
            }
        }
        Ok(())
    }
}

impl Function {
    /// Checks the function. To check many, keep a [`Verifier`].
    pub fn verify(&self) -> Result<(), VerifyError> {
        Verifier::default().check(self).map(drop)
    }
}

/// Checks what the control-flow graph is built on.
fn check_block_ends(function: &Function) -> Verified {
    if function.blocks().len() == 0 {
        return Err(VerifyError { value: None, related: None, cause: Fault::NoBlocks });
    }
    for block in function.blocks() {
        let label = function.label(block);
        let last = function.last_inst(block).unwrap_or(label);
        if !function.op(last).is_terminator() {
            return Err(fault(last, Some(label), Fault::NoTerminator));
        }
    }
    Ok(())
}

pub(crate) fn check_constant_casts(function: &Function) -> Verified {
    for &value in function.constant_casts() {
        if let Some(&Constant::Cast(op, source)) = function.constant(value) {
            typing::cast(function, op, function.ty(source), function.ty(value))
                .map_err(|cause| fault(value, None, cause))?;
        }
    }
    Ok(())
}

/// Checks that `op` may follow `previous` in a block. The start of a block counts as a phi.
#[inline]
pub(crate) fn check_place(previous: Op, op: Op) -> Result<(), Fault> {
    match op {
        _ if previous.is_terminator() => Err(Fault::AfterTerminator),
        _ if !op.is_inst() => Err(Fault::NotAnInstruction),
        _ if previous == Op::Phi => Ok(()),
        Op::Phi => Err(Fault::LatePhi),
        _ if op.effects().contains(Effects::PAD) => Err(Fault::LatePad),
        _ => Ok(()),
    }
}

/// Where an `invoke` goes when it returns: its result exists only on that edge.
#[inline]
fn normal_target(function: &Function, value: Value) -> Option<Block> {
    match function.op(value) {
        Op::Invoke => function.labelled_block(*function.operands(value).iter().nth_back(1)?),
        _ => None,
    }
}

/// Whether two values surely differ. A constant expression has many spellings.
fn differ(function: &Function, a: Value, b: Value) -> bool {
    use Constant::{Carried, Cast, Symbol};
    match (function.constant(a), function.constant(b)) {
        (Some(Cast(..) | Carried(_)), Some(_)) | (Some(_), Some(Cast(..) | Carried(_))) => false,
        (Some(Symbol(a)), Some(Symbol(b))) => function.text(*a) != function.text(*b),
        (Some(a), Some(b)) => a != b,
        _ => a != b,
    }
}
