//! `castopt table`.

use std::fs;

use pretty_assertions::assert_eq;

use crate::{castopt, workspace};

#[test]
fn rows_are_ordered_by_their_types_then_by_their_casts() {
    let table = castopt("table i8 i16").output();
    let rows: Vec<_> = table.lines().take(7).map(|row| row.replace('\t', " ")).collect();
    let expected = [
        "i8 bitcast i8 bitcast i8 bitcast",
        "i8 bitcast i8 zext i16 zext",
        "i8 bitcast i8 sext i16 sext",
        "i8 zext i16 trunc i8 bitcast",
        "i8 sext i16 trunc i8 bitcast",
        "i8 zext i16 bitcast i16 zext",
        "i8 sext i16 bitcast i16 sext",
    ];
    assert_eq!(rows, expected);
}

#[test]
fn a_round_trip_needs_a_layout_whose_pointers_fit() {
    for (layout, answer) in
        [("", "-"), ("--datalayout p:64:64", "-"), ("--datalayout p:32:32", "bitcast")]
    {
        let table = castopt(&format!("table ptr i32 {layout}")).output();
        assert!(table.contains(&format!("ptr\tptrtoint\ti32\tinttoptr\tptr\t{answer}\n")));
    }
}

#[test]
fn types_are_written_back_as_llvm_spells_them() {
    for ty in ["i8388608", "ppc_fp128", "<vscale x 2 x ptr addrspace(3)>", "<4294967295 x i1>"] {
        let table = castopt(&format!("table ' {}'", ty.replace(' ', "  "))).output();
        assert_eq!(table, format!("{ty}\tbitcast\t{ty}\tbitcast\t{ty}\tbitcast\n"));
    }
}

#[test]
fn a_bad_type_or_layout_is_a_wrong_call() {
    for (arguments, message) in [
        ("flaot", "did you mean `float`?"),
        ("f64", "did you mean `double`?"),
        ("u32", "did you mean `i32`?"),
        ("'<2 x doubel>'", "did you mean `double`?"),
        ("void", "there is no integer, float or pointer type `void`\n"),
        ("i0", "1 to 8388608 bits"),
        ("i8388609", "1 to 8388608 bits"),
        ("'<0 x i8>'", "1 to 4294967295 lanes"),
        ("'<2 x i8'", "expected `>`"),
        ("'ptr addrspace(16777216)'", "no such address space"),
        ("i8 --datalayout e-q", "`q` is not a valid part"),
    ] {
        castopt(&format!("table {arguments}")).assert_fails(2, message);
    }
}

#[test]
fn the_matrix_is_square_and_its_legend_has_every_symbol() {
    let text = castopt("table").output();
    let parts: Vec<Vec<_>> = text.split("\n\n").map(|part| part.lines().collect()).collect();
    let (headers, rows) = parts[0].split_at(14);
    let legend: Vec<_> = parts[1].iter().map(|line| line.split_whitespace().next()).collect();
    assert_eq!(rows.len(), 14);
    for (header, row) in headers.iter().zip(rows) {
        let cells: Vec<_> = row.split_whitespace().collect();
        assert!(header.ends_with(cells[0]) && cells.len() == 15, "{row}");
        assert!(cells[1..].iter().all(|&cell| legend.contains(&Some(cell))), "{row}");
    }
    assert_eq!(rows[1].split_whitespace().take(4).collect::<Vec<_>>(), ["zext", "R", "1", "1"]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_tables_of_llvm_22_match_row_for_row() {
    let layout = "--datalayout e-p:64:64-p1:32:32-p2:128:128:128:64";
    for (name, layout) in [("no-layout", ""), ("with-layout", layout)] {
        let path = workspace(&format!("../shared/cast-pairs/{name}.tsv"));
        let expected = fs::read_to_string(path).unwrap();
        let mut types: Vec<_> = expected.lines().filter_map(|row| row.split('\t').next()).collect();
        types.dedup();
        assert_eq!(expected.lines().count(), 6390);
        assert_eq!(castopt(&format!("table {layout} '{}'", types.join("' '"))).output(), expected);
    }
}
