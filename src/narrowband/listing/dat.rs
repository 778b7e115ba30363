//! A scan's tones in the layout of turboSETI's `.dat`, for its `find_event` and `plot_event`.
//!
//! The tools find each field by its line and by the tabs and colons before it. So the header has nine
//! lines, and no name in it may hold a tab or a colon.

use std::io::{self, Write};

use crate::math::Span;
use crate::narrowband::merge::Catalogue;
use crate::recording::Position;
use crate::survey::excerpt::mjd_at;
use crate::text::printable;

/// How the file starts.
pub const OPENING: &str = "# Written by waterhole";
const COLUMNS: &str = "Top_Hit_# \tDrift_Rate \tSNR \tUncorrected_Frequency \tCorrected_Frequency \
    \tIndex \tfreq_start \tfreq_end \tSEFD \tSEFD_freq \tCoarse_Channel_Number \tFull_number_of_hits";

pub fn write(catalogue: &Catalogue, scan: usize, file: &mut dyn Write) -> io::Result<()> {
    let observation = &catalogue.plan.scans[scan].observation;
    let plain = |name: &str| printable(name).replace(':', "_");
    let source =
        if observation.target.is_empty() { &observation.name } else { &observation.target };
    // The format needs a number, and 0 is one that no reader takes for a real date.
    let mjd = mjd_at(observation, 0.0).unwrap_or(0.0);
    let Position { ra_hours, dec_degrees } = observation.position.value;
    let (ra, dec) = (sexagesimal(ra_hours, 'h'), sexagesimal(dec_degrees, 'd'));
    // Voltages have no cells of their own, and are given as if they had those of a second.
    let shape = observation.shape;
    let (row_s, channel_hz) =
        shape.resolution.map_or((1.0, 1.0), |cell| (cell.row_s, cell.channel_hz));
    let length_s = shape.length_s.unwrap_or(0.0);
    let top_hz = shape.band_hz.map_or(0.0, |band| band.high);
    writeln!(file, "{OPENING} {}", env!("CARGO_PKG_VERSION"))?;
    writeln!(file, "# File ID: {}\n#\n# Source:{}", plain(&observation.name), plain(source))?;
    writeln!(file, "# MJD: {mjd:.12}\tRA: {ra}\tDEC: {dec}")?;
    writeln!(
        file,
        "# DELTAT: {row_s:10.6}\tDELTAF(Hz): {:10.6}\tmax_drift_rate: {:10.6}\tobs_length: {length_s:10.6}",
        -channel_hz, catalogue.plan.scope.max_drift_hz_per_s
    )?;
    writeln!(file, "#\n# {COLUMNS}\n#")?;

    let tones = catalogue.emitters[scan].iter().filter(|emitter| emitter.is_tone());
    let mut tones = Vec::from_iter(tones.map(|tone| (tone, tone.line())));
    tones.sort_by(|(_, a), (_, b)| b.at(0.0).total_cmp(&a.at(0.0)));
    for (number, (tone, line)) in (1..).zip(tones) {
        let snr = tone.track().map_or(tone.lead().power, |track| track.snr);
        let index = ((top_hz - line.at(0.0)) / channel_hz) as u64;
        let Span { low, high } = line.through_span(Span { low: 0.0, high: length_s });
        let [mhz, low, high] = [line.at(0.0), low, high].map(|hz| hz / 1e6);
        writeln!(
            file,
            "{number:06}\t{:10.6}\t{snr:10.6}\t{mhz:14.6}\t{mhz:14.6}\t{index}\t{high:14.6}\t{low:14.6}\t0.0\t0.0\t0\t{}\t",
            line.drift_hz_per_s, tone.merged.detections
        )?;
    }
    Ok(())
}

/// Such as `17h47m15.00s` or `-28d22m59.16s`.
fn sexagesimal(value: f64, unit: char) -> String {
    let hundredths = (value.abs() * 360_000.0).round() as u64;
    let (whole, minutes) = (hundredths / 360_000, hundredths / 6000 % 60);
    let sign = if value < 0.0 { "-" } else { "" };
    format!("{sign}{whole}{unit}{minutes:02}m{:05.2}s", (hundredths % 6000) as f64 / 100.0)
}
