//! Why an HDF5 file cannot be read. A valid file is never called damaged.

use std::fmt::Display;

use hdf5_reader::error::Error as Cause;

use crate::error::Error;
use crate::recording::{unreadable, unusable};

pub fn foreign(cause: impl Display) -> Error {
    unusable(format_args!("this HDF5 file is not a filterbank: {cause}"))
}

pub fn damaged(cause: impl Display) -> Error {
    unusable(format_args!("the HDF5 file is cut off or damaged: {cause}"))
}

/// For a valid file that uses a part of HDF5 which is not read here.
pub fn unsupported(what: impl Display) -> Error {
    unusable(format_args!(
        "the HDF5 file has {what}, which cannot be read: convert it with `h5repack -f NONE -l CONTI \
         IN.h5 OUT.h5`, with any filter's plugin on HDF5_PLUGIN_PATH"
    ))
}

/// Sorts the errors of the crate that parses HDF5.
pub fn sorted(cause: Cause) -> Error {
    match cause {
        Cause::Context { source, .. } => sorted(*source),
        Cause::DatasetNotFound(_) => foreign("it has no dataset named `data`"),
        Cause::Io(cause) => unreadable(cause),
        Cause::UnsupportedLayoutClass(3) => unsupported("a virtual dataset"),
        Cause::UnsupportedFilter(what) | Cause::UnsupportedEncoding(what) => unsupported(what),
        _ => damaged(cause),
    }
}
