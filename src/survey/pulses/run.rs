//! The unbroken runs of pieces in a plan, each of which is folded as a whole.

use super::PulseSearch;
use super::layout::check_series;
use crate::dispersed;
use crate::error::Result;
use crate::recording::Slot;
use crate::survey::plan::{Pass, Plan};

/// The passes of one unbroken stretch of a recording, in order.
#[derive(Clone, Copy)]
pub(super) struct Run<'a>(pub &'a [Pass]);

impl<'a> Run<'a> {
    /// Every stretch of a plan.
    pub fn all_of(plan: &'a Plan) -> impl Iterator<Item = Self> {
        plan.passes
            .chunk_by(|a, b| a.scan == b.scan && a.slot.origin_s == b.slot.origin_s)
            .map(Self)
    }

    pub fn pieces(self) -> impl Iterator<Item = (&'a Pass, &'a PulseSearch)> + Clone {
        self.0.iter().filter_map(|pass| Some((pass, pass.search.pulses()?)))
    }

    pub fn first(self) -> (&'a Pass, &'a PulseSearch) {
        self.pieces().next().expect("a sound plan has one search for pulses throughout")
    }

    pub fn plan(self) -> Result<dispersed::Plan> {
        let (pass, search) = self.first();
        search.plan(&pass.slot)
    }

    pub fn samples(self) -> u64 {
        self.pieces().map(|(_, search)| search.own_len()).sum()
    }

    pub fn length_s(self) -> f64 {
        self.samples() as f64 / self.0[0].slot.row_rate_hz()
    }

    /// Its share of a survey's false alarms, which goes by time.
    pub fn share_of(self, plan: &'a Plan) -> f64 {
        self.length_s() / Self::all_of(plan).map(Self::length_s).sum::<f64>()
    }
}

/// Whether a plan of sound passes has no search for pulses, or has nothing but unbroken runs of one.
pub fn is_sound(plan: &Plan) -> bool {
    let follows = |[earlier, later]: &[Pass; 2]| {
        let Some((a, b)) = earlier.search.pulses().zip(later.search.pulses()) else { return false };
        a.own.end == b.own.start
            && (&a.settings, &a.centres_hz, a.samples) == (&b.settings, &b.centres_hz, b.samples)
            && Slot { rows: later.slot.rows.clone(), ..earlier.slot.clone() } == later.slot
    };
    let is_whole = |run: Run| {
        run.0[0].search.pulses().is_some()
            && run.0.array_windows().all(follows)
            && run.samples() >= run.first().1.samples
            && run.plan().and_then(|plan| check_series(&plan, run.samples())).is_ok()
    };
    !plan.is_of_pulses() || Run::all_of(plan).all(is_whole)
}
