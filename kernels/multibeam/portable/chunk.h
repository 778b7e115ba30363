// What MultiBeam's portable kernels are given, and how they answer. They work in f32.
//
// A chunk is a few pairs of one FFT length, which go through the kernels together. The grid's y
// counts them, and a block has 256 threads.
//
//   samples -> spectra.cl -> power -> gaussians.cl
//                  |              \-> segments.cl -> means -> folds.cl or long_folds.cl -> scores
//        spikes and autocorrelations       |                                                 |
//                                       triplets                                          pulses
//
// power is [pair][spectrum][column]. Column 0 is bin 0, and the others are in the transform's order.
#pragma once
#include "multibeam/portable/wire.h"

#define THREADS 256
#define PAIR BLOCK_Y

// The first parameters of whatever answers, and the arguments that hand them on.
#define ANSWERING Chunk chunk, GLOBAL RawFlag* flags, GLOBAL uint* flag_count, GLOBAL RawReceipt* receipts
#define ANSWERS chunk, flags, flag_count, receipts

FUNCTION uint fft_len_of(Chunk chunk) { return 1u << chunk.fft_bits; }
FUNCTION uint points_of(Chunk chunk) { return chunk.spectra << chunk.fft_bits; }
FUNCTION uint slot_of(Chunk chunk) { return chunk.first_slot + PAIR; }

// Where this block's pair starts, in `power` and in `work`.
FUNCTION uint start_of(Chunk chunk) { return PAIR * points_of(chunk); }

FUNCTION uint column_of(Chunk chunk, uint site) { return site & (fft_len_of(chunk) - 1); }
FUNCTION uint segment_of(Chunk chunk, uint site) { return site >> chunk.fft_bits; }
FUNCTION uint sites_of(Chunk chunk, Segments segments) { return segments.count << chunk.fft_bits; }

FUNCTION bool is_searched(Chunk chunk, Segments segments, uint site) {
    return site < sites_of(chunk, segments) && column_of(chunk, site) >= chunk.first_bin;
}

FUNCTION bool is_spot(Chunk chunk, uint site) {
    const Spot spot = chunk.spot;
    return PAIR == spot.slot && column_of(chunk, site) == spot.column && segment_of(chunk, site) == spot.segment;
}

// Where a site's first power lies. The others follow, fft_len apart.
FUNCTION uint first_power_of(Chunk chunk, Segments segments, uint site) {
    const uint spectrum = min(segment_of(chunk, site) * segments.advance, chunk.spectra - segments.len);
    return start_of(chunk) + (spectrum << chunk.fft_bits) + column_of(chunk, site);
}

FUNCTION void flag(ANSWERING, uint kind, uint index, uint segment, float bound, float null_chi) {
    const uint place = atomic_add(flag_count, 1u);
    const RawFlag entry = {slot_of(chunk), kind, index, segment, bound, null_chi};
    if (place < chunk.flag_capacity) flags[place] = entry;
}

FUNCTION void flag_site(ANSWERING, uint kind, uint site, float bound) {
    flag(ANSWERS, kind, column_of(chunk, site), segment_of(chunk, site), bound, 0);
}

// Adds up the sites that a block's threads have examined, and credits the pair with them.
FUNCTION void credit(ANSWERING, uint sites, LOCAL uint* total) {
    if (THREAD == 0) *total = 0;
    BARRIER();
    if (sites) atomic_add(total, sites);
    BARRIER();
    if (THREAD == 0) atomic_add(&receipts[slot_of(chunk)].sites, *total);
}

// The relative error to allow in a series or a segment that is judged by its own mean. A
// transform's rounding follows its largest value, so a faint bin has more. See screen/margin.rs.
FUNCTION float slack_of(ANSWERING, float mean) {
    const float loudest = fmax(receipts[slot_of(chunk)].loudest, 16 * chunk.largest_mean);
    return chunk.relative + chunk.leakage * sqrt(loudest / mean);
}

// Whether a site is so faint that nothing can be said of it, and it must be flagged.
FUNCTION bool is_blind(float slack) { return !(slack <= 0.25f); }

FUNCTION float bound_of(float score, float slack) {
    return is_blind(slack) ? INFINITY : score + slack * fmax(score, 1.f);
}

// a / b for a < 2^20, given 1 / b. Integer division takes a GPU dozens of instructions.
FUNCTION uint quotient(uint a, float per_b) { return (uint)((a + 0.5f) * per_b); }
