//! Finding the driver and its cards, without assuming that either is there.

use std::fmt;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use cudarc::driver::{CudaContext, DriverError, result};

use crate::error::{Error, ErrorKind, Result};

/// The oldest compute capability that the kernels are compiled for.
const OLDEST_CARD: (u32, u32) = (7, 5);
/// The CUDA version that compiled the kernels, as the driver counts: 1000·major + 10·minor.
const OLDEST_DRIVER: i32 = 12_000;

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
        start_driver()?;
        let cards = result::device::get_count().and_then(|n| (0..n).map(Self::describe).collect());
        cards.map_err(unavailable)
    }

    /// Whether the kernels run on it.
    pub fn is_supported(&self) -> bool {
        self.capability >= OLDEST_CARD
    }

    /// The card with this number, if the kernels run on it.
    pub(super) fn find(number: usize) -> Result<Self> {
        let cards = Self::all()?;
        let (count, (major, minor)) = (cards.len(), OLDEST_CARD);
        match cards.into_iter().nth(number) {
            Some(card) if card.is_supported() => Ok(card),
            Some(card) => Err(ErrorKind::Unavailable.because(format_args!(
                "{card} is too old: compute capability {major}.{minor} or later is needed"
            ))),
            None => Err(ErrorKind::Unavailable.because(format_args!(
                "there is no GPU {number}: the driver has {count}, numbered from 0"
            ))),
        }
    }

    /// A context whose waits put the thread to sleep.
    pub(super) fn context(&self) -> Result<Arc<CudaContext>> {
        let open = || {
            let device = result::device::get(self.number as i32)?;
            let sleeping = sys::CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC as u32;
            // SAFETY: the device comes from the driver.
            unsafe { sys::cuDevicePrimaryCtxSetFlags_v2(device, sleeping) }.result()?;
            CudaContext::new(self.number)
        };
        open().map_err(|cause| unavailable(cause).about(self))
    }

    fn describe(number: i32) -> std::result::Result<Self, DriverError> {
        let device = result::device::get(number)?;
        // SAFETY: the device comes from the driver.
        let ask = |attribute| unsafe { result::device::get_attribute(device, attribute) };
        Ok(Self {
            number: number as usize,
            name: result::device::get_name(device)?,
            capability: (
                ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? as u32,
                ask(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)? as u32,
            ),
            // SAFETY: as above.
            memory_bytes: unsafe { result::device::total_mem(device) }?,
        })
    }
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "GPU {}, {}", self.number, self.name)
    }
}

/// cudarc panics on a missing library or function, so both are ruled out before any other call.
fn start_driver() -> Result<()> {
    // SAFETY: loading the driver runs only its own initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err(ErrorKind::Unavailable.because("no NVIDIA driver is installed"));
    }
    let mut version = 0;
    // SAFETY: every driver has this function, and it may be called before cuInit.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(unavailable)?;
    if version < OLDEST_DRIVER {
        let [has, needs] =
            [version, OLDEST_DRIVER].map(|v| format!("{}.{}", v / 1000, v % 1000 / 10));
        return Err(ErrorKind::Unavailable.because(format_args!(
            "the NVIDIA driver is too old: it has CUDA {has}, and {needs} or later is needed"
        )));
    }
    result::init().map_err(unavailable)
}

fn unavailable(cause: DriverError) -> Error {
    ErrorKind::Unavailable.because(Error::from(cause))
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let kind = match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::Unavailable,
            _ => ErrorKind::Fault,
        };
        let meaning = error.error_string().unwrap_or(c"an unknown error").to_string_lossy();
        kind.because(format_args!("the NVIDIA driver reports: {meaning} (code {})", error.0 as u32))
    }
}
