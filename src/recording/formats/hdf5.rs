//! Breakthrough Listen's HDF5 filterbanks. The dataset `data` is (time, IF, frequency), and has
//! SIGPROC's keys as its attributes.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use hdf5_reader::superblock::{HDF5_MAGIC, Superblock};
use hdf5_reader::{
    Dataset, Datatype, FileStorage, FilterRegistry, H5Type, Hdf5File, OpenOptions, SliceInfo,
    SliceInfoElem,
};

use super::spectra::{Axes, CHANNELS, IFS, Keys};
use super::{Contents, bitshuffle};
use crate::error::{Error, Result};
use crate::recording::filterbank::Table;
use crate::recording::{Hints, Position, unreadable, unusable};

/// Decompressed chunks are kept for the next read, up to this many bytes.
const CACHE_BYTES: usize = 16 << 20;
/// Deflate packs at most 1032 bytes into one, and LZ4 fewer.
const MOST_CELLS_PER_BYTE: u128 = 1032;

pub fn begins(head: &[u8]) -> bool {
    head.starts_with(&HDF5_MAGIC)
}

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let file_bytes = path.metadata().map_err(unreadable)?.len();
    let dataset = open(path, file_bytes)?;
    let axes = axes(&dataset, file_bytes)?;
    let mut keys = Keys::default();
    for attribute in dataset.attributes() {
        if attribute.name == "source_name" {
            keys.source_name = attribute.read_string().unwrap_or_default();
        } else if let Ok(number) = attribute.read_as_f64() {
            keys.numbers.insert(attribute.name, number);
        }
    }
    if let Some(stated) = keys.get("nchans").filter(|&stated| stated != axes.channels as f64) {
        let found = axes.channels;
        contents.warnings.push(format!("nchans is {stated}, but the data has {found} channels"));
    }
    let (bits, read): (_, ReadSlice) = match dataset.dtype() {
        Datatype::FloatingPoint { size: 4, .. } => (32, |data, part| slice(data, part, |x: f32| x)),
        Datatype::FloatingPoint { size: 8, .. } => {
            (64, |data, part| slice(data, part, |x: f64| x as f32))
        }
        Datatype::FixedPoint { size: 1, signed: false, .. } => (8, whole_numbers::<u8>),
        Datatype::FixedPoint { size: 1, signed: true, .. } => (8, whole_numbers::<i8>),
        Datatype::FixedPoint { size: 2, signed: false, .. } => (16, whole_numbers::<u16>),
        Datatype::FixedPoint { size: 2, signed: true, .. } => (16, whole_numbers::<i16>),
        _ => return Err(foreign("its `data` holds neither floats nor integers of 8 or 16 bits")),
    };
    contents.format = format!("HDF5 filterbank, {bits}-bit");
    // Unlike SIGPROC's, these are plain hours and degrees.
    contents.position = keys.coordinates().and_then(|[ra, dec]| Position::checked(ra, dec));
    keys.describe(axes, Box::new(Spectra { dataset, read }), hints, contents)
}

fn open(path: &Path, file_bytes: u64) -> Result<Dataset> {
    let storage = FileStorage::open(path).map_err(damaged)?;
    let whole_bytes = Superblock::parse_from_storage(&storage).map_err(damaged)?.eof_address;
    if file_bytes < whole_bytes {
        return Err(unusable(format_args!(
            "the HDF5 file is cut off: it has {file_bytes} of its {whole_bytes} bytes"
        )));
    }
    let mut filters = FilterRegistry::new();
    filters.register(
        bitshuffle::FILTER,
        Box::new(|filter, chunk, element_bytes| {
            bitshuffle::decode(&filter.client_data, chunk, element_bytes)
                .map_err(hdf5_reader::error::Error::InvalidData)
        }),
    );
    let options =
        OpenOptions::default().with_filter_registry(filters).with_chunk_cache_bytes(CACHE_BYTES);
    let file = Hdf5File::open_with_options(path, options).map_err(damaged)?;
    let (_, datasets) = file.root_group().and_then(|root| root.member_names()).map_err(damaged)?;
    if !datasets.iter().any(|name| name == "data") {
        return Err(foreign("it has no dataset named `data`"));
    }
    file.dataset("data").map_err(damaged)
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

fn foreign(cause: impl fmt::Display) -> Error {
    unusable(format_args!("this HDF5 file is not a filterbank: {cause}"))
}

fn damaged(cause: hdf5_reader::error::Error) -> Error {
    match cause {
        hdf5_reader::error::Error::UnsupportedFilter(filter) => unusable(format_args!(
            "the HDF5 file is compressed with {filter}, and only bitshuffle with LZ4, and gzip, \
             can be read: convert it with h5repack"
        )),
        _ => unusable(format_args!("the HDF5 file is cut off or damaged: {cause}")),
    }
}

/// Reads a part of a dataset whose numbers are of one type.
type ReadSlice = fn(&Dataset, &SliceInfo) -> Result<Vec<f32>>;

fn slice<T: H5Type>(
    data: &Dataset,
    part: &SliceInfo,
    to_f32: impl Fn(T) -> f32,
) -> Result<Vec<f32>> {
    let (numbers, _) = data.read_slice::<T>(part).map_err(damaged)?.into_raw_vec_and_offset();
    Ok(numbers.into_iter().map(to_f32).collect())
}

fn whole_numbers<T: H5Type + Into<f32>>(data: &Dataset, part: &SliceInfo) -> Result<Vec<f32>> {
    slice(data, part, T::into)
}

struct Spectra {
    dataset: Dataset,
    read: ReadSlice,
}

impl fmt::Debug for Spectra {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "an HDF5 dataset of {:?}", self.dataset.shape())
    }
}

impl Table for Spectra {
    fn read(&self, rows: Range<usize>, if_index: usize, columns: Range<usize>) -> Result<Vec<f32>> {
        let axis = |range: Range<usize>| SliceInfoElem::Slice {
            start: range.start as u64,
            end: range.end as u64,
            step: 1,
        };
        let selections = [rows, if_index..if_index + 1, columns].map(axis).into();
        (self.read)(&self.dataset, &SliceInfo { selections })
    }
}
