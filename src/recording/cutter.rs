//! Cutting the data of pieces out of a recording.

use std::ops::Range;
use std::path::Path;

use crc32fast::Hasher;
use rayon::prelude::*;

use super::filter_bank::{Division, FilterBank};
use super::scratch::{Runs, Scratch};
use super::{
    Data, Powers, Recording, Slot, Stream, Subbands, Voltages, quantise, silence, wideband,
};
use crate::error::{Error, ErrorKind, Result};
use crate::math::Complex32;

/// The samples that all threads together filter, which bounds memory on any machine.
const SAMPLES_IN_HAND: usize = 1 << 23;
/// The outputs of all sub-bands in a tile: about what a core's cache holds.
const TILE_SAMPLES: usize = 1 << 17;

/// Cuts pieces on the current thread pool. It is quickest when slots come in their layout's order,
/// for then what one shares with the last is not filtered again.
pub struct Cutter<'a> {
    recording: &'a Recording,
    folder: &'a Path,
    /// One for each polarisation of the slot in hand.
    filtered: Vec<Filtered>,
    /// The last slot whose samples were digested, and their digest.
    digested: Option<(Slot, u32)>,
}

/// Some sub-bands of one stream, through the latest span of time, in a temporary file.
struct Filtered {
    stream: usize,
    /// From the lowest up.
    subbands: Vec<isize>,
    tiles: Range<usize>,
    scratch: Scratch,
}

/// The data of a piece, as far as they need the cutter. The rest of the work can be done beside it.
pub enum Fetched {
    Ready(Data),
    Stored { rate_hz: f64, sample_count: usize, polarisations: Vec<Stored> },
}

/// One polarisation of a sub-band, and the seed of the noise for its gaps.
pub struct Stored(Runs, u64);

impl Stored {
    /// `None` if it is silent.
    fn samples(self) -> Option<Vec<Complex32>> {
        silence::fill(self.0.samples(), self.1)
    }
}

impl Fetched {
    /// A silent polarisation is all zeros.
    pub fn data(self) -> Data {
        match self {
            Self::Ready(data) => data,
            Self::Stored { rate_hz, sample_count, polarisations } => {
                let silent = || vec![Complex32::ZERO; sample_count];
                let rounded = |stored: Stored| {
                    stored.samples().map_or_else(silent, quantise::to_whole_numbers)
                };
                let polarisations = polarisations.into_par_iter().map(rounded).collect();
                Data::Voltages(Voltages { rate_hz, polarisations })
            }
        }
    }
}

impl<'a> Cutter<'a> {
    /// Samples will wait in temporary files in `folder`.
    pub fn new(recording: &'a Recording, folder: &'a Path) -> Self {
        Self { recording, folder, filtered: Vec::new(), digested: None }
    }

    /// How many jobs of this many samples may run side by side.
    pub fn at_once(samples: usize) -> usize {
        (SAMPLES_IN_HAND / samples).clamp(1, rayon::current_num_threads())
    }

    /// Makes some sub-bands of a slot, given from the lowest up, ready to be taken in any order.
    pub fn filter(&mut self, slot: &Slot, subbands: &[isize]) -> Result<()> {
        let Subbands::Voltages { division, .. } = slot.subbands else { return Ok(()) };
        let bank = FilterBank::new(division)?;
        let tile_len = tile_len(division);
        let ring_len = slot.row_count().div_ceil(tile_len) + 1;
        self.filtered.retain(|held| {
            slot.streams.contains(&held.stream)
                && held.subbands == subbands
                && held.scratch.ring_len() >= ring_len
        });
        for (place, &stream) in slot.streams.iter().enumerate() {
            if self.filtered.get(place).is_none_or(|held| held.stream != stream) {
                let scratch = Scratch::new(self.folder, subbands.len(), tile_len, ring_len);
                let scratch = scratch.map_err(|cause| self.no_room(cause))?;
                let subbands = subbands.to_vec();
                self.filtered.insert(place, Filtered { stream, subbands, tiles: 0..0, scratch });
            }
            let held = &self.filtered[place];
            let wanted = held.scratch.tiles(&slot.rows);
            let fresh = Vec::from_iter(wanted.clone().filter(|tile| !held.tiles.contains(tile)));
            let share = fresh.len().div_ceil(Self::at_once(tile_len * division.subbands));
            fresh
                .par_chunks(share.max(1))
                .try_for_each(|tiles| self.filter_tiles(&bank, held, tiles))?;
            self.filtered[place].tiles = wanted;
        }
        Ok(())
    }

    fn filter_tiles(&self, bank: &FilterBank, held: &Filtered, tiles: &[usize]) -> Result<()> {
        let stream = &self.recording.streams[held.stream];
        let tile_len = tile_len(bank.division);
        let mut inputs = vec![Complex32::ZERO; bank.division.inputs_for(0, tile_len).1];
        let mut outputs = vec![Complex32::ZERO; tile_len * held.subbands.len()];
        tiles.iter().try_for_each(|&tile| {
            let (first, _) = bank.division.inputs_for((tile * tile_len) as u64, tile_len);
            self.read(stream, first, &mut inputs)?;
            if !stream.mirrored {
                inputs.iter_mut().for_each(|sample| *sample = sample.conj());
            }
            bank.filter(&inputs, first, &held.subbands, &mut outputs);
            held.scratch.store(tile, &outputs).map_err(|cause| self.no_room(cause))
        })
    }

    fn stored(&self, slot: &Slot, subband: isize) -> Result<Vec<Stored>> {
        let load = |held: &Filtered| {
            let index = held.subbands.binary_search(&subband).expect("it has been filtered");
            let runs = held.scratch.load(index, slot.rows.clone());
            let place = [held.stream as u64, slot.rows.start, subband as u64];
            let seed = crc32fast::hash(place.map(u64::to_le_bytes).as_flattened());
            Ok(Stored(runs.map_err(|cause| self.no_room(cause))?, seed.into()))
        };
        self.filtered.par_iter().map(load).collect()
    }

    /// Each polarisation of a filtered sub-band, with noise in any gaps. A silent one is `None`.
    pub fn samples(&self, slot: &Slot, subband: isize) -> Result<Vec<Option<Vec<Complex32>>>> {
        Ok(self.stored(slot, subband)?.into_iter().map(Stored::samples).collect())
    }

    /// The data of a piece whose slot has been filtered.
    pub fn fetch(&self, slot: &Slot, subband: isize) -> Result<Fetched> {
        if let Subbands::Whole { channels, .. } = slot.subbands {
            let data = wideband::read(self.recording, slot, channels);
            return data.map(Fetched::Ready).map_err(|error| error.in_file(&self.recording.path));
        }
        if let Some(powers) = self.powers(slot, subband)? {
            return Ok(Fetched::Ready(Data::Powers(powers)));
        }
        Ok(Fetched::Stored {
            rate_hz: slot.row_rate_hz(),
            sample_count: slot.row_count(),
            polarisations: self.stored(slot, subband)?,
        })
    }

    /// `None` unless the recording is a filterbank.
    fn powers(&self, slot: &Slot, subband: isize) -> Result<Option<Powers>> {
        let (Some(filterbank), Subbands::Powers { spectrometer, .. }) =
            (&self.recording.filterbank, slot.subbands)
        else {
            return Ok(None);
        };
        let rows = slot.rows.start as usize..slot.rows.end as usize;
        let channels = slot.fine_channels(subband);
        let powers = filterbank.read_with_gaps(rows, channels.clone());
        let mut powers = powers.map_err(|error| error.in_file(&self.recording.path))?;
        spectrometer.calibrate(&mut powers, channels.start);
        Ok(Some(powers))
    }

    /// A checksum of every value of the recording that a piece is made from, so that a change to
    /// any of them shows. `fetched` is that piece's data, if they are at hand.
    pub fn digest(
        &mut self,
        slot: &Slot,
        subband: isize,
        fetched: Option<&Fetched>,
    ) -> Result<u32> {
        match (slot.subbands, fetched, &self.digested) {
            (_, Some(Fetched::Ready(Data::Powers(powers))), _) => {
                Ok(digest_of(&powers.values, |power| [power]))
            }
            (Subbands::Whole { .. }, Some(Fetched::Ready(Data::Voltages(voltages))), _) => {
                let blocks = voltages
                    .polarisations
                    .par_iter()
                    .flat_map(|samples| samples.par_chunks(TILE_SAMPLES));
                let of_block = |block| digest_of(block, |z: Complex32| [z.re, z.im]).to_le_bytes();
                let digests: Vec<_> = blocks.map(of_block).collect();
                Ok(crc32fast::hash(digests.as_flattened()))
            }
            (Subbands::Powers { .. } | Subbands::Whole { .. }, ..) => {
                let fetched = self.fetch(slot, subband)?;
                self.digest(slot, subband, Some(&fetched))
            }
            (.., Some((last, digest))) if last == slot => Ok(*digest),
            (Subbands::Voltages { division, .. }, ..) => {
                let digest = self.digest_streams(slot, division)?;
                self.digested = Some((slot.clone(), digest));
                Ok(digest)
            }
        }
    }

    fn digest_streams(&self, slot: &Slot, division: Division) -> Result<u32> {
        // The rows are rounded out to whole tiles, since each tile has a scale of its own.
        let tile_len = tile_len(division) as u64;
        let rows = slot.rows.start / tile_len * tile_len..slot.rows.end.next_multiple_of(tile_len);
        let (first, count) = division.inputs_for(rows.start, (rows.end - rows.start) as usize);
        let mut hasher = Hasher::new();
        for &stream in &slot.streams {
            let of_block = |block: &mut Vec<Complex32>, start: usize| {
                block.resize(TILE_SAMPLES.min(count - start), Complex32::ZERO);
                self.read(&self.recording.streams[stream], first + start as i64, block)?;
                Ok(digest_of(block, |z| [z.re, z.im]))
            };
            let starts = (0..count).into_par_iter().step_by(TILE_SAMPLES);
            let digests: Vec<u32> = starts.map_init(Vec::new, of_block).collect::<Result<_>>()?;
            digests.iter().for_each(|digest| hasher.update(&digest.to_le_bytes()));
        }
        Ok(hasher.finalize())
    }

    fn read(&self, stream: &Stream, first: i64, samples: &mut [Complex32]) -> Result<()> {
        stream.read(first, samples).map_err(|error| error.in_file(&self.recording.path))
    }

    fn no_room(&self, cause: std::io::Error) -> Error {
        let folder = self.folder.display();
        ErrorKind::Write.because(format_args!("cannot use a temporary file in {folder}: {cause}"))
    }
}

/// The outputs of each sub-band in a tile. A wide band's tiles outgrow the cache rather than get
/// too short to read back quickly.
fn tile_len(division: Division) -> usize {
    let width = division.subbands;
    (TILE_SAMPLES / width).clamp(1024, 8192).min(SAMPLES_IN_HAND / width).next_power_of_two()
}

/// The checksum of the N `parts` of each value.
fn digest_of<T: Copy, const N: usize>(values: &[T], parts: impl Fn(T) -> [f32; N]) -> u32 {
    let mut hasher = Hasher::new();
    let mut block = [[[0; 4]; N]; 1024];
    for values in values.chunks(block.len()) {
        for (bytes, &value) in block.iter_mut().zip(values) {
            *bytes = parts(value).map(f32::to_le_bytes);
        }
        hasher.update(block[..values.len()].as_flattened().as_flattened());
    }
    hasher.finalize()
}
