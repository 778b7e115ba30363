//! The host's logic, driven by kernels that run on the host and can be told to misbehave.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::answers::KINDS;
use super::kernels::{Chunk, Kernels, Loader, Profile};
use super::precision::Precision;
use super::stream::Stream;
use super::wire::{Lags, RawFlag, RawReceipt};
use crate::compute::device::{Compute, Device, Options};
use crate::compute::gpu::fake::Fake;
use crate::compute::gpu::{Gpu, MOST_OUTPUT_BYTES};
use crate::error::{ErrorKind, Result};
use crate::math;
use crate::multibeam::engine::{self, Progress, Tally};
use crate::multibeam::exact::{Job, autocorr};
use crate::multibeam::plan::Pair;
use crate::multibeam::scenario::Scenario;
use crate::multibeam::screen::{self, Backend, Limits, Screen};
use crate::sah::signal::{Kind, PerKind};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Habit {
    Sound,
    /// Writes each flag of a round's first chunk so often that the first buffer overflows.
    RepeatsFlags,
    /// Counts more flags than a round may have, from a round's second group on.
    Floods,
    /// Finds f16 too coarse for every pair that drifts, and flags nothing there.
    Blurs,
    /// Takes out the opposite drift.
    WrongPhase,
    DropsFlags,
    /// Drops the flags of one kind, but only in f32, which it asks for.
    DropsInSingle(Kind),
    /// Is reset at its fifth chunk.
    GetsLost,
}

/// What is remembered of a launched chunk.
struct Seen {
    precision: Precision,
    first_slot: usize,
    flag_capacity: u32,
}

#[derive(Clone)]
struct Pretence {
    habit: Habit,
    seen: Arc<Mutex<Vec<Seen>>>,
}

struct Pretending<'a> {
    pretence: Pretence,
    job: &'a Job,
    profiles: Vec<Profile>,
}

impl Loader for Pretence {
    fn load<'a>(
        &self,
        job: &'a Job,
        _: &'a dyn Gpu,
        _: &mut [Stream],
    ) -> Result<Box<dyn Kernels + 'a>> {
        let profile = |means: &Vec<f32>| Profile {
            most_groups: 2,
            power_scale: 1.0,
            means: means.clone(),
            suits_half: true,
            series_kernels: String::new(),
        };
        let profiles = job.spectrum_means.iter().map(profile).collect();
        Ok(Box::new(Pretending { pretence: self.clone(), job, profiles }))
    }
}

impl Kernels for Pretending<'_> {
    fn profile(&self, length: usize) -> &Profile {
        &self.profiles[length]
    }

    fn bin(&self, _: usize, column: usize) -> usize {
        column
    }

    fn streams(&self) -> usize {
        2
    }

    fn prepare(&mut self, _: Precision, _: &mut Stream) -> Result<()> {
        Ok(())
    }

    fn launch(&self, chunk: &Chunk, stream: &mut Stream) -> Result<()> {
        let Chunk { precision, first_slot, .. } = *chunk;
        let habit = self.pretence.habit;
        let mut seen = self.pretence.seen.lock().unwrap();
        seen.push(Seen { precision, first_slot, flag_capacity: chunk.flags.capacity() });
        if habit == Habit::GetsLost && seen.len() >= 5 {
            return Err(ErrorKind::DeviceLost.because("it was reset"));
        }

        let lanes = precision.lanes();
        let mut flags = Vec::new();
        for slot in 0..chunk.chirps.len() * lanes {
            let index = self.pair_with(chunk, chunk.chirps[slot / lanes], slot % lanes == 1);
            flags.extend(self.screen(chunk, slot, index, stream)?);
        }
        match habit {
            Habit::RepeatsFlags if first_slot == 0 && !flags.is_empty() => {
                flags = flags.repeat(1 + seen[0].flag_capacity as usize / flags.len());
            }
            Habit::DropsFlags => flags.clear(),
            Habit::DropsInSingle(kind) if precision == Precision::Single => {
                flags.retain(|flag| KINDS[flag.kind as usize] != kind)
            }
            _ => {}
        }

        let queue = &mut stream.queue;
        let before = queue.read::<u32>(&chunk.flags.count, 0, 1)?[0] as usize;
        let mut count = before + flags.len();
        if count <= chunk.flags.capacity() as usize {
            queue.write(&chunk.flags.entries, before * size_of::<RawFlag>(), &flags)?;
        }
        if habit == Habit::Floods && first_slot + chunk.chirps.len() * lanes > lanes {
            count += MOST_OUTPUT_BYTES / size_of::<RawFlag>();
        }
        queue.write(&chunk.flags.count, 0, &[count as u32])
    }
}

impl Pretending<'_> {
    /// The number of the pair that has a chirp at the chunk's length, or of its mirror.
    fn pair_with(&self, chunk: &Chunk, chirp: u64, mirrored: bool) -> usize {
        let plan = &self.job.plan;
        let sign = if mirrored { -1 } else { 1 };
        let has_chirp = |&pair: &Pair| {
            pair.length == chunk.pair.length
                && plan.chirp(Pair { steps: sign * pair.steps, ..pair }) == chirp
        };
        plan.pairs.iter().position(has_chirp).unwrap()
    }

    /// Writes a slot's receipt and lags, and gives its flags.
    fn screen(
        &self,
        chunk: &Chunk,
        slot: usize,
        index: usize,
        stream: &mut Stream,
    ) -> Result<Vec<RawFlag>> {
        let Self { job, pretence: Pretence { habit, .. }, .. } = *self;
        let pair = job.plan.pairs[index];
        let length = job.plan.length(pair);
        let mut receipt = RawReceipt::default();
        let mut flags = Vec::new();
        let blurs = match habit {
            Habit::Blurs => pair.steps != 0,
            Habit::DropsInSingle(_) => true,
            _ => false,
        };
        receipt.blurred = u32::from(blurs && chunk.precision == Precision::Half);
        if receipt.blurred == 0 {
            flags = self.series_flags(chunk, slot, index)?;
        }

        let taken_out = Pair { steps: -pair.steps, ..pair };
        let taken_out = if habit == Habit::WrongPhase { taken_out } else { pair };
        for (spectrum, mean) in job.spectrum_means[usize::from(pair.length)].iter().enumerate() {
            let powers = job.spectrum(taken_out, spectrum);
            receipt.energy += math::sum(&powers);
            let score = math::largest(&powers[job.plan.first_bin..]) / mean;
            let is_spot = [chunk.spot.slot, chunk.spot.spectrum] == [slot as u32, spectrum as u32];
            if score > chunk.spike_floor || is_spot {
                flags.push(raw(chunk, slot, Kind::Spike, [spectrum as u32, 0], score));
            }
            if pair.searches.has(Kind::Autocorr) {
                let lags = &autocorr::lag_powers(&powers)[1..];
                let count = 1 + lags.len() as u32;
                let lags = Lags { top: math::largest(lags), sum: math::sum(lags), count };
                let place = chunk.first_lags + slot * length.spectra + spectrum;
                stream.queue.write(&chunk.outputs.lags, place * size_of::<Lags>(), &[lags])?;
            }
        }
        let by_kernels = [Kind::Spike, Kind::Gaussian, Kind::Pulse, Kind::Triplet];
        receipt.sites = by_kernels.map(|kind| job.plan.sites(pair, kind) as u32).iter().sum();
        let place = (chunk.first_slot + slot) * size_of::<RawReceipt>();
        stream.queue.write(&chunk.outputs.receipts, place, &[receipt])?;
        Ok(flags)
    }

    /// The flags of the searches that follow a bin, from the CPU's screen and with no bounds.
    fn series_flags(&self, chunk: &Chunk, slot: usize, index: usize) -> Result<Vec<RawFlag>> {
        let mut floor = PerKind([f32::INFINITY; 5]);
        floor[Kind::Gaussian] = self.job.plan.report_floor[Kind::Gaussian];
        floor[Kind::Pulse] = chunk.pulse_floor.max(1.0);
        let limits = Limits { floor, gaussian_peak: 0.0, gate_pending: false };
        let mut backend = screen::open(&compute(Device::Reference))?;
        let screened = backend.load(self.job)?.screen(index..index + 1, &limits, &|| Ok(()))?;
        let mut sites = Vec::from_iter(
            screened
                .flags
                .iter()
                .map(|flag| (flag.site.kind, [flag.site.index, flag.site.segment])),
        );
        let spot = chunk.spot;
        if spot.slot == slot as u32 && spot.column != u32::MAX {
            let kinds = [Kind::Gaussian, Kind::Pulse, Kind::Triplet].into_iter();
            let segment = |kind| if kind == Kind::Gaussian { 0 } else { spot.segment };
            let searched = kinds.filter(|&kind| chunk.pair.searches.has(kind));
            sites.extend(searched.map(|kind| (kind, [spot.column, segment(kind)])));
        }
        let unbounded = |(kind, place)| raw(chunk, slot, kind, place, f32::INFINITY);
        Ok(sites.into_iter().map(unbounded).collect())
    }
}

fn raw(chunk: &Chunk, slot: usize, kind: Kind, [index, segment]: [u32; 2], bound: f32) -> RawFlag {
    let slot = (chunk.first_slot + slot) as u32;
    RawFlag { slot, kind: kind as u32, index, segment, bound, null_chi: f32::INFINITY }
}

fn compute(device: Device) -> Compute {
    Compute { device, pool: Options::default().pool().unwrap() }
}

/// A backend whose batches do not depend on how fast this machine is.
struct Unhurried(Box<dyn Backend>);

impl Backend for Unhurried {
    fn load<'a>(&'a mut self, job: &'a Job) -> Result<Box<dyn Screen + 'a>> {
        self.0.load(job)
    }

    fn batch_time(&self) -> Duration {
        Duration::from_secs(3600)
    }
}

/// A search of the start-up scenario.
struct ScenarioSearch {
    outcome: Result<()>,
    progress: Progress<Tally>,
    seen: Vec<Seen>,
}

impl ScenarioSearch {
    fn of(habit: Habit) -> Self {
        let gpu: Arc<dyn Gpu> = Arc::new(Fake::new(|_, _, _| Ok(())));
        let pretence = Pretence { habit, seen: Arc::default() };
        let mut backend = Unhurried(super::open_with(&gpu, Box::new(pretence.clone())).unwrap());
        let mut progress = Progress::new(Tally::default());
        let outcome = search(&mut backend, Device::Gpu(gpu), &mut progress);
        let seen = std::mem::take(&mut *pretence.seen.lock().unwrap());
        Self { outcome, progress, seen }
    }

    /// Asserts that the search ended well, with the signals that the reference reports.
    fn sound(self) -> Vec<Seen> {
        self.outcome.unwrap();
        let expected = finished_by_reference(Progress::new(Tally::default()));
        assert!(expected.reported.len() >= 5);
        assert_eq!(self.progress.collector.reported, expected.reported);
        self.seen
    }
}

fn search(backend: &mut dyn Backend, device: Device, progress: &mut Progress<Tally>) -> Result<()> {
    engine::run(&Scenario::quick()?.job, backend, &compute(device), progress, &()).map(drop)
}

fn finished_by_reference(mut progress: Progress<Tally>) -> Tally {
    let mut backend = screen::open(&compute(Device::Reference)).unwrap();
    search(&mut *backend, Device::Reference, &mut progress).unwrap();
    progress.collector
}

#[test]
fn a_sound_card_is_asked_for_f16_alone() {
    assert!(
        ScenarioSearch::of(Habit::Sound)
            .sound()
            .iter()
            .all(|seen| seen.precision == Precision::Half)
    );
}

#[test]
fn a_full_flag_buffer_grows_and_loses_nothing() {
    let seen = ScenarioSearch::of(Habit::RepeatsFlags).sound();
    assert!(seen[seen.len() - 1].flag_capacity > seen[0].flag_capacity);
}

#[test]
fn a_round_with_too_many_flags_is_split() {
    let seen = ScenarioSearch::of(Habit::Floods).sound();
    assert!(seen.iter().any(|seen| seen.first_slot > 0), "no round had two chunks");
    assert!(seen.iter().all(|seen| seen.flag_capacity < 1 << 20), "the buffer grew instead");
}

#[test]
fn pairs_that_f16_blurs_are_screened_again_in_f32() {
    let seen = ScenarioSearch::of(Habit::Blurs).sound();
    assert!(seen.iter().any(|seen| seen.precision == Precision::Single));
}

#[test]
fn a_card_that_drops_signals_is_caught() {
    let drops = [Kind::Spike, Kind::Gaussian, Kind::Pulse, Kind::Triplet].map(Habit::DropsInSingle);
    for habit in [Habit::WrongPhase, Habit::DropsFlags].into_iter().chain(drops) {
        let error = ScenarioSearch::of(habit).outcome.expect_err(&format!("{habit:?}"));
        assert_eq!(error.kind(), ErrorKind::Fault, "{habit:?}: {error}");
        assert!(error.to_string().contains("spot-checked"), "{habit:?}: {error}");
    }
}

#[test]
fn a_lost_card_is_not_retried_and_another_backend_carries_on() {
    let ScenarioSearch { outcome, progress, seen } = ScenarioSearch::of(Habit::GetsLost);
    assert_eq!(outcome.unwrap_err().to_string(), "fake was lost: it was reset");
    assert_eq!(seen.len(), 5);
    assert!(progress.next_pair > 0);
    let expected = finished_by_reference(Progress::new(Tally::default()));
    assert_eq!(finished_by_reference(progress).reported, expected.reported);
}
