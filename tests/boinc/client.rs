//! The real BOINC client, in a data folder of its own with one task.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;

use crate::common::{repo, skip, waterhole};
use crate::server::Server;
use crate::support::{DRIFT_SCAN, Process, assert_has, inside, read, wait_for, wait_until};

pub struct Client {
    process: Option<Process>,
    pub server: Arc<Server>,
    data: TempDir,
}

impl Client {
    /// A client that has a task of this plan class but no app, or `None` if BOINC is not installed.
    pub fn with_task(plan_class: &str) -> Option<Self> {
        Self::with_input(&repo("wu-samples/drift-scan.wu"), plan_class)
    }

    /// The same, for a task with this input file.
    pub fn with_input(input: &Path, plan_class: &str) -> Option<Self> {
        if Command::new("boinc").arg("--version").output().is_err() {
            skip("a test under the real client: `boinc` is not on PATH (see docs/boinc.md)");
            return None;
        }
        let (data, server) = (TempDir::new().unwrap(), Server::start());
        let mut set_up = Command::new(repo("scripts/boinc-test-folder.sh"));
        set_up.arg(data.path()).arg(server.port.to_string());
        set_up.arg(input).arg(plan_class);
        assert!(set_up.status().unwrap().success());
        Some(Self { process: None, server, data })
    }

    /// A running client, whose task is slow enough to disturb and has written a checkpoint.
    pub fn in_mid_task(prepare: impl FnOnce(&Self)) -> Option<Self> {
        let mut client = Self::with_task("")?;
        client.install_slow_app();
        prepare(&client);
        client.start();
        client.wait_for_line("result wu1_0 checkpointed");
        Some(client)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.data.path().join(name)
    }

    pub fn project(&self) -> PathBuf {
        self.path(&format!("projects/127.0.0.1_{}", self.server.port))
    }

    pub fn install(&self, flag: &str) {
        let outcome = waterhole(&[&"boinc", &"install", &self.project(), &flag]);
        assert_eq!(outcome.code, Some(0), "{outcome:?}");
    }

    pub fn install_slow_app(&self) {
        self.install("--no-cuda");
        let config = "<app_config><app_version><app_name>setiathome_v8</app_name>
            <cmdline>--backend reference</cmdline></app_version></app_config>";
        fs::write(self.project().join("app_config.xml"), config).unwrap();
    }

    /// The environment is cleared, so that no proxy is used. Libraries in the data folder are found.
    pub fn start(&mut self) {
        let log = File::options().append(true).create(true).open(self.path("log")).unwrap();
        let mut boinc = Command::new("boinc");
        boinc.arg("--gui_rpc_unix_domain").arg("--dir").arg(self.data.path());
        boinc.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        boinc.env("LD_LIBRARY_PATH", self.data.path()).stdout(log.try_clone().unwrap()).stderr(log);
        self.process = Some(Process(boinc.spawn().unwrap()));
    }

    pub fn quit(&mut self) {
        self.ask(&["--quit"]);
        self.process.take().unwrap().wait();
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    /// As in a power cut. The task is frozen first, so that it cannot see the client go.
    pub fn kill_with_task(&mut self) {
        let pid = self.task_pid();
        let signal = |name| {
            let sent = Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status();
            assert!(sent.unwrap().success(), "the task had ended");
        };
        signal("STOP");
        self.kill();
        signal("KILL");
    }

    pub fn ask(&self, words: &[&str]) -> String {
        let mut boinccmd = Command::new("boinccmd");
        let output = boinccmd.arg("--unix_domain").args(words).current_dir(&self.data).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    pub fn order(&self, order: &str) {
        self.ask(&["--task", &self.server.url(), "wu1_0", order]);
    }

    pub fn task_pid(&self) -> u32 {
        let tasks = self.ask(&["--get_tasks"]);
        let pid = tasks.lines().find_map(|line| line.trim().strip_prefix("PID: "));
        pid.unwrap_or_else(|| panic!("{tasks}")).parse().unwrap()
    }

    /// What the Manager's "Show graphics" opens. `boinccmd` does not print it, so this asks as the
    /// Manager does.
    pub fn graphics_url(&self) -> String {
        wait_for("the address of the page", || {
            let mut socket = UnixStream::connect(self.path("boinc_socket")).unwrap();
            let request = "<boinc_gui_rpc_request>\n<get_results/>\n</boinc_gui_rpc_request>\n\x03";
            socket.write_all(request.as_bytes()).unwrap();
            let mut reply = Vec::new();
            BufReader::new(socket).read_until(3, &mut reply).unwrap();
            inside(&String::from_utf8_lossy(&reply), "web_graphics_url").map(String::from)
        })
    }

    pub fn log(&self) -> String {
        read(self.path("log"))
    }

    pub fn wait_for_line(&self, words: &str) {
        wait_until(words, || self.log().contains(words));
    }

    /// The task's report to the server.
    pub fn report(&self) -> &str {
        self.wait_for_line("Computation for task wu1_0 finished");
        wait_for("the report", || self.server.report.get())
    }

    /// Waits for the right result to be uploaded and reported, and gives the task's log.
    pub fn succeeds(&self) -> &str {
        let report = self.report();
        assert_has(report, "<exit_status>0</exit_status>");
        assert_has(report, "<state>5</state>");
        assert_eq!(String::from_utf8_lossy(self.server.upload.get().unwrap()), DRIFT_SCAN.result);
        assert!(!self.log().contains("no 'finished' file"));
        let log = inside(report, "stderr_txt").unwrap();
        assert!(!log.contains("secret") && !log.contains("standalone"), "{log}");
        assert_eq!(log.matches("Spike count:    5").count(), 1, "{log}");
        log
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}\n{}", self.log(), read(self.path("slots/0/stderr.txt")));
        }
    }
}
