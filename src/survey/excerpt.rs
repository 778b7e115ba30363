//! A part of a recording as a file for other programs: SigMF for voltages, and SIGPROC for powers.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{ErrorKind, Result};
use crate::files;
use crate::math::{Complex32, Span};
use crate::recording::{Observation, Origin, Powers};
use crate::units::{MJD_EPOCH_JD, SECONDS_PER_DAY, UNIX_EPOCH_JD};

/// Readers of SIGPROC keep a string in 80 bytes, with its ending zero.
const LONGEST_TEXT: usize = 79;

/// Reads the fields that a science needs from a candidate's entry in `candidates.json`.
pub fn fields_of<'a, T: Deserialize<'a>>(candidate: &'a Value) -> Result<T> {
    T::deserialize(candidate).map_err(|cause| {
        ErrorKind::Input.because(format_args!("the candidate is damaged: {cause}"))
    })
}

/// The data around one candidate.
pub struct Excerpt<'a> {
    pub observation: &'a Observation,
    pub rank: usize,
    /// The recording's name in the list.
    pub recording: &'a str,
    /// The time of the excerpt's first sample, from the recording's.
    pub start_s: f64,
    /// The path of its files, less their suffixes.
    pub name: &'a Path,
}

/// One channel and polarisation of an excerpt.
pub struct Channel<'a> {
    /// What tells its files from those of the others, such as `p0.`, or nothing if it is alone.
    pub part: String,
    pub center_hz: f64,
    /// Conjugated, as a work unit's samples are: see `docs/symbols.md`.
    pub samples: &'a [Complex32],
}

impl Excerpt<'_> {
    /// What its files say of themselves.
    fn description(&self) -> String {
        format!("Candidate {} of {}", self.rank, self.recording)
    }

    /// The description for SIGPROC, whose strings are short. A long name keeps its end, where scans differ.
    fn short_description(&self) -> String {
        format!("Candidate {} of {}", self.rank, self.short_name())
    }

    fn short_name(&self) -> &str {
        &self.recording
            [self.recording.ceil_char_boundary(self.recording.len().saturating_sub(56))..]
    }

    /// Whether a description is that of any candidate of the same recording.
    fn is_alike(&self, description: &str) -> bool {
        let rest = description.strip_prefix("Candidate ").and_then(|rest| rest.split_once(" of "));
        rest.is_some_and(|(_, recording)| [self.recording, self.short_name()].contains(&recording))
    }

    /// A pair of files for each channel, since viewers take one at a time. The annotation gives the
    /// candidate's frequencies and a label.
    pub fn as_sigmf(
        &self,
        rate_hz: f64,
        channels: &[Channel],
        (band_hz, label): (Span, &str),
    ) -> Result<Vec<PathBuf>> {
        let paths = |channel: &Channel| {
            ["meta", "data"]
                .map(|kind| self.name.with_added_extension(format!("{}sigmf-{kind}", channel.part)))
        };
        let is_ours = |path: &Path, _: &[u8]| {
            let meta = std::fs::read(path.with_extension("sigmf-meta")).unwrap_or_default();
            let global = &serde_json::from_slice::<Value>(&meta).unwrap_or_default()["global"];
            global["core:recorder"] == "waterhole"
                && global["core:description"].as_str().is_some_and(|text| self.is_alike(text))
        };
        files::reserve(channels.iter().flat_map(paths), is_ours)?;

        let start = self.observation.start_time;
        let datetime = jiff::SignedDuration::try_from_secs_f64(self.start_s)
            .and_then(|offset| start.value.checked_add(offset))
            .ok()
            .filter(|_| start.origin != Origin::Assumed);
        for channel in channels {
            let mut meta = json!({
                "global": {
                    "core:datatype": "cf32_le",
                    "core:version": "1.2.0",
                    "core:sample_rate": rate_hz,
                    "core:recorder": "waterhole",
                    "core:description": self.description(),
                },
                "captures": [{ "core:sample_start": 0, "core:frequency": channel.center_hz }],
                "annotations": [{
                    "core:sample_start": 0,
                    "core:sample_count": channel.samples.len(),
                    "core:freq_lower_edge": band_hz.low,
                    "core:freq_upper_edge": band_hz.high,
                    "core:label": label,
                }],
            });
            if let Some(datetime) = datetime {
                meta["captures"][0]["core:datetime"] = datetime.to_string().into();
            }
            // The metadata goes first, since it is what shows the samples to be ours.
            let [header, data] = paths(channel);
            files::write(&header, format!("{meta:#}\n").as_bytes())?;
            // Ordinary I/Q turns the other way than a piece's samples.
            let parts = channel.samples.iter().flat_map(|sample| [sample.re, -sample.im]);
            files::write(&data, &Vec::from_iter(parts.flat_map(f32::to_le_bytes)))?;
        }
        Ok(channels.iter().flat_map(paths).collect())
    }

    /// Writes some channels of consecutive blocks of spectra, with the highest frequency first, as most
    /// readers expect. `lowest_hz` is the lower edge of a block's channel 0.
    pub fn as_filterbank(
        &self,
        lowest_hz: f64,
        channels: Range<usize>,
        blocks: impl Iterator<Item = Result<Powers>>,
    ) -> Result<PathBuf> {
        let path = self.name.with_added_extension("fil");
        let is_ours = |_: &Path, contents: &[u8]| {
            let rest = contents.strip_prefix(&*opening()).and_then(<[u8]>::split_first_chunk);
            let text = rest.and_then(|(len, rest)| rest.get(..u32::from_le_bytes(*len) as usize));
            text.is_some_and(|text| self.is_alike(&String::from_utf8_lossy(text)))
        };
        files::reserve([&path], is_ours)?;
        files::write_with(&path, |file| {
            for (index, powers) in blocks.enumerate() {
                let powers = powers.map_err(io::Error::other)?;
                if index == 0 {
                    file.write_all(&self.sigproc_header(lowest_hz, &channels, &powers))?;
                }
                let rows = powers.values.chunks(powers.channels);
                rows.flat_map(|row| row[channels.clone()].iter().rev())
                    .try_for_each(|power| file.write_all(&power.to_le_bytes()))?;
            }
            Ok(())
        })?;
        Ok(path)
    }

    /// A start or a position that was only assumed is left out.
    fn sigproc_header(&self, lowest_hz: f64, channels: &Range<usize>, powers: &Powers) -> Vec<u8> {
        let Observation { target, position, reference_dm, barycentric, .. } = self.observation;
        let mut header =
            [opening(), text(&self.short_description()), text("source_name"), text(target)]
                .concat();
        let counts = [
            ("telescope_id", 0),
            ("machine_id", 0),
            ("data_type", 1),
            ("nchans", channels.len()),
            ("nbits", 32),
            ("nifs", 1),
            ("barycentric", usize::from(*barycentric)),
        ];
        for (key, count) in counts {
            header.extend(text(key).into_iter().chain((count as i32).to_le_bytes()));
        }
        let position = Some(position.value).filter(|_| position.origin != Origin::Assumed);
        let reals = [
            ("fch1", Some((lowest_hz + (channels.end as f64 - 0.5) * powers.channel_hz) / 1e6)),
            ("foff", Some(-powers.channel_hz / 1e6)),
            ("refdm", *reference_dm),
            ("tsamp", Some(powers.row_s)),
            ("tstart", mjd_at(self.observation, self.start_s)),
            ("src_raj", position.map(|position| packed_sexagesimal(position.ra_hours))),
            ("src_dej", position.map(|position| packed_sexagesimal(position.dec_degrees))),
        ];
        for (key, real) in reals.into_iter().filter_map(|(key, real)| Some((key, real?))) {
            header.extend(text(key).into_iter().chain(real.to_le_bytes()));
        }
        [header, text("HEADER_END")].concat()
    }
}

/// The modified Julian date of a time in a recording, if its start is known.
pub fn mjd_at(observation: &Observation, time_s: f64) -> Option<f64> {
    let days = (observation.start_unix_s() + time_s) / SECONDS_PER_DAY;
    (observation.start_time.origin != Origin::Assumed)
        .then_some(UNIX_EPOCH_JD - MJD_EPOCH_JD + days)
}

/// The start of our SIGPROC headers. The description follows, as the value of `rawdatafile`.
fn opening() -> Vec<u8> {
    [text("HEADER_START"), text("rawdatafile")].concat()
}

/// A string of a SIGPROC header: its length, and then its bytes.
fn text(text: &str) -> Vec<u8> {
    let text = &text[..text.floor_char_boundary(LONGEST_TEXT)];
    [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()
}

/// 12.51 as 123036, for 12:30:36.
fn packed_sexagesimal(value: f64) -> f64 {
    let seconds = (value.abs() * 3.6e6).round() / 1e3;
    let packed =
        (seconds / 3600.0).floor() * 1e4 + (seconds / 60.0 % 60.0).floor() * 100.0 + seconds % 60.0;
    packed.copysign(value)
}
