//! The recording module.
