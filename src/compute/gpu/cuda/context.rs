//! A card's context, in which its memory is allocated and its programs are loaded.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Mutex;

use cudarc::driver::sys::CUfunction_attribute::{
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
};
use cudarc::driver::sys::{CUcontext, CUctx_flags, CUdevice, CUfunction, CUmodule};

use super::driver::call;
use super::pinned::Pinned;
use crate::compute::gpu::Program;
use crate::compute::gpu::spares::Spares;
use crate::compute::gpu::staging::Staging;
use crate::error::Result;

/// A card's context, the programs that it has loaded, and its spare memory.
pub struct Context {
    device: CUdevice,
    handle: CUcontext,
    modules: Mutex<HashMap<&'static str, CUmodule>>,
    /// The addresses of the spare blocks.
    pub spares: Spares<u64>,
    pub staging: Staging<Pinned>,
}

// SAFETY: any thread may use a context and its modules, once it has entered it.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    /// A context whose waits put the thread to sleep.
    pub fn open(device: CUdevice) -> Result<Self> {
        let sleeping = CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC as u32;
        let mut handle = null_mut();
        // SAFETY: the device comes from the driver.
        unsafe {
            call!(cuDevicePrimaryCtxSetFlags_v2(device, sleeping))?;
            call!(cuDevicePrimaryCtxRetain(&mut handle, device))?;
        }
        Ok(Self {
            device,
            handle,
            modules: Mutex::default(),
            spares: Spares::new(),
            staging: Staging::default(),
        })
    }

    /// Makes this thread's calls go to this card.
    pub fn enter(&self) -> Result<()> {
        // SAFETY: the context is retained.
        unsafe { call!(cuCtxSetCurrent(self.handle)) }
    }

    pub fn free_bytes(&self) -> Result<usize> {
        self.enter()?;
        let mut free = 0;
        // SAFETY: the pointers are to live integers.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut 0)) }?;
        Ok(free)
    }

    /// A kernel that may use `shared_bytes`. The driver compiles a program the first time ever, and
    /// keeps the outcome on disk.
    pub fn function(
        &self,
        program: &Program,
        kernel: &str,
        shared_bytes: usize,
    ) -> Result<CUfunction> {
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

    pub fn allocate(&self, len: usize) -> Result<u64> {
        self.enter()?;
        let mut address = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { call!(cuMemAlloc_v2(&mut address, len)) }?;
        Ok(address)
    }

    pub fn free(&self, addresses: Vec<u64>) {
        for address in addresses {
            // SAFETY: a stream holds each buffer that is an argument of its work, and `Queue::launch`
            // has its caller hold the others. A lost device may refuse, and then nothing can be done.
            let _ = self.enter().and_then(|()| unsafe { call!(cuMemFree_v2(address)) });
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.free(self.spares.take_all());
        let _ = self.enter();
        self.staging = Staging::default();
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
