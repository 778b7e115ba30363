//! The science of dispersed pulses, single and repeating.
//!
//! A piece is a stretch of time of the whole band, which overlaps the next by the sweep. A fold
//! needs the whole recording, so each piece's hits carry its part of the dedispersed series, and
//! merging folds them.

mod candidate;
mod catalogue;
mod excision;
mod exports;
mod extract;
mod figures;
mod inject;
mod known;
mod layout;
mod listing;
mod reach;
mod reduce;
mod science;
mod screened;
mod search;
mod segment;
mod settings;
mod sightings;

pub use inject::PulseInjection;
pub use known::Target;
pub use search::Pulses;
pub use settings::{Scope, Settings};
