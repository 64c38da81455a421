//! Finds the cast pairs that would fold, were it not for other users of the inner cast.
//!
//! Rules give up on many of these early, and so leave no word in the report.

use std::sync::{Mutex, PoisonError};

use castopt_ir::{Function, Inst, Op, Type, Value};
use castopt_passes::{Declined, Optimizer, Options, Reason};
use rustc_hash::{FxHashMap, FxHashSet};

/// A source type and two casts.
type Pair = (Type, [Inst; 2]);

/// Tries pairs by themselves, each kind once.
pub struct SharedCasts {
    options: Options,
    folds_alone: Mutex<FxHashMap<Pair, bool>>,
}

impl SharedCasts {
    pub fn new(options: &Options) -> Self {
        let options = Options { rules: options.rules, ..Options::default() };
        Self { options, folds_alone: Mutex::default() }
    }

    /// The pairs of `known`, and those of a folded function that it lacks.
    pub fn complete(&self, function: &Function, known: &[Declined]) -> Vec<Declined> {
        let mut uses = vec![0u32; function.value_count()];
        for operand in function.all_insts().flat_map(|inst| function.operands(inst)) {
            uses[operand.as_u32() as usize] += 1;
        }
        let told: FxHashSet<_> = known.iter().map(|declined| declined.inst).collect();
        let is_held_back = |&outer: &Value| {
            let inner = function.operands(outer)[0];
            function.op(inner).is_cast()
                && uses[inner.as_u32() as usize] > 1
                && !told.contains(&outer)
                && self.would_fold(function, [inner, outer])
        };
        let casts = function.all_insts().filter(|&inst| function.op(inst).is_cast());
        let more =
            casts.filter(is_held_back).map(|inst| Declined { inst, reason: Reason::OtherUsers });
        known.iter().copied().chain(more).collect()
    }

    fn would_fold(&self, function: &Function, casts: [Value; 2]) -> bool {
        // A pointee belongs to its function, and no reason rests on one.
        let opaque =
            |ty: Type| ty.address_space().map_or(ty, |space| ty.with_element(Type::ptr(space)));
        let source = opaque(function.ty(function.operands(casts[0])[0]));
        let casts = casts.map(|cast| function.inst(cast));
        let casts = casts.map(|cast| Inst::new(cast.op, opaque(cast.ty)).with_flags(cast.flags));
        let mut known = self.folds_alone.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry((source, casts)).or_insert_with(|| {
            let mut alone = Function::new("pair", casts[1].ty);
            (alone.layout, alone.dialect) = (function.layout.clone(), function.dialect);
            let (mut value, entry) = (alone.add_param(source), alone.add_block());
            for inst in casts.into_iter().chain([Inst::new(Op::Ret, Type::VOID)]) {
                value = alone.add_inst(inst, &[value]);
                alone.append(entry, value);
            }
            Optimizer::new(self.options.clone()).run(&mut alone).rewrites() > 0
        })
    }
}
