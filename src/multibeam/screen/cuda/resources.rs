//! What a card offers, less any caps that the user has set.

use std::env;

use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUdevice_attribute as Attribute;

use super::Card;
use crate::error::{ErrorKind, Result};

/// Every card lets a block have this much shared memory, and some kernels count on it.
const LEAST_SHARED_KIB: usize = 48;
/// Enough for a usual unit. With less, `auto` had better take the CPU than fail on each.
const LEAST_MEMORY_MIB: usize = 192;

#[derive(Clone, Copy, Debug)]
pub struct Resources {
    /// The shared memory that one block may have.
    pub shared_bytes: usize,
    /// The device memory that buffers may take.
    pub memory_bytes: usize,
    pub multiprocessors: usize,
    /// The compute capability to load kernels for, as 10·major + minor.
    pub architecture: usize,
}

impl Resources {
    pub fn of(card: &Card, context: &CudaContext) -> Result<Self> {
        let ask = |attribute| context.attribute(attribute).map(|value| value as usize);
        let shared = ask(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let (free, _) = context.mem_get_info()?;
        if free >> 20 < LEAST_MEMORY_MIB {
            return Err(ErrorKind::Unavailable.because(format_args!(
                "{card} has {} MiB of memory free, and {LEAST_MEMORY_MIB} MiB are needed",
                free >> 20
            )));
        }
        let (major, minor) = card.capability;
        Ok(Self {
            shared_bytes: capped(shared >> 10, "WATERHOLE_CUDA_SHARED_KIB", LEAST_SHARED_KIB)?
                << 10,
            memory_bytes: capped(free >> 20, "WATERHOLE_CUDA_MEMORY_MIB", LEAST_MEMORY_MIB)? << 20,
            multiprocessors: ask(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            architecture: capped((10 * major + minor) as usize, "WATERHOLE_CUDA_ARCH", 75)?,
        })
    }
}

fn capped(offered: usize, variable: &str, least: usize) -> Result<usize> {
    let Ok(text) = env::var(variable) else { return Ok(offered) };
    match text.parse::<usize>() {
        Ok(cap) if cap >= least => Ok(offered.min(cap)),
        _ => Err(ErrorKind::Input.because(format_args!(
            "{variable} is {text:?}, but must be a whole number from {least} up"
        ))),
    }
}
