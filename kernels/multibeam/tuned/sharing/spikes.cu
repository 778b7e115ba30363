// Transforms the coarse rates, and finds the spikes of every rate from them.
//
//   first_pass -> coarse_rows -> spikes
//                      '-------> with the first pass of the lags, for lags.cu
//
// Traffic:   8 bytes a point are written twice and read twice, and for the lags written once more.
// Reference: exact::spike, of each rate.
#include "coarse.cuh"

// De-chirps about the middle of the spectrum, and transforms across its R rows.
// Threads: 32 blocks of 128, a thread to a column.
template <int R> DEVICE void first_pass(const Run& run) {
    constexpr int L = R * ROW;
    const Coarse coarse(run);
    const int column = blockIdx.x * 128 + threadIdx.x, from_middle = column - L / 2;
    const auto top_half = [&](long long k) { return unsigned((coarse.place.chirp * k + (1ull << 31)) >> 32); };
    const unsigned per_bin = turn_over(L), slope = coarse.edge() * per_bin, bend = top_half(2ll * ROW * ROW);
    unsigned phase = top_half(1ll * from_middle * from_middle) + slope * column;
    unsigned step = top_half((2ll * from_middle + ROW) * ROW) + slope * ROW;
    const Uniform* samples = run.samples + coarse.spectrum * L + column;
    Complex a[R], b[R];
    UNROLL for (int j = 0; j < R; j++, phase += step, step += bend) {
        const float2 whole = cis(phase), half = cis(phase + (column + j * ROW) * (per_bin / 2));
        a[j] = Complex{pack({whole.x, half.x}), pack({whole.y, half.y})} * samples[j * ROW];
    }
    fft<R>(a, b);
    twiddle(b, run.gain, 0, column * per_bin);
    UNROLL for (int k = 0; k < R; k++) (run.bins + coarse.start() + column)[k * ROW] = b[k];
}

// Transforms two rows in place. For the LAGS, their powers are the real and the imaginary parts of one
// sequence, which is transformed at whole and at half steps.
// Threads: R / 2 blocks of 256.
template <bool LAGS> DEVICE void two_rows(const Run& run) {
    __shared__ Complex lines[16 * RowFft::PITCH];
    const Coarse coarse(run);
    const int t = threadIdx.x;
    const size_t start = coarse.start() + 2 * blockIdx.x * ROW + t;
    Complex points[2][16];
    UNROLL for (int r = 0; r < 2; r++) UNROLL for (int j = 0; j < 16; j++) points[r][j] = (run.bins + start)[r * ROW + 256 * j];
    const RowFft transform(run.roots);
    Lanes excess[2][16];
    UNROLL for (int r = 0; r < 2; r++) {
        transform(points[r], lines);
        UNROLL for (int j = 0; j < 16; j++) (run.bins + start)[r * ROW + 256 * j] = points[r][j];
        if constexpr (LAGS) {
            const int row = 2 * blockIdx.x + r, columns = EDGE_BINS / 32;
            if (t < columns) coarse.near_edge()[32 * t + row] = points[r][0];
            if (t >= 256 - columns) coarse.near_edge()[32 * (t - 256) + row] = points[r][15];
            const Lanes mean = splat(__ldg(run.means + coarse.spectrum));
            UNROLL for (int j = 0; j < 16; j++) excess[r][j] = power_of(points[r][j]) - mean;
        }
    }
    if constexpr (LAGS) UNROLL for (int odd = 0; odd < 2; odd++) {
        Complex a[16];
        UNROLL for (int j = 0; j < 16; j++) a[j] = {excess[0][j], excess[1][j]};
        if (odd) twiddle(a, 1, t * turn_over(2 * ROW), 256 * turn_over(2 * ROW));
        transform(a, lines);
        UNROLL for (int j = 0; j < 16; j++) (run.sums + start)[odd * ROW + 256 * j] = a[j];
    }
}

KERNEL __launch_bounds__(256, 2) coarse_rows(RUN) { two_rows<false>(run); }
KERNEL __launch_bounds__(256, 2) coarse_rows_and_lags(RUN) { two_rows<true>(run); }

// A warp works out the one bin of each nearby rate whose taps start at `first_bin`. Its threads first take a
// knot each, and sum the half bins that g there is to multiply. Then they take a rate each.
template <int R> DEVICE void try_rates(const Coarse& coarse, unsigned first_bin, float floor) {
    const Run& run = coarse.run;
    const unsigned t = threadIdx.x % WARP, end = run.starts[2 * coarse.number + 2];
    float2 own = {};
    UNROLL for (int k = 0; k < SPIKE_BINS; k++) {
        const unsigned bin = (first_bin + k) % (R * ROW);
        const Complex both = run.bins[coarse.start() + bin % R * ROW + bin / R];
        UNROLL for (int l = 0; l < 2; l++) own = add_product(own, lane(both, l), __ldg(run.fit + t % KNOTS * SPIKE_TAPS + 2 * k + l));
    }
    for (unsigned rate = run.starts[2 * coarse.number] + t; rate - t < end; rate += WARP) {
        unsigned first;
        const Nearby nearby = coarse.nearby({run, run.chirps[min(rate, end - 1)], coarse.spectrum}, first);
        float2 z = {};
        UNROLL for (int knot = 0; knot < KNOTS; knot++) z = add_product(z, nearby.at(knot), shuffle(own, knot));
        const float score = (z.x * z.x + z.y * z.y) / __ldg(run.means + coarse.spectrum);
        const bool searched = rate < end && (first_bin - first) % (R * ROW) >= run.first_bin;
        if (searched && score >= floor) raise_if_lower(&rough(run, coarse.spectrum, rate).spike, score);
    }
}

// The rounding of the gate's sum.
constexpr float GATE_ROUNDING = 0.005f;

// Threads: 32 blocks of 128. A thread owns a column, which is R neighbouring bins.
template <int R> DEVICE void spikes(const Run& run) {
    const Coarse coarse(run);
    const unsigned column = blockIdx.x * 128 + threadIdx.x, t = threadIdx.x % WARP;
    const unsigned first_rate = run.starts[2 * coarse.number], rates = run.starts[2 * coarse.number + 2] - first_rate;
    const float mean = __ldg(run.means + coarse.spectrum);
    const float floor = coarse.spectrum == run.spot_spectrum && run.spot_rate - first_rate < rates ? run.spot_floor : run.spike_floor;

    Lanes powers[R + SPIKE_BINS - 1], gate[SPIKE_BINS], sum = {}, top = {};
    const Complex* bins = run.bins + coarse.start();
    UNROLL for (int r = 0; r < R + SPIKE_BINS - 1; r++) powers[r] = power_of(bins[r % R * ROW + (column + r / R) % ROW]);
    UNROLL for (int k = 0; k < SPIKE_BINS; k++) gate[k] = pack({run.gate[2 * k], run.gate[2 * k + 1]});
    unsigned passed = 0;
    UNROLL for (int r = 0; r < R; r++) {
        Lanes most = {};
        UNROLL for (int k : {0, 7, 1, 6, 2, 5, 3, 4}) most = mad(powers[r + k], gate[k], most);
        passed |= unsigned(lane(most, 0) + lane(most, 1) >= floor * mean * (1 - GATE_ROUNDING)) << r;
        sum = sum + powers[r], top = larger(top, powers[r]);
    }

    const float energy = warp_sum(lane(sum, 0) + lane(sum, 1)), loudest = fmaxf(lane(top, 0), lane(top, 1));
    if (t == 0) atomicAdd(&coarse.receipt().energy, energy);
    if (loudest > BLURRING * mean) coarse.receipt().blurred = 1;
    for (unsigned owners = __ballot_sync(WHOLE_WARP, passed && rates); owners; owners &= owners - 1) {
        const int owner = __ffs(owners) - 1;
        for (unsigned left = __shfl_sync(WHOLE_WARP, passed, owner); left; left &= left - 1) {
            try_rates<R>(coarse, (column - t + owner) * R + __ffs(left) - 1, floor);
        }
    }
}

// Lists the sites of the spectra in hand at which anything was found.
// Threads: grid (enough blocks of 128, spectra in hand), a thread to a rate.
KERNEL __launch_bounds__(128) list_finds(RUN) {
    const unsigned rate = blockIdx.x * 128 + threadIdx.x, spectrum = run.first_spectrum + blockIdx.y;
    if (rate >= run.rates) return;
    const Rough site = rough(run, spectrum, rate);
    if (site.spike != 0 || site.lag != 0) run.finds[atomicAdd(run.found, 1)] = {run.number, rate, spectrum, site};
}

#define COARSE(R) \
    KERNEL __launch_bounds__(128) first_pass_##R(RUN) { first_pass<R>(run); } \
    KERNEL __launch_bounds__(128, 4) spikes_##R(RUN) { spikes<R>(run); }
COARSE(8) COARSE(16) COARSE(32)
