//! `waterhole boinc jobs`

use std::fs;

use crate::common::Outcome;
use crate::root::Root;
use crate::support::{assert_has, read, sample};

/// A root with two units of one cost, and one of another.
fn with_units() -> Root {
    let root = Root::packaged();
    for (name, unit) in [("a", "drift-scan"), ("b", "drift-scan"), ("c", "tracking")] {
        root.write(&format!("units/{name}.wu"), sample(unit));
    }
    root
}

#[test]
fn the_script_submits_the_good_units_once_wherever_they_lie() {
    let root = Root::packaged();
    let folder = "it's $(here); `too`";
    root.write(&format!("{folder}/good.wu"), sample("drift-scan"));
    root.write(&format!("{folder}/a;b.wu"), sample("drift-scan"));
    root.write(&format!("{folder}/empty.wu"), "");
    let jobs = Outcome::from(root.command("boinc jobs").arg(folder).output().unwrap());
    assert_eq!(jobs.code, Some(2));
    assert_has(&jobs.stderr, "a;b.wu: rename the file");
    assert_has(&jobs.stderr, "empty.wu: not a work unit");
    assert_has(&jobs.stderr, "Left out 2 bad units. Nothing is submitted yet");

    for _ in 0..2 {
        let run = root.shell(&jobs.stdout);
        assert_eq!((run.code, &*run.stderr), (Some(0), ""));
        assert_eq!(root.jobs(), ["good.wu"]);
    }
    let job = root.read("jobs.txt");
    assert_has(&job, "--min_quorum 2 --target_nresults 2 ");

    // The stock app counts 5.14e10 operations for this unit, with some that no plan can foresee.
    // The estimate is a fortieth of that, and the credit goes by the whole.
    let operations = 40.0 * root.option("good.wu", "--rsc_fpops_est");
    assert!((0.8..=1.0).contains(&(operations / 5.14e10)), "{operations}");
    assert!((root.option("good.wu", "--credit") - operations * 200.0 / 86_400e9).abs() < 0.01);
}

#[test]
fn a_unit_whose_job_failed_is_sent_again_under_a_new_name() {
    let root = with_units();
    root.boinc("jobs units --submit");
    for (failing, next) in [("a.wu", "a.wu.retry1"), ("a.wu.retry1", "a.wu.retry2")] {
        assert!(root.fail_on_every_account(failing, 3));
        let again = root.boinc("jobs units --submit").stdout;
        assert_has(&again, "Submitted 1 job; 2 had been before");
        assert_has(&again, "That sends 1 unit again");
        assert_eq!(read(root.staged(next).unwrap()), sample("drift-scan"));
        assert_eq!(root.jobs().pop().unwrap(), next);
    }
    assert_has(&root.boinc("jobs units --submit").stdout, "Submitted 0 jobs; 3 had been before");
}

#[test]
fn like_units_are_submitted_in_one_call_and_never_twice() {
    let root = with_units();
    assert_has(&root.boinc("jobs units --submit").stdout, "Submitted 3 jobs; 0 had been before");
    assert_eq!(root.read("calls.txt").lines().count(), 2);
    assert_eq!(read(root.staged("c.wu").unwrap()), sample("tracking"));
    let packed = fs::File::open(root.staged("c.wu").unwrap().with_added_extension("gz")).unwrap();
    let unpacked = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap();
    assert_eq!(unpacked, sample("tracking"));

    assert_has(&root.boinc("jobs units --submit").stdout, "Submitted 0 jobs; 3 had been before");

    // A run that was killed before it listed its jobs does not hold up the next.
    fs::remove_file(root.path("waterhole_submitted.txt")).unwrap();
    root.write("units/d.wu", sample("drift-scan"));
    let again = root.boinc("jobs units --submit");
    assert_eq!((again.code, &*again.stderr), (Some(0), ""));
    assert_has(&again.stdout, "Submitted 1 job; 0 had been before");
    assert_has(&again.stdout, "A stopped run had staged 3 units");
    assert_eq!(root.jobs().len(), 4);
}

#[test]
fn no_job_goes_to_a_server_on_which_a_computer_could_validate_itself() {
    let root = with_units();
    let script = root.boinc("jobs units").stdout;
    root.write("config.xml", root.read("config.xml").replace("wu>1<", "wu>0<"));
    for refused in
        [root.boinc("jobs units"), root.boinc("jobs units --submit"), root.shell(&script)]
    {
        assert_eq!(refused.code, Some(2));
        assert_has(&refused.stderr, "set one_result_per_user_per_wu to 1");
    }
    assert_eq!(root.jobs(), [""; 0]);
}

#[test]
fn a_failure_of_the_servers_tool_is_quoted_and_its_jobs_are_tried_again() {
    let root = with_units();
    root.tool("create_work", "#!/bin/sh\necho \"can't find app\" >&2; exit 1\n");
    let failed = root.boinc("jobs units --submit");
    assert_eq!(failed.code, Some(2));
    assert_has(&failed.stderr, "can't find app");
    root.tool("create_work", include_str!("data/create_work.sh"));
    assert_has(&root.boinc("jobs units --submit").stdout, "Each has one job now");
    assert_eq!(root.jobs().len(), 3);
}
