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
    // The keyboard's first stop leads to the first table.
    const TABLE: &str = "<div class=\"scroll\">";
    let body = Html::from_iter(sections).0;
    let skip = if body.contains(TABLE) {
        r##"<a class="skip" href="#table">Skip to the table</a>"##
    } else {
        ""
    };
    format!(
        include_str!("page.html"),
        title = escape_xml(title),
        subtitle = escape_xml(subtitle),
        skip = skip,
        body = body.replacen(TABLE, r#"<div class="scroll" id="table" tabindex="-1">"#, 1),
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

/// The answer to "is there anything here?", and what it rests on. It opens a page.
pub fn verdict(answer: &str, blocks: impl IntoIterator<Item = Html>) -> Html {
    let (answer, blocks) = (escape_xml(answer), Html::from_iter(blocks));
    Html(format!("<section class=\"verdict\"><h2>{answer}</h2>\n{blocks}</section>\n"))
}

/// Whether a text is a page that some release wrote.
pub fn is_ours(text: &str) -> bool {
    text.contains("<footer>Made by waterhole ")
}

/// Whether a text is a page of ours with the title of another.
pub fn is_same_page(text: &str, page: &str) -> bool {
    let title =
        |page: &'_ str| page.lines().find(|line| line.starts_with("<title>")).map(str::to_owned);
    is_ours(text) && title(text) == title(page)
}

/// Lines, one below the other.
pub fn items(lines: impl IntoIterator<Item = Html>) -> Html {
    let lines = lines.into_iter().map(|line| format!("<li>{line}</li>\n"));
    Html(format!("<ul>{}</ul>\n", String::from_iter(lines)))
}

/// A line that opens with a link to the element of this id.
pub fn link(id: &str, label: &str, text: &str) -> Html {
    let [id, label, text] = [id, label, text].map(escape_xml);
    Html(format!("<a href=\"#{id}\">{label}</a> {text}"))
}

/// A line that opens with a link to a file, by its path from the page's folder.
pub fn link_to_file(path: &str, label: &str, text: &str) -> Html {
    let [path, label, text] = [path, label, text].map(escape_xml);
    Html(format!("<a href=\"./{path}\">{label}</a> {text}"))
}

/// Plain text.
pub fn text(text: &str) -> Html {
    Html(escape_xml(text))
}

/// Words, and what they mean.
pub fn terms<'a>(terms: impl IntoIterator<Item = (&'a str, &'a str)>) -> Html {
    let facts = facts(terms.into_iter().map(|(term, meaning)| (term, meaning.into())));
    Html(facts.0.replacen("<dl>", "<dl class=\"terms\">", 1))
}

/// One way to narrow a table, by the column with this heading.
#[derive(Clone)]
pub enum Narrowing<'a> {
    /// To the rows that have one of these words or phrases, or that have nothing if it is `none`.
    Word(&'a str, Vec<&'a str>),
    /// To the rows that have a number or more.
    AtLeast(&'a str),
    /// To the rows that have a number or less.
    AtMost(&'a str),
}

/// A form that narrows the table of its section, whose rows are numbered items. Their markers and
/// cards follow. The rows that the table has no room for are `unlisted`, and the form counts them too.
pub fn narrowing<'a>(
    ways: impl IntoIterator<Item = Narrowing<'a>> + Clone,
    headings: &[&str],
    unlisted: impl IntoIterator<Item = Vec<Cell>>,
) -> Html {
    let columns = ways.clone().into_iter().map(|way| match way {
        Narrowing::Word(column, _) | Narrowing::AtLeast(column) | Narrowing::AtMost(column) => {
            column
        }
    });
    let columns = Vec::from_iter(columns);
    let is_tested = Vec::from_iter(headings.iter().map(|heading| columns.contains(heading)));
    // A line for each row and a tab after each cell, with only the cells that the form tests.
    let line = |row: Vec<Cell>| {
        let cell = |(cell, &is_tested): (Cell, &bool)| {
            if is_tested { escape_xml(&cell.to_string()) + "\t" } else { "\t".into() }
        };
        String::from_iter(row.into_iter().zip(&is_tested).map(cell)).trim_end().to_owned() + "\n"
    };
    let unlisted = String::from_iter(unlisted.into_iter().map(line));
    let number = |column: &str, test: &str| {
        let column = escape_xml(column);
        format!(
            r#"<label>{column}, at {test}<input type="number" step="any" data-column="{column}" data-test="{test}"></label>"#
        )
    };
    let field = |way| match way {
        Narrowing::AtLeast(column) => number(column, "least"),
        Narrowing::AtMost(column) => number(column, "most"),
        Narrowing::Word(column, words) => {
            let column = escape_xml(column);
            let options =
                words.into_iter().map(|word| format!("<option>{}</option>", escape_xml(word)));
            format!(
                r#"<label>{column}<select data-column="{column}" data-test="word"><option value="">any</option>{}</select></label>"#,
                String::from_iter(options)
            )
        }
    };
    Html(format!(
        "<form class=\"narrow\">{}<output></output><template>{unlisted}</template></form>\n",
        String::from_iter(ways.into_iter().map(field))
    ))
}

/// Blocks side by side, where there is room.
pub fn columns(blocks: impl IntoIterator<Item = Html>) -> Html {
    Html(format!("<div class=\"columns\">{}</div>\n", Html::from_iter(blocks)))
}

/// A box about one numbered item, to which its row and its markers link.
pub fn card(number: usize, heading: &str, blocks: impl IntoIterator<Item = Html>) -> Html {
    let (heading, blocks) = (escape_xml(heading), Html::from_iter(blocks));
    Html(format!(
        "<article id=\"item-{number}\" data-item=\"{number}\"><h3><span>{number}</span> {heading}\
         <a href=\"#row-{number}\">Back to its row</a></h3>\n{blocks}</article>\n"
    ))
}

/// A box with an id, to which a [`link`] can lead.
pub fn panel(id: &str, heading: &str, blocks: impl IntoIterator<Item = Html>) -> Html {
    Html(format!(
        "<article id=\"{}\"><h3>{}</h3>\n{}</article>\n",
        escape_xml(id),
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
    /// Text that may take several lines on a narrow screen.
    Words(String),
    /// The number of a [`card`], as a link to it.
    Card(usize),
    /// The number of an item that has no card, so that its markers link here.
    Item(usize),
}

impl Cell {
    /// Whether it stands flush left.
    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text(_) | Self::Words(_))
    }
}

impl Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Words(text) => f.write_str(text),
            Self::Number(value, decimals) => write!(f, "{value:.decimals$}"),
            Self::Card(number) | Self::Item(number) => number.fmt(f),
        }
    }
}

/// A table that a click on a heading sorts.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Html {
    let mut rows = rows.into_iter().peekable();
    let first = rows.peek().cloned().unwrap_or_default();
    let heading = |(column, text): (usize, &&str)| {
        let is_text = first.get(column).is_some_and(Cell::is_text);
        let class = if is_text { "text" } else { "number" };
        format!("<th scope=\"col\" class=\"{class}\"><button>{}</button></th>", escape_xml(text))
    };
    let cell = |cell| match cell {
        Cell::Text(text) => format!("<td class=\"text\">{}</td>", escape_xml(&text)),
        Cell::Number(value, decimals) => format!("<td>{value:.decimals$}</td>"),
        Cell::Words(text) => format!("<td class=\"text words\">{}</td>", escape_xml(&text)),
        Cell::Card(n) => {
            format!(r##"<td data-item="{n}"><a id="row-{n}" href="#item-{n}">{n}</a></td>"##)
        }
        Cell::Item(n) => format!(r#"<td data-item="{n}" id="item-{n}">{n}</td>"#),
    };
    let row =
        |row: Vec<Cell>| format!("<tr>{}</tr>\n", String::from_iter(row.into_iter().map(cell)));
    Html(format!(
        "<div class=\"scroll\"><table>\n<thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody></table></div>\n",
        String::from_iter(headings.iter().enumerate().map(heading)),
        String::from_iter(rows.map(row)),
    ))
}
