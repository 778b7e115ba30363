//! The tail of the gamma distribution, which sums of noise powers follow.

/// The chance that a sum of `shape` unit-mean noise powers passes a level.
#[derive(Clone, Copy, Debug)]
pub struct Tail {
    shape: f64,
    log_gamma: f64,
}

impl Tail {
    /// The tail for a positive `shape`, which need not be whole.
    pub fn new(shape: f64) -> Self {
        Self { shape, log_gamma: libm::lgamma(shape) }
    }

    /// The least level at which the continued fraction converges quickly.
    pub fn least_level(self) -> f64 {
        self.shape + 1.0
    }

    /// ln(Γ(a, x) / Γ(a)) = ln F - x + a·ln x - ln Γ(a), for x > 0.
    ///
    /// F = 1 / (x+1-a - 1(1-a) / (x+3-a - 2(2-a) / (x+5-a - ...))), by Lentz's method.
    pub fn log_chance(self, x: f64) -> f32 {
        let a = self.shape;
        let mut denominator = x + 1.0 - a;
        let (mut c, mut d) = (f64::MAX, 1.0 / denominator);
        let mut fraction = d;
        for i in (1..10_000).map(f64::from) {
            let numerator = i * (a - i);
            denominator += 2.0;
            d = 1.0 / (denominator + numerator * d);
            c = denominator + numerator / c;
            fraction *= c * d;
            if (c * d - 1.0).abs() < 1e-15 {
                break;
            }
        }
        (libm::log(fraction) - x + a * libm::log(x) - self.log_gamma) as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_shape_gives_the_poisson_sum() {
        let x: f64 = 29.0;
        let expected = -x + (1.0 + x + x * x / 2.0).ln();
        assert_eq!(Tail::new(3.0).log_chance(x), expected as f32);
    }
}
