//! Devices, and arithmetic that knows no search.

pub mod audit;
pub mod device;
pub mod fft;
pub mod gpu;
pub mod pages;
pub mod reused;
pub mod simd;
pub mod stop;
pub mod tree;
mod trial;
