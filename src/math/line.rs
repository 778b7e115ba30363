//! A straight track through time and frequency, and fitting one.

use serde::Serialize;

/// A frequency that changes steadily.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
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
        Self { time_s, frequency_hz, drift_hz_per_s: rise / run }
    }

    pub fn at(self, time_s: f64) -> f64 {
        self.frequency_hz + self.drift_hz_per_s * (time_s - self.time_s)
    }
}
