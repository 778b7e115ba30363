//! Running the filter bank over a recording, to get the samples of its units.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::filter_bank::FilterBank;
use super::scratch::Scratch;
use super::{Layout, Origin, Unit, silence, unusable};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::math::Complex32;
use crate::sah::workunit::{self, Depth, Header};

/// The samples that all threads together work on, which bounds memory on any machine.
const SAMPLES_IN_HAND: usize = 1 << 23;
/// The outputs of all sub-bands in a tile: about what a core's cache holds.
const TILE_SAMPLES: usize = 1 << 17;

/// Some sub-bands of one slot at a time, filtered and ready to be read in any order.
pub struct Subbands<'a> {
    layout: &'a Layout,
    folder: &'a Path,
    bank: FilterBank,
    piece_len: usize,
    held: Option<Held>,
}

/// What the temporary file holds.
struct Held {
    scratch: Scratch,
    stream: usize,
    /// From the lowest up.
    subbands: Vec<isize>,
    tiles: Range<usize>,
}

impl<'a> Subbands<'a> {
    /// Samples will wait in a temporary file in `folder`.
    pub fn new(layout: &'a Layout, folder: &'a Path) -> Self {
        // A wide band's tiles outgrow the cache sooner than its pieces get too small to read quickly.
        let width = layout.division.subbands;
        let piece_len = (TILE_SAMPLES / width).clamp(256, 8192).min(SAMPLES_IN_HAND / width);
        let (bank, piece_len) = (FilterBank::new(layout.division), piece_len.next_power_of_two());
        Self { layout, folder, bank, piece_len, held: None }
    }

    /// Filters `units`, which are in order and of one slot, on the current thread pool. Slots must
    /// come in order too: what one shares with the last is not filtered again.
    pub fn filter(&mut self, units: &[Unit]) -> Result<()> {
        let slot = &self.layout.slots[units[0].slot];
        let (stream, subbands) = (slot.stream, Vec::from_iter(units.iter().map(|u| u.subband)));
        let alike =
            self.held.take().filter(|held| held.stream == stream && held.subbands == subbands);
        let mut held = match alike {
            Some(held) => held,
            None => {
                // No later slot of a stream is longer.
                let ring_len = slot.samples / self.piece_len + 1;
                let scratch = Scratch::new(self.folder, units.len(), self.piece_len, ring_len);
                let scratch = scratch.map_err(|cause| no_room(cause, self.folder))?;
                Held { scratch, stream, subbands, tiles: 0..0 }
            }
        };
        let wanted = held.scratch.tiles(&slot.outputs());
        let fresh = Vec::from_iter(wanted.clone().filter(|tile| !held.tiles.contains(tile)));
        let at_once = Self::at_once(self.piece_len * self.layout.division.subbands);
        let shares = fresh.par_chunks(fresh.len().div_ceil(at_once).max(1));
        shares.try_for_each(|tiles| self.filter_tiles(&held, tiles))?;
        held.tiles = wanted;
        self.held = Some(held);
        Ok(())
    }

    fn filter_tiles(&self, held: &Held, tiles: &[usize]) -> Result<()> {
        let Self { layout, bank, piece_len, .. } = self;
        let stream = &layout.recording.streams[held.stream];
        let columns = Vec::from_iter(held.subbands.iter().map(|&k| layout.division.place(k)));
        let mut inputs = vec![Complex32::ZERO; bank.inputs_for(0, *piece_len).1];
        let mut rows = vec![Complex32::ZERO; piece_len * layout.division.subbands];
        tiles.iter().try_for_each(|&tile| {
            let (first, _) = bank.inputs_for((tile * piece_len) as u64, *piece_len);
            stream.read(first, &mut inputs).map_err(|e| e.in_file(&layout.recording.path))?;
            if !stream.mirrored {
                inputs.iter_mut().for_each(|sample| *sample = sample.conj());
            }
            bank.filter(&inputs, first, &mut rows);
            held.scratch.store(tile, &rows, &columns).map_err(|cause| no_room(cause, self.folder))
        })
    }

    /// How many pieces of work of this many samples may run side by side.
    pub fn at_once(samples: usize) -> usize {
        (SAMPLES_IN_HAND / samples).clamp(1, rayon::current_num_threads())
    }

    /// One unit's samples in a work unit's sense, with noise in any gaps. `None` if it is silent.
    pub fn samples(&self, unit: Unit) -> Result<Option<Vec<Complex32>>> {
        let (held, index) = (self.held.as_ref())
            .and_then(|held| Some((held, held.subbands.binary_search(&unit.subband).ok()?)))
            .expect("only filtered units are asked for");
        let samples = held.scratch.load(index, self.layout.slots[unit.slot].outputs());
        let seed = crc32fast::hash(self.layout.name(unit).as_bytes());
        Ok(silence::fill(samples.map_err(|cause| no_room(cause, self.folder))?, seed.into()))
    }
}

fn no_room(cause: std::io::Error, folder: &Path) -> Error {
    let folder = folder.display();
    ErrorKind::Write.because(format_args!("cannot use a temporary file in {folder}: {cause}"))
}

/// Writes each unit to `folder` as `NAME.wu`, on the current thread pool, and tells `advanced`
/// after each. Gives the number of units that were left out because they are silent.
pub fn write_units(
    layout: &Layout,
    depth: Depth,
    folder: &Path,
    advanced: &(dyn Fn() + Sync),
) -> Result<usize> {
    let units = Vec::from_iter(layout.units());
    check_frequencies(layout, &units).map_err(|error| error.in_file(&layout.recording.path))?;
    let path = |unit| folder.join(layout.name(unit) + ".wu");
    files::make_way(&path(units[0]))?;
    let (mut subbands, silent) = (Subbands::new(layout, folder), AtomicUsize::new(0));
    for units in units.chunk_by(|a, b| a.slot == b.slot) {
        subbands.filter(units)?;
        let write = |&unit: &Unit| {
            match subbands.samples(unit)? {
                Some(mut samples) => {
                    if unit.subband == 0 && layout.stream(unit).encoding.is_unsigned() {
                        subtract_mean(&mut samples);
                    }
                    let text =
                        workunit::encode(&Header { depth, ..layout.header(unit) }, &samples)?;
                    files::write(&path(unit), text.as_bytes())?;
                }
                None => _ = silent.fetch_add(1, Ordering::Relaxed),
            }
            advanced();
            Ok::<_, Error>(())
        };
        let share = units.len().div_ceil(Subbands::at_once(layout.slots[units[0].slot].samples));
        units.par_chunks(share).try_for_each(|units| units.iter().try_for_each(write))?;
    }
    Ok(silent.into_inner())
}

fn check_frequencies(layout: &Layout, units: &[Unit]) -> Result<()> {
    if layout.recording.center_frequency_hz.origin == Origin::Assumed {
        Err(unusable("a work unit needs a sky frequency: set --center-frequency"))
    } else if units.iter().any(|&unit| layout.base_hz(unit) < 1.0) {
        Err(unusable(format_args!(
            "a work unit must lie above 0 Hz: check --center-frequency, or set --frequency-span {:.0}:",
            layout.spacing_hz()
        )))
    } else {
        Ok(())
    }
}

/// The zero of unsigned samples is only roughly known, and what is left would overflow the unit.
fn subtract_mean(samples: &mut [Complex32]) {
    let sum: Complex32 = samples.chunks(1024).map(|block| block.iter().sum::<Complex32>()).sum();
    let mean = sum / samples.len() as f32;
    samples.iter_mut().for_each(|sample| *sample -= mean);
}
