//! Devices, and arithmetic that knows no search.

#[allow(dead_code)] // WIRE
pub mod device;
pub mod fft;
#[allow(dead_code, unused_imports, unused_macros)] // WIRE
pub mod gpu;
pub mod pages;
pub mod simd;
#[allow(dead_code, unused_imports)] // WIRE
pub mod tree;
