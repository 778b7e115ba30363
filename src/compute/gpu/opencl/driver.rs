//! OpenCL's objects and errors. opencl3's own wrappers panic if a lost device refuses a release.

use std::ffi::c_void;

use opencl3::error_codes::{self as codes, ClError};

use crate::error::{Error, ErrorKind, Result};

/// What the driver's functions give: a value, or an error's code.
pub type Status<T> = std::result::Result<T, i32>;

/// One of the driver's objects, which is released when this is dropped.
pub struct Handle {
    pub raw: *mut c_void,
    release: unsafe fn(*mut c_void) -> Status<()>,
}

// SAFETY: OpenCL's calls are thread-safe, but for setting a kernel's arguments, and each kernel
// belongs to one queue.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// Takes over an object that has just been made.
    pub fn new(
        made: Status<*mut c_void>,
        release: unsafe fn(*mut c_void) -> Status<()>,
    ) -> Result<Self> {
        Ok(Self { raw: made.map_err(reported)?, release })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this is the one reference that was taken. Queued work holds its own.
        let _ = unsafe { (self.release)(self.raw) };
    }
}

pub fn reported(code: i32) -> Error {
    let kind = match code {
        codes::CL_MEM_OBJECT_ALLOCATION_FAILURE
        | codes::CL_OUT_OF_HOST_MEMORY
        | codes::CL_INVALID_BUFFER_SIZE
        | codes::DLOPEN_FUNCTION_NOT_AVAILABLE => ErrorKind::Unavailable,
        // OpenCL has no code for a reset. These are what drivers give after one, the last NVIDIA's.
        codes::CL_OUT_OF_RESOURCES
        | codes::CL_DEVICE_NOT_AVAILABLE
        | codes::CL_INVALID_COMMAND_QUEUE
        | codes::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        | -9999 => ErrorKind::DeviceLost,
        _ => ErrorKind::Fault,
    };
    kind.because(format_args!("the OpenCL driver reports: {} (code {code})", ClError(code)))
}

/// A text that the driver has given, with its final zero.
pub fn text(bytes: Status<Vec<u8>>) -> String {
    let bytes = bytes.unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ', '\n']).to_owned()
}
