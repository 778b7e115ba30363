//! The app's side of the client's protocol.
//!
//! ```text
//! client <-> channels <-> watch (its own thread) <-> control <-> task (the search)
//! ```

mod channels;
mod control;
mod gauge;
mod init_data;
#[cfg_attr(unix, path = "os/unix.rs")]
#[cfg_attr(windows, path = "os/windows.rs")]
mod os;
pub mod slot;
mod task;
mod watch;

pub use control::{Control, Stop};
pub use init_data::{Assignment, InitData};
pub use os::{cpu_time, end_by_signal, exit_at_once, interrupted};
pub use task::{Finished, Task};
pub use watch::watch;
