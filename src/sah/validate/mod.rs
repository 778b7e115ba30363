//! Comparing two results by the rules of SETI@home's validator and of rescmpv5 together.

mod comparison;
mod fields;
mod mismatch;
mod table;

pub use comparison::{Comparison, Verdict};
pub use table::q_text;
