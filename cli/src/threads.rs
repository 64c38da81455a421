//! Numbered tasks, shared out among threads.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use indicatif::ProgressBar;

/// The number of threads that was asked for, or else one for each core.
pub fn count(asked: Option<NonZeroUsize>) -> usize {
    asked.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

/// What `work` makes of each item, in order. Several items get a progress bar on a terminal.
pub fn map<T: Sync, R: Send>(
    items: &[T],
    threads: Option<NonZeroUsize>,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let progress = match items.len() {
        0 | 1 => ProgressBar::hidden(),
        len => ProgressBar::new(len as u64),
    };
    let shares = share_out(count(threads), items.len(), |tasks| {
        let results = tasks.map(|task| (task, work(&items[task])));
        results.inspect(|_| progress.inc(1)).collect::<Vec<_>>()
    });
    progress.finish_and_clear();
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_by_key(|&(task, _)| task);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Runs `work` on up to `threads` threads, this one included, and gives what each returns.
///
/// Each draws tasks from `0..count`, in rising order, until none is left. No two get the same one.
pub fn share_out<T: Send>(
    threads: usize,
    count: usize,
    work: impl Fn(&mut dyn Iterator<Item = usize>) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let draw = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&task| task < count);
    let work = || work(&mut std::iter::from_fn(draw));
    if threads.min(count) <= 1 {
        return vec![work()];
    }
    thread::scope(|scope| {
        let core = Core::present();
        let help = move || {
            core.leave();
            work()
        };
        // If a thread cannot start, the others do its share.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, help).ok();
        let helpers: Vec<_> = (1..threads.min(count)).map_while(spawn).collect();
        thread::yield_now();
        let others = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        std::iter::once(work()).chain(others).collect()
    })
}

/// The core that a thread runs on.
///
/// In a virtual machine, Linux often queues a new thread behind its parent while another core
/// sleeps, and puts that right only after some milliseconds, which is most of a run. So the parent
/// gives way once, and a thread that finds itself on the parent's core moves.
#[derive(Clone, Copy)]
struct Core(#[cfg(target_os = "linux")] usize);

#[cfg(target_os = "linux")]
impl Core {
    fn present() -> Self {
        Self(rustix::thread::sched_getcpu())
    }

    /// Moves this thread off the core, if it is there and may run elsewhere, and leaves it free.
    fn leave(self) {
        use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
        if Self::present().0 == self.0
            && self.0 < CpuSet::MAX_CPU
            && let Ok(allowed) = sched_getaffinity(None)
        {
            let mut others = allowed;
            others.unset(self.0);
            _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl Core {
    fn present() -> Self {
        Self()
    }

    fn leave(self) {}
}
