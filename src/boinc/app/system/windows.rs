//! The system calls of the protocol, on Windows.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, HANDLE, STILL_ACTIVE,
};
use windows_sys::Win32::System::Memory::{FILE_MAP_ALL_ACCESS, MapViewOfFile, OpenFileMappingW};
use windows_sys::Win32::System::Threading::{
    GetExitCodeProcess, OpenProcess, PROCESS_QUERY_INFORMATION,
};

use super::InitData;
use super::channels::Memory;

/// The client's memory, mapped for the rest of the process's life. `None` if none is named.
pub fn attach(init: &InitData) -> io::Result<Option<&'static Memory>> {
    let Some(name) = &init.comm_obj_name else { return Ok(None) };
    let open = |name: String| {
        let name: Vec<u16> = OsStr::new(&name).encode_wide().chain([0]).collect();
        // SAFETY: the name ends in a NUL, and the handle is new.
        unsafe { owned(OpenFileMappingW(FILE_MAP_ALL_ACCESS, 0, name.as_ptr())) }
    };
    let mapping = open(format!(r"Global\shm_{name}")).or_else(|_| open(format!("shm_{name}")))?;
    // SAFETY: the call fails unless the mapping is long enough. The view outlives the handle, is
    // writable and is never undone, and any bytes are `AtomicU8`s.
    let memory = unsafe {
        let length = size_of::<Memory>();
        let view = MapViewOfFile(mapping.as_raw_handle(), FILE_MAP_ALL_ACCESS, 0, 0, length);
        view.Value.cast::<Memory>().as_ref()
    };
    memory.map(Some).ok_or_else(io::Error::last_os_error)
}

/// The file, shared with no one until it is closed, or `None` if another process has it.
pub fn try_lock(path: &Path) -> io::Result<Option<File>> {
    match File::options().write(true).create(true).truncate(false).share_mode(0).open(path) {
        Err(cause) if cause.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32) => Ok(None),
        opened => opened.map(Some),
    }
}

/// Whether a process runs, even if it is another user's.
pub fn is_alive(pid: i32) -> bool {
    // SAFETY: the handle is new.
    match unsafe { owned(OpenProcess(PROCESS_QUERY_INFORMATION, 0, pid as u32)) } {
        Err(cause) => cause.raw_os_error() == Some(ERROR_ACCESS_DENIED as i32),
        // A dead process can still be opened while anyone holds a handle to it.
        Ok(process) => {
            let mut code = STILL_ACTIVE as u32;
            // SAFETY: the handle is open, and the call writes one `u32`.
            unsafe { GetExitCodeProcess(process.as_raw_handle(), &mut code) };
            code == STILL_ACTIVE as u32
        }
    }
}

/// # Safety
///
/// `handle` is null, or open and no one else's to close.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
