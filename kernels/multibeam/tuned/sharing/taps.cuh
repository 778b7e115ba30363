// Any bin of a nearby rate, as a short sum of half bins. screen/sharing/taps.rs derives it.
#pragma once
#include "../fft.cuh"

constexpr int KNOTS = 16;

DEVICE float2 add_product(float2 sum, float2 a, float2 b) {
    return {fmaf(a.x, b.x, fmaf(-a.y, b.y, sum.x)), fmaf(a.x, b.y, fmaf(a.y, b.x, sum.y))};
}

DEVICE float2 lane(Complex z, int i) { return {lane(z.re, i), lane(z.im, i)}; }
DEVICE float2 shuffle(float2 z, int from) { return {__shfl_sync(WHOLE_WARP, z.x, from), __shfl_sync(WHOLE_WARP, z.y, from)}; }

// The factor g(u) that a bin has, and the middle of its half bins has not.
struct Nearby {
    float offset, bend;

    // `difference` is between the two chirps.
    DEVICE Nearby(float offset, unsigned long long difference, unsigned fft_len)
        : offset(offset), bend(static_cast<long long>(difference) * 0x1p-63f * fft_len * fft_len) {}

    // Called in unrolled loops, where u folds to a constant.
    DEVICE float2 at(int knot) const {
        const float u = 0.5f * cos128(4 * knot + 2);
        float2 g;
        __sincosf(6.28318531f * u * fmaf(bend, u / 2, offset), &g.y, &g.x);
        return g;
    }
};
