//! The little that is kept of each unit.

use std::time::Duration;

use crate::error::Result;
use crate::sah::signal::PerKind;
use crate::sah::validate::{Comparison, Verdict};

/// What became of one task.
pub type Outcome = Result<Summary>;

/// A unit whose result is there.
#[derive(Debug)]
pub struct Summary {
    /// The length of the beam's path over the sky.
    pub angle_range_degrees: f64,
    /// The number of reported signals.
    pub counts: PerKind<usize>,
    /// Whether the search ended at the limit on signals.
    pub overflowed: bool,
    /// The backend and the time that it took, or `None` if the result was there already.
    pub search: Option<(String, Duration)>,
    /// How the result compares with its reference, if it has one.
    pub standing: Option<Result<Standing>>,
}

/// The gist of a [`Comparison`].
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    /// See [`Comparison::verdict`].
    pub verdict: Verdict,
    /// See [`Comparison::q`].
    pub q: Option<f64>,
}

impl From<&Comparison<'_>> for Standing {
    fn from(comparison: &Comparison) -> Self {
        Self { verdict: comparison.verdict(), q: comparison.q() }
    }
}
