//! Making a piece look like white noise of a known power, so that a sum of n powers is Gamma(n).

mod powers;
mod voltages;

use serde::{Deserialize, Serialize};

pub use powers::standardise;
pub use voltages::{Stream, clean};

/// How much of a piece was replaced by noise, or by its mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Losses {
    /// The share of the time, for radar, jumps of the gain and lost samples.
    pub blanked_share: f64,
    /// The share of the band, for carriers, masks and empty edges.
    pub dead_share: f64,
}
