//! Writing the data around a candidate in a form that other programs open: SigMF for voltages, and
//! a SIGPROC filterbank for powers.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Candidate, Folder};
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::math::Span;
use crate::recording::{
    Choices, Cover, Cutter, Data, Hints, Layout, Powers, Recording, Rectangle, Slot, Voltages,
};
use crate::units::{MJD_EPOCH_JD, SECONDS_PER_DAY, UNIX_EPOCH_JD};

/// A filterbank is cut to this many channels on each side of a candidate's path.
const SPARE_CHANNELS: f64 = 256.0;

/// Where a search read one of its recordings, and how. Hits do not depend on this, so shards may
/// each have a path of their own.
#[derive(Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub path: String,
    pub hints: Hints,
    /// Of its contents, whatever its name.
    pub checksum: u32,
}

/// Where a candidate was seen, in the fields of `candidates.json`.
#[derive(Clone, Deserialize)]
pub struct Sighting {
    pub rank: usize,
    pub recording: String,
    pub time_s: f64,
    pub detection_frequency_hz: f64,
    pub drift_hz_per_s: f64,
}

impl From<&Candidate> for Sighting {
    fn from(candidate: &Candidate) -> Self {
        let Candidate { rank, time_s, detection_frequency_hz, drift_hz_per_s, .. } = *candidate;
        Self {
            rank,
            recording: candidate.recording.clone(),
            time_s,
            detection_frequency_hz,
            drift_hz_per_s,
        }
    }
}

/// Writes the data of the candidate of a rank in a folder's list, and gives the files' paths.
/// `elsewhere` is the recording's path, if it has moved since the search.
pub fn extract(
    folder: &Folder,
    rank: usize,
    elsewhere: Option<&Path>,
    name: &Path,
) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct List {
        candidates: Vec<Sighting>,
    }
    let path = folder.path.join("candidates.json");
    let refuse = |cause: String| ErrorKind::Input.because(cause).in_file(&path);
    let List { candidates } =
        serde_json::from_slice(&files::read(&path, u64::MAX - 1)?).map_err(|cause| {
            refuse(format!("it is not a list of tones, as `search` writes: {cause}"))
        })?;
    let sighting =
        (candidates.iter().find(|candidate| candidate.rank == rank)).ok_or_else(|| {
            refuse(format!("it has no rank {rank}: its last is {}", candidates.len()))
        })?;
    let source = folder.sources()?.into_iter().find(|source| source.name == sighting.recording);
    let source = source.ok_or_else(|| {
        let cause = "it does not say where its recordings are. A live search keeps only what is in samples/";
        ErrorKind::Input.because(cause).in_file(&folder.path)
    })?;
    let recording = Recording::open(elsewhere.unwrap_or(source.path.as_ref()), &source.hints)?;
    if recording.checksum_as("")? != source.checksum {
        let cause = "it is not what was searched: it has changed since, or is another recording";
        return Err(ErrorKind::Input.because(cause).in_file(&recording.path));
    }
    files::make_way(&name.with_added_extension("sigmf-meta"))?;
    write(
        &recording,
        0.0,
        &[(sighting.clone(), name.to_owned())],
        name.parent().unwrap_or(Path::new(".")),
    )
    .map(|files| files.concat())
}

/// Writes the piece of the track search that holds each sighting, under its name, and gives the files
/// of each. The recording's first sample lies at `origin_s` on the sightings' axis. Temporary files go
/// into `scratch`.
pub fn write(
    recording: &Recording,
    origin_s: f64,
    wanted: &[(Sighting, PathBuf)],
    scratch: &Path,
) -> Result<Vec<Vec<PathBuf>>> {
    let fastest = wanted.iter().map(|(seen, _)| seen.drift_hz_per_s.abs()).fold(0.0, f64::max);
    let cover = Cover::Scans { max_drift_hz_per_s: 2.0 * fastest };
    let slots = Layout::new(recording, &Choices::default(), cover)?.slots;
    let places = wanted
        .iter()
        .map(|(seen, _)| locate(&slots, seen.detection_frequency_hz, seen.time_s - origin_s));
    let places: Vec<_> = places.collect::<Option<_>>().ok_or_else(|| {
        ErrorKind::Input
            .because("the candidate lies outside it: is it the one that was searched?")
            .in_file(&recording.path)
    })?;

    let mut written = vec![Vec::new(); wanted.len()];
    let mut cutter = Cutter::new(recording, scratch);
    for (index, slot) in slots.iter().enumerate() {
        let ours = || (0..wanted.len()).filter(|&n| places[n].0 == index);
        let mut subbands = Vec::from_iter(ours().map(|n| places[n].1));
        subbands.sort_unstable();
        subbands.dedup();
        if !subbands.is_empty() {
            cutter.filter(slot, &subbands)?;
        }
        for n in ours() {
            let (seen, name) = &wanted[n];
            let subband = places[n].1;
            let rectangle =
                Rectangle { times_s: slot.times_s().shifted(origin_s), ..slot.rectangle(subband) };
            let extract = Extract { recording, rectangle, seen };
            match cutter.fetch(slot, subband)?.data() {
                Data::Voltages(voltages) => written[n] = extract.as_sigmf(&voltages, slot, name)?,
                Data::Powers(powers) => {
                    let path = name.with_added_extension("fil");
                    files::keep_apart(&path, &recording.files)?;
                    files::write_with(&path, |file| extract.as_filterbank(&powers, file))?;
                    written[n].push(path);
                }
            }
        }
    }
    Ok(written)
}

/// The slot whose middle is nearest a time, among those that hold a frequency, and its sub-band.
fn locate(slots: &[Slot], frequency_hz: f64, time_s: f64) -> Option<(usize, isize)> {
    let holding = slots
        .iter()
        .enumerate()
        .filter(|(_, slot)| slot.times_s().widened(1.0).holds(Span::around(time_s, 0.0)));
    let holding = holding.filter_map(|(index, slot)| {
        let subband = slot.subbands_in(Span::around(frequency_hz, 1e-3)).next()?;
        Some(((slot.times_s().middle() - time_s).abs(), (index, subband)))
    });
    holding.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, place)| place)
}

struct Extract<'a> {
    recording: &'a Recording,
    rectangle: Rectangle,
    seen: &'a Sighting,
}

impl Extract<'_> {
    /// The frequencies that the candidate passes through.
    fn path_hz(&self) -> Span {
        let Sighting { time_s, detection_frequency_hz, drift_hz_per_s, .. } = *self.seen;
        let at = |end_s: f64| detection_frequency_hz + drift_hz_per_s * (end_s - time_s);
        Span::between(at(self.rectangle.times_s.low), at(self.rectangle.times_s.high))
    }

    /// A pair of files for each polarisation, since viewers take one channel at a time.
    fn as_sigmf(&self, voltages: &Voltages, slot: &Slot, name: &Path) -> Result<Vec<PathBuf>> {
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
    fn as_filterbank(&self, powers: &Powers, file: &mut dyn Write) -> io::Result<()> {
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
