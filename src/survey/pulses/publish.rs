//! Writing the candidates of a survey for dispersed pulses, for people and for other programs.

use std::io::{self, Write};

use super::catalogue::{PulseCandidate, PulseCatalogue, PulseKind};
use super::page;
use super::run::Run;
use crate::dispersed::Plan;
use crate::error::Result;
use crate::files;
use crate::recording::{Observation, Position};
use crate::survey::Folder;
use crate::survey::publish::{file_stem, words, write_lists};
use crate::text::{printable, spreadsheet_text};
use crate::units::{MJD_EPOCH_JD, SECONDS_PER_DAY, UNIX_EPOCH_JD};

type Column = (&'static str, fn(&PulseCandidate) -> String);

/// New columns go at the end, since scripts may count them.
const COLUMNS: [Column; 16] = [
    ("rank", |c| c.rank.to_string()),
    ("recording", |c| spreadsheet_text(c.recording)),
    ("kind", |c| c.kind.name().into()),
    ("time_s", |c| format!("{:.9}", c.time_s)),
    ("dm", |c| format!("{:.4}", c.dm)),
    ("width_s", |c| format!("{:.9}", c.width_s)),
    ("snr", |c| format!("{:.2}", c.snr)),
    ("period_s", |c| words(c.period_s.map(|period_s| format!("{period_s:.10}")))),
    ("significance", |c| format!("{:.2}", c.significance)),
    ("flags", |c| c.flag_words()),
    ("mjd_day", |c| words(c.mjd_day)),
    ("mjd_fraction", |c| words(c.mjd_fraction.map(|fraction| format!("{fraction:.14}")))),
    ("frequency_hz", |c| format!("{:.1}", c.frequency_hz)),
    ("members", |c| words(c.members)),
    ("fold", |c| words(c.fold)),
    ("pulses", |c| words(c.pulses)),
];

/// Writes the files, and gives their names.
pub fn publish_pulses(catalogue: &PulseCatalogue, folder: &Folder) -> Result<Vec<String>> {
    let runs = Vec::from_iter(Run::all_of(catalogue.plan));
    let plans: Vec<Plan> = runs.iter().map(|run| run.plan()).collect::<Result<_>>()?;
    let table = |file: &mut dyn Write| {
        let mut table = csv::Writer::from_writer(file);
        table.write_record(COLUMNS.map(|(name, _)| name))?;
        for candidate in &catalogue.candidates {
            table.write_record(COLUMNS.map(|(_, cell)| cell(candidate)))?;
        }
        table.flush()
    };
    let mut names = write_lists(folder, catalogue, table, &page::page(catalogue, &runs, &plans)?)?;

    for (index, scan) in catalogue.plan.scans.iter().enumerate() {
        let is_ours = |run: usize| runs[run].0[0].scan == index;
        let Some(first) = (0..runs.len()).find(|&run| is_ours(run)) else { continue };
        let single = catalogue
            .candidates
            .iter()
            .filter(|c| c.kind == PulseKind::DispersedPulse && is_ours(c.run));
        let mut pulses = Vec::from_iter(single.map(|pulse| (pulse, &plans[pulse.run])));
        pulses.sort_by(|(a, _), (b, _)| a.time_s.total_cmp(&b.time_s));

        let mut write = |suffix: &str, contents: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
            names.push(file_stem(&scan.observation) + suffix);
            files::write_with(&folder.path.join(&names[names.len() - 1]), contents)
        };
        write(".singlepulse", &|file| singlepulse(&pulses, file))?;
        write(".inf", &|file| inf(&scan.observation, &plans[first], file))?;
        write(".cand", &|file| cand(&pulses, file))?;
    }
    Ok(names)
}

/// Both formats count samples in the finest bins that were searched.
fn samples(seconds: f64, plan: &Plan) -> u64 {
    (seconds / plan.finest().bin_s).round() as u64
}

/// PRESTO's list.
fn singlepulse(pulses: &[(&PulseCandidate, &Plan)], file: &mut dyn Write) -> io::Result<()> {
    writeln!(file, "# DM      Sigma      Time (s)     Sample    Downfact")?;
    pulses.iter().try_for_each(|&(&PulseCandidate { dm, snr, time_s, width_s, .. }, plan)| {
        let [sample, width] = [time_s, width_s].map(|seconds| samples(seconds, plan));
        writeln!(file, "{dm:7.2} {snr:7.2} {time_s:13.6} {sample:10}     {width:3}")
    })
}

/// heimdall's list. Its times are those in the middle of the highest channel.
fn cand(pulses: &[(&PulseCandidate, &Plan)], file: &mut dyn Write) -> io::Result<()> {
    pulses.iter().try_for_each(|&(pulse @ &PulseCandidate { dm, snr, width_s, .. }, plan)| {
        let time_s = pulse.time_s + dm * crate::dispersed::lag(plan.band.centres_hz[0], plan.band.top_hz());
        let [sample, first, last] = [0.0, -0.5, 0.5].map(|widths| samples(time_s + widths * width_s, plan));
        let filter = samples(width_s, plan).max(1).ilog2();
        let trial = ((dm - plan.finest().dm(0)) / plan.finest().dm_step).round() as usize;
        let trial = trial.min(plan.finest().trials - 1);
        let members = pulse.members.unwrap_or(1);
        writeln!(file, "{snr:.4}\t{sample}\t{time_s:.9}\t{filter}\t{trial}\t{dm:.4}\t{members}\t{first}\t{last}")
    })
}

/// The description that PRESTO's plotter reads beside a `.singlepulse` file.
fn inf(observation: &Observation, plan: &Plan, file: &mut dyn Write) -> io::Result<()> {
    let Plan { band, .. } = plan;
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
    let mjd = UNIX_EPOCH_JD - MJD_EPOCH_JD + observation.start_unix_s() / SECONDS_PER_DAY;
    let megahertz = |hz: f64| (hz / 1e6).to_string();
    let lines = [
        ("Data file name without suffix", named(&file_stem(observation))),
        ("Telescope used", named(&observation.telescope)),
        ("Instrument used", named("")),
        ("Object being observed", named(&observation.target)),
        ("J2000 Right Ascension (hh:mm:ss.ssss)", sexagesimal(ra_hours)),
        ("J2000 Declination     (dd:mm:ss.ssss)", sexagesimal(dec_degrees)),
        ("Data observed by", named("")),
        ("Epoch of observation (MJD)", format!("{mjd:.12}")),
        ("Barycentered?           (1 yes, 0 no)", "0".into()),
        (
            "Number of bins in the time series",
            samples(observation.shape.length_s.unwrap_or(0.0), plan).to_string(),
        ),
        ("Width of each time series bin (sec)", plan.finest().bin_s.to_string()),
        ("Any breaks in the data? (1 yes, 0 no)", "0".into()),
        ("Type of observation (EM band)", "Radio".into()),
        ("Beam diameter (arcsec)", format!("{:.0}", observation.beam_width_degrees.value * 3600.0)),
        ("Dispersion measure (cm-3 pc)", plan.settings.dm.low.to_string()),
        ("Central freq of low channel (MHz)", megahertz(band.bottom_hz() + 0.5 * band.channel_hz)),
        ("Total bandwidth (MHz)", megahertz(band.top_hz() - band.bottom_hz())),
        ("Number of channels", band.centres_hz.len().to_string()),
        ("Channel bandwidth (MHz)", megahertz(band.channel_hz)),
        ("Data analyzed by", "waterhole".into()),
    ];
    lines.iter().try_for_each(|(label, value)| writeln!(file, " {label:39}=  {value}"))?;
    writeln!(file, " Any additional notes:")
}
