//! Reading a file's bytes, before its format gives them a meaning.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::error::Result;
use crate::recording::unreadable;

/// The start of a file.
pub fn head(path: &Path, most_bytes: u64) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| file.take(most_bytes).read_to_end(&mut head));
    read.map_err(unreadable).map(|_| head)
}

/// The number in up to eight bytes.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub fn suffix(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Fills `bytes` from a place that the file is known to hold.
pub fn read_at(mut file: &File, offset: u64, bytes: &mut [u8]) -> Result<()> {
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(bytes)).map_err(unreadable)
}
