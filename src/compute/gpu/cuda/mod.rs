//! NVIDIA's GPUs, through their own driver.

mod card;
mod driver;
mod memory;
mod stream;

use std::collections::HashMap;
use std::ffi::CString;
use std::fmt;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::sys::CUfunction_attribute::{
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
};
use cudarc::driver::sys::{CUcontext, CUctx_flags, CUdevice, CUfunction, CUmodule};

pub use card::Card;
pub(super) use memory::Memory;

use super::{Buffer, Gpu, Program, Queue, Resources, capped, usable_memory};
use crate::error::{ErrorKind, Result};
use driver::call;
use memory::Spares;
use stream::Stream;

/// Every card lets a block have this much shared memory, and some kernels count on it.
const LEAST_SHARED_KIB: usize = 48;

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

/// A card's context, the programs that it has loaded, and its spare memory.
struct Context {
    device: CUdevice,
    handle: CUcontext,
    modules: Mutex<HashMap<&'static str, CUmodule>>,
    spares: Mutex<Spares>,
}

// SAFETY: any thread may use a context and its modules, once it has entered it.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    /// A context whose waits put the thread to sleep.
    fn open(device: CUdevice) -> Result<Self> {
        let sleeping = CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC as u32;
        let mut handle = null_mut();
        // SAFETY: the device comes from the driver.
        unsafe {
            call!(cuDevicePrimaryCtxSetFlags_v2(device, sleeping))?;
            call!(cuDevicePrimaryCtxRetain(&mut handle, device))?;
        }
        Ok(Self { device, handle, modules: Mutex::default(), spares: Mutex::default() })
    }

    /// Makes this thread's calls go to this card.
    fn enter(&self) -> Result<()> {
        // SAFETY: the context is retained.
        unsafe { call!(cuCtxSetCurrent(self.handle)) }
    }

    fn free_bytes(&self) -> Result<usize> {
        self.enter()?;
        let mut free = 0;
        // SAFETY: the pointers are to live integers.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut 0)) }?;
        Ok(free)
    }

    /// A kernel that may use `shared_bytes`. The driver compiles a program the first time ever, and
    /// keeps the outcome on disk.
    fn function(&self, program: &Program, kernel: &str, shared_bytes: usize) -> Result<CUfunction> {
        let mut modules = self.modules.lock().expect("loading does not panic");
        if !modules.contains_key(program.name) {
            let ptx = program.ptx_text();
            let mut module = null_mut();
            // SAFETY: the text ends with a zero.
            unsafe { call!(cuModuleLoadData(&mut module, ptx.as_ptr().cast())) }?;
            tracing::debug!("loaded {}", program.name);
            modules.insert(program.name, module);
        }
        let name = CString::new(kernel).expect("a kernel's name is text");
        let mut function = null_mut();
        let mut fixed = 0;
        // SAFETY: the module stays loaded as long as the context.
        unsafe {
            call!(cuModuleGetFunction(&mut function, modules[program.name], name.as_ptr()))?;
            call!(cuFuncGetAttribute(&mut fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function))?;
            let dynamic = shared_bytes as i32 - fixed;
            let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            call!(cuFuncSetAttribute(function, limit, dynamic))?;
        }
        Ok(function)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.free_spares();
        let _ = self.enter();
        // SAFETY: every stream and buffer holds the context, so none is left. A lost device may
        // refuse, and then there is nothing more to do.
        unsafe {
            for &module in self.modules.get_mut().iter().flat_map(|modules| modules.values()) {
                let _ = call!(cuModuleUnload(module));
            }
            let _ = call!(cuDevicePrimaryCtxRelease_v2(self.device));
        }
    }
}
