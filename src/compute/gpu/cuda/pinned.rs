//! Memory of the host that a card can reach by itself.

use std::ops::{Deref, DerefMut};
use std::ptr::null_mut;

use super::driver::call;
use crate::compute::gpu::staging::PINNED_BYTES;

/// It must be dropped while its context lives.
pub struct Pinned(*mut u8);

// SAFETY: it owns its memory, which any thread may use.
unsafe impl Send for Pinned {}

impl Pinned {
    /// In the context that this thread has entered. `None` if the system will pin no more.
    pub fn new() -> Option<Self> {
        let mut start = null_mut();
        // SAFETY: the driver gives so many bytes, or fails.
        unsafe {
            call!(cuMemHostAlloc(&mut start, PINNED_BYTES, 0)).ok()?;
            start.cast::<u8>().write_bytes(0, PINNED_BYTES);
        }
        Some(Self(start.cast()))
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: it owns so many bytes, which were cleared.
        unsafe { std::slice::from_raw_parts(self.0, PINNED_BYTES) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.0, PINNED_BYTES) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: every copy through it was waited for. A lost device may refuse.
        let _ = unsafe { call!(cuMemFreeHost(self.0.cast())) };
    }
}
