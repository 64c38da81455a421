//! A quick look at a graph's shape, which rules out most attempts before anything is built.

use castopt_ir::{Class, Op, Value};
use smallvec::SmallVec;

use super::operations::can_rebuild;
use super::{USUAL, fuel, users};
use crate::analysis::Matcher;
use crate::graph::{FEW, UserKind};

/// Instructions with several users, all of which will follow them to the new width.
pub type Shared = SmallVec<[Value; 2 * USUAL]>;

pub struct Survey<'a> {
    cx: &'a Matcher,
    root: Value,
    width: u32,
    /// The shared instructions to look into; `None` for any that might qualify.
    taken: Option<&'a [Value]>,
    /// Each shared instruction met, and how many of its uses are not yet accounted for.
    met: SmallVec<[(Value, i32); 2 * USUAL]>,
    passed_shared: bool,
    fuel: u32,
    /// How many more instructions to look into that no cast is known to feed.
    blind_steps: u32,
}

impl<'a> Survey<'a> {
    pub fn new(cx: &'a Matcher, root: Value, width: u32, taken: Option<&'a [Value]>) -> Self {
        let blind_steps = if cx.op(root) == Op::Trunc { 24 } else { 4 };
        Self {
            cx,
            root,
            width,
            taken,
            met: SmallVec::new(),
            passed_shared: false,
            fuel: fuel(cx, root, width, taken.is_none()),
            blind_steps,
        }
    }

    /// Whether casts could go, if every instruction met can run in the new width.
    pub fn is_promising(&mut self) -> bool {
        let (cx, root) = (self.cx, self.root);
        let casts_back =
            cx.width(root) != self.width && !matches!(cx.op(root), Op::ICmp | Op::Switch);
        self.inside(root) + i32::from(casts_back) < 0
    }

    /// Whether the survey stopped at a shared instruction.
    pub fn passed_shared(&self) -> bool {
        self.passed_shared
    }

    /// The shared instructions that have no user outside the graph but casts and compares.
    pub fn closed(&self) -> Shared {
        self.met.iter().filter(|&&(_, outside)| outside <= 0).map(|&(value, _)| value).collect()
    }

    /// The fewest casts that rebuilding `inst` can add.
    fn inside(&mut self, inst: Value) -> i32 {
        let cx = self.cx;
        let moved = match cx.op(inst) {
            op if op.is_cast() && cx.width(cx.arg(inst, 0)) == self.width => &[],
            Op::Select => &cx.operands(inst)[1..],
            Op::Switch | Op::ExtractElement => &cx.operands(inst)[..1],
            Op::InsertElement | Op::ShuffleVector => &cx.operands(inst)[..2],
            op if op.is(Class::THREE_WAY) => &[],
            _ => cx.operands(inst),
        };
        let mut total = 0;
        for &operand in moved {
            if total > 2 || self.fuel == 0 {
                return 1;
            }
            if !matches!(cx.op(operand), Op::Const | Op::Label) && operand != self.root {
                total += self.operand(operand, inst);
            }
        }
        // Even where one cast takes the place of another, a mask may hide the first.
        match cx.op(inst) {
            op if op.is_cast() && inst != self.root => total.min(0) - 1,
            op => total - i32::from(op.is_cast()),
        }
    }

    fn operand(&mut self, value: Value, user: Value) -> i32 {
        let (cx, op) = (self.cx, self.cx.op(value));
        self.fuel -= 1;
        if !can_rebuild(op) && !matches!(op, Op::BSwap | Op::BitReverse) {
            return self.stop(value, user);
        }
        if cx.is_shared(value) {
            if let Some((_, outside)) = self.met.iter_mut().find(|met| met.0 == value) {
                *outside -= 1;
                return 0;
            }
            match self.uses_to_account_for(value) {
                Some(uses) => self.met.push((value, uses - 1)),
                None if op.is_cast() => {}
                None => return self.stop(value, user),
            }
        }
        if cx.sources(value).casts == 0 {
            let Some(left) = self.blind_steps.checked_sub(1) else { return self.stop(value, user) };
            self.blind_steps = left;
        }
        match self.inside(value) {
            casts if casts <= 0 => casts,
            _ => self.stop(value, user),
        }
    }

    /// One cast of `value` for `user`, unless there may be one already.
    #[inline]
    fn stop(&self, value: Value, user: Value) -> i32 {
        let cx = self.cx;
        let may_be_cast = cx.is_cast_by_a_user(value) && cx.is_shared(value);
        i32::from(!(cx.width(value) == self.width || may_be_cast && self.has_cast(value, user)))
    }

    fn has_cast(&self, value: Value, place: Value) -> bool {
        let cx = self.cx;
        cx.users_of_kind(value, UserKind::CAST).any(|user| {
            user != self.root
                && cx.width(user) == self.width
                && (cx.op(place) == Op::Phi || cx.precedes(user, place))
        })
    }

    /// How many uses of a shared instruction must be inside the graph; `None` if it is not taken.
    fn uses_to_account_for(&mut self, value: Value) -> Option<i32> {
        let cx = self.cx;
        if let Some(taken) = self.taken {
            self.passed_shared = true;
            return taken.contains(&value).then_some(0);
        }
        // Adding or masking with a constant costs what an extension does, so it may be done in both widths.
        if cx.width(value) < self.width
            && matches!(cx.op(value), Op::Add | Op::And)
            && cx.is_constant(cx.arg(value, 1))
        {
            return Some(0);
        }
        let is_edge = |user| match cx.op(user) {
            Op::ICmp => cx
                .args::<2>(user)
                .iter()
                .any(|&side| side != value && (cx.is_constant(side) || cx.op(side).is_cast())),
            op => users::is_edge(op),
        };
        cx.users_up_to(value, FEW)?.try_fold(0, |uses, user| {
            match is_edge(user) && !cx.op(value).is_cast() {
                true => Some(uses),
                false => (can_rebuild(cx.op(user)) || user == self.root).then_some(uses + 1),
            }
        })
    }
}
