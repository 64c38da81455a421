//! The oldest LLVM that could have written a module, judged by its keywords.

use super::items::{Item, ItemKind};
use super::lexer::{Lexer, is_name_byte};
use super::name::is_number;
use crate::Dialect;

/// How many tokens of each kind of item are looked at. A compiler shows its age in the first few,
/// and each function adds what its own flags show.
const SAMPLE: usize = 4096;

/// Later versions added nothing that folds introduce.
const NEW_ENOUGH: Dialect = Dialect(20);

/// The dialect of a module, and whether its pointers are known to be opaque.
pub(crate) fn judge(text: &[u8], items: &[Item]) -> (Dialect, bool) {
    use ItemKind::*;
    let (mut dialect, mut has_ptr) = (Dialect::OLDEST, false);
    for kind in [Declare, Attributes, Define, Global, Type] {
        let tokens = items.iter().filter(|item| item.kind == kind).flat_map(|item| {
            let mut lexer = Lexer::new(text, item.span.start as usize);
            std::iter::from_fn(move || {
                let token = lexer;
                (lexer.pos < item.span.end as usize && lexer.skip_token().is_ok())
                    .then_some((token, lexer))
            })
        });
        for (token, next) in tokens.take(SAMPLE) {
            let version = introduced(token, next);
            has_ptr |= version == 15;
            dialect = dialect.max(Dialect(version));
            if dialect >= NEW_ENOUGH {
                return (dialect, true);
            }
        }
    }
    (dialect, has_ptr || dialect >= Dialect(17))
}

/// The LLVM that first had a token, where that is after 14.
fn introduced(token: Lexer, next: Lexer) -> u8 {
    let version = match token.word() {
        b"ptr" => 15,
        b"memory" => 16,
        b"nofpclass" => 17,
        b"nneg" | b"disjoint" | b"splat" | b"dead_on_unwind" | b"writable" => 18,
        b"range" | b"initializes" | b"nusw" => 19,
        b"trunc" | b"inbounds" | b"getelementptr" if next.at("nuw") || next.at("nsw") => 19,
        b"" if token.peek() == b'#' && token.second() == b'd' => 19,
        b"samesign" => 20,
        b"captures" | b"dead_on_return" => 21,
        b"ptrtoaddr" | b"nocreateundeforpoison" => 22,
        b"denormal_fpenv" | b"noipa" | b"prefalign" | b"target_mem" => 23,
        [b'b', width @ ..] if is_number(width) => 23,
        [b'f', b'0', b'x', ..] => 23,
        _ => return 0,
    };
    // A label or a field may be spelt like a keyword.
    let after = token.byte(next.end);
    if after == b':' || is_name_byte(after) { 0 } else { version }
}
