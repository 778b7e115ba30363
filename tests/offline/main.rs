//! The subcommands that work on files, used as a person would use them.

#[path = "../common/mod.rs"]
mod common;

mod bad_files;
mod browser;
mod inspect;
mod names;
mod parsers;
mod report;
#[cfg(unix)]
mod resume;
mod run;
mod saved_files;
mod synth;
mod validate;
mod work_folder;
