//! Following each lag through the coarse rates, and working it out for every rate where it may matter.

use std::f32::consts::{FRAC_2_PI, PI};
use std::ops::Range;

use super::super::taps::by_lane;
use super::super::zoom::{BINS, HalfBins};
use super::edges::{Edge, NearEdge};
use super::parts::{KEPT, Packed, Parts};
use super::spikes::Spikes;
use super::{CoarseTask, Rough};
use crate::compute::fft::Complexes;
use crate::compute::pages::Pages;
use crate::compute::simd::{Vector, prefetch, unroll, vectorised};
use crate::multibeam::screen::sharing::Shift;
use crate::multibeam::screen::sharing::lags::{
    self, Allowance, CHORD, FFT_LEN, STENCIL, STENCIL_BEFORE, STENCIL_ERROR,
};

/// The intervals that are scanned together, and so the coarse rates that are kept.
pub const INTERVALS: usize = 12;
const RING: usize = INTERVALS + STENCIL - 1;

pub struct Lags<V: Vector> {
    parts: Parts<V>,
    /// The coarse rate in hand: its number, its edge's frequency, and how far that lies past its origin.
    coarse: usize,
    edge: i64,
    past_origin: i64,
    mean: f32,
    near_edge: Box<NearEdge>,
    /// The parts of the last coarse rates, and the rest of what is kept of each.
    ring: Pages<[Packed<V>; KEPT]>,
    kept: Vec<Kept>,
    /// The weight in R of each even lag near 0. Past these the taper is under 2e-5.
    reversed_weights: Vec<(usize, usize, V)>,
}

#[derive(Clone)]
struct Kept {
    edge: Edge,
    /// R, or infinity if its parts were too large to keep.
    reversed: f32,
}

/// Some rates of one interval, a rate to a lane.
struct Rates<V> {
    numbers: Range<usize>,
    weights: [V; STENCIL],
    shifts: Vec<Shift>,
    edges: V,
    reversed: V,
    highest: V,
}

impl<V: Vector> Lags<V> {
    pub fn new() -> Self {
        let even_strips = Parts::<V>::ODD_STRIPS..Parts::<V>::STRIPS;
        let near_0 = even_strips
            .flat_map(|strip| (KEPT / 2 - 16..KEPT / 2 + 16).map(move |vector| (strip, vector)));
        let weight = |lag: i64| lags::taper(lag) * FRAC_2_PI / (lag.abs() + 1) as f32;
        let weights = |(strip, vector)| {
            (strip, vector, by_lane(|lane| weight(Parts::<V>::lag(strip, vector, lane))))
        };
        Self {
            parts: Parts::new(),
            coarse: 0,
            edge: 0,
            past_origin: 0,
            mean: 0.0,
            near_edge: NearEdge::new(),
            ring: Pages::from_fn(RING * Parts::<V>::STRIPS, |_| {
                [Packed::new([Complexes::zero(); 2]); KEPT]
            }),
            kept: vec![Kept { edge: Edge::NONE, reversed: 0.0 }; RING],
            reversed_weights: near_0.map(weights).collect(),
        }
    }

    /// Starts on a coarse rate whose bins are counted from the frequency `origin`. Its edge is put at the
    /// start of the vector of bins that lies nearest to its shift.
    pub fn begin(&mut self, task: CoarseTask, coarse: usize, origin: i64) {
        let shift = task.shift_from(origin, task.run.chirp(coarse));
        self.past_origin = (shift / V::LANES as f64).round() as i64 * V::LANES as i64;
        // The lags need the edge modulo 2L, and `origin` is known only modulo L.
        let whole_shift = Shift::new(task.run.chirp(coarse), FFT_LEN, task.spectrum).bins();
        self.edge = (whole_shift - shift).round() as i64 + self.past_origin;
        (self.coarse, self.mean) = (coarse, task.mean);
    }

    /// Takes in a strip of its channels.
    pub fn take(&mut self, half_bins: &HalfBins<V>, strip: usize) {
        let first_bin = ((strip * V::LANES * BINS) as i64 - self.past_origin)
            .rem_euclid(FFT_LEN as i64) as usize;
        self.parts.take(half_bins, first_bin, self.mean);
        self.near_edge.take(half_bins, first_bin);
    }

    /// Puts it in the ring, and gives its nearest rates their own D.
    pub fn finish(&mut self, spikes: &Spikes<V>, nearest: &mut [Rough]) {
        let parts = &mut self.ring[self.coarse % RING * Parts::<V>::STRIPS..];
        let fits = self.parts.transform(self.edge, self.mean, parts);
        let (weights, parts) = (&self.reversed_weights, &*parts);
        let reversed = vectorised!(V, {
            let mut sum = V::zero();
            for &(strip, vector, weight) in weights {
                sum = sum.add_product(parts[strip][vector].parts()[1].power().sqrt(), weight);
            }
            sum.sum()
        });
        let edge = self.near_edge.edge(self.edge, self.mean);
        self.kept[self.coarse % RING] =
            Kept { edge, reversed: if fits { reversed } else { f32::INFINITY } };
        for (rough, own) in
            nearest.iter_mut().zip(self.near_edge.of_rates(spikes, self.past_origin, self.mean))
        {
            rough.allowance.edges = own;
        }
    }

    /// Bounds the lags of the rates in some intervals, whose stencils are all in the ring.
    pub fn scan(&self, task: CoarseTask, intervals: Range<usize>, roughs: &mut [Rough]) {
        let mut rates =
            Vec::from_iter(intervals.clone().map(|interval| self.rates(task, interval, roughs)));
        let allowances =
            roughs[task.run.within(intervals.clone())].iter().map(|rough| rough.allowance);
        let widest = allowances.fold(Allowance::default(), |a, b| Allowance {
            edges: a.edges.max(b.edges),
            reversed: a.reversed.max(b.reversed),
        });
        let stencils =
            intervals.start - STENCIL_BEFORE..intervals.end - STENCIL_BEFORE + STENCIL - 1;
        let is_kept = stencils.clone().all(|coarse| self.kept[coarse % RING].reversed.is_finite());
        if is_kept {
            for strip in 0..Parts::<V>::STRIPS {
                self.scan_strip(strip, stencils.clone(), task.lag_floor, widest, &mut rates);
            }
        }
        for rates in rates.iter().flatten() {
            for (rough, &highest) in
                roughs[rates.numbers.clone()].iter_mut().zip(rates.highest.lanes())
            {
                if !is_kept || highest >= task.lag_floor {
                    rough.lag = if is_kept { highest } else { f32::INFINITY };
                }
            }
        }
    }

    /// The rates of an interval. It completes their allowances.
    fn rates(&self, task: CoarseTask, interval: usize, roughs: &mut [Rough]) -> Vec<Rates<V>> {
        let (run, all) = (task.run, task.run.within(interval..interval + 1));
        let vector = |first: usize| {
            let numbers = first..all.end.min(first + V::LANES);
            let (mut weights, mut shifts) = ([V::zero(); STENCIL], Vec::new());
            for (lane, rate) in numbers.clone().enumerate() {
                let shift = Shift::new(run.chirps[rate], FFT_LEN, task.spectrum);
                let own_weights = lags::stencil(run.past(interval, rate));
                self.add_allowance(interval, shift, own_weights, &mut roughs[rate].allowance);
                weights
                    .iter_mut()
                    .zip(own_weights)
                    .for_each(|(all, own)| all.lanes_mut()[lane] = own);
                shifts.push(shift);
            }
            shifts.resize(V::LANES, shifts[0]);
            let allowance = |lane: usize| roughs[(first + lane).min(numbers.end - 1)].allowance;
            let (edges, reversed) =
                (by_lane(|lane| allowance(lane).edges), by_lane(|lane| allowance(lane).reversed));
            Rates { numbers, weights, shifts, edges, reversed, highest: V::zero() }
        };
        all.clone().step_by(V::LANES).map(vector).collect()
    }

    fn add_allowance(
        &self,
        interval: usize,
        shift: Shift,
        weights: [f32; STENCIL],
        allowance: &mut Allowance,
    ) {
        let (sin, cos) = (PI * shift.bins().rem_euclid(1.0) as f32).sin_cos();
        for (coarse, weight) in (interval - STENCIL_BEFORE..).zip(weights) {
            let Kept { edge, reversed } = &self.kept[coarse % RING];
            let ahead = (edge.frequency() - shift.bins().floor() as i64 + FFT_LEN as i64)
                .rem_euclid(2 * FFT_LEN as i64)
                - FFT_LEN as i64;
            let [whole, half] = edge.against::<V>(ahead);
            allowance.edges += weight.abs() * (cos.abs() * whole + sin.abs() * half);
            allowance.reversed += 4.0 * (weight * sin * cos).abs() * reversed;
        }
    }

    /// For any share w, no |y| passes the norm √(|B₁|²/w + |B₂|²/(1 - w)). That is known at an interval's
    /// ends, is worked out in its middle, and is bounded in between by the chords. Only where it may reach
    /// the floor are the rates tried.
    fn scan_strip(
        &self,
        strip: usize,
        stencils: Range<usize>,
        floor: f32,
        widest: Allowance,
        rates: &mut [Vec<Rates<V>>],
    ) {
        let halfway = lags::stencil(0.5);
        let rows: [_; RING] = std::array::from_fn(|k| {
            let coarse = (stencils.start + k).min(stencils.end - 1);
            &self.ring[coarse % RING * Parts::<V>::STRIPS + strip]
        });
        vectorised!(V, {
            let mut parts = [[Complexes::<V>::zero(); 2]; RING];
            let mut norms = [V::zero(); RING];
            for vector in 0..KEPT {
                let shortest = Parts::<V>::lag(
                    strip,
                    vector,
                    if vector < KEPT / 2 { V::LANES - 1 } else { 0 },
                );
                // In noise, this w makes the norm least.
                let delay = (shortest.abs() + 512) as f32 / (2 * FFT_LEN) as f32;
                let ratio = (delay / (1.0 - delay)).sqrt();
                let per_share = [V::splat(1.0 + ratio), V::splat(1.0 + 1.0 / ratio)];
                let mut most = V::zero();
                for k in 0..RING {
                    prefetch(rows[k].as_ptr().wrapping_add(vector + 8));
                    parts[k] = rows[k][vector].parts();
                    norms[k] = squared_norm(parts[k], per_share);
                    most = most.max(norms[k]);
                }
                let least = V::splat(floor - widest.of(shortest))
                    .sub_product(most.sqrt(), V::splat(CHORD))
                    .max(V::zero());

                for (interval, rates) in rates.iter_mut().enumerate().take(INTERVALS) {
                    let parts = parts[interval..]
                        .first_chunk::<STENCIL>()
                        .expect("the ring holds every stencil");
                    let mut middle = [Complexes::zero(); 2];
                    unroll!(k in 0..6 => unroll!(part in 0..2 => {
                        middle[part] = middle[part].add_scaled(parts[k][part] + parts[STENCIL - 1 - k][part], halfway[k]);
                    }));
                    let ends =
                        norms[interval + STENCIL_BEFORE].max(norms[interval + STENCIL_BEFORE + 1]);
                    for lane in ends.max(squared_norm(middle, per_share)).reaches(least * least) {
                        try_rates(parts, lane, Parts::<V>::lag(strip, vector, lane), rates);
                    }
                }
            }
        })
    }
}

#[inline(always)]
fn squared_norm<V: Vector>([first, second]: [Complexes<V>; 2], per_share: [V; 2]) -> V {
    (first.power() * per_share[0]).add_product(second.power(), per_share[1])
}

/// Works out the lag in one lane of a stencil's parts, at each rate of its interval.
fn try_rates<V: Vector>(
    stencil: &[[Complexes<V>; 2]; STENCIL],
    lane: usize,
    lag: i64,
    rates: &mut [Rates<V>],
) {
    vectorised!(V, {
        for rates in rates {
            let mut parts = [Complexes::<V>::zero(); 2];
            for (coarse, &weight) in stencil.iter().zip(&rates.weights) {
                unroll!(part in 0..2 => {
                    parts[part].re = parts[part].re.add_product(weight, V::splat(coarse[part].re.lanes()[lane]));
                    parts[part].im = parts[part].im.add_product(weight, V::splat(coarse[part].im.lanes()[lane]));
                });
            }
            // The turns by j·(½ - s)/2L, and by s. A negative lag is a conjugate, so its second is by -s.
            let shifts = &rates.shifts[..V::LANES];
            let turn = |lane: usize| {
                ((1u64 << 62) / FFT_LEN as u64)
                    .wrapping_sub(shifts[lane].turns)
                    .wrapping_mul(lag as u64)
            };
            let shift = |lane: usize| {
                shifts[lane].turns.wrapping_mul((2 * FFT_LEN as i64 * lag.signum()) as u64)
            };
            let y = ((parts[0] + parts[1] * Complexes::cis(shift)) * Complexes::cis(turn)).re;
            let mut bound = y.max(V::zero() - y) + V::splat(STENCIL_ERROR);
            if lag % 2 != 0 {
                bound =
                    (bound + rates.edges).add_product(rates.reversed, V::splat(lags::taper(lag)));
            }
            rates.highest = rates.highest.max(bound);
        }
    })
}
