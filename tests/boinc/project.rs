//! `waterhole boinc package` and `waterhole boinc jobs`

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use tempfile::TempDir;

use crate::common::{Outcome, repo, waterhole};
use crate::support::{assert_has, inside, read, sample};

#[test]
fn each_version_folder_holds_the_program_that_its_manifest_names() {
    let root = TempDir::new().unwrap();
    let package = || waterhole(&[&"boinc", &"package", &"-o", &root.path(), &"--app-version=9.07"]);
    assert_eq!(package().code, Some(0));
    let mut names = Vec::new();
    for folder in root.path().join("apps/setiathome_v8/9.07").read_dir().unwrap() {
        let folder = folder.unwrap().path();
        let manifest = read(folder.join("version.xml"));
        assert_eq!(inside(&manifest, "api_version"), Some("7.20.5"));
        let name = inside(&manifest, "physical_name").unwrap().to_owned();
        let program = fs::read(folder.join(&name)).unwrap();
        assert!(memchr::memmem::find(&program, b"\0API_VERSION_7.20.5\0").is_some());
        names.push(name);
    }
    names.sort();
    assert_eq!(names[1..], [format!("{}__cuda", names[0])]);
    for path in package().stdout.lines().filter(|path| !path.contains("/bin/")) {
        assert!(!read(path).contains('{'), "{path} has a hole left");
    }

    let classes = root.path().join("plan_class_spec.xml");
    fs::write(&classes, "the project's own").unwrap();
    assert_eq!(package().code, Some(2));
    assert_eq!(read(classes), "the project's own");
}

#[test]
fn the_daemons_hooks_work_by_their_bare_names() {
    let root = TempDir::with_prefix("a project's root").unwrap();
    assert_eq!(waterhole(&[&"boinc", &"package", &"-o", &root.path()]).code, Some(0));
    let (daemons, scratch) =
        (read(root.path().join("waterhole_daemons.xml")), root.path().join("tmp_host"));
    fs::create_dir(&scratch).unwrap();
    symlink(repo("validation/drift-scan.result.sah"), scratch.join("good")).unwrap();
    symlink(repo("validation/tracking.result.sah"), scratch.join("other")).unwrap();
    for (flag, arguments, code) in [
        ("--init_script ", "good", 0),
        ("--init_script ", "missing", 1),
        ("--compare_script ", "good good", 0),
        ("--compare_script ", "good other", 1),
        ("--script ", "12 good", 0),
        ("--script ", "--error 2 wu5 13 0", 0),
    ] {
        let name = daemons.split_once(flag).unwrap().1.split([' ', '<']).next().unwrap();
        let call = format!("../bin/{name} {arguments}");
        let output = Command::new("sh").args(["-c", &call]).current_dir(&scratch).output();
        assert_eq!(output.unwrap().status.code(), Some(code), "{call}");
    }
    for kept in ["12.csv", "13.error.txt"] {
        assert!(root.path().join("waterhole_results").join(kept).exists(), "{kept}");
    }
}

#[test]
fn jobs_are_commands_that_a_shell_reads_back_word_for_word() {
    let root = TempDir::new().unwrap();
    let units = root.path().join("it's $(here); `too`");
    fs::create_dir(&units).unwrap();
    fs::write(units.join("good.wu"), sample("drift-scan")).unwrap();
    fs::write(units.join("a;b.wu"), sample("drift-scan")).unwrap();
    fs::write(units.join("empty.wu"), "").unwrap();
    let jobs = waterhole(&[&"boinc", &"jobs", &units]);
    assert_eq!(jobs.code, Some(2));
    assert_has(&jobs.stderr, "a;b.wu: rename the file");
    assert_has(&jobs.stderr, "empty.wu: not a work unit");

    fs::create_dir(root.path().join("bin")).unwrap();
    for tool in ["bin/stage_file", "bin/create_work"] {
        symlink("/bin/echo", root.path().join(tool)).unwrap();
    }
    let shell = Command::new("sh").args(["-c", &jobs.stdout]).current_dir(&root).output();
    let calls = Outcome::from(shell.unwrap()).stdout;
    let [stage, create] = calls.lines().collect::<Vec<_>>()[..] else { panic!("{calls}") };
    assert_eq!(stage, format!("--gzip --copy {}/good.wu", units.display()));
    assert_has(create, "--min_quorum 2 --target_nresults 2 ");
    assert!(create.ends_with(" good.wu"));

    // The stock app counts 5.14e10 operations for this unit, with some that no plan can foresee.
    let estimate = create.split_once("--rsc_fpops_est ").unwrap().1.split(' ').next().unwrap();
    assert!((0.8..=1.0).contains(&(estimate.parse::<f64>().unwrap() / 5.14e10)), "{estimate}");
}
