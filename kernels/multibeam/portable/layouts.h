// Written by a test, from the host's structs. nvcc checks it.
#include <stddef.h>

static_assert(sizeof(RawFlag) == 24);
static_assert(offsetof(RawFlag, slot) == 0);
static_assert(offsetof(RawFlag, kind) == 4);
static_assert(offsetof(RawFlag, index) == 8);
static_assert(offsetof(RawFlag, segment) == 12);
static_assert(offsetof(RawFlag, bound) == 16);
static_assert(offsetof(RawFlag, null_chi) == 20);

static_assert(sizeof(RawReceipt) == 16);
static_assert(offsetof(RawReceipt, energy) == 0);
static_assert(offsetof(RawReceipt, loudest) == 4);
static_assert(offsetof(RawReceipt, sites) == 8);
static_assert(offsetof(RawReceipt, blurred) == 12);

static_assert(sizeof(Lags) == 12);
static_assert(offsetof(Lags, top) == 0);
static_assert(offsetof(Lags, sum) == 4);
static_assert(offsetof(Lags, count) == 8);

static_assert(sizeof(Spot) == 16);
static_assert(offsetof(Spot, slot) == 0);
static_assert(offsetof(Spot, spectrum) == 4);
static_assert(offsetof(Spot, column) == 8);
static_assert(offsetof(Spot, segment) == 12);

static_assert(sizeof(Fit) == 48);
static_assert(offsetof(Fit, points) == 0);
static_assert(offsetof(Fit, half_width) == 4);
static_assert(offsetof(Fit, first_position) == 8);
static_assert(offsetof(Fit, end_position) == 12);
static_assert(offsetof(Fit, spectra_per_point) == 16);
static_assert(offsetof(Fit, peak_scale) == 20);
static_assert(offsetof(Fit, power_thresh) == 24);
static_assert(offsetof(Fit, chi_thresh) == 28);
static_assert(offsetof(Fit, least_null_chi) == 32);
static_assert(offsetof(Fit, least_crest) == 36);
static_assert(offsetof(Fit, least_whole_crest) == 40);
static_assert(offsetof(Fit, gate_pending) == 44);

static_assert(sizeof(Chunk) == 52);
static_assert(offsetof(Chunk, spot) == 0);
static_assert(offsetof(Chunk, first_slot) == 16);
static_assert(offsetof(Chunk, flag_capacity) == 20);
static_assert(offsetof(Chunk, fft_bits) == 24);
static_assert(offsetof(Chunk, spectra) == 28);
static_assert(offsetof(Chunk, point_terms) == 32);
static_assert(offsetof(Chunk, first_bin) == 36);
static_assert(offsetof(Chunk, largest_mean) == 40);
static_assert(offsetof(Chunk, relative) == 44);
static_assert(offsetof(Chunk, leakage) == 48);

static_assert(sizeof(Segments) == 12);
static_assert(offsetof(Segments, len) == 0);
static_assert(offsetof(Segments, advance) == 4);
static_assert(offsetof(Segments, count) == 8);

static_assert(sizeof(Chirps) == 256);
static_assert(offsetof(Chirps, of) == 0);

static_assert(sizeof(Summary) == 16);
static_assert(offsetof(Summary, sum) == 0);
static_assert(offsetof(Summary, top) == 4);
static_assert(offsetof(Summary, bin_0) == 8);
static_assert(offsetof(Summary, count) == 12);

static_assert(sizeof(Batch) == 20);
static_assert(offsetof(Batch, stretches) == 0);
static_assert(offsetof(Batch, first_len) == 4);
static_assert(offsetof(Batch, lens) == 8);
static_assert(offsetof(Batch, elements) == 12);
static_assert(offsetof(Batch, first_weight) == 16);

static_assert(sizeof(Folds) == 24);
static_assert(offsetof(Folds, levels) == 0);
static_assert(offsetof(Folds, width_bits) == 4);
static_assert(offsetof(Folds, pitch) == 8);
static_assert(offsetof(Folds, batches) == 12);
static_assert(offsetof(Folds, parts) == 16);
static_assert(offsetof(Folds, first_task) == 20);
