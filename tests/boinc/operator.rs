//! A survey after its first good day: failures, upgrades, kills, and other work on the same pieces.

use std::fs::{self, File};
use std::io::Read;
use std::time::{Duration, SystemTime};

use crate::client::Client;
use crate::root::Root;
use crate::slot::Slot;
use crate::support::{assert_has, stored};
use crate::survey::{SKY, rewritten_entries, root_with_recording};

/// Three jobs of one piece each.
const TRACKS: &str = "--only tracks --job-minutes 0";

impl Root {
    fn serve(&self, job: &str) {
        let hits = self.compute(job);
        self.validate(job, [&hits, &hits]);
    }

    fn cancelled(&self) -> Vec<String> {
        let mut jobs = Vec::from_iter(self.read("cancelled.txt").lines().map(String::from));
        jobs.sort();
        jobs
    }

    /// Searches on the server itself, and gives the candidates.
    fn search_here(&self, folder: &str) -> String {
        let mut search = self.command(&format!("search {SKY} --only tracks -o {folder}"));
        assert!(search.output().unwrap().status.success());
        self.read(&format!("{folder}/candidates.json"))
    }
}

#[test]
fn a_job_that_fails_everyone_ends_however_few_accounts_there_are() {
    let root = root_with_recording();
    for (flags, accounts) in
        [("", 3), ("--accounts 2", 2), ("--accounts 40", 40), ("--quorum 3", 4)]
    {
        let flags = format!("--only tracks {flags}");
        assert_has(&root.feed_once(&flags).stdout, "Jobs: 0 done, 1 out, 0 failed, 0 overdue");
        let job = root.jobs().pop().unwrap();
        assert!(root.fail_on_every_account(&job, accounts), "{flags}: it waits for good");
        let outcome = root.feed_once(&flags);
        assert_eq!(outcome.code, Some(1));
        assert_has(&outcome.stdout, "Jobs: 0 done, 0 out, 1 failed, 0 overdue");
    }
    assert_has(&root.feed_once("--quorum 3 --accounts 2").stderr, "needs at least 3 accounts");
}

#[test]
fn a_job_that_is_disputed_or_overdue_is_said_to_need_another_account() {
    let root = root_with_recording();
    let flags = format!("{TRACKS} --deadline-days 2");
    let first = root.feed_once(&flags);
    assert_has(&first.stderr, "moves more bytes than it is worth");
    assert!(!first.stderr.contains("another account"));
    let jobs = root.jobs();
    assert_eq!(root.option(&jobs[0], "--delay_bound"), 2.0 * 86_400.0);

    root.serve(&jobs[0]);
    root.write(&format!("upload/{}_0_r1_0", jobs[1]), "junk");
    assert_eq!(root.hook(&format!("check ../upload/{}_0_r1_0", jobs[1])), Some(1));
    let input = File::options().write(true).open(root.staged(&jobs[2]).unwrap()).unwrap();
    input.set_modified(SystemTime::now() - Duration::from_secs(3 * 86_400)).unwrap();

    let outcome = root.feed_once(&flags);
    assert_has(&outcome.stdout, "Jobs: 1 done, 2 out, 0 failed, 1 overdue, 0 to send.");
    assert_has(&outcome.stderr, &format!("job {}: a result was refused", jobs[1]));
    assert_has(&outcome.stderr, &format!("job {}: the deadline has passed", jobs[2]));
    assert_eq!(outcome.stderr.matches("needs another account").count(), 2);
}

#[test]
fn a_job_of_seconds_has_hours_and_a_deep_search_is_worth_its_bytes() {
    let root = root_with_recording();
    let outcome = root.boinc("survey sky.cs8 --sample-rate 20k --center-frequency 1420M --only tracks --coherence 13.5 -o found --once");
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
    assert!(!outcome.stderr.contains("more bytes"), "{outcome:?}");
    // A usual core has a Whetstone benchmark of 4e9.
    let seconds = |option| root.option(&root.jobs()[0], option) / 4e9;
    assert!((1.0..10.0).contains(&seconds("--rsc_fpops_est")));
    assert!((3600.0..6.0 * 3600.0).contains(&seconds("--rsc_fpops_bound")));
}

#[test]
fn after_an_upgrade_the_old_jobs_are_cancelled_and_the_survey_ends_with_its_lists() {
    let root = root_with_recording();
    root.feed_once(TRACKS);
    let mut old = root.jobs();
    root.serve(&old.remove(0));

    // An older method gave the same pass another id.
    let plan = root.read("found/hits/survey.json");
    let id = &plan.split_once("\"id\":\"").unwrap().1[..20];
    let old_id = "0".repeat(20);
    let tickets = root.path("found/jobs_out").read_dir().unwrap().map(|file| file.unwrap().path());
    for path in tickets.chain([root.path("found/hits/survey.json")]) {
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(id, &old_id)).unwrap();
    }
    fs::rename(root.path("found/hits").join(id), root.path("found/hits").join(old_id)).unwrap();

    // The first entry of a bundle is its ticket. This one was written by an earlier release.
    let mut ticket = Vec::new();
    let bundle = stored("version-1.job.tar");
    let mut entries = tar::Archive::new(&*bundle);
    entries.entries().unwrap().next().unwrap().unwrap().read_to_end(&mut ticket).unwrap();
    root.write(&format!("found/jobs_out/{}", old[0]), ticket);

    let outcome = root.feed_once(TRACKS);
    assert_has(&outcome.stdout, "1 piece that the older method finished goes out again");
    assert_has(&outcome.stdout, "Cancelled 2 jobs of an older method");
    old.sort();
    assert_eq!(root.cancelled(), old);
    assert_eq!(root.jobs().len(), 6);
    root.jobs()[3..].iter().for_each(|job| root.serve(job));
    let last = root.feed_once(TRACKS);
    assert_eq!(last.code, Some(0), "{last:?}");
    assert!(!last.stdout.contains("older method"));
    assert!(root.read("found/candidates.json") == root.search_here("alone"));
}

#[test]
fn a_volunteer_whose_program_is_too_old_is_told_to_upgrade_and_keeps_the_task() {
    let root = root_with_recording();
    root.feed_once("--only tracks");
    let bundle = fs::read(root.staged(&root.jobs()[0]).unwrap()).unwrap();
    let newer = rewritten_entries(&bundle, |mut piece| {
        let mark = b"\"method\":[";
        piece.insert(memchr::memmem::find(&piece, mark).unwrap() + mark.len(), b'9');
        piece
    });
    let slot = Slot::of_client(&newer, "");
    assert_eq!(slot.run("").code, Some(0));
    assert_has(&slot.read("boinc_temporary_exit"), "Please upgrade waterhole");
    assert!(!slot.has("boinc_finish_called") && !slot.log().contains("Garbled"));

    root.write("newer", newer);
    let Some(mut client) = Client::with_input(&root.path("newer"), "") else { return };
    client.install("--no-cuda");
    client.start();
    client.wait_for_line("postponed for 3600 seconds: Please upgrade waterhole");
}

#[test]
fn a_job_whose_pieces_were_searched_here_is_cancelled() {
    let root = root_with_recording();
    root.feed_once(TRACKS);
    let mut jobs = root.jobs();
    root.serve(&jobs.remove(0));
    root.search_here("found");
    let outcome = root.feed_once(TRACKS);
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
    assert_has(
        &outcome.stdout,
        "Jobs: 1 done, 0 out, 0 failed, 0 overdue, 0 to send. Cancelled 2 jobs",
    );
    jobs.sort();
    assert_eq!(root.cancelled(), jobs);
}

#[test]
fn two_surveys_of_one_recording_each_get_their_own_hits() {
    let root = root_with_recording();
    let feed = |folder| root.boinc(&format!("survey {SKY} --only tracks -o {folder} --once"));
    assert_eq!([feed("one").code, feed("two").code], [Some(0); 2]);
    let jobs = root.jobs();
    root.serve(&jobs[1]);
    assert_has(&feed("one").stdout, "0 done, 1 out");
    assert_has(&feed("two").stdout, "1 done, 0 out");
    root.serve(&jobs[0]);
    assert_has(&feed("one").stdout, "1 done, 0 out");
    assert!(root.read("one/candidates.json") == root.read("two/candidates.json"));
    assert_eq!(root.path("waterhole_results/jobs").read_dir().unwrap().count(), 0);
}

#[test]
fn merge_sees_what_came_while_the_feeder_was_stopped() {
    let root = root_with_recording();
    root.feed_once(TRACKS);
    root.jobs().iter().for_each(|job| root.serve(job));
    assert!(root.command("merge found -o found").output().unwrap().status.success());
    assert!(root.read("found/candidates.json") == root.search_here("alone"));
}

#[test]
fn hits_wait_for_a_folder_that_was_moved_or_that_an_earlier_release_fed() {
    let root = root_with_recording();
    root.feed_once(TRACKS);
    let jobs = root.jobs();
    fs::rename(root.path("found"), root.path("away")).unwrap();
    fs::remove_dir_all(root.path("waterhole_results/jobs").join(&jobs[0])).unwrap();
    jobs.iter().for_each(|job| root.serve(job));
    assert!(!root.path("found").exists());
    let outcome = root.boinc(&format!("survey {SKY} {TRACKS} -o away --once"));
    assert_has(&outcome.stdout, "Jobs: 3 done, 0 out, 0 failed");
    assert!(root.read("away/candidates.json") == root.search_here("alone"));
}

#[test]
fn a_killed_feeder_leaves_nothing_behind_and_no_job_is_lost_or_doubled() {
    let root = root_with_recording();
    root.feed_once(TRACKS);
    let jobs = root.jobs();
    // None of the three reached the ledger. The first was created, the second only staged, and the
    // third was being staged.
    fs::remove_file(root.path("waterhole_submitted.txt")).unwrap();
    root.write("jobs.txt", root.read("jobs.txt").lines().next().unwrap().to_owned() + "\n");
    let third = root.staged(&jobs[2]).unwrap();
    let part = third.with_file_name(".waterholeAb12Cd");
    fs::rename(third, &part).unwrap();

    assert_has(&root.feed_once(TRACKS).stdout, "Jobs: 0 done, 3 out, 0 failed");
    assert_eq!(root.jobs(), jobs);
    assert!(!part.exists());
}

#[test]
fn what_a_volunteer_says_of_the_target_has_no_part_in_validation() {
    let root = root_with_recording();
    root.feed_once("--only tracks");
    let job = &root.jobs()[0];
    let hits = root.compute(job);
    let place = memchr::memmem::find(&hits, b"\"observed\"").unwrap();
    let mut as_from_an_earlier_release = hits.clone();
    as_from_an_earlier_release[place + 1] = b'x';
    root.validate(job, [&hits, &as_from_an_earlier_release]);
}
