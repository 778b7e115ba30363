// The screen of one stage of the track search, at one rate.
//
//     samples[polarisation][band][time bin]
//         | `spectra`: de-chirp each row of each band, transform it twice, square and round
//     cells[band][row][half bin]
//         | `load_rows`: shift each row by the rate, and copy what a tile of cells needs
//     copies[pair of tiles][place]
//         | `add_pairs` of tree.cl for each level but the last, and then `find_peaks`
//     peaks[window][cell]
//         | `pick_peaks`, for some rates at once
//     the peaks that are triggers
//
// Every number is the very same as in tracks::screen::reference.
#include "tracks/block.h"
#include "tree.h"

typedef unsigned short Word;

// A *run* is one row of one band. It has two transforms: of its whole bins, and of those between.
// A *point* is numbered by run, then transform, then place.
typedef struct {
    uint points;  // of one polarisation
    uint polarisations;
    uint len_bits;  // the logarithm of a transform's length
    uint rows;
    uint time_bins;
    uint bands;
    uint first_chirp;
    uint span_bits;  // the logarithm of the span that the next pass works on
    float scale;
    float most;
} Transforms;

// The cells of one row that a tile needs.
typedef struct {
    uint to;
    uint len;
    int first;
} PlacedRow;

// A peak, and its place among those of some rates.
typedef struct {
    uint place;
    uint peak;
} PlacedPeak;

// The tiles of all windows are numbered in turn.
typedef struct {
    uint first;
    uint count;  // of all tiles. If it is odd, the last is paired with itself
    uint per_window;
    uint len;
    uint copy_len;
    uint cells;  // in a row
    uint run_len;
    uint window_rows;
    uint rows;
    uint cells_per_row;  // the rate's shift, modulo 2^32
    uint first_peak;
    uint level;
} Tiles;

#ifdef __CUDACC__
#include "tracks/layouts.h"
#endif

FUNCTION Complex dechirped(
    GLOBAL const Complex* samples, GLOBAL const Complex* chirps, Transforms all, uint polarisation, uint point) {
    const uint len = 1u << all.len_bits;
    const uint run = point >> (all.len_bits + 1);
    const uint first = (polarisation * all.bands + run / all.rows) * all.time_bins + run % all.rows * len;
    return times_unfused(samples[first + (point & (len - 1))], chirps[all.first_chirp + (point & (2 * len - 1))]);
}

// One pass of radix 8 through global memory, for spans that are longer than a block holds.
// Threads: one for each butterfly (x) of each polarisation (y).
KERNEL(256) long_pass(
    GLOBAL const Complex* samples, GLOBAL const Complex* chirps, GLOBAL const Complex* turns,
    GLOBAL Complex* partial, Transforms all) {
    const uint number = BLOCK_X * 256 + THREAD;
    const uint step = 1u << (all.span_bits - 3);
    const uint i = number & (step - 1);
    const uint first = (number - i) * 8 + i;
    GLOBAL Complex* points = partial + BLOCK_Y * all.points;
    Complex x[8];
    UNROLL
    for (uint r = 0; r < 8; r++) {
        const uint point = first + r * step;
        x[r] = all.span_bits == all.len_bits ? dechirped(samples, chirps, all, BLOCK_Y, point) : points[point];
    }
    butterfly(x, 8, turns, i << (all.len_bits - all.span_bits));
    UNROLL
    for (uint r = 0; r < 8; r++) points[first + r * step] = x[r];
}

// The remaining passes, the sum over the polarisations, and the rounding. `bins` has the bin that a
// transform leaves at each place.
// Threads: a block takes 2048 points, and a thread 8 of them.
// Traffic: 8 B read for each point of each polarisation, and 1.5 B written for each point.
KERNEL(256) spectra(
    GLOBAL const Complex* samples, GLOBAL const Complex* chirps, GLOBAL const Complex* turns,
    GLOBAL const Complex* partial, GLOBAL const uint* bins, GLOBAL Word* cells, Transforms all) {
    SHARED Complex points[SPREAD(BLOCK_POINTS)];
    const uint first = BLOCK_X * BLOCK_POINTS;
    float powers[8] = {0, 0, 0, 0, 0, 0, 0, 0};
    for (uint polarisation = 0; polarisation < all.polarisations; polarisation++) {
        UNROLL
        for (uint n = 0; n < 8; n++) {
            const uint point = min(first + THREAD + 256 * n, all.points - 1);
            points[SPREAD(THREAD + 256 * n)] = all.span_bits == all.len_bits
                ? dechirped(samples, chirps, all, polarisation, point)
                : partial[polarisation * all.points + point];
        }
        add_powers(points, turns, all.len_bits, all.span_bits, powers);
    }

    const uint len = 1u << all.len_bits;
    const uint run_len = 3 * len / 2;
    UNROLL
    for (uint n = 0; n < 8; n++) {
        const uint point = first + THREAD + 256 * n;
        const uint half_bin = 2 * bins[point & (len - 1)] + ((point >> all.len_bits) & 1);
        const uint cell = (half_bin + run_len / 2) & (2 * len - 1);
        if (point < all.points && cell < run_len) {
            // From 2^23 up a float steps by 1, so its low bits are the rounded value.
            const float rounded = fmin(product(powers[n], all.scale), all.most) + 8388608.f;
            cells[(point >> (all.len_bits + 1)) * run_len + cell] = (Word)as_uint(rounded);
        }
    }
}

// A cell of one row of one tile, counted from the first that the tile needs. A row is a circle.
FUNCTION uint cell_of_tile(GLOBAL const Word* cells, Tiles tiles, uint tile, uint window_row, uint place) {
    const uint row = tile / tiles.per_window * tiles.window_rows + window_row;
    // A row has a power of two of cells, so a sum that wraps at 2^32 still gives the right one.
    const uint shift = tiles.cells_per_row * (window_row - tiles.window_rows / 2);
    const uint cell = (tile % tiles.per_window * tiles.len + shift + place) & (tiles.cells - 1);
    const uint band = cell / tiles.run_len;
    return cells[(band * (tiles.rows - 1) + row) * tiles.run_len + cell];
}

// Copies the rows of some tiles into the tree's memory.
// Threads: a block takes one row (x) of one pair of tiles (y).
KERNEL(256) load_rows(GLOBAL const Word* cells, GLOBAL const PlacedRow* rows, GLOBAL Pair* copies, Tiles tiles) {
    const PlacedRow placed = rows[BLOCK_X];
    const uint low = tiles.first + 2 * BLOCK_Y, high = min(low + 1, tiles.count - 1);
    for (uint i = THREAD; i < placed.len; i += 256) {
        const uint place = (uint)placed.first + i;
        copies[BLOCK_Y * tiles.copy_len + placed.to + i] =
            cell_of_tile(cells, tiles, low, BLOCK_X, place) | cell_of_tile(cells, tiles, high, BLOCK_X, place) << 16;
    }
}

#define LINES_AT_ONCE 16
#define CELLS_AT_ONCE 4

// The last level of the tree, whose sums are not kept. The best of those that reach the level is
// left in its cell's peak, above the number of its line.
// Threads: a thread takes 16 lines (x) at 4 cells that lie 256 apart (y), of one pair of tiles (z).
KERNEL(256) find_peaks(
    GLOBAL const Pair* copies, GLOBAL const PlacedAddition* additions, uint first_line, uint lines,
    GLOBAL uint* peaks, Tiles tiles) {
    const uint first = BLOCK_Y * CELLS_AT_ONCE * 256 + THREAD;
    GLOBAL const Pair* memory = copies + BLOCK_Z * tiles.copy_len;
    uint low[CELLS_AT_ONCE], high[CELLS_AT_ONCE];
    UNROLL for (uint i = 0; i < CELLS_AT_ONCE; i++) low[i] = high[i] = 0;
    for (uint line = BLOCK_X * LINES_AT_ONCE; line < min((BLOCK_X + 1) * LINES_AT_ONCE, lines); line++) {
        const PlacedAddition addition = additions[first_line + line];
        UNROLL for (uint i = 0; i < CELLS_AT_ONCE; i++) {
            const Pair sums = sum_of_pairs(memory, addition, min(first + 256 * i, tiles.len - 1));
            low[i] = max(low[i], sums << 16 | line);
            high[i] = max(high[i], (sums & 0xffff0000u) | line);
        }
    }
    const uint tile = tiles.first + 2 * BLOCK_Z;
    UNROLL for (uint i = 0; i < CELLS_AT_ONCE; i++) {
        const uint cell = first + 256 * i, peak = tiles.first_peak + tile * tiles.len + cell;
        if (cell >= tiles.len) continue;
        if (low[i] >> 16 >= tiles.level) atomic_max(&peaks[peak], low[i]);
        if (high[i] >> 16 >= tiles.level && tile + 1 < tiles.count) atomic_max(&peaks[peak + tiles.len], high[i]);
    }
}

// Lists the peaks that are higher than those of the two cells to each side, in any order.
// Threads:   one for each peak (x) of each rate (y).
// Reference: tracks::screen::sites.
KERNEL(256) pick_peaks(
    GLOBAL const uint* peaks, uint per_rate, GLOBAL uint* count, GLOBAL PlacedPeak* picked, uint capacity) {
    const uint own = BLOCK_X * 256 + THREAD, place = BLOCK_Y * per_rate + own;
    const uint peak = own < per_rate ? peaks[place] : 0;
    if (peak == 0) return;
    for (uint gap = 1; gap <= 2; gap++) {
        if (own >= gap && peaks[place - gap] >= peak) return;
        if (own + gap < per_rate && peaks[place + gap] > peak) return;
    }
    const uint number = atomic_add(count, 1u);
    if (number < capacity) {
        picked[number].place = place;
        picked[number].peak = peak;
    }
}
