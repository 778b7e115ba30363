//! A survey's task, for the page and the log.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use super::view::{COLUMNS, ROWS, View};
use crate::boinc::app::summary::Summary;
use crate::boinc::bundle::{self, Manifest, Observed};
use crate::error::Result;
use crate::math::{self, Span};
use crate::recording::{Channels, Cut, Data, Powers, Rectangle, Subbands, Waterfall};
use crate::survey::{Pass, Piece, Search};

pub struct SurveyView<S> {
    bundle: PathBuf,
    pieces: usize,
    in_hand: AtomicUsize,
    summary: Mutex<Summary>,
    search: PhantomData<S>,
}

impl<S: Search> SurveyView<S> {
    pub fn new(bundle: PathBuf, manifest: &Manifest<S>) -> Self {
        let passes = || manifest.pieces().map(|(pass, _)| pass);
        let listed = |field: fn(&Observed) -> &String| {
            let values = manifest.observed().map(field).filter(|value| !value.is_empty());
            distinct(values.map(String::as_str)).join(", ")
        };
        let scan_length_s = |scan| {
            let passes = passes().filter(|pass| pass.scan == scan);
            let times = Span::unite(passes.map(|pass| pass.search.own_times_s(&pass.slot)));
            times.into_iter().map(Span::width).sum::<f64>()
        };
        let summary = Summary {
            target: listed(|observed| &observed.target),
            telescope: listed(|observed| &observed.telescope),
            band_hz: manifest.band_hz(),
            length_s: distinct(passes().map(|pass| pass.scan)).into_iter().map(scan_length_s).sum(),
            aims: distinct(passes().map(|pass| pass.search.looks_for())),
            facts: vec![("Date", listed(|observed| &observed.date))],
            counts: Default::default(),
            best: Vec::new(),
        };
        Self {
            bundle,
            pieces: manifest.pieces().count(),
            in_hand: AtomicUsize::new(0),
            summary: Mutex::new(summary),
            search: PhantomData,
        }
    }

    /// Notes that the search of the piece at this place in the bundle begins.
    pub fn begin(&self, index: usize) {
        self.in_hand.store(index, Relaxed);
    }

    /// Notes what a piece gave.
    pub fn add(&self, pass: &Pass<S>, findings: &S::Findings) {
        let sightings = pass.search.sightings(&pass.slot, findings);
        self.summary.lock().unwrap_or_else(PoisonError::into_inner).add(sightings, self.pieces);
    }
}

impl<S: Search> View for SurveyView<S> {
    fn summary(&self) -> Summary {
        self.summary.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn in_hand(&self) -> (usize, usize) {
        (self.in_hand.load(Relaxed), self.pieces)
    }

    fn waterfall(&self, index: usize) -> Result<Waterfall> {
        Ok(draw(&bundle::read_piece::<S>(bundle::open(&self.bundle)?, index)?))
    }
}

/// In the order in which each comes first.
fn distinct<T: PartialEq>(values: impl Iterator<Item = T>) -> Vec<T> {
    values.fold(Vec::new(), |mut seen, value| {
        if !seen.contains(&value) {
            seen.push(value);
        }
        seen
    })
}

fn draw<S: Search>(piece: &Piece<S>) -> Waterfall {
    let rectangle = piece.rectangle();
    let cut = Cut::whole(&rectangle, COLUMNS, ROWS);
    let pooled = match (&piece.data, piece.pass.slot.subbands) {
        (Data::Channels(channels), _) => pooled(channels, &rectangle),
        // The streams of each channel stand together, and the highest channel comes first.
        (Data::Voltages(voltages), Subbands::Whole { channels, .. }) if channels > 1 => {
            let streams = voltages.polarisations.chunks(voltages.polarisations.len() / channels);
            let channel = Rectangle { width_hz: voltages.rate_hz, ..rectangle };
            let cut = Cut::whole(&channel, 1 << (COLUMNS / channels).max(2).ilog2(), ROWS);
            let strips = streams.rev().map(|streams| cut.of_samples(&channel, streams));
            return side_by_side(&Vec::from_iter(strips), rectangle.width_hz);
        }
        (data, _) => return cut.of(&rectangle, data),
    };
    Cut { bin_hz: pooled.channel_hz, ..cut }.of(&rectangle, &Data::Powers(pooled))
}

/// Pictures of equal size as one, which is `width_hz` wide.
fn side_by_side(strips: &[Waterfall], width_hz: f64) -> Waterfall {
    let Waterfall { width, ref shades, .. } = strips[0];
    let row = |row| strips.iter().flat_map(move |strip| &strip.shades[row * width..][..width]);
    Waterfall {
        offsets_hz: Span::around(0.0, 0.5 * width_hz),
        width: width * strips.len(),
        shades: (0..shades.len() / width).flat_map(row).copied().collect(),
        ..strips[0]
    }
}

/// A filterbank's band at the size of the picture. Each channel is divided by its median, since the
/// bandpass is far steeper than any pulse.
fn pooled(channels: &Channels, rectangle: &Rectangle) -> Powers {
    let (per_row, per_column) = (channels.len().div_ceil(ROWS), channels.count().div_ceil(COLUMNS));
    let (rows, columns) = (channels.len() / per_row, channels.count() / per_column);
    let mut values = vec![0.0; rows * columns];
    let mut samples = vec![0.0; rows * per_row];
    for from_lowest in 0..columns * per_column {
        channels.copy(channels.count() - 1 - from_lowest, 0, &mut samples);
        let means = Vec::from_iter(samples.chunks(per_row).map(math::mean));
        let median = math::median(&mut means.clone());
        for (row, mean) in means.iter().enumerate() {
            // A missing sample or a dead channel shows as the usual level.
            let level = Some(mean / median).filter(|level| level.is_finite()).unwrap_or(1.0);
            values[row * columns + from_lowest / per_column] += level;
        }
    }
    Powers {
        row_s: rectangle.times_s.width() * per_row as f64 / channels.len() as f64,
        channel_hz: rectangle.width_hz / columns as f64,
        channels: columns,
        coarse: None,
        values,
    }
}
