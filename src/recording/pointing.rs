//! Where the telescope pointed as time went on.

use super::{Motion, Observation, Position};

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

    /// The time of the first sample, in seconds from the start of 1970.
    pub fn start_unix_s(&self) -> f64 {
        self.start_time.value.as_duration().as_secs_f64()
    }
}
