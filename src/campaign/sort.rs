//! Sorting files into cadences, by their headers.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::cadence::distrust_a_fixed_position;
use crate::error::{Error, ErrorKind, Result};
use crate::narrowband::{is_marked_off, is_one_source, on_target};
use crate::recording::{Hints, Observation, Origin, Recording};
use crate::text::general;

/// A longer pause between two scans ends a cadence.
const LONGEST_PAUSE_S: f64 = 600.0;
/// Between two scans of a target lie at most so many others: two, if one of the target's is missing.
const MOST_BETWEEN: usize = 2;
/// An off position lies within this of its target.
const NEAR_DEGREES: f64 = 10.0;

/// The scans of one cadence in the order observed, or a lone scan.
pub struct Group {
    /// The name of its search folder, which stays when later scans are added.
    pub name: String,
    pub target: String,
    pub scans: Vec<Header>,
}

/// A recording that has been closed again, since a campaign may have more than can be open.
#[derive(Clone)]
pub struct Header {
    pub path: PathBuf,
    pub observation: Observation,
}

/// A file that is in no search.
#[derive(Clone, Serialize)]
pub struct LeftOut {
    pub file: String,
    pub why: String,
}

impl LeftOut {
    pub fn new(path: &Path, why: impl ToString) -> Self {
        let (file, why) = (path.display().to_string(), why.to_string());
        Self { why: why.strip_prefix(&format!("{file}: ")).unwrap_or(&why).into(), file }
    }
}

impl std::fmt::Display for LeftOut {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "left out {}: {}", self.file, self.why)
    }
}

/// Groups the recordings among some files and folders. The folder `skipped` is not looked into.
pub fn sort(
    paths: &[PathBuf],
    skipped: &Path,
    hints: &Hints,
) -> Result<(Vec<Group>, Vec<LeftOut>)> {
    let (mut files, mut left_out) = (BTreeMap::new(), Vec::new());
    let mut visited = BTreeSet::from_iter(skipped.canonicalize().ok().filter(|skipped| {
        !paths.iter().any(|path| path.canonicalize().is_ok_and(|path| path == *skipped))
    }));
    for path in paths {
        let real =
            path.canonicalize().map_err(|cause| ErrorKind::Read.because(cause).in_file(path))?;
        walk(path, real, &mut visited, &mut files, &mut left_out);
    }
    let mut products = BTreeMap::<_, Vec<_>>::new();
    for header in headers(files, hints, &mut left_out) {
        products.entry(product(&header.observation)).or_default().push(header);
    }
    let mut groups = Vec::new();
    for mut scans in products.into_values() {
        distrust_a_fixed_position(scans.iter_mut().map(|scan| &mut scan.observation).collect());
        scans.sort_by(|a, b| order(a).cmp(&order(b)));
        for beam in beams(scans) {
            let follows = |a: &Header, b: &Header| {
                is_timed(a)
                    && is_timed(b)
                    && b.observation.start_unix_s() - end_s(a) <= LONGEST_PAUSE_S
            };
            for session in beam.chunk_by(follows) {
                groups
                    .extend(cadences(session).into_iter().map(|scans| Group::new(&session[scans])));
            }
        }
    }
    let mut taken = BTreeSet::new();
    for group in &mut groups {
        let names =
            [group.name.clone()].into_iter().chain((2..).map(|n| format!("{}-{n}", group.name)));
        group.name =
            { names }.find(|name| taken.insert(name.to_lowercase())).expect("some number is free");
    }
    Ok((groups, left_out))
}

/// Adds each file under its real path. Hidden files and search folders are passed over.
fn walk(
    path: &Path,
    real: PathBuf,
    visited: &mut BTreeSet<PathBuf>,
    files: &mut BTreeMap<PathBuf, PathBuf>,
    left_out: &mut Vec<LeftOut>,
) {
    if !real.is_dir() {
        files.entry(real).or_insert_with(|| path.into());
    } else if !real.join("hits/survey.json").exists() && visited.insert(real) {
        let entries = match path.read_dir() {
            Ok(entries) => entries.flatten(),
            Err(cause) => return left_out.push(LeftOut::new(path, cause)),
        };
        let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        for path in BTreeSet::from_iter(shown.map(|entry| entry.path())) {
            match path.canonicalize() {
                Ok(real) => walk(&path, real, visited, files, left_out),
                Err(cause) => left_out.push(LeftOut::new(&path, cause)),
            }
        }
    }
}

/// Each recording once, however many files it has.
fn headers(
    files: BTreeMap<PathBuf, PathBuf>,
    hints: &Hints,
    left_out: &mut Vec<LeftOut>,
) -> Vec<Header> {
    let (mut headers, mut failures) = (Vec::new(), Vec::<(&PathBuf, &PathBuf, Error)>::new());
    let (mut held, mut firsts) = (BTreeSet::new(), BTreeMap::new());
    for (real, path) in &files {
        if held.contains(real) {
            continue;
        }
        let Recording { files, observation, .. } = match Recording::open(path, hints) {
            Ok(recording) => recording,
            Err(error) => {
                failures.push((real, path, error));
                continue;
            }
        };
        held.extend(files.iter().filter_map(|file| file.canonicalize().ok()));
        // One scan may be there twice, even in two formats. Only its header can tell.
        let Observation { start_time, position, target, .. } = &observation;
        let pointing = [position.value.ra_hours, position.value.dec_degrees]
            .map(|angle| format!("{angle:.3}"));
        let scan = (start_time.value.as_second(), pointing, target.clone(), product(&observation));
        let first = if start_time.origin == Origin::Assumed {
            path
        } else {
            *firsts.entry(scan).or_insert(path)
        };
        match &observation.obstacle {
            Some(obstacle) => left_out.push(LeftOut::new(path, obstacle)),
            None if first != path => left_out
                .push(LeftOut::new(path, format!("it is the same scan as {}", first.display()))),
            None => headers.push(Header { path: path.clone(), observation }),
        }
    }
    let failures = failures.into_iter().filter(|(real, ..)| !held.contains(*real));
    left_out.extend(failures.map(|(_, path, error)| LeftOut::new(path, error)));
    headers
}

/// What the scans of one cadence share, as the end of a folder's name: the band, and the width of a channel
/// or the rate of the samples.
fn product(observation: &Observation) -> String {
    let (band_hz, cell) = (observation.shape.band_hz, observation.shape.resolution);
    let step_hz =
        cell.map(|cell| cell.channel_hz).or(observation.sample_rate_hz.map(|rate| rate.value));
    // The ends count to a hundredth of the width, since some telescopes retune for the Doppler shift.
    let ends = band_hz.map_or(String::new(), |band_hz| {
        let decimals = (8.0 - libm::log10(band_hz.width())).clamp(0.0, 6.0) as usize;
        format!("{:.decimals$}-{:.decimals$}", band_hz.low / 1e6, band_hz.high / 1e6)
    });
    format!("{ends}MHz_{}Hz", general(step_hz.unwrap_or(0.0).abs(), 3))
}

fn order(scan: &Header) -> impl Ord {
    (scan.observation.start_time.value, &scan.observation.target, &scan.path)
}

fn is_timed(scan: &Header) -> bool {
    scan.observation.start_time.origin != Origin::Assumed
}

fn end_s(scan: &Header) -> f64 {
    scan.observation.start_unix_s() + scan.observation.shape.length_s.unwrap_or(0.0)
}

/// Divides scans in order of time so that no two of one beam were recorded at once.
fn beams(scans: Vec<Header>) -> Vec<Vec<Header>> {
    let mut beams: Vec<Vec<Header>> = Vec::new();
    for scan in scans {
        let is_free = |beam: &&mut Vec<Header>| {
            beam.last()
                .is_some_and(|last| !last.observation.is_simultaneous_with(&scan.observation))
        };
        match beams.iter_mut().find(is_free) {
            Some(beam) => beam.push(scan),
            None => beams.push(vec![scan]),
        }
    }
    beams
}

/// Divides the scans of one session into cadences and lone scans.
fn cadences(scans: &[Header]) -> Vec<Range<usize>> {
    let degrees = |a: usize, b: usize| scans[a].observation.degrees_from(&scans[b].observation);
    let is_off = |scan: usize| is_marked_off(&scans[scan].observation);
    let are_alike = |a: usize, b: usize| {
        is_off(a) == is_off(b) && is_one_source(&scans[a].observation, &scans[b].observation)
    };

    // The target that recurs most takes all from its first scan to its last, and the rest is divided alike.
    let (mut targets, mut open) = (Vec::<Vec<usize>>::new(), vec![(0, scans.len())]);
    while let Some((start, end)) = open.pop() {
        let visits = |first: usize| {
            let next = |&last: &usize| {
                (last + 1..end.min(last + 2 + MOST_BETWEEN)).find(|&n| are_alike(first, n))
            };
            Vec::from_iter(std::iter::successors(Some(first), next))
        };
        let is_target = |visits: &Vec<usize>| {
            let around =
                visits[0].saturating_sub(1).max(start)..end.min(visits[visits.len() - 1] + 2);
            let mut others = around.filter(|scan| !visits.contains(scan));
            others.any(|other| visits.len() > 1 || is_off(other))
        };
        let all = (start..end).rev().filter(|&scan| !is_off(scan)).map(visits).filter(is_target);
        if let Some(visits) = all.max_by_key(Vec::len) {
            open.extend([(start, visits[0]), (visits[visits.len() - 1] + 1, end)]);
            targets.push(visits);
        }
    }
    targets.sort();

    // A scan beside a cadence joins it as an off scan. Of two cadences, the nearer on the sky takes it.
    let mut spans =
        Vec::from_iter(targets.iter().map(|visits| visits[0]..visits[visits.len() - 1] + 1));
    let mut alone = Vec::new();
    for scan in 0..scans.len() {
        let wants = |&cadence: &usize| {
            let (span, visits) = (&spans[cadence], &targets[cadence]);
            let offs = span.len() - visits.len();
            let is_near = degrees(visits[0], scan).is_some_and(|degrees| degrees <= NEAR_DEGREES);
            (span.end == scan || span.start == scan + 1)
                && offs < visits.len() + usize::from(is_near)
        };
        let distance =
            |&cadence: &usize| degrees(targets[cadence][0], scan).unwrap_or(0.0).min(NEAR_DEGREES);
        if !spans.iter().any(|span| span.contains(&scan)) {
            match (0..spans.len()).filter(wants).min_by(|a, b| distance(a).total_cmp(&distance(b)))
            {
                Some(cadence) => {
                    spans[cadence] =
                        spans[cadence].start.min(scan)..spans[cadence].end.max(scan + 1)
                }
                None => alone.push(scan..scan + 1),
            }
        }
    }
    // Scans of one target that were left with no off scan stand alone after all.
    let divided = spans.into_iter().zip(&targets).flat_map(|(span, visits)| {
        match span.len() > visits.len() {
            true => vec![span],
            false => span.map(|scan| scan..scan + 1).collect(),
        }
    });
    alone.extend(divided);
    alone.sort_by_key(|scans| scans.start);
    alone
}

impl Group {
    fn new(scans: &[Header]) -> Self {
        let on = on_target(&Vec::from_iter(scans.iter().map(|scan| &scan.observation)), None)
            .unwrap_or_default();
        let first = &scans[on.iter().position(|&is_on| is_on).unwrap_or(0)];
        let target = first.observation.target_or_name();
        let when = if is_timed(first) {
            first.observation.start_time.value.strftime("%Y%m%dT%H%M%S").to_string()
        } else {
            first.observation.name.clone()
        };
        let plain = |text: &str| {
            let plain =
                |c: char| if c.is_ascii_alphanumeric() || "+-".contains(c) { c } else { '_' };
            String::from_iter(text.chars().take(60).map(plain))
        };
        Self {
            name: format!("{}_{}_{}", plain(target), plain(&when), product(&first.observation)),
            target: target.into(),
            scans: scans.into(),
        }
    }
}
