//! Making a piece look like white noise of a known power, so that a sum of n powers is Gamma(n).

mod excised;
mod powers;
mod voltages;

pub use excised::{Cleaning, Excised, Losses};
pub use powers::standardise;
pub use voltages::{Stream, clean};
