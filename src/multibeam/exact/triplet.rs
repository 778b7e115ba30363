//! Triplets: three high points, evenly spaced, in one segment.

use super::locate::Measurement;
use super::{Finding, Job, Site};
use crate::math;
use crate::sah::signal::Detail;

pub(super) fn search(job: &Job, site: Site) -> Vec<Finding> {
    let (settings, pair) = (&job.setup.settings, job.pair(site));
    let spectra = job.plan.length(pair).segments().spectra(site.segment as usize);
    let powers = job.series(pair, site.index as usize, spectra.clone());
    let mean = math::mean(&powers);
    let level = settings.triplet_thresh as f32 * mean;
    let finding = |Triplet { first, last, top }| {
        let middle = (first + last) as f64 / 2.0 + spectra.start as f64 + 0.5;
        let period_s = f64::from(job.seconds(site, (last - first) as f64 / 2.0) as f32);
        let measured = Measurement {
            score: top / mean,
            reportable: true,
            offset_s: job.seconds(site, middle),
            frequency_hz: job.bin_hz(site, site.index as usize),
            peak_power: top / mean,
            mean_power: mean,
            detail: Detail::Triplet { period_s },
        };
        job.locate(site, measured)
    };
    // Interference can put millions in one segment.
    let all = triplets(&powers, level, level);
    if job.setup.quirks.stops_when_full {
        all.take(settings.max_signals).map(finding).collect()
    } else {
        highest(all, math::largest(&powers)).map(finding).into_iter().collect()
    }
}

/// The first of the triplets with the highest top. None can top `ceiling`.
fn highest(triplets: impl Iterator<Item = Triplet>, ceiling: f32) -> Option<Triplet> {
    let mut highest: Option<Triplet> = None;
    for triplet in triplets {
        if highest.is_none_or(|highest| triplet.top > highest.top) {
            highest = Some(triplet);
        }
        if triplet.top >= ceiling {
            break;
        }
    }
    highest
}

/// The outer points of a triplet, and its highest power.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Triplet {
    /// The index of the first burst.
    pub first: usize,
    /// The index of the third.
    pub last: usize,
    /// The highest of the bursts.
    pub top: f32,
}

/// Every triplet of points at or above `high` that points below `low` keep apart.
///
/// The exact search has one level for both; a screen lowers `high` and raises `low`. If the middle
/// falls between two high points, each gives a triplet.
pub fn triplets(powers: &[f32], high: f32, low: f32) -> impl Iterator<Item = Triplet> {
    // Each high point, with the nearest low points before and after it.
    let (mut highs, mut waiting, mut last_low) = (Vec::new(), 0, 0);
    for (index, &power) in powers.iter().enumerate() {
        if power < low {
            highs[waiting..].iter_mut().for_each(|(_, _, after)| *after = index);
            waiting = highs.len();
        }
        if power >= high {
            highs.push((last_low, index, usize::MAX));
        }
        if power < low {
            last_low = index;
        }
    }
    let count = highs.len();
    let ends = (0..count).flat_map(move |i| (i + 1..count).map(move |j| (i, j)));
    ends.flat_map(move |(i, j)| {
        let ((_, first, low_after), (low_before, last, _)) = (highs[i], highs[j]);
        let middle = (first + last) / 2;
        let apart = low_after < middle && middle < low_before;
        let middles = middle..if apart { (first + last).div_ceil(2) + 1 } else { middle };
        let mut top = powers[first].max(powers[last]);
        middles.filter(move |&middle| powers[middle] >= high).map(move |middle| {
            top = top.max(powers[middle]);
            Triplet { first, last, top }
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tops(powers: &[f32]) -> Vec<f32> {
        triplets(powers, 5.0, 5.0).map(|triplet| triplet.top).collect()
    }

    #[test]
    fn bursts_must_be_even_and_apart() {
        assert_eq!(tops(&[5.0, 0.0, 7.0, 0.0, 6.0]), [7.0]);
        assert!(tops(&[5.0, 5.0, 7.0, 0.0, 6.0]).is_empty());
        assert!(tops(&[5.0, 0.0, 7.0, 0.0, 0.0, 0.0, 6.0]).is_empty());
    }

    #[test]
    fn a_middle_between_two_high_points_counts_twice() {
        assert_eq!(tops(&[5.0, 0.0, 7.0, 8.0, 0.0, 6.0]), [7.0, 8.0]);
    }
}
