//! A project's root as `make_project` leaves it, with stand-ins for the server's tools.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::common::{Outcome, program};
use crate::support::read;

const CONFIG: &str = "<boinc>\n<config>\n<db_passwd>secret</db_passwd>
<uldl_dir_fanout>1024</uldl_dir_fanout>
<one_result_per_user_per_wu>\n  0\n</one_result_per_user_per_wu>\n</config>\n</boinc>\n";

pub struct Root(TempDir);

impl Root {
    pub fn new() -> Self {
        let root = Self(TempDir::with_prefix("a project's root").unwrap());
        root.write("config.xml", CONFIG);
        root.tool("create_work", include_str!("data/create_work.sh"));
        root.tool("stage_file", "#!/bin/sh\nmkdir -p download/0 && cp \"$3\" download/0\n");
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

    /// Where a job's input is staged, if it is.
    pub fn staged(&self, name: &str) -> Option<PathBuf> {
        let folders = self.path("download").read_dir().ok()?.flatten();
        folders.map(|folder| folder.path().join(name)).find(|path| path.exists())
    }
}
