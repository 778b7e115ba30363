//! Entry points for the fuzzers in `fuzz/`. Not part of the API.
