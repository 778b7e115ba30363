//! A campaign's own files: its JSON, its tables, its mask and its page.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::limits::Completeness;
use super::occupancy::Occupancy;
use super::sort::Group;
use super::summary::{CADENCES, Elsewhere, Listed, Searched, Summary};
use crate::error::Result;
use crate::narrowband::Digest;
use crate::report::axis::Axis;
use crate::report::html::{self, Cell, Html};
use crate::report::plot::Plot;
use crate::report::words::{NAMED, odds};
use crate::survey::listing::{Field, Flag, Table, section, words, write_csv};
use crate::survey::{Folder, Lists};
use crate::text::{general, spreadsheet_text};

/// The events whose scans are drawn.
const PANELS: usize = 12;
/// The files of a campaign, beside the folder of its searches.
pub const NAMES: [&str; 7] = [
    "campaign.json",
    "report.html",
    "events.csv",
    "targets.csv",
    "occupancy.csv",
    "completeness.csv",
    "crowded.txt",
];

/// A campaign's folder.
pub struct Output(Folder);

impl Output {
    /// Fails if the folder has a file that a campaign would replace, and did not write.
    pub fn reserve(folder: &Folder) -> Result<Self> {
        let output = Self(folder.clone());
        output.lists().reserve_names(NAMES)?;
        Ok(output)
    }

    fn lists(&self) -> Lists<'_> {
        Lists::recorded_in(&self.0, CADENCES)
    }

    /// The search folder of a cadence.
    pub fn folder_of(&self, group: &Group) -> Folder {
        Folder::new(self.0.path.join(CADENCES).join(&group.name))
    }

    /// Returns the page.
    pub fn write(&self, summary: &Summary) -> Result<String> {
        let page = self.page(summary)?;
        let json = serde_json::to_string_pretty(summary).expect("its keys are names") + "\n";
        let crowded = summary.occupancy.iter().flat_map(|band| &band.crowded_hz);
        let mask = crowded.map(|band_hz| format!("{:.0}:{:.0}\n", band_hz.low, band_hz.high));
        let contents = [
            json.into(),
            page.clone().into(),
            csv(&EVENTS, &summary.events),
            csv(&TARGETS, &summary.cadences),
            csv(&BANDS, &summary.occupancy),
            csv(&PLANTED, &summary.completeness),
            format!(
                "# The frequencies in Hz that have tones toward many targets, for --mask-file.\n{}",
                String::from_iter(mask)
            )
            .into(),
        ];
        let lists = Vec::from_iter(NAMES.map(String::from).into_iter().zip(contents));
        self.lists().write_named(&lists).map(|()| page)
    }

    fn page(&self, summary: &Summary) -> Result<String> {
        let worthy = summary.events.iter().filter(|event| event.deserves_a_look()).take(NAMED);
        let named =
            worthy.map(|listed| html::link(&anchor(listed), &label(listed), &one_line(listed)));
        let reach = summary.reach().into_iter().map(|sentence| html::paragraph(&sentence));
        let figures =
            html::columns(self.panels(&summary.events[..summary.events.len().min(PANELS)])?);
        let tables = [
            Table { figures, ..summary.table_of_events() },
            targets(&summary.cadences),
            bands(&summary.occupancy),
            table(
                "Planted lines that came back as clean events",
                "",
                &PLANTED,
                &summary.completeness,
            ),
            Table {
                title: "Left out",
                headings: vec!["File".into(), "Why".into()],
                rows: summary
                    .left_out
                    .iter()
                    .map(|left| vec![Cell::Words(left.file.clone()), Cell::Words(left.why.clone())])
                    .collect(),
                ..Table::default()
            },
        ];
        let opening =
            html::verdict(&summary.verdict, [html::items(named)].into_iter().chain(reach));
        let sections =
            [opening].into_iter().chain(tables.iter().filter_map(|table| section(table, NAMES[0])));
        Ok(html::page(
            "Campaign",
            &crate::text::counted(summary.cadences.len(), "search folder"),
            sections,
        ))
    }

    /// Each folder is merged once, however many of the events are its own.
    fn panels(&self, events: &[Listed]) -> Result<Vec<Html>> {
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        events.iter().for_each(|listed| by_folder.entry(&listed.folder).or_default().push(listed));
        let of_folder = |(folder, events): (&String, Vec<&Listed>)| {
            let ranks = Vec::from_iter(events.iter().map(|listed| listed.cadence_rank));
            let stacks = Digest::stacks(&Folder::new(self.0.path.join(folder)), &ranks)?;
            Ok(Vec::from_iter(
                events.iter().zip(stacks).map(|(e, stack)| (e.event.rank, Self::panel(e, stack))),
            ))
        };
        let panels: Vec<_> = by_folder.into_par_iter().map(of_folder).collect::<Result<_>>()?;
        Ok(BTreeMap::from_iter(panels.into_iter().flatten()).into_values().collect())
    }

    fn panel(listed: &Listed, stack: Vec<Html>) -> Html {
        let report = |folder: &str, label: &str, text: &str| {
            html::link_to_file(&format!("{folder}/report.html"), label, text)
        };
        let elsewhere =
            |Elsewhere { target, folder, recording, frequency_hz, chance }: &Elsewhere,
             what: &str| {
                let chance = chance.map(|chance| {
                    format!(
                        " A signal from the sky matches as well {}% of the time.",
                        general(100.0 * chance, 2)
                    )
                });
                report(
                    folder,
                    target,
                    &format!(
                        "{what}, in {recording} at {frequency_hz:.0} Hz.{}",
                        chance.unwrap_or_default()
                    ),
                )
            };
        let links = [report(
            &listed.folder,
            &listed.target,
            &format!("has it as No. {}.", listed.cadence_rank),
        )]
        .into_iter()
        .chain(listed.visits.iter().map(|visit| elsewhere(visit, "had it on another visit")))
        .chain(listed.twin.iter().map(|twin| elsewhere(twin, "has its like")));
        let flags = listed
            .event
            .flags
            .iter()
            .map(|flag| html::paragraph(&format!("{}: {}", flag.name(), flag.meaning())));
        let blocks = [html::paragraph(&one_line(listed)), html::items(links)]
            .into_iter()
            .chain(flags)
            .chain(stack);
        html::panel(&anchor(listed), &label(listed), blocks)
    }
}

fn anchor(listed: &Listed) -> String {
    format!("event-{}", listed.event.rank)
}

fn label(listed: &Listed) -> String {
    format!("Event {}", listed.event.rank)
}

fn one_line(Listed { event, target, .. }: &Listed) -> String {
    format!(
        "Toward {target}, at {:.2} Hz, drifting by {:+.4} Hz/s: {}; {}.",
        event.frequency_hz,
        event.drift_hz_per_s,
        event.explanation(),
        odds(event.significance)
    )
}

/// To four digits, or nothing if it is not known.
fn known(value: Option<f64>) -> String {
    words(value.map(|value| general(value, 4)))
}

const EVENTS: [Field<Listed>; 13] = [
    ("rank", |e| e.event.rank.to_string()),
    ("target", |e| spreadsheet_text(&e.target)),
    ("verdict", |e| <&str>::from(e.event.verdict).into()),
    ("flags", |e| e.event.flag_words()),
    ("significance", |e| format!("{:.2}", e.event.significance)),
    ("frequency_hz", |e| format!("{:.3}", e.event.frequency_hz)),
    ("drift_hz_per_s", |e| format!("{:.5}", e.event.drift_hz_per_s)),
    ("barycentric_frequency_hz", |e| e.event.barycentric.frequency_text()),
    ("barycentric_drift_hz_per_s", |e| e.event.barycentric.drift_text()),
    ("visits", |e| (1 + e.visits.len()).to_string()),
    ("twin_target", |e| words(e.twin.as_ref().map(|twin| spreadsheet_text(&twin.target)))),
    ("folder", |e| e.folder.clone()),
    ("cadence_rank", |e| e.cadence_rank.to_string()),
];

const TARGETS: [Field<Searched>; 15] = [
    ("target", |c| spreadsheet_text(&c.target)),
    ("start_time", |c| words(&c.start_time)),
    ("scans", |c| c.scans.len().to_string()),
    ("low_mhz", |c| format!("{:.6}", c.band_hz.low / 1e6)),
    ("high_mhz", |c| format!("{:.6}", c.band_hz.high / 1e6)),
    ("events", |c| c.events.to_string()),
    ("max_drift_hz_per_s", |c| c.limit.max_drift_hz_per_s.to_string()),
    ("usable_share", |c| general(c.limit.usable_share, 3)),
    ("faintest_strength", |c| known(c.limit.faintest_strength)),
    ("completeness", |c| known(c.limit.completeness)),
    ("flux_w_per_m2", |c| known(c.limit.flux_w_per_m2)),
    ("distance_pc", |c| known(c.limit.distance_pc)),
    ("eirp_w", |c| known(c.limit.eirp_w)),
    ("folder", |c| c.folder.clone()),
    ("caveats", |c| c.caveats.join("; ")),
];

const BANDS: [Field<Occupancy>; 6] = [
    ("low_mhz", |b| format!("{:.6}", b.band_hz.low / 1e6)),
    ("high_mhz", |b| format!("{:.6}", b.band_hz.high / 1e6)),
    ("cadences", |b| b.cadences.to_string()),
    ("tones", |b| b.tones.to_string()),
    ("occupied_share", |b| general(b.occupied_share, 3)),
    ("crowded_share", |b| {
        general(b.crowded_hz.iter().fold(0.0, |sum, hz| sum + hz.width()) / b.band_hz.width(), 3)
    }),
];

const PLANTED: [Field<Completeness>; 6] = [
    ("band_mhz", |c| c.band_mhz.clone()),
    ("strength", |c| c.cell.strength.to_string()),
    ("drift_hz_per_s", |c| c.cell.drift_hz_per_s.to_string()),
    ("width_hz", |c| c.cell.width_hz.to_string()),
    ("planted", |c| c.cell.planted.to_string()),
    ("recovered", |c| c.cell.recovered.to_string()),
];

fn csv<R>(fields: &[Field<R>], rows: &[R]) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_csv(fields, rows, &mut bytes).expect("memory takes any table");
    bytes
}

/// A CSV file's table, for the page.
fn table<R>(title: &'static str, note: &str, fields: &[Field<R>], rows: &[R]) -> Table {
    Table {
        title,
        note: note.into(),
        headings: fields.iter().map(|(name, _)| (*name).into()).collect(),
        rows: rows
            .iter()
            .map(|row| fields.iter().map(|(_, text)| Cell::Text(text(row))).collect())
            .collect(),
        ..Table::default()
    }
}

fn targets(cadences: &[Searched]) -> Table {
    let note = "The limits are those of a tone at the fastest drift. A flux needs --sefd, and an EIRP --targets too.";
    table("Targets", note, &TARGETS, cadences)
}

fn bands(bands: &[Occupancy]) -> Table {
    let plot = |band: &Occupancy| {
        let points =
            Vec::from_iter(band.shares.iter().map(|[hz, share]| [hz / 1e6, 100.0 * share]));
        Plot::new(
            Axis::new("Frequency (MHz)", band.band_hz.low / 1e6, band.band_hz.high / 1e6),
            Axis::new("Targets (%)", 0.0, 105.0),
        )
        .model(&points)
        .figure("The most targets that have a tone within one kHz.")
    };
    let note = "The share of the bins of 1 kHz in which a cadence has a tone, and the share that crowded.txt masks.";
    Table {
        figures: html::columns(bands.iter().take(PANELS).map(plot)),
        ..table("Occupancy", note, &BANDS, bands)
    }
}

impl Summary {
    pub fn table_of_events(&self) -> Table {
        let row = |listed: &Listed| {
            vec![
                Cell::Number(listed.event.rank as f64, 0),
                Cell::Text(listed.target.clone()),
                Cell::Number(listed.event.significance, 1),
                Cell::Words(listed.event.flag_words()),
                Cell::Number(listed.event.frequency_hz, 2),
                Cell::Number(listed.event.drift_hz_per_s, 4),
                Cell::Number(1.0 + listed.visits.len() as f64, 0),
                Cell::Text(<&str>::from(listed.event.verdict).into()),
                Cell::Text(words(listed.twin.as_ref().map(|twin| &twin.target))),
            ]
        };
        let headings = [
            "Event",
            "Target",
            "Significance",
            "Flags",
            "Frequency (Hz)",
            "Drift (Hz/s)",
            "Visits",
            "Verdict",
            "Also toward",
        ];
        Table {
            title: "Events",
            note:
                "These are the events that their own cadence could not dismiss, with its verdict."
                    .into(),
            headings: headings.map(String::from).into(),
            rows: self.events.iter().map(row).collect(),
            ..Table::default()
        }
    }
}
