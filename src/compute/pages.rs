//! Large buffers in huge pages, which spare the kernels a page-table walk every 4 KiB.

use std::alloc::{self, Layout};
use std::ops::{Deref, DerefMut};

use super::gpu::Plain;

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
        let mut pages = Self::within(Vec::with_capacity(Self::capacity(len)), len);
        let places = &mut pages.room.spare_capacity_mut()[pages.start..][..len];
        for (index, place) in places.iter_mut().enumerate() {
            place.write(value(index));
        }
        pages
    }

    /// Zeros, whose pages are cleared by whichever threads first touch them.
    pub fn zeros(len: usize) -> Self
    where
        T: Plain,
    {
        let capacity = Self::capacity(len);
        let layout = Layout::array::<T>(capacity).expect("the size fits an address");
        // SAFETY: the layout is not empty.
        let memory = unsafe { alloc::alloc_zeroed(layout) };
        if memory.is_null() {
            alloc::handle_alloc_error(layout);
        }
        // SAFETY: the global allocator gave this memory, with a vector's layout.
        Self::within(unsafe { Vec::from_raw_parts(memory.cast(), 0, capacity) }, len)
    }

    fn capacity(len: usize) -> usize {
        ((len * size_of::<T>()).next_multiple_of(HUGE_PAGE) + HUGE_PAGE).div_ceil(size_of::<T>())
    }

    /// The caller sees that the slice has values before it is read.
    fn within(mut room: Vec<T>, len: usize) -> Self {
        let lead = room.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        advise(room.spare_capacity_mut());
        Self { room, start: lead.div_ceil(size_of::<T>()), len }
    }
}

impl<T> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: these values were written, or are zeros of a plain type.
        unsafe { std::slice::from_raw_parts(self.room.as_ptr().add(self.start), self.len) }
    }
}

impl<T> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: these values were written, or are zeros of a plain type.
        unsafe { std::slice::from_raw_parts_mut(self.room.as_mut_ptr().add(self.start), self.len) }
    }
}

/// A long vector of zeros, filled by all threads and in huge pages where the system has them.
pub fn zeros<T: Copy + Default + Send>(len: usize) -> Vec<T> {
    let mut values = Vec::with_capacity(len);
    advise(values.spare_capacity_mut());
    rayon::iter::ParallelExtend::par_extend(&mut values, rayon::iter::repeat_n(T::default(), len));
    values
}

/// A long vector of zeros, whose pages are cleared by whichever threads first touch them.
pub fn untouched<T: Plain>(len: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); len];
    advise(&mut values);
    values
}

/// Asks for the whole huge pages within some memory to be backed as such.
pub fn advise<T>(_memory: &mut [T]) {
    #[cfg(target_os = "linux")]
    {
        let lead = _memory.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        let bytes = size_of_val(_memory).saturating_sub(lead) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            // SAFETY: the range lies in the memory, and the advice changes no value. It may be refused.
            unsafe {
                libc::madvise(
                    _memory.as_mut_ptr().byte_add(lead).cast(),
                    bytes,
                    libc::MADV_HUGEPAGE,
                )
            };
        }
    }
}
