// From a piece's voltages to its sub-bands of white noise, with the bits of tracks::voltages.
//
//     samples[sample]                 one polarisation
//         | `window_frames`, and a transform
//     spectra[frame][place]   -- `square` -->  powers[frame][bin], from which the host measures the noise
//         | `divide`: scale each bin to noise of power 1, or replace it
//     parts[frame][band][point]
//         | a transform, and `overlap`
//     bands[polarisation][band][time bin]
//
// A transform is `long_passes` while its spans outgrow a block, and then `short_passes`. It leaves bin k
// at `places[k]`. Frames overlap by half, and frame i is centred on sample i·len/2.
// Threads: one for each value that a kernel writes, but for the passes.
#include "tracks/block.h"

typedef struct {
    uint samples;
    uint frames;
    uint frame_bits;  // the logarithm of a frame's length
    uint bands;
    uint part_bits;  // the logarithm of a sub-band's share of a frame
    uint tile_bits;  // the logarithm of the bins that share one measurement of the gain
    uint time_bins;
    float scale;  // of every bin's power
} Framing;

#ifdef __CUDACC__
#include "tracks/flatten_layouts.h"
#endif

FUNCTION Complex scaled_unfused(Complex a, float factor) {
    return make_float2(product(a.x, factor), product(a.y, factor));
}

// The frames at the ends reach round to the other end.
KERNEL(256) window_frames(GLOBAL const Complex* samples, GLOBAL const float* window, GLOBAL Complex* spectra, Framing all) {
    const uint point = BLOCK_X * 256 + THREAD, hop = 1u << (all.frame_bits - 1);
    const uint frame = point >> all.frame_bits, n = point & (2 * hop - 1);
    if (frame >= all.frames) return;
    spectra[point] = scaled_unfused(samples[(frame * hop + n + all.samples - hop) % all.samples], window[n]);
}

// One pass of radix 8 over spans of 2^`span_bits`, in place.
// Threads: one for each butterfly.
KERNEL(256) long_passes(GLOBAL Complex* points, GLOBAL const Complex* turns, uint len_bits, uint span_bits) {
    const uint number = BLOCK_X * 256 + THREAD, step = 1u << (span_bits - 3);
    const uint i = number & (step - 1), first = (number - i) * 8 + i;
    Complex x[8];
    UNROLL for (uint r = 0; r < 8; r++) x[r] = points[first + r * step];
    butterfly(x, 8, turns, i << (len_bits - span_bits));
    UNROLL for (uint r = 0; r < 8; r++) points[first + r * step] = x[r];
}

// The passes from spans of 2^`span_bits` down, in place.
// Threads: a block takes 2048 of the `count` points, and a thread 8 of them.
KERNEL(256) short_passes(GLOBAL Complex* points, GLOBAL const Complex* turns, uint len_bits, uint span_bits, uint count) {
    SHARED Complex block[SPREAD(BLOCK_POINTS)];
    const uint first = BLOCK_X * BLOCK_POINTS;
    UNROLL for (uint n = 0; n < 8; n++) block[SPREAD(THREAD + 256 * n)] = points[min(first + THREAD + 256 * n, count - 1)];
    end_transforms(block, turns, len_bits, span_bits);
    UNROLL for (uint n = 0; n < 8; n++) {
        if (first + THREAD + 256 * n < count) points[first + THREAD + 256 * n] = block[SPREAD(THREAD + 256 * n)];
    }
}

KERNEL(256) square(GLOBAL const Complex* spectra, GLOBAL const uint* places, GLOBAL float* powers, Framing all) {
    const uint cell = BLOCK_X * 256 + THREAD, bin = cell & ((1u << all.frame_bits) - 1);
    if (cell >> all.frame_bits < all.frames) powers[cell] = power_unfused(spectra[cell - bin + places[bin]]);
}

// The square root, rounded to the nearest as the host's is. OpenCL's may be off by 3 units in the last place.
// By Tuckerman's test, r is the nearest if r·r⁻ < x ≤ r·r⁺, where r⁻ and r⁺ are the floats beside it.
FUNCTION float nearest_root(float x) {
    uint r = as_uint(sqrt(x));
#ifndef __CUDACC__
    for (int step = 0; step < 3; step++) {
        if (fma(as_float(r), as_float(r + 1), -x) < 0.f) r++;
        if (fma(as_float(r), as_float(r - 1), -x) >= 0.f) r--;
    }
#endif
    return as_float(r);
}

// A word of `tiles` or of `listed` is a float or, with its highest bit set, an index.
// tracks::voltages::amplitudes explains them.
#define IS_INDEX 0x80000000u

// The bins are laid out backwards, so that the same transform undoes the first.
KERNEL(256) divide(
    GLOBAL const Complex* spectra, GLOBAL const uint* places, GLOBAL const float* by_bin, GLOBAL const uint* tiles,
    GLOBAL const uint* listed, GLOBAL const Complex* fillings, GLOBAL Complex* parts, Framing all) {
    const uint point = BLOCK_X * 256 + THREAD, len = 1u << all.part_bits;
    const uint part = point >> all.part_bits, n = point & (len - 1);
    const uint frame = part / all.bands, middle = (2 * (part % all.bands) + 1) * 3 * len / 8;
    if (frame >= all.frames) return;
    const uint bin = (n <= len / 2 ? middle - n : middle + len - n) & ((1u << all.frame_bits) - 1);
    const uint first = frame << all.frame_bits, tile = tiles[(first + bin) >> all.tile_bits];
    const uint amplitude = tile & IS_INDEX
        ? listed[tile - IS_INDEX + (bin & ((1u << all.tile_bits) - 1))]
        : as_uint(nearest_root(product(product(by_bin[bin], as_float(tile)), all.scale)));
    parts[point] = amplitude & IS_INDEX ? fillings[amplitude - IS_INDEX]
                                        : scaled_unfused(spectra[first + places[bin]], as_float(amplitude));
}

// Each time bin lies in the later half of one frame and the earlier half of the next.
// Threads: one for each time bin (x) of each sub-band (y).
KERNEL(256) overlap(GLOBAL const Complex* parts, GLOBAL const uint* places, GLOBAL Complex* bands, uint first, Framing all) {
    const uint time_bin = BLOCK_X * 256 + THREAD, hop = 1u << (all.part_bits - 1);
    if (time_bin >= all.time_bins) return;
    const uint part = time_bin / hop * all.bands + BLOCK_Y, n = time_bin % hop;
    const Complex earlier = parts[(part << all.part_bits) + places[hop + n]];
    const Complex later = parts[((part + all.bands) << all.part_bits) + places[n]];
    bands[first + BLOCK_Y * all.time_bins + time_bin] = plus(plus(make_float2(0.f, 0.f), earlier), later);
}
