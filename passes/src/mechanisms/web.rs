//! Changes the type of a web of instructions that only move values, loops included.
//!
//! `phi`, `select` and the lane operations commute with every cast. Bitwise logic and a `load`
//! commute with `bitcast`.

use castopt_ir::{Block, Class, Constant, Flags, Inst, Op, Scalar, Type, Value};
use smallvec::SmallVec;

use crate::analysis::{Matcher, pairs};
use crate::engine::Builder;
use crate::graph::FEW;
use crate::guard::{require, worth};

/// The most instructions in a web.
const NODES: usize = 24;
/// The most operands of any but its first, so that a huge phi is not walked for each of its users.
const OPERANDS: usize = 64;

/// `cast(web) -> web of casts`, where enough of those fold.
pub fn push_cast(cx: &mut Builder, cast: Value) -> Option<Value> {
    let first = cx.arg(cast, 0);
    let mut web = Web::new(cx.op(cast), cx.ty(first), cx.ty(cast));
    require(web.can_move(cx, first))?;
    worth(cx.users_up_to(first, FEW).is_some() && !web.is_stuck(cx, first))?;
    worth(web.casts_added(cx, first, true, &mut { 2 * NODES }) < 0)?;
    web.rebuild(cx, |cx, web, leaf| Some(cx.cast(web.op, leaf, web.retyped(cx.ty(leaf)))))?;
    for index in 0..web.nodes.len() {
        web.hand_over_users(cx, index, cast)?;
    }
    web.nodes[0].new
}

/// `web of casts -> cast(web)`, where every leaf is the same cast or a constant that it can give.
pub fn sink_casts(cx: &mut Builder, root: Value) -> Option<Value> {
    let (nodes, model, flags) = gather_casts(cx, root)?;
    let (source, result) = (cx.ty(cx.arg(model, 0)), cx.ty(model));
    let mut web = Web { nodes, ..Web::new(cx.op(model), result, source) };
    require(web.nodes.iter().all(|node| web.can_move(cx, node.old)))?;
    web.rebuild(cx, |cx, web, leaf| {
        let ty = web.retyped(cx.ty(leaf));
        match cx.is_constant(leaf) {
            true => uncast_constant(cx, web.op, leaf, ty),
            false => Some(cx.arg(leaf, 0)).filter(|&x| cx.ty(x) == ty),
        }
    })?;
    let cast_of = |cx: &mut Builder, node: &Node| {
        let (cast, new) = (Inst::new(web.op, cx.ty(node.old)).with_flags(flags), node.new?);
        Some(cx.at(node.old, |cx| cx.build(cast, &[new])))
    };
    for node in &web.nodes[1..] {
        let cast = cast_of(cx, node)?;
        cx.also_replace(node.old, cast);
    }
    cast_of(cx, &web.nodes[0])
}

/// The web above `root`, one of the two or more casts that are its leaves, and their shared flags.
fn gather_casts(cx: &Matcher, root: Value) -> Option<(Nodes, Value, Flags)> {
    let mut nodes = Nodes::from_slice(&[Node { old: root, new: None }]);
    let (mut model, mut several, mut flags, mut next) = (None, false, Flags::all(), 0);
    while let Some(&Node { old, .. }) = nodes.get(next) {
        next += 1;
        for (_, input) in moved_operands(cx, old) {
            match cx.op(input) {
                Op::Const => flags = Flags::NONE,
                op if op.is_cast() => {
                    let first = *model.get_or_insert(input);
                    require(cx.op(first) == op)?;
                    (several, flags) = (several || first != input, flags & cx.flags(input));
                }
                _ if nodes.iter().any(|node| node.old == input) => {}
                op => {
                    let fits = nodes.len() < NODES && cx.operands(input).len() <= OPERANDS;
                    worth(fits)?;
                    require(selects(op) || op.is(Class::LOGIC) && op == cx.op(root))?;
                    nodes.push(Node { old: input, new: None });
                }
            }
        }
    }
    Some((nodes, model.filter(|_| several)?, flags))
}

/// The constant of type `ty` whose cast by `op` refines `constant`.
fn uncast_constant(cx: &mut Builder, op: Op, constant: Value, ty: Type) -> Option<Value> {
    let lanes = cx.constant(constant)?.scalars()?;
    match lanes {
        [Scalar::Poison] => return Some(cx.new_constant(ty, Constant::POISON)),
        // Converting undef to an integer may give poison, which does not refine undef.
        [Scalar::Undef] if op.is(Class::TO_INT) => {
            return Some(cx.new_constant(ty, Scalar::zero(ty)));
        }
        [Scalar::Undef] => return Some(cx.new_constant(ty, Scalar::Undef)),
        // A conversion may give any NaN.
        _ => require(
            op == Op::BitCast || !lanes.iter().filter_map(Scalar::float).any(|x| x.is_nan()),
        )?,
    }
    let source = cx.evaluate(Inst::new(inverse(op), ty), &[constant])?;
    let back = cx.evaluate(Inst::new(op, cx.ty(constant)), &[source])?;
    require(cx.same(back, constant)).map(|()| source)
}

fn inverse(op: Op) -> Op {
    match op {
        Op::Trunc => Op::SExt,
        Op::ZExt | Op::SExt => Op::Trunc,
        Op::FPToUI => Op::UIToFP,
        Op::FPToSI => Op::SIToFP,
        Op::UIToFP => Op::FPToUI,
        Op::SIToFP => Op::FPToSI,
        Op::FPTrunc => Op::FPExt,
        Op::FPExt => Op::FPTrunc,
        Op::PtrToInt | Op::PtrToAddr => Op::IntToPtr,
        Op::IntToPtr => Op::PtrToInt,
        _ => op,
    }
}

/// Whether `op` makes its result of whole lanes of its operands.
#[inline]
pub fn selects(op: Op) -> bool {
    matches!(op, Op::Phi | Op::Select | Op::InsertElement | Op::ShuffleVector)
}

/// The operands whose bits a node passes on, with their indices. Edges that never run have none.
fn moved_operands<'a>(cx: &'a Matcher, node: Value) -> impl Iterator<Item = (usize, Value)> + 'a {
    let indices = match cx.op(node) {
        Op::Phi => (0..cx.operands(node).len()).step_by(2),
        Op::Select => (1..3).step_by(1),
        Op::Load => (0..0).step_by(1),
        _ => (0..2).step_by(1),
    };
    indices
        .filter(move |&index| edge(cx, node, index).is_none_or(|from| cx.cfg().is_reachable(from)))
        .map(move |index| (index, cx.arg(node, index)))
}

/// The block that a phi's operand comes from.
#[inline]
fn edge(cx: &Matcher, node: Value, index: usize) -> Option<Block> {
    (cx.op(node) == Op::Phi).then(|| cx.labelled_block(cx.arg(node, index + 1)))?
}

#[derive(Clone, Copy)]
struct Node {
    old: Value,
    new: Option<Value>,
}

type Nodes = SmallVec<[Node; NODES]>;

/// What gives a leaf in the web's new type.
type LeafFn = fn(&mut Builder, &Web, Value) -> Option<Value>;

struct Web {
    /// The cast that crosses the web.
    op: Op,
    from: Type,
    to: Type,
    nodes: Nodes,
    /// The last leaf that needed a new cast.
    last_leaf: Option<Value>,
}

impl Web {
    #[inline]
    fn new(op: Op, from: Type, to: Type) -> Self {
        Self { op, from, to, nodes: Nodes::new(), last_leaf: None }
    }

    fn keeps_lanes(&self) -> bool {
        self.from.same_shape(self.to)
    }

    /// Whether a `bitcast` there and back gives each lane back, and spreads no poison.
    fn is_reversible(&self) -> bool {
        self.op == Op::BitCast && self.from.width().is_multiple_of(self.to.width())
    }

    fn retyped(&self, ty: Type) -> Type {
        if self.keeps_lanes() { ty.with_element(self.to) } else { self.to }
    }

    fn position(&self, value: Value) -> Option<usize> {
        self.nodes.iter().position(|node| node.old == value)
    }

    /// Whether the cast can cross `value`.
    #[inline]
    fn can_move(&self, cx: &Matcher, value: Value) -> bool {
        let commutes = match cx.op(value) {
            Op::Phi => true,
            Op::Select => self.keeps_lanes() || !cx.ty(cx.arg(value, 0)).is_vector(),
            Op::InsertElement | Op::ShuffleVector => self.keeps_lanes(),
            Op::Load => {
                self.op == Op::BitCast && cx.can_retype_access(value, self.retyped(cx.ty(value)))
            }
            op => {
                op.is(Class::LOGIC)
                    && self.op == Op::BitCast
                    && self.from.is_int()
                    && self.to.is_int()
            }
        };
        commutes && [self.from, self.to].into_iter().all(|ty| self.may_move_type(cx, ty))
    }

    /// Target types cannot go everywhere, and a non-integral pointer's bits change over time.
    fn may_move_type(&self, cx: &Matcher, ty: Type) -> bool {
        match ty.address_space() {
            Some(space) => {
                self.op == Op::BitCast
                    || cx.data_layout().map_or(space == 0, |layout| layout.pointer(space).integral)
            }
            None => ty.width() > 0 && (!ty.is_float() || !cx.attributes().has_unknown_keyword),
        }
    }

    fn is_twin(&self, cx: &Matcher, user: Value, node: Value) -> bool {
        cx.op(user) == self.op
            && cx.ty(user) == self.retyped(cx.ty(node))
            && cx.arg(user, 0) == node
    }

    /// Whether `node` is a phi that would have to stay beside its counterpart.
    fn is_stuck(&self, cx: &Matcher, node: Value) -> bool {
        let may_go = |user| selects(cx.op(user)) || self.is_twin(cx, user, node);
        cx.op(node) == Op::Phi && self.op != Op::BitCast && !cx.all_users(node, may_go)
    }

    /// How many users of `node` are the web's cast.
    fn twins(&self, cx: &Matcher, node: Value) -> i32 {
        let count = || cx.users(node).filter(|&user| self.is_twin(cx, user, node)).count() as i32;
        if cx.is_cast_by_a_user(node) { count() } else { 0 }
    }

    /// Estimates the casts that having `value` in the new type adds, and takes in what helps.
    fn casts_added(
        &mut self,
        cx: &Matcher,
        value: Value,
        user_dies: bool,
        fuel: &mut usize,
    ) -> i32 {
        if let Some(constant) = cx.constant(value) {
            return constant.scalars().is_none().into();
        }
        let cast = Inst::new(self.op, self.retyped(cx.ty(value)));
        if let Ok((merged, x)) = pairs::merge(cx, cast, value) {
            return i32::from(cx.ty(x) != merged.ty) - i32::from(!cx.is_shared(value));
        }
        if self.position(value).is_some() {
            return 0;
        }
        let mark = self.nodes.len();
        let is_small = mark < NODES && *fuel > 0 && cx.operands(value).len() <= OPERANDS;
        let twins = (mark == 0
            || is_small && self.can_move(cx, value) && !self.is_stuck(cx, value))
        .then(|| self.twins(cx, value));
        let dies = user_dies
            && cx.users_up_to(value, FEW).is_some()
            && twins.is_some_and(|twins| cx.use_count(value) as i32 == twins + i32::from(mark > 0));
        // A load is never repeated, so any other users need a way back to the old type.
        let Some(twins) =
            twins.filter(|_| dies || self.is_reversible() || cx.op(value) != Op::Load)
        else {
            // Edges that bring one value may share its cast.
            return i32::from(self.last_leaf.replace(value) != Some(value));
        };
        *fuel -= 1;
        self.nodes.push(Node { old: value, new: None });
        let inputs =
            moved_operands(cx, value).map(|(_, input)| self.casts_added(cx, input, dies, fuel));
        let added = inputs.sum::<i32>() - twins;
        if added > 0 {
            self.nodes.truncate(mark);
        }
        added.min(1)
    }

    /// Builds each node anew in its own place. Phis come first, since loops pass through them.
    fn rebuild(&mut self, cx: &mut Builder, leaf: LeafFn) -> Option<()> {
        cx.mirror_reads();
        let mut operands = cx.take_scratch();
        for index in 0..self.nodes.len() {
            let old = self.nodes[index].old;
            if cx.op(old) == Op::Phi {
                let phi = Inst::new(Op::Phi, self.retyped(cx.ty(old)));
                let unset = cx.new_constant(phi.ty, Constant::POISON);
                operands.clear();
                operands.extend(cx.incoming(old).flat_map(|(_, from)| [unset, cx.label(from)]));
                self.nodes[index].new = Some(cx.at(old, |cx| cx.build_exactly(phi, &operands)));
            }
        }
        cx.return_scratch(operands);
        (0..self.nodes.len()).try_for_each(|index| match cx.op(self.nodes[index].old) {
            Op::Phi => self.fill_phi(cx, index, leaf),
            _ => self.counterpart(cx, self.nodes[index].old, leaf).map(drop),
        })
    }

    /// `value` in the new type: its node, or a leaf at the anchor.
    fn counterpart(&mut self, cx: &mut Builder, value: Value, leaf: LeafFn) -> Option<Value> {
        let Some(index) = self.position(value) else { return leaf(cx, self, value) };
        if self.nodes[index].new.is_none() {
            self.nodes[index].new = cx.at(value, |cx| self.rebuild_node(cx, value, leaf));
        }
        self.nodes[index].new
    }

    fn rebuild_node(&mut self, cx: &mut Builder, old: Value, leaf: LeafFn) -> Option<Value> {
        let inst = Inst::new(cx.op(old), self.retyped(cx.ty(old)));
        if inst.op == Op::Load {
            return cx.retyped_load(old, inst.ty, 0);
        }
        let mut operands: SmallVec<[Value; 3]> =
            (0..cx.operands(old).len()).map(|index| cx.arg(old, index)).collect();
        let moved: SmallVec<[_; 2]> = moved_operands(cx, old).collect();
        for (index, input) in moved {
            operands[index] = self.counterpart(cx, input, leaf)?;
        }
        Some(cx.build(inst, &operands))
    }

    fn fill_phi(&mut self, cx: &mut Builder, node: usize, leaf: LeafFn) -> Option<()> {
        let (old, new) = (self.nodes[node].old, self.nodes[node].new?);
        // Edges from one block must have one value.
        let mut casts: SmallVec<[(Block, Value); NODES]> = SmallVec::new();
        for index in (0..cx.operands(old).len()).step_by(2) {
            let (input, from) = (cx.arg(old, index), edge(cx, old, index)?);
            let value = match casts.iter().find(|cast| cast.0 == from) {
                Some(&(_, cast)) => cast,
                None if !cx.cfg().is_reachable(from) => continue,
                None => cx.at(cx.last_inst(from)?, |cx| self.counterpart(cx, input, leaf))?,
            };
            if cx.is_new(value) && cx.op(value).is_cast() {
                worth(casts.len() < NODES)?;
                casts.push((from, value));
            }
            cx.set_input(new, index / 2, value);
        }
        Some(())
    }

    /// Moves the users of a node, other than `root`, to its counterpart.
    fn hand_over_users(&self, cx: &mut Builder, node: usize, root: Value) -> Option<()> {
        let (old, new) = (self.nodes[node].old, self.nodes[node].new?);
        for user in cx.distinct_users(old) {
            if user != root && self.is_twin(cx, user, old) {
                cx.also_replace(user, new);
            }
        }
        if self.is_reversible() && matches!(cx.op(old), Op::Phi | Op::Load) {
            cx.retype_stores(old, new, root);
            let back = cx.at(old, |cx| cx.cast(Op::BitCast, new, cx.ty(old)));
            cx.also_replace(old, back);
        } else {
            cx.suspect_dead(old);
            if self.op.is(Class::EXTENSION) || self.op == Op::BitCast {
                cx.describe(old, inverse(self.op), new);
            }
        }
        Some(())
    }
}
