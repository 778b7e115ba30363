//! The card's own timing of each launch, for benchmarks.

use std::collections::BTreeMap;
use std::time::Duration;

use cudarc::driver::CudaEvent;

use super::kernels::Kernel;
use crate::error::Result;
use crate::multibeam::screen::{Stage, StageTimes};

/// What a launch's time counts toward.
#[derive(Clone, Copy)]
pub struct Label {
    pub stage: Stage,
    pub fft_len: usize,
}

#[derive(Default)]
pub struct Stopwatch {
    running: Vec<(Label, Kernel, (CudaEvent, CudaEvent))>,
    by_kernel: BTreeMap<(usize, Kernel), Total>,
}

#[derive(Default)]
struct Total {
    launches: usize,
    time: Duration,
    longest: Duration,
}

impl Stopwatch {
    pub fn follow(&mut self, label: Label, kernel: Kernel, events: (CudaEvent, CudaEvent)) {
        self.running.push((label, kernel, events));
    }

    /// The time of the launches since the last call.
    pub fn lap(&mut self) -> Result<StageTimes> {
        let mut times = StageTimes::default();
        for (Label { stage, fft_len }, kernel, (start, end)) in self.running.drain(..) {
            let time = Duration::from_secs_f32(start.elapsed_ms(&end)?.max(0.0) / 1000.0);
            times[stage] += time;
            let total = self.by_kernel.entry((fft_len, kernel)).or_default();
            total.launches += 1;
            total.time += time;
            total.longest = total.longest.max(time);
        }
        Ok(times)
    }

    /// Logs and forgets the time of each kernel at each length.
    pub fn log_profile(&mut self) {
        for ((fft_len, kernel), Total { launches, time, longest }) in
            std::mem::take(&mut self.by_kernel)
        {
            let (kernel, ms) = (kernel.to_string(), time.as_secs_f64() * 1e3);
            tracing::debug!(
                "{fft_len:>7} {kernel:<17}{ms:>7.1} ms in {launches:>5} launches, longest {longest:.0?}"
            );
        }
    }
}
