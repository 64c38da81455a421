//! Reads clauses from the text of headers and instructions.

use std::rc::Rc;

use castopt_ir::text::tokens;
use castopt_ir::{Constant, Format, Function, Marks, Op, Value};
use rustc_hash::FxHashMap;

use super::{Clause, Force, Place, force};

type Tokens<'t, 'f> = &'t [&'f [u8]];

/// The clauses of one function, and of what it names.
pub(crate) struct Reader<'f> {
    pub function: &'f Function,
    /// Those of each attribute group and declaration so far.
    named: FxHashMap<Vec<u8>, Vec<Clause>>,
    /// The content of each node so far.
    nodes: FxHashMap<&'f [u8], Rc<str>>,
}

/// Takes one token, or all up to the bracket that closes it.
fn take_tree<'t, 'f>(rest: &mut Tokens<'t, 'f>) -> Tokens<'t, 'f> {
    let mut depth = 0;
    let is_last = |token: &&[u8]| {
        depth += i32::from(b"([{<".contains(&token[0])) - i32::from(b")]}>".contains(&token[0]));
        depth <= 0
    };
    let length = rest.iter().position(is_last).map_or(rest.len(), |last| last + 1);
    rest.split_off(..length).unwrap_or_default()
}

fn starts(rest: Tokens, token: &str) -> bool {
    rest.first() == Some(&token.as_bytes())
}

/// The parts between the commas of a group in brackets.
fn parts<'t, 'f>(group: Tokens<'t, 'f>) -> Vec<Tokens<'t, 'f>> {
    let (mut rest, mut parts) = (group.get(1..group.len().max(1) - 1).unwrap_or_default(), vec![]);
    while !rest.is_empty() {
        let part = rest;
        while !rest.is_empty() && !starts(rest, ",") {
            take_tree(&mut rest);
        }
        parts.push(&part[..part.len() - rest.len()]);
        take_tree(&mut rest);
    }
    parts
}

fn is_among(token: &[u8], words: &str) -> bool {
    words.split(' ').any(|word| word.as_bytes() == token)
}

/// Whether a token is an attribute, and not the start of a type or of a value.
fn is_attribute(token: &[u8]) -> bool {
    const OTHERS: &str = "ptr void float double half bfloat fp128 x86_fp80 ppc_fp128 label \
        metadata token x86_amx x86_mmx target true false null undef poison zeroinitializer none \
        splat c asm blockaddress dso_local_equivalent no_cfi ptrauth getelementptr inf nan to";
    match token {
        [b'i' | b'b', b'0'..=b'9', ..] | [b'u' | b's' | b'f', b'0', b'x', ..] => false,
        [b'a'..=b'z', ..] => {
            !is_among(token, OTHERS) && Op::ALL.iter().all(|op| op.mnemonic().as_bytes() != token)
        }
        _ => matches!(token[0], b'"' | b'#'),
    }
}

/// Takes a type, and gives its last part.
fn take_type<'t, 'f>(rest: &mut Tokens<'t, 'f>) -> Tokens<'t, 'f> {
    let mut last = take_tree(rest);
    while rest.first().is_some_and(|token| is_among(token, "* ( addrspace")) {
        last = take_tree(rest);
    }
    last
}

fn lossy(token: &[u8]) -> Rc<str> {
    String::from_utf8_lossy(token).into()
}

impl<'f> Reader<'f> {
    pub fn new(function: &'f Function) -> Self {
        Self { function, named: FxHashMap::default(), nodes: FxHashMap::default() }
    }

    fn definition(&self, name: &[u8]) -> Option<&'f [u8]> {
        self.function.source()?.definition(name)
    }

    /// A text that is the same for two runs of tokens only if they mean the same. Types and nodes
    /// are spelt out; a node that has an identity keeps its number too. Local names are left out.
    pub fn content(&self, start: Tokens<'_, 'f>) -> Rc<str> {
        let (mut text, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut pending = vec![start.to_vec()];
        for index in 0.. {
            let Some(item) = pending.get_mut(index).map(std::mem::take) else { break };
            for token in item {
                let is_name = matches!(token, [b'%' | b'#', ..] | [b'!', b'0'..=b'9', ..]);
                let Some(body) = is_name.then(|| self.definition(token)).flatten() else {
                    text.extend(if token[0] == b'%' { b"%" } else { token });
                    text.push(b' ');
                    continue;
                };
                let number = *numbers.entry(token).or_insert_with(|| {
                    let mut body = Vec::from_iter(tokens(body));
                    if body.iter().take(2).any(|token| token.starts_with(b"!DI")) {
                        body.clear();
                    } else if token[0] == b'!'
                        && (starts(&body, "distinct") || body.contains(&token))
                    {
                        body.push(&token[1..]);
                    }
                    pending.push(body);
                    pending.len()
                });
                text.extend(format!("={number} ").bytes());
            }
            text.push(b';');
        }
        text.escape_ascii().to_string().into()
    }

    /// The content of a carried constant, or of the definition of a global variable.
    pub fn content_of(&self, text: &'f [u8]) -> Rc<str> {
        let text = Vec::from_iter(tokens(text));
        // The labels of a `blockaddress` are not values, so their names count.
        let labels = text.split(|token| *token == b"blockaddress").skip(1);
        let labels: String =
            labels.filter_map(|it| it.get(3)).map(|it| format!("{it:?}")).collect();
        format!("{}{labels}", self.content(&text)).into()
    }

    /// Whether a name is that of the same variable or alias in both modules, or of a function.
    pub fn has_same_global(&self, other: &Self, name: &[u8]) -> bool {
        let name = [b"@", name].concat();
        let is_variable =
            |text: &&[u8]| tokens(text).any(|it| is_among(it, "global constant alias ifunc"));
        let [ours, theirs] =
            [self, other].map(|reader| reader.definition(&name).filter(is_variable));
        ours == theirs && !ours.unwrap_or_default().contains(&b'%')
            || ours.map(|text| self.content_of(text)) == theirs.map(|text| other.content_of(text))
    }

    /// Takes one attribute, or whatever token is next.
    fn attribute(&mut self, rest: &mut Tokens<'_, 'f>, place: Place, clauses: &mut Vec<Clause>) {
        let all = *rest;
        let name = take_tree(rest)[0];
        if name[0] == b'#' {
            return clauses.extend_from_slice(self.group(name));
        }
        if starts(rest, "=") {
            take_tree(rest);
            take_tree(rest);
        } else if starts(rest, "(") || is_among(name, "align cc section gc partition") {
            take_tree(rest);
        } else if name[0] == b'!' {
            while starts(take_tree(rest), "!") {}
        }
        let name = lossy(name);
        let force = force(&name);
        if force != Force::Hint {
            let content = self.content(&all[1..all.len() - rest.len()]);
            clauses.push(Clause { place, force, name, content });
        }
    }

    fn attributes(&mut self, rest: &mut Tokens<'_, 'f>, place: Place, clauses: &mut Vec<Clause>) {
        let is_next =
            |token: &&[u8]| is_attribute(token) || place == Place::Result && token[0] == b'!';
        while rest.first().is_some_and(is_next) {
            self.attribute(rest, place, clauses);
        }
    }

    fn group(&mut self, name: &[u8]) -> &[Clause] {
        if !self.named.contains_key(name) {
            // A group that names itself then finds itself empty.
            self.named.insert(name.into(), Vec::new());
            let text = Vec::from_iter(tokens(self.definition(name).unwrap_or_default()));
            let (mut rest, mut clauses) = (text.get(1..).unwrap_or_default(), Vec::new());
            while rest.len() > 1 {
                self.attribute(&mut rest, Place::Whole, &mut clauses);
            }
            self.named.insert(name.into(), clauses);
        }
        &self.named[name]
    }

    /// A header, or a call after its opcode.
    fn signature(&mut self, mut rest: Tokens<'_, 'f>, clauses: &mut Vec<Clause>) {
        let term = |name: &str, content: String| Clause {
            place: Place::Whole,
            force: Force::Term,
            name: name.into(),
            content: content.into(),
        };
        self.attributes(&mut rest, Place::Result, clauses);
        let fixed = parts(take_type(&mut rest)).iter().position(|part| starts(part, "..."));
        clauses.extend(fixed.map(|count| term("...", count.to_string())));
        let is_expression = |token: &&[u8]| {
            token[0].is_ascii_lowercase()
                && !is_among(
                    token,
                    "asm null undef poison zeroinitializer no_cfi dso_local_equivalent",
                )
        };
        let mut groups = 1 + usize::from(rest.first().is_some_and(is_expression));
        let mut arguments = &rest[..0];
        while groups > 0 && !rest.is_empty() {
            arguments = take_tree(&mut rest);
            groups -= usize::from(starts(arguments, "("));
        }
        for (index, mut argument) in parts(arguments).into_iter().enumerate() {
            if starts(take_type(&mut argument), "...") {
                clauses.push(term("...", index.to_string()));
            }
            let first = clauses.len();
            self.attributes(&mut argument, Place::Argument(index), clauses);
            // The alignment of a copy is part of how it is passed.
            let own = &mut clauses[first..];
            if own
                .iter()
                .any(|it| is_among(it.name.as_bytes(), "byval byref inalloca preallocated"))
            {
                own.iter_mut()
                    .filter(|it| &*it.name == "align")
                    .for_each(|it| it.force = Force::Term);
            }
        }
        while !rest.is_empty() && !starts(rest, "to") && !starts(rest, ",") {
            if starts(rest, "[") {
                for (index, bundle) in parts(take_tree(&mut rest)).into_iter().enumerate() {
                    let Some((tag, operands)) = bundle.split_first() else { continue };
                    clauses.push(term(&lossy(tag), format!("{index} {}", parts(operands).len())));
                }
            } else {
                self.attribute(&mut rest, Place::Whole, clauses);
            }
        }
    }

    /// Those of the header of the function with this name.
    pub fn header(&mut self, name: &[u8]) -> &[Clause] {
        let name = [b"@", name].concat();
        if !self.named.contains_key(&name) {
            let (mut clauses, text) = (Vec::new(), self.definition(&name).unwrap_or_default());
            self.signature(&Vec::from_iter(tokens(text)), &mut clauses);
            self.named.insert(name.clone(), clauses);
        }
        &self.named[&name]
    }

    /// Those of an instruction; for a call, also those of its callee.
    pub fn inst(&mut self, inst: Value) -> Vec<Clause> {
        let (function, mut clauses) = (self.function, Vec::new());
        let format = function.op(inst).format();
        let is_call = matches!(format, Format::Call | Format::Intrinsic);
        let is_marked = function.marks(inst).intersects(Marks::ATOMIC | Marks::PINNED);
        if is_call || is_marked || format == Format::Carried {
            let text = Vec::from_iter(tokens(function.written(inst).unwrap_or_default()));
            let rest = if text.get(1) == Some(&&b"="[..]) { &text[2..] } else { &text };
            self.wording(inst, rest, &mut clauses);
        }
        if format == Format::Call
            && let Some(&Constant::Symbol(name)) = function.constant(function.operands(inst)[0])
        {
            // What a callee's header demands of a call is not met by the call's own saying so.
            let declared = |clause: &Clause| match clause.force {
                Force::Term => Clause {
                    content: format!("{} declared", clause.content).into(),
                    ..clause.clone()
                },
                _ => clause.clone(),
            };
            clauses.extend(self.header(function.text(name)).iter().map(declared));
        }
        for attachment in function.attachments(inst) {
            let name = lossy(&[b"!", attachment.name].concat());
            let force = force(&name);
            if force != Force::Hint {
                let place =
                    if function.op(inst) == Op::Store { Place::Whole } else { Place::Result };
                let content = self.node(attachment.node, &*name == "!llvm.loop");
                clauses.push(Clause { place, force, name, content });
            }
        }
        self.unwritten(inst, &mut clauses);
        clauses
    }

    /// What the IR has noted of an instruction that no text says, as it has been built so.
    fn unwritten(&self, inst: Value, clauses: &mut Vec<Clause>) {
        let function = self.function;
        let is_built = function.written(inst).is_none() && function.op(inst) == Op::Call;
        let noted = [
            ("!noundef", function.marks(inst).contains(Marks::NOUNDEF).then(String::new)),
            ("!range", function.range(inst).map(|range| format!("{range:?}"))),
            ("!effects", is_built.then(|| format!("{:?}", function.effects(inst)))),
        ];
        for (name, content) in noted {
            let is_written =
                |it: &Clause| it.place == Place::Result && it.name.ends_with(&name[1..]);
            if let Some(content) = content.filter(|_| !clauses.iter().any(is_written)) {
                let (force, name, content) = (force(name), name.into(), content.into());
                clauses.push(Clause { place: Place::Result, force, name, content });
            }
        }
    }

    /// What the words of an instruction say, but for its attachments.
    fn wording(&mut self, inst: Value, mut rest: Tokens<'_, 'f>, clauses: &mut Vec<Clause>) {
        let op = self.function.op(inst);
        match op.format() {
            Format::Call | Format::Intrinsic => {
                while rest.first().is_some_and(|token| !is_among(token, "call invoke callbr")) {
                    self.attribute(&mut rest, Place::Whole, clauses);
                }
                self.signature(rest.get(1..).unwrap_or_default(), clauses);
                // These hold of every intrinsic that has an opcode and leaves memory alone.
                if op.format() == Format::Intrinsic && op.effects().is_empty() {
                    let is_given = |name: &str| {
                        is_among(
                            name.as_bytes(),
                            "tail nounwind willreturn nofree nosync readnone memory speculatable",
                        )
                    };
                    clauses.retain(|clause| !is_given(&clause.name));
                }
            }
            Format::Carried => {
                let is_attachment =
                    |token: &&[u8]| matches!(token, [b'!', b'a'..=b'z' | b'A'..=b'Z', ..]);
                let end =
                    rest.iter().position(is_attachment).map_or(rest.len(), |at| at.max(1) - 1);
                let (name, content) = (op.mnemonic().into(), self.content(&rest[..end]));
                clauses.push(Clause { place: Place::Whole, force: Force::Term, name, content });
            }
            _ => {
                const WORDS: &str =
                    "syncscope unordered monotonic acquire release seq_cst inalloca swifterror";
                while let Some(token) = rest.first() {
                    match is_among(token, WORDS) {
                        true => self.attribute(&mut rest, Place::Whole, clauses),
                        false => rest = &rest[1..],
                    }
                }
            }
        }
    }

    /// The content of a node. That of a loop only says things of the branch that has it, so its
    /// identity does not count.
    fn node(&mut self, node: &'f [u8], is_loop: bool) -> Rc<str> {
        if is_loop && let Some(body) = self.definition(node) {
            return self.content(&Vec::from_iter(tokens(body).filter(|token| *token != node)));
        }
        if !self.nodes.contains_key(node) {
            self.nodes.insert(node, self.content_of(node));
        }
        self.nodes[node].clone()
    }
}
