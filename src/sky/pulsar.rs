//! The timing model of a pulsar that has no companion.
//!
//! For a site at r that moves at v, a pulsar in the direction n, and a received frequency f:
//!
//! ```text
//! τ     = TDB + r·n/c − K·DM/(f·(1 − v·n/c))² − PEPOCH
//! phase = F0·τ + F1·τ²/2 + F2·τ³/6
//! ```
//!
//! The Shapiro delay is left out. It is about 0.01 ms, unless the pulsar stands beside the Sun.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::earth::{LIGHT_M_PER_S, Observer, State, Vector, dot, toward};
use crate::units::{DISPERSION_CONSTANT, SECONDS_PER_DAY};

const MILLIARCSECONDS_PER_DEGREE: f64 = 3.6e6;
const DAYS_PER_YEAR: f64 = 365.25;
/// The years 1941 to 2105.
const EPOCHS_MJD: RangeInclusive<f64> = 30_000.0..=90_000.0;

/// What a `.par` file says, with times in TDB.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pulsar {
    pub name: String,
    pub ra_degrees: f64,
    pub dec_degrees: f64,
    /// To the east and to the north, on the sky.
    pub proper_motion_mas_per_year: [f64; 2],
    pub position_mjd: f64,
    /// F0, F1 and F2: the turns in a second, and its derivatives.
    pub spin: [f64; 3],
    pub spin_mjd: f64,
    pub dm: f64,
}

impl Pulsar {
    /// The name of a parameter whose value no pulsar has.
    pub fn impossible_parameter(&self) -> Option<&'static str> {
        let [east, north] = self.proper_motion_mas_per_year;
        let parameters = [
            ("RAJ", (0.0..=360.0).contains(&self.ra_degrees)),
            ("DECJ", self.dec_degrees.abs() < 90.0),
            ("PMRA", east.abs() < 1e4),
            ("PMDEC", north.abs() < 1e4),
            ("F0 or P0", (0.01..=1000.0).contains(&self.spin[0])),
            ("F1 or P1", self.spin[1].abs() < 1e-8),
            ("F2", self.spin[2].abs() < 1e-17),
            ("PEPOCH", EPOCHS_MJD.contains(&self.spin_mjd)),
            ("POSEPOCH", EPOCHS_MJD.contains(&self.position_mjd)),
            ("DM", (0.0..=1e5).contains(&self.dm)),
        ];
        parameters.into_iter().find_map(|(name, is_possible)| (!is_possible).then_some(name))
    }

    /// At its epoch, and at the barycentre.
    pub fn period_s(&self) -> f64 {
        self.spin[0].recip()
    }

    pub(super) fn direction(&self, mjd: f64) -> Vector {
        let years = (mjd - self.position_mjd) / DAYS_PER_YEAR;
        let [east, north] =
            self.proper_motion_mas_per_year.map(|rate| rate * years / MILLIARCSECONDS_PER_DEGREE);
        let ra = self.ra_degrees + east / libm::cos(self.dec_degrees.to_radians());
        toward(ra, self.dec_degrees + north)
    }

    /// Its turns since its epoch, at a time of arrival at the barycentre.
    pub fn turns_at_barycentre(&self, [day, seconds]: [f64; 2]) -> f64 {
        let since_s = (day - self.spin_mjd) * SECONDS_PER_DAY + seconds;
        let [f0, f1, f2] = self.spin;
        since_s * (f0 + since_s * (f1 / 2.0 + since_s * f2 / 6.0))
    }

    /// Its turns since its epoch, as they reach an observer at one frequency.
    pub fn turns(&self, observer: &Observer, time_s: f64, frequency_hz: f64) -> f64 {
        let State { day, seconds, position_m, velocity_m_per_s, .. } = observer.at(time_s);
        let toward = self.direction(day);
        let hz = frequency_hz * (1.0 - dot(velocity_m_per_s, toward) / LIGHT_M_PER_S);
        let delay_s =
            dot(position_m, toward) / LIGHT_M_PER_S - DISPERSION_CONSTANT * self.dm / (hz * hz);
        self.turns_at_barycentre([day, seconds + delay_s])
    }

    /// Its height above the horizon, to 0.2°.
    pub fn elevation_degrees(&self, observer: &Observer, time_s: f64) -> f64 {
        let State { day, zenith, .. } = observer.at(time_s);
        libm::asin(dot(zenith, self.direction(day)).clamp(-1.0, 1.0)).to_degrees()
    }
}
