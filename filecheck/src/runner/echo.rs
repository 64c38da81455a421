//! Keeps a test's own comments from its checks.
//!
//! castopt, unlike opt, prints the comments that it reads. Left in, a CHECK line would match its
//! own echo, and a comment between two instructions would break a `CHECK-NEXT`.

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use crate::bytes::split_comment;

/// `output` without the comments that `test` has, and without the lines that held nothing else.
pub fn remove_comments(output: &[u8], test: &[u8]) -> Vec<u8> {
    let comments: FxHashSet<_> = test.lines().map(|line| split_comment(line).1).collect();
    let mut kept = Vec::with_capacity(output.len());
    for line in output.lines_with_terminator() {
        let (code, comment) = split_comment(line);
        if comment.is_empty() || !comments.contains(comment) {
            kept.extend(line);
        } else if !code.is_empty() {
            kept.extend(code);
            kept.push(b'\n');
        }
    }
    kept
}
