//! Replaces the operations that solvers are slow on by unknowns, with a few laws that they obey.
//!
//! A solver cannot see that two multipliers agree, even on equal inputs. Most rewrites need no more
//! than that: they change an operation's width, or what feeds it. Each law holds of the real
//! operation, so a formula that is unsatisfiable without the operations is so with them.

use castopt_ir::Int;
use rustc_hash::FxHashMap;

use super::term::{Head, Node, Sort, Term, float_shape};

/// An operation is compared with at most this many earlier ones of its kind.
const MAX_RIVALS: usize = 24;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Product,
    Quotient,
    Remainder,
    /// Float arithmetic, by its operator.
    Float(&'static str),
    /// Rounding to a whole number, by its operator.
    Rounding(&'static str),
}

/// One operation, and the term that stands for its result.
struct Operation<'t> {
    kind: Kind,
    is_signed: bool,
    operands: Vec<Term<'t>>,
    result: Term<'t>,
}

/// `formula` with unknowns for its slow operations; `None` if it has none.
pub(super) fn abstracted(formula: Term<'_>) -> Option<Term<'_>> {
    let terms = formula.terms;
    let (mut new, mut operations) = (FxHashMap::<u32, Term>::default(), Vec::new());
    for id in terms.cone(&[formula], |_| true) {
        let node = terms.node(id);
        let operands = Vec::from_iter(node.arguments.iter().map(|id| new[id]));
        let term = match kind(&node, &operands) {
            Some((kind, is_signed)) => {
                let result = terms.unknown(&format!("result {id}"), &[], node.sort);
                operations.push(Operation { kind, is_signed, operands, result });
                result
            }
            None => terms.make(node.head, &operands, node.sort),
        };
        new.insert(id, term);
    }
    (!operations.is_empty()).then(|| new[&formula.id] & terms.all(laws(&operations)))
}

/// The kind of a slow operation, and whether it reads its operands as signed.
fn kind(node: &Node, operands: &[Term<'_>]) -> Option<(Kind, bool)> {
    const FLOATS: [&str; 6] =
        ["fp.add RNE", "fp.sub RNE", "fp.mul RNE", "fp.div RNE", "fp.fma RNE", "fp.sqrt RNE"];
    const ROUNDINGS: [&str; 5] = [
        "fp.roundToIntegral RTN",
        "fp.roundToIntegral RTP",
        "fp.roundToIntegral RTZ",
        "fp.roundToIntegral RNA",
        "fp.roundToIntegral RNE",
    ];
    let Head::Builtin(name) = &node.head else { return None };
    // A constant with few bits set makes a shift, or a sum of two.
    let has_bits = |term: &Term<'_>, most| term.literal_ones().is_some_and(|ones| ones <= most);
    match &**name {
        // An unknown cannot stand for what varies with the first function's choices.
        _ if node.is_chosen_before => None,
        "bvmul" if operands.iter().any(|it| has_bits(it, 2)) => None,
        "bvudiv" | "bvsdiv" | "bvurem" | "bvsrem" if has_bits(&operands[1], 1) => None,
        "bvmul" => Some((Kind::Product, true)),
        "bvudiv" | "bvsdiv" => Some((Kind::Quotient, &**name == "bvsdiv")),
        "bvurem" | "bvsrem" => Some((Kind::Remainder, &**name == "bvsrem")),
        name => {
            let among = |names: &[&'static str]| names.iter().copied().find(|&it| it == name);
            let kind = among(&FLOATS).map(Kind::Float).or(among(&ROUNDINGS).map(Kind::Rounding));
            kind.map(|kind| (kind, false))
        }
    }
}

fn laws<'t>(operations: &[Operation<'t>]) -> Vec<Term<'t>> {
    let mut laws = Vec::new();
    for (index, operation) in operations.iter().enumerate() {
        let rivals = operations[..index].iter().rev().filter(|it| it.kind == operation.kind);
        laws.push(operation.bound());
        laws.extend(rivals.take(MAX_RIVALS).map(|rival| operation.agreement(rival)));
    }
    laws
}

/// A float in another format, if that holds every number of its own.
fn widened(x: Term<'_>, to: Sort) -> Option<Term<'_>> {
    let (Sort::Float(narrow), Sort::Float(wide)) = (x.sort(), to) else { return None };
    let (own, (exponent, significand)) = (float_shape(narrow), float_shape(wide));
    let convert = || x.terms.apply(&format!("(_ to_fp {exponent} {significand}) RNE"), &[x], to);
    (own.0 <= exponent && own.1 <= significand).then(|| if narrow == wide { x } else { convert() })
}

impl<'t> Operation<'t> {
    /// Whether a division has a result that fits.
    fn is_defined(&self) -> Term<'t> {
        let (a, b, terms) = (self.operands[0], self.operands[1], self.result.terms);
        let overflows = a.equals(terms.int(&Int::signed_min(a.width()))) & b.equals(b.literal(-1));
        !(b.is_zero() | terms.bool(self.is_signed) & overflows)
    }

    /// How large the result can be.
    fn bound(&self) -> Term<'t> {
        match (self.kind, &self.operands[..]) {
            (Kind::Product, &[a, b]) => self.product_bound(a, b),
            (Kind::Quotient | Kind::Remainder, &[a, b]) => self.division_bound(a, b),
            _ => self.result.terms.bool(true),
        }
    }

    /// A product is checked for overflow at twice its width, and may have been widened to twice.
    fn product_bound(&self, a: Term<'t>, b: Term<'t>) -> Term<'t> {
        let (result, quarter) = (self.result, self.result.width() / 4);
        let fits = |signed| {
            !(a.fits(quarter, signed) & b.fits(quarter, signed)) | result.fits(2 * quarter, signed)
        };
        let bounds = [true, false].into_iter().filter(|_| quarter > 0).map(fits);
        result.terms.all(bounds) & (!(a.is_zero() | b.is_zero()) | result.is_zero())
    }

    fn division_bound(&self, a: Term<'t>, b: Term<'t>) -> Term<'t> {
        let (result, terms) = (self.result, self.result.terms);
        let is_negative = |x: Term<'t>| terms.bool(self.is_signed) & x.is_negative();
        let size = |x: Term<'t>| is_negative(x).then(x.negative(), x);
        let keeps_sign = !is_negative(a).equals(is_negative(b)) | !is_negative(result);
        let holds = match self.kind == Kind::Quotient {
            true => keeps_sign,
            false => size(result).less(size(b), false) & (is_negative(a) | !is_negative(result)),
        };
        !self.is_defined() | !size(a).less(size(result), false) & holds
    }

    /// Where the operands of two operations of one kind agree, so do their results.
    fn agreement(&self, other: &Self) -> Term<'t> {
        let terms = self.result.terms;
        let widths = [self, other].map(|it| it.result.width());
        match self.kind {
            // The low bits of a product follow from those of its factors.
            Kind::Product => {
                let low = |x: Term<'t>| x.extract(0, widths[0].min(widths[1]));
                let differ = |x, y| low(x).op("bvxor", low(y));
                terms.all([[0, 1], [1, 0]].map(|[i, j]| {
                    let spoilt = differ(self.operands[0], other.operands[i])
                        .op("bvor", differ(self.operands[1], other.operands[j]));
                    let below = spoilt.op("bvor", spoilt.negative()).map("bvnot");
                    differ(self.result, other.result).op("bvand", below).is_zero()
                }))
            }
            Kind::Quotient | Kind::Remainder => {
                let width = widths[0].max(widths[1]) + 1;
                let same = |x: Term<'t>, y: Term<'t>| {
                    x.resize(width, self.is_signed).equals(y.resize(width, other.is_signed))
                };
                let operands = self.operands.iter().zip(&other.operands).map(|(&x, &y)| same(x, y));
                !(terms.all(operands) & self.is_defined() & other.is_defined())
                    | same(self.result, other.result)
            }
            // A format that holds a number holds the whole numbers beside it.
            Kind::Rounding(_) => {
                let law = |narrow: &Self, wide: &Self| {
                    let widen = |x| widened(x, wide.result.sort());
                    let is_same = widen(narrow.operands[0])?.equals(wide.operands[0]);
                    Some(!is_same | widen(narrow.result)?.equals(wide.result))
                };
                law(self, other).or_else(|| law(other, self)).unwrap_or(terms.bool(true))
            }
            Kind::Float(_) if self.result.sort() != other.result.sort() => terms.bool(true),
            Kind::Float(operator) => {
                let mut swapped = other.operands.clone();
                if matches!(operator, "fp.add RNE" | "fp.mul RNE" | "fp.fma RNE") {
                    swapped.swap(0, 1);
                }
                let same = |others: &[Term<'t>]| {
                    terms.all(self.operands.iter().zip(others).map(|(x, &y)| x.equals(y)))
                };
                !(same(&other.operands) | same(&swapped)) | self.result.equals(other.result)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use castopt_ir::FloatFormat;

    use super::super::term::Terms;
    use super::super::{Answer, Query, Solver};
    use super::*;

    #[test]
    #[ignore = "needs z3"]
    fn rounding_commutes_with_widening() {
        let (solver, terms) = (Solver::new("z3", Duration::from_secs(60)), &Terms::default());
        for mode in ["RTN", "RTP", "RTZ", "RNA", "RNE"] {
            let round = |format: FloatFormat| {
                let x = terms.unknown("x", &[], Sort::Float(format));
                let result = x.map(&format!("fp.roundToIntegral {mode}"));
                let (kind, is_signed) = kind(&terms.node(result.id), &[x]).unwrap();
                Operation { kind, is_signed, operands: vec![x], result }
            };
            let law = round(FloatFormat::Half).agreement(&round(FloatFormat::Float));
            assert_eq!(Query::new(!law, &[]).ask(&solver, solver.deadline()), Answer::Unsat);
        }
    }

    #[test]
    #[ignore = "needs z3"]
    fn the_laws_hold_of_the_real_operations() {
        let solver = Solver::new("z3", Duration::from_secs(60));
        for operators in [&["bvmul"][..], &["bvudiv", "bvsdiv"], &["bvurem", "bvsrem"]] {
            let (terms, mut operations) = (&Terms::default(), Vec::new());
            for (width, operator) in [1, 2, 3, 4, 4, 5, 8]
                .into_iter()
                .flat_map(|width| operators.iter().map(move |operator| (width, operator)))
            {
                let fresh = |_| terms.unknown(&terms.len().to_string(), &[], Sort::Bits(width));
                let operands = Vec::from_iter((0..2).map(fresh));
                let result = operands[0].op(operator, operands[1]);
                let (kind, is_signed) = kind(&terms.node(result.id), &operands).unwrap();
                operations.push(Operation { kind, is_signed, operands, result });
            }
            for law in laws(&operations) {
                assert_eq!(Query::new(!law, &[]).ask(&solver, solver.deadline()), Answer::Unsat);
            }
        }
    }
}
