//! BOINC: running as a task of the client, installing for a volunteer, and serving a project.

pub mod app;
