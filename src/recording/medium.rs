//! Where a recording's bytes lie: in a file, or in the memory of a program that uses the library.

use std::fmt;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use super::errors::unreadable;
use crate::error::Result;
use crate::os;

/// Bytes that stay where their owner has them.
pub type Memory = Arc<dyn AsRef<[u8]> + Send + Sync>;

#[derive(Clone)]
pub enum Medium {
    File(Arc<Path>),
    Memory(Memory),
}

/// An open [`Medium`].
pub enum Reader<'a> {
    File(File),
    Memory(&'a [u8]),
}

impl Medium {
    pub fn file(path: &Path) -> Self {
        Self::File(path.into())
    }

    /// Each read opens a file anew. So threads share nothing, and any number of recordings can be open.
    pub fn open(&self) -> Result<Reader<'_>> {
        match self {
            Self::File(path) => File::open(path).map(Reader::File).map_err(unreadable),
            Self::Memory(bytes) => Ok(Reader::Memory((**bytes).as_ref())),
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(ours), Self::File(theirs)) => ours == theirs,
            (Self::Memory(ours), Self::Memory(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }
}

impl fmt::Debug for Medium {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Medium {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Memory(_) => f.write_str("the array"),
        }
    }
}

impl Reader<'_> {
    pub fn byte_count(&self) -> Result<u64> {
        match self {
            Self::File(file) => Ok(file.metadata().map_err(unreadable)?.len()),
            Self::Memory(bytes) => Ok(bytes.len() as u64),
        }
    }

    /// Fills `bytes` from a place that the medium is known to hold.
    pub fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        match self {
            Self::File(file) => os::read_at(file, offset, bytes).map_err(unreadable)?,
            Self::Memory(all) => bytes.copy_from_slice(&all[offset as usize..][..bytes.len()]),
        }
        Ok(())
    }
}
