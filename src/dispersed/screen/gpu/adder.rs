//! Adding rows into series on a GPU, and flagging their boxcars.

use std::ops::Range;

use super::audit::Audit;
use super::kernels::{
    BLOCK_BOXCARS, BLOCK_PLACED, KERNELS, Look, NO_ROW, Placing, RawFlag, Source, put, reserve,
};
use crate::compute::gpu::{Buffer, FlagBuffer, Gpu, Launch, Queue};
use crate::compute::tree::{Levels, Schedule};
use crate::dispersed::exact::Prepared;
use crate::dispersed::plan::WIDTHS;
use crate::dispersed::screen::flags::floors;
use crate::dispersed::screen::tasks::Bundle;
use crate::error::Result;

/// What turns rows into the series of one bundle of trials, on a device.
pub struct Adder {
    /// For each member of the bundle, the number of its trials and the fixed arguments of the boxcar kernel.
    looks: Vec<(usize, Look)>,
    /// Where each term of each series starts.
    places: Vec<u32>,
    /// Without a tree, the terms are the rows themselves.
    tree: Option<PlacedTree>,
}

struct PlacedTree {
    levels: Levels,
    placings: Buffer,
    /// The number of placings, and the length of the longest.
    shape: [usize; 2],
    cells: usize,
}

/// The boxcars to flag, and the rows that they are summed from.
pub struct Task<'a> {
    /// Floats or, if `is_plane`, counts.
    pub rows: &'a Buffer,
    pub is_plane: bool,
    pub source: Source,
    /// The bins in which the boxcars start.
    pub bins: Range<usize>,
    /// The groups whose rows lie end to end, and the trials in each.
    pub groups: usize,
    pub group_trials: usize,
    /// The trials by which the first of those groups comes after the bundle's.
    pub later: usize,
    pub audit: Audit,
}

/// The buffers that adding works in.
pub struct Memory {
    copies: Buffer,
    places: Buffer,
}

impl Memory {
    pub fn new(gpu: &dyn Gpu) -> Result<Self> {
        Ok(Self { copies: gpu.allocate(0)?, places: gpu.allocate(0)? })
    }

    /// Makes room for so many cells of trees.
    pub fn reserve(&mut self, gpu: &dyn Gpu, cells: usize) -> Result<()> {
        reserve(gpu, &mut self.copies, cells * size_of::<f32>())
    }

    /// Makes ready for these adders, and so many groups at a time. The places go end to end.
    pub fn load(
        &mut self,
        gpu: &dyn Gpu,
        queue: &mut dyn Queue,
        adders: &[Adder],
        groups: usize,
    ) -> Result<()> {
        let cells = adders.iter().flat_map(|adder| &adder.tree).map(|tree| tree.cells).max();
        self.reserve(gpu, groups * cells.unwrap_or(0))?;
        let places = adders.iter().flat_map(|adder| &adder.places).copied();
        put(gpu, queue, &mut self.places, &Vec::from_iter(places))
    }
}

impl Adder {
    /// Adds rows that lie as `source` says one by one, which suits a few.
    pub fn direct(prepared: &Prepared, bundle: &Bundle, source: Source) -> Self {
        let plan = prepared.plan;
        let place = |(row, shift): (u32, i32)| row * source.row_len + (source.start + shift) as u32;
        let places_of = |(number, trial): (usize, usize)| {
            (0..).zip(plan.shifts(&plan.octaves[number], trial)).map(place)
        };
        Self::new(prepared, bundle, bundle.lines().flat_map(places_of).collect(), None)
    }

    /// Adds by a schedule of the bundle's tree, from [`by_level`](crate::compute::tree::Tree::by_level).
    pub fn by_tree(
        prepared: &Prepared,
        bundle: &Bundle,
        schedule: &Schedule,
        gpu: &dyn Gpu,
        queue: &mut dyn Queue,
    ) -> Result<Self> {
        let zeros = Placing { len: schedule.zeros as u32, row: NO_ROW, ..Placing::default() };
        let rows = (0..).zip(&schedule.rows).map(|(index, row)| Placing {
            to: row.to as u32,
            len: row.len as u32,
            row: index,
            first: row.first,
        });
        let placings = Vec::from_iter(rows.chain([zeros]));
        let longest = placings.iter().map(|placing| placing.len as usize).max().unwrap_or(0);
        let tree = PlacedTree {
            levels: Levels::upload(schedule, gpu, queue)?,
            placings: queue.upload(gpu, &placings)?,
            shape: [placings.len(), longest],
            cells: schedule.cells,
        };
        let lines = schedule.additions[tree.levels.lines.clone()].iter();
        let places = lines.flat_map(|addition| addition.from.map(|place| place as u32)).collect();
        Ok(Self::new(prepared, bundle, places, Some(tree)))
    }

    fn new(
        prepared: &Prepared,
        bundle: &Bundle,
        places: Vec<u32>,
        tree: Option<PlacedTree>,
    ) -> Self {
        let look = |(number, trials): &(usize, Range<usize>)| {
            let mut look = Look {
                terms: (places.len() / bundle.lines().count()) as u32,
                octave: *number as u32,
                first_trial: trials.start as u32,
                floors: [f32::INFINITY; WIDTHS.len()],
                ..Look::default()
            };
            // An octave tries the last few widths.
            let floors = floors(prepared, *number);
            look.floors[WIDTHS.len() - floors.len()..].copy_from_slice(&floors);
            (trials.len(), look)
        };
        Self { looks: bundle.members.iter().map(look).collect(), places, tree }
    }

    /// Queues a task for each of the adders that the memory was loaded for.
    pub fn flag_all(
        adders: &[Self],
        queue: &mut dyn Queue,
        memory: &Memory,
        task: &Task,
        flags: &FlagBuffer<RawFlag>,
    ) -> Result<()> {
        let Task { audit, groups, .. } = *task;
        let mut first_place = 0;
        for adder in adders {
            let (values, stride) = match &adder.tree {
                None => (task.rows, task.source.stride),
                Some(tree) => {
                    tree.add_parts(queue, &memory.copies, task)?;
                    (&memory.copies, tree.cells as u32)
                }
            };
            for &(trials, look) in &adder.looks {
                let look = Look {
                    first_place,
                    stride,
                    trials: task.group_trials as u32,
                    first_trial: look.first_trial + task.later as u32,
                    first_bin: task.bins.start as u32,
                    boxcars: task.bins.len() as u32,
                    audit_trial: if look.octave == audit.octave { audit.trial } else { u32::MAX },
                    audit_bin: audit.bin,
                    ..look
                };
                let grid = [trials, task.bins.len().div_ceil(BLOCK_BOXCARS), groups];
                let launch = Launch::new(&KERNELS, "flag_boxcars", grid, 256);
                let (FlagBuffer { count, entries, .. }, capacity) = (flags, flags.capacity());
                // SAFETY: the values hold every term of every boxcar, and the kernel keeps within
                // the capacity.
                unsafe {
                    queue.launch(
                        &launch,
                        &[values, &memory.places, &look, count, entries, &capacity],
                    )
                }?;
                first_place += trials as u32 * look.terms;
            }
        }
        Ok(())
    }
}

impl PlacedTree {
    /// Queues the placing of a task's rows, and all additions but the last of each line.
    fn add_parts(&self, queue: &mut dyn Queue, copies: &Buffer, task: &Task) -> Result<()> {
        let [placings, longest] = self.shape;
        let kernel = if task.is_plane { "place_counts" } else { "place_rows" };
        let grid = [placings, longest.div_ceil(BLOCK_PLACED), task.groups];
        let (launch, cells) = (Launch::new(&KERNELS, kernel, grid, 256), self.cells as u32);
        // SAFETY: the kernel keeps within each row, each placing lies within a copy, and all groups fit.
        unsafe {
            queue.launch(&launch, &[task.rows, &task.source, &self.placings, copies, &cells])
        }?;
        self.levels.add_float_parts(queue, copies, task.groups)
    }
}
