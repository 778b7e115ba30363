//! Putting a file into a client's or a server's folder, without losing the one that is there.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::files::{self, Access};
use crate::text::printable;

/// What became of one file.
pub enum Change {
    /// It is new.
    Created,
    /// It was right already.
    None,
    /// What was there is now in this copy.
    Replaced(PathBuf),
    /// It differs from ours, and was left as its owner edited it.
    Kept,
}

impl Change {
    /// Whether a different file was there.
    pub fn is_of_another_file(&self) -> bool {
        matches!(self, Self::Replaced(_) | Self::Kept)
    }

    /// A line that says what became of the file at this path.
    pub fn describe(&self, path: &Path) -> String {
        let path = path.display();
        printable(&match self {
            Self::Created => format!("created   {path}"),
            Self::None => format!("unchanged {path}"),
            Self::Replaced(copy) => format!("replaced  {path}; the old file is {}", copy.display()),
            Self::Kept => format!("kept      {path}, which differs from ours"),
        })
    }
}

/// Writes a file. A different one in its place is kept as `FILE.backup-N`.
pub fn put(path: &Path, contents: &[u8], access: Access) -> Result<Change> {
    files::make_way(path)?;
    let change = match files::read_if_present(path)? {
        None => Change::Created,
        Some(old) if old == contents => Change::None,
        Some(old) => {
            let mut copies = (1u64..).map(|n| path.with_added_extension(format!("backup-{n}")));
            let copy = copies.find(|copy| !copy.exists()).expect("some number is free");
            files::publish(&copy, &old, access)?;
            Change::Replaced(copy)
        }
    };
    files::publish(path, contents, access)?;
    Ok(change)
}
