//! Units with signals planted just over their thresholds, which every backend must find.

mod close_rates;
mod draw;
mod plant;

pub use draw::Scenario;
pub use plant::signal as signal_to_plant;
