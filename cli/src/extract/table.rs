//! The table of folds, in which those that differ only in constants or widths share a row.

use std::cmp::Reverse;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use castopt_ir::{Function, Op, Type, Value};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::fold::casts;
use super::pair::Pair;
use crate::terminal::shown;

/// Prints the rows, the commonest first.
pub fn print(pairs: &[Pair], folder: &Path, is_json: bool) -> io::Result<()> {
    let mut rows = FxHashMap::<_, Vec<&Pair>>::default();
    pairs.iter().for_each(|pair| rows.entry(shape(&pair.cut.function)).or_default().push(pair));
    let mut rows: Vec<_> = rows.into_values().collect();
    let count = |row: &[&Pair]| row.iter().map(|pair| pair.cut.count).sum::<usize>();
    rows.iter_mut().for_each(|row| row.sort_by_key(|pair| Reverse(pair.cut.count)));
    rows.sort_by_cached_key(|row| (Reverse(count(row)), &row[0].text));

    let mut out = BufWriter::new(io::stdout().lock());
    let path = |pair: &Pair| folder.join(pair.file_name());
    if is_json {
        let file = |pair: &&Pair| {
            let (cut, path) = (&pair.cut, path(pair));
            let casts = json!({"src": casts(&cut.function), "tgt": casts(&pair.target)});
            json!({"file": path.to_string_lossy(), "rule": cut.root.rule, "count": cut.count,
                "casts": casts, "places": cut.places})
        };
        let row = |row: &Vec<&Pair>| {
            json!({"count": count(row), "rule": row[0].cut.root.rule, "fold": summary(row[0]),
                "pairs": Vec::from_iter(row.iter().map(file))})
        };
        writeln!(out, "{}", serde_json::Value::from_iter(rows.iter().map(row)))?;
    } else if !rows.is_empty() {
        let names: Vec<_> = rows.iter().map(|row| shown(&path(row[0]))).collect();
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        writeln!(out, "count  pairs  {:width$}  fold", "commonest")?;
        for (row, name) in rows.iter().zip(names) {
            writeln!(out, "{:5}  {:5}  {name:width$}  {}", count(row), row.len(), summary(row[0]))?;
        }
    }
    out.flush()
}

/// The opcodes before and after, without those that only hold the function together.
fn summary(pair: &Pair) -> String {
    let opcodes = |function: &Function| {
        let ops = function.all_insts().map(|inst| function.op(inst));
        let ops = ops.filter(|op| !matches!(op, Op::Call | Op::Br | Op::Ret));
        let words = Vec::from_iter(ops.map(Op::mnemonic)).join(" ");
        if words.is_empty() { "nothing".to_owned() } else { words }
    };
    format!("{} => {}", opcodes(&pair.cut.function), opcodes(&pair.target))
}

/// All that there is to a function but its constants, ranges, widths and numbers of lanes.
fn shape(function: &Function) -> Vec<String> {
    let values = || function.params().iter().copied().chain(function.all_insts());
    let labels = function.blocks().map(|block| function.label(block));
    let numbers: FxHashMap<Value, usize> = values().chain(labels).zip(0..).collect();
    let kind = |ty: Type| (std::mem::discriminant(&ty.element().kind()), ty.is_vector());
    let describe = |value| {
        let inst = function.inst(value);
        let operands = Vec::from_iter(function.operands(value).iter().map(|it| numbers.get(it)));
        format!(
            "{:?}",
            (inst.op, inst.flags, inst.predicate(), inst.marks, kind(inst.ty), operands)
        )
    };
    values().map(describe).collect()
}
