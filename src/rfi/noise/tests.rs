use super::*;
use crate::compute::simd::Tier;
use crate::math::random::Random;

#[test]
fn a_rippled_bandpass_a_gain_step_and_a_burst_go_and_a_tone_stays() {
    const BINS: usize = 4096;
    const ROWS: usize = 400;
    let mut random = Random::new(1);
    let power = |cell: usize| {
        let (row, bin) = (cell / BINS, cell % BINS);
        let ripple = 1.0 + 0.2 * (bin as f32 / 150.0).sin();
        let edge = (bin as f32 / 300.0).min(1.0).powi(2) + 1e-3;
        let gain = if row < 150 { 1e6 } else { 3e6 };
        let burst = if row == 7 && (1024..2048).contains(&bin) { 1000.0 } else { 1.0 };
        let tone = if bin == 3000 { 5.0 } else { 0.0 };
        (random.noise().norm_sqr() * burst + tone) * ripple * edge * gain
    };
    let mut powers = Vec::from_iter((0..ROWS * BINS).map(power));
    let noise = Noise::flatten(
        None,
        &mut powers,
        Channels { count: BINS, coarse: None, smear: 0 },
        Tier::available()[0],
    );
    assert!((noise.variance - 1.0).abs() < 0.05, "{}", noise.variance);
    assert!(noise.correlation.abs() < 0.02);
    for bin in 0..BINS {
        let mean = powers[bin..].iter().step_by(BINS).sum::<f32>() / ROWS as f32;
        let expected = if bin == 3000 { 5.6..6.4 } else { 0.0..1.25 };
        assert!(expected.contains(&mean), "bin {bin} has a mean of {mean}");
    }
}
