//! `waterhole boinc install`

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::PathBuf;

use tempfile::TempDir;

use crate::common::{Outcome, skip, waterhole};
use crate::support::{assert_has, inside, read};

const OLD_APP_INFO: &str = "\u{feff}<app_info>\r
<app><name>setiathome_v8</name></app>\r
<app><name>astropulse_v7</name></app>\r
<file_info><name>old_gpu_app</name><executable/></file_info>\r
<file_info><name>ap</name><executable/></file_info>\r
<!-- <app_version><app_name>setiathome_v8</app_name><version_num>700</version_num></app_version> -->\r
<app_version><app_name>setiathome_v8</app_name><version_num>801</version_num>\r
  <plan_class>cuda90</plan_class><cmdline>-nobs</cmdline><coproc><type>CUDA</type></coproc>\r
  <file_ref><file_name>old_gpu_app</file_name><main_program/></file_ref></app_version>\r
<app_version><app_name>astropulse_v7</app_name><version_num>704</version_num>\r
  <file_ref><file_name>ap</file_name><main_program/></file_ref></app_version>\r
</app_info>\r\n";

struct Data(TempDir);

impl Data {
    fn new() -> Self {
        let data = Self(TempDir::new().unwrap());
        fs::create_dir_all(data.project("")).unwrap();
        data
    }

    fn project(&self, name: &str) -> PathBuf {
        self.0.path().join("projects/example.org_seti").join(name)
    }

    fn install(&self, flag: &str) -> Outcome {
        waterhole(&[&"boinc", &"install", &self.project(""), &flag])
    }
}

#[test]
fn an_install_declares_the_program_that_it_copies_and_can_be_repeated() {
    let data = Data::new();
    let said = data.install("--cuda").stdout;
    assert_eq!(said.matches("created ").count(), 2, "{said}");
    assert_has(&said, "9.00 on the CPU\nruns      setiathome_v8 9.00 (cuda) on the GPU\n");

    let app_info = read(data.project("app_info.xml"));
    assert_eq!(app_info.matches("<api_version>7.20.5<").count(), 2);
    assert_eq!(app_info.matches("<coproc>").count(), 1);
    let program = data.project(inside(&app_info, "file_name").unwrap());
    assert_eq!(program.metadata().unwrap().permissions().mode() & 0o777, 0o755);
    assert!(fs::read(program).unwrap() == fs::read(env!("CARGO_BIN_EXE_waterhole")).unwrap());

    assert_eq!(data.install("--cuda").stdout.matches("unchanged ").count(), 2);
    assert_eq!(data.project("").read_dir().unwrap().count(), 2);
}

#[test]
fn old_versions_are_taken_over_other_apps_stay_and_no_copy_is_lost() {
    let data = Data::new();
    fs::write(data.project("app_info.xml"), OLD_APP_INFO).unwrap();
    let said = data.install("--cuda").stdout;
    assert_has(&said, "8.01 (cuda90) on the GPU\nkept      astropulse_v7\n");
    let app_info = read(data.project("app_info.xml"));
    for kept in ["<name>astropulse_v7<", "<file_info><name>ap<", "<version_num>704<"] {
        assert_has(&app_info, kept);
    }
    assert!(!["old_gpu_app", "-nobs", "700"].iter().any(|gone| app_info.contains(gone)));

    assert_has(&data.install("--no-cuda").stdout, "8.01 (cuda90) on the CPU");
    assert_eq!(read(data.project("app_info.xml.backup-1")), OLD_APP_INFO);
    assert_eq!(read(data.project("app_info.xml.backup-2")), app_info);
}

#[test]
fn versions_that_the_project_sent_keep_their_tasks() {
    let data = Data::new();
    let version = |app, number| {
        format!(
            "<app_version><app_name>{app}</app_name><version_num>{number}</version_num></app_version>"
        )
    };
    let state = format!(
        "<client_state><project><master_url>https://example.org/seti/</master_url></project>{}{}
        <project><master_url>https://example.org/beta/</master_url></project>{}</client_state>",
        version("setiathome_v8", 800),
        version("astropulse_v7", 704),
        version("setiathome_v8", 822)
    );
    fs::write(data.0.path().join("client_state.xml"), state).unwrap();
    let outcome = data.install("--no-cuda");
    assert_has(&outcome.stdout, "8.00 on the CPU");
    assert!(!outcome.stdout.contains("8.22"));
    assert_has(&outcome.stderr, "will drop its tasks of astropulse_v7");
}

#[test]
fn another_apps_flags_in_app_config_get_a_warning() {
    let data = Data::new();
    let config = "<app_config><app_version><app_name>setiathome_v8</app_name>
        <cmdline>-sbs 256</cmdline></app_version></app_config>";
    fs::write(data.project("app_config.xml"), config).unwrap();
    assert_has(&data.install("--no-cuda").stderr, "app_config.xml is mended: bad arg: -sbs");
}

#[test]
fn a_wrong_folder_or_an_unreadable_app_info_changes_nothing() {
    let data = Data::new();
    for folder in [data.0.path().join("projects"), data.project("missing")] {
        let outcome = waterhole(&[&"boinc", &"install", &folder]);
        assert_eq!(outcome.code, Some(2));
        assert_has(&outcome.stderr, "give the project's folder");
    }
    let utf16: Vec<_> = OLD_APP_INFO.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(data.project("app_info.xml"), utf16).unwrap();
    assert_has(&data.install("--no-cuda").stderr, "save it as UTF-8");
    assert_eq!(data.project("").read_dir().unwrap().count(), 1);
}

#[test]
fn the_files_of_an_install_by_root_belong_to_the_owners_of_the_folder() {
    let data = Data::new();
    fs::write(data.project("app_info.xml"), OLD_APP_INFO).unwrap();
    if chown(data.project(""), Some(501), Some(502)).is_err() {
        return skip("a test of owners: it needs root");
    }
    assert_eq!(data.install("--no-cuda").code, Some(0));
    let files = data.project("").read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap());
    let owners: Vec<_> = files.map(|file| (file.uid(), file.gid())).collect();
    assert_eq!(owners, [(501, 502); 3]);
}

#[test]
fn each_maker_gets_a_version_with_the_clients_names() {
    let data = Data::new();
    assert_eq!(data.install("--gpu=apple,amd,intel").code, Some(0));
    let app_info = read(data.project("app_info.xml"));
    let on_gpus = app_info.split("<app_version>").skip(2);
    let names =
        |version| (inside(version, "plan_class").unwrap(), inside(version, "type").unwrap());
    let expected = [
        ("opencl_ati", "ATI"),
        ("opencl_intel_gpu", "intel_gpu"),
        ("opencl_apple_gpu", "apple_gpu"),
    ];
    assert_eq!(on_gpus.map(names).collect::<Vec<_>>(), expected);
}
