//! The system calls of the protocol, on Linux and macOS.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use memmap2::MmapRaw;

use super::InitData;
use super::channels::Memory;

/// The client's memory, mapped for the rest of the process's life. `None` if none is named.
pub fn attach(init: &InitData) -> io::Result<Option<&'static Memory>> {
    let address = match init.shm_key {
        None => return Ok(None),
        Some(-1) => map_file()?,
        Some(key) => map_segment(key)?,
    };
    // SAFETY: the mapping is writable, long enough and never undone, and any bytes are `AtomicU8`s.
    Ok(Some(unsafe { &*address }))
}

fn map_file() -> io::Result<*const Memory> {
    let mapping =
        MmapRaw::map_raw(&File::options().read(true).write(true).open("boinc_mmap_file")?)?;
    if mapping.len() < size_of::<Memory>() {
        return Err(io::Error::other("boinc_mmap_file is too short"));
    }
    Ok(std::mem::ManuallyDrop::new(mapping).as_ptr().cast())
}

fn map_segment(key: libc::key_t) -> io::Result<*const Memory> {
    if key == libc::IPC_PRIVATE {
        return Err(io::Error::other("shm_key is 0"));
    }
    // SAFETY: this only looks up a segment, and fails if it is shorter than asked.
    let segment = unsafe { libc::shmget(key, size_of::<Memory>(), 0) };
    if segment < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the kernel picks an unused address.
    let address = unsafe { libc::shmat(segment, std::ptr::null(), 0) };
    if address as isize == -1 { Err(io::Error::last_os_error()) } else { Ok(address.cast()) }
}

/// The file, locked until it is closed, or `None` if another process has it.
///
/// BOINC's apps use POSIX record locks, and would not see the `flock` of `File::try_lock`.
pub fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().append(true).create(true).open(path)?;
    let whole_file = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and `F_SETLK` reads one `flock`.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLK, &whole_file) } == 0 {
        return Ok(Some(file));
    }
    let cause = io::Error::last_os_error();
    match cause.raw_os_error() {
        Some(libc::ENOSYS) => Ok(Some(file)),
        Some(libc::EACCES | libc::EAGAIN) => Ok(None),
        _ => Err(cause),
    }
}

/// Whether a process exists, even if it is another user's.
pub fn is_alive(pid: i32) -> bool {
    // SAFETY: signal 0 is not sent, only checked.
    let refused = unsafe { libc::kill(pid, 0) } != 0;
    !(refused && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH))
}
