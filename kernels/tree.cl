// One level of Taylor's tree: the additions from `first` on, which need none of each other.
// Threads:   a block takes one addition (x), 4096 of its cells (y) and one copy (z), and a thread
//            every 256th of those cells.
// Traffic:   four cells read and one written for each sum. Neighbouring additions share their
//            parts, and run together, so most reads come from the cache.
// Reference: compute::tree::Sums.
#include "tree.h"

#define BLOCK_CELLS 4096

// Reading four cells before writing any lets their loads overlap.
#define ADD_LEVEL(Cell, sum_of)                                                                          \
    GLOBAL Cell* memory = copies + BLOCK_Z * copy_len;                                                   \
    const PlacedAddition addition = additions[first + BLOCK_X];                                          \
    const uint end = min(addition.len, (BLOCK_Y + 1) * BLOCK_CELLS);                                     \
    for (uint start = BLOCK_Y * BLOCK_CELLS + THREAD; start < end; start += 4 * 256) {                   \
        Cell sums[4];                                                                                    \
        UNROLL for (uint i = 0; i < 4; i++) sums[i] = sum_of(memory, addition, min(start + 256 * i, end - 1)); \
        UNROLL for (uint i = 0; i < 4; i++) {                                                            \
            if (start + 256 * i < end) memory[addition.to + start + 256 * i] = sums[i];                  \
        }                                                                                                \
    }

KERNEL(256) add_pairs(GLOBAL Pair* copies, uint copy_len, GLOBAL const PlacedAddition* additions, uint first) {
    ADD_LEVEL(Pair, sum_of_pairs)
}

FUNCTION float sum_of_floats(GLOBAL const float* memory, PlacedAddition addition, uint cell) {
    const float upper = memory[addition.from[0] + cell] + memory[addition.from[1] + cell];
    const float lower = memory[addition.from[2] + cell] + memory[addition.from[3] + cell];
    return upper + lower;
}

KERNEL(256) add_floats(GLOBAL float* copies, uint copy_len, GLOBAL const PlacedAddition* additions, uint first) {
    ADD_LEVEL(float, sum_of_floats)
}
