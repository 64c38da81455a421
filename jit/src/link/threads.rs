//! Thread-local variables, of which each thread gets a copy when it first asks.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::Memory;

/// The copies of one variable. They go with the code and not with their thread, since a handler
/// that runs at exit may still read them.
#[derive(Default)]
pub(crate) struct Copies {
    /// The first value, which no code can name. It is set once its addresses are known.
    pub original: OnceLock<Memory>,
    /// By the place of a thread, which a later one may take, its number and its copy.
    threads: Mutex<FxHashMap<usize, (u64, Memory)>>,
}

impl Copies {
    /// The address of the calling thread's copy.
    pub extern "C" fn own(&self) -> usize {
        let (place, number) = this_thread();
        let mut threads = self.threads.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, copy)) = threads.get(&place).filter(|(owner, _)| *owner == number) {
            return copy.address;
        }
        let copy = self.original.wait().duplicate().expect("a thread has no memory left");
        threads.entry(place).insert_entry((number, copy)).get().1.address
    }
}

/// An address that no other running thread has, and a number that no other has ever had.
fn this_thread() -> (usize, u64) {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: Cell<Option<u64>> = const { Cell::new(None) });
    NUMBER.with(|cell| {
        let number = cell.get().unwrap_or_else(|| COUNT.fetch_add(1, Ordering::Relaxed));
        cell.set(Some(number));
        (std::ptr::from_ref(cell).addr(), number)
    })
}
