//! General ways to rebuild code in another type, each of which does the work of many rules.

pub mod accesses;
pub mod pieces;
pub mod retype;
pub mod web;
