//! Finding the boxes that may pass, each with a bound on its excess. Only bounds leave a screen.

mod cpu;
mod gpu;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::exact::{Prepared, TILE};
use super::plan::{BOX_REACH, Octave, Plan, Share};
use crate::compute::device::Device;
use crate::error::Result;
use crate::math::Span;

/// The most neighbouring boxes in one flag. It divides a tile.
pub const RUN: usize = 64;
/// The most trials in one tree. More would share more, but leave the cache.
const TRIALS_IN_TREE: usize = 256;

/// Neighbouring boxes of one width in one series, all within one tile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Boxes {
    pub octave: u8,
    /// In bins.
    pub width: u8,
    pub trial: u32,
    /// The first bin of the first box.
    pub first: u32,
    /// The first bin of the last box.
    pub last: u32,
    /// No box has a higher excess.
    pub excess: f32,
}

/// Where a screen puts its flags. Any thread may call it.
pub type Sink<'a> = &'a (dyn Fn(&[Boxes]) + Sync);

/// The share by which a screen's excess may be out, if it is over the threshold.
const MARGIN: f32 = 2e-3;

/// The least excess that a screen must flag, for each width of an octave.
fn floors(prepared: &Prepared, octave: usize) -> Vec<f32> {
    prepared.needs[octave].iter().map(|&need| need as f32 * (1.0 - MARGIN)).collect()
}

/// Flags every box that may pass. A device always gives the same flags for the same piece.
pub fn screen(prepared: &Prepared, device: &Device, sink: Sink) -> Result<()> {
    for (octave, _) in prepared.plan.single_octaves() {
        match device {
            Device::Reference => everything(prepared, octave, sink),
            Device::Cpu(_) => cpu::screen(prepared, octave, sink)?,
            Device::Gpu(gpu) => gpu::screen(prepared, octave, &**gpu, sink)?,
        }
    }
    Ok(())
}

/// The yardstick rules nothing out, so the exact routine sums every box.
fn everything(prepared: &Prepared, number: usize, sink: Sink) {
    let octave = &prepared.plan.octaves[number];
    for first in (0..prepared.bins(octave) as u32).step_by(TILE) {
        let flag = |trial| Boxes {
            octave: number as u8,
            width: octave.widths[0] as u8,
            trial,
            first,
            last: first,
            excess: f32::INFINITY,
        };
        sink(&Vec::from_iter((0..octave.trials as u32).map(flag)));
    }
}

/// `0..bins` in parts of `len`.
fn sections(bins: usize, len: usize) -> Vec<Range<usize>> {
    (0..bins).step_by(len).map(|first| first..(first + len).min(bins)).collect()
}

/// The bins of the rows that any group of a batch needs for some boxes, and the groups' DMs.
fn extent(
    plan: &Plan,
    octave: &Octave,
    groups: &[Share],
    bins: &Range<usize>,
) -> (Range<i64>, Span) {
    let bins = bins.start as i64..(bins.end + BOX_REACH) as i64;
    let dms = Span::between(groups[0].dm, groups[groups.len() - 1].dm);
    (plan.reach(octave, &groups[0].trials, &bins), dms)
}

/// Does tasks in order on up to `at_once` threads, each with a state of its own, until one fails.
fn in_turns<T: Sync, S>(
    tasks: &[T],
    at_once: usize,
    start: impl Fn() -> Result<S> + Sync,
    work: impl Fn(&mut S, &T) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let threads = at_once.clamp(1, rayon::current_num_threads()).min(tasks.len());
    (0..threads).into_par_iter().with_max_len(1).try_for_each(|_| {
        let mut state = None;
        while let Some(task) = tasks.get(next.fetch_add(1, Ordering::Relaxed)) {
            let done = state
                .take()
                .map_or_else(&start, Ok)
                .and_then(|mut own| work(&mut own, task).map(|()| own));
            state = Some(done.inspect_err(|_| next.store(tasks.len(), Ordering::Relaxed))?);
        }
        Ok(())
    })
}
