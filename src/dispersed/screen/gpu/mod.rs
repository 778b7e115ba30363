//! The screen on a GPU: see `kernels/dispersed/pulses.cl`.
//!
//! The host's threads make the spectra of each batch, and the device does what is done for every
//! trial. Each task also brings back one box whatever it holds, the *witness*, which the exact
//! routine must agree with. So a device that computes wrongly cannot lose pulses unnoticed.

mod adder;

use std::ops::Range;

use super::{Boxes, MARGIN, Sink, TRIALS_IN_TREE, extent, floors, in_turns, sections};
use crate::compute::gpu::{
    Buffer, FlagBuffer, Gpu, Launch, Plain, Program, Queue, in_parts, portable, shared,
};
use crate::dispersed::exact::Prepared;
use crate::dispersed::exact::coherent::split;
use crate::dispersed::exact::rows::Rows;
use crate::dispersed::plan::{BLOCK, BOX_REACH, HOP, Octave, Share, WIDTHS};
use crate::error::{ErrorKind, Result};
use adder::{Adder, MOST_DIRECT_ROWS, Memory, Shape};

static KERNELS: Program = portable!("dispersed/pulses");

/// The boxes that one block of threads looks at.
const TILE: usize = 2048;
/// The most values in a task's spectra, and in the rows of one launch. Longer rows are taken in parts.
const SPECTRA_VALUES: usize = 1 << 22;
const ROWS_VALUES: usize = 1 << 24;

shared! {
    struct Reading { dm, advance: f32; start: u32; }
    struct Sizes { rows, polarisations, blocks, bins, blocks_in_turn: u32; }
    struct Placing { to, len, from, bins: u32; }
    struct Look { terms, stride, trials, first_trial, first_bin, boxes, witness: u32; floors: [f32; 5]; }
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
            // A tree's memory holds several times the rows, and a row for each trial.
            let height = if row_count <= MOST_DIRECT_ROWS {
                row_count
            } else {
                4 * row_count.max(TRIALS_IN_TREE)
            };
            let sections = sections(bins, (ROWS_VALUES / height).max(1).next_multiple_of(TILE));
            let at_once = (room / (16 * ROWS_VALUES)).min(4);
            in_turns(
                &sections,
                at_once,
                || Lane::new(gpu),
                |lane, bins| screen.kept(lane, rows, bins),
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
            let bytes = 4 * ROWS_VALUES + 24 * streams * len;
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
    memory: Memory,
}

impl Lane {
    fn new(gpu: &dyn Gpu) -> Result<Self> {
        Ok(Self {
            queue: gpu.queue()?,
            flags: FlagBuffer::new(gpu, 1 << 12)?,
            spectra: gpu.allocate(0)?,
            turns: gpu.allocate(0)?,
            readings: gpu.allocate(0)?,
            memory: Memory::new(gpu)?,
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
    /// The boxes that start in `bins`, for groups like one that has these trials.
    fn look(&self, trials: &Range<usize>, bins: &Range<usize>) -> Look {
        let floors = floors(self.prepared, self.number);
        let mut look = Look {
            trials: trials.len() as u32,
            first_trial: trials.start as u32,
            first_bin: bins.start as u32,
            boxes: bins.len() as u32,
            witness: u32::MAX,
            floors: [f32::INFINITY; WIDTHS.len()],
            ..Look::default()
        };
        look.floors[WIDTHS.len() - floors.len()..].copy_from_slice(&floors);
        look
    }

    fn kept(&self, lane: &mut Lane, rows: &Rows, bins: &Range<usize>) -> Result<()> {
        let Self { octave, gpu, .. } = *self;
        let plan = self.prepared.plan;
        let (reach, _) = extent(plan, octave, &[plan.group(octave, 0)], bins);
        let len = (reach.end - reach.start) as usize;
        let mut values = vec![0.0; rows.count() * len];
        for (row, bins) in values.chunks_mut(len).enumerate() {
            rows.copy(row, reach.start, bins);
        }
        let Lane { queue, flags, memory, .. } = lane;
        put(gpu, &mut **queue, &mut memory.rows, &values)?;
        let shape = Shape { plan, octave, reach: &reach, bins };
        let look = self.look(&(0..octave.trials), bins).witnessed();
        for trials in sections(octave.trials, TRIALS_IN_TREE) {
            in_parts(trials, &mut |trials| {
                let adders = [Adder::new(&shape, 0, trials.clone(), gpu, &mut **queue)?];
                memory.load(gpu, &mut **queue, &adders, 1)?;
                self.hand_on(flags.gather(
                    gpu,
                    &mut **queue,
                    trials.len() > 1,
                    |queue, flags| Adder::flag_all(&adders, queue, memory, look, 1, flags),
                )?)
            })?;
        }
        Ok(())
    }

    fn batch(&self, lane: &mut Lane, batch: &Share, bins: &Range<usize>) -> Result<()> {
        let Self { octave, gpu, .. } = *self;
        let plan = self.prepared.plan;
        let stage = plan.stage_of(octave);
        let groups = plan.groups(octave, batch.trials.clone());
        let (reach, dms) = extent(plan, octave, &groups, bins);
        let coherent = self.prepared.coherent(stage);
        let made = coherent.spectra(batch.dm, dms, reach.clone());
        let Lane { queue, flags, spectra, turns, readings, memory } = lane;
        let all_turns =
            made.chirps.iter().flat_map(|chirp| &chirp.turns).map(|&turns| turns as f32);
        put(gpu, &mut **queue, turns, &Vec::from_iter(all_turns))?;
        put(gpu, &mut **queue, spectra, &made.values)?;

        let row_count = stage.rows_hz.len();
        let len = (reach.end - reach.start) as usize;
        let room = if row_count <= MOST_DIRECT_ROWS { ROWS_VALUES } else { ROWS_VALUES / 4 };
        let at_once = (room / (row_count * len)).clamp(1, groups.len());
        reserve(gpu, &mut memory.rows, at_once * row_count * len * size_of::<f32>())?;
        // A block of threads makes its chirp once, so it takes as many transforms as leave the card full.
        let blocks = len / HOP + 2;
        let blocks_in_turn =
            (at_once * row_count * blocks / (12 * gpu.resources().multiprocessors)).clamp(1, 16);
        let sizes = Sizes {
            rows: row_count as u32,
            polarisations: plan.band.polarisations as u32,
            blocks: made.blocks as u32,
            bins: len as u32,
            blocks_in_turn: blocks_in_turn as u32,
        };
        let reading = |group: &Share, row: usize| {
            let (delay, advance) = split(stage.delay(&plan.band, row, group.dm));
            let start = reach.start + delay - made.first_blocks[row] * HOP as i64;
            Reading {
                dm: (group.dm - batch.dm) as f32,
                advance: advance as f32,
                start: start as u32,
            }
        };
        let shape = Shape { plan, octave, reach: &reach, bins };

        // Groups of one size have the same shifts.
        for groups in groups.chunk_by(|a, b| a.trials.len() == b.trials.len()) {
            let all_readings =
                groups.iter().flat_map(|group| (0..row_count).map(|row| reading(group, row)));
            put(gpu, &mut **queue, readings, &Vec::from_iter(all_readings))?;
            let pattern = &groups[0].trials;
            let adder = |trials| Adder::new(&shape, pattern.start, trials, gpu, &mut **queue);
            let adders: Vec<_> = sections(pattern.len(), TRIALS_IN_TREE)
                .into_iter()
                .map(adder)
                .collect::<Result<_>>()?;
            memory.load(gpu, &mut **queue, &adders, at_once)?;
            in_parts(0..groups.len(), &mut |part| {
                self.hand_on(flags.gather(gpu, &mut **queue, part.len() > 1, |queue, flags| {
                    for first in part.clone().step_by(at_once) {
                        let count = at_once.min(part.end - first);
                        let grid = [count, blocks.div_ceil(blocks_in_turn), row_count];
                        let launch = Launch::new(&KERNELS, "dedisperse", grid, 128);
                        // SAFETY: the spectra cover every reading, and the rows have room for `at_once` groups.
                        unsafe {
                            queue.launch(
                                &launch,
                                &[spectra, turns, readings, &(first as u32), &sizes, &memory.rows],
                            )
                        }?;
                        let look = self.look(&groups[first].trials, bins);
                        let look = if first + count == part.end { look.witnessed() } else { look };
                        Adder::flag_all(&adders, queue, memory, look, count, flags)?;
                    }
                    Ok(())
                })?)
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

fn put<T: Plain>(
    gpu: &dyn Gpu,
    queue: &mut dyn Queue,
    buffer: &mut Buffer,
    values: &[T],
) -> Result<()> {
    reserve(gpu, buffer, size_of_val(values))?;
    queue.write(buffer, 0, values)
}

/// The kernels count values in 32 bits.
fn reserve(gpu: &dyn Gpu, buffer: &mut Buffer, bytes: usize) -> Result<()> {
    if bytes > gpu.resources().buffer_bytes || bytes / size_of::<f32>() > i32::MAX as usize {
        let cause =
            format!("{gpu} cannot hold this search's {} MiB: use --backend cpu", bytes >> 20);
        return Err(ErrorKind::Unavailable.because(cause));
    }
    buffer.reserve(gpu, bytes)
}

#[cfg(test)]
#[test]
fn the_kernels_lay_out_their_structs_as_the_host_does() {
    let structs = [Reading::FIELDS, Sizes::FIELDS, Placing::FIELDS, Look::FIELDS, RawFlag::FIELDS];
    crate::compute::gpu::check_layouts("dispersed/layouts.h", &structs);
}
