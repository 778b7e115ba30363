//! Opening recordings: what the files and the flags say, settled into one description.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::formats::{self, Claims, Contents};
use super::input::{Input, Place};
use super::medium::Medium;
use super::{
    Fact, Filterbank, Hints, Motion, Observation, Position, Shape, Stream, explained, unusable,
};
use crate::error::Result;
use crate::math::Span;

/// One observation, in one or more files. Opening it reads little more than their headers.
#[derive(Debug)]
pub struct Recording {
    /// The file that was named, or an array's name.
    pub path: PathBuf,
    /// Every file that belongs to it.
    pub files: Vec<PathBuf>,
    /// Its bytes, if it is an array and has no files.
    pub(super) memory: Option<Medium>,
    /// Its name, before any change that tells it from another.
    pub(super) given_name: String,
    /// The flags that change which powers a filterbank's bytes stand for.
    pub(super) filterbank_flags: String,
    /// What describes it.
    pub observation: Observation,
    /// Each channel and polarisation, through each unbroken stretch of time.
    pub streams: Vec<Stream>,
    /// Its spectra, if it holds powers. Then it has no streams.
    pub filterbank: Option<Filterbank>,
}

impl Recording {
    /// The rates that can be split. The upper limit bounds the filter bank's memory.
    pub(super) const RATES_HZ: std::ops::RangeInclusive<f64> = 1.0..=1e9;

    /// Reads the headers of a recording in any format.
    pub fn open(input: impl Into<Input>, hints: &Hints) -> Result<Self> {
        const J2000: Timestamp = Timestamp::constant(946_728_000, 0);
        let mut file = Contents::default();
        let Input(place) = input.into();
        let (path, read) = match &place {
            Place::File(path) => (path.as_path(), formats::read(path, hints, &mut file)),
            Place::Memory(array) => {
                (array.name.as_ref(), formats::read_array(array, hints, &mut file))
            }
        };
        read.map_err(|error| explained(error.in_file(path), &file.warnings))?;
        let filterbank = file.filterbank;
        let named = match (&filterbank, &place) {
            (None, Place::File(_)) => formats::claims_in_name(path),
            _ => Claims::default(),
        };
        let settled = formats::settle(hints, file.header, named, &mut file.warnings);
        let mut streams = file.streams;
        streams.iter_mut().for_each(|stream| stream.mirrored ^= hints.mirror);
        let rate = settled.sample_rate_hz.filter(|rate| rate.value.is_finite());
        let rate_obstacle = match rate {
            _ if filterbank.is_some() => None,
            None => Some("the sample rate is not recorded: set --sample-rate".into()),
            Some(Fact { value, .. }) => (!Self::RATES_HZ.contains(&value)).then(|| {
                format!("the sample rate is {value} Hz, not from 1 Hz to 1 GHz: set --sample-rate")
            }),
        };
        let center = settled.center_hz.unwrap_or(Fact::assumed(0.0));
        let rate_hz = rate.map(|rate| rate.value).filter(|hz| Self::RATES_HZ.contains(hz));
        let observation = Observation {
            shape: match &filterbank {
                Some(filterbank) => Shape { file_count: file.files.len(), ..filterbank.shape() },
                None => Shape::of_streams(&streams, file.files.len(), center.value, rate_hz),
            },
            name: file.name.clone(),
            format: file.format,
            telescope: file.telescope,
            target: file.target,
            sample_rate_hz: rate,
            center_frequency_hz: center,
            start_time: settled.start.unwrap_or(Fact::assumed(J2000)),
            zone_assumed: settled.zone_assumed,
            position: Fact::first(hints.position, file.position)
                .unwrap_or(Fact::assumed(Position::default())),
            beam_width_degrees: Fact::first(hints.beam_width_degrees, file.beam_degrees)
                .unwrap_or(Fact::assumed(1.0)),
            motion: Fact::first(hints.motion, file.motion)
                .unwrap_or(Fact::assumed(Motion::Tracking)),
            reference_dm: file.reference_dm,
            barycentric: file.barycentric,
            warnings: file.warnings,
            obstacle: file.obstacle.or(rate_obstacle),
        };
        let width_hz = observation.shape.band_hz.map_or(0.0, Span::width);
        if !(center.value + width_hz).is_finite() {
            let fault = "the header is damaged: its frequency or its bandwidth is infinite";
            return Err(unusable(fault).in_file(path));
        }
        let mut filterbank_flags = String::new();
        if filterbank.is_some() {
            filterbank_flags.extend(hints.mirror.then_some(" --mirror"));
            filterbank_flags.extend(hints.ifs.map(|ifs| format!(" --ifs {ifs:?}")));
        }
        Ok(Self {
            filterbank_flags,
            path: path.to_owned(),
            files: file.files,
            memory: file.memory,
            given_name: file.name,
            observation,
            streams,
            filterbank,
        })
    }

    /// Opens each recording once, however many of its files are named.
    pub fn open_all(inputs: &[Input], hints: &Hints) -> Result<Vec<Self>> {
        let mut recordings: Vec<Self> = Vec::new();
        // For each file, the place of the last recording that holds it.
        let mut holders = HashMap::new();
        for input in inputs {
            if input.path().is_none_or(|path| !holders.contains_key(&resolved(path))) {
                let recording = Self::open(input.clone(), hints)?;
                holders
                    .extend(recording.files.iter().map(|file| (resolved(file), recordings.len())));
                recordings.push(recording);
            }
        }
        // A scan's first file may be named after a later one, whose recording it then replaces.
        let mut places = 0..;
        recordings.retain(|recording| {
            let place = places.next();
            recording.is_array()
                || holders
                    .get(&resolved(&recording.path))
                    .is_none_or(|&holder| Some(holder) == place)
        });
        Self::name_apart(&mut recordings, &[]);
        Ok(recordings)
    }

    /// Renames those that share a name, with each other or with `others`, which keep theirs. The
    /// folder's name goes in front, or else the suffix or a number goes behind.
    pub fn name_apart(recordings: &mut [Self], others: &[Self]) {
        let choices: [fn(&Self, usize) -> String; 3] = [
            |recording, _| {
                let path = std::path::absolute(&recording.path).unwrap_or_default();
                let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
                format!("{}-{}", folder.display(), recording.given_name)
            },
            |recording, _| recording.path.file_name().unwrap_or_default().display().to_string(),
            |recording, place| format!("{}-{}", recording.given_name, place + 1),
        ];
        let clashing = |recordings: &[Self]| {
            // Names become those of files, in which some systems ignore case.
            let key = |recording: &Self| recording.observation.name.to_ascii_lowercase();
            let mut counts = HashMap::new();
            for recording in recordings.iter().chain(others) {
                *counts.entry(key(recording)).or_insert(0) += 1;
            }
            Vec::from_iter(recordings.iter().map(|recording| counts[&key(recording)] > 1))
        };
        let clashes = clashing(recordings);
        let shared = Vec::from_iter((0..recordings.len()).filter(|&index| clashes[index]));
        for choose in choices {
            for &index in &shared {
                recordings[index].observation.name =
                    choose(&recordings[index], others.len() + index);
            }
            let clashes = clashing(recordings);
            if !shared.iter().any(|&index| clashes[index]) {
                return;
            }
        }
    }

    /// The first of `recordings` whose file belongs to one of `others` too.
    pub fn first_among<'a>(recordings: &'a [Self], others: &[Self]) -> Option<&'a Self> {
        let files = others.iter().flat_map(|other| &other.files);
        let files: HashSet<_> = files.map(|file| resolved(file)).collect();
        recordings
            .iter()
            .find(|recording| !recording.is_array() && files.contains(&resolved(&recording.path)))
    }

    /// Whether it lies in memory, and cannot be opened again.
    pub fn is_array(&self) -> bool {
        self.memory.is_some()
    }

    /// The sample rate, if nothing stands in the way of using the recording.
    pub(super) fn usable_rate_hz(&self) -> Result<f64> {
        match (&self.observation.obstacle, self.observation.sample_rate_hz) {
            (None, Some(rate)) => Ok(rate.value),
            (obstacle, _) => Err(unusable(obstacle.as_deref().unwrap_or_default())),
        }
    }
}

/// One spelling for all the paths that lead to a file.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
