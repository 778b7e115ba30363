// The rest of a long transform, fft_len = R * 4096, after an R-point pass of passes.cu.
//
//   rows   4096-point transforms, powers and spikes. Row k holds the bins k, k + R, k + 2R, ...,
//          and its powers are kept in that order. At R = 32, also the first pass of the cosine
//          transform, written in place.
//   lags   the cosine transform's last, 32-point pass, and the peaks of its lags
//
// The cosine transform is Makhoul's: with v = (P[0], P[2], ..., P[3], P[1]), the lag j is
// 2 Re(exp(iπj / 2 fft_len) * FFT(v)[j]). Rows 2m and 31 - 2m hold exactly v[m], v[m + 16], ...,
// so the block that owns them starts it with no further trip to memory.
// Traffic:   8 bytes read a point, and for the lags 4 written and read. 33 KiB of shared memory.
// Reference: exact::Job::spectrum and exact::autocorr::lag_powers.
#include "peaks.cuh"
#include "row_fft.cuh"

// Threads: grid (R / 2, spectra, groups). Block m, of 256, owns the rows 2m and R - 1 - 2m.
template <bool COSINE> DEVICE void two_rows(const Chunk& chunk) {
    __shared__ Complex lines[16 * RowFft::PITCH];
    const unsigned t = threadIdx.x, spectrum = blockIdx.y, group = blockIdx.z;
    const size_t start = chunk.start(group) + spectrum * chunk.fft_len + t;
    const size_t row[2] = {start + 2 * blockIdx.x * ROW, start + chunk.fft_len - (2 * blockIdx.x + 1) * ROW};
    const bool has_bin_0 = t == 0 && blockIdx.x == 0;

    Complex points[2][16];  // both rows at once, to hide the wait for the second
    UNROLL for (int r = 0; r < 2; r++) UNROLL for (int j = 0; j < 16; j++) points[r][j] = (chunk.work + row[r])[256 * j];
    const RowFft transform(chunk.roots);
    Powers powers;
    Lanes power[2][16];
    UNROLL for (int r = 0; r < 2; r++) {
        transform(points[r], lines);
        UNROLL for (int j = 0; j < 16; j++) {
            power[r][j] = power_of(points[r][j]);
            powers.add(power[r][j], r == 0 && j == 0 && has_bin_0);
        }
        if (chunk.power) UNROLL for (int j = 0; j < 16; j++) (chunk.power + row[r])[256 * j] = power[r][j];
    }

    if constexpr (COSINE) {
        // 8192 real values, read back as 4096 complex ones. Taking off the mean changes only lag 0.
        const Lanes mean = splat(chunk.means[spectrum]);
        Lanes* reals = reinterpret_cast<Lanes*>(lines);
        __syncthreads();
        UNROLL for (int j = 0; j < 16; j++) {
            reals[t + 256 * j] = power[0][j] - mean;
            reals[2 * ROW - 1 - t - 256 * j] = power[1][j] - mean;
        }
        __syncthreads();
        Complex a[16];
        UNROLL for (int j = 0; j < 16; j++) a[j] = lines[t + 256 * j];
        transform(a, lines);
        UNROLL for (int j = 0; j < 16; j++) (chunk.work + row[0])[256 * j] = a[j];
    }
    powers.report(chunk, group, spectrum, has_bin_0);
}

KERNEL __launch_bounds__(256, 2) rows(CHUNK) { two_rows<false>(chunk); }
KERNEL __launch_bounds__(256, 2) rows_and_cosines(CHUNK) { two_rows<true>(chunk); }

// Threads: grid (17, spectra, groups), in blocks of 128. Thread c <= 2048 owns the lags c + 4096k
// and their mirrors, 4096 - c + 4096k, for k < 16. The launch bounds offer the registers that let
// all its loads wait for memory together.
KERNEL __launch_bounds__(128, 4) lags(CHUNK) {
    const unsigned c = blockIdx.x * 128 + threadIdx.x, spectrum = blockIdx.y, group = blockIdx.z;
    if (c / WARP * WARP > ROW / 2) return;
    const Complex* work = chunk.work + chunk.start(group) + spectrum * 32 * ROW;
    Complex a[32], b[32];
    UNROLL for (int m = 0; m < 16; m++) {  // part the two real sequences in each complex one
        const Complex p = (work + c)[2 * m * ROW], q = (work + (ROW - c) % ROW)[2 * m * ROW];
        a[m] = {p.re + q.re, p.im - q.im};
        a[m + 16] = {p.im + q.im, q.re - p.re};
    }
    twiddle(a, 1, c << 13, c << 15);  // exp(2πi * c * (m + 1/4) / fft_len)
    fft<32>(a, b);

    const bool has_own = c <= ROW / 2, has_mirrors = c > 0 && c < ROW / 2;
    UNROLL for (int i = 0; i < LANES; i++) {
        float top[2] = {}, sum[2] = {};
        UNROLL for (int k = 0; k < 32; k++) {
            const Lanes cosine = splat(cos128(k)), sine = splat(sin128(k));
            const Lanes lag = k < 16 ? mad(b[k].re, cosine, -(b[k].im * sine)) : mad(b[k].re, sine, b[k].im * cosine);
            const float y = k || c ? lane(lag, i) : 0;
            top[k / 16] = fmaxf(top[k / 16], fabsf(y));
            sum[k / 16] = fmaf(y, y, sum[k / 16]);
        }
        Lags seen = {};
        if (has_own) seen = {top[0] * top[0], sum[0], 16};
        if (has_mirrors) seen = {fmaxf(seen.top, top[1] * top[1]), sum[0] + sum[1], 32};
        report_lags(chunk, group * LANES + i, spectrum, seen);
    }
}
