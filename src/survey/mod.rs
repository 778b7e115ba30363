//! From recordings to ranked candidates.
//!
//! ```text
//! one thread:  filter bank -> plant -> clean -> smooth
//! the caller:                                    `-> search -> merge within the unit -> journal
//! at the end:  journals -> merge across units -> flag, rank -> JSON, CSV, page
//! ```

mod candidate;
mod catalogue;
mod detection;
mod examine;
mod inject;
mod journal;
mod kinship;
mod merge;
mod pace;
mod page;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use rayon::ThreadPool;
use rayon::prelude::*;

pub use candidate::Candidate;
pub use catalogue::Catalogue;
pub use inject::Injection;

use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::math::Complex32;
use crate::math::Span;
use crate::multibeam::analyser::Analyser;
use crate::multibeam::engine::{Observer, Progress, Shortlist};
use crate::multibeam::plan::Plan;
use crate::recording::{Choices, Hints, Layout, Recording, Subbands, Unit};
use crate::rfi::Bandpass;
use examine::Prepared;
use inject::Planted;
use journal::Journal;

/// What to search, and where to put the outcome.
pub struct Request {
    /// The recordings of the target.
    pub on: Vec<PathBuf>,
    /// Recordings of other parts of the sky, whose signals are local.
    pub off: Vec<PathBuf>,
    /// What is known of them all. The time and the position are those of the target only.
    pub hints: Hints,
    /// The part of each to search.
    pub choices: Choices,
    /// Frequencies known for interference.
    pub masks: Vec<Span>,
    /// The tones to plant in each recording of the target.
    pub injection: Option<Injection>,
    /// The search folder.
    pub folder: PathBuf,
}

/// One recording of a survey.
pub struct Scan {
    /// The recording and its units.
    pub layout: Layout,
    off: bool,
    planted: Vec<Planted>,
}

impl Scan {
    fn new(recording: Recording, request: &Request, off: bool) -> Result<Self> {
        let layout = Layout::new(recording, &request.choices)?;
        let too_wide = |error: Error| error.about("--max-drift is too wide for these units");
        let first = layout.units().next().expect("a layout has units");
        Plan::of_scene(&layout.scene(first)).map_err(too_wide)?;
        let injection = request.injection.as_ref().filter(|_| !off);
        let planted = injection.map_or(Vec::new(), |injection| injection.tones(&layout));
        Ok(Self { layout, off, planted })
    }

    fn plant(&self, unit: Unit, bandpass: &Bandpass, samples: &mut [Complex32]) {
        self.planted.iter().for_each(|tone| tone.add_to(&self.layout, unit, bandpass, samples));
    }
}

/// A search of some recordings, which may be partly done.
pub struct Survey {
    request: Request,
    /// The recordings of the target, then the others.
    pub scans: Vec<Scan>,
    /// One for each scan.
    journals: Vec<Journal>,
}

impl Survey {
    /// The names of the files that [`Self::publish`] writes.
    pub const FILES: [&str; 3] = ["candidates.json", "candidates.csv", "report.html"];

    /// Reads the recordings' headers, and what the folder holds of an earlier run.
    pub fn open(request: Request) -> Result<Self> {
        let on = Recording::open_all(&request.on, &request.hints)?;
        let off_hints = Hints { start: None, position: None, ..request.hints.clone() };
        let mut off = Recording::open_all(&request.off, &off_hints)?;
        Recording::name_apart(&mut off, &on);
        let (on, off) = (on.into_iter().map(|r| (r, false)), off.into_iter().map(|r| (r, true)));
        let scans = on.chain(off).map(|(recording, off)| Scan::new(recording, &request, off));
        let scans: Vec<Scan> = scans.collect::<Result<_>>()?;
        for (index, scan) in scans.iter().enumerate() {
            let path = &scan.layout.recording.path;
            if scans[..index].iter().any(|earlier| earlier.layout.recording.holds(path)) {
                return Err(ErrorKind::Input.because("it is also given with --off").in_file(path));
            }
        }
        Self::FILES.iter().try_for_each(|name| files::make_way(&request.folder.join(name)))?;
        let journals = scans.iter().map(|scan| Journal::open(&request.folder, scan));
        let journals = journals.collect::<Result<_>>()?;
        Ok(Self { request, scans, journals })
    }

    /// The units of each scan that are still to be searched.
    fn remaining(&self) -> Vec<Vec<Unit>> {
        let of_scan = |(scan, journal): (&Scan, &Journal)| {
            scan.layout.units().filter(|unit| !journal.outcomes.contains_key(unit)).collect()
        };
        self.scans.iter().zip(&self.journals).map(of_scan).collect()
    }

    /// The number of units that are still to be searched, and that of all.
    pub fn units(&self) -> (usize, usize) {
        let all = self.scans.iter().map(|scan| scan.layout.units().count()).sum();
        (self.remaining().iter().map(Vec::len).sum(), all)
    }

    /// About how long the rest will take, by a trial of a second or so.
    pub fn forecast(&self, analyser: &mut Analyser) -> Result<Duration> {
        let remaining = self.remaining();
        let mut work = self.scans.iter().zip(&remaining).flat_map(|(scan, units)| {
            units.iter().map(move |&unit| (scan, unit, scan.layout.slots[unit.slot].samples as f64))
        });
        let total: f64 = work.clone().map(|(.., samples)| samples).sum();
        let Some((scan, unit, samples)) = work.next() else { return Ok(Duration::ZERO) };
        Ok(pace::time_per_unit(scan, unit, analyser)?.mul_f64(total / samples))
    }

    /// Searches the remaining units. `advanced` is told how many are done, with a fraction.
    pub fn run(&mut self, analyser: &mut Analyser, advanced: &(dyn Fn(f64) + Sync)) -> Result<()> {
        let (remaining, pool) = (self.remaining(), Arc::clone(analyser.pool()));
        let (scans, folder) = (&self.scans, &self.request.folder);
        std::thread::scope(|scope| {
            let (sender, batches) = mpsc::sync_channel(0);
            let preparing = scope.spawn(move || {
                let mut scans = scans.iter().zip(&remaining).enumerate();
                scans.try_for_each(|(index, (scan, units))| {
                    prepare(scan, units, folder, &pool, (index, &sender))
                })
            });
            let units = batches.into_iter().flat_map(|(index, batch): (usize, Vec<Prepared>)| {
                batch.into_iter().map(move |unit| (index, unit))
            });
            for (done, (index, unit)) in units.enumerate() {
                let relay = Relay(&|fraction| advanced(done as f64 + fraction));
                self.journals[index].record(unit.examine(
                    &scans[index].layout,
                    analyser,
                    &relay,
                )?)?;
            }
            preparing.join().expect("preparing does not panic")
        })
    }

    /// Ranks what has been found, and writes the files. Pictures are made on `pool`.
    pub fn publish(&self, pool: &ThreadPool) -> Result<Catalogue<'_>> {
        for (scan, journal) in self.scans.iter().zip(&self.journals) {
            if !journal.outcomes.values().any(|outcome| outcome.searched) {
                let cause = "it holds no noise to search: every sample is zero, or the same";
                return Err(ErrorKind::Input.because(cause).in_file(&scan.layout.recording.path));
            }
        }
        let catalogue = Catalogue::new(self);
        let [json, csv, html] = Self::FILES.map(|name| self.request.folder.join(name));
        files::write_with(&json, |file| catalogue.write_json(file))?;
        files::write_with(&csv, |file| catalogue.write_csv(file))?;
        files::write(&html, pool.install(|| page::page(self, &catalogue))?.as_bytes())?;
        Ok(catalogue)
    }
}

/// Sends a scan's units, made ready a few at a time, until they end or no one listens.
fn prepare(
    scan: &Scan,
    units: &[Unit],
    folder: &Path,
    pool: &ThreadPool,
    (index, sender): (usize, &SyncSender<(usize, Vec<Prepared>)>),
) -> Result<()> {
    let mut subbands = Subbands::new(&scan.layout, folder);
    for units in units.chunk_by(|a, b| a.slot == b.slot) {
        pool.install(|| subbands.filter(units))?;
        let at_once = pool.install(|| Subbands::at_once(scan.layout.slots[units[0].slot].samples));
        for units in units.chunks(at_once) {
            let batch =
                units.par_iter().map(|&unit| Prepared::new(scan, unit, subbands.samples(unit)?));
            let batch = pool.install(|| batch.collect::<Result<_>>())?;
            sender.send((index, batch)).map_err(|_| Error::stopped())?;
        }
    }
    Ok(())
}

struct Relay<'a>(&'a (dyn Fn(f64) + Sync));

impl Observer<Shortlist> for Relay<'_> {
    fn advanced(&self, _: &Progress<Shortlist>, fraction: f64) -> Result<()> {
        self.0(fraction);
        Ok(())
    }
}
