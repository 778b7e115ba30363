// Written by a test, from the host's structs. nvcc checks it.
#include <stddef.h>

static_assert(sizeof(Prefiltering) == 48);
static_assert(offsetof(Prefiltering, triggers) == 0);
static_assert(offsetof(Prefiltering, trials) == 4);
static_assert(offsetof(Prefiltering, len_bits) == 8);
static_assert(offsetof(Prefiltering, part_bits) == 12);
static_assert(offsetof(Prefiltering, boxcars) == 16);
static_assert(offsetof(Prefiltering, widths) == 20);
static_assert(offsetof(Prefiltering, polarisations) == 24);
static_assert(offsetof(Prefiltering, bands) == 28);
static_assert(offsetof(Prefiltering, decimation) == 32);
static_assert(offsetof(Prefiltering, time_bins) == 36);
static_assert(offsetof(Prefiltering, window) == 40);
static_assert(offsetof(Prefiltering, runs) == 44);

static_assert(sizeof(Trigger) == 24);
static_assert(offsetof(Trigger, linear) == 0);
static_assert(offsetof(Trigger, quadratic) == 8);
static_assert(offsetof(Trigger, first) == 16);

static_assert(sizeof(Trial) == 12);
static_assert(offsetof(Trial, linear) == 0);
static_assert(offsetof(Trial, quadratic) == 4);
static_assert(offsetof(Trial, cubic) == 8);

static_assert(sizeof(Boxcar) == 12);
static_assert(offsetof(Boxcar, first) == 0);
static_assert(offsetof(Boxcar, bins) == 4);
static_assert(offsetof(Boxcar, width) == 8);
