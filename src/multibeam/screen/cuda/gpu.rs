//! An open card: its kernels, its streams and the memory that outlasts a unit.

use std::sync::Arc;

use cudarc::driver::sys::CUevent_flags::{CU_EVENT_BLOCKING_SYNC, CU_EVENT_DEFAULT};
use cudarc::driver::{CudaEvent, CudaStream, DeviceRepr, LaunchArgs, LaunchConfig, PushKernelArg};

use super::Card;
use super::kernels::{Kernel, Kernels};
use super::memory::Buffer;
use super::precision::Precision;
use super::resources::Resources;
use super::stopwatch::{Label, Stopwatch};
use crate::error::Result;

/// While one stream's kernel tails off, another's fills the card.
const QUEUES: usize = 3;
/// The driver spins when a stream is full, so after this many launches the host sleeps until the
/// ones before them have ended.
const LAUNCHES_BETWEEN_WAITS: usize = 96;

pub struct Gpu {
    pub resources: Resources,
    /// Owns every buffer. The queues start after its work, and it goes on after theirs.
    pub stream: Arc<CudaStream>,
    pub queues: Vec<Queue>,
    pub stopwatch: Option<Stopwatch>,
    kernels: Kernels,
}

/// A stream of chunks, which use the same scratch space one after another.
pub struct Queue {
    pub scratch: Buffer,
    stream: Arc<CudaStream>,
    launches: usize,
    milestone: Option<CudaEvent>,
}

/// One launch, but for its arguments.
#[derive(Clone, Copy)]
pub struct Launch {
    pub kernel: Kernel,
    pub grid: [usize; 3],
    pub block: [usize; 2],
    pub shared_bytes: usize,
}

impl Launch {
    /// At least `threads` threads for each of `groups`, in blocks of `block`.
    pub fn over(kernel: Kernel, threads: usize, block: usize, groups: usize) -> Self {
        Self {
            kernel,
            grid: [threads.div_ceil(block), groups, 1],
            block: [block, 1],
            shared_bytes: 0,
        }
    }
}

/// A value that a kernel takes.
pub trait Argument {
    fn push_to<'a>(&'a self, arguments: &mut LaunchArgs<'a>);
}

impl<T: DeviceRepr> Argument for T {
    fn push_to<'a>(&'a self, arguments: &mut LaunchArgs<'a>) {
        arguments.arg(self);
    }
}

impl Gpu {
    /// With `time_stages` there is one queue, so that no two kernels overlap.
    pub fn open(card: &Card, time_stages: bool) -> Result<Self> {
        let context = card.context()?;
        // SAFETY: `with_queues` orders the streams, and nothing is freed inside it.
        unsafe { context.disable_event_tracking() };
        let (resources, stream) = (Resources::of(card, &context)?, context.new_stream()?);
        let queue = |_| {
            let scratch = Buffer::new(&stream, 0)?;
            Ok(Queue { scratch, stream: context.new_stream()?, launches: 0, milestone: None })
        };
        let queues = (0..if time_stages { 1 } else { QUEUES }).map(queue).collect::<Result<_>>()?;
        let (kernels, stopwatch) =
            (Kernels::new(&context, resources), time_stages.then(Stopwatch::default));
        Ok(Self { resources, stream, queues, stopwatch, kernels })
    }

    /// Lets `enqueue` launch kernels, and sleeps until they have ended, even if it fails.
    pub fn with_queues(&mut self, enqueue: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let ready = self.stream.record_event(None)?;
        self.queues.iter().try_for_each(|queue| queue.stream.wait(&ready))?;
        let outcome = enqueue(self);
        self.queues.iter().try_for_each(|queue| self.stream.join(&queue.stream))?;
        self.stream.synchronize()?;
        outcome
    }

    /// Puts a kernel on a queue, inside [`Self::with_queues`].
    ///
    /// # Safety
    /// The arguments are those that the kernel declares, and their addresses are of live buffers
    /// as large as it needs.
    pub unsafe fn launch(
        &mut self,
        queue: usize,
        (precision, label): (Precision, Label),
        Launch { kernel, grid, block, shared_bytes }: Launch,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        let queue = &mut self.queues[queue];
        let mut builder = queue.stream.launch_builder(self.kernels.get(kernel, precision)?);
        arguments.iter().for_each(|argument| argument.push_to(&mut builder));
        if self.stopwatch.is_some() {
            builder.record_kernel_launch(CU_EVENT_DEFAULT);
        }
        let config = LaunchConfig {
            grid_dim: grid.map(|blocks| blocks as u32).into(),
            block_dim: (block[0] as u32, block[1] as u32, 1),
            shared_mem_bytes: shared_bytes as u32,
        };
        // SAFETY: the caller's promise.
        let events = unsafe { builder.launch(config) }?;
        if let Some((stopwatch, events)) = self.stopwatch.as_mut().zip(events) {
            stopwatch.follow(label, kernel, events);
        }

        queue.launches += 1;
        if queue.launches.is_multiple_of(LAUNCHES_BETWEEN_WAITS) {
            let milestone = queue.stream.record_event(Some(CU_EVENT_BLOCKING_SYNC))?;
            queue.milestone.replace(milestone).as_ref().map(CudaEvent::synchronize).transpose()?;
        }
        Ok(())
    }
}
