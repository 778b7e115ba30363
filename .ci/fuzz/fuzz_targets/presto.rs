#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::recordings("presto", "inf"),
    |bytes: &[u8]| { fuzzing::recording("inf", bytes); }
);
