//! The blocks of a scan: where they lie in its files, and in time.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::shape::BlockShape;
use crate::error::{Error, Result};
use crate::recording::formats::cards::{ANY, Cards};
use crate::recording::formats::time::{after_1970, time_of_mjd};
use crate::recording::formats::timeline::begin_alike;
use crate::recording::medium::Medium;
use crate::recording::stream::Extent;
use crate::recording::{unreadable, unusable};
use crate::text::counted;

const DIRECT_IO_BYTES: u64 = 512;
/// A gap of more blocks than this, for each that is there, lies between two scans.
const MOST_LOST: u64 = 100;

pub struct Block {
    file: Arc<Path>,
    /// The number in that file's name.
    file_number: u64,
    offset: u64,
    /// The bytes of samples that the file holds.
    bytes: u64,
    packet: u64,
}

/// One file of a scan.
pub struct ScanFile {
    pub path: PathBuf,
    /// The number in its name.
    pub number: u64,
}

pub struct Scan {
    /// The header of the first block.
    pub cards: Cards,
    pub shape: BlockShape,
    /// In order of time, and each only once.
    pub blocks: Vec<Block>,
}

impl Scan {
    pub fn read(files: &[ScanFile], warnings: &mut Vec<String>) -> Result<Self> {
        let mut scan = None;
        for file in files {
            Self::walk(file, &mut scan, warnings)?;
        }
        let mut scan = scan.ok_or_else(|| unusable("the first GUPPI header has no END card"))?;
        // Some writers leave PKTIDX out, or never change it.
        if scan.blocks.iter().any(|block| block.packet != scan.blocks[0].packet) {
            scan.put_in_order(warnings)?;
        }
        Ok(scan)
    }

    /// Adds the blocks of one file.
    fn walk(of: &ScanFile, scan: &mut Option<Self>, warnings: &mut Vec<String>) -> Result<()> {
        let file = File::open(&of.path).map_err(unreadable)?;
        let end = file.metadata().map_err(unreadable)?.len();
        let name = of.path.file_name().unwrap_or_default().display();
        let path = Arc::<Path>::from(&*of.path);
        let mut offset = 0;
        while offset < end {
            let Some(cards) = Cards::at(&file, offset)? else {
                let fault = format!("{name} has no whole header at byte {offset}");
                warnings.push(fault + ", and is used up to there");
                break;
            };
            let shape = BlockShape::read(&cards)?;
            let is_direct = cards.number("DIRECTIO")?.is_some_and(|direct| direct != 0.0);
            let (start, next) = match is_direct {
                true => padded_block(&file, offset, cards.bytes, shape.block_bytes, end)?,
                false => (offset + cards.bytes, offset + cards.bytes + shape.block_bytes),
            };
            let block = Block {
                file: Arc::clone(&path),
                file_number: of.number,
                offset: start,
                bytes: shape.block_bytes.min(end.saturating_sub(start)),
                packet: cards.count("PKTIDX", Some(0), ANY)?,
            };
            if block.bytes < shape.block_bytes {
                warnings.push(format!("{name} ends inside a block, and is used up to there"));
            }
            match scan {
                Some(scan) if scan.shape == shape => scan.blocks.push(block),
                Some(scan) if scan.blocks.len() > 1 || scan.shape.bits <= shape.bits => {
                    return Err(unusable(format_args!(
                        "the blocks change their size, layout or OBSFREQ at byte {offset} of {name}"
                    )));
                }
                // A requantised file may begin with one block of the original, which is left out.
                _ => *scan = Some(Self { cards, shape, blocks: vec![block] }),
            }
            offset = next;
        }
        Ok(())
    }

    fn put_in_order(&mut self, warnings: &mut Vec<String>) -> Result<()> {
        let was_in_order = self.blocks.is_sorted_by_key(|block| block.packet);
        // Of two copies, the fuller is kept.
        self.blocks.sort_by_key(|block| (block.packet, std::cmp::Reverse(block.bytes)));
        for [block, copy] in self.blocks.array_windows().filter(|[a, b]| a.packet == b.packet) {
            if !begin_alike([block, copy].map(|block| (&*block.file, block.offset)), copy.bytes)? {
                return Err(not_one_scan(format!("two unlike blocks have PKTIDX {}", copy.packet)));
            }
        }
        let found = self.blocks.len();
        self.blocks.dedup_by_key(|block| block.packet);
        if self.blocks.len() < found {
            let repeats = counted(found - self.blocks.len(), "repeated block");
            warnings.push(format!("left out {repeats}, by PKTIDX"));
        } else if !was_in_order {
            warnings.push("PKTIDX goes backward: the blocks are put in its order".into());
        }
        Ok(())
    }

    /// The rise of PKTIDX from one block to the next. Writers count it in various units, so it is
    /// learnt from the blocks. PIPERBLK serves where no two of them are neighbours.
    fn packets_per_block(&self) -> Result<Option<u64>> {
        let rises = self.blocks.array_windows().map(|[a, b]| b.packet - a.packet);
        let least = rises.filter(|&rise| rise > 0).min();
        let stated = Some(self.cards.count("PIPERBLK", Some(0), ANY)?).filter(|&rise| rise > 0);
        let fits = |&stated: &u64| match least {
            Some(least) => least.is_multiple_of(stated) && least / stated <= MOST_LOST,
            None => self.blocks.len() == 1,
        };
        Ok(stated.filter(fits).or(least))
    }

    /// Places each block in time, so that lost ones leave a gap.
    pub fn extents(&self, warnings: &mut Vec<String>) -> Result<Arc<[Extent]>> {
        let step = self.packets_per_block()?;
        let found = self.blocks.len() as u64;
        let in_a_file = self.blocks.chunk_by(|a, b| a.file_number == b.file_number).map(<[_]>::len);
        let per_file = in_a_file.max().unwrap_or(0) as u64;
        let mut places = vec![0];
        for (index, [before, block]) in self.blocks.array_windows().enumerate() {
            let blocks = match step {
                Some(step) => ((block.packet - before.packet) as f64 / step as f64).round() as u64,
                None => 1 + per_file * (block.file_number - before.file_number).saturating_sub(1),
            };
            if blocks > MOST_LOST * found {
                let [from, to] = [before.packet, block.packet];
                return Err(not_one_scan(format!(
                    "PKTIDX goes from {from} to {to} after block {index}"
                )));
            }
            places.push(places[index] + blocks);
        }
        if let lost @ 1.. = places[places.len() - 1] + 1 - found {
            let lost = counted(lost as usize, "lost block");
            warnings.push(format!("noise takes the place of {lost}"));
        }
        let extent = |(block, place): (&Block, u64)| Extent {
            medium: Medium::File(Arc::clone(&block.file)),
            offset: block.offset,
            bytes: block.bytes,
            first: place * self.shape.advance(),
            samples: self.shape.samples(),
        };
        Ok(self.blocks.iter().zip(places).map(extent).collect())
    }

    /// The time of the first block, which is later than the scan's start in a later file.
    ///
    /// PKTIDX counts from SYNCTIME, if there is one. PKTSTART is its value at the scan's start,
    /// which the STT cards give.
    pub fn start(&self, rate_hz: Option<f64>) -> Result<Option<Timestamp>> {
        let number = |keyword| Ok::<_, Error>(self.cards.number(keyword)?.unwrap_or(0.0));
        let samples_per_packet = match self.packets_per_block()? {
            Some(packets) => self.shape.advance() as f64 / packets as f64,
            None => 8.0 * number("PKTSIZE")? / self.shape.instant_bits() as f64,
        };
        let seconds_since = |packet: u64| {
            let packets = self.blocks[0].packet.saturating_sub(packet) as f64;
            rate_hz.map_or(0.0, |rate_hz| packets * samples_per_packet / rate_hz)
        };
        let first_packet = self.cards.count("PKTSTART", Some(0), ANY)?;
        let seconds = [number("STT_SMJD")?, number("STT_OFFS")?, seconds_since(first_packet)];
        let by_scan = time_of_mjd(number("STT_IMJD")?, &seconds);
        let synchronised_s = number("SYNCTIME")?;
        let by_clock = after_1970(&[synchronised_s, seconds_since(0)])
            .filter(|_| synchronised_s > 0.0 && samples_per_packet > 0.0);
        Ok(if first_packet > 0 { by_scan.or(by_clock) } else { by_clock.or(by_scan) })
    }
}

fn not_one_scan(evidence: String) -> Error {
    unusable(evidence + ": these are not blocks of one scan")
}

/// Where the samples of a block start, and where the next block does, under direct I/O. That pads
/// the header and the samples. Some writers leave the samples unpadded, and setigen even pads an
/// aligned header. Only what follows the block tells which it is.
fn padded_block(
    file: &File,
    header: u64,
    header_bytes: u64,
    block_bytes: u64,
    end: u64,
) -> Result<(u64, u64)> {
    let start = header + header_bytes.next_multiple_of(DIRECT_IO_BYTES);
    let late_start = header + (header_bytes + 1).next_multiple_of(DIRECT_IO_BYTES);
    let padded_bytes = block_bytes.next_multiple_of(DIRECT_IO_BYTES);
    for start in [start, late_start] {
        for next in [start + block_bytes, start + padded_bytes] {
            if next == end || Cards::at(file, next)?.is_some() {
                return Ok((start, next));
            }
        }
    }
    Ok((start, start + padded_bytes))
}
