//! A line as the solar system's barycentre has it, with the telescope's motion taken out.

use serde::Serialize;

use crate::math::Span;
use crate::recording::{Observation, Origin, Position};
use crate::sky::{Observer, Site};

/// A line at the barycentre. Both fields are `None`, unless the site, the time and the position are known.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Barycentric {
    /// At the start of the scan, or of the cadence.
    pub barycentric_frequency_hz: Option<f64>,
    pub barycentric_drift_hz_per_s: Option<f64>,
}

/// The frame of reference in which some scans were recorded.
pub enum Frame {
    /// The program that wrote the scans has already taken the motion out.
    Barycentric,
    Topocentric(Observer),
    Unknown,
}

impl Frame {
    /// The frame for `length_s` seconds from the start of `first`, toward `target`. `site` overrides the
    /// headers.
    pub fn of(
        first: &Observation,
        target: &Observation,
        length_s: f64,
        site: Option<Site>,
    ) -> Self {
        if target.barycentric {
            return Self::Barycentric;
        }
        let is_known =
            ![first.start_time.origin, target.position.origin].contains(&Origin::Assumed);
        let site = site.or_else(|| Site::of_telescope(&target.telescope)).filter(|_| is_known);
        let observer =
            site.and_then(|site| Observer::new(site, first.start_time.value, length_s).ok());
        observer.map_or(Self::Unknown, Self::Topocentric)
    }

    /// Corrects a line whose frequency is given at the start, and whose drift is the mean over `times_s`.
    ///
    /// A site that approaches the source at v = βc receives f₀·(1 + β), and so the drift gains f₀·dβ/dt.
    pub fn correct(
        &self,
        frequency_hz: f64,
        drift_hz_per_s: f64,
        times_s: Span,
        toward: Position,
    ) -> Barycentric {
        let (frequency_hz, drift_hz_per_s) = match self {
            Self::Unknown => return Barycentric::default(),
            Self::Barycentric => (frequency_hz, drift_hz_per_s),
            Self::Topocentric(observer) => {
                let [early_hz, late_hz] = [times_s.low, times_s.high].map(|time_s| {
                    let beta =
                        observer.approach(time_s, 15.0 * toward.ra_hours, toward.dec_degrees);
                    (frequency_hz + drift_hz_per_s * time_s) / (1.0 + beta)
                });
                let drift_hz_per_s = (late_hz - early_hz) / times_s.width();
                (early_hz - drift_hz_per_s * times_s.low, drift_hz_per_s)
            }
        };
        Barycentric {
            barycentric_frequency_hz: Some(frequency_hz),
            barycentric_drift_hz_per_s: Some(drift_hz_per_s),
        }
    }
}

impl Barycentric {
    pub fn frequency_text(self) -> String {
        self.barycentric_frequency_hz.map_or(String::new(), |hz| format!("{hz:.3}"))
    }

    pub fn drift_text(self) -> String {
        self.barycentric_drift_hz_per_s.map_or(String::new(), |drift| format!("{drift:.5}"))
    }
}
