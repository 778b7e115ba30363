//! Opening the device that a task was given.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::boinc::GpuClass;
use crate::compute::device::Options;
use crate::compute::gpu::OpenclCard;
use crate::error::{ErrorKind, Result};

/// Where a task computes.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The backend and the threads, and the device's number unless `opencl_index` stands for it.
    pub options: Options,
    /// The kind of GPU, if that is known.
    pub gpu: Option<GpuClass>,
    /// The client's index of that GPU within its OpenCL platform.
    pub opencl_index: Option<usize>,
}

impl Placement {
    /// Finds the device, and gives what `open` makes of it.
    ///
    /// Any failure may pass. That includes cudarc's panic at a driver library that lacks a function.
    pub(super) fn open<T>(&self, open: impl FnOnce(&Options) -> Result<T>) -> Result<T> {
        let find_and_open = || {
            let mut options = self.options.clone();
            if let (Some(gpu), Some(index)) = (self.gpu, self.opencl_index) {
                options.device = OpenclCard::of_vendor(gpu.vendor(), index)?.number;
            }
            open(&options)
        };
        match catch_unwind(AssertUnwindSafe(find_and_open)) {
            Ok(opened) => opened.map_err(|cause| ErrorKind::Unavailable.because(cause)),
            Err(_) => Err(ErrorKind::Unavailable.because("it crashed on opening; see stderr.txt")),
        }
    }
}
