// Written by a test, from the host's structs. nvcc checks it.
#include <stddef.h>

static_assert(sizeof(Bank) == 24);
static_assert(offsetof(Bank, subbands) == 0);
static_assert(offsetof(Bank, decimation) == 4);
static_assert(offsetof(Bank, weights) == 8);
static_assert(offsetof(Bank, instants) == 12);
static_assert(offsetof(Bank, rotation) == 16);
static_assert(offsetof(Bank, sign) == 20);
