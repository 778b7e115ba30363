//! Memory of the host that a card can reach by itself.
//!
//! OpenCL has no call for it. NVIDIA's and AMD's drivers pin a buffer that is made with
//! `CL_MEM_ALLOC_HOST_PTR`, and recognise its mapped address in a copy to or from another buffer.

use std::ffi::c_void;
use std::ops::{Deref, DerefMut};
use std::ptr::{null, null_mut};

use opencl3::command_queue as cl;
use opencl3::event::release_event;
use opencl3::memory::{
    CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, create_buffer, release_mem_object,
};
use opencl3::types::{CL_BLOCKING, cl_device_id};

use super::driver::Handle;
use crate::compute::gpu::staging::PINNED_BYTES;

/// A buffer that stays mapped, and the queue that will unmap it.
pub struct Pinned {
    start: *mut c_void,
    memory: Handle,
    queue: Handle,
}

// SAFETY: it owns its memory, which any thread may use.
unsafe impl Send for Pinned {}

impl Pinned {
    /// For a device of a context. `None` if the driver refuses.
    pub fn new(context: &Handle, device: cl_device_id) -> Option<Self> {
        let mut start = null_mut();
        // SAFETY: the device is the context's, and the map blocks until it has so many bytes.
        unsafe {
            let made = cl::create_command_queue(context.raw, device, 0);
            let queue = Handle::new(made, cl::release_command_queue).ok()?;
            let made = create_buffer(context.raw, CL_MEM_ALLOC_HOST_PTR, PINNED_BYTES, null_mut());
            let memory = Handle::new(made, release_mem_object).ok()?;
            let (ways, len) = (CL_MAP_READ | CL_MAP_WRITE, PINNED_BYTES);
            let mapped = cl::enqueue_map_buffer(
                queue.raw,
                memory.raw,
                CL_BLOCKING,
                ways,
                0,
                len,
                &mut start,
                0,
                null(),
            );
            Handle::new(mapped, release_event).ok()?;
            start.cast::<u8>().write_bytes(0, len);
            Some(Self { start, memory, queue })
        }
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: so many bytes are mapped, and were cleared.
        unsafe { std::slice::from_raw_parts(self.start.cast(), PINNED_BYTES) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.start.cast(), PINNED_BYTES) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let Self { start, memory, queue } = self;
        // SAFETY: this is the mapped address, and every copy through it was waited for.
        let unmapped =
            unsafe { cl::enqueue_unmap_mem_object(queue.raw, memory.raw, *start, 0, null()) };
        // A lost device may refuse, and then there is nothing more to do.
        let _ = Handle::new(unmapped, release_event).map(|_| cl::finish(queue.raw));
    }
}
