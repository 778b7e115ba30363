//! The commands as functions, for the Python package. Its keywords come here as flags, so they have the
//! commands' own parsers, limits and defaults. Nothing is printed.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::{CommandFactory, Parser};
use serde::de::IgnoredAny;

use super::backend::BackendFlags;
use super::campaign::CampaignFlags;
use super::inspect::Subject;
use super::pulses::PulseFlags;
use super::recording::RecordingFlags;
use super::share::MachineFlags;
use super::survey::SurveyFlags;
use crate::api::{self, Watch};
use crate::error::{Error, ErrorKind, Result};
use crate::multibeam::analyser::Analyser;
use crate::multibeam::engine::{Observer, Progress, Tally};
use crate::narrowband::Narrowband;
use crate::pulses::Pulses;
use crate::recording::Input;
pub use crate::recording::{Columns, InMemory};
use crate::sah::result::ResultFile;
use crate::sah::workunit::WorkUnit;
use crate::survey::listing::{Listing, Row};
use crate::survey::{Folder, Request, Science};

/// One call of a function.
pub struct Call {
    /// A command and its flags. Where the command needs a recording or an output folder, any name will do.
    pub words: Vec<OsString>,
    /// What takes the place of the recordings.
    pub inputs: Vec<Input>,
    /// What takes the place of the off recordings.
    pub off: Vec<Input>,
    /// The search folder, if the hits are not to stay in memory.
    pub output: Option<PathBuf>,
    /// Set it to end the call.
    pub stop: Arc<AtomicBool>,
}

/// What a call gives.
#[derive(Default)]
pub struct Answer {
    /// The command's own JSON.
    pub json: String,
    /// Its page, if it has one.
    pub report: String,
    /// The candidates' pictures under their ranks, as JSON.
    pub cutouts: String,
    /// The fields that a table of candidates has even if it is empty.
    pub columns: Vec<&'static str>,
    /// A work unit's result file.
    pub result: String,
    /// What the command would have warned of.
    pub warnings: Vec<String>,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
enum Function {
    Search {
        #[command(flatten)]
        survey: Box<SurveyFlags>,
        #[command(flatten)]
        machine: MachineFlags,
    },
    Pulses {
        #[command(flatten)]
        survey: Box<PulseFlags>,
        #[command(flatten)]
        machine: MachineFlags,
    },
    Campaign(Box<CampaignFlags>),
    Inspect(RecordingFlags),
    Run(BackendFlags),
}

impl Call {
    /// `progress` is told the share that is done, from any thread.
    pub fn run(self, progress: &(dyn Fn(f64) + Sync)) -> Result<Answer> {
        match Function::try_parse_from(&self.words).map_err(refusal)? {
            Function::Search { survey, machine } => {
                self.survey::<Narrowband>(survey.request()?, &machine, progress)
            }
            Function::Pulses { survey, machine } => {
                self.survey::<Pulses>(survey.request()?, &machine, progress)
            }
            Function::Campaign(flags) => {
                let (campaign, machine) = flags.campaign()?;
                let mut machine = machine.machine_with(&self.stop)?;
                let sorted = campaign.search(&mut machine, &(), &mut |done, all, _| {
                    progress(done as f64 / all as f64)
                })?;
                let (summary, report) = campaign.sum_up(sorted, &machine.pool)?;
                let json = serde_json::to_string(&summary).expect("its keys are names");
                let warnings = summary.left_out.iter().map(ToString::to_string).collect();
                Ok(Answer { json, report, warnings, ..Answer::default() })
            }
            Function::Inspect(flags) => {
                let json = Subject::open(self.only_input()?, &flags.hints())?.json()?;
                Ok(Answer { json, ..Answer::default() })
            }
            Function::Run(flags) => self.analyse(&flags, progress),
        }
    }

    fn only_input(&self) -> Result<&Input> {
        self.inputs.first().ok_or_else(|| ErrorKind::Input.because("there is nothing to read"))
    }

    fn survey<S: Science>(
        self,
        request: Request<S::Settings>,
        machine: &MachineFlags,
        progress: &(dyn Fn(f64) + Sync),
    ) -> Result<Answer> {
        self.only_input()?;
        let folder = self.output.map_or_else(Folder::in_memory, Folder::new);
        let request = Request { recordings: self.inputs, off: self.off, folder, ..request };
        let machine = machine.machine_with(&self.stop)?;
        let found = api::conclude::<S, IgnoredAny>(&request, machine, &Watch::new(progress))?;
        let cutouts = serde_json::to_string(&found.cutouts).expect("its keys are numbers");
        let warnings = [found.warnings, found.caveats].concat();
        Ok(Answer {
            json: found.json,
            report: found.report,
            cutouts,
            columns: <S::Listing<'_> as Listing>::Row::fields()
                .iter()
                .map(|field| field.0)
                .collect(),
            warnings,
            ..Answer::default()
        })
    }

    fn analyse(&self, flags: &BackendFlags, progress: &(dyn Fn(f64) + Sync)) -> Result<Answer> {
        struct Caller<'a>(&'a AtomicBool, &'a (dyn Fn(f64) + Sync));
        impl Observer<Tally> for Caller<'_> {
            fn proceed(&self) -> bool {
                !self.0.load(Ordering::Relaxed)
            }

            fn advanced(&self, _: &Progress<Tally>, share: f64) -> Result<()> {
                self.1(share);
                Ok(())
            }
        }
        let path = self.only_input()?.path();
        let unit =
            WorkUnit::open(path.ok_or_else(|| ErrorKind::Input.because("a work unit is a file"))?)?;
        let mut analyser = Analyser::new(&flags.options())?;
        let analysis = analyser.analyse_for(&unit, &Caller(&self.stop, progress))?;
        let result = analysis.to_result(&unit);
        let parsed = ResultFile::parse(result.as_bytes())?;
        // Not on rayon's global pool, whose threads a forked process would wait for in vain.
        let report = analyser.pool().install(|| crate::report::of_result(&parsed, Some(&unit)))?;
        let json = serde_json::to_string(&analysis).expect("it has no maps");
        Ok(Answer { json, report, result, ..Answer::default() })
    }
}

/// The long flags of a function's command, for the test that holds the keywords to them.
pub fn flags_of(function: &str) -> Vec<String> {
    let all = Function::command();
    let flags = all.find_subcommand(function).into_iter().flat_map(clap::Command::get_arguments);
    flags.filter_map(|flag| flag.get_long().map(String::from)).collect()
}

/// clap's message on one line, without its usage.
fn refusal(error: clap::Error) -> Error {
    let text = error.to_string();
    let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    ErrorKind::Input.because(Vec::from_iter(cause.split_whitespace()).join(" "))
}
