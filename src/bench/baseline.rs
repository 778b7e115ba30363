//! "rustfft alone": the time to copy and transform a unit's samples once for each pair, with no
//! de-chirp, power or search. The stock app's ratio to it is known.

use std::hint::black_box;
use std::time::{Duration, Instant};

use rustfft::FftPlanner;

use crate::math::Complex32;
use crate::multibeam::exact::Job;
use crate::multibeam::plan::Pair;

/// The samples copied at a time, unless a transform is longer: few enough to stay in cache.
const PIECE: usize = 4096;
const TRIES: usize = 10;

/// The best time so far for each of a plan's lengths.
pub struct Baseline(Vec<Duration>);

impl Baseline {
    pub fn new(job: &Job) -> Self {
        Self(vec![Duration::MAX; job.plan.lengths.len()])
    }

    /// Times each length some more.
    pub fn improve(&mut self, job: &Job) {
        let mut planner = FftPlanner::new();
        for (length, best) in job.plan.lengths.iter().zip(&mut self.0) {
            let transform = planner.plan_fft_forward(length.fft_len);
            let mut buffer = vec![Complex32::ZERO; length.fft_len.max(PIECE)];
            let mut scratch = vec![Complex32::ZERO; transform.get_inplace_scratch_len()];
            for _ in 0..TRIES {
                let start = Instant::now();
                for samples in job.samples[..length.spectra * length.fft_len].chunks(buffer.len()) {
                    let piece = &mut buffer[..samples.len()];
                    piece.copy_from_slice(samples);
                    transform.process_with_scratch(black_box(piece), &mut scratch);
                }
                *best = start.elapsed().min(*best);
            }
        }
    }

    /// The time for some pairs.
    pub fn time(&self, pairs: &[Pair]) -> Duration {
        pairs.iter().map(|pair| self.0[usize::from(pair.length)]).sum()
    }
}
