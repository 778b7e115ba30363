//! Recordings, and cutting them into the data of pieces.
//!
//! ```text
//! input -> formats -> streams -> filter bank -> scratch file -> whole numbers --.
//!                 '-> filterbank -----------------------------------------------+-> data
//!          layout: which rectangles of frequency and time there are ------------'
//! ```

mod channels;
mod checksum;
mod cover;
mod cutter;
mod data;
mod encoding;
mod errors;
mod facts;
mod filter_bank;
mod filter_bank_gpu;
mod filterbank;
mod formats;
mod hints;
mod input;
mod layout;
mod medium;
mod observation;
mod open;
mod pointing;
mod quantise;
mod scratch;
mod silence;
mod slot;
mod spectrometer;
mod stream;
mod waterfall;
mod wideband;

pub use channels::Channels;
pub use cover::{Cover, UNIT_SAMPLES};
pub use cutter::{Cutter, Order};
pub use data::{Coarse, Data, Powers, Voltages};
pub use errors::explained;
pub use filterbank::Filterbank;
pub use formats::{Columns, InMemory, has_header};
pub use hints::{BareFormat, Hints, Ifs, Samples};
pub use input::{Input, SpectraAxes};
pub use layout::{Choices, Layout};
pub use observation::{Fact, Motion, Observation, Origin, Position, Resolution, Shape};
pub use open::Recording;
pub use quantise::LARGEST_PART;
pub use slot::{Rectangle, Slot, Subbands};
pub use stream::Stream;
pub use waterfall::{Cut, Pooling, Waterfall};
pub use wideband::Stretch;

use errors::{unreadable, unusable};
