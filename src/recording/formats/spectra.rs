//! What SIGPROC's keys say of a filterbank. Both `.fil` and `.h5` files use them, and the other
//! formats of powers put their own headers in these terms.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::array::Axes;
use super::time::time_of_mjd;
use super::{Contents, ifs};
use crate::error::Result;
use crate::recording::filterbank::{Filterbank, Table};
use crate::recording::{Hints, Position, unusable};
use crate::text::general;

const GREEN_BANK: f64 = 6.0;
const GREEN_BANK_COARSE_HZ: f64 = 2_929_687.5;
/// The fine channels in a coarse one, in Breakthrough Listen's finest product.
const USUAL_COARSE_LEN: usize = 1 << 20;
pub const CHANNELS: RangeInclusive<usize> = 1..=i32::MAX as usize;
pub const IFS: RangeInclusive<usize> = 1..=64;

/// The values of a header, by their keys.
#[derive(Default)]
pub struct Keys {
    pub numbers: HashMap<String, f64>,
    pub source_name: String,
    /// How many of the first IFs add up to the total power, if the header says.
    pub summed_ifs: Option<usize>,
}

impl Keys {
    pub fn get(&self, key: &str) -> Option<f64> {
        self.numbers.get(key).copied()
    }

    pub fn set(&mut self, key: &str, value: f64) {
        self.numbers.insert(key.into(), value);
    }

    /// Sets `fch1` and `foff` from the frequency of every channel, if those are evenly spaced.
    pub fn set_frequencies(&mut self, centers_mhz: &[f64]) -> Result<()> {
        let (Some(&first), Some(&last)) = (centers_mhz.first(), centers_mhz.last()) else {
            return Err(unusable("the table of the channels' frequencies is empty"));
        };
        self.set("fch1", first);
        if centers_mhz.len() == 1 {
            return Ok(());
        }
        let step = (last - first) / (centers_mhz.len() - 1) as f64;
        // Writers round these tables, often to single precision.
        let tolerance = 0.05 * step.abs() + f64::from(f32::EPSILON) * first.abs().max(last.abs());
        for (channel, &mhz) in centers_mhz.iter().enumerate() {
            let even = first + channel as f64 * step;
            if !(..=tolerance).contains(&(mhz - even).abs()) {
                return Err(unusable(format_args!(
                    "only evenly spaced channels can be searched, and channel {channel} is at {} \
                     MHz, not {}",
                    general(mhz, 10),
                    general(even, 10)
                )));
            }
        }
        self.set("foff", step);
        Ok(())
    }

    /// A whole number, which must be there unless it has a default.
    pub fn count(
        &self,
        key: &str,
        default: Option<usize>,
        accepted: RangeInclusive<usize>,
    ) -> Result<usize> {
        let (low, high) = (*accepted.start() as f64, *accepted.end() as f64);
        Ok(self.within(key, default.map(|count| count as f64), low..=high)? as usize)
    }

    fn within(&self, key: &str, default: Option<f64>, range: RangeInclusive<f64>) -> Result<f64> {
        match self.get(key).or(default) {
            Some(value) if range.contains(&value) => Ok(value),
            Some(value) => Err(unusable(format_args!(
                "the header's {key} is {value:?}, not from {} to {}",
                range.start(),
                range.end()
            ))),
            None => Err(unusable(format_args!("the header has no {key}"))),
        }
    }

    /// SIGPROC packs a position as hhmmss.s and ddmmss.s, and HDF5 has plain hours and degrees, but
    /// each is met in the other's files. Packed numbers small enough to be plain ones cover only a
    /// millionth of the sky, so their size decides. Writers that know no position put zeros.
    fn point(&self, contents: &mut Contents) {
        let (Some(ra), Some(dec)) = (self.get("src_raj"), self.get("src_dej")) else { return };
        if ra > 360.0 || dec.abs() > 90.0 {
            contents.position = Position::checked(unpacked(ra), unpacked(dec));
        }
        if contents.position.is_none() && [ra, dec] != [0.0; 2] {
            contents.point_at("src_raj", ra, dec);
        }
    }

    /// Makes the filterbank, and fills in the facts that all formats store alike.
    pub fn describe(
        &self,
        axes: Axes,
        table: Box<dyn Table>,
        hints: &Hints,
        contents: &mut Contents,
    ) -> Result<()> {
        if axes.rows == 0 {
            return Err(unusable("the filterbank is cut off: it has a header, and no spectra"));
        }
        let row_s = match hints.sample_rate_hz {
            Some(rate_hz) => rate_hz.recip(),
            None => self.within("tsamp", None, 1e-10..=1e6)?,
        };
        contents.header.sample_rate_hz =
            hints.sample_rate_hz.and(self.get("tsamp")).map(f64::recip);
        let step_hz = self.step_hz(axes, row_s)?;
        let to_middle_hz = 0.5 * (axes.channels - 1) as f64 * step_hz;
        if self.get("fch1").is_some() {
            contents.header.center_hz =
                Some(self.within("fch1", None, -100.0..=1e7)? * 1e6 + to_middle_hz);
        }
        let center_hz = hints.center_hz.or(contents.header.center_hz).unwrap_or(0.0);
        let summed_ifs = ifs::summed(axes, &*table, hints.ifs, self.summed_ifs)?;
        if summed_ifs < axes.ifs {
            contents.format += &format!(", {summed_ifs} of {} IFs used", axes.ifs);
        }
        contents.filterbank = Some(Filterbank {
            rows: axes.rows,
            channels: axes.channels,
            row_s,
            channel_hz: step_hz.abs(),
            lowest_hz: center_hz - to_middle_hz.abs(),
            coarse_len: hints.coarse_width.or(self.coarse_len(axes.channels, step_hz.abs())),
            descending: (step_hz < 0.0) ^ hints.mirror,
            summed_ifs,
            table,
        });
        contents.header.start = self.get("tstart").and_then(|mjd| time_of_mjd(mjd, &[]));
        contents.telescope = self.get("telescope_id").map_or("", telescope).into();
        contents.reference_dm = self.get("refdm").filter(|&dm| dm > 0.0 && dm.is_finite());
        if let Some(dm) = contents.reference_dm {
            contents.format += &format!(", dedispersed at DM {}", general(dm, 6));
        }
        self.point(contents);
        contents.barycentric = self.get("barycentric").is_some_and(|flag| flag != 0.0);
        contents.target = self.source_name.trim().into();
        Ok(())
    }

    /// From one column to the next. A time series may leave its bandwidth out.
    fn step_hz(&self, axes: Axes, row_s: f64) -> Result<f64> {
        if axes.channels == 1 && self.get("foff").is_none_or(|mhz| mhz == 0.0) {
            return Ok(row_s.recip());
        }
        let step_hz = self.within("foff", None, -1e5..=1e5)? * 1e6;
        match step_hz.abs() > 1e-6 {
            true => Ok(step_hz),
            false => Err(unusable("the header's foff is 0, so the channels have no frequencies")),
        }
    }

    /// rawspec's `nfpc` gives it, and so does the width of Green Bank's channels.
    fn coarse_len(&self, channels: usize, channel_hz: f64) -> Option<usize> {
        let by_width = Some(GREEN_BANK_COARSE_HZ / channel_hz)
            .filter(|_| self.get("telescope_id") == Some(GREEN_BANK))
            .filter(|len| (len - len.round()).abs() < 0.01);
        let stated = self.get("nfpc").filter(|&len| len >= 1.0).or(by_width);
        let usual = channels.is_multiple_of(USUAL_COARSE_LEN).then_some(USUAL_COARSE_LEN);
        stated.map(|len| len.round() as usize).or(usual)
    }
}

/// Refuses a file that is cut off, unless the user allows its whole spectra to be used.
pub fn accept_cut_off(rows: usize, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let fault = format!("the file is cut off after {rows} whole spectra");
    if !hints.allow_cut_off {
        return Err(unusable(fault + ": fetch it again, or set --allow-cut-off to use those"));
    }
    contents.warnings.push(fault + ", and is used up to there");
    Ok(())
}

/// The value of ddmmss.s, in its first unit.
fn unpacked(packed: f64) -> f64 {
    let size = packed.abs();
    let whole = (size / 1e4).floor();
    let minutes = (size % 1e4 / 100.0).floor();
    (whole + minutes / 60.0 + size % 100.0 / 3600.0).copysign(packed)
}

fn telescope(id: f64) -> &'static str {
    match id as i64 {
        1 => "Arecibo",
        2 => "Ooty",
        3 => "Nançay",
        4 => "Parkes",
        5 => "Jodrell Bank",
        6 => "Green Bank",
        7 => "GMRT",
        8 => "Effelsberg",
        9 => "Allen Telescope Array",
        10 => "Sardinia",
        11 => "LOFAR",
        64 => "MeerKAT",
        _ => "",
    }
}
