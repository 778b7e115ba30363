//! A straight track through time and frequency, and fitting one.

use serde::{Deserialize, Serialize};

use super::Span;

/// A frequency that changes steadily.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub time_s: f64,
    /// At `time_s`.
    pub frequency_hz: f64,
    pub drift_hz_per_s: f64,
}

/// A measured frequency.
#[derive(Clone, Copy)]
pub struct Point {
    pub time_s: f64,
    pub frequency_hz: f64,
    /// One over its variance.
    pub weight: f64,
    /// A drift rate that was measured with it, and one over that rate's variance.
    pub drift: Option<(f64, f64)>,
}

impl Line {
    /// The line of least squares, about the points' mean time.
    pub fn through(points: impl Iterator<Item = Point> + Clone) -> Self {
        Self::fit(points).0
    }

    /// That line, and the standard error of its drift.
    pub fn fit(points: impl Iterator<Item = Point> + Clone) -> (Self, f64) {
        let sum = |term: &dyn Fn(Point) -> f64| points.clone().map(term).sum::<f64>();
        let mean = |value: fn(Point) -> f64| sum(&|p| p.weight * value(p)) / sum(&|p| p.weight);
        let (time_s, frequency_hz) = (mean(|p| p.time_s), mean(|p| p.frequency_hz));
        let rise = sum(&|p| {
            p.weight * (p.time_s - time_s) * (p.frequency_hz - frequency_hz)
                + p.drift.map_or(0.0, |(drift, weight)| weight * drift)
        });
        let run = sum(&|p| {
            p.weight * (p.time_s - time_s).powi(2) + p.drift.map_or(0.0, |(_, weight)| weight)
        });
        (Self { time_s, frequency_hz, drift_hz_per_s: rise / run }, run.sqrt().recip())
    }

    pub fn at(self, time_s: f64) -> f64 {
        self.frequency_hz + self.drift_hz_per_s * (time_s - self.time_s)
    }

    /// The frequencies that it passes through in some time.
    pub fn through_span(self, times_s: Span) -> Span {
        Span::between(self.at(times_s.low), self.at(times_s.high))
    }

    /// The tangent at another time, of a path that has this tangent and whose drift changes steadily.
    pub fn bent_to(self, time_s: f64, bend_hz_per_s2: f64) -> Self {
        let since_s = time_s - self.time_s;
        Self {
            time_s,
            frequency_hz: self.at(time_s) + 0.5 * bend_hz_per_s2 * since_s * since_s,
            drift_hz_per_s: self.drift_hz_per_s + bend_hz_per_s2 * since_s,
        }
    }
}

/// The share of a Lorentzian line's power that lies at these offsets from its middle. The line has
/// this full width at half power, which may be 0.
pub fn share_of_lorentzian(width_hz: f64, offsets_hz: Span) -> f64 {
    let angle = |offset_hz: f64| libm::atan2(offset_hz, 0.5 * width_hz);
    (angle(offsets_hz.high) - angle(offsets_hz.low)) / std::f64::consts::PI
}
