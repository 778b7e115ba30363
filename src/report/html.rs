//! The page and its blocks. Every `&str` taken here is text and is escaped; only [`Html`] is markup.

use std::fmt::{self, Display};

use crate::text::escape_xml;

/// Markup that is safe to put in a page.
#[derive(Clone, Debug, Default)]
pub struct Html(pub(super) String);

impl Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

/// A whole document, which loads nothing from elsewhere.
pub fn page(title: &str, subtitle: &str, sections: impl IntoIterator<Item = Html>) -> String {
    format!(
        include_str!("page.html"),
        title = escape_xml(title),
        subtitle = escape_xml(subtitle),
        body = Html::from_iter(sections),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        version = env!("CARGO_PKG_VERSION"),
    )
}

/// Blocks under a heading, one below the other.
pub fn section(heading: &str, blocks: impl IntoIterator<Item = Html>) -> Html {
    let (heading, blocks) = (escape_xml(heading), Html::from_iter(blocks));
    Html(format!("<section><h2>{heading}</h2>\n{blocks}</section>\n"))
}

/// Blocks side by side, where there is room.
pub fn columns(blocks: impl IntoIterator<Item = Html>) -> Html {
    Html(format!("<div class=\"columns\">{}</div>\n", Html::from_iter(blocks)))
}

/// A box about one numbered item, to which its row and its markers link.
pub fn card(number: usize, heading: &str, blocks: impl IntoIterator<Item = Html>) -> Html {
    let (heading, blocks) = (escape_xml(heading), Html::from_iter(blocks));
    Html(format!(
        "<article id=\"item-{number}\"><h3><span>{number}</span> {heading}</h3>\n{blocks}</article>\n"
    ))
}

/// A box to which nothing links.
pub fn panel(heading: &str, blocks: impl IntoIterator<Item = Html>) -> Html {
    Html(format!(
        "<article><h3>{}</h3>\n{}</article>\n",
        escape_xml(heading),
        Html::from_iter(blocks)
    ))
}

/// A paragraph.
pub fn paragraph(text: &str) -> Html {
    Html(format!("<p>{}</p>\n", escape_xml(text)))
}

/// Labels and their values.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> Html {
    let fact = |(label, value): (&str, String)| {
        format!("<div><dt>{}</dt><dd>{}</dd></div>\n", escape_xml(label), escape_xml(&value))
    };
    Html(format!("<dl>{}</dl>\n", String::from_iter(facts.into_iter().map(fact))))
}

/// One cell of a [`table`].
#[derive(Clone, Debug)]
pub enum Cell {
    /// Sorts by the alphabet.
    Text(String),
    /// A value, and how many decimals to show.
    Number(f64, usize),
    /// The number of a [`card`], as a link to it.
    Card(usize),
}

/// A table that a click on a heading sorts.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Html {
    let mut rows = rows.into_iter().peekable();
    let first = rows.peek().cloned().unwrap_or_default();
    let heading = |(column, text): (usize, &&str)| {
        let is_text = matches!(first.get(column), Some(Cell::Text(_)));
        let class = if is_text { "text" } else { "number" };
        format!("<th scope=\"col\" class=\"{class}\"><button>{}</button></th>", escape_xml(text))
    };
    let cell = |cell| match cell {
        Cell::Text(text) => format!("<td class=\"text\">{}</td>", escape_xml(&text)),
        Cell::Number(value, decimals) => format!("<td>{value:.decimals$}</td>"),
        Cell::Card(number) => format!("<td><a href=\"#item-{number}\">{number}</a></td>"),
    };
    let row =
        |row: Vec<Cell>| format!("<tr>{}</tr>\n", String::from_iter(row.into_iter().map(cell)));
    Html(format!(
        "<div class=\"scroll\"><table>\n<thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody></table></div>\n",
        String::from_iter(headings.iter().enumerate().map(heading)),
        String::from_iter(rows.map(row)),
    ))
}
