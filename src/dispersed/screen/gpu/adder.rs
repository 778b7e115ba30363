//! Adding rows into series on a GPU, and flagging their boxes.

use std::ops::Range;

use super::{KERNELS, Look, Placing, RawFlag, TILE, put, reserve};
use crate::compute::gpu::{Buffer, FlagBuffer, Gpu, Launch, Queue};
use crate::compute::tree::{Anchor, Levels, Tree};
use crate::dispersed::plan::{BOX_REACH, Octave, Plan};
use crate::error::Result;

/// Up to this many rows are added directly, which moves less memory than the tree does.
pub const MOST_DIRECT_ROWS: usize = 16;

/// What rows of one shape need on a device to become the series of some trials of a group.
pub struct Adder {
    /// The trials, counted from the group's first.
    trials: Range<usize>,
    /// Where each term of each series starts.
    places: Vec<u32>,
    /// The values in one group's rows.
    rows_len: usize,
    tree: Option<PlacedTree>,
}

struct PlacedTree {
    levels: Levels,
    placings: Buffer,
    placing_count: usize,
    cells: usize,
}

/// Which bins the rows hold, and which boxes are wanted of them.
pub struct Shape<'a> {
    pub plan: &'a Plan,
    pub octave: &'a Octave,
    pub reach: &'a Range<i64>,
    pub bins: &'a Range<usize>,
}

/// The buffers that adding works in.
pub struct Memory {
    pub rows: Buffer,
    copies: Buffer,
    places: Buffer,
}

impl Memory {
    pub fn new(gpu: &dyn Gpu) -> Result<Self> {
        Ok(Self { rows: gpu.allocate(0)?, copies: gpu.allocate(0)?, places: gpu.allocate(0)? })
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
        reserve(gpu, &mut self.copies, groups * cells.unwrap_or(0) * size_of::<f32>())?;
        put(
            gpu,
            queue,
            &mut self.places,
            &Vec::from_iter(adders.iter().flat_map(|adder| &adder.places).copied()),
        )
    }
}

impl Adder {
    /// For some `trials` of the group that starts at trial `first`.
    pub fn new(
        shape: &Shape,
        first: usize,
        trials: Range<usize>,
        gpu: &dyn Gpu,
        queue: &mut dyn Queue,
    ) -> Result<Self> {
        let Shape { plan, octave, reach, bins } = *shape;
        let coordinates = plan.stage_of(octave).coordinates();
        let len = reach.end - reach.start;
        let rows_len = coordinates.len() * len as usize;
        let lead = bins.start as i64 - reach.start;
        let place = |row: usize, shift: i32| (row as i64 * len + lead + i64::from(shift)) as u32;
        if coordinates.len() <= MOST_DIRECT_ROWS {
            let places = |trial| {
                (0..).zip(plan.shifts(octave, first + trial)).map(|(row, shift)| place(row, shift))
            };
            return Ok(Self {
                places: trials.clone().flat_map(places).collect(),
                trials,
                rows_len,
                tree: None,
            });
        }

        let totals = trials.clone().map(|trial| plan.total(octave, first + trial));
        let schedule =
            Tree::new(&coordinates, totals, Anchor::First).by_level(bins.len() + BOX_REACH);
        let zeros = Placing { len: schedule.rows[0].to as u32, ..Placing::default() };
        let rows = schedule.rows.iter().enumerate().map(|(index, row)| Placing {
            to: row.to as u32,
            len: row.len as u32,
            from: place(index, row.first),
            bins: (len - lead - i64::from(row.first)) as u32,
        });
        let placings = Vec::from_iter(rows.chain([zeros]));
        let levels = Levels::upload(&schedule, gpu, queue)?;
        let lines =
            schedule.additions.iter().filter_map(|addition| Some((addition.line?, addition.from)));
        let mut lines = Vec::from_iter(lines);
        lines.sort_unstable();
        let places =
            lines.into_iter().flat_map(|(_, from)| from.map(|place| place as u32)).collect();
        let tree = PlacedTree {
            levels,
            placings: queue.upload(gpu, &placings)?,
            placing_count: placings.len(),
            cells: schedule.cells,
        };
        Ok(Self { trials, places, rows_len, tree: Some(tree) })
    }

    /// Queues the flagging of so many groups, by the adders that the memory was loaded for. `look`
    /// names the first group's first trial, and only the last adder keeps its witness.
    pub fn flag_all(
        adders: &[Self],
        queue: &mut dyn Queue,
        memory: &Memory,
        look: Look,
        groups: usize,
        flags: &FlagBuffer<RawFlag>,
    ) -> Result<()> {
        let mut first_place = 0u32;
        for (index, adder) in adders.iter().enumerate() {
            let mut look = Look {
                terms: (adder.places.len() / adder.trials.len()) as u32,
                stride: adder.rows_len as u32,
                first_trial: look.first_trial + adder.trials.start as u32,
                witness: if index + 1 == adders.len() { look.witness } else { u32::MAX },
                ..look
            };
            let mut values = &memory.rows;
            if let Some(tree) = &adder.tree {
                let launch =
                    Launch::new(&KERNELS, "place_rows", [tree.placing_count, groups, 1], 256);
                let cells = tree.cells as u32;
                // SAFETY: each placing lies within one group's rows and one copy, and all groups fit.
                unsafe {
                    queue.launch(
                        &launch,
                        &[values, &look.stride, &tree.placings, &memory.copies, &cells],
                    )
                }?;
                tree.levels.add_float_parts(queue, &memory.copies, groups)?;
                values = &memory.copies;
                look.stride = cells;
            }
            let grid = [adder.trials.len(), (look.boxes as usize).div_ceil(TILE), groups];
            let launch = Launch::new(&KERNELS, "flag_boxes", grid, 256);
            let FlagBuffer { count, entries, .. } = flags;
            // SAFETY: the values hold every term of every box, and the kernel keeps within the capacity.
            unsafe {
                queue.launch(
                    &launch,
                    &[
                        values,
                        &memory.places,
                        &first_place,
                        &look,
                        count,
                        entries,
                        &flags.capacity(),
                    ],
                )
            }?;
            first_place += adder.places.len() as u32;
        }
        Ok(())
    }
}
