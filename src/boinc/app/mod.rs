//! The app's side of the client's protocol.
//!
//! ```text
//! client <-> channels <-> watch (its own thread) <-> control <-> task (the search) -> graphics
//! ```

mod channels;
mod control;
mod gauge;
mod graphics;
mod init_data;
mod lock;
mod placement;
pub mod slot;
mod summary;
mod survey_task;
#[cfg_attr(unix, path = "system/unix.rs")]
#[cfg_attr(windows, path = "system/windows.rs")]
mod system;
mod task;
mod watch;

pub use control::{Control, Stop};
pub use init_data::{Assignment, InitData};
pub use lock::Lock;
pub use placement::Placement;
pub use survey_task::SurveyTask;
pub use task::{Finished, Task};
pub use watch::watch;
