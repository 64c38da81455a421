//! Shrinks functions, and bytes, for as long as they still show what was found.

pub use castopt_verify::reduce::{Size, reduce, reduce_together};

/// `bytes` without the lines, and then the words, that they can lose and stay `interesting`.
pub fn reduce_bytes(bytes: &[u8], mut interesting: impl FnMut(&[u8]) -> bool) -> Vec<u8> {
    let mut best = bytes.to_vec();
    for separator in [b'\n', b' '] {
        let mut parts: Vec<_> = best.split_inclusive(|&byte| byte == separator).collect();
        let mut run = parts.len();
        while run > 0 {
            for start in (0..parts.len()).rev().step_by((run / 4).max(1)) {
                let (Some(head), Some(tail)) = (parts.get(..start), parts.get(start + run..))
                else {
                    continue;
                };
                let rest = [head, tail].concat();
                if interesting(&rest.concat()) {
                    parts = rest;
                }
            }
            run = if run > 8 { run / 2 } else { run - 1 };
        }
        best = parts.concat();
    }
    best
}
