//! Following bright tones from frame to frame, however they drift, wander or cross.
//!
//! Each tone is a *chain* of sightings. The last few of them point to where it should be in the next
//! frame, and the sighting that lies there is added.

use crate::math::Span;

/// A chain ends after this many frames without a sighting. Its heading is also measured over so many.
const LONGEST_GAP: usize = 8;
/// A chain may share its sightings with another for this many frames, so that two tones can cross slowly.
const LONGEST_CROSSING: usize = 96;
/// A chain with so many sightings is a tone, and not noise or a part of another tone's skirt.
pub const ESTABLISHED: usize = 10;
/// Where two tones meet, their sighting has the power of both. One with under this multiple of a
/// tone's own power is hardly disturbed, and still counts as that tone's.
const UNDISTURBED: f64 = 1.3;

/// A tone in one frame. Its places are in bins.
pub trait Sighting: Clone {
    fn frame(&self) -> usize;

    /// The mean of its bins, weighted by their power.
    fn middle(&self) -> f64;

    /// The standard deviation of those bins.
    fn deviation(&self) -> f64;

    /// The bins that it fills.
    fn span(&self) -> Span;

    fn power(&self) -> f64;
}

/// The sightings of one tone, in order of time.
pub struct Chain<S> {
    /// The sightings that the tone had to itself. There is at least one.
    pub own: Vec<S>,
    /// The sightings that it shared with another tone, where the two met.
    pub shared: Vec<S>,
    pub last_frame: usize,
}

/// Links the sightings of one frame after another, each frame's from the lowest bin up. Gives the
/// chains that `is_wanted` accepts, in the order in which they end.
pub fn follow<S: Sighting>(
    frames: impl Iterator<Item = Vec<S>>,
    is_wanted: impl Fn(&Chain<S>) -> bool,
) -> Vec<Chain<S>> {
    let mut growing = Vec::<Chain<S>>::new();
    let mut ended = Vec::new();
    for (frame, sightings) in frames.enumerate() {
        extend(&mut growing, sightings, frame);
        let has_ended = |chain: &mut Chain<S>| {
            frame > chain.last_frame + LONGEST_GAP
                || frame > chain.last().frame() + LONGEST_CROSSING
        };
        ended.extend(growing.extract_if(.., has_ended).filter(&is_wanted));
    }
    ended.extend(growing.into_iter().filter(is_wanted));
    ended
}

/// Gives each sighting of a frame to the chains that head for it, or to a new one.
fn extend<S: Sighting>(chains: &mut Vec<Chain<S>>, sightings: Vec<S>, frame: usize) {
    let mut claims = vec![Vec::new(); sightings.len()];
    for (index, chain) in chains.iter().enumerate() {
        let heading = chain.heading(frame);
        let next = sightings.partition_point(|sighting| sighting.middle() < heading.middle());
        let mut near = next.saturating_sub(1)..(next + 1).min(sightings.len());
        if let Some(number) = near.find(|&number| heading.gap_to(sightings[number].span()) == 0.0) {
            claims[number].push(index);
        }
    }
    for (sighting, mut claims) in sightings.into_iter().zip(claims) {
        // The oldest chain comes first. Beside it, a young one was only noise or a part of its skirt.
        let oldest = claims.first().copied();
        claims.retain(|&index| chains[index].own.len() >= ESTABLISHED);
        if claims.is_empty() {
            claims.extend(oldest);
        }
        for &index in &claims {
            let chain = &mut chains[index];
            let is_own = claims.len() == 1 || sighting.power() < UNDISTURBED * chain.last().power();
            if is_own { &mut chain.own } else { &mut chain.shared }.push(sighting.clone());
            chain.last_frame = frame;
        }
        if claims.is_empty() {
            chains.push(Chain { own: vec![sighting], shared: Vec::new(), last_frame: frame });
        }
    }
}

impl<S: Sighting> Chain<S> {
    fn last(&self) -> &S {
        &self.own[self.own.len() - 1]
    }

    /// The number of frames from the chain's first sighting to its last.
    pub fn frames(&self) -> usize {
        self.last_frame + 1 - self.own[0].frame()
    }

    /// The share of those frames in which it was seen.
    pub fn fill(&self) -> f64 {
        (self.own.len() + self.shared.len()) as f64 / self.frames() as f64
    }

    /// The bins in which its tone should lie in a later frame.
    fn heading(&self, frame: usize) -> Span {
        let last = self.last();
        let from = &self.own[self.own.len().saturating_sub(LONGEST_GAP)];
        if self.own.len() < 3 {
            return Span::around(last.middle(), 3.0 * last.deviation());
        }
        let slope = (last.middle() - from.middle()) / (last.frame() - from.frame()) as f64;
        Span::around(last.middle() + slope * (frame - last.frame()) as f64, 1.0 + last.deviation())
    }
}
