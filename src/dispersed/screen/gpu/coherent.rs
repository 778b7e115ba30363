//! The screen of voltages whose trials fall into many groups.
//!
//! The host's threads make the spectra of each batch, and the device does what is done for every
//! group and every trial.

use std::ops::Range;

use super::adder::{Adder, Memory, Task};
use super::audit::{Audit, Auditor};
use super::kernels::{KERNELS, RawFlag, Reading, Sizes, Source, put, reserve};
use crate::compute::gpu::{Buffer, FlagBuffer, Gpu, Launch, Queue, in_parts};
use crate::dispersed::exact::coherent::split;
use crate::dispersed::plan::{BLOCK, BOXCAR_REACH, HOP, Share};
use crate::dispersed::screen::tasks::{Bundle, extent, in_turns, sections};
use crate::error::Result;

/// The most values in a task's spectra, and in the rows of one launch. Longer rows are taken in parts.
const SPECTRA_VALUES: usize = 1 << 22;
const ROWS_VALUES: usize = 1 << 24;
/// Up to this many rows are added directly, which moves less memory than the tree does.
const MOST_DIRECT_ROWS: usize = 16;
/// The most trials in one tree. Each group of a launch has a copy of it.
const MOST_TRIALS: usize = 256;

/// Flags the boxcars of the octave with this number.
pub fn screen(auditor: &Auditor, number: usize) -> Result<()> {
    let Auditor { prepared, gpu, .. } = *auditor;
    let (plan, octave) = (prepared.plan, &prepared.plan.octaves[number]);
    let streams = plan.stage_of(octave).rows_hz.len() * plan.band.polarisations;
    let len = (SPECTRA_VALUES / (2 * BLOCK * streams)).max(8) / 8 * 8 * HOP;
    let sections = sections(prepared.bins(octave), len);
    let batches = plan.batches(octave);
    let tasks = Vec::from_iter(
        sections.iter().flat_map(|bins| batches.iter().map(move |batch| (batch, bins))),
    );
    let bytes = 4 * ROWS_VALUES + 24 * streams * len;
    let at_once = (gpu.resources().memory_bytes / 4).min(1 << 31) / bytes;
    in_turns(
        &tasks,
        at_once,
        || Lane::new(gpu),
        |lane, (batch, bins)| screen_batch(auditor, number, lane, batch, bins),
    )
}

/// What one of the host's threads has on the device.
struct Lane {
    queue: Box<dyn Queue>,
    flags: FlagBuffer<RawFlag>,
    spectra: Buffer,
    turns: Buffer,
    readings: Buffer,
    rows: Buffer,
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
            rows: gpu.allocate(0)?,
            memory: Memory::new(gpu)?,
        })
    }
}

fn screen_batch(
    auditor: &Auditor,
    number: usize,
    lane: &mut Lane,
    batch: &Share,
    bins: &Range<usize>,
) -> Result<()> {
    let Auditor { prepared, gpu, .. } = *auditor;
    let (plan, octave) = (prepared.plan, &prepared.plan.octaves[number]);
    let stage = plan.stage_of(octave);
    let groups = plan.groups(octave, batch.trials.clone());
    let (reach, dms) = extent(plan, octave, &groups, bins);
    let coherent = prepared.coherent(stage);
    let made = coherent.spectra(batch.dm, dms, reach.clone());
    let Lane { queue, flags, spectra, turns, readings, rows, memory } = lane;
    let all_turns = made.chirps.iter().flat_map(|chirp| &chirp.turns).map(|&turns| turns as f32);
    put(gpu, &mut **queue, turns, &Vec::from_iter(all_turns))?;
    put(gpu, &mut **queue, spectra, &made.values)?;

    let row_count = stage.rows_hz.len();
    let len = (reach.end - reach.start) as usize;
    let room = if row_count <= MOST_DIRECT_ROWS { ROWS_VALUES } else { ROWS_VALUES / 4 };
    let at_once = (room / (row_count * len)).clamp(1, groups.len());
    reserve(gpu, rows, at_once * row_count * len * size_of::<f32>())?;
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
        Reading { dm: (group.dm - batch.dm) as f32, advance: advance as f32, start: start as u32 }
    };
    let start = (bins.start as i64 - reach.start) as i32;
    let source = Source { stride: (row_count * len) as u32, row_len: len as u32, start, level: 0 };

    // Groups of one size have the same shifts.
    for groups in groups.chunk_by(|a, b| a.trials.len() == b.trials.len()) {
        let all_readings =
            groups.iter().flat_map(|group| (0..row_count).map(|row| reading(group, row)));
        put(gpu, &mut **queue, readings, &Vec::from_iter(all_readings))?;
        let pattern = &groups[0].trials;
        let adder = |bundle: &Bundle| match row_count {
            ..=MOST_DIRECT_ROWS => Ok(Adder::direct(prepared, bundle, source)),
            _ => {
                let schedule = bundle.tree(plan).by_level(bins.len() + BOXCAR_REACH);
                Adder::by_tree(prepared, bundle, &schedule, gpu, &mut **queue)
            }
        };
        let bundles = Bundle::all(plan, number, pattern.clone(), MOST_TRIALS);
        let adders: Vec<_> = bundles.iter().map(adder).collect::<Result<_>>()?;
        memory.load(gpu, &mut **queue, &adders, at_once)?;
        in_parts(0..groups.len(), &mut |part| {
            let trials = groups[part.start].trials.start..groups[part.end - 1].trials.end;
            let audit = Audit::among(&[(number, trials)], bins);
            auditor.hand_on(audit, || {
                flags.gather(gpu, &mut **queue, part.len() > 1, |queue, flags| {
                    for first in part.clone().step_by(at_once) {
                        let count = at_once.min(part.end - first);
                        let grid = [count, blocks.div_ceil(blocks_in_turn), row_count];
                        let launch = Launch::new(&KERNELS, "dedisperse", grid, 128);
                        // SAFETY: the spectra cover every reading, and the rows have room for `at_once` groups.
                        unsafe {
                            queue.launch(
                                &launch,
                                &[spectra, turns, readings, &(first as u32), &sizes, rows],
                            )
                        }?;
                        let task = Task {
                            rows,
                            is_plane: false,
                            source,
                            bins: bins.clone(),
                            groups: count,
                            group_trials: pattern.len(),
                            later: groups[first].trials.start - pattern.start,
                            audit,
                        };
                        Adder::flag_all(&adders, queue, memory, &task, flags)?;
                    }
                    Ok(())
                })
            })
        })?;
    }
    Ok(())
}
