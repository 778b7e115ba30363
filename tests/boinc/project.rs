//! `waterhole boinc package`

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Command;

use tempfile::TempDir;

use crate::common::{repo, waterhole};
use crate::root::Root;
use crate::support::{assert_has, gzip, inside, read};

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
    assert_eq!(names[1], format!("{}__cuda", names[0]));
    for name in &names[1..] {
        let class = name.split_once("__").unwrap().1;
        assert_has(&read(root.path().join("plan_class_spec.xml")), &format!("<name>{class}<"));
    }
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

/// Writes `PLATFORM.tar.gz` or `PLATFORM.zip`, with this text as its program.
fn write_archive(root: &Root, platform: &str, program: &str) {
    let folder = format!("waterhole-0.9.0-{platform}");
    if platform.ends_with("windows") {
        let mut zip =
            zip::ZipWriter::new(File::create(root.path(&format!("{platform}.zip"))).unwrap());
        zip.start_file(format!("{folder}/waterhole.exe"), zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(program.as_bytes()).unwrap();
        zip.finish().unwrap();
    } else {
        let mut tar = tar::Builder::new(Vec::new());
        for (name, contents) in [("README.md", "text"), ("waterhole", program)] {
            let mut header = tar::Header::new_gnu();
            header.set_size(contents.len() as u64);
            tar.append_data(&mut header, format!("{folder}/{name}"), contents.as_bytes()).unwrap();
        }
        root.write(&format!("{platform}.tar.gz"), gzip(tar.into_inner().unwrap()));
    }
}

#[test]
fn one_server_offers_the_platform_of_each_archive() {
    let root = Root::new();
    for platform in ["x86_64-linux", "aarch64-linux", "x86_64-windows", "aarch64-macos"] {
        write_archive(&root, platform, platform);
    }
    let archives =
        "x86_64-windows.zip aarch64-macos.tar.gz x86_64-linux.tar.gz aarch64-linux.tar.gz";
    assert_eq!(root.boinc(&format!("package -o . {archives}")).code, Some(0));
    for (folder, program) in [
        ("windows_x86_64__cuda", "x86_64-windows"),
        ("windows_x86_64__opencl_ati", "x86_64-windows"),
        ("x86_64-pc-linux-gnu__opencl_intel_gpu", "x86_64-linux"),
        ("arm64-apple-darwin__opencl_apple_gpu", "aarch64-macos"),
        ("aarch64-unknown-linux-gnu", "aarch64-linux"),
        ("x86_64-pc-linux-gnu", "x86_64-linux"),
    ] {
        let manifest = root.read(&format!("apps/setiathome_v8/9.00/{folder}/version.xml"));
        assert_has(&manifest, "<gzip/>");
        let name = inside(&manifest, "physical_name").unwrap();
        assert_eq!(name.ends_with(".exe"), folder.starts_with("windows"));
        assert_eq!(root.read(&format!("apps/setiathome_v8/9.00/{folder}/{name}")), program);
    }
    assert!(!root.path("apps/setiathome_v8/9.00/arm64-apple-darwin__cuda").exists());
    assert_eq!(root.read("bin/waterhole"), format!("{}-linux", std::env::consts::ARCH));
}

#[test]
fn a_bad_archive_is_named_and_nothing_is_written() {
    let root = Root::new();
    write_archive(&root, "x86_64-linux", "program");
    write_archive(&root, "riscv64-linux", "program");
    let whole = fs::read(root.path("x86_64-linux.tar.gz")).unwrap();
    root.write("cut.tar.gz", &whole[..whole.len() - 4]);
    root.write("page.zip", "<html>");
    for (archive, cause) in [
        ("cut.tar.gz", "cut.tar.gz: not a whole"),
        ("page.zip", "page.zip: not a whole"),
        ("riscv64-linux.tar.gz", "holds no waterhole-VERSION-PLATFORM/waterhole"),
        ("x86_64-linux.tar.gz", "two archives are for x86_64-pc-linux-gnu"),
    ] {
        let refused = root.boinc(&format!("package -o . x86_64-linux.tar.gz {archive}"));
        assert_eq!(refused.code, Some(2));
        assert_has(&refused.stderr, cause);
        assert!(!root.path("apps").exists());
    }
}

#[test]
fn an_upgrade_is_the_same_command_with_a_new_version_and_keeps_the_operators_edits() {
    let root = Root::new();
    let platform = format!("{}-linux", std::env::consts::ARCH);
    let package = |flags| root.boinc(&format!("package -o . {platform}.tar.gz {flags}"));
    write_archive(&root, &platform, "old");
    assert_eq!(package("").code, Some(0));
    root.write("templates/setiathome_v8_in", "edited");
    let classes = "<plan_classes><plan_class><name>cuda</name>outdated</plan_class>
        <plan_class><name>mt</name></plan_class></plan_classes>";
    root.write("plan_class_spec.xml", classes);

    write_archive(&root, &platform, "new");
    assert_has(&package("").stderr, "give a new --app-version");
    assert_eq!(root.read("bin/waterhole"), "old");
    assert_eq!(package("--app-version 9.01").code, Some(0));
    assert_eq!(root.read("bin/waterhole"), "new");
    assert_eq!(root.read("bin/waterhole.backup-1"), "old");
    assert_eq!(root.read("templates/setiathome_v8_in"), "edited");
    assert_eq!(root.read("plan_class_spec.xml.backup-1"), classes);
    let merged = root.read("plan_class_spec.xml");
    assert_has(&merged, "<name>mt</name>");
    assert!(merged.matches("<name>cuda<").count() == 1 && !merged.contains("outdated"));
    assert!(!package("--app-version 9.01").stderr.contains("replaced"));
}

#[test]
fn packaging_sends_the_copies_of_a_job_to_two_users() {
    let root = Root::new();
    let setting = "<one_result_per_user_per_wu>1</one_result_per_user_per_wu>";
    let commented = format!("<boinc><config><!-- {setting} --></config></boinc>");
    write_archive(&root, "x86_64-linux", "program");
    for (config, times) in [(root.read("config.xml"), 1), (commented, 2)] {
        root.write("config.xml", config);
        assert_eq!(root.boinc("package -o . x86_64-linux.tar.gz").code, Some(0));
        let config = root.read("config.xml");
        assert_eq!(config.matches(setting).count(), times, "{config}");
        assert_eq!(config.matches("<one_result").count(), times, "{config}");
    }
}

#[test]
fn signing_leaves_no_empty_signature_and_one_stops_the_jobs() {
    let root = Root::new();
    write_archive(&root, "aarch64-macos", "program");
    assert_eq!(root.boinc("package -o . aarch64-macos.tar.gz").code, Some(0));
    let signature = "apps/setiathome_v8/9.00/arm64-apple-darwin/waterhole_setiathome_v8_9.00_arm64-apple-darwin.sig";
    root.write(signature, "");
    assert_has(&root.boinc("jobs units --submit").stderr, "run bin/waterhole_sign");

    root.tool("sign_executable", "#!/bin/sh\ncat \"$2\" \"$1\"\n");
    assert_eq!(root.shell("bin/waterhole_sign").code, Some(1));
    assert!(!root.path(signature).exists());
    root.write("keys/code_sign_private", "key of ");
    assert_eq!(root.shell("bin/waterhole_sign").code, Some(0));
    assert_eq!(root.read(signature), "key of program\n");
}
