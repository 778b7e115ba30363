//! The two number types that every kernel is compiled for, and the error allowed in each.

use crate::multibeam::screen::margin::{Margin, Slack};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// Two f16 in a word: a drift rate and its mirror.
    Half,
    /// One f32, for pairs whose strongest signal would blur the faint ones in f16.
    Single,
}

impl Precision {
    /// The pairs in a group.
    pub fn lanes(self) -> usize {
        match self {
            Self::Half => 2,
            Self::Single => 1,
        }
    }

    /// The size of a sample or a root of unity.
    pub fn uniform_bytes(self) -> usize {
        8 / self.lanes()
    }

    /// The slack of a spike's score.
    pub fn spike_slack(self) -> Slack {
        match self {
            Self::Half => Slack(0.01),
            Self::Single => Slack(0.0002),
        }
    }

    /// The slack of an autocorrelation's score, which has been through two transforms.
    pub fn autocorr_slack(self) -> Slack {
        Slack(2.0 * self.spike_slack().0)
    }

    /// The margin of a series or a segment.
    pub fn margin(self) -> Margin {
        match self {
            Self::Half => Margin { relative: 0.006, leakage: 0.0012 },
            Self::Single => Margin { relative: 0.002, leakage: 4e-6 },
        }
    }
}
