//! What SIGPROC's keys say of a filterbank. Both `.fil` and `.h5` files use them.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::{Contents, time_of_mjd};
use crate::error::Result;
use crate::recording::filterbank::{Filterbank, Table};
use crate::recording::{Hints, unusable};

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
}

/// The size of a table.
#[derive(Clone, Copy, Debug)]
pub struct Axes {
    pub rows: usize,
    pub ifs: usize,
    pub channels: usize,
}

impl Keys {
    pub fn get(&self, key: &str) -> Option<f64> {
        self.numbers.get(key).copied()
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

    /// Right ascension and declination as they are stored. Writers that know neither put zeros.
    pub fn coordinates(&self) -> Option<[f64; 2]> {
        Some([self.get("src_raj")?, self.get("src_dej")?]).filter(|&both| both != [0.0; 2])
    }

    /// Makes the filterbank, and fills in the facts that both formats store alike.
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
        let step_hz = self.step_hz(axes, row_s)?;
        let to_middle_hz = 0.5 * (axes.channels - 1) as f64 * step_hz;
        if self.get("fch1").is_some() {
            contents.header.center_hz =
                Some(self.within("fch1", None, -1e7..=1e7)? * 1e6 + to_middle_hz);
        }
        let center_hz = hints.center_hz.or(contents.header.center_hz).unwrap_or(0.0);
        let summed_ifs = summed_ifs(axes, &*table)?;
        if summed_ifs < axes.ifs {
            contents.format += &format!(", {summed_ifs} of {} IFs used", axes.ifs);
        }
        contents.filterbank = Some(Filterbank {
            rows: axes.rows,
            channels: axes.channels,
            row_s,
            channel_hz: step_hz.abs(),
            lowest_hz: center_hz - to_middle_hz.abs(),
            coarse_len: self.coarse_len(axes.channels, step_hz.abs()),
            descending: (step_hz < 0.0) ^ hints.mirror,
            summed_ifs,
            table,
        });
        contents.header.start = self.get("tstart").and_then(|mjd| time_of_mjd(mjd, &[]));
        contents.telescope = self.get("telescope_id").map_or("", telescope).into();
        contents.reference_dm = self.get("refdm").filter(|&dm| dm > 0.0 && dm.is_finite());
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

    /// rawspec's `nfpc` gives it. Otherwise it shows only in a file of whole coarse channels.
    fn coarse_len(&self, channels: usize, channel_hz: f64) -> Option<usize> {
        let by_width = Some(GREEN_BANK_COARSE_HZ / channel_hz)
            .filter(|_| self.get("telescope_id") == Some(GREEN_BANK))
            .filter(|len| (len - len.round()).abs() < 0.01);
        let stated = self.get("nfpc").filter(|&len| len >= 1.0).or(by_width);
        let len = stated.map_or(USUAL_COARSE_LEN, |len| len.round() as usize);
        channels.is_multiple_of(len).then_some(len)
    }
}

/// Four IFs are two polarisations and their cross terms, or else Stokes I, Q, U and V. The header
/// does not say which, but Q goes below zero, and a power never does.
fn summed_ifs(axes: Axes, table: &dyn Table) -> Result<usize> {
    const CELLS: usize = 4096;
    let columns = axes.channels.min(CELLS);
    let rows = axes.rows.min(CELLS / columns);
    let first = (axes.channels - columns) / 2;
    // Reading from every file shows at once whether its compression is one that we know.
    let second = table.read(0..rows, 1.min(axes.ifs - 1), first..first + columns)?;
    Ok(match axes.ifs {
        4 if second.iter().any(|&value| value < 0.0) => 1,
        4 => 2,
        ifs => ifs,
    })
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
