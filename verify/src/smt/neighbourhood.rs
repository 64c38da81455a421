//! The question whether one node refines another, with all but their neighbourhood left unknown.
//!
//! Unknowns are numbered as they are met, so equal neighbourhoods give equal scripts.
//!
//! An unknown that may be undef is a set of values, from which each read takes one. If the second
//! node reads it once, the first can take that value at each of its reads. Otherwise each read of
//! the second gets a variable of its own, and a few ways for the first to copy them are tried.

use castopt_ir::{Class, Constant, Flags, Inst, Op, Scalar, Type};
use rustc_hash::FxHashMap;

use super::abstraction::abstracted;
use super::encode::{Encoded, Encoder, Lanes};
use super::term::{Side, Sort, Term, Terms};
use super::value::Lane;
use super::world::all_allowed;
use super::{Query, guess, pair_choices};
use crate::lockstep::{Cut, Graph, Interval, Kind, Node};
use crate::shape::{self, Stride};

/// How many nodes may be spelt out, counting each read of those that may be undef.
const MAX_STEPS: usize = 4000;
/// The first node tries copying one read for all of its own, for this many reads.
const MAX_COPIES: usize = 3;

/// A value, and when working it out is undefined behaviour.
type Spelt<'t> = (Lanes<'t>, Term<'t>);

/// Which variable a read of an unknown gets.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    /// A new one.
    Fresh,
    /// That of the second node's read in the same position, or else of its last.
    InTurn,
    /// Likewise, but from the second node's last read to its first.
    Backwards,
    Always(usize),
}

struct Speller<'a, 't> {
    graph: &'a Graph<'a>,
    cut: &'a Cut,
    encoder: Encoder<'a, 't>,
    /// The nodes that read the same each time.
    settled: FxHashMap<Node, Spelt<'t>>,
    /// The variables of each unknown.
    variables: FxHashMap<Node, Vec<Lanes<'t>>>,
    /// How often each unknown has been read on the present path.
    reads: FxHashMap<Node, usize>,
    /// Which edge has led to each block.
    edges: FxHashMap<u32, Term<'t>>,
    side: Side,
    steps: usize,
    /// The flags on the nodes that only one function has.
    flags: [Flags; 2],
    /// Whether the last node has read anything that may read otherwise next time.
    varies: bool,
    root: Node,
    /// That the unknowns, and the results of slow operations, lie in their intervals.
    premises: Term<'t>,
}

/// Whether the solver can be told what a node is.
pub(crate) fn can_spell(graph: &Graph, node: Node) -> bool {
    let (data, function) = (&graph[node], graph.functions[graph[node].origin.side]);
    let types = || data.key.operands.iter().map(|&operand| graph[operand].ty).chain([data.ty]);
    let attributes = &function.attributes;
    let is_strict = attributes.strictfp || attributes.has_unknown_keyword;
    let is_odd = |format| is_strict || attributes.denormals.flushes(format);
    let is_math = data.key.op().is_some_and(|op| op.is(Class::FLOAT_MATH) || op == Op::FCmp);
    let needs_layout = types().any(Type::is_ptr)
        || matches!(data.key.kind, Kind::Bytes(_))
        || data.key.op() == Some(Op::BitCast) && types().any(|ty| ty.width() != data.ty.width());
    !(types().any(|ty| ty.is_scalable() || ty.is_byte())
        || needs_layout && function.layout.is_none()
        || is_math && types().filter_map(Type::float_format).any(is_odd))
}

/// Queries of which any one that is unsatisfiable shows that the second node refines the first.
#[derive(Default)]
pub(crate) struct Queries {
    /// With unknowns for the operations that are slow, if there are any.
    pub rough: Option<Query>,
    pub exact: Vec<Query>,
}

/// The queries about the nodes of a cut.
pub(crate) fn neighbourhood(
    graph: &Graph,
    [first, second]: [Node; 2],
    cut: &Cut,
) -> Encoded<Queries> {
    let terms = &Terms::default();
    let (settled, variables, reads, edges, steps, flags, varies) = Default::default();
    let (encoder, side) = (Encoder::new(terms, graph.functions[0], None), Side::After);
    let mut speller = Speller {
        graph,
        cut,
        encoder,
        settled,
        variables,
        reads,
        edges,
        side,
        steps,
        flags,
        varies,
        root: first,
        premises: terms.bool(true),
    };
    let (theirs, undefined) = speller.spell(second, Reading::Fresh)?;
    let theirs = Vec::from_iter(theirs.iter().map(|lane| lane.poisoned_if(undefined)));
    let copies = speller.variables.values().map(Vec::len).max().unwrap_or(1).min(MAX_COPIES);
    let readings = (0..copies)
        .map(Reading::Always)
        .chain([Reading::InTurn, Reading::Backwards].into_iter().filter(|_| copies > 1));
    let mut differs = terms.bool(true);
    speller.side = Side::Before;
    for reading in readings {
        speller.reads.clear();
        let (ours, undefined) = speller.spell(first, reading)?;
        differs = differs & !undefined & !all_allowed(terms, &ours, &theirs);
        for &fact in &cut.facts {
            differs = differs & speller.holds(fact, reading)?;
        }
    }
    differs = differs & speller.premises;
    if !speller.flags[0].contains(speller.flags[1] & crate::refine::REWRITES) {
        return Err("a new fast-math flag".to_owned());
    }
    let mut guessed = guess(differs, &speller.encoder, &FxHashMap::default());
    // Only undef is left to choose, and each use of that is on its own.
    let is_undef = differs.is_chosen_before() && cut.free.is_empty();
    if is_undef || cut.free.len() == 1 && cut.free.contains(&first) {
        guessed = guessed & guess(differs, &speller.encoder, &pair_choices(differs));
    }
    let query = |formula| Query::new(formula, &[]);
    let exact = [guessed].into_iter().chain(is_undef.then_some(differs)).map(query).collect();
    Ok(Queries { rough: abstracted(guessed).map(query), exact })
}

impl<'t> Speller<'_, 't> {
    fn spell(&mut self, node: Node, reading: Reading) -> Encoded<Spelt<'t>> {
        if let Some(known) = self.settled.get(&node) {
            return Ok(known.clone());
        }
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return Err("too many reads of undef".to_owned());
        }
        let may_vary = self.graph[node].may_be_undef;
        let reading = if may_vary { reading } else { Reading::Always(0) };
        let others_vary = std::mem::take(&mut self.varies);
        let spelt = match self.cut.open.contains(&node) {
            true => self.open(node, reading)?,
            false => self.unknown(node, reading)?,
        };
        self.bound(node, &spelt);
        if !(self.varies && may_vary) {
            self.settled.insert(node, spelt.clone());
        }
        self.varies = self.varies && may_vary || others_vary;
        Ok(spelt)
    }

    /// Notes the interval of a node, where the solver cannot work that out, or not in good time.
    fn bound(&mut self, node: Node, (lanes, undefined): &Spelt<'t>) {
        let data = &self.graph[node];
        let is_slow = data.key.op().is_some_and(|op| op == Op::Mul || op.is(Class::DIVISION));
        let says_more = |interval: &Interval| Some(*interval) != Interval::full(data.key.ty);
        if let Some(Interval { low, high }) = data.known.interval.filter(says_more)
            && (is_slow || !self.cut.open.contains(&node))
        {
            let Lane { value, poison, .. } = lanes[0];
            let is_outside =
                value.less(value.literal(low), true) | value.literal(high).less(value, true);
            self.premises = self.premises & (*undefined | poison | !is_outside);
        }
    }

    fn unknown(&mut self, node: Node, reading: Reading) -> Encoded<Spelt<'t>> {
        let (data, terms) = (&self.graph[node], self.encoder.terms);
        self.encoder.function = self.graph.functions[data.origin.side];
        self.varies = self.cut.reread.contains(&node);
        let (types, layout) = (self.encoder.lane_types(data.ty)?, self.encoder.layout);
        let (variables, reads) =
            (self.variables.entry(node).or_default(), self.reads.entry(node).or_insert(0));
        let index = match reading {
            Reading::Fresh => *reads,
            Reading::InTurn => variables.len().saturating_sub(1).min(*reads),
            Reading::Backwards => variables.len().saturating_sub(1 + *reads),
            Reading::Always(index) => variables.len().saturating_sub(1).min(index),
        };
        *reads += usize::from(!matches!(reading, Reading::Always(_)));
        let never_poison = match &data.key.kind {
            Kind::Named(name) => name.starts_with('@'),
            Kind::Literal(_) => true,
            Kind::Unknown(_) => {
                matches!(self.encoder.function.op(data.origin.value), Op::Alloca | Op::Freeze)
            }
            _ => false,
        };
        if index == variables.len() {
            let lane = |&ty: &Type| {
                let lane = Lane::shared(terms, layout, ty, &terms.len().to_string());
                if never_poison { Lane { poison: terms.bool(false), ..lane } } else { lane }
            };
            variables.push(types.iter().map(lane).collect());
        }
        let is_noundef =
            matches!(data.key.kind, Kind::Promised(it) if self.graph.promises[it].noundef);
        let lanes = variables[index].clone();
        let undefined = terms.any(lanes.iter().map(|lane| lane.poison).filter(|_| is_noundef));
        Ok((lanes, undefined))
    }

    /// When a node has a value. The first function is undefined unless it does however it is read.
    fn holds(&mut self, (node, value): (Node, u32), reading: Reading) -> Encoded<Term<'t>> {
        let (lanes, undefined) = self.spell(node, reading)?;
        Ok(!undefined
            & !lanes[0].poison
            & lanes[0].value.equals(lanes[0].value.literal(value.into())))
    }

    /// A phi, or a `select` if it has a condition. Only one input is read on any run.
    fn choose(&mut self, inputs: &[Node], reading: Reading) -> Encoded<Vec<Spelt<'t>>> {
        let (before, mut most, mut spelt) = (self.reads.clone(), self.reads.clone(), Vec::new());
        for &input in inputs {
            self.reads = before.clone();
            spelt.push(self.spell(input, reading)?);
            for (&node, &count) in &self.reads {
                most.entry(node).and_modify(|most| *most = count.max(*most)).or_insert(count);
            }
        }
        self.reads = most;
        Ok(spelt)
    }

    fn open(&mut self, node: Node, reading: Reading) -> Encoded<Spelt<'t>> {
        let (graph, terms) = (self.graph, self.encoder.terms);
        let (data, key) = (&graph[node], &graph[node].key);
        let exclusive = match key.kind {
            Kind::Merge(_) => 0,
            Kind::Op(Op::Select, _) if !graph[key.operands[0]].ty.is_vector() => 1,
            _ => key.operands.len(),
        };
        let operands =
            key.operands[..exclusive].iter().map(|&operand| self.spell(operand, reading));
        let mut operands = operands.collect::<Encoded<Vec<_>>>()?;
        if exclusive < key.operands.len() {
            operands.extend(self.choose(&key.operands[exclusive..], reading)?);
        }
        // An edge is not taken without its conditions.
        for guard in self.cut.guards.iter().filter(|guard| guard.phi == node) {
            let fails = !self.holds(guard.fact, Reading::Always(0))?;
            operands[guard.edge].1 = operands[guard.edge].1 | fails;
        }
        let (function, is_free) =
            (graph.functions[data.origin.side], self.cut.free.contains(&node));
        self.flags[usize::from(!graph.is_first(node) && self.side == Side::After)] |= key.flags;
        let encoder = &mut self.encoder;
        (encoder.function, encoder.undefined) =
            (function, terms.any(operands.iter().map(|it| it.1)));
        encoder.side = if is_free { Side::Before } else { Side::After };
        let inst = Inst::new(key.op().unwrap_or(Op::GetElementPtr), data.ty).with_flags(key.flags);
        let nothing = Lane::new(terms.number(1, 0), terms.bool(false));
        let mut lanes = match &key.kind {
            Kind::Literal(scalars) => {
                (encoder.side, self.varies) = (self.side, data.may_be_undef);
                let types = encoder.lane_types(data.ty)?.into_iter().enumerate();
                let scalar = |(index, ty): (usize, Type)| {
                    (
                        ty,
                        scalars
                            .get(index)
                            .or(scalars.first())
                            .cloned()
                            .unwrap_or_else(|| Scalar::zero(ty)),
                    )
                };
                types.map(scalar).map(|(ty, scalar)| encoder.literal(ty, &scalar)).collect()
            }
            &Kind::Op(op, detail) => {
                let value = data.origin.value;
                let written = match function.constant(value) {
                    Some(Constant::Cast(_, inner)) => std::slice::from_ref(inner),
                    _ if function.op(value) == op => function.operands(value),
                    _ => std::slice::from_ref(&value),
                };
                encoder.given = operands.into_iter().rev().map(|operand| operand.0).collect();
                encoder.compute(Inst { detail, ..inst }, value, written)?
            }
            Kind::Address(strides) => {
                let mut lanes = operands.iter().map(|operand| operand.0[0]);
                let mut all = Vec::from_iter(lanes.next());
                let is_scaled = |stride: &Stride| matches!(stride, Stride::Scaled(_));
                all.extend(
                    strides
                        .iter()
                        .filter_map(|it| if is_scaled(it) { lanes.next() } else { Some(nothing) }),
                );
                vec![encoder.offset_lane(inst, strides, &all)]
            }
            Kind::Merge(block) => {
                let fresh = || terms.unknown(&terms.len().to_string(), &[], Sort::Bits(16));
                let edge = *self.edges.entry(block.as_u32()).or_insert_with(fresh);
                let merge = |(no, undefined): Spelt<'t>, ((yes, own), at): (Spelt<'t>, i128)| {
                    let is_taken = edge.equals(edge.literal(at));
                    let lanes =
                        yes.into_iter().zip(no).map(|(yes, no)| Lane::choose(is_taken, yes, no));
                    (lanes.collect(), is_taken.then(own, undefined))
                };
                let last = operands
                    .pop()
                    .filter(|_| key.operands.len() < 1 << 15)
                    .ok_or("a phi this big")?;
                let (lanes, undefined) = operands.into_iter().zip(0..).fold(last, merge);
                encoder.undefined = undefined;
                lanes.into_iter().map(|lane| encoder.apply_fast_math(key.flags, lane)).collect()
            }
            Kind::Bytes(runs) => {
                let bytes = |(operand, &(start, length)): (&Spelt<'t>, &(u32, u32))| {
                    encoder.regroup(&operand.0, Type::I8)[start as usize..][..length as usize]
                        .to_vec()
                };
                encoder.lane_types(data.ty)?;
                encoder.regroup(&Vec::from_iter(operands.iter().zip(runs).flat_map(bytes)), data.ty)
            }
            &Kind::Promised(index) => {
                // Undef that reads in two ways is undefined too, but need not be counted on.
                let promise =
                    castopt_ir::Promise { noundef: false, ..graph.promises[index].clone() };
                let lanes = encoder.constrain(&promise, data.ty, operands.swap_remove(0).0)?;
                let poison =
                    lanes.iter().map(|lane| lane.poison).filter(|_| graph.promises[index].noundef);
                encoder.undefined_if(terms.any(poison));
                lanes
            }
            Kind::Route(targets) => {
                let number = |target: u32| terms.number(32, target.into());
                let x = operands.first().map_or(nothing, |operand| operand.0[0]);
                let cases = operands.iter().skip(1).zip(&targets[1..]);
                let pick = |others, (case, &to): (&Spelt<'t>, _)| {
                    x.value.equals(case.0[0].value).then(number(to), others)
                };
                vec![Lane::new(cases.fold(number(targets[0]), pick), x.poison)]
            }
            Kind::Steady if let [(one, _), (other, _)] = &operands[..] => {
                vec![nothing.poisoned_if(
                    one[0].poison | other[0].poison | !one[0].value.equals(other[0].value),
                )]
            }
            Kind::Steady | Kind::Survives => vec![nothing],
            Kind::Unknown(_) | Kind::Named(_) | Kind::Byte(..) => {
                return Err("an unknown".to_owned());
            }
        };
        // Only the value that is being compared may still become whichever NaN suits.
        if key.chooses() && !(is_free && node == self.root) {
            let no = terms.bool(false);
            lanes.iter_mut().for_each(|lane| (lane.any_sign, lane.any_payload) = (no, no));
        }
        debug_assert!(
            shape::lane_types(function, data.ty).is_none_or(|it| it.len() == lanes.len())
        );
        Ok((lanes, self.encoder.undefined))
    }
}
