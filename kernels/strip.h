// The butterflies of compute::fft::Strip, operation for operation, so that they give the same bits.
// No product may be fused with a sum, here or in the file that includes this.
#pragma once
#include "portable.h"

#ifdef __CUDACC__
#define product __fmul_rn
#else
#pragma OPENCL FP_CONTRACT OFF
#define product(a, b) ((a) * (b))
#endif

FUNCTION Complex times_unfused(Complex a, Complex b) {
    return make_float2(product(a.x, b.x) - product(a.y, b.y), product(a.y, b.x) + product(a.x, b.y));
}

FUNCTION float power_unfused(Complex a) { return product(a.x, a.x) + product(a.y, a.y); }

FUNCTION Complex times_i(Complex a) { return make_float2(-a.y, a.x); }

FUNCTION Complex turned_an_eighth(Complex a) {
    return make_float2(product(a.x - a.y, 0.70710678f), product(a.x + a.y, 0.70710678f));
}

// Transforms x[0], x[step], x[2·step] and x[3·step] in place.
FUNCTION void transform_four(Complex* x, int step) {
    const Complex even = plus(x[0], x[2 * step]);
    const Complex odd = plus(x[step], x[3 * step]);
    const Complex even_gap = minus(x[0], x[2 * step]);
    const Complex odd_gap = times_i(minus(x[step], x[3 * step]));
    x[0] = plus(even, odd);
    x[step] = plus(even_gap, odd_gap);
    x[2 * step] = minus(even, odd);
    x[3 * step] = minus(even_gap, odd_gap);
}

FUNCTION void transform_eight(Complex* x) {
    transform_four(x, 2);
    transform_four(x + 1, 2);
    const Complex even[4] = {x[0], x[2], x[4], x[6]};
    const Complex odd[4] = {x[1], turned_an_eighth(x[3]), times_i(x[5]), times_i(turned_an_eighth(x[7]))};
    UNROLL
    for (int k = 0; k < 4; k++) {
        x[k] = plus(even[k], odd[k]);
        x[k + 4] = minus(even[k], odd[k]);
    }
}

// Butterfly i of a pass of radix 4 or 8 over spans of S points, which took the points i + r·S/radix.
// Its result r is turned by exp(2πi·i·r / S). That lies at r·`twiddle_step` of the table.
FUNCTION void butterfly(Complex* x, int radix, GLOBAL const Complex* turns, uint twiddle_step) {
    if (radix == 8) {
        transform_eight(x);
    } else {
        transform_four(x, 1);
    }
    UNROLL
    for (int r = 1; r < 8; r++) {
        if (r < radix) x[r] = times_unfused(x[r], turns[r * twiddle_step]);
    }
}
