#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::seed("result", fuzzing::small_result()),
    |bytes: &[u8]| { fuzzing::result(bytes); }
);
