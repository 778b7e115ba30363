//! A known pulsar, folded on its ephemeris through all the recordings of a survey.
//!
//! A piece only stores its series at the pulsar's DM, and merging folds those. So a further night, another
//! site or a better ephemeris searches nothing again.

mod outcome;
mod report;
mod timing;
mod vet;

pub use outcome::{Folded, KnownPulsar};
pub use report::write_profile;
pub use timing::{Target, Timing};
