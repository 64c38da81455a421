//! Parses, verifies, edits and prints the parts of a module, one function at a time.

use super::error::{Mistake, Parsed, Problem, mistake};
use super::items::{Item, ItemKind};
use super::parse::{Locals, Parser};
use super::print::{Numbering, Splicer};
use super::{Clock, Outline, ParseError, Phase, Piece, Span};
use crate::{Cfg, Fault, Function, VerifyError};

/// The buffers with which one thread works through the parts of an [`Outline`].
#[derive(Debug)]
pub struct Reader<'o, 'a> {
    outline: &'o Outline<'a>,
    function: Function,
    locals: Locals,
    numbering: Numbering,
    /// Times the phases, once it is swapped for a clock that runs.
    #[doc(hidden)]
    pub clock: Clock,
}

/// What reading an item has found.
pub(crate) enum Found<'r> {
    /// A function, or an initializer that has constant casts.
    Code(&'r mut Function, &'r mut Cfg, &'r mut Clock),
    /// A `uselistorder` directive at the top level.
    Directive(Span),
}

impl<'o, 'a> Reader<'o, 'a> {
    /// A reader with empty buffers.
    pub fn new(outline: &'o Outline<'a>) -> Self {
        let (locals, numbering, clock) = Default::default();
        Self { outline, function: outline.blank_function(), locals, numbering, clock }
    }

    /// Parses and verifies each function of a part, lets `edit` change it, and prints the result.
    ///
    /// A global whose initializer has constant casts comes as a function without blocks.
    ///
    /// # Panics
    /// If there is no such part.
    pub fn rewrite(
        &mut self,
        part: usize,
        mut edit: impl FnMut(&mut Function, &mut Cfg),
    ) -> Result<Piece, ParseError> {
        let (span, items) = self.outline.part(part);
        let mut numbering = std::mem::take(&mut self.numbering);
        let mut splicer = Splicer::new(self.outline.source, span);
        self.read(items, |found| match found {
            Found::Code(function, cfg, clock) => {
                clock.lap(Phase::Verify);
                edit(function, cfg);
                clock.lap(Phase::Edit);
                splicer.function(function, &mut numbering);
                clock.lap(Phase::Print);
            }
            Found::Directive(span) => splicer.directive(span),
        })?;
        self.numbering = numbering;
        let (piece, Outline { source, symbols, dialect, .. }) = (splicer.finish(), self.outline);
        Ok(if dialect.keeps_numbers() { piece } else { piece.linked(source, symbols) })
    }

    /// Reads items, up to the first mistake that cannot be the echo of a later one.
    pub(crate) fn read(
        &mut self,
        items: &[Item],
        mut take: impl FnMut(Found),
    ) -> Result<(), ParseError> {
        let mut echo = None;
        for &item in items {
            if let Err(mistake) = self.read_item(item, &mut take) {
                let error = mistake.locate(self.outline.source);
                if !error.may_be_an_echo() {
                    return Err(error);
                }
                echo.get_or_insert(error);
            }
        }
        echo.map_or(Ok(()), Err)
    }

    fn read_item(&mut self, item: Item, take: &mut impl FnMut(Found)) -> Parsed {
        let Self { outline, function, locals, clock, .. } = self;
        let span = Parser::new(outline, item.span.start as usize, function, locals).item(item)?;
        clock.lap(Phase::Parse);
        match item.kind {
            ItemKind::Define => {
                let cfg = locals
                    .verifier
                    .finish(function)
                    .map_err(|error| explain(function, span, error))?;
                take(Found::Code(function, cfg, clock));
            }
            ItemKind::Global | ItemKind::Declare if !function.constant_casts().is_empty() => {
                crate::verifier::check_constant_casts(function)
                    .map_err(|error| explain(function, span, error))?;
                take(Found::Code(function, &mut Cfg::new(function), clock));
            }
            ItemKind::UseListOrder => take(Found::Directive(span)),
            _ => {}
        }
        Ok(())
    }
}

/// Finds the text that a verifier's error is about.
#[cold]
fn explain(function: &Function, whole: Span, error: VerifyError) -> Box<Mistake> {
    let VerifyError { value, related, cause: fault } = error;
    let place = if fault == Fault::DuplicateCase { related } else { value };
    let span = place.and_then(|value| function.span(value)).unwrap_or(whole);
    let about = related.map(|related| function.namer().value(related));
    mistake(span, Problem::Verify { fault, about })
}
