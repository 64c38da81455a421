//! The basic blocks of a function in LLVM text, one instruction to a line.

use std::collections::HashMap;

/// A block: its label, unless it is an entry without one, and its lines without their indent.
pub struct Block<'a> {
    label: &'a str,
    pub lines: Vec<&'a str>,
}

/// The name that `text` starts with, quotes included.
pub fn local_name(text: &str) -> &str {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-$._".contains(it);
    let end = match text.strip_prefix('"') {
        Some(quoted) => quoted.find('"').map(|end| end + 2),
        None => text.find(|it| !is_plain(it)),
    };
    &text[..end.unwrap_or(text.len())]
}

/// The blocks of the definition `text`, in order.
pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    for line in text.lines().skip(1).map(str::trim) {
        let label = local_name(line);
        if line[label.len()..].starts_with(':') {
            blocks.push(Block { label, lines: Vec::new() });
        } else if !line.is_empty() && !line.starts_with([';', '{', '}']) {
            match blocks.last_mut() {
                Some(block) => block.lines.push(line),
                None => blocks.push(Block { label: "", lines: vec![line] }),
            }
        }
    }
    blocks
}

/// Whether the branches of the definition `text` form a cycle.
pub fn has_loop(text: &str) -> bool {
    let blocks = blocks(text);
    let index: HashMap<_, _> = blocks.iter().zip(0..).map(|(it, at)| (it.label, at)).collect();
    let targets = |block: usize| {
        let labels = blocks[block].lines.iter().flat_map(|line| line.split("label %").skip(1));
        labels.filter_map(|rest| index.get(local_name(rest)).copied())
    };
    // Blocks that nothing leads to are taken away, until only cycles and what follows them are left.
    let mut edges_in = vec![0; blocks.len()];
    (0..blocks.len()).flat_map(targets).for_each(|target: usize| edges_in[target] += 1);
    let mut free: Vec<_> = (0..blocks.len()).filter(|&it| edges_in[it] == 0).collect();
    while let Some(block) = free.pop() {
        for target in targets(block) {
            edges_in[target] -= 1;
            free.extend((edges_in[target] == 0).then_some(target));
        }
    }
    edges_in.iter().any(|&left| left > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_back_in_the_text_need_not_be_a_loop() {
        let with = |last: &str| {
            format!(
                "define void @f() {{\n  br label %\"b c\"\n1: ; preds\n  {last}\n\"b c\":\n  br label %1\n}}"
            )
        };
        assert_eq!(blocks(&with("ret void")).len(), 3);
        assert!(!has_loop(&with("ret void")));
        assert!(has_loop(&with("br label %\"b c\"")));
    }
}
