// The structs that the portable kernels share with the host.
#pragma once
#include "portable.h"

enum { SPIKE, AUTOCORR, GAUSSIAN, PULSE, TRIPLET };

// A site may be flagged many times. For a Gaussian, `bound` is a fit's least chi-square and
// `null_chi` the largest of a flat line, from which the host works out the score.
typedef struct {
    uint slot, kind, index, segment;
    float bound, null_chi;
} RawFlag;

typedef struct {
    float energy;   // the sum of all powers
    float loudest;  // the largest power
    uint sites;     // the sites examined
    uint blurred;   // for f16 alone
} RawReceipt;

// The lags of one spectrum, squared. Lag 0 is counted, but left out of the rest.
typedef struct {
    float top, sum;
    uint count;
} Lags;

// The host checks some scores of one pair of the chunk. These are flagged, however low.
typedef struct {
    uint slot, spectrum, column, segment;
} Spot;

typedef struct {
    Spot spot;
    uint first_slot;  // a slot numbers a pair within its round
    uint flag_capacity;
    uint fft_bits;    // log2 of the FFT length
    uint spectra;
    uint point_terms; // the powers that the Gaussian kernel sums into a point
    uint first_bin;   // the bins below it are not searched
    float largest_mean;
    float relative, leakage;  // the margin of a series
} Chunk;

// The cuts of a column's powers. A site numbers a segment and a column: segment * fft_len + column.
typedef struct {
    uint len, advance, count;
} Segments;

#define MOST_PAIRS 32

// The phase at sample n is chirp * n² / 2^64 turns.
typedef struct {
    u64 of[MOST_PAIRS];
} Chirps;

// What is made of a transform's bins.
enum { MEASURE_POWERS, KEEP_POWERS, MEASURE_LAGS };

// Some of one spectrum's powers, or of its squared lags.
typedef struct {
    float sum, top;  // the top leaves out bin 0
    float bin_0;
    float count;
} Summary;

// Neighbouring values of `len` with the same number of stretches, which a block folds at once.
typedef struct {
    uint stretches, first_len, lens;
    uint elements;      // the threads for each `len` and segment
    uint first_weight;  // the weights are [len][level]
} Batch;

// A tile is 2^width_bits neighbouring sites, each in `pitch` words that end in zeros. A block's task is
// one tile, and one of `parts` shares of the batches.
typedef struct {
    uint levels, width_bits, pitch;
    uint batches, parts, first_task;
} Folds;

// The shape of the Gaussians' curve, and what a fit must show to matter.
typedef struct {
    int points, half_width, first_position, end_position;
    float spectra_per_point, peak_scale;
    float power_thresh, chi_thresh, least_null_chi;
    float least_crest, least_whole_crest;  // the second if no end of the series lies within half_width
    uint gate_pending;
} Fit;

#ifdef __CUDACC__
#include "multibeam/portable/layouts.h"
#endif
