// Written by a test, from the host's structs. nvcc checks it.
#include <stddef.h>

static_assert(sizeof(Prefiltering) == 36);
static_assert(offsetof(Prefiltering, triggers) == 0);
static_assert(offsetof(Prefiltering, trials) == 4);
static_assert(offsetof(Prefiltering, len_bits) == 8);
static_assert(offsetof(Prefiltering, boxcars) == 12);
static_assert(offsetof(Prefiltering, polarisations) == 16);
static_assert(offsetof(Prefiltering, bands) == 20);
static_assert(offsetof(Prefiltering, decimation) == 24);
static_assert(offsetof(Prefiltering, time_bins) == 28);
static_assert(offsetof(Prefiltering, runs) == 32);

static_assert(sizeof(Trigger) == 16);
static_assert(offsetof(Trigger, linear) == 0);
static_assert(offsetof(Trigger, quadratic) == 8);

static_assert(sizeof(Boxcar) == 12);
static_assert(offsetof(Boxcar, first) == 0);
static_assert(offsetof(Boxcar, bins) == 4);
static_assert(offsetof(Boxcar, weight) == 8);
