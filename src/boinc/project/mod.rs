//! What a project's server needs: the app's files, jobs, and the hooks that judge uploads.

mod archive;
mod bounds;
mod job;
mod package;
mod upload;

pub use archive::Archive;
pub use job::Job;
pub use package::Package;
pub use upload::Upload;
