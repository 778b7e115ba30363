//! Where on the Earth a telescope stands.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The equatorial radius and the flattening of the WGS84 ellipsoid.
const RADIUS_M: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;

/// The names by which headers and users know a telescope, and its place to about a kilometre, which is
/// 3 µs of light.
const TELESCOPES: [(&[&str], [f64; 3]); 15] = [
    (&["Allen Telescope Array", "ATA"], [40.817, -121.473, 1020.0]),
    (&["Arecibo"], [18.344, -66.753, 450.0]),
    (&["CHIME"], [49.321, -119.624, 545.0]),
    (&["Dwingeloo"], [52.812, 6.396, 25.0]),
    (&["Effelsberg"], [50.525, 6.884, 420.0]),
    (&["FAST"], [25.653, 106.857, 1110.0]),
    (&["GMRT"], [19.093, 74.057, 650.0]),
    (&["Green Bank", "GBT"], [38.433, -79.840, 824.0]),
    (&["Jodrell Bank", "Jodrell", "Lovell"], [53.237, -2.309, 180.0]),
    (&["MeerKAT"], [-30.711, 21.444, 1090.0]),
    (&["Nançay", "Nancay"], [47.374, 2.197, 190.0]),
    (&["Ooty"], [11.383, 76.666, 2200.0]),
    (&["Parkes", "Murriyang"], [-32.998, 148.264, 415.0]),
    (&["Sardinia", "SRT"], [39.493, 9.245, 670.0]),
    (&["VLA"], [34.079, -107.618, 2120.0]),
];

/// A place, by its geodetic coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// Positive to the north.
    pub latitude_degrees: f64,
    /// Positive to the east.
    pub longitude_degrees: f64,
    pub height_m: f64,
}

impl Site {
    /// That of a well-known telescope.
    pub fn of_telescope(name: &str) -> Option<Self> {
        let is_it = |known: &&str| known.eq_ignore_ascii_case(name.trim());
        let &(_, [latitude_degrees, longitude_degrees, height_m]) =
            TELESCOPES.iter().find(|(names, _)| names.iter().any(is_it))?;
        Some(Self { latitude_degrees, longitude_degrees, height_m })
    }

    pub fn is_on_earth(&self) -> bool {
        self.latitude_degrees.abs() <= 90.0
            && (-180.0..=360.0).contains(&self.longitude_degrees)
            && (-500.0..=9000.0).contains(&self.height_m)
    }

    /// The place that is meant if west was taken for positive.
    pub fn with_longitude_reversed(self) -> Self {
        Self { longitude_degrees: -self.longitude_degrees, ..self }
    }

    /// Its distance from the Earth's axis, and from the plane of the equator.
    pub(super) fn cylindrical_m(&self) -> [f64; 2] {
        let (sine, cosine) = libm::sincos(self.latitude_degrees.to_radians());
        let axes_squared = (1.0 - FLATTENING) * (1.0 - FLATTENING);
        let normal_m = RADIUS_M / (cosine * cosine + axes_squared * sine * sine).sqrt();
        [(normal_m + self.height_m) * cosine, (axes_squared * normal_m + self.height_m) * sine]
    }
}

/// `LAT,LON`, `LAT,LON,HEIGHT` or a telescope's name.
impl FromStr for Site {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Option<Vec<f64>> = text.split(',').map(crate::text::sexagesimal).collect();
        let site = match numbers.as_deref() {
            Some(&[latitude_degrees, longitude_degrees, ref height_m @ ..])
                if height_m.len() < 2 =>
            {
                Some(Self { latitude_degrees, longitude_degrees, height_m: height_m.iter().sum() })
            }
            _ => Self::of_telescope(text),
        };
        site.filter(Self::is_on_earth).ok_or_else(|| {
            format!(
                "not degrees north and east, such as 52.81,6.40 or -33.0,148.26, with perhaps a height \
                 in metres, nor one of {}",
                TELESCOPES.map(|(names, _)| names[0]).join(", ")
            )
        })
    }
}
