//! Searches SETI@home MultiBeam work units for spikes, autocorrelations, Gaussians, pulses and
//! triplets, on an NVIDIA GPU or the CPU. Every backend gives the same result, byte for byte.
//!
//! ```no_run
//! use waterhole::{Analyser, Options, WorkUnit};
//!
//! let unit = WorkUnit::open("wu-samples/drift-scan.wu")?;
//! let analysis = Analyser::new(&Options::default())?.analyse(&unit)?;
//! for signal in &analysis.signals {
//!     println!("{} at {} Hz", signal.kind(), signal.detection_frequency_hz);
//! }
//! analysis.save(&unit, "drift-scan.result.sah")?;
//! # Ok::<(), waterhole::Error>(())
//! ```

// A module imports only from its own group and the groups below it.

#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod fuzzing;
#[doc(hidden)]
pub mod internals;

mod analyser;
mod batch;
mod bench;
mod boinc;
mod report;
mod selftest;
mod survey;

mod engine;

mod backend;

mod recording;
mod search;
mod synth;
mod validate;

mod plan;
mod result;

mod error;
mod files;
mod math;
mod signal;
mod tags;
mod text;
mod units;
mod workunit;

pub use analyser::{Analyser, BackendKind, Options};
pub use error::{Error, ErrorKind, Result};
pub use result::{Analysis, Entry, ResultFile};
pub use signal::{Detail, Kind, Signal};
pub use validate::{Comparison, Verdict};
pub use workunit::WorkUnit;
