//! Reads a check file, and the patterns and variables of the command line, into a list of checks.

use bstr::ByteSlice;

use crate::bytes::{range_in, trim_blanks};
use crate::diagnostic::{Diagnostic, Parsed, malformed};
use crate::directive::{Directive, Directives, Kind};
use crate::numeric::Block;
use crate::options::Options;
use crate::pattern::Pattern;
use crate::source::Canonical;
use crate::variables::{Declarations, Value, Variables};

/// A directive with its compiled pattern.
pub struct Check<'a> {
    pub file: &'a Canonical<'a>,
    pub directive: Directive<'a>,
    pub pattern: Pattern<'a>,
}

impl Check<'_> {
    /// Whether it floats between the ordered checks, as `CHECK-NOT` and `CHECK-DAG` do.
    pub fn is_unordered(&self) -> bool {
        matches!(self.directive.kind, Kind::Not | Kind::Dag)
    }
}

/// Reads checks and definitions, in the order in which they take effect.
pub struct Reader<'a> {
    options: &'a Options,
    declarations: Declarations<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, declarations: Declarations::default() }
    }

    /// Carries out the text of one `-D`. As in FileCheck, a string keeps its first definition.
    pub fn define(&mut self, text: &'a [u8], variables: &mut Variables<'a>) -> Parsed<'a, ()> {
        let Some((name, value)) = text.split_once_str("=") else {
            return malformed(text, "expected `-DNAME=VALUE`, with no space after `-D`");
        };
        if let Some(text) = text.strip_prefix(b"#") {
            let block = Block::parse(text, "=", None, &mut self.declarations)?;
            let (Some(name), Some(expression)) = (block.defines, block.expression) else {
                return malformed(text, "expected `-D#NAME=EXPRESSION`");
            };
            variables.set(name, Value::Number(expression.evaluate(variables)?));
        } else {
            self.declarations.define_text(name)?;
            if variables.get(name).is_none() {
                variables.set(name, Value::Text(value));
            }
        }
        Ok(())
    }

    /// Reads the pattern of one `--implicit-check-not`.
    pub fn implicit_not(&mut self, file: &'a Canonical<'a>) -> Result<Check<'a>, Diagnostic> {
        let mut pattern = &file.text[..];
        if !self.options.keeps_margins() {
            pattern = &pattern[..range_in(pattern, trim_blanks(pattern)).end];
        }
        if pattern.is_empty() {
            return Err(Diagnostic::new("`--implicit-check-not` needs a pattern", None));
        }
        let name = b"--implicit-check-not";
        let directive =
            Directive { prefix: name, name, kind: Kind::Not, literal: false, pattern, line: None };
        self.compile(file, directive).map_err(|error| file.locate(error))
    }

    /// Reads the directives of a check file.
    pub fn check_file(&mut self, file: &'a Canonical<'a>) -> Result<Vec<Check<'a>>, Diagnostic> {
        let checks = self.directives(file).map_err(|error| file.locate(error))?;
        let options = self.options;
        let mut unused = options.prefixes();
        unused.retain(|prefix| {
            checks.iter().all(|check| check.directive.prefix != prefix.as_bytes())
        });
        let only_implicit = !options.implicit_check_not.is_empty() && !options.names_prefixes();
        if unused.is_empty() || only_implicit || options.allow_unused_prefixes && !checks.is_empty()
        {
            return Ok(checks);
        }
        let (name, unused) = (&file.source.name, unused.join("` or `"));
        Err(Diagnostic::new(format!("{name} has no check with the prefix `{unused}`"), None))
    }

    fn directives(&mut self, file: &'a Canonical<'a>) -> Parsed<'a, Vec<Check<'a>>> {
        let mut checks = Vec::new();
        let mut has_ordered = false;
        for directive in Directives::new(&file.text, self.options) {
            let check = self.compile(file, directive?)?;
            let Directive { kind, name, .. } = check.directive;
            if kind.follows() && !has_ordered {
                return malformed(name, format!("`{}` needs a check before it", name.as_bstr()));
            }
            has_ordered |= !check.is_unordered();
            checks.push(check);
        }
        Ok(checks)
    }

    fn compile(
        &mut self,
        file: &'a Canonical<'a>,
        directive: Directive<'a>,
    ) -> Parsed<'a, Check<'a>> {
        let pattern = Pattern::parse(&directive, self.options, &mut self.declarations)?;
        Ok(Check { file, directive, pattern })
    }
}
