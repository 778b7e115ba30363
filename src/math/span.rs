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

    /// The same with an open end moved to ±10¹⁸, so that JSON, which has no infinity, can hold it.
    pub fn closed(self) -> Self {
        self.within(Self::around(0.0, 1e18))
    }

    /// The distance from the lowest to the highest.
    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// The value halfway from the lowest to the highest.
    pub fn middle(self) -> f64 {
        self.low.midpoint(self.high)
    }

    /// With `reach` more at each end.
    pub fn widened(self, reach: f64) -> Self {
        Self { low: self.low - reach, high: self.high + reach }
    }

    /// With `step` added to each value.
    pub fn shifted(self, step: f64) -> Self {
        Self { low: self.low + step, high: self.high + step }
    }

    /// Whether all of another lies in it.
    pub fn holds(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// The share of it that lies in another.
    pub fn share_in(self, other: Self) -> f64 {
        self.within(other).width().max(0.0) / self.width()
    }

    /// The fewest spans that hold the same values, from the lowest up.
    pub fn unite(spans: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut spans = Vec::from_iter(spans);
        spans.sort_by(|a, b| a.low.total_cmp(&b.low));
        spans.dedup_by(|next, last| {
            let meets = next.low <= last.high;
            if meets {
                *last = last.join(*next);
            }
            meets
        });
        spans
    }

    /// The distance between two spans, or 0 if they meet.
    pub fn gap_to(self, other: Self) -> f64 {
        (-self.within(other).width()).max(0.0)
    }
}
