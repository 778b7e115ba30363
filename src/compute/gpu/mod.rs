//! The one GPU layer: allocate, copy, launch and wait, through CUDA or OpenCL.
//!
//! A [`Gpu`] may be shared by any number of threads. Each takes a [`Queue`] of its own, which does
//! its work in order. Work on two queues is ordered only by waiting for the first.

mod cuda;
#[cfg(test)]
pub mod fake;
#[cfg(test)]
pub mod faulty;
mod flags;
mod opencl;
mod plain;
mod program;
mod spares;
mod staging;

use std::any::Any;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

pub use cuda::Card;
pub use flags::{FlagBuffer, MOST_OUTPUT_BYTES, in_parts};
pub use opencl::{OpenclCard, Vendor};
pub(crate) use plain::shared;
#[cfg(test)]
pub use plain::{Fields, check_layouts};
pub use plain::{Plain, bytes_of};
pub use program::Program;
pub(crate) use program::portable;

use crate::error::{ErrorKind, Result};

/// A driver spins when a queue is full, so after this many launches the host sleeps until the ones
/// before them have ended.
const LAUNCHES_BETWEEN_WAITS: usize = 96;
/// Enough for a usual unit. With less, `auto` had better take the CPU than fail on each.
const LEAST_MEMORY_MIB: usize = 192;

/// An open device. It displays as its backend and its card.
///
/// Any call may fail with [`ErrorKind::DeviceLost`], after which the device is of no more use.
pub trait Gpu: Display + Send + Sync {
    /// What it offers.
    fn resources(&self) -> &Resources;

    /// A buffer with any contents.
    fn allocate(&self, bytes: usize) -> Result<Buffer>;

    /// A new, empty queue.
    fn queue(&self) -> Result<Box<dyn Queue>>;
}

/// Work for a device, which does it in order. A thread that waits for it sleeps.
///
/// Offsets and lengths count bytes. A queue keeps the buffers that it is given until their work has
/// ended, and waits when it is dropped.
pub trait Queue: Send {
    /// Copies bytes to the device. They are there on return.
    fn write_bytes(&mut self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Waits for the queue's work, and copies bytes from the device.
    fn read_bytes(&mut self, buffer: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()>;

    /// Queues the zeroing of a buffer's first `len` bytes.
    fn zero(&mut self, buffer: &Buffer, len: usize) -> Result<()>;

    /// Queues a kernel. Its program is built the first time that the device meets it.
    ///
    /// # Safety
    /// The arguments are those that the kernel declares, and it stays within their buffers. Any
    /// buffer that it reaches by its address lives until the next wait.
    unsafe fn launch(&mut self, launch: &Launch, arguments: &[&dyn Argument]) -> Result<()>;

    /// Sleeps until the queue's work has ended.
    fn wait(&mut self) -> Result<()>;

    /// Waits, and gives the device's own timing of each launch since the last call. It is empty
    /// without [`Resources::time_launches`].
    fn launch_times(&mut self) -> Result<Vec<Duration>>;
}

impl dyn Queue + '_ {
    /// Copies values to the device, `offset` bytes into a buffer.
    pub fn write<T: Plain>(&mut self, buffer: &Buffer, offset: usize, values: &[T]) -> Result<()> {
        self.write_bytes(buffer, offset, plain::bytes_of(values))
    }

    /// Waits for the queue's work, and gives `count` values from `offset` bytes into a buffer.
    pub fn read<T: Plain>(
        &mut self,
        buffer: &Buffer,
        offset: usize,
        count: usize,
    ) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); count];
        self.read_into(buffer, offset, &mut values).map(|()| values)
    }

    /// Like `read`, into memory that is at hand.
    pub fn read_into<T: Plain>(
        &mut self,
        buffer: &Buffer,
        offset: usize,
        values: &mut [T],
    ) -> Result<()> {
        self.read_bytes(buffer, offset, plain::bytes_of_mut(values))
    }

    /// A new buffer that holds these values.
    pub fn upload<T: Plain>(&mut self, gpu: &dyn Gpu, values: &[T]) -> Result<Buffer> {
        let buffer = gpu.allocate(size_of_val(values))?;
        self.write(&buffer, 0, values)?;
        Ok(buffer)
    }
}

/// Memory on a device. Clones share it, and the last one frees it.
#[derive(Clone)]
pub struct Buffer {
    memory: Arc<dyn Any + Send + Sync>,
    len: usize,
}

impl Buffer {
    /// Its size in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Makes room for `len` bytes, and loses the contents if it must grow.
    pub fn reserve(&mut self, gpu: &dyn Gpu, len: usize) -> Result<()> {
        if len > self.len {
            // The old memory is freed first, so that both need not fit.
            *self = gpu.allocate(0)?;
            *self = gpu.allocate(len)?;
        }
        Ok(())
    }

    /// Where it lies under CUDA, for the tuned kernels, whose structs hold pointers. Otherwise 0.
    pub fn address(&self) -> u64 {
        self.memory.downcast_ref().map_or(0, |memory: &cuda::Memory| *memory.address())
    }

    /// The driver's own object, once `len` bytes at `offset` are known to lie within it.
    fn reach<M: Any>(&self, offset: usize, len: usize) -> &M {
        assert!(offset + len <= self.len, "{len} bytes at {offset} of a buffer of {}", self.len);
        self.memory.downcast_ref().expect("a buffer is used on the device that made it")
    }
}

/// What a kernel can be given: a buffer, a number or a shared struct.
pub trait Argument {
    /// The argument as a driver takes it.
    fn value(&self) -> Value<'_>;
}

/// An argument as a driver takes it.
pub enum Value<'a> {
    /// The kernel gets a pointer to its start.
    Buffer(&'a Buffer),
    /// The kernel gets a copy.
    Bytes(&'a [u8]),
}

impl Argument for Buffer {
    fn value(&self) -> Value<'_> {
        Value::Buffer(self)
    }
}

impl<T: Plain> Argument for T {
    fn value(&self) -> Value<'_> {
        Value::Bytes(bytes_of(std::slice::from_ref(self)))
    }
}

/// One launch, but for its arguments.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The file that has the kernel.
    pub program: &'static Program,
    /// The kernel's name.
    pub kernel: &'a str,
    /// The blocks. The second and third count at most 65,535.
    pub grid: [usize; 3],
    /// The threads in a block. A portable kernel has `[n, 1]`, with the `n` of its `KERNEL(n)`.
    pub block: [usize; 2],
    /// The dynamic shared memory of a block, which only tuned kernels have.
    pub shared_bytes: usize,
}

impl<'a> Launch<'a> {
    /// A grid of blocks of `threads` threads each.
    pub fn new(
        program: &'static Program,
        kernel: &'a str,
        grid: [usize; 3],
        threads: usize,
    ) -> Self {
        Self { program, kernel, grid, block: [threads, 1], shared_bytes: 0 }
    }
}

/// What a device offers, less any caps that the user has set.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    /// The shared memory that one block may have: 32 KiB or more, and 48 KiB or more under CUDA.
    pub shared_bytes: usize,
    /// The memory that all buffers together may take.
    pub memory_bytes: usize,
    /// The most that one buffer may take.
    pub buffer_bytes: usize,
    /// The multiprocessors, which OpenCL calls compute units.
    pub multiprocessors: usize,
    /// Under CUDA, the compute capability to load kernels for, as 10·major + minor.
    pub cuda_architecture: Option<usize>,
    /// Whether queues time their launches, which makes them slower.
    pub time_launches: bool,
}

/// The memory that buffers may take of what a card has free, under the cap of a variable.
fn usable_memory(card: &dyn Display, free_bytes: usize, variable: &str) -> Result<usize> {
    let free_mib = free_bytes >> 20;
    if free_mib < LEAST_MEMORY_MIB {
        return Err(ErrorKind::Unavailable.because(format_args!(
            "{card} has {free_mib} MiB of memory free, and {LEAST_MEMORY_MIB} MiB are needed"
        )));
    }
    Ok(capped(free_mib, variable, LEAST_MEMORY_MIB)? << 20)
}

fn capped(offered: usize, variable: &str, least: usize) -> Result<usize> {
    let Ok(text) = std::env::var(variable) else { return Ok(offered) };
    match text.parse::<usize>() {
        Ok(cap) if cap >= least => Ok(offered.min(cap)),
        _ => Err(ErrorKind::Input.because(format_args!(
            "{variable} is {text:?}, but must be a whole number from {least} up"
        ))),
    }
}

/// Where a card is plugged in, which is the same through every driver.
#[derive(Clone, Copy, Debug)]
struct PciAddress {
    /// Some drivers do not say.
    domain: Option<u32>,
    bus: u32,
    device: u32,
}

impl PciAddress {
    fn matches(self, other: Self) -> bool {
        let domains = self.domain.zip(other.domain);
        self.bus == other.bus && self.device == other.device && domains.is_none_or(|(a, b)| a == b)
    }
}
