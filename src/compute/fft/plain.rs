//! Transforms of any length that give the same bits on every processor.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use rustfft::{Fft, FftPlannerScalar};

use super::long::Long;
use crate::compute::simd::Tier;
use crate::math::Complex32;

/// The plan of a longer transform is not kept, since it takes 8 bytes a point.
const LONGEST_KEPT: usize = 1 << 20;

/// The unscaled transforms of one length, in place.
#[derive(Clone)]
pub struct Transform(Arc<Way>);

enum Way {
    Lanes(Long, Tier),
    Scalar { to_bins: Arc<dyn Fft<f32>>, to_samples: Arc<dyn Fft<f32>> },
}

impl Transform {
    /// Planning takes as long as several transforms, and every piece wants the same few lengths, so
    /// each is kept. Different ones are planned side by side.
    pub fn of(len: usize) -> Self {
        type Plans = HashMap<usize, Arc<OnceLock<Transform>>>;
        static PLANS: LazyLock<Mutex<Plans>> = LazyLock::new(Mutex::default);
        if len > LONGEST_KEPT {
            return Self::plan(len);
        }
        let mut plans = PLANS.lock().expect("no holder of the lock panics");
        let plan = Arc::clone(plans.entry(len).or_default());
        drop(plans);
        plan.get_or_init(|| Self::plan(len)).clone()
    }

    fn plan(len: usize) -> Self {
        let mut planner = FftPlannerScalar::new();
        Self(Arc::new(match (Long::new(len), Tier::chosen()) {
            (Some(long), Ok(tier)) => Way::Lanes(long, tier),
            _ => Way::Scalar {
                to_bins: planner.plan_fft_inverse(len),
                to_samples: planner.plan_fft_forward(len),
            },
        }))
    }

    /// With a positive exponent.
    pub fn to_bins(&self, samples: &mut [Complex32]) {
        match &*self.0 {
            Way::Lanes(long, tier) => long.apply(*tier, 1.0, samples),
            Way::Scalar { to_bins, .. } => to_bins.process(samples),
        }
    }

    /// With a negative exponent.
    pub fn to_samples(&self, bins: &mut [Complex32]) {
        match &*self.0 {
            Way::Lanes(long, tier) => long.apply(*tier, -1.0, bins),
            Way::Scalar { to_samples, .. } => to_samples.process(bins),
        }
    }
}
