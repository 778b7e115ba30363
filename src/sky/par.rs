//! Reading a pulsar's `.par` file, as TEMPO, PINT and the ATNF catalogue write it.
//!
//! A line holds a name and a value, and perhaps a flag and an error. Names that change no phase by as
//! much as 0.1 ms are passed over.

use std::collections::BTreeMap;
use std::path::Path;

use super::pulsar::Pulsar;
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::text::{printable, sexagesimal};

const MOST_BYTES: u64 = 1 << 20;
/// TCB runs faster than TDB by this factor, and the two agreed at this MJD.
const TCB_RATE: f64 = 1.0 + 1.550_519_79e-8;
const TCB_EPOCH_MJD: f64 = 43_144.000_372_5;

/// The parameters that are read, each with its other names.
const READ: [&[&str]; 15] = [
    &["PSRJ"],
    &["PSR", "PSRB"],
    &["RAJ", "RA"],
    &["DECJ", "DEC"],
    &["PMRA"],
    &["PMDEC"],
    &["POSEPOCH"],
    &["F0", "F"],
    &["F1"],
    &["F2"],
    &["P0", "P"],
    &["P1"],
    &["PEPOCH"],
    &["DM"],
    &["UNITS"],
];

/// Why a file with this parameter cannot be followed.
fn obstacle(name: &str) -> Option<&'static str> {
    match name {
        "BINARY" | "PB" | "FB0" | "A1" => {
            Some("the pulsar is in a binary, and only one with no companion can be folded")
        }
        "ELONG" | "ELAT" | "LAMBDA" | "BETA" => {
            Some("the position is ecliptic: give RAJ and DECJ in its place")
        }
        _ if name.starts_with("GLEP") => {
            Some("glitches are not followed: use an ephemeris from after the last")
        }
        _ => None,
    }
}

impl Pulsar {
    pub fn read(path: &Path) -> Result<Self> {
        let text =
            files::text(&files::read(path, MOST_BYTES).map_err(|error| error.in_file(path))?);
        Self::parse(&text).map_err(|cause| ErrorKind::Input.because(cause).in_file(path))
    }

    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let mut values = BTreeMap::new();
        let mut is_tempo2 = false;
        for line in text.split(['\n', '\r']) {
            let mut words = line.split('#').next().unwrap_or("").split_whitespace();
            let (Some(name), Some(value)) = (words.next(), words.next()) else { continue };
            let name = name.to_ascii_uppercase();
            if let Some(cause) = obstacle(&name) {
                return Err(format!("it has {}, so {cause}", printable(&name)));
            }
            is_tempo2 |= (&*name, value) == ("EPHVER", "5");
            let Some(names) = READ.iter().find(|names| names.contains(&&*name)) else { continue };
            if values.insert(names[0], value).is_some_and(|earlier| earlier != value) {
                return Err(format!("it has two values of {name}: keep the lines of one pulsar"));
            }
        }

        let unreadable =
            |name: &str| format!("its {name} is no number: {}", printable(values[name]));
        let lacking = |name: &str| format!("it is no pulsar's ephemeris: it has no {name}");
        let number = |name: &str| {
            let parsed =
                values.get(name).map(|value| value.replace(['D', 'd'], "e").parse::<f64>());
            parsed.transpose().map_err(|_| unreadable(name))
        };
        let angle = |name: &str| {
            sexagesimal(values.get(name).ok_or_else(|| lacking(name))?)
                .ok_or_else(|| unreadable(name))
        };
        let f0 =
            number("F0")?.or(number("P0")?.map(f64::recip)).ok_or_else(|| lacking("F0 or P0"))?;
        let f1 = number("F1")?.or(number("P1")?.map(|p1| -p1 * f0 * f0)).unwrap_or(0.0);
        let spin_mjd = number("PEPOCH")?.ok_or_else(|| lacking("PEPOCH"))?;
        let rate = match values.get("UNITS").map(|units| units.to_ascii_uppercase()).as_deref() {
            Some("TCB" | "SI") => TCB_RATE,
            None if is_tempo2 => TCB_RATE,
            Some("TDB") | None => 1.0,
            Some(other) => {
                return Err(format!("its UNITS are {}, not TDB or TCB", printable(other)));
            }
        };
        let name = values.get("PSR").or(values.get("PSRJ")).copied();
        let pulsar = Self {
            name: printable(name.unwrap_or("the pulsar")),
            ra_degrees: 15.0 * angle("RAJ")?,
            dec_degrees: angle("DECJ")?,
            proper_motion_mas_per_year: [number("PMRA")?, number("PMDEC")?]
                .map(|pm| pm.unwrap_or(0.0)),
            position_mjd: number("POSEPOCH")?.unwrap_or(spin_mjd),
            spin: [f0 * rate, f1 * rate * rate, number("F2")?.unwrap_or(0.0)],
            spin_mjd: spin_mjd - (spin_mjd - TCB_EPOCH_MJD) * (1.0 - rate.recip()),
            dm: number("DM")?.ok_or_else(|| lacking("DM"))?,
        };
        match pulsar.impossible_parameter() {
            Some(name) => Err(format!("no pulsar has its {name}")),
            None => Ok(pulsar),
        }
    }
}
