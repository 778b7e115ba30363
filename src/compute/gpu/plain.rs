//! The values that the host and the kernels share.

use rustfft::num_complex::Complex32;

/// A value that travels as its bytes.
///
/// # Safety
/// It has C's layout and no padding, and any bits are a valid value.
pub unsafe trait Plain: Copy + 'static {
    /// The value whose bytes are all zero.
    fn zeroed() -> Self {
        // SAFETY: any bits are a valid value.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! plain {
    ($($type:ty),+) => {$(
        // SAFETY: a number, or two of one type.
        unsafe impl Plain for $type {}
    )+};
}

plain!(u8, i8, u16, i16, u32, i32, u64, i64, f32, Complex32);

// SAFETY: an array adds no padding to its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// The bytes of some values, in the processor's own order.
pub fn bytes_of<T: Plain>(values: &[T]) -> &[u8] {
    // SAFETY: the values have no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

pub(super) fn bytes_of_mut<T: Plain>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: the values have no padding, and any bits are valid for them.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// Declares structs that kernels have too, under the same names. One with padding does not compile:
/// give it a spare field. A test should hand their `FIELDS` to `check_layouts`.
macro_rules! shared {
    ($($(#[$note:meta])* struct $name:ident { $($($field:ident),+: $type:ty;)+ })+) => {$(
        $(#[$note])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name { $($(pub $field: $type,)+)+ }

        // SAFETY: it has C's layout, its fields are plain, and it is asserted to have no padding.
        unsafe impl $crate::compute::gpu::Plain for $name {}

        const _: () = {
            const fn size_of_plain<T: $crate::compute::gpu::Plain>() -> usize {
                size_of::<T>()
            }
            let filled = 0 $(+ [$(stringify!($field)),+].len() * size_of_plain::<$type>())+;
            assert!(filled == size_of::<$name>(), concat!(stringify!($name), " has padding"));
        };

        #[cfg(test)]
        impl $name {
            pub const FIELDS: $crate::compute::gpu::Fields = $crate::compute::gpu::Fields {
                name: stringify!($name),
                size: size_of::<$name>(),
                offsets: &[$($((stringify!($field), std::mem::offset_of!($name, $field)),)+)+],
            };
        }
    )+};
}
pub(crate) use shared;

/// Where the host keeps the fields of a shared struct.
#[cfg(test)]
pub struct Fields {
    pub name: &'static str,
    pub size: usize,
    pub offsets: &'static [(&'static str, usize)],
}

/// Holds a header of `kernels/` to be the assertions that these structs lie as they do on the host.
/// The kernels include it after their own declarations, so that nvcc checks them.
///
/// A stale header is rewritten, and the test fails that once.
#[cfg(test)]
pub fn check_layouts(header: &str, structs: &[Fields]) {
    let mut wanted =
        String::from("// Written by a test, from the host's structs. nvcc checks it.\n");
    wanted += "#include <stddef.h>\n";
    for Fields { name, size, offsets } in structs {
        wanted += &format!("\nstatic_assert(sizeof({name}) == {size});\n");
        for (field, offset) in *offsets {
            wanted += &format!("static_assert(offsetof({name}, {field}) == {offset});\n");
        }
    }
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels").join(header);
    if !std::fs::read_to_string(&path).is_ok_and(|found| found.lines().eq(wanted.lines())) {
        std::fs::write(&path, wanted).unwrap();
        panic!("kernels/{header} was stale, and is now rewritten: run scripts/build-ptx.sh");
    }
}
