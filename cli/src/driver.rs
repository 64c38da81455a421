//! Takes the functions of one text through parsing, folding and printing, on all cores.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use castopt_ir::text::{Assembly, Clock, Outline, Output, Phase, Reader, Stretch};
use castopt_ir::{Cfg, Function};
use castopt_passes::{Optimizer, Options};

use crate::destination::Destination;
use crate::files::Input;
use crate::threads::{self, share_out};

/// A text shorter than this is done before a thread has started.
const WORTH_A_THREAD: usize = 48 << 10;

/// As much for the scan, which is quicker.
const WORTH_A_SCANNING_THREAD: usize = 1 << 20;

/// Some text scans faster than other, so each thread gets several stretches.
const STRETCHES_PER_THREAD: usize = 8;

/// How much text is written at a time: enough to fill large pages, and still in cache.
const BATCH: usize = 384 << 10;

/// Has `fold` change each function of a text. Gives the new text, and whatever `fold` has returned
/// in text order; neither depends on the number of threads.
///
/// If there is a destination, the start of the text goes there meanwhile and only the rest is given.
pub fn rewrite<T: Send>(
    input: &Input,
    options: &Options,
    threads: Option<NonZeroUsize>,
    destination: Option<&mut Destination>,
    clock: &mut Clock,
    fold: impl Fn(&mut Optimizer, &mut Function, &mut Cfg) -> Option<T> + Sync,
) -> Result<(Output, Vec<T>)> {
    let is_serial = input.source.bytes().len() < WORTH_A_THREAD || options.max_rewrites.is_some();
    let threads = if is_serial { 1 } else { threads::count(threads) };
    let outline = scan(input, threads)?;
    clock.lap(Phase::Scan);
    let (assembly, destination) =
        (Mutex::new(Assembly::new(&outline)), destination.map(Mutex::new));
    let lock = || assembly.lock().unwrap_or_else(PoisonError::into_inner);
    let shares = share_out(threads, outline.part_count(), |parts| {
        let (mut reader, mut optimizer) = (Reader::new(&outline), Optimizer::new(options.clone()));
        reader.clock = clock.fork();
        let mut results = Vec::new();
        for part in parts {
            let piece = reader.rewrite(part, |function, cfg| {
                results.extend(fold(&mut optimizer, function, cfg).map(|result| (part, result)));
                if function.is_huge() && options.max_rewrites.is_none() {
                    // Printing needs its memory.
                    optimizer = Optimizer::new(options.clone());
                }
            });
            lock().add(part, piece);
            reader.clock.lap(Phase::Print);
            // While one thread writes, the others go on.
            if let Some(Ok(mut destination)) = destination.as_ref().map(Mutex::try_lock) {
                let ready = lock().take(BATCH);
                ready.inspect(|text| destination.start_with(text));
                reader.clock.lap(Phase::Write);
            }
        }
        (results, reader.clock)
    });
    shares.iter().for_each(|(_, other)| clock.join(other));
    let mut results: Vec<_> = shares.into_iter().flat_map(|(results, _)| results).collect();
    results.sort_by_key(|&(part, _)| part);
    let assembly = assembly.into_inner().unwrap_or_else(PoisonError::into_inner);
    let output = assembly.finish().map_err(|error| input.bad(&error))?;
    clock.lap(Phase::Print);
    Ok((output, results.into_iter().map(|(_, result)| result).collect()))
}

fn scan(input: &Input, threads: usize) -> Result<Outline<'_>> {
    let threads = threads.min(input.source.bytes().len() / WORTH_A_SCANNING_THREAD);
    let count = if threads > 1 { threads * STRETCHES_PER_THREAD } else { 0 };
    let shares = share_out(threads, count, |stretches| {
        stretches.map(|index| Stretch::scan(&input.source, index, count)).collect::<Vec<_>>()
    });
    let stretches = shares.into_iter().flatten().collect();
    Outline::scan_with(&input.source, stretches).map_err(|error| input.bad(&error))
}
