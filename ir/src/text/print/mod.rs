//! Printing: from structure for what is new, and by splicing for what was read.

mod assembly;
mod body;
mod calls;
mod debug;
mod namer;
mod numbering;
mod output;
mod piece;
mod spell;
mod splicer;
mod standalone;
mod writer;

pub use assembly::Assembly;
pub use namer::Namer;
pub(crate) use numbering::Numbering;
pub use output::Output;
pub use piece::Piece;
pub(crate) use spell::write_string;
pub(crate) use splicer::Splicer;
pub use standalone::module_text;
