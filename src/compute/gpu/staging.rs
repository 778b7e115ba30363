//! Copying between the host and a card through pinned memory.
//!
//! A card reads only pages that the system cannot move. Given any others, a driver copies them
//! through one buffer of its own, at about 5 GB/s for all threads together. With a pinned buffer for
//! each thread, they copy side by side.

use std::ops::DerefMut;
use std::sync::Mutex;

use crate::error::Result;

/// A pinned buffer is about as large as a core's cache, and the card takes 0.1 ms to fetch it.
pub const PINNED_BYTES: usize = 4 << 20;
/// Fewer bytes go through the driver's own buffer as quickly.
const LEAST_BYTES: usize = 1 << 18;

/// The pinned buffers of one device that no thread is using.
pub struct Staging<B>(Mutex<Vec<B>>);

impl<B> Default for Staging<B> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<B: DerefMut<Target = [u8]>> Staging<B> {
    /// Gives `bytes` to `copy` a stretch at a time, each with its offset. `pin` makes a buffer, and
    /// where it cannot, the bytes go as they are.
    pub fn write(
        &self,
        bytes: &[u8],
        pin: impl FnOnce() -> Option<B>,
        mut copy: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let Some(mut pinned) = self.take(bytes.len(), pin) else { return copy(0, bytes) };
        for (index, bytes) in bytes.chunks(PINNED_BYTES).enumerate() {
            pinned[..bytes.len()].copy_from_slice(bytes);
            copy(index * PINNED_BYTES, &pinned[..bytes.len()])?;
        }
        self.spares().push(pinned);
        Ok(())
    }

    /// Like [`write`](Self::write), but `copy` fills in each stretch.
    pub fn read(
        &self,
        bytes: &mut [u8],
        pin: impl FnOnce() -> Option<B>,
        mut copy: impl FnMut(usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let Some(mut pinned) = self.take(bytes.len(), pin) else { return copy(0, bytes) };
        for (index, bytes) in bytes.chunks_mut(PINNED_BYTES).enumerate() {
            copy(index * PINNED_BYTES, &mut pinned[..bytes.len()])?;
            bytes.copy_from_slice(&pinned[..bytes.len()]);
        }
        self.spares().push(pinned);
        Ok(())
    }

    fn take(&self, len: usize, pin: impl FnOnce() -> Option<B>) -> Option<B> {
        if len < LEAST_BYTES {
            return None;
        }
        let spare = self.spares().pop();
        spare.or_else(pin)
    }

    fn spares(&self) -> std::sync::MutexGuard<'_, Vec<B>> {
        self.0.lock().expect("no holder of the lock panics")
    }
}

#[cfg(test)]
#[test]
fn bytes_come_back_the_same_with_or_without_a_pinned_buffer() {
    let bytes = Vec::from_iter((0..2 * PINNED_BYTES + 77).map(|index| (index % 251) as u8));
    for can_pin in [true, false] {
        let (staging, pin) = (Staging::default(), || can_pin.then(|| vec![0; PINNED_BYTES]));
        let [mut card, mut back] = [(); 2].map(|()| vec![0; bytes.len()]);
        let write = |at: usize, some: &[u8]| {
            card[at..][..some.len()].copy_from_slice(some);
            Ok(())
        };
        staging.write(&bytes, pin, write).unwrap();
        let read = |at: usize, some: &mut [u8]| {
            some.copy_from_slice(&card[at..][..some.len()]);
            Ok(())
        };
        staging.read(&mut back, pin, read).unwrap();
        assert!(back == bytes && staging.spares().len() == usize::from(can_pin));
    }
}
