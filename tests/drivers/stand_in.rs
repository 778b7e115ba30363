//! A stand-in for NVIDIA's driver: one card, on which no context opens. `STAND_IN_VERSION` and
//! `STAND_IN_MAJOR` give its CUDA version and compute capability, and `STAND_IN_INIT` the status of
//! `cuInit`.

use std::ffi::{CStr, c_char};

const OUT_OF_MEMORY: i32 = 2;
const CAPABILITY_MAJOR: i32 = 75;

fn setting(name: &str) -> i32 {
    std::env::var(format!("STAND_IN_{name}")).unwrap().parse().unwrap()
}

fn answer<T>(place: &mut T, value: T) -> i32 {
    *place = value;
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: &mut i32) -> i32 {
    answer(version, setting("VERSION"))
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(_flags: u32) -> i32 {
    setting("INIT")
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: i32, text: &mut *const c_char) -> i32 {
    let meaning: &CStr = if status == OUT_OF_MEMORY { c"out of memory" } else { c"no device" };
    answer(text, meaning.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: &mut i32) -> i32 {
    answer(count, 1)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: &mut i32, number: i32) -> i32 {
    answer(device, number)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetName(name: &mut [u8; 9], _len: i32, _device: i32) -> i32 {
    answer(name, *b"Stand-in\0")
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: &mut i32, attribute: i32, _device: i32) -> i32 {
    answer(value, if attribute == CAPABILITY_MAJOR { setting("MAJOR") } else { 0 })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: &mut usize, _device: i32) -> i32 {
    answer(bytes, 4 << 30)
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxSetFlags_v2(_device: i32, _flags: u32) -> i32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(_context: &mut usize, _device: i32) -> i32 {
    OUT_OF_MEMORY
}
