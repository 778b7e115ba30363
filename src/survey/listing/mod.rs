//! The outcome of any survey, and the one writer of its JSON, its CSV, its page and the terminal's tables.
//!
//! ```text
//! Listing: rows, summary, cards, tables -> verdict, order of rows -> JSON | CSV | page | terminal
//! ```

mod contents;
mod cutout;
mod order;
mod page;
mod row;
mod verdict;

pub use contents::{CSV, Export, JSON, Listing, Named, PAGE, Place, Summary, Table};
pub use cutout::{Cutout, CutoutAxis};
pub(super) use order::brief_tables;
pub(super) use page::page;
pub use page::section;
pub use row::{Column, Field, Flag, Row, words, write_csv};
pub use verdict::Verdict;
