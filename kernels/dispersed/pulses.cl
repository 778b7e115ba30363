// The screen for dispersed pulses: rows of powers, their sums along each trial's delays, and boxcars.
//
//   spectra [row][polarisation][block][re, im][2048]   voltages, dedispersed at a batch's DM
//      | dedisperse: times the group's chirp, inverse transform, power
//   rows    [group][row][bin]                          the excess over the noise's mean
//      | place_rows                    plane [channel][sample]   a cleaned filterbank, in counts
//      |                                  | place_counts: add the samples of each bin
//   copies  [group][place]   <------------'
//      | add_floats of tree.cl, level by level, up to each trial's quarters
//      | flag_boxcars: add a trial's quarters, or its rows if they are few, and sum 1 to 6 bins
//   flags
//
// A filterbank's sums are whole numbers of counts, which a float holds exactly up to 2^24.
#include "portable.h"

#define POINTS 2048  // plan::BLOCK
#define MARGIN 128   // plan::BLOCK_MARGIN
#define HOP (POINTS - 2 * MARGIN)
#define RUN 64       // screen::RUN
#define BOXCAR_REACH 5  // plan::BOXCAR_REACH
#define COUNT 4.f    // plane::COUNT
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

// Some cells of a tree's memory, and the row and the first of its bins that go there.
typedef struct {
    uint to, len;
    uint row;   // NO_ROW for zeros
    int first;  // counted from the first boxcar's first bin
} Placing;

#define NO_ROW 0xffffffffu

// Where rows lie in their buffer. Past its ends a row is zero.
typedef struct {
    uint stride;   // the cells from one group's rows to the next's
    uint row_len;  // the cells in a row
    int start;     // the cell at which the first boxcar starts
    uint level;    // a bin is 2^level cells of a plane
} Source;

// Which boxcars to look at.
typedef struct {
    uint terms;            // that add up to one series
    uint first_place;      // that of the first series' first term, among the places
    uint stride;           // the values from one group's to the next's
    uint octave;           // its number, for the flags
    uint trials;           // in a group
    uint first_trial;      // the number of the first group's first trial
    uint first_bin;        // the number of the first boxcar's first bin
    uint boxcars;          // the first bins to try in each series
    uint audit_trial;      // the widest boxcar of this trial and
    uint audit_bin;        // this first bin is flagged whatever it holds
    float floors[WIDTHS];  // the least excess to flag
} Look;

// The boxcars of one width that reach their floor in one run of bins. The audit's has a width of 0.
typedef struct {
    uint octave, trial, width, first, last;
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

#define PLACED 4096  // the cells that one block of threads places

// Copies each group's rows into its copy of a tree's memory.
// Threads:   a block takes one placing (x), 4096 of its cells (y) and one group (z), and a thread
//            every 256th of those cells.
// Reference: Rows::copy.
KERNEL(256) place_rows(GLOBAL const float* rows, Source source, GLOBAL const Placing* placings,
                       GLOBAL float* copies, uint copy_len) {
    const Placing placing = placings[BLOCK_X];
    const uint row_len = placing.row == NO_ROW ? 0 : source.row_len;
    GLOBAL const float* from = rows + (BLOCK_Z * source.stride + placing.row * row_len);
    GLOBAL float* to = copies + (BLOCK_Z * copy_len + placing.to);
    for (uint i = BLOCK_Y * PLACED + THREAD; i < min(placing.len, (BLOCK_Y + 1) * PLACED); i += 256) {
        // A bin before the row's start wraps around to beyond its end.
        const uint bin = source.start + placing.first + i;
        to[i] = bin < row_len ? from[bin] : 0;
    }
}

// The same from a plane, which has one group.
// Traffic:   2 B read for each sample, and 4 B written for each bin.
KERNEL(256) place_counts(GLOBAL const short* plane, Source source, GLOBAL const Placing* placings,
                         GLOBAL float* copies, uint copy_len) {
    const Placing placing = placings[BLOCK_X];
    const uint row_len = placing.row == NO_ROW ? 0 : source.row_len;
    GLOBAL const short* from = plane + (u64)placing.row * row_len;
    for (uint i = BLOCK_Y * PLACED + THREAD; i < min(placing.len, (BLOCK_Y + 1) * PLACED); i += 256) {
        const i64 first = source.start + (placing.first + (i64)i) * ((i64)1 << source.level);
        const i64 end = min(first + ((i64)1 << source.level), (i64)row_len);
        i64 sum = 0;
        for (i64 sample = max(first, (i64)0); sample < end; sample++) sum += from[sample];
        copies[placing.to + i] = COUNT * (float)sum;
    }
}

#define TILE 2048            // the boxcars that one block of threads looks at
#define EACH (TILE / 256)    // and one thread

FUNCTION void append(RawFlag flag, GLOBAL uint* count, GLOBAL RawFlag* flags, uint capacity) {
    const uint place = atomic_add(count, 1u);
    if (place < capacity) flags[place] = flag;
}

// Flags the boxcars of series[bin] = Σ values[group][places[trial][term] + bin] that reach a floor.
// Threads:   256 to a tile of one series. The grid is trial in the group, tile, group. If any boxcar
//            passes, which is rare, one thread goes through each run for each width.
// Traffic:   4 B read of each term for each bin. 9 KiB of shared memory.
// Reference: Prepared::series.
KERNEL(256) flag_boxcars(GLOBAL const float* values, GLOBAL const uint* places,
                         Look look, GLOBAL uint* count, GLOBAL RawFlag* flags, uint capacity) {
    // A gap after each thread's bins keeps neighbouring threads in different banks.
#define SERIES(bin) series[(bin) + (bin) / EACH]
    SHARED float series[(EACH + 1) * 257];
    SHARED uint is_hot;
    const uint t = THREAD, start = BLOCK_Y * TILE;
    const uint trial = look.first_trial + BLOCK_Z * look.trials + BLOCK_X;
    const uint boxcars = min(look.boxcars - start, (uint)TILE);

    float sums[EACH + 1];
    UNROLL for (int i = 0; i <= EACH; i++) sums[i] = 0;
    for (uint term = 0; term < look.terms; term++) {
        const uint place = places[look.first_place + BLOCK_X * look.terms + term];
        GLOBAL const float* bins = values + (BLOCK_Z * look.stride + place + start);
        UNROLL for (int i = 0; i <= EACH; i++) {
            if (256 * i + t < boxcars + BOXCAR_REACH) sums[i] += bins[256 * i + t];
        }
    }
    UNROLL for (int i = 0; i < EACH; i++) SERIES(256 * i + t) = sums[i];
    if (t < BOXCAR_REACH) SERIES(TILE + t) = sums[EACH];
    if (t == 0) is_hot = 0;
    BARRIER();

    float bins[EACH + BOXCAR_REACH];
    UNROLL for (int i = 0; i < EACH + BOXCAR_REACH; i++) bins[i] = series[(EACH + 1) * t + i + i / EACH];
    bool passes = false;
    UNROLL for (int i = 0; i < EACH; i++) {
        float sum = 0;
        UNROLL for (int width = 1; width <= 6; width++) {
            sum += bins[i + width - 1];
            if (width != 5) passes |= sum >= look.floors[min(width, WIDTHS) - 1];
        }
    }
    if (passes) is_hot = 1;
    const uint audited = look.audit_bin - look.first_bin - start;
    if (trial == look.audit_trial && t == 0 && audited < boxcars) {
        RawFlag flag = {look.octave, trial, 0, look.audit_bin, look.audit_bin, 0};
        for (uint i = 0; i <= BOXCAR_REACH; i++) flag.excess += SERIES(audited + i);
        append(flag, count, flags, capacity);
    }
    BARRIER();

    if (!is_hot || t >= WIDTHS * (TILE / RUN)) return;
    const uint run = t / WIDTHS * RUN;
    RawFlag flag = {look.octave, trial, t % WIDTHS == 4 ? 6 : t % WIDTHS + 1, ~0u, 0, 0};
    float least = 0;
    UNROLL for (int i = 0; i < WIDTHS; i++) least = t % WIDTHS == i ? look.floors[i] : least;
    for (uint bin = run; bin < min(run + RUN, boxcars); bin++) {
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
