//! A fold that has been cut out, and the places where it was found.

use std::collections::hash_map::Entry;

use castopt_ir::text::module_text;
use castopt_ir::{Constant, Function, Op, Type, Value};
use castopt_passes::{Fold, Optimizer, Options};
use castopt_verify::reduce::{Uses, generalize};
use rustc_hash::FxHashMap;

/// How many places of a fold are kept.
pub const MAX_PLACES: usize = 3;

/// What tells a fold from the others in a small function, however that is edited.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Root {
    pub rule: &'static str,
    op: Op,
    /// Absent for a type that lives in its function's pool.
    ty: Option<Type>,
    /// The opcode of what takes its place, if the fold has made that. Without this, a fold that
    /// rests on a fact would be reduced to a poorer one that does not.
    result: Option<Op>,
}

impl Root {
    /// That of each of the `folds` that have made `folded` of `function`.
    pub fn of_each(
        function: &Function,
        folded: &Function,
        folds: &[Fold],
    ) -> impl Iterator<Item = Self> {
        let mut first_new = function.value_count();
        folds.iter().map(move |fold| {
            let ty = Some(folded.ty(fold.before));
            let ty = ty.filter(|&ty| folded.types.get(ty).is_none() && ty.pointee().is_none());
            let made = fold.after.filter(|after| after.as_u32() as usize >= first_new);
            first_new = made.map_or(first_new, |made| made.as_u32() as usize + 1);
            let result = made.map(|made| folded.op(made)).filter(|op| op.is_inst());
            Self { rule: fold.rule.name, op: folded.op(fold.before), ty, result }
        })
    }

    /// If this fold is made in `function`, what folding does to that as a whole.
    pub fn fires(self, optimizer: &mut Optimizer, function: &Function) -> Option<Effect> {
        let mut folded = function.clone();
        let report = optimizer.run(&mut folded);
        let fires = Self::of_each(function, &folded, &report.folds).any(|root| root == self);
        let mut phis = function.all_insts().filter(|&inst| function.op(inst) == Op::Phi);
        fires.then(|| Effect {
            removes_casts: casts(&folded) < casts(function),
            replaces_phi: phis.any(|phi| folded.block_of(phi).is_none()),
        })
    }
}

#[derive(Default)]
pub struct Effect {
    removes_casts: bool,
    replaces_phi: bool,
}

/// A function in which a fold is made.
#[derive(Clone)]
pub struct Cut {
    pub function: Function,
    pub root: Root,
    /// How often it has been found.
    pub count: usize,
    /// The first places.
    pub places: Vec<String>,
}

impl Cut {
    /// The least function that is left of this one, in which the fold is made and gains as before.
    /// If other users are kept, so is a phi that is rewritten.
    pub fn reduce(&self, options: &Options, uses: Uses) -> Self {
        let [mut optimizer, mut analyst] = [(); 2].map(|()| Optimizer::new(options.clone()));
        let whole = self.root.fires(&mut optimizer, &self.function).unwrap_or_default();
        let needs_phi = whole.replaces_phi && uses == Uses::Keep;
        let ranges =
            |function: &Function, values: &[Value]| analyst.ranges(&mut function.clone(), values);
        let function = generalize(self.function.clone(), uses, ranges, |candidate| {
            self.root.fires(&mut optimizer, candidate).is_some_and(|effect| {
                effect.removes_casts >= whole.removes_casts && effect.replaces_phi >= needs_phi
            })
        });
        Self { function, places: self.places.clone(), ..*self }
    }

    pub fn folded(&self, options: &Options) -> Function {
        let mut function = self.function.clone();
        Optimizer::new(options.clone()).run(&mut function);
        function
    }
}

/// Cuts, of which those with the same key have been made one.
#[derive(Default)]
pub struct Merged {
    cuts: Vec<Cut>,
    indices: FxHashMap<(String, Option<Root>), usize>,
}

impl Merged {
    /// Adds a cut. It is the same as another if it has its text, and if asked its root.
    pub fn add(&mut self, cut: Cut, by_root: bool) {
        match self.indices.entry((module_text(&[&cut.function]), by_root.then_some(cut.root))) {
            Entry::Vacant(entry) => {
                entry.insert(self.cuts.len());
                self.cuts.push(cut);
            }
            Entry::Occupied(entry) => {
                let Cut { count, places, .. } = &mut self.cuts[*entry.get()];
                *count += cut.count;
                places.extend(cut.places.into_iter().take(MAX_PLACES - places.len()));
            }
        }
    }

    pub fn into_vec(self) -> Vec<Cut> {
        self.cuts
    }
}

/// A cast that has only moved into a constant expression still counts.
pub fn casts(function: &Function) -> usize {
    let inner = |&value: &Value| match function.constant(value) {
        Some(&Constant::Cast(_, inner)) => Some(inner),
        _ => None,
    };
    let count = |inst| {
        let operands = function.operands(inst).iter();
        let hidden = operands.flat_map(|operand| std::iter::successors(inner(operand), inner));
        usize::from(function.op(inst).is_cast()) + hidden.count()
    };
    function.all_insts().map(count).sum()
}
