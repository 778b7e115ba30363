// What lets one plain C file build as OpenCL C 1.2 and as CUDA.
//
//     KERNEL(256) scale(GLOBAL float* values, uint count, float factor) {
//         const uint i = BLOCK_X * 256 + THREAD;
//         if (i < count) values[i] *= factor;
//     }
//
// A kernel may count on 256 threads and 32 KiB of shared memory in a block, less a little for the
// driver, and on no width of a wave. Every thread of a block must reach each BARRIER. There are no
// doubles, no pointers in structs and no atomics on floats.
#pragma once

#ifdef __CUDACC__

typedef unsigned int uint;
typedef unsigned long long u64;
typedef long long i64;

#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define FUNCTION __device__ __forceinline__
#define GLOBAL             // marks a pointer to a buffer
#define LOCAL              // marks a pointer to shared memory
#define SHARED __shared__  // declares shared memory, at the top of a kernel
#define TABLE __constant__ const

#define THREAD threadIdx.x
#define BLOCK_X blockIdx.x
#define BLOCK_Y blockIdx.y
#define BLOCK_Z blockIdx.z
#define BLOCKS_X gridDim.x
#define BARRIER() __syncthreads()

// The rest have OpenCL's names, as do min, max, fmin, fmax, fabs, fma, sqrt, floor and rint.
#define as_uint __float_as_uint
#define as_float __uint_as_float
#define atomic_add atomicAdd
#define atomic_max atomicMax
#define atomic_min atomicMin
#define atomic_or atomicOr
#define atomic_cmpxchg atomicCAS
#define clz __clz
#define popcount __popc
#define mul_hi __umulhi

#else

// Only Intel's runtime for processors has this extension. If it may fuse multiply-adds, its
// vectoriser (2026.2) gets the twiddles wrong in a kernel that makes two transforms.
#ifdef cl_intel_vec_len_hint
#pragma OPENCL FP_CONTRACT OFF
#endif

typedef ulong u64;
typedef long i64;

#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define TABLE __constant

#define THREAD ((uint)get_local_id(0))
#define BLOCK_X ((uint)get_group_id(0))
#define BLOCK_Y ((uint)get_group_id(1))
#define BLOCK_Z ((uint)get_group_id(2))
#define BLOCKS_X ((uint)get_num_groups(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define make_float2(x, y) ((float2)((x), (y)))
#define make_float4(x, y, z, w) ((float4)((x), (y), (z), (w)))

#endif

#define UNROLL _Pragma("unroll")

// x is the real part, and y the imaginary.
typedef float2 Complex;

FUNCTION Complex plus(Complex a, Complex b) { return make_float2(a.x + b.x, a.y + b.y); }
FUNCTION Complex minus(Complex a, Complex b) { return make_float2(a.x - b.x, a.y - b.y); }
FUNCTION Complex scaled(Complex a, float factor) { return make_float2(a.x * factor, a.y * factor); }
FUNCTION Complex conjugate(Complex a) { return make_float2(a.x, -a.y); }
FUNCTION float power_of(Complex a) { return a.x * a.x + a.y * a.y; }

FUNCTION Complex times(Complex a, Complex b) {
    return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// exp(2πi·phase / 2^32), to within 2e-7. Some drivers' sines are hundreds of times worse than that,
// so this uses none: it takes off the nearest quarter turn, and sums Taylor's series of the rest.
FUNCTION Complex phasor(uint phase) {
    const uint quarters = (phase + 0x20000000u) >> 30;
    const float x = (float)(int)(phase - (quarters << 30)) * 1.4629180792671596e-9f;
    const float xx = x * x;
    const float sine = x + x * xx * (-1.f / 6 + xx * (1.f / 120 + xx * (-1.f / 5040 + xx * (1.f / 362880))));
    const float cosine = 1 + xx * (-1.f / 2 + xx * (1.f / 24 + xx * (-1.f / 720 + xx * (1.f / 40320))));
    const Complex turned = quarters & 1 ? make_float2(-sine, cosine) : make_float2(cosine, sine);
    return quarters & 2 ? make_float2(-turned.x, -turned.y) : turned;
}
