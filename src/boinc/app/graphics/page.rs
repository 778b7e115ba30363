//! The page of a running task, in the template of the reports.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use super::view::View;
use crate::boinc::app::control::Control;
use crate::boinc::app::summary::{Summary, megahertz};
use crate::recording::Waterfall;
use crate::report::axis::Axis;
use crate::report::html::{self, Html};
use crate::report::plot::{Marker, Plot};
use crate::report::words::{CONVINCING, odds};
use crate::report::{live, waterfall};
use crate::survey::Sighting;

/// The next waterfall waits for this many times as long as the last took. So a page that is left open
/// spends at most a twentieth of a core on them, however quickly the pieces pass.
const REST: u32 = 20;

pub struct Page {
    control: Arc<Control>,
    view: Arc<dyn View>,
    device: String,
    drawn: Mutex<Option<Drawn>>,
}

/// The latest waterfall.
#[derive(Clone)]
struct Drawn {
    piece: usize,
    /// `None` if the piece could not be read. The search then says why.
    picture: Option<Waterfall>,
    rests_until: Instant,
}

impl Page {
    pub fn new(control: Arc<Control>, view: Arc<dyn View>, device: String) -> Self {
        Self { control, view, device, drawn: Mutex::new(None) }
    }

    pub fn html(&self) -> String {
        let summary = self.view.summary();
        let frequency = format!("{:.3} MHz", summary.band_hz.middle() / 1e6);
        let title = match &*summary.target {
            "" => format!("Listening at {frequency}"),
            target => format!("Listening to {target} at {frequency}"),
        };
        let subtitle = format!("Your computer is searching {}.", summary.subject());
        let sections =
            [self.progress(&summary), self.data(&summary), signals(&summary), self.facts(&summary)];
        live::page(&title, &subtitle, sections)
    }

    fn progress(&self, summary: &Summary) -> Html {
        let fraction = self.control.fraction();
        let paused = if self.control.is_suspended() { ", and paused by BOINC" } else { "" };
        let headline = format!("{:.0}% searched{paused}", (100.0 * fraction).floor());
        let is_convincing = summary.best.iter().any(|best| best.significance >= CONVINCING);
        let remark = match (summary.counts.is_empty(), is_convincing) {
            (true, _) => "That is usual, since most of the sky is quiet.",
            (false, false) => "That is no more than noise gives by chance.",
            (false, true) => {
                "That is more than noise gives. Nearly all such signals come from Earth, and the \
                 project tells which by comparing many tasks."
            }
        };
        let found = format!("So far it has found {}. {remark}", summary.found());
        let lines = [&*found].into_iter().chain(summary.left_to_merging().map(|line| line as &str));
        html::verdict(
            &headline,
            [live::progress(fraction)].into_iter().chain(lines.map(html::paragraph)),
        )
    }

    fn data(&self, summary: &Summary) -> Html {
        let (in_hand, pieces) = self.view.in_hand();
        let Drawn { piece, picture: Some(picture), .. } = self.drawn(in_hand) else {
            return Html::default();
        };
        let middle_hz = picture.line.frequency_hz;
        let (unit_hz, unit) =
            if picture.offsets_hz.width() < 2e5 { (1e3, "kHz") } else { (1e6, "MHz") };
        let marker = |(best, number): (&Sighting, usize)| Marker {
            link: Some((number, format!("{number}: {}", best.symbol.title))),
            ..Marker::new([(best.frequency_hz - middle_hz) / unit_hz, best.time_s], best.symbol)
        };
        // The axis is in a unit that keeps its ticks short.
        let mut scaled = picture;
        scaled.offsets_hz.low /= unit_hz;
        scaled.offsets_hz.high /= unit_hz;
        let label = format!("Frequency ({unit} from {} MHz)", megahertz(middle_hz));
        let figure = waterfall::plot(&scaled, &label).markers(summary.best.iter().zip(1..).map(marker)).figure(
            "Time runs down, and brighter is more power. Noise is an even speckle, a steady transmitter \
             is an upright line, and a pulse lies across. Most of what the search can find is too \
             faint to see here.",
        );
        let heading = match pieces {
            1 => "The data in hand".into(),
            _ => format!("The data in hand: piece {} of {pieces}", piece + 1),
        };
        html::section(&heading, [figure])
    }

    /// Only one thread draws at a time, so only one copy of a piece is in memory.
    fn drawn(&self, in_hand: usize) -> Drawn {
        let mut drawn = self.drawn.lock().unwrap_or_else(PoisonError::into_inner);
        drawn.take_if(|drawn| drawn.piece != in_hand && Instant::now() >= drawn.rests_until);
        let draw = || {
            let start = Instant::now();
            let picture = self.view.waterfall(in_hand).ok();
            Drawn { piece: in_hand, picture, rests_until: Instant::now() + REST * start.elapsed() }
        };
        drawn.get_or_insert_with(draw).clone()
    }

    fn facts(&self, summary: &Summary) -> Html {
        let facts = [
            ("Target", summary.target.clone()),
            ("Telescope", summary.telescope.clone()),
            ("Frequency", summary.band()),
        ];
        let facts = facts
            .into_iter()
            .chain(summary.facts.clone())
            .chain([("Searching on", self.device.clone())]);
        html::section("This task", [html::facts(facts.filter(|(_, value)| !value.is_empty()))])
    }
}

fn signals(summary: &Summary) -> Html {
    let cards = summary.best.iter().zip(1..).map(|(best, number)| card(best, number));
    let body = match summary.best.is_empty() {
        true => html::paragraph("None yet. Each will appear here as it is found."),
        false => html::columns(cards),
    };
    html::section("The best signals so far", [body])
}

fn card(best: &Sighting, number: usize) -> Html {
    let Sighting { symbol, meaning, time_s, details, significance, profile, .. } = best;
    let (frequency, odds) = (megahertz(best.frequency_hz), odds(*significance));
    let measured = format!("At {time_s:.2} s and {frequency} MHz, with {details}: {odds}.");
    let around = best.waterfall.as_ref().map(|picture| {
        waterfall::plot(picture, "Frequency (Hz from its path)")
            .figure("The data around it, with its drift taken out.")
    });
    let shape = (!profile.is_empty()).then(|| {
        let points = Vec::from_iter(
            profile.iter().zip(0..).map(|(&power, bin)| [f64::from(bin), power.into()]),
        );
        let power = Axis::around("Power", points.iter().map(|point| point[1]));
        Plot::new(Axis::new("Time (bins)", 0.0, points.len() as f64), power)
            .trace(*symbol, &points)
            .figure("Its profile.")
    });
    let blocks = [html::paragraph(meaning), html::text(&measured)];
    let heading = format!("{number}. {}", symbol.title);
    html::panel(&format!("item-{number}"), &heading, blocks.into_iter().chain(around).chain(shape))
}
