//! The backend for NVIDIA GPUs.

use super::Backend;
use crate::error::{ErrorKind, Result};

/// A GPU, as the driver describes it.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Card {
    /// The driver's number for it.
    pub number: usize,
    /// The model.
    pub name: String,
    /// The compute capability, major and minor.
    pub capability: (u32, u32),
    /// The size of its memory.
    pub memory_bytes: usize,
}

impl Card {
    /// The machine's cards, or why there is no usable driver.
    pub fn all() -> Result<Vec<Self>> {
        Err(ErrorKind::Unavailable.because("no NVIDIA driver is installed"))
    }

    /// Whether the kernels run on it.
    pub fn is_supported(&self) -> bool {
        self.capability >= (7, 5)
    }
}

pub fn open(_number: usize, _time_stages: bool) -> Result<Box<dyn Backend>> {
    Err(ErrorKind::Unavailable.because("no NVIDIA driver is installed"))
}
