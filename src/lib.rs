//! Searches radio recordings for drifting tones and dispersed pulses, and SETI@home work units for
//! spikes, autocorrelations, Gaussians, pulses and triplets, on any CPU or GPU. Every backend gives
//! the same result, byte for byte.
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

// A module imports from the groups below its own: see `docs/architecture.md`.

#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod fuzzing;
#[doc(hidden)]
pub mod internals;

mod batch;
mod bench;
mod boinc;
mod campaign;
mod sciences;
mod selftest;

mod narrowband;
mod pulses;

mod report;
mod survey;

mod dispersed;
mod multibeam;
mod tracks;

mod recording;
mod rfi;
mod sah;
mod sky;

mod compute;

mod error;
mod files;
mod math;
#[cfg_attr(unix, path = "os/unix.rs")]
#[cfg_attr(windows, path = "os/windows.rs")]
mod os;
mod text;
mod units;

pub use error::{Error, ErrorKind, Result};
pub use multibeam::analyser::{Analyser, BackendKind, Options};
pub use sah::result::{Analysis, Entry, ResultFile};
pub use sah::signal::{Detail, Kind, Signal};
pub use sah::validate::{Comparison, Verdict};
pub use sah::workunit::WorkUnit;
