#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::recordings("wav", "wav"),
    |bytes: &[u8]| { fuzzing::recording("wav", bytes); }
);
