// De-chirping, transforms and powers, and the screens for spikes and autocorrelations.
//
//   fft_len <= 4096   short_spectra does it all, several spectra to a block.
//   longer            Passes through `work`, the first of 2 to 32 points and any others of 32, cut a
//                     spectrum into rows of 4096 points. `rows` transforms each. A row's bins lie
//                     fft_len / 4096 apart, and their powers are kept in that order.
//
// Each block leaves a Summary of its powers, which judge_spectra turns into flags and a receipt.
//
// The lags are Makhoul's cosine transform of the powers P. With v = (P[0], P[2], ..., P[3], P[1]),
// lag j is 2 Re(exp(iπj / 2 fft_len) * FFT(v)[j]). `interleave` writes v, and the same kernels
// transform it. The usual length, 131072, has a quicker way: rows_and_cosines, then last_lags.
//
// Traffic:   a long transform writes and reads 8 bytes a point in each pass. The samples are the
//            same for every pair, so they come from the cache. 17 KiB of shared memory.
// Reference: Job::spectrum, exact::spike and exact::autocorr::lag_powers.
#include "multibeam/portable/chunk.h"
#include "multibeam/portable/fft.h"

// With a plain index, AMD's compiler would copy the whole array for every thread.
FUNCTION u64 own_chirp(Chirps chirps) {
    u64 chirp = 0;
    UNROLL for (uint pair = 0; pair < MOST_PAIRS; pair++) chirp = pair == PAIR ? chirps.of[pair] : chirp;
    return chirp;
}

FUNCTION Summary nothing_seen(void) {
    const Summary seen = {0, 0, 0, 0};
    return seen;
}

FUNCTION void see(Summary* seen, float power, bool is_bin_0) {
    seen->sum += power;
    seen->count += 1;
    if (is_bin_0) seen->bin_0 = power;
    else seen->top = fmax(seen->top, power);
}

// Sees one bin of a transform, and keeps its power if that is wanted.
FUNCTION void measure(Chunk chunk, uint task, Summary* seen, Complex z, uint bin, GLOBAL float* kept) {
    if (task != MEASURE_LAGS) {
        see(seen, power_of(z), bin == 0);
        if (task == KEEP_POWERS) *kept = power_of(z);
    } else if (bin < fft_len_of(chunk) / 2) {
        const float lag = bin ? 2 * times(z, phasor(bin << (30 - chunk.fft_bits))).x : 0;
        see(seen, lag * lag, false);
    }
}

// Thread t < to adds what the threads t + to, t + 2 * to, ... below `from` have seen.
FUNCTION void narrow(Summary* seen, uint from, uint to, LOCAL float* shared) {
    BARRIER();
    shared[THREAD] = seen->sum;
    shared[THREAD + THREADS] = seen->top;
    shared[THREAD + 2 * THREADS] = seen->count;
    BARRIER();
    if (THREAD >= to) return;
    for (uint other = THREAD + to; other < from; other += to) {
        seen->sum += shared[other];
        seen->top = fmax(seen->top, shared[other + THREADS]);
        seen->count += shared[other + 2 * THREADS];
    }
}

// Leaves in each thread t < width all that the threads t, t + width, ... have seen.
FUNCTION void gather(Summary* seen, uint width, LOCAL float* shared) {
    narrow(seen, THREADS, max(width, 16u), shared);
    narrow(seen, max(width, 16u), width, shared);
}

// Writes what a whole block has seen, as summaries[pair][block].
FUNCTION void summarise(Summary seen, GLOBAL Summary* summaries, LOCAL float* shared) {
    gather(&seen, 1, shared);
    if (THREAD == 0) summaries[PAIR * BLOCKS_X + BLOCK_X] = seen;
}

// A block owns 4096 points, or 256 spectra if that is fewer. A spectrum of under 16 points is padded
// with zeros, which only puts other bins between its own. Pair p reads from input[p * input_pitch].
KERNEL(THREADS) short_spectra(Chunk chunk, Chirps chirps, GLOBAL const Complex* input, uint input_pitch,
                              uint task, GLOBAL float* power, GLOBAL Summary* summaries) {
    SHARED float row[ROW_WORDS];
    const int bits = max((int)chunk.fft_bits, 4), padding_bits = bits - chunk.fft_bits;
    const uint batch = ROW >> bits, stride = THREADS / batch;
    const uint spectrum = BLOCK_X * batch + (THREAD & (batch - 1));
    const uint first = THREAD >> (ROW_BITS - bits);
    const uint start = min(spectrum, chunk.spectra - 1) << chunk.fft_bits;

    Complex a[16];
    UNROLL for (int j = 0; j < 16; j++) a[j] = make_float2(0.f, 0.f);
    dechirp(a, min(16 >> padding_bits, 16), input + PAIR * input_pitch, own_chirp(chirps), start + first, stride);
    row_fft(a, bits, row);

    Summary seen = nothing_seen();
    UNROLL for (int j = 0; j < 16; j++) {
        const uint bin = (first + j * stride) >> padding_bits;
        const bool is_own = spectrum < chunk.spectra && (j & ((1 << padding_bits) - 1)) == 0;
        if (is_own) measure(chunk, task, &seen, a[j], bin, power + start_of(chunk) + start + bin);
    }
    gather(&seen, batch, row);
    if (THREAD < batch && spectrum < chunk.spectra) summaries[PAIR * chunk.spectra + spectrum] = seen;
}

// Transforms of 2^bits points that lie 2^stride_bits apart, and their twiddles. A thread owns one.
FUNCTION void pass(int bits, Chunk chunk, u64 chirp, GLOBAL const Complex* input, uint stride_bits, GLOBAL Complex* work) {
    const uint thread = BLOCK_X * THREADS + THREAD, stride = 1u << stride_bits;
    const uint column = thread & (stride - 1), first = ((thread - column) << bits) + column;
    Complex a[32];
    dechirp(a, 1 << bits, input, chirp, first, stride);
    small_fft(a, bits, 1);
    twiddle(a, bits, column << (32 - bits - stride_bits));
    UNROLL for (int k = 0; k < 32; k++) {
        if (k < 1 << bits) work[start_of(chunk) + first + k * stride] = a[k];
    }
}

#define PASS(name, bits) \
    KERNEL(THREADS) name(Chunk chunk, Chirps chirps, GLOBAL const Complex* input, uint input_pitch, \
                         uint stride_bits, GLOBAL Complex* work) { \
        pass(bits, chunk, own_chirp(chirps), input + PAIR * input_pitch, stride_bits, work); \
    }
PASS(pass_2, 1)
PASS(pass_4, 2)
PASS(pass_8, 3)
PASS(pass_16, 4)
PASS(pass_32, 5)

// The bin whose power is kept in a column. The passes leave a row's digits in reverse order.
FUNCTION uint bin_of(Chunk chunk, uint column) {
    if (chunk.fft_bits <= ROW_BITS) return column;
    uint bin = column & (ROW - 1);
    uint row = column >> ROW_BITS;
    for (int left = chunk.fft_bits - ROW_BITS; left > 0; left -= 5) {
        const int digit_bits = min(left, 5);
        bin = bin << digit_bits | (row & ((1u << digit_bits) - 1));
        row >>= digit_bits;
    }
    return bin;
}

FUNCTION void load_row(Complex* a, GLOBAL const Complex* own_first) {
    UNROLL for (int j = 0; j < 16; j++) a[j] = own_first[THREADS * j];
}

// Sees the powers of a row, leaves them in the real parts, and keeps them if that is wanted.
FUNCTION void take_powers(Complex* a, uint task, bool has_bin_0, Summary* seen, GLOBAL float* own_first) {
    UNROLL for (int j = 0; j < 16; j++) {
        a[j].x = power_of(a[j]);
        see(seen, a[j].x, j == 0 && has_bin_0);
    }
    if (task != KEEP_POWERS) return;
    UNROLL for (int j = 0; j < 16; j++) own_first[THREADS * j] = a[j].x;
}

// A block owns a row.
KERNEL(THREADS) rows(Chunk chunk, GLOBAL const Complex* work, uint task, GLOBAL float* power, GLOBAL Summary* summaries) {
    SHARED float row[ROW_WORDS];
    const uint first = start_of(chunk) + BLOCK_X * ROW + THREAD, column = column_of(chunk, first);
    Complex a[16];
    load_row(a, work + first);
    whole_row_fft(a, row);
    Summary seen = nothing_seen();
    if (task == MEASURE_LAGS) {
        const uint bin = bin_of(chunk, column), stride = fft_len_of(chunk) / 16;
        UNROLL for (int j = 0; j < 8; j++) measure(chunk, task, &seen, a[j], bin + j * stride, power);
    } else {
        take_powers(a, task, column == 0, &seen, power + first);
    }
    summarise(seen, summaries, row);
}

// Writes v, less the mean, which changes only lag 0. A thread owns a power.
KERNEL(THREADS) interleave(Chunk chunk, GLOBAL const float* means, GLOBAL const float* power, GLOBAL Complex* work) {
    const uint point = BLOCK_X * THREADS + THREAD, column = column_of(chunk, point);
    if (point >= points_of(chunk)) return;
    const uint bin = bin_of(chunk, column);
    const uint place = bin % 2 ? fft_len_of(chunk) - 1 - bin / 2 : bin / 2;
    const float centred = power[start_of(chunk) + point] - means[point >> chunk.fft_bits];
    work[start_of(chunk) + point - column + place] = make_float2(centred, 0.f);
}

// Like `rows` at length 131072, where block m of a spectrum's 16 owns the rows 2m and 31 - 2m. They
// hold exactly v[m], v[m + 16], ..., so the block also transforms those 8192 real values, as 4096
// complex ones, and writes them over its first row.
KERNEL(THREADS) rows_and_cosines(Chunk chunk, GLOBAL const float* means, GLOBAL Complex* work, uint task,
                                 GLOBAL float* power, GLOBAL Summary* summaries) {
    SHARED float row[ROW_WORDS];
    const uint spectrum = BLOCK_X / 16, m = BLOCK_X % 16;
    const uint start = start_of(chunk) + spectrum * 32 * ROW + THREAD;
    const float mean = means[spectrum];
    Summary seen = nothing_seen();
    Complex a[16], v[16];
    UNROLL for (int odd = 0; odd < 2; odd++) {
        const uint first = start + (odd ? 31 - 2 * m : 2 * m) * ROW;
        load_row(a, work + first);
        whole_row_fft(a, row);
        take_powers(a, task, !odd && m == 0 && THREAD == 0, &seen, power + first);
        BARRIER();
        UNROLL for (int j = 0; j < 16; j++) {
            const uint column = THREAD + THREADS * j;
            row[odd ? ROW - 1 - column : column] = a[j].x - mean;
        }
        BARRIER();
        UNROLL for (int j = 0; j < 8; j++) {
            const uint place = 2 * (THREAD + THREADS * j);
            v[8 * odd + j] = make_float2(row[place], row[place + 1]);
        }
    }
    whole_row_fft(v, row);
    UNROLL for (int j = 0; j < 16; j++) work[start + 2 * m * ROW + THREADS * j] = v[j];
    summarise(seen, summaries, row);
}

// The last, 32-point pass after rows_and_cosines. Nine blocks share a spectrum. Thread c <= 2048 owns
// the lags c + 4096k and their mirrors, 4096 - c + 4096k, for k < 16.
KERNEL(THREADS) last_lags(Chunk chunk, GLOBAL const Complex* work, GLOBAL Summary* summaries) {
    SHARED float shared[3 * THREADS];
    const uint spectrum = BLOCK_X / 9, c = BLOCK_X % 9 * THREADS + THREAD;
    GLOBAL const Complex* own = work + start_of(chunk) + spectrum * 32 * ROW;
    Summary seen = nothing_seen();
    if (c <= ROW / 2) {
        Complex a[32];
        // This parts the two real sequences in each complex one.
        UNROLL for (int m = 0; m < 16; m++) {
            const Complex p = own[2 * m * ROW + c], q = own[2 * m * ROW + (ROW - c) % ROW];
            a[m] = make_float2(p.x + q.x, p.y - q.y);
            a[m + 16] = make_float2(p.y + q.y, q.x - p.x);
        }
        twiddle(a, 5, c << 15);
        small_fft(a, 5, 1);
        const Complex quarter_bin = phasor(c << 13);
        UNROLL for (int k = 0; k < 32; k++) {
            const Complex z = times(times(a[k], quarter_bin), root_of_128(k));
            if (k < 16) see(&seen, k || c ? z.x * z.x : 0, false);
            else if (c > 0 && c < ROW / 2) see(&seen, z.y * z.y, false);
        }
    }
    summarise(seen, summaries, shared);
}

// Flags spikes, and fills in the receipt. One block owns a pair, which has 2^part_bits summaries for
// each spectrum. An infinite floor means that spikes are not searched.
KERNEL(THREADS) judge_spectra(ANSWERING, GLOBAL const float* means, GLOBAL const Summary* summaries,
                              uint part_bits, float spike_floor) {
    SHARED float shared[3 * THREADS];
    const uint count = chunk.spectra << part_bits;
    Summary all = nothing_seen();
    for (uint part = THREAD; part < count; part += THREADS) {
        const Summary seen = summaries[PAIR * count + part];
        const uint spectrum = part >> part_bits;
        const float loudest = fmax(seen.top, seen.bin_0);
        const float score = (chunk.first_bin ? seen.top : loudest) / means[spectrum];
        const bool is_checked = PAIR == chunk.spot.slot && spectrum == chunk.spot.spectrum;
        if (spike_floor < INFINITY && (score > spike_floor || is_checked)) flag(ANSWERS, SPIKE, spectrum, 0, score, 0);
        all.sum += seen.sum;
        all.top = fmax(all.top, loudest);
        all.count += seen.count;
    }
    gather(&all, 1, shared);
    if (THREAD != 0) return;
    const uint spectra_seen = (uint)all.count >> chunk.fft_bits;
    const RawReceipt receipt = {all.sum, all.top, spike_floor < INFINITY ? spectra_seen : 0, 0};
    receipts[slot_of(chunk)] = receipt;
}

// Joins the `parts` summaries of each spectrum's lags, which the host judges. A thread owns a spectrum.
KERNEL(THREADS) join_lags(Chunk chunk, GLOBAL const Summary* summaries, uint parts, GLOBAL Lags* lags, uint first_lags) {
    const uint spectrum = BLOCK_X * THREADS + THREAD, place = PAIR * chunk.spectra + spectrum;
    if (spectrum >= chunk.spectra) return;
    Lags all = {0, 0, 0};
    for (uint part = 0; part < parts; part++) {
        const Summary seen = summaries[place * parts + part];
        all.top = fmax(all.top, seen.top);
        all.sum += seen.sum;
        all.count += (uint)seen.count;
    }
    lags[first_lags + place] = all;
}
