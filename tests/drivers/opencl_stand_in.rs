//! A stand-in for the OpenCL library. It passes calls on to the real one, but shows its first device
//! as an AMD GPU on each of two platforms. `STAND_IN_FAULT` names what else is wrong with it.
//!
//! The functions that are not defined here are found in the real library, which this one links.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

type Object = *mut c_void;

const DEVICE_TYPE: u32 = 0x1000;
const LOCAL_MEM_SIZE: u32 = 0x1023;
const DEVICE_VENDOR: u32 = 0x102c;
const PLATFORM_NAME: u32 = 0x0902;
const TYPE_GPU: u64 = 4;
const DEVICE_NOT_FOUND: i32 = -1;
const OUT_OF_RESOURCES: i32 = -5;
/// The second platform, which the real library never sees.
const LAYERED: Object = 8 as Object;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: i32) -> Object;
    fn dlsym(library: Object, name: *const c_char) -> Object;
}

fn is(fault: &str) -> bool {
    std::env::var("STAND_IN_FAULT").is_ok_and(|named| named == fault)
}

/// # Safety
/// `F` is the type of the real library's function of this name.
unsafe fn real<F>(name: &CStr) -> F {
    // SAFETY: the caller's promise.
    unsafe {
        std::mem::transmute_copy(&dlsym(dlopen(c"libOpenCL.so.1".as_ptr(), 1), name.as_ptr()))
    }
}

/// Defines functions of OpenCL's, in whose bodies the name means the real one.
macro_rules! stand_in {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            let name = std::ffi::CString::new(stringify!($name)).unwrap();
            // SAFETY: the signature is OpenCL's, and so is what the body assumes of the pointers.
            unsafe {
                #[allow(non_snake_case)]
                let $name: unsafe extern "C" fn($($type),*) -> $result = real(&name);
                $body
            }
        }
    )+};
}

/// # Safety
/// Each pointer is null, or has room for its answer.
unsafe fn answer(bytes: &[u8], value: *mut u8, size: *mut usize) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        if !value.is_null() {
            value.copy_from(bytes.as_ptr(), bytes.len());
        }
        if let Some(size) = size.as_mut() {
            *size = bytes.len();
        }
    }
    0
}

static FIRST_PLATFORM: AtomicUsize = AtomicUsize::new(0);
static FLUSHES: AtomicUsize = AtomicUsize::new(0);

stand_in! {
    fn clGetPlatformIDs(_room: u32, platforms: *mut Object, count: *mut u32) -> i32 {
        let mut first = std::ptr::null_mut();
        let status = clGetPlatformIDs(1, &mut first, std::ptr::null_mut());
        FIRST_PLATFORM.store(first as usize, Ordering::Relaxed);
        if !platforms.is_null() {
            platforms.copy_from([LAYERED, first].as_ptr(), 2);
        }
        if let Some(count) = count.as_mut() {
            *count = 2;
        }
        status
    }

    fn clGetPlatformInfo(platform: Object, name: u32, room: usize, value: *mut u8, size: *mut usize) -> i32 {
        match name {
            PLATFORM_NAME if platform == LAYERED => answer(b"rusticl\0", value, size),
            PLATFORM_NAME => answer(b"Stand-in\0", value, size),
            _ => clGetPlatformInfo(platform, name, room, value, size),
        }
    }

    fn clGetDeviceIDs(_platform: Object, kind: u64, room: u32, devices: *mut Object, count: *mut u32) -> i32 {
        if is("empty") {
            return DEVICE_NOT_FOUND;
        }
        clGetDeviceIDs(FIRST_PLATFORM.load(Ordering::Relaxed) as Object, kind, room, devices, count)
    }

    fn clGetDeviceInfo(device: Object, name: u32, room: usize, value: *mut u8, size: *mut usize) -> i32 {
        match name {
            DEVICE_TYPE => answer(&TYPE_GPU.to_ne_bytes(), value, size),
            DEVICE_VENDOR => answer(b"Advanced Micro Devices, Inc.\0", value, size),
            LOCAL_MEM_SIZE if is("small") => answer(&16_384u64.to_ne_bytes(), value, size),
            _ => clGetDeviceInfo(device, name, room, value, size),
        }
    }

    fn clCreateProgramWithSource(
        context: Object, _count: u32, texts: *const *const u8, lens: *const usize, status: *mut i32
    ) -> Object {
        let mut text = String::from_utf8_lossy(std::slice::from_raw_parts(*texts, *lens)).into_owned();
        if is("unbuildable") {
            text += "\n#error the stand-in refuses\n";
        }
        if is("wrong") {
            text = text.replace("sum += row", "sum -= row").replace("1.46291807", "1.56291807");
        }
        clCreateProgramWithSource(context, 1, &text.as_ptr(), &text.len(), status)
    }

    fn clFlush(queue: Object) -> i32 {
        if is("slow") {
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
        let is_lost = is("lost") && FLUSHES.fetch_add(1, Ordering::Relaxed) > 0;
        if is_lost { OUT_OF_RESOURCES } else { clFlush(queue) }
    }
}
