//! Cutting the data of pieces out of a recording.

use std::ops::Range;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

use crc32fast::Hasher;
use rayon::prelude::*;

use super::data::{Data, Powers, Voltages};
use super::filter_bank::{Division, FilterBank};
use super::filter_bank_gpu::GpuFilter;
use super::scratch::{Scratch, Tile};
use super::spectrometer::Spectrometer;
use super::{Recording, Slot, Stream, Subbands, quantise, silence, wideband};
use crate::compute::gpu::{Gpu, Plain, bytes_of};
use crate::compute::stop;
use crate::error::{Error, ErrorKind, Result};
use crate::math::Complex32;

/// The samples that all threads together filter, which bounds memory on any machine.
const SAMPLES_IN_HAND: usize = 1 << 23;
/// The outputs of all sub-bands in a tile: about what a core's cache holds.
const TILE_SAMPLES: usize = 1 << 17;

/// No |I| + |Q| of a filtered sample is larger. A stored one is under 2¹⁶, and the noise in a gap
/// reaches 7 times the deviation of the rest at most.
const MOST_PEAK: f32 = (1 << 20) as f32;

/// Cuts pieces on the current thread pool. It is quickest when slots come in their layout's order,
/// for then what one shares with the last is not filtered again.
pub struct Cutter<'a> {
    recording: &'a Recording,
    folder: &'a Path,
    /// One for each polarisation of the slot in hand.
    filtered: Vec<Filtered>,
    /// The last slot whose samples were digested, and their digest.
    digested: Option<(Slot, u32)>,
    /// Each [`Order`] holds a sender and sends nothing, so the receiver wakes when the last has gone.
    orders: (Sender<()>, Mutex<Receiver<()>>),
}

/// Some sub-bands of one stream, through the latest span of time, in temporary files.
struct Filtered {
    stream: usize,
    /// From the lowest up.
    subbands: Vec<isize>,
    tiles: Range<usize>,
    scratch: Arc<Scratch>,
}

/// A piece that is ready to be read. It needs no cutter, so any number are read side by side.
pub struct Order<'a> {
    recording: &'a Recording,
    folder: &'a Path,
    slot: &'a Slot,
    subband: isize,
    /// For each polarisation of a filtered piece: its stream, its files, and its place in them.
    stored: Vec<(usize, Arc<Scratch>, usize)>,
    _unread: Sender<()>,
}

impl<'a> Cutter<'a> {
    /// Samples will wait in temporary files in `folder`.
    pub fn new(recording: &'a Recording, folder: &'a Path) -> Self {
        Self { recording, folder, filtered: Vec::new(), digested: None, orders: channel() }
    }

    /// How many jobs of this many samples may run side by side.
    pub fn at_once(samples: usize) -> usize {
        (SAMPLES_IN_HAND / samples).clamp(1, rayon::current_num_threads())
    }

    /// Whether the pieces of a slot must be filtered before they are read.
    pub fn filters(slot: &Slot) -> bool {
        matches!(slot.subbands, Subbands::Voltages { .. })
    }

    /// Waits until no order still needs what has been filtered. Where other threads read orders on
    /// the pool, call it from outside the pool before filtering again.
    pub fn wait_for_orders(&mut self) {
        if !self.filtered.is_empty() {
            let (sender, receiver) = std::mem::replace(&mut self.orders, channel());
            drop(sender);
            _ = receiver.into_inner().map(|receiver| receiver.recv());
        }
    }

    /// Makes some sub-bands of a slot, given from the lowest up, ready to be taken in any order.
    pub fn filter(&mut self, slot: &Slot, subbands: &[isize]) -> Result<()> {
        self.filter_on(None, slot, subbands)
    }

    /// Like [`filter`](Self::filter), with the same bytes, on a GPU where that pays.
    pub fn filter_on(
        &mut self,
        gpu: Option<&dyn Gpu>,
        slot: &Slot,
        subbands: &[isize],
    ) -> Result<()> {
        let Subbands::Voltages { division, .. } = slot.subbands else { return Ok(()) };
        self.wait_for_orders();
        let (recording, folder) = (self.recording, self.folder);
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
                let scratch = Scratch::new(folder, subbands.len(), tile_len, ring_len);
                let scratch = Arc::new(scratch.map_err(|cause| no_room(folder, cause))?);
                let subbands = subbands.to_vec();
                self.filtered.insert(place, Filtered { stream, subbands, tiles: 0..0, scratch });
            }
            // A failure leaves the ring partly overwritten.
            let kept = std::mem::take(&mut self.filtered[place].tiles);
            let held = &self.filtered[place];
            let wanted = held.scratch.tiles(&slot.rows);
            let fresh = Vec::from_iter(wanted.clone().filter(|tile| !kept.contains(tile)));
            let share = fresh.len().div_ceil(Self::at_once(tile_len * division.subbands));
            // Floats can be so small that their products are subnormal, which a device may flush to zero.
            let is_float = recording.streams[stream].encoding.is_float();
            let gpu = gpu.filter(|_| !is_float && GpuFilter::suits(&bank, tile_len));
            let filter = |tiles| held.filter(recording, folder, &bank, gpu, tiles);
            fresh.par_chunks(share.max(1)).with_max_len(1).try_for_each(filter)?;
            self.filtered[place].tiles = wanted;
        }
        Ok(())
    }

    /// A piece of a slot that has been filtered.
    pub fn order<'b>(&self, slot: &'b Slot, subband: isize) -> Order<'b>
    where
        'a: 'b,
    {
        let stored = |held: &Filtered| {
            let index = held.subbands.binary_search(&subband).expect("it has been filtered");
            (held.stream, Arc::clone(&held.scratch), index)
        };
        Order {
            recording: self.recording,
            folder: self.folder,
            slot,
            subband,
            stored: self.filtered.iter().filter(|_| Self::filters(slot)).map(stored).collect(),
            _unread: self.orders.0.clone(),
        }
    }

    /// A checksum of every value of the recording that a piece is made from, so that a change to
    /// any of them shows.
    pub fn digest(&mut self, slot: &Slot, subband: isize) -> Result<u32> {
        match self.shared_digest(slot)? {
            Some(digest) => Ok(digest),
            None => Ok(self.order(slot, subband).data()?.digest()),
        }
    }

    /// The [`digest`](Self::digest) that all pieces of a filtered slot share. Any other piece has
    /// that of its own data.
    pub fn shared_digest(&mut self, slot: &Slot) -> Result<Option<u32>> {
        let Subbands::Voltages { division, .. } = slot.subbands else { return Ok(None) };
        if self.digested.as_ref().is_none_or(|(last, _)| last != slot) {
            self.digested = Some((slot.clone(), digest_streams(self.recording, slot, division)?));
        }
        Ok(self.digested.as_ref().map(|&(_, digest)| digest))
    }
}

impl Filtered {
    fn filter(
        &self,
        recording: &Recording,
        folder: &Path,
        bank: &FilterBank,
        gpu: Option<&dyn Gpu>,
        tiles: &[usize],
    ) -> Result<()> {
        let stream = &recording.streams[self.stream];
        let tile_len = tile_len(bank.division);
        let mut gpu = gpu
            .map(|gpu| GpuFilter::new(gpu, bank, &self.subbands, tile_len, !stream.mirrored))
            .transpose()?;
        let mut inputs = vec![Complex32::ZERO; bank.division.inputs_for(0, tile_len).1];
        let mut outputs = Vec::new();
        let mut tile = Tile::new(self.subbands.len(), tile_len);
        tiles.iter().try_for_each(|&number| {
            stop::check()?;
            let (first, _) = bank.division.inputs_for((number * tile_len) as u64, tile_len);
            read(recording, stream, first, &mut inputs)?;
            if let Some(gpu) = &mut gpu {
                gpu.filter(&inputs, first, &mut tile)?;
            } else {
                if !stream.mirrored {
                    inputs.iter_mut().for_each(|sample| *sample = sample.conj());
                }
                outputs.resize(tile_len * self.subbands.len(), Complex32::ZERO);
                bank.filter(&inputs, first, &self.subbands, &mut outputs);
                bank.tier.vectorise(
                    #[inline(always)]
                    || tile.pack(&outputs),
                );
            }
            self.scratch.store(number, &tile).map_err(|cause| no_room(folder, cause))
        })
    }
}

impl Order<'_> {
    /// Each polarisation of a filtered sub-band, with noise in any gaps. A silent one is `None`.
    pub fn samples(self) -> Result<Vec<Option<Vec<Complex32>>>> {
        let Self { slot, subband, folder, .. } = self;
        let load = |(stream, scratch, index): &(usize, Arc<Scratch>, usize)| {
            let samples = scratch.load(*index, slot.rows.clone());
            let place = [*stream as u64, slot.rows.start, subband as u64];
            let seed = crc32fast::hash(place.map(u64::to_le_bytes).as_flattened());
            Ok(silence::fill(samples.map_err(|cause| no_room(folder, cause))?, seed.into()))
        };
        self.stored.par_iter().map(load).collect()
    }

    /// The piece's data. A silent polarisation is all zeros.
    pub fn data(self) -> Result<Data> {
        let Self { recording, slot, .. } = self;
        let read = match slot.subbands {
            Subbands::Whole { channels, .. } => wideband::read(recording, slot, channels),
            Subbands::Powers { spectrometer, .. } => self.powers(spectrometer).map(Data::Powers),
            Subbands::Voltages { .. } => {
                let silent = || vec![Complex32::ZERO; slot.row_count()];
                let rounded = |samples: Option<_>| {
                    samples.map_or_else(silent, |samples| {
                        quantise::to_whole_numbers(samples, MOST_PEAK)
                    })
                };
                let polarisations = self.samples()?.into_par_iter().map(rounded).collect();
                Ok(Data::Voltages(Voltages { rate_hz: slot.row_rate_hz(), polarisations }))
            }
        };
        read.map_err(|error| error.in_file(&recording.path))
    }

    fn powers(&self, spectrometer: Spectrometer) -> Result<Powers> {
        let Self { recording, slot, subband, .. } = *self;
        let filterbank = recording.filterbank.as_ref().expect("a slot of powers is a filterbank's");
        let rows = slot.rows.start as usize..slot.rows.end as usize;
        let channels = slot.fine_channels(subband);
        let mut powers = filterbank.read_with_gaps(rows, channels.clone())?;
        spectrometer.calibrate(&mut powers, channels.start);
        Ok(powers)
    }
}

impl Data {
    /// A checksum of every value.
    pub fn digest(&self) -> u32 {
        match self {
            Self::Powers(powers) => digest_of(&powers.values),
            Self::Channels(channels) => channels.digest(),
            Self::Voltages(voltages) => {
                let blocks = voltages
                    .polarisations
                    .par_iter()
                    .flat_map(|samples| samples.par_chunks(TILE_SAMPLES));
                let digests: Vec<_> = blocks.map(|block| digest_of(block).to_le_bytes()).collect();
                crc32fast::hash(digests.as_flattened())
            }
        }
    }
}

/// The lock only lets threads share a cutter.
fn channel() -> (Sender<()>, Mutex<Receiver<()>>) {
    let (sender, receiver) = mpsc::channel();
    (sender, receiver.into())
}

fn digest_streams(recording: &Recording, slot: &Slot, division: Division) -> Result<u32> {
    // The rows are rounded out to whole tiles, since each tile has a scale of its own.
    let tile_len = tile_len(division) as u64;
    let rows = slot.rows.start / tile_len * tile_len..slot.rows.end.next_multiple_of(tile_len);
    let (first, count) = division.inputs_for(rows.start, (rows.end - rows.start) as usize);
    let mut hasher = Hasher::new();
    for &stream in &slot.streams {
        let of_block = |block: &mut Vec<Complex32>, start: usize| {
            block.resize(TILE_SAMPLES.min(count - start), Complex32::ZERO);
            read(recording, &recording.streams[stream], first + start as i64, block)?;
            Ok(digest_of(block))
        };
        let starts = (0..count).into_par_iter().step_by(TILE_SAMPLES);
        let digests: Vec<u32> = starts.map_init(Vec::new, of_block).collect::<Result<_>>()?;
        digests.iter().for_each(|digest| hasher.update(&digest.to_le_bytes()));
    }
    Ok(hasher.finalize())
}

fn read(
    recording: &Recording,
    stream: &Stream,
    first: i64,
    samples: &mut [Complex32],
) -> Result<()> {
    stream.read(first, samples).map_err(|error| error.in_file(&recording.path))
}

fn no_room(folder: &Path, cause: std::io::Error) -> Error {
    let folder = folder.display();
    ErrorKind::Write.because(format_args!("cannot use a temporary file in {folder}: {cause}"))
}

/// The outputs of each sub-band in a tile. A wide band's tiles outgrow the cache rather than get
/// too short to read back quickly.
fn tile_len(division: Division) -> usize {
    let width = division.subbands;
    (TILE_SAMPLES / width).clamp(1024, 8192).min(SAMPLES_IN_HAND / width).next_power_of_two()
}

/// Every processor that waterhole is built for puts the low byte first.
fn digest_of<T: Plain>(values: &[T]) -> u32 {
    crc32fast::hash(bytes_of(values))
}
