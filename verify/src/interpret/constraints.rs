//! What attributes and attachments make of a value that breaks them.

use castopt_ir::eval::{self, Stop};
use castopt_ir::{Flags, Function, Promise, Scalar, Type};

use super::State;
use super::compute::Lanes;
use super::memory::Reach;
use crate::lane::Lane;

const NOUNDEF: &str = "a `noundef` value is poison or undef";

/// What one value must keep to.
#[derive(Debug)]
pub(super) struct Constraint {
    pub ty: Type,
    pub flags: Flags,
    pub promise: Promise,
    pub reach: Reach,
}

impl Constraint {
    fn is_broken_by(&self, lane: &Lane) -> bool {
        let Promise { nonnull, align, nofpclass, .. } = self.promise;
        match &lane.scalar {
            Scalar::Null => nonnull,
            Scalar::Int(_) if self.ty.is_ptr() => {
                align > 0 && lane.address().is_some_and(|address| address % align != 0)
            }
            Scalar::Int(x) => !self.promise.admits(x),
            Scalar::Float(x) => {
                nofpclass >> x.class() & 1 == 1 || eval::breaks_fast_math(self.flags, &lane.scalar)
            }
            Scalar::Poison | Scalar::Undef => false,
        }
    }
}

impl State<'_> {
    /// A value after its fast-math flags and all that is promised of it.
    pub(super) fn constrain(
        &mut self,
        function: &Function,
        constraint: &Constraint,
        lanes: &[Lane],
    ) -> Result<Lanes, Stop> {
        let (promise, mut lanes) = (&constraint.promise, Lanes::from(lanes));
        if promise.noundef && lanes.iter().any(Lane::is_undef) {
            lanes = self.require_defined(function, &lanes, NOUNDEF)?;
        }
        for lane in &mut lanes {
            // Undef could be a value that the promise rules out, and a NaN that was not chosen
            // could be of the other kind.
            let splits_nans = (promise.nofpclass & 3).is_power_of_two() && !self.exact_nans;
            self.choices.incomplete |= lane.is_undef() || splits_nans && lane.is_loose_nan();
            if constraint.is_broken_by(lane) {
                *lane = Lane::POISON;
            }
            self.loosen_zero(constraint.flags, lane);
        }
        if promise.noundef {
            self.require_defined(function, &lanes, NOUNDEF)?;
        }
        for lane in lanes.iter().filter(|_| constraint.ty.is_ptr()) {
            let unless_null =
                if lane.scalar == Scalar::Null { 0 } else { promise.dereferenceable_or_null };
            let length = promise.dereferenceable.max(unless_null);
            if length > 0 && self.memory.bounds(lane, constraint.reach, length).is_err() {
                return Err(Stop::Undefined("the pointer is not `dereferenceable`"));
            }
        }
        Ok(lanes)
    }
}
