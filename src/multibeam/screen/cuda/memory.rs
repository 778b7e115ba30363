//! Device memory that kernels reach by address.

use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DeviceRepr};

use super::wire::Address;
use crate::error::Result;

/// Bytes that are allocated, filled, read and freed in the order of one stream.
pub struct Buffer {
    bytes: CudaSlice<u8>,
    pub address: Address,
}

impl Buffer {
    /// A buffer with any contents.
    pub fn new(stream: &Arc<CudaStream>, len: usize) -> Result<Self> {
        // SAFETY: any bits are valid bytes.
        let bytes = unsafe { stream.alloc::<u8>(len.max(1)) }?;
        let address = bytes.device_ptr(stream).0;
        Ok(Self { bytes, address })
    }

    pub fn holding<T: DeviceRepr>(stream: &Arc<CudaStream>, values: &[T]) -> Result<Self> {
        let mut buffer = Self::new(stream, size_of_val(values))?;
        // SAFETY: the allocation is aligned for any type, and only written here.
        let view = unsafe { buffer.bytes.transmute_mut(values.len()) };
        stream.memcpy_htod(values, &mut view.expect("the buffer was sized for the values"))?;
        Ok(buffer)
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Makes room for `len` bytes, and loses the contents if it must grow.
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        if len > self.len() {
            let stream = Arc::clone(self.bytes.stream());
            *self = Self::new(&stream, 0)?;
            *self = Self::new(&stream, len)?;
        }
        Ok(())
    }

    /// Makes the first `len` bytes exist and be zero.
    pub fn clear(&mut self, len: usize) -> Result<()> {
        self.reserve(len.next_power_of_two())?;
        let stream = Arc::clone(self.bytes.stream());
        Ok(stream.memset_zeros(&mut self.bytes.slice_mut(..len.max(1)))?)
    }

    /// The first `count` values, once the stream has done its work.
    pub fn read<T: DeviceRepr>(&self, count: usize) -> Result<Vec<T>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        // SAFETY: any bits are valid for the types of `wire`, and the allocation is aligned.
        let view = unsafe { self.bytes.transmute(count) };
        // A copy to pageable memory has ended when the call returns.
        Ok(self.bytes.stream().clone_dtoh(&view.expect("the buffer holds the values"))?)
    }
}
