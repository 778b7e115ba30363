//! Holding a GPU to the exact routine.
//!
//! Each task brings back one boxcar whatever it holds. That boxcar has been through every kernel of
//! the task, and its place differs from task to task, so a device that computes wrongly cannot lose
//! pulses unnoticed.

use std::ops::Range;

use super::kernels::RawFlag;
use crate::compute::audit::audited;
use crate::compute::gpu::Gpu;
use crate::dispersed::exact::Prepared;
use crate::dispersed::exact::rows::Rows;
use crate::dispersed::plan::BOXCAR_REACH;
use crate::dispersed::screen::flags::{Flag, MARGIN, Sink};
use crate::error::Result;
use crate::math::random::Random;

/// Where the audited boxcar starts. It is the widest.
#[derive(Clone, Copy, PartialEq)]
pub struct Audit {
    pub octave: u32,
    pub trial: u32,
    pub bin: u32,
}

impl Audit {
    /// One of a task's boxcars. `members` are the numbers of its octaves, each with its trials.
    pub fn among(members: &[(usize, Range<usize>)], bins: &Range<usize>) -> Self {
        let (first_octave, first_trials) = &members[0];
        let mut random =
            Random::new((first_octave ^ first_trials.start << 8 ^ bins.start << 24) as u64);
        let mut pick = |range: &Range<usize>| range.start + random.bits() as usize % range.len();
        let (octave, trials) = &members[pick(&(0..members.len()))];
        Self { octave: *octave as u32, trial: pick(trials) as u32, bin: pick(bins) as u32 }
    }
}

/// What stands between a device's flags and the sink.
pub struct Auditor<'a> {
    pub prepared: &'a Prepared<'a>,
    pub gpu: &'a dyn Gpu,
    pub sink: Sink<'a>,
}

impl Auditor<'_> {
    /// Audits the flags that a `task` gathers, and gives them to the sink. False if there were too many.
    pub fn hand_on(
        &self,
        audit: Audit,
        mut task: impl FnMut() -> Result<Option<Vec<RawFlag>>>,
    ) -> Result<bool> {
        let attempt = || {
            let Some(flags) = task()? else { return Ok(Some(None)) };
            let (audited, flags): (Vec<_>, Vec<_>) =
                flags.into_iter().partition(|flag| flag.width == 0);
            let agrees = flags.iter().all(|flag| self.is_valid(flag))
                && matches!(audited[..], [flag] if self.agrees(&flag, audit));
            Ok(agrees.then_some(Some(flags)))
        };
        let Some(flags) = audited(&self.gpu, "dedispersed series", attempt)? else {
            return Ok(false);
        };
        let boxcars = |flag: RawFlag| Flag {
            octave: flag.octave as u16,
            width: flag.width as u8,
            trial: flag.trial,
            first: flag.first,
            last: flag.last,
            excess: flag.excess * (1.0 + MARGIN),
        };
        (self.sink)(&Vec::from_iter(flags.into_iter().map(boxcars)));
        Ok(true)
    }

    fn is_valid(&self, flag: &RawFlag) -> bool {
        self.prepared.plan.octaves.get(flag.octave as usize).is_some_and(|octave| {
            (flag.trial as usize) < octave.trials
                && flag.first <= flag.last
                && (flag.last as usize) < self.prepared.bins(octave)
                && octave.widths.contains(&(flag.width as usize))
        })
    }

    fn agrees(&self, flag: &RawFlag, audit: Audit) -> bool {
        let prepared = self.prepared;
        let number = audit.octave as usize;
        let octave = &prepared.plan.octaves[number];
        let bins = i64::from(audit.bin)..i64::from(audit.bin) + 1 + BOXCAR_REACH as i64;
        let sum =
            |rows: &Rows, trial| prepared.series(octave, rows, trial, &bins).iter().sum::<f32>();
        let exact = prepared.with_rows(number, &[audit.trial as usize], &bins, sum)[0];
        let need = prepared.thresholds[number][octave.widths.len() - 1] as f32;
        Audit { octave: flag.octave, trial: flag.trial, bin: flag.first } == audit
            && (flag.excess - exact).abs() <= MARGIN * exact.abs().max(need)
    }
}
