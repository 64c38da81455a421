//! `--remarks`: a line for each fold, and for each cast pair that stays.

mod shared_casts;

use std::collections::HashSet;
use std::fmt::Write;

use castopt_ir::text::{Location, Namer};
use castopt_ir::{Function, Value};
use castopt_passes::{Declined, Fold, Options, Report};
use clap::builder::styling::AnsiColor;
use serde_json::json;

use self::shared_casts::SharedCasts;
use crate::terminal::Palette;

/// The most characters of an instruction that a remark for people shows.
const LONGEST: usize = 200;

/// How remarks are written.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people and editors
    Text,
    /// One object on each line
    Json,
}

/// Words the remarks on one file.
pub struct Remarks<'a> {
    file: &'a str,
    format: Format,
    palette: Palette,
    /// Absent under a limit on rewrites, which leaves pairs for no reason of their own.
    shared_casts: Option<SharedCasts>,
}

/// A line about the whole run. Among JSON remarks it is JSON too.
pub fn note(format: Option<Format>, message: &str) -> String {
    match format {
        Some(Format::Json) => format!("{}\n", json!({"kind": "note", "message": message})),
        _ => format!("note: {message}\n"),
    }
}

impl<'a> Remarks<'a> {
    pub fn new(file: &'a str, format: Format, options: &Options) -> Self {
        let shared_casts = options.max_rewrites.is_none().then(|| SharedCasts::new(options));
        Self { file, format, palette: Palette::for_stream(&std::io::stderr()), shared_casts }
    }

    /// The lines, if any, about a function that had `old_values` values before it was folded.
    pub fn on(&self, function: &Function, old_values: usize, report: &Report) -> Option<String> {
        let declined = match &self.shared_casts {
            Some(shared_casts) => shared_casts.complete(function, &report.declined),
            None => report.declined.clone(),
        };
        if report.folds.is_empty() && declined.is_empty() {
            return None;
        }
        let mut out = String::new();
        let mut story =
            Story { function, namer: function.namer(), old_values, told: HashSet::new() };
        for fold in &report.folds {
            self.folded(&mut out, &mut story, fold);
        }
        for declined in &declined {
            self.declined(&mut out, &story, declined);
        }
        Some(out)
    }

    fn folded(&self, out: &mut String, story: &mut Story, fold: &Fold) {
        let (place, rule) = (story.place(fold.before), fold.rule.name);
        let (before, after) = (story.before(fold), story.after(fold));
        if self.format == Format::Json {
            let after = fold.after.map(|_| after.join("; "));
            let remark = json!({"kind": "folded", "rule": rule, "before": before, "after": after});
            return self.write_json(out, story, place, remark);
        }
        let after = if after.is_empty() { "removed".to_owned() } else { for_people(&after) };
        let text = format_args!("[{rule}] {} => {after}", for_people(&[before]));
        self.write_text(out, place, AnsiColor::Green, "folded", text);
    }

    fn declined(&self, out: &mut String, story: &Story, &Declined { inst, reason }: &Declined) {
        let pair = [story.function.operands(inst)[0], inst].map(|cast| story.spell(cast));
        let (place, name) = (story.place(inst), reason.name());
        if self.format == Format::Json {
            let (before, message) = (pair.join("; "), reason.to_string());
            let remark =
                json!({"kind": "declined", "reason": name, "before": before, "message": message});
            return self.write_json(out, story, place, remark);
        }
        let text = format_args!("[{name}] {} ({reason})", for_people(&pair));
        self.write_text(out, place, AnsiColor::Yellow, "declined", text);
    }

    fn write_text(
        &self,
        out: &mut String,
        place: Location,
        colour: AnsiColor,
        kind: &str,
        text: std::fmt::Arguments,
    ) {
        let style = self.palette.of(colour.on_default());
        _ = writeln!(out, "{}:{place}: {style}{kind}{style:#} {text}", self.file);
    }

    fn write_json(
        &self,
        out: &mut String,
        story: &Story,
        place: Location,
        mut remark: serde_json::Value,
    ) {
        remark["file"] = self.file.into();
        remark["line"] = place.line.into();
        remark["column"] = place.column.into();
        remark["function"] = shorten(&String::from_utf8_lossy(story.function.name()), 4096).into();
        _ = writeln!(out, "{remark}");
    }
}

/// Spells the folds of one function, in the order in which they were made.
struct Story<'f> {
    function: &'f Function,
    namer: Namer<'f>,
    /// The values from this index on are new.
    old_values: usize,
    /// The new instructions that have been shown.
    told: HashSet<Value>,
}

impl Story<'_> {
    fn place(&self, value: Value) -> Location {
        let span = self.function.span(value).or_else(|| self.function.whole_span());
        span.zip(self.function.source())
            .map_or_else(Location::default, |(span, source)| source.locate(span.start))
    }

    fn spell(&self, value: Value) -> String {
        if self.function.op(value).is_inst() {
            self.namer.inst(value)
        } else {
            self.namer.value(value)
        }
    }

    fn before(&self, fold: &Fold) -> String {
        // Only the text still knows what an edited instruction was.
        let span = self.function.span(fold.before).filter(|_| fold.after == Some(fold.before));
        let Some((span, source)) = span.zip(self.function.source()) else {
            return self.spell(fold.before);
        };
        let text = String::from_utf8_lossy(&source.bytes()[span.range()]);
        text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The instructions that a fold made, its result last; or the old value that it found.
    fn after(&mut self, fold: &Fold) -> Vec<String> {
        let Some(result) = fold.after else { return Vec::new() };
        if !self.is_untold(result) && result != fold.before {
            return vec![self.namer.value(result)];
        }
        let (mut made, mut next) = (vec![result], 0);
        while let Some(&user) = made.get(next) {
            // A later value is the work of a later fold.
            let earlier = self
                .function
                .operands(user)
                .iter()
                .filter(|&&operand| operand < result || result == fold.before);
            made.extend(earlier.filter(|&&operand| self.is_untold(operand)));
            next += 1;
        }
        made.rotate_left(1);
        made[..next - 1].sort_unstable();
        made.into_iter().map(|inst| self.namer.inst(inst)).collect()
    }

    /// Whether a value is a new instruction that has not been shown. From now on it has.
    fn is_untold(&mut self, value: Value) -> bool {
        value.as_u32() as usize >= self.old_values
            && self.function.op(value).is_inst()
            && self.told.insert(value)
    }
}

/// Instructions on one line, with nothing that a terminal would act on.
fn for_people(insts: &[String]) -> String {
    let short: Vec<_> = insts.iter().map(|inst| shorten(inst, LONGEST)).collect();
    short.join("; ").replace(char::is_control, "\u{fffd}")
}

fn shorten(text: &str, limit: usize) -> String {
    let end = text.floor_char_boundary(limit);
    format!("{}{}", &text[..end], if end < text.len() { "..." } else { "" })
}
