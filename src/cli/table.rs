//! Columns of text for a terminal.

use std::fmt;

use crate::text::printable;

/// It displays without a final newline, and with any control characters in its cells disarmed.
pub struct Table {
    flush_right: Vec<bool>,
    lines: Vec<Vec<String>>,
}

impl Table {
    /// A heading that starts with `>` sets its column flush right.
    pub fn new(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let first = headings.iter().map(|heading| heading.trim_start_matches('>').to_owned());
        let rows = rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect());
        Self {
            flush_right: headings.iter().map(|heading| heading.starts_with('>')).collect(),
            lines: std::iter::once(first.collect()).chain(rows).collect(),
        }
    }

    /// Labels and their values, with no headings.
    pub fn of_facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let lines = facts.into_iter().map(|(label, value)| vec![label.into(), printable(&value)]);
        Self { flush_right: vec![false; 2], lines: lines.collect() }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        /// Longer cells push the rest of their line along.
        const WIDEST: usize = 200;
        let width = |column: usize| {
            let cells = self.lines.iter().filter_map(|line| line.get(column));
            cells.map(|cell| cell.chars().count()).max().unwrap_or(0).min(WIDEST)
        };
        let columns: Vec<_> = (0..).map(width).zip(&self.flush_right).collect();
        let pad = |(cell, &(width, &right)): (&String, &(usize, &bool))| {
            if right { format!("{cell:>width$}  ") } else { format!("{cell:<width$}  ") }
        };
        for (index, cells) in self.lines.iter().enumerate() {
            let line: String = cells.iter().zip(&columns).map(pad).collect();
            write!(f, "{}{}", if index == 0 { "" } else { "\n" }, line.trim_end())?;
        }
        Ok(())
    }
}
