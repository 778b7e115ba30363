//! A catalogue of pulses as a listing: whether there is anything here, and what to look at next.

use super::candidate::{Flag, PulseCandidate, PulseKind};
use super::catalogue::{Part, PulseCatalogue};
use super::inject::Recovery;
use super::reach::{percent, reach};
use super::search::{Plan, Pulses};
use super::{exports, figures};
use crate::math::Span;
use crate::report::html::{self, Cell, Html};
use crate::report::words::{self, NAMED, odds};
use crate::survey::Coverage;
use crate::survey::listing::{Export, Listing, Named, Row, Summary, Table};
use crate::text::{counted, general, seconds};

/// What a plan looks for, in a few words.
pub const AIM: &str = "for pulses";

impl Listing for PulseCatalogue<'_> {
    type Search = Pulses;
    type Row = PulseCandidate;

    fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    fn rows(&self) -> &[PulseCandidate] {
        &self.candidates
    }

    fn summary(&self) -> Summary {
        let strong = self.candidates.iter().filter(|candidate| candidate.is_convincing());
        let (worthy, flagged): (Vec<_>, Vec<_>) = strong.partition(|c| c.deserves_a_look());
        let is_pulsar =
            |c: &&PulseCandidate| c.period_s.is_some() && c.flags == [Flag::Undispersed].into();
        let answer = if worthy.is_empty() && flagged.iter().any(is_pulsar) {
            "Something repeats at a steady period, but its dispersion cannot tell whether it is local.".into()
        } else {
            words::answer(worthy.len(), self.candidates.len())
        };
        let named = worthy.iter().chain(&flagged).take(NAMED).map(|candidate| {
            let flags = String::from_iter(
                candidate.flags.iter().map(|&flag| format!("; {}", <&str>::from(flag))),
            );
            Named::candidate(
                candidate.rank,
                format!("{}: {}{flags}.", candidate.one_line(), odds(candidate.significance)),
            )
        });
        let reach = reach(self.plan)
            .unwrap_or_default()
            .into_iter()
            .map(|(label, fact)| format!("{label}: {fact}."));
        Summary {
            answer,
            named: named.collect(),
            count: self.count(),
            reach: [self.coverage.extent(AIM)].into_iter().chain(reach).collect(),
            caps: Vec::from_iter(clause(
                &self.cut_short,
                "had more pulses than are kept, so weaker ones may be missing",
            )),
            notes: Vec::from_iter(clause(
                &self.much_blanked,
                "had more than a twentieth of the time blanked",
            )),
        }
    }

    fn card(&self, candidate: &PulseCandidate) -> (String, Vec<Html>) {
        let scan = &self.plan.scans[self.segments[candidate.segment].0.scan()];
        let frame =
            if scan.observation.barycentric { "MJD, barycentric" } else { "MJD, topocentric" };
        let mjd = candidate.mjd_day.zip(candidate.mjd_fraction);
        let facts = [
            Some(("Width", seconds(candidate.width_s))),
            Some(("Significance", format!("{:.1}", candidate.significance))),
            mjd.map(|(day, fraction)| {
                (frame, format!("{day}{}", &format!("{fraction:.15}")[1..14]))
            }),
            Some(("Timed at", format!("{} MHz", general(candidate.frequency_hz / 1e6, 9)))),
            candidate.pulses.map(|pulses| ("Listed under it", counted(pulses, "single pulse"))),
            candidate.fold.map(|fold| ("A pulse of", format!("fold {fold}"))),
        ];
        (candidate.one_line(), vec![html::facts(facts.into_iter().flatten())])
    }

    fn pictures(&self, candidate: &PulseCandidate) -> Vec<Html> {
        let (segment, plan) = &self.segments[candidate.segment];
        let figures = |portrait| figures::of_candidate(candidate, portrait, *segment, plan);
        candidate.portrait.as_ref().map(figures).unwrap_or_default()
    }

    fn overview(&self, listed: &[&PulseCandidate]) -> Vec<Html> {
        figures::overview(self, listed)
    }

    fn tables(&self) -> Vec<Table> {
        Vec::from_iter(self.injection.as_deref().map(recovery))
    }

    fn exports(plan: &Plan) -> Vec<Export<Self>> {
        exports::all(plan)
    }
}

impl PulseCatalogue<'_> {
    /// The count of candidates beside that of chance, and what was taken out.
    fn count(&self) -> String {
        let count =
            |kind| self.candidates.iter().filter(|candidate| candidate.kind == kind).count();
        let is_folded = self.settings.period_s.is_some();
        let folds = if is_folded {
            format!(" and {}", counted(count(PulseKind::Fold), "fold"))
        } else {
            String::new()
        };
        let theirs =
            match self.candidates.iter().filter(|candidate| candidate.fold.is_some()).count() {
                0 => String::new(),
                theirs => format!(" ({theirs} listed under a fold)"),
            };
        format!(
            "{}{theirs}{folds} in {}; noise alone gives under {}{}. Blanked: {} of the time, and {} of the band.",
            counted(count(PulseKind::DispersedPulse), "single pulse"),
            counted(self.pieces, "piece"),
            general(self.settings.false_alarms, 3),
            if is_folded { " of each" } else { "" },
            percent(self.losses.blanked_share),
            percent(self.losses.dead_share),
        )
    }
}

/// Says what some parts have in common, and where the first lies. `None` if there are none.
fn clause(parts: &[Part], words: &str) -> Option<String> {
    let Part { recording, times_s: Span { low, high }, .. } = parts.first()?;
    let pieces = counted(parts.iter().map(|part| part.pieces).sum(), "piece");
    let rest = if parts.len() > 1 { ", and more that candidates.json lists" } else { "" };
    Some(format!("{pieces} {words}: {recording} from {low:.1} to {high:.1} s{rest}"))
}

/// How many planted pulses came back, with a row for each width.
fn recovery(cells: &[Recovery]) -> Table {
    let widths = || cells.chunk_by(|a, b| a.width_s == b.width_s);
    let snrs = widths().take(1).flatten().map(|cell| format!("S/N {}", cell.snr));
    let row = |cells: &[Recovery]| {
        let counts = cells.iter().map(|cell| format!("{}/{}", cell.recovered, cell.planted));
        [seconds(cells[0].width_s)].into_iter().chain(counts).map(Cell::Text).collect()
    };
    Table {
        title: "Planted signals that came back",
        note: "The S/N is what a boxcar of just that width at just that DM would give.".into(),
        headings: ["Width".to_owned()].into_iter().chain(snrs).collect(),
        rows: widths().map(row).collect(),
        ..Table::default()
    }
}
