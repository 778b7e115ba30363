#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::seed("init_data", fuzzing::INIT_DATA),
    |bytes: &[u8]| { fuzzing::init_data(bytes); }
);
