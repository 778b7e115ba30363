//! SETI@home's files: work units, results, and the comparison of two results.

pub mod result;
pub mod signal;
pub mod tags;
pub mod validate;
pub mod workunit;
