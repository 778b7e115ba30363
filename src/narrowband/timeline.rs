//! The scans of a cadence on one axis of time.

use crate::recording::Origin;
use crate::survey::Scan;

/// When each scan starts, after the first.
pub struct Timeline {
    pub starts_s: Vec<f64>,
    /// Whether the headers give the start times. If not, each scan is taken to follow the one before
    /// directly.
    pub is_known: bool,
}

impl Timeline {
    pub fn of(scans: &[Scan]) -> Self {
        let first_s = scans[0].observation.start_unix_s();
        let starts_s =
            Vec::from_iter(scans.iter().map(|scan| scan.observation.start_unix_s() - first_s));
        let is_known =
            scans.iter().all(|scan| scan.observation.start_time.origin != Origin::Assumed)
                && starts_s.iter().any(|&start_s| start_s != 0.0);
        if is_known {
            return Self { starts_s, is_known };
        }
        let lengths_s = scans.iter().map(|scan| scan.observation.shape.length_s.unwrap_or(0.0));
        let starts_s = lengths_s
            .scan(0.0, |next_s, length_s| Some(std::mem::replace(next_s, *next_s + length_s)));
        Self { starts_s: starts_s.collect(), is_known }
    }
}
