//! One thread's tables and buffers, and its screening of a whole pair.

use super::super::{Proceed, Stage, StageTimes};
use super::autocorr::Autocorr;
use super::gaussian::{Demands, Gaussians};
use super::pulse::Pulses;
use super::samples::Samples;
use super::segment::Segment;
use super::simd::{Vector, prefetch, vectorised};
use super::sites::{Sites, Strip};
use super::spectra::Spectra;
use crate::error::Result;
use crate::search::Job;
use crate::signal::Kind;

/// About how many vectors of powers are turned into series at a time.
const BLOCK: usize = 256;

pub struct Worker<'a, V: Vector> {
    job: &'a Job,
    /// The tables of the last FFT length. A batch is sorted, so that the length seldom changes.
    tables: Option<Tables<'a, V>>,
    gaussians: Option<Gaussians<'a, V>>,
    /// A row of powers for each spectrum.
    powers: Vec<V>,
    /// The columns of a few strips.
    series: Vec<V>,
    pub times: StageTimes,
}

struct Tables<'a, V: Vector> {
    length: u8,
    spectra: Spectra<V>,
    autocorr: Option<Autocorr<V>>,
    pulses: Option<Pulses<'a, V>>,
}

impl<'a, V: Vector> Worker<'a, V> {
    pub fn new(job: &'a Job) -> Self {
        let gaussians = job.plan.gaussian.as_ref().map(Gaussians::new);
        Self {
            job,
            tables: None,
            gaussians,
            powers: Vec::new(),
            series: Vec::new(),
            times: StageTimes::default(),
        }
    }

    pub fn screen(
        &mut self,
        samples: &Samples<V>,
        demands: Option<Demands>,
        sites: &mut Sites,
        proceed: Proceed,
    ) -> Result<()> {
        let (job, pair) = (self.job, self.job.plan.pairs[sites.pair]);
        let (length, runs) = (job.plan.length(pair), |kind| pair.searches.has(kind));
        self.tables.take_if(|tables| tables.length != pair.length);
        let tables = self.tables.get_or_insert_with(|| Tables {
            length: pair.length,
            spectra: Spectra::new(length.fft_len),
            autocorr: length.searches.has(Kind::Autocorr).then(|| Autocorr::new(length.fft_len)),
            pulses: length.folds.as_ref().map(|folds| Pulses::new(folds, length.segments().len)),
        });

        let strips = length.fft_len.div_ceil(V::LANES);
        // A gap between the rows spreads a column over the cache's sets.
        let gap = if length.fft_len >= 256 { 16 / V::LANES } else { 0 };
        let pitch = if pair.searches.follow_bins() { strips + gap } else { 0 };
        grow(&mut self.powers, pitch * length.spectra + strips);
        let start = std::time::Instant::now();
        let before = self.times[Stage::Autocorrs];
        tables.spectra.set_chirp(job.plan.chirp(pair));
        for (spectrum, mean) in job.spectrum_means[usize::from(pair.length)].iter().enumerate() {
            let powers = &mut self.powers[spectrum * pitch..];
            let summary = tables.spectra.powers(samples, spectrum, powers);
            sites.receipt.energy += f64::from(summary.total) / length.fft_len as f64;
            sites.loudest = sites.loudest.max(summary.total);
            if runs(Kind::Spike) {
                sites.peak(Kind::Spike, spectrum, summary.highest / mean);
            }
            if let Some(autocorr) = &mut tables.autocorr {
                let score = self.times.measure(Stage::Autocorrs, || {
                    autocorr.score(powers, |strip| tables.spectra.first_bin(strip))
                });
                sites.peak(Kind::Autocorr, spectrum, score);
            }
        }
        let autocorrs = self.times[Stage::Autocorrs] - before;
        self.times[Stage::Spectra] += start.elapsed() - autocorrs;
        if !pair.searches.follow_bins() {
            return Ok(());
        }

        let mut pulses = tables.pulses.as_mut().filter(|_| runs(Kind::Pulse));
        pulses.iter_mut().for_each(|pulses| pulses.start());
        let per_block = (BLOCK / length.spectra).clamp(1, strips);
        grow(&mut self.series, per_block * length.spectra);
        let mut segments = Vec::new();
        for first in (0..strips).step_by(per_block) {
            let series = &mut self.series[..per_block.min(strips - first) * length.spectra];
            self.times.measure(Stage::Spectra, || {
                gather(&self.powers[first..], pitch, length.spectra, series)
            });
            let columns = || {
                (first..)
                    .map(|strip| Strip::new::<V>(tables.spectra.first_bin(strip), length.fft_len))
                    .zip(series.chunks(length.spectra))
            };
            if let (true, Some(gaussians), Some(demands)) =
                (runs(Kind::Gaussian), &mut self.gaussians, demands)
            {
                self.times.measure(Stage::Gaussians, || {
                    columns()
                        .for_each(|(strip, powers)| gaussians.screen(strip, powers, demands, sites))
                });
            }
            if !(runs(Kind::Triplet) || runs(Kind::Pulse)) {
                continue;
            }
            segments.clear();
            self.times.measure(Stage::Triplets, || {
                let (sites, segments) = (&mut *sites, &mut segments);
                vectorised!(V, {
                    for (strip, powers) in columns() {
                        for number in 0..length.segments().count {
                            let segment = Segment::new(
                                strip,
                                number,
                                &powers[length.segments().spectra(number)],
                            );
                            if runs(Kind::Triplet) {
                                segment
                                    .screen_triplets(job.plan.report_floor[Kind::Triplet], sites);
                            }
                            segments.push((segment.mean, segment.highest));
                        }
                    }
                })
            });
            if let Some(pulses) = &mut pulses {
                self.times.measure(Stage::Pulses, || {
                    let mut means = segments.iter();
                    for (strip, powers) in columns() {
                        for (number, &(mean, highest)) in
                            (0..length.segments().count).zip(&mut means)
                        {
                            let powers = &powers[length.segments().spectra(number)];
                            pulses.screen(
                                &Segment { strip, number, powers, mean, highest },
                                sites,
                                proceed,
                            )?;
                        }
                    }
                    Ok::<_, crate::Error>(())
                })?;
            }
        }
        pulses.map_or(Ok(()), |pulses| {
            self.times.measure(Stage::Pulses, || pulses.finish(sites, proceed))
        })
    }
}

fn grow<V: Vector>(buffer: &mut Vec<V>, len: usize) {
    if buffer.len() < len {
        *buffer = vec![V::zero(); len];
    }
}

/// Copies the first columns of a matrix, each to a run of `series`, and asks for the next ones.
fn gather<V: Vector>(matrix: &[V], pitch: usize, rows: usize, series: &mut [V]) {
    vectorised!(V, {
        let ahead = series.len() / rows;
        for (column, series) in series.chunks_exact_mut(rows).enumerate() {
            for (row, power) in series.iter_mut().enumerate() {
                prefetch(matrix.as_ptr().wrapping_add(row * pitch + column + ahead));
                *power = matrix[row * pitch + column];
            }
        }
    })
}
