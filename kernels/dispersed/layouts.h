// Written by a test, from the host's structs. nvcc checks it.
#include <stddef.h>

static_assert(sizeof(Reading) == 12);
static_assert(offsetof(Reading, dm) == 0);
static_assert(offsetof(Reading, advance) == 4);
static_assert(offsetof(Reading, start) == 8);

static_assert(sizeof(Sizes) == 20);
static_assert(offsetof(Sizes, rows) == 0);
static_assert(offsetof(Sizes, polarisations) == 4);
static_assert(offsetof(Sizes, blocks) == 8);
static_assert(offsetof(Sizes, bins) == 12);
static_assert(offsetof(Sizes, blocks_in_turn) == 16);

static_assert(sizeof(Placing) == 16);
static_assert(offsetof(Placing, to) == 0);
static_assert(offsetof(Placing, len) == 4);
static_assert(offsetof(Placing, row) == 8);
static_assert(offsetof(Placing, first) == 12);

static_assert(sizeof(Source) == 16);
static_assert(offsetof(Source, stride) == 0);
static_assert(offsetof(Source, row_len) == 4);
static_assert(offsetof(Source, start) == 8);
static_assert(offsetof(Source, level) == 12);

static_assert(sizeof(Look) == 60);
static_assert(offsetof(Look, terms) == 0);
static_assert(offsetof(Look, first_place) == 4);
static_assert(offsetof(Look, stride) == 8);
static_assert(offsetof(Look, octave) == 12);
static_assert(offsetof(Look, trials) == 16);
static_assert(offsetof(Look, first_trial) == 20);
static_assert(offsetof(Look, first_bin) == 24);
static_assert(offsetof(Look, boxcars) == 28);
static_assert(offsetof(Look, audit_trial) == 32);
static_assert(offsetof(Look, audit_bin) == 36);
static_assert(offsetof(Look, floors) == 40);

static_assert(sizeof(RawFlag) == 24);
static_assert(offsetof(RawFlag, octave) == 0);
static_assert(offsetof(RawFlag, trial) == 4);
static_assert(offsetof(RawFlag, width) == 8);
static_assert(offsetof(RawFlag, first) == 12);
static_assert(offsetof(RawFlag, last) == 16);
static_assert(offsetof(RawFlag, excess) == 20);
