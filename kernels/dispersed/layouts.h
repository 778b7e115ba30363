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
static_assert(offsetof(Placing, from) == 8);
static_assert(offsetof(Placing, bins) == 12);

static_assert(sizeof(Look) == 48);
static_assert(offsetof(Look, terms) == 0);
static_assert(offsetof(Look, stride) == 4);
static_assert(offsetof(Look, trials) == 8);
static_assert(offsetof(Look, first_trial) == 12);
static_assert(offsetof(Look, first_bin) == 16);
static_assert(offsetof(Look, boxes) == 20);
static_assert(offsetof(Look, witness) == 24);
static_assert(offsetof(Look, floors) == 28);

static_assert(sizeof(RawFlag) == 20);
static_assert(offsetof(RawFlag, trial) == 0);
static_assert(offsetof(RawFlag, width) == 4);
static_assert(offsetof(RawFlag, first) == 8);
static_assert(offsetof(RawFlag, last) == 12);
static_assert(offsetof(RawFlag, excess) == 16);
