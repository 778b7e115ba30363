//! Reading files within a size limit, and writing them whole or not at all.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use crate::error::{ErrorKind, Result};

/// The largest work unit or result, after gunzip.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// The contents of a file, unpacked if it is gzip, and refused if longer than `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let contents = || {
        let file = File::open(path).map_err(|cause| ErrorKind::Read.because(cause))?;
        if file.metadata().is_ok_and(|file| file.len() > limit) {
            return Err(too_long(limit));
        }
        let bytes = read_to_limit(file, limit, ErrorKind::Read)?;
        Ok(gunzip(&bytes, limit)?.unwrap_or(bytes))
    };
    contents().map_err(|error| error.in_file(path))
}

/// The unpacked contents, or `None` if `bytes` is not gzip.
pub fn gunzip(bytes: &[u8], limit: u64) -> Result<Option<Vec<u8>>> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(None);
    }
    let unpacked = read_to_limit(flate2::read::MultiGzDecoder::new(bytes), limit, ErrorKind::Input);
    unpacked.map(Some).map_err(|error| error.about("cannot unpack gzip"))
}

fn read_to_limit(source: impl Read, limit: u64, kind: ErrorKind) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(|cause| kind.because(cause))?;
    if bytes.len() as u64 > limit { Err(too_long(limit)) } else { Ok(bytes) }
}

fn too_long(limit: u64) -> crate::Error {
    ErrorKind::Input.because(format_args!("longer than the limit of {} MiB", limit >> 20))
}

/// Writes a temporary file beside `path`, syncs it and renames it, so that no reader sees a part.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let land = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        // `File::create_new` honours the umask, where a plain temporary file would stay private.
        let mut file = tempfile::Builder::new()
            .prefix(".waterhole")
            .make_in(folder, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    land().map_err(|cause| {
        ErrorKind::Write.because(format_args!("cannot write {}: {cause}", path.display()))
    })
}
