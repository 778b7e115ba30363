//! A project's server, from its root: staging input files, and creating and cancelling jobs.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;
use md5::{Digest, Md5};

use super::config::{self, Config};
use super::job::{Job, Replication, by_options};
use crate::boinc::Name;
use crate::error::{ErrorKind, Result};
use crate::files::{self, Access};

/// The file in the root that lists the jobs created so far, one name a line.
pub(super) const LEDGER: &str = "waterhole_submitted.txt";

/// What the database says of a job whose name is taken. Not every server passes that on.
const DUPLICATE: &str = "Duplicate entry";

/// A project that is safe to give jobs to.
pub struct Server {
    /// The project's root.
    pub root: PathBuf,
    app: Name,
    replication: Replication,
    download_folder: PathBuf,
    /// The number of folders that downloads are spread over.
    fanout: u32,
    submitted: HashSet<String>,
    /// How much of the ledger has been read into `submitted`.
    ledger_bytes: u64,
}

impl Server {
    /// Refuses a project in which a computer could validate itself, or a signature is empty.
    pub fn open(root: &Path, app: &Name, replication: Replication) -> Result<Self> {
        let refuse = |cause: &str, path: &Path| ErrorKind::Input.because(cause).in_file(path);
        let root = std::path::absolute(root).map_err(|cause| refuse(&cause.to_string(), root))?;
        let not_a_root =
            || refuse("no config.xml; give the root of the project with --project", &root);
        let config = Config::in_root(&root)?.ok_or_else(not_a_root)?;
        if !config.keeps_copies_apart() {
            return Err(refuse(config::ADVICE, &config.path));
        }
        if let Some(path) = empty_signature(&root.join("apps").join(app.as_str())) {
            let cause = "clients refuse an empty signature; run bin/waterhole_sign, and if this \
                         version is registered already, publish a new one";
            return Err(refuse(cause, &path));
        }
        let fanout = config.setting("uldl_dir_fanout").and_then(|text| text.parse().ok());
        let fanout = fanout.filter(|&folders| folders > 0);
        let mut server = Self {
            app: app.clone(),
            replication,
            download_folder: root.join(config.setting("download_dir").unwrap_or("download".into())),
            fanout: fanout.ok_or_else(|| refuse("it has no <uldl_dir_fanout>", &config.path))?,
            submitted: HashSet::new(),
            ledger_bytes: 0,
            root,
        };
        server.read_ledger().map(|()| server)
    }

    /// Learns of the jobs that any process has listed since the last call.
    pub(super) fn read_ledger(&mut self) -> Result<()> {
        let path = self.root.join(LEDGER);
        let mut added = Vec::new();
        let read = File::open(&path).and_then(|mut ledger| {
            ledger.seek(SeekFrom::Start(self.ledger_bytes))?;
            ledger.read_to_end(&mut added)
        });
        if let Some(cause) = read.err().filter(|cause| cause.kind() != io::ErrorKind::NotFound) {
            return Err(ErrorKind::Read.because(cause).in_file(&path));
        }
        self.submitted.extend(String::from_utf8_lossy(&added).lines().map(String::from));
        // A last line that is still being written is read again.
        self.ledger_bytes += memchr::memrchr(b'\n', &added).map_or(0, |end| end as u64 + 1);
        Ok(())
    }

    /// Whether a job of this name has been created.
    pub fn has(&self, name: &Name) -> bool {
        self.submitted.contains(name.as_str())
    }

    /// Puts an input file where clients download it. Only the server's `file_deleter` removes it.
    pub fn stage_with(
        &self,
        name: &Name,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let path = self.download_path(name);
        files::make_way(&path)?;
        files::write_with(&path, fill)?;
        files::allow(&path, Access::Read)
    }

    /// Stages a file whose template says `<gzip/>`. The server needs both forms.
    pub fn stage_gzipped(&self, name: &Name, contents: &[u8]) -> Result<()> {
        let path = self.download_path(name);
        if files::read_if_present(&path)?.is_some_and(|old| old != contents) {
            let cause = "the server has a different file of this name; rename the new one";
            return Err(ErrorKind::Input.because(cause).in_file(&path));
        }
        self.stage_with(name, |file| file.write_all(contents))?;
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        let packed = packer.write_all(contents).and_then(|()| packer.finish());
        let packed = packed.expect("memory takes any write");
        files::publish(&path.with_added_extension("gz"), &packed, Access::Read)
    }

    /// The size of a staged file, or `None` if it is gone.
    pub fn staged_bytes(&self, name: &Name) -> Option<u64> {
        self.download_path(name).metadata().ok().map(|file| file.len())
    }

    /// Whether a job's input has been staged for longer than a volunteer has for one copy.
    pub(super) fn is_overdue(&self, name: &Name) -> bool {
        let staged = self.download_path(name).metadata().and_then(|file| file.modified());
        staged.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > self.replication.deadline))
    }

    /// Removes the parts of files that a killed process was staging.
    pub(super) fn clear_leftovers(&self) {
        let folders =
            (0..self.fanout).map(|number| self.download_folder.join(format!("{number:x}")));
        folders.for_each(|folder| files::clear_leftovers(&folder));
    }

    /// Creates jobs whose files are staged, with any further options for `create_work`. Gives the
    /// number that the server did not refuse as duplicates.
    ///
    /// A server drops a name that it has, with all the others of that call, and may say nothing. So give
    /// a job that an earlier run may have created a call of its own.
    pub(super) fn create<'a>(
        &mut self,
        jobs: impl Iterator<Item = &'a Job>,
        further: &[&str],
    ) -> Result<usize> {
        let mut created = 0;
        for (options, jobs) in by_options(&self.app, &self.replication, jobs, |job| job) {
            let options: Vec<_> = options.split(' ').chain(further.iter().copied()).collect();
            if self.create_work(&options, &jobs)? {
                created += jobs.len();
            } else if jobs.len() > 1 {
                for job in &jobs {
                    created += usize::from(self.create_work(&options, &[job])?);
                }
            }
            self.list(jobs.iter().map(|job| &job.name))?;
        }
        Ok(created)
    }

    /// Calls the server's tool once. False means that the database has one of the names already.
    fn create_work(&self, options: &[&str], jobs: &[&Job]) -> Result<bool> {
        let lines: String =
            jobs.iter().map(|job| format!("--wu_name {0} {0}\n", job.name)).collect();
        let said = self.call("create_work", &[options, &["--stdin"]].concat(), &lines)?;
        Ok(!said.contains(DUPLICATE))
    }

    /// Has the server send no more copies of a job. A survey can end without that, so a failure is
    /// only a warning.
    pub(super) fn cancel(&self, name: &Name) {
        if let Err(error) = self.call("cancel_jobs", &["--name", name.as_str()], "") {
            tracing::warn!("warning: {error}; cancel job {name} yourself");
        }
    }

    /// Runs one of the server's tools with some text as its input, and gives all that it printed.
    /// A name that is taken does not count as a failure.
    fn call(&self, tool: &str, arguments: &[&str], text: &str) -> Result<String> {
        let tool = self.root.join("bin").join(tool);
        let failed = |cause: String| ErrorKind::Input.because(cause).in_file(&tool);
        let call = || -> io::Result<_> {
            let mut input = tempfile::tempfile()?;
            input.write_all(text.as_bytes())?;
            input.rewind()?;
            Command::new(&tool).args(arguments).current_dir(&self.root).stdin(input).output()
        };
        let output = call().map_err(|cause| failed(cause.to_string()))?;
        let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        if output.status.success() || said.contains(DUPLICATE) {
            return Ok(said);
        }
        Err(failed(format!("{}: {:.500}", output.status, said.trim().replace('\n', "; "))))
    }

    /// Adds names to the ledger, so that they are not used again.
    pub(super) fn list<'a>(&mut self, names: impl IntoIterator<Item = &'a Name>) -> Result<()> {
        let path = self.root.join(LEDGER);
        let lines: String = names.into_iter().map(|name| format!("{name}\n")).collect();
        let ledger = File::options().append(true).create(true).open(&path);
        ledger
            .and_then(|mut ledger| ledger.write_all(lines.as_bytes()))
            .map_err(|cause| ErrorKind::Write.because(cause).in_file(&path))?;
        self.submitted.extend(lines.lines().map(String::from));
        Ok(())
    }

    fn download_path(&self, name: &Name) -> PathBuf {
        self.download_folder.join(folder_for(name.as_str(), self.fanout)).join(name.as_str())
    }
}

/// The server's rule: hexadecimal digits 2 to 8 of the name's MD5, modulo the number of folders.
fn folder_for(name: &str, fanout: u32) -> String {
    let digest = Md5::digest(name);
    let leading = u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]);
    format!("{:x}", (leading & 0x0fff_ffff) % fanout)
}

/// The first empty `VERSION/PLATFORM/*.sig` in an app's folder.
fn empty_signature(app: &Path) -> Option<PathBuf> {
    let inside =
        |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|e| e.path());
    inside(app.into()).flat_map(inside).flat_map(inside).find(|path| {
        path.extension().is_some_and(|ending| ending == "sig")
            && path.metadata().is_ok_and(|file| file.len() == 0)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_goes_in_the_folder_that_a_live_server_chose() {
        assert_eq!(super::folder_for("wu5_0_r899380461_0", 1024), "3b9");
    }
}
