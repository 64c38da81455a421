//! Writes a formula as an SMT-LIB script. Every name in it is made here, never by a user.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::term::{Head, Node, Sort, Term, Terms, float_shape};

/// The terms that do, or those that do not, depend on the choices of the first function.
#[derive(Default)]
struct Scope {
    /// z3 takes quadratic time over a chain of `define-fun`s, so terms are bound by `let`.
    lets: Vec<String>,
    premises: String,
}

impl Scope {
    /// `body` joined to the premises by `connective`, with the terms bound around them.
    fn around(&self, connective: &str, body: &str) -> String {
        let (opening, closing) = (self.lets.concat(), ")".repeat(self.lets.len()));
        format!("{opening}({connective} (and true true{}) {body}){closing}", self.premises)
    }
}

/// The commands that ask whether `formula` can hold whatever the first function chooses, with a
/// name for each of the `wanted` bit-vectors.
pub(super) fn write(formula: Term<'_>, wanted: &[Term<'_>]) -> (String, Vec<String>) {
    let terms = formula.terms;
    let mut script = Script { terms, text: String::new(), unknowns: FxHashMap::default() };
    let (mut outer, mut inner, mut bound) = (Scope::default(), Scope::default(), String::new());
    let (mut has_floats, mut has_functions) = (false, false);
    for id in terms.cone(&[wanted, &[formula]].concat(), |_| true) {
        let node = terms.node(id);
        has_floats |= matches!(node.sort, Sort::Float(_));
        has_functions |= matches!(node.head, Head::Unknown(_)) && !node.arguments.is_empty();
        let scope = if node.is_chosen_before { &mut inner } else { &mut outer };
        match script.definition(&node) {
            Some(definition) => scope.lets.push(format!("(let ((t{id} {definition}))\n")),
            None if node.is_chosen_before => bound += &format!("(t{id} {})", node.sort),
            None => script.line(format_args!("(declare-fun t{id} () {})", node.sort)),
        }
        if node.head == Head::BitsOf {
            scope.premises += &script.bits_premise(id, &node);
        }
    }
    let names = Vec::from_iter((0..wanted.len()).map(|index| format!("w{index}")));
    for (name, term) in names.iter().zip(wanted) {
        script.line(format_args!("(declare-fun {name} () {})", term.sort()));
        outer.premises += &format!(" (= {name} t{})", term.id);
    }
    let mut body = format!("t{}", formula.id);
    if !bound.is_empty() {
        body = format!("(forall ({bound})\n{})", inner.around("=>", &body));
    }
    script.line(format_args!("(assert\n{})", outer.around("and", &body)));
    let logic = match (bound.is_empty(), has_functions, has_floats) {
        (true, false, false) => "QF_BV",
        (true, true, false) => "QF_UFBV",
        (true, false, true) => "QF_BVFP",
        (false, false, false) => "BV",
        _ => "ALL",
    };
    let text = format!(
        "(set-option :produce-models true)\n(set-logic {logic})\n{}(check-sat)\n",
        script.text
    );
    (text, names)
}

struct Script<'t> {
    terms: &'t Terms,
    text: String,
    /// The number of each unknown function, by its name and signature.
    unknowns: FxHashMap<String, usize>,
}

impl Script<'_> {
    fn line(&mut self, line: std::fmt::Arguments<'_>) {
        writeln!(self.text, "{line}").expect("strings grow");
    }

    /// The expression for a term; `None` for a variable.
    fn definition(&mut self, node: &Node) -> Option<String> {
        let arguments: String = node.arguments.iter().map(|id| format!(" t{id}")).collect();
        match &node.head {
            Head::Builtin(literal) if arguments.is_empty() => Some(literal.to_string()),
            Head::Builtin(operator) => Some(format!("({operator}{arguments})")),
            Head::Unknown(name) if !arguments.is_empty() => {
                let sorts: String = node
                    .arguments
                    .iter()
                    .map(|&id| format!(" {}", self.terms.node(id).sort))
                    .collect();
                let (signature, next) = (format!("({sorts}) {}", node.sort), self.unknowns.len());
                let number = *self.unknowns.entry(format!("{name}{signature}")).or_insert(next);
                if number == next {
                    self.line(format_args!("(declare-fun f{number} {signature})"));
                }
                Some(format!("(f{number}{arguments})"))
            }
            _ => None,
        }
    }

    /// SMT-LIB turns bits into a float and not back, so the bits are a variable with a condition.
    fn bits_premise(&self, id: u32, node: &Node) -> String {
        let float = node.arguments[0];
        let Sort::Float(format) = self.terms.node(float).sort else {
            unreachable!("only floats have bits")
        };
        let (exponent, significand) = float_shape(format);
        format!(" (= ((_ to_fp {exponent} {significand}) t{id}) t{float})")
    }
}
