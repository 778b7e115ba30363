//! The files that a project needs to serve the app, laid out as in the project's root.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::bounds::{self, USUAL_SAMPLES};
use crate::boinc::{Name, Version, build};
use crate::error::{ErrorKind, Result};
use crate::files::{self, Access};

const HOOKS: [(&str, &str); 3] = [
    ("waterhole_check", "check"),
    ("waterhole_compare", "compare"),
    ("waterhole_assimilate", r#"assimilate --output "$bin/../waterhole_results""#),
];

/// This program as one version of a project's app.
pub struct Package<'a> {
    /// The project's name for the app.
    pub app: &'a Name,
    /// The version to publish it as.
    pub version: Version,
}

struct File<'a> {
    path: String,
    contents: Cow<'a, [u8]>,
    access: Access,
}

impl Package<'_> {
    /// Writes the files and gives their paths. If any would replace a different one, writes none.
    pub fn write(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let program = build::program()?;
        let package = self.files(build::platform()?, &program);
        for File { path, contents, .. } in &package {
            let path = folder.join(path);
            if files::read_if_present(&path)?.is_some_and(|old| old != **contents) {
                let cause = "a different file is there already; package into a new folder";
                return Err(ErrorKind::Input.because(cause).in_file(&path));
            }
        }
        let write = |File { path, contents, access }| {
            let path = folder.join(path);
            files::make_way(&path)?;
            files::publish(&path, &contents, access).map(|()| path)
        };
        package.into_iter().map(write).collect()
    }

    fn files<'a>(&self, platform: &str, program: &'a [u8]) -> Vec<File<'a>> {
        let Self { app, version } = self;
        let text = |path: &str, template: &str| File {
            path: self.fill(path),
            contents: self.fill(template).into_bytes().into(),
            access: Access::Read,
        };
        let executable = |path| File { path, contents: program.into(), access: Access::Run };
        let mut files = Vec::new();

        let classes: &[&str] = if cfg!(target_os = "macos") { &[""] } else { &["", "__cuda"] };
        for class in classes {
            // A file's name is global to the project, and its contents may never change.
            let suffix = std::env::consts::EXE_SUFFIX;
            let name = format!("waterhole_{app}_{version}_{platform}{class}{suffix}");
            let folder = format!("apps/{app}/{version}/{platform}{class}");
            let manifest = include_str!("templates/version.xml").replace("{program}", &name);
            files.push(executable(format!("{folder}/{name}")));
            files.push(text(&format!("{folder}/version.xml"), &manifest));
        }
        files.extend([
            text("templates/{app}_in", include_str!("templates/input.xml")),
            text("templates/{app}_out", include_str!("templates/output.xml")),
            text("plan_class_spec.xml", include_str!("templates/plan_classes.xml")),
            text("waterhole_app.xml", include_str!("templates/app.xml")),
            text("waterhole_daemons.xml", include_str!("templates/daemons.xml")),
            executable("bin/waterhole".into()),
        ]);
        files.extend(HOOKS.map(|(name, hook)| {
            let script = include_str!("templates/hook.sh").replace("{hook}", hook);
            File { access: Access::Run, ..text(&format!("bin/{name}"), &script) }
        }));
        files
    }

    fn fill(&self, template: &str) -> String {
        let values: [(&str, &dyn ToString); _] = [
            ("{app}", self.app),
            ("{api_version}", &build::API_VERSION),
            ("{memory_bytes}", &bounds::memory_bytes(USUAL_SAMPLES)),
            ("{disk_bytes}", &bounds::disk_bytes(USUAL_SAMPLES)),
            ("{result_bytes}", &bounds::RESULT_BYTES),
            ("{gpu_memory_mib}", &bounds::GPU_MEMORY_MIB),
            ("{cpus_beside_gpu}", &build::CPUS_BESIDE_GPU),
        ];
        values
            .iter()
            .fold(template.into(), |text, (hole, value)| text.replace(hole, &value.to_string()))
    }
}
