//! What the process asks of Linux and macOS.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, chown};
use std::path::Path;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

/// The user and system time of all this process's threads.
pub fn cpu_time() -> Duration {
    let mut time = libc::timespec::default();
    // SAFETY: the call writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Catches SIGHUP from now on, and ends when it comes. Under `nohup` it stays ignored, and never comes.
pub fn hung_up() -> io::Result<impl Future<Output = i32>> {
    // SAFETY: a zeroed `sigaction` is valid, and the call only writes the present action to it.
    let is_ignored = unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut present);
        present.sa_sigaction == libc::SIG_IGN
    };
    let hang_up = (!is_ignored).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        match hang_up {
            Some(mut hang_up) => _ = hang_up.recv().await,
            None => std::future::pending().await,
        }
        libc::SIGHUP
    })
}

/// Whether a write failed because its terminal has gone.
pub fn is_hung_up(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EIO)
        && !std::fs::metadata("/dev/stdout").is_ok_and(|out| out.is_file())
}

/// Catches SIGINT and SIGTERM from now on, and gives the first to come.
pub fn interrupted() -> io::Result<impl Future<Output = i32>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => libc::SIGINT,
            _ = terminate.recv() => libc::SIGTERM,
        }
    })
}

/// Dies of a signal that was caught. To the client that means a restart, and any exit code does not.
pub fn end_by_signal(signal: i32) -> ! {
    // SAFETY: the default action runs none of our code.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    exit_at_once(128 + signal)
}

/// Exits without the libraries' handlers, which can hang while another thread is in the driver.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: nothing of ours is buffered.
    unsafe { libc::_exit(code) }
}

/// Does nothing: here the user or the BOINC client sets the whole process's priority.
pub fn lower_thread_priority() {}

/// Whether a rename or a removal may work in a moment. Here an open file hinders neither.
pub fn is_held_by_another(_: &io::Error) -> bool {
    false
}

/// Fills `bytes` from a place in a file, which other threads may be reading elsewhere.
pub fn read_at(file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

/// Writes at a place in a file, which other threads may be writing elsewhere.
pub fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Gives a file the user and the group of another.
pub fn copy_owners(from: &Path, to: &Path) -> io::Result<()> {
    let model = from.metadata()?;
    chown(to, Some(model.uid()), Some(model.gid()))
}

/// Keeps the heaps from holding on to what a survey on so many threads has freed. glibc would give each
/// thread a heap of its own, and would soon put buffers of up to 32 MiB in them, which costs hundreds
/// of MiB. More than two threads would wait for each other's heaps, so they keep their own.
pub fn keep_heaps_small(_threads: usize) {
    #[cfg(target_env = "gnu")]
    // SAFETY: the settings only steer later allocations.
    unsafe {
        if _threads <= 2 {
            libc::mallopt(libc::M_ARENA_MAX, 2);
        }
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        // With a fixed threshold this would stay at 128 KiB, and a heap would shrink and grow all the time.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
}
