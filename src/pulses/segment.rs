//! The segments of a plan: unbroken runs of pieces, each of which is folded as a whole.

use std::ops::Range;

use super::search::{Pass, Plan, PulseSearch};
use crate::dispersed;
use crate::error::{Error, ErrorKind, Result};
use crate::math::Span;
use crate::recording::{Observation, Slot};
use crate::survey::Search;

/// The most bins in all the series of one segment, which wait on disk at a byte each.
const MOST_SERIES: u64 = 1 << 38;
/// The most bins in one series, and in all the sub-bands of one group. They are in memory at 4 bytes each.
const MOST_BINS: u64 = 1 << 26;
const MOST_IN_GROUP: u64 = 1 << 29;

/// The passes of one unbroken stretch of a recording, in order.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub passes: &'a [Pass],
    /// The index of the first among those of the plan.
    first_index: usize,
}

impl<'a> Segment<'a> {
    /// Every segment of a plan.
    pub fn all_of(plan: &'a Plan) -> impl Iterator<Item = Self> {
        let runs =
            plan.passes.chunk_by(|a, b| a.scan == b.scan && a.slot.origin_s == b.slot.origin_s);
        runs.scan(0, |next, passes| {
            Some(Self { passes, first_index: std::mem::replace(next, *next + passes.len()) })
        })
    }

    /// The indices of its passes in the plan.
    pub fn indices(self) -> Range<usize> {
        self.first_index..self.first_index + self.passes.len()
    }

    /// The index of its scan.
    pub fn scan(self) -> usize {
        self.passes[0].scan
    }

    pub fn pieces(self) -> impl Iterator<Item = (&'a Pass, &'a PulseSearch)> + Clone {
        self.passes.iter().map(|pass| (pass, pass.search.pulses()))
    }

    pub fn first(self) -> (&'a Pass, &'a PulseSearch) {
        (&self.passes[0], self.passes[0].search.pulses())
    }

    pub fn plan(self) -> Result<dispersed::Plan> {
        let (pass, search) = self.first();
        search.plan(&pass.slot)
    }

    pub fn samples(self) -> u64 {
        self.pieces().map(|(_, search)| search.own_len()).sum()
    }

    pub fn length_s(self) -> f64 {
        self.samples() as f64 / self.passes[0].slot.row_rate_hz()
    }

    /// From the start of the first of a scan's segments to the end of the last.
    pub fn times_of(segments: &[Self]) -> Span {
        let passes = segments.iter().flat_map(|segment| segment.passes);
        let times_s = passes.map(|pass| pass.search.own_times_s(&pass.slot));
        times_s.reduce(Span::join).expect("a scan has a piece")
    }

    /// The segment's share of a survey's false alarms, which goes by time.
    pub fn share_of(self, plan: &'a Plan) -> f64 {
        self.length_s() / Self::all_of(plan).map(Self::length_s).sum::<f64>()
    }
}

/// Requires a plan from a file to be one that could have been made.
pub fn check(plan: &Plan) -> Result<()> {
    let damaged =
        || ErrorKind::Input.because("the survey's plan is damaged: its pieces cannot be real");
    is_valid(plan).then_some(()).ok_or_else(damaged)
}

/// Whether the valid passes of a plan make unbroken segments that can be folded.
fn is_valid(plan: &Plan) -> bool {
    let follows = |[earlier, later]: &[Pass; 2]| {
        let (a, b) = (earlier.search.pulses(), later.search.pulses());
        a.own.end == b.own.start
            && (&a.settings, &a.centres_hz, a.samples) == (&b.settings, &b.centres_hz, b.samples)
            && Slot { rows: later.slot.rows.clone(), ..earlier.slot.clone() } == later.slot
    };
    Segment::all_of(plan).all(|segment| {
        segment.passes.array_windows().all(follows)
            && segment.samples() >= segment.first().1.samples
            && segment.plan().and_then(|plan| check_series(&plan, segment.samples())).is_ok()
    })
}

/// The DM of a time series whose header says that all its delay has been taken out.
pub fn dedispersed_at(observation: &Observation) -> Option<f64> {
    observation.reference_dm.filter(|_| observation.shape.channels == 1)
}

pub fn too_many_series() -> Error {
    ErrorKind::Input.because(
        "the series to fold would be too large: raise the low end of --period, narrow --dm, or \
         choose a part with --time-span",
    )
}

pub fn check_series(plan: &dispersed::Plan, samples: u64) -> Result<()> {
    let most = MOST_BINS.min(MOST_IN_GROUP / plan.folds.subbands.len().max(1) as u64);
    // A known pulsar is folded piece by piece.
    let is_long = plan.settings.series_bin_s.is_none()
        && plan.folds.octaves.iter().any(|octave| samples >> octave.level > most);
    if is_long || plan.folds.series_len(samples) > MOST_SERIES {
        Err(too_many_series())
    } else {
        Ok(())
    }
}
