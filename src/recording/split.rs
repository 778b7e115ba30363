//! Running the filter bank over a recording, to get the samples of its units.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::filter_bank::FilterBank;
use super::scratch::Scratch;
use super::{Layout, Origin, Unit, silence, unusable};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::math::Complex32;
use crate::workunit::{self, Depth, Header};

/// The samples that all threads together work on, which bounds memory on any machine.
const SAMPLES_IN_HAND: usize = 1 << 23;
/// The outputs of all sub-bands in a tile: about what a core's cache holds.
const TILE_SAMPLES: usize = 1 << 17;

/// Some sub-bands of one slot, filtered and ready to be read in any order.
pub struct Subbands<'a> {
    layout: &'a Layout,
    units: &'a [Unit],
    folder: &'a Path,
    scratch: Scratch,
}

impl<'a> Subbands<'a> {
    /// Filters `units`, which are in order and of one slot, on the current thread pool. Their
    /// samples wait in a temporary file in `folder`.
    pub fn filter(layout: &'a Layout, units: &'a [Unit], folder: &'a Path) -> Result<Self> {
        let (slot, stream) = (&layout.slots[units[0].slot], layout.stream(units[0]));
        let (bank, width) = (FilterBank::new(layout.division), layout.division.subbands);
        let columns = Vec::from_iter(units.iter().map(|unit| layout.division.place(unit.subband)));
        // A wide band's tiles outgrow the cache sooner than its pieces get too small to read quickly.
        let piece_len = (TILE_SAMPLES / width).max(256).min(SAMPLES_IN_HAND / width);
        let piece_len = piece_len.next_power_of_two().min(slot.samples);
        let no_room = |cause| no_room(cause, folder);
        let scratch = Scratch::new(folder, units.len(), piece_len).map_err(no_room)?;

        let tiles = Vec::from_iter(0..slot.samples / piece_len);
        let filter_tiles = |tiles: &[usize]| {
            let mut inputs = vec![Complex32::ZERO; bank.inputs_for(0, piece_len).1];
            let mut rows = vec![Complex32::ZERO; piece_len * width];
            tiles.iter().try_for_each(|&tile| {
                let (first, _) = bank.inputs_for(slot.first + (tile * piece_len) as u64, piece_len);
                stream.read(first, &mut inputs).map_err(|e| e.in_file(&layout.recording.path))?;
                if !stream.mirrored {
                    inputs.iter_mut().for_each(|sample| *sample = sample.conj());
                }
                bank.filter(&inputs, first, &mut rows);
                scratch.store(tile, &rows, &columns).map_err(no_room)
            })
        };
        let share = tiles.len().div_ceil(Self::at_once(piece_len * width));
        tiles.par_chunks(share).try_for_each(filter_tiles)?;
        Ok(Self { layout, units, folder, scratch })
    }

    /// How many pieces of work of this many samples may run side by side.
    pub fn at_once(samples: usize) -> usize {
        (SAMPLES_IN_HAND / samples).clamp(1, rayon::current_num_threads())
    }

    /// One unit's samples in a work unit's sense, with noise in any gaps. `None` if it is silent.
    pub fn samples(&self, unit: Unit) -> Result<Option<Vec<Complex32>>> {
        let index = self.units.binary_search(&unit).expect("only filtered units are asked for");
        let samples = self.scratch.load(index, self.layout.slots[unit.slot].samples);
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
    let silent = AtomicUsize::new(0);
    for units in units.chunk_by(|a, b| a.slot == b.slot) {
        let subbands = Subbands::filter(layout, units, folder)?;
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
