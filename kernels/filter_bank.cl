// The polyphase filter bank of recording::filter_bank, operation for operation, so with the same bits.
//
//     inputs[sample]
//         | `fold`: weigh each instant's window, and add it up in M columns
//     points[column][instant]
//         | `pass`, once for each prime factor of M: a Stockham transform down the columns
//     points[sub-band][instant]
//         | `measure_runs`, and after the host has chosen each run's scale, `round_runs`
//     runs[wanted sub-band][scale, then a word of I and Q for each instant]
//
// The host makes the one division, since a device need not round a quotient correctly.
#include "strip.h"

typedef struct {
    uint subbands;    // M
    uint decimation;  // the inputs from one instant to the next
    uint weights;     // in the filter, a multiple of M
    uint instants;    // in a tile, a multiple of 256
    uint rotation;    // the index of the first input in its stream, modulo M
    float sign;       // of each input's Q: -1 filters the conjugates
} Bank;

#ifdef __CUDACC__
#include "filter_bank_layouts.h"
#endif

FUNCTION Complex plus_scaled(Complex sum, Complex a, float factor) {
    return make_float2(sum.x + product(a.x, factor), sum.y + product(a.y, factor));
}

// Threads:   one for each column (x) of each instant (y).
// Traffic:   each input is read 32 times, all but once from the cache.
// Reference: FilterBank::fold.
KERNEL(128) fold(GLOBAL const Complex* inputs, GLOBAL const float* weights, GLOBAL Complex* points, Bank bank) {
    const uint column = BLOCK_X * 128 + THREAD, start = BLOCK_Y * bank.decimation;
    if (column >= bank.subbands) return;
    Complex sum = make_float2(0.f, 0.f);
    for (uint n = column; n < bank.weights; n += bank.subbands) sum = plus_scaled(sum, inputs[start + n], weights[n]);
    sum.y *= bank.sign;
    // The exponent counts from the stream's first sample, not from the window's.
    points[(bank.rotation + start + column) % bank.subbands * bank.instants + BLOCK_Y] = sum;
}

// One butterfly of one instant, for a prime of at most 11.
FUNCTION void odd_butterfly(
    const uint prime, uint stride, uint number, GLOBAL const Complex* roots, GLOBAL const Complex* from,
    GLOBAL Complex* to, Bank bank) {
    const uint part = bank.subbands / prime, start = number / stride * stride;
    const Complex first = from[number * bank.instants];
    Complex total = first, sums[5], gaps[5];
    UNROLL
    for (uint r = 0; r < 5; r++) {
        if (r >= prime / 2) continue;
        const Complex low = from[(number + (r + 1) * part) * bank.instants];
        const Complex high = from[(number + (prime - 1 - r) * part) * bank.instants];
        sums[r] = plus(low, high);
        gaps[r] = minus(low, high);
        total = plus(total, sums[r]);
    }
    to += (start * prime + number % stride) * bank.instants;
    to[0] = times_unfused(total, roots[0]);
    for (uint k = 1; k <= prime / 2; k++) {
        Complex even = first, odd = make_float2(0.f, 0.f);
        UNROLL
        for (uint r = 0; r < 5; r++) {
            if (r >= prime / 2) continue;
            const Complex root = roots[(r + 1) * k % prime * part];
            even = plus_scaled(even, sums[r], root.x);
            odd = plus_scaled(odd, gaps[r], root.y);
        }
        const uint opposite = prime - k;
        to[k * stride * bank.instants] = times_unfused(plus(even, times_i(odd)), roots[start * k]);
        to[opposite * stride * bank.instants] = times_unfused(minus(even, times_i(odd)), roots[start * opposite]);
    }
}

// Splits each of `stride` interleaved transforms into `prime` shorter ones. `roots` has exp(2πi·k / M).
// Threads:   one for each instant (y) of each butterfly (x).
// Reference: OddTransform::pass.
KERNEL(256) pass(
    GLOBAL const Complex* from, GLOBAL Complex* to, GLOBAL const Complex* roots, uint prime, uint stride, Bank bank) {
    const uint instant = BLOCK_Y * 256 + THREAD;
    odd_butterfly(prime, stride, BLOCK_X, roots, from + instant, to + instant, bank);
}

// The largest |I| + |Q| of each wanted sub-band, whose place in transform order is in `places`.
// Threads: a block takes one sub-band. Positive floats are ordered as their bits are.
KERNEL(256) measure_runs(GLOBAL const Complex* points, GLOBAL const uint* places, GLOBAL uint* peaks, Bank bank) {
    SHARED uint highest;
    if (THREAD == 0) highest = 0;
    BARRIER();
    uint own = 0;
    for (uint instant = THREAD; instant < bank.instants; instant += 256) {
        const Complex z = points[places[BLOCK_X] * bank.instants + instant];
        own = max(own, as_uint(fabs(z.x) + fabs(z.y)));
    }
    atomic_max(&highest, own);
    BARRIER();
    if (THREAD == 0) peaks[BLOCK_X] = highest;
}

// Adding 1.5·2^23 rounds a float to a whole number, which is then its low bits.
FUNCTION uint nearest(float value) { return as_uint(value + 12582912.f) & 0xffffu; }

// `scales` has each run's scale, and one over that.
// Threads:   a block takes one sub-band.
// Reference: scratch::pack.
KERNEL(256) round_runs(
    GLOBAL const Complex* points, GLOBAL const uint* places, GLOBAL const float2* scales, GLOBAL uint* runs, Bank bank) {
    const float2 scale = scales[BLOCK_X];
    GLOBAL uint* run = runs + BLOCK_X * (1 + bank.instants);
    if (THREAD == 0) run[0] = as_uint(scale.x);
    for (uint instant = THREAD; instant < bank.instants; instant += 256) {
        const Complex z = points[places[BLOCK_X] * bank.instants + instant];
        run[1 + instant] = nearest(product(z.x, scale.y)) | nearest(product(z.y, scale.y)) << 16;
    }
}
