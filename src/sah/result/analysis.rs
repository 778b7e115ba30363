//! What a result holds.

use serde::Serialize;

use crate::sah::signal::{Kind, Signal};

/// What the search of one unit found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// The signals over their thresholds, in the order of the search.
    pub signals: Vec<Signal>,
    /// The best candidate of each kind that had one, reported or not. Empty after an overflow.
    pub best: Vec<Signal>,
    /// Whether the search ended early, at the unit's limit on signals.
    pub overflowed: bool,
}

impl Analysis {
    /// The number of reported signals of one kind.
    pub fn count(&self, kind: Kind) -> usize {
        self.signals.iter().filter(|signal| signal.kind() == kind).count()
    }
}

/// The tag of a signal's block.
pub(super) fn tag(kind: Kind, best: bool) -> &'static str {
    let bests = ["best_spike", "best_autocorr", "best_gaussian", "best_pulse", "best_triplet"];
    if best { bests[kind as usize] } else { kind.name() }
}
