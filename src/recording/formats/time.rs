//! The times in headers.

use jiff::{SignedDuration, Timestamp};

use crate::units::SECONDS_PER_DAY;

/// A modified Julian date, and some seconds more. They are added one by one to keep their digits.
/// Writers that do not know the date put zero.
pub fn time_of_mjd(mjd: f64, seconds: &[f64]) -> Option<Timestamp> {
    const UNIX_EPOCH_MJD: f64 = 40_587.0;
    let days = [mjd.trunc() - UNIX_EPOCH_MJD, mjd.fract()].map(|days| days * SECONDS_PER_DAY);
    after_1970(&[&days, seconds].concat()).filter(|_| mjd > 0.0)
}

pub fn after_1970(seconds: &[f64]) -> Option<Timestamp> {
    let add = |time: Timestamp, &seconds| {
        time.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()
    };
    seconds.iter().try_fold(Timestamp::UNIX_EPOCH, add)
}
