//! Judging the search folders of a campaign together. It reads their hits, and no recording.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use super::across::{FALSE_FLAGS, Tones, Twin};
use super::cadence::Cadence;
use super::folders;
use super::limits::{self, Completeness, Distances, Limit, most_transmitting};
use super::occupancy::{Occupancy, occupancy};
use super::sort::{Group, LeftOut};
use super::visits::are_one_line;
use crate::compute::stop;
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::narrowband::{Digest, Event, Flag, Lead, Scope};
use crate::recording::Origin;
use crate::text::{counted, general};

const FORMAT_VERSION: u32 = 1;
/// The folder that holds a campaign's search folders.
pub const CADENCES: &str = "cadences";

/// The fields are those of `campaign.json`.
#[derive(Serialize)]
pub struct Summary {
    format_version: u32,
    waterhole_version: &'static str,
    pub verdict: String,
    pub caveats: Vec<String>,
    pub cadences: Vec<Searched>,
    pub left_out: Vec<LeftOut>,
    /// Those that no cadence dismissed by itself, best first.
    pub events: Vec<Listed>,
    pub dismissed_events: usize,
    /// The most that the chance is of flagging a signal from the sky as `other_target`.
    pub false_flag_chance: f64,
    pub occupancy: Vec<Occupancy>,
    pub completeness: Vec<Completeness>,
    pub transmitters: Option<Transmitters>,
}

/// One search folder.
#[derive(Serialize)]
pub struct Searched {
    pub target: String,
    /// From the campaign's own.
    pub folder: String,
    /// The names of the recordings, in the order observed.
    pub scans: Vec<String>,
    pub start_time: Option<String>,
    pub band_hz: Span,
    /// Its events that have no flag.
    pub events: usize,
    #[serde(flatten)]
    pub limit: Limit,
    pub caveats: Vec<String>,
    #[serde(skip)]
    star: usize,
}

/// An event, as the whole campaign sees it.
#[derive(Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub event: Event,
    pub target: String,
    pub folder: String,
    /// Its rank among the events of that folder.
    pub cadence_rank: usize,
    /// Where the same signal was seen elsewhere on the sky.
    pub twin: Option<Elsewhere>,
    /// The same line toward the same target, on other visits.
    pub visits: Vec<Elsewhere>,
    #[serde(skip)]
    cadence: usize,
}

/// A signal in another search folder.
#[derive(Serialize)]
pub struct Elsewhere {
    pub target: String,
    pub folder: String,
    pub recording: String,
    pub frequency_hz: f64,
    /// That a signal from the sky would match as well.
    pub chance: Option<f64>,
}

/// The most stars that can have a transmitter of some power, if that is always on.
#[derive(Serialize)]
pub struct Transmitters {
    pub stars: usize,
    pub eirp_w: f64,
    pub max_drift_hz_per_s: f64,
    pub most_share: f64,
    /// The share of such signals that the search keeps. Unless it `is_measured`, it is that of the usable band.
    pub completeness: f64,
    pub is_measured: bool,
}

impl Listed {
    pub fn deserves_a_look(&self) -> bool {
        self.event.flags.is_empty()
    }
}

impl Summary {
    /// Sums up all the search folders in a campaign's folder, on the current thread pool. `latest` are
    /// those that have just been sorted.
    pub fn new(
        folder: &Path,
        latest: &[Group],
        mut left_out: Vec<LeftOut>,
        scope: &Scope,
        distances: &Distances,
    ) -> Result<Self> {
        let mut cadences = folders::read(&folder.join(CADENCES), latest, scope.site, &mut left_out);
        stop::check()?;
        if cadences.is_empty() {
            let why = left_out
                .first()
                .map_or(String::new(), |first| format!(". {}: {}", first.file, first.why));
            return Err(ErrorKind::Input
                .because(format_args!("nothing has been searched here{why}"))
                .in_file(folder));
        }
        let (mut tones, mut leads) = (Vec::new(), Vec::new());
        for (number, cadence) in cadences.iter_mut().enumerate() {
            tones.extend(
                std::mem::take(&mut cadence.digest.tones)
                    .into_iter()
                    .map(|tone| (tone, number as u32)),
            );
            leads.extend(
                std::mem::take(&mut cadence.digest.leads).into_iter().map(|lead| (number, lead)),
            );
        }
        let tones = Tones::new(&cadences, tones);
        let judge = |(number, lead)| judge(&cadences, &tones, number, lead);
        let mut events: Vec<Listed> = leads.into_par_iter().map(judge).collect();
        rank(&mut events);
        join_visits(&mut events, &cadences);
        rank(&mut events);

        let completeness = limits::completeness(&cadences);
        let mut searched = Vec::from_iter(cadences.iter().map(|cadence| {
            Searched {
                target: cadence.target().target_or_name().into(),
                folder: place(cadence),
                scans: cadence
                    .digest
                    .scans
                    .iter()
                    .map(|scan| scan.observation.name.clone())
                    .collect(),
                start_time: Some(cadence.digest.scans[0].observation.start_time)
                    .filter(|start| start.origin != Origin::Assumed)
                    .map(|start| start.value.to_string()),
                band_hz: cadence.digest.band_hz,
                events: 0,
                limit: Limit::of(cadence, &completeness, scope.sefd_jy, distances),
                caveats: cadence.digest.caveats.clone(),
                star: cadence.star,
            }
        }));
        events
            .iter()
            .filter(|event| event.deserves_a_look())
            .for_each(|event| searched[event.cadence].events += 1);
        let (verdict, caveats) = verdict(&cadences, &events, &left_out);
        Ok(Self {
            format_version: FORMAT_VERSION,
            waterhole_version: env!("CARGO_PKG_VERSION"),
            verdict,
            caveats,
            transmitters: transmitters(&searched),
            cadences: searched,
            left_out,
            events,
            dismissed_events: cadences.iter().map(|cadence| cadence.digest.dismissed).sum(),
            false_flag_chance: FALSE_FLAGS,
            occupancy: occupancy(&cadences, tones.all()),
            completeness,
        })
    }

    /// What was searched, and what that rules out, in sentences.
    pub fn reach(&self) -> Vec<String> {
        let targets = BTreeSet::from_iter(self.cadences.iter().map(|cadence| cadence.star)).len();
        let flagged = self.events.iter().filter(|event| event.twin.is_some()).count();
        let searched = format!(
            "Searched: {} toward {}. Their own scans dismissed {}, and other targets or beams {flagged} more. The \
             chance that other targets flag a signal from the sky is under {}%.",
            counted(self.cadences.iter().map(|cadence| cadence.scans.len()).sum(), "scan"),
            counted(targets, "target"),
            counted(self.dismissed_events, "event"),
            general(100.0 * self.false_flag_chance, 2),
        );
        let limit = self.transmitters.as_ref().map(|limit| {
            let kept = match limit.is_measured {
                true => "of such signals came through the search",
                false => "of the band was usable, and the search is taken to be complete there: --inject measures that in cadences",
            };
            format!(
                "Of stars like the {} that showed nothing, under {}% have a transmitter of {} W or more that is always \
                 on in the band searched and drifts by under {} Hz/s, at 95% confidence. {:.0}% {kept}.",
                limit.stars,
                general(100.0 * limit.most_share, 3),
                general(limit.eirp_w, 2),
                limit.max_drift_hz_per_s,
                100.0 * limit.completeness,
            )
        });
        let unplaced = self
            .cadences
            .iter()
            .filter(|c| c.limit.flux_w_per_m2.is_some() && c.limit.distance_pc.is_none());
        let unplaced = BTreeSet::from_iter(unplaced.map(|cadence| cadence.star)).len();
        let unplaced = (unplaced > 0).then(|| {
            format!("--targets gives no distance for {}, so no EIRP.", counted(unplaced, "target"))
        });
        [searched].into_iter().chain(limit).chain(unplaced).collect()
    }
}

fn place(cadence: &Cadence) -> String {
    format!("{CADENCES}/{}", cadence.name)
}

fn judge(cadences: &[Cadence], tones: &Tones, number: usize, lead: Lead) -> Listed {
    let in_beam = tones.in_other_beam(number, &lead).map(|twin| (Flag::OtherBeam, twin));
    let twin =
        in_beam.or_else(|| Some((Flag::OtherTarget, tones.toward_other_target(number, &lead)?)));
    let (cadence, mut event) = (&cadences[number], lead.event);
    event.flags.extend(twin.map(|(flag, _)| flag));
    Listed {
        target: cadence.target().target_or_name().into(),
        folder: place(cadence),
        cadence_rank: event.rank,
        twin: twin.map(|(_, twin)| elsewhere(cadences, twin)),
        visits: Vec::new(),
        cadence: number,
        event,
    }
}

fn elsewhere(
    cadences: &[Cadence],
    Twin { cadence, scan, frequency_hz, chance }: Twin,
) -> Elsewhere {
    let scan = &cadences[cadence].digest.scans[scan].observation;
    let (target, recording) = (scan.target_or_name().into(), scan.name.clone());
    Elsewhere { target, folder: place(&cadences[cadence]), recording, frequency_hz, chance }
}

/// Those with no flag come first, and among them the clean, and then those that were seen on most visits.
fn rank(events: &mut [Listed]) {
    events.sort_by(|a, b| {
        let [first, second] = [a, b]
            .map(|e| (!e.deserves_a_look(), e.event.verdict, std::cmp::Reverse(e.visits.len())));
        first.cmp(&second).then(b.event.significance.total_cmp(&a.event.significance))
    });
    events.iter_mut().zip(1..).for_each(|(listed, rank)| listed.event.rank = rank);
}

/// Lists each unflagged event under the best one of the same line and target. The events are ranked.
fn join_visits(events: &mut Vec<Listed>, cadences: &[Cadence]) {
    let mut kept: Vec<Listed> = Vec::new();
    // The events that may take others, under the whole MHz of their line.
    let mut heads = BTreeMap::<i64, Vec<usize>>::new();
    for later in std::mem::take(events) {
        if let Some(hz) =
            later.event.barycentric.barycentric_frequency_hz.filter(|_| later.deserves_a_look())
        {
            let (cadence, mhz) = (&cadences[later.cadence], (hz / 1e6) as i64);
            let is_it = |head: &Listed| {
                are_one_line(&head.event, &later.event)
                    && cadence.star == cadences[head.cadence].star
                    && !cadence.target().is_simultaneous_with(cadences[head.cadence].target())
                    && head.visits.iter().all(|visit| visit.folder != later.folder)
            };
            if let Some(&head) = heads
                .range(mhz - 1..=mhz + 1)
                .flat_map(|(_, heads)| heads)
                .find(|&&n| is_it(&kept[n]))
            {
                let (scan, frequency_hz) = (cadence.digest.first_on, later.event.frequency_hz);
                kept[head].visits.push(elsewhere(
                    cadences,
                    Twin { cadence: later.cadence, scan, frequency_hz, chance: None },
                ));
                continue;
            }
            heads.entry(mhz).or_default().push(kept.len());
        }
        kept.push(later);
    }
    *events = kept;
}

/// The limit that holds for every star that has a distance, and showed nothing in any finished search.
fn transmitters(searched: &[Searched]) -> Option<Transmitters> {
    let suspects = BTreeSet::from_iter(
        searched.iter().filter(|cadence| cadence.events > 0).map(|cadence| cadence.star),
    );
    let quiet = searched
        .iter()
        .filter(|cadence| cadence.limit.eirp_w.is_some() && !suspects.contains(&cadence.star));
    let stars = BTreeSet::from_iter(quiet.clone().map(|cadence| cadence.star)).len();
    let limits = Vec::from_iter(quiet.map(|cadence| cadence.limit));
    let eirp_w = limits.iter().filter_map(|limit| limit.eirp_w).reduce(f64::max)?;
    let kept = limits.iter().map(|limit| limit.completeness.unwrap_or(limit.usable_share));
    let completeness = kept.sum::<f64>() / limits.len() as f64;
    Some(Transmitters {
        stars,
        eirp_w,
        max_drift_hz_per_s: limits
            .iter()
            .map(|limit| limit.max_drift_hz_per_s)
            .fold(f64::MAX, f64::min),
        most_share: most_transmitting(stars, completeness),
        completeness,
        is_measured: limits.iter().all(|limit| limit.completeness.is_some()),
    })
}

/// The headline, and a clause for each way in which the campaign is not whole.
fn verdict(cadences: &[Cadence], events: &[Listed], left_out: &[LeftOut]) -> (String, Vec<String>) {
    let worthy = events.iter().filter(|event| event.deserves_a_look());
    let clean = worthy.clone().filter(|listed| listed.event.clean).count();
    let mut answer = match clean {
        0 => "No event is clean and has no flag.".to_owned(),
        1 => {
            "One event deserves a second look: it is in every scan of its target, and nowhere else."
                .into()
        }
        _ => format!(
            "{clean} events deserve a second look: each is in every scan of its target, and nowhere else."
        ),
    };
    if worthy.clone().count() > clean {
        answer += &format!(" {} could not be decided.", counted(worthy.count() - clean, "event"));
    }
    let flagged =
        events.iter().filter(|listed| listed.event.clean && !listed.deserves_a_look()).count();
    if flagged > 0 {
        answer += &format!(" A flag sets aside {} of a cadence.", counted(flagged, "clean event"));
    }
    let count = |holds: fn(&Digest) -> bool| {
        cadences.iter().filter(|cadence| holds(&cadence.digest)).count()
    };
    let clauses = [
        (count(|digest| !digest.is_finished), "search folder", "not finished"),
        (
            count(|digest| digest.is_finished && !digest.caveats.is_empty()),
            "search folder",
            "with caveats",
        ),
        (left_out.len(), "file", "left out"),
    ];
    let clauses = clauses.into_iter().filter(|clause| clause.0 > 0);
    let caveats = Vec::from_iter(
        clauses.map(|(count, noun, words)| format!("{} {words}", counted(count, noun))),
    );
    if !caveats.is_empty() {
        answer += &format!(
            " But there {} {}.",
            if caveats.len() == 1 && caveats[0].starts_with("1 ") { "is" } else { "are" },
            caveats.join(", and ")
        );
    }
    (answer, caveats)
}
