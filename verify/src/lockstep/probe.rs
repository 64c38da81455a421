//! Evaluates a cut on a few inputs. Most claims that are false fail here, and so cost no solver.
//!
//! Nothing is proved here: a mistake can only lose a proof.

use castopt_ir::{Flags, Inst, Int, Op, Scalar, Type, eval};
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::cut::Cut;
use super::graph::{Graph, Kind, Node};
use super::interval::Interval;
use crate::sample;
use crate::shape::{self, Stride};

const TRIALS: u64 = 48;
/// Pointers lie about this far from both ends of memory, and steps stay far below it.
const MIDDLE: i128 = 1 << 40;

/// One input. A node has no value if it is undefined, may have several, or is not a scalar.
struct Trial<'a> {
    graph: &'a Graph<'a>,
    cut: &'a Cut,
    number: u64,
    values: FxHashMap<Node, Scalar>,
}

/// Whether some input is found on which the second node does not refine the first.
pub(super) fn tells_apart(graph: &Graph, [first, second]: [Node; 2], cut: &Cut) -> bool {
    let mut nodes = Vec::from_iter(cut.open.iter().chain(&cut.leaves).copied());
    nodes.sort_unstable();
    let mut trial = Trial { graph, cut, number: 0, values: FxHashMap::default() };
    (0..TRIALS).any(|number| {
        let mut rng = Rng::with_seed(number);
        trial.number = number;
        trial.values.clear();
        for &node in &nodes {
            let value = match cut.open.contains(&node) {
                _ if graph[node].key.shape.is_some() || graph[node].key.ty.is_vector() => None,
                true => trial.open(node),
                false => {
                    trial.leaf(graph[node].key.ty, &mut rng).map(|it| confined(graph, node, it))
                }
            };
            let is_single = |value: &Scalar| match value {
                Scalar::Float(x) => {
                    !(x.is_nan() || x.is_zero() && graph[node].key.flags.contains(Flags::NSZ))
                }
                value => *value != Scalar::Undef,
            };
            trial.values.extend(value.filter(is_single).map(|value| (node, value)));
        }
        let values = trial.values.get(&first).zip(trial.values.get(&second));
        values.is_some_and(|(ours, theirs)| *ours != Scalar::Poison && ours != theirs)
            && cut.facts.iter().all(|&fact| trial.holds(fact))
    })
}

/// A value for a node that lies in its interval.
fn confined(graph: &Graph, node: Node, value: Scalar) -> Scalar {
    let Some((Interval { low, high }, x)) = graph[node].known.interval.zip(value.int()) else {
        return value;
    };
    let past = i128::from(x.to_i64().unwrap_or(0)) - low;
    Int::signed(x.width(), low + past.rem_euclid(high - low + 1)).into()
}

impl Trial<'_> {
    fn holds(&self, (node, value): (Node, u32)) -> bool {
        self.values.get(&node).and_then(|it| it.int()?.to_u32()) == Some(value)
    }

    /// Every other input has only small integers, on which little overflows.
    fn leaf(&self, ty: Type, rng: &mut Rng) -> Option<Scalar> {
        let layout = shape::layout(self.graph.function());
        let width = Some(shape::lane_width(layout, ty)).filter(|it| (1..=128).contains(it))?;
        let most = 2 << (self.number / 2 % 12);
        Some(match self.number % 2 {
            _ if ty.is_byte() => return None,
            _ if ty.is_ptr() && width < 64 => return None,
            _ if ty.is_ptr() => Int::signed(width, MIDDLE + (rng.i128(0..1 << 20) << 12)).into(),
            0 if ty.is_int() => Int::signed(width, rng.i128(-most / 4..most)).into(),
            _ => sample::random(rng, layout, ty),
        })
    }

    fn open(&self, node: Node) -> Option<Scalar> {
        let (graph, key) = (self.graph, &self.graph[node].key);
        let layout = shape::layout(graph.function());
        if let Kind::Merge(block) = key.kind {
            let edge = Rng::with_seed(self.number << 32 | u64::from(block.as_u32()))
                .usize(..key.operands.len());
            let mut guards = self.cut.guards.iter().filter(|it| (it.phi, it.edge) == (node, edge));
            let is_taken = guards.all(|guard| self.holds(guard.fact));
            return self.values.get(&key.operands[edge]).filter(|_| is_taken).cloned();
        }
        let operands = key.operands.iter().map(|operand| self.values.get(operand).cloned());
        let operands = operands.collect::<Option<Vec<_>>>()?;
        match &key.kind {
            Kind::Literal(lanes) => Some(lanes.first().cloned().unwrap_or(Scalar::zero(key.ty))),
            &Kind::Op(op, detail) => {
                let inst = Inst { detail, ..Inst::new(op, key.ty).with_flags(key.flags) };
                let from = graph[*key.operands.first()?].key.ty;
                let lanes = Vec::from_iter(operands.iter().map(std::slice::from_ref));
                let mut result = Vec::new();
                eval::evaluate(layout, inst, from, &lanes, &mut result).ok()?;
                result.pop().filter(|_| op != Op::AddrSpaceCast)
            }
            &Kind::Promised(index) => {
                let promise = &graph.promises[index];
                let is_kept = match &operands[0] {
                    Scalar::Int(x) => key.ty.is_ptr() || promise.admits(x),
                    Scalar::Float(x) => promise.nofpclass >> x.class() & 1 == 0,
                    Scalar::Null | Scalar::Poison | Scalar::Undef => false,
                };
                if is_kept {
                    return operands.into_iter().next();
                }
                (!promise.noundef).then_some(Scalar::Poison)
            }
            _ if operands.contains(&Scalar::Poison) => Some(Scalar::Poison),
            Kind::Route(targets) => {
                let case = operands.iter().skip(1).position(|case| *case == operands[0]);
                Some(Int::new(32, targets[case.map_or(0, |at| at + 1)].into()).into())
            }
            Kind::Address(strides) => {
                let (base, mut indices) = (operands[0].int()?, operands[1..].iter());
                let mut offset = 0;
                for stride in strides {
                    let step = match *stride {
                        Stride::Field(bytes) => i128::from(bytes as i64),
                        Stride::Scaled(scale) => {
                            i128::from(indices.next()?.int()?.to_i64()?) * i128::from(scale)
                        }
                    };
                    let least = if key.flags.contains(Flags::NUW) { 0 } else { -MIDDLE >> 8 };
                    offset += Some(step).filter(|it| (least..MIDDLE >> 8).contains(it))?;
                }
                Some((base + Int::signed(base.width(), offset)).into())
            }
            Kind::Bytes(runs) if !layout.is_big_endian() => {
                let mut bits = Int::zero(key.ty.width());
                for (at, &(start, length)) in runs.iter().enumerate().rev() {
                    let whole = operands[at].to_bits(graph[key.operands[at]].key.ty.width())?;
                    let part = whole.lshr(8 * start).resize(8 * length, false);
                    bits = bits.shl(8 * length) | part.resize(bits.width(), false);
                }
                Some(Scalar::from_bits(key.ty, bits))
            }
            Kind::Bytes(_) | Kind::Survives | Kind::Steady => None,
            Kind::Unknown(_) | Kind::Named(_) | Kind::Byte(..) | Kind::Merge(_) => None,
        }
    }
}
