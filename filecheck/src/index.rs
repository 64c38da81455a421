//! Finds the lines of an input on which some text may be, without reading the others.
//!
//! Each `CHECK-DAG` or `CHECK-NOT` of a group searches the same stretch of input. Without an index,
//! a large group would take time in proportion to its size times that of the input.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use crate::bytes::line_around;

/// How many bytes in a row make one key.
const KEY_LENGTH: usize = 5;

/// The positions of an input, in buckets by the bytes that start there.
pub struct Index<'a> {
    input: &'a [u8],
    /// Where each bucket starts in `positions`, then where the last ends.
    starts: Vec<usize>,
    /// In order within each bucket.
    positions: Vec<usize>,
}

impl<'a> Index<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        let buckets = (input.len() / 8).next_power_of_two();
        let keys = || input.windows(KEY_LENGTH).map(|key| bucket(key, buckets));
        let mut starts = vec![0; buckets + 1];
        keys().for_each(|bucket| starts[bucket] += 1);
        (1..=buckets).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        let mut positions = vec![0; starts[buckets]];
        for (position, bucket) in keys().enumerate().rev() {
            starts[bucket] -= 1;
            positions[starts[bucket]] = position;
        }
        Self { input, starts, positions }
    }

    /// The lines, cut to `region`, that may hold every line of `texts` in either letter case.
    /// `None` if the lines of `texts` are too short to tell.
    pub fn lines_with(
        &self,
        texts: &[u8],
        region: Range<usize>,
    ) -> Option<impl Iterator<Item = Range<usize>>> {
        let keys = texts.split(|&byte| byte == b'\n').flat_map(|text| text.windows(KEY_LENGTH));
        let buckets = keys.map(|key| bucket(key, self.starts.len() - 1));
        let spans = buckets.map(|bucket| self.starts[bucket]..self.starts[bucket + 1]);
        let mut positions = &self.positions[spans.min_by_key(Range::len)?];
        let mut from = region.start;
        Some(std::iter::from_fn(move || {
            positions = &positions[positions.partition_point(|&position| position < from)..];
            let position = *positions.first().filter(|&&position| position < region.end)?;
            let line = line_around(&self.input[from..region.end], position - from);
            let line = from + line.start..from + line.end;
            from = line.end + 1;
            Some(line)
        }))
    }
}

/// The bucket of `key`, among a number of them that is a power of two.
fn bucket(key: &[u8], buckets: usize) -> usize {
    let packed =
        key.iter().fold(0, |packed, byte| packed << 8 | u64::from(byte.to_ascii_lowercase()));
    FxBuildHasher.hash_one(packed) as usize & (buckets - 1)
}
