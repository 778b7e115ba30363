//! What a project's server needs: the app's files, jobs, and the hooks that judge uploads.

mod agreement;
mod archive;
mod bounds;
mod config;
mod feeder;
mod job;
mod job_folder;
mod package;
mod queue;
mod release;
mod server;
mod units;
mod upload;

pub use archive::{Archive, RESULTS};
pub use config::Config;
pub use feeder::{Feeder, Load, pieces_of_an_older_method};
pub use job::Replication;
pub use package::Package;
pub use queue::{Ended, Queue};
pub use release::Release;
pub use server::Server;
pub use units::{Submitted, UnitJob};
pub use upload::Upload;
