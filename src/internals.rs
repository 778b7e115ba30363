//! Kernels, for the benchmarks in `benches/`. Not part of the API.
