//! A real device for tests, with less memory than it has or with one kernel that does nothing.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Argument, Buffer, Gpu, Launch, Queue, Resources};
use crate::error::Result;

pub struct Faulty {
    gpu: Arc<dyn Gpu>,
    resources: Resources,
    idle_kernel: &'static str,
}

impl Faulty {
    /// Never launches one kernel, whose output then stays zero.
    pub fn without(gpu: &Arc<dyn Gpu>, idle_kernel: &'static str) -> Arc<dyn Gpu> {
        Arc::new(Self { gpu: Arc::clone(gpu), resources: *gpu.resources(), idle_kernel })
    }

    /// Works rightly, but offers no more than so much memory.
    pub fn cramped(gpu: &Arc<dyn Gpu>, memory_bytes: usize) -> Arc<dyn Gpu> {
        let resources = Resources { memory_bytes, ..*gpu.resources() };
        Arc::new(Self { gpu: Arc::clone(gpu), resources, idle_kernel: "" })
    }
}

impl fmt::Display for Faulty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} without {:?}", self.gpu, self.idle_kernel)
    }
}

impl Gpu for Faulty {
    fn resources(&self) -> &Resources {
        &self.resources
    }

    /// Zeroed, since memory that is used again might still hold the right answer.
    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        let (buffer, mut queue) = (self.gpu.allocate(bytes)?, self.gpu.queue()?);
        queue.zero(&buffer, bytes)?;
        queue.wait().map(|()| buffer)
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(FaultyQueue(self.gpu.queue()?, self.idle_kernel)))
    }
}

struct FaultyQueue(Box<dyn Queue>, &'static str);

impl Queue for FaultyQueue {
    fn write_bytes(&mut self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        self.0.write_bytes(buffer, offset, bytes)
    }

    fn read_bytes(&mut self, buffer: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.0.read_bytes(buffer, offset, bytes)
    }

    fn zero(&mut self, buffer: &Buffer, len: usize) -> Result<()> {
        self.0.zero(buffer, len)
    }

    unsafe fn launch(&mut self, launch: &Launch, arguments: &[&dyn Argument]) -> Result<()> {
        // SAFETY: the caller's promise.
        if launch.kernel == self.1 { Ok(()) } else { unsafe { self.0.launch(launch, arguments) } }
    }

    fn wait(&mut self) -> Result<()> {
        self.0.wait()
    }

    fn launch_times(&mut self) -> Result<Vec<Duration>> {
        self.0.launch_times()
    }
}
