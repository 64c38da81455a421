//! Finds the first function's value for one of the second's, so that a change does not spread to
//! all that uses it, and each question to the solver stays small.

use castopt_ir::{Class, Op};

use super::Walk;
use super::graph::{Kind, Node};
use super::refines::Effort;
use super::second::MAX_TWINS;

/// How many of the first function's values are looked at, of the same type and of others.
const MAX_CANDIDATES: usize = 16;

impl Walk<'_, '_> {
    /// A node of the first function in this block, or a cast of one, that `node` refines; or else
    /// `node`.
    pub(super) fn adopt(&mut self, node: Node) -> Node {
        if self.plan.is_wary || self.graph.is_first(node) {
            return node;
        }
        let mut asked = 0;
        for (twin, cast) in self.candidates(node) {
            let (ty, origin) = (self.graph[node].ty, self.graph[twin].origin);
            let value = cast.map_or(twin, |op| self.graph.cast(op, ty, twin, origin));
            if self.plainly_differ(value, node) {
                continue;
            }
            if self.refines(value, node, Effort::Glance) {
                self.graph.nodes[twin].is_kept = true;
                return value;
            }
            asked += 1;
            if asked == MAX_TWINS {
                break;
            }
        }
        node
    }

    /// The likeliest first, each with the cast that gives it the type of `node`.
    fn candidates(&self, node: Node) -> Vec<(Node, Option<Op>)> {
        let (graph, key) = (&self.graph, &self.graph[node].key);
        let is_resize = |node: Node| graph[node].key.op().is_some_and(|op| op.is(Class::RESIZE));
        let inner = |node: Node| is_resize(node).then(|| graph[node].key.operands[0]);
        let source = inner(node).and_then(inner).filter(|&it| graph.same_type(it, node));

        let alike = self.trace.operations.get(&(self.block, graph[node].support));
        let free = alike.into_iter().flatten().copied().filter(|&twin| {
            !graph[twin].is_kept
                && matches!(graph[twin].key.kind, Kind::Op(..) | Kind::Address(_) | Kind::Merge(_))
        });
        let same = free.clone().filter(|&twin| graph.same_type(twin, node));
        let mut same = Vec::from_iter(same.take(MAX_CANDIDATES));
        same.sort_by_key(|&twin| graph[twin].key.op() != key.op());

        // The same operation at another width.
        let resized = free.filter(|&twin| {
            let own = &graph[twin].key;
            own.kind == key.kind
                && own.ty.is_int()
                && key.ty.is_int()
                && own.ty.same_shape(key.ty)
                && own.ty != key.ty
                && !is_resize(node)
        });
        let resized = resized.take(MAX_CANDIDATES).flat_map(|twin| {
            let is_wider = graph[twin].key.ty.width() > key.ty.width();
            let casts = if is_wider { &[Op::Trunc][..] } else { &[Op::SExt, Op::ZExt] };
            casts.iter().map(move |&op| (twin, Some(op)))
        });
        source.into_iter().chain(same).map(|twin| (twin, None)).chain(resized).collect()
    }
}
