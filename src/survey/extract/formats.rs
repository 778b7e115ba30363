//! One piece as a file: SigMF for voltages, and a SIGPROC filterbank for powers.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Sighting;
use crate::error::Result;
use crate::files;
use crate::math::Span;
use crate::recording::{Powers, Recording, Rectangle, Slot, Voltages};
use crate::units::{MJD_EPOCH_JD, SECONDS_PER_DAY, UNIX_EPOCH_JD};

/// A filterbank is cut to this many channels on each side of a candidate's path.
const SPARE_CHANNELS: f64 = 256.0;

/// A piece, and the candidate that it was cut for.
pub struct Extract<'a> {
    pub recording: &'a Recording,
    pub rectangle: Rectangle,
    pub seen: &'a Sighting,
}

impl Extract<'_> {
    /// The frequencies that the candidate passes through.
    fn path_hz(&self) -> Span {
        let Sighting { time_s, detection_frequency_hz, drift_hz_per_s, .. } = *self.seen;
        let at = |end_s: f64| detection_frequency_hz + drift_hz_per_s * (end_s - time_s);
        Span::between(at(self.rectangle.times_s.low), at(self.rectangle.times_s.high))
    }

    /// A pair of files for each polarisation, since viewers take one channel at a time.
    pub fn as_sigmf(&self, voltages: &Voltages, slot: &Slot, name: &Path) -> Result<Vec<PathBuf>> {
        let start = jiff::SignedDuration::try_from_secs_f64(self.rectangle.times_s.low)
            .and_then(|offset| self.recording.observation.start_time.value.checked_add(offset))
            .unwrap_or(self.recording.observation.start_time.value);
        let Span { low, high } = self.path_hz().widened(10.0);
        let meta = json!({
            "global": {
                "core:datatype": "cf32_le",
                "core:version": "1.2.0",
                "core:sample_rate": voltages.rate_hz,
                "core:recorder": "waterhole",
                "core:description": format!("Candidate {} of {}", self.seen.rank, self.seen.recording),
            },
            "captures": [{
                "core:sample_start": 0,
                "core:frequency": self.rectangle.middle_hz,
                "core:datetime": start.to_string(),
            }],
            "annotations": [{
                "core:sample_start": 0,
                "core:sample_count": slot.row_count(),
                "core:freq_lower_edge": low,
                "core:freq_upper_edge": high,
                "core:label": format!("{:+.4} Hz/s", self.seen.drift_hz_per_s),
            }],
        });
        let mut written = Vec::new();
        for (samples, polarisation) in voltages.polarisations.iter().zip(&slot.polarisations) {
            let part = if slot.polarisations.len() > 1 {
                format!("p{polarisation}.")
            } else {
                String::new()
            };
            let [data, header] = ["data", "meta"]
                .map(|kind| name.with_added_extension(format!("{part}sigmf-{kind}")));
            [&data, &header]
                .into_iter()
                .try_for_each(|path| files::keep_apart(path, &self.recording.files))?;
            // Ordinary I/Q turns the other way than a piece's samples.
            let parts = samples.iter().flat_map(|sample| [sample.re, -sample.im]);
            files::write(&data, &Vec::from_iter(parts.flat_map(f32::to_le_bytes)))?;
            files::write(&header, format!("{meta:#}\n").as_bytes())?;
            written.extend([header, data]);
        }
        Ok(written)
    }

    /// With the highest frequency first, as most readers expect.
    pub fn as_filterbank(&self, powers: &Powers, file: &mut dyn Write) -> io::Result<()> {
        let lowest_hz = self.rectangle.middle_hz - 0.5 * self.rectangle.width_hz;
        let Span { low, high } = self.path_hz().widened(SPARE_CHANNELS * powers.channel_hz);
        let [first, end] = [low, high]
            .map(|hz| (((hz - lowest_hz) / powers.channel_hz) as usize).min(powers.channels));
        let start_s = self.recording.observation.start_unix_s() + self.rectangle.times_s.low;
        let position = self.recording.observation.position.value;

        let text = |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
        let mut header =
            [text("HEADER_START"), text("source_name"), text(&self.recording.observation.target)]
                .concat();
        let counts = [
            ("telescope_id", 0),
            ("machine_id", 0),
            ("data_type", 1),
            ("nchans", end - first),
            ("nbits", 32),
            ("nifs", 1),
        ];
        for (key, count) in counts {
            header.extend(text(key).into_iter().chain((count as i32).to_le_bytes()));
        }
        let reals = [
            ("fch1", (lowest_hz + (end as f64 - 0.5) * powers.channel_hz) / 1e6),
            ("foff", -powers.channel_hz / 1e6),
            ("tsamp", powers.row_s),
            ("tstart", UNIX_EPOCH_JD - MJD_EPOCH_JD + start_s / SECONDS_PER_DAY),
            ("src_raj", packed_sexagesimal(position.ra_hours)),
            ("src_dej", packed_sexagesimal(position.dec_degrees)),
        ];
        for (key, real) in reals {
            header.extend(text(key).into_iter().chain(real.to_le_bytes()));
        }
        file.write_all(&[header, text("HEADER_END")].concat())?;
        let rows = powers.values.chunks(powers.channels);
        rows.flat_map(|row| row[first..end].iter().rev())
            .try_for_each(|power| file.write_all(&power.to_le_bytes()))
    }
}

/// 12.51 as 123036, for 12:30:36.
fn packed_sexagesimal(value: f64) -> f64 {
    let seconds = (value.abs() * 3.6e6).round() / 1e3;
    let packed =
        (seconds / 3600.0).floor() * 1e4 + (seconds / 60.0 % 60.0).floor() * 100.0 + seconds % 60.0;
    packed.copysign(value)
}
