//! The lanes of a vector in which a comparison holds.

use std::ops::{BitAnd, BitOr, Not};

/// A set of lanes. It iterates over their numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask(pub(super) u32);

impl Mask {
    /// The lanes from `first` up to `end`.
    pub fn range(first: usize, end: usize) -> Self {
        Self((1 << end) - (1 << first))
    }

    /// Whether the set has a lane.
    pub fn any(self) -> bool {
        self.0 != 0
    }
}

impl BitAnd for Mask {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Mask {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Mask {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl Iterator for Mask {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then_some(self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(lane)
    }

    fn count(self) -> usize {
        self.0.count_ones() as usize
    }
}
