//! Values that could be either of several. Where the old code saw one, the new must not see two.
//!
//! Undef chooses anew at each read, so no value may be read more often than it was. A float
//! operation chooses once for all its users: the payload of a NaN, the sign of a zero under `nsz`,
//! and whether `minnum` passes on a signalling NaN. So it may be bypassed or copied only if it has
//! just one observer.

use castopt_ir::{Class, Constant, Family, Flags, Marks, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Weighing;
use crate::analysis::Matcher;
use crate::graph::FEW;

/// How many old instructions a search looks through, apart from those that die.
const STEPS: u32 = 24;

/// How far down it follows what dies, which may be a chain of any length.
const DEPTH: u32 = 64;

/// For each value that a search has met, and whether a NaN there would show in the result: whether
/// it is, or is computed from, a value that the new code reads.
pub(super) type Met = FxHashMap<(Value, bool), bool>;

impl Weighing<'_> {
    pub(super) fn reads_twice(&self) -> bool {
        let (cx, proposal) = (self.cx, self.proposal);
        if proposal.mirrors_reads {
            return false;
        }
        let operands = self.added().flat_map(|inst| cx.function().operands(inst));
        let variables = operands.filter(|&&x| !matches!(cx.op(x), Op::Const | Op::Label));
        if variables.clone().count() <= self.added().count() {
            return false;
        }
        let mut leaves: SmallVec<[Value; 16]> = variables.copied().collect();
        leaves.sort_unstable();
        leaves.dedup();
        leaves.into_iter().filter(|&leaf| !cx.is_new(leaf) && may_be_undef(cx, leaf, 3)).any(
            |leaf| {
                proposal.replacements.iter().any(|&(old, new)| {
                    let now = reads(cx, new, leaf, false, &mut { 2 * STEPS });
                    now > 1 && now > reads(cx, old, leaf, true, &mut { 4 * STEPS })
                })
            },
        )
    }

    pub(super) fn splits_a_choice(&mut self) -> bool {
        let (cx, proposal) = (self.cx, self.proposal);
        // To go round an operation, the new code must drop it, or something computed from it.
        let is_dropped = |&value: &Value| match self.ledger.dies(value) {
            true => cx.ty(value).is_float(),
            false => self.ledger.change(value) < 0 && cx.op(value).is(Class::PURE),
        };
        if !cx.contents().floats || !self.ledger.touched.iter().any(is_dropped) {
            return false;
        }
        let mut met = std::mem::take(&mut self.ledger.met);
        for &(_, new) in proposal.replacements.iter().filter(|pair| !cx.is_new(pair.1)) {
            note_cone(cx, new, &mut { STEPS }, &mut |value| {
                met.insert((value, true), true).is_none()
            });
        }
        let read = self.added().flat_map(|inst| cx.function().operands(inst));
        met.extend(read.filter(|&&x| !cx.is_constant(x)).map(|&x| ((x, true), true)));
        // What the new code reads, it may also go round.
        let is_doubtful =
            |&&value: &&Value| !self.ledger.dies(value) && self.ledger.change(value) < 0;
        let mut doubtful: SmallVec<[Value; 8]> = SmallVec::new();
        if self.added().any(|inst| cx.ty(inst).is_float()) {
            doubtful.extend(self.ledger.touched.iter().filter(is_doubtful).copied());
        }
        doubtful.retain(|&mut value| met.contains_key(&(value, true)));

        let mut search = Search { weighing: self, met, steps: 0, depth: 0 };
        let splits = doubtful.iter().any(|&value| {
            cx.operands(value).iter().any(|&x| search.met.contains_key(&(x, true)))
                && (picks_a_zero(cx, value) || picks_a_nan(cx, value, true))
        }) || proposal.replacements.iter().any(|&(old, new)| {
            // What is only removed shows nothing.
            let is_removed = cx.ty(new) == Type::VOID && cx.is_constant(new);
            search.steps = STEPS;
            !is_removed && search.past(old, Path { shows_nans: true, is_shared: false }).is_none()
        });
        // Clearing takes time for all its room, which one huge phi may have made large.
        let mut met = search.met;
        met.clear();
        met.shrink_to(1024);
        self.ledger.met = met;
        splits
    }
}

/// A search of the old code for the float operations that the new code goes round.
struct Search<'a> {
    weighing: &'a Weighing<'a>,
    met: Met,
    steps: u32,
    depth: u32,
}

/// The way from a replaced value down to another.
#[derive(Clone, Copy)]
struct Path {
    /// Whether the bits of a NaN pass along it.
    shows_nans: bool,
    /// Whether something on it has other users, or has one lane copied to others.
    is_shared: bool,
}

impl Search<'_> {
    /// Whether the new code reads something that `inst` is computed from; `None` if it splits a
    /// choice on the way.
    fn past(&mut self, inst: Value, path: Path) -> Option<bool> {
        let (cx, op) = (self.weighing.cx, self.weighing.cx.op(inst));
        let hides = op.is(Class::TO_INT | Class::TO_INT_SAT) || op == Op::FCmp;
        let dies = self.weighing.ledger.dies(inst);
        if !dies && (hides || self.steps == 0) || !op.is(Class::PURE) && op != Op::Store {
            return Some(false);
        }
        self.steps = self.steps.saturating_sub(u32::from(!dies));
        let operands = cx.operands(inst).iter().filter(|&&x| !cx.is_constant(x));
        let mut operands = operands.take(if dies { usize::MAX } else { FEW });
        let repeats = op == Op::ShuffleVector && may_repeat_a_lane(cx, cx.arg(inst, 2));
        let path =
            Path { shows_nans: path.shows_nans && !hides, is_shared: path.is_shared || repeats };
        operands.try_fold(false, |any, &x| Some(any | self.value(x, path)?))
    }

    fn value(&mut self, value: Value, path: Path) -> Option<bool> {
        let (cx, shows_nans) = (self.weighing.cx, path.shows_nans);
        let known = self.met.get(&(value, true)).or_else(|| self.met.get(&(value, shows_nans)));
        if known.is_some() || self.depth == DEPTH {
            return Some(known == Some(&true));
        }
        self.met.insert((value, shows_nans), false);
        self.depth += 1;
        // All users of what is replaced see its one replacement.
        let is_replaced = self.weighing.proposal.after_replacement(value) != value;
        let is_shared = path.is_shared || cx.is_shared(value);
        let leads_to_a_read = self.past(value, Path { is_shared, ..path })?;
        self.depth -= 1;
        self.met.insert((value, shows_nans), leads_to_a_read);
        let splits = !is_replaced
            && is_shared
            && (picks_a_zero(cx, value)
                || shows_nans && leads_to_a_read && picks_a_nan(cx, value, path.is_shared));
        (!splits).then_some(leads_to_a_read)
    }
}

/// An old value that stands in for an equal one reads what that did, but past a phi there may be
/// another run of the same instruction.
fn note_cone(cx: &Matcher, value: Value, steps: &mut u32, note: &mut impl FnMut(Value) -> bool) {
    let op = cx.op(value);
    if op != Op::Const && note(value) && op.is(Class::PURE) && op != Op::Phi && *steps > 0 {
        *steps -= 1;
        cx.operands(value).iter().for_each(|&operand| note_cone(cx, operand, steps, note));
    }
}

/// Whether `value` picks the sign of a zero, between a signalling NaN and a number, or whether to fuse.
fn picks_a_zero(cx: &Matcher, value: Value) -> bool {
    (cx.has(value, Flags::NSZ) || matches!(cx.op(value), Op::MinNum | Op::MaxNum | Op::FMulAdd))
        && cx.op(value) != Op::FCmp
}

/// Whether `value` picks the bits of a NaN, and several users depend on them, of which one can
/// see them. Arithmetic cannot: it picks again, and may pick anything that `value` could.
fn picks_a_nan(cx: &Matcher, value: Value, is_passed_to_several: bool) -> bool {
    let all = is_passed_to_several.into();
    let mut observers = Observers { cx, seeing: 0, all, passed: SmallVec::new() };
    cx.op(value).is(Class::FLOAT_MATH)
        && cx.ty(value).is_float()
        && (observers.count(value).is_none() || observers.seeing > 0 && observers.all > 1)
        && cx.numbers(value).nan
}

/// Counts the places where the bits of a NaN end up.
struct Observers<'a> {
    cx: &'a Matcher,
    seeing: u32,
    all: u32,
    passed: SmallVec<[Value; STEPS as usize]>,
}

impl Observers<'_> {
    /// `None` if there are too many to count.
    fn count(&mut self, value: Value) -> Option<()> {
        let cx = self.cx;
        cx.users_up_to(value, FEW)?.try_for_each(|user| match cx.op(user) {
            _ if cx.has(user, Flags::NNAN) => Some(()),
            op if op.is(Class::FLOAT_MATH) || op == Op::IsFPClass => {
                self.all += u32::from(cx.ty(user).is_float());
                self.seeing += u32::from(op == Op::IsFPClass);
                Some(())
            }
            // A `phi` or `select` takes one of its inputs, however many of them are the same.
            Op::Phi | Op::Select if self.passed.contains(&user) => Some(()),
            // The sign that this shows stays when its result is a number.
            Op::CopySign | Op::Blend if cx.operands(user).last() == Some(&value) => self.sees(),
            op if matches!(op.family(), Family::Move(_) | Family::Float(_)) => {
                (self.passed.len() < STEPS as usize).then(|| self.passed.push(user))?;
                self.count(user)
            }
            _ => self.sees(),
        })
    }

    fn sees(&mut self) -> Option<()> {
        (self.seeing, self.all) = (self.seeing + 1, self.all + 1);
        Some(())
    }
}

fn may_repeat_a_lane(cx: &Matcher, mask: Value) -> bool {
    let Some(Constant::Lanes(mask)) = cx.constant(mask) else { return true };
    let repeats = |lane: usize| mask[lane].int().is_some() && mask[..lane].contains(&mask[lane]);
    mask.len() > 64 || (0..mask.len()).any(repeats)
}

fn may_be_undef(cx: &Matcher, value: Value, depth: u32) -> bool {
    match cx.op(value) {
        _ if cx.marks(value).contains(Marks::NOUNDEF) => false,
        Op::Freeze | Op::Alloca => false,
        Op::Const => cx.int(value).is_none(),
        op if depth > 0 && op.is(Class::LANEWISE) => {
            cx.operands(value).iter().any(|&operand| may_be_undef(cx, operand, depth - 1))
        }
        _ => true,
    }
}

/// By how many paths one run of `value` reads `leaf`. Since lanes may go unread, the count for
/// `is_old` code takes only one path through each lane operation.
fn reads(cx: &Matcher, value: Value, leaf: Value, is_old: bool, steps: &mut u32) -> u32 {
    let op = cx.op(value);
    let is_open = op.is(Class::PURE) && op != Op::Freeze
        || matches!(op, Op::GetElementPtr | Op::Store | Op::Switch);
    let may_lead_there = cx.is_new(value) || cx.position(value) > cx.position(leaf);
    if value == leaf || !is_open || !may_lead_there || *steps == 0 {
        return u32::from(value == leaf);
    }
    *steps -= 1;
    let counts = cx.operands(value).iter().take(FEW).map(|&x| reads(cx, x, leaf, is_old, steps));
    let counts: SmallVec<[u32; 4]> = counts.collect();
    let most = |counts: &[u32]| counts.iter().copied().max().unwrap_or(0);
    match op {
        Op::Phi => most(&counts),
        Op::InsertElement | Op::ShuffleVector if is_old => most(&counts),
        Op::Select if !cx.ty(cx.arg(value, 0)).is_vector() => counts[0] + most(&counts[1..]),
        _ => counts.iter().sum(),
    }
}
