//! A survey of samples that are still arriving. Each segment of the stream adds passes to the plan,
//! and is then searched as any recording is.

mod samples;
mod spool;

use std::io::Read;

use rayon::ThreadPool;

use super::listing::Listing;
use super::lists::Lists;
use super::machine::Machine;
use super::plan::{Pass, Shard};
use super::publish::{Outcome, publish};
use super::request::Request;
use super::resume::Survey;
use super::science::{Margins, Progress, Science};
use crate::error::{Error, ErrorKind, Result};
use crate::math::Span;
use crate::recording::{self, BareFormat, Hints, Origin, Samples, Slot};
use crate::text::printable;
use samples::KeptSamples;
use spool::{Segment, Sizes, Spool};

/// The length of a segment, unless its margins would then be over a quarter of it.
const SEGMENT_S: f64 = 300.0;

/// A stream, and the segment of it that is in hand.
pub struct Live<S: Science> {
    request: Request<S::Settings>,
    spool: Spool,
    margins: Margins,
    /// The bytes of the stream in a second, and in a whole segment.
    bytes_per_s: f64,
    segment_bytes: u64,
    /// From the start of one segment to that of the next.
    advance_s: f64,
    segment: Option<Segment>,
    /// The passes of the first segment that was searched, which those of a skipped one would have been like.
    pattern: Vec<Pass<S>>,
    samples: KeptSamples,
}

impl<S: Science> Live<S> {
    /// Starts to read `stream`. At most about `spool_bytes` of it wait on the disk.
    pub fn start(
        request: Request<S::Settings>,
        stream: impl Read + Send + 'static,
        spool_bytes: f64,
    ) -> Result<Self> {
        let (rate_hz, sample_bytes) = check(&request)?;
        let folder = request.folder.clone();
        folder.require_no_stream()?;
        Lists::new(&folder).require_unused()?;
        let center_hz = request.hints.center_hz.unwrap_or(0.0);
        let margins = S::margins(&request.settings, Span::around(center_hz, 0.5 * rate_hz))?;
        let overlap_s = margins.before_s + margins.after_s;
        let segment_s = SEGMENT_S.max(4.0 * overlap_s);
        let bytes_in = |seconds: f64| (seconds * rate_hz) as u64 * sample_bytes;
        let (segment, advance) = (bytes_in(segment_s), bytes_in(segment_s - overlap_s));
        let sizes = Sizes {
            segment,
            advance,
            least_last: if margins.are_searched { segment - advance + 1 } else { 0 },
            most_kept: ((spool_bytes / segment as f64) as usize).max(2),
            folder: folder.path,
        };
        Ok(Self {
            request,
            spool: Spool::start(stream, sizes),
            margins,
            bytes_per_s: rate_hz * sample_bytes as f64,
            segment_bytes: segment,
            advance_s: (advance / sample_bytes) as f64 / rate_hz,
            segment: None,
            pattern: Vec::new(),
            samples: KeptSamples::default(),
        })
    }

    /// The times of the stream that a segment holds.
    fn times_s(&self, segment: &Segment) -> Span {
        let low = segment.number as f64 * self.advance_s;
        Span { low, high: low + segment.bytes as f64 / self.bytes_per_s }
    }

    /// Waits for the next segment, and makes the request one for it. Returns its times, and why it
    /// cannot be searched, if that is plain. `None` at the end of the stream.
    fn next_segment(
        &mut self,
        should_end: &dyn Fn() -> bool,
    ) -> Result<Option<(Span, Option<&'static str>)>> {
        self.segment = None;
        let segment = self.spool.next(should_end);
        let segment =
            segment.map_err(|cause| ErrorKind::Read.because(cause).about("standard input"))?;
        let Some(segment) = segment else { return Ok(None) };
        let times_s = self.times_s(&segment);
        let Margins { before_s, after_s, are_searched } = self.margins;
        if !are_searched {
            let is_last = segment.bytes < self.segment_bytes;
            self.request.choices.times_s = Span {
                low: if segment.number == 0 { 0.0 } else { before_s },
                high: if is_last { f64::INFINITY } else { times_s.width() - after_s },
            };
        }
        self.request.recordings =
            Vec::from_iter(segment.kept.iter().map(|kept| (&kept.path).into()));
        let obstacle = match &segment.kept {
            None => Some("the search fell behind, and the spool or the disk was full"),
            Some(_) if !segment.varies => Some("every sample is zero, or the same"),
            Some(_) => None,
        };
        self.segment = Some(segment);
        Ok(Some((times_s, obstacle)))
    }

    /// Waits for the first segment that can be searched, and opens the survey with its pieces remaining.
    pub fn open(&mut self, pool: &ThreadPool, should_end: &dyn Fn() -> bool) -> Result<Survey<S>> {
        let mut skipped = Vec::new();
        let mut last_obstacle = "no samples came";
        let times_s = loop {
            match self.next_segment(should_end)? {
                None => {
                    return Err(ErrorKind::Input.because(last_obstacle).about("standard input"));
                }
                Some((times_s, None)) => break times_s,
                Some((times_s, Some(obstacle))) => {
                    warn_of_skip(times_s, obstacle);
                    skipped.push(times_s);
                    last_obstacle = obstacle;
                }
            }
        };
        if self.request.recordings[0].path().is_some_and(recording::has_header) {
            let cause =
                "standard input begins with a header: it takes only bare samples, so name the file";
            return Err(ErrorKind::Input.because(cause));
        }
        // The first bytes were sampled before they came, and a radio may take seconds to send any.
        let (first_read, count) = self.spool.first_read().expect("a segment has bytes");
        let sampled = jiff::SignedDuration::from_secs_f64(count as f64 / self.bytes_per_s);
        self.request.hints.start.get_or_insert(first_read - sampled);

        let mut survey = self.with_room(|live| Survey::<S>::open(&live.request, pool))?;
        survey.folder.set_sources(&[])?;
        survey.plan.scans[0].observation.start_time.origin = Origin::Header;
        self.pattern = std::mem::take(&mut survey.plan.passes);
        skipped.into_iter().for_each(|times_s| extend(&mut survey, &self.pattern, times_s));
        self.add(&mut survey, &self.pattern.clone(), times_s)?;
        Ok(survey)
    }

    /// Waits for the next segment that can be searched, and makes its pieces the remaining ones.
    /// Those before it that cannot are added as missing. False at the end of the stream.
    pub fn advance(
        &mut self,
        survey: &mut Survey<S>,
        should_end: &dyn Fn() -> bool,
    ) -> Result<bool> {
        while let Some((times_s, obstacle)) = self.next_segment(should_end)? {
            let plan = || {
                let (recordings, scans) = self.request.open()?;
                Ok((S::lay_out(&self.request, &recordings, scans)?, recordings))
            };
            match obstacle.map_or_else(plan, |cause| Err(ErrorKind::Input.because(cause))) {
                Ok((plan, recordings)) => {
                    survey.recordings = recordings;
                    self.add(survey, &plan.passes, times_s)?;
                    return Ok(true);
                }
                Err(cause) => {
                    warn_of_skip(times_s, &cause.to_string());
                    extend(survey, &self.pattern, times_s);
                }
            }
        }
        survey.remaining.clear();
        survey.folder.set_plan(&survey.plan).map(|()| false)
    }

    /// Adds the passes of the segment in hand, and makes their pieces the remaining ones.
    fn add(&mut self, survey: &mut Survey<S>, passes: &[Pass<S>], times_s: Span) -> Result<()> {
        extend(survey, passes, times_s);
        let plan = &survey.plan;
        let new =
            (0..plan.passes.len()).filter(|&pass| plan.passes[pass].slot.origin_s == times_s.low);
        survey.remaining = new.flat_map(|pass| plan.pieces_of(pass..pass + 1)).collect();
        self.with_room(|_| survey.folder.set_plan(&survey.plan))
    }

    /// Searches the segment in hand, and writes the lists anew. Returns `None` if the disk has no room
    /// for that. The rest of the segment is then skipped, and the stream goes on.
    pub fn search(
        &mut self,
        survey: &mut Survey<S>,
        machine: &mut Machine<S>,
        progress: &dyn Progress,
    ) -> Result<Option<Outcome>> {
        let times_s = self.times_s(self.segment.as_ref().expect("a segment is in hand"));
        let searched = self.with_room(|_| machine.search(survey, progress));
        let refresh = |live: &mut Self| {
            let samples = &mut live.samples;
            machine.pool.install(|| {
                survey.merged(progress, |listing| {
                    let outcome = publish(listing, &survey.plan, &survey.folder)?;
                    let recording = &survey.recordings[0];
                    samples.keep::<S>(
                        listing.rows(),
                        recording,
                        times_s.low,
                        &survey.folder.path,
                    )?;
                    Ok(outcome)
                })
            })
        };
        let is_passing =
            |error: &Error| matches!(error.kind(), ErrorKind::Write | ErrorKind::Input);
        match searched {
            Err(error) if is_passing(&error) => warn_of_skip(times_s, &error.to_string()),
            searched => searched?,
        }
        match self.with_room(refresh) {
            Err(error) if is_passing(&error) => {
                tracing::warn!("warning: {}; going on", printable(&error.to_string()));
                Ok(None)
            }
            refreshed => refreshed.map(Some),
        }
    }

    /// Repeats a step that cannot write, for as long as the spool can give up a segment to make room.
    fn with_room<T>(&mut self, mut step: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        loop {
            match step(self) {
                Err(error) if error.kind() == ErrorKind::Write && self.spool.shed() => {}
                outcome => return outcome,
            }
        }
    }
}

impl<S: Science> Drop for Live<S> {
    fn drop(&mut self) {
        self.spool.discard();
    }
}

fn warn_of_skip(Span { low, high }: Span, cause: &str) {
    tracing::warn!("warning: skipped {low:.0} to {high:.0} s: {}", printable(cause));
}

/// Adds passes like these to the plan, for a segment that holds these times of the stream.
fn extend<S: Science>(survey: &mut Survey<S>, passes: &[Pass<S>], times_s: Span) {
    let plan = &mut survey.plan;
    let later = |pass: &Pass<S>| {
        let slot = Slot { origin_s: times_s.low, ..pass.slot.clone() };
        Pass::new(0, &plan.scans[0], slot, pass.search.clone())
    };
    let held =
        passes.iter().filter(|pass| pass.search.own_times_s(&pass.slot).low < times_s.width());
    let later = Vec::from_iter(held.map(later));
    plan.passes.extend(later);
    let first = plan.passes[0].search.name();
    plan.passes.sort_by_key(|pass| pass.search.name() != first);

    let observation = &mut plan.scans[0].observation;
    observation.shape.length_s = Some(times_s.high);
    observation.shape.samples =
        observation.sample_rate_hz.map_or(0.0, |rate| (times_s.high * rate.value).round()) as u64;
}

/// Returns the sample rate and the bytes in a sample, if the request suits a stream.
fn check<Settings>(request: &Request<Settings>) -> Result<(f64, u64)> {
    let Hints { format, sample_rate_hz, samples, dual_polarisation, .. } = request.hints;
    let misfits = [
        (request.recordings.len() > 1 || !request.off.is_empty(), "other recordings"),
        (request.shard != Shard::WHOLE, "--shard"),
        (request.choices.times_s != Span::ALL, "--time-span"),
    ];
    if let Some((_, what)) = misfits.iter().find(|misfit| misfit.0) {
        return Err(
            ErrorKind::Input.because(format_args!("standard input cannot be searched with {what}"))
        );
    }
    let (Some(format), Some(rate_hz @ 100.0..=1e9)) = (format, sample_rate_hz) else {
        let cause =
            "standard input has no header: set --format, and a --sample-rate from 100 Hz to 1 GHz";
        return Err(ErrorKind::Input.because(cause));
    };
    let number_bytes = match format {
        BareFormat::Cu8 | BareFormat::Cs8 => 1,
        BareFormat::Cu16 | BareFormat::Cs16 => 2,
        BareFormat::Cf32 => 4,
    };
    let parts = if samples == Some(Samples::Real) { 1 } else { 2 };
    Ok((rate_hz, number_bytes * parts * (1 + u64::from(dual_polarisation))))
}
