//! Where the time of a run goes.

use std::time::{Duration, Instant};

/// A step on the way from one text to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Getting the text.
    Read,
    /// Finding its items.
    Scan,
    /// Parsing them.
    Parse,
    /// Verifying functions.
    Verify,
    /// Changing them.
    Edit,
    /// Making the new text.
    Print,
    /// Handing it over.
    Write,
}

/// Adds up the time spent in each [`Phase`]. The default clock is stopped, and costs nothing.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    lap_start: Option<Instant>,
    spent: [Duration; Phase::Write as usize + 1],
}

impl Clock {
    /// A clock at zero, which runs if `is_running`.
    pub fn new(is_running: bool) -> Self {
        Self { lap_start: is_running.then(Instant::now), ..Self::default() }
    }

    /// A clock for another thread: at zero, and running if this one is.
    pub fn fork(&self) -> Self {
        Self::new(self.lap_start.is_some())
    }

    /// Takes in the times of another clock, which has timed the present lap.
    pub fn join(&mut self, other: &Self) {
        self.spent.iter_mut().zip(other.spent).for_each(|(sum, time)| *sum += time);
        self.lap_start = self.lap_start.map(|_| Instant::now());
    }

    /// Puts the time since the last lap down to `phase`.
    #[inline]
    pub fn lap(&mut self, phase: Phase) {
        if let Some(start) = &mut self.lap_start {
            let now = Instant::now();
            self.spent[phase as usize] += now - std::mem::replace(start, now);
        }
    }

    /// The time put down to a phase.
    pub fn spent(&self, phase: Phase) -> Duration {
        self.spent[phase as usize]
    }
}
