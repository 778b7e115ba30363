//! Calling NVIDIA's driver, without assuming that it is there or whole.

use std::ffi::CStr;

use cudarc::driver::sys::{self, CUresult};

use crate::error::{Error, ErrorKind, Result};

/// The CUDA version that compiled the kernels, as the driver counts: 1000·major + 10·minor.
const OLDEST_DRIVER: i32 = 12_000;

/// Calls a function of the driver, after [`start`]. cudarc would panic if the driver lacked it.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        use $crate::compute::gpu::cuda::driver;
        static PRESENT: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        if *PRESENT.get_or_init(|| driver::has(stringify!($function))) {
            driver::check(cudarc::driver::sys::$function($($argument),*))
        } else {
            Err(driver::lacks(stringify!($function)))
        }
    }};
}
pub(super) use call;

/// Loads and starts the driver.
pub fn start() -> Result<()> {
    // SAFETY: loading the driver runs only its own initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err(ErrorKind::Unavailable.because("no NVIDIA driver is installed"));
    }
    let mut version = 0;
    // SAFETY: this may be called before cuInit.
    unsafe { call!(cuDriverGetVersion(&mut version)) }?;
    if version < OLDEST_DRIVER {
        let [has, needs] =
            [version, OLDEST_DRIVER].map(|v| format!("{}.{}", v / 1000, v % 1000 / 10));
        return Err(ErrorKind::Unavailable.because(format_args!(
            "the NVIDIA driver is too old: it has CUDA {has}, and {needs} or later is needed"
        )));
    }
    // SAFETY: it takes no pointer.
    unsafe { call!(cuInit(0)) }
}

pub fn has(function: &str) -> bool {
    // SAFETY: the library has loaded, and the symbol is not used.
    unsafe { sys::culib().get::<*const ()>(function.as_bytes()).is_ok() }
}

pub fn lacks(function: &str) -> Error {
    ErrorKind::Unavailable
        .because(format_args!("the NVIDIA driver is broken, for it lacks {function}: reinstall it"))
}

pub fn check(status: CUresult) -> Result<()> {
    use CUresult::*;
    let kind = match status {
        CUDA_SUCCESS => return Ok(()),
        CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::Unavailable,
        // After these, every call in the context fails.
        CUDA_ERROR_ECC_UNCORRECTABLE
        | CUDA_ERROR_ILLEGAL_ADDRESS
        | CUDA_ERROR_LAUNCH_TIMEOUT
        | CUDA_ERROR_CONTEXT_IS_DESTROYED
        | CUDA_ERROR_ASSERT
        | CUDA_ERROR_HARDWARE_STACK_ERROR
        | CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUDA_ERROR_MISALIGNED_ADDRESS
        | CUDA_ERROR_INVALID_ADDRESS_SPACE
        | CUDA_ERROR_INVALID_PC
        | CUDA_ERROR_LAUNCH_FAILED
        | CUDA_ERROR_UNKNOWN => ErrorKind::DeviceLost,
        _ => ErrorKind::Fault,
    };
    let mut meaning = std::ptr::null();
    // SAFETY: the driver leaves null, or points to a text that it keeps for ever.
    let meaning = unsafe {
        if has("cuGetErrorString") {
            sys::cuGetErrorString(status, &mut meaning);
        }
        if meaning.is_null() { c"an unknown error" } else { CStr::from_ptr(meaning) }
    };
    let meaning = meaning.to_string_lossy();
    Err(kind.because(format_args!("the NVIDIA driver reports: {meaning} (code {})", status as u32)))
}
