// Bounds the lags of every rate from those of the coarse rates. screen/sharing/lags.rs derives it all.
//
//   parts        finishes the lags of the coarse rates in hand, and puts them in a ring
//   allowances   for each rate of the intervals whose stencils are now in the ring
//   bound_lags   follows each lag through those intervals
//
// The two lanes of a word in the ring are the two parts of a lag.
// Traffic:   for each lag, 16 bytes are read and 8 written, and those read once more.
// Reference: exact::autocorr::lag_powers, of each rate.
#include "coarse.cuh"

constexpr int STENCIL = 12, STENCIL_BEFORE = 5, STENCIL_STEPS = 256, EDGE_REACH = 64;

// A coarse rate's lags lie in 16 lines of 4097. A column holds the lags that are ± its residue modulo 8192.
constexpr unsigned LINES = 16, PITCH = 33 * 128;
DEVICE unsigned residue_of(unsigned column) { return column < ROW / 2 ? 2 * column + 1 : 2 * column - ROW; }
DEVICE unsigned lag_at(unsigned line, unsigned column) {
    return line < 8 ? residue_of(column) + 8192 * line : 8192 * (line - 7) - residue_of(column);
}
DEVICE Complex* parts_in(const Run& run, unsigned ring_place) { return run.parts + ring_place * (LINES * PITCH); }

DEVICE float taper(const Run& run, unsigned lag) { return __expf(-run.taper * lag * lag); }
DEVICE float envelope(Complex parts) {
    const Lanes power = power_of(parts);
    return sqrtf(lane(power, 0)) + sqrtf(lane(power, 1));
}

// Threads: 33 blocks of 128, a thread to a column.
KERNEL __launch_bounds__(128, 4) parts(RUN) {
    const Coarse coarse(run);
    const unsigned column = min(blockIdx.x * 128 + threadIdx.x, ROW), residue = residue_of(column);
    const bool is_spare = blockIdx.x * 128 + threadIdx.x > ROW;
    if (__all_sync(WHOLE_WARP, is_spare)) return;
    const Complex* sums = run.sums + coarse.start() + residue % 2 * ROW;
    Complex a[32], b[32];
    UNROLL for (int m = 0; m < 16; m++) {  // part the two real sequences in each complex one, which doubles them
        const Complex p = (sums + residue / 2)[2 * m * ROW], q = (sums + (2 * ROW - residue) / 2 % ROW)[2 * m * ROW];
        a[2 * m] = {p.re + q.re, p.im - q.im}, a[2 * m + 1] = {p.im + q.im, q.re - p.re};
    }
    twiddle(a, 1, 0, residue * turn_over(2 * LAGS_LEN));
    fft<32>(a, b);
    if (is_spare) UNROLL for (Complex& each : b) each = {};

    const float scale = 0.25f * rsqrtf(LAGS_LEN) / __ldg(run.means + coarse.spectrum);
    Complex* parts = parts_in(run, coarse.number % run.ring) + blockIdx.x * 128 + threadIdx.x;
    float reversed = 0;
    UNROLL for (unsigned line = 0; line < LINES; line++) {
        const unsigned lag = lag_at(line, column), half_bin = lag * turn_over(4 * LAGS_LEN), edge = 2 * coarse.edge() * half_bin;
        const float2 whole = cis(edge), half = cis(edge + half_bin);
        const Complex sum = line < 8 ? b[line] : Complex{b[39 - line].re, -b[39 - line].im};
        const Complex z = sum * Complex{pack({whole.x, half.x}), pack({whole.y, half.y})};
        const Lanes plus = splat(lag && lag < LAGS_LEN / 2 ? scale : 0), plus_minus = plus * mirrored(1);
        const auto split = [=](Lanes both) { return mad(real(both), plus, imaginary(both) * plus_minus); };
        const Complex both = parts[line * PITCH] = {split(z.re), split(z.im)};
        // Past lag 24576 the taper is under 1e-10.
        if (line % 8 < 3 && residue % 2 == 0) reversed += hypotf(lane(both.re, 1), lane(both.im, 1)) * taper(run, lag) / (lag + 1);
    }
    reversed = warp_sum(reversed) * (2 / 3.14159265f);
    if (threadIdx.x % WARP == 0 && reversed > 0) atomicAdd(&coarse.receipt().reversed, reversed);
}

// Where a rate lies among the coarse ones.
struct Between {
    unsigned interval;
    float steps;

    DEVICE Between(const Run& run, unsigned long long chirp, unsigned interval)
        : interval(interval), steps(float(chirp - run.first_chirp - interval * run.spacing) / run.spacing * STENCIL_STEPS) {}

    DEVICE float weight(const Run& run, int k) const {
        const int step = min(int(steps), STENCIL_STEPS - 1);
        const float before = __ldg(run.stencils + step * STENCIL + k), after = __ldg(run.stencils + (step + 1) * STENCIL + k);
        return fmaf(after - before, steps - step, before);
    }
};

DEVICE float smooth_edge(const Run& run, int half_bins) {
    return __ldg(run.smooth_edge + 2 * EDGE_REACH + max(-2 * EDGE_REACH, min(half_bins, 2 * EDGE_REACH)));
}

// The difference between two edges, which are known modulo 2L.
DEVICE int ahead_by(unsigned difference) { return int(difference * turn_over(2 * LAGS_LEN)) / int(turn_over(2 * LAGS_LEN)); }

// This thread's share of a rate's own D, times √L. Its bins come from the nearest coarse rate.
DEVICE float own_edge(const Coarse& nearest, const Place& rate, float per_mean) {
    const Run& run = nearest.run;
    const int t = threadIdx.x % WARP;
    unsigned first;
    const Nearby nearby = nearest.nearby(rate, first);
    float2 tap = {}, bins[2 * EDGE_REACH / WARP] = {};
    UNROLL for (int knot = 0; knot < KNOTS; knot++) tap = add_product(tap, nearby.at(knot), __ldg(run.fit + knot * SPIKE_TAPS + t % SPIKE_TAPS));
    const Complex* near = nearest.near_edge() + ahead_by(first) - EDGE_REACH + t;
    UNROLL for (int k = 0; k < SPIKE_TAPS; k++) {
        const float2 factor = shuffle(tap, k);
        UNROLL for (int i = 0; i < 2 * EDGE_REACH / WARP; i++) bins[i] = add_product(bins[i], factor, lane(near[int(WARP) * i + k / 2], k % 2));
    }
    float sum = 0;
    UNROLL for (int i = 0; i < 2 * EDGE_REACH / WARP; i++) {
        // Bin b lies from b to b + 1 past the smooth edge.
        const int bin = WARP * i + t - EDGE_REACH, nearest_place = bin < 0 ? -1 - bin : bin;
        sum += (1 - smooth_edge(run, 2 * nearest_place)) * fabsf(fmaf(bins[i].x * bins[i].x + bins[i].y * bins[i].y, per_mean, -1));
    }
    return sum;
}

// Threads: enough blocks of 128, a warp to a rate.
KERNEL __launch_bounds__(128) allowances(RUN, unsigned first_rate, unsigned end_rate) {
    const unsigned number = first_rate + blockIdx.x * 4 + threadIdx.x / WARP, spectrum = run.first_spectrum;
    if (number >= end_rate) return;
    const int t = threadIdx.x % WARP;
    const Place rate(run, run.chirps[number], spectrum);
    const Between between(run, rate.chirp, (rate.chirp - run.first_chirp) / run.spacing);
    const float per_mean = 1 / __ldg(run.means + spectrum);
    const float2 turn = cis(rate.fraction(run) / 2);
    const float shares[2] = {fabsf(turn.x), fabsf(turn.y)};

    float edges = own_edge({run, between.interval + (2 * between.steps >= STENCIL_STEPS), spectrum}, rate, per_mean), reversed = 0;
    for (int k = 0; k < STENCIL; k++) {
        const Coarse coarse(run, between.interval - STENCIL_BEFORE + k, spectrum);
        const Complex* near = coarse.near_edge();
        const int ahead = ahead_by(coarse.edge() - rate.edge(run));
        const float weight = fabsf(between.weight(run, k));
#pragma unroll 4
        for (int bin = min(0, -ahead - EDGE_REACH) + t; bin < max(0, EDGE_REACH - ahead); bin += WARP) {
            const Lanes power = power_of(near[bin]);
            UNROLL for (int l = 0; l < 2; l++) {
                const float apart = fabsf((bin < 0 ? -1 : 1) - smooth_edge(run, 2 * (ahead + bin) + l));
                edges = fmaf(weight * shares[l] * apart, fabsf(fmaf(lane(power, l), per_mean, -1)), edges);
            }
        }
        reversed = fmaf(weight, coarse.receipt().reversed, reversed);
    }
    edges = warp_sum(edges) * rsqrtf(LAGS_LEN), reversed *= 4 * shares[0] * shares[1];
    if (t > 0) return;
    rough(run, spectrum, number).edges_allowance = edges, rough(run, spectrum, number).reversed_allowance = reversed;
    CoarseReceipt& receipt = Coarse(run, between.interval, spectrum).receipt();
    atomic_raise(&receipt.edges_allowance, edges), atomic_raise(&receipt.reversed_allowance, reversed);
}

DEVICE float allowance(const Run& run, unsigned lag, float edges, float reversed) {
    return run.stencil_error + (lag % 2 ? fmaf(reversed, taper(run, lag), edges) : 0);
}

// A warp works out one lag at each rate of an interval, a rate to a thread.
DEVICE void try_rates(const Run& run, unsigned interval, unsigned column) {
    const unsigned lag = lag_at(blockIdx.y, column), spectrum = run.first_spectrum;
    Complex parts[STENCIL];
    UNROLL for (int k = 0; k < STENCIL; k++) parts[k] = parts_in(run, (interval - STENCIL_BEFORE + k) % run.ring)[blockIdx.y * PITCH + column];
    for (unsigned number = run.starts[2 * interval + 1] + threadIdx.x % WARP; number < run.starts[2 * interval + 3]; number += WARP) {
        const Place rate(run, run.chirps[number], spectrum);
        const Between between(run, rate.chirp, interval);
        const unsigned phase = lag * turn_over(4 * LAGS_LEN) - unsigned(rate.shift * lag >> 32);
        const float2 turns[2] = {cis(phase), cis(phase + rate.fraction(run))};
        float y = 0;
        UNROLL for (int k = 0; k < STENCIL; k++) {
            float both = 0;
            UNROLL for (int l = 0; l < 2; l++) both = fmaf(lane(parts[k].re, l), turns[l].x, fmaf(-lane(parts[k].im, l), turns[l].y, both));
            y = fmaf(between.weight(run, k), both, y);
        }
        Rough& site = rough(run, spectrum, number);
        const float bound = fabsf(y) + allowance(run, lag, site.edges_allowance, site.reversed_allowance);
        if (bound >= run.lag_floor || (number == run.spot_rate && spectrum == run.spot_spectrum)) raise_if_lower(&site.lag, bound);
    }
}

// No |y| passes the envelope |B₁| + |B₂|. That is known at an interval's ends, is worked out in its
// middle, and is bounded in between by the chords. Only where it may reach the floor are the rates tried.
// Threads: grid (33, 16) of 128, a thread to a lag, for up to 32 intervals.
KERNEL __launch_bounds__(128, 4) bound_lags(RUN, unsigned first_interval, unsigned intervals) {
    const unsigned own = blockIdx.x * 128 + threadIdx.x, column = min(own, ROW), t = threadIdx.x % WARP;
    if (own - t > ROW) return;
    CoarseReceipt* receipts = &Coarse(run, first_interval, run.first_spectrum).receipt();
    const CoarseReceipt& some = receipts[t % intervals];
    const float least = run.lag_floor - allowance(run, lag_at(blockIdx.y, column), warp_max(some.edges_allowance), warp_max(some.reversed_allowance));
    unsigned ring_place = (first_interval - STENCIL_BEFORE) % run.ring, unread = intervals + STENCIL - 1;
    const auto next = [&] {
        const Complex parts = parts_in(run, ring_place)[blockIdx.y * PITCH + column];
        if (unread > 1) unread--, ring_place = ring_place + 1 == run.ring ? 0 : ring_place + 1;
        return parts;
    };

    // Coarse rate k of the stencil of the i-th interval of a dozen lies at (i + k) % 12.
    Complex window[STENCIL], ahead[STENCIL];
    float envelopes[STENCIL];
    Lanes halfway[STENCIL / 2];
    UNROLL for (int k = 0; k < STENCIL / 2; k++) halfway[k] = splat(__ldg(run.stencils + STENCIL_STEPS / 2 * STENCIL + k));
    UNROLL for (int k = 0; k < STENCIL - 1; k++) envelopes[k] = envelope(window[k] = next());
    unsigned passed = 0;
    for (unsigned dozen = 0; dozen < intervals; dozen += STENCIL) {
        UNROLL for (Complex& parts : ahead) parts = next();
        UNROLL for (int i = 0; i < STENCIL; i++) {
            if (dozen + i >= intervals) break;
            envelopes[(i + STENCIL - 1) % STENCIL] = envelope(window[(i + STENCIL - 1) % STENCIL] = ahead[i]);
            Complex middle = {};
            UNROLL for (int k = 0; k < STENCIL / 2; k++) {
                const Complex a = window[(i + k) % STENCIL], b = window[(i + STENCIL - 1 - k) % STENCIL];
                middle = {mad(a.re + b.re, halfway[k], middle.re), mad(a.im + b.im, halfway[k], middle.im)};
            }
            float most = 0;
            UNROLL for (float each : envelopes) most = fmaxf(most, each);
            const float ends = fmaxf(envelopes[(i + STENCIL_BEFORE) % STENCIL], envelopes[(i + STENCIL_BEFORE + 1) % STENCIL]);
            const float bound = fmaf(run.chord, most, fmaxf(ends, envelope(middle)));
            passed |= unsigned(!(bound < least)) << (dozen + i);
        }
    }
    if (run.first_spectrum == run.spot_spectrum) {
        const unsigned spot = (run.chirps[run.spot_rate] - run.first_chirp) / run.spacing - first_interval;
        if (spot < intervals) passed |= 1 << spot;
    }

    const unsigned examined = __popc(__ballot_sync(WHOLE_WARP, own <= ROW)) * intervals;
    if (t == 0) atomicAdd(&receipts[blockIdx.x % intervals].lags, examined);
    for (unsigned owners = __ballot_sync(WHOLE_WARP, passed && own <= ROW); owners; owners &= owners - 1) {
        const int owner = __ffs(owners) - 1;
        for (unsigned left = __shfl_sync(WHOLE_WARP, passed, owner); left; left &= left - 1) {
            try_rates(run, first_interval + __ffs(left) - 1, own - t + owner);
        }
    }
}
