//! The single pulses of a recording in the formats of PRESTO and heimdall.

use std::io::{self, Write};

use super::candidate::{PulseCandidate, PulseKind};
use super::catalogue::PulseCatalogue;
use super::known::write_profile;
use super::search;
use super::segment::dedispersed_at;
use crate::dispersed::{Plan, lag};
use crate::recording::Position;
use crate::survey::excerpt::mjd_at;
use crate::survey::listing::Export;
use crate::text::printable;

const SINGLEPULSE_HEADING: &str = "# DM      Sigma      Time (s)     Sample    Downfact";

/// Three files for each scan, and the profile of a known pulsar.
pub fn all<'a>(plan: &search::Plan) -> Vec<Export<PulseCatalogue<'a>>> {
    let of_scan = |(scan, stem): (usize, String)| {
        let export = |suffix, write, looks_ours| Export::<PulseCatalogue> {
            name: format!("{stem}.{suffix}"),
            scan,
            write,
            looks_ours,
        };
        [
            export("singlepulse", singlepulse, |text| text.starts_with(SINGLEPULSE_HEADING)),
            export("inf", inf, |text| text.contains("=  waterhole\n")),
            // heimdall gives a time six significant digits, where this has nine decimals.
            export("cand", cand, |text| {
                text.split('\t')
                    .nth(2)
                    .and_then(|time| time.split_once('.'))
                    .is_some_and(|(_, decimals)| decimals.len() == 9)
            }),
        ]
    };
    let profile = plan.scope.known_pulsar.is_some().then(|| Export::<PulseCatalogue> {
        name: "profile.csv".into(),
        scan: 0,
        write: |catalogue, _, file| write_profile(catalogue.known_pulsar.as_ref(), file),
        looks_ours: |_| false,
    });
    profile.into_iter().chain(plan.file_stems().into_iter().enumerate().flat_map(of_scan)).collect()
}

/// The single pulses of a scan in order of time, each with the plan that found it.
fn pulses<'a>(catalogue: &'a PulseCatalogue, scan: usize) -> Vec<(&'a PulseCandidate, &'a Plan)> {
    let single = catalogue.candidates.iter().filter(|c| c.kind == PulseKind::DispersedPulse);
    let mut pulses = Vec::from_iter(single.filter_map(|pulse| {
        let (segment, plan) = &catalogue.segments[pulse.segment];
        (segment.scan() == scan).then_some((pulse, plan))
    }));
    pulses.sort_by(|(a, _), (b, _)| a.time_s.total_cmp(&b.time_s));
    pulses
}

/// PRESTO counts in the bins of the series that the `.inf` describes, which are the finest searched.
fn bins(seconds: f64, plan: &Plan) -> u64 {
    (seconds / plan.finest().bin_s).round() as u64
}

/// PRESTO's list.
fn singlepulse(catalogue: &PulseCatalogue, scan: usize, file: &mut dyn Write) -> io::Result<()> {
    writeln!(file, "{SINGLEPULSE_HEADING}")?;
    pulses(catalogue, scan).into_iter().try_for_each(
        |(&PulseCandidate { dm, snr, time_s, width_s, .. }, plan)| {
            let [sample, width] = [time_s, width_s].map(|seconds| bins(seconds, plan));
            writeln!(file, "{dm:7.2} {snr:7.2} {time_s:13.6} {sample:10}     {width:3}")
        },
    )
}

/// heimdall's list. It counts in the file's own samples, and its times are those in the middle of the
/// highest channel.
fn cand(catalogue: &PulseCatalogue, scan: usize, file: &mut dyn Write) -> io::Result<()> {
    let removed_dm = dedispersed_at(&catalogue.plan.scans[scan].observation).unwrap_or(0.0);
    for (pulse @ &PulseCandidate { dm, snr, width_s, .. }, plan) in pulses(catalogue, scan) {
        let samples = |seconds: f64| (seconds / plan.band.sample_s).round() as u64;
        let time_s =
            pulse.time_s + (dm - removed_dm) * lag(plan.band.centres_hz[0], plan.band.top_hz());
        let [sample, first, last] =
            [0.0, -0.5, 0.5].map(|widths| samples(time_s + widths * width_s));
        let filter = samples(width_s).max(1).ilog2();
        let trial = ((dm - plan.finest().dm(0)) / plan.finest().dm_step).round() as usize;
        let trial = trial.min(plan.finest().trials - 1);
        let members = pulse.members.unwrap_or(1);
        writeln!(
            file,
            "{snr:.4}\t{sample}\t{time_s:.9}\t{filter}\t{trial}\t{dm:.4}\t{members}\t{first}\t{last}"
        )?;
    }
    Ok(())
}

/// The description that PRESTO's plotter reads beside a `.singlepulse` file.
fn inf(catalogue: &PulseCatalogue, scan: usize, file: &mut dyn Write) -> io::Result<()> {
    let observation = &catalogue.plan.scans[scan].observation;
    let first = catalogue.segments.iter().find(|(segment, _)| segment.scan() == scan);
    let Some((_, plan @ Plan { band, .. })) = first else { return Ok(()) };
    let named = |name: &str| {
        if name.is_empty() { "Unknown".into() } else { printable(name).replace('=', "_") }
    };
    let Position { ra_hours, dec_degrees } = observation.position.value;
    let sexagesimal = |value: f64| {
        let ticks = (value.abs() * 3.6e7).round() as u64;
        let sign = if value < 0.0 { "-" } else { "" };
        format!(
            "{sign}{:02}:{:02}:{:07.4}",
            ticks / 36_000_000,
            ticks / 600_000 % 60,
            (ticks % 600_000) as f64 / 1e4
        )
    };
    // The format needs a number, and 0 is one that no reader takes for a real date.
    let mjd = mjd_at(observation, 0.0).unwrap_or(0.0);
    let dm = dedispersed_at(observation).unwrap_or(plan.settings.dm.low);
    let megahertz = |hz: f64| (hz / 1e6).to_string();
    let lines = [
        ("Data file name without suffix", named(&catalogue.plan.file_stems()[scan])),
        ("Telescope used", named(&observation.telescope)),
        ("Instrument used", named("")),
        ("Object being observed", named(&observation.target)),
        ("J2000 Right Ascension (hh:mm:ss.ssss)", sexagesimal(ra_hours)),
        ("J2000 Declination     (dd:mm:ss.ssss)", sexagesimal(dec_degrees)),
        ("Data observed by", named("")),
        ("Epoch of observation (MJD)", format!("{mjd:.12}")),
        ("Barycentered?           (1 yes, 0 no)", u8::from(observation.barycentric).to_string()),
        (
            "Number of bins in the time series",
            bins(observation.shape.length_s.unwrap_or(0.0), plan).to_string(),
        ),
        ("Width of each time series bin (sec)", plan.finest().bin_s.to_string()),
        ("Any breaks in the data? (1 yes, 0 no)", "0".into()),
        ("Type of observation (EM band)", "Radio".into()),
        ("Beam diameter (arcsec)", format!("{:.0}", observation.beam_width_degrees.value * 3600.0)),
        ("Dispersion measure (cm-3 pc)", dm.to_string()),
        ("Central freq of low channel (MHz)", megahertz(band.bottom_hz() + 0.5 * band.channel_hz)),
        ("Total bandwidth (MHz)", megahertz(band.top_hz() - band.bottom_hz())),
        ("Number of channels", band.centres_hz.len().to_string()),
        ("Channel bandwidth (MHz)", megahertz(band.channel_hz)),
        ("Data analyzed by", "waterhole".into()),
    ];
    lines.iter().try_for_each(|(label, value)| writeln!(file, " {label:39}=  {value}"))?;
    writeln!(file, " Any additional notes:")
}
