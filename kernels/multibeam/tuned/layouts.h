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

static_assert(sizeof(Chunk) == 392);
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
static_assert(offsetof(Chunk, first_sample) == 384);
static_assert(offsetof(Chunk, padding) == 388);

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

static_assert(sizeof(Table) == 64);
static_assert(offsetof(Table, chirp) == 0);
static_assert(offsetof(Table, roots) == 8);
static_assert(offsetof(Table, fit) == 16);
static_assert(offsetof(Table, half_bins) == 24);
static_assert(offsetof(Table, steps) == 32);
static_assert(offsetof(Table, receipts) == 40);
static_assert(offsetof(Table, emphasis) == 48);
static_assert(offsetof(Table, least_mean) == 56);
static_assert(offsetof(Table, piece) == 60);

static_assert(sizeof(Crests) == 12);
static_assert(offsetof(Crests, block) == 0);
static_assert(offsetof(Crests, outer) == 4);
static_assert(offsetof(Crests, share) == 8);

static_assert(sizeof(CoarseReceipt) == 24);
static_assert(offsetof(CoarseReceipt, energy) == 0);
static_assert(offsetof(CoarseReceipt, blurred) == 4);
static_assert(offsetof(CoarseReceipt, reversed) == 8);
static_assert(offsetof(CoarseReceipt, edges_allowance) == 12);
static_assert(offsetof(CoarseReceipt, reversed_allowance) == 16);
static_assert(offsetof(CoarseReceipt, lags) == 20);

static_assert(sizeof(Rough) == 16);
static_assert(offsetof(Rough, spike) == 0);
static_assert(offsetof(Rough, lag) == 4);
static_assert(offsetof(Rough, edges_allowance) == 8);
static_assert(offsetof(Rough, reversed_allowance) == 12);

static_assert(sizeof(Find) == 28);
static_assert(offsetof(Find, run) == 0);
static_assert(offsetof(Find, rate) == 4);
static_assert(offsetof(Find, spectrum) == 8);
static_assert(offsetof(Find, rough) == 12);

static_assert(sizeof(Run) == 280);
static_assert(offsetof(Run, first_chirp) == 0);
static_assert(offsetof(Run, spacing) == 8);
static_assert(offsetof(Run, chirps) == 16);
static_assert(offsetof(Run, starts) == 24);
static_assert(offsetof(Run, samples) == 32);
static_assert(offsetof(Run, roots) == 40);
static_assert(offsetof(Run, means) == 48);
static_assert(offsetof(Run, fit) == 56);
static_assert(offsetof(Run, stencils) == 64);
static_assert(offsetof(Run, smooth_edge) == 72);
static_assert(offsetof(Run, bins) == 80);
static_assert(offsetof(Run, sums) == 88);
static_assert(offsetof(Run, parts) == 96);
static_assert(offsetof(Run, edges) == 104);
static_assert(offsetof(Run, receipts) == 112);
static_assert(offsetof(Run, roughs) == 120);
static_assert(offsetof(Run, finds) == 128);
static_assert(offsetof(Run, found) == 136);
static_assert(offsetof(Run, gate) == 144);
static_assert(offsetof(Run, number) == 208);
static_assert(offsetof(Run, fft_len) == 212);
static_assert(offsetof(Run, first_bin) == 216);
static_assert(offsetof(Run, rates) == 220);
static_assert(offsetof(Run, coarse_rates) == 224);
static_assert(offsetof(Run, ring) == 228);
static_assert(offsetof(Run, first_coarse) == 232);
static_assert(offsetof(Run, first_spectrum) == 236);
static_assert(offsetof(Run, spot_rate) == 240);
static_assert(offsetof(Run, spot_spectrum) == 244);
static_assert(offsetof(Run, spot_floor) == 248);
static_assert(offsetof(Run, gain) == 252);
static_assert(offsetof(Run, spike_floor) == 256);
static_assert(offsetof(Run, lag_floor) == 260);
static_assert(offsetof(Run, stencil_error) == 264);
static_assert(offsetof(Run, chord) == 268);
static_assert(offsetof(Run, taper) == 272);
static_assert(offsetof(Run, padding) == 276);
