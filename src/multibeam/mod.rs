//! SETI@home's MultiBeam search: spikes, autocorrelations, Gaussians, pulses and triplets.
//!
//! ```text
//! samples -> plan -> screen (cpu | gpu | reference) -> engine: audit, confirm by exact -> signals
//! ```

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
