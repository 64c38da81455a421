//! Finds, for each fold in a function, instructions near it that are enough for it.

use std::collections::VecDeque;

use castopt_ir::{Cfg, Function, Marks, Op, Value};
use castopt_passes::{Fold, Optimizer};
use castopt_verify::reduce::Cutter;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fold::{Cut, Root};
use crate::terminal::printable;

/// How far a cut reaches from its root.
struct Reach {
    /// The most steps, where one to an instruction that folding has changed is free.
    steps: u32,
    /// The most instructions.
    size: usize,
    users: Users,
    /// Whether the loop around the root is kept, as a fold that hoists it needs.
    in_loop: bool,
}

/// Which users of a value are followed, besides its operands.
#[derive(PartialEq)]
enum Users {
    None,
    Changed,
    All,
}

/// Each is tried if those before it do not repeat the fold. Most folds need only the first.
const REACHES: [Reach; 7] = [
    Reach { steps: 0, size: 8, users: Users::None, in_loop: false },
    Reach { steps: 1, size: 16, users: Users::None, in_loop: false },
    Reach { steps: 1, size: 32, users: Users::Changed, in_loop: false },
    Reach { steps: 0, size: 8, users: Users::None, in_loop: true },
    Reach { steps: 4, size: 48, users: Users::Changed, in_loop: true },
    Reach { steps: 3, size: 64, users: Users::All, in_loop: true },
    Reach { steps: 8, size: 160, users: Users::All, in_loop: true },
];

/// How many users of a value are followed, before it and after it.
const MAX_USERS: usize = 8;

/// For each fold that `optimizer` would make in a function of `file`, its cut if it has one.
pub fn cut_folds(
    optimizer: &mut Optimizer,
    function: &Function,
    cfg: &Cfg,
    file: &str,
) -> Vec<Option<Cut>> {
    let mut folded = function.clone();
    let mut folds = optimizer.run(&mut folded).folds.clone();
    // Clearing dead code away is no fold.
    folds.retain(|fold| fold.after.is_some() || folded.op(fold.before) == Op::Store);
    if folds.is_empty() {
        return Vec::new();
    }
    let near = Near { function, folded: &folded, cutter: Cutter::new(function, cfg) };
    // A new instruction has the span of the one that it stands for.
    let written: FxHashMap<_, _> =
        function.all_insts().filter_map(|inst| Some((function.span(inst)?.start, inst))).collect();
    let name = String::from_utf8_lossy(function.name());
    let name = printable(&name[..name.floor_char_boundary(200)]);
    let cut = |(fold, root): (&Fold, Root)| {
        let start = folded.span(fold.before)?.start;
        let seeds = [*written.get(&start)?].into_iter().chain(near.reused(fold));
        let mut cuts = near.cuts(seeds.collect());
        let function = cuts.find(|cut| root.fires(optimizer, cut).is_some())?;
        let place = format!("{file}:{} in @{name}", folded.source()?.locate(start));
        Some(Cut { function, root, count: 1, places: vec![place] })
    };
    folds.iter().zip(Root::of_each(function, &folded, &folds)).map(cut).collect()
}

struct Near<'a> {
    function: &'a Function,
    folded: &'a Function,
    cutter: Cutter<'a>,
}

impl Near<'_> {
    /// The old cast that a fold has put in its root's place, which need be no operand of it.
    fn reused(&self, fold: &Fold) -> Option<Value> {
        let is_old = |value: &Value| (value.as_u32() as usize) < self.function.value_count();
        fold.after.filter(is_old).filter(|&after| self.function.op(after).is_cast())
    }

    fn is_changed(&self, inst: Value) -> bool {
        self.folded.block_of(inst).is_none() || self.folded.marks(inst).contains(Marks::EDITED)
    }

    /// Ever larger cuts around `seeds`.
    fn cuts(&self, seeds: Vec<Value>) -> impl Iterator<Item = Function> {
        let mut last = (Vec::new(), false);
        REACHES.iter().filter_map(move |reach| {
            let next = (self.within(reach, &seeds), reach.in_loop);
            (std::mem::replace(&mut last, next) != last)
                .then(|| self.cutter.cut(&last.0, last.1))?
        })
    }

    /// The instructions that `reach` takes in, the nearest first.
    fn within(&self, reach: &Reach, seeds: &[Value]) -> Vec<Value> {
        let mut queue: VecDeque<_> = seeds.iter().map(|&seed| (seed, 0)).collect();
        let (mut kept, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some((value, steps)) = queue.pop_front().filter(|_| kept.len() < reach.size) {
            let is_kept = self.cutter.can_keep(value);
            if !seen.insert(value) || matches!(self.function.op(value), Op::Label | Op::Const) {
                continue;
            }
            kept.extend(is_kept.then_some(value));
            let operands = self.function.operands(value).iter().copied().filter(|_| is_kept);
            let users =
                self.cutter.users(value, seeds[0], MAX_USERS).filter(|&user| match reach.users {
                    Users::None => false,
                    Users::Changed => is_kept && self.is_changed(value) && self.is_changed(user),
                    Users::All => self.cutter.can_keep(user),
                });
            for next in operands.take(4 * MAX_USERS).chain(users) {
                let steps = steps + u32::from(!self.is_changed(next));
                queue.extend((steps <= reach.steps).then_some((next, steps)));
            }
        }
        kept
    }
}
