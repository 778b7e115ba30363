//! The sums along tracks, on a GPU. `kernels/tracks/screen.cl` draws its steps.

use std::sync::Arc;

use crate::compute::fft::{Strip, turn};
use crate::compute::gpu::{
    Argument, Buffer, FlagBuffer, Gpu, Launch, Plain, Program, Queue, portable, shared,
};
use crate::compute::tree::{Levels, Schedule, Tree};
use crate::error::{ErrorKind, Result};
use crate::math::Complex32;
use crate::tracks::plan::{RATE_STEP, Site, Stage};
use crate::tracks::screen::cells::{Peak, chirps, power_scale, run_len, site};
use crate::tracks::voltages::Bands;

static PROGRAM: Program = portable!("tracks/screen", "strip.h", "tracks/block.h", "tree.h");

pub(super) const THREADS: usize = 256;
/// These two sizes are fixed in the kernels.
pub(super) const BLOCK_POINTS: usize = 2048;
const LINES_AT_ONCE: usize = 16;
const CELLS_AT_ONCE: usize = 4;
/// A cell of the tree's memory holds those of two tiles.
const PAIR_BYTES: usize = size_of::<[u16; 2]>();
/// The most cells in a tile, and the fewest that a lack of memory leaves.
const TILES: [usize; 2] = [4096, 256];
/// The peaks that are looked through together.
const PEAKS_AT_ONCE: usize = 1 << 20;
/// The triggers among those that there is room for at first. Noise gives a few hundred.
const USUAL_TRIGGERS: usize = 1 << 13;

shared! {
    struct Transforms {
        points, polarisations, len_bits, rows, time_bins, bands, first_chirp, span_bits: u32;
        scale, most: f32;
    }
    struct PlacedRow {
        to, len: u32;
        first: i32;
    }
    struct PlacedPeak {
        place, peak: u32;
    }
    struct Tiles {
        first, count, per_window, len, copy_len, cells, run_len, window_rows, rows: u32;
        cells_per_row, first_peak, level: u32;
    }
}

/// A queue and the buffers of one piece.
pub struct Screen {
    pub gpu: Arc<dyn Gpu>,
    pub(super) queue: Box<dyn Queue>,
    /// The revision of the samples on the device.
    revision: Option<usize>,
    pub(super) samples: Buffer,
    /// The factors that de-chirp a row, or the prefilter's trials.
    pub(super) chirps: Buffer,
    pub(super) turns: Buffer,
    pub(super) bins: Buffer,
    /// Long transforms, between their passes.
    partial: Buffer,
    cells: Buffer,
    rows: Buffer,
    /// The tree's memory, once for each pair of tiles in a batch.
    copies: Buffer,
    peaks: Buffer,
    /// The peaks that are triggers.
    highest: FlagBuffer<PlacedPeak>,
    /// The prefilter's boxcars.
    pub(super) boxcars: Buffer,
}

/// What the rates of one stage share.
struct Loaded {
    transforms: Transforms,
    tiles: Tiles,
    levels: Levels,
    pairs_at_once: usize,
}

pub(super) fn fill<T: Plain>(
    buffer: &mut Buffer,
    values: &[T],
    gpu: &dyn Gpu,
    queue: &mut dyn Queue,
) -> Result<()> {
    buffer.reserve(gpu, size_of_val(values))?;
    queue.write(buffer, 0, values)
}

/// # Safety
/// As for [`Queue::launch`].
unsafe fn launch(
    queue: &mut dyn Queue,
    kernel: &str,
    grid: [usize; 3],
    arguments: &[&dyn Argument],
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { queue.launch(&Launch::new(&PROGRAM, kernel, grid, THREADS), arguments) }
}

impl Screen {
    pub fn new(gpu: &Arc<dyn Gpu>) -> Result<Self> {
        let empty = gpu.allocate(0)?;
        Ok(Self {
            gpu: Arc::clone(gpu),
            queue: gpu.queue()?,
            revision: None,
            samples: empty.clone(),
            chirps: empty.clone(),
            turns: empty.clone(),
            bins: empty.clone(),
            partial: empty.clone(),
            cells: empty.clone(),
            rows: empty.clone(),
            copies: empty.clone(),
            peaks: empty.clone(),
            highest: FlagBuffer::new(&**gpu, USUAL_TRIGGERS)?,
            boxcars: empty,
        })
    }

    /// The triggers of a stage, in order. `revision` changes whenever the sub-bands do.
    pub fn sites(&mut self, bands: &Bands, revision: usize, stage: &Stage) -> Result<Vec<Site>> {
        self.load_samples(bands, revision)?;
        let loaded = self.load(bands, stage)?;
        let peak_count = stage.windows * stage.cells;
        let mut sites = Vec::new();
        for rates in Vec::from_iter(stage.rates()).chunks(PEAKS_AT_ONCE.div_ceil(peak_count)) {
            let factors = Vec::from_iter(rates.iter().flat_map(|&rate| chirps(stage.len, rate)));
            fill(&mut self.chirps, &factors, &*self.gpu, &mut *self.queue)?;
            let bytes = rates.len() * peak_count * size_of::<Peak>();
            self.peaks.reserve(&*self.gpu, bytes.max(2 * PEAKS_AT_ONCE * size_of::<Peak>()))?;
            self.queue.zero(&self.peaks, bytes)?;
            for (index, rate) in rates.iter().enumerate() {
                self.transform(Transforms {
                    first_chirp: (index * 2 * stage.len) as u32,
                    ..loaded.transforms
                })?;
                let cells_per_row = (RATE_STEP * rate) as u32;
                self.sum(
                    &loaded,
                    Tiles {
                        cells_per_row,
                        first_peak: (index * peak_count) as u32,
                        ..loaded.tiles
                    },
                )?;
            }
            sites.extend(self.highest_peaks(rates.len(), peak_count)?.into_iter().map(|highest| {
                let place = highest.place as usize;
                site(stage, rates[place / peak_count], place % peak_count, highest.peak)
            }));
        }
        Ok(sites)
    }

    /// The peaks that are higher than their neighbours, in order.
    fn highest_peaks(&mut self, rates: usize, per_rate: usize) -> Result<Vec<PlacedPeak>> {
        let Self { gpu, queue, peaks, highest, .. } = self;
        let pick = |queue: &mut dyn Queue, list: &FlagBuffer<_>| {
            let grid = [per_rate.div_ceil(THREADS), rates, 1];
            let arguments: [&dyn Argument; _] =
                [peaks, &(per_rate as u32), &list.count, &list.entries, &list.capacity()];
            // SAFETY: `peaks` holds those of all the rates, and the kernel keeps to the list's capacity.
            unsafe { launch(queue, "pick_peaks", grid, &arguments) }
        };
        let mut picked = highest.gather(&**gpu, &mut **queue, false, pick)?.unwrap_or_default();
        if picked.iter().any(|peak| peak.place as usize >= rates * per_rate) {
            return Err(ErrorKind::Fault
                .because(format_args!("{gpu} gave a trigger beyond the band: use --backend cpu")));
        }
        picked.sort_unstable_by_key(|peak| peak.place);
        Ok(picked)
    }

    /// Takes over sub-bands that were made on this device, as those of revision 0.
    pub fn adopt(&mut self, samples: Buffer) {
        (self.samples, self.revision) = (samples, Some(0));
    }

    pub(super) fn load_samples(&mut self, bands: &Bands, revision: usize) -> Result<()> {
        if self.revision.replace(revision) == Some(revision) {
            return Ok(());
        }
        fill(&mut self.samples, &bands.samples, &*self.gpu, &mut *self.queue)
    }

    /// Sends the tables of a transform.
    pub(super) fn load_strip(&mut self, strip: &Strip) -> Result<()> {
        let len = strip.len();
        let mut bins = vec![0; len];
        (0_u32..).zip(&strip.places).for_each(|(bin, &place)| bins[place as usize] = bin);
        fill(&mut self.bins, &bins, &*self.gpu, &mut *self.queue)?;
        let turns = Vec::from_iter((0..len).map(|k| turn(k, len)));
        fill(&mut self.turns, &turns, &*self.gpu, &mut *self.queue)
    }

    /// Sends a stage's tables, and makes room for its work.
    fn load(&mut self, bands: &Bands, stage: &Stage) -> Result<Loaded> {
        self.load_strip(bands.strip(stage.len))?;
        let gpu = &*self.gpu;
        let queue = &mut *self.queue;
        let rows = stage.rows * stage.windows;
        let points = bands.count * rows * 2 * stage.len;
        if stage.len > BLOCK_POINTS {
            self.partial.reserve(gpu, bands.polarisations * points * size_of::<Complex32>())?;
        }
        self.cells.reserve(gpu, bands.count * bands.extent.time_bins * 3 / 2 * size_of::<u16>())?;

        // Other pieces share the device.
        let allowed_bytes = (gpu.resources().memory_bytes / 64).clamp(16 << 20, 128 << 20);
        let schedule = stage.schedule((stage.cells, allowed_bytes), fitting);
        let copy_bytes = schedule.cells * PAIR_BYTES;
        let per_window = stage.cells / schedule.tile;
        let tile_count = stage.windows * per_window;
        let pairs_at_once =
            (allowed_bytes / copy_bytes).clamp(1, tile_count.div_ceil(2).min(1 << 15));
        self.copies.reserve(gpu, pairs_at_once * copy_bytes)?;
        queue.zero(&self.copies, pairs_at_once * copy_bytes)?;
        let placed = schedule.rows.iter().map(|row| PlacedRow {
            to: row.to as u32,
            len: row.len as u32,
            first: row.first,
        });
        fill(&mut self.rows, &Vec::from_iter(placed), gpu, queue)?;
        Ok(Loaded {
            transforms: Transforms {
                points: points as u32,
                polarisations: bands.polarisations as u32,
                len_bits: stage.len.ilog2(),
                rows: rows as u32,
                time_bins: bands.extent.time_bins as u32,
                bands: bands.count as u32,
                first_chirp: 0,
                span_bits: stage.len.ilog2(),
                scale: power_scale(bands, stage),
                most: stage.quantiser.most,
            },
            tiles: Tiles {
                count: tile_count as u32,
                per_window: per_window as u32,
                len: schedule.tile as u32,
                copy_len: schedule.cells as u32,
                cells: stage.cells as u32,
                run_len: run_len(stage) as u32,
                window_rows: stage.rows as u32,
                rows: rows as u32,
                level: stage.level.into(),
                ..Tiles::default()
            },
            levels: Levels::upload(&schedule, gpu, queue)?,
            pairs_at_once,
        })
    }

    fn transform(&mut self, mut all: Transforms) -> Result<()> {
        let Self { queue, samples, chirps, turns, partial, bins, cells, .. } = self;
        let blocks = (all.points as usize).div_ceil(BLOCK_POINTS);
        while 1 << all.span_bits > BLOCK_POINTS {
            let grid = [blocks, all.polarisations as usize, 1];
            // SAFETY: `load` made room for all points, which fill whole blocks.
            unsafe {
                launch(&mut **queue, "long_pass", grid, &[samples, chirps, turns, partial, &all])
            }?;
            all.span_bits -= 3;
        }
        // SAFETY: `load` made room for the cells, and the kernel keeps to `all.points`.
        unsafe {
            launch(
                &mut **queue,
                "spectra",
                [blocks, 1, 1],
                &[samples, chirps, turns, partial, bins, cells, &all],
            )
        }
    }

    fn sum(&mut self, loaded: &Loaded, mut tiles: Tiles) -> Result<()> {
        let Self { queue, cells, rows, copies, peaks, .. } = self;
        let queue = &mut **queue;
        let Levels { additions, lines, .. } = &loaded.levels;
        let [first_line, line_count] = [lines.start, lines.len()].map(|number| number as u32);
        for first in (0..tiles.count as usize).step_by(2 * loaded.pairs_at_once) {
            let count = loaded.pairs_at_once.min((tiles.count as usize - first).div_ceil(2));
            tiles.first = first as u32;
            // SAFETY: `load` made room for this many copies, and the kernel goes round each row.
            unsafe {
                launch(
                    queue,
                    "load_rows",
                    [tiles.window_rows as usize, count, 1],
                    &[cells, rows, copies, &tiles],
                )
            }?;
            loaded.levels.add_parts(queue, copies, count)?;
            let grid = [
                lines.len().div_ceil(LINES_AT_ONCE),
                (tiles.len as usize).div_ceil(CELLS_AT_ONCE * THREADS),
                count,
            ];
            // SAFETY: the additions lie within their copies, and each cell of each tile has a peak.
            unsafe {
                launch(
                    queue,
                    "find_peaks",
                    grid,
                    &[copies, additions, &first_line, &line_count, peaks, &tiles],
                )
            }?;
        }
        Ok(())
    }
}

/// A tree's schedule for rows of so many cells, with the longest tile that the memory allows.
fn fitting(tree: &Tree, (cells, allowed_bytes): (usize, usize)) -> Schedule {
    let [most, fewest] = TILES;
    let mut schedule = tree.by_level(most.min(cells));
    while schedule.cells * PAIR_BYTES > allowed_bytes && schedule.tile > fewest {
        schedule = tree.by_level(schedule.tile / 2);
    }
    schedule
}

#[cfg(test)]
#[test]
fn the_kernels_lay_out_their_structs_as_the_host_does() {
    let all = [Transforms::FIELDS, PlacedRow::FIELDS, PlacedPeak::FIELDS, Tiles::FIELDS];
    crate::compute::gpu::check_layouts("tracks/layouts.h", &all);
}
