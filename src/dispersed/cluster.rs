//! Clustering: from a screen's flags to one candidate for each pulse.
//!
//! A boxcar's *track* is its curve through time and frequency. A bright pulse passes the threshold in a million
//! boxcar matched filters, at every DM whose track crosses its own. So boxcars are taken by falling S/N. Each that
//! is accepted *explains* some of the excess of those that it crosses, and a later boxcar is accepted only if it
//! passes without that part. Most flags fail this even at their upper bound, and are never confirmed. Boxcars are
//! accepted in the order of their exact sums, so every screen gives the same list.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BinaryHeap, HashSet};
use std::sync::Mutex;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::band::lag;
use super::exact::Prepared;
use super::plan::BOXCAR_REACH;
use super::screen::{Flag, screen};
use crate::compute::device::Device;
use crate::error::Result;
use crate::math::Span;
use crate::rfi::excision::series::Spread;

/// The most candidates from one piece.
pub const MOST_PULSES: usize = 1000;
/// The most flags that wait at a time. If there are more, the piece is screened again for the rest.
const MOST_FLAGS: usize = 1 << 21;
/// The share of a pulse's excess that may come again as an echo. Cutting a band into rows wraps up to
/// 1/(32π)² ≈ 10⁻⁴ of a pulse round to the far end of a block, past its margin of 32 bins. Twice that is allowed.
const ECHO_SHARE: f64 = 2e-4;
/// An echo lies within so many bins of its pulse.
const ECHO_BINS: f64 = 2048.0;
/// A quarter of the band measures a DM less well, so its boxcars rank as if they had this share of their
/// S/N. A burst that fills just a quarter has twice the S/N there that it has in the whole band, so the quarter
/// wins. A burst that fills half the band has the same S/N in both, so the whole band wins.
const QUARTER_RANK: f64 = 0.8;

/// The track of a boxcar through the band, and what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Track {
    /// When its middle passes the top of the band.
    pub time_s: f64,
    pub dm: f64,
    pub width_s: f64,
    /// The length of the bins in which it was found.
    pub bin_s: f64,
    /// The power over the noise's mean, in units of one sample's noise.
    pub excess: f64,
    /// The excess over the deviation of white noise.
    pub raw_snr: f64,
    /// The quarter of the band in which it was found, unless that was the whole band.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub band_hz: Option<Span>,
}

impl Track {
    /// The time that it takes to cross its own band for each unit of DM, given that of the whole band.
    fn own_sweep_s(&self, sweep_s: f64) -> f64 {
        self.band_hz.map_or(sweep_s, |band| lag(band.low, band.high))
    }

    /// Whether the pulse crosses its band in under two of its widths. Its S/N at DM 0 is then over 0.6 of
    /// the best, and noise or the shape of interference can make up the difference.
    pub fn is_undispersed(&self, sweep_s: f64) -> bool {
        self.dm.abs() * self.own_sweep_s(sweep_s) < 2.0 * self.width_s
    }

    /// The most that this pulse, of a measured `snr`, adds to the excess of another boxcar.
    ///
    /// Where two tracks cross, they share about (w₁ + w₂)/slant of the band, the slant being the difference
    /// of their sweeps. A pulse's spectrum is uneven, so 8 times that is allowed, and at most twice its excess.
    pub fn explains(&self, snr: f64, other: &Self, sweep_s: f64) -> f64 {
        let slant = (other.dm - self.dm) * self.own_sweep_s(sweep_s);
        let widths = self.width_s + other.width_s;
        // The filters ring, and the rings of a brighter pulse stand out of the noise for longer.
        let reach = widths / 2.0 + (2.0 + snr.sqrt()) * self.bin_s.max(other.bin_s);
        let gap_s = self.gap_s(other, sweep_s);
        let direct =
            if gap_s <= reach { 8.0 * widths / slant.abs().max(4.0 * widths) } else { 0.0 };
        let echo = if gap_s <= ECHO_BINS * other.bin_s { ECHO_SHARE } else { 0.0 };
        self.excess * direct.max(echo)
    }

    /// The least time between the middles of two tracks, anywhere in the band.
    fn gap_s(&self, other: &Self, sweep_s: f64) -> f64 {
        let at_top = other.time_s - self.time_s;
        let at_bottom = at_top + (other.dm - self.dm) * sweep_s;
        at_top.min(at_bottom).max(-at_top.max(at_bottom)).max(0.0)
    }

    /// The number n of powers in the boxcar, from excess = raw S/N · √n.
    fn terms(&self) -> f64 {
        (self.excess / self.raw_snr).powi(2)
    }
}

/// One boxcar that has been accepted.
#[derive(Clone, Copy)]
pub struct Accepted {
    pub flag: Flag,
    pub track: Track,
    /// The red-noise factor: how many times wider than in white noise the series spreads around the boxcar.
    pub red_noise: f64,
    /// How much less excess the boxcar could have had, and still passed.
    pub spare: f64,
}

impl Accepted {
    /// Whether this boxcar is only a spike in the self-noise of a wider pulse.
    ///
    /// A natural pulse is itself noise, so a narrow boxcar within it can have the higher raw S/N. Such a *speckle*
    /// does not pass once its threshold is scaled up to the power within the wider pulse.
    fn is_speckle_of(&self, Self { track: wider, .. }: &Self, sweep_s: f64) -> bool {
        let Self { track, spare, .. } = self;
        let rise = wider.excess / wider.terms();
        wider.width_s > track.width_s
            && wider.gap_s(track, sweep_s) <= wider.width_s
            && *spare < rise * (track.terms() + track.excess - spare)
    }
}

/// A flag, or one boxcar that has been confirmed.
#[derive(Clone, Copy)]
struct Entry {
    flag: Flag,
    raw_snr: f64,
    /// The key of the queue: the raw S/N, lowered for a quarter of the band.
    rank: f64,
    /// The red-noise factor. `None` marks a flag that has not been confirmed yet.
    red_noise: Option<f64>,
}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        let tie = |Self { flag, red_noise, .. }: &Self| {
            Reverse((red_noise.is_some(), flag.octave, flag.trial, flag.first, flag.width))
        };
        self.rank.total_cmp(&other.rank).then_with(|| tie(self).cmp(&tie(other)))
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Entry {}

/// The pulses of a piece, about by falling raw S/N, up to [`MOST_PULSES`]. With them comes whether there were so
/// many blips that the quarters of the band were given up.
pub fn pulses(prepared: &Prepared, device: &Device) -> Result<(Vec<Accepted>, bool)> {
    pulses_with_room(prepared, device, MOST_FLAGS)
}

pub(super) fn pulses_with_room(
    prepared: &Prepared,
    device: &Device,
    room: usize,
) -> Result<(Vec<Accepted>, bool)> {
    let sweep_s = prepared.plan.band.sweep_s();
    let mut clusters = Clusters {
        prepared,
        sweep_s,
        accepted: Vec::new(),
        blips: Vec::new(),
        confirmed: HashSet::new(),
    };
    let mut queue = BinaryHeap::new();
    let mut ceiling = None;
    loop {
        let (flags, floor) = clusters.flags(device, ceiling, room)?;
        queue.extend(flags);
        clusters.work_off(&mut queue, floor);
        let is_full_of_blips = clusters.is_full_of_blips();
        if clusters.accepted.len() == MOST_PULSES {
            return Ok((clusters.accepted, is_full_of_blips));
        }
        if floor.is_none() {
            let all = clusters.accepted;
            let is_own =
                |one: &&Accepted| !all.iter().any(|other| one.is_speckle_of(other, sweep_s));
            return Ok((all.iter().filter(is_own).copied().collect(), is_full_of_blips));
        }
        ceiling = floor;
    }
}

struct Clusters<'a> {
    prepared: &'a Prepared<'a>,
    sweep_s: f64,
    accepted: Vec<Accepted>,
    /// What was accepted in a quarter of the band, but does not sweep through it. That is interference,
    /// or a pulse that the whole band shows better. It is not listed, and explains only other quarters.
    blips: Vec<Accepted>,
    /// The tiles whose boxcars have been summed: see [`Self::site`].
    confirmed: HashSet<(u16, usize, u32)>,
}

impl Clusters<'_> {
    /// The best flags from `ceiling` down, and the best that there was no room for.
    fn flags(
        &self,
        device: &Device,
        ceiling: Option<Entry>,
        room: usize,
    ) -> Result<(Vec<Entry>, Option<Entry>)> {
        let gathered = Mutex::new((Vec::new(), None));
        screen(self.prepared, device, &|flags| {
            let entries = flags.iter().map(|&flag| self.entry(flag, None));
            let is_new = |entry: &Entry| ceiling.is_none_or(|ceiling| *entry <= ceiling);
            let entries =
                Vec::from_iter(entries.filter(|entry| is_new(entry) && self.may_pass(entry)));
            if !entries.is_empty() {
                let (kept, floor) = &mut *gathered.lock().expect("gathering does not panic");
                kept.extend(entries.into_iter().filter(|&entry| Some(entry) > *floor));
                if kept.len() > room {
                    *floor =
                        Some(*kept.select_nth_unstable_by_key(room / 2, |&entry| Reverse(entry)).1);
                    kept.truncate(room / 2);
                }
            }
        })?;
        Ok(gathered.into_inner().expect("gathering does not panic"))
    }

    /// Takes the entries over `floor` from the queue.
    fn work_off(&mut self, queue: &mut BinaryHeap<Entry>, floor: Option<Entry>) {
        // Confirming early changes nothing but the cost. Many flags at once are cheaper for each,
        // but a pulse that is about to be accepted would have explained them.
        let mut at_once = 1;
        let mut flags = Vec::new();
        while self.accepted.len() < MOST_PULSES {
            let head = queue.peek().copied().filter(|&head| Some(head) > floor);
            let is_flag = head.is_some_and(|head| head.red_noise.is_none());
            if !flags.is_empty() && (!is_flag || flags.len() == at_once) {
                queue.extend(self.confirm(&std::mem::take(&mut flags)));
                at_once = (2 * at_once).min(4096);
                continue;
            }
            let Some(head) = head else { return };
            queue.pop();
            match head.red_noise {
                _ if !self.may_pass(&head) => {}
                None => {
                    self.confirmed.insert(self.site(&head.flag));
                    flags.push(head.flag);
                }
                Some(red_noise) => {
                    let track = self.track(&head, head.flag.first);
                    let spare = self.spare(&head);
                    let is_blip = track.band_hz.is_some() && track.is_undispersed(self.sweep_s);
                    let list = if is_blip { &mut self.blips } else { &mut self.accepted };
                    list.push(Accepted { flag: head.flag, track, red_noise, spare });
                    at_once = at_once.div_ceil(4);
                }
            }
        }
    }

    /// The octave, the first bin of the tile, and the trial.
    fn site(&self, flag: &Flag) -> (u16, usize, u32) {
        let octave = &self.prepared.plan.octaves[usize::from(flag.octave)];
        (flag.octave, self.prepared.tile(octave, flag.first as usize).start, flag.trial)
    }

    /// Every boxcar that passes in the tiles of some flags.
    fn confirm(&self, flags: &[Flag]) -> Vec<Entry> {
        let mut tiles: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (octave, first, trial) in flags.iter().map(|flag| self.site(flag)) {
            tiles.entry((octave, first)).or_default().push(trial as usize);
        }
        let confirm_tile = |((number, first), mut trials): ((u16, usize), Vec<usize>)| {
            let octave = &self.prepared.plan.octaves[usize::from(number)];
            let tile = self.prepared.tile(octave, first);
            let bins = first as i64..(tile.end + BOXCAR_REACH) as i64;
            trials.sort_unstable();
            self.prepared.with_rows(number.into(), &trials, &bins, |rows, trial| {
                let series = self.prepared.series(octave, rows, trial, &bins);
                let red_noise =
                    red_noise_of(&series[..tile.len()], self.prepared.noises[usize::from(number)]);
                let mut entries = Vec::new();
                for (&width, need) in
                    octave.widths.iter().zip(&self.prepared.thresholds[usize::from(number)])
                {
                    for (bin, window) in (first as u32..).zip(series.windows(BOXCAR_REACH + 1)) {
                        let excess: f32 = window[..width].iter().sum();
                        if f64::from(excess) >= need * red_noise {
                            let flag = Flag {
                                octave: number,
                                width: width as u8,
                                trial: trial as u32,
                                first: bin,
                                last: bin,
                                excess,
                            };
                            entries.push(self.entry(flag, Some(red_noise)));
                        }
                    }
                }
                entries.retain(|entry| self.may_pass(entry));
                entries
            })
        };
        tiles.into_par_iter().flat_map_iter(confirm_tile).flatten_iter().collect()
    }

    fn entry(&self, flag: Flag, red_noise: Option<f64>) -> Entry {
        let noise = self.prepared.noises[usize::from(flag.octave)];
        let raw_snr = f64::from(flag.excess) / (f64::from(flag.width) * noise).sqrt();
        let rank = if self.is_quarter(&flag) { QUARTER_RANK * raw_snr } else { raw_snr };
        Entry { flag, raw_snr, rank, red_noise }
    }

    fn is_quarter(&self, flag: &Flag) -> bool {
        self.prepared.plan.octaves[usize::from(flag.octave)].quarter_of.is_some()
    }

    fn track(&self, entry: &Entry, bin: u32) -> Track {
        let Flag { octave, width, trial, excess, .. } = entry.flag;
        let plan = self.prepared.plan;
        let octave = &plan.octaves[usize::from(octave)];
        Track {
            time_s: plan.time_s(octave, trial as usize, bin as usize, width.into()),
            dm: octave.dm(trial as usize),
            width_s: f64::from(width) * octave.bin_s,
            bin_s: octave.bin_s,
            excess: excess.into(),
            raw_snr: entry.raw_snr,
            band_hz: octave.quarter_of.map(|_| plan.band_hz(octave)),
        }
    }

    /// An entry's excess, less its threshold and less what the accepted pulses explain. A flag holds several
    /// boxcars, and loses only what is explained in all of them.
    fn spare(&self, entry: &Entry) -> f64 {
        let Flag { octave, width, first, last, excess, .. } = entry.flag;
        let widths = self.prepared.plan.octaves[usize::from(octave)].widths;
        let place = widths.partition_point(|&other| other < usize::from(width));
        let need =
            self.prepared.thresholds[usize::from(octave)][place] * entry.red_noise.unwrap_or(1.0);
        let [first, last] = [first, last].map(|bin| self.track(entry, bin));
        let mut spare = f64::from(excess) - need;
        let blips = if self.is_quarter(&entry.flag) { &self.blips[..] } else { &[] };
        for Accepted { track, red_noise, .. } in self.accepted.iter().chain(blips) {
            let snr = track.raw_snr / red_noise;
            // What a pulse explains of the first boxcar and of the last, it does of all between.
            let of_first = track.explains(snr, &first, self.sweep_s);
            if of_first > 0.0 {
                spare -= of_first.min(track.explains(snr, &last, self.sweep_s));
                if spare < 0.0 {
                    break;
                }
            }
        }
        spare
    }

    /// After so many blips the quarters are given up, which bounds the time. The whole band is still searched.
    fn is_full_of_blips(&self) -> bool {
        self.blips.len() >= MOST_PULSES
    }

    fn may_pass(&self, entry: &Entry) -> bool {
        let is_done = entry.red_noise.is_none() && self.confirmed.contains(&self.site(&entry.flag));
        let is_left = self.is_full_of_blips() && self.is_quarter(&entry.flag);
        !is_done && !is_left && self.spare(entry) >= 0.0
    }
}

/// How many times wider than in white noise a tile's boxcars spread, if a bin holds `noise` powers.
fn red_noise_of(excesses: &[f32], noise: f64) -> f64 {
    // Every octave tries this width.
    const WIDTH: usize = 4;
    // A sum of fewer powers is too skewed for its median deviation to tell.
    if WIDTH as f64 * noise < 256.0 {
        return 1.0;
    }
    let series = Vec::from_iter(excesses.iter().map(|excess| excess / noise.sqrt() as f32));
    Spread::measure(&series, WIDTH, series.len().max(1)).red_noise.into()
}
