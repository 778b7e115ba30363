// Transforms of any length, a pass at a time through main memory, and their screens.
//
// fft_len = R * 16^m. The first pass has R points and each later one 16. They work in place, so
// the bins end in digit-reversed order: see place_of.
// Threads:   grid (enough blocks of 128, groups).
// Traffic:   8 bytes read and written a point in each pass. No shared memory.
// Reference: exact::Job::spectrum and exact::autocorr::lag_powers.
#include "fft.cuh"
#include "peaks.cuh"

constexpr unsigned THREADS = 128;

DEVICE unsigned thread_number() { return blockIdx.x * THREADS + threadIdx.x; }
DEVICE unsigned bits_of(unsigned power_of_two) { return 31 - __clz(power_of_two); }

// R-point transforms of points `stride` apart, and their twiddles. A thread owns one.
template <int R> DEVICE void pass(const Chunk& chunk, unsigned stride, bool from_samples) {
    const unsigned column = thread_number() & (stride - 1), first = (thread_number() - column) * R + column;
    if (first >= chunk.spectra * chunk.fft_len) return;
    Complex* work = chunk.work + chunk.start(blockIdx.y) + first;
    Complex a[R], b[R];
    if (from_samples) dechirp(chunk.samples, chunk.chirps[blockIdx.y], chunk.first_sample + first, stride, a);
    else UNROLL for (int j = 0; j < R; j++) a[j] = work[j * stride];
    fft<R>(a, b);
    twiddle(b, from_samples ? chunk.gain : 1, 0, column * turn_over(R * stride));
    UNROLL for (int k = 0; k < R; k++) work[k * stride] = b[k];
}

#define PASS(R) \
    KERNEL __launch_bounds__(THREADS) pass_##R(CHUNK, unsigned stride, unsigned from_samples) { \
        pass<R>(chunk, stride, from_samples); \
    }
PASS(2) PASS(4) PASS(8) PASS(16) PASS(32)

// Where a bin lies after the last pass.
DEVICE unsigned place_of(unsigned bin, unsigned fft_len) {
    unsigned place = 0, left = bits_of(fft_len);
    for (unsigned digit = (left - 1) % 4 + 1; left; digit = 4) {
        left -= digit;
        place |= (bin & ((1 << digit) - 1)) << left;
        bin >>= digit;
    }
    return place;
}

// Powers in FFT order, and spikes. A thread owns the bins of one transform of the last pass.
KERNEL __launch_bounds__(THREADS) powers(CHUNK) {
    const unsigned owned = min(chunk.fft_len, 16), apart = chunk.fft_len / owned;
    const unsigned spectrum = thread_number() >> bits_of(apart), bin = thread_number() & (apart - 1);
    const bool inside = spectrum < chunk.spectra;
    const size_t start = chunk.start(blockIdx.y) + spectrum * chunk.fft_len;
    Powers powers;
    if (inside) {
        const Complex* bins = chunk.work + start + place_of(bin, chunk.fft_len);
        Complex z[16];
        UNROLL for (unsigned k = 0; k < 16; k++) z[k] = bins[min(k, owned - 1)];
        UNROLL for (unsigned k = 0; k < 16 && k < owned; k++) {
            powers.add(power_of(z[k]), k == 0 && bin == 0);
            if (chunk.power) chunk.power[start + bin + k * apart] = power_of(z[k]);
        }
    }
    powers.report(chunk, blockIdx.y, inside ? spectrum : 0, inside && bin == 0, min(apart, WARP));
}

// The input of Makhoul's cosine transform: the even bins, then the odd ones in reverse. Taking off
// the mean changes only lag 0. A thread owns a bin.
KERNEL __launch_bounds__(THREADS) interleave(CHUNK) {
    const unsigned spectrum = thread_number() >> bits_of(chunk.fft_len), bin = thread_number() & (chunk.fft_len - 1);
    if (spectrum >= chunk.spectra) return;
    const size_t start = chunk.start(blockIdx.y) + spectrum * chunk.fft_len;
    const Lanes centred = chunk.power[start + bin] - splat(chunk.means[spectrum]);
    chunk.work[start + (bin % 2 ? chunk.fft_len - 1 - bin / 2 : bin / 2)] = {centred, splat(0)};
}

// Y[j] = 2 Re(X[j] * exp(iπj / 2 fft_len)) for j < fft_len / 2. A thread owns a lag.
KERNEL __launch_bounds__(THREADS) lags(CHUNK) {
    const unsigned count = chunk.fft_len / 2, spectrum = thread_number() >> bits_of(count), j = thread_number() & (count - 1);
    const bool inside = spectrum < chunk.spectra;
    Complex x = {splat(0), splat(0)};
    if (inside && j) x = chunk.work[chunk.start(blockIdx.y) + spectrum * chunk.fft_len + place_of(j, chunk.fft_len)];
    const float2 turn = cis(j * turn_over(4 * chunk.fft_len));
    UNROLL for (int i = 0; i < LANES; i++) {
        const float y = 2 * (lane(x.re, i) * turn.x - lane(x.im, i) * turn.y);
        report_lags(chunk, blockIdx.y * LANES + i, spectrum, {y * y, y * y, inside}, min(count, WARP));
    }
}

// Rounds samples or roots to the kernels' precision. A thread owns one.
KERNEL __launch_bounds__(THREADS) narrow(const float2* exact, Uniform* rounded, unsigned count, float scale) {
    const unsigned i = thread_number();
    if (i < count) rounded[i] = uniform({exact[i].x * scale, exact[i].y * scale});
}
