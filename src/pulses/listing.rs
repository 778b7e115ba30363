//! A catalogue of pulses as a listing: whether there is anything here, and what to look at next.

use super::candidate::{PulseCandidate, PulseKind, with_error};
use super::catalogue::{Part, PulseCatalogue};
use super::inject::Recovery;
use super::known::KnownPulsar;
use super::reach::{percent, reach};
use super::search::{Plan, Pulses};
use super::{exports, figures};
use crate::dispersed::Dispersion;
use crate::math::Span;
use crate::report::html::{self, Cell, Html};
use crate::report::words::{self, NAMED, odds};
use crate::survey::Coverage;
use crate::survey::listing::{Cutout, Export, Listing, Named, Row, Summary, Table};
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
        let pulsar = self.known_pulsar.as_ref();
        let answer = pulsar.map_or_else(|| self.answer(&worthy, &flagged), KnownPulsar::answer);
        let named = worthy.iter().chain(&flagged).take(NAMED).map(|candidate| {
            let flags = String::from_iter(
                candidate.flags.iter().map(|&flag| format!("; {}", <&str>::from(flag))),
            );
            let beyond = String::from_iter(
                beyond_the_ranges(candidate).map(|sentence| format!(" {sentence}")),
            );
            Named::candidate(
                candidate.rank,
                format!(
                    "{}: {}{flags}.{beyond}",
                    candidate.one_line(),
                    odds(candidate.significance)
                ),
            )
        });
        let reach = reach(self.plan)
            .unwrap_or_default()
            .into_iter()
            .map(|(label, fact)| format!("{label}: {fact}."));
        Summary {
            answer,
            named: pulsar.map(KnownPulsar::named).into_iter().chain(named).collect(),
            count: self.count(),
            reach: [self.coverage.extent(AIM)]
                .into_iter()
                .chain(reach)
                .chain(self.excision.sentence())
                .collect(),
            caps: [
                clause(
                    &self.cut_short,
                    "had more pulses than are kept, so weaker ones may be missing",
                ),
                clause(
                    &self.folds_cut_short,
                    "had more folds than are kept, so weaker ones may be missing",
                ),
            ]
            .into_iter()
            .flatten()
            .collect(),
            notes: clause(&self.much_blanked, "had more than a twentieth of the time blanked")
                .into_iter()
                .chain(pulsar.into_iter().flat_map(|pulsar| pulsar.notes.clone()))
                .collect(),
        }
    }

    fn card(&self, candidate: &PulseCandidate) -> (String, Vec<Html>) {
        let scan = &self.plan.scans[self.segments[candidate.segment].0.scan()];
        let frame =
            if scan.observation.barycentric { "MJD, barycentric" } else { "MJD, topocentric" };
        let mjd = candidate.mjd_day.zip(candidate.mjd_fraction);
        let facts = [
            candidate.period_s.zip(candidate.period_error_s).map(|(period_s, error_s)| {
                ("Period", format!("{} s", with_error(period_s, error_s)))
            }),
            Some(("Width", seconds(candidate.width_s))),
            candidate.band_hz.map(|Span { low, high }| {
                ("Found in", format!("{} to {} MHz", general(low / 1e6, 6), general(high / 1e6, 6)))
            }),
            Some(("Significance", format!("{:.1}", candidate.significance))),
            mjd.map(|(day, fraction)| {
                (frame, format!("{day}{}", &format!("{fraction:.15}")[1..14]))
            }),
            Some(("Timed at", format!("{} MHz", general(candidate.frequency_hz / 1e6, 9)))),
            candidate.pulses.map(|pulses| ("Listed under it", counted(pulses, "single pulse"))),
            candidate.fold.map(|fold| ("A pulse of", format!("fold {fold}"))),
            (!candidate.harmonics_s.is_empty()).then(|| {
                let periods = candidate.harmonics_s.iter().map(|&period_s| general(period_s, 6));
                ("Also folds at", format!("{} s", Vec::from_iter(periods).join(", ")))
            }),
        ];
        let sentences = dispersion(candidate).into_iter().chain(beyond_the_ranges(candidate));
        let words = sentences.map(|sentence| html::paragraph(&sentence));
        (candidate.one_line(), words.chain([html::facts(facts.into_iter().flatten())]).collect())
    }

    fn pictures(&self, candidate: &PulseCandidate) -> Vec<Html> {
        let (segment, plan) = &self.segments[candidate.segment];
        let figures = |diagnostics| figures::of_candidate(candidate, diagnostics, *segment, plan);
        candidate.diagnostics.as_ref().map(figures).unwrap_or_default()
    }

    fn cutout(&self, candidate: &PulseCandidate) -> Option<Cutout> {
        let (segment, plan) = &self.segments[candidate.segment];
        figures::cutout(candidate, *segment, plan)
    }

    fn overview(&self, listed: &[&PulseCandidate]) -> Vec<Html> {
        figures::overview(self, listed)
    }

    fn tables(&self) -> Vec<Table> {
        let names = Vec::from_iter(self.plan.scans.iter().map(|scan| &*scan.observation.name));
        let recovery = self.injection.as_deref().map(recovery);
        let pulsar = self.known_pulsar.as_ref().map(KnownPulsar::table);
        pulsar.into_iter().chain(recovery).chain(self.excision.table(self.losses, &names)).collect()
    }

    fn exports(plan: &Plan) -> Vec<Export<Self>> {
        exports::all(plan)
    }
}

impl PulseCatalogue<'_> {
    /// The headline, from the convincing candidates that have no flag and those that have one.
    fn answer(&self, worthy: &[&PulseCandidate], flagged: &[&PulseCandidate]) -> String {
        let first = match worthy.first().map(|best| (best.kind, best.dispersion)) {
            Some((PulseKind::Fold, Some(Dispersion::Positive))) => {
                "A dispersed signal repeats at a steady period, as a pulsar does."
            }
            Some((PulseKind::Fold, Some(_))) => {
                "Something repeats at a steady period. This band cannot measure its DM, so it may be a pulsar or local."
            }
            Some((PulseKind::Fold, None)) => {
                "Something repeats at a steady period in this dedispersed series."
            }
            None if flagged.iter().any(|candidate| candidate.kind == PulseKind::Fold) => {
                "No pulsar was found: what repeats here has the signs of local interference."
            }
            None if self.candidates.is_empty() && self.excision.sentence().is_some() => {
                "Nothing was found but what looked like interference, which was taken out."
            }
            _ => return words::answer(worthy.len(), self.candidates.len()),
        };
        match worthy.len() {
            0 | 1 => first.into(),
            count => format!("{first} In all, {count} candidates deserve a second look."),
        }
    }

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

/// What the band shows of a fold's DM, in a sentence.
fn dispersion(fold: &PulseCandidate) -> Option<String> {
    let error = fold
        .dm_error
        .map_or(String::new(), |error| format!(", which is uncertain by {}", general(error, 2)));
    Some(match fold.dispersion? {
        Dispersion::Positive => {
            "It reaches the lower frequencies later, as a signal from beyond the Earth does.".into()
        }
        Dispersion::Negative => {
            "It reaches the lower frequencies first, which no natural signal does.".into()
        }
        Dispersion::Absent => {
            "It reaches all frequencies together, though a pulsar's delay would have shown.".into()
        }
        Dispersion::Unknown => format!(
            "This band cannot measure its DM{error}, so dispersion does not tell whether it is local. A pulsar \
             is gone when the antenna points elsewhere."
        ),
    })
}

/// A sentence for each way in which a fold fits better outside what was asked for.
fn beyond_the_ranges(fold: &PulseCandidate) -> impl Iterator<Item = String> {
    let period = fold
        .best_period_s
        .map(|period_s| format!("It is stronger at {} s, outside --period.", general(period_s, 7)));
    period
        .into_iter()
        .chain(fold.best_dm.map(|dm| format!("It is stronger at DM {dm:.2}, outside --dm.")))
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
