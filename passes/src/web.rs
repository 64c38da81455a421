//! Changes the type of a web of instructions that only move values, loops included.
//!
//! `phi`, `select` and the lane operations commute with every cast. Bitwise logic and a `load`
//! commute with `bitcast`.

use castopt_ir::{Block, Constant, Flags, Inst, Op, Scalar, Type, Value};
use smallvec::SmallVec;

use crate::engine::{Cx, require};
use crate::rules::pairs;

/// The most instructions in a web.
const NODES: usize = 24;
/// The most operands of any but its first, so that a huge phi is not walked for each of its users.
const OPERANDS: usize = 64;

/// `cast(web) -> web of casts`, where enough of those fold.
pub fn push_cast(cx: &mut Cx, cast: Value) -> Option<Value> {
    let first = cx.arg(cast, 0);
    let mut web = Web::new(cx.op(cast), cx.ty(first), cx.ty(cast));
    require(web.can_move(cx, first) && cx.users(first).is_some())?;
    require(web.casts_added(cx, first, true, &mut { 2 * NODES }) < 0)?;
    web.rebuild(cx, |cx, web, leaf| Some(cx.cast(web.op, leaf, web.retyped(cx.ty(leaf)))))?;
    for index in 0..web.nodes.len() {
        web.hand_over_users(cx, index, cast)?;
    }
    web.nodes[0].new
}

/// `web of casts -> cast(web)`, where every leaf is the same cast or a constant that it can give.
pub fn sink_casts(cx: &mut Cx, root: Value) -> Option<Value> {
    let (nodes, model, flags) = gather_casts(cx, root)?;
    let (source, result) = (cx.ty(cx.arg(model, 0)), cx.ty(model));
    let mut web = Web { nodes, ..Web::new(cx.op(model), result, source) };
    // Copies of one converted NaN agree, where conversions of copies need not.
    let makes_nans = matches!(web.op, Op::FPExt | Op::FPTrunc);
    let may_cross =
        |node| web.can_move(cx, node) && !(makes_nans && may_copy_a_lane(cx, &web, node));
    require(web.nodes.iter().all(|node| may_cross(node.old)))?;
    web.rebuild(cx, |cx, web, leaf| {
        let ty = web.retyped(cx.ty(leaf));
        match cx.is_constant(leaf) {
            true => uncast_constant(cx, web.op, leaf, ty),
            false => Some(cx.arg(leaf, 0)).filter(|&x| cx.ty(x) == ty),
        }
    })?;
    let cast_of = |cx: &mut Cx, node: &Node| {
        let (cast, new) = (Inst::new(web.op, cx.ty(node.old)).with_flags(flags), node.new?);
        Some(cx.at(node.old, |cx| cx.build(cast, &[new])))
    };
    for node in &web.nodes[1..] {
        let cast = cast_of(cx, node)?;
        cx.also_replace(node.old, cast);
    }
    cast_of(cx, &web.nodes[0])
}

/// Whether a lane that `node` takes may end up in several lanes, or be seen outside the web too.
fn may_copy_a_lane(cx: &Cx, web: &Web, node: Value) -> bool {
    let op = cx.op(node);
    // A `phi` or `select` takes one of its inputs, however many of them are the same.
    let is_chosen = |x| {
        let is_inside = |user| web.position(user).is_some();
        matches!(op, Op::Phi | Op::Select) && cx.all_users(x, is_inside)
    };
    let is_copied =
        |x| !cx.is_constant(x) && cx.uses(x) > 1 && !is_chosen(x) && x != web.nodes[0].old;
    op == Op::ShuffleVector && may_repeat_an_index(cx, cx.arg(node, 2))
        || moved_operands(cx, node).any(|(_, x)| is_copied(x))
}

fn may_repeat_an_index(cx: &Cx, mask: Value) -> bool {
    let Some(Constant::Lanes(mask)) = cx.constant(mask) else { return true };
    let repeats = |lane: usize| mask[lane].int().is_some() && mask[..lane].contains(&mask[lane]);
    mask.len() > OPERANDS || (0..mask.len()).any(repeats)
}

/// The web above `root`, one of the two or more casts that are its leaves, and their shared flags.
fn gather_casts(cx: &Cx, root: Value) -> Option<(Nodes, Value, Flags)> {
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
                    require(fits && (selects(op) || is_logic(op) && op == cx.op(root)))?;
                    nodes.push(Node { old: input, new: None });
                }
            }
        }
    }
    Some((nodes, model.filter(|_| several)?, flags))
}

/// The constant of type `ty` whose cast by `op` refines `constant`.
fn uncast_constant(cx: &mut Cx, op: Op, constant: Value, ty: Type) -> Option<Value> {
    let lanes = cx.constant(constant)?.scalars()?;
    match lanes {
        [Scalar::Poison] => return Some(cx.new_constant(ty, Constant::POISON)),
        // Converting undef to an integer may give poison, which does not refine undef.
        [Scalar::Undef] if matches!(op, Op::FPToUI | Op::FPToSI) => {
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
    cx.same(back, constant).then_some(source)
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

#[inline]
pub fn is_logic(op: Op) -> bool {
    matches!(op, Op::And | Op::Or | Op::Xor)
}

/// The operands whose bits a node passes on, with their indices. Edges that never run have none.
fn moved_operands<'a>(cx: &'a Cx, node: Value) -> impl Iterator<Item = (usize, Value)> + 'a {
    let indices = match cx.op(node) {
        Op::Phi => (0..cx.operands(node).len()).step_by(2),
        Op::Select => (1..3).step_by(1),
        Op::Load => (0..0).step_by(1),
        _ => (0..2).step_by(1),
    };
    indices
        .filter(move |&index| edge(cx, node, index).is_none_or(|from| cx.cfg.is_reachable(from)))
        .map(move |index| (index, cx.arg(node, index)))
}

/// The block that a phi's operand comes from.
#[inline]
fn edge(cx: &Cx, node: Value, index: usize) -> Option<Block> {
    require(cx.op(node) == Op::Phi)?;
    cx.labelled_block(cx.operands(node)[index + 1])
}

#[derive(Clone, Copy)]
struct Node {
    old: Value,
    new: Option<Value>,
}

type Nodes = SmallVec<[Node; NODES]>;

/// What gives a leaf in the web's new type.
type LeafFn = fn(&mut Cx, &Web, Value) -> Option<Value>;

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
    fn can_move(&self, cx: &Cx, value: Value) -> bool {
        let commutes = match cx.op(value) {
            Op::Phi => true,
            Op::Select => self.keeps_lanes() || !cx.ty(cx.arg(value, 0)).is_vector(),
            Op::InsertElement | Op::ShuffleVector => self.keeps_lanes(),
            Op::Load => {
                self.op == Op::BitCast && cx.can_retype_access(value, self.retyped(cx.ty(value)))
            }
            op => is_logic(op) && self.op == Op::BitCast && self.from.is_int() && self.to.is_int(),
        };
        commutes && [self.from, self.to].into_iter().all(|ty| self.may_move_type(cx, ty))
    }

    /// Target types cannot go everywhere, and a non-integral pointer's bits change over time.
    fn may_move_type(&self, cx: &Cx, ty: Type) -> bool {
        match ty.address_space() {
            Some(space) => {
                self.op == Op::BitCast
                    || cx.data_layout().map_or(space == 0, |layout| layout.pointer(space).integral)
            }
            None => ty.width() > 0,
        }
    }

    fn is_twin(&self, cx: &Cx, user: Value, node: Value) -> bool {
        cx.op(user) == self.op
            && cx.ty(user) == self.retyped(cx.ty(node))
            && cx.arg(user, 0) == node
    }

    /// How many users of `node` are the web's cast.
    fn twins(&self, cx: &Cx, node: Value) -> i32 {
        cx.users(node).map_or(0, |users| users.filter(|&user| self.is_twin(cx, user, node)).count())
            as i32
    }

    /// Estimates the casts that having `value` in the new type adds, and takes in what helps.
    fn casts_added(&mut self, cx: &Cx, value: Value, user_dies: bool, fuel: &mut usize) -> i32 {
        if let Some(constant) = cx.constant(value) {
            return constant.scalars().is_none().into();
        }
        let cast = Inst::new(self.op, self.retyped(cx.ty(value)));
        if let Ok((merged, x)) = pairs::merge(cx, cast, value) {
            return i32::from(cx.ty(x) != merged.ty) - i32::from(cx.uses(value) == 1);
        }
        if self.position(value).is_some() {
            return 0;
        }
        let mark = self.nodes.len();
        let is_small = mark < NODES && *fuel > 0 && cx.operands(value).len() <= OPERANDS;
        let twins =
            (mark == 0 || is_small && self.can_move(cx, value)).then(|| self.twins(cx, value));
        let dies = user_dies
            && twins.is_some_and(|twins| cx.uses(value) as i32 == twins + i32::from(mark > 0));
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
    fn rebuild(&mut self, cx: &mut Cx, leaf: LeafFn) -> Option<()> {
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
    fn counterpart(&mut self, cx: &mut Cx, value: Value, leaf: LeafFn) -> Option<Value> {
        let Some(index) = self.position(value) else { return leaf(cx, self, value) };
        if self.nodes[index].new.is_none() {
            self.nodes[index].new = cx.at(value, |cx| self.rebuild_node(cx, value, leaf));
        }
        self.nodes[index].new
    }

    fn rebuild_node(&mut self, cx: &mut Cx, old: Value, leaf: LeafFn) -> Option<Value> {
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

    fn fill_phi(&mut self, cx: &mut Cx, node: usize, leaf: LeafFn) -> Option<()> {
        let (old, new) = (self.nodes[node].old, self.nodes[node].new?);
        // Edges from one block must have one value.
        let mut casts: SmallVec<[(Block, Value); NODES]> = SmallVec::new();
        for index in (0..cx.operands(old).len()).step_by(2) {
            let (input, from) = (cx.arg(old, index), edge(cx, old, index)?);
            let value = match casts.iter().find(|cast| cast.0 == from) {
                Some(&(_, cast)) => cast,
                None if !cx.cfg.is_reachable(from) => continue,
                None => cx.at(cx.last_inst(from)?, |cx| self.counterpart(cx, input, leaf))?,
            };
            if cx.is_new(value) && cx.op(value).is_cast() {
                require(casts.len() < NODES)?;
                casts.push((from, value));
            }
            cx.function.set_operand(new, index, value);
        }
        Some(())
    }

    /// Moves the users of a node, other than `root`, to its counterpart.
    fn hand_over_users(&self, cx: &mut Cx, node: usize, root: Value) -> Option<()> {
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
        }
        Some(())
    }
}
