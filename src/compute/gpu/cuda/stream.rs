//! A CUDA stream, as a queue.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{CUevent, CUevent_flags, CUfunction, CUstream, CUstream_flags};

use super::context::Context;
use super::driver::call;
use super::memory::Memory;
use super::pinned::Pinned;
use crate::compute::gpu::{
    Argument, Buffer, LAUNCHES_BETWEEN_WAITS, Launch, Queue, Resources, Value,
};
use crate::error::Result;

pub struct Stream {
    handle: CUstream,
    resources: Resources,
    /// By program, and then by name.
    functions: HashMap<&'static str, HashMap<String, CUfunction>>,
    /// The buffers of work that may not have ended.
    in_use: Vec<Buffer>,
    launches: usize,
    milestone: Option<Event>,
    /// The start and the end of each timed launch.
    timed: Vec<[Event; 2]>,
    context: Arc<Context>,
}

// SAFETY: a stream belongs to no thread, and every method enters its context.
unsafe impl Send for Stream {}

impl Stream {
    pub fn new(context: &Arc<Context>, resources: Resources) -> Result<Self> {
        context.enter()?;
        let mut handle = null_mut();
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the pointer is to a live handle.
        unsafe { call!(cuStreamCreate(&mut handle, flags)) }?;
        Ok(Self {
            handle,
            resources,
            functions: HashMap::new(),
            in_use: Vec::new(),
            launches: 0,
            milestone: None,
            timed: Vec::new(),
            context: Arc::clone(context),
        })
    }

    fn function(&mut self, &Launch { program, kernel, .. }: &Launch) -> Result<CUfunction> {
        let functions = self.functions.entry(program.name).or_default();
        if !functions.contains_key(kernel) {
            let function = self.context.function(program, kernel, self.resources.shared_bytes)?;
            functions.insert(kernel.to_owned(), function);
        }
        Ok(functions[kernel])
    }

    /// An event that comes when the work so far has ended.
    fn mark(&self) -> Result<Event> {
        let mut handle = null_mut();
        // SAFETY: the stream is live, and so is the event once it is made.
        unsafe {
            call!(cuEventCreate(&mut handle, CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32))?;
            let event = Event(handle);
            call!(cuEventRecord(event.0, self.handle))?;
            Ok(event)
        }
    }
}

impl Queue for Stream {
    fn write_bytes(&mut self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        let to = buffer.reach::<Memory>(offset, bytes.len()).address() + offset as u64;
        self.context.enter()?;
        Arc::clone(&self.context).staging.write(bytes, Pinned::new, |skipped, bytes| {
            let (to, from) = (to + skipped as u64, bytes.as_ptr().cast());
            // SAFETY: both ranges are live until the wait.
            unsafe { call!(cuMemcpyHtoDAsync_v2(to, from, bytes.len(), self.handle)) }?;
            self.wait()
        })
    }

    fn read_bytes(&mut self, buffer: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let from = buffer.reach::<Memory>(offset, bytes.len()).address() + offset as u64;
        self.wait()?;
        Arc::clone(&self.context).staging.read(bytes, Pinned::new, |skipped, bytes| {
            let (to, from) = (bytes.as_mut_ptr().cast(), from + skipped as u64);
            // SAFETY: both ranges are live until the wait.
            unsafe { call!(cuMemcpyDtoHAsync_v2(to, from, bytes.len(), self.handle)) }?;
            // A copy to pageable memory may have ended on return, but need not have.
            self.wait()
        })
    }

    fn zero(&mut self, buffer: &Buffer, len: usize) -> Result<()> {
        let address = *buffer.reach::<Memory>(0, len).address();
        self.context.enter()?;
        self.in_use.push(buffer.clone());
        // SAFETY: the range lies in a buffer that is kept until the next wait.
        unsafe { call!(cuMemsetD8Async(address, 0, len, self.handle)) }
    }

    unsafe fn launch(&mut self, launch: &Launch, arguments: &[&dyn Argument]) -> Result<()> {
        self.context.enter()?;
        let function = self.function(launch)?;
        let place_of = |argument: &&dyn Argument| match argument.value() {
            Value::Bytes(bytes) => bytes.as_ptr() as *mut c_void,
            Value::Buffer(buffer) => {
                self.in_use.push(buffer.clone());
                std::ptr::from_ref(buffer.reach::<Memory>(0, 0).address()) as *mut c_void
            }
        };
        let mut places: Vec<_> = arguments.iter().map(place_of).collect();
        let [x, y, z] = launch.grid.map(|blocks| blocks as u32);
        let [width, height] = launch.block.map(|threads| threads as u32);
        let shared = launch.shared_bytes as u32;
        let start = self.resources.time_launches.then(|| self.mark()).transpose()?;
        let places = places.as_mut_ptr();
        let stream = self.handle;
        // SAFETY: the caller's promise. The driver copies the arguments before it returns.
        unsafe {
            call!(cuLaunchKernel(
                function,
                x,
                y,
                z,
                width,
                height,
                1,
                shared,
                stream,
                places,
                null_mut()
            ))
        }?;
        if let Some(start) = start {
            self.timed.push([start, self.mark()?]);
        }

        self.launches += 1;
        if self.launches.is_multiple_of(LAUNCHES_BETWEEN_WAITS)
            && let Some(before) = self.milestone.replace(self.mark()?)
        {
            // SAFETY: the event is live.
            unsafe { call!(cuEventSynchronize(before.0)) }?;
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.context.enter()?;
        // SAFETY: the stream is live.
        unsafe { call!(cuStreamSynchronize(self.handle)) }?;
        self.in_use.clear();
        Ok(())
    }

    fn launch_times(&mut self) -> Result<Vec<Duration>> {
        self.wait()?;
        let time = |[start, end]: [Event; 2]| {
            let mut ms = 0.0;
            // SAFETY: both events are live, and have come.
            unsafe { call!(cuEventElapsedTime(&mut ms, start.0, end.0)) }?;
            Ok(Duration::try_from_secs_f32(ms / 1000.0).unwrap_or_default())
        };
        self.timed.drain(..).map(time).collect()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.wait();
        // SAFETY: nothing else has the stream.
        let _ = unsafe { call!(cuStreamDestroy_v2(self.handle)) };
    }
}

struct Event(CUevent);

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: nothing else has the event, and its stream still holds the context.
        let _ = unsafe { call!(cuEventDestroy_v2(self.0)) };
    }
}
