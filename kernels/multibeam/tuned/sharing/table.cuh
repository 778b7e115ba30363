// What table.cu makes and sweep.cu reads.
//
// Lane 1 of a table is made from the conjugate samples, at the same rate. So the same taps serve
// both lanes, and lane 1's column b is bin -b of the mirror.
#pragma once
#include "../chunk.cuh"
#include "taps.cuh"

#define TABLE BY_VALUE Table table

constexpr int TAPS = 6;
// A block of sweep.cu has so many groups, and each of its threads so many neighbouring columns.
constexpr int GROUPS = 8, OWNED = 4;

struct alignas(16) Bin { Complex whole, half; };

// A block keeps the bins that it needs of one spectrum in a line, from its first group's first tap on.
// A gap after every fourth bin puts the threads of a warp in different banks.
DEVICE unsigned place_in_line(unsigned bin) { return bin + bin / OWNED; }

// How one group's bins follow from the table, in one spectrum.
struct alignas(16) Step {
    // Both lanes hold each tap, for an instruction that broadcasts one half runs at half the pace.
    Complex taps[TAPS];
    // Where the first four bins of thread 0's taps lie in the line, in bytes. The last has 1 added if
    // the taps start at a half bin.
    unsigned places[OWNED];
};
static_assert(sizeof(Step) == 64);

// A group's shift from its table in one spectrum, doubled: a whole number of half bins, and a fraction.
struct HalfBins {
    unsigned long long share_of_band;
    unsigned count;

    DEVICE HalfBins(const Chunk& chunk, const Table& table, unsigned group, unsigned spectrum)
        : share_of_band((chunk.chirps[group] - table.chirp) * ((2 * spectrum + 1) * chunk.fft_len)), count(2 * chunk.fft_len) {}

    // Bin b is made from the half bins 2b + first_tap() on.
    DEVICE unsigned first_tap() const { return unsigned(__umul64hi(share_of_band, count)) - (TAPS / 2 - 1); }
    DEVICE float fraction() const { return unsigned(share_of_band * count >> 32) * 0x1p-32f; }
};
