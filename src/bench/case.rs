//! The units that are timed, and what their results are checked against.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::batch::name_of;
use crate::error::Result;
use crate::math::random::Random;
use crate::multibeam::engine::Tally;
use crate::multibeam::exact::{Job, Site};
use crate::multibeam::plan::{GaussianModel, Plan};
use crate::multibeam::scenario::signal_to_plant;
use crate::multibeam::synth::Recipe;
use crate::sah::result::ResultFile;
use crate::sah::signal::Kind;
use crate::sah::validate::{Comparison, Verdict};
use crate::sah::workunit::WorkUnit;

/// A unit to time.
pub struct Case {
    /// Its name in the output.
    pub name: String,
    pub(super) unit: WorkUnit,
    expected: Expected,
}

enum Expected {
    Nothing,
    Result(ResultFile),
    Planted(Vec<Site>),
}

/// How a unit's results fared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Check {
    /// There was nothing to compare with.
    NoReference,
    /// They were compared with a reference result.
    Compared { verdict: Verdict, q: Option<f64> },
    /// Of the signals that an exact search sees at the planted sites, so many were reported.
    Planted { expected: usize, found: usize },
    /// Two runs gave different signals.
    Unrepeatable,
}

impl Case {
    /// The units that are generated: a name and an angle range for each kind of observation.
    pub const GENERATED: [(&str, f64); 3] =
        [("drift-scan", 0.42), ("tracking", 0.008), ("fast-slew", 1.3)];

    /// A unit from a file, with any result to compare with.
    pub fn open(path: &Path, reference: Option<&Path>) -> Result<Self> {
        Ok(Self {
            name: name_of(path).to_string_lossy().into(),
            unit: WorkUnit::open(path)?,
            expected: reference
                .map(ResultFile::open)
                .transpose()?
                .map_or(Expected::Nothing, Expected::Result),
        })
    }

    /// Noise under a usual header, with a signal planted for each search. `size` scales the drift
    /// limits, so a full unit has 1.
    pub fn generate((name, angle_range_deg): (&str, f64), size: f64) -> Result<Self> {
        let mut recipe = Recipe { name: name.into(), angle_range_deg, ..Recipe::default() };
        recipe.analysis.max_signals = 10_000;
        recipe.analysis.chirps.iter_mut().for_each(|range| range.limit_hz_per_s *= size);
        let header = recipe.header()?;
        let (plan, random) = (Plan::new(&header)?, &mut Random::new(recipe.seed));
        let plant = |kind| signal_to_plant(&header, &plan, kind, None, random);
        let sites;
        (sites, recipe.signals) = Kind::ALL.into_iter().filter_map(plant).unzip();
        let unit = WorkUnit::parse(recipe.to_file()?.as_bytes())?;
        Ok(Self { name: name.into(), unit, expected: Expected::Planted(sites) })
    }

    pub(super) fn check(&self, job: &Job, tally: &Tally) -> Result<Check> {
        Ok(match &self.expected {
            Expected::Nothing => Check::NoReference,
            Expected::Result(reference) => {
                let result =
                    ResultFile::parse(tally.analysis(job).to_result(&self.unit).as_bytes())?;
                let comparison = Comparison::new(&result, reference);
                Check::Compared { verdict: comparison.verdict(), q: comparison.q() }
            }
            Expected::Planted(sites) => {
                let mut gate = job.plan.gaussian.as_ref().map_or(0.0, GaussianModel::gate);
                let findings = sites.iter().flat_map(|&site| job.search(site, &mut gate));
                let expected: Vec<_> = findings.filter(|finding| finding.reportable).collect();
                let found = expected.iter().filter(|finding| tally.reported.contains(finding));
                Check::Planted { expected: expected.len(), found: found.count() }
            }
        })
    }
}

impl Check {
    /// Whether nothing was found wrong.
    pub fn passed(self) -> bool {
        match self {
            Self::NoReference => true,
            Self::Compared { verdict, .. } => verdict == Verdict::StronglySimilar,
            Self::Planted { expected, found } => found == expected,
            Self::Unrepeatable => false,
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoReference => write!(f, "no reference"),
            Self::Compared { verdict, q: Some(q) } => write!(f, "{verdict}, Q = {q:.2}%"),
            Self::Compared { verdict, q: None } => write!(f, "{verdict}"),
            Self::Planted { expected, found } => write!(f, "{found} of {expected} planted signals"),
            Self::Unrepeatable => write!(f, "the runs differ"),
        }
    }
}
