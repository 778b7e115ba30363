// Written by a test, from the host's structs. nvcc checks it.
#include <stddef.h>

static_assert(sizeof(Framing) == 32);
static_assert(offsetof(Framing, samples) == 0);
static_assert(offsetof(Framing, frames) == 4);
static_assert(offsetof(Framing, frame_bits) == 8);
static_assert(offsetof(Framing, bands) == 12);
static_assert(offsetof(Framing, part_bits) == 16);
static_assert(offsetof(Framing, tile_bits) == 20);
static_assert(offsetof(Framing, time_bins) == 24);
static_assert(offsetof(Framing, scale) == 28);
