//! Devices, and arithmetic that knows no search.

pub mod device;
pub mod fft;
pub mod gpu;
pub mod pages;
pub mod simd;
pub mod tree;
mod trial;
