//! Conversions between units of time.

/// Julian dates count days.
pub const SECONDS_PER_DAY: f64 = 86_400.0;

/// The Julian date of 1970-01-01 00:00 UTC.
pub const UNIX_EPOCH_JD: f64 = 2_440_587.5;

/// Modified Julian dates count from this Julian one.
pub const MJD_EPOCH_JD: f64 = 2_400_000.5;

/// The dispersion constant in s·Hz² for each unit of DM, as pulsar timing has it by convention.
pub const DISPERSION_CONSTANT: f64 = 1e12 / 2.41e-4;

/// A time as a whole modified Julian date and the seconds since. One f64 would hold only microseconds.
pub fn mjd_and_seconds(time: jiff::Timestamp) -> [f64; 2] {
    let (days, seconds) =
        (time.as_second().div_euclid(86_400), time.as_second().rem_euclid(86_400));
    [
        UNIX_EPOCH_JD - MJD_EPOCH_JD + days as f64,
        seconds as f64 + f64::from(time.subsec_nanosecond()) * 1e-9,
    ]
}
