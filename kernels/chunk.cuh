// What every kernel is given, and how it answers. src/backend/cuda/wire.rs has the same structs.
//
// A chunk is a few groups of one FFT length, which go through the kernels together:
//
//   samples -> fused.cu, or passes.cu and rows.cu -> power -> gaussians.cu
//                 |            |            |             -> segments.cu -> triplets.cu, folds.cu
//               spikes and autocorrelations
//
// A slot numbers a pair within its chunk: group * LANES + lane.
#pragma once
#include "lanes.cuh"

constexpr int MOST_GROUPS = 32;

enum Kind : unsigned { SPIKE, AUTOCORR, GAUSSIAN, PULSE, TRIPLET };

// A site may be flagged many times. For a Gaussian, `bound` is a fit's least chi-square and
// `null_chi` the largest of a flat line, from which the host works out the score.
struct Flag {
    unsigned slot;
    Kind kind;
    unsigned index, segment;
    float bound, null_chi;
};

struct Receipt {
    float energy;      // the sum of all powers
    float loudest;     // the largest power, if it is LOUD
    unsigned sites;    // the sites examined
    unsigned blurred;  // set if f16 cannot be trusted: the host screens the pair again in f32
};

// The lags of one spectrum, squared. Lag 0 is counted, but left out of the rest.
struct Lags {
    float top, sum;
    unsigned count;
};

// The sites that the host checks against its own scores. They are flagged however low they score:
// the spikes of a spectrum, and the triplets and pulses of a segment. A field of ~0 matches nothing.
struct Spot {
    unsigned slot, spectrum, column, segment;

    DEVICE bool is_spectrum(unsigned in_slot, unsigned number) const { return in_slot == slot && number == spectrum; }
    DEVICE bool is_segment(unsigned in_slot, unsigned in_column, unsigned number) const {
        return in_slot == slot && in_column == column && number == segment;
    }
};

struct Chunk {
    unsigned long long chirps[MOST_GROUPS];  // lane 0's phase at sample n is chirp * n² / 2^64 turns
    const Uniform* samples;                  // none is larger than 1
    const Uniform* roots;                    // [16][n]: exp(2πi * row * column / 16n)
    const float* means;                      // [spectrum]: the mean power, which de-chirping keeps
    Complex* work;                           // [group][spectrum][fft_len]
    Lanes* power;                            // [group][spectrum][column], or null if none is needed
    Receipt* receipts;                       // [slot]
    Lags* lags;                              // [slot][spectrum]
    Flag* flags;
    unsigned* flagged;                       // counts on past the capacity
    unsigned flag_capacity, first_slot;
    unsigned fft_len, spectra;
    unsigned first_bin;                      // 1 if bin 0 is left out, as the stock app leaves it
    float gain;                              // keeps any spectrum's total power within f16
    float largest_mean;
    float spike_floor;                       // less its margin; infinite if spikes are not searched
    float relative, leakage;                 // the margin of a series
    Spot spot;

    DEVICE size_t start(unsigned group) const { return size_t(group) * spectra * fft_len; }

    DEVICE void flag(unsigned slot, Kind kind, unsigned index, unsigned segment, float bound, float null_chi = 0) const {
        const unsigned place = atomicAdd(flagged, 1);
        if (place < flag_capacity) flags[place] = {first_slot + slot, kind, index, segment, bound, null_chi};
    }

    // Threads 0 to LANES - 1 of a warp or block credit each pair of a group with some sites.
    DEVICE void credit(unsigned group, unsigned thread, unsigned sites) const {
        if (thread < LANES && sites) atomicAdd(&receipts[group * LANES + thread].sites, sites);
    }
};

#define CHUNK BY_VALUE Chunk chunk

// In units of a spectrum's mean: a power that noise seldom reaches, and one that blurs f16.
constexpr float LOUD = 16, BLURRING = 250;

// The relative error to allow in a series or segment that is judged by its own mean. A
// transform's rounding follows its largest value, so a faint bin has more. See backend/margin.rs.
struct Slack {
    float relative;
    bool blind;  // nothing can be said: f32 flags the site, and f16 leaves it to f32

    DEVICE Slack(const Chunk& chunk, unsigned slot, float mean) {
        Receipt& receipt = chunk.receipts[slot];
        const float loudest = fmaxf(__ldg(&receipt.loudest), LOUD * chunk.largest_mean);
        relative = chunk.relative + chunk.leakage * sqrtf(loudest / mean);
        blind = !(relative <= (LANES == 2 ? 0.05f : 0.25f));
        if (LANES == 2 && blind) receipt.blurred = 1;
    }

    DEVICE bool must_flag() const { return LANES == 1 && blind; }
    DEVICE float bound(float score) const { return score + relative * fmaxf(score, 1); }
};
