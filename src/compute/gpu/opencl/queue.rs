//! An OpenCL command queue.

use std::collections::HashMap;
use std::ptr::null;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use opencl3::command_queue as cl;
use opencl3::event::{
    CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END,
    CL_PROFILING_COMMAND_START, get_event_info, get_event_profiling_info, release_event,
};
use opencl3::kernel::set_kernel_arg;
use opencl3::types::{CL_BLOCKING, cl_event, cl_kernel, cl_mem};

use super::card::OpenclCard;
use super::context::Context;
use super::driver::{Handle, Status, reported};
use super::memory::Memory;
use super::pinned::Pinned;
use crate::compute::gpu::{Argument, Buffer, LAUNCHES_BETWEEN_WAITS, Launch, Queue, Value};
use crate::error::{ErrorKind, Result};

/// Between two looks at an event, the thread sleeps for a share of the time that it has waited.
const NAPS_IN_A_WAIT: u32 = 32;
const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(2);

pub struct CommandQueue {
    /// By program, and then by name.
    kernels: HashMap<&'static str, HashMap<String, Handle>>,
    /// The event of the last command, unless it is known to have ended.
    last: Option<Arc<Handle>>,
    /// The buffers of work that may not have ended, whose memory no other queue may be given yet.
    in_use: Vec<Buffer>,
    launches: usize,
    milestone: Option<Arc<Handle>>,
    /// The event of each launch, if they are timed.
    timed: Option<Vec<Arc<Handle>>>,
    handle: Arc<Handle>,
    context: Arc<Context>,
}

/// A new queue of the driver's, in the context of a card.
pub fn create(context: &Handle, card: &OpenclCard, time_launches: bool) -> Result<Arc<Handle>> {
    let properties = if time_launches { cl::CL_QUEUE_PROFILING_ENABLE } else { 0 };
    // SAFETY: the device is the context's.
    let made = unsafe { cl::create_command_queue(context.raw, card.ids.device, properties) };
    Handle::new(made, cl::release_command_queue).map(Arc::new)
}

impl CommandQueue {
    pub fn new(context: &Arc<Context>, time_launches: bool) -> Result<Self> {
        let handle = match &context.only_queue {
            Some(handle) => Arc::clone(handle),
            None => create(&context.handle, &context.card, time_launches)?,
        };
        Ok(Self {
            kernels: HashMap::new(),
            last: None,
            in_use: Vec::new(),
            launches: 0,
            milestone: None,
            timed: time_launches.then(Vec::new),
            handle,
            context: Arc::clone(context),
        })
    }

    fn kernel(&mut self, launch: &Launch) -> Result<cl_kernel> {
        let kernels = self.kernels.entry(launch.program.name).or_default();
        if !kernels.contains_key(launch.kernel) {
            kernels.insert(launch.kernel.to_owned(), self.context.kernel(launch)?);
        }
        Ok(kernels[launch.kernel].raw)
    }

    /// Takes note of a command that has been queued.
    fn follow(&mut self, event: Status<cl_event>) -> Result<Arc<Handle>> {
        let event = Arc::new(Handle::new(event, release_event)?);
        Ok(Arc::clone(self.last.insert(event)))
    }

    /// The drivers' own ways to wait keep a core busy, NVIDIA's at least.
    fn sleep_until(&self, event: &Handle) -> Result<()> {
        cl::flush(self.handle.raw).map_err(reported)?;
        let start = Instant::now();
        loop {
            let state = get_event_info(event.raw, CL_EVENT_COMMAND_EXECUTION_STATUS);
            match state.map_err(reported)?.to_int() {
                CL_COMPLETE => return Ok(()),
                // A command that ends abnormally leaves the context in an unknown state.
                code if code < 0 => return Err(ErrorKind::DeviceLost.because(reported(code))),
                _ => thread::sleep(
                    (start.elapsed() / NAPS_IN_A_WAIT).clamp(SHORTEST_NAP, LONGEST_NAP),
                ),
            }
        }
    }
}

impl Queue for CommandQueue {
    fn write_bytes(&mut self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        let memory = *buffer.reach::<Memory>(offset, bytes.len()).raw();
        let (queue, context) = (self.handle.raw, Arc::clone(&self.context));
        self.wait()?;
        context.staging.write(
            bytes,
            || pin(&context),
            |skipped, bytes| {
                let (at, len, from) = (offset + skipped, bytes.len(), bytes.as_ptr().cast());
                if len > 0 {
                    // SAFETY: both ranges are live, and the call blocks until it has taken the bytes.
                    self.follow(unsafe {
                        cl::enqueue_write_buffer(
                            queue,
                            memory,
                            CL_BLOCKING,
                            at,
                            len,
                            from,
                            0,
                            null(),
                        )
                    })?;
                }
                self.wait()
            },
        )
    }

    fn read_bytes(&mut self, buffer: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let memory = *buffer.reach::<Memory>(offset, bytes.len()).raw();
        let (queue, context) = (self.handle.raw, Arc::clone(&self.context));
        self.wait()?;
        context.staging.read(
            bytes,
            || pin(&context),
            |skipped, bytes| {
                let (at, len, to) = (offset + skipped, bytes.len(), bytes.as_mut_ptr().cast());
                if len > 0 {
                    // SAFETY: both ranges are live, and the call blocks until the copy has ended.
                    self.follow(unsafe {
                        cl::enqueue_read_buffer(queue, memory, CL_BLOCKING, at, len, to, 0, null())
                    })?;
                }
                self.wait()
            },
        )
    }

    fn zero(&mut self, buffer: &Buffer, len: usize) -> Result<()> {
        let memory = *buffer.reach::<Memory>(0, len).raw();
        if len > 0 {
            self.in_use.push(buffer.clone());
            let queue = self.handle.raw;
            let pattern = (&raw const ZERO).cast();
            let width = if len.is_multiple_of(size_of_val(&ZERO)) { size_of_val(&ZERO) } else { 1 };
            // SAFETY: the range lies in the buffer, and is a whole number of patterns.
            self.follow(unsafe {
                cl::enqueue_fill_buffer(queue, memory, pattern, width, 0, len, 0, null())
            })?;
        }
        Ok(())
    }

    unsafe fn launch(&mut self, launch: &Launch, arguments: &[&dyn Argument]) -> Result<()> {
        let kernel = self.kernel(launch)?;
        for (index, argument) in (0..).zip(arguments) {
            let (size, place) = match argument.value() {
                Value::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Value::Buffer(buffer) => {
                    self.in_use.push(buffer.clone());
                    (
                        size_of::<cl_mem>(),
                        std::ptr::from_ref(buffer.reach::<Memory>(0, 0).raw()).cast(),
                    )
                }
            };
            // SAFETY: the driver copies `size` live bytes, and no other queue has this kernel.
            unsafe { set_kernel_arg(kernel, index, size, place) }.map_err(reported)?;
        }
        let block = [launch.block[0], launch.block[1], 1];
        let threads: [usize; 3] = std::array::from_fn(|axis| launch.grid[axis] * block[axis]);
        let queue = self.handle.raw;
        // SAFETY: the caller's promise.
        let queued = unsafe {
            let [threads, block] = [threads.as_ptr(), block.as_ptr()];
            cl::enqueue_nd_range_kernel(queue, kernel, 3, null(), threads, block, 0, null())
        };
        let event = queued.map_err(|code| self.context.refusal(launch, kernel, code))?;
        let event = self.follow(Ok(event))?;
        if let Some(timed) = &mut self.timed {
            timed.push(Arc::clone(&event));
        }

        self.launches += 1;
        if self.launches.is_multiple_of(LAUNCHES_BETWEEN_WAITS)
            && let Some(before) = self.milestone.replace(event)
        {
            self.sleep_until(&before)?;
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.last.as_ref().map_or(Ok(()), |last| self.sleep_until(last))?;
        self.last = None;
        self.in_use.clear();
        Ok(())
    }

    fn launch_times(&mut self) -> Result<Vec<Duration>> {
        self.wait()?;
        let time = |event: Arc<Handle>| {
            let ask = |name| get_event_profiling_info(event.raw, name).map_err(reported);
            let start = ask(CL_PROFILING_COMMAND_START)?.to_ulong();
            let end = ask(CL_PROFILING_COMMAND_END)?.to_ulong();
            Ok(Duration::from_nanos(end.saturating_sub(start)))
        };
        self.timed.iter_mut().flat_map(|timed| timed.drain(..)).map(time).collect()
    }
}

/// A device that is the processor itself gains nothing from pinned memory.
fn pin(context: &Context) -> Option<Pinned> {
    context.card.is_gpu.then(|| Pinned::new(&context.handle, context.card.ids.device))?
}

impl Drop for CommandQueue {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}

/// The pattern that buffers are cleared with.
static ZERO: u32 = 0;
