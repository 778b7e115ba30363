//! What a project's server needs: the app's files, jobs, and the hooks that judge uploads.

mod archive;
mod bounds;
mod config;
mod feeder;
mod job;
mod package;
mod queue;
mod release;
mod server;
mod units;
mod upload;

pub use archive::{Archive, RESULTS};
pub use config::Config;
pub use feeder::{Feeder, Load};
pub use package::Package;
pub use queue::Queue;
pub use release::Release;
pub use server::Server;
pub use units::UnitJob;
pub use upload::Upload;
