//! The survey module.
