//! An array in memory. Its owner describes it as a file's header would.

use std::collections::HashMap;

use super::array::{Array, Axes, Cell, Contiguous, Kind};
use super::spectra::{CHANNELS, IFS, Keys};
use super::timeline::Stretch;
use super::{Contents, Interleaving, probe};
use crate::error::Result;
use crate::recording::encoding::{Encoding, Number};
use crate::recording::medium::{Medium, Memory};
use crate::recording::stream::Extent;
use crate::recording::{Hints, unusable};

/// Little-endian numbers in C's order, and what is known of them.
#[derive(Clone)]
pub struct InMemory {
    /// What the lists call it.
    pub name: String,
    /// The name of the source that it is of, or nothing.
    pub target: String,
    /// All the numbers.
    pub bytes: Memory,
    /// NumPy's letter for the kind of number: `u`, `i`, `f`, or `c` for complex.
    pub kind: char,
    /// The size of a number, with both parts of a complex one.
    pub item_bytes: usize,
    /// What the axes after that of time hold.
    pub columns: Columns,
}

/// What one instant of an array holds.
#[derive(Clone)]
pub enum Columns {
    /// A voltage of each polarisation.
    Voltages {
        /// 1 or 2.
        polarisations: usize,
        /// Samples a second.
        rate_hz: Option<f64>,
        /// The sky frequency in the middle of the band.
        center_hz: Option<f64>,
    },
    /// A spectrum of each IF.
    Spectra {
        /// The polarisations, and any products of them.
        ifs: usize,
        /// The channels in each spectrum.
        channels: usize,
        /// The numbers of a SIGPROC header, such as `fch1`.
        keys: HashMap<String, f64>,
    },
}

pub fn read(array: &InMemory, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let (medium, bytes) = (Medium::Memory(array.bytes.clone()), (*array.bytes).as_ref().len());
    contents.name.clone_from(&array.name);
    contents.memory = Some(medium.clone());
    let instants = |columns: usize| match bytes.checked_div(columns * array.item_bytes) {
        Some(0) | None => Err(unusable("the array is empty")),
        Some(count) if count * columns * array.item_bytes == bytes => Ok(count),
        Some(_) => Err(unusable(format_args!("the array does not have whole rows of {columns}"))),
    };
    match array.columns {
        Columns::Voltages { polarisations, rate_hz, center_hz } => {
            let is_complex = array.kind == 'c';
            let numbers = polarisations as u64 * (1 + u64::from(is_complex));
            let hints = Hints { dual_polarisation: polarisations > 1, ..hints.clone() };
            let frames =
                Interleaving::new(array.encoding()?, numbers, is_complex, &hints, contents)?;
            let samples = instants(polarisations)? as u64;
            let extent = Extent { medium, offset: 0, bytes: bytes as u64, first: 0, samples };
            frames.describe("array", contents);
            frames.fill(
                vec![Stretch { start_s: 0.0, offset_hz: 0.0, extents: vec![extent] }],
                contents,
            )?;
            (contents.header.sample_rate_hz, contents.header.center_hz) = (rate_hz, center_hz);
            contents.target.clone_from(&array.target);
            probe::examine(contents, true)
        }
        Columns::Spectra { ifs, channels, ref keys } => {
            if !IFS.contains(&ifs) || !CHANNELS.contains(&channels) {
                return Err(unusable(format_args!(
                    "the array has {ifs} IFs of {channels} channels"
                )));
            }
            let axes = Axes { rows: instants(ifs * channels)?, ifs, channels };
            let cell = array.cell()?;
            contents.format = format!("array of spectra, {}-bit", cell.bits);
            let keys =
                Keys { numbers: keys.clone(), source_name: array.target.clone(), summed_ifs: None };
            let table = Contiguous { medium, offset: 0, array: Array { axes, cell } };
            keys.describe(axes, Box::new(table), hints, contents)
        }
    }
}

impl InMemory {
    fn encoding(&self) -> Result<Encoding> {
        Ok(Encoding::little_endian(match (self.kind, self.item_bytes) {
            ('i', 1) => Number::I8,
            ('u', 1) => Number::U8,
            ('i', 2) => Number::I16,
            ('u', 2) => Number::U16,
            ('i', 4) => Number::I32,
            ('u', 4) => Number::U32,
            ('f', 4) | ('c', 8) => Number::F32,
            ('f', 8) | ('c', 16) => Number::F64,
            _ => return Err(unusable("voltages are floats, or integers of up to 32 bits")),
        }))
    }

    fn cell(&self) -> Result<Cell> {
        let kind = match (self.kind, self.item_bytes) {
            ('u', 1 | 2 | 4) => Kind::Unsigned,
            ('i', 1 | 2 | 4) => Kind::Signed,
            ('f', 4 | 8) => Kind::Float,
            _ => return Err(unusable("powers are real floats, or integers of up to 32 bits")),
        };
        Ok(Cell { kind, bits: 8 * self.item_bytes as u64, high_first: false })
    }
}
