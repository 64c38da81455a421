//! The interpreter: runs a function's steps on the evaluation that constant folding uses.

mod bulk;
mod bytes;
mod calls;
mod choices;
mod code;
mod compute;
mod constraints;
mod frame;
mod globals;
mod memory;
mod pointers;
mod steps;

use castopt_ir::{Function, Scalar, Type, Value};
use rustc_hash::FxHashMap;

pub(crate) use bytes::Byte;
pub(crate) use calls::Call;
pub(crate) use choices::Choices;
pub(crate) use memory::{ARGUMENT_SIZE, Outside, PoisonWrites, argument_object};

use crate::lane::{self, Lane};
use crate::shape;
use code::Code;
use compute::{Lanes, Thunk};
use frame::{Exit, Frame};
use memory::Memory;

/// Calls nest at most this deep.
const MAX_DEPTH: usize = 100_000;
/// The frames of all running functions hold at most this many lanes.
const MAX_STACK_LANES: usize = 1 << 23;

const BAD_POINTER: &str = "the pointer is poison or undef";

/// Why a run gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The program did something that has no meaning.
    #[error("undefined behaviour: {0}")]
    Undefined(&'static str),
    /// The interpreter does not model this construct.
    #[error("not supported: {0}")]
    Unsupported(String),
    /// The run used up its steps, its stack or its memory.
    #[error("stopped at the limit on {0}")]
    Limit(&'static str),
}

/// The end of a run that gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Halt {
    /// Why it ended.
    pub cause: Cause,
    /// The function that was running: 0 for the first, else one more than its index in `callees`.
    pub function: usize,
    /// The instruction, parameter or constant of that function at which it ended.
    pub at: Value,
}

/// Everything that a run changes, apart from its frames.
#[derive(Debug, Default)]
pub(crate) struct State<'a> {
    pub choices: Choices,
    /// The steps that are left.
    pub fuel: u64,
    /// Whether the bits of each NaN that arithmetic makes are chosen, for code that looks at them.
    pub exact_nans: bool,
    /// Whether an undef that leaves the program is given a value.
    pub settles_undef: bool,
    /// Whether outside functions read and write the memory that their effects allow them to, and
    /// at times unwind from an `invoke`.
    pub calls_have_effects: bool,
    /// Whether the last `invoke` has unwound.
    is_unwinding: bool,
    calls: Vec<Call>,
    memory: Memory<'a>,
    thunks: Vec<Thunk>,
}

/// All that one run showed to the world outside.
#[derive(Clone, Debug)]
pub(crate) struct Behaviour {
    pub end: Result<Lanes, Box<Halt>>,
    pub calls: Vec<Call>,
    pub memory: Outside,
    pub poison: PoisonWrites,
}

/// A function made ready to run any number of times.
///
/// Arguments and results are flat lists of lanes, as [`lane_types`](crate::lane_types) orders
/// them. A pointer is `Scalar::Null` or the `Scalar::Int` of its bits. Where LangRef leaves a
/// choice, such as the value of undef, the interpreter takes zero.
///
/// ```
/// use castopt_ir::{Builder, Int, Type};
/// use castopt_verify::Interpreter;
///
/// let mut b = Builder::new("widen", Type::I32);
/// let x = b.param(Type::I8);
/// let wide = b.zext(x, Type::I32)?;
/// b.ret(wide)?;
///
/// let result = Interpreter::new(&b.finish()?).run(&[Int::signed(8, -1).into()]);
/// assert_eq!(result, Ok(vec![Int::new(32, 255).into()]));
/// # Ok::<(), castopt_ir::BuildError>(())
/// ```
#[derive(Debug)]
pub struct Interpreter<'a> {
    /// The function and those that it can reach, each with its number for a [`Halt`].
    codes: Vec<(Code<'a>, usize)>,
    /// The index in `codes` of the function at each address.
    addresses: FxHashMap<u64, usize>,
    /// The first function's frame, kept from one run to the next.
    lanes: Vec<Lane>,
    step_limit: u64,
    pub(crate) state: State<'a>,
}

impl<'a> Interpreter<'a> {
    /// The steps that a run may take unless [`Interpreter::with_step_limit`] says otherwise.
    pub const DEFAULT_STEP_LIMIT: u64 = 1_000_000_000;

    /// Prepares `function`, which must be valid.
    pub fn new(function: &'a Function) -> Self {
        Self::with_callees(function, &[])
    }

    /// Prepares `function`, which may call those of `callees`.
    pub fn with_callees(function: &'a Function, callees: &'a [Function]) -> Self {
        let mut unseen: FxHashMap<_, _> = callees.iter().map(Function::name).zip(0..).collect();
        let (mut state, mut addresses) = (State::default(), FxHashMap::default());
        let globals = &mut state.memory.globals;
        let mut codes = vec![(Code::new(function, globals), 0)];
        while let Some((address, name)) = globals.unseen.pop() {
            if let Some(index) = unseen.remove(&name[..]) {
                addresses.insert(address, codes.len());
                codes.push((Code::new(&callees[index], globals), index + 1));
            }
        }
        let (lanes, step_limit) = (codes[0].0.frame.clone(), Self::DEFAULT_STEP_LIMIT);
        Self { codes, addresses, lanes, step_limit, state }
    }

    /// Stops each run after about this many instructions.
    pub fn with_step_limit(self, step_limit: u64) -> Self {
        Self { step_limit, ..self }
    }

    /// The instructions that the last run took, phis aside.
    pub fn steps(&self) -> u64 {
        self.step_limit - self.state.fuel
    }

    /// Runs the function, with no memory but its `alloca`s and the variables that its module
    /// defines, and no functions but its callees.
    ///
    /// # Panics
    /// If `arguments` are not the lanes of the parameters.
    pub fn run(&mut self, arguments: &[Scalar]) -> Result<Vec<Scalar>, Halt> {
        if let Some(types) = shape::parameter_lanes(self.codes[0].0.function) {
            assert_eq!(arguments.len(), types.len(), "there is one argument for each lane");
        }
        let arguments: Vec<Lane> = arguments.iter().cloned().map(Lane::new).collect();
        self.state.choices.reset(None);
        let lanes = self.behave(&arguments, None).end.map_err(|halt| *halt)?;
        Ok(lanes.into_iter().map(|lane| lane.scalar).collect())
    }

    /// As [`Interpreter::run`], if there is a result and LangRef allows no other, as when comparing
    /// with native code. Its lanes may still be poison or undef.
    pub fn run_determined(&mut self, arguments: &[Scalar]) -> Option<Vec<Scalar>> {
        self.state.exact_nans = true;
        let result = self.run(arguments).ok();
        self.state.exact_nans = false;
        result.filter(|_| self.state.choices.combinations() == 1 && !self.state.choices.incomplete)
    }

    /// A result of [`Interpreter::run`] as people read it: `7`, `2.5`, `<1, poison>`.
    pub fn show(&self, result: &[Scalar]) -> String {
        let lanes: Vec<Lane> = result.iter().cloned().map(Lane::new).collect();
        lane::show(self.result_types(), &lanes)
    }

    pub(crate) fn result_types(&self) -> &[Type] {
        &self.codes[0].0.result_types
    }

    /// The function and those that it can reach.
    pub(crate) fn functions(&self) -> impl Iterator<Item = &'a Function> + Clone {
        self.codes.iter().map(|(code, _)| code.function)
    }

    /// Runs with the present choices. With a seed, there is a world outside that it decides.
    pub(crate) fn behave(&mut self, arguments: &[Lane], seed: Option<u64>) -> Behaviour {
        self.state.fuel = self.step_limit;
        self.state.thunks.clear();
        self.state.memory.reset(seed);
        let mut lanes = std::mem::take(&mut self.lanes);
        lanes.iter_mut().zip(arguments).for_each(|(lane, argument)| lane.clone_from(argument));
        let (mut frame, mut callers) = (Frame::new(0, lanes), Vec::new());
        let end = self.execute(&mut frame, &mut callers).map_err(|cause| {
            let (code, function) = &self.codes[frame.code];
            Box::new(Halt { cause, function: *function, at: code.steps[frame.next - 1].value })
        });
        self.lanes = callers.into_iter().next().unwrap_or(frame).lanes;
        self.state.choices.incomplete |= self.state.memory.guessed_undef;
        let memory = self.state.memory.outside.take().unwrap_or_default();
        let poison = std::mem::take(&mut self.state.memory.poison);
        Behaviour { end, calls: std::mem::take(&mut self.state.calls), memory, poison }
    }

    fn execute(&mut self, frame: &mut Frame, callers: &mut Vec<Frame>) -> Result<Lanes, Cause> {
        let mut stack_lanes = 0;
        loop {
            let code = &self.codes[frame.code].0;
            match frame.resume(code, &mut self.state)? {
                Exit::Return(lanes) => {
                    let Some(caller) = callers.pop() else {
                        return frame.export(code, &mut self.state, &lanes);
                    };
                    let done = std::mem::replace(frame, caller);
                    stack_lanes -= done.lanes.len();
                    done.release(&mut self.state);
                    frame.finish_call(&self.codes[frame.code].0, lanes);
                }
                Exit::Call(address) => match address.and_then(|at| self.addresses.get(&at)) {
                    None => frame.call_outside(code, &mut self.state)?,
                    Some(&index) => {
                        let callee = frame.enter(code, index, &self.codes[index].0)?;
                        stack_lanes += callee.lanes.len();
                        if callers.len() == MAX_DEPTH || stack_lanes > MAX_STACK_LANES {
                            return Err(Cause::Limit("nested calls"));
                        }
                        callers.push(std::mem::replace(frame, callee));
                    }
                },
            }
        }
    }
}
