//! Plots as inline SVG. Positions are in percent, so a plot fills any width while its text and
//! markers keep their size.

use super::axis::{Axis, CHARACTER_PX};
use super::html::Html;
use crate::sah::signal::Kind;
use crate::text::escape_xml;

/// As in the style sheet.
const RIGHT_MARGIN_PX: usize = 22;

/// A position, in the units of a plot's axes.
pub type Point = [f64; 2];

/// Two axes, and what is drawn between them, in order.
#[derive(Clone, Debug)]
pub struct Plot {
    x: Axis,
    y: Axis,
    class: &'static str,
    layers: String,
    legend: String,
}

/// A kind of signal, as a plot shows it.
#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    /// The name of its shape in the page, and of its colour in the style sheet.
    pub name: &'static str,
    /// Its name in a legend.
    pub title: &'static str,
}

impl From<Kind> for Symbol {
    fn from(kind: Kind) -> Self {
        Self { name: kind.name(), title: kind.title() }
    }
}

/// A point with the shape and colour of a kind of signal.
#[derive(Clone, Debug)]
pub struct Marker {
    /// Where it is.
    pub at: Point,
    /// The kind.
    pub kind: Symbol,
    /// Whether only its outline is drawn.
    pub hollow: bool,
    /// The number of the card that it links to, and the text that shows under the pointer.
    pub link: Option<(usize, String)>,
}

impl Marker {
    /// A filled marker that links nowhere.
    pub fn new(at: Point, kind: impl Into<Symbol>) -> Self {
        Self { at, kind: kind.into(), hollow: false, link: None }
    }
}

impl Plot {
    /// An empty plot.
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, class: "", layers: String::new(), legend: String::new() }
    }

    /// A plot filled with a picture, with the picture of its colour scale and that scale's ends.
    /// The style sheet shows the second of `urls`, if there is one, where the first would be shrunk.
    pub(super) fn of_image(
        x: Axis,
        y: Axis,
        urls: &[String],
        scale_url: &str,
        ends: [&str; 2],
    ) -> Self {
        let [low, high] = ends.map(escape_xml);
        Self {
            class: "waterfall",
            layers: (urls.iter().zip(["full", "narrow"]))
                .map(|(url, class)| {
                    format!(r#"<image class="{class}" width="100%" height="100%" preserveAspectRatio="none" href="{url}"/>"#)
                })
                .collect(),
            legend: format!(r#"<span>{low} <img alt="to" src="{scale_url}"> {high}</span>"#),
            ..Self::new(x, y)
        }
    }

    /// Makes a waterfall a third as high, to stand in a stack.
    pub fn low(self) -> Self {
        Self { class: "waterfall low", ..self }
    }

    /// Draws measured values in the colour of a kind.
    pub fn trace(self, kind: impl Into<Symbol>, points: &[Point]) -> Self {
        self.line(kind.into().name, points)
    }

    /// Draws a fitted curve.
    pub fn model(self, points: &[Point]) -> Self {
        self.line("model", points)
    }

    fn line(mut self, class: &str, points: &[Point]) -> Self {
        let places = envelope(points).into_iter().map(|point| self.place(point));
        let pairs: String = places.map(|[x, y]| format!("{x:.2},{y:.2} ")).collect();
        self.layers += &format!(
            r#"<svg viewBox="0 0 100 100" preserveAspectRatio="none"><polyline class="trace {class}" points="{pairs}"/></svg>"#
        );
        self
    }

    /// Draws a dashed line across, such as a threshold.
    pub fn level(mut self, value: f64, label: &str) -> Self {
        let ([_, y], label) = (self.place([0.0, value]), escape_xml(label));
        self.layers += &format!(
            r#"<line class="level" x2="100%" y1="{y:.2}%" y2="{y:.2}%"/><text class="level" x="6" y="{y:.2}%" dy="-4">{label}</text>"#
        );
        self
    }

    /// Draws the markers that lie within the axes.
    pub fn markers(mut self, markers: impl IntoIterator<Item = Marker>) -> Self {
        for Marker { at, kind, hollow, link } in markers {
            let place = self.place(at);
            if place.iter().all(|percent| (-1.0..=101.0).contains(percent)) {
                let shape = shape(kind, hollow, place);
                self.layers += &match link {
                    Some((number, text)) => {
                        // The keyboard reaches each item through its row, and a finger needs room.
                        let (text, [x, y]) = (escape_xml(&text), place);
                        format!(
                            r##"<a href="#item-{number}" data-item="{number}" tabindex="-1"><title>{text}</title><circle class="reach" cx="{x:.2}%" cy="{y:.2}%" r="12"/>{shape}</a>"##
                        )
                    }
                    None => shape,
                };
            }
        }
        self
    }

    /// Adds the marker of each kind to the legend.
    pub fn legend_of_kinds(mut self, kinds: impl IntoIterator<Item: Into<Symbol>>) -> Self {
        for kind in kinds.into_iter().map(Into::into) {
            let shape = shape(kind, false, [50.0; 2]);
            self.legend += &format!("<span><svg>{shape}</svg> {}</span>", kind.title);
        }
        self
    }

    /// The finished figure.
    pub fn figure(self, caption: &str) -> Html {
        let Self { x, y, class, layers, legend } = &self;
        let (mut grid, caption) = (String::new(), escape_xml(caption));
        for (value, text) in x.ticks_across() {
            let [x, _] = self.place([value, 0.0]);
            grid += &format!(
                r#"<line class="grid" x1="{x:.2}%" x2="{x:.2}%" y2="100%"/><text x="{x:.2}%" y="100%" dy="16">{text}</text>"#
            );
        }
        // The label of the upright axis stands clear of its longest tick.
        let longest = y.ticks().iter().map(|(_, text)| text.chars().count()).max().unwrap_or(0);
        let margin = 28 + CHARACTER_PX * longest.max(3);
        let label_x = margin - 12;
        // The other label is centred under the plot and its margins together, to fit a phone.
        let centring = (margin - RIGHT_MARGIN_PX) / 2;
        for (value, text) in y.ticks() {
            let [_, y] = self.place([0.0, value]);
            grid += &format!(
                r#"<line class="grid" x2="100%" y1="{y:.2}%" y2="{y:.2}%"/><text class="y" x="-6" y="{y:.2}%" dy="4">{text}</text>"#
            );
        }
        let [x_label, y_label] = [x, y].map(|axis| escape_xml(&axis.label));
        Html(format!(
            r#"<figure><svg class="plot {class}" style="--margin: {margin}px" role="group" aria-label="{y_label} against {x_label}">
{grid}
<text class="label" x="50%" dx="-{centring}" y="100%" dy="34">{x_label}</text>
<svg class="upright" x="-{label_x}" y="50%"><text class="label" transform="rotate(-90)">{y_label}</text></svg>
{layers}
<rect class="frame" width="100%" height="100%"/></svg>
<div class="legend">{legend}</div><figcaption>{caption}</figcaption></figure>
"#
        ))
    }

    /// In percent from the top left.
    fn place(&self, [x, y]: Point) -> Point {
        [self.x.percent(x), 100.0 - self.y.percent(y)]
    }
}

fn shape(Symbol { name: kind, .. }: Symbol, hollow: bool, [x, y]: Point) -> String {
    let hollow = if hollow { " hollow" } else { "" };
    format!(r##"<use class="marker {kind}{hollow}" href="#{kind}" x="{x:.2}%" y="{y:.2}%"/>"##)
}

/// A long series cut down to the lowest and the highest point of each pixel, so that no peak is lost.
fn envelope(points: &[Point]) -> Vec<Point> {
    const PIXELS: usize = 500;
    if points.len() <= 2 * PIXELS {
        return points.to_vec();
    }
    let extremes = |points: &[Point]| {
        let by_height = |a: &&Point, b: &&Point| a[1].total_cmp(&b[1]);
        [points.iter().min_by(by_height).copied(), points.iter().max_by(by_height).copied()]
    };
    points.chunks(points.len().div_ceil(PIXELS)).flat_map(extremes).flatten().collect()
}
