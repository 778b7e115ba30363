//! Any maker's GPU, through OpenCL 1.2. The driver is loaded at run time.

mod card;
mod context;
mod driver;
mod memory;
mod pinned;
mod queue;

use std::fmt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;

use opencl3::context::context::{CL_CONTEXT_PLATFORM, create_context, release_context};
use opencl3::device as cl;

pub use card::{OpenclCard, Vendor};

use super::spares::Spares;
use super::staging::Staging;
use super::{Buffer, Gpu, Queue, Resources, usable_memory};
use crate::error::{ErrorKind, Result};
use context::{Context, Programs};
use driver::Handle;
use memory::Memory;
use queue::CommandQueue;

struct Opencl {
    resources: Resources,
    context: Arc<Context>,
}

impl OpenclCard {
    /// Opens it, if the kernels run on it. Built kernels are kept in `cache`, or else in the user's
    /// cache folder.
    pub fn open(&self, time_launches: bool, cache: Option<&Path>) -> Result<Arc<dyn Gpu>> {
        match &self.unsupported {
            Some(cause) => Err(ErrorKind::Unavailable.because(cause).about(self)),
            None => Ok(Arc::new(Opencl::open(self, time_launches, cache)?)),
        }
    }
}

impl Opencl {
    fn open(card: &OpenclCard, time_launches: bool, cache: Option<&Path>) -> Result<Self> {
        let ask = |name| card.ids.number(name).unwrap_or(0);
        // OpenCL does not tell how much is free, so a quarter is left for the desktop.
        let free_bytes = card.memory_bytes / 4 * 3;
        let memory_bytes = usable_memory(card, free_bytes, "WATERHOLE_OPENCL_MEMORY_MIB")?;
        let resources = Resources {
            shared_bytes: ask(cl::CL_DEVICE_LOCAL_MEM_SIZE),
            memory_bytes,
            buffer_bytes: ask(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE).min(memory_bytes),
            multiprocessors: ask(cl::CL_DEVICE_MAX_COMPUTE_UNITS).max(1),
            cuda_architecture: None,
            time_launches,
        };
        let properties = [CL_CONTEXT_PLATFORM, card.ids.platform as isize, 0];
        let made = create_context(&[card.ids.device], properties.as_ptr(), None, null_mut());
        let handle = Handle::new(made, release_context)
            .map_err(|cause| ErrorKind::Unavailable.because(cause).about(card))?;
        tracing::debug!("opened {card}: {resources:?}");
        // PoCL 3.1 aborts at times, if a kernel starts on a wider grid while another queue is running it.
        let is_pocl = card.platform == "Portable Computing Language";
        let context = Context {
            only_queue: is_pocl.then(|| queue::create(&handle, card, time_launches)).transpose()?,
            card: card.clone(),
            programs: Programs::new(cache),
            spares: Spares::new(),
            staging: Staging::default(),
            handle,
        };
        Ok(Self { resources, context: Arc::new(context) })
    }
}

impl fmt::Display for Opencl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "opencl ({})", self.context.card)
    }
}

impl Gpu for Opencl {
    fn resources(&self) -> &Resources {
        &self.resources
    }

    fn allocate(&self, len: usize) -> Result<Buffer> {
        let memory = Memory::new(&self.context, len.max(4), self.resources.memory_bytes)?;
        Ok(Buffer { memory: Arc::new(memory), len })
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(CommandQueue::new(&self.context, self.resources.time_launches)?))
    }
}
