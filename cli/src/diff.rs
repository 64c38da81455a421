//! `--diff`: a unified diff of two texts, whose bytes need not be UTF-8.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use clap::builder::styling::{AnsiColor, Style};
use imara_diff::sources::byte_lines;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

use crate::terminal::Palette;

/// The unchanged lines shown around each change.
const CONTEXT: u32 = 3;

/// Writes the diff that `patch` can apply to the file `name`; nothing if the texts are equal.
pub fn write(
    out: &mut impl Write,
    name: &Path,
    texts: [&[u8]; 2],
    palette: Palette,
) -> io::Result<()> {
    let [before, after] = texts.map(|text| byte_lines(text).collect::<Vec<_>>());
    let changes = changes(&before, &after);
    let mut printer = Printer { out, before: &before, after: &after, palette };
    if !changes.is_empty() {
        for sign in ["--- ", "+++ "] {
            printer.line(Style::new().bold(), sign, format!("{}\n", file_name(name)).as_bytes())?;
        }
    }
    let mut hunks = changes.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT);
    hunks.try_for_each(|changes| printer.hunk(changes))
}

/// Compares function with function, which is several times quicker than text with text.
fn changes(before: &[&[u8]], after: &[&[u8]]) -> Vec<Hunk> {
    let starts = |lines: &[&[u8]]| {
        let numbered = (0..).zip(lines).filter(|(_, line)| line.starts_with(b"define "));
        numbered.map(|(index, _)| index).collect::<Vec<u32>>()
    };
    let starts = [(0, 0)].into_iter().chain(starts(before).into_iter().zip(starts(after)));
    let cuts: Vec<_> = starts.chain([(before.len() as u32, after.len() as u32)]).collect();
    let mut changes = Vec::new();
    for &[(old_start, new_start), (old_end, new_end)] in cuts.array_windows() {
        let old = &before[old_start as usize..old_end as usize];
        let new = &after[new_start as usize..new_end as usize];
        if old != new {
            let mut input = InternedInput::default();
            input.reserve(old.len() as u32, new.len() as u32);
            input.update_before(old.iter().copied());
            input.update_after(new.iter().copied());
            // The histogram algorithm is quadratic on a long function with many equal lines.
            changes.extend(Diff::compute(Algorithm::Myers, &input).hunks().map(|hunk| Hunk {
                before: old_start + hunk.before.start..old_start + hunk.before.end,
                after: new_start + hunk.after.start..new_start + hunk.after.end,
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
    fn hunk(&mut self, changes: &[Hunk]) -> io::Result<()> {
        let Self { before, after, .. } = *self;
        let (first, last) = (&changes[0], &changes[changes.len() - 1]);
        let above = first.before.start.min(CONTEXT);
        let below = (before.len() as u32 - last.before.end).min(CONTEXT);
        let old = first.before.start - above..last.before.end + below;
        let new = first.after.start - above..last.after.end + below;
        let header = format!("-{} +{} @@\n", position(&old), position(&new));
        self.line(AnsiColor::Cyan.on_default(), "@@ ", header.as_bytes())?;

        let mut next = old.start;
        for change in changes {
            self.lines(Style::new(), " ", before, next..change.before.start)?;
            self.lines(AnsiColor::Red.on_default(), "-", before, change.before.clone())?;
            self.lines(AnsiColor::Green.on_default(), "+", after, change.after.clone())?;
            next = change.before.end;
        }
        self.lines(Style::new(), " ", before, next..old.end)
    }

    fn lines(
        &mut self,
        style: Style,
        sign: &str,
        side: &[&[u8]],
        range: Range<u32>,
    ) -> io::Result<()> {
        range.into_iter().try_for_each(|index| self.line(style, sign, side[index as usize]))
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
fn position(lines: &Range<u32>) -> String {
    format!("{},{}", lines.start + u32::from(!lines.is_empty()), lines.len())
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
