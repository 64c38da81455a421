//! `--diff`: a unified diff of two texts, whose bytes need not be UTF-8.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use castopt_filecheck::diff::{self, Change};
use clap::builder::styling::{AnsiColor, Style};

use crate::terminal::Palette;

/// The unchanged lines shown around each change.
const CONTEXT: usize = 3;

/// Writes the diff that `patch` can apply to the file `name`; nothing if the texts are equal.
pub fn write(
    out: &mut impl Write,
    name: &Path,
    texts: [&[u8]; 2],
    palette: Palette,
) -> io::Result<()> {
    let [before, after] = texts.map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let changes = changes(&before, &after);
    let mut printer = Printer { out, before: &before, after: &after, palette };
    if !changes.is_empty() {
        for sign in ["--- ", "+++ "] {
            printer.line(Style::new().bold(), sign, format!("{}\n", file_name(name)).as_bytes())?;
        }
    }
    let mut hunks = changes.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT);
    hunks.try_for_each(|changes| printer.hunk(changes))
}

/// Compares function with function, which is several times quicker than text with text.
fn changes(before: &[&[u8]], after: &[&[u8]]) -> Vec<Change> {
    let starts = |lines: &[&[u8]]| {
        (0..lines.len()).filter(|&index| lines[index].starts_with(b"define ")).collect::<Vec<_>>()
    };
    let starts = [(0, 0)].into_iter().chain(starts(before).into_iter().zip(starts(after)));
    let cuts: Vec<_> = starts.chain([(before.len(), after.len())]).collect();
    let mut changes = Vec::new();
    for &[(old_start, new_start), (old_end, new_end)] in cuts.array_windows() {
        let (old, new) = (&before[old_start..old_end], &after[new_start..new_end]);
        if old != new {
            changes.extend(diff::changes(old, new).into_iter().map(|Change { old, new }| Change {
                old: old_start + old.start..old_start + old.end,
                new: new_start + new.start..new_start + new.end,
            }));
        }
    }
    changes
}

struct Printer<'a, W> {
    out: &'a mut W,
    before: &'a [&'a [u8]],
    after: &'a [&'a [u8]],
    palette: Palette,
}

impl<W: Write> Printer<'_, W> {
    /// Writes changes that are close enough to share their context.
    fn hunk(&mut self, changes: &[Change]) -> io::Result<()> {
        let Self { before, after, .. } = *self;
        let (first, last) = (&changes[0], &changes[changes.len() - 1]);
        let above = first.old.start.min(CONTEXT);
        let below = (before.len() - last.old.end).min(CONTEXT);
        let old = first.old.start - above..last.old.end + below;
        let new = first.new.start - above..last.new.end + below;
        let header = format!("-{} +{} @@\n", position(&old), position(&new));
        self.line(AnsiColor::Cyan.on_default(), "@@ ", header.as_bytes())?;

        let mut next = old.start;
        for change in changes {
            self.lines(Style::new(), " ", before, next..change.old.start)?;
            self.lines(AnsiColor::Red.on_default(), "-", before, change.old.clone())?;
            self.lines(AnsiColor::Green.on_default(), "+", after, change.new.clone())?;
            next = change.old.end;
        }
        self.lines(Style::new(), " ", before, next..old.end)
    }

    fn lines(
        &mut self,
        style: Style,
        sign: &str,
        side: &[&[u8]],
        range: Range<usize>,
    ) -> io::Result<()> {
        range.into_iter().try_for_each(|index| self.line(style, sign, side[index]))
    }

    fn line(&mut self, style: Style, sign: &str, line: &[u8]) -> io::Result<()> {
        let style = self.palette.of(style);
        let text = line.strip_suffix(b"\n");
        let end: &[u8] = if text.is_some() { b"\n" } else { b"\n\\ No newline at end of file\n" };
        style.write_to(self.out)?;
        self.out.write_all(sign.as_bytes())?;
        self.out.write_all(text.unwrap_or(line))?;
        style.write_reset_to(self.out)?;
        self.out.write_all(end)
    }
}

/// The first line, counted from one, and the length. An empty range names the line before it.
fn position(lines: &Range<usize>) -> String {
    format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
}

/// A name as `patch` reads it: in quotes, with octal escapes, unless it is printable text.
fn file_name(path: &Path) -> String {
    if let Some(name) = path.to_str().filter(|name| !name.contains(char::is_control)) {
        // A tab ends a name that has spaces in it.
        return format!("{name}{}", if name.contains(' ') { "\t" } else { "" });
    }
    let spell = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.as_os_str().as_encoded_bytes().iter().map(spell).collect::<String>())
}
