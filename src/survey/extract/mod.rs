//! Cutting out the data around a candidate, for other programs to open.

mod formats;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Candidate, Folder};
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::math::Span;
use crate::recording::{Choices, Cover, Cutter, Data, Hints, Layout, Recording, Rectangle, Slot};
use formats::Extract;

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
