//! Where a site is in the solar system, and what the barycentre's clock reads then.
//!
//! The Earth's orbit, TDB − TT and the leap seconds come from the crate `sofars`, which is derived from
//! the IAU's SOFA. Its sines are the system's, whose last bits differ. So it is asked only at whole days,
//! and its answers are rounded, which makes all that follows the same everywhere.

use std::array;
use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::tz::Offset;

use super::site::Site;
use crate::error::{ErrorKind, Result};
use crate::units::{MJD_EPOCH_JD, SECONDS_PER_DAY, mjd_and_seconds};

/// Axes of the ICRS.
pub type Vector = [f64; 3];

pub const LIGHT_M_PER_S: f64 = 299_792_458.0;
const ASTRONOMICAL_UNIT_M: f64 = 149_597_870_700.0;
const TT_LESS_TAI_S: f64 = 32.184;
const J2000_MJD: f64 = 51_544.5;
/// The Earth's rotation angle at J2000, and its rate, in turns.
const ANGLE_AT_J2000: f64 = 0.779_057_273_264;
const TURNS_PER_DAY: f64 = 1.002_737_811_911_354_5;
/// The angle by which precession tilts the pole toward the x axis: 2004″ a century.
const TILT_PER_DAY: f64 = 0.009_716_6 / 36_525.0;
/// UTC has had whole leap seconds since the first, and the series for the orbit ends with the last.
const YEARS: RangeInclusive<i16> = 1972..=2098;
const LONGEST_S: f64 = 300.0 * SECONDS_PER_DAY;

pub fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The vector of length 1 toward a point of the sky.
pub fn toward(ra_degrees: f64, dec_degrees: f64) -> Vector {
    let (ra_sine, ra_cosine) = libm::sincos(ra_degrees.to_radians());
    let (sine, cosine) = libm::sincos(dec_degrees.to_radians());
    [cosine * ra_cosine, cosine * ra_sine, sine]
}

/// A site through the time of one recording.
#[derive(Clone)]
pub struct Observer {
    pub site: Site,
    /// The MJD of the start, and the seconds of UTC since that day began.
    day: f64,
    start_s: f64,
    tt_less_utc_s: f64,
    /// From `day` on.
    days: Vec<Day>,
}

/// The middle of the Earth at a whole MJD of TT.
#[derive(Clone, Copy)]
pub(super) struct Day {
    pub position_m: Vector,
    pub velocity_m_per_s: Vector,
    pub tdb_less_tt_s: f64,
}

/// A site at one instant, from the barycentre.
pub struct State {
    /// TDB, as a whole MJD and the seconds since. One number would be good to only a microsecond.
    pub day: f64,
    pub seconds: f64,
    pub position_m: Vector,
    pub velocity_m_per_s: Vector,
    /// Of length 1.
    pub zenith: Vector,
}

impl Day {
    pub fn at(mjd: f64) -> Self {
        let (_, [position, velocity]) =
            sofars::eph::epv00(MJD_EPOCH_JD, mjd).expect("the year lies between 1900 and 2100");
        let rounded = |value: f64, step: f64| (value / step).round() * step;
        Self {
            position_m: position.map(|au| rounded(au * ASTRONOMICAL_UNIT_M, 100.0)),
            velocity_m_per_s: velocity
                .map(|au| rounded(au * ASTRONOMICAL_UNIT_M / SECONDS_PER_DAY, 1e-3)),
            tdb_less_tt_s: rounded(sofars::ts::dtdb(MJD_EPOCH_JD, mjd, 0.0, 0.0, 0.0, 0.0), 1e-7),
        }
    }
}

impl Observer {
    pub fn new(site: Site, start: Timestamp, length_s: f64) -> Result<Self> {
        let date = Offset::UTC.to_datetime(start).date();
        let leaps =
            sofars::ts::dat(date.year().into(), date.month().into(), date.day().into(), 0.0);
        let (Ok(tai_less_utc_s), true) =
            (leaps, YEARS.contains(&date.year()) && length_s < LONGEST_S)
        else {
            return Err(ErrorKind::Input.because(format_args!(
                "it starts on {date}, and the Earth's motion is known only from {} to {}",
                YEARS.start(),
                YEARS.end()
            )));
        };
        let [day, start_s] = mjd_and_seconds(start);
        let tt_less_utc_s = tai_less_utc_s + TT_LESS_TAI_S;
        let count = ((start_s + tt_less_utc_s + length_s) / SECONDS_PER_DAY) as u32 + 2;
        let days = (0..count).map(|later| Day::at(day + f64::from(later))).collect();
        Ok(Self { site, day, start_s, tt_less_utc_s, days })
    }

    /// The recording's own clock so long after its start, as a whole MJD and the seconds since.
    pub fn clock(&self, time_s: f64) -> [f64; 2] {
        [self.day, self.start_s + time_s]
    }

    /// Its speed toward a point of the sky, over that of light.
    pub fn approach(&self, time_s: f64, ra_degrees: f64, dec_degrees: f64) -> f64 {
        dot(self.at(time_s).velocity_m_per_s, toward(ra_degrees, dec_degrees)) / LIGHT_M_PER_S
    }

    /// So long after the start.
    pub fn at(&self, time_s: f64) -> State {
        let tt_s = self.start_s + self.tt_less_utc_s + time_s;
        let whole = ((tt_s / SECONDS_PER_DAY) as usize).min(self.days.len() - 2);
        let (from, to) = (self.days[whole], self.days[whole + 1]);
        let x = tt_s / SECONDS_PER_DAY - whole as f64;

        // Hermite's cubic p + v·x + a·x² + b·x³ has both days' positions and velocities.
        let orbit: [[f64; 2]; 3] = array::from_fn(|axis| {
            let step_m = to.position_m[axis] - from.position_m[axis];
            let [v, w] = [from, to].map(|day| day.velocity_m_per_s[axis] * SECONDS_PER_DAY);
            let (a, b) = (3.0 * step_m - 2.0 * v - w, v + w - 2.0 * step_m);
            [
                from.position_m[axis] + x * (v + x * (a + x * b)),
                (v + x * (2.0 * a + x * 3.0 * b)) / SECONDS_PER_DAY,
            ]
        });

        // UTC stands in for UT1. They differ by under 0.9 s, in which a site moves 400 m.
        let days = self.day - J2000_MJD + (self.start_s + time_s) / SECONDS_PER_DAY;
        let turns = ANGLE_AT_J2000 + TURNS_PER_DAY * days + self.site.longitude_degrees / 360.0;
        let (sine, cosine) = libm::sincos(TAU * turns.fract());
        let tilt = TILT_PER_DAY * days;
        let precessed = |[x, y, z]: Vector| [x + tilt * z, y, z - tilt * x];
        let [out_m, up_m] = self.site.cylindrical_m();
        let speed_m_per_s = out_m * TAU * TURNS_PER_DAY / SECONDS_PER_DAY;
        let place_m = precessed([out_m * cosine, out_m * sine, up_m]);
        let turning_m_per_s = precessed([-speed_m_per_s * sine, speed_m_per_s * cosine, 0.0]);
        State {
            day: self.day,
            seconds: tt_s + from.tdb_less_tt_s + x * (to.tdb_less_tt_s - from.tdb_less_tt_s),
            position_m: array::from_fn(|axis| orbit[axis][0] + place_m[axis]),
            velocity_m_per_s: array::from_fn(|axis| orbit[axis][1] + turning_m_per_s[axis]),
            zenith: place_m.map(|part| part / dot(place_m, place_m).sqrt()),
        }
    }
}
