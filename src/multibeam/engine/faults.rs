//! Tests of the engine against a backend that corrupts its output.

use std::ops::Range;
use std::time::Duration;

use super::{Progress, Tally};
use crate::compute::device::{Compute, Device};
use crate::error::{ErrorKind, Result};
use crate::multibeam::analyser::Options;
use crate::multibeam::exact::Job;
use crate::multibeam::scenario::Scenario;
use crate::multibeam::screen::{self, Backend, Limits, Proceed, Screen, Screened};

type Corruption = fn(&mut Screened);

const CORRUPTIONS: [(&str, Corruption); 7] = [
    ("pairs were screened", |batch| _ = batch.receipts.pop()),
    ("sites of pair", |batch| batch.receipts[0].sites -= 1),
    ("the samples' energy", |batch| batch.receipts[0].energy *= 127.0 / 128.0),
    ("the samples' energy", |batch| batch.receipts[0].energy = f64::NAN),
    ("outside the batch", |batch| batch.flags[0].site.index = u32::MAX),
    ("outside the batch", |batch| batch.flags[0].bound = f32::NAN),
    ("above its bound", |batch| batch.flags.iter_mut().for_each(|flag| flag.bound *= 0.9)),
];

/// Corrupts the batch that holds one pair, so many times.
struct Faulty<T> {
    inner: T,
    corruption: Corruption,
    pair: usize,
    times: usize,
}

impl Backend for Faulty<Box<dyn Backend>> {
    fn load<'a>(&'a mut self, job: &'a Job) -> Result<Box<dyn Screen + 'a>> {
        let Self { corruption, pair, times, .. } = *self;
        Ok(Box::new(Faulty { inner: self.inner.load(job)?, corruption, pair, times }))
    }

    fn batch_time(&self) -> Duration {
        Duration::ZERO
    }
}

impl Screen for Faulty<Box<dyn Screen + '_>> {
    fn screen(
        &mut self,
        pairs: Range<usize>,
        limits: &Limits,
        proceed: Proceed,
    ) -> Result<Screened> {
        let mut screened = self.inner.screen(pairs.clone(), limits, proceed)?;
        if pairs.contains(&self.pair) && self.times > 0 {
            self.times -= 1;
            (self.corruption)(&mut screened);
        }
        Ok(screened)
    }
}

/// Searches with a fault in the pair of the planted spike. Returns the outcome, and how far the run got.
fn search(
    scenario: &Scenario,
    corruption: Corruption,
    times: usize,
) -> (Result<()>, Progress<Tally>) {
    let compute = Compute { device: Device::Reference, pool: Options::default().pool().unwrap() };
    let inner = screen::open(&compute).unwrap();
    let mut backend = Faulty { inner, corruption, pair: spike_pair(scenario), times };
    let mut progress = Progress::new(Tally::default());
    (super::run(&scenario.job, &mut backend, &compute, &mut progress, &()).map(drop), progress)
}

fn spike_pair(scenario: &Scenario) -> usize {
    scenario.planted[0].pair as usize
}

#[test]
fn a_batch_that_is_corrupted_once_is_redone_and_nothing_is_lost() {
    let scenario = Scenario::quick().unwrap();
    let (_, sound) = search(&scenario, |_| {}, 0);
    assert!(sound.collector.reported.len() >= 5);
    for (symptom, corruption) in CORRUPTIONS {
        let (outcome, progress) = search(&scenario, corruption, 1);
        assert!(outcome.is_ok() && progress == sound, "{symptom}: {outcome:?}");
    }
}

#[test]
fn a_batch_that_is_corrupted_twice_stops_the_run_and_names_the_card() {
    let scenario = Scenario::quick().unwrap();
    for (symptom, corruption) in CORRUPTIONS {
        let (outcome, progress) = search(&scenario, corruption, 2);
        let error = outcome.expect_err(symptom);
        assert_eq!(
            (error.kind(), progress.next_pair),
            (ErrorKind::Fault, spike_pair(&scenario)),
            "{error}"
        );
        let message = error.to_string();
        assert!(
            message.starts_with("reference failed twice") && message.contains(symptom),
            "{message}"
        );
    }
}
