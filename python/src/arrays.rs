//! Paths and NumPy's arrays as recordings.

use std::collections::HashMap;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use waterhole::Input;
use waterhole::cli::calls::{Columns, InMemory};

#[derive(FromPyObject)]
pub enum Source<'py> {
    File(PathBuf),
    Array(Array<'py>),
}

/// The fields are those of `_sources.Array`.
#[derive(FromPyObject)]
pub struct Array<'py> {
    name: String,
    target: String,
    raw: PyReadonlyArray1<'py, u8>,
    kind: char,
    item_bytes: usize,
    ifs: usize,
    columns: usize,
    keys: Option<HashMap<String, f64>>,
}

/// An array's bytes, and the reference that keeps them in place.
struct Held {
    bytes: NonNull<[u8]>,
    _array: Py<PyAny>,
}

// SAFETY: the bytes are only read, and `Py` may be dropped on any thread.
unsafe impl Send for Held {}
// SAFETY: as above.
unsafe impl Sync for Held {}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: NumPy neither frees nor moves an array that has a reference. As with NumPy's own functions
        // that release the GIL, the caller must not write to it meanwhile.
        unsafe { self.bytes.as_ref() }
    }
}

impl Source<'_> {
    pub fn into_input(self) -> PyResult<Input> {
        let Array { name, target, raw, kind, item_bytes, ifs, columns, keys } = match self {
            Self::File(path) => return Ok(path.into()),
            Self::Array(array) => array,
        };
        let bytes =
            Arc::new(Held { bytes: raw.as_slice()?.into(), _array: raw.as_any().clone().unbind() });
        let columns = match keys {
            Some(keys) => Columns::Spectra { ifs, channels: columns, keys },
            None => Columns::Voltages { polarisations: columns, rate_hz: None, center_hz: None },
        };
        Ok(InMemory { name, target, bytes, kind, item_bytes, columns }.into_input())
    }
}
