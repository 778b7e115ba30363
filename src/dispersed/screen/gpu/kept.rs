//! The screen of rows that serve every trial: a filterbank's, and those of voltages in long bins.
//!
//! The rows are uploaded once. A filterbank's plane then serves all its octaves, since the device
//! adds up the samples of each bin as it copies them into a tree.

use std::ops::Range;

use rayon::prelude::*;

use super::adder::{Adder, Memory, Task};
use super::audit::{Audit, Auditor};
use super::kernels::{BLOCK_BOXCARS, RawFlag, Source, put, reserve};
use crate::compute::gpu::{Buffer, FlagBuffer, Queue, Resources, in_parts};
use crate::dispersed::exact::plane::Plane;
use crate::dispersed::exact::rows::Cells;
use crate::dispersed::plan::{BOXCAR_REACH, Octave};
use crate::dispersed::screen::flags::RUN;
use crate::dispersed::screen::tasks::{Bundle, sections};
use crate::error::Result;

/// The most trials in a tree. Copying the rows is then a fifth of the work for 4096 channels.
const MOST_TRIALS: usize = 2048;

/// One thread copies about 6 GB/s, so this many fill the bus.
const UPLOADERS: usize = 8;

/// The most bytes of a device that one piece's rows take, and that its trees take. Half a GiB of
/// sums keeps the largest card busy for ten times as long as it takes to start them.
pub fn most_bytes(resources: &Resources) -> [usize; 2] {
    let shares = [resources.memory_bytes / 2, (resources.memory_bytes / 8).min(512 << 20)];
    shares.map(|bytes| bytes.min(resources.buffer_bytes))
}

/// Flags the boxcars of the octaves with these numbers.
pub fn screen(auditor: &Auditor, numbers: &[usize]) -> Result<()> {
    let Auditor { prepared, gpu, .. } = *auditor;
    let mut screen = Screen {
        auditor,
        queue: gpu.queue()?,
        flags: FlagBuffer::new(gpu, 1 << 16)?,
        memory: Memory::new(gpu)?,
        rows: gpu.allocate(0)?,
    };
    if let Some((plane, lead)) = prepared.plane() {
        return screen.of_plane(plane, lead, numbers);
    }
    for &number in numbers {
        let rows = prepared.kept(number).expect("these octaves keep their rows");
        let Cells::Floats(floats) = &rows.cells else { unreachable!("voltages give floats") };
        put(gpu, &mut *screen.queue, &mut screen.rows, &floats.concat())?;
        let source = Source {
            row_len: floats[0].len() as u32,
            start: -rows.first as i32,
            ..Source::default()
        };
        screen.octave(number, source, 0..prepared.bins(&prepared.plan.octaves[number]))?;
    }
    Ok(())
}

struct Screen<'a> {
    auditor: &'a Auditor<'a>,
    queue: Box<dyn Queue>,
    flags: FlagBuffer<RawFlag>,
    memory: Memory,
    rows: Buffer,
}

impl Screen<'_> {
    /// A plane that does not fit the device goes in windows of time, which overlap as pieces do.
    fn of_plane(&mut self, plane: &Plane, lead: usize, numbers: &[usize]) -> Result<()> {
        let Auditor { prepared, gpu, .. } = *self.auditor;
        let plan = prepared.plan;
        let channels = plane.variances.len();
        let reach = |octave: &Octave| {
            let bins = plan.reach(octave, &(0..octave.trials), &(0..BOXCAR_REACH as i64));
            [-bins.start, bins.end].map(|bins| (bins.max(0) as usize) << octave.level)
        };
        let reaches = Vec::from_iter(plan.octaves.iter().map(reach));
        let [before, after] =
            [0, 1].map(|end| reaches.iter().map(|ends| ends[end]).max().unwrap_or(0));
        let most_len = most_bytes(gpu.resources())[0] / (channels * size_of::<i16>());
        let own_len = match plane.len() <= most_len {
            true => prepared.own,
            false => {
                let step = plan.alignment() as usize;
                (most_len.saturating_sub(before + after).max(after / 8) / step).max(1) * step
            }
        };
        for own in sections(prepared.own, own_len) {
            let held = match own_len == prepared.own {
                true => 0..plane.len(),
                false => {
                    (lead + own.start).saturating_sub(before)
                        ..(lead + own.end + after).min(plane.len())
                }
            };
            if held.len() == plane.len() {
                reserve(gpu, &mut self.rows, size_of_val(plane.counts()))?;
                let (rows, share) = (&self.rows, plane.counts().len().div_ceil(UPLOADERS));
                plane.counts().par_chunks(share).enumerate().try_for_each(|(index, counts)| {
                    gpu.queue()?.write(rows, index * share * size_of::<i16>(), counts)
                })?;
            } else {
                let row_bytes = held.len() * size_of::<i16>();
                reserve(gpu, &mut self.rows, channels * row_bytes)?;
                for channel in 0..channels {
                    self.queue.write(
                        &self.rows,
                        channel * row_bytes,
                        &plane.row(channel)[held.clone()],
                    )?;
                }
            }
            for &number in numbers {
                let level = plan.octaves[number].level;
                let start = lead as i32 - held.start as i32;
                let source = Source { stride: 0, row_len: held.len() as u32, start, level };
                self.octave(number, source, own.start >> level..own.end >> level)?;
            }
        }
        Ok(())
    }

    /// Flags the boxcars that start in `bins`. `source` says where bin 0 lies in the rows.
    fn octave(&mut self, number: usize, source: Source, bins: Range<usize>) -> Result<()> {
        let Self { auditor, queue, flags, memory, rows } = self;
        let Auditor { prepared, gpu, .. } = **auditor;
        let (plan, queue) = (prepared.plan, &mut **queue);
        let octave = &plan.octaves[number];
        if bins.is_empty() {
            return Ok(());
        }
        // A tree of K trials needs each row for about K more bins than its tile has.
        let most_cells = most_bytes(gpu.resources())[1] / size_of::<f32>();
        let row_count = plan.stage_of(octave).rows_hz.len();
        let most_trials = (most_cells / 8 / row_count).clamp(1, MOST_TRIALS);
        let bundles = Bundle::all(plan, number, 0..octave.trials, most_trials);
        let schedule = |bundle: &Bundle| {
            let tree = bundle.tree(plan);
            let most = (most_cells - most_cells / 4) / tree.part_count();
            let step = if most >= BLOCK_BOXCARS { BLOCK_BOXCARS } else { RUN };
            let tile = ((most / step).max(1) * step).min(bins.len().next_multiple_of(RUN));
            tree.by_level(tile + BOXCAR_REACH)
        };
        let schedules: Vec<_> = bundles.par_iter().map(schedule).collect();
        memory.reserve(gpu, schedules.iter().map(|schedule| schedule.cells).max().unwrap_or(0))?;
        for (bundle, schedule) in bundles.iter().zip(&schedules) {
            let adders = [Adder::by_tree(prepared, bundle, schedule, gpu, queue)?];
            memory.load(gpu, queue, &adders, 1)?;
            let tiles = tiles(&bins, schedule.tile - BOXCAR_REACH);
            in_parts(0..tiles.len(), &mut |part| {
                let tiles = &tiles[part];
                let audit =
                    Audit::among(&bundle.members, &(tiles[0].start..tiles[tiles.len() - 1].end));
                auditor.hand_on(audit, || {
                    flags.gather(gpu, queue, tiles.len() > 1, |queue, flags| {
                        tiles.iter().try_for_each(|bins| {
                            let start = source.start + ((bins.start as i32) << source.level);
                            let task = Task {
                                rows,
                                is_plane: prepared.plane().is_some(),
                                source: Source { start, ..source },
                                bins: bins.clone(),
                                groups: 1,
                                group_trials: octave.trials,
                                later: 0,
                                audit,
                            };
                            Adder::flag_all(&adders, queue, memory, &task, flags)
                        })
                    })
                })
            })?;
        }
        Ok(())
    }
}

/// `bins` in parts of at most `len`, which is a multiple of [`RUN`]. The device counts runs from a
/// part's start, so a part that starts within a run ends with that run.
fn tiles(bins: &Range<usize>, len: usize) -> Vec<Range<usize>> {
    let aligned = bins.start.next_multiple_of(RUN).min(bins.end);
    let rest = (aligned..bins.end).step_by(len).map(|first| first..bins.end.min(first + len));
    std::iter::once(bins.start..aligned).chain(rest).filter(|tile| !tile.is_empty()).collect()
}
