//! Tables of figures, and the targets that figures are held to.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A Markdown table with aligned columns: the first to the left, the others to the right.
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these headings and no rows.
    pub fn new(headings: &[&str]) -> Self {
        Self { rows: vec![headings.iter().map(ToString::to_string).collect()] }
    }

    /// Adds a row, one cell for each heading.
    pub fn row(&mut self, cells: &[&dyn fmt::Display]) {
        self.rows.push(cells.iter().map(ToString::to_string).collect());
    }

    /// Adds a row of figures, each with so many decimals. Any further cells are left empty.
    pub fn figures(&mut self, name: &str, figures: &[f64], decimals: usize) {
        let mut row = vec![name.to_owned()];
        row.extend(figures.iter().map(|figure| format!("{figure:.decimals$}")));
        row.resize(self.rows[0].len(), String::new());
        self.rows.push(row);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| self.rows.iter().map(|row| row[column].len()).fold(3, Ord::max);
        let widths: Vec<_> = (0..self.rows[0].len()).map(width).collect();
        let align = |(column, &width)| match column {
            0 => "-".repeat(width),
            _ => format!("{:->width$}", ":"),
        };
        let rule: Vec<_> = widths.iter().enumerate().map(align).collect();
        for row in [&self.rows[0], &rule].into_iter().chain(&self.rows[1..]) {
            write!(f, "| {:<1$} |", row[0], widths[0])?;
            for (cell, width) in row.iter().zip(&widths).skip(1) {
                write!(f, " {cell:>width$} |")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// Prints whether each target is met, and counts those that are not.
#[derive(Default)]
pub struct Targets {
    missed: AtomicUsize,
}

impl Targets {
    /// Records a claim and whether it holds.
    pub fn check(&self, holds: bool, claim: impl fmt::Display) {
        println!("{} {claim}", if holds { "ok    " } else { "FAILED" });
        self.missed.fetch_add(usize::from(!holds), Ordering::Relaxed);
    }

    /// Records a claim that holds unless its test gave an error.
    pub fn succeeds(&self, outcome: anyhow::Result<()>, claim: impl fmt::Display) {
        match outcome {
            Ok(()) => self.check(true, claim),
            Err(error) => self.check(false, format!("{claim}: {error:#}")),
        }
    }

    /// Records a claim that holds if there are no `exceptions`, and lists the first of them.
    pub fn none(&self, claim: impl fmt::Display, exceptions: &[String]) {
        let first: Vec<_> = exceptions.iter().take(20).map(|it| format!("\n  {it}")).collect();
        match exceptions.len() {
            0 => self.check(true, claim),
            count => self.check(false, format!("{claim}: {count} exceptions{}", first.concat())),
        }
    }

    /// Records a figure that must not exceed `limit`.
    pub fn at_most(&self, what: impl fmt::Display, figure: f64, limit: f64) {
        self.check(figure <= limit, format!("{what}: {} (at most {limit})", rounded(figure)));
    }

    /// Records a figure that must reach `goal`.
    pub fn at_least(&self, what: impl fmt::Display, figure: f64, goal: f64) {
        self.check(figure >= goal, format!("{what}: {} (at least {goal})", rounded(figure)));
    }

    /// How many were missed.
    pub fn missed(&self) -> usize {
        self.missed.load(Ordering::Relaxed)
    }
}

fn rounded(figure: f64) -> f64 {
    (figure * 1e4).round() / 1e4
}

/// `part / whole`, and 1 when both are zero.
pub fn ratio(part: usize, whole: usize) -> f64 {
    if part == whole { 1.0 } else { part as f64 / whole as f64 }
}

/// The geometric mean; not a number if there are no figures.
pub fn geometric_mean(figures: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = figures.fold((0.0, 0.0), |(sum, count), it| (sum + it.ln(), count + 1.0));
    f64::exp(sum / count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_are_aligned_markdown() {
        let mut table = Table::new(&["name", "n"]);
        table.row(&[&"a", &12345]);
        assert_eq!(table.to_string(), "| name |     n |\n| ---- | ----: |\n| a    | 12345 |\n");
    }

    #[test]
    fn a_mean_of_nothing_meets_no_target() {
        let targets = Targets::default();
        targets.at_least("two and eight", geometric_mean([2.0, 8.0].into_iter()), 3.99);
        assert_eq!(targets.missed(), 0);
        targets.at_least("nothing", geometric_mean([].into_iter()), 0.0);
        targets.at_most("nothing", geometric_mean([].into_iter()), 1.0);
        assert_eq!(targets.missed(), 2);
    }
}
