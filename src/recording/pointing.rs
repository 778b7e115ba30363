//! Where the telescope pointed as time went on.

use super::{Motion, Observation, Origin, Position};

const SIDEREAL_DEGREES_PER_S: f64 = 360.0 / 86_164.090_5;

impl Observation {
    /// How fast the beam's right ascension grows.
    fn turning_degrees_per_s(&self) -> f64 {
        if self.motion.value == Motion::DriftScan { SIDEREAL_DEGREES_PER_S } else { 0.0 }
    }

    /// The beam's speed over the sky.
    pub fn slew_degrees_per_s(&self) -> f64 {
        self.turning_degrees_per_s() * libm::cos(self.position.value.dec_degrees.to_radians())
    }

    /// The time that a source takes to cross the beam, if the telescope stood still.
    pub fn crossing_s(&self) -> Option<f64> {
        let is_still = self.motion.value == Motion::DriftScan;
        is_still.then(|| self.beam_width_degrees.value / self.slew_degrees_per_s())
    }

    /// The middle of the beam, some time after the first sample.
    pub fn position_at(&self, time_s: f64) -> Position {
        let Position { ra_hours, dec_degrees } = self.position.value;
        let turned_hours = self.turning_degrees_per_s() * time_s / 15.0;
        Position { ra_hours: (ra_hours + turned_hours).rem_euclid(24.0), dec_degrees }
    }

    /// The angle from where another pointed, by the haversine formula, if both positions are known.
    pub fn degrees_from(&self, other: &Self) -> Option<f64> {
        let [a, b] = [self, other]
            .map(|own| (own.position.origin != Origin::Assumed).then_some(own.position.value));
        let (a, b) = a.zip(b)?;
        let haversine = |degrees: f64| libm::sin(0.5 * degrees.to_radians()).powi(2);
        let cosines = libm::cos(a.dec_degrees.to_radians()) * libm::cos(b.dec_degrees.to_radians());
        let sum = haversine(a.dec_degrees - b.dec_degrees)
            + cosines * haversine(15.0 * (a.ra_hours - b.ra_hours));
        Some(2.0 * libm::asin(sum.min(1.0).sqrt()).to_degrees())
    }

    /// Its source's name, or else its own.
    pub fn target_or_name(&self) -> &str {
        if self.target.is_empty() { &self.name } else { &self.target }
    }

    /// Whether another is known to have begun within a tenth of its length, as the beams of one scan do.
    pub fn is_simultaneous_with(&self, other: &Self) -> bool {
        [self, other].iter().all(|own| own.start_time.origin != Origin::Assumed)
            && (self.start_unix_s() - other.start_unix_s()).abs()
                <= 0.1 * self.shape.length_s.unwrap_or(0.0)
    }

    /// The time of the first sample, in seconds from the start of 1970.
    pub fn start_unix_s(&self) -> f64 {
        self.start_time.value.as_duration().as_secs_f64()
    }
}
