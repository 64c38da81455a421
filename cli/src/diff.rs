//! `--diff`: a unified diff of two texts, whose bytes need not be UTF-8.

use std::io::{self, Write};
use std::ops::Range;

use clap::builder::styling::{AnsiColor, Style};
use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};

use crate::terminal::Palette;

/// The unchanged lines shown around each change.
const CONTEXT: u32 = 3;

/// Writes the diff that `patch` can apply to the file `name`; nothing if the texts are equal.
pub fn write(
    out: &mut impl Write,
    name: &str,
    [before, after]: [&[u8]; 2],
    palette: Palette,
) -> io::Result<()> {
    let lines = InternedInput::new(before, after);
    // The histogram algorithm is quadratic on a long function with many equal lines.
    let changes: Vec<_> = Diff::compute(Algorithm::Myers, &lines).hunks().collect();
    let mut printer = Printer { out, lines: &lines, palette };
    if !changes.is_empty() {
        // A tab ends a name that has spaces in it.
        let end = if name.contains(' ') { "\t" } else { "" };
        for sign in ["--- ", "+++ "] {
            printer.line(Style::new().bold(), sign, format!("{name}{end}\n").as_bytes())?;
        }
    }
    let mut hunks = changes.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT);
    hunks.try_for_each(|changes| printer.hunk(changes))
}

struct Printer<'a, W> {
    out: &'a mut W,
    lines: &'a InternedInput<&'a [u8]>,
    palette: Palette,
}

impl<W: Write> Printer<'_, W> {
    /// Writes changes that are close enough to share their context.
    fn hunk(&mut self, changes: &[Hunk]) -> io::Result<()> {
        let InternedInput { before, after, .. } = self.lines;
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
        side: &[Token],
        range: Range<u32>,
    ) -> io::Result<()> {
        let lines = &self.lines.interner;
        range.into_iter().try_for_each(|index| self.line(style, sign, lines[side[index as usize]]))
    }

    fn line(&mut self, style: Style, sign: &str, line: &[u8]) -> io::Result<()> {
        let style = self.palette.of(style);
        let text = line.strip_suffix(b"\n");
        write!(self.out, "{style}{sign}")?;
        self.out.write_all(text.unwrap_or(line))?;
        let note = if text.is_some() { "" } else { "\\ No newline at end of file\n" };
        write!(self.out, "{style:#}\n{note}")
    }
}

/// The first line, counted from one, and the length. An empty range names the line before it.
fn position(lines: &Range<u32>) -> String {
    format!("{},{}", lines.start + u32::from(!lines.is_empty()), lines.len())
}
