//! The screen on the processor: the exact rows, the shared tree, and a quick look at every boxcar.

use std::ops::Range;

use rayon::prelude::*;

use super::flags::{Flag, MARGIN, RUN, Sink, floors};
use super::tasks::{Bundle, extent, in_turns, sections};
use crate::compute::stop;
use crate::compute::tree::{Schedule, Sums};
use crate::dispersed::exact::Prepared;
use crate::dispersed::exact::rows::{Cells, Rows};
use crate::dispersed::plan::{BLOCK, BOXCAR_REACH, HOP, Octave, Share, WIDTHS};
use crate::error::Result;

/// Up to so many rows stay in a core's cache while all lines through them are summed.
const MOST_CACHED_ROWS: usize = 256;
/// The bytes of spectra and rows that all threads hold together, or one thread if it needs more.
const MOST_BYTES: usize = 1 << 28;

pub fn screen(prepared: &Prepared, number: usize, sink: Sink) -> Result<()> {
    let plan = prepared.plan;
    let octave = &plan.octaves[number];
    let floors = (0..plan.octaves.len()).map(|number| floors(prepared, number)).collect();
    let screen = Screen { prepared, number, octave, floors, sink };
    let bins = prepared.bins(octave);
    match prepared.kept(number) {
        Some(rows) => {
            let trees = screen.trees(0..octave.trials);
            // Tiles are taken a few at a time if they are short.
            let tile = trees[0].schedule.tile - BOXCAR_REACH;
            let sections =
                sections(bins, tile * (MOST_CACHED_ROWS * 4).div_ceil(rows.count()).min(16));
            let tasks = Vec::from_iter(
                trees.iter().flat_map(|tree| sections.iter().map(move |bins| (tree, bins))),
            );
            in_turns(
                &tasks,
                usize::MAX,
                || Ok(Sums::new(prepared.tier)),
                |sums, (tree, bins)| {
                    screen.sum(rows, tree, sums, 0, bins);
                    Ok(())
                },
            )
        }
        None => {
            let streams = plan.stage_of(octave).rows_hz.len() * plan.band.polarisations;
            let hops = ((1 << 21) / (streams * HOP)).clamp(8, 64);
            let sections = sections(bins, hops * HOP);
            let batches = plan.batches(octave);
            let tasks = Vec::from_iter(
                sections.iter().flat_map(|bins| batches.iter().map(move |batch| (batch, bins))),
            );
            let at_once = MOST_BYTES / (20 * streams * hops * BLOCK);
            in_turns(
                &tasks,
                at_once,
                || Ok(Rows::default()),
                |rows, (batch, bins)| {
                    screen.batch(batch, bins, rows);
                    Ok(())
                },
            )
        }
    }
}

/// A bundle's tree, ready to run.
struct Scheduled {
    /// The octave's number and the trial of each line.
    lines: Vec<(usize, usize)>,
    schedule: Schedule,
}

struct Screen<'a> {
    prepared: &'a Prepared<'a>,
    number: usize,
    octave: &'a Octave,
    /// For each octave of the plan.
    floors: Vec<Vec<f32>>,
    sink: Sink<'a>,
}

impl Screen<'_> {
    /// The trees of one group's trials.
    fn trees(&self, trials: Range<usize>) -> Vec<Scheduled> {
        let plan = self.prepared.plan;
        let rows = plan.stage_of(self.octave).rows_hz.len();
        // A tree of K trials and T bins copies rows·(1/K + 1/T) cells for each of its sums, so many
        // rows need both to be large, though their sums then leave the nearer caches.
        let (most_trials, tile) = match rows {
            ..=MOST_CACHED_ROWS => (256, ((1 << 15) / rows).next_multiple_of(RUN).clamp(512, 2048)),
            _ => (1024, 1024),
        };
        let scheduled = |bundle: Bundle| {
            let tree = bundle.tree(plan);
            let schedule = match rows {
                ..=MOST_CACHED_ROWS => tree.in_turn(tile + BOXCAR_REACH),
                _ => tree.row_by_row(tile + BOXCAR_REACH),
            };
            Scheduled { lines: bundle.lines().collect(), schedule }
        };
        Bundle::all(plan, self.number, trials, most_trials).into_par_iter().map(scheduled).collect()
    }

    fn batch(&self, batch: &Share, bins: &Range<usize>, rows: &mut Rows) {
        if stop::is_requested() {
            return;
        }
        let plan = self.prepared.plan;
        let groups = plan.groups(self.octave, batch.trials.clone());
        let (reach, dms) = extent(plan, self.octave, &groups, bins);
        let coherent = self.prepared.coherent(plan.stage_of(self.octave));
        let spectra = coherent.spectra(batch.dm, dms, reach.clone());
        // Groups of one size have the same trees.
        for groups in groups.chunk_by(|a, b| a.trials.len() == b.trials.len()) {
            let pattern = &groups[0].trials;
            let trees = self.trees(pattern.clone());
            let mut sums = Vec::from_iter(trees.iter().map(|_| Sums::new(self.prepared.tier)));
            for group in groups {
                spectra.rows(group.dm, reach.clone(), rows);
                if let Cells::Floats(floats) = &rows.cells
                    && let [series] = &floats[..]
                {
                    let mut flags = Vec::new();
                    self.prepared.tier.vectorise(
                        #[inline(always)]
                        || {
                            self.look(
                                series,
                                (self.number, group.trials.start),
                                bins.start,
                                &mut flags,
                            )
                        },
                    );
                    (self.sink)(&flags);
                    continue;
                }
                trees.par_iter().zip(&mut sums).for_each(|(tree, sums)| {
                    self.sum(rows, tree, sums, group.trials.start - pattern.start, bins);
                });
            }
        }
    }

    /// Flags the boxcars that start in `bins`, in the series of one tree, for trials that are
    /// `later` than its own.
    fn sum(
        &self,
        rows: &Rows,
        Scheduled { lines, schedule }: &Scheduled,
        sums: &mut Sums<f32>,
        later: usize,
        bins: &Range<usize>,
    ) {
        let tile = schedule.tile - BOXCAR_REACH;
        for start in bins.clone().step_by(tile) {
            let len = tile.min(bins.end - start) + BOXCAR_REACH;
            let mut flags = Vec::new();
            sums.tile(
                schedule,
                #[inline(always)]
                |row, first, cells| rows.copy(row, start as i64 + i64::from(first), cells),
                #[inline(always)]
                |line, series| {
                    let (number, trial) = lines[line];
                    self.look(&series[..len], (number, trial + later), start, &mut flags);
                },
            );
            (self.sink)(&flags);
        }
    }

    /// Flags the boxcars of a stretch of one series, which ends with [`BOXCAR_REACH`] more bins.
    #[inline(always)]
    fn look(&self, series: &[f32], line: (usize, usize), first_bin: usize, flags: &mut Vec<Flag>) {
        const CHUNK: usize = 8 * RUN;
        for start in (0..series.len() - BOXCAR_REACH).step_by(CHUNK) {
            let bins = &series[start..series.len().min(start + CHUNK + BOXCAR_REACH)];
            // An octave tries the last few widths.
            let highest = highest_boxcars(bins).into_iter().rev();
            if highest
                .zip(self.floors[line.0].iter().rev())
                .any(|(highest, &floor)| highest >= floor)
            {
                self.flag(bins, line, first_bin + start, flags);
            }
        }
    }

    #[cold]
    fn flag(
        &self,
        bins: &[f32],
        (number, trial): (usize, usize),
        first_bin: usize,
        flags: &mut Vec<Flag>,
    ) {
        for (&width, &floor) in
            self.prepared.plan.octaves[number].widths.iter().zip(&self.floors[number])
        {
            let mut flag: Option<Flag> = None;
            for (bin, window) in (first_bin as u32..).zip(bins.windows(BOXCAR_REACH + 1)) {
                if (bin as usize).is_multiple_of(RUN) {
                    flags.extend(flag.take());
                }
                let excess: f32 = window[..width].iter().sum();
                if excess >= floor {
                    let new = Flag {
                        octave: number as u16,
                        width: width as u8,
                        trial: trial as u32,
                        first: bin,
                        last: bin,
                        excess,
                    };
                    let flag = flag.get_or_insert(new);
                    flag.last = bin;
                    flag.excess = flag.excess.max(excess * (1.0 + MARGIN));
                }
            }
            flags.extend(flag);
        }
    }
}

/// The highest boxcar of each of the [`WIDTHS`], or 0 if all are negative.
#[inline(always)]
fn highest_boxcars(bins: &[f32]) -> [f32; WIDTHS.len()] {
    let count = bins.len() - BOXCAR_REACH;
    let [a, b, c, d, e, f] = [0, 1, 2, 3, 4, 5].map(|offset| &bins[offset..][..count]);
    // Positive numbers are in the order of their bits, and only a maximum of integers vectorises.
    let mut highest = [0; WIDTHS.len()];
    for i in 0..count {
        let two = a[i] + b[i];
        let three = two + c[i];
        let four = three + d[i];
        for (highest, sum) in highest.iter_mut().zip([a[i], two, three, four, four + e[i] + f[i]]) {
            *highest = sum.to_bits().cast_signed().max(*highest);
        }
    }
    highest.map(|bits| f32::from_bits(bits.cast_unsigned()))
}
