//! A recording as a user names it, before it is opened.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::formats::{Columns, InMemory};
use crate::compute::gpu::{Plain, bytes_of};
use crate::math::Complex32;

/// A recording: a file in any format that is read, or an array. Any path converts into one.
///
/// An array is not copied. It gives the same candidates as a file of the same numbers.
#[derive(Clone)]
pub struct Input(pub(super) Place);

#[derive(Clone)]
pub(super) enum Place {
    File(PathBuf),
    Memory(InMemory),
}

/// The axes of an array of spectra.
#[derive(Clone, Copy, Debug)]
pub struct SpectraAxes {
    /// The channels in each spectrum.
    pub channels: usize,
    /// The sky frequency in the middle of the first channel.
    pub first_hz: f64,
    /// The step from one channel to the next, which is negative if they run downwards.
    pub channel_hz: f64,
    /// The time from one spectrum to the next.
    pub spectrum_s: f64,
}

impl Input {
    /// Complex voltages I + iQ, in which a frequency above `center_hz` turns anticlockwise.
    pub fn samples(
        samples: impl AsRef<[Complex32]> + Send + Sync + 'static,
        rate_hz: f64,
        center_hz: f64,
    ) -> Self {
        let [rate_hz, center_hz] = [rate_hz, center_hz].map(Some);
        Self::array(samples, 'c', Columns::Voltages { polarisations: 1, rate_hz, center_hz })
    }

    /// Powers, one spectrum after another.
    pub fn spectra(powers: impl AsRef<[f32]> + Send + Sync + 'static, axes: SpectraAxes) -> Self {
        let SpectraAxes { channels, first_hz, channel_hz, spectrum_s } = axes;
        let keys = [("fch1", first_hz / 1e6), ("foff", channel_hz / 1e6), ("tsamp", spectrum_s)];
        let keys = keys.map(|(key, value)| (key.to_owned(), value)).into();
        Self::array(powers, 'f', Columns::Spectra { ifs: 1, channels, keys })
    }

    fn array<T: Plain + 'static>(
        values: impl AsRef<[T]> + Send + Sync + 'static,
        kind: char,
        columns: Columns,
    ) -> Self {
        struct AsBytes<T>(Box<dyn AsRef<[T]> + Send + Sync>);
        impl<T: Plain> AsRef<[u8]> for AsBytes<T> {
            fn as_ref(&self) -> &[u8] {
                bytes_of((*self.0).as_ref())
            }
        }
        let (bytes, item_bytes) = (Arc::new(AsBytes(Box::new(values))), size_of::<T>());
        InMemory { name: "array".into(), target: String::new(), bytes, kind, item_bytes, columns }
            .into_input()
    }

    /// `None` for an array.
    pub(crate) fn path(&self) -> Option<&Path> {
        if let Place::File(path) = &self.0 { Some(path) } else { None }
    }
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self(Place::File(path.as_ref().into()))
    }
}

impl InMemory {
    /// The array as a recording.
    pub fn into_input(self) -> Input {
        Input(Place::Memory(self))
    }
}
