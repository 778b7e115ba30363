//! What the process asks of Windows.

use std::fs::File;
use std::io;
use std::os::windows::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, FILETIME, STATUS_CONTROL_C_EXIT,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetProcessTimes, SetThreadPriority,
    THREAD_PRIORITY_BELOW_NORMAL, TerminateProcess,
};

/// The user and kernel time of all this process's threads.
pub fn cpu_time() -> Duration {
    let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the call writes four `FILETIME`s.
    unsafe {
        GetProcessTimes(GetCurrentProcess(), &mut created, &mut ended, &mut kernel, &mut user)
    };
    let ticks =
        |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos(100 * (ticks(kernel) + ticks(user)))
}

/// Catches Ctrl-C from now on, and gives the status of a process that it ends.
pub fn interrupted() -> io::Result<impl Future<Output = i32>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        STATUS_CONTROL_C_EXIT
    })
}

/// Ends as an uncaught Ctrl-C would have. To the client that means a restart.
pub fn end_by_signal(status: i32) -> ! {
    exit_at_once(status)
}

/// Exits without the libraries' handlers, which can hang while another thread is in the driver.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: nothing of ours is buffered.
    unsafe { TerminateProcess(GetCurrentProcess(), code as u32) };
    std::process::exit(code)
}

/// Lets the desktop, and the thread that listens to a BOINC client, go before this thread.
pub fn lower_thread_priority() {
    // SAFETY: the handle stands for the calling thread, and needs no closing.
    unsafe { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL) };
}

/// Whether a rename or a removal failed as it does while a virus scanner has the file open.
pub fn is_held_by_another(cause: &io::Error) -> bool {
    let code = cause.raw_os_error().map(i32::cast_unsigned);
    matches!(code, Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
}

/// Does nothing: here a new file takes its rights from its folder.
pub fn copy_owners(_from: &Path, _to: &Path) -> io::Result<()> {
    Ok(())
}

/// Does nothing: here all threads have one heap, which keeps no large buffers.
pub fn keep_heaps_small(_threads: usize) {}

/// Never ends: Windows gives a program no time to finish once its console closes.
pub fn hung_up() -> io::Result<impl Future<Output = i32>> {
    Ok(std::future::pending())
}

/// Whether a write failed because its terminal has gone. Here that ends the program first.
pub fn is_hung_up(_: &io::Error) -> bool {
    false
}

/// Fills `bytes` from a place in a file, which other threads may be reading elsewhere.
pub fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match file.seek_read(&mut bytes[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}

/// Writes at a place in a file, which other threads may be writing elsewhere.
pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match file.seek_write(&bytes[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => done += count,
        }
    }
    Ok(())
}
