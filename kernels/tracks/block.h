// Transforms in the shared memory of a block of 256 threads, with the bits of compute::fft::Strip.
#pragma once
#include "strip.h"

// The points that one block transforms, and where it keeps them. The gaps keep its banks apart.
#define BLOCK_POINTS 2048
#define SPREAD(point) ((point) + ((point) >> 3))

// One butterfly of a pass through shared memory. With fixed bounds, AMD's compiler keeps x in registers.
FUNCTION void short_pass(
    LOCAL Complex* points, GLOBAL const Complex* turns, uint len_bits, uint span_bits, int radix, uint number) {
    const uint step = (1u << span_bits) / radix;
    const uint i = number & (step - 1);
    const uint first = (number - i) * radix + i;
    Complex x[8];
    UNROLL
    for (int r = 0; r < 8; r++) {
        if (r < radix) x[r] = points[SPREAD(first + r * step)];
    }
    butterfly(x, radix, turns, i << (len_bits - span_bits));
    UNROLL
    for (int r = 0; r < 8; r++) {
        if (r < radix) points[SPREAD(first + r * step)] = x[r];
    }
}

// Ends the transforms that the threads have just put in `points`, from the pass over spans of
// 2^`first_span_bits` on.
FUNCTION void end_transforms(LOCAL Complex* points, GLOBAL const Complex* turns, uint len_bits, uint first_span_bits) {
    BARRIER();
    // Passes of radix 8 come first, and leave a span of 1, 4 or 16 to those of radix 4.
    const uint four_bits = first_span_bits % 3 == 1 ? 4 : first_span_bits % 3;
    for (uint span_bits = first_span_bits; span_bits > four_bits; span_bits -= 3) {
        short_pass(points, turns, len_bits, span_bits, 8, THREAD);
        BARRIER();
    }
    for (uint span_bits = four_bits; span_bits > 0; span_bits -= 2) {
        short_pass(points, turns, len_bits, span_bits, 4, THREAD);
        short_pass(points, turns, len_bits, span_bits, 4, THREAD + 256);
        BARRIER();
    }
}

// Ends the transforms, and adds the powers at this thread's places, THREAD + 256·n, to its `powers`.
FUNCTION void add_powers(
    LOCAL Complex* points, GLOBAL const Complex* turns, uint len_bits, uint first_span_bits, float* powers) {
    end_transforms(points, turns, len_bits, first_span_bits);
    UNROLL
    for (uint n = 0; n < 8; n++) powers[n] += power_unfused(points[SPREAD(THREAD + 256 * n)]);
    BARRIER();
}
