//! The track search: faint narrowband signals, summed along their Doppler drift through a whole scan.
//!
//! ```text
//! piece -> flatten the noise -> for each stage: screen -> triggers -> follow up -> blank -> link
//! ```
//!
//! A *stage* is one coherence time, which is the length of one spectrum. Its *screen* sums power along every
//! straight line with a Taylor tree, and the lines that pass a low level are *triggers*. The follow-up fits
//! each trigger with a matched filter, and only that filter's numbers are reported. `docs/tracks.md` has the
//! method, its formulas and its figures.
//!
//! In this module a *scan* is the data of one piece, usually 300 s, and not a whole recording. To read the
//! code, start at `search.rs`, and go on to `plan.rs`, `screen/`, `confirm.rs`, `follow.rs` and `chance.rs`.

mod chance;
mod confirm;
mod filterbank;
mod fit;
mod follow;
mod link;
mod path;
mod plan;
mod prefilter;
mod probe;
mod scan;
mod scenario;
mod screen;
mod search;
mod settings;
#[cfg(test)]
mod tests;
mod trace;
mod track;
mod voltages;

pub use chance::USUAL_DRIFT;
pub use probe::{Known, Prediction, probe};
pub use scenario::{Scenario, check};
pub use search::search;
pub use settings::Settings;
pub use track::Track;

/// The version of the method. It changes whenever a result would.
pub const METHOD: u32 = 3;
/// The version of the method of [`probe()`], which changes by the same rule.
pub const PROBE_METHOD: u32 = 2;
