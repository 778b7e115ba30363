//! A look at the samples themselves, for what no header admits: the wrong sign, numbers that are
//! not numbers, bytes that were taken for text, and a receiver that gave nothing.

use super::Contents;
use crate::error::Result;
use crate::math::Complex32;
use crate::recording::encoding::{Encoding, Lane};
use crate::recording::stream::{Extent, is_voltage};
use crate::text::counted;

/// A recording of up to 4 MiB is looked at whole.
const PROBES: u64 = 64;
const PROBE_BYTES: u64 = 1 << 16;
/// Where bytes of 10 are rare, so are those of 13, and hardly one 10 in a hundred follows a 13. So
/// many, with no exception, are then no chance.
const SURE_LINE_ENDS: usize = 4;

/// What the probes hold. The numbers of all streams are taken together, in pairs.
#[derive(Default)]
struct Census {
    pairs: usize,
    /// Runs of pairs that are not voltages.
    faults: usize,
    /// Whether any pair differs from the one before it.
    varies: bool,
    /// Whether any is not zero.
    is_live: bool,
    /// The numbers in each quarter of their range, but for those at its very ends.
    quarters: [usize; 4],
    /// The bytes of value 10 that follow a 13, and those that do not.
    line_ends: usize,
    lone_line_feeds: usize,
    is_whole: bool,
}

/// Warns of what is wrong, and mends the sign of the samples unless the user has chosen it.
pub fn examine(contents: &mut Contents, is_type_chosen: bool) -> Result<()> {
    let Some(encoding) = contents.streams.first().map(|stream| stream.encoding) else {
        return Ok(());
    };
    let firsts = contents.streams.iter().filter(|s| s.channel == 0 && s.polarisation == 0);
    let extents = Vec::from_iter(firsts.flat_map(|stream| stream.extents()));
    let census = Census::take(&extents, encoding)?;

    if let Some(other) = encoding.with_other_sign().filter(|_| census.has_other_sign()) {
        let finding = format!("by their histogram the samples are {other}, not {encoding}");
        if is_type_chosen {
            let format = if other.is_unsigned() { "cu" } else { "cs" };
            contents.warnings.push(format!("{finding}: set --format {format}{}", other.bits()));
        } else {
            contents.warnings.push(finding + ", and are read so");
            contents.format = contents.format.replace(&encoding.to_string(), &other.to_string());
            contents.streams.iter_mut().for_each(|stream| stream.encoding = other);
        }
    }
    // Integers taken for floats give a fault every few samples.
    if census.faults > 10 && census.faults > census.pairs / 200 {
        let fault = "many samples are NaN or beyond any voltage: the file is damaged, or its \
                     samples are not floats of this size and byte order";
        contents.obstacle = Some(fault.into());
    } else if census.faults > 0 {
        let places = counted(census.faults, "place");
        let more = if census.is_whole { "" } else { " or more" };
        contents
            .warnings
            .push(format!("samples that are NaN or infinite, in {places}{more}, are replaced"));
        contents.streams.iter().for_each(|stream| stream.mark_faults_as_told());
    }
    if census.line_ends > 0 && census.lone_line_feeds == 0 {
        let fault = "every byte of 10 has a 13 before it, as when samples are piped or copied in \
                     text mode, and each extra byte exchanges I and Q: take them out with \
                     `dos2unix --force`, or have the recorder write straight to a file";
        match census.line_ends {
            ..SURE_LINE_ENDS => contents.warnings.push(fault.into()),
            _ => contents.obstacle = Some(fault.into()),
        }
    }
    if !census.varies && census.pairs > 1 {
        let which = if census.is_whole { "every sample" } else { "every sample looked at" };
        let value = if census.is_live { "the same" } else { "zero" };
        let fault =
            format!("{which} is {value}: with no noise, the receiver was off or has failed");
        match census.is_whole {
            true => contents.obstacle = Some(fault),
            false => contents.warnings.push(fault),
        }
    }
    Ok(())
}

impl Census {
    fn take(extents: &[&Extent], encoding: Encoding) -> Result<Self> {
        let total: u64 = extents.iter().map(|extent| extent.bytes).sum();
        let mut census = Self { is_whole: total <= PROBES * PROBE_BYTES, ..Self::default() };
        let step = (total / PROBES).max(PROBE_BYTES);
        // The bytes of all extents before this one, and the next of all bytes to look at.
        let mut passed = 0;
        let mut next = 0;
        let mut bytes = Vec::new();
        for extent in extents {
            while next < passed + extent.bytes {
                let pair_bytes = (2 * encoding.bits()).div_ceil(8);
                let within = (next - passed) / pair_bytes * pair_bytes;
                let len = PROBE_BYTES.min(extent.bytes - within);
                bytes.resize(len as usize, 0);
                extent.medium.open()?.read_at(extent.offset + within, &mut bytes)?;
                census.add(&bytes, encoding);
                next = if census.is_whole { passed + within + len } else { next + step };
            }
            passed += extent.bytes;
        }
        Ok(census)
    }

    fn add(&mut self, bytes: &[u8], encoding: Encoding) {
        for place in memchr::memchr_iter(b'\n', bytes).filter(|&place| place > 0) {
            match bytes[place - 1] {
                b'\r' => self.line_ends += 1,
                _ => self.lone_line_feeds += 1,
            }
        }
        let mut pairs = vec![Complex32::ZERO; 4 * bytes.len() / encoding.bits() as usize];
        encoding.decode(bytes, Lane::interleaved(0, 1, true), &mut pairs);
        self.pairs += pairs.len();
        for run in pairs.chunk_by_mut(|a, b| is_voltage(a) == is_voltage(b)) {
            if !is_voltage(&run[0]) {
                self.faults += 1;
                run.fill(Complex32::ZERO);
            }
        }
        self.varies |= pairs.iter().any(|pair| *pair != pairs[0]);
        self.is_live |= pairs.iter().any(|pair| *pair != Complex32::ZERO);
        if encoding.with_other_sign().is_some() {
            let half_range = (1_u64 << (encoding.bits() - 1)) as f32;
            let numbers = pairs.iter().flat_map(|pair| [pair.re, pair.im]);
            // A clipped signal piles up at the ends too.
            for number in numbers.filter(|number| number.abs() < half_range - 1.0) {
                self.quarters[((2.0 * number / half_range + 2.0) as usize).min(3)] += 1;
            }
        }
    }

    /// With the wrong sign, values near zero come out at both ends of the range. Even a tone at
    /// full scale spends only two thirds of its time in the outer half.
    fn has_other_sign(&self) -> bool {
        let [lowest, low, high, highest] = self.quarters;
        let outer = lowest + highest;
        outer > 1000 && outer > 3 * (low + high) && lowest.min(highest) > outer / 20
    }
}
