//! Criterion's measurements, kept so that they can be compared in the same run.

use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput};

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// How long `work` takes; what it gives is dropped after the clock has stopped.
pub fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let _result = std::hint::black_box(work());
    start.elapsed()
}

/// Benchmarks `once`, which does `items` items of work and says how long the part that counts
/// took. Gives the median in seconds, unless a filter on the command line left the benchmark out.
pub fn measure(
    criterion: &mut Criterion,
    (group, name): (&str, &str),
    items: usize,
    mut once: impl FnMut() -> Duration,
) -> Option<f64> {
    let mut times = Vec::new();
    let mut group = criterion.benchmark_group(group);
    group
        .throughput(Throughput::Elements(items as u64))
        .sampling_mode(criterion::SamplingMode::Flat);
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|count| {
            let total: Duration = (0..count).map(|_| once()).sum();
            times.push(total.as_secs_f64() / count as f64);
            total
        });
    });
    (!times.is_empty()).then(|| median(times))
}
