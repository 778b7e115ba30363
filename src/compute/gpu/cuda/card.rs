//! The cards that NVIDIA's driver has.

use std::ffi::CStr;
use std::fmt;

use cudarc::driver::sys::{CUdevice, CUdevice_attribute as Attribute};

use super::driver::{self, call};
use crate::compute::gpu::PciAddress;
use crate::error::{ErrorKind, Result};

/// A GPU, as NVIDIA's driver describes it.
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
    #[serde(skip)]
    pub(super) device: CUdevice,
}

impl Card {
    /// The oldest compute capability that the kernels are compiled for.
    pub const OLDEST: (u32, u32) = (6, 1);

    /// The machine's cards, or why there is no usable driver.
    pub fn all() -> Result<Vec<Self>> {
        let list = || {
            driver::start()?;
            let mut count = 0;
            // SAFETY: the pointer is to a live integer.
            unsafe { call!(cuDeviceGetCount(&mut count)) }?;
            (0..count).map(Self::describe).collect::<Result<_>>()
        };
        list().map_err(|cause| ErrorKind::Unavailable.because(cause))
    }

    /// The card with this number.
    pub fn numbered(number: usize) -> Result<Self> {
        let cards = Self::all()?;
        let count = cards.len();
        cards.into_iter().nth(number).ok_or_else(|| {
            ErrorKind::Unavailable.because(format_args!(
                "there is no GPU {number}: the NVIDIA driver has {count}, numbered from 0"
            ))
        })
    }

    /// Whether the kernels run on it.
    pub fn is_supported(&self) -> bool {
        self.capability >= Self::OLDEST
    }

    pub(in crate::compute::gpu) fn pci_address(&self) -> Option<PciAddress> {
        let ask = |name| attribute(self.device, name).ok();
        Some(PciAddress {
            domain: ask(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
            bus: ask(Attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
            device: ask(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?,
        })
    }

    fn describe(number: i32) -> Result<Self> {
        let mut device = 0;
        let mut name = [0u8; 256];
        let mut memory_bytes = 0;
        // SAFETY: each pointer is to a live value, and the name's room is given.
        unsafe {
            call!(cuDeviceGet(&mut device, number))?;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device))?;
            call!(cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into();
        let major = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Self { number: number as usize, name, capability: (major, minor), memory_bytes, device })
    }
}

pub(super) fn attribute(device: CUdevice, name: Attribute) -> Result<u32> {
    let mut value = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { call!(cuDeviceGetAttribute(&mut value, name, device)) }?;
    Ok(value as u32)
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "GPU {}, {}", self.number, self.name)
    }
}
