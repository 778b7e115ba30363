//! An event's line as the solar system's barycentre has it, and the same line on other visits.

use serde::Serialize;

use super::cadence::Cadence;
use crate::narrowband::Event;
use crate::recording::Origin;
use crate::sky::{Observer, Site};

/// Two visits show one line within this share of its frequency, which allows for the receiver's oscillator.
const SAME_FREQUENCY: f64 = 1e-6;
/// Beside the errors of two drifts, so much in Hz/s allows for their bends.
const SAME_DRIFT: f64 = 0.01;

/// A line with the telescope's motion taken out, at the start of its cadence.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Barycentric {
    pub barycentric_frequency_hz: Option<f64>,
    pub barycentric_drift_hz_per_s: Option<f64>,
}

impl Barycentric {
    /// Nothing, unless the site, the time and the position are known.
    ///
    /// A site that approaches the source at v = βc receives f₀·(1 + β), and so the drift gains f₀·dβ/dt.
    pub fn of(event: &Event, cadence: &Cadence, site: Option<Site>) -> Self {
        let (first, target) = (&cadence.digest.scans[0].observation, cadence.target());
        if target.barycentric {
            return Self::new(event.frequency_hz, event.drift_hz_per_s);
        }
        let last = &cadence.digest.scans[cadence.digest.scans.len() - 1].observation;
        let length_s = (last.start_unix_s() - first.start_unix_s()
            + last.shape.length_s.unwrap_or(0.0))
        .max(1.0);
        let is_known =
            ![first.start_time.origin, target.position.origin].contains(&Origin::Assumed);
        let site = site.or_else(|| Site::of_telescope(&target.telescope)).filter(|_| is_known);
        let Some(Ok(observer)) =
            site.map(|site| Observer::new(site, first.start_time.value, length_s))
        else {
            return Self::default();
        };
        let position = target.position.value;
        // The event's drift is the mean over the cadence.
        let [start, end] = [0.0, length_s].map(|time_s| {
            let beta = observer.approach(time_s, 15.0 * position.ra_hours, position.dec_degrees);
            (event.frequency_hz + event.drift_hz_per_s * time_s) / (1.0 + beta)
        });
        Self::new(start, (end - start) / length_s)
    }

    fn new(frequency_hz: f64, drift_hz_per_s: f64) -> Self {
        Self {
            barycentric_frequency_hz: Some(frequency_hz),
            barycentric_drift_hz_per_s: Some(drift_hz_per_s),
        }
    }

    /// Whether another is the same line, if their drifts together have this error.
    pub fn is_one_with(self, other: Self, drift_error_hz_per_s: f64) -> bool {
        let line = |of: Self| of.barycentric_frequency_hz.zip(of.barycentric_drift_hz_per_s);
        line(self).zip(line(other)).is_some_and(|(ours, theirs)| {
            (ours.0 - theirs.0).abs() <= SAME_FREQUENCY * ours.0
                && (ours.1 - theirs.1).abs() <= SAME_DRIFT + 3.0 * drift_error_hz_per_s
        })
    }
}
