//! A slot to run the app in, with the client's end of the shared memory.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::common::{Outcome, program};
use crate::support::{Process, inside, read, wait_for, wait_until};

/// Flags under which a sample takes seconds, and leaves a checkpoint after every batch.
pub const SLOWLY: &str = "--backend reference --checkpoint-period 0";

const ORDERS: u64 = 0;
const GRAPHICS: u64 = 3072;
const STATUS: u64 = 5120;

pub struct Slot(TempDir);

#[derive(Debug)]
pub struct Status {
    pub cpu_s: f64,
    pub checkpoint_cpu_s: f64,
    pub fraction: f64,
}

impl Slot {
    /// A folder with a unit and nothing else.
    pub fn standalone(unit: impl AsRef<[u8]>) -> Self {
        let slot = Self(TempDir::new().unwrap());
        slot.write("work_unit.sah", unit);
        slot
    }

    /// A slot as a client lays it out, with this process as the client unless `fields` names one.
    pub fn of_client(unit: impl AsRef<[u8]>, fields: &str) -> Self {
        let slot = Self::standalone("<soft_link>project/in</soft_link>\n");
        fs::create_dir(slot.path("project")).unwrap();
        slot.write("project/in", unit);
        slot.write("result.sah", "<soft_link>project/out</soft_link>\n");
        slot.write("boinc_mmap_file", [0; 8192]);
        let (pid, project) = (std::process::id(), slot.path("project"));
        let init_data = format!(
            "<app_init_data>\n{fields}\n<authenticator>secret</authenticator>\n<shm_key>-1</shm_key>
            <client_pid>{pid}</client_pid>\n<project_dir>{}</project_dir>\n</app_init_data>\n",
            project.display()
        );
        slot.write("init_data.xml", init_data);
        slot
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub fn read(&self, name: &str) -> String {
        read(self.path(name))
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn log(&self) -> String {
        self.read("stderr.txt")
    }

    pub fn command(&self, flags: &str) -> Command {
        let mut command = program();
        command.args(flags.split_whitespace()).current_dir(&self.0);
        command
    }

    pub fn run(&self, flags: &str) -> Outcome {
        self.command(flags).output().unwrap().into()
    }

    pub fn start(&self, flags: &str) -> Process {
        Process(self.command(flags).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Starts a slow search, and waits for its first checkpoint.
    pub fn start_and_checkpoint(&self) -> Process {
        let app = self.start(SLOWLY);
        wait_until("a checkpoint", || self.has("state.sah"));
        app
    }

    /// Starts a task that pauses before it has searched anything, and gives the URL of its page.
    pub fn start_paused(&self) -> (Process, String) {
        self.write("boinc_mmap_file", [0; 8192]);
        self.post("<suspend/>");
        let app = self.start("");
        let url = inside(&self.receive(GRAPHICS), "web_graphics_url").unwrap().to_owned();
        wait_until("the app to pause", || !self.has_unread(ORDERS));
        (app, url)
    }

    /// Sends an order, and waits until the app has taken it.
    pub fn order(&self, order: &str) {
        self.post(order);
        wait_until("the app to take an order", || !self.has_unread(ORDERS));
    }

    fn post(&self, order: &str) {
        let memory = self.memory();
        memory.write_all_at(format!("{order}\0").as_bytes(), ORDERS + 1).unwrap();
        memory.write_all_at(&[1], ORDERS).unwrap();
    }

    /// Takes the next message of a channel.
    fn receive(&self, channel: u64) -> String {
        wait_for("a message", || self.has_unread(channel).then_some(()));
        let (memory, mut text) = (self.memory(), [0; 1023]);
        memory.read_exact_at(&mut text, channel + 1).unwrap();
        memory.write_all_at(&[0], channel).unwrap();
        String::from_utf8_lossy(&text).into()
    }

    /// Takes the next status.
    pub fn status(&self) -> Status {
        let text = self.receive(STATUS);
        let number = |name| inside(&text, name).unwrap().parse().unwrap();
        Status {
            cpu_s: number("current_cpu_time"),
            checkpoint_cpu_s: number("checkpoint_cpu_time"),
            fraction: number("fraction_done"),
        }
    }

    fn has_unread(&self, channel: u64) -> bool {
        let mut flag = [0];
        self.memory().read_exact_at(&mut flag, channel).unwrap();
        flag != [0]
    }

    fn memory(&self) -> File {
        File::options().read(true).write(true).open(self.path("boinc_mmap_file")).unwrap()
    }
}
