//! `waterhole report`

use std::path::PathBuf;

use super::{Status, output};
use crate::batch::name_of;
use crate::error::Result;
use crate::sah::result::ResultFile;
use crate::sah::workunit::WorkUnit;
use crate::{files, report};

/// Draw a result as one self-contained HTML page
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  waterhole report drift-scan.result.sah --workunit drift-scan.wu -o drift-scan.html")]
pub struct Report {
    /// A result, ours or another app's
    result: PathBuf,
    /// The result's work unit, for waterfalls and the spectrum around each signal
    #[arg(long, value_name = "WU")]
    workunit: Option<PathBuf>,
    /// The page [default: NAME.html]
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
}

impl Report {
    pub(super) fn run(self) -> Result<Status> {
        let result = ResultFile::open(&self.result)?;
        let unit = self.workunit.as_ref().map(WorkUnit::open).transpose()?;
        let by_name = || PathBuf::from(name_of(&self.result)).with_added_extension("html");
        let path = self.output.unwrap_or_else(by_name);
        files::keep_apart(&path, self.workunit.iter().chain([&self.result]))?;
        let page = report::of_result(&result, unit.as_ref());
        let page = page.map_err(|error| error.in_file(&self.result))?;
        files::reserve([&path], |_, earlier| {
            report::html::is_same_page(&String::from_utf8_lossy(earlier), &page)
        })?;
        output::save(&path, page.as_bytes())?;
        Ok(Status::Success)
    }
}
