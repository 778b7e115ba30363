//! Holding every backend of a machine to the reference, in every search.

use std::sync::Arc;

use rayon::ThreadPool;

use crate::compute::device::{BackendKind, Compute, Device};
use crate::compute::gpu::{Card, OpenclCard};
use crate::compute::simd::Tier;
use crate::error::{ErrorKind, Result};
use crate::multibeam::analyser::Analyser;
use crate::{dispersed, multibeam, tracks};

/// Each search's way to draw a case from a seed, and to work it on the reference.
const SEARCHES: &[fn(u64, &Compute) -> Result<Case>] =
    &[multibeam_case, close_rates_case, tracks_case, pulses_case];

/// Fails unless a device finds exactly what the reference found.
type Check = dyn Fn(&Compute) -> Result<()>;

/// Some planted signals for one search.
pub struct Case {
    /// What was planted, and how much the reference found.
    pub description: String,
    /// The check of a device.
    pub check: Box<Check>,
}

/// The scenario of a seed: a case for each search.
pub fn cases(seed: u64, pool: &Arc<ThreadPool>) -> impl Iterator<Item = Result<Case>> {
    let reference = Compute { device: Device::Reference, pool: Arc::clone(pool) };
    SEARCHES.iter().map(move |draw| draw(seed, &reference))
}

fn multibeam_case(seed: u64, reference: &Compute) -> Result<Case> {
    let scenario = multibeam::scenario::Scenario::new(seed)?;
    let (expected, _) = Analyser::on(reference)?.search(&scenario)?;
    let description = format!("{scenario}; {} signals", expected.reported.len());
    let check = move |compute: &Compute| {
        let statistics = Analyser::on(compute)?.check(&scenario, &expected)?;
        tracing::debug!("{compute}: {statistics:?}");
        Ok(())
    };
    Ok(Case { description, check: Box::new(check) })
}

/// MultiBeam again, where neighbouring drift rates share their transforms.
fn close_rates_case(seed: u64, _: &Compute) -> Result<Case> {
    let scenario = multibeam::scenario::Scenario::of_close_rates(seed)?;
    let description = format!("{scenario}; at close rates");
    let check = move |compute: &Compute| Analyser::on(compute)?.check_screen(&scenario);
    Ok(Case { description, check: Box::new(check) })
}

fn tracks_case(seed: u64, reference: &Compute) -> Result<Case> {
    let scenario = tracks::Scenario::drawn(seed);
    let expected = scenario.search(reference)?;
    let description = scenario.to_string();
    Ok(Case { description, check: Box::new(move |compute| scenario.check(compute, &expected)) })
}

fn pulses_case(seed: u64, reference: &Compute) -> Result<Case> {
    let scenario = dispersed::Scenario::new(seed);
    let expected = scenario.search(reference)?;
    let description = format!("{scenario}; {} pulses", expected.pulses.len());
    Ok(Case { description, check: Box::new(move |compute| scenario.check(compute, &expected)) })
}

/// The devices to test, and what is left out.
#[derive(Default)]
pub struct Entrants {
    /// Each is open.
    pub devices: Vec<Device>,
    /// A sentence for each card or driver that is not among them.
    pub remarks: Vec<String>,
}

impl Entrants {
    /// Opens all that one backend has, or under `auto` all that any has. With a `number`, that is the
    /// only GPU. A card that CUDA and OpenCL both have is tested through each, for their kernels differ.
    pub fn open(backend: BackendKind, number: Option<usize>) -> Result<Self> {
        let wants = |kind| backend == kind || backend == BackendKind::Auto;
        let is_wanted = |own: usize| number.is_none_or(|number| number == own);
        let mut entrants = Self::default();
        let Self { devices, remarks } = &mut entrants;
        if wants(BackendKind::Cuda) {
            let cards = Card::all().inspect_err(|cause| remarks.push(format!("No CUDA: {cause}")));
            for card in cards.iter().flatten().filter(|card| is_wanted(card.number)) {
                if card.is_supported() {
                    devices.push(Device::Gpu(card.open(false)?));
                } else {
                    remarks.push(format!("Not tested: {card} is too old"));
                }
            }
        }
        if wants(BackendKind::Opencl) {
            let cards = OpenclCard::all();
            let cards = cards.inspect_err(|cause| remarks.push(format!("No OpenCL: {cause}")));
            for card in cards.iter().flatten().filter(|card| is_wanted(card.number)) {
                match &card.unsupported {
                    None => devices.push(Device::Gpu(card.open(false, None)?)),
                    Some(cause) => remarks.push(format!("Not tested: {card}, for {cause}")),
                }
            }
        }
        if devices.is_empty() && backend.may_use_gpu() {
            let none = number.map_or("no GPU".into(), |number| format!("no GPU {number}"));
            if backend != BackendKind::Auto || number.is_some() {
                remarks.insert(0, format!("there is {none} to test"));
                return Err(ErrorKind::Unavailable.because(remarks.join(". ")));
            }
            *remarks = vec![format!("No GPU was tested. {}", remarks.join(". "))];
        }
        if wants(BackendKind::Cpu) {
            devices.splice(0..0, Tier::available().into_iter().map(Device::Cpu));
        }
        if backend == BackendKind::Reference {
            devices.push(Device::Reference);
        }
        Ok(entrants)
    }
}

/// They are small enough for `scripts/check-opencl.sh` to run them under Oclgrind.
#[cfg(test)]
#[test]
fn small_cases_give_the_same_signals_on_every_opencl_device() {
    use crate::compute::device::Options;
    use crate::math::{Span, random::Random};
    use crate::recording::{Data, Voltages};
    use crate::sah::workunit::WorkUnit;

    let recipe = include_bytes!("../multibeam/synth/small-recipe.json");
    let unit = multibeam::synth::Recipe::parse(recipe).unwrap().to_file().unwrap();
    let unit = WorkUnit::parse(unit.as_bytes()).unwrap();
    let mut random = Random::new(1);
    let tone = Vec::from_iter((0..2048).map(|n| random.noise() + [0.2, -0.2][n / 2 % 2]));
    let tone = Data::Voltages(Voltages { rate_hz: 100.0, polarisations: vec![tone] });
    let settings = tracks::Settings { max_drift_hz_per_s: 0.5, coherence_s: None, leniency: 1.0 };
    let signals = |device| {
        let compute = Compute { device, pool: Options::default().pool().unwrap() };
        let analysis = Analyser::on(&compute).unwrap().analyse(&unit).unwrap();
        (
            format!("{analysis:?}"),
            tracks::search(std::borrow::Cow::Borrowed(&tone), Span::ALL, &settings, &compute)
                .unwrap(),
        )
    };
    let expected = signals(Device::Reference);
    assert!(!expected.1.tracks.is_empty());
    let cards = OpenclCard::all().unwrap_or_default();
    assert!(!cards.is_empty() || std::env::var_os("WATERHOLE_NO_SKIP").is_none());
    for card in cards.iter().filter(|card| card.unsupported.is_none()) {
        assert!(signals(Device::Gpu(card.open(false, None).unwrap())) == expected, "{card}");
    }
}
