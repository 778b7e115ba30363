//! Which IFs of a filterbank add up to the total power.
//!
//! Four IFs are the powers of two polarisations and their cross terms, or else Stokes I, Q, U and V.
//! SIGPROC's keys do not say which, but the *level* of each does: its mean over its noise. By the
//! radiometer equation every power has the same level, whatever its gain. Cross terms have none,
//! beyond any offset that the writer adds, and Q, a difference of powers, has little. So the second
//! IF is like the first among products, and like the last two among Stokes parameters.

use super::array::{Axes, sample};
use crate::error::Result;
use crate::recording::filterbank::Table;
use crate::recording::{Ifs, unusable};

/// A power has a level of 0.9 if it is the square of one complex voltage, and more if it is a sum.
/// Levels that differ by less than half of that are alike.
const LEAST_CONTRAST: f32 = 0.45;
/// So are those that differ by less than this share, as when all IFs were scaled to one mean.
const LEAST_SHARE: f32 = 0.2;

/// How many of the first IFs to add: as the user says, or else the header, or else the samples.
pub fn summed(
    axes: Axes,
    table: &dyn Table,
    chosen: Option<Ifs>,
    stated: Option<usize>,
) -> Result<usize> {
    let kind = match (axes.ifs, chosen, stated) {
        (4, Some(kind), _) => kind,
        (4, None, None) => shown_by(axes, table)?,
        _ => return Ok(stated.unwrap_or(axes.ifs)),
    };
    Ok(if kind == Ifs::Products { 2 } else { 1 })
}

fn shown_by(axes: Axes, table: &dyn Table) -> Result<Ifs> {
    let level_of = |if_index| sample(axes, table, if_index).map(|runs| level(&runs));
    let (first, second) = (level_of(0)?, level_of(1)?);
    let cross = 0.5 * (level_of(2)? + level_of(3)?);
    if (first - cross).abs() < LEAST_CONTRAST.max(LEAST_SHARE * first.abs()) {
        return Err(unusable(
            "the four IFs are alike in mean and noise, so they do not show which make the total \
             power: set --ifs products for two polarisations and their cross terms, or --ifs stokes \
             for Stokes I, Q, U and V",
        ));
    }
    Ok(if (second - first).abs() < (second - cross).abs() { Ifs::Products } else { Ifs::Stokes })
}

/// The median, over the channels that vary, of the mean over the mean step from one spectrum to the
/// next. Steps measure the noise whatever the gain does slowly.
fn level(runs: &[Vec<f32>]) -> f32 {
    let of_run = |run: &Vec<f32>| {
        let steps = run.array_windows().map(|[from, to]| (to - from).abs());
        let noise = steps.sum::<f32>() / (run.len() as f32 - 1.0);
        run.iter().sum::<f32>() / run.len() as f32 / noise
    };
    let mut levels = Vec::from_iter(runs.iter().map(of_run).filter(|level| level.is_finite()));
    levels.sort_by(f32::total_cmp);
    levels.get(levels.len() / 2).copied().unwrap_or(0.0)
}
