//! Searching the series of one unbroken recording for pulsars.
//!
//! ```text
//! archive -> a group's sub-bands -> less the trains found so far -> a trial's series -> clip its bursts
//!                                          ^                                               |
//!                                       train <- vet: refine, and hold against DM 0 <- ffa: the best peak
//! ```

mod archive;
mod ffa;
mod profile;
mod rhythm;
mod search;
mod stretch;
mod train;
mod verdict;
mod vet;

pub use archive::Archive;
pub use search::{Folding, Folds, Screened};
pub use verdict::{Dispersion, Fold, Known};
