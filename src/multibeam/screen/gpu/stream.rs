//! A queue of chunks with its scratch space, and the card's own timing of its launches.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::compute::gpu::{Argument, Buffer, Gpu, Launch, Queue};
use crate::error::Result;
use crate::multibeam::screen::{Stage, StageTimes};

/// A queue of chunks, which use the same scratch space one after another. It outlasts a job.
pub struct Stream {
    pub queue: Box<dyn Queue>,
    pub scratch: Buffer,
    stopwatch: Option<Stopwatch>,
}

/// An FFT length and a kernel's name.
type Label = (usize, String);

#[derive(Default)]
struct Stopwatch {
    running: Vec<(Stage, Label)>,
    totals: BTreeMap<Label, Total>,
}

#[derive(Default)]
struct Total {
    launches: usize,
    time: Duration,
    longest: Duration,
}

impl Stream {
    pub fn new(gpu: &dyn Gpu) -> Result<Self> {
        Ok(Self {
            queue: gpu.queue()?,
            scratch: gpu.allocate(0)?,
            stopwatch: gpu.resources().time_launches.then(Stopwatch::default),
        })
    }

    /// Queues a kernel, whose time counts toward a stage and an FFT length.
    ///
    /// # Safety
    /// As for [`Queue::launch`].
    pub unsafe fn launch(
        &mut self,
        stage: Stage,
        fft_len: usize,
        launch: &Launch,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.queue.launch(launch, arguments) }?;
        if let Some(stopwatch) = &mut self.stopwatch {
            stopwatch.running.push((stage, (fft_len, launch.kernel.to_owned())));
        }
        Ok(())
    }

    /// Waits for each, even if another has failed.
    pub fn wait_for_all(streams: &mut [Self]) -> Result<()> {
        let waited = Vec::from_iter(streams.iter_mut().map(|stream| stream.queue.wait()));
        waited.into_iter().collect()
    }

    /// The time of the launches since the last call, if the device times them.
    pub fn lap(&mut self) -> Result<StageTimes> {
        let mut times = StageTimes::default();
        let Some(Stopwatch { running, totals }) = &mut self.stopwatch else { return Ok(times) };
        for ((stage, label), time) in running.drain(..).zip(self.queue.launch_times()?) {
            times[stage] += time;
            let total = totals.entry(label).or_default();
            total.launches += 1;
            total.time += time;
            total.longest = total.longest.max(time);
        }
        Ok(times)
    }

    /// Logs and forgets the time of each kernel at each length.
    pub fn log_times(&mut self) {
        let Some(stopwatch) = &mut self.stopwatch else { return };
        for ((fft_len, kernel), total) in std::mem::take(&mut stopwatch.totals) {
            let Total { launches, time, longest } = total;
            let ms = time.as_secs_f64() * 1e3;
            tracing::debug!(
                "{fft_len:>7} {kernel:<21}{ms:>7.1} ms in {launches:>5} launches, longest {longest:.0?}"
            );
        }
    }
}
