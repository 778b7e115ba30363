//! Cutting voltages into rows, and removing the dispersion within each.
//!
//! One long transform of a channel, times a chirp, gives all its rows by short inverse transforms.
//! A stage with one group needs nothing else. For a stage with many, that is done at the DM of a
//! batch, and each group's small remainder is removed in blocks that stay in the cache.

use std::ops::Range;

use rayon::prelude::*;

use super::chirp::Chirp;
use super::rows::Rows;
use crate::compute::fft::{Floats, Planar};
use crate::compute::simd::{Tier, prefetch};
use crate::dispersed::plan::{BLOCK, BLOCK_MARGIN, Band, HOP, Stage};
use crate::dispersed::prepare::Stream;
use crate::math::{Span, round_half_up};

/// A piece's voltages, as one stage takes them.
#[derive(Clone, Copy)]
pub struct Coherent<'a> {
    pub band: &'a Band,
    pub stage: &'a Stage,
    /// Each channel's polarisations in turn.
    pub streams: &'a [Stream],
    pub tier: Tier,
}

/// The whole samples of a delay, and what is left.
pub fn split(delay: f64) -> (i64, f64) {
    (round_half_up(delay) as i64, delay - round_half_up(delay))
}

/// Some consecutive blocks of one channel. Each block has a part for each row.
struct Blocks {
    len: usize,
    margin: usize,
    first: i64,
    blocks: Vec<Floats>,
}

impl Blocks {
    /// Gives `take` the samples of one part that lie in a range, a stretch at a time, in order.
    fn visit(&self, part: usize, samples: Range<i64>, mut take: impl FnMut(&[f32])) {
        let hop = (self.len - 2 * self.margin) as i64;
        let mut next = samples.start;
        while next < samples.end {
            let block = &self.blocks[(next.div_euclid(hop) - self.first) as usize];
            let count = (hop - next.rem_euclid(hop)).min(samples.end - next);
            let start = part * self.len + self.margin + next.rem_euclid(hop) as usize;
            take(&block[start..][..count as usize]);
            next += count;
        }
    }

    fn copy(&self, part: usize, first: i64, samples: &mut [f32]) {
        let mut done = 0;
        self.visit(part, first..first + samples.len() as i64, |stretch| {
            samples[done..][..stretch.len()].copy_from_slice(stretch);
            done += stretch.len();
        });
    }
}

/// What [`Coherent::cut`] makes of the rows.
#[derive(Clone, Copy)]
enum Output {
    /// One part a row: the powers of all polarisations, advanced by the fraction of the row's delay.
    Powers,
    /// Two parts a row: the real and the imaginary voltages of one polarisation.
    Voltages { polarisation: usize },
}

impl Coherent<'_> {
    fn rows_of(&self, channel: usize) -> Range<usize> {
        channel * self.stage.cuts..(channel + 1) * self.stage.cuts
    }

    /// The blocks that hold some samples of a channel's rows, dedispersed at `dm`, by overlap-save.
    fn cut(&self, channel: usize, dm: f64, samples: Range<i64>, output: Output) -> Blocks {
        let Self { band, stage, tier, .. } = *self;
        let (len, margin) = stage.block_and_margin(band, dm);
        let hop = (len - 2 * margin) as i64;
        let whole = len * stage.cuts;
        let streams = &self.streams[channel * band.polarisations..][..band.polarisations];
        let (streams, parts) = match output {
            Output::Powers => (streams, 1),
            Output::Voltages { polarisation } => (&streams[polarisation..=polarisation], 2),
        };

        let mut chirps = Floats::zeros(2 * whole);
        chirps.par_chunks_mut(2 * len).zip(self.rows_of(channel)).for_each(|(factors, row)| {
            let advance = if parts == 1 { split(stage.delay(band, row, dm)).1 } else { 0.0 };
            let scale = (whole as f32 * len as f32).sqrt().recip();
            Chirp::new(stage.rows_hz[row], stage.row_hz, len)
                .fill(dm, advance, scale, factors, tier);
        });

        let [long, short] = [whole, len].map(|len| Planar::new(len, tier));
        let buffers = || [2 * whole, 2 * whole, 2 * len, len].map(Floats::zeros);
        let numbers = samples.start.div_euclid(hop)..(samples.end - 1).div_euclid(hop) + 1;
        let first = numbers.start;
        let blocks = numbers.into_par_iter().map_init(buffers, |buffers, number| {
            let [planar, spectrum, row_spectrum, powers] = buffers.each_mut().map(|b| &mut b[..]);
            let mut block = Floats::zeros(parts * whole);
            for (polarisation, stream) in streams.iter().enumerate() {
                stream.read((number * hop - margin as i64) * stage.cuts as i64, planar, tier);
                long.forward(planar, spectrum);
                let rows = block.chunks_mut(parts * len).zip(chirps.chunks(2 * len));
                for (cut, (row, chirp)) in rows.enumerate() {
                    // The row's upper half comes first, as it does in a transform of its own.
                    let middle = whole + whole / 2 - cut * len - len / 2;
                    for (index, half) in row_spectrum.chunks_mut(len / 2).enumerate() {
                        let start = index / 2 * whole + (middle - index % 2 * len / 2) % whole;
                        half.copy_from_slice(&spectrum[start..][..len / 2]);
                    }
                    if polarisation == 0 {
                        short.inverse(row_spectrum, chirp, row);
                    } else {
                        short.inverse(row_spectrum, chirp, powers);
                        row.iter_mut().zip(&*powers).for_each(|(sum, power)| *sum += power);
                    }
                }
            }
            block
        });
        Blocks { len, margin, first, blocks: blocks.collect() }
    }

    /// Some bins of every row at one DM, all on the clock of the top of the band.
    pub fn rows(&self, dm: f64, bins: Range<i64>) -> Rows {
        let Self { band, stage, tier, .. } = *self;
        let per_bin = (1 << stage.level) / stage.cuts;
        let samples_of = |row: usize| {
            let (delay, _) = split(stage.delay(band, row, dm));
            bins.start * per_bin as i64 + delay..bins.end * per_bin as i64 + delay
        };
        let rows = (0..band.centres_hz.len()).into_par_iter().flat_map(|channel| {
            let rows = self.rows_of(channel);
            let [top, bottom] = [rows.start, rows.end - 1].map(samples_of);
            let samples = top.start.min(bottom.start)..top.end.max(bottom.end);
            let blocks = self.cut(channel, dm, samples, Output::Powers);
            let binned = rows.into_par_iter().map(|row| {
                let mut sums = vec![0.0; (bins.end - bins.start) as usize];
                let per_chunk = (1usize << 13).div_ceil(per_bin);
                let chunks = sums.par_chunks_mut(per_chunk).enumerate().with_min_len(16);
                chunks.for_each_init(Vec::new, |powers, (chunk, sums)| {
                    powers.resize(sums.len() * per_bin, 0.0);
                    let first = samples_of(row).start + (chunk * per_chunk * per_bin) as i64;
                    blocks.copy(row % stage.cuts, first, powers);
                    tier.vectorise(
                        #[inline(always)]
                        || bin(powers, band.polarisations as f32, sums),
                    );
                });
                sums
            });
            binned.collect::<Vec<_>>()
        });
        Rows::of_floats(bins.start, rows.collect())
    }

    /// The spectra from which [`Spectra::rows`] gives some bins at any DM in `dms`.
    pub fn spectra(&self, batch_dm: f64, dms: Span, bins: Range<i64>) -> Spectra<'_> {
        let Self { band, stage, tier, .. } = *self;
        let blocks_of = |row: usize| {
            let [a, b] = [dms.low, dms.high].map(|dm| split(stage.delay(band, row, dm)).0);
            let [first, last] = [bins.start + a.min(b), bins.end - 1 + a.max(b)];
            first.div_euclid(HOP as i64)..last.div_euclid(HOP as i64) + 1
        };
        let wanted = Vec::from_iter((0..stage.rows_hz.len()).map(blocks_of));
        let blocks =
            wanted.iter().map(|blocks| blocks.end - blocks.start).max().unwrap_or(0) as usize;
        let per_row = band.polarisations * blocks * 2 * BLOCK;
        let mut values = Floats::zeros(wanted.len() * per_row);
        let fft = Planar::new(BLOCK, tier);
        values.par_chunks_mut(stage.cuts * per_row).enumerate().for_each(|(channel, values)| {
            let wanted = &wanted[self.rows_of(channel)];
            let first = wanted.iter().map(|blocks| blocks.start).min().unwrap_or(0) * HOP as i64;
            let end = wanted.iter().map(|blocks| blocks.end).max().unwrap_or(0) * HOP as i64;
            let samples = first - BLOCK_MARGIN as i64..end + BLOCK_MARGIN as i64;
            for polarisation in 0..band.polarisations {
                let cut =
                    self.cut(channel, batch_dm, samples.clone(), Output::Voltages { polarisation });
                values.par_chunks_mut(per_row).zip(wanted).enumerate().for_each(
                    |(row, (values, wanted))| {
                        let spectra =
                            values[polarisation * blocks * 2 * BLOCK..].chunks_mut(2 * BLOCK);
                        let mut planar = Floats::zeros(2 * BLOCK);
                        for (block, spectrum) in wanted.clone().zip(spectra) {
                            for (part, samples) in planar.chunks_mut(BLOCK).enumerate() {
                                cut.copy(
                                    2 * row + part,
                                    block * HOP as i64 - BLOCK_MARGIN as i64,
                                    samples,
                                );
                            }
                            fft.forward(&planar, spectrum);
                        }
                    },
                );
            }
        });
        let chirps =
            stage.rows_hz.par_iter().map(|&hz| Chirp::new(hz, stage.row_hz, BLOCK)).collect();
        let first_blocks = wanted.iter().map(|blocks| blocks.start).collect();
        Spectra { coherent: self, batch_dm, chirps, first_blocks, blocks, values, fft }
    }
}

/// Sums the excess of `powers` over `mean` in bins, in an order that vectors can keep.
#[inline(always)]
fn bin(powers: &[f32], mean: f32, sums: &mut [f32]) {
    let per_bin = powers.len() / sums.len();
    match per_bin {
        1 => sums.iter_mut().zip(powers).for_each(|(sum, power)| *sum = power - mean),
        2 => bin_by::<2>(powers, 2, mean, sums),
        4 => bin_by::<4>(powers, 4, mean, sums),
        _ => bin_by::<8>(powers, per_bin, mean, sums),
    }
}

#[inline(always)]
fn bin_by<const LANES: usize>(powers: &[f32], per_bin: usize, mean: f32, sums: &mut [f32]) {
    for (sum, powers) in sums.iter_mut().zip(powers.chunks_exact(per_bin)) {
        let mut lanes = [0.0; LANES];
        for powers in powers.as_chunks::<LANES>().0 {
            (0..LANES).for_each(|lane| lanes[lane] += powers[lane] - mean);
        }
        *sum = lanes.iter().sum();
    }
}

/// The transforms of overlapping blocks of every row, dedispersed at the DM of a batch.
///
/// In a stage with many groups, a bin is one sample of a row.
pub struct Spectra<'a> {
    coherent: &'a Coherent<'a>,
    pub batch_dm: f64,
    /// One for each row.
    pub chirps: Vec<Chirp>,
    /// For each row, the number of its first block. Block n gives the samples from n·[`HOP`] on.
    pub first_blocks: Vec<i64>,
    /// The blocks that each row has room for.
    pub blocks: usize,
    /// Planar spectra, by row, polarisation and block.
    pub values: Floats,
    fft: Planar,
}

impl Spectra<'_> {
    /// Sets `rows` to some bins of every row at one DM, all on the clock of the top of the band.
    pub fn rows(&self, dm: f64, bins: Range<i64>, rows: &mut Rows) {
        let Coherent { band, stage, tier, .. } = *self.coherent;
        let mut floats = std::mem::take(rows).into_floats();
        floats.resize(stage.rows_hz.len(), Vec::new());
        let buffers = || [2 * BLOCK, BLOCK].map(Floats::zeros);
        floats.par_iter_mut().enumerate().for_each_init(buffers, |buffers, (row, sums)| {
            let [chirp, powers] = buffers.each_mut().map(|buffer| &mut buffer[..]);
            let (delay, advance) = split(stage.delay(band, row, dm));
            self.chirps[row].fill(dm - self.batch_dm, advance, 1.0 / BLOCK as f32, chirp, tier);
            sums.resize((bins.end - bins.start) as usize, 0.0);
            let mut next = bins.start + delay - self.first_blocks[row] * HOP as i64;
            let mut sums = &mut sums[..];
            while !sums.is_empty() {
                let [block, skipped] = [next as usize / HOP, next as usize % HOP];
                let (these, rest) = sums.split_at_mut(sums.len().min(HOP - skipped));
                for polarisation in 0..band.polarisations {
                    let place = (row * band.polarisations + polarisation) * self.blocks + block;
                    // The next block comes from memory while this one is transformed.
                    let next = self.values.as_ptr().wrapping_add((place + 1) * 2 * BLOCK);
                    prefetch(next.cast::<[f32; 2 * BLOCK]>());
                    self.fft.inverse(&self.values[place * 2 * BLOCK..][..2 * BLOCK], chirp, powers);
                    let pairs = these.iter_mut().zip(&powers[BLOCK_MARGIN + skipped..]);
                    tier.vectorise(
                        #[inline(always)]
                        || match polarisation {
                            0 => pairs.for_each(|(sum, power)| *sum = power - 1.0),
                            _ => pairs.for_each(|(sum, power)| *sum += power - 1.0),
                        },
                    );
                }
                next += these.len() as i64;
                sums = rest;
            }
        });
        *rows = Rows::of_floats(bins.start, floats);
    }
}
