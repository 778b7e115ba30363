//! Conversions between units of time.

/// Julian dates count days.
pub const SECONDS_PER_DAY: f64 = 86_400.0;

/// The Julian date of 1970-01-01 00:00 UTC.
pub const UNIX_EPOCH_JD: f64 = 2_440_587.5;

/// Modified Julian dates count from this Julian one.
pub const MJD_EPOCH_JD: f64 = 2_400_000.5;

/// The dispersion constant in s·Hz² for each unit of DM, as pulsar timing has it by convention.
pub const DISPERSION_CONSTANT: f64 = 1e12 / 2.41e-4;
