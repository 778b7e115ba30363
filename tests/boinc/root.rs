//! A project's root as `make_project` leaves it, with stand-ins for the server's tools.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::common::{Outcome, program};
use crate::support::{gzip, read};

const CONFIG: &str = "<boinc>\n<config>\n<db_passwd>secret</db_passwd>
<uldl_dir_fanout>1024</uldl_dir_fanout>
<one_result_per_user_per_wu>\n  0\n</one_result_per_user_per_wu>\n</config>\n</boinc>\n";

pub struct Root(TempDir);

impl Root {
    pub fn new() -> Self {
        let root = Self(TempDir::with_prefix("a project's root").unwrap());
        root.write("config.xml", CONFIG);
        root.tool("create_work", include_str!("data/create_work.sh"));
        root.tool("cancel_jobs", include_str!("data/cancel_jobs.sh"));
        root.tool("stage_file", "#!/bin/sh\necho 'undefined function parse_config()'; exit 255\n");
        root
    }

    /// A root after `waterhole boinc package`.
    pub fn packaged() -> Self {
        let root = Self::new();
        assert_eq!(root.boinc("package -o .").code, Some(0));
        root
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        read(self.path(name))
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn tool(&self, name: &str, script: &str) {
        let name = format!("bin/{name}");
        self.write(&name, script);
        fs::set_permissions(self.path(&name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = program();
        command.args(words.split_whitespace()).current_dir(&self.0);
        command
    }

    pub fn boinc(&self, words: &str) -> Outcome {
        self.command(&format!("boinc {words}")).output().unwrap().into()
    }

    pub fn shell(&self, script: &str) -> Outcome {
        Command::new("sh").args(["-c", script]).current_dir(&self.0).output().unwrap().into()
    }

    /// The names of the jobs that have been created, in order.
    pub fn jobs(&self) -> Vec<String> {
        self.read("jobs.txt").lines().map(|line| line.split(' ').next().unwrap().into()).collect()
    }

    /// The number that `create_work` was given for a job after an option.
    pub fn option(&self, job: &str, option: &str) -> f64 {
        let jobs = self.read("jobs.txt");
        let line = jobs.lines().find(|line| line.starts_with(&format!("{job} "))).unwrap();
        line.split(' ').skip_while(|word| *word != option).nth(1).unwrap().parse().unwrap()
    }

    /// Calls a hook as the server does, and gives its exit code.
    pub fn hook(&self, call: &str) -> Option<i32> {
        self.shell(&format!("mkdir -p tmp_host && cd tmp_host && ../bin/waterhole_{call}")).code
    }

    /// Does the server's work for two uploads that must agree.
    pub fn validate(&self, job: &str, uploads: [&[u8]; 2]) {
        let [one, other] = [0, 1].map(|copy| {
            self.write(&format!("upload/{job}_{copy}_r1_0"), gzip(uploads[copy]));
            format!("../upload/{job}_{copy}_r1_0")
        });
        for call in [
            format!("check {one}"),
            format!("compare {one} {other}"),
            format!("assimilate 1 {one}"),
        ] {
            assert_eq!(self.hook(&call), Some(0), "{call}");
        }
        self.delete_input(job);
    }

    /// Every account tries a job in vain, and none gets two copies. Says whether the server then gives
    /// the job up, which it does only once the errors are more than its limit.
    pub fn fail_on_every_account(&self, job: &str, accounts: u32) -> bool {
        let gives_up = f64::from(accounts) > self.option(job, "--max_error_results");
        if gives_up {
            let number = 1 + self.jobs().iter().position(|other| other == job).unwrap();
            assert_eq!(self.hook(&format!("assimilate --error 2 {job} {number} 0")), Some(0));
            self.delete_input(job);
        }
        gives_up
    }

    /// As the server's `file_deleter` does when a job is over.
    fn delete_input(&self, job: &str) {
        let input = self.staged(job).expect("[CRITICAL] the input has gone");
        _ = fs::remove_file(input.with_added_extension("gz"));
        fs::remove_file(input).unwrap();
    }

    /// Where a job's input is staged, if it is.
    pub fn staged(&self, name: &str) -> Option<PathBuf> {
        let folders = self.path("download").read_dir().ok()?.flatten();
        folders.map(|folder| folder.path().join(name)).find(|path| path.exists())
    }
}
