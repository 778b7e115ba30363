// The number type of every kernel. Each is compiled in two precisions:
//
//   LANES = 2   two f16 side by side: a drift rate, and its mirror with the opposite sign
//   LANES = 1   one f32, for pairs whose strongest signal would blur the faint ones in f16
//
// The one or two pairs that share a word are a group.
#pragma once
#include <cuda_fp16.h>

#define DEVICE __device__ __forceinline__
#define KERNEL extern "C" __global__ void
#define UNROLL _Pragma("unroll")

// A struct that a kernel takes by value. From sm_70 on, references to it need no copy.
#if __CUDA_ARCH__ >= 700
#define BY_VALUE const __grid_constant__
#else
#define BY_VALUE const
#endif

constexpr unsigned WARP = 32, WHOLE_WARP = ~0u;

#if LANES == 2

// Plain bits, because the compiler moves a struct of half2 one word at a time.
struct Lanes { unsigned bits; };
// A complex number that is the same in every lane. Instructions broadcast either half for free.
using Uniform = Lanes;

DEVICE half2 halves(Lanes a) { return reinterpret_cast<half2&>(a); }
DEVICE Lanes lanes(half2 a) { return reinterpret_cast<Lanes&>(a); }

DEVICE Lanes splat(float a) { return lanes(__float2half2_rn(a)); }
DEVICE Lanes pack(const float (&a)[LANES]) { return lanes(__floats2half2_rn(a[0], a[1])); }
DEVICE float lane(Lanes a, int i) { return i ? __high2float(halves(a)) : __low2float(halves(a)); }
DEVICE Lanes mirrored(float a) { return pack({a, -a}); }

DEVICE Uniform uniform(float2 z) { return pack({z.x, z.y}); }
DEVICE Lanes real(Uniform z) { return lanes(__low2half2(halves(z))); }
DEVICE Lanes imaginary(Uniform z) { return lanes(__high2half2(halves(z))); }

DEVICE Lanes operator+(Lanes a, Lanes b) { return lanes(halves(a) + halves(b)); }
DEVICE Lanes operator-(Lanes a, Lanes b) { return lanes(halves(a) - halves(b)); }
DEVICE Lanes operator*(Lanes a, Lanes b) { return lanes(halves(a) * halves(b)); }
DEVICE Lanes operator-(Lanes a) { return lanes(-halves(a)); }
DEVICE Lanes mad(Lanes a, Lanes b, Lanes c) { return lanes(__hfma2(halves(a), halves(b), halves(c))); }
DEVICE Lanes shuffle_xor(Lanes a, int mask) { return {__shfl_xor_sync(WHOLE_WARP, a.bits, mask)}; }

#if __CUDA_ARCH__ >= 800
DEVICE Lanes larger(Lanes a, Lanes b) { return lanes(__hmax2(halves(a), halves(b))); }
DEVICE Lanes smaller(Lanes a, Lanes b) { return lanes(__hmin2(halves(a), halves(b))); }
#else  // sm_75 has neither instruction, and the library's stand-ins go through f32.
DEVICE Lanes select(unsigned mask, Lanes a, Lanes b) { return {(a.bits & mask) | (b.bits & ~mask)}; }
DEVICE Lanes larger(Lanes a, Lanes b) { return select(__hgt2_mask(halves(b), halves(a)), b, a); }
DEVICE Lanes smaller(Lanes a, Lanes b) { return select(__hgt2_mask(halves(b), halves(a)), a, b); }
#endif

#else

using Lanes = float;
using Uniform = float2;

DEVICE Lanes splat(float a) { return a; }
DEVICE Lanes pack(const float (&a)[LANES]) { return a[0]; }
DEVICE float lane(Lanes a, int) { return a; }
DEVICE Lanes mirrored(float a) { return a; }

DEVICE Uniform uniform(float2 z) { return z; }
DEVICE Lanes real(Uniform z) { return z.x; }
DEVICE Lanes imaginary(Uniform z) { return z.y; }

DEVICE Lanes mad(Lanes a, Lanes b, Lanes c) { return fmaf(a, b, c); }
DEVICE Lanes shuffle_xor(Lanes a, int mask) { return __shfl_xor_sync(WHOLE_WARP, a, mask); }
DEVICE Lanes larger(Lanes a, Lanes b) { return fmaxf(a, b); }
DEVICE Lanes smaller(Lanes a, Lanes b) { return fminf(a, b); }

#endif

struct alignas(8) Complex { Lanes re, im; };

DEVICE Complex operator*(Complex a, Complex b) {
    return {mad(a.re, b.re, -(a.im * b.im)), mad(a.re, b.im, a.im * b.re)};
}
DEVICE Complex operator*(Complex a, Uniform b) { return a * Complex{real(b), imaginary(b)}; }
DEVICE Lanes power_of(Complex z) { return mad(z.re, z.re, z.im * z.im); }

// The first `count` of N words `pitch` apart, and then zeros. The loads wait for memory together,
// whereas those of an unrolled loop each wait their turn.
template <int N> DEVICE void fetch(const Lanes* first, unsigned pitch, int count, Lanes (&words)[N]) {
    if (count >= N) UNROLL for (int k = 0; k < N; k++, first += pitch) words[k] = *first;
    else UNROLL for (int k = 0; k < N; k++, first += pitch) words[k] = k < count ? *first : splat(0);
}

// The sum over each run of `width` neighbouring threads, a power of two up to a warp.
DEVICE float warp_sum(float a, unsigned width = WARP) {
    for (unsigned mask = 1; mask < width; mask *= 2) a += __shfl_xor_sync(WHOLE_WARP, a, mask);
    return a;
}
DEVICE float warp_max(float a, unsigned width = WARP) {
    for (unsigned mask = 1; mask < width; mask *= 2) a = fmaxf(a, __shfl_xor_sync(WHOLE_WARP, a, mask));
    return a;
}

// The sum over this thread and those before it in its warp.
DEVICE float warp_scan(float a) {
    UNROLL for (unsigned reach = 1; reach < WARP; reach *= 2) {
        const float earlier = __shfl_up_sync(WHOLE_WARP, a, reach);
        if (threadIdx.x % WARP >= reach) a += earlier;
    }
    return a;
}

// The threads of this warp that hold the same key as this one.
DEVICE unsigned threads_alike(unsigned key) {
#if __CUDA_ARCH__ >= 700
    return __match_any_sync(WHOLE_WARP, key);
#else
    unsigned alike = 0;
    for (unsigned left = WHOLE_WARP; left;) {
        const bool matches = key == __shfl_sync(WHOLE_WARP, key, __ffs(left) - 1);
        const unsigned matching = __ballot_sync(WHOLE_WARP, matches);
        if (matches) alike = matching;
        left &= ~matching;
    }
    return alike;
#endif
}

// Floats that are not negative order as their bits do.
DEVICE void atomic_raise(float* target, float a) { atomicMax(reinterpret_cast<int*>(target), __float_as_int(a)); }
