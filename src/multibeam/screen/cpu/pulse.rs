//! The pulse screen: bounds on the scores of every fold, from powers rounded up to 16 bits.

use super::super::Proceed;
use super::super::margin::Slack;
use super::folding::Folding;
use super::folds::{CEILING, LAST_SUMMED_LEVEL, PADDING, sums_len};
use super::segment::Segment;
use super::sites::{Sites, Strip, VECTOR_SLACK};
use crate::compute::simd::{Vector, vectorised};
use crate::error::Result;
use crate::multibeam::plan::{Family, Folds};
use crate::sah::signal::Kind;

/// The score at which level 0 runs out of bits. A higher one is flagged with no bound.
const TOP_SCORE: f32 = 1.2;

/// Screens the segments of one length. Two strips fill a vector of words, so they go in pairs.
pub struct Pulses<'a, V: Vector> {
    families: &'a [Family; 3],
    /// The steps in a segment's mean power.
    scale: f32,
    /// For each family and level, the slope and offset that turn an element into a score.
    scoring: [Vec<(f32, f32)>; 3],
    /// The segment that waits for a partner, and its scaled powers.
    waiting: Option<Scaled<V>>,
    waiting_powers: Vec<V>,
    words: Vec<V::Words>,
    sums: Vec<V::Words>,
    highest: Vec<V::Words>,
}

/// What is remembered of a segment while it is folded.
#[derive(Clone, Copy)]
struct Scaled<V> {
    strip: Strip,
    number: usize,
    mean: V,
}

impl<'a, V: Vector> Pulses<'a, V> {
    pub fn new(folds: &'a Folds, segment_len: usize) -> Self {
        let families = folds.families();
        let lowest_threshold = |family: &Family, level| {
            family.lengths.clone().map(|len| family.threshold(len, level)).fold(f32::MAX, f32::min)
        };
        let scale = f32::from(CEILING) / (TOP_SCORE * lowest_threshold(&families[2], 0));
        let scoring = families.each_ref().map(|family| {
            let scoring = |level: usize| {
                let (terms, halvings) =
                    (family.terms(level), level.saturating_sub(LAST_SUMMED_LEVEL));
                let excess = lowest_threshold(family, level) - terms as f32;
                ((1 << halvings) as f32 / (scale * excess), -(terms as f32) / excess)
            };
            (0..folds.levels).map(scoring).collect()
        });
        let zero = V::pack([V::zero(); 2]);
        Self {
            families,
            scale,
            scoring,
            waiting: None,
            waiting_powers: vec![V::zero(); segment_len],
            words: vec![zero; segment_len + PADDING],
            sums: vec![zero; sums_len(segment_len)],
            highest: vec![zero; folds.levels.max(LAST_SUMMED_LEVEL + 1)],
        }
    }

    /// Screens a segment, now or with the next one.
    pub fn screen(
        &mut self,
        segment: &Segment<V>,
        sites: &mut Sites,
        proceed: Proceed,
    ) -> Result<()> {
        vectorised!(V, {
            let this = Scaled { strip: segment.strip, number: segment.number, mean: segment.mean };
            let (scale, ceiling) = (V::splat(self.scale) / segment.mean, V::splat(CEILING.into()));
            // Adding 1 before packing drops the fraction rounds up.
            let one = V::splat(1.0);
            let Some(other) = self.waiting.take() else {
                for (scaled, &power) in self.waiting_powers.iter_mut().zip(segment.powers) {
                    *scaled = one.add_product(power, scale).min(ceiling);
                }
                self.waiting = Some(this);
                return Ok(());
            };
            let powers = self.waiting_powers.iter().zip(segment.powers);
            for (words, (&waiting, &power)) in self.words.iter_mut().zip(powers) {
                *words = V::pack([waiting, one.add_product(power, scale).min(ceiling)]);
            }
            self.fold_all(&[other, this], sites, proceed)
        })
    }

    /// Screens the segment that still waits, if there is one.
    pub fn finish(&mut self, sites: &mut Sites, proceed: Proceed) -> Result<()> {
        let Some(last) = self.waiting.take() else { return Ok(()) };
        for (words, &waiting) in self.words.iter_mut().zip(&self.waiting_powers) {
            *words = V::pack([waiting; 2]);
        }
        self.fold_all(&[last], sites, proceed)
    }

    fn fold_all(
        &mut self,
        segments: &[Scaled<V>],
        sites: &mut Sites,
        proceed: Proceed,
    ) -> Result<()> {
        vectorised!(V, {
            let (mut scores, mut fullest) = ([V::zero(); 2], [V::zero(); 2]);
            for (family, scoring) in self.families.iter().zip(&self.scoring) {
                self.highest.fill(V::pack([V::zero(); 2]));
                let lens = *family.lengths.start()..family.lengths.end() + 1;
                let folding =
                    Folding::<V> { words: &self.words, stretches: family.stretches, proceed };
                folding.run(lens, &mut self.sums, &mut self.highest)?;
                for half in 0..2 {
                    fullest[half] = fullest[half].max(V::unpack(self.highest[0])[half]);
                    for (&highest, &(slope, offset)) in self.highest.iter().zip(scoring) {
                        let score =
                            V::splat(offset).add_product(V::unpack(highest)[half], V::splat(slope));
                        scores[half] = scores[half].max(score);
                    }
                }
            }
            let least = V::splat(Slack(VECTOR_SLACK).least_score(sites.limits.floor[Kind::Pulse]));
            for (half, &Scaled { strip, number, mean }) in segments.iter().enumerate() {
                let full = fullest[half].reaches(V::splat(CEILING.into()));
                for lane in
                    (scores[half].reaches(least) | full | sites.faint(mean)) & strip.searched
                {
                    let is_full = fullest[half].lanes()[lane] >= CEILING.into();
                    let score = if is_full { f32::INFINITY } else { scores[half].lanes()[lane] };
                    let bound = sites.slack(mean.lanes()[lane]).bound(score);
                    sites.flag_if_high(Kind::Pulse, strip.bin(lane), number, bound);
                }
                sites.count(strip);
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::super::Limits;
    use super::super::powers::BinOrder;
    use super::*;
    use crate::compute::simd::{Routine, Tier};
    use crate::math::{self, random::Random};
    use crate::multibeam::exact::pulse::for_each_fold;
    use crate::sah::signal::PerKind;
    use crate::sah::workunit::Settings;

    /// Folds a strip of this length. Each lane has a pulse train of its own, or one lone burst.
    struct Check(usize);

    impl Routine for Check {
        type Output = ();

        fn run<V: Vector>(self) {
            let (len, random) = (self.0, &mut Random::new(self.0 as u64));
            let mut powers = vec![V::zero(); len];
            for lane in 0..V::LANES {
                let period = random.between(2.0, if lane == 0 { 4.0 } else { 0.4 } * len as f64);
                let (start, height) =
                    (random.between(0.0, period), 4.0 * (period / len as f64).sqrt());
                for (i, powers) in powers.iter_mut().enumerate() {
                    let on = (i as f64 + start) % period < 1.0;
                    powers.lanes_mut()[lane] =
                        random.noise().norm_sqr() + if on { 4.0 * height as f32 } else { 0.0 };
                }
            }
            let folds = Folds::new(len, &Settings::default()).unwrap();
            let limits =
                Limits { floor: PerKind([0.0; 5]), gaussian_peak: 0.0, gate_pending: false };
            let (mut pulses, mut sites) = (Pulses::new(&folds, len), Sites::new(0, &limits));
            let segment = Segment::new(Strip::new::<V>(1, BinOrder::in_order(64), 0), 0, &powers);
            pulses.screen(&segment, &mut sites, &|| Ok(())).unwrap();
            pulses.finish(&mut sites, &|| Ok(())).unwrap();

            assert_eq!(sites.flags.len(), V::LANES);
            for (lane, flag) in sites.flags.iter().enumerate() {
                let (powers, mut best) = (segment.lane(lane), 0.0f32);
                let mean = math::mean(&powers);
                for_each_fold(&powers, &folds, |fold| best = best.max(fold.rough_score(mean)));
                assert!(flag.bound >= best, "length {len}, lane {lane}: {best} is over {flag:?}");
            }
        }
    }

    #[test]
    fn no_fold_of_any_length_scores_more_than_its_bound() {
        for tier in Tier::available() {
            (Folds::SHORTEST_SEGMENT..300)
                .chain([1023, 2075, 4096, 8302])
                .for_each(|len| tier.run(Check(len)));
        }
    }
}
