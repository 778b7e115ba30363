//! `waterhole search`

use super::Status;
use super::share::ShareFlags;
use super::survey::SurveyFlags;
use crate::error::Result;
use crate::narrowband::Narrowband;

/// Search recordings for signals, and list one candidate for each
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole search sky.cu8 -o found/ --sample-rate 2.4M --center-frequency 1420.4M
  waterhole search scan.h5 -o found/
  waterhole search A.h5 B.h5 A2.h5 C.h5 A3.h5 D.h5 --cadence -o found/
  waterhole search on.0000.raw --off off.0000.raw -o found/ --channels 12 --only tracks
  waterhole search sky.sigmf-meta -o check/ --inject
  rtl_sdr -f 1420.4M -s 2.4M - | waterhole search - -o found/ --format cu8 --sample-rate 2.4M \\
      --center-frequency 1420.4M --only tracks --max-drift 0.3

Run the same command again to resume an interrupted search of files.")]
pub struct Search {
    #[command(flatten)]
    share: ShareFlags,
    #[command(flatten)]
    survey: SurveyFlags,
}

impl Search {
    pub(super) fn run(self) -> Result<Status> {
        self.share.run::<Narrowband>(self.survey.request()?)
    }
}
