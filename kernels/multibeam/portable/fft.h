// De-chirping, and transforms in a thread's registers or a block's shared memory.
// Every transform has a positive exponent and no scaling.
//
// Loops have fixed bounds and test `bits` inside, so that every compiler unrolls them whole and
// keeps the arrays in registers.
#pragma once
#include "portable.h"

// cos(2πk / 128)
TABLE float QUADRANT[33] = {
    1.f,         .998795456f, .995184727f, .989176510f, .980785280f, .970031253f, .956940336f,
    .941544065f, .923879533f, .903989293f, .881921264f, .857728610f, .831469612f, .803207531f,
    .773010453f, .740951125f, .707106781f, .671558955f, .634393284f, .595699304f, .555570233f,
    .514102744f, .471396737f, .427555093f, .382683432f, .336889853f, .290284677f, .242980180f,
    .195090322f, .146730474f, .098017140f, .049067674f, 0.f};

// exp(2πi·k / 128), for 0 <= k <= 64.
FUNCTION Complex root_of_128(int k) {
    if (k <= 32) return make_float2(QUADRANT[k], QUADRANT[32 - k]);
    return make_float2(-QUADRANT[64 - k], QUADRANT[k - 32]);
}

FUNCTION uint top_half(u64 phase) { return (uint)((phase + 0x80000000u) >> 32); }

// a[j] = samples[n] * exp(2πi * chirp * n² / 2^64) at n = first + j * stride, for j < count.
// The phase goes by second differences.
FUNCTION void dechirp(Complex* a, int count, GLOBAL const Complex* samples, u64 chirp, uint first, uint stride) {
    uint phase = top_half(chirp * first * first);
    uint step = top_half(chirp * (2 * first + stride) * stride);
    const uint bend = top_half(chirp * (2 * stride) * stride);
    UNROLL for (int j = 0; j < 32; j++) {
        if (j < count) a[j] = samples[first + j * stride];
    }
    UNROLL for (int j = 0; j < 32; j++) {
        if (j < count) a[j] = times(a[j], phasor(phase));
        phase += step;
        step += bend;
    }
}

// (a, b) becomes (a + wb, a - wb), with w = exp(2πi·k / 128). The second is 2a less the first.
FUNCTION void butterfly(Complex* a, Complex* b, int k) {
    const Complex w = root_of_128(k), x = *a;
    if (k == 0 || k == 32) {
        const Complex turned = k ? make_float2(-b->y, b->x) : *b;
        *a = plus(x, turned);
        *b = minus(x, turned);
    } else {
        *a = make_float2(b->x * w.x + (x.x - b->y * w.y), b->x * w.y + (x.y + b->y * w.x));
        *b = make_float2(2 * x.x - a->x, 2 * x.y - a->y);
    }
}

// Transforms the 2^bits <= 32 points a[0], a[stride], ... in place.
FUNCTION void small_fft(Complex* a, int bits, int stride) {
    Complex b[32];
    UNROLL for (int i = 0; i < 32; i++) {
        const int reversed = (i & 1) << 4 | (i & 2) << 2 | (i & 4) | (i & 8) >> 2 | i >> 4;
        if (i < 1 << bits) b[reversed >> (5 - bits)] = a[i * stride];
    }
    UNROLL for (int stage = 0; stage < 5; stage++) {
        UNROLL for (int i = 0; i < 16; i++) {
            const int k = i & ((1 << stage) - 1), low = 2 * i - k;
            if (stage < bits && 2 * i < 1 << bits) butterfly(b + low, b + low + (1 << stage), k << (6 - stage));
        }
    }
    UNROLL for (int i = 0; i < 32; i++) {
        if (i < 1 << bits) a[i * stride] = b[i];
    }
}

// a[k] *= phasor(k * step) for k < 2^bits, from one phasor for every four.
FUNCTION void twiddle(Complex* a, int bits, uint step) {
    Complex fine[4];
    fine[1] = phasor(step);
    fine[2] = times(fine[1], fine[1]);
    fine[3] = times(fine[2], fine[1]);
    UNROLL for (int k = 1; k < 32; k++) {
        const Complex coarse = phasor(k / 4 * 4 * step);
        const Complex factor = k % 4 == 0 ? coarse : k < 4 ? fine[k] : times(coarse, fine[k % 4]);
        if (k < 1 << bits) a[k] = times(a[k], factor);
    }
}

// A block holds a row of 4096 points, of which thread t has t + 256j in a[j].
#define ROW_BITS 12
#define ROW 4096
// The shared memory that it needs: the real parts, then the imaginary, with padding.
#define ROW_WORDS (ROW + 256)

// Stockham's shuffle. Thread t = p * S + q, with S = 2^batch_bits, sends a[k] to the place
// (16p + k) * S + q. While S < 32, a gap of S words after each run keeps threads in different banks.
FUNCTION void shuffle(Complex* a, int batch_bits, LOCAL float* row) {
    const uint batch = 1u << batch_bits, gap = batch < 32 ? batch : 0;
    const int run_bits = max(batch_bits + 4, 5);
    const uint place = (THREAD >> batch_bits << (batch_bits + 4)) + (THREAD & (batch - 1));
    LOCAL float* to = row + place + (place >> run_bits) * gap;
    LOCAL float* from = row + THREAD + (THREAD >> run_bits) * gap;
    const uint pitch = 256 + (256 >> run_bits) * gap;
    BARRIER();
    UNROLL for (int k = 0; k < 16; k++) to[k * batch] = a[k].x;
    BARRIER();
    UNROLL for (int j = 0; j < 16; j++) a[j].x = from[j * pitch];
    BARRIER();
    UNROLL for (int k = 0; k < 16; k++) to[k * batch] = a[k].y;
    BARRIER();
    UNROLL for (int j = 0; j < 16; j++) a[j].y = from[j * pitch];
}

// A pass of 16 points over transforms that have 2^bits left to go.
FUNCTION void row_pass(Complex* a, int bits, LOCAL float* row) {
    small_fft(a, 4, 1);
    twiddle(a, 4, THREAD >> (ROW_BITS - bits) << (32 - bits));
    shuffle(a, ROW_BITS - bits, row);
}

// The last pass, of 2^bits <= 16 points, which needs no twiddle or shuffle.
FUNCTION void last_row_pass(Complex* a, int bits) {
    UNROLL for (int i = 0; i < 8; i++) {
        if (i < 16 >> bits) small_fft(a + i, bits, 16 >> bits);
    }
}

// Transforms a row, as 4096 / 2^bits interleaved transforms of 16 <= 2^bits <= 4096 points each.
// Place n * 4096 / 2^bits + s has point n of transform s before, and its bin n after.
FUNCTION void row_fft(Complex* a, int bits, LOCAL float* row) {
    for (; bits > 4; bits -= 4) row_pass(a, bits, row);
    if (bits == 1) last_row_pass(a, 1);
    if (bits == 2) last_row_pass(a, 2);
    if (bits == 3) last_row_pass(a, 3);
    if (bits == 4) last_row_pass(a, 4);
}

// The same for one transform of 4096 points, with every stride known to the compiler.
FUNCTION void whole_row_fft(Complex* a, LOCAL float* row) {
    row_pass(a, 12, row);
    row_pass(a, 8, row);
    last_row_pass(a, 4);
}
