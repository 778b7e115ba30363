//! Devices, and arithmetic that knows no search.

pub mod fft;
pub mod pages;
pub mod simd;
