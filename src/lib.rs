//! Searches radio recordings for drifting tones and dispersed pulses, and SETI@home work units for
//! spikes, autocorrelations, Gaussians, pulses and triplets, on any CPU or GPU. Every backend gives
//! the same result, byte for byte.
//!
//! A [`Search`] takes files and arrays:
//!
//! ```no_run
//! use waterhole::{Search, ToneSettings};
//!
//! let found = Search::new(["scan.h5"]).tones(&ToneSettings::default())?;
//! println!("{}", found.verdict);
//! for tone in found.candidates.iter().filter(|tone| tone.flags.is_empty()) {
//!     println!("{} Hz, drifting by {} Hz/s", tone.frequency_hz, tone.drift_hz_per_s);
//! }
//! # Ok::<(), waterhole::Error>(())
//! ```
//!
//! An [`Analyser`] takes work units:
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

mod api;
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

pub use api::{Event, Found, Pulse, PulseSettings, Search, Tone, ToneSettings};
pub use error::{Error, ErrorKind, Result};
pub use math::Complex32;
pub use multibeam::analyser::{Analyser, BackendKind, Options};
pub use recording::{Input, SpectraAxes};
pub use sah::result::{Analysis, Entry, ResultFile};
pub use sah::signal::{Detail, Kind, Signal};
pub use sah::validate::{Comparison, Verdict};
pub use sah::workunit::WorkUnit;
pub use survey::listing::{Cutout, CutoutAxis};
