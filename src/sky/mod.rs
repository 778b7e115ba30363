//! Times, sites and the solar system's barycentre, and a pulsar's phase as seen from a site.

mod earth;
mod par;
mod pulsar;
mod site;
#[cfg(test)]
mod tests;

pub use earth::Observer;
pub use pulsar::Pulsar;
pub use site::Site;
