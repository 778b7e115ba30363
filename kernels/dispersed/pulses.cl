// The screen for dispersed pulses: each group's rows of powers, and then each trial's boxes.
//
//   spectra [row][polarisation][block][re, im][2048]   from the host, dedispersed at a batch's DM
//      | dedisperse: times the group's chirp, inverse transform, power
//   rows    [group][row][bin]                          the excess over the noise's mean
//      | if there are many rows: place_rows, and the tree's additions up to each trial's quarters
//      | flag_boxes: add a trial's rows or quarters, and sum boxes of 1 to 6 bins
//   flags
#include "portable.h"

#define POINTS 2048  // plan::BLOCK
#define MARGIN 128   // plan::BLOCK_MARGIN
#define HOP (POINTS - 2 * MARGIN)
#define RUN 64       // screen::RUN
#define BOX_REACH 5  // plan::BOX_REACH
#define WIDTHS 5     // 1, 2, 3, 4 and 6 bins

// How one row is read for one group.
typedef struct {
    float dm;       // what the group's DM exceeds the batch's by
    float advance;  // the fraction of a sample by which it is read ahead
    uint start;     // the sample of bin 0, counted from the row's first block
} Reading;

// The sizes of the spectra and of the rows.
typedef struct {
    uint rows, polarisations, blocks;
    uint bins;            // in a row
    uint blocks_in_turn;  // that one block of threads transforms
} Sizes;

// Some cells of a tree's memory, and the bins of a group's rows that go there. The rest get zero.
typedef struct {
    uint to, len;
    uint from, bins;
} Placing;

// Which boxes to look at.
typedef struct {
    uint terms;           // that add up to one series
    uint stride;          // the values from one group's to the next's
    uint trials;          // in a group
    uint first_trial;     // the number of the first group's first trial
    uint first_bin;       // the number of the first box's first bin
    uint boxes;           // the first bins to try in each series
    uint witness;         // the first series' widest box at this bin is flagged whatever it holds
    float floors[WIDTHS]; // the least excess to flag
} Look;

// The boxes of one width that reach their floor in one run of bins. A witness has a width of 0.
typedef struct {
    uint trial, width, first, last;
    float excess;
} RawFlag;

#ifdef __CUDACC__
#include "dispersed/layouts.h"
#endif

// The transform of four points in place, with a positive exponent.
FUNCTION void four(Complex* a, Complex* b, Complex* c, Complex* d) {
    const Complex even = plus(*a, *c), odd = plus(*b, *d);
    const Complex gap = minus(*a, *c), odd_gap = minus(*b, *d);
    const Complex turned = make_float2(-odd_gap.y, odd_gap.x);
    *a = plus(even, odd);
    *b = plus(gap, turned);
    *c = minus(even, odd);
    *d = minus(gap, turned);
}

// z·exp(2πi·k / 16), for a constant k from 0 to 9.
FUNCTION Complex by_sixteenths(Complex z, int k) {
    const float near = 0.9238795325f, middle = 0.7071067812f, far = 0.3826834324f;
    const Complex rest = k % 4 == 1   ? make_float2(near, far)
                         : k % 4 == 2 ? make_float2(middle, middle)
                                      : make_float2(far, near);
    if (k % 4 != 0) z = times(z, rest);
    return k >= 8 ? make_float2(-z.x, -z.y) : k >= 4 ? make_float2(-z.y, z.x) : z;
}

// Transforms 16 points, and leaves point k of the result at PLACE_16(k).
#define PLACE_16(k) ((k) % 4 * 4 + (k) / 4)
FUNCTION void sixteen(Complex* x) {
    UNROLL for (int i = 0; i < 4; i++) four(x + i, x + i + 4, x + i + 8, x + i + 12);
    UNROLL for (int i = 0; i < 16; i++) x[i] = by_sixteenths(x[i], (i / 4) * (i % 4));
    UNROLL for (int i = 0; i < 16; i += 4) four(x + i, x + i + 1, x + i + 2, x + i + 3);
}

// Transforms 8 points, and leaves point k of the result at PLACE_8(k).
#define PLACE_8(k) ((k) % 4 * 2 + (k) / 4)
FUNCTION void eight(Complex* x) {
    UNROLL for (int i = 0; i < 2; i++) four(x + i, x + i + 2, x + i + 4, x + i + 6);
    UNROLL for (int i = 0; i < 8; i += 2) {
        const Complex odd = by_sixteenths(x[i + 1], i);
        x[i + 1] = minus(x[i], odd);
        x[i] = plus(x[i], odd);
    }
}

// rows[group][row][bin] = Σ over polarisations of (|inverse transform of spectrum·chirp|² - 1).
// Threads:   128 to a transform of 16·16·8 points, with 16 points each. The grid is group, blocks of
//            the spectra, row. A thread keeps its part of the chirp for all its blocks.
// Traffic:   8 B read for each point, mostly from the cache, and 4 B written. Two exchanges through
//            17 KiB of shared memory, whose strides keep neighbouring threads in different banks.
// Reference: Spectra::rows.
KERNEL(128) dedisperse(GLOBAL const float* spectra, GLOBAL const float* turns_per_dm,
                       GLOBAL const Reading* readings, uint first_group, Sizes sizes,
                       GLOBAL float* rows) {
    SHARED Complex exchange[16 * 136];
    const uint t = THREAD, row = BLOCK_Z;
    const Reading reading = readings[(first_group + BLOCK_X) * sizes.rows + row];
    const uint first = reading.start / HOP + BLOCK_Y * sizes.blocks_in_turn;
    const uint end = min(first + sizes.blocks_in_turn, (reading.start + sizes.bins - 1) / HOP + 1);
    GLOBAL float* bins = rows + (BLOCK_X * sizes.rows + row) * sizes.bins;

    Complex chirp[16], outer[16], inner[16];
    UNROLL for (int k = 0; k < 16; k++) {
        const int bin = 128 * k + t;
        const float offset = (float)(k < 8 ? bin : bin - POINTS) / POINTS;
        const float turns = reading.dm * turns_per_dm[row * POINTS + bin] + reading.advance * offset;
        const uint phase = (uint)(int)((turns - rint(turns)) * 2147483648.f) << 1;
        chirp[k] = scaled(phasor(phase), 1.f / POINTS);
        outer[k] = phasor(t * k << 21);
        inner[k] = phasor(t % 8 * k << 25);
    }

    for (uint block = first; block < end; block++) {
        float excess[16];
        UNROLL for (int k = 0; k < 16; k++) excess[k] = -(float)sizes.polarisations;
        for (uint polarisation = 0; polarisation < sizes.polarisations; polarisation++) {
            const uint place = (row * sizes.polarisations + polarisation) * sizes.blocks + block;
            GLOBAL const float* spectrum = spectra + place * 2 * POINTS + t;
            Complex x[16];
            UNROLL for (int k = 0; k < 16; k++) {
                x[k] = times(make_float2(spectrum[128 * k], spectrum[POINTS + 128 * k]), chirp[k]);
            }
            sixteen(x);
            BARRIER();
            UNROLL for (int k = 0; k < 16; k++) {
                exchange[136 * k + t] = k ? times(x[PLACE_16(k)], outer[k]) : x[0];
            }
            BARRIER();
            UNROLL for (int k = 0; k < 16; k++) x[k] = exchange[136 * (t / 8) + 8 * k + t % 8];
            sixteen(x);
            BARRIER();
            UNROLL for (int k = 0; k < 16; k++) {
                exchange[258 * (t % 8) + 16 * k + t / 8] = k ? times(x[PLACE_16(k)], inner[k]) : x[0];
            }
            BARRIER();
            UNROLL for (int part = 0; part < 2; part++) {
                UNROLL for (int k = 0; k < 8; k++) x[k] = exchange[258 * k + 128 * part + t];
                eight(x);
                UNROLL for (int k = 0; k < 8; k++) excess[2 * k + part] += power_of(x[PLACE_8(k)]);
            }
        }
        // The first and the last of a thread's points lie in the margins. A bin before the row's
        // start wraps around to beyond its end.
        UNROLL for (int k = 1; k < 15; k++) {
            const uint bin = block * HOP + 128 * k + t - MARGIN - reading.start;
            if (bin < sizes.bins) bins[bin] = excess[k];
        }
    }
}

// Copies each group's rows into its copy of a tree's memory.
// Threads:   a block takes one placing (x) of one group (y), and a thread every 256th cell.
KERNEL(256) place_rows(GLOBAL const float* rows, uint rows_stride, GLOBAL const Placing* placings,
                       GLOBAL float* copies, uint copy_len) {
    const Placing placing = placings[BLOCK_X];
    GLOBAL const float* from = rows + (BLOCK_Y * rows_stride + placing.from);
    GLOBAL float* to = copies + (BLOCK_Y * copy_len + placing.to);
    for (uint i = THREAD; i < placing.len; i += 256) to[i] = i < placing.bins ? from[i] : 0;
}

#define TILE 2048            // the boxes that one block of threads looks at
#define EACH (TILE / 256)    // and one thread

FUNCTION void append(RawFlag flag, GLOBAL uint* count, GLOBAL RawFlag* flags, uint capacity) {
    const uint place = atomic_add(count, 1u);
    if (place < capacity) flags[place] = flag;
}

// Flags the boxes of series[bin] = Σ values[group][places[trial][term] + bin] that reach a floor.
// Threads:   256 to a tile of one series. The grid is trial in the group, tile, group. If any box
//            passes, which is rare, one thread goes through each run for each width.
// Traffic:   4 B read of each term for each bin. 9 KiB of shared memory.
// Reference: Prepared::series.
KERNEL(256) flag_boxes(GLOBAL const float* values, GLOBAL const uint* places, uint first_place,
                       Look look, GLOBAL uint* count, GLOBAL RawFlag* flags, uint capacity) {
    // A gap after each thread's bins keeps neighbouring threads in different banks.
#define SERIES(bin) series[(bin) + (bin) / EACH]
    SHARED float series[(EACH + 1) * 257];
    SHARED uint is_hot;
    const uint t = THREAD, start = BLOCK_Y * TILE;
    const uint trial = look.first_trial + BLOCK_Z * look.trials + BLOCK_X;
    const uint boxes = min(look.boxes - start, (uint)TILE);

    float sums[EACH + 1];
    UNROLL for (int i = 0; i <= EACH; i++) sums[i] = 0;
    for (uint term = 0; term < look.terms; term++) {
        const uint place = places[first_place + BLOCK_X * look.terms + term];
        GLOBAL const float* bins = values + (BLOCK_Z * look.stride + place + start);
        UNROLL for (int i = 0; i <= EACH; i++) {
            if (256 * i + t < boxes + BOX_REACH) sums[i] += bins[256 * i + t];
        }
    }
    UNROLL for (int i = 0; i < EACH; i++) SERIES(256 * i + t) = sums[i];
    if (t < BOX_REACH) SERIES(TILE + t) = sums[EACH];
    if (t == 0) is_hot = 0;
    BARRIER();

    float bins[EACH + BOX_REACH];
    UNROLL for (int i = 0; i < EACH + BOX_REACH; i++) bins[i] = series[(EACH + 1) * t + i + i / EACH];
    bool passes = false;
    UNROLL for (int i = 0; i < EACH; i++) {
        float sum = 0;
        UNROLL for (int width = 1; width <= 6; width++) {
            sum += bins[i + width - 1];
            if (width != 5) passes |= sum >= look.floors[min(width, WIDTHS) - 1];
        }
    }
    if (passes) is_hot = 1;
    if (BLOCK_X == 0 && BLOCK_Z == 0 && t == 0 && look.witness - start < boxes) {
        const uint bin = look.first_bin + look.witness;
        RawFlag flag = {trial, 0, bin, bin, 0};
        for (uint i = 0; i <= BOX_REACH; i++) flag.excess += SERIES(look.witness - start + i);
        append(flag, count, flags, capacity);
    }
    BARRIER();

    if (!is_hot || t >= WIDTHS * (TILE / RUN)) return;
    const uint run = t / WIDTHS * RUN;
    RawFlag flag = {trial, t % WIDTHS == 4 ? 6 : t % WIDTHS + 1, ~0u, 0, 0};
    float least = 0;
    UNROLL for (int i = 0; i < WIDTHS; i++) least = t % WIDTHS == i ? look.floors[i] : least;
    for (uint bin = run; bin < min(run + RUN, boxes); bin++) {
        float sum = 0;
        for (uint i = 0; i < flag.width; i++) sum += SERIES(bin + i);
        if (sum >= least) {
            flag.last = look.first_bin + start + bin;
            flag.first = min(flag.first, flag.last);
            flag.excess = fmax(flag.excess, sum);
        }
    }
    if (flag.excess > 0) append(flag, count, flags, capacity);
}
