#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::recordings("dada", "dada"),
    |bytes: &[u8]| { fuzzing::recording("dada", bytes); }
);
