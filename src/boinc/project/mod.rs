//! What a project's server needs: the app's files, jobs, and the hooks that judge uploads.

mod archive;
mod bounds;
mod config;
mod job;
mod package;
mod release;
mod server;
mod units;
mod upload;

pub use archive::Archive;
pub use config::Config;
pub use package::Package;
pub use release::Release;
pub use server::Server;
pub use units::UnitJob;
pub use upload::Upload;
