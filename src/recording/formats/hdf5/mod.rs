//! Breakthrough Listen's HDF5 filterbanks. The dataset `data` is (time, IF, frequency), and has
//! SIGPROC's keys as its attributes.
//!
//! `hdf5-reader` finds where the samples lie, and the file is then closed. The samples are read here,
//! so that threads share no lock while they unpack, and a part of a chunk costs only that part.

mod bitshuffle;
mod chunks;
mod errors;
mod index;
mod unpack;

use std::path::Path;

use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::layout::DataLayout;
use hdf5_reader::superblock::{HDF5_MAGIC, Superblock};
use hdf5_reader::{ByteOrder, Dataset, Datatype, FileStorage, Hdf5File};

use super::Contents;
use super::array::{Array, Axes, Cell, Contiguous, Kind};
use super::spectra::{CHANNELS, IFS, Keys};
use crate::error::Result;
use crate::recording::filterbank::Table;
use crate::recording::medium::Medium;
use crate::recording::{Hints, unreadable, unusable};
use chunks::Chunks;
use errors::{damaged, foreign, sorted, unsupported};

/// Deflate packs at most 1032 bytes into one, and LZ4 fewer.
const MOST_CELLS_PER_BYTE: u128 = 1032;

pub fn begins(head: &[u8]) -> bool {
    head.starts_with(&HDF5_MAGIC)
}

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let file_bytes = path.metadata().map_err(unreadable)?.len();
    let (file, dataset) = open(path, file_bytes)?;
    let array = Array { axes: axes(&dataset, file_bytes)?, cell: cell(&dataset)? };
    let mut keys = Keys::default();
    for attribute in dataset.attributes() {
        if attribute.name == "source_name" {
            keys.source_name = attribute.read_string().unwrap_or_default();
        } else if let Ok(number) = attribute.read_as_f64() {
            keys.set(&attribute.name, number);
        }
    }
    let found = array.axes.channels;
    if let Some(stated) = keys.get("nchans").filter(|&stated| stated != found as f64) {
        contents.warnings.push(format!("nchans is {stated}, but the data has {found} channels"));
    }
    contents.format = format!("HDF5 filterbank, {}-bit", array.cell.bits);
    let table = table(path, &file, &dataset, array, &mut contents.warnings)?;
    keys.describe(array.axes, table, hints, contents)
}

fn open(path: &Path, file_bytes: u64) -> Result<(Hdf5File, Dataset)> {
    let storage = FileStorage::open(path).map_err(sorted)?;
    let whole_bytes = Superblock::parse_from_storage(&storage).map_err(sorted)?.eof_address;
    if file_bytes < whole_bytes {
        return Err(unusable(format_args!(
            "the HDF5 file is cut off: it has {file_bytes} of its {whole_bytes} bytes"
        )));
    }
    let file = Hdf5File::from_storage(std::sync::Arc::new(storage)).map_err(sorted)?;
    if file.superblock().base_address != 0 {
        return Err(damaged("its addresses do not count from its signature"));
    }
    let dataset = file.dataset("data").map_err(sorted)?;
    Ok((file, dataset))
}

fn axes(dataset: &Dataset, file_bytes: u64) -> Result<Axes> {
    let &[rows, ifs, channels] = dataset.shape() else {
        return Err(foreign("its `data` does not have the three axes of time, IF and frequency"));
    };
    let axes = Axes { rows: rows as usize, ifs: ifs as usize, channels: channels as usize };
    if !IFS.contains(&axes.ifs) || !CHANNELS.contains(&axes.channels) {
        return Err(foreign(format_args!("its `data` has {ifs} IFs of {channels} channels")));
    }
    if u128::from(rows) * u128::from(ifs * channels) > MOST_CELLS_PER_BYTE * u128::from(file_bytes)
    {
        return Err(unusable(format_args!(
            "the HDF5 file is unfinished or damaged: it is too small for its {rows} spectra of \
             {channels} channels"
        )));
    }
    Ok(axes)
}

fn cell(dataset: &Dataset) -> Result<Cell> {
    let (kind, size, order) = match *dataset.dtype() {
        Datatype::FloatingPoint { size: size @ (4 | 8), byte_order } => {
            (Kind::Float, size, byte_order)
        }
        Datatype::FixedPoint { size: size @ (1 | 2 | 4), signed, byte_order } => {
            (if signed { Kind::Signed } else { Kind::Unsigned }, size, byte_order)
        }
        _ => {
            return Err(foreign(
                "its `data` holds neither floats of 32 or 64 bits nor integers of up to 32",
            ));
        }
    };
    Ok(Cell { kind, bits: 8 * u64::from(size), high_first: order == ByteOrder::BigEndian })
}

fn table(
    path: &Path,
    file: &Hdf5File,
    dataset: &Dataset,
    array: Array,
    warnings: &mut Vec<String>,
) -> Result<Box<dyn Table>> {
    let header = file.get_or_parse_header(dataset.address()).map_err(sorted)?;
    let (mut layout, mut filters) = (None, Vec::new());
    for message in &header.messages {
        match message {
            HdfMessage::DataLayout(message) => layout = Some(&message.layout),
            HdfMessage::FilterPipeline(message) => filters.clone_from(&message.filters),
            HdfMessage::ExternalFiles(_) => return Err(unsupported("its samples in other files")),
            _ => {}
        }
    }
    match layout.ok_or_else(|| damaged("its `data` has no layout"))? {
        DataLayout::Compact { .. } => Err(unsupported("its samples inside their header")),
        &DataLayout::Contiguous { address, .. } => {
            let bytes = array.axes.rows as u64 * array.row_bits() / 8;
            if bytes > file.storage().len().saturating_sub(address) {
                return Err(damaged("its samples lie beyond its end, or were never written"));
            }
            Ok(Box::new(Contiguous { medium: Medium::file(path), offset: address, array }))
        }
        DataLayout::Chunked { address, chunk_indexing, .. } => {
            let index = index::read(file, dataset, array, *address, chunk_indexing.as_ref())?;
            if index.unwritten() > 0 {
                warnings.push(format!(
                    "{} of its {} chunks were never written, and are masked",
                    index.unwritten(),
                    index.grid.iter().product::<usize>()
                ));
            }
            let chunks = Chunks::new(path, index, filters)?;
            if array.axes.rows > 0 {
                // This shows at once whether the chunks can be unpacked.
                chunks.read(0..1, 0, 0..1)?;
            }
            Ok(Box::new(chunks))
        }
    }
}
