//! What a campaign needs of one search folder, which is little enough to keep for thousands.

use std::collections::BTreeSet;

use super::algorithm::{Narrowband, Plan};
use super::inject::Recovery;
use super::listing::stack;
use super::merge::{Candidate, Catalogue, Event, Flag};
use crate::error::Result;
use crate::math::Span;
use crate::report::html::Html;
use crate::sky::Site;
use crate::survey::listing::{Row, Verdict};
use crate::survey::{Folder, Scan, Store};

/// One cadence, or one scan by itself.
pub struct Digest {
    pub scans: Vec<Scan>,
    /// The index of the first scan of the target.
    pub first_on: usize,
    /// The frequencies that the first scan of the target was searched at.
    pub band_hz: Span,
    /// The share of them that is neither masked nor blanked, in the best scan of the target.
    pub usable_share: f64,
    pub max_drift_hz_per_s: f64,
    /// The events that may be from the sky. A lone scan has one for each convincing candidate.
    pub leads: Vec<Lead>,
    /// How many other events there are, which an off scan has or a scan of the target lacks.
    pub dismissed: usize,
    /// Every tone of every scan, off scans too, but not those that were planted.
    pub tones: Vec<Tone>,
    /// The steps of its combs.
    pub combs_hz: Vec<f64>,
    /// The strength of the faintest tone at the fastest drift that would have been found.
    pub faintest_strength: Option<f64>,
    /// The planted lines that came back as clean events or, in a lone scan, as candidates.
    pub injection: Vec<Recovery>,
    /// A clause for each way in which the search is not whole.
    pub caveats: Vec<String>,
    pub is_finished: bool,
}

/// An event, and what its strongest candidate shows.
pub struct Lead {
    pub event: Event,
    pub strength: Option<f64>,
    pub comb_spacing_hz: Option<f64>,
}

/// A tone in one scan.
#[derive(Clone, Copy)]
pub struct Tone {
    /// In the middle of the scan.
    pub frequency_hz: f64,
    pub drift_hz_per_s: f32,
    pub drift_error_hz_per_s: f32,
    /// The tone's strength, or 0 if no track measured it.
    pub strength: f32,
    pub scan: u32,
}

/// Merges a folder's hits, on the current thread pool. `site` takes the place of the plan's.
fn merged<T>(folder: &Folder, site: Option<Site>, take: impl FnOnce(Catalogue) -> T) -> Result<T> {
    let store = Store::open([folder.clone()])?;
    let mut plan: Plan = store.plan::<Narrowband>(&mut Vec::new())?;
    plan.scope.site = site.or(plan.scope.site);
    Catalogue::new(&plan, &store).map(take)
}

impl Digest {
    pub fn of(folder: &Folder, site: Option<Site>) -> Result<Self> {
        merged(folder, site, Self::new)
    }

    fn new(mut catalogue: Catalogue) -> Self {
        let (plan, caveats) = (catalogue.plan, Verdict::of(&catalogue).caveats);
        let lead = |event: Event| {
            let best = event.scans.iter().filter_map(|visit| visit.candidate).min();
            let best = best.map(|rank| &catalogue.candidates[rank - 1]);
            Lead {
                strength: best.and_then(|candidate| candidate.strength),
                comb_spacing_hz: best.and_then(|candidate| candidate.comb_spacing_hz),
                event,
            }
        };
        let is_tone = |candidate: &&Candidate| {
            catalogue.emitters[candidate.scan][candidate.emitter].is_tone()
        };
        let convincing = catalogue.candidates.iter().filter(|candidate| candidate.is_convincing());
        let alone = || {
            convincing
                .filter(is_tone)
                .map(|candidate| Event::alone(&plan.scans, candidate))
                .collect()
        };
        let mut events: Vec<Event> = catalogue.events.take().unwrap_or_else(alone);
        events.retain(|event| !event.flags.contains(&Flag::Injected));
        let all = events.len();
        events.retain(Event::may_be_from_the_sky);

        let planted = catalogue
            .candidates
            .iter()
            .filter(|candidate| candidate.flags.contains(&Flag::Injected));
        let planted =
            BTreeSet::from_iter(planted.map(|candidate| (candidate.scan, candidate.emitter)));
        let mut tones = Vec::new();
        for (scan, emitters) in catalogue.emitters.iter().enumerate() {
            let middle_s = 0.5 * plan.scans[scan].observation.shape.length_s.unwrap_or(0.0);
            let real = emitters.iter().enumerate().filter(|&(number, emitter)| {
                emitter.is_tone()
                    && emitter.excess > catalogue.log_chance()
                    && !planted.contains(&(scan, number))
            });
            tones.extend(real.map(|(_, emitter)| Tone {
                frequency_hz: emitter.tangent().at(middle_s),
                drift_hz_per_s: emitter.tangent().drift_hz_per_s as f32,
                drift_error_hz_per_s: emitter.drift_error_hz_per_s() as f32,
                strength: emitter.track().map_or(0.0, |track| track.strength as f32),
                scan: scan as u32,
            }));
        }
        let heads =
            catalogue.candidates.iter().filter(|candidate| candidate.comb == Some(candidate.rank));
        let first = &plan.scans[plan.first_on()];
        let band_hz = first
            .observation
            .shape
            .band_hz
            .unwrap_or(plan.frequencies_hz)
            .within(plan.frequencies_hz);
        let usable_share = |scan: &Scan| {
            let blanked = catalogue
                .blanked
                .iter()
                .filter(|blanked| blanked.recording == scan.observation.name);
            let lost_hz =
                blanked.flat_map(|blanked| &blanked.frequencies_hz).chain(&plan.scope.masks);
            let lost_hz = Span::unite(lost_hz.copied())
                .into_iter()
                .map(|hz| hz.within(band_hz).width().max(0.0));
            1.0 - lost_hz.sum::<f64>() / band_hz.width()
        };
        Self {
            scans: plan.scans.clone(),
            first_on: plan.first_on(),
            band_hz,
            usable_share: plan
                .scans
                .iter()
                .filter(|scan| !scan.is_off)
                .map(usable_share)
                .fold(0.0, f64::max),
            max_drift_hz_per_s: plan.scope.max_drift_hz_per_s,
            dismissed: all - events.len(),
            leads: events.into_iter().map(lead).collect(),
            tones,
            combs_hz: heads.filter_map(|candidate| candidate.comb_spacing_hz).collect(),
            faintest_strength: catalogue.faintest_fast_strength.or(catalogue.faintest_strength),
            injection: catalogue
                .event_injection
                .take()
                .or(catalogue.injection.take())
                .unwrap_or_default(),
            caveats,
            is_finished: catalogue.missing.is_empty(),
        }
    }

    /// For a cadence's events of some ranks, the scans one below the other. A lone scan gives none.
    pub fn stacks(folder: &Folder, ranks: &[usize]) -> Result<Vec<Vec<Html>>> {
        merged(folder, None, |catalogue| {
            let of_rank = |&rank: &usize| {
                let event = catalogue.events.iter().flatten().find(|event| event.rank == rank);
                event.map(|event| stack(event, &catalogue)).unwrap_or_default()
            };
            ranks.iter().map(of_rank).collect()
        })
    }
}
