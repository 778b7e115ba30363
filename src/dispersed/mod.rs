//! Dispersed pulses, single and repeating. `docs/pulses-method.md` has the method.
//!
//! `plan.rs` defines the words for dedispersion (row, trial, octave, group), and `periods.rs` those for folding.
//! Throughout, an *excess* is a sum of powers less the mean of its noise, and a *deviation* is a standard
//! deviation. A piece's *own* samples are those outside its overlaps with its neighbours.
//!
//! ```text
//! a piece -> prepare -> rows of powers -> screen -> confirm and cluster -> pulses
//!                             '-> coarse series; those of all pieces -> fold -> folds
//! ```

mod band;
mod chance;
mod cluster;
mod describe;
mod exact;
mod fold;
mod forecast;
mod found;
mod inject;
pub mod known;
mod parts;
mod periods;
mod piece;
mod plan;
mod prepare;
mod scenario;
mod screen;
mod search;
mod series;
mod settings;
mod subbands;
#[cfg(test)]
mod tests;

pub use band::{Band, lag};
pub use cluster::Track;
pub use describe::{Diagnostics, Pulse};
pub use fold::{Archive, Dispersion, Fold, Folding, Folds, Known, Screened};
pub use forecast::Cost;
pub use found::Found;
pub use inject::Planted;
pub use piece::{Piece, Samples};
pub use plan::{Octave, Plan};
pub use prepare::{Excised, Losses};
pub use scenario::{Scenario, check};
pub use search::search;
pub use series::Series;
pub use settings::{FALSE_ALARMS, MOST_DM, MOST_KNOWN_PERIODS, Settings, TIMES_S};

/// The version of the method, which goes into every piece's name.
pub const METHOD: u32 = 3;
/// The fewest voltages in a piece.
pub const LEAST_SAMPLES: usize = crate::rfi::whiten::Spectrum::LEAST_SAMPLES;
