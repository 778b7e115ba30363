//! Finding keyed and modulated transmitters, and replacing them with noise.
//!
//! A tone is one line, and the searches give it once. A voice or a key spreads power that comes and
//! goes over many bins, which to the searches is thousands of signals. So such a transmitter is
//! measured here, and taken out only where and when it is on.

mod carrier;
mod cells;
mod drift;
mod envelope;
mod measured;
mod signs;

use std::ops::Range;

use super::notch::replace_with_noise;
use super::runs::runs;
use crate::math::line::{Line, Point};
use crate::math::random::Random;
use crate::math::{self, Complex32, Span};
use cells::Cells;
use envelope::Clicks;
pub use measured::Transmitter;
use signs::Sign;

/// The longest that a row of cells may last. A row has a power of two of samples, and so may be half as long.
const ROW_S: f64 = 0.16;
const FEWEST_BINS: usize = 64;
const FEWEST_ROWS: usize = 8;
/// Marked cells that lie within this many bins of each other belong to one transmitter.
const NEAR_BINS: usize = 32;
/// The fewest *spells*, or separate times on the air, that make a loud signal a keyed transmitter. One loud
/// burst is left to the searches.
const FEWEST_SPELLS: usize = 2;
/// Short bursts can fall between two rows. So a band with this many spells, and no more than this many bins,
/// is blanked for the whole time.
const MANY_SPELLS: usize = 8;
const NARROW_BINS: usize = 32;
/// Blanking spreads outward until so many bins together are less than twice the noise, and takes
/// those too.
const EDGE_BINS: usize = 8;
/// Clicks are a transmitter if there are so many, with this share of the energy of all else.
const FEWEST_CLICKS: usize = 8;
const LEAST_CLICK_SHARE: f64 = 0.25;
/// A transmitter that raises most of a row's bins by this much fills the whole band.
const FLOODING_GAIN: f32 = 1.5;

/// The transmitters in some samples, and the samples without them. `None` if there are none.
pub fn take_out(
    samples: &[Complex32],
    rate_hz: f64,
    seed: u64,
) -> Option<(Vec<Transmitter>, Vec<Complex32>)> {
    let bins = 1 << ((ROW_S * rate_hz) as usize).max(FEWEST_BINS).ilog2();
    if samples.len() < FEWEST_ROWS * bins {
        return None;
    }
    // Most pieces hold none, which a look at a few of their rows shows.
    let stride = (samples.len() / bins / 64).clamp(1, 6);
    if !signs::is_suspect(&Cells::of(samples, bins, stride)) {
        return None;
    }
    let clicks = Clicks::in_samples(samples);
    let mut quiet = samples.to_vec();
    clicks.places.iter().for_each(|place| quiet[place.clone()].fill(Complex32::ZERO));
    let mut cells = Cells::of(&quiet, bins, 1);
    cells.follow_tones(&quiet);
    let mut signs = signs::signs(&cells);
    let bands = bands(&cells, &mut signs);
    let mut transmitters =
        Vec::from_iter(bands.into_iter().map(|band| measure(&cells, &signs, band, rate_hz)));
    carrier::centre(&mut transmitters, samples, bins, rate_hz);

    if clicks.places.len() >= FEWEST_CLICKS && clicks.share >= LEAST_CLICK_SHARE {
        transmitters.push(of_clicks(&clicks, samples.len(), rate_hz));
        fill_holes(&mut quiet, &clicks, &cells, seed);
    } else {
        quiet.copy_from_slice(samples);
    }
    if transmitters.is_empty() {
        return None;
    }
    blank(&mut quiet, &cells, &signs, seed);
    if let [only] = &mut transmitters[..] {
        let removed = samples.iter().zip(&quiet).map(|(before, after)| before - after);
        only.period_s = envelope::period(removed).map(|samples| samples / rate_hz);
    }
    Some((transmitters, quiet))
}

fn of_clicks(clicks: &Clicks, sample_count: usize, rate_hz: f64) -> Transmitter {
    let blanked = clicks.places.iter().map(Range::len).sum::<usize>() as f64;
    let [first, last] = [clicks.places[0].start, clicks.places[clicks.places.len() - 1].end];
    let times_s = Span { low: first as f64 / rate_hz, high: last as f64 / rate_hz };
    Transmitter {
        band_hz: Span::around(0.0, 0.5 * rate_hz),
        times_s,
        filled: blanked / (last - first) as f64,
        line: Line { time_s: times_s.middle(), frequency_hz: 0.0, drift_hz_per_s: 0.0 },
        drift_error_hz_per_s: rate_hz / times_s.width(),
        strength: clicks.share * rate_hz * sample_count as f64 / blanked,
        period_s: None,
        bin_hz: rate_hz / envelope::BLOCK as f64,
    }
}

/// Puts noise where the clicks were set to zero, since evenly spaced holes would be a signal too.
fn fill_holes(samples: &mut [Complex32], clicks: &Clicks, cells: &Cells, seed: u64) {
    let mut random = Random::new(!seed);
    let live_share =
        1.0 - clicks.places.iter().map(Range::len).sum::<usize>() as f32 / samples.len() as f32;
    let noise = math::mean(&cells.noise) / live_share;
    for place in &clicks.places {
        let amplitude =
            (noise * cells.gains[(place.start / cells.bins).min(cells.rows - 1)]).sqrt();
        samples[place.clone()].fill_with(|| random.noise() * amplitude);
    }
}

/// The bins of each transmitter. Signs that belong to none are cleared.
fn bands(cells: &Cells, signs: &mut [Sign]) -> Vec<Range<usize>> {
    for band in marked_bands(cells, signs) {
        let strongest = |row: &[Sign]| {
            row[band.clone()].iter().fold(Sign::None, |a, &b| if b > a { b } else { a })
        };
        let by_row = Vec::from_iter(signs.chunks(cells.bins).map(strongest));
        let spells = runs(by_row.iter().map(|&sign| sign != Sign::None), 0).len();
        if spells < FEWEST_SPELLS && !by_row.contains(&Sign::Spread) {
            signs.chunks_mut(cells.bins).for_each(|row| row[band.clone()].fill(Sign::None));
        } else if spells >= MANY_SPELLS && band.len() <= NARROW_BINS {
            signs.chunks_mut(cells.bins).for_each(|row| row[band.clone()].fill(Sign::Loud));
        }
    }
    for (row, &gain) in signs.chunks_mut(cells.bins).zip(&cells.gains) {
        if gain > FLOODING_GAIN * cells.quiet_gain
            && row.iter().filter(|&&sign| sign == Sign::Spread).count() > cells.bins / 8
        {
            row.fill(Sign::Spread);
        }
    }
    // A steady hump beside a transmitter is its carrier or its core, and is blanked throughout. Blanking it
    // only at times would turn it into a keyed signal.
    let bands = marked_bands(cells, signs);
    for hump in signs::humps(cells) {
        if bands
            .iter()
            .any(|band| band.start <= hump.end + EDGE_BINS && hump.start <= band.end + EDGE_BINS)
        {
            signs.chunks_mut(cells.bins).for_each(|row| row[hump.clone()].fill(Sign::Spread));
        }
    }
    marked_bands(cells, signs)
}

fn marked_bands(cells: &Cells, signs: &[Sign]) -> Vec<Range<usize>> {
    let mut is_marked = vec![false; cells.bins];
    for row in signs.chunks(cells.bins) {
        is_marked.iter_mut().zip(row).for_each(|(mark, &sign)| *mark |= sign != Sign::None);
    }
    runs(is_marked.into_iter(), NEAR_BINS)
}

fn measure(cells: &Cells, signs: &[Sign], band: Range<usize>, rate_hz: f64) -> Transmitter {
    let bin_hz = rate_hz / cells.bins as f64;
    let hz = |bin: f64| (bin - 0.5 * cells.bins as f64) * bin_hz;
    let mut points = Vec::new();
    let mut marked = 0;
    for (row, signs) in signs.chunks(cells.bins).enumerate() {
        let on = Vec::from_iter(band.clone().filter(|&bin| signs[bin] != Sign::None));
        let powers = cells.powers(row, 0..cells.bins);
        let gain = if on.len() == cells.bins { cells.gains[row] / cells.quiet_gain } else { 1.0 };
        let rise = |&bin: &usize| f64::from(gain * powers[bin] / cells.noise[bin]) - 1.0;
        let weight = on.iter().map(rise).sum::<f64>();
        marked += on.len();
        if !on.is_empty() {
            let middle = on.iter().map(|bin| rise(bin) * *bin as f64).sum::<f64>() / weight;
            let frequency_hz = hz(if weight > 1.0 {
                middle.clamp(band.start as f64, band.end as f64)
            } else {
                on[0] as f64
            });
            let time_s = (row as f64 + 0.5) / bin_hz;
            points.push(Point { time_s, frequency_hz, weight: weight.max(1.0), drift: None });
        }
    }
    let times_s =
        Span { low: points[0].time_s, high: points[points.len() - 1].time_s }.widened(0.5 / bin_hz);
    let edges_hz = Span { low: hz(band.start as f64), high: hz(band.end as f64) };
    let band_hz =
        edges_hz.widened(EDGE_BINS as f64 * bin_hz).within(Span::around(0.0, 0.5 * rate_hz));
    let total = points.iter().map(|point| point.weight).sum::<f64>();
    let mut line = Line::through(points.iter().copied());
    let rows = (times_s.low * bin_hz).round() as usize..(times_s.high * bin_hz).round() as usize;
    let near = band.start.saturating_sub(EDGE_BINS)..cells.bins.min(band.end + EDGE_BINS);
    let (moved_bins, error_bins) = drift::moved_bins(cells, rows, near);
    line.drift_hz_per_s = moved_bins * bin_hz / times_s.width();
    Transmitter {
        band_hz,
        times_s,
        filled: marked as f64 / (edges_hz.width() * times_s.width()),
        line,
        drift_error_hz_per_s: error_bins * bin_hz / times_s.width(),
        // Each row counts by its own power, so that the quiet ones at the edges of a spell do not.
        strength: bin_hz * points.iter().map(|point| point.weight.powi(2)).sum::<f64>() / total,
        period_s: None,
        bin_hz,
    }
}

/// Replaces the cells that have a sign, those just before and after them, and whatever is loud
/// beside those, such as the click of a key.
fn blank(samples: &mut [Complex32], cells: &Cells, signs: &[Sign], seed: u64) {
    let Cells { rows, bins, .. } = *cells;
    replace_with_noise(samples, bins, seed, |frame, powers| {
        let near = (frame / 2).saturating_sub(2 - frame % 2).min(rows - 1)..rows.min(frame / 2 + 2);
        let has_sign = |bin: usize| near.clone().any(|row| signs[row * bins + bin] != Sign::None);
        let bands = runs((0..bins).map(has_sign), 0);
        let gain = match bands.first().is_some_and(|band| band.len() == bins) {
            true => cells.quiet_gain,
            false => math::mean(&cells.gains[near.clone()]),
        };
        // The spectrogram's bins start in the middle of the band.
        let place = |bin: usize| (bin + bins / 2) % bins;
        let is_quiet = |edge: Range<usize>| {
            let rises = edge.map(|bin| powers[place(bin)] / (gain * cells.noise[bin]));
            rises.sum::<f32>() < 2.0 * EDGE_BINS as f32
        };
        let mut levels = vec![None; bins];
        for band in bands {
            let start = (EDGE_BINS..=band.start).rev().find(|&end| is_quiet(end - EDGE_BINS..end));
            let end =
                (band.end..=bins - EDGE_BINS).find(|&start| is_quiet(start..start + EDGE_BINS));
            for bin in
                start.map_or(0, |bin| bin - EDGE_BINS)..end.map_or(bins, |bin| bin + EDGE_BINS)
            {
                levels[place(bin)] = Some(gain * cells.noise[bin]);
            }
        }
        levels
    });
}
