//! One candidate, as every table shows it.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;

use crate::report::html::Cell;
use crate::report::plot::Symbol;
use crate::report::words::CONVINCING;

/// A reason to set a candidate aside. A lack of evidence is never one.
pub trait Flag: Copy + Ord {
    /// Its word in the lists.
    fn name(self) -> &'static str;

    /// What it means, in a sentence.
    fn meaning(self) -> &'static str;
}

/// A column of a CSV file: its name, which is that of a field in the JSON, and its text.
pub type Field<R> = (&'static str, fn(&R) -> String);

/// A column of the page's table.
pub struct Column<R> {
    pub heading: &'static str,
    pub cell: fn(&R) -> Cell,
    /// Whether the terminal has it too.
    pub is_brief: bool,
}

impl<R> Column<R> {
    /// A column of the page and of the terminal.
    pub fn brief(heading: &'static str, cell: fn(&R) -> Cell) -> Self {
        Self { heading, cell, is_brief: true }
    }

    /// A column of the page alone.
    pub fn full(heading: &'static str, cell: fn(&R) -> Cell) -> Self {
        Self { heading, cell, is_brief: false }
    }
}

/// A candidate. It serialises as its entry in `candidates.json`.
pub trait Row: Serialize + Sized + Sync {
    type Flag: Flag;
    /// The heading of the column that the page can narrow to a range.
    const RANGED: &str;
    /// The words of its columns, and what they mean.
    const TERMS: &[(&str, &str)];

    /// The columns of `candidates.csv`. New ones go at the end, since scripts may count them.
    fn fields() -> Vec<Field<Self>>;

    /// The columns that follow its rank, significance, flags and kind in a table.
    fn columns() -> Vec<Column<Self>>;

    /// Its place in the listing, from 1.
    fn rank(&self) -> usize;

    /// −log₁₀ of the number as good that noise alone gives in the whole survey.
    fn significance(&self) -> f64;

    fn flags(&self) -> &BTreeSet<Self::Flag>;

    /// Its kind, and what that kind means.
    fn kind(&self) -> (Symbol, &'static str);

    /// When it was seen, from the recording's first sample.
    fn time_s(&self) -> f64;

    /// A name for the files of its samples, which stays the same when its rank changes.
    fn file_stem(&self) -> String;

    /// The rank of the candidate that it is listed under, as a pulsar's pulses are under its fold.
    fn parent(&self) -> Option<usize> {
        None
    }

    /// Whether it is too strong for noise.
    fn is_convincing(&self) -> bool {
        self.parent().is_none() && self.significance() >= CONVINCING
    }

    /// Whether it is too strong for noise, and nothing sets it aside.
    fn deserves_a_look(&self) -> bool {
        self.is_convincing() && self.flags().is_empty()
    }

    /// The names of its flags, with a space between them.
    fn flag_words(&self) -> String {
        words(self.flags().iter().map(|flag| flag.name()))
    }
}

/// Every column of a table but the rank.
pub(super) fn all_columns<R: Row>() -> Vec<Column<R>> {
    let kind = |row: &R| {
        let title = row.kind().0.title;
        Cell::Text(row.parent().map_or(title.into(), |rank| format!("{title} of No. {rank}")))
    };
    let shared = [
        Column::brief("Significance", |row: &R| Cell::Number(row.significance(), 1)),
        Column::brief("Flags", |row: &R| Cell::Words(row.flag_words())),
        Column::brief("Kind", kind),
    ];
    shared.into_iter().chain(R::columns()).collect()
}

/// Writes a line of the fields' names, and then a line for each row.
pub fn write_csv<R>(fields: &[Field<R>], rows: &[R], file: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(file);
    table.write_record(fields.iter().map(|(name, _)| name))?;
    for row in rows {
        table.write_record(fields.iter().map(|(_, text)| text(row)))?;
    }
    table.flush()
}

/// Any number of items with a space between them. An `Option` gives its value or nothing.
pub fn words(items: impl IntoIterator<Item: ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(" ")
}
