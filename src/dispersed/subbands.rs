//! Summing a piece's rows into the sub-band series that are folded.

use rayon::prelude::*;

use super::band::lag;
use super::exact::Prepared;
use super::exact::rows::Rows;
use super::periods::{FoldOctave, GROUP_BINS};
use super::plan::{Grouping, Stage};
use super::series::Series;
use crate::math::{Span, round_half_up};
use crate::rfi::excision::series::{add_shifted, downsample};
use crate::rfi::excision::zero_dm::Filtered;

/// Rows of powers, on the clock of the top of the band at one DM.
struct Source {
    rows: Rows,
    /// Gives their frequencies, and the length of their bins.
    stage: Stage,
    /// The DM that has been removed from them.
    dm: f64,
}

/// The series that is wanted of one group.
#[derive(Clone, Copy)]
struct Wanted<'a> {
    /// The numbers of its octave and its group.
    place: (usize, usize),
    octave: &'a FoldOctave,
    dm: f64,
}

/// For each octave that is folded, the series of each group.
pub fn series(prepared: &Prepared) -> Vec<Vec<Series>> {
    let folds = &prepared.plan.folds;
    let mut wanted = Vec::new();
    for (number, octave) in folds.octaves.iter().enumerate() {
        let groups = octave.groups.iter().enumerate();
        wanted.extend(groups.map(|(group, own)| Wanted {
            place: (number, group),
            octave,
            dm: own.dm,
        }));
    }
    let mut made = Vec::new();
    while let Some(&first) = wanted.first() {
        let (source, dms) = source(prepared, first);
        let is_served = |group: &mut Wanted| (dms.low..=dms.high).contains(&group.dm);
        let served = Vec::from_iter(wanted.extract_if(.., is_served));
        made.extend(served.iter().map(|group| group.place).zip(source.series(prepared, &served)));
    }
    made.sort_by_key(|(place, _)| *place);
    let mut made = made.into_iter().map(|(_, series)| series);
    folds.octaves.iter().map(|octave| made.by_ref().take(octave.groups.len()).collect()).collect()
}

/// Rows that serve one group, and the DMs of the groups in that octave or a coarser one that they serve.
fn source(prepared: &Prepared, Wanted { octave, dm, .. }: Wanted) -> (Source, Span) {
    let (plan, band) = (prepared.plan, &prepared.plan.band);
    if let Some(rows) = prepared.samples() {
        let stage = Stage::new(band, 0, 1, Grouping::One { dm: 0.0 });
        return (Source { rows, stage, dm: 0.0 }, Span::around(0.0, f64::INFINITY));
    }
    // The search for single pulses may have cut the voltages already.
    let range = plan.settings.dm;
    for (number, single) in plan.octaves.iter().enumerate().rev() {
        let stage = plan.stage_of(single);
        if let (Some(rows), Grouping::One { dm: removed }) = (prepared.kept(number), stage.grouping)
            && Span::between(single.dm(0), single.dm(single.trials - 1)).holds(range)
            && range.holds(Span::around(dm, 0.0))
            && single.level < octave.level
            && stage.cuts >= plan.folds.cuts
        {
            let stage = Stage { level: single.level, ..stage.clone() };
            return (Source { rows: rows.clone(), stage, dm: removed }, range);
        }
    }
    let grouping = Grouping::One { dm };
    let stage =
        Stage::new(band, octave.level, band.cuts_for(dm, octave.level, plan.folds.cuts), grouping);
    // Another DM is served while it smears a row by under half a bin, and shifts it within the margin.
    const MARGIN: i64 = 64;
    let reach_s =
        octave.bin_s * (0.5 / band.smear_s(stage.cuts)).min((MARGIN - 1) as f64 / band.sweep_s());
    let rows =
        prepared.coherent(&stage).rows(dm, -MARGIN..(prepared.own >> octave.level) as i64 + MARGIN);
    (Source { rows, stage, dm }, Span::around(dm, reach_s))
}

impl Source {
    /// `wanted` are in order of their octaves.
    fn series(&self, prepared: &Prepared, wanted: &[Wanted]) -> Vec<Series> {
        let subbands = &prepared.plan.folds.subbands;
        // So many groups at a time keep their sums within 256 MiB.
        let at_once =
            (1 << 25) / (subbands.len() * (prepared.own >> wanted[0].octave.level)).max(1);
        let of_some = |wanted: &[Wanted]| {
            let sums: Vec<_> = (0..subbands.len())
                .into_par_iter()
                .map(|number| self.sum(prepared, number, wanted))
                .collect();
            let pack = |group: usize| {
                Series::new(sums.iter().map(|(variance, all)| (*variance, &all[group][..])))
            };
            (0..wanted.len()).into_par_iter().map(pack).collect::<Vec<_>>()
        };
        wanted.chunks(at_once.max(1)).flat_map(of_some).collect()
    }

    /// One sub-band's share of the variance, and its series for each group.
    fn sum(&self, prepared: &Prepared, number: usize, wanted: &[Wanted]) -> (f32, Vec<Vec<f32>>) {
        let (band, tier, stage) = (&prepared.plan.band, prepared.tier, &self.stage);
        let subband = &prepared.plan.folds.subbands[number];
        // Rows are added in half bins where they have them, which halves the error of rounding a delay.
        let level_of = |group: &Wanted| group.octave.level.saturating_sub(1).max(stage.level);
        let early_s = band.early_s(stage.row_hz);
        let shift = |row: usize, group: &Wanted| {
            let late_s = (group.dm - self.dm) * lag(stage.rows_hz[row], band.top_hz()) + early_s;
            round_half_up(late_s / band.bin_s(level_of(group))) as i64
        };
        let zeros = |group: &Wanted| vec![0.0; prepared.own >> level_of(group)];
        let mut sums = Vec::from_iter(wanted.iter().map(zeros));

        let per_row = stage.cuts / prepared.plan.folds.cuts;
        let rows = subband.rows.start * per_row..subband.rows.end * per_row;
        let coarsest = wanted.iter().map(level_of).max().unwrap_or(stage.level);
        for row in rows.clone() {
            // The samples that any group needs of this row, in whole bins of the coarsest.
            let shifts = || wanted.iter().map(|group| shift(row, group) << level_of(group));
            let first = shifts().min().unwrap_or(0) >> coarsest << coarsest;
            let len =
                (shifts().max().unwrap_or(0) - first) as usize + prepared.own + (1 << coarsest);
            let mut bins = vec![0.0; len >> stage.level];
            tier.vectorise(
                #[inline(always)]
                || self.rows.copy(row, first >> stage.level, &mut bins),
            );
            let mut level = stage.level;
            for (group, sums) in wanted.iter().zip(&mut sums) {
                if level < level_of(group) {
                    bins = downsample(&bins, level_of(group) - level, tier);
                    level = level_of(group);
                }
                let gain = (band.noise() * (1u64 << stage.level) as f64).sqrt().recip() as f32;
                add_shifted(sums, &bins, shift(row, group) - (first >> level), gain, tier);
            }
        }
        let in_bins = |(sums, group): (&Vec<f32>, &Wanted)| {
            let mut series = downsample(sums, group.octave.level - level_of(group), tier);
            if group.dm.abs() * band.sweep_s() <= GROUP_BINS * group.octave.bin_s {
                restore(prepared, number, group, &mut series);
            }
            series
        };
        let variance = rows
            .map(|row| prepared.plane().map_or(1.0, |(plane, _)| plane.variances[row]))
            .sum::<f32>()
            / stage.rows_hz.len() as f32;
        (variance, sums.iter().zip(wanted).map(in_bins).collect())
    }
}

/// Puts what the zero-DM filter took back into the series of one sub-band.
///
/// The filter judges one burst at a time, and so takes the pulses of a pulsar whose sweep is under about
/// one width. Only folding can show that they are a pulsar's. So the groups near DM 0 keep them, and
/// folding clips those that are interference.
fn restore(prepared: &Prepared, number: usize, group: &Wanted, series: &mut [f32]) {
    let (plan, level) = (prepared.plan, group.octave.level);
    let delay = group.dm * plan.folds.subbands[number].delay_s / plan.band.sample_s;
    for Filtered { first, step, subbands } in &prepared.cleaning.filtered {
        let first = *first as i64 - prepared.cleaning.lead as i64 - delay.round() as i64;
        let gain = ((step << level) as f32).sqrt().recip();
        let is_own =
            |(part, _): &(usize, _)| part * plan.folds.subbands.len() / subbands.len() == number;
        for (_, values) in subbands.iter().enumerate().filter(is_own) {
            let samples = values.iter().flat_map(|value| std::iter::repeat_n(gain * value, *step));
            for (sample, excess) in (first..).zip(samples) {
                if let Some(bin) =
                    usize::try_from(sample >> level).ok().and_then(|bin| series.get_mut(bin))
                {
                    *bin += excess;
                }
            }
        }
    }
}
