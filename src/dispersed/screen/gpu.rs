//! The screen on a GPU: see `kernels/dispersed/pulses.cl`.
//!
//! The host's threads make the spectra of each batch, and the device does what is done for every
//! trial. Each task also brings back one box whatever it holds, the *witness*, which the exact
//! routine must agree with. So a device that computes wrongly cannot lose pulses unnoticed.

use std::ops::Range;

use rayon::prelude::*;

use super::{Boxes, MARGIN, Sink, extent, floors, in_turns, sections};
use crate::compute::gpu::{
    Buffer, FlagBuffer, Gpu, Launch, Program, Queue, in_parts, portable, shared,
};
use crate::dispersed::exact::Prepared;
use crate::dispersed::exact::coherent::split;
use crate::dispersed::exact::rows::Rows;
use crate::dispersed::plan::{BLOCK, BOX_REACH, HOP, Octave, Share, WIDTHS};
use crate::error::{ErrorKind, Result};

static KERNELS: Program = portable!("dispersed/pulses");

/// The boxes that one block of threads looks at.
const TILE: usize = 2048;
/// The most values in a task's spectra, and in the rows of one launch. Longer rows are taken in parts.
const SPECTRA_VALUES: usize = 1 << 22;
const ROWS_VALUES: usize = 1 << 24;
/// The most blocks along the second or third axis of a grid.
const MOST_BLOCKS: usize = 65_535;
/// The most bins of series that one launch looks at, so that a display stays alive.
const BINS_IN_LAUNCH: usize = 1 << 30;

shared! {
    struct Reading { dm, advance: f32; start: u32; }
    struct Sizes { rows, polarisations, blocks, bins, blocks_in_turn: u32; }
    struct Look { rows, bins, trials, first_trial, first_bin, boxes, witness: u32; floors: [f32; 5]; }
    struct RawFlag { trial, width, first, last: u32; excess: f32; }
}

pub fn screen(prepared: &Prepared, number: usize, gpu: &dyn Gpu, sink: Sink) -> Result<()> {
    let plan = prepared.plan;
    let octave = &plan.octaves[number];
    let screen = Screen { prepared, number, octave, gpu, sink };
    let row_count = plan.stage_of(octave).rows_hz.len();
    let bins = prepared.bins(octave);
    let room = gpu.resources().memory_bytes / 4;
    match prepared.kept(number) {
        Some(rows) => {
            let sections = sections(bins, (ROWS_VALUES / row_count).next_multiple_of(TILE));
            let shifts = screen.shifts(&(0..octave.trials));
            let at_once = (room / (12 * ROWS_VALUES)).min(2);
            in_turns(
                &sections,
                at_once,
                || Lane::new(gpu),
                |lane, bins| screen.kept(lane, rows, &shifts, bins),
            )
        }
        None => {
            let streams = row_count * plan.band.polarisations;
            let len = (SPECTRA_VALUES / (2 * BLOCK * streams)).max(8) / 8 * 8 * HOP;
            let sections = sections(bins, len);
            let batches = plan.batches(octave);
            let tasks = Vec::from_iter(
                sections.iter().flat_map(|bins| batches.iter().map(move |batch| (batch, bins))),
            );
            let bytes = 4 * ROWS_VALUES + 20 * streams * len;
            let at_once = room.min(1 << 31) / bytes;
            in_turns(
                &tasks,
                at_once,
                || Lane::new(gpu),
                |lane, (batch, bins)| screen.batch(lane, batch, bins),
            )
        }
    }
}

/// What one of the host's threads has on the device.
struct Lane {
    queue: Box<dyn Queue>,
    flags: FlagBuffer<RawFlag>,
    spectra: Buffer,
    turns: Buffer,
    readings: Buffer,
    shifts: Buffer,
    rows: Buffer,
}

impl Lane {
    fn new(gpu: &dyn Gpu) -> Result<Self> {
        Ok(Self {
            queue: gpu.queue()?,
            flags: FlagBuffer::new(gpu, 1 << 12)?,
            spectra: gpu.allocate(0)?,
            turns: gpu.allocate(0)?,
            readings: gpu.allocate(0)?,
            shifts: gpu.allocate(0)?,
            rows: gpu.allocate(0)?,
        })
    }
}

struct Screen<'a> {
    prepared: &'a Prepared<'a>,
    number: usize,
    octave: &'a Octave,
    gpu: &'a dyn Gpu,
    sink: Sink<'a>,
}

impl Screen<'_> {
    /// The shift of each row for each trial of a group.
    fn shifts(&self, trials: &Range<usize>) -> Vec<Vec<i32>> {
        let shifts = |trial| self.prepared.plan.shifts(self.octave, trial);
        trials.clone().into_par_iter().map(shifts).collect()
    }

    fn put<T: crate::compute::gpu::Plain>(
        &self,
        queue: &mut dyn Queue,
        buffer: &mut Buffer,
        values: &[T],
    ) -> Result<()> {
        self.reserve(buffer, size_of_val(values))?;
        queue.write(buffer, 0, values)
    }

    /// The kernels count values in 32 bits.
    fn reserve(&self, buffer: &mut Buffer, bytes: usize) -> Result<()> {
        if bytes > self.gpu.resources().buffer_bytes.min(1 << 33) {
            let cause = format!(
                "{} cannot hold this search's {} MiB: use --backend cpu",
                self.gpu,
                bytes >> 20
            );
            return Err(ErrorKind::Unavailable.because(cause));
        }
        buffer.reserve(self.gpu, bytes)
    }

    /// Puts shifts on the device, counted from the first bin of the rows there.
    fn put_shifts(&self, lane: &mut Lane, shifts: &[Vec<i32>], lead: i64) -> Result<()> {
        let counted = shifts.iter().flatten().map(|&shift| (i64::from(shift) + lead) as u32);
        self.put(&mut *lane.queue, &mut lane.shifts, &Vec::from_iter(counted))
    }

    /// The boxes that start in `bins`, in rows that hold `reach`, with no trial yet.
    fn look(&self, reach: &Range<i64>, bins: &Range<usize>) -> Look {
        let floors = floors(self.prepared, self.number);
        let mut look = Look {
            rows: self.prepared.plan.stage_of(self.octave).rows_hz.len() as u32,
            bins: (reach.end - reach.start) as u32,
            first_bin: bins.start as u32,
            boxes: bins.len() as u32,
            witness: u32::MAX,
            floors: [f32::INFINITY; WIDTHS.len()],
            ..Look::default()
        };
        look.floors[WIDTHS.len() - floors.len()..].copy_from_slice(&floors);
        look
    }

    fn kept(
        &self,
        lane: &mut Lane,
        rows: &Rows,
        shifts: &[Vec<i32>],
        bins: &Range<usize>,
    ) -> Result<()> {
        let plan = self.prepared.plan;
        let (reach, _) = extent(plan, self.octave, &[plan.group(self.octave, 0)], bins);
        let look = self.look(&reach, bins);
        let mut values = vec![0.0; rows.rows.len() * look.bins as usize];
        for (row, bins) in values.chunks_mut(look.bins as usize).enumerate() {
            rows.copy(row, reach.start, bins);
        }
        self.put(&mut *lane.queue, &mut lane.rows, &values)?;
        let at_once = (BINS_IN_LAUNCH / values.len()).max(1);
        for trials in sections(shifts.len(), at_once) {
            in_parts(trials, &mut |trials| {
                self.put_shifts(lane, &shifts[trials.clone()], bins.start as i64 - reach.start)?;
                let look =
                    Look { trials: trials.len() as u32, first_trial: trials.start as u32, ..look };
                let Lane { queue, flags, rows, shifts, .. } = lane;
                let flags =
                    flags.gather(self.gpu, &mut **queue, trials.len() > 1, |queue, flags| {
                        flag_boxes(queue, [rows, shifts], look.witnessed(), 1, flags)
                    })?;
                self.hand_on(flags)
            })?;
        }
        Ok(())
    }

    fn batch(&self, lane: &mut Lane, batch: &Share, bins: &Range<usize>) -> Result<()> {
        let plan = self.prepared.plan;
        let stage = plan.stage_of(self.octave);
        let groups = plan.groups(self.octave, batch.trials.clone());
        let (reach, dms) = extent(plan, self.octave, &groups, bins);
        let look = self.look(&reach, bins);
        let coherent = self.prepared.coherent(stage);
        let spectra = coherent.spectra(batch.dm, dms, reach.clone());
        let turns = spectra.chirps.iter().flat_map(|chirp| &chirp.turns).map(|&turns| turns as f32);
        self.put(&mut *lane.queue, &mut lane.turns, &Vec::from_iter(turns))?;
        self.put(&mut *lane.queue, &mut lane.spectra, &spectra.values)?;

        let blocks = look.bins as usize / HOP + 2;
        let per_group = stage.rows_hz.len() * look.bins as usize;
        let at_once = (ROWS_VALUES / per_group).clamp(1, groups.len().min(MOST_BLOCKS));
        self.reserve(&mut lane.rows, at_once * per_group * size_of::<f32>())?;
        // A block of threads makes its chirp once, so it takes as many transforms as leave the card full.
        let threads_blocks = 12 * self.gpu.resources().multiprocessors;
        let blocks_in_turn = (at_once * stage.rows_hz.len() * blocks / threads_blocks).clamp(1, 16);
        let sizes = Sizes {
            rows: look.rows,
            polarisations: plan.band.polarisations as u32,
            blocks: spectra.blocks as u32,
            bins: look.bins,
            blocks_in_turn: blocks_in_turn as u32,
        };

        // Groups of one size have the same shifts.
        for groups in groups.chunk_by(|a, b| a.trials.len() == b.trials.len()) {
            let reading = |group: &Share, row: usize| {
                let (delay, advance) = split(stage.delay(&plan.band, row, group.dm));
                let start = reach.start + delay - spectra.first_blocks[row] * HOP as i64;
                Reading {
                    dm: (group.dm - batch.dm) as f32,
                    advance: advance as f32,
                    start: start as u32,
                }
            };
            let readings = groups
                .iter()
                .flat_map(|group| (0..stage.rows_hz.len()).map(|row| reading(group, row)));
            self.put(&mut *lane.queue, &mut lane.readings, &Vec::from_iter(readings))?;
            self.put_shifts(
                lane,
                &self.shifts(&groups[0].trials),
                bins.start as i64 - reach.start,
            )?;
            let Lane { queue, flags, spectra, turns, readings, shifts, rows } = lane;
            in_parts(0..groups.len(), &mut |part| {
                let flags =
                    flags.gather(self.gpu, &mut **queue, part.len() > 1, |queue, flags| {
                        for first in part.clone().step_by(at_once) {
                            let count = at_once.min(part.end - first);
                            let grid =
                                [count, blocks.div_ceil(blocks_in_turn), stage.rows_hz.len()];
                            let launch = Launch::new(&KERNELS, "dedisperse", grid, 128);
                            // SAFETY: the spectra cover every reading, and the rows have room for `at_once` groups.
                            unsafe {
                                queue.launch(
                                    &launch,
                                    &[spectra, turns, readings, &(first as u32), &sizes, rows],
                                )
                            }?;
                            let trials = &groups[first].trials;
                            let look = Look {
                                trials: trials.len() as u32,
                                first_trial: trials.start as u32,
                                ..look
                            };
                            let is_last = first + count == part.end;
                            flag_boxes(
                                queue,
                                [rows, shifts],
                                if is_last { look.witnessed() } else { look },
                                count,
                                flags,
                            )?;
                        }
                        Ok(())
                    })?;
                self.hand_on(flags)
            })?;
        }
        Ok(())
    }

    /// Audits the flags of some launches, and gives them to the sink. False if there were too many.
    fn hand_on(&self, flags: Option<Vec<RawFlag>>) -> Result<bool> {
        let Some(flags) = flags else { return Ok(false) };
        let Self { prepared, number, octave, .. } = *self;
        let is_sound = |flag: &RawFlag| {
            (flag.trial as usize) < octave.trials
                && flag.first <= flag.last
                && (flag.last as usize) < prepared.bins(octave)
                && (flag.width == 0 || octave.widths.contains(&(flag.width as usize)))
        };
        let agrees = |witness: &RawFlag| {
            let bins = i64::from(witness.first)..i64::from(witness.first) + 1 + BOX_REACH as i64;
            let sum = |rows: &Rows, trial| {
                prepared.series(octave, rows, trial, &bins).iter().sum::<f32>()
            };
            let exact = prepared.with_rows(number, &[witness.trial as usize], &bins, sum)[0];
            let need = prepared.needs[number][octave.widths.len() - 1] as f32;
            (witness.excess - exact).abs() <= MARGIN * exact.abs().max(need)
        };
        let (witnesses, flags): (Vec<_>, Vec<_>) =
            flags.into_iter().partition(|flag| flag.width == 0);
        if !(flags.iter().chain(&witnesses).all(is_sound)
            && witnesses.len() == 1
            && agrees(&witnesses[0]))
        {
            return Err(ErrorKind::Fault
                .because(format_args!("{} dedispersed wrongly: use --backend cpu", self.gpu)));
        }
        let boxes = |flag: RawFlag| Boxes {
            octave: number as u8,
            width: flag.width as u8,
            trial: flag.trial,
            first: flag.first,
            last: flag.last,
            excess: flag.excess * (1.0 + MARGIN),
        };
        (self.sink)(&Vec::from_iter(flags.into_iter().map(boxes)));
        Ok(true)
    }
}

impl Look {
    /// With a witness, at a place that differs from task to task.
    fn witnessed(self) -> Self {
        Self {
            witness: (self.first_trial ^ self.first_bin).wrapping_add(1).wrapping_mul(0x9e37_79b9)
                % self.boxes,
            ..self
        }
    }
}

fn flag_boxes(
    queue: &mut dyn Queue,
    [rows, shifts]: [&Buffer; 2],
    look: Look,
    groups: usize,
    flags: &FlagBuffer<RawFlag>,
) -> Result<()> {
    let grid = [look.trials as usize, (look.boxes as usize).div_ceil(TILE), groups];
    let launch = Launch::new(&KERNELS, "flag_boxes", grid, 256);
    // SAFETY: the rows hold every shift of every box, and the kernel keeps within the capacity.
    unsafe {
        queue.launch(
            &launch,
            &[rows, shifts, &look, &flags.count, &flags.entries, &flags.capacity()],
        )
    }
}

#[cfg(test)]
#[test]
fn the_kernels_lay_out_their_structs_as_the_host_does() {
    let structs = [Reading::FIELDS, Sizes::FIELDS, Look::FIELDS, RawFlag::FIELDS];
    crate::compute::gpu::check_layouts("dispersed/layouts.h", &structs);
}
