//! Intervals of time or frequency.

use serde::{Deserialize, Serialize};

/// The values from one number to another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// The lowest.
    pub low: f64,
    /// The highest.
    pub high: f64,
}

impl Span {
    /// Every value.
    pub const ALL: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// The values within `reach` of `middle`.
    pub fn around(middle: f64, reach: f64) -> Self {
        Self { low: middle - reach, high: middle + reach }
    }

    /// The values between two, in either order.
    pub fn between(a: f64, b: f64) -> Self {
        Self { low: a.min(b), high: a.max(b) }
    }

    /// The least span that holds both.
    pub fn join(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The values in both. Its width is negative if there are none.
    pub fn within(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    /// The distance from the lowest to the highest.
    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// The distance between two spans, or 0 if they meet.
    pub fn gap_to(self, other: Self) -> f64 {
        (-self.within(other).width()).max(0.0)
    }
}
