//! The vector type that every kernel is written over, and its instructions on each processor.
//!
//! The types that implement [`Vector`] are private. Code meets one only as the type parameter of
//! a [`Routine`], after [`Tier::run`] has seen that the processor has its instructions.
//!
//! Those instructions are enabled inside [`vectorised!`] alone, so all that it calls on vectors,
//! closures included, is marked `#[inline(always)]`. A call that is not inlined is right but slow.

/// Repeats a block for `$index` from 0 to a constant of at most 8. The compiler would leave a
/// long loop rolled, and its arrays in memory.
macro_rules! unroll {
    ($index:ident in 0..4 => $body:expr) => {
        unroll!(@ $index, 4, $body, 0 1 2 3)
    };
    ($index:ident in 0..$count:expr => $body:expr) => {
        unroll!(@ $index, $count, $body, 0 1 2 3 4 5 6 7)
    };
    (@ $index:ident, $count:expr, $body:expr, $($value:literal)*) => {{
        $(if const { $value < $count } {
            let $index: usize = std::convert::identity($value);
            $body;
        })*
    }};
}

/// Compiles a block as a function of its own, with the instructions of a [`Vector`] type.
///
/// The functions are declared in place, so a profile names them after the kernel.
macro_rules! vectorised {
    ($vector:ty, $body:block) => {{
        #[inline(always)]
        fn dispatch<V: Vector, T>(kernel: impl FnOnce() -> T) -> T {
            #[cfg(target_arch = "x86_64")]
            {
                #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
                fn avx512<T>(kernel: impl FnOnce() -> T) -> T {
                    $crate::compute::simd::align_stack();
                    kernel()
                }
                #[target_feature(enable = "avx2,fma")]
                fn avx2<T>(kernel: impl FnOnce() -> T) -> T {
                    $crate::compute::simd::align_stack();
                    kernel()
                }
                if const { V::LANES == 16 } {
                    // SAFETY: only AVX-512's vector has 16 lanes, and it is in use.
                    return unsafe { avx512(kernel) };
                } else if const { V::LANES == 8 } {
                    // SAFETY: only AVX2's vector has 8 lanes, and it is in use.
                    return unsafe { avx2(kernel) };
                }
            }
            #[inline(never)]
            fn baseline<T>(kernel: impl FnOnce() -> T) -> T {
                kernel()
            }
            if const { V::LANES == 4 } { baseline(kernel) } else { unreachable!() }
        }
        dispatch::<$vector, _>(
            #[inline(always)]
            move || $body,
        )
    }};
}

pub(crate) use {unroll, vectorised};

/// Defines methods whose bodies are intrinsics.
macro_rules! instructions {
    ($(fn $name:ident $parameters:tt -> $output:ty $body:block)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        fn $name $parameters -> $output {
            // SAFETY: the type is used only where the processor has its instructions.
            unsafe { $body }
        }
    )*};
}

/// Implements `+`, `-`, `*` and `/` with one intrinsic each.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! arithmetic {
    ($vector:ty: $add:path, $sub:path, $mul:path, $div:path) => {
        arithmetic!($vector, Add, add, $add);
        arithmetic!($vector, Sub, sub, $sub);
        arithmetic!($vector, Mul, mul, $mul);
        arithmetic!($vector, Div, div, $div);
    };
    ($vector:ty, $operator:ident, $method:ident, $intrinsic:path) => {
        impl std::ops::$operator for $vector {
            type Output = Self;
            instructions! { fn $method(self, other: Self) -> Self { Self($intrinsic(self.0, other.0)) } }
        }
    };
}

#[cfg(any(test, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod arrays;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod lanes;
mod mask;
#[cfg(target_arch = "aarch64")]
mod neon;
mod room;
#[cfg(target_arch = "x86_64")]
mod sse2;
#[cfg(test)]
mod tests;
mod tier;

use std::ops::{Add, Div, Mul, Sub};

pub use lanes::{load, prefetch, store, transpose};
pub use mask::Mask;
pub use room::with_room;
pub use tier::{Routine, Tier};

/// The most lanes that any vector has.
pub const MOST_LANES: usize = 16;

/// Makes the caller align its stack to a cache line. Otherwise each spilled register straddles two.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn align_stack() {
    #[repr(align(64))]
    struct Line(#[expect(dead_code)] u8);
    std::hint::black_box(&mut Line(0));
}

/// A register of f32 lanes, in blocks of four.
///
/// # Safety
///
/// The type has the size of `[f32; LANES]`, and any bits are valid in it.
pub unsafe trait Vector:
    Copy
    + Send
    + Sync
    + 'static
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// 4, 8 or 16.
    const LANES: usize;

    /// The same register as twice as many u16 lanes.
    type Words: Words;

    /// `value` in every lane.
    fn splat(value: f32) -> Self;
    /// `self + a·b`.
    fn add_product(self, a: Self, b: Self) -> Self;
    /// `self - a·b`.
    fn sub_product(self, a: Self, b: Self) -> Self;
    /// The smaller of each pair of lanes; either, if one is NaN.
    fn min(self, other: Self) -> Self;
    /// The larger of each pair of lanes; either, if one is NaN.
    fn max(self, other: Self) -> Self;
    /// The square roots.
    fn sqrt(self) -> Self;
    /// The lanes that are not less than `other`'s. A NaN is not less, so it never rules a site out.
    fn reaches(self, other: Self) -> Mask;

    /// The lanes in the opposite order.
    fn reverse(self) -> Self;
    /// Within each block, lanes 0 and 2 of `self` and of `other`; then lanes 1 and 3.
    fn unzip(self, other: Self) -> [Self; 2];
    /// The even blocks of `self` and of `other`; then the odd ones.
    fn unzip_blocks(self, other: Self) -> [Self; 2];

    /// The whole parts of two vectors of values from 0 to 65535.
    fn pack(halves: [Self; 2]) -> Self::Words;
    /// The inverse of [`pack`](Self::pack).
    fn unpack(words: Self::Words) -> [Self; 2];

    /// Reads each lane's bits as two i16, and gives the sum of all the products of `a`'s with `b`'s.
    /// It must fit an i32.
    fn sum_of_pair_products(a: &[Self; 6], b: &[Self; 6]) -> Self;

    /// 0 in every lane.
    #[inline(always)]
    fn zero() -> Self {
        Self::splat(0.0)
    }

    /// The lanes, one by one.
    #[inline(always)]
    fn lanes(&self) -> &[f32] {
        flat(std::slice::from_ref(self))
    }

    /// The lanes, to set one by one.
    #[inline(always)]
    fn lanes_mut(&mut self) -> &mut [f32] {
        flat_mut(std::slice::from_mut(self))
    }

    /// The sum of the lanes.
    #[inline(always)]
    fn sum(self) -> f32 {
        self.lanes().iter().sum()
    }

    /// The largest lane, or 0.
    #[inline(always)]
    fn largest(self) -> f32 {
        self.lanes().iter().fold(0.0, |a, &b| if b > a { b } else { a })
    }
}

/// The lanes of some vectors, end to end.
#[inline(always)]
pub fn flat<V: Vector>(vectors: &[V]) -> &[f32] {
    // SAFETY: a vector is `LANES` values of f32.
    unsafe { std::slice::from_raw_parts(vectors.as_ptr().cast(), vectors.len() * V::LANES) }
}

/// Like [`flat`], to write.
#[inline(always)]
pub fn flat_mut<V: Vector>(vectors: &mut [V]) -> &mut [f32] {
    // SAFETY: a vector is `LANES` values of f32, with any bits.
    unsafe { std::slice::from_raw_parts_mut(vectors.as_mut_ptr().cast(), vectors.len() * V::LANES) }
}

/// A register of u16 lanes.
pub trait Words: Copy + Send + Sync {
    /// The sums, modulo 2^16.
    fn plus(self, other: Self) -> Self;
    /// The means, rounded up.
    fn average(self, other: Self) -> Self;
    /// The larger of each pair of lanes.
    fn max(self, other: Self) -> Self;
}
