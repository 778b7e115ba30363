//! Reading files within a size limit, and writing them whole or not at all.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use flate2::read::MultiGzDecoder;
use tempfile::{NamedTempFile, TempDir};

use crate::error::{Error, ErrorKind, Result};
use crate::os;

/// The largest work unit or result, after gunzip.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// How the name of every temporary file starts. Six random letters or digits follow.
const TEMPORARY_PREFIX: &str = ".waterhole";

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// The contents of a file, unpacked if it is gzip, and refused if longer than `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let unreadable = |cause| ErrorKind::Read.because(cause);
    let contents = || {
        let file = File::open(path).map_err(unreadable)?;
        if file.metadata().is_ok_and(|file| file.len() > limit) {
            return Err(too_long(limit));
        }
        let mut bytes = Vec::new();
        if file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > limit {
            return Err(too_long(limit));
        }
        Ok(gunzip(&bytes, limit)?.unwrap_or(bytes))
    };
    contents().map_err(|error| error.in_file(path))
}

/// A reader of a file's contents, which unpacks them if the file is gzip.
pub fn open_unpacked(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::new(File::open(path)?);
    Ok(if is_gzip(file.fill_buf()?) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

/// The first few kilobytes of a file, unpacked if it is gzip: enough to tell what it is.
pub fn head(path: &Path) -> Result<Vec<u8>> {
    const LEN: u64 = 4096;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LEN).read_to_end(&mut bytes))
        .map_err(|cause| ErrorKind::Read.because(cause).in_file(path))?;
    if !is_gzip(&bytes) {
        return Ok(bytes);
    }
    // The stream is cut short on purpose, and what came before the error is kept.
    let mut unpacked = Vec::new();
    _ = MultiGzDecoder::new(&*bytes).take(LEN).read_to_end(&mut unpacked);
    Ok(unpacked)
}

/// A file's bytes as they are, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|cause| ErrorKind::Read.because(cause).in_file(path)),
    }
}

/// Whether bytes start as gzip does.
pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(GZIP_MAGIC)
}

/// Packs bytes quickly, with a checksum that shows any damage.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut file = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    file.write_all(bytes).and_then(|()| file.finish()).expect("it goes into memory")
}

/// The unpacked contents, or `None` if `bytes` is not gzip.
pub fn gunzip(bytes: &[u8], limit: u64) -> Result<Option<Vec<u8>>> {
    if !is_gzip(bytes) {
        return Ok(None);
    }
    let damaged = |cause| {
        ErrorKind::Input.because(format_args!("the gzip data is damaged or cut off: {cause}"))
    };
    // What passes 32 MiB is measured first, so that a small file cannot claim much memory only to be refused.
    let (mut decoder, mut unpacked) = (MultiGzDecoder::new(bytes).take(limit + 1), Vec::new());
    let kept = decoder.by_ref().take(32 << 20).read_to_end(&mut unpacked).map_err(damaged)? as u64;
    let len = kept + io::copy(&mut decoder, &mut io::sink()).map_err(damaged)?;
    if len > limit {
        return Err(too_long(limit).about("after gunzip"));
    }
    if len > kept {
        unpacked.resize(len as usize, 0);
        MultiGzDecoder::new(bytes).read_exact(&mut unpacked).map_err(damaged)?;
    }
    Ok(Some(unpacked))
}

/// What a file seems to be that is not what was asked for, if it is one of the usual mix-ups.
pub fn what_else(bytes: &[u8]) -> Option<&'static str> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).to_lowercase();
    Some(match bytes {
        _ if bytes.trim_ascii().is_empty() => "the file is empty",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16 text; save it as UTF-8",
        [b'P', b'K', 3, 4, ..] => "it is a zip archive; unpack it first",
        _ if start.contains("<html") || start.contains("<!doctype html") => "it is a web page",
        _ if start.contains("<soft_link>") => "it is BOINC's link to a file; give that file",
        _ => return None,
    })
}

fn too_long(limit: u64) -> Error {
    ErrorKind::Input.because(format_args!("longer than the limit of {} MiB", limit >> 20))
}

/// Writes a temporary file beside `path`, syncs it and renames it, so that no reader sees a part.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(bytes))
}

/// Like [`write()`], for contents that come piece by piece.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut buffered = BufWriter::new(file);
        fill(&mut buffered).and_then(|()| buffered.flush())
    };
    let land = || {
        if is_stream(path) {
            let sent = fill(&File::create(path)?);
            return sent
                .or_else(|e| (e.kind() == io::ErrorKind::BrokenPipe).then_some(()).ok_or(e));
        }
        let target = target_of(path);
        let file = temporary_beside(&target)?;
        fill(file.as_file())?;
        file.as_file().sync_all()?;
        // The file stays open, and so locked, until it has its name.
        let (_open, mut temporary) = file.into_parts();
        patiently(|| fs::rename(&temporary, &target))?;
        temporary.disable_cleanup(true);
        Ok(())
    };
    // An error of ours from `fill` is about the contents, and not about this file.
    land().map_err(|cause| cause.downcast().unwrap_or_else(|cause| cannot_write(path, cause)))
}

/// Removes a file, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match patiently(|| fs::remove_file(path)) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(ErrorKind::Write.because(format_args!("cannot remove {}: {cause}", path.display())))
        }
        _ => Ok(()),
    }
}

/// Tries a rename or a removal for up to five seconds, while another program holds the file.
fn patiently(attempt: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let deadline = Instant::now() + Duration::from_secs(5);
    loop {
        match attempt() {
            Err(cause) if os::is_held_by_another(&cause) && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(50));
            }
            outcome => return outcome,
        }
    }
}

/// What every user may do with a file. The value is its Unix mode.
#[derive(Clone, Copy)]
pub enum Access {
    /// Read it.
    Read = 0o644,
    /// Run it.
    Run = 0o755,
}

/// Like [`write()`], for a file that a service must be able to use whatever the umask.
pub fn publish(path: &Path, bytes: &[u8], access: Access) -> Result<()> {
    write(path, bytes)?;
    allow(path, access)
}

/// Sets what every user may do with a file.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn allow(path: &Path, access: Access) -> Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(access as u32))
        .map_err(|cause| cannot_write(path, cause))?;
    Ok(())
}

/// Makes the folder that `path` lies in and tries it out, so that no long work is done in vain.
pub fn make_way(path: &Path) -> Result<()> {
    let try_out = || {
        if path.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        if !is_stream(path) {
            fs::create_dir_all(folder_of(path))?;
            temporary_beside(&target_of(path))?;
        }
        Ok(())
    };
    try_out().map_err(|cause| cannot_write(path, cause))
}

/// The one rule for a file in a user's folder: a command replaces only what it wrote itself for the
/// same survey or unit. Call this before the work starts.
///
/// Fails if one of the paths holds anything that `is_ours`, given the path and the contents, does not
/// know. Otherwise this makes their folders, tries them out, and clears what a kill left there.
pub fn reserve(
    paths: impl IntoIterator<Item: AsRef<Path>>,
    is_ours: impl Fn(&Path, &[u8]) -> bool,
) -> Result<()> {
    /// A longer file is judged by its start, so that a recording is not read whole only to be refused.
    const MOST_READ: u64 = 1 << 30;
    let mut folders = BTreeMap::new();
    for path in paths {
        let path = path.as_ref();
        if path.is_dir() {
            return Err(cannot_write(path, io::ErrorKind::IsADirectory.into()));
        }
        if let Some(file) = fs::metadata(path).ok().filter(|file| file.is_file() && file.len() > 0)
        {
            let mut contents = Vec::new();
            let limit = if file.len() > MOST_READ { 4096 } else { MOST_READ };
            let read =
                File::open(path).and_then(|file| file.take(limit).read_to_end(&mut contents));
            if read.is_err() || !is_ours(path, &contents) {
                return Err(not_ours(path));
            }
        }
        if !is_stream(path) {
            folders.entry(folder_of(path).to_owned()).or_insert_with(|| path.to_owned());
        }
    }
    folders.iter().try_for_each(|(folder, path)| make_way(path).map(|()| clear_leftovers(folder)))
}

fn not_ours(path: &Path) -> Error {
    let cause = "it exists, and is not what this command wrote for the same survey or unit: move it \
        away, or write to another place with --output";
    ErrorKind::Input.because(cause).in_file(path)
}

/// Removes the temporary files and folders that killed processes left in a folder. A process holds a
/// lock on each file that it still needs. Where a file system has no locks, nothing is removed.
pub fn clear_leftovers(folder: &Path) {
    let unneeded = |path: &Path| File::open(path).ok().filter(|file| file.try_lock().is_ok());
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name.to_str().and_then(|name| name.strip_prefix(TEMPORARY_PREFIX));
        if !random.is_some_and(|random| {
            random.len() == 6 && random.chars().all(|c| c.is_ascii_alphanumeric())
        }) {
            continue;
        }
        let path = entry.path();
        match fs::read_dir(&path) {
            Ok(inside) => {
                if inside.flatten().all(|file| unneeded(&file.path()).is_some()) {
                    _ = fs::remove_dir_all(&path);
                }
            }
            // The lock is held until the file is gone, so that its maker finds either it or nothing.
            Err(_) => _ = unneeded(&path).map(|_lock| fs::remove_file(&path)),
        }
    }
}

/// A folder that goes when it is dropped. After a kill, [`clear_leftovers`] takes it.
pub fn temporary_folder_in(folder: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempdir_in(folder)
}

/// A user's text file as a string: UTF-8, unless a byte-order mark says that it is UTF-16.
pub fn text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Refuses an output that would replace one of the inputs.
pub fn keep_apart(output: &Path, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
    let Ok(target) = fs::canonicalize(output) else { return Ok(()) };
    if inputs.into_iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target)) {
        return Err(cannot_write(output, io::Error::other("it is also an input")));
    }
    Ok(())
}

/// Whether `path` is a device or a pipe, such as `/dev/null`, which a rename would destroy.
pub fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir())
}

/// The file that is replaced by writing to `path`: if that is a link, the one that it leads to.
pub fn target_of(path: &Path) -> PathBuf {
    path.is_symlink().then(|| fs::canonicalize(path).ok()).flatten().unwrap_or(path.to_owned())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

/// `File::create_new` honours the umask, where a plain temporary file would stay private.
fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let create = |path: &Path| {
        let file = File::create_new(path)?;
        _ = file.lock();
        // Another process may have cleared it away before it was locked. This error draws a new name.
        if path.exists() { Ok(file) } else { Err(io::ErrorKind::AlreadyExists.into()) }
    };
    tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder_of(path), create)
}

fn cannot_write(path: &Path, cause: io::Error) -> Error {
    ErrorKind::Write.because(format_args!("cannot write {}: {cause}", path.display()))
}
