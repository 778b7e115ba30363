//! A survey of samples that are still arriving. Each segment of the stream adds passes to the plan,
//! and is then searched as any recording is.

mod spool;

use std::io::Read;
use std::path::PathBuf;

use jiff::Timestamp;
use rayon::ThreadPool;

use super::extract::{self, Sighting};
use super::plan::Pass;
use super::request::Planned;
use super::{
    Catalogue, Folder, PulseCatalogue, Request, Shard, Store, Survey, publish, publish_pulses,
};
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::math::Span;
use crate::recording::{self, BareFormat, Hints, Origin, Samples, Slot};
use crate::report::words::CONVINCING;
use crate::text::printable;
use spool::{Segment, Sizes, Spool};

/// A segment is one scan of the track search. A burst near its end is whole in the next.
const SEGMENT_S: f64 = 300.0;
const OVERLAP_S: f64 = 30.0;
/// The candidates whose samples are kept.
const KEPT_CANDIDATES: usize = 20;

pub struct Live {
    request: Request,
    spool: Spool,
    /// From the start of one segment to that of the next.
    advance_s: f64,
    /// The segment in hand, and the time of its first sample.
    segment: Option<(Segment, f64)>,
    /// The passes of the first segment, which those of a skipped one would have been like.
    pattern: Vec<Pass>,
    /// The files of each candidate whose samples are kept, under its name.
    samples: Vec<(PathBuf, Vec<PathBuf>)>,
}

impl Live {
    /// Starts to read `stream`. At most about `spool_bytes` of it wait on the disk.
    pub fn start(
        mut request: Request,
        stream: impl Read + Send + 'static,
        spool_bytes: f64,
    ) -> Result<Self> {
        let (rate_hz, sample_bytes) = check(&request)?;
        Folder::new(&request.folder).require_no_stream()?;
        let bytes_in = |seconds: f64| (seconds * rate_hz) as u64 * sample_bytes;
        // Each segment is searched for pulses by itself, so an overlap would list some twice.
        let overlap_s = if request.pulses.is_some() { 0.0 } else { OVERLAP_S };
        let (segment, advance) = (bytes_in(SEGMENT_S), bytes_in(SEGMENT_S - overlap_s));
        let most_kept = ((spool_bytes / segment as f64) as usize).max(2);
        files::make_way(&request.folder.join("candidates.json"))?;
        request.hints.start.get_or_insert_with(Timestamp::now);
        let spool = Spool::start(
            stream,
            Sizes { segment, advance, most_kept, folder: request.folder.clone() },
        );
        let advance_s = (advance / sample_bytes) as f64 / rate_hz;
        Ok(Self {
            request,
            spool,
            advance_s,
            segment: None,
            pattern: Vec::new(),
            samples: Vec::new(),
        })
    }

    fn next_segment(&mut self, should_end: &dyn Fn() -> bool) -> Result<Option<Segment>> {
        self.segment = None;
        let segment = self.spool.next(should_end);
        let segment =
            segment.map_err(|cause| ErrorKind::Read.because(cause).about("standard input"))?;
        self.request.recordings =
            Vec::from_iter(segment.iter().flat_map(|s| &s.kept).map(|kept| kept.path.clone()));
        Ok(segment)
    }

    /// Waits for the first segment, and opens the survey with its pieces remaining.
    pub fn open(&mut self, pool: &ThreadPool, should_end: &dyn Fn() -> bool) -> Result<Survey> {
        let segment = self.next_segment(should_end)?;
        let segment =
            segment.ok_or_else(|| ErrorKind::Input.because("no samples came on standard input"))?;
        if segment.kept.is_none() {
            return Err(ErrorKind::Write
                .because("there is no room for the samples")
                .in_file(&self.request.folder));
        }
        if recording::has_header(&self.request.recordings[0]) {
            let cause =
                "standard input begins with a header: it takes only bare samples, so name the file";
            return Err(ErrorKind::Input.because(cause));
        }
        self.segment = Some((segment, 0.0));
        let mut survey = Survey::open(&self.request, pool)?;
        survey.folder.set_sources(&[])?;
        survey.plan.scans[0].observation.start_time.origin = Origin::Header;
        survey.folder.set_plan(&survey.plan)?;
        self.pattern.clone_from(&survey.plan.passes);
        Ok(survey)
    }

    /// Waits for the next segment that can be searched, and makes its pieces the remaining ones.
    /// Those before it that cannot are added as missing. False at the end of the stream.
    pub fn advance(&mut self, survey: &mut Survey, should_end: &dyn Fn() -> bool) -> Result<bool> {
        while let Some(segment) = self.next_segment(should_end)? {
            let origin_s = segment.number as f64 * self.advance_s;
            let planned = match segment.kept {
                Some(_) => self.request.plan().map_err(|error| error.to_string()),
                None => Err("the search fell behind, and the spool or the disk was full".into()),
            };
            match planned {
                Ok(Planned { plan, recordings, .. }) => {
                    survey.recordings = recordings;
                    self.segment = Some((segment, origin_s));
                    extend(survey, &plan.passes, origin_s)?;
                    let is_new = |pass: usize| survey.plan.passes[pass].slot.origin_s == origin_s;
                    survey.remaining =
                        survey.plan.pieces().filter(|piece| is_new(piece.pass)).collect();
                    return Ok(true);
                }
                Err(cause) => {
                    let end_s = origin_s + SEGMENT_S;
                    tracing::warn!(
                        "warning: skipped {origin_s:.0} to {end_s:.0} s: {}",
                        printable(&cause)
                    );
                    extend(survey, &self.pattern, origin_s)?;
                }
            }
        }
        Ok(false)
    }

    /// Writes the lists and the report anew, on the current thread pool, and gives a line that says
    /// how the survey stands.
    pub fn refresh(&mut self, survey: &Survey) -> Result<String> {
        let store = Store::open([survey.folder.clone()])?;
        let headline = if survey.plan.is_of_pulses() {
            let catalogue = PulseCatalogue::new(&survey.plan, &store)?;
            publish_pulses(&catalogue, &survey.folder)?;
            catalogue.headline()
        } else {
            let catalogue = Catalogue::new(&survey.plan, &store)?;
            publish(&catalogue, &store, &survey.folder)?;
            self.keep_samples(survey, &catalogue)?;
            catalogue.headline()
        };
        let searched_s = survey.plan.scans[0].observation.shape.length_s.unwrap_or(0.0);
        Ok(format!("After {searched_s:.0} s: {headline}"))
    }

    /// Keeps the samples of the leading candidates that the segment in hand holds. A
    /// candidate with no flag comes before one with a flag.
    fn keep_samples(&mut self, survey: &Survey, catalogue: &Catalogue) -> Result<()> {
        let Some((_, origin_s)) = self.segment else { return Ok(()) };
        let mut leading =
            Vec::from_iter(catalogue.candidates.iter().filter(|c| c.significance >= CONVINCING));
        leading.sort_by_key(|candidate| !candidate.flags.is_empty());
        let folder = survey.folder.path.join("samples");
        let named = leading.into_iter().take(KEPT_CANDIDATES).map(|candidate| {
            let seen = Sighting::from(candidate);
            let name =
                folder.join(format!("{:.0}Hz_{:.0}s", seen.detection_frequency_hz, seen.time_s));
            (seen, name)
        });
        let named = Vec::from_iter(named);

        let is_new = |(seen, name): &&(Sighting, PathBuf)| {
            seen.time_s >= origin_s && self.samples.iter().all(|(kept, _)| kept != name)
        };
        let fresh = Vec::from_iter(named.iter().filter(is_new).cloned());
        if let Some((_, first)) = fresh.first() {
            files::make_way(first)?;
            let written =
                extract::write(&survey.recordings[0], origin_s, &fresh, &survey.folder.path)?;
            self.samples.extend(fresh.into_iter().map(|(_, name)| name).zip(written));
        }

        // What has dropped out of the lead goes only when room is needed, and the oldest first.
        let surplus = self.samples.len().saturating_sub(2 * KEPT_CANDIDATES);
        let dropped =
            self.samples.extract_if(.., |(kept, _)| named.iter().all(|(_, name)| name != kept));
        dropped.take(surplus).flat_map(|(_, paths)| paths).try_for_each(|path| files::remove(&path))
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.spool.discard();
    }
}

/// Adds passes like these at a later time, and stores the plan.
fn extend(survey: &mut Survey, passes: &[Pass], origin_s: f64) -> Result<()> {
    let plan = &mut survey.plan;
    let later = |pass: &Pass| {
        Pass::new(
            0,
            &plan.scans[0],
            Slot { origin_s, ..pass.slot.clone() },
            pass.search.clone(),
            "",
        )
    };
    let later = Vec::from_iter(passes.iter().map(later));
    let end_s = later.iter().map(|pass| pass.slot.times_s().high).fold(origin_s, f64::max);
    plan.passes.extend(later);
    let first = plan.passes[0].search.name();
    plan.passes.sort_by_key(|pass| pass.search.name() != first);

    let observation = &mut plan.scans[0].observation;
    observation.shape.length_s = Some(end_s);
    observation.shape.samples =
        observation.sample_rate_hz.map_or(0.0, |rate| (end_s * rate.value).round()) as u64;
    survey.folder.set_plan(plan)
}

/// Gives the sample rate and the bytes in a sample, if the request suits a stream.
fn check(request: &Request) -> Result<(f64, u64)> {
    let Hints { format, sample_rate_hz, samples, dual_polarisation, .. } = request.hints;
    let misfits = [
        (
            request.recordings.len() > 1 || request.is_cadence || !request.off.is_empty(),
            "other recordings",
        ),
        (request.shard != Shard::WHOLE, "--shard"),
        (request.injection.is_some(), "--inject"),
        (request.pulses.as_ref().is_some_and(|pulses| pulses.injection.is_some()), "--inject"),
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
