#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::recordings("hdf5", "h5"),
    |bytes: &[u8]| { fuzzing::recording("h5", bytes); }
);
