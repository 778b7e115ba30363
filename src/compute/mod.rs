//! Devices, and arithmetic that knows no search.

#[allow(dead_code)] // WIRE
pub mod device;
pub mod fft;
pub mod gpu;
pub mod pages;
pub mod simd;
#[allow(dead_code, unused_imports)] // WIRE
pub mod tree;
mod trial;
