//! Refinement as a question for an SMT solver: is there an input on which the two differ?

mod abstraction;
mod bytes;
mod compute;
mod encode;
mod float;
mod int;
mod neighbourhood;
mod operators;
mod script;
mod solver;
mod term;
mod value;
mod world;

use std::time::Instant;

use castopt_ir::Function;
use rustc_hash::FxHashMap;

pub(crate) use neighbourhood::{Queries, can_spell, neighbourhood};
pub(crate) use solver::Answer;
pub use solver::Solver;

use crate::shape;
use encode::{Encoded, Encoder};
use term::{Head, Side, Sort, Term, Terms};
use value::Lane;
use world::all_allowed;

/// How long a chain of guesses that rest on other guesses is followed.
const GUESSING_ROUNDS: u32 = 8;

/// A formula that cannot hold if the second function refines the first.
pub(crate) struct Query {
    /// `None` if the formula is plainly false.
    script: Option<String>,
    /// For each lane of the arguments, the names of its poison bit and of its bits.
    names: Vec<String>,
    widths: Vec<u32>,
}

impl Query {
    fn new(formula: Term<'_>, arguments: &[Lane<'_>]) -> Self {
        let wanted: Vec<_> =
            arguments.iter().flat_map(|lane| [lane.poison.to_bit(), lane.bits()]).collect();
        let (script, names) = script::write(formula, &wanted);
        let widths = wanted.iter().map(|term| term.width()).collect();
        Self { script: (formula.truth() != Some(false)).then_some(script), names, widths }
    }

    pub fn is_plainly_false(&self) -> bool {
        self.script.is_none()
    }

    pub fn ask(&self, solver: &Solver, deadline: Instant) -> Answer {
        match self.script.as_ref().map(|script| solver.ask(script, &self.names, deadline)) {
            None => Answer::Unsat,
            Some(Answer::Sat(values)) => Answer::Sat(
                values.iter().zip(&self.widths).map(|(value, &width)| value.zext(width)).collect(),
            ),
            Some(answer) => answer,
        }
    }
}

/// Queries of which any one that is unsatisfiable proves the refinement, the cheapest first.
///
/// The first function may make any choice that matches the second. Guessing its choices gives a
/// formula with no quantifier, which mostly settles the matter; the second query has no guesses.
/// Undef is covered in the parameters with the indices `undef`.
pub(crate) fn queries(before: &Function, after: &Function, undef: &[usize]) -> Encoded<Vec<Query>> {
    let terms = &Terms::default();
    let types = shape::parameter_lanes(before).ok_or("a type that is opaque or too big")?;
    let argument =
        |(index, ty)| Lane::shared(terms, shape::layout(before), ty, &format!("argument {index}"));
    let arguments: Vec<_> = types.into_iter().enumerate().map(argument).collect();
    let first = Encoder::new(terms, before, None).encode(&arguments, undef)?;
    let second = Encoder::new(terms, after, Some(&first.world)).encode(&arguments, undef)?;
    let differs = violation(&first, &second)?;
    let guessed = guess(differs, &first, &pair_choices(differs))
        & guess(differs, &first, &FxHashMap::default());
    let mut queries = vec![Query::new(guessed, &arguments)];
    if differs.is_chosen_before()
        && guessed.truth() != Some(false)
        && !first.world.has_chosen_pure_calls()
    {
        queries.push(Query::new(differs, &arguments));
    }
    Ok(queries)
}

/// When the second function does something that the first does not allow.
fn violation<'t>(first: &Encoder<'_, 't>, second: &Encoder<'_, 't>) -> Encoded<Term<'t>> {
    let terms = first.terms;
    let events = || first.world.events.iter().zip(&second.world.events);
    if first.world.events.len() != second.world.events.len()
        || events().any(|(a, b)| a.kind != b.kind || a.align < b.align)
    {
        return Err("functions whose calls or stores do not pair up".to_owned());
    }
    // A call may never return, so what comes before it counts even if undefined behaviour follows.
    let (mut differs, mut has_strayed) = (terms.bool(false), terms.bool(false));
    for (a, b) in events() {
        let same = b.reached & all_allowed(terms, &a.operands, &b.operands);
        differs = differs | !a.undefined & (b.undefined | has_strayed | !same) & a.reached;
        has_strayed = has_strayed | b.reached & !a.reached;
    }
    let results = first.result.as_ref().zip(second.result.as_ref());
    let same = results.map_or(terms.bool(true), |(a, b)| all_allowed(terms, a, b));
    Ok(differs | !first.undefined & (second.undefined | has_strayed | !same))
}

/// Pairs the choices of the first function with those of the second, sort by sort, from the end.
fn pair_choices(formula: Term<'_>) -> FxHashMap<u32, Term<'_>> {
    let terms = formula.terms;
    let (mut firsts, mut seconds) = (Vec::new(), FxHashMap::<Sort, Vec<u32>>::default());
    for id in terms.cone(&[formula], |_| true) {
        let node = terms.node(id);
        match node.head {
            Head::Choice { side: Side::Before, .. } => firsts.push((id, node.sort)),
            Head::Choice { side: Side::After, .. } => {
                seconds.entry(node.sort).or_default().push(id)
            }
            _ => {}
        }
    }
    let partner = |(id, sort)| Some((id, Term { terms, id: seconds.get_mut(&sort)?.pop()? }));
    firsts.into_iter().rev().filter_map(partner).collect()
}

/// `formula` with each choice of the first function made as in `pairs`, or else as it guessed.
fn guess<'t>(
    formula: Term<'t>,
    first: &Encoder<'_, 't>,
    pairs: &FxHashMap<u32, Term<'t>>,
) -> Term<'t> {
    let mut roots = [formula];
    // A guess may rest on earlier choices, which the next round makes.
    for round in 0.. {
        if !roots[0].is_chosen_before() {
            break;
        }
        formula.terms.substitute(
            &mut roots,
            |node| node.is_chosen_before,
            |choice| {
                let own = first.guesses.get(&choice.id).filter(|_| round < GUESSING_ROUNDS);
                pairs.get(&choice.id).or(own).copied().unwrap_or_else(|| match choice.sort() {
                    Sort::Bool => formula.terms.bool(false),
                    _ => choice.literal(0),
                })
            },
        );
    }
    roots[0]
}
