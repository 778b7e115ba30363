//! rustfft's scalar transforms, which give the same bits on every processor.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use rustfft::{Fft, FftDirection, FftPlannerScalar};

/// An unscaled transform.
pub type ScalarFft = Arc<dyn Fft<f32>>;

/// From samples to bins, with a positive exponent.
pub fn to_bins(len: usize) -> ScalarFft {
    planned(len, FftDirection::Inverse)
}

/// From bins to samples, with a negative exponent.
pub fn to_samples(len: usize) -> ScalarFft {
    planned(len, FftDirection::Forward)
}

/// Planning takes as long as two transforms, and every piece wants the same few lengths, so each is
/// kept. Different ones are planned side by side.
fn planned(len: usize, direction: FftDirection) -> ScalarFft {
    type Plans = HashMap<(usize, bool), Arc<OnceLock<ScalarFft>>>;
    static PLANS: LazyLock<Mutex<Plans>> = LazyLock::new(Mutex::default);
    let mut plans = PLANS.lock().expect("no holder of the lock panics");
    let plan = Arc::clone(plans.entry((len, direction == FftDirection::Forward)).or_default());
    drop(plans);
    Arc::clone(plan.get_or_init(|| FftPlannerScalar::new().plan_fft(len, direction)))
}
