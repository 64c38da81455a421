//! One running function, and what each step does to it.

use castopt_ir::eval::{self, Stop};
use castopt_ir::{Family, Int, Op, Scalar};
use smallvec::SmallVec;

use super::code::Code;
use super::compute::Lanes;
use super::steps::{Action, Edge, Slot, Step};
use super::{BAD_POINTER, Call, Cause, State};
use crate::lane::{Lane, Tag};
use crate::shape;

/// Why a function has stopped running its own steps.
pub(super) enum Exit {
    Return(Lanes),
    /// With the callee's address.
    Call(Option<u64>),
}

pub(super) struct Frame {
    /// The index of the function's code.
    pub code: usize,
    /// The index of the step after the one that is running.
    pub next: usize,
    pub lanes: Vec<Lane>,
    /// The function's `alloca`s.
    locals: Vec<u32>,
}

/// The cause of a halt at `step`.
#[cold]
fn cause(code: &Code, step: &Step, stop: Stop) -> Cause {
    let (function, op) = (code.function, code.function.op(step.value));
    let from = function.operands(step.value).first().map(|&operand| function.ty(operand));
    Cause::Unsupported(match (stop, op, from) {
        (Stop::Undefined(reason), ..) => return Cause::Undefined(reason),
        (_, op, _) if matches!(op.family(), Family::Memory(_)) => {
            "memory whose contents the module does not give".to_owned()
        }
        (_, Op::Call | Op::Ret, _) | (_, _, None) => {
            "a value that depends on the target".to_owned()
        }
        (_, _, Some(from)) => {
            let to = if op.is_cast() {
                format!(" to `{}`", function.ty(step.value))
            } else {
                String::new()
            };
            format!("`{op}` of this `{from}`{to}, which depends on the target")
        }
    })
}

impl Frame {
    pub fn new(code: usize, lanes: Vec<Lane>) -> Self {
        Self { code, next: 0, lanes, locals: Vec::new() }
    }

    #[inline]
    fn get(&self, slot: Slot) -> &[Lane] {
        &self.lanes[slot.range()]
    }

    #[inline]
    fn int(&self, slot: Slot) -> Option<&Int> {
        self.lanes[slot.start as usize].scalar.int()
    }

    fn operands(&self, step: &Step) -> SmallVec<[&[Lane]; 3]> {
        step.operands.iter().map(|&slot| self.get(slot)).collect()
    }

    /// Sets a value to `lanes`, or to their one lane throughout.
    fn set(&mut self, slot: Slot, lanes: &[Lane]) {
        let places = self.lanes[slot.range()].iter_mut();
        places.zip(lanes.iter().cycle()).for_each(|(place, lane)| place.clone_from(lane));
    }

    /// Runs until the function returns or calls.
    pub fn resume(&mut self, code: &Code, state: &mut State) -> Result<Exit, Cause> {
        loop {
            let step = &code.steps[self.next];
            self.next += 1;
            state.fuel = state.fuel.checked_sub(1).ok_or(Cause::Limit("steps"))?;
            let operands = &step.operands[..];
            let two_ints = || self.int(operands[0]).zip(self.int(operands[1]));
            let scalar = match &step.action {
                Action::IntBinary(operation) if let Some((a, b)) = two_ints() => {
                    eval::int_binary(operation.inst, a, b)
                        .map_err(|stop| cause(code, step, stop))?
                }
                Action::IntCompare(operation, predicate) if let Some((a, b)) = two_ints() => {
                    eval::int_compare(*predicate, operation.inst.flags, a, b)
                }
                Action::IntCast(operation) if let Some(x) = self.int(operands[0]) => {
                    eval::int_cast(operation.inst, x)
                }
                Action::Select(_) if let Some(condition) = self.int(operands[0]) => {
                    let chosen = operands[1 + usize::from(condition.is_zero())];
                    self.lanes[step.result.start as usize] =
                        self.lanes[chosen.start as usize].clone();
                    continue;
                }
                Action::Jump(edge) => {
                    self.follow(code, edge);
                    continue;
                }
                Action::Branch(edges) if let Some(condition) = self.int(operands[0]) => {
                    self.follow(code, &edges[usize::from(condition.is_zero())]);
                    continue;
                }
                _ => match self.perform(code, step, state)? {
                    Some(exit) => return Ok(exit),
                    None => continue,
                },
            };
            self.lanes[step.result.start as usize] = Lane::new(scalar);
        }
    }

    #[inline]
    fn follow(&mut self, code: &Code, edge: &Edge) {
        self.next = code.start(edge);
        let read = |frame: &Self, from: u32| frame.lanes[from as usize].clone();
        if edge.overlaps {
            let lanes: SmallVec<[Lane; 8]> =
                edge.moves.iter().map(|step| read(self, step.0)).collect();
            edge.moves
                .iter()
                .zip(lanes)
                .for_each(|(step, lane)| self.lanes[step.1 as usize] = lane);
        } else {
            edge.moves.iter().for_each(|&(from, to)| self.lanes[to as usize] = read(self, from));
        }
    }

    /// Any step, on any operands.
    #[inline(never)]
    fn perform(
        &mut self,
        code: &Code,
        step: &Step,
        state: &mut State,
    ) -> Result<Option<Exit>, Cause> {
        let halt = |stop| cause(code, step, stop);
        // A step on many lanes counts as several.
        state.fuel = state.fuel.saturating_sub(u64::from(step.result.len / 4));
        let lanes = match &step.action {
            Action::Unsupported(construct) => {
                return Err(Cause::Unsupported(construct.to_string()));
            }
            Action::Call => return Ok(Some(Exit::Call(self.get(step.operands[0])[0].address()))),
            Action::Return => {
                let lanes = step.operands.first().map_or(&[][..], |&slot| self.get(slot));
                return Ok(Some(Exit::Return(lanes.into())));
            }
            Action::Catch(edge) => {
                if std::mem::take(&mut state.is_unwinding) {
                    self.follow(code, edge);
                }
                return Ok(None);
            }
            Action::Branch(_) | Action::Switch(..) => {
                let edge = self.choose_edge(code, step, state).map_err(halt)?;
                self.follow(code, edge);
                return Ok(None);
            }
            &Action::Alloca { size, align } => {
                let count = self.alloca_count(code, step, state).map_err(halt)?;
                let (layout, ty) = (shape::layout(code.function), code.function.ty(step.value));
                let size = size.saturating_mul(count);
                let pointer = state.memory.allocate(layout, ty, size, align);
                let pointer = pointer.ok_or(Cause::Limit("memory"))?;
                state.fuel = state.fuel.saturating_sub(size / 64);
                if let Tag::Local(index) = pointer.tag {
                    self.locals.push(index);
                }
                smallvec::smallvec![pointer]
            }
            Action::Bulk(bulk) => {
                state.bulk(code.function, **bulk, &self.operands(step), halt)?;
                return Ok(None);
            }
            _ => self.value(code, step, state).map_err(halt)?,
        };
        self.set(step.result, &lanes);
        Ok(None)
    }

    /// The lanes of a step that goes on to the next.
    fn value(&self, code: &Code, step: &Step, state: &mut State) -> Result<Lanes, Stop> {
        let (function, operands) = (code.function, self.operands(step));
        let layout = shape::layout(function);
        match &step.action {
            Action::IntBinary(operation)
            | Action::IntCompare(operation, _)
            | Action::IntCast(operation)
            | Action::Select(operation)
            | Action::Compute(operation) => return state.compute(function, operation, &operands),
            Action::Constrain(constraint) => {
                return state.constrain(function, constraint, operands[0]);
            }
            Action::ExtractValue(member) => return Ok(operands[0][member.clone()].into()),
            Action::InsertValue(member) => {
                state.choices.incomplete |=
                    operands[..2].iter().all(|lanes| lanes.iter().any(Lane::is_deferred));
                let mut lanes: Lanes = operands[0].into();
                lanes[member.clone()].clone_from_slice(operands[1]);
                return Ok(lanes);
            }
            Action::Load(access) => {
                let pointer = state.require_defined(function, operands[0], BAD_POINTER)?;
                return state.memory.load(layout, access, &pointer[0]);
            }
            Action::Store(access) => {
                let pointer = state.require_defined(function, operands[1], BAD_POINTER)?;
                // Memory holds one value, where each load might have seen another.
                state.choices.incomplete |= operands[0].iter().any(Lane::is_deferred);
                let lanes = state.recompute(function, operands[0])?;
                state.memory.store(layout, access, &pointer[0], &lanes)?;
            }
            Action::Volatile if state.memory.outside.is_none() => {}
            Action::Volatile => state.show(function, step.value, &operands)?,
            Action::Land => return state.exception(function, step.value),
            // The caller's handler is shown the exception, and nothing that follows is compared.
            Action::Resume => {
                state.show(function, step.value, &operands)?;
                return Err(Stop::Undefined("the function has unwound"));
            }
            Action::Lifetime { starts } => {
                if let Some([Lane { tag: Tag::Local(index), .. }]) = operands.last() {
                    state.memory.set_live(*index, *starts);
                }
            }
            Action::Assume => {
                const BROKEN: &str = "the assumption does not hold";
                if state.require_defined(function, operands[0], BROKEN)?[0].scalar != true.into() {
                    return Err(Stop::Undefined(BROKEN));
                }
            }
            Action::Undefined(reason) => return Err(Stop::Undefined(reason)),
            _ => unreachable!("the other steps are done by the caller"),
        }
        Ok(Lanes::new())
    }

    fn choose_edge<'s>(
        &self,
        code: &Code,
        step: &'s Step,
        state: &mut State,
    ) -> Result<&'s Edge, Stop> {
        let condition = self.get(step.operands[0]);
        let condition =
            state.require_defined(code.function, condition, "branch on poison or undef")?;
        match (&step.action, &condition[0].scalar) {
            (Action::Branch(edges), Scalar::Int(bit)) => Ok(&edges[usize::from(bit.is_zero())]),
            (Action::Switch(cases, edges), Scalar::Int(int)) => {
                Ok(&edges[cases.get(int).copied().unwrap_or(0)])
            }
            _ => Err(Stop::Unknown),
        }
    }

    fn alloca_count(&self, code: &Code, step: &Step, state: &mut State) -> Result<u64, Stop> {
        let Some(&count) = step.operands.first() else { return Ok(1) };
        let reason = "the count is poison or undef";
        let count = state.require_defined(code.function, self.get(count), reason)?;
        Ok(count[0].scalar.int().and_then(Int::to_u64).unwrap_or(u64::MAX))
    }

    fn current<'c>(&self, code: &'c Code) -> &'c Step {
        &code.steps[self.next - 1]
    }

    /// The result of the outermost function, as the world outside sees it.
    pub fn export(&self, code: &Code, state: &mut State, lanes: &[Lane]) -> Result<Lanes, Cause> {
        let exported = state.export(code.function, code.function.result_type(), lanes);
        exported.map_err(|stop| cause(code, self.current(code), stop))
    }

    /// Runs the present call, whose callee has no body.
    pub fn call_outside(&mut self, code: &Code, state: &mut State) -> Result<(), Cause> {
        let step = self.current(code);
        let name = shape::symbol(code.function, code.function.operands(step.value)[0]);
        let callee =
            name.map_or("a pointer".into(), |name| format!("@{}", String::from_utf8_lossy(name)));
        let Some(seed) = state.memory.outside.as_ref().map(|outside| outside.seed) else {
            return Err(Cause::Unsupported(format!("a call to {callee}, which has no body here")));
        };
        let call = Call { callee, operands: Vec::new(), memory: None };
        let lanes = state.call_outside(code.function, step.value, call, &self.operands(step), seed);
        self.finish_call(code, lanes.map_err(|stop| cause(code, step, stop))?);
        Ok(())
    }

    /// The frame for the present call of `callee`, whose index is `index`.
    pub fn enter(&self, code: &Code, index: usize, callee: &Code) -> Result<Self, Cause> {
        let (step, caller, target) = (self.current(code), code.function, callee.function);
        let (arguments, params) = (caller.call_args(step.value), target.params());
        let alike = |mine, theirs| shape::alike((caller, mine), (target, theirs));
        let fits = (arguments.len() == params.len()
            || target.attributes.variadic && arguments.len() > params.len())
            && alike(caller.ty(step.value), target.result_type())
            && arguments.iter().zip(params).all(|(&a, &p)| alike(caller.ty(a), target.ty(p)));
        if !fits {
            return Err(Cause::Undefined("the call does not fit the callee's type"));
        }
        let mut lanes = callee.frame.clone();
        let passed = step.operands[1..][..params.len()].iter().flat_map(|&slot| self.get(slot));
        lanes.iter_mut().zip(passed).for_each(|(lane, argument)| lane.clone_from(argument));
        Ok(Self::new(index, lanes))
    }

    /// Gives the present call its result.
    pub fn finish_call(&mut self, code: &Code, lanes: Lanes) {
        self.set(self.current(code).result, &lanes);
    }

    /// Ends the lifetimes of the function's `alloca`s.
    pub fn release(self, state: &mut State) {
        self.locals.into_iter().for_each(|index| state.memory.set_live(index, false));
    }
}
