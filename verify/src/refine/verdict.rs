//! What a check concludes.

use std::fmt;

use castopt_ir::{Scalar, Value};

/// Whether one function refines another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It does, for all arguments, poison and undef included.
    Proved(Proof),
    /// It does not, as running both has shown.
    Refuted(Box<Counterexample>),
    /// No input that was tried shows a difference, but there is no proof.
    Tested {
        /// How many inputs were tried.
        inputs: u64,
        /// Why there is no proof.
        reason: String,
    },
    /// The functions use this construct, which is not supported.
    Skipped(String),
}

/// How a refinement was proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    /// By trying every input, of which there are this many.
    Exhaustive(u64),
    /// By SMT.
    Solver,
    /// By pairing blocks and instructions, with induction over loops and SMT where values differ.
    Lockstep,
    /// The two are the same function.
    Identical,
}

/// An input on which the second function does what the first cannot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// The value of each parameter, as people read it.
    pub arguments: Vec<String>,
    /// The lanes of all parameters, as [`Interpreter::run`](crate::Interpreter::run) takes them.
    pub lanes: Vec<Scalar>,
    /// What the first function does.
    pub before: Outcome,
    /// What the second does instead.
    pub after: Outcome,
}

/// What one function does, at the first point where the two differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// A phrase such as `returns 5`.
    pub text: String,
    /// The function's instruction or parameter that it is about, if any.
    pub at: Option<Value>,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (arguments, before, after) =
            (self.arguments.join(", "), &self.before.text, &self.after.text);
        write!(f, "on [{arguments}] the first {before}, the second {after}")
    }
}

/// How the first function ended on the inputs that were tried. Only values put the second to a test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// It returned, and not just poison.
    pub values: u64,
    /// It returned poison in every lane.
    pub poison: u64,
    /// It had undefined behaviour.
    pub undefined: u64,
}

impl Verdict {
    /// `proved`, `refuted`, `tested` or `skipped`.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Proved(_) => "proved",
            Self::Refuted(_) => "refuted",
            Self::Tested { .. } => "tested",
            Self::Skipped(_) => "skipped",
        }
    }

    /// Whether this is [`Verdict::Proved`].
    pub fn is_proved(&self) -> bool {
        matches!(self, Self::Proved(_))
    }

    /// Whether this is [`Verdict::Refuted`].
    pub fn is_refuted(&self) -> bool {
        matches!(self, Self::Refuted(_))
    }
}

/// One line: the word, then the grounds in brackets.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (", self.word())?;
        match self {
            Self::Proved(Proof::Exhaustive(1)) => f.write_str("on its one input"),
            Self::Proved(Proof::Exhaustive(count)) => write!(f, "on all {count} inputs"),
            Self::Proved(Proof::Solver) => f.write_str("by SMT"),
            Self::Proved(Proof::Lockstep) => f.write_str("block by block"),
            Self::Proved(Proof::Identical) => f.write_str("identical"),
            Self::Refuted(example) => example.fmt(f),
            Self::Tested { inputs, reason } => write!(f, "on {inputs} inputs; {reason}"),
            Self::Skipped(construct) => f.write_str(construct),
        }?;
        f.write_str(")")
    }
}
