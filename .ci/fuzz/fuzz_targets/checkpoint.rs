#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::seed("checkpoint", fuzzing::small_checkpoint()),
    |bytes: &[u8]| { fuzzing::checkpoint(bytes); }
);
