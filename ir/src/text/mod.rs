//! LLVM text in and out.
//!
//! [`Module`] reads and prints a whole text. For large ones there is a streaming form of the same
//! steps: an [`Outline`] cuts the text into parts, a [`Reader`] on each thread parses, verifies,
//! edits and prints one function after another, and [`Outline::assemble`] joins the results.
//!
//! ```
//! use castopt_ir::text::{Outline, Reader, Source};
//!
//! let text = "define i8 @f(i8 %x) {\n  %dead = zext i8 %x to i32\n  ret i8 %x\n}\n";
//! let source = Source::new(text);
//! let outline = Outline::scan(&source)?;
//! let mut reader = Reader::new(&outline);
//! let pieces = (0..outline.part_count()).map(|part| {
//!     reader.rewrite(part, |function, _cfg| {
//!         let first = function.all_insts().next().unwrap();
//!         function.remove(first);
//!     })
//! });
//! let output = outline.assemble(pieces.collect())?;
//! assert_eq!(output.to_vec(), b"define i8 @f(i8 %x) {\n  ret i8 %x\n}\n");
//! # Ok::<(), castopt_ir::ParseError>(())
//! ```

mod bodies;
mod clock;
mod data;
mod definitions;
mod error;
mod float_literal;
mod intrinsics;
mod items;
mod keyword;
mod lexer;
mod literal;
mod module;
mod name;
mod name_table;
mod outline;
mod parse;
mod print;
mod promises;
mod prototype;
mod reader;
mod source;
mod source_map;
mod symbols;
mod typo;
mod version;

pub use bodies::Bodies;
pub use data::{Address, Contents, Data, DataError, Global};
pub use definitions::tokens;
pub use error::{ParseError, Problem};
pub use module::Module;
pub use outline::Outline;
pub use print::{Namer, Output, Piece, module_text};
pub use promises::{Contract, Promise};
pub use prototype::{Attribute, Position, Prototype};
pub use reader::Reader;
pub use source::{Location, Source, Span};
pub(crate) use source_map::{Role, SourceMap};

// What the command needs to spread one text over threads, time it and correct its arguments.
// None of it is part of the library's interface.
#[doc(hidden)]
pub use {
    clock::{Clock, Phase},
    items::Stretch,
    print::Assembly,
    typo::{nearest, nearest_type},
};
