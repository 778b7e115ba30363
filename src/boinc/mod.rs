//! BOINC: running as a task of the client, installing for a volunteer, and serving a project.

pub mod app;
mod build;
pub mod bundle;
mod change;
mod gpu_class;
pub mod install;
mod platform;
pub mod project;

pub use build::{Name, Version, note_host_program};
pub use gpu_class::GpuClass;
use platform::Platform;
