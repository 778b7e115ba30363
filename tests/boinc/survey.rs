//! `waterhole boinc survey`, with the app in slots and the hooks in a project's root.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use crate::client::Client;
use crate::root::Root;
use crate::sky::{Sky, tone};
use crate::slot::Slot;
use crate::support::{Process, assert_has, gzip, stored, wait_for, wait_until};

/// A recording of three sub-bands, and so of six pieces for the two searches.
pub const SKY: &str = "sky.cs8 --sample-rate 20k --center-frequency 1420M --max-drift 0.5";
/// A recording of several pieces, with one pulse planted.
pub const PULSES: &str = "pulses sky.cs8 --sample-rate 1M --center-frequency 400M --dm 0:20 --inject \
    --inject-count 1 --inject-strengths 30 --unit-samples 65536 --max-width 1ms";
const SMALLEST_QUEUE: &str = "--job-minutes 0 --queue-gb 0";

pub fn root_with_recording() -> Root {
    let root = Root::packaged();
    let tones = [tone(-6500.0, 0.12, 30.0), tone(2100.0, -0.3, 20.0)];
    root.write("sky.cs8", Sky::noise(7, 20e3, 1 << 19).with(&tones).cs8());
    root
}

pub fn root_with_pulse() -> Root {
    let root = Root::packaged();
    root.write("sky.cs8", Sky::noise(7, 1e6, 1 << 18).cs8());
    root
}

impl Root {
    pub fn feed_once(&self, flags: &str) -> crate::common::Outcome {
        self.boinc(&format!("survey {SKY} -o found --once {flags}"))
    }

    fn start_feeder(&self, flags: &str) -> Process {
        let mut command = self.command(&format!("boinc survey {SKY} -o found {flags}"));
        Process(command.stdout(Stdio::null()).spawn().unwrap())
    }

    /// What a volunteer's app makes of a job.
    pub fn compute(&self, job: &str) -> Vec<u8> {
        let slot = Slot::standalone(fs::read(self.staged(job).unwrap()).unwrap());
        assert_eq!(slot.run("").code, Some(0), "{}", slot.log());
        fs::read(slot.path("result.sah")).unwrap()
    }

    fn assert_candidates_are_those_of_one_process(&self) {
        assert!(self.command(&format!("search {SKY} -o alone")).output().unwrap().status.success());
        let expected = self.read("alone/candidates.json");
        let candidates: serde_json::Value = serde_json::from_str(&expected).unwrap();
        assert!(candidates["candidates"].as_array().unwrap().len() >= 2, "{expected}");
        assert!(self.read("found/candidates.json") == expected);

        fs::remove_file(self.path("sky.cs8")).unwrap();
        assert!(self.command("merge found -o merged").output().unwrap().status.success());
        assert!(self.read("merged/candidates.json") == expected);
    }
}

#[test]
fn the_real_client_gives_the_candidates_of_one_process_though_it_and_its_task_are_killed() {
    let root = root_with_recording();
    let mut feeder = root.start_feeder("");
    let job = wait_for("a job", || root.jobs().pop());
    let Some(mut client) = Client::with_input(&root.staged(&job).unwrap(), "") else { return };
    client.install_slow_app();
    client.start();
    client.wait_for_line("result wu1_0 checkpointed");
    client.kill_with_task();
    client.start();
    assert_has(client.report(), "<exit_status>0</exit_status>");
    assert_has(client.report(), "Restarted at ");

    root.validate(&job, [client.server.upload.get().unwrap(), &root.compute(&job)]);
    assert!(feeder.wait().success());
    root.assert_candidates_are_those_of_one_process();
}

#[test]
fn a_small_queue_is_fed_job_by_job_through_a_kill_and_a_failed_job() {
    let root = root_with_recording();
    let staged =
        || root.jobs().into_iter().filter(|job| root.staged(job).is_some()).collect::<Vec<_>>();
    let serve = |index: usize| {
        let job = wait_for("a job", || root.jobs().get(index).cloned());
        assert_eq!(staged(), [&*job]);
        let hits = root.compute(&job);
        root.validate(&job, [&hits, &hits]);
    };

    let feeder = root.start_feeder(SMALLEST_QUEUE);
    serve(0);
    wait_until("a second job", || root.jobs().len() == 2);
    assert_has(&root.feed_once("").stderr, "is running in this folder");
    drop(feeder);
    serve(1);

    let mut feeder = root.start_feeder(SMALLEST_QUEUE);
    let failing = wait_for("a third job", || root.jobs().get(2).cloned());
    assert!(root.fail_on_every_account(&failing, 3));
    (3..6).for_each(serve);
    assert_eq!(feeder.wait().code(), Some(1));
    assert_eq!(root.jobs().len(), 6);

    let mut feeder = root.start_feeder("");
    serve(6);
    assert!(feeder.wait().success());
    assert_eq!(root.jobs()[6], format!("{}2", failing.strip_suffix('1').unwrap()));
    assert_eq!(staged(), [""; 0]);
    root.assert_candidates_are_those_of_one_process();
}

#[test]
fn volunteers_search_for_dispersed_pulses_too() {
    let root = root_with_pulse();
    let feed = || root.boinc(&format!("{PULSES} -o found --once --job-minutes 0"));
    assert_has(&feed().stdout, "MB a core-minute");
    assert!(root.jobs().len() > 1);
    for job in root.jobs() {
        let hits = root.compute(&job);
        root.validate(&job, [&hits, &hits]);
    }
    assert_eq!(feed().code, Some(0));
    assert!(root.command(&format!("{PULSES} -o alone")).output().unwrap().status.success());
    assert_has(&root.read("alone/candidates.json"), "dispersed_pulse");
    assert!(root.read("found/candidates.json") == root.read("alone/candidates.json"));
}

#[test]
fn a_job_that_the_server_dropped_without_a_word_is_not_waited_for() {
    let root = root_with_recording();
    assert_has(&root.feed_once("--only tracks").stdout, "MB a core-minute");
    fs::remove_file(root.staged(&root.jobs()[0]).unwrap()).unwrap();
    let outcome = root.feed_once("--only tracks");
    assert_eq!(outcome.code, Some(1));
    assert_has(&outcome.stderr, "1 job ended without hits");
}

/// A bundle in which `change` has been through each entry but the manifest, unpacked.
pub fn rewritten_entries(bundle: &[u8], change: impl Fn(Vec<u8>) -> Vec<u8>) -> Vec<u8> {
    let mut rewritten = tar::Builder::new(Vec::new());
    for (index, entry) in tar::Archive::new(bundle).entries().unwrap().enumerate() {
        let entry = entry.unwrap();
        let mut header = entry.header().clone();
        if index == 0 {
            rewritten.append(&header, entry).unwrap();
            continue;
        }
        let mut contents = Vec::new();
        flate2::read::GzDecoder::new(entry).read_to_end(&mut contents).unwrap();
        let packed = gzip(change(contents));
        header.set_size(packed.len() as u64);
        header.set_cksum();
        rewritten.append(&header, &*packed).unwrap();
    }
    rewritten.into_inner().unwrap()
}

/// A bundle in which `change` has been through the JSON of each piece's hits.
fn rewritten(bundle: &[u8], change: impl Fn(&mut serde_json::Value)) -> Vec<u8> {
    rewritten_entries(bundle, |json| {
        let mut hits = serde_json::from_slice(&json).unwrap();
        change(&mut hits);
        serde_json::to_vec_pretty(&hits).unwrap()
    })
}

#[test]
fn the_hooks_take_only_whole_and_equal_hits_of_the_right_job() {
    let root = root_with_recording();
    assert_eq!(root.feed_once("--only tracks --job-minutes 0").code, Some(0));
    let jobs = root.jobs();
    let good = root.compute(&jobs[0]);
    let upload = |bytes: &[u8]| root.write(&format!("{}_0_r1_0", jobs[0]), bytes);
    root.write("good", &good);
    let padded = |hits: &mut serde_json::Value| hits["padding"] = " ".repeat(33 << 20).into();
    for (bytes, cause) in [
        (root.compute(&jobs[1]), "the hits of another job"),
        (good[..good.len() / 2].to_vec(), "the bundle is damaged"),
        (fs::read(root.staged(&jobs[0]).unwrap()).unwrap(), "it is damaged"),
        (
            fs::read(crate::common::repo("validation/tracking.result.sah")).unwrap(),
            "the bundle is damaged",
        ),
        (rewritten(&good, |hits| hits["expected_by_chance"] = (-1).into()), "cannot be real"),
        (rewritten(&good, padded), "longer than the limit"),
    ] {
        upload(&bytes);
        let outcome = root.boinc(&format!("check {}_0_r1_0", jobs[0]));
        assert_eq!(outcome.code, Some(1), "{cause}");
        assert_has(&outcome.stderr, cause);
    }

    let repacked = rewritten(&good, |_| {});
    let other = rewritten(&good, |hits| hits["expected_by_chance"] = 0.5.into());
    for (bytes, code) in [(repacked, 0), (other, 1)] {
        upload(&bytes);
        assert_eq!(root.boinc(&format!("check {}_0_r1_0", jobs[0])).code, Some(0));
        assert_eq!(root.boinc(&format!("compare good {}_0_r1_0", jobs[0])).code, Some(code));
    }
}

#[test]
fn a_damaged_bundle_fails_its_task_and_leaves_no_result() {
    let root = root_with_recording();
    assert_eq!(root.feed_once("--only tracks").code, Some(0));
    let whole = fs::read(root.staged(&root.jobs()[0]).unwrap()).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for bundle in [&flipped[..], &whole[..whole.len() / 2]] {
        let slot = Slot::standalone(bundle);
        assert_eq!(slot.run("").code, Some(256 - 7), "{}", slot.log());
        assert_has(&slot.log(), "damaged");
        assert!(!slot.has("result.sah"));
    }
}

/// The job holds one piece with one tone, for the first method of the track search. The other file is
/// what a volunteer returned for it.
#[test]
fn a_stored_job_of_an_earlier_method_is_named_as_such_and_its_stored_hits_are_kept() {
    let slot = Slot::standalone(stored("version-1.job.tar"));
    assert_eq!(slot.run("").code, Some(256 - 112), "{}", slot.log());
    assert_has(&slot.log(), "the method of an older waterhole");
    assert!(!slot.log().contains("Garbled"));

    let root = Root::packaged();
    root.write("old", stored("version-1.hits.tar"));
    for call in ["check old", "compare old old", "assimilate 1 old"] {
        let outcome = root.boinc(call);
        assert_eq!(outcome.code, Some(0), "{call}: {outcome:?}");
    }
    assert!(root.path("waterhole_results/hits/44fd50a4b8c6a3e48fc1/-1.hits").exists());
}
