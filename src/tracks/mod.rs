//! The track search: faint tones, summed along their drift through a whole scan.
//!
//! ```text
//! piece -> flatten the noise -> for each stage: screen -> triggers -> follow up -> blank -> link
//! ```
//!
//! A screen sums power along every line of a stage, and gives those well under the threshold as
//! triggers. The exact routine refits each with longer spectra, and only its numbers are reported.
//! `docs/tracks.md` has the method and its figures.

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

pub use probe::{Known, Prediction, probe};
pub use scenario::{Scenario, check};
pub use search::search;
pub use settings::Settings;
pub use track::Track;

/// The version of the method. It changes whenever a result would.
pub const METHOD: u32 = 2;
