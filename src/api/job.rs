//! Running a request to its end, for a caller that is a program.

use std::sync::Mutex;

use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::found::Found;
use crate::error::Result;
use crate::survey::listing::{JSON, Listing, PAGE, Row};
use crate::survey::{Machine, Progress, Request, Science, Survey};

/// Tells a caller the share of the work in hand that is done.
pub struct Watch<'a> {
    tell: &'a (dyn Fn(f64) + Sync),
    /// The work that is done, and all of it.
    work: Mutex<[f64; 2]>,
}

impl<'a> Watch<'a> {
    pub fn new(tell: &'a (dyn Fn(f64) + Sync)) -> Self {
        Self { tell, work: Mutex::default() }
    }
}

impl Progress for Watch<'_> {
    fn begin(&self, amount: f64) {
        *self.work.lock().expect("no holder of the lock panics") = [0.0, amount];
    }

    fn advanced(&self, amount: f64) -> Result<()> {
        let mut work = self.work.lock().expect("no holder of the lock panics");
        work[0] += amount;
        (self.tell)((work[0] / work[1]).min(1.0));
        Ok(())
    }
}

/// Searches what remains of a request, and merges the hits.
pub fn conclude<S: Science, Candidate: DeserializeOwned>(
    request: &Request<S::Settings>,
    mut machine: Machine<S>,
    progress: &dyn Progress,
) -> Result<Found<Candidate>> {
    let mut survey = Survey::open(request, &machine.pool)?;
    machine.search(&mut survey, progress)?;
    let (outcome, cutouts) = machine.conclude_and(&mut survey, progress, |listing| {
        listing
            .rows()
            .par_iter()
            .filter_map(|row| Some((row.rank(), listing.cutout(row)?)))
            .collect()
    })?;
    let text = |name: &str| {
        let (_, contents) =
            outcome.files.iter().find(|file| file.0 == name).expect("every listing has it");
        String::from_utf8_lossy(contents).into_owned()
    };
    let json = text(JSON);
    let listed = serde_json::from_str(&json).expect("a listing has these fields");
    let of_scans = survey.plan.scans.iter().flat_map(|scan| scan.all_warnings());
    let warnings = of_scans.chain(&outcome.warnings).cloned().collect();
    Ok(Found { warnings, cutouts, report: text(PAGE), json, ..listed })
}
