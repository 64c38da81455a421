//! Takes the functions of one text through parsing, folding and printing, on all cores.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::Result;
use castopt_ir::text::{Clock, Outline, Output, Phase, Reader};
use castopt_ir::{Cfg, Function};
use castopt_passes::{Optimizer, Options};

use crate::files::Input;

/// Has `fold` change each function of a text. Gives the new text, and whatever `fold` has returned
/// in text order; neither depends on the number of threads.
pub fn rewrite<T: Send>(
    input: &Input,
    options: &Options,
    threads: Option<NonZeroUsize>,
    clock: &mut Clock,
    fold: impl Fn(&mut Optimizer, &mut Function, &mut Cfg) -> Option<T> + Sync,
) -> Result<(Output, Vec<T>)> {
    let outline = Outline::scan(&input.source).map_err(|error| input.bad(&error))?;
    clock.lap(Phase::Scan);
    let next = AtomicUsize::new(0);
    let work = || {
        let (mut reader, mut optimizer) = (Reader::new(&outline), Optimizer::new(options.clone()));
        reader.clock = clock.fork();
        let parts = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = parts.take_while(|&part| part < outline.part_count()).map(|part| {
            let mut results = Vec::new();
            let piece = reader
                .rewrite(part, |function, cfg| results.extend(fold(&mut optimizer, function, cfg)));
            (part, piece, results)
        });
        (done.collect::<Vec<_>>(), reader.clock)
    };
    let threads = match threads {
        _ if outline.part_count() == 1 || options.max_rewrites.is_some() => 1,
        Some(threads) => threads.get(),
        None => thread::available_parallelism().map_or(1, NonZeroUsize::get),
    };
    let shares: Vec<_> = thread::scope(|scope| {
        // If a thread cannot start, the others do its share.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..threads.min(outline.part_count())).map_while(spawn).collect();
        let others = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        std::iter::once(work()).chain(others).collect()
    });
    shares.iter().for_each(|(_, other)| clock.join(other));
    let mut done: Vec<_> = shares.into_iter().flat_map(|(done, _)| done).collect();
    done.sort_unstable_by_key(|&(part, ..)| part);
    let (pieces, results): (_, Vec<_>) =
        done.into_iter().map(|(_, piece, results)| (piece, results)).unzip();
    let output = outline.assemble(pieces).map_err(|error| input.bad(&error))?;
    clock.lap(Phase::Print);
    Ok((output, results.into_iter().flatten().collect()))
}
