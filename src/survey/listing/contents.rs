//! What a science puts into a listing.

use std::io::{self, Write};

use serde::Serialize;

use super::cutout::Cutout;
use super::row::Row;
use crate::report::html::{Cell, Html};
use crate::survey::coverage::Coverage;
use crate::survey::plan::{Pass, Plan};
use crate::survey::search::Search;

/// The files that every listing has.
pub const JSON: &str = "candidates.json";
pub const CSV: &str = "candidates.csv";
pub const PAGE: &str = "report.html";

/// Ranked candidates, and what is known of the search behind them. It serialises as `candidates.json`.
pub trait Listing: Serialize + Sized + Sync {
    type Search: Search;
    type Row: Row;

    /// What was searched, and what was not.
    fn coverage(&self) -> &Coverage;

    /// The candidates, by rank.
    fn rows(&self) -> &[Self::Row];

    fn summary(&self) -> Summary;

    /// The heading of a candidate's card, and its words.
    fn card(&self, row: &Self::Row) -> (String, Vec<Html>);

    /// The pictures of a candidate, as far as its hits hold any.
    fn pictures(&self, row: &Self::Row) -> Vec<Html>;

    /// The numbers behind the first of those pictures.
    fn cutout(&self, _row: &Self::Row) -> Option<Cutout> {
        None
    }

    /// Figures that show the candidates on the page all together.
    fn overview(&self, listed: &[&Self::Row]) -> Vec<Html>;

    /// Any tables beside that of the candidates.
    fn tables(&self) -> Vec<Table>;

    /// The further files that the listing of a plan has.
    fn exports(_plan: &Plan<Self::Search>) -> Vec<Export<Self>> {
        Vec::new()
    }

    /// The passes that this listing calls for, whether or not they have been searched.
    fn follow_up(&self) -> &[Pass<Self::Search>] {
        &[]
    }
}

/// What a science says of its outcome. [`Verdict`](super::Verdict) adds what is unfinished.
#[derive(Default)]
pub struct Summary {
    /// Whether there is anything here, in a sentence.
    pub answer: String,
    /// What to look at first.
    pub named: Vec<Named>,
    /// The count of candidates beside that of chance, in a sentence or two.
    pub count: String,
    /// What was searched and how faint a signal would have shown, in sentences.
    pub reach: Vec<String>,
    /// A clause for each limit that may have hidden a signal. These stand in the headline.
    pub caps: Vec<String>,
    /// A clause for anything else that the reader should know.
    pub notes: Vec<String>,
}

/// Something that a verdict points to.
#[derive(Clone)]
pub struct Named {
    /// Such as "No. 3" or "Event 1".
    pub label: String,
    /// The id of its card or its panel.
    pub anchor: String,
    pub text: String,
    /// The rank of its candidate, which leads the tables and always has a card.
    pub rank: Option<usize>,
}

impl Named {
    /// The candidate of a rank.
    pub fn candidate(rank: usize, text: String) -> Self {
        Self {
            label: format!("No. {rank}"),
            anchor: format!("item-{rank}"),
            text,
            rank: Some(rank),
        }
    }
}

/// A table for the page and, as far as it is short, for the terminal.
#[derive(Default)]
pub struct Table {
    pub title: &'static str,
    /// What the page says above it.
    pub note: String,
    pub headings: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    /// What the page shows below it.
    pub figures: Html,
    pub place: Place,
}

/// Where a [`Table`] stands.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Place {
    /// Before the candidates. The terminal has its first rows.
    First,
    /// After the candidates. The terminal has all of it.
    #[default]
    Middle,
    /// At the end of the page, and not on the terminal.
    Last,
}

/// A file for another program, or a further table.
pub struct Export<L> {
    pub name: String,
    /// The index of the scan that it is about, if it is about one.
    pub scan: usize,
    pub write: fn(&L, usize, &mut dyn Write) -> io::Result<()>,
    /// Whether a file's start is as we write it. This decides only in a folder from before the
    /// lists had checksums.
    pub looks_ours: fn(&str) -> bool,
}
