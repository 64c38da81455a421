//! The promises in a function's text that the IR does not model, and that a proof so cannot see.

use std::sync::LazyLock;

use castopt_ir::{Function, Op};
use rustc_hash::{FxHashMap, FxHashSet};

/// Attributes, attachments and orderings that can make a value poison or a run undefined.
const WORDS: &str = "align byref byval captures dead_on_return dead_on_unwind dereferenceable \
    dereferenceable_or_null inalloca initializes inreg noalias nocapture nofpclass nofree nonnull \
    noundef range readnone readonly returned signext sret writable writeonly zeroext unordered \
    monotonic acquire release seq_cst syncscope !align !alias.scope !dereferenceable \
    !dereferenceable_or_null !fpmath !invariant.load !noalias !nonnull !range !tbaa";

fn is_promise(word: &str) -> bool {
    static SET: LazyLock<FxHashSet<&str>> = LazyLock::new(|| WORDS.split_whitespace().collect());
    SET.contains(word)
}

/// A promise, and where it stands: which instruction, and after how many commas.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Promise {
    site: String,
    position: usize,
    text: String,
}

/// A promise that the second function makes and the first does not make in the same place.
pub fn added(first: &Function, second: &Function) -> Option<String> {
    let mut known = promises(first);
    known.sort_unstable();
    promises(second)
        .into_iter()
        .find(|promise| known.binary_search(promise).is_err())
        .map(|it| it.text)
}

fn promises(function: &Function) -> Vec<Promise> {
    let Some((source, whole)) = function.source().zip(function.whole_span()) else {
        return Vec::new();
    };
    let spans =
        || function.all_insts().filter_map(|inst| Some((inst, function.span(inst)?.range())));
    let body = spans().next().map_or(whole.range().end, |(_, span)| span.start);
    let mut promises = read("define", &source.bytes()[whole.range().start..body]);
    promises.retain(|promise| !promise.is_any_of(&["noundef", "range"]));
    let mut counts = FxHashMap::default();
    for (inst, span) in spans() {
        let modelled: &[&str] = match function.op(inst) {
            Op::Alloca | Op::Load | Op::Store => &["align"],
            _ => &[],
        };
        let count = counts.entry(function.op(inst)).and_modify(|count| *count += 1).or_insert(0);
        let mut found = read(&format!("{} {count}", function.op(inst)), &source.bytes()[span]);
        let is_on_result = |it: &Promise| it.position == 0 && it.is_any_of(&["noundef", "range"]);
        found.retain(|promise| !promise.is_any_of(modelled) && !is_on_result(promise));
        promises.extend(found);
    }
    promises
}

impl Promise {
    fn is_any_of(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.text.starts_with(word))
    }
}

/// The promises in one instruction, or in the header.
fn read(site: &str, text: &[u8]) -> Vec<Promise> {
    let text = String::from_utf8_lossy(text);
    let code = Vec::from_iter(text.lines().filter_map(|line| line.split(';').next())).join(" ");
    let (mut promises, mut position, mut rest) = (Vec::new(), 0, &*code);
    while !rest.is_empty() {
        let length = rest.find([' ', '\t', ',', '(', ')']).unwrap_or(rest.len());
        let (word, after) = rest.split_at(length);
        if is_promise(word) {
            let argument = match word {
                _ if after.starts_with('(') => after.find(')').map_or(0, |end| end + 1),
                "align" => {
                    after.find(|c: char| !c.is_ascii_digit() && c != ' ').unwrap_or(after.len())
                }
                _ => 0,
            };
            let text = rest[..length + argument].trim_end().to_owned();
            promises.push(Promise { site: site.to_owned(), position, text });
            rest = &after[argument..];
        } else {
            position += usize::from(after.starts_with([',', '(']));
            rest = after.get(1..).unwrap_or("");
        }
    }
    promises
}
