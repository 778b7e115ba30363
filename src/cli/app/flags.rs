//! The app's flags, read as the stock app reads its own: by prefix, after any number of dashes.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::cli::backend::backend_named;
use crate::multibeam::analyser::BackendKind;

pub const USAGE: &str = "\
With no subcommand, waterhole is the BOINC app: it reads work_unit.sah in the current folder and
writes result.sah. Its flags take one dash or two.

  --device N                   Search on this GPU
  --nthreads N                 Compute on this many host threads [default: 1]
  --backend NAME               auto, cuda, opencl, cpu or reference
  --checkpoint-period SECONDS  The least time between checkpoints [default: 300]
  -v N                         Log no signals (0), every signal (1), or timings too (2, -verbose)
  -standalone, -nographics, -notranspose and -default_functions have no effect";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flags {
    pub device: Option<usize>,
    pub threads: Option<NonZeroUsize>,
    pub backend: Option<BackendKind>,
    pub checkpoint_period: Option<Duration>,
    pub verbosity: Verbosity,
    pub version: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Verbosity {
    Counts,
    #[default]
    Signals,
    Timings,
}

#[derive(Clone, Copy)]
enum Flag {
    Device,
    Threads,
    Backend,
    CheckpointPeriod,
    Version,
    Verbose,
    Verbosity,
    Ignored,
}

/// Each flag's name, and how many of its letters are compared. The first match counts.
const FLAGS: [(&str, usize, Flag); 11] = [
    ("device", 6, Flag::Device),
    ("nthreads", 8, Flag::Threads),
    ("backend", 7, Flag::Backend),
    ("checkpoint-period", 17, Flag::CheckpointPeriod),
    ("version", 4, Flag::Version),
    ("verbose", 4, Flag::Verbose),
    ("v", 1, Flag::Verbosity),
    ("standalone", 2, Flag::Ignored),
    ("nographics", 3, Flag::Ignored),
    ("notranspose", 3, Flag::Ignored),
    ("default_functions", 3, Flag::Ignored),
];

impl Flags {
    /// Whether a command line that starts with this word is the app's.
    ///
    /// A word with no dash must spell a flag rightly, so that a mistyped subcommand gets its hint.
    pub fn may_start_with(word: &str) -> bool {
        let spells = |&(name, letters, _): &(&str, usize, _)| {
            word.len() >= letters && name.starts_with(word)
        };
        let for_clap = ["-h", "--help", "-V"].contains(&word);
        (word.starts_with('-') && !for_clap) || FLAGS.iter().any(spells)
    }

    /// The flags, or the word that is wrong and why.
    pub fn parse<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let (mut words, mut flags) = (words.into_iter(), Self::default());
        while let Some(word) = words.next() {
            let (name, attached) = word.split_once('=').map_or((word, None), |(n, v)| (n, Some(v)));
            let name = name.trim_start_matches('-');
            let known = FLAGS.iter().find(|(full, letters, _)| name.starts_with(&full[..*letters]));
            let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
            let needs = |what| format!("{word} needs {what}");
            match known.ok_or(word)?.2 {
                Flag::Device => {
                    flags.device = Some(value().parse().map_err(|_| needs("a GPU's number"))?);
                }
                Flag::Threads => {
                    flags.threads = Some(value().parse().map_err(|_| needs("a number from 1"))?);
                }
                Flag::Backend => {
                    let backend = backend_named(value());
                    flags.backend =
                        Some(backend.ok_or_else(|| needs("auto, cuda, opencl, cpu or reference"))?);
                }
                Flag::CheckpointPeriod => {
                    let period =
                        value().parse().ok().and_then(|s| Duration::try_from_secs_f64(s).ok());
                    flags.checkpoint_period =
                        Some(period.ok_or_else(|| needs("a time in seconds"))?);
                }
                Flag::Verbosity => {
                    flags.verbosity = match value().parse().map_err(|_| needs("0, 1 or 2"))? {
                        0u32 => Verbosity::Counts,
                        1 => Verbosity::Signals,
                        _ => Verbosity::Timings,
                    };
                }
                Flag::Verbose => flags.verbosity = Verbosity::Timings,
                Flag::Version => flags.version = true,
                Flag::Ignored => {}
            }
        }
        Ok(flags)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Flags, String> {
        Flags::parse(line.split_whitespace())
    }

    #[test]
    fn dashes_are_dropped_and_prefixes_are_enough() {
        let expected = Flags {
            device: Some(1),
            threads: NonZeroUsize::new(3),
            checkpoint_period: Some(Duration::from_millis(250)),
            verbosity: Verbosity::Timings,
            ..Flags::default()
        };
        for line in [
            "-device 1 --nographics -standalone --nthreads 3 -verbose --checkpoint-period 0.25",
            "--device=1 nog -st ---not -def -nthreads 3 -v 2 -checkpoint-period=.25",
        ] {
            assert_eq!(parse(line), Ok(expected.clone()), "{line}");
        }
    }

    #[test]
    fn a_bad_flag_is_named() {
        assert_eq!(parse("-st -sbs 256").unwrap_err(), "-sbs");
        assert_eq!(parse("-device").unwrap_err(), "-device needs a GPU's number");
        for line in ["--nthreads 0", "--checkpoint-period -1", "--checkpoint-period nan", "-v x"] {
            assert!(parse(line).unwrap_err().contains("needs"), "{line}");
        }
    }

    #[test]
    fn subcommands_and_their_typos_are_not_the_apps() {
        assert!(
            ["-bogus", "--device", "nographics", "vers"].into_iter().all(Flags::may_start_with)
        );
        let others = ["validate", "valdate", "devices", "stats", "unit.wu", "--help", "help", ""];
        assert!(!others.into_iter().any(Flags::may_start_with));
    }
}
