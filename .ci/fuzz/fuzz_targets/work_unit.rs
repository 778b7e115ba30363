#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::seed("work_unit", fuzzing::small_unit()),
    |bytes: &[u8]| { fuzzing::work_unit(bytes); }
);
