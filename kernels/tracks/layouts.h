// Written by a test, from the host's structs. nvcc checks it.
#include <stddef.h>

static_assert(sizeof(Transforms) == 40);
static_assert(offsetof(Transforms, points) == 0);
static_assert(offsetof(Transforms, polarisations) == 4);
static_assert(offsetof(Transforms, len_bits) == 8);
static_assert(offsetof(Transforms, rows) == 12);
static_assert(offsetof(Transforms, time_bins) == 16);
static_assert(offsetof(Transforms, bands) == 20);
static_assert(offsetof(Transforms, first_chirp) == 24);
static_assert(offsetof(Transforms, span_bits) == 28);
static_assert(offsetof(Transforms, scale) == 32);
static_assert(offsetof(Transforms, most) == 36);

static_assert(sizeof(PlacedRow) == 12);
static_assert(offsetof(PlacedRow, to) == 0);
static_assert(offsetof(PlacedRow, len) == 4);
static_assert(offsetof(PlacedRow, first) == 8);

static_assert(sizeof(PlacedPeak) == 8);
static_assert(offsetof(PlacedPeak, place) == 0);
static_assert(offsetof(PlacedPeak, peak) == 4);

static_assert(sizeof(Tiles) == 48);
static_assert(offsetof(Tiles, first) == 0);
static_assert(offsetof(Tiles, count) == 4);
static_assert(offsetof(Tiles, per_window) == 8);
static_assert(offsetof(Tiles, len) == 12);
static_assert(offsetof(Tiles, copy_len) == 16);
static_assert(offsetof(Tiles, cells) == 20);
static_assert(offsetof(Tiles, run_len) == 24);
static_assert(offsetof(Tiles, window_rows) == 28);
static_assert(offsetof(Tiles, rows) == 32);
static_assert(offsetof(Tiles, cells_per_row) == 36);
static_assert(offsetof(Tiles, first_peak) == 40);
static_assert(offsetof(Tiles, level) == 44);
