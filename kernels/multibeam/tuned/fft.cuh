// De-chirping, and transforms small enough for one thread's registers.
// Every transform has a positive exponent and no scaling.
#pragma once
#include "lanes.cuh"

// exp(2πi * phase / 2^32)
DEVICE float2 cis(unsigned phase) {
    float2 z;
    __sincosf(int(phase) * 1.4629180792671596e-9f, &z.y, &z.x);
    return z;
}

// 2^32 / n for a power of two n > 1: one n-th of a turn.
DEVICE unsigned turn_over(unsigned n) { return 2u << __clz(n); }

// a[j] = samples[n] * exp(±2πi * chirp * n² / 2^64) at n = first + j * stride.
// The phase goes by second differences. Mirrors have conjugate factors, so one sine serves both.
template <int R>
DEVICE void dechirp(const Uniform* samples, unsigned long long chirp, unsigned first, unsigned stride, Complex (&a)[R]) {
    const auto top_half = [=](unsigned long long k) { return unsigned((chirp * k + (1ull << 31)) >> 32); };
    unsigned phase = top_half(1ull * first * first), step = top_half((2ull * first + stride) * stride);
    const unsigned bend = top_half(2ull * stride * stride);
    samples += first;
    UNROLL for (int j = 0; j < R; j++, phase += step, step += bend) {
        const float2 factor = cis(phase);
        a[j] = Complex{splat(factor.x), mirrored(factor.y)} * samples[j * stride];
    }
}

// cos(2πk / 128) and its sine, for 0 <= k <= 64. They fold to constants in unrolled loops.
DEVICE constexpr float cos128(int k) {
    constexpr float quadrant[33] = {
        1.f,         .998795456f, .995184727f, .989176510f, .980785280f, .970031253f, .956940336f,
        .941544065f, .923879533f, .903989293f, .881921264f, .857728610f, .831469612f, .803207531f,
        .773010453f, .740951125f, .707106781f, .671558955f, .634393284f, .595699304f, .555570233f,
        .514102744f, .471396737f, .427555093f, .382683432f, .336889853f, .290284677f, .242980180f,
        .195090322f, .146730474f, .098017140f, .049067674f, 0.f};
    return k <= 32 ? quadrant[k] : -quadrant[64 - k];
}
DEVICE constexpr float sin128(int k) { return cos128(k <= 32 ? 32 - k : k - 32); }

// An R-point transform. A general butterfly is six multiply-adds, as a - wb = 2a - (a + wb).
template <int R, int STRIDE = 1> DEVICE void fft(const Complex* in, Complex* out) {
    if constexpr (R == 1) {
        out[0] = in[0];
    } else {
        Complex even[R / 2], odd[R / 2];
        fft<R / 2, 2 * STRIDE>(in, even);
        fft<R / 2, 2 * STRIDE>(in + STRIDE, odd);
        UNROLL for (int k = 0; k < R / 2; k++) {
            const Complex a = even[k], b = odd[k];
            Complex &low = out[k], &high = out[k + R / 2];
            if (k == 0) {
                low = {a.re + b.re, a.im + b.im}, high = {a.re - b.re, a.im - b.im};
            } else if (4 * k == R) {
                low = {a.re - b.im, a.im + b.re}, high = {a.re + b.im, a.im - b.re};
            } else {
                const Lanes c = splat(cos128(k * 128 / R)), s = splat(sin128(k * 128 / R)), two = splat(2);
                low = {mad(b.re, c, mad(-b.im, s, a.re)), mad(b.re, s, mad(b.im, c, a.im))};
                high = {mad(two, a.re, -low.re), mad(two, a.im, -low.im)};
            }
        }
    }
}

// a[k] *= gain * cis(first + k * step), from 3 + R/4 sines and cosines.
template <int R> DEVICE void twiddle(Complex (&a)[R], float gain, unsigned first, unsigned step) {
    const auto scaled = [=](float2 z) { return float2{gain * z.x, gain * z.y}; };
    const float2 fine[4] = {{gain, 0}, scaled(cis(step)), scaled(cis(2 * step)), scaled(cis(3 * step))};
    UNROLL for (int k = 0; k < R; k++) {
        const float2 c = cis(first + k / 4 * 4 * step), f = fine[k % 4];
        a[k] = a[k] * uniform(k % 4 ? float2{c.x * f.x - c.y * f.y, c.x * f.y + c.y * f.x} : scaled(c));
    }
}
