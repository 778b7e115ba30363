//! Large buffers in huge pages, which spare the kernels a page-table walk every 4 KiB.

use std::ops::{Deref, DerefMut};

const HUGE_PAGE: usize = 2 << 20;

/// A slice that starts at a huge page's edge, or as near after it as the size of `T` allows.
pub struct Pages<T> {
    /// Only the spare capacity is used, so that what lies around the slice takes no memory.
    room: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Copy> Pages<T> {
    pub fn from_fn(len: usize, mut value: impl FnMut(usize) -> T) -> Self {
        let bytes = (len * size_of::<T>()).next_multiple_of(HUGE_PAGE);
        let mut room = Vec::<T>::with_capacity((bytes + HUGE_PAGE).div_ceil(size_of::<T>()));
        let lead = room.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        #[cfg(target_os = "linux")]
        // SAFETY: the range lies in `room`, and the advice changes no value. It may be refused.
        unsafe {
            libc::madvise(room.as_mut_ptr().byte_add(lead).cast(), bytes, libc::MADV_HUGEPAGE)
        };
        let start = lead.div_ceil(size_of::<T>());
        for (index, place) in room.spare_capacity_mut()[start..][..len].iter_mut().enumerate() {
            place.write(value(index));
        }
        Self { room, start, len }
    }
}

impl<T> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: `from_fn` wrote these values.
        unsafe { std::slice::from_raw_parts(self.room.as_ptr().add(self.start), self.len) }
    }
}

impl<T> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: `from_fn` wrote these values.
        unsafe { std::slice::from_raw_parts_mut(self.room.as_mut_ptr().add(self.start), self.len) }
    }
}
