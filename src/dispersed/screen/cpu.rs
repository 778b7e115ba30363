//! The screen on the processor: the exact rows, the shared tree, and a quick look at every box.

use std::ops::Range;

use rayon::prelude::*;

use super::{Boxes, MARGIN, RUN, Sink, TRIALS_IN_TREE, extent, floors, in_turns, sections};
use crate::compute::tree::{Anchor, Schedule, Sums, Tree};
use crate::dispersed::exact::Prepared;
use crate::dispersed::exact::rows::{Cells, Rows};
use crate::dispersed::plan::{BLOCK, BOX_REACH, HOP, Octave, Share, WIDTHS};
use crate::error::Result;

/// The bytes of spectra and rows that all threads hold together, or one thread if it needs more.
const MOST_BYTES: usize = 1 << 28;

pub fn screen(prepared: &Prepared, number: usize, sink: Sink) -> Result<()> {
    let plan = prepared.plan;
    let octave = &plan.octaves[number];
    let screen = Screen { prepared, number, octave, floors: floors(prepared, number), sink };
    let bins = prepared.bins(octave);
    match prepared.kept(number) {
        Some(rows) => {
            let sections = sections(bins, 1 << 15);
            screen.schedules(0..octave.trials).par_iter().for_each(|(first, schedule)| {
                sections.par_iter().for_each_init(
                    || Sums::new(schedule, prepared.tier),
                    |sums, bins| screen.sum(rows, schedule, sums, *first, bins),
                );
            });
            Ok(())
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

struct Screen<'a> {
    prepared: &'a Prepared<'a>,
    number: usize,
    octave: &'a Octave,
    floors: Vec<f32>,
    sink: Sink<'a>,
}

impl Screen<'_> {
    /// The trees of one group's trials, each with the place of its first trial in the group.
    fn schedules(&self, trials: Range<usize>) -> Vec<(usize, Schedule)> {
        let plan = self.prepared.plan;
        let coordinates = plan.stage_of(self.octave).coordinates();
        let tile = ((1 << 15) / coordinates.len()).next_multiple_of(RUN).clamp(512, 2048);
        let trees = sections(trials.len(), TRIALS_IN_TREE).into_par_iter().map(|some| {
            let totals = some.clone().map(|trial| plan.total(self.octave, trials.start + trial));
            (some.start, Tree::new(&coordinates, totals, Anchor::First).in_turn(tile + BOX_REACH))
        });
        trees.collect()
    }

    fn batch(&self, batch: &Share, bins: &Range<usize>, rows: &mut Rows) {
        let plan = self.prepared.plan;
        let groups = plan.groups(self.octave, batch.trials.clone());
        let (reach, dms) = extent(plan, self.octave, &groups, bins);
        let coherent = self.prepared.coherent(plan.stage_of(self.octave));
        let spectra = coherent.spectra(batch.dm, dms, reach.clone());
        // Groups of one size have the same trees.
        for groups in groups.chunk_by(|a, b| a.trials.len() == b.trials.len()) {
            let schedules = self.schedules(groups[0].trials.clone());
            let sums =
                schedules.iter().map(|(_, schedule)| Sums::new(schedule, self.prepared.tier));
            let mut sums = Vec::from_iter(sums);
            for group in groups {
                spectra.rows(group.dm, reach.clone(), rows);
                if let Cells::Floats(floats) = &rows.cells
                    && let [series] = &floats[..]
                {
                    let mut flags = Vec::new();
                    self.prepared.tier.vectorise(
                        #[inline(always)]
                        || self.look(series, group.trials.start, bins.start, &mut flags),
                    );
                    (self.sink)(&flags);
                    continue;
                }
                schedules.par_iter().zip(&mut sums).for_each(|((first, schedule), sums)| {
                    self.sum(rows, schedule, sums, group.trials.start + first, bins);
                });
            }
        }
    }

    /// Flags the boxes that start in `bins`, in the series of one tree.
    fn sum(
        &self,
        rows: &Rows,
        schedule: &Schedule,
        sums: &mut Sums<f32>,
        first_trial: usize,
        bins: &Range<usize>,
    ) {
        let tile = schedule.tile - BOX_REACH;
        for start in bins.clone().step_by(tile) {
            let len = tile.min(bins.end - start) + BOX_REACH;
            let mut flags = Vec::new();
            sums.tile(
                #[inline(always)]
                |row, first, cells| rows.copy(row, start as i64 + i64::from(first), cells),
                #[inline(always)]
                |line, series| self.look(&series[..len], first_trial + line, start, &mut flags),
            );
            (self.sink)(&flags);
        }
    }

    /// Flags the boxes of a stretch of one series, which ends with [`BOX_REACH`] more bins.
    #[inline(always)]
    fn look(&self, series: &[f32], trial: usize, first_bin: usize, flags: &mut Vec<Boxes>) {
        const GLANCE: usize = 8 * RUN;
        for start in (0..series.len() - BOX_REACH).step_by(GLANCE) {
            let bins = &series[start..series.len().min(start + GLANCE + BOX_REACH)];
            // An octave tries the last few widths.
            let highest = highest_boxes(bins).into_iter().rev();
            if highest.zip(self.floors.iter().rev()).any(|(highest, &floor)| highest >= floor) {
                self.flag(bins, trial, first_bin + start, flags);
            }
        }
    }

    #[cold]
    fn flag(&self, bins: &[f32], trial: usize, first_bin: usize, flags: &mut Vec<Boxes>) {
        for (&width, &floor) in self.octave.widths.iter().zip(&self.floors) {
            let mut flag: Option<Boxes> = None;
            for (bin, window) in (first_bin as u32..).zip(bins.windows(BOX_REACH + 1)) {
                if (bin as usize).is_multiple_of(RUN) {
                    flags.extend(flag.take());
                }
                let excess: f32 = window[..width].iter().sum();
                if excess >= floor {
                    let octave = self.number as u8;
                    let new = Boxes {
                        octave,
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

/// The highest box of each of the [`WIDTHS`], or 0 if all are negative.
#[inline(always)]
fn highest_boxes(bins: &[f32]) -> [f32; WIDTHS.len()] {
    let count = bins.len() - BOX_REACH;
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
