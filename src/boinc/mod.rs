//! BOINC: running as a task of the client, installing for a volunteer, and serving a project.

pub mod app;
mod build;
pub mod install;
pub mod project;

pub use build::{Name, Version};
