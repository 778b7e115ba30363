//! `waterhole._native`: the commands as functions. `python/waterhole/` gives them their Python form.

mod arrays;
mod log;
mod waiting;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use waterhole::cli::{self, calls};
use waterhole::{Error, ErrorKind};

use arrays::Source;

/// The texts that a call gives: see `calls::Answer`.
#[pyclass(frozen, get_all)]
struct Answer {
    json: String,
    report: String,
    cutouts: String,
    columns: Vec<&'static str>,
    result: String,
    warnings: Vec<String>,
}

/// Runs a command, and gives `watch` the share that is done about 20 times a second.
#[pyfunction]
fn call(
    py: Python,
    words: Vec<OsString>,
    inputs: Vec<Source>,
    off: Vec<Source>,
    output: Option<PathBuf>,
    watch: &Bound<PyAny>,
) -> PyResult<Answer> {
    let as_inputs =
        |sources: Vec<Source>| sources.into_iter().map(Source::into_input).collect::<PyResult<_>>();
    let (inputs, off) = (as_inputs(inputs)?, as_inputs(off)?);
    let call = calls::Call { words, inputs, off, output, stop: Arc::default() };
    let (log, lines) = log::new();
    let answer = waiting::wait_for(py, call, log, watch);
    let logged = Vec::from_iter(lines.try_iter());
    let calls::Answer { json, report, cutouts, columns, result, warnings } =
        answer?.map_err(|error| exception(&error, &logged))?;
    Ok(Answer { json, report, cutouts, columns, result, warnings: [logged, warnings].concat() })
}

/// The warnings that led up to an error often explain it.
fn exception(error: &Error, warnings: &[String]) -> PyErr {
    let message = [&[error.to_string()], warnings].concat().join("; ");
    match error.kind() {
        ErrorKind::Read | ErrorKind::Write => PyOSError::new_err(message),
        ErrorKind::Unavailable | ErrorKind::Fault | ErrorKind::DeviceLost => {
            PyRuntimeError::new_err(message)
        }
        _ => PyValueError::new_err(message),
    }
}

/// Runs the program on the words after its name, and returns its exit code.
#[pyfunction]
fn main(words: Vec<OsString>) -> u8 {
    // SAFETY: only `_command.main` calls this, in a new interpreter. That has not imported NumPy, whose
    // linear algebra would start threads.
    unsafe { cli::main_within_another(words) }
}

/// The long flags that the function of a command takes.
#[pyfunction]
fn flags_of(command: &str) -> Vec<String> {
    calls::flags_of(command)
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Answer>()?;
    module.add_function(wrap_pyfunction!(call, module)?)?;
    module.add_function(wrap_pyfunction!(flags_of, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
