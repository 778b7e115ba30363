//! What the page needs of a task.

use crate::boinc::app::summary::Summary;
use crate::error::Result;
use crate::recording::Waterfall;

/// The columns and the rows of the waterfall. A usual screen shows it 1000 pixels wide, so a cell is
/// about two pixels square.
pub const COLUMNS: usize = 512;
pub const ROWS: usize = 128;

/// A running task, as seen from another thread.
pub trait View: Send + Sync {
    /// What it searches, and what it has found so far.
    fn summary(&self) -> Summary;

    /// The index of the piece that is being searched, and the number of pieces.
    fn in_hand(&self) -> (usize, usize);

    /// Reads one piece from the task's input, and draws all of it.
    fn waterfall(&self, index: usize) -> Result<Waterfall>;
}
