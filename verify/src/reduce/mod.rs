//! Cuts parts out of functions, and shrinks functions for as long as they still show what was found.

pub mod copy;
mod cut;
mod edit;
mod omit;

use castopt_ir::{Dialect, Function, Op, Range, Type, Value};

pub use cut::Cutter;

use copy::Parameters;
use edit::{Edit, MARKS};

/// Up to this many edits are always tried in their order.
const MANY_EDITS: usize = 64;

/// The smallest function that can be reached from `function` through ones that are `interesting`.
pub fn reduce(function: Function, interesting: impl FnMut(&Function) -> bool) -> Function {
    descend(function, Search::new, interesting)
}

/// Whether [`generalize`] may drop the calls by which a [`Cutter`] shows a value's other users.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uses {
    /// They go unless they are needed.
    Drop,
    /// They stay for as long as the value does.
    Keep,
}

/// As [`reduce`], but it only leaves things out: types, constants and the layout stay. An
/// instruction gives way to a parameter, with the range that `ranges` knows for it if that is
/// needed, and a branch to an assumption.
pub fn generalize(
    function: Function,
    uses: Uses,
    mut ranges: impl FnMut(&Function, &[Value]) -> Vec<Option<Range>>,
    mut interesting: impl FnMut(&Function) -> bool,
) -> Function {
    let search = |best: Function| {
        let edits = omit::omissions(&best, uses, &mut ranges).into_iter();
        Search { size: Size::of(&best), edits, parameters: Parameters::ByFirstUse, best }
    };
    descend(function, search, |candidate| cut::can_return(candidate) && interesting(candidate))
}

fn descend(
    function: Function,
    mut search_from: impl FnMut(Function) -> Search,
    mut interesting: impl FnMut(&Function) -> bool,
) -> Function {
    let mut search = search_from(function);
    let (mut count, mut failed) = (search.edits.len(), 0);
    while let Some(candidate) = search.find(&mut interesting) {
        failed += count - search.edits.len() - 1;
        search = search_from(candidate);
        count = search.edits.len();
        // In a long list, the edits that have just failed wait until the others have had a turn.
        failed = if count > MANY_EDITS { failed % count } else { 0 };
        search.edits.as_mut_slice().rotate_left(failed);
    }
    search.best
}

/// Reduces several functions side by side, for a `judge` that is dear to start. It gets many
/// candidates at once, and says of each whether it is interesting.
pub fn reduce_together<E>(
    functions: Vec<Function>,
    mut judge: impl FnMut(&[Function]) -> Result<Vec<bool>, E>,
) -> Result<Vec<Function>, E> {
    let share = (256 / functions.len().max(1)).max(12);
    let mut searches: Vec<_> = functions.into_iter().map(Search::new).collect();
    loop {
        let offers = searches.iter_mut().enumerate().flat_map(|(owner, search)| {
            search.take(share).map(move |candidate| (owner, candidate))
        });
        let (owners, candidates): (Vec<_>, Vec<_>) = offers.unzip();
        if candidates.is_empty() {
            return Ok(searches.into_iter().map(|search| search.best).collect());
        }
        let verdicts = judge(&candidates)?;
        for ((owner, candidate), interesting) in owners.into_iter().zip(candidates).zip(verdicts) {
            if interesting && Size::of(&candidate) < searches[owner].size {
                searches[owner] = Search::new(candidate);
            }
        }
    }
}

/// The valid functions that are one edit away from `best`, and smaller.
struct Search {
    best: Function,
    size: Size,
    edits: std::vec::IntoIter<Edit>,
    parameters: Parameters,
}

impl Search {
    fn new(best: Function) -> Self {
        let edits = Edit::all(&best).into_iter();
        Self { size: Size::of(&best), edits, parameters: Parameters::Used, best }
    }
}

impl Iterator for Search {
    type Item = Function;

    fn next(&mut self) -> Option<Function> {
        let mut candidates =
            self.edits.by_ref().filter_map(|edit| edit.apply(&self.best, self.parameters));
        candidates.find(|candidate| Size::of(candidate) < self.size)
    }
}

/// How much there is to read in a function. Every step lowers it, so reduction ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    insts: usize,
    /// Flags, attributes, a layout, and operands that are more than a parameter used once.
    details: usize,
    types: u64,
    /// Calls that stand before other work in their block.
    early_calls: usize,
}

impl Size {
    /// The size of `function`.
    pub fn of(function: &Function) -> Self {
        let values = || function.all_insts().chain(function.params().iter().copied());
        let details = values().map(|value| {
            let marks = function.marks(value) & MARKS;
            function.operands(value).len()
                + function.flags(value).iter().count()
                + marks.iter().count()
        });
        let has_layout =
            function.layout.as_ref().is_none_or(|layout| !layout.spelling().is_empty());
        let has_attributes = function.attributes != Default::default();
        let is_latest = function.dialect == Dialect::LATEST;
        let details = details.sum::<usize>()
            + usize::from(has_layout)
            + usize::from(has_attributes)
            + usize::from(is_latest);
        let is_early = |&inst: &Value| {
            let next = function.next_inst(inst).map(|next| function.op(next));
            function.op(inst) == Op::Call
                && next.is_some_and(|op| op != Op::Call && !op.is_terminator())
        };
        Self {
            early_calls: function.all_insts().filter(is_early).count(),
            insts: function.all_insts().count(),
            details: details.saturating_sub(function.params().len()),
            types: values().map(|value| strangeness(function.ty(value))).sum(),
        }
    }
}

fn strangeness(ty: Type) -> u64 {
    let is_usual = edit::USUAL_TYPES.contains(&ty.element());
    u64::from(!is_usual) + 2 * u64::from(ty.is_vector())
}
