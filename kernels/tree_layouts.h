// Written by a test, from the host's structs. nvcc checks it.
#include <stddef.h>

static_assert(sizeof(PlacedAddition) == 24);
static_assert(offsetof(PlacedAddition, to) == 0);
static_assert(offsetof(PlacedAddition, len) == 4);
static_assert(offsetof(PlacedAddition, from) == 8);
