//! Dividing recordings into the passes of the track search and of MultiBeam.

use super::algorithm::{Algorithm, MultiBeamSettings, Plan};
use super::inject::Planted;
use super::settings::{Searches, Settings};
use super::split::unsought_gaussians;
use super::target::on_target;
use super::timeline::Timeline;
use crate::error::{Error, ErrorKind, Result};
use crate::math::Span;
use crate::multibeam;
use crate::recording::{Cover, Layout, Recording};
use crate::survey::{Request, Scan};
use crate::tracks;

/// The plan of a request, whose recordings each have a scan.
pub fn plan(
    request: &Request<Settings>,
    recordings: &[Recording],
    scans: Vec<Scan>,
) -> Result<Plan> {
    let Settings { searches, coherence_s, leniency, ref target, ref scope } = request.settings;
    let (choices, max_drift_hz_per_s) = (&request.choices, scope.max_drift_hz_per_s);
    let mut plan = Plan::new(scope.clone(), scans, choices);
    if scope.is_cadence {
        check_order(&plan.scans)?;
        let on = on_target(
            &Vec::from_iter(recordings.iter().map(|r| &r.observation)),
            target.as_deref(),
        )?;
        plan.scans.iter_mut().zip(on).for_each(|(scan, is_on)| scan.is_off = !is_on);
    }
    warn_of_stray_bands(&mut plan);

    let in_scans = Cover::Scans { max_drift_hz_per_s };
    let to_plant = |(recording, scan): (&Recording, &Scan)| {
        let Some(injection) = scope.injection.as_ref().filter(|_| !scan.is_off) else {
            return Ok(Vec::new());
        };
        let cover = if recording.filterbank.is_some() { in_scans } else { Cover::UnitsApart };
        Ok(injection
            .signals(&Layout::new(recording, choices, cover)?.slots, choices.frequencies_hz))
    };
    let mut planted: Vec<_> =
        recordings.iter().zip(&plan.scans).map(to_plant).collect::<Result<_>>()?;
    if scope.is_cadence {
        let first = plan.first_on();
        // A signal from the sky keeps to its line from one scan of the target to the next.
        let starts_s = Timeline::of(&plan.scans).starts_s;
        for scan in (first + 1..planted.len()).filter(|&scan| !plan.scans[scan].is_off) {
            let later = |signal: &Planted| signal.later_by(starts_s[scan] - starts_s[first]);
            planted[scan] = planted[first].iter().map(later).collect();
        }
    }

    // The quick search goes first, so that an unfinished survey has the most to show.
    for (scan, recording) in
        recordings.iter().enumerate().filter(|_| searches != Searches::Multibeam)
    {
        let settings = tracks::Settings { max_drift_hz_per_s, coherence_s, leniency };
        let layout = Layout::new(recording, choices, in_scans)?;
        add(&mut plan, scan, layout, &Algorithm::Tracks(settings), &planted[scan]);
    }
    for (scan, recording) in recordings.iter().enumerate() {
        let has_voltages = recording.filterbank.is_none();
        if searches == Searches::Multibeam || (searches == Searches::All && has_voltages) {
            let beam_crossing_s = recording.observation.crossing_s();
            let settings = MultiBeamSettings { max_drift_hz_per_s, beam_crossing_s, leniency };
            let mut layout = Layout::new(recording, choices, Cover::Units)?;
            let too_wide = |error: Error| error.about("--max-drift is too wide for these units");
            multibeam::plan::Plan::of_scene(&settings.scene(&layout.slots[0])).map_err(too_wide)?;
            layout.warnings.extend(unsought_gaussians(&recording.observation, &layout.slots[0]));
            add(&mut plan, scan, layout, &Algorithm::MultiBeam(settings), &planted[scan]);
        }
    }
    Ok(plan)
}

/// Adds a pass for each slot of a layout of the scan of this index.
fn add(plan: &mut Plan, index: usize, layout: Layout, algorithm: &Algorithm, planted: &[Planted]) {
    let scan = &mut plan.scans[index];
    scan.warn(layout.warnings);
    let pass = |slot| algorithm.clone().pass(index, scan, slot, planted);
    plan.passes.extend(layout.slots.into_iter().map(pass));
}

/// A mask or an off scan tells something only where it covers the target's frequencies.
fn warn_of_stray_bands(plan: &mut Plan) {
    let band_hz = |scan: &Scan| scan.observation.shape.band_hz;
    let targets_hz =
        Vec::from_iter(plan.scans.iter().filter(|scan| !scan.is_off).filter_map(band_hz));
    for mask in &plan.scope.masks {
        if !targets_hz.is_empty() && targets_hz.iter().all(|on_hz| on_hz.gap_to(*mask) > 0.0) {
            let Span { low, high } = mask;
            let warning = format!(
                "--mask {low}:{high} lies outside the band: it is in Hz, unless it has a suffix such as M"
            );
            plan.scans[0].warnings.push(warning);
        }
    }
    for scan in plan.scans.iter_mut().filter(|scan| scan.is_off) {
        let is_stray =
            |off_hz: Span| targets_hz.iter().all(|on_hz| on_hz.within(off_hz).width() <= 0.0);
        if band_hz(scan).is_some_and(is_stray) {
            scan.warnings.push(format!(
                "the off recording {} shares no band with the target, so it can show no signal to be local",
                scan.observation.name
            ));
        }
    }
}

/// A line is carried from scan to scan by their start times, so those must agree with the order.
fn check_order(scans: &[Scan]) -> Result<()> {
    if scans.len() < 2 {
        return Err(ErrorKind::Input.because(
            "--cadence needs two or more recordings: the target, then another part of the sky",
        ));
    }
    let starts_s = Timeline::of(scans).starts_s;
    match starts_s.array_windows().position(|[earlier, later]| later < earlier) {
        None => Ok(()),
        Some(index) => Err(ErrorKind::Input.because(format_args!(
            "--cadence takes the scans in the order observed, but {} starts before {}",
            scans[index + 1].observation.name,
            scans[index].observation.name
        ))),
    }
}
