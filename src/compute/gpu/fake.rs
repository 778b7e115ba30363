//! A device for tests, whose memory is the host's and whose kernels are one closure.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{Argument, Buffer, Gpu, Launch, Queue, Resources};
use crate::error::{ErrorKind, Result};

type Memory = Mutex<Vec<u8>>;
type Kernels = dyn Fn(&mut dyn Queue, &Launch, &[&dyn Argument]) -> Result<()> + Send + Sync;

#[derive(Clone)]
pub struct Fake {
    pub resources: Resources,
    kernels: Arc<Kernels>,
}

impl Fake {
    /// `kernels` does each launch at once, and reads and writes buffers through the queue.
    pub fn new(
        kernels: impl Fn(&mut dyn Queue, &Launch, &[&dyn Argument]) -> Result<()>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let resources = Resources {
            shared_bytes: 32 << 10,
            memory_bytes: 1 << 30,
            buffer_bytes: 1 << 28,
            multiprocessors: 4,
            cuda_architecture: None,
            time_launches: false,
        };
        Self { resources, kernels: Arc::new(kernels) }
    }

    /// A CUDA card that is reset at its first launch.
    pub fn doomed() -> Self {
        let mut card = Self::new(|_, _, _| Err(ErrorKind::DeviceLost.because("it was reset")));
        card.resources.cuda_architecture = Some(80);
        card.resources.shared_bytes = 64 << 10;
        card
    }
}

impl fmt::Display for Fake {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("fake")
    }
}

impl Gpu for Fake {
    fn resources(&self) -> &Resources {
        &self.resources
    }

    /// The memory is soiled, as a card's may be.
    fn allocate(&self, len: usize) -> Result<Buffer> {
        Ok(Buffer { memory: Arc::new(Memory::new(vec![0xa5; len])), len })
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(self.clone()))
    }
}

impl Queue for Fake {
    fn write_bytes(&mut self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        let mut memory = buffer.reach::<Memory>(offset, bytes.len()).lock().unwrap();
        memory[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn read_bytes(&mut self, buffer: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let memory = buffer.reach::<Memory>(offset, bytes.len()).lock().unwrap();
        bytes.copy_from_slice(&memory[offset..][..bytes.len()]);
        Ok(())
    }

    fn zero(&mut self, buffer: &Buffer, len: usize) -> Result<()> {
        self.write_bytes(buffer, 0, &vec![0; len])
    }

    unsafe fn launch(&mut self, launch: &Launch, arguments: &[&dyn Argument]) -> Result<()> {
        Arc::clone(&self.kernels)(self, launch, arguments)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn launch_times(&mut self) -> Result<Vec<Duration>> {
        Ok(Vec::new())
    }
}
