//! What a user asks to have searched, and the plan that follows from it.

use std::path::PathBuf;

use super::extract::Source;
use super::merge::Timeline;
use super::plan::{FORMAT_VERSION, Pass, PieceIndex, Plan, Scan, Shard};
use super::pulses::PulseRequest;
use super::search::{Injection, MultiBeamSettings, Search};
use super::split::unsought_gaussians;
use super::version_1::{self, FinishedUnit};
use crate::error::{Error, ErrorKind, Result};
use crate::math::Span;
use crate::multibeam;
use crate::recording::{
    Choices, Cover, Fact, Hints, Layout, Observation, Origin, Recording, explained,
};
use crate::tracks;

/// Stands for an open end of a span, since JSON has no infinity.
const ALL_FREQUENCIES_HZ: Span = Span { low: -1e18, high: 1e18 };

/// Which searches to run.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Searches {
    /// Both, or the track search alone for a filterbank
    #[value(skip)]
    All,
    /// Faint tones, summed through a whole scan: the fast survey
    Tracks,
    /// Spikes, Gaussians, pulses, triplets and autocorrelations
    Multibeam,
}

pub struct Request {
    /// The recordings of the target or, in a cadence, all the scans in the order observed.
    pub recordings: Vec<PathBuf>,
    /// Recordings of other parts of the sky, whose signals are local.
    pub off: Vec<PathBuf>,
    /// Whether every second one of `recordings` points away from the target.
    pub is_cadence: bool,
    /// What is known of them all. The time and the position are not those of `off`.
    pub hints: Hints,
    /// The part of each to search.
    pub choices: Choices,
    pub searches: Searches,
    pub max_drift_hz_per_s: f64,
    /// The track search's longest spectrum, in place of the usual one.
    pub coherence_s: Option<f64>,
    /// How many times the usual number of chance candidates may pass.
    pub leniency: f64,
    /// Frequencies known for interference.
    pub masks: Vec<Span>,
    /// The signals to plant in each recording of the target.
    pub injection: Option<Injection>,
    /// The search for dispersed pulses, in place of all the others.
    pub pulses: Option<PulseRequest>,
    /// The share of the pieces that this process searches.
    pub shard: Shard,
    /// The search folder.
    pub folder: PathBuf,
}

pub(super) struct Planned {
    pub plan: Plan,
    /// One for each scan.
    pub recordings: Vec<Recording>,
    /// What a search folder of version 1 holds of the plan.
    pub finished: Vec<(PieceIndex, FinishedUnit)>,
}

impl Request {
    /// Both searches of all of some recordings, with the usual settings.
    pub fn new(recordings: Vec<PathBuf>, folder: PathBuf) -> Self {
        Self {
            recordings,
            off: Vec::new(),
            is_cadence: false,
            hints: Hints::default(),
            choices: Choices::default(),
            searches: Searches::All,
            max_drift_hz_per_s: 4.0,
            coherence_s: None,
            leniency: 1.0,
            masks: Vec::new(),
            injection: None,
            pulses: None,
            shard: Shard::WHOLE,
            folder,
        }
    }

    pub(super) fn plan(&self) -> Result<Planned> {
        let (recordings, off): (Vec<_>, Vec<_>) = self.open()?.into_iter().unzip();
        let scans =
            recordings.iter().zip(off).map(|(recording, is_off)| self.scan(recording, is_off));
        let mut plan = Plan {
            format_version: FORMAT_VERSION,
            max_drift_hz_per_s: self.max_drift_hz_per_s,
            frequencies_hz: self.choices.frequencies_hz.within(ALL_FREQUENCIES_HZ),
            masks: self.masks.iter().map(|mask| mask.within(ALL_FREQUENCIES_HZ)).collect(),
            injection: self.injection.clone(),
            is_cadence: self.is_cadence,
            scans: scans.collect::<Result<_>>()?,
            passes: Vec::new(),
        };
        warn_of_stray_bands(&mut plan);
        if self.is_cadence {
            check_order(&plan.scans)?;
        }

        // The quick search goes first, so that an unfinished survey has the most to show.
        let mut planned = Planned { plan, recordings, finished: Vec::new() };
        let scans = 0..planned.recordings.len();
        if let Some(pulses) = &self.pulses {
            for (scan, recording) in planned.recordings.iter().enumerate() {
                let added = pulses.add_to(&mut planned.plan, scan, recording, &self.choices);
                let explain = |error: Error| {
                    explained(error.in_file(&recording.path), &recording.observation.warnings)
                };
                added.map_err(explain)?;
            }
            return Ok(planned);
        }
        if self.searches != Searches::Multibeam {
            scans.clone().try_for_each(|scan| self.plan_tracks(&mut planned, scan))?;
        }
        for scan in scans {
            let has_voltages = planned.recordings[scan].filterbank.is_none();
            if self.searches == Searches::Multibeam
                || (self.searches == Searches::All && has_voltages)
            {
                self.plan_multibeam(&mut planned, scan)?;
            }
        }
        Ok(planned)
    }

    /// How to open its recordings again.
    pub(super) fn sources(&self, recordings: &[Recording]) -> Result<Vec<Source>> {
        let source = |recording: &Recording| {
            let Observation { name, sample_rate_hz, center_frequency_hz, .. } =
                &recording.observation;
            let path = std::path::absolute(&recording.path).unwrap_or(recording.path.clone());
            // What its name told must hold under another name too.
            let named = |fact: Fact<f64>| (fact.origin == Origin::Name).then_some(fact.value);
            let hints = Hints {
                sample_rate_hz: sample_rate_hz.and_then(named).or(self.hints.sample_rate_hz),
                center_hz: named(*center_frequency_hz).or(self.hints.center_hz),
                verify: false,
                ..self.hints.clone()
            };
            let checksum = recording.checksum_as("")?;
            Ok(Source { name: name.clone(), path: path.to_string_lossy().into(), hints, checksum })
        };
        recordings.iter().map(source).collect()
    }

    /// Each recording, and whether it points away from the target.
    fn open(&self) -> Result<Vec<(Recording, bool)>> {
        let named = Recording::open_all(&self.recordings, &self.hints)?;
        let off_hints = Hints { start: None, position: None, ..self.hints.clone() };
        let mut off = Recording::open_all(&self.off, &off_hints)?;
        Recording::name_apart(&mut off, &named);
        if let Some(twice) = off.iter().find(|off| named.iter().any(|on| on.holds(&off.path))) {
            return Err(ErrorKind::Input
                .because("it is also given with --off")
                .in_file(&twice.path));
        }
        let named = named.into_iter().zip([false, self.is_cadence].into_iter().cycle());
        Ok(named.chain(off.into_iter().map(|recording| (recording, true))).collect())
    }

    fn scan(&self, recording: &Recording, is_off: bool) -> Result<Scan> {
        let mut planted = Vec::new();
        if let Some(injection) = self.injection.as_ref().filter(|_| !is_off) {
            let cover =
                if recording.filterbank.is_some() { self.scans() } else { Cover::UnitsApart };
            let layout = Layout::new(recording, &self.choices, cover)?;
            planted = injection.signals(&layout.slots, self.choices.frequencies_hz);
        }
        let observation = recording.observation.clone();
        Ok(Scan {
            observation,
            checksum: recording.checksum()?,
            is_off,
            planted,
            warnings: Vec::new(),
        })
    }

    fn scans(&self) -> Cover {
        Cover::Scans { max_drift_hz_per_s: self.max_drift_hz_per_s }
    }

    fn plan_tracks(&self, planned: &mut Planned, scan: usize) -> Result<()> {
        let layout = Layout::new(&planned.recordings[scan], &self.choices, self.scans())?;
        let search = Search::Tracks(tracks::Settings {
            max_drift_hz_per_s: self.max_drift_hz_per_s,
            coherence_s: self.coherence_s,
            leniency: self.leniency,
        });
        planned.plan.add(scan, layout, &search, "");
        Ok(())
    }

    fn plan_multibeam(&self, planned: &mut Planned, scan: usize) -> Result<()> {
        let Planned { plan, recordings, finished } = planned;
        let recording = &recordings[scan];
        let settings = MultiBeamSettings {
            max_drift_hz_per_s: self.max_drift_hz_per_s,
            beam_crossing_s: recording.observation.crossing_s(),
            leniency: self.leniency,
        };
        let apart = Layout::new(recording, &self.choices, Cover::UnitsApart)?;
        let journal = version_1::read(&self.folder, plan, scan, &apart.slots)?
            .filter(|_| self.leniency == 1.0);
        let mut layout = match journal {
            Some(_) => apart,
            None => Layout::new(recording, &self.choices, Cover::Units)?,
        };
        let too_wide = |error: Error| error.about("--max-drift is too wide for these units");
        multibeam::plan::Plan::of_scene(&settings.scene(&layout.slots[0])).map_err(too_wide)?;
        layout.warnings.extend(unsought_gaussians(&recording.observation, &layout.slots[0]));

        let first = plan.passes.len();
        let name = journal.as_ref().map_or("", |journal| &journal.name);
        plan.add(scan, layout, &Search::MultiBeam(settings), name);
        for unit in journal.into_iter().flat_map(|journal| journal.units) {
            let (slot, subband) = unit.place();
            let piece = PieceIndex { pass: first.saturating_add(slot), subband };
            if plan
                .passes
                .get(piece.pass)
                .is_some_and(|pass| plan.subbands(pass).contains(&subband))
            {
                finished.push((piece, unit));
            }
        }
        Ok(())
    }
}

impl Plan {
    fn add(&mut self, index: usize, layout: Layout, search: &Search, journal: &str) {
        let scan = &mut self.scans[index];
        let fresh =
            Vec::from_iter(layout.warnings.into_iter().filter(|new| !scan.warnings.contains(new)));
        scan.warnings.extend(fresh);
        let pass = |slot| Pass::new(index, scan, slot, search.clone(), journal);
        self.passes.extend(layout.slots.into_iter().map(pass));
    }
}

/// A mask or an off scan tells something only where it covers the target's frequencies.
fn warn_of_stray_bands(plan: &mut Plan) {
    let band_hz = |scan: &Scan| scan.observation.shape.band_hz;
    let targets_hz =
        Vec::from_iter(plan.scans.iter().filter(|scan| !scan.is_off).filter_map(band_hz));
    for mask in &plan.masks {
        if !targets_hz.is_empty() && targets_hz.iter().all(|on_hz| on_hz.gap_to(*mask) > 0.0) {
            let Span { low, high } = mask;
            let warning = format!(
                "--mask {low}:{high} lies outside the band: it is in Hz, unless it has a suffix such as M"
            );
            plan.scans[0].warnings.push(warning);
        }
    }
    for scan in plan.scans.iter_mut().filter(|scan| scan.is_off) {
        let is_stray =
            |off_hz: Span| targets_hz.iter().all(|on_hz| on_hz.within(off_hz).width() <= 0.0);
        if band_hz(scan).is_some_and(is_stray) {
            scan.warnings.push(format!(
                "the off recording {} shares no band with the target, so it can show no signal to be local",
                scan.observation.name
            ));
        }
    }
}

/// A line is carried from scan to scan by their start times, so those must agree with the order.
fn check_order(scans: &[Scan]) -> Result<()> {
    if scans.len() < 2 {
        return Err(ErrorKind::Input.because(
            "--cadence needs two or more recordings: the target, then another part of the sky",
        ));
    }
    let starts_s = Timeline::of(scans).starts_s;
    match starts_s.array_windows().position(|[earlier, later]| later < earlier) {
        None => Ok(()),
        Some(index) => Err(ErrorKind::Input.because(format_args!(
            "--cadence takes the scans in the order observed, but {} starts before {}",
            scans[index + 1].observation.name,
            scans[index].observation.name
        ))),
    }
}
