// De-chirp, transform, powers and spikes in one kernel, for fft_len = 32 * R * 16 = 1024 to 16384.
//
// Three transforms in registers, of 32, R and 16 points, are joined by two trips through shared
// memory, which holds 32 lines of T = 16R points.
// Threads:   grid (spectra, groups). A block owns a spectrum, and each of its T threads 32 points.
// Traffic:   the samples are the same for every group, so they come from L2; only powers are
//            written. 8 * fft_len bytes of shared memory.
// Reference: exact::Job::spectrum.
#include "fft.cuh"
#include "peaks.cuh"

template <int R> DEVICE void spectrum(const Chunk& chunk) {
    constexpr unsigned T = 16 * R, L = 32 * T, WARPS = T / WARP;
    extern __shared__ Complex lines[];
    const unsigned t = threadIdx.x, warp = t / WARP, first = blockIdx.x * L + t, group = blockIdx.y;

    // Point p of line k lies at p ^ (k % 16): no bank conflicts, and 8192 points fit in 64 KiB.
    Complex a[32], b[32];
    dechirp(chunk.samples, chunk.chirps[group], first, T, a);
    fft<32>(a, b);
    twiddle(b, chunk.gain, 0, t * turn_over(L));
    UNROLL for (unsigned k = 0; k < 32; k++) (lines + (t ^ k % 16))[k * T] = b[k];
    __syncthreads();

    // From here a thread keeps to one line, which becomes the bins t % 32, t % 32 + 32, ...
    Complex* line = lines + t % WARP * T;
    UNROLL for (unsigned i = 0; i < 32 / R; i++) {
        const unsigned u = warp + WARPS * i;
        Complex* column = line + (u ^ t % 16);
        const Uniform* roots = static_cast<const Uniform*>(__builtin_assume_aligned(chunk.roots + u * R, R < 4 ? 8 : 16));
        Uniform turns[R];
        UNROLL for (int k = 0; k < R; k++) turns[k] = roots[k];
        UNROLL for (int j = 0; j < R; j++) a[j] = column[16 * j];
        fft<R>(a, b);
        UNROLL for (int k = 0; k < R; k++) column[16 * k] = k ? b[k] * turns[k] : b[0];
    }
    __syncthreads();

    Powers powers;
    Lanes* kept = chunk.power + chunk.start(group) + first;
    UNROLL for (unsigned i = 0; i < 2; i++) {
        UNROLL for (unsigned u = 0; u < 16; u++) a[u] = (line + 16 * warp + (u ^ t % 16))[16 * WARPS * i];
        fft<16>(a, b);
        UNROLL for (unsigned k = 0; k < 16; k++) {
            const Lanes power = power_of(b[k]);
            powers.add(power, i == 0 && k == 0 && t == 0);
            if (chunk.power) kept[32 * (WARPS * i + R * k)] = power;
        }
    }
    powers.report(chunk, group, blockIdx.x, t == 0);
}

#define FUSED(L) KERNEL __launch_bounds__(L / 32, 16384 / L) fused_##L(CHUNK) { spectrum<L / 512>(chunk); }
FUSED(1024) FUSED(2048) FUSED(4096) FUSED(8192) FUSED(16384)
