// One level of the shift-and-add tree: the additions from `first` on, which need none of each other.
// Threads:   a block takes one addition (x) of one copy (y), and a thread every 256th cell.
// Traffic:   four cells read and one written for each sum. Neighbouring additions share their parts.
// Reference: compute::tree::Sums.
#include "tree.h"

KERNEL(256) add_words(GLOBAL Word* copies, uint copy_len, GLOBAL const PlacedAddition* additions, uint first) {
    GLOBAL Word* memory = copies + BLOCK_Y * copy_len;
    const PlacedAddition addition = additions[first + BLOCK_X];
    // Reading four cells before writing any lets their loads overlap.
    for (uint start = THREAD; start < addition.len; start += 4 * 256) {
        uint sums[4];
        UNROLL
        for (uint i = 0; i < 4; i++) sums[i] = sum_of_words(memory, addition, min(start + 256 * i, addition.len - 1));
        UNROLL
        for (uint i = 0; i < 4; i++) {
            if (start + 256 * i < addition.len) memory[addition.to + start + 256 * i] = (Word)sums[i];
        }
    }
}

// The same for cells of float.
KERNEL(256) add_floats(GLOBAL float* copies, uint copy_len, GLOBAL const PlacedAddition* additions, uint first) {
    GLOBAL float* memory = copies + BLOCK_Y * copy_len;
    const PlacedAddition addition = additions[first + BLOCK_X];
    for (uint cell = THREAD; cell < addition.len; cell += 256) {
        const float upper = memory[addition.from[0] + cell] + memory[addition.from[1] + cell];
        const float lower = memory[addition.from[2] + cell] + memory[addition.from[3] + cell];
        memory[addition.to + cell] = upper + lower;
    }
}
