// Written by a test, from the host's structs. nvcc checks it.
#include <stddef.h>

static_assert(sizeof(Glances) == 36);
static_assert(offsetof(Glances, seeds) == 0);
static_assert(offsetof(Glances, trials) == 4);
static_assert(offsetof(Glances, len_bits) == 8);
static_assert(offsetof(Glances, boxes) == 12);
static_assert(offsetof(Glances, polarisations) == 16);
static_assert(offsetof(Glances, bands) == 20);
static_assert(offsetof(Glances, decimation) == 24);
static_assert(offsetof(Glances, ticks) == 28);
static_assert(offsetof(Glances, runs) == 32);

static_assert(sizeof(Seed) == 16);
static_assert(offsetof(Seed, linear) == 0);
static_assert(offsetof(Seed, quadratic) == 8);

static_assert(sizeof(WeightedBox) == 12);
static_assert(offsetof(WeightedBox, first) == 0);
static_assert(offsetof(WeightedBox, bins) == 4);
static_assert(offsetof(WeightedBox, weight) == 8);
