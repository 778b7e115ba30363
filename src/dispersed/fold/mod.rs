//! Searching the series of one unbroken recording for pulsars.
//!
//! A *train* is any periodic signal that has been found, from a pulsar or from the Earth. A *burst* is a single
//! event of over 5σ in a trial's series.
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
