//! The page about one result.

use rayon::prelude::*;

use super::axis::Axis;
use super::diagnostics::Diagnostics;
use super::html::{self, Cell, Html, Narrowing};
use super::plot::{Marker, Plot, Point};
use super::source::{rectangle, whole_band};
use super::verdict::verdict;
use super::waterfall::{self, offset_label};
use super::words;
use crate::error::{ErrorKind, Result};
use crate::multibeam::exact::Job;
use crate::sah::result::ResultFile;
use crate::sah::signal::{Kind, Signal};
use crate::sah::workunit::{Header, WorkUnit};

/// A page with more pictures would be too heavy to open. A usual result has at most 35 signals.
const MOST_PICTURES: usize = 300;

const TERMS: [(&str, &str); 6] = [
    ("× threshold", "How far it passes the narrowest of its tests. Noise seldom gets far past 1."),
    (
        "Standing",
        "A reported signal passed its threshold. The best of a kind is the one that SETI@home ranks first, reported or not. For a Gaussian that goes by its fit, so it need not be the strongest.",
    ),
    ("Power", "Its peak over the noise around it."),
    (
        "Drift",
        "How fast its frequency changes. The Earth's turning makes any source in the sky drift.",
    ),
    (
        "FFT length",
        "The samples in each spectrum. A longer one is finer in frequency, and coarser in time.",
    ),
    (
        "χ², SNR",
        "A Gaussian fits the beam if its χ² is near 1 and its flat χ² is high. SNR is a fold's peak in standard deviations.",
    ),
];

/// The page for a result. With its unit, the pictures are drawn from the samples.
pub fn of_result(result: &ResultFile, unit: Option<&WorkUnit>) -> Result<String> {
    let header = &result.header()?;
    let job = unit.map(|unit| prepare(unit, header)).transpose()?;
    let report = Report { header, job: job.as_ref(), items: items(result) };
    let sections = [
        Some(verdict(result, header, MOST_PICTURES)),
        Some(report.overview()),
        Some(report.table()),
        Some(report.cards()).filter(|_| !report.items.is_empty()),
        Some(html::section("Observation", [html::facts(words::observation(header))])),
    ];
    let title = if header.name.is_empty() { "Unnamed work unit" } else { &header.name };
    Ok(html::page(title, &words::counts(result), sections.into_iter().flatten()))
}

fn prepare(unit: &WorkUnit, echo: &Header) -> Result<Job> {
    let header = unit.header();
    if !header.has_samples_of(echo) {
        let (ours, theirs) = (&echo.name, &header.name);
        return Err(ErrorKind::Input.because(format_args!(
            "the result is of {ours:?} and the work unit is {theirs:?}: their names, times or bands differ"
        )));
    }
    let mut job = Job::new(unit)?;
    job.setup.settings.pulse_pot_length = usize::MAX; // so that a refold keeps any profile
    Ok(job)
}

/// A signal, once, even if the result holds it both as reported and as a best.
struct Item<'a> {
    number: usize,
    signal: &'a Signal,
    reported: bool,
    best: bool,
}

fn items(result: &ResultFile) -> Vec<Item<'_>> {
    let bests: Vec<_> = result.found().filter(|entry| entry.best).take(Kind::ALL.len()).collect();
    let is_best = |signal: &Signal| bests.iter().any(|best| are_the_same(&best.signal, signal));
    let reported = result.reported().map(|signal| (signal, true));
    let only_best = bests.iter().map(|best| (&best.signal, false));
    let only_best =
        only_best.filter(|(best, _)| result.reported().all(|signal| !are_the_same(signal, best)));
    let item =
        |((signal, reported), number)| Item { number, signal, reported, best: is_best(signal) };
    reported.chain(only_best).zip(1..).map(item).collect()
}

/// The stock app may print a best signal to other digits than it printed the reported one.
fn are_the_same(a: &Signal, b: &Signal) -> bool {
    let is_near = |a: f64, b: f64, error: f64| (a - b).abs() <= error;
    (a.kind(), a.fft_len) == (b.kind(), b.fft_len)
        && is_near(a.peak_power, b.peak_power, 1e-4 * a.peak_power)
        && is_near(a.time_jd, b.time_jd, 2e-7)
        && is_near(a.detection_frequency_hz, b.detection_frequency_hz, 0.01)
        && is_near(a.drift_hz_per_s, b.drift_hz_per_s, 1e-4)
}

impl Item<'_> {
    fn standing(&self) -> &'static str {
        match (self.reported, self.best) {
            (true, true) => "reported, best",
            (true, false) => "reported",
            (false, _) => "best only",
        }
    }
}

struct Report<'a> {
    header: &'a Header,
    job: Option<&'a Job>,
    items: Vec<Item<'a>>,
}

impl Report<'_> {
    fn kinds(&self) -> impl Iterator<Item = Kind> {
        Kind::ALL
            .into_iter()
            .filter(|&kind| self.items.iter().any(|item| item.signal.kind() == kind))
    }

    fn overview(&self) -> Html {
        let (header, band) = (self.header, whole_band(self.header));
        let hz = |signal: &Signal| signal.detection_frequency_hz - band.line.frequency_hz;
        let time_s = |signal: &Signal| header.seconds_to(signal.time_jd);
        let reach_hz = 0.5 * header.sample_rate_hz;
        let frequency = || Axis::new(offset_label(band.line.frequency_hz), -reach_hz, reach_hz);

        let in_time = Plot::new(frequency(), Axis::new("Time (s)", header.duration_s(), 0.0))
            .markers(self.markers(|signal| [hz(signal), time_s(signal)]))
            .legend_of_kinds(self.kinds())
            .figure("Frequency against time. A hollow marker is a best that was not reported.");
        let drifts = self.items.iter().map(|item| item.signal.drift_hz_per_s);
        let in_drift = Plot::new(frequency(), Axis::around("Drift rate (Hz/s)", drifts))
            .markers(self.markers(|signal| [hz(signal), signal.drift_hz_per_s]))
            .figure(
                "Frequency against drift rate. An autocorrelation has no frequency of its own, \
                 and starts from the middle of the band.",
            );
        let waterfall = self.job.map(|job| {
            waterfall::plot(
                &band.of_samples(&rectangle(header), &[&job.samples]),
                &offset_label(band.line.frequency_hz),
            )
            .markers(self.markers(|signal| [hz(signal), time_s(signal)]))
            .figure("The whole band after baseline smoothing, with the signals outlined.")
        });
        html::section("Overview", [html::columns([in_time, in_drift])].into_iter().chain(waterfall))
    }

    fn markers(&self, place: impl Fn(&Signal) -> Point) -> impl Iterator<Item = Marker> {
        self.items.iter().map(move |&Item { number, signal, reported, .. }| Marker {
            hollow: !reported,
            link: Some((number, format!("{number}: {}", self.one_line(signal)))),
            ..Marker::new(place(signal), signal.kind())
        })
    }

    fn table(&self) -> Html {
        let headings = [
            "No.",
            "Kind",
            "× threshold",
            "Standing",
            "Power",
            "Time (s)",
            "Frequency (Hz)",
            "Drift (Hz/s)",
            "FFT length",
            "Details",
        ];
        let row = |item @ &Item { number, signal, .. }: &Item| {
            vec![
                if number <= MOST_PICTURES { Cell::Card(number) } else { Cell::Item(number) },
                Cell::Text(signal.kind().title().into()),
                Cell::Number(signal.clearance(&self.header.settings).ratio(), 3),
                Cell::Words(item.standing().into()),
                Cell::Number(signal.peak_power, 2),
                Cell::Number(self.header.seconds_to(signal.time_jd), 2),
                Cell::Number(signal.detection_frequency_hz, 2),
                Cell::Number(signal.drift_hz_per_s, 4),
                Cell::Number(signal.fft_len as f64, 0),
                Cell::Text(words::details(signal)),
            ]
        };
        let narrowing = html::narrowing(
            [
                Narrowing::Word("Kind", self.kinds().map(Kind::title).collect()),
                Narrowing::AtLeast("× threshold"),
                Narrowing::AtLeast("Frequency (Hz)"),
                Narrowing::AtMost("Frequency (Hz)"),
            ],
            &headings,
            [],
        );
        let kinds = self.kinds().map(|kind| (kind.title(), words::meaning(kind)));
        let table = html::table(&headings, self.items.iter().map(row));
        html::section("Signals", [narrowing, table, html::terms(TERMS.into_iter().chain(kinds))])
    }

    fn cards(&self) -> Html {
        let card = |item @ &Item { number, signal, .. }: &Item| {
            let plots = Diagnostics::new(signal, self.header, self.job);
            let figures = html::columns([plots.figure()].into_iter().chain(plots.cut_out()));
            let heading = format!("{} ({})", signal.kind().title(), item.standing());
            html::card(number, &heading, [html::paragraph(&self.one_line(signal)), figures])
        };
        let mut cards: Vec<_> = self.items.par_iter().take(MOST_PICTURES).map(card).collect();
        if self.items.len() > MOST_PICTURES {
            let notice = format!("Only the first {MOST_PICTURES} signals are drawn.");
            cards.insert(0, html::paragraph(&notice));
        }
        html::section("Each signal", cards)
    }

    fn one_line(&self, signal: &Signal) -> String {
        let line = format!(
            "Power {:.2} at {:.2} s and {:.2} Hz, drift {:+.4} Hz/s, RA {:.4} h, Dec {:+.3}°, {}",
            signal.peak_power,
            self.header.seconds_to(signal.time_jd),
            signal.detection_frequency_hz,
            signal.drift_hz_per_s,
            signal.ra_hours,
            signal.dec_degrees,
            words::details(signal),
        );
        line.trim_end_matches(", ").to_owned()
    }
}
