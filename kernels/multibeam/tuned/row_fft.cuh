// The transform of one row of 4096 points, by a block of 256 threads.
#pragma once
#include "fft.cuh"

constexpr unsigned ROW = 4096;

// 16 * 16 * 16 points over 256 threads. Thread t holds the points t + 256j, before and after.
struct RowFft {
    static constexpr int PITCH = 257;  // odd, against bank conflicts
    Uniform outer[16], inner[16];

    DEVICE explicit RowFft(const Uniform* roots) {
        UNROLL for (int k = 1; k < 16; k++) {
            outer[k] = roots[k * 256 + threadIdx.x];
            inner[k] = roots[k * 256 + threadIdx.x / 16 * 16];
        }
    }

    DEVICE void operator()(Complex (&a)[16], Complex* lines) const {
        const int t = threadIdx.x;
        Complex b[16], *line = lines + t % 16 * PITCH;
        fft<16>(a, b);
        __syncthreads();
        UNROLL for (int k = 0; k < 16; k++) lines[k * PITCH + t] = k ? b[k] * outer[k] : b[0];
        __syncthreads();
        UNROLL for (int j = 0; j < 16; j++) a[j] = line[t / 16 + 16 * j];
        fft<16>(a, b);
        UNROLL for (int k = 0; k < 16; k++) line[t / 16 + 16 * k] = k ? b[k] * inner[k] : b[0];
        __syncthreads();
        UNROLL for (int j = 0; j < 16; j++) b[j] = line[t / 16 * 16 + j];
        fft<16>(b, a);
    }
};
