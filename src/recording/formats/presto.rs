//! PRESTO's time series: bare floats in a `.dat`, described by the `.inf` of the same name.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Contents;
use super::array::{Array, Axes, Cell, Contiguous, Kind};
use super::bytes::{head, suffix};
use super::spectra::{Keys, accept_cut_off};
use super::time::time_of_mjd;
use crate::error::Result;
use crate::recording::filterbank::Table;
use crate::recording::medium::Medium;
use crate::recording::{Hints, unreadable, unusable};
use crate::units::SECONDS_PER_DAY;

const MOST_INF_BYTES: u64 = 1 << 20;
/// Where PRESTO puts the `=` of a line. Both a label and a value may hold another.
const EQUALS_COLUMN: usize = 40;
const SAMPLE: Cell = Cell { kind: Kind::Float, bits: 32, high_first: false };

pub fn has_inf(path: &Path) -> bool {
    partner(path, "inf").is_file()
}

/// The file of the same name with this suffix, which is in capitals if that of `path` is.
fn partner(path: &Path, wanted: &str) -> PathBuf {
    match path.extension().is_some_and(|own| own == own.to_ascii_uppercase()) {
        _ if suffix(path) == wanted => path.to_owned(),
        true => path.with_extension(wanted.to_uppercase()),
        false => path.with_extension(wanted),
    }
}

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let [dat, inf] = ["dat", "inf"].map(|suffix| partner(path, suffix));
    let text = String::from_utf8_lossy(&head(&inf, MOST_INF_BYTES)?).into_owned();
    let lines = Inf::parse(&text);
    let bytes = dat.metadata().map_err(|cause| unreadable(cause).in_file(&dat))?.len();
    let stated = lines.required("Number of bins")?;
    let rows = (bytes / 4) as usize;
    if bytes as f64 > 4.0 * stated {
        return Err(unusable(format_args!(
            "the .inf describes {stated} floats, and the .dat has {bytes} bytes: if it is bare I/Q, \
             set --format"
        )));
    }
    if rows > 0 && (rows as f64) < stated {
        accept_cut_off(rows, hints, contents)?;
    }

    let mut keys = Keys { source_name: lines.text("Object being").into(), ..Keys::default() };
    keys.set("tsamp", lines.required("Width of each time series bin")?);
    keys.set("refdm", lines.number("Dispersion measure")?.unwrap_or(0.0));
    keys.set("barycentric", lines.number("Barycentered")?.unwrap_or(0.0));
    // PRESTO dedisperses to the highest channel, as SIGPROC does to `fch1`.
    if let Some(lowest_mhz) = lines.number("Central freq of low channel")? {
        let width_mhz = lines.required("Channel bandwidth")?.abs();
        keys.set("fch1", lowest_mhz + (lines.required("Number of channels")? - 1.0) * width_mhz);
        keys.set("foff", -width_mhz);
    }
    let axes = Axes { rows, ifs: 1, channels: 1 };
    let samples =
        Contiguous { medium: Medium::file(&dat), offset: 0, array: Array { axes, cell: SAMPLE } };
    let series = Series { samples, padding: lines.padding(rows)? };
    let padded: usize = series.padding.iter().map(Range::len).sum();
    if padded > 0 {
        contents
            .warnings
            .push(format!("{padded} of the {rows} samples are padding, and are masked"));
    }
    contents.format = "PRESTO time series, 32-bit".into();
    contents.files = vec![dat, inf];
    keys.describe(axes, Box::new(series), hints, contents)?;

    // One f64 holds a date only to a microsecond, so the day and its fraction are kept apart.
    if let Some(mjd) = lines.number("Epoch of observation")? {
        let digits = lines.text("Epoch of observation").split_once('.').map(|(_, digits)| digits);
        let fraction = digits.filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
        let fraction = fraction.and_then(|digits| format!("0.{digits}").parse().ok());
        let fraction: f64 = fraction.unwrap_or(mjd.fract());
        contents.header.start =
            time_of_mjd((mjd - fraction).round(), &[fraction * SECONDS_PER_DAY]);
    }
    let [ra, dec] = ["J2000 Right Ascension", "J2000 Declination"].map(|label| lines.text(label));
    contents.point_at_text("the right ascension", ra, dec);
    // Writers that know no position put zeros.
    contents.position.take_if(|position| *position == Default::default());
    contents.telescope = lines.text("Telescope used").into();
    Ok(())
}

/// The labels of an `.inf`, in lower case and with single spaces, and their values.
struct Inf<'a>(Vec<(String, &'a str)>);

impl<'a> Inf<'a> {
    fn parse(text: &'a str) -> Self {
        let plain = |label: &str| Vec::from_iter(label.split_whitespace()).join(" ").to_lowercase();
        let entry = |line: &'a str| {
            let is_in_column = line.as_bytes().get(EQUALS_COLUMN) == Some(&b'=');
            let place = if is_in_column { EQUALS_COLUMN } else { line.rfind('=')? };
            Some((plain(&line[..place]), line[place + 1..].trim()))
        };
        let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
        let before_notes =
            lines.take_while(|line| !plain(line).starts_with("any additional notes"));
        Self(before_notes.filter_map(entry).collect())
    }

    /// The values of the lines whose labels begin so.
    fn values(&self, label: &str) -> impl Iterator<Item = &'a str> {
        let label = label.to_lowercase();
        self.0.iter().filter(move |(whole, _)| whole.starts_with(&label)).map(|&(_, value)| value)
    }

    fn text(&self, label: &str) -> &'a str {
        self.values(label).next().unwrap_or_default()
    }

    fn number(&self, label: &str) -> Result<Option<f64>> {
        let parse = |text: &str| {
            text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| {
                unusable(format_args!("in the .inf, \"{label}\" is {text:?}, not a number"))
            })
        };
        self.values(label).next().map(parse).transpose()
    }

    fn required(&self, label: &str) -> Result<f64> {
        self.number(label)?.ok_or_else(|| {
            unusable(format_args!("the .inf has no line \"{label}\", or is not plain text"))
        })
    }

    /// The samples outside the on/off pairs. A pair gives the first and the last sample of a run of
    /// data. After padding at the end, PRESTO adds a pair that names the last sample twice.
    fn padding(&self, rows: usize) -> Result<Vec<Range<usize>>> {
        let pair = |text: &str| {
            let (first, last) = text.split_once(',')?;
            let [first, last] = [first, last].map(|bin| bin.trim().parse::<f64>().ok());
            Some((first? as usize, last? as usize)).filter(|(first, last)| first <= last)
        };
        let mut padding = Vec::new();
        let mut next = None;
        for text in self.values("On/Off bin pair") {
            let (first, last) = pair(text).ok_or_else(|| {
                unusable(format_args!("in the .inf, an on/off pair is {text:?}, not like 0, 999"))
            })?;
            if first < last {
                padding.push(next.unwrap_or(0)..first.min(rows));
                next = next.max(Some(last.saturating_add(1)));
            }
        }
        padding.extend(next.map(|next| next..rows));
        padding.retain(|run| !run.is_empty());
        Ok(padding)
    }
}

#[derive(Debug)]
struct Series {
    samples: Contiguous,
    padding: Vec<Range<usize>>,
}

impl Table for Series {
    fn read(&self, rows: Range<usize>, if_index: usize, columns: Range<usize>) -> Result<Vec<f32>> {
        let mut values = self.samples.read(rows.clone(), if_index, columns)?;
        let within = |row: usize| row.clamp(rows.start, rows.end) - rows.start;
        for run in &self.padding {
            values[within(run.start)..within(run.end)].fill(f32::NAN);
        }
        Ok(values)
    }
}
