//! SETI@home's MultiBeam search: spikes, autocorrelations, Gaussians, pulses and triplets.
//!
//! ```text
//! work unit --+
//!             +-> setup -> plan -> screen (cpu | gpu | reference) -> audit -> confirm -> findings
//! scene ------+
//! ```
//!
//! `engine` runs that loop, and confirms by the routines of `exact`. `docs/symbols.md` has the
//! symbols and signs that the comments use.

pub mod analyser;
pub mod chance;
pub mod engine;
pub mod exact;
pub mod plan;
pub mod scenario;
pub mod scene;
pub mod screen;
pub mod setup;
pub mod synth;

#[cfg(test)]
mod tests;
