//! Evaluates a graph of integer instructions in another width.
//!
//! One recursion serves narrowing, widening and dropping bits that nothing reads. Each step is
//! asked for some bits of a value in the new width, and either rebuilds the instruction there or
//! stops with a cast, whichever leaves fewer casts.

mod operations;
mod survey;
mod users;

use std::ops::Add;

use castopt_ir::{Op, Type, Value};
use smallvec::SmallVec;

pub use self::operations::can_rebuild;
use self::survey::Survey;
use crate::analysis::{KnownBits, Matcher, mask};
use crate::engine::Builder;
use crate::guard::{require, worth};

/// How many instructions of a graph fit in the tables that need no allocation.
const USUAL: usize = 32;

/// Whether a graph ends at `root`. Any other root may be one of many in the same graph.
fn ends_a_graph(cx: &Matcher, root: Value) -> bool {
    cx.op(root).is_cast() || users::is_reader(cx.op(root))
}

/// How many instructions one attempt may look into, which bounds its recursion.
fn fuel(cx: &Matcher, root: Value, width: u32, is_shared: bool) -> u32 {
    match ends_a_graph(cx, root) {
        _ if is_shared => 32,
        true => 256,
        // Dropping unread bits promises little, so the survey rules out little.
        false if cx.width(root) == width => 12,
        false => 48,
    }
}

/// A replacement for `root` that does its work in `width` bits, if that is a gain.
pub fn in_width(cx: &mut Builder, root: Value, width: u32) -> Option<Value> {
    require(width.max(cx.width(root)) <= 128)?;
    worth(
        users::is_reader(cx.op(root)) || cx.fits(root, width, false) || cx.fits(root, width, true),
    )?;
    // First move only what the root alone uses; then take other users along.
    let mut survey = Survey::new(cx, root, width, Some(&[]));
    let (is_promising, mut has_shared) = (survey.is_promising(), survey.passed_shared());
    drop(survey);
    if is_promising && let Some(alone) = try_moving(cx, root, width, &[], &mut has_shared) {
        return Some(alone);
    }
    worth(has_shared && (ends_a_graph(cx, root) || cx.op(root) == Op::Phi))?;
    let mut survey = Survey::new(cx, root, width, None);
    let shared =
        survey.is_promising().then(|| survey.closed()).filter(|shared| !shared.is_empty())?;
    drop(survey);
    worth(Survey::new(cx, root, width, Some(&shared)).is_promising())?;
    try_moving(cx, root, width, &shared, &mut has_shared)
}

/// Also says whether it has stopped at an instruction that has other users.
fn try_moving(
    cx: &mut Builder,
    root: Value,
    width: u32,
    shared: &[Value],
    has_met_shared: &mut bool,
) -> Option<Value> {
    cx.if_gain(root, |cx| {
        cx.mirror_reads();
        let (fuel, done) = (fuel(cx, root, width, false), SmallVec::new());
        let mut graph = Retyper { cx, width, root, shared, fuel, done, has_met_shared: false };
        let rebuilt = graph.rebuild_user(root);
        *has_met_shared = graph.has_met_shared;
        let rebuilt = rebuilt.filter(|rebuilt| rebuilt.cost.casts <= 0)?;
        worth(rebuilt.cost.casts < 0 || !shared.is_empty() || graph.has_passed_a_cast())?;
        if !shared.is_empty() {
            graph.take_other_users();
        }
        Some(rebuilt.value)
    })
}

/// What is asked of a value in the new width: these bits of it, extended as signed or not.
#[derive(Clone, Copy)]
struct Demanded {
    bits: u128,
    signed: bool,
}

impl Demanded {
    fn with_bits(self, bits: u128) -> Self {
        Self { bits, ..self }
    }

    /// Whether bits above a value of `width` bits are asked for, so that the extension matters.
    fn exceeds(self, width: u32) -> bool {
        self.bits > mask(width)
    }
}

/// An estimate of what a step adds, less what dies with it. The ledger has the last word.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    casts: i32,
    instructions: i32,
}

impl Cost {
    const CAST: Self = Self { casts: 1, instructions: 1 };
    const PROHIBITIVE: Self = Self { casts: 1 << 16, instructions: 0 };
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            casts: self.casts + other.casts,
            instructions: self.instructions + other.instructions,
        }
    }
}

#[derive(Clone, Copy)]
struct Built {
    value: Value,
    cost: Cost,
}

impl Built {
    fn free(value: Value) -> Self {
        Self { value, cost: Cost::default() }
    }

    fn plus(self, cost: Cost) -> Self {
        Self { cost: self.cost + cost, ..self }
    }
}

/// An old value that has its counterpart in the new width.
#[derive(Clone, Copy)]
struct Done {
    old: Value,
    new: Value,
    demanded: Demanded,
    /// Where a cast of `old` was put; `None` if `old` was rebuilt in its own place.
    cast_at: Option<Value>,
}

struct Retyper<'a> {
    cx: &'a mut Builder,
    width: u32,
    root: Value,
    /// The instructions to rebuild though they have other users, which are to follow them.
    shared: &'a [Value],
    fuel: u32,
    done: SmallVec<[Done; USUAL]>,
    has_met_shared: bool,
}

impl Retyper<'_> {
    fn ty(&self, old: Value) -> Type {
        self.cx.ty(old).with_width(self.width)
    }

    fn all(&self, signed: bool) -> Demanded {
        Demanded { bits: mask(self.width), signed }
    }

    fn has_passed_a_cast(&self) -> bool {
        let is_passed = |done: &Done| done.cast_at.is_none() && done.old != self.root;
        self.done.iter().any(|done| is_passed(done) && self.cx.op(done.old).is_cast())
    }

    /// As [`Builder::at`], for work on the graph.
    fn at<T>(&mut self, anchor: Value, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.cx.move_anchor(anchor);
        let result = work(self);
        self.cx.move_anchor(outer);
        result
    }

    /// The demanded bits of `old`, for a user that dies with the root if `user_dies`.
    fn evaluate(&mut self, old: Value, demanded: Demanded, user_dies: bool) -> Built {
        let dies = user_dies && (!self.cx.is_shared(old) || self.shared.contains(&old));
        if let Some(int) = self.cx.int(old) {
            let int = int.resize(self.width, demanded.signed);
            return Built::free(self.cx.new_constant(self.ty(old), int));
        }
        if let Some(found) = self.find(old, demanded) {
            return Built::free(found);
        }
        if !can_rebuild(self.cx.op(old)) {
            return self.stop_at(old, demanded, dies);
        }
        self.has_met_shared |= !dies;
        let known = self.known_bits(old, demanded);
        if demanded.bits & !(known.zeros | known.ones) == 0 {
            let constant = self.cx.new_int(self.ty(old), known.ones);
            return Built::free(constant).plus(self.saving(old, dies));
        }
        if self.is_new_choice_of_bytes(old) {
            return self.stop_at(old, demanded, dies).plus(Cost::PROHIBITIVE);
        }
        let stop = if self.cx.width(old) == self.width { Cost::default() } else { Cost::CAST };
        let rebuilt = self.attempt(stop, |graph| graph.rebuild(old, demanded, dies));
        let rebuilt = rebuilt.or_else(|| {
            self.attempt(stop, |graph| graph.extend_in_place(old, demanded, user_dies))
        });
        rebuilt.unwrap_or_else(|| self.stop_at(old, demanded, dies))
    }

    /// Keeps what `build` makes only if it beats `stop` without more instructions.
    fn attempt(
        &mut self,
        stop: Cost,
        build: impl FnOnce(&mut Self) -> Option<Built>,
    ) -> Option<Built> {
        let (start, done) = (self.cx.savepoint(), self.done.len());
        let built = build(self)
            .filter(|built| built.cost < stop && built.cost.instructions <= stop.instructions);
        if built.is_none() {
            self.cx.roll_back(start);
            self.done.truncate(done);
        }
        built
    }

    fn find(&self, old: Value, demanded: Demanded) -> Option<Value> {
        let (cx, anchor) = (&*self.cx, self.cx.anchor());
        let serves = |done: &&Done| {
            done.old == old
                && demanded.bits & !done.demanded.bits == 0
                && (demanded.signed == done.demanded.signed || !demanded.exceeds(cx.width(old)))
                && done.cast_at.is_none_or(|place| place == anchor || cx.precedes(place, anchor))
        };
        self.done.iter().find(serves).map(|done| done.new)
    }

    /// What is known of `old` in the new width.
    fn known_bits(&mut self, old: Value, demanded: Demanded) -> KnownBits {
        self.cx.known_bits(old).map_or_else(
            || KnownBits::unknown(self.width),
            |known| known.resize(self.width, demanded.signed),
        )
    }

    /// What goes when a value is no longer needed.
    fn saving(&self, old: Value, dies: bool) -> Cost {
        let has_cast = self.cx.op(old).is_cast() || self.cx.sources_from(self.root, old).casts > 0;
        if dies && self.cx.op(old).is_inst() {
            Cost { casts: -i32::from(has_cast), instructions: -1 }
        } else {
            Cost::default()
        }
    }

    /// Does what the instruction `old` does in the new width, in its place.
    fn rebuild(&mut self, old: Value, demanded: Demanded, dies: bool) -> Option<Built> {
        let op = self.cx.op(old);
        worth(can_rebuild(op))?;
        worth(old == self.root || self.cx.width(old) <= 128)?;
        worth(self.fuel > 0)?;
        worth(dies || op.is_cast())?;
        self.fuel -= 1;
        let built = self.at(old, |graph| match op {
            Op::Phi => graph.rebuild_phi(old, demanded),
            _ => graph.rebuild_operation(old, demanded, dies),
        })?;
        // Round a loop, the instruction may have been rebuilt while its operands were.
        let value = self.find(old, demanded).unwrap_or(built.value);
        self.done.push(Done { old, new: value, demanded, cast_at: None });
        let gone = -i32::from(dies);
        Some(
            Built { value, ..built }
                .plus(Cost { casts: gone * i32::from(op.is_cast()), instructions: gone }),
        )
    }

    /// Evaluates the value's own bits, then fills those above with a mask or two shifts.
    fn extend_in_place(
        &mut self,
        old: Value,
        demanded: Demanded,
        user_dies: bool,
    ) -> Option<Built> {
        let width = self.cx.width(old);
        worth(demanded.exceeds(width))?;
        worth(self.cx.sources_from(self.root, old).truncated_width().is_some())?;
        worth(self.fuel > 0)?;
        let known = self.cx.known_bits(old)?;
        if demanded.signed && !known.is_non_negative() {
            let low = self.evaluate(old, demanded.with_bits(mask(width)), user_dies);
            let high = self.with_constant(Op::Shl, low, (self.width - width).into());
            return Some(self.with_constant(Op::AShr, high, (self.width - width).into()));
        }
        let low =
            self.evaluate(old, demanded.with_bits(demanded.bits & known.possible()), user_dies);
        Some(self.with_constant(Op::And, low, known.possible()))
    }

    /// Casts `old` to the new width, or finds that cast.
    fn stop_at(&mut self, old: Value, demanded: Demanded, dies: bool) -> Built {
        let mut new = self.cx.resize(old, self.width, demanded.signed);
        let width = self.cx.width(old);
        let is_fresh = |cx: &Matcher, value| cx.is_new(value) && cx.op(value).is_cast();
        if is_fresh(self.cx, new)
            && width < self.width
            && self.cx.is_shared(old)
            && (!demanded.exceeds(width) || self.cx.is_non_negative(old))
        {
            // Either extension will do, and the other may be there already.
            new = Some(self.cx.resize(old, self.width, !demanded.signed))
                .filter(|&other| !self.cx.is_new(other))
                .unwrap_or(new);
        }
        if !is_fresh(self.cx, new) {
            return Built::free(new);
        }
        self.done.push(Done { old, new, demanded, cast_at: Some(self.cx.anchor()) });
        // A narrow `ptrtoint` only hides its `trunc`, and a difference of pointers from LLVM.
        let merged = self.cx.arg(new, 0) != old && self.cx.op(old) != Op::PtrToInt;
        Built { value: new, cost: Cost::CAST + self.saving(old, dies && merged) }
    }

    /// `value`, which the builder made of `parts`, with their cost and its own.
    fn made_of(&self, value: Value, parts: &[Built]) -> Built {
        let is_made = self.cx.is_new(value)
            && self.cx.op(value).is_inst()
            && parts.iter().all(|part| part.value != value);
        let own = Cost {
            casts: i32::from(is_made && self.cx.op(value).is_cast()),
            instructions: i32::from(is_made),
        };
        Built { value, cost: parts.iter().fold(own, |cost, part| cost + part.cost) }
    }

    fn with_constant(&mut self, op: Op, x: Built, constant: u128) -> Built {
        let value = self.cx.binary_int(op, x.value, constant);
        // The builder may merge the operation with the one that it made for `x`.
        let is_merged = self.cx.is_new(x.value)
            && self.cx.op(value) == self.cx.op(x.value)
            && self.cx.op(value) == op
            && self.cx.arg(value, 0) != x.value;
        if is_merged { Built { value, ..x } } else { self.made_of(value, &[x]) }
    }
}
