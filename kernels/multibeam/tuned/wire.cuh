// The structs that the host shares with the kernels. It declares them in screen/gpu/wire.rs and
// screen/gpu/tuned/wire.rs, and layouts.h asserts that both sides agree on every size and offset.
//
// A slot numbers a pair within its chunk: group * LANES + lane.
#pragma once
#include "lanes.cuh"

constexpr int MOST_GROUPS = 32;

enum Kind : unsigned { SPIKE, AUTOCORR, GAUSSIAN, PULSE, TRIPLET };

// A site may be flagged many times. For a Gaussian, `bound` is a fit's least chi-square and
// `null_chi` the largest of a flat line, from which the host works out the score.
struct RawFlag {
    unsigned slot;
    Kind kind;
    unsigned index, segment;
    float bound, null_chi;
};

struct RawReceipt {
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
// a spectrum's spikes, a column's Gaussian at its first position, and a segment's triplets and
// pulses. A field of ~0 matches nothing.
struct Spot {
    unsigned slot, spectrum, column, segment;

    DEVICE bool is_spectrum(unsigned in_slot, unsigned number) const { return in_slot == slot && number == spectrum; }
    DEVICE bool is_column(unsigned in_slot, unsigned number) const { return in_slot == slot && number == column; }
    DEVICE bool is_segment(unsigned in_slot, unsigned in_column, unsigned number) const {
        return is_column(in_slot, in_column) && number == segment;
    }
};

struct Chunk {
    unsigned long long chirps[MOST_GROUPS];  // lane 0's phase at sample n is chirp * n² / 2^64 turns
    const Uniform* samples;                  // none is larger than 1
    const Uniform* roots;                    // [16][n]: exp(2πi * row * column / 16n)
    const float* means;                      // [spectrum]: the mean power, which de-chirping keeps
    Complex* work;                           // [group][spectrum][fft_len]
    Lanes* power;                            // [group][spectrum][column], or null if none is needed
    RawReceipt* receipts;                    // [slot]
    Lags* lags;                              // [slot][spectrum]
    RawFlag* flags;
    unsigned* flagged;                       // counts on past the capacity
    unsigned flag_capacity, first_slot;
    unsigned fft_len, spectra;
    unsigned first_bin;                      // 1 if bin 0 is left out, as the stock app leaves it
    float gain;                              // keeps any spectrum's total power within f16
    float largest_mean;
    float spike_floor;                       // less its margin; infinite if spikes are not searched
    float relative, leakage;                 // the margin of a series
    Spot spot;
    unsigned first_sample, padding;          // where spectrum 0 starts; only passes.cu allows any but 0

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

// The shape of the curve that is fitted to a series, and what a fit must show to matter.
struct Fit {
    int points, half_width, first_position, end_position;
    float spectra_per_point, peak_scale;
    float power_thresh, chi_thresh, least_null_chi;
    float least_crest, least_whole_crest;  // the second if no end of the series lies within half_width
    unsigned gate_pending;
};

struct Beam {
    const Lanes* series;   // [group][point][term][column]
    const float* weights;  // the curve at each distance from its peak
    unsigned group_len;    // from one group's series to the next's
    int terms;
    Fit fit;
};

// One column's segment, in every lane of a group, that needs a closer look.
struct Listed {
    unsigned group, segment, column;
    unsigned parts_folded;
    float mean[2];
    float score[2];  // a triplet's highest power over the mean, or 0; or the best of the folds so far
};

struct List {
    Listed* entries;  // room for every segment of the chunk; null if this search does not run
    unsigned* count;
};

struct Segments {
    List triplets, pulses;
    unsigned len, advance, count;
    float triplet_floor, pulse_floor;
    float pulse_per_deviation;  // no fold scores more than this times sqrt(Σ (v / mean - 1)²)

    // The first power of a segment. The others follow, fft_len apart.
    DEVICE const Lanes* powers(const Chunk& chunk, unsigned group, unsigned segment, unsigned column) const {
        return chunk.power + chunk.start(group) + min(segment * advance, chunk.spectra - len) * chunk.fft_len + column;
    }
};

// The arrays have an entry for each family of folds: those of 3, 4 and 5 stretches.
struct Folds {
    const float* weights;  // [family][fold length - shortest][level], with a zero after the last level
    unsigned first_weight[3];
    int shortest[3], longest[3];
    int levels;
    unsigned tile_words, buffer_words;
    unsigned parts, first_task, end_task;
    unsigned padding;
};

// Rates that take their bins from one table: see sharing/table.cu.
struct Table {
    unsigned long long chirp;
    const Uniform* roots;     // [16][256]
    const float2* fit;        // [knot][tap]
    Complex* half_bins;       // [spectrum][half bin]
    struct Step* steps;       // [group][spectrum]
    RawReceipt* receipts;     // [lane]: those of the table's first group, which tell its loudest power
    float emphasis[2];
    float least_mean;
    unsigned piece;           // the spectra that one block sweeps
};

// What a series' blocks of points must show for a Gaussian to matter: see sharing/sweep.cu.
struct Crests {
    unsigned block;           // in spectra, and even
    float outer, share;
};

// What is known of a coarse rate in one spectrum. The allowances are the largest in its interval.
struct CoarseReceipt {
    float energy;             // of the whole and the half bins together
    unsigned blurred;
    float reversed;           // R
    float edges_allowance, reversed_allowance;
    unsigned lags;            // those examined, in this interval or the next few
};

// What the coarse rates show of a rate in one spectrum. A score under its floor may be left at 0.
struct Rough {
    float spike;              // the highest power over the mean
    float lag;                // the highest |y| plus its allowance
    float edges_allowance, reversed_allowance;
};

struct Find {
    unsigned run, rate, spectrum;
    Rough rough;
};

// A run of rates, and which of its coarse rates and spectra are in hand: see sharing/coarse.cuh.
struct Run {
    unsigned long long first_chirp, spacing;
    const unsigned long long* chirps;  // [rate]
    const unsigned* starts;            // as the host's Run has them
    const Uniform *samples, *roots;
    const float* means;                // [spectrum]
    const float2* fit;                 // [knot][tap]
    const float* stencils;             // [step][weight]
    const float* smooth_edge;          // [half bin]
    Complex *bins, *sums;              // [spectrum in hand][coarse rate in hand][fft_len]
    Complex *parts, *edges;            // rings of the last coarse rates
    CoarseReceipt* receipts;           // [spectrum][coarse rate]
    Rough* roughs;                     // [spectrum][rate]
    Find* finds;                       // of all the runs, with room for every site
    unsigned* found;
    float gate[16];
    unsigned number, fft_len, first_bin, rates, coarse_rates, ring;
    unsigned first_coarse, first_spectrum;
    unsigned spot_rate, spot_spectrum; // the site whose lags are scored however low they are, or ~0
    float spot_floor;                  // of its spikes
    float gain, spike_floor, lag_floor;  // the floors are less their margins, and the lags' is of |y|
    float stencil_error, chord, taper;
    unsigned padding;
};

#include "layouts.h"
