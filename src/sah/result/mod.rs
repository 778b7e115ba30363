//! Result files in the stock format.

mod analysis;
mod clearance;
mod csv;
mod read;
mod write;

pub use analysis::Analysis;
pub use clearance::Clearance;
pub use csv::{SignalTable, is_table_of};
pub use read::{Entry, ResultFile};
