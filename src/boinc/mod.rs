//! The boinc module.
