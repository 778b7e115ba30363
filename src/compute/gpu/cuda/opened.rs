//! A card that has been opened for work.

use std::fmt;
use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute as Attribute;

use super::card::{self, Card};
use super::context::Context;
use super::memory::Memory;
use super::stream::Stream;
use crate::compute::gpu::{Buffer, Gpu, Queue, Resources, capped, usable_memory};
use crate::error::{ErrorKind, Result};

/// Every card lets a block have this much shared memory, and some kernels count on it.
const LEAST_SHARED_KIB: usize = 48;

impl Card {
    /// Opens it, if the kernels run on it.
    pub fn open(&self, time_launches: bool) -> Result<Arc<dyn Gpu>> {
        if !self.is_supported() {
            let (major, minor) = Self::OLDEST;
            return Err(ErrorKind::Unavailable.because(format_args!(
                "{self} is too old: compute capability {major}.{minor} or later is needed"
            )));
        }
        Ok(Arc::new(Cuda::open(self, time_launches)?))
    }
}

struct Cuda {
    card: Card,
    resources: Resources,
    context: Arc<Context>,
}

impl Cuda {
    fn open(card: &Card, time_launches: bool) -> Result<Self> {
        let unavailable = |cause| ErrorKind::Unavailable.because(cause).about(card);
        let context = Context::open(card.device).map_err(unavailable)?;
        let free_bytes = context.free_bytes().map_err(unavailable)?;
        let memory_bytes = usable_memory(card, free_bytes, "WATERHOLE_CUDA_MEMORY_MIB")?;
        let ask = |name| card::attribute(card.device, name).map(|value| value as usize);
        // Before compute capability 7.0 there is no more to opt in to.
        let shared = ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let shared_kib = (shared >> 10).max(LEAST_SHARED_KIB);
        let [architecture, oldest] =
            [card.capability, Card::OLDEST].map(|(major, minor)| (10 * major + minor) as usize);
        let resources = Resources {
            shared_bytes: capped(shared_kib, "WATERHOLE_CUDA_SHARED_KIB", LEAST_SHARED_KIB)? << 10,
            memory_bytes,
            buffer_bytes: memory_bytes,
            multiprocessors: ask(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.max(1),
            cuda_architecture: Some(capped(architecture, "WATERHOLE_CUDA_ARCH", oldest)?),
            time_launches,
        };
        tracing::debug!("opened {card}: {resources:?}");
        Ok(Self { card: card.clone(), resources, context: Arc::new(context) })
    }
}

impl fmt::Display for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cuda ({})", self.card)
    }
}

impl Gpu for Cuda {
    fn resources(&self) -> &Resources {
        &self.resources
    }

    fn allocate(&self, len: usize) -> Result<Buffer> {
        let memory = Memory::new(&self.context, len.max(1), self.resources.memory_bytes)?;
        Ok(Buffer { memory: Arc::new(memory), len })
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Stream::new(&self.context, self.resources)?))
    }
}
