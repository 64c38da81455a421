//! `castopt table`: prints which cast pairs one cast can replace.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use castopt_ir::{DataLayout, Op, Type};
use castopt_passes::{PairCase, is_eliminable_cast_pair};

use crate::names;

#[derive(clap::Args)]
#[command(after_help = "\
A row is a source type, the first cast, the middle type, the second cast, the
final type and the cast that replaces both, separated by tabs. `-` means that
none does, and `bitcast` to the same type that no cast is needed.

Examples:
  castopt table
  castopt table i8 i32 float '<2 x i16>'
  castopt table --datalayout e-p:32:32 ptr i32 i64")]
pub struct Args {
    /// Integer, float, pointer or vector types, as LLVM spells them; with none, the matrix of opcodes
    #[arg(value_name = "TYPE", value_parser = names::cast_type)]
    types: Vec<Type>,
    /// The data layout; without one, no round trip between pointers and integers folds
    #[arg(long, value_name = "STR")]
    datalayout: Option<DataLayout>,
}

/// Runs the subcommand.
pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let mut out = BufWriter::new(io::stdout().lock());
    if args.types.is_empty() {
        write_matrix(&mut out)?;
    } else {
        write_rows(&mut out, &args.types, args.datalayout.as_ref())?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// The casts that go from one type to another.
pub fn casts(from: Type, to: Type) -> impl Iterator<Item = Op> {
    Op::CASTS.iter().copied().filter(move |op| op.can_cast(from, to))
}

fn write_rows(out: &mut impl Write, types: &[Type], layout: Option<&DataLayout>) -> io::Result<()> {
    let pairs = types.iter().flat_map(|&source| types.iter().map(move |&middle| (source, middle)));
    for (source, middle) in pairs {
        for &result in types {
            for first in casts(source, middle) {
                for second in casts(middle, result) {
                    let one =
                        is_eliminable_cast_pair(first, second, source, middle, result, layout);
                    let one = one.map_or("-", Op::mnemonic);
                    writeln!(out, "{source}\t{first}\t{middle}\t{second}\t{result}\t{one}")?;
                }
            }
        }
    }
    Ok(())
}

fn write_matrix(out: &mut impl Write) -> io::Result<()> {
    for (column, second) in Op::CASTS.iter().enumerate() {
        let label = match column {
            0 => "second:",
            _ if column + 1 == Op::CASTS.len() => "first:",
            _ => "",
        };
        writeln!(out, "{label:>13}  {}{second}", "|   ".repeat(column))?;
    }
    let mut legend = Vec::new();
    for &first in Op::CASTS {
        let cases: Vec<_> = Op::CASTS.iter().map(|&second| PairCase::of(first, second)).collect();
        let cells: String = cases.iter().map(|&case| format!("{:4}", describe(case).0)).collect();
        writeln!(out, "{:>13}  {}", first.mnemonic(), cells.trim_end())?;
        legend.extend(cases);
    }
    legend.sort_by_key(|&case| case as u8);
    legend.dedup();
    writeln!(out)?;
    for (symbol, meaning) in legend.into_iter().map(describe) {
        writeln!(out, "  {symbol:4}{meaning}")?;
    }
    writeln!(out, "\nA bitcast between a scalar and a vector merges only with another bitcast.")
}

/// A case's symbol in the matrix, and its meaning.
fn describe(case: PairCase) -> (&'static str, &'static str) {
    match case {
        PairCase::Illegal => (".", "the types cannot meet"),
        PairCase::Never => ("-", "no one cast does the same"),
        PairCase::First => ("1", "the first cast alone"),
        PairCase::Second => ("2", "the second cast alone"),
        PairCase::FirstIfInt => ("1i", "the first, if the bitcast is between scalar integers"),
        PairCase::FirstIfNoOp => ("1=", "the first, if the bitcast keeps its type"),
        PairCase::SecondIfInt => ("2i", "the second, if the bitcast is between scalar integers"),
        PairCase::Resize => ("R", "whichever of the two goes further, or no cast"),
        PairCase::Unsigned => ("U", "uitofp, since a zero-extended value is not negative"),
        PairCase::ViaInt => ("I", "no cast, if the integer holds the whole pointer"),
        PairCase::ViaPointer => ("P", "zext, trunc or no cast, if the pointer loses no bit needed"),
        PairCase::ViaSpace => ("A", "one addrspacecast, or no cast"),
    }
}
