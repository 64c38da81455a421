//! Compares two lists, in time that grows in line with them.
//!
//! Myers's algorithm is quadratic on long lists with many changes among repeated items. So those
//! are cut first: at the items that each has once, and where these are far apart, evenly.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Interner, Token};

/// The most items of a list that are compared at once.
const LONGEST: usize = 2048;

/// A run of items, and the run that takes its place. One of them may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Indices of the old list.
    pub old: Range<usize>,
    /// Indices of the new list.
    pub new: Range<usize>,
}

/// What makes `new` of `old`, in order.
pub fn changes<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Change> {
    let input = interned(old, new);
    let (old, new, count) = (&input.before, &input.after, input.interner.num_tokens() as usize);
    let mut cuts = vec![(0, 0)];
    let anchors =
        if old.len().max(new.len()) > LONGEST { anchors(old, new, count) } else { vec![] };
    let mut ends = anchors.into_iter().chain([(old.len(), new.len())]).peekable();
    while let Some(end) = ends.next() {
        let start = cuts[cuts.len() - 1];
        let distance = |to: (usize, usize)| (to.0 - start.0).max(to.1 - start.1);
        if ends.peek().is_none_or(|&next| distance(next) > LONGEST) {
            let parts = distance(end).div_ceil(LONGEST);
            let between = |from, to, part| from + (to - from) * part / parts;
            cuts.extend(
                (1..=parts).map(|i| (between(start.0, end.0, i), between(start.1, end.1, i))),
            );
        }
    }
    let mut changes = Vec::new();
    for &[start, end] in cuts.array_windows() {
        // Numbered afresh, as the algorithm has tables as long as the highest number.
        let part = interned(&old[start.0..end.0], &new[start.1..end.1]);
        let shift = |range: Range<u32>, by| by + range.start as usize..by + range.end as usize;
        changes.extend(Diff::compute(Algorithm::Myers, &part).hunks().map(|hunk| Change {
            old: shift(hunk.before, start.0),
            new: shift(hunk.after, start.1),
        }));
    }
    changes
}

fn interned<'a, T: Hash + Eq>(old: &'a [T], new: &'a [T]) -> InternedInput<&'a T> {
    let mut interner = Interner::new(old.len());
    let [before, after] =
        [old, new].map(|list| list.iter().map(|item| interner.intern(item)).collect());
    InternedInput { before, after, interner }
}

/// The two places of the items that each list has once: as many as stand in the same order.
fn anchors(old: &[Token], new: &[Token], count: usize) -> Vec<(usize, usize)> {
    // For each item, how often each list has it, and its last place in the new one.
    let mut seen = vec![(0_u32, 0_u32, 0); count];
    old.iter().for_each(|item| seen[item.0 as usize].0 += 1);
    for (place, item) in new.iter().enumerate() {
        let (_, times, last) = &mut seen[item.0 as usize];
        (*times, *last) = (*times + 1, place);
    }
    // Patience sorting: each pair links to the end of the longest rising run before it.
    let (mut pairs, mut ends) =
        (Vec::<((usize, usize), Option<usize>)>::new(), Vec::<usize>::new());
    for (place, item) in old.iter().enumerate() {
        let (1, 1, other) = seen[item.0 as usize] else { continue };
        let length = ends.partition_point(|&end| pairs[end].0.1 < other);
        pairs.push(((place, other), length.checked_sub(1).map(|before| ends[before])));
        match ends.get_mut(length) {
            Some(end) => *end = pairs.len() - 1,
            None => ends.push(pairs.len() - 1),
        }
    }
    let run = std::iter::successors(ends.last().copied(), |&pair| pairs[pair].1);
    let mut anchors: Vec<_> = run.map(|pair| pairs[pair].0).collect();
    anchors.reverse();
    anchors
}

/// The two indices of each item that stays, given the `changes` of an old list of `len` items.
pub(crate) fn unchanged(changes: &[Change], len: usize) -> impl Iterator<Item = (usize, usize)> {
    let starts = [(0, 0)].into_iter().chain(changes.iter().map(|it| (it.old.end, it.new.end)));
    let ends = changes.iter().map(|change| change.old.start).chain([len]);
    starts.zip(ends).flat_map(|((old, new), end)| (old..end).zip(new..))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many items go, after checking that the rest are the same in both.
    fn removed(old: &[usize], new: &[usize]) -> usize {
        let changes = changes(old, new);
        assert!(unchanged(&changes, old.len()).all(|(i, j)| old[i] == new[j]));
        let [removed, added] = [|it: &Change| it.old.len(), |it: &Change| it.new.len()]
            .map(|len| changes.iter().map(len).sum::<usize>());
        assert_eq!(old.len() - removed + added, new.len());
        removed
    }

    #[test]
    fn long_lists_keep_their_alignment_past_a_long_removal_and_a_move() {
        let old: Vec<_> = (0..20_000).map(|i| if i % 2 == 0 { 0 } else { i }).collect();
        let new = [&old[..100], &old[19_999..], &old[9100..19_999]].concat();
        assert!(removed(&old, &new) < 9010);
    }

    #[test]
    fn long_lists_of_a_few_items_are_cut_evenly() {
        let old: Vec<_> = (0..30_000).map(|i| i % 3).collect();
        let new: Vec<_> = old.iter().copied().filter(|&item| item != 1).collect();
        assert!(removed(&old, &new) < 10_100);
        assert_eq!([removed(&old, &[]), removed(&[], &new), removed(&[], &[])], [30_000, 0, 0]);
    }
}
