//! GUPPI RAW: blocks of channelised voltages, each with its own header, in a run of files.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::cards::Cards;
use super::{Contents, MOST_CHANNELS};
use crate::error::Result;
use crate::recording::encoding::{Encoding, Lane, Number};
use crate::recording::stream::Extent;
use crate::recording::{Hints, Motion, Position, Stream, unreadable, unusable};
use crate::text::{counted, general, sexagesimal};
use crate::units::SECONDS_PER_DAY;

const DIRECT_IO_BYTES: u64 = 512;
const ANY: std::ops::RangeInclusive<u64> = 0..=u64::MAX;

/// What every block of a scan has in common.
#[derive(Clone, Copy, PartialEq)]
struct Shape {
    block_bytes: u64,
    bits: u64,
    polarisations: u64,
    /// The channels of all antennas.
    channels: u64,
    antennas: u64,
    overlap: u64,
    time_outermost: bool,
    center_mhz: Option<f64>,
}

struct Block {
    file: Arc<Path>,
    offset: u64,
    /// The bytes of samples that the file holds.
    bytes: u64,
    packet: u64,
}

/// The blocks of a scan, and the header of the first.
struct Scan {
    cards: Cards,
    shape: Shape,
    blocks: Vec<Block>,
}

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    follow_numbering(path, contents);
    let scan = Scan::walk(contents)?;
    let (cards, shape) = (&scan.cards, scan.shape);
    let (number, high_first) = match shape.bits {
        2 => (Number::Crumb, !hints.low_bits_first),
        4 => (Number::I4, true),
        8 => (Number::I8, false),
        _ => (Number::I16, false),
    };
    let encoding = Encoding { number, high_first };
    contents.format = format!("GUPPI RAW, {encoding} I/Q, {}", counted(scan.blocks.len(), "block"));
    contents.center_hz = shape.center_mhz.map(|mhz| mhz * 1e6);
    let spacing_hz = read_rate(cards, shape, hints, contents)?;
    let extents = scan.extents(contents)?;
    contents.start = scan.start(hints.sample_rate_hz.or(contents.sample_rate_hz))?;
    read_pointing(cards, contents)?;

    let per_antenna = shape.channels / shape.antennas;
    for channel in 0..shape.channels {
        let place = (channel % per_antenna) as f64 - (per_antenna - 1) as f64 / 2.0;
        for polarisation in 0..shape.polarisations {
            let lane = shape.lane(channel, polarisation);
            let mut stream = Stream::new(encoding, lane, Arc::clone(&extents));
            (stream.channel, stream.polarisation) = (channel as usize, polarisation as usize);
            (stream.offset_hz, stream.mirrored) = (place * spacing_hz, spacing_hz < 0.0);
            contents.streams.push(stream);
        }
    }
    Ok(())
}

/// A scan that begins in `NAME.0000.raw` goes on in `NAME.0001.raw`.
fn follow_numbering(path: &Path, contents: &mut Contents) {
    let stem = Path::new(path.file_stem().unwrap_or_default());
    let digits = stem.extension().and_then(|digits| digits.to_str()).filter(|d| d.len() == 4);
    let Some(first) = digits.and_then(|digits| digits.parse::<u32>().ok()) else { return };
    let numbered = |number: u32| -> PathBuf {
        let name = stem.with_extension(format!("{number:04}"));
        path.with_file_name(name.with_added_extension(path.extension().unwrap_or_default()))
    };
    contents.files.extend((first + 1..).map(numbered).take_while(|next| next.is_file()));
    if first == 0 {
        contents.name = stem.with_extension("").to_string_lossy().into_owned();
    }
}

/// Sets the sample rate, and gives the step from one channel to the next, which has a sign.
fn read_rate(cards: &Cards, shape: Shape, hints: &Hints, contents: &mut Contents) -> Result<f64> {
    let per_antenna = (shape.channels / shape.antennas) as f64;
    let by_band = cards.number("OBSBW")?.map(|mhz| mhz * 1e6 / per_antenna);
    let by_channel = cards.number("CHAN_BW")?.map(|mhz| mhz * 1e6);
    let by_time = cards.number("TBIN")?.map(f64::recip);
    let stated = [("TBIN", by_time), ("OBSBW", by_band), ("CHAN_BW", by_channel)];
    let rates = Vec::from_iter(stated.iter().filter_map(|&(name, hz)| Some((name, hz?.abs()))));
    contents.sample_rate_hz = rates.first().map(|&(_, hz)| hz);
    if rates.iter().any(|&(_, hz)| (hz / rates[0].1 - 1.0).abs() > 1e-4) {
        let claims = rates.iter().map(|&(name, hz)| format!("{name} gives {} Hz", general(hz, 9)));
        let claims = Vec::from_iter(claims).join(", ");
        let conflict = format!("the header contradicts itself on the sample rate ({claims})");
        match hints.sample_rate_hz {
            Some(_) => contents.warnings.push(conflict),
            None => contents.obstacle = Some(conflict + ": set --sample-rate"),
        }
    }
    Ok(by_band.or(by_channel).or(hints.sample_rate_hz).or(by_time).unwrap_or(0.0))
}

fn read_pointing(cards: &Cards, contents: &mut Contents) -> Result<()> {
    let ra_hours = sexagesimal(cards.text("RA_STR")).or(cards.number("RA")?.map(|ra| ra / 15.0));
    let dec_degrees = sexagesimal(cards.text("DEC_STR")).or(cards.number("DEC")?);
    contents.position = ra_hours
        .filter(|hours| (0.0..=24.0).contains(hours))
        .zip(dec_degrees.filter(|degrees| degrees.abs() <= 90.0))
        .map(|(ra_hours, dec_degrees)| Position { ra_hours, dec_degrees });
    contents.beam_degrees = cards.number("BMAJ")?.filter(|width| (1e-6..=360.0).contains(width));
    contents.motion = match cards.text("TRK_MODE") {
        "TRACK" => Some(Motion::Tracking),
        "DRIFT" => Some(Motion::DriftScan),
        _ => None,
    };
    contents.telescope = cards.text("TELESCOP").into();
    contents.target = cards.text("SRC_NAME").into();
    Ok(())
}

impl Shape {
    fn read(cards: &Cards) -> Result<Self> {
        let shape = Self {
            block_bytes: cards.count("BLOCSIZE", None, 1..=1 << 40)?,
            bits: cards.count("NBITS", Some(8), 2..=16)?,
            // Both 2 and 4 mean two polarisations.
            polarisations: cards.count("NPOL", None, 1..=4)?.min(2),
            channels: cards.count("OBSNCHAN", None, 1..=MOST_CHANNELS)?,
            antennas: cards.count("NANTS", Some(1), 1..=MOST_CHANNELS)?,
            overlap: cards.count("OVERLAP", Some(0), ANY)?,
            time_outermost: cards.text("PKTFMT") == "SIMPLE",
            center_mhz: cards.number("OBSFREQ")?,
        };
        let Self { block_bytes, bits, channels, antennas, overlap, .. } = shape;
        let fault = if !bits.is_power_of_two() {
            format!("NBITS is {bits}, not 2, 4, 8 or 16")
        } else if !channels.is_multiple_of(antennas) {
            format!("OBSNCHAN, {channels}, is not a multiple of NANTS, {antennas}")
        } else if !(8 * block_bytes).is_multiple_of(shape.instant_bits()) {
            format!("BLOCSIZE, {block_bytes}, does not fit OBSNCHAN, NPOL and NBITS")
        } else if overlap >= shape.samples() {
            format!("OVERLAP is {overlap}, in blocks of {} samples", shape.samples())
        } else {
            return Ok(shape);
        };
        Err(unusable(fault))
    }

    /// The bits in one sample of every stream.
    fn instant_bits(self) -> u64 {
        2 * self.polarisations * self.channels * self.bits
    }

    /// The samples of each stream in a block.
    fn samples(self) -> u64 {
        8 * self.block_bytes / self.instant_bits()
    }

    /// The samples from the start of one block to the start of the next.
    fn advance(self) -> u64 {
        self.samples() - self.overlap
    }

    fn lane(self, channel: u64, polarisation: u64) -> Lane {
        let Self { polarisations, channels, .. } = self;
        if self.time_outermost {
            Lane::interleaved(
                channel * polarisations + polarisation,
                channels * polarisations,
                true,
            )
        } else {
            let before = channel * self.samples() * polarisations;
            Lane::interleaved(before + polarisation, polarisations, true)
        }
    }
}

impl Scan {
    fn walk(contents: &mut Contents) -> Result<Self> {
        let mut scan: Option<Self> = None;
        for path in &contents.files {
            let (file, path) = (File::open(path).map_err(unreadable)?, Arc::<Path>::from(&**path));
            let (mut offset, end) = (0, file.metadata().map_err(unreadable)?.len());
            let name = path.file_name().unwrap_or_default().display();
            while offset < end {
                let Some(cards) = Cards::at(&file, offset)? else {
                    let fault = format!("{name} has no whole header at byte {offset}");
                    contents.warnings.push(fault + ", and is used up to there");
                    break;
                };
                let (shape, packet) = (Shape::read(&cards)?, cards.count("PKTIDX", Some(0), ANY)?);
                let start = samples_offset(&file, offset, &cards, shape, end)?;
                let bytes = shape.block_bytes.min(end.saturating_sub(start));
                let block = Block { file: Arc::clone(&path), offset: start, bytes, packet };
                match &mut scan {
                    Some(scan) if scan.shape == shape => scan.blocks.push(block),
                    Some(scan) if scan.blocks.len() > 1 || scan.shape.bits <= shape.bits => {
                        return Err(unusable(format_args!(
                            "the blocks change their size, layout or OBSFREQ at byte {offset} of {name}"
                        )));
                    }
                    // A requantised file may begin with one block of the original, which is left out.
                    _ => scan = Some(Self { cards, shape, blocks: vec![block] }),
                }
                if bytes < shape.block_bytes {
                    let fault = format!("{name} ends inside a block, and is used up to there");
                    contents.warnings.push(fault);
                }
                offset = start + shape.block_bytes;
            }
        }
        scan.ok_or_else(|| unusable("the first GUPPI header has no END card"))
    }

    /// The rise of PKTIDX from one block to the next. Writers count it in various units.
    fn packets_per_block(&self) -> Option<u64> {
        let rises = self.blocks.array_windows().map(|[a, b]| b.packet.saturating_sub(a.packet));
        rises.filter(|&rise| rise > 0).min()
    }

    /// Places each block in time, so that lost ones leave a gap.
    fn extents(&self, contents: &mut Contents) -> Result<Arc<[Extent]>> {
        let (step, found) = (self.packets_per_block(), self.blocks.len() as u64);
        let mut places = vec![0];
        for (index, [before, block]) in self.blocks.array_windows().enumerate() {
            let rise = block.packet.saturating_sub(before.packet);
            let blocks = step.map_or(1, |step| (rise as f64 / step as f64).round() as u64);
            if !(1..=100 * found).contains(&blocks) {
                return Err(unusable(format_args!(
                    "PKTIDX goes from {} to {} after block {index}: these are not blocks of one scan",
                    before.packet, block.packet
                )));
            }
            places.push(places[index] + blocks);
        }
        if let lost @ 1.. = places[places.len() - 1] + 1 - found {
            let lost = counted(lost as usize, "lost block");
            contents.warnings.push(format!("noise takes the place of {lost}"));
        }
        let extent = |(block, place): (&Block, u64)| Extent {
            file: Arc::clone(&block.file),
            offset: block.offset,
            bytes: block.bytes,
            first: place * self.shape.advance(),
            samples: self.shape.samples(),
        };
        Ok(self.blocks.iter().zip(places).map(extent).collect())
    }

    /// The time of the first block, which is later than the scan's start in a later file.
    fn start(&self, rate_hz: Option<f64>) -> Result<Option<Timestamp>> {
        const UNIX_EPOCH_MJD: f64 = 40_587.0;
        let number = |keyword| Ok(self.cards.number(keyword)?.unwrap_or(0.0));
        let [day, second, fraction, packet_bytes]: [Result<f64>; 4] =
            ["STT_IMJD", "STT_SMJD", "STT_OFFS", "PKTSIZE"].map(number);
        let Some(day) = Some(day?).filter(|&day| day > 0.0) else { return Ok(None) };
        let samples_per_packet = match self.packets_per_block() {
            Some(packets) => self.shape.advance() as f64 / packets as f64,
            None => 8.0 * packet_bytes? / self.shape.instant_bits() as f64,
        };
        let first_packet = self.cards.count("PKTSTART", Some(0), ANY)?;
        let packets = self.blocks[0].packet.saturating_sub(first_packet) as f64;
        let late_s = rate_hz.map_or(0.0, |rate_hz| packets * samples_per_packet / rate_hz);
        let parts = [(day - UNIX_EPOCH_MJD) * SECONDS_PER_DAY, second?, fraction?, late_s];
        let add = |time: Timestamp, seconds| {
            time.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()
        };
        Ok(parts.into_iter().try_fold(Timestamp::UNIX_EPOCH, add))
    }
}

/// Where a block's samples start. Direct I/O pads the header; setigen even pads an aligned one,
/// which shows in where the block ends.
fn samples_offset(file: &File, header: u64, cards: &Cards, shape: Shape, end: u64) -> Result<u64> {
    if cards.number("DIRECTIO")?.is_none_or(|direct| direct == 0.0) {
        return Ok(header + cards.bytes);
    }
    let start = header + cards.bytes.next_multiple_of(DIRECT_IO_BYTES);
    let padded_end = start + DIRECT_IO_BYTES + shape.block_bytes;
    let overpadded = cards.bytes.is_multiple_of(DIRECT_IO_BYTES)
        && Cards::at(file, start + shape.block_bytes)?.is_none()
        && (padded_end == end || Cards::at(file, padded_end)?.is_some());
    Ok(if overpadded { start + DIRECT_IO_BYTES } else { start })
}
