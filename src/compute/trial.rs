//! A short race between a GPU and the processor, so that `auto` passes over a GPU that is slower.

use std::time::{Duration, Instant};

use rayon::ThreadPool;
use rayon::prelude::*;

use super::gpu::{Gpu, Launch, Program, portable};
use super::simd::Tier;
use crate::error::{ErrorKind, Result};

static PROGRAM: Program = portable!("trial");

/// As in `kernels/trial.cl`.
const THREADS: usize = 256;
const ROW: usize = 4096;
const TERMS: usize = 32;
const SHIFT: usize = 33;

const ROWS: usize = 512;
/// The sums that a core keeps in its registers.
const RUN: usize = 64;
/// Each side runs for at least this long, which lets a GPU's clock rise.
const LEAST_TIME: Duration = Duration::from_millis(20);

/// Fails if the GPU's sums are wrong, or if the pool makes them faster.
pub fn require_faster(gpu: &dyn Gpu, tier: Tier, pool: &ThreadPool) -> Result<()> {
    // Small whole numbers, whose sums are exact in any order.
    let rows: Vec<f32> = (0..ROWS * ROW).map(|i| (i % 251) as f32).collect();
    let mut sums = vec![0.0; rows.len()];
    let on_cpu = time_of_one(|repeats| {
        for _ in 0..repeats {
            let pairs = rows.par_chunks(ROW).zip(sums.par_chunks_mut(ROW));
            pool.install(|| pairs.for_each(|(row, sums)| add_shifted(tier, row, sums)));
        }
        Ok(())
    })?;

    let mut queue = gpu.queue()?;
    let input = queue.upload(gpu, &rows)?;
    let output = gpu.allocate(input.len())?;
    let launch = Launch::new(&PROGRAM, "add_shifted", [ROWS, 1, 1], THREADS);
    let on_gpu = time_of_one(|repeats| {
        // SAFETY: both buffers have a row for each block.
        (0..repeats).try_for_each(|_| unsafe { queue.launch(&launch, &[&input, &output]) })?;
        queue.wait()
    })?;

    tracing::debug!("the trial took {on_gpu:.1?} on {gpu}, and {on_cpu:.1?} on the CPU");
    if queue.read::<f32>(&output, 0, sums.len())? != sums {
        Err(ErrorKind::Fault.because(format_args!("{gpu} gave wrong answers in a short trial")))
    } else if on_gpu > on_cpu {
        Err(ErrorKind::Unavailable.because(format_args!(
            "{gpu} took {:.1} times as long as the CPU in a short trial",
            on_gpu.div_duration_f64(on_cpu)
        )))
    } else {
        Ok(())
    }
}

/// The time of one repeat, after a first that builds the kernel and touches the memory.
fn time_of_one(mut run: impl FnMut(u32) -> Result<()>) -> Result<Duration> {
    run(1)?;
    let mut repeats = 1;
    loop {
        let start = Instant::now();
        run(repeats)?;
        if start.elapsed() >= LEAST_TIME {
            return Ok(start.elapsed() / repeats);
        }
        repeats *= 2;
    }
}

/// `sums[i] = Σ row[(i + term·SHIFT) mod ROW]`
fn add_shifted(tier: Tier, row: &[f32], sums: &mut [f32]) {
    let row = [row, &row[..TERMS * SHIFT]].concat();
    tier.vectorise(
        #[inline(always)]
        || {
            for (number, sums) in sums.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
                let mut run = [0.0; RUN];
                for term in 0..TERMS {
                    let terms = &row[number * RUN + term * SHIFT..][..RUN];
                    run.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                }
                *sums = run;
            }
        },
    );
}
