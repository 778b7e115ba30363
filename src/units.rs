//! Conversions between units of time.

/// Julian dates count days.
pub const SECONDS_PER_DAY: f64 = 86_400.0;
