#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::seed("recipe", fuzzing::SMALL_RECIPE),
    |bytes: &[u8]| { fuzzing::recipe(bytes); }
);
