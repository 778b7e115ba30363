//! The outcome of a survey: ranked candidates, and the files that hold them.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;

use super::candidate::{self, Candidate, Flag, Sighting};
use super::inject::{Planted, Recovery};
use super::merge::{Group, merge};
use super::{Scan, Survey};
use crate::math::Span;
use crate::recording::Observation;
use crate::sah::signal::Kind;
use crate::text::{counted, general, spreadsheet_text};

const FORMAT_VERSION: u32 = 1;

/// The fields are those of `candidates.json`.
#[derive(Serialize)]
pub struct Catalogue<'a> {
    format_version: u32,
    waterhole_version: &'static str,
    max_drift_hz_per_s: f64,
    recordings: Vec<&'a Observation>,
    off_recordings: Vec<&'a Observation>,
    pub units: usize,
    pub expected_by_chance: f64,
    pub cut_short: Vec<Shortfall>,
    pub injection: Option<Vec<Recovery>>,
    pub candidates: Vec<Candidate>,
    /// The scan and the group behind each candidate.
    #[serde(skip)]
    pub(super) sources: Vec<(&'a Scan, Group)>,
}

/// A unit that was not searched in full.
#[derive(Serialize)]
pub struct Shortfall {
    pub recording: String,
    pub polarisation: usize,
    pub frequencies_hz: Span,
    pub times_s: Span,
    /// The kinds of which weaker signals may be missing.
    pub kinds: BTreeSet<Kind>,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Crowded,
    NoNoise,
}

impl<'a> Catalogue<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        let scans =
            |off| survey.scans.iter().zip(&survey.journals).filter(move |(s, _)| s.off == off);
        let groups = |off| {
            Vec::from_iter(scans(off).map(|(scan, journal)| {
                let detections = journal.outcomes.values().flat_map(|unit| &unit.detections);
                (scan, merge(detections.cloned().collect()))
            }))
        };
        let (on, off) = (groups(false), groups(true));
        let outcomes = || scans(false).flat_map(|(_, journal)| journal.outcomes.values());
        let expected_by_chance = outcomes().map(|outcome| outcome.expected_by_chance).sum();

        let off = off
            .iter()
            .flat_map(|(scan, groups)| groups.iter().map(|g| Sighting::new(g, &scan.layout)));
        let off = Vec::from_iter(off);
        let mut tones = Vec::new();
        let mut entries = Vec::new();
        for (scan, groups) in on {
            let came_back = |&tone: &_| {
                (tone, groups.iter().any(|g| Planted::came_back_as(&tone, g, &scan.layout)))
            };
            tones.extend(scan.planted.iter().map(came_back));
            for group in groups {
                let flags = flags(&group, scan, &survey.request.masks, &off);
                let candidate = Candidate::new(&group, &scan.layout, flags, expected_by_chance);
                entries.push((candidate, (scan, group)));
            }
        }
        entries.sort_by(|(a, _), (b, _)| b.significance.total_cmp(&a.significance));
        entries.iter_mut().zip(1..).for_each(|((candidate, _), rank)| candidate.rank = rank);
        let (candidates, sources) = entries.into_iter().unzip();

        let recordings =
            |off| scans(off).map(|(scan, _)| &scan.layout.recording.observation).collect();
        Self {
            format_version: FORMAT_VERSION,
            waterhole_version: env!("CARGO_PKG_VERSION"),
            max_drift_hz_per_s: survey.request.choices.max_drift_hz_per_s,
            recordings: recordings(false),
            off_recordings: recordings(true),
            units: outcomes().count(),
            expected_by_chance,
            cut_short: shortfalls(survey),
            injection: survey.request.injection.as_ref().map(|injection| injection.tally(&tones)),
            candidates,
            sources,
        }
    }

    /// The count of candidates beside that of chance.
    pub fn headline(&self) -> String {
        let strong = self.candidates.iter().filter(|candidate| candidate.significance >= 3.0);
        let (strong, unflagged) =
            (strong.clone().count(), strong.filter(|c| c.flags.is_empty()).count());
        let chance = match self.expected_by_chance {
            few @ ..10.0 => general(few, 2),
            many => format!("{many:.0}"),
        };
        format!(
            "{} in {}; noise alone would give about {}. Significance of 3 or more: {strong}, \
             {unflagged} with no flag.",
            counted(self.candidates.len(), "candidate"),
            counted(self.units, "unit"),
            chance,
        )
    }

    /// A sentence for each way in which units were cut short.
    pub fn caveats(&self) -> Vec<String> {
        let reasons = [
            (
                Reason::Crowded,
                "had more detections than are kept, so weaker signals may be missing",
            ),
            (Reason::NoNoise, "held no noise, and could not be searched"),
        ];
        let caveat = |(reason, words)| {
            let count = self.cut_short.iter().filter(|unit| unit.reason == reason).count();
            (count > 0).then(|| format!("{} {words}", counted(count, "unit")))
        };
        reasons.into_iter().filter_map(caveat).collect()
    }

    /// The recovery of planted tones: headings, then a row for each strength.
    pub fn recovery_table(&self) -> Option<(Vec<String>, Vec<Vec<String>>)> {
        let rows =
            Vec::from_iter(self.injection.as_ref()?.chunk_by(|a, b| a.strength == b.strength));
        let drifts = rows.first()?.iter().map(|cell| format!("{} Hz/s", cell.drift_hz_per_s));
        let row = |cells: &&[Recovery]| {
            let counts = cells.iter().map(|cell| format!("{}/{}", cell.recovered, cell.planted));
            [cells[0].strength.to_string()].into_iter().chain(counts).collect()
        };
        Some((
            ["Strength".into()].into_iter().chain(drifts).collect(),
            rows.iter().map(row).collect(),
        ))
    }

    pub fn write_json(&self, file: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *file, self)?;
        writeln!(file)
    }

    pub fn write_csv(&self, file: &mut dyn Write) -> io::Result<()> {
        fn words(items: impl IntoIterator<Item: ToString>) -> String {
            Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(" ")
        }
        type Column = (&'static str, fn(&Candidate) -> String);
        let columns: [Column; 21] = [
            ("rank", |c| c.rank.to_string()),
            ("recording", |c| spreadsheet_text(&c.recording)),
            ("kind", |c| c.kind.to_string()),
            ("frequency_hz", |c| format!("{:.3}", c.frequency_hz)),
            ("drift_hz_per_s", |c| format!("{:.5}", c.drift_hz_per_s)),
            ("significance", |c| format!("{:.2}", c.significance)),
            ("power", |c| format!("{:.3}", c.power)),
            ("flags", Candidate::flag_words),
            ("notched", |c| c.notched.to_string()),
            ("start_s", |c| format!("{:.3}", c.start_s)),
            ("end_s", |c| format!("{:.3}", c.end_s)),
            ("time_s", |c| format!("{:.3}", c.time_s)),
            ("detection_frequency_hz", |c| format!("{:.3}", c.detection_frequency_hz)),
            ("resolution_hz", |c| format!("{:.4}", c.resolution_hz)),
            ("period_s", |c| words(c.period_s)),
            ("delay_s", |c| words(c.delay_s)),
            ("ra_hours", |c| words(c.ra_hours)),
            ("dec_degrees", |c| words(c.dec_degrees)),
            ("detections", |c| c.detections.to_string()),
            ("kinds", |c| words(&c.kinds)),
            ("polarisations", |c| words(&c.polarisations)),
        ];
        let mut table = csv::Writer::from_writer(file);
        table.write_record(columns.map(|(name, _)| name))?;
        for candidate in &self.candidates {
            table.write_record(columns.map(|(_, cell)| cell(candidate)))?;
        }
        table.flush()
    }
}

fn flags(group: &Group, scan: &Scan, masks: &[Span], off: &[Sighting]) -> Vec<Flag> {
    let (sighting, seen_hz) = (Sighting::new(group, &scan.layout), group.frequencies_hz());
    let signs = [
        (Flag::ZeroDrift, candidate::is_steady(group)),
        (Flag::Dc, candidate::is_dc(group, &scan.layout)),
        (Flag::Masked, masks.iter().any(|mask| mask.gap_to(seen_hz) == 0.0)),
        (Flag::SeenOff, off.iter().any(|other| sighting.recurs_as(other))),
        (Flag::Injected, scan.planted.iter().any(|tone| tone.came_back_as(group, &scan.layout))),
    ];
    signs.into_iter().filter_map(|(flag, holds)| holds.then_some(flag)).collect()
}

fn shortfalls(survey: &Survey) -> Vec<Shortfall> {
    let scans = survey.scans.iter().zip(&survey.journals);
    let outcomes =
        scans.flat_map(|(scan, journal)| journal.outcomes.values().map(|o| (&scan.layout, o)));
    let short = outcomes.filter(|(_, outcome)| !outcome.searched || !outcome.cut_short.is_empty());
    let shortfalls = short.map(|(layout, outcome)| Shortfall {
        recording: layout.recording.name.clone(),
        polarisation: layout.stream(outcome.unit).polarisation,
        frequencies_hz: layout.own_band_hz(outcome.unit),
        times_s: layout.times_s(outcome.unit),
        kinds: if outcome.searched { outcome.cut_short.clone() } else { Kind::ALL.into() },
        reason: if outcome.searched { Reason::Crowded } else { Reason::NoNoise },
    });
    shortfalls.collect()
}
