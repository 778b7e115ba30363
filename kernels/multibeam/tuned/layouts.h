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

static_assert(sizeof(Chunk) == 384);
static_assert(offsetof(Chunk, chirps) == 0);
static_assert(offsetof(Chunk, samples) == 256);
static_assert(offsetof(Chunk, roots) == 264);
static_assert(offsetof(Chunk, means) == 272);
static_assert(offsetof(Chunk, work) == 280);
static_assert(offsetof(Chunk, power) == 288);
static_assert(offsetof(Chunk, receipts) == 296);
static_assert(offsetof(Chunk, lags) == 304);
static_assert(offsetof(Chunk, flags) == 312);
static_assert(offsetof(Chunk, flagged) == 320);
static_assert(offsetof(Chunk, flag_capacity) == 328);
static_assert(offsetof(Chunk, first_slot) == 332);
static_assert(offsetof(Chunk, fft_len) == 336);
static_assert(offsetof(Chunk, spectra) == 340);
static_assert(offsetof(Chunk, first_bin) == 344);
static_assert(offsetof(Chunk, gain) == 348);
static_assert(offsetof(Chunk, largest_mean) == 352);
static_assert(offsetof(Chunk, spike_floor) == 356);
static_assert(offsetof(Chunk, relative) == 360);
static_assert(offsetof(Chunk, leakage) == 364);
static_assert(offsetof(Chunk, spot) == 368);

static_assert(sizeof(Beam) == 72);
static_assert(offsetof(Beam, series) == 0);
static_assert(offsetof(Beam, weights) == 8);
static_assert(offsetof(Beam, group_len) == 16);
static_assert(offsetof(Beam, terms) == 20);
static_assert(offsetof(Beam, fit) == 24);

static_assert(sizeof(Listed) == 32);
static_assert(offsetof(Listed, group) == 0);
static_assert(offsetof(Listed, segment) == 4);
static_assert(offsetof(Listed, column) == 8);
static_assert(offsetof(Listed, parts_folded) == 12);
static_assert(offsetof(Listed, mean) == 16);
static_assert(offsetof(Listed, score) == 24);

static_assert(sizeof(List) == 16);
static_assert(offsetof(List, entries) == 0);
static_assert(offsetof(List, count) == 8);

static_assert(sizeof(Segments) == 56);
static_assert(offsetof(Segments, triplets) == 0);
static_assert(offsetof(Segments, pulses) == 16);
static_assert(offsetof(Segments, len) == 32);
static_assert(offsetof(Segments, advance) == 36);
static_assert(offsetof(Segments, count) == 40);
static_assert(offsetof(Segments, triplet_floor) == 44);
static_assert(offsetof(Segments, pulse_floor) == 48);
static_assert(offsetof(Segments, pulse_per_deviation) == 52);

static_assert(sizeof(Folds) == 72);
static_assert(offsetof(Folds, weights) == 0);
static_assert(offsetof(Folds, first_weight) == 8);
static_assert(offsetof(Folds, shortest) == 20);
static_assert(offsetof(Folds, longest) == 32);
static_assert(offsetof(Folds, levels) == 44);
static_assert(offsetof(Folds, tile_words) == 48);
static_assert(offsetof(Folds, buffer_words) == 52);
static_assert(offsetof(Folds, parts) == 56);
static_assert(offsetof(Folds, first_task) == 60);
static_assert(offsetof(Folds, end_task) == 64);
static_assert(offsetof(Folds, padding) == 68);
