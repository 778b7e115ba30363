//! What was taken out of a survey as interference, and what that cost.

use serde::Serialize;

use super::reach::percent;
use crate::dispersed::{Excised, Known, Losses};
use crate::math::Span;
use crate::report::axis::Axis;
use crate::report::html::{self, Cell, Html};
use crate::report::waterfall;
use crate::survey::listing::{Place, Table};
use crate::text::{counted, general, seconds};

/// The share of a broadband signal's S/N that passes the comb for one hum.
const KEPT_BY_COMB: f64 = 0.975;
/// The columns of the picture of a mask, and the recordings that get one.
const COLUMNS: usize = 512;
const PICTURES: usize = 6;

/// The fields are those of `excision` in `candidates.json`.
#[derive(Default, Serialize)]
pub struct Excision {
    /// The undispersed bursts that were taken out before the search.
    pub bursts: usize,
    /// Each frequency whose hum was taken out.
    hums: Vec<Hum>,
    /// The periods of known interference that was taken out of the folds, and is no candidate because it
    /// lies outside the periods that were asked for.
    known_periods_s: Vec<f64>,
    /// The share of its S/N that a broadband signal keeps, on average.
    snr_share: f64,
    #[serde(skip)]
    searched_s: f64,
    #[serde(skip)]
    masks: Vec<Mask>,
}

#[derive(Serialize)]
struct Hum {
    frequency_hz: f64,
    pieces: usize,
}

/// Where a piece lies.
#[derive(Clone, Copy)]
pub struct Extent {
    pub scan: usize,
    pub times_s: Span,
    pub band_hz: Span,
}

/// The masked percentages of one piece, by frequency and time.
struct Mask {
    extent: Extent,
    cells: Vec<Vec<u8>>,
}

impl Excision {
    /// Counts one piece. They come in order of scan and time.
    pub fn add(&mut self, extent: Extent, losses: Losses, excised: &Excised) {
        self.bursts += excised.bursts;
        for &frequency_hz in &excised.hums_hz {
            match self.hums.iter_mut().find(|hum| hum.frequency_hz == frequency_hz) {
                Some(hum) => hum.pieces += 1,
                None => self.hums.push(Hum { frequency_hz, pieces: 1 }),
            }
        }
        // S/N grows as the root of the cells that are left.
        let unmasked = ((1.0 - losses.blanked_share) * (1.0 - losses.dead_share)).sqrt();
        let kept = excised.hums_hz.iter().fold(unmasked, |kept, _| kept * KEPT_BY_COMB);
        self.searched_s += extent.times_s.width();
        self.snr_share += (kept - self.snr_share) * (extent.times_s.width() / self.searched_s);
        self.masks.push(Mask { extent, cells: excised.mask.clone() });
    }

    pub fn add_known(&mut self, known: Known) {
        if !self.known_periods_s.contains(&known.period_s()) {
            self.known_periods_s.push(known.period_s());
        }
    }

    /// What was found beside the mask, in a sentence.
    pub fn sentence(&self) -> Option<String> {
        let bursts = (self.bursts > 0).then(|| counted(self.bursts, "undispersed burst"));
        let hums = self.hums.iter().map(|hum| {
            let share = (hum.pieces < self.masks.len())
                .then(|| format!(" in {} of {} pieces", hum.pieces, self.masks.len()));
            format!("hum at {} Hz{}", general(hum.frequency_hz, 5), share.unwrap_or_default())
        });
        let trains = self
            .known_periods_s
            .iter()
            .map(|&period_s| format!("a train every {}", seconds(period_s)));
        let all = Vec::from_iter(bursts.into_iter().chain(hums).chain(trains));
        (!all.is_empty()).then(|| format!("Taken out as interference: {}.", all.join(", ")))
    }

    /// `names` are those of the scans. There is no table if nothing was taken out.
    pub fn table(&self, losses: Losses, names: &[&str]) -> Option<Table> {
        let share =
            |what: &str, share: f64| (share > 0.0).then(|| [what.to_owned(), percent(share)]);
        let hums = self.hums.iter().map(|hum| {
            [
                format!("Hum at {} Hz", general(hum.frequency_hz, 5)),
                format!("in {}", counted(hum.pieces, "piece")),
            ]
        });
        let rows = [
            share("Of the band, masked throughout a piece", losses.dead_share),
            share("Of the time, masked in the rest of the band", losses.blanked_share),
            (self.bursts > 0).then(|| ["Undispersed bursts".into(), self.bursts.to_string()]),
        ];
        let rows = Vec::from_iter(
            rows.into_iter().flatten().chain(hums).map(|row| row.map(Cell::Text).into()),
        );
        let scans = self.masks.chunk_by(|a, b| a.extent.scan == b.extent.scan);
        let pictures = scans.filter_map(|masks| picture(masks, names[masks[0].extent.scan]));
        let pictures = Vec::from_iter(pictures.take(PICTURES));
        (!rows.is_empty()).then(|| Table {
            title: "Interference that was taken out",
            note: format!("A broadband signal keeps about {} of its S/N.", percent(self.snr_share)),
            headings: vec!["What".into(), "How much".into()],
            rows,
            figures: if pictures.is_empty() { Html::default() } else { html::columns(pictures) },
            place: Place::Last,
        })
    }
}

/// The masks of one recording's pieces side by side, if any piece has one.
fn picture(masks: &[Mask], name: &str) -> Option<Html> {
    let count = masks.iter().map(|mask| mask.cells.len()).max().filter(|&count| count > 0)?;
    let times_s = masks.iter().map(|mask| mask.extent.times_s).reduce(Span::join)?;
    let column_s = times_s.width() / COLUMNS as f64;
    let mut rows = vec![vec![0.0; COLUMNS]; count];
    for Mask { extent, cells } in masks.iter().filter(|mask| !mask.cells.is_empty()) {
        for (number, row) in rows.iter_mut().enumerate() {
            let cells = &cells[number * cells.len() / count];
            let width = extent.times_s.width() / cells.len() as f64 / column_s;
            for (cell, &percentage) in cells.iter().enumerate() {
                let low = (extent.times_s.low - times_s.low) / column_s + cell as f64 * width;
                let columns = Span { low, high: low + width };
                for (column, share) in
                    row.iter_mut().enumerate().take(columns.high.ceil() as usize).skip(low as usize)
                {
                    let overlap = columns.within(Span::around(column as f64 + 0.5, 0.5)).width();
                    *share = (*share + overlap as f32 * f32::from(percentage) / 100.0).min(1.0);
                }
            }
        }
    }
    let Span { low, high } = masks[0].extent.band_hz;
    let across = Axis::new("Time (s)", times_s.low, times_s.high);
    let down = Axis::new("Frequency (MHz)", low / 1e6, high / 1e6);
    Some(
        waterfall::of_shares(across, down, &rows, "Masked").figure(&format!("The mask of {name}.")),
    )
}
