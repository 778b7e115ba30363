//! NVIDIA's GPUs, through their own driver.

mod card;
mod context;
mod driver;
mod memory;
mod opened;
mod pinned;
mod stream;

pub use card::Card;
pub(super) use memory::Memory;
