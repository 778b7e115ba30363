//! Calling NVIDIA's driver, without assuming that it is there or whole.

use std::ffi::{CStr, c_char};

use cudarc::driver::sys::{self, CUresult};

use crate::error::{Error, ErrorKind, Result};

/// The CUDA version that compiled the kernels, as the driver counts: 1000·major + 10·minor.
const OLDEST_DRIVER: i32 = 12_000;

/// Calls a function of the driver, after [`start`].
///
/// Only the types of its arguments come from cudarc. cudarc's own call would panic if the driver lacked
/// the function, and returns the status as an enum, in which a newer driver's code is undefined behaviour.
macro_rules! call {
    (@inferred $argument:expr) => { _ };
    ($function:ident($($argument:expr),* $(,)?)) => {{
        use $crate::compute::gpu::cuda::driver;
        static ADDRESS: std::sync::OnceLock<Option<usize>> = std::sync::OnceLock::new();
        let declared: unsafe fn($(driver::call!(@inferred $argument)),*) -> _ = cudarc::driver::sys::$function;
        match *ADDRESS.get_or_init(|| driver::address(stringify!($function))) {
            Some(address) => driver::check(driver::Declared::at(declared, address)($($argument),*)),
            None => Err(driver::lacks(stringify!($function))),
        }
    }};
}
pub(super) use call;

/// A function as cudarc declares it.
pub trait Declared {
    /// The driver's own, with the same arguments, and its status as a number.
    type Raw;

    /// # Safety
    /// The driver has this very function at the address.
    unsafe fn at(self, address: usize) -> Self::Raw;
}

/// Implements [`Declared`] for every count of arguments, up to that of the names given.
macro_rules! declare {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first, $($rest),*> Declared for unsafe fn($first, $($rest),*) -> CUresult {
            type Raw = unsafe extern "C" fn($first, $($rest),*) -> u32;

            unsafe fn at(self, address: usize) -> Self::Raw {
                // SAFETY: the caller's promise.
                unsafe { std::mem::transmute::<usize, Self::Raw>(address) }
            }
        }
        declare!($($rest)*);
    };
}
declare!(A B C D E F G H I J K);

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

pub fn address(function: &str) -> Option<usize> {
    // SAFETY: the library has loaded, and stays so. The symbol is taken only as an address.
    let symbol = unsafe { sys::culib().get::<*const ()>(function.as_bytes()) };
    symbol.ok().map(|symbol| *symbol as usize)
}

pub fn lacks(function: &str) -> Error {
    ErrorKind::Unavailable
        .because(format_args!("the NVIDIA driver is broken, for it lacks {function}: reinstall it"))
}

pub fn check(status: u32) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    let mut meaning = std::ptr::null();
    // SAFETY: the types are those of cuda.h. The driver leaves null, or points to a text that it keeps
    // for ever.
    let meaning = unsafe {
        if let Some(address) = address("cuGetErrorString") {
            type Explain = unsafe extern "C" fn(u32, *mut *const c_char) -> u32;
            std::mem::transmute::<usize, Explain>(address)(status, &mut meaning);
        }
        if meaning.is_null() { c"an unknown error" } else { CStr::from_ptr(meaning) }
    };
    let meaning = meaning.to_string_lossy();
    Err(kind_of(status)
        .because(format_args!("the NVIDIA driver reports: {meaning} (code {status})")))
}

/// The codes and their names are those of `CUresult` in cuda.h.
fn kind_of(status: u32) -> ErrorKind {
    match status {
        2 => ErrorKind::Unavailable, // OUT_OF_MEMORY
        // After these, every call in the context fails.
        214 // ECC_UNCORRECTABLE
        | 226 // CONTAINED
        | 700 // ILLEGAL_ADDRESS
        | 702 // LAUNCH_TIMEOUT
        | 709 // CONTEXT_IS_DESTROYED
        | 710 // ASSERT
        | 714..=719 // HARDWARE_STACK_ERROR to LAUNCH_FAILED, which are faults in a kernel
        | 721 // TENSOR_MEMORY_LEAK
        | 810 // MPS_CLIENT_TERMINATED
        | 911 // EXTERNAL_DEVICE
        | 999 => ErrorKind::DeviceLost, // UNKNOWN
        _ => ErrorKind::Fault,
    }
}

#[cfg(test)]
#[test]
fn a_client_that_mps_has_ended_is_a_lost_device_and_a_code_of_the_future_is_a_fault() {
    assert_eq!([226, 721, 810].map(kind_of), [ErrorKind::DeviceLost; 3]);
    assert_eq!(
        [2, 1, 12_345].map(kind_of),
        [ErrorKind::Unavailable, ErrorKind::Fault, ErrorKind::Fault]
    );
}
