//! `--remarks`: a line for each fold, for each cast pair that stays, and for each `--why`.

use std::collections::HashSet;
use std::fmt::Write;

use castopt_ir::text::{Location, Namer};
use castopt_ir::{Function, Value};
use castopt_passes::{Declined, Fold, Miss, Optimizer, RULES, Report, RuleSet};
use clap::builder::styling::AnsiColor;
use serde_json::json;

use crate::names;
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
    questions: &'a [Question],
}

/// What `--why` asks about.
#[derive(Clone)]
pub enum Question {
    Rules(RuleSet),
    Line(u32),
}

impl Question {
    pub fn parse(word: &str) -> Result<Self, String> {
        let named = RULES.iter().filter(|rule| rule.name == word || rule.group == word).collect();
        match word.parse() {
            Ok(line) => Ok(Self::Line(line)),
            Err(_) if named != RuleSet::NONE => Ok(Self::Rules(named)),
            Err(_) => Err(names::unknown("line, rule or group", word, names::rules_and_groups())),
        }
    }
}

/// A line about the whole run. Among JSON remarks it is JSON too.
pub fn note(format: Option<Format>, message: &str) -> String {
    match format {
        Some(Format::Json) => format!("{}\n", json!({"kind": "note", "message": message})),
        _ => format!("note: {message}\n"),
    }
}

impl<'a> Remarks<'a> {
    pub fn new(file: &'a str, format: Format, questions: &'a [Question]) -> Self {
        Self { file, format, palette: Palette::for_stream(&std::io::stderr()), questions }
    }

    /// What stops the rules that are asked about, on the lines that are. Either may be left open.
    pub fn misses(&self, optimizer: &mut Optimizer, function: &mut Function) -> Vec<Miss> {
        let (mut rules, mut lines) = (RuleSet::NONE, Vec::new());
        for question in self.questions {
            match *question {
                Question::Rules(more) => rules = rules | more,
                Question::Line(line) => lines.push(line),
            }
        }
        let rules = match (rules == RuleSet::NONE, lines.is_empty()) {
            (true, true) => return Vec::new(),
            (true, false) => RULES.iter().collect(),
            (false, _) => rules,
        };
        optimizer.misses(function, |function, inst| {
            let is_asked = lines.is_empty() || lines.contains(&place(function, inst).line);
            if is_asked { rules } else { RuleSet::NONE }
        })
    }

    /// The lines, if any, about a function that had `old_values` values before it was folded.
    pub fn on(
        &self,
        function: &Function,
        old_values: usize,
        report: &Report,
        misses: &[Miss],
    ) -> Option<String> {
        if report.folds.is_empty() && report.declined.is_empty() && misses.is_empty() {
            return None;
        }
        let mut out = String::new();
        let mut story =
            Story { function, namer: function.namer(), old_values, told: HashSet::new() };
        for fold in &report.folds {
            self.folded(&mut out, &mut story, fold);
        }
        for declined in &report.declined {
            self.declined(&mut out, &story, declined);
        }
        for miss in misses {
            self.missed(&mut out, &story, miss);
        }
        Some(out)
    }

    fn folded(&self, out: &mut String, story: &mut Story, fold: &Fold) {
        let (place, rule) = (place(story.function, fold.before), fold.rule.name);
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
        let (place, name) = (place(story.function, inst), reason.name());
        if self.format == Format::Json {
            let (before, message) = (pair.join("; "), reason.to_string());
            let remark =
                json!({"kind": "declined", "reason": name, "before": before, "message": message});
            return self.write_json(out, story, place, remark);
        }
        let text = format_args!("[{name}] {} ({reason})", for_people(&pair));
        self.write_text(out, place, AnsiColor::Yellow, "declined", text);
    }

    fn missed(&self, out: &mut String, story: &Story, miss: &Miss) {
        let (place, before) = (place(story.function, miss.inst), story.spell(miss.inst));
        let (rule, message) = (miss.rule.name, miss.obstacle.to_string());
        if self.format == Format::Json {
            let mut remark = json!({"kind": "missed", "rule": rule, "before": before});
            (remark["obstacle"], remark["message"]) = (miss.obstacle.name().into(), message.into());
            return self.write_json(out, story, place, remark);
        }
        let text = format_args!("[{rule}] {} ({message})", for_people(&[before]));
        self.write_text(out, place, AnsiColor::Cyan, "missed", text);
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

fn place(function: &Function, value: Value) -> Location {
    let span = function.span(value).or_else(|| function.whole_span()).zip(function.source());
    span.map_or_else(Location::default, |(span, source)| source.locate(span.start))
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
