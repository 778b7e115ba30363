//! The files that a project needs to serve the app, laid out as in the project's root.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::bounds::{self, USUAL_SAMPLES};
use super::queue::{INPUT_TEMPLATE, OUTPUT_TEMPLATE};
use super::release::Release;
use crate::boinc::bundle::HITS_BYTES;
use crate::boinc::change::{Change, put};
use crate::boinc::{GpuClass, Name, Version, build};
use crate::error::{ErrorKind, Result};
use crate::files::{self, Access};
use crate::sah::tags::{Element, without_comments};

const PLAN_CLASSES: &str = "plan_class_spec.xml";

/// Each is `bin/waterhole_HOOK`, and calls `waterhole boinc HOOK`.
const HOOKS: [&str; 3] = ["check", "compare", "assimilate"];

/// The programs of one version of a project's app.
pub struct Package<'a> {
    /// The project's name for the app.
    pub app: &'a Name,
    /// The version to publish them as.
    pub version: Version,
    /// One for each platform to offer.
    pub releases: &'a [Release],
}

struct File<'a> {
    path: PathBuf,
    contents: Cow<'a, [u8]>,
    access: Access,
    if_different: IfDifferent,
}

/// What to do if a different file is there already.
#[derive(Clone, Copy, PartialEq)]
enum IfDifferent {
    Refuse,
    Replace,
    Keep,
}

impl Package<'_> {
    /// Writes the files, and says what became of each. If it must refuse one, it writes none.
    pub fn write(&self, root: &Path) -> Result<Vec<(PathBuf, Change)>> {
        let mut package = self.app_versions(root)?;
        package.extend(self.server_files(root)?);
        let mut edited = Vec::new();
        for file in &package {
            let differs =
                files::read_if_present(&file.path)?.is_some_and(|old| old != *file.contents);
            if differs && file.if_different == IfDifferent::Refuse {
                let cause = "a server takes each version only once; give a new --app-version";
                return Err(ErrorKind::Input.because(cause).in_file(&file.path));
            }
            edited.push(differs && file.if_different == IfDifferent::Keep);
        }
        let write = |(File { path, contents, access, .. }, edited)| {
            let change = if edited { Change::Kept } else { put(&path, &contents, access)? };
            Ok((path, change))
        };
        package.into_iter().zip(edited).map(write).collect()
    }

    /// A folder for each platform and plan class, with the program and its manifest.
    fn app_versions(&self, root: &Path) -> Result<Vec<File<'_>>> {
        let Self { app, version, releases } = self;
        let mut files = Vec::new();
        for (index, Release { platform, program }) in releases.iter().enumerate() {
            if releases[..index].iter().any(|earlier| earlier.platform == *platform) {
                return Err(ErrorKind::Input.because(format!("two archives are for {platform}")));
            }
            let gpus = GpuClass::of_platform(*platform).iter();
            for class in gpus.map(|gpu| format!("__{}", gpu.plan_class())).chain([String::new()]) {
                // A file's name is global to the project, and its contents may never change.
                let suffix = platform.program_suffix();
                let name = format!("waterhole_{app}_{version}_{platform}{class}{suffix}");
                let folder = format!("apps/{app}/{version}/{platform}{class}");
                let manifest = include_str!("templates/version.xml").replace("{program}", &name);
                let pair = [
                    File::program(root, &format!("{folder}/{name}"), program.into()),
                    self.text(root, &format!("{folder}/version.xml"), &manifest),
                ];
                files.extend(pair.map(|file| File { if_different: IfDifferent::Refuse, ..file }));
            }
        }
        Ok(files)
    }

    fn server_files(&self, root: &Path) -> Result<Vec<File<'_>>> {
        let text = |path: &str, template: &str| self.text(root, path, template);
        let editable = |path: &str, template: &str| File {
            if_different: IfDifferent::Keep,
            ..text(path, template)
        };
        let script = |name: &str, template: &str| File {
            access: Access::Run,
            ..text(&format!("bin/{name}"), template)
        };
        let output = |most_bytes: u64| {
            include_str!("templates/output.xml").replace("{result_bytes}", &most_bytes.to_string())
        };
        let mut files = vec![
            editable("templates/{app}_in", include_str!("templates/input.xml")),
            editable("templates/{app}_out", &output(bounds::RESULT_BYTES)),
            editable(INPUT_TEMPLATE, include_str!("templates/survey_input.xml")),
            editable(OUTPUT_TEMPLATE, &output(HITS_BYTES)),
            self.plan_classes(root)?,
            text("waterhole_app.xml", include_str!("templates/app.xml")),
            text("waterhole_daemons.xml", include_str!("templates/daemons.xml")),
            File::program(root, "bin/waterhole", self.server_program()?),
            script("waterhole_sign", include_str!("templates/sign.sh")),
        ];
        files.extend(HOOKS.map(|hook| {
            script(
                &format!("waterhole_{hook}"),
                &include_str!("templates/hook.sh").replace("{hook}", hook),
            )
        }));
        Ok(files)
    }

    /// The program for the hooks. A server runs Linux, and most likely this machine's processor.
    fn server_program(&self) -> Result<Cow<'_, [u8]>> {
        let for_linux = || self.releases.iter().filter(|release| release.platform.os == "linux");
        let same = for_linux().find(|release| release.platform.arch == std::env::consts::ARCH);
        match (same, for_linux().next()) {
            (None, _) if cfg!(target_os = "linux") => Ok(build::program()?.into()),
            (Some(release), _) | (None, Some(release)) => Ok(Cow::Borrowed(&release.program)),
            (None, None) => {
                Err(ErrorKind::Input.because("a server runs Linux; give that archive too"))
            }
        }
    }

    /// The project's file of plan classes, with ours in place of any that have their names.
    fn plan_classes(&self, root: &Path) -> Result<File<'_>> {
        let path = root.join(PLAN_CLASSES);
        let old = files::read_if_present(&path)?.unwrap_or("<plan_classes/>".into());
        let old = without_comments(&String::from_utf8_lossy(&old));
        let Some(old) = Element::root(&old).find("plan_classes") else {
            let cause = "it has no <plan_classes>; mend it, or move it away";
            return Err(ErrorKind::Input.because(cause).in_file(&path));
        };
        let ours = GpuClass::all().map(|gpu| {
            include_str!("templates/plan_class.xml")
                .replace("{name}", gpu.plan_class())
                .replace("{demands}", &gpu.demands().replace('\n', "\n    "))
        });
        let others = old
            .all("plan_class")
            .filter(|class| {
                GpuClass::all().all(|gpu| gpu.plan_class() != class.child("name").text())
            })
            .map(|class| format!("  <plan_class>{}</plan_class>\n", class.inner));
        let classes: String = ours.chain(others).collect();
        Ok(self.text(root, PLAN_CLASSES, &format!("<plan_classes>\n{classes}</plan_classes>\n")))
    }

    fn text(&self, root: &Path, path: &str, template: &str) -> File<'static> {
        let contents = self.fill(template).into_bytes().into();
        File { access: Access::Read, ..File::program(root, &self.fill(path), contents) }
    }

    fn fill(&self, template: &str) -> String {
        let values: [(&str, &dyn ToString); _] = [
            ("{app}", self.app),
            ("{api_version}", &build::API_VERSION),
            ("{memory_bytes}", &bounds::memory_bytes(USUAL_SAMPLES)),
            ("{disk_bytes}", &bounds::disk_bytes(USUAL_SAMPLES)),
            ("{gpu_memory_mib}", &bounds::GPU_MEMORY_MIB),
            ("{cpus_beside_gpu}", &build::CPUS_BESIDE_GPU),
        ];
        values
            .iter()
            .fold(template.into(), |text, (hole, value)| text.replace(hole, &value.to_string()))
    }
}

impl<'a> File<'a> {
    /// `path` has forward slashes, and is joined to the root with the system's own.
    fn program(root: &Path, path: &str, contents: Cow<'a, [u8]>) -> Self {
        let path = root.join(path.split('/').collect::<PathBuf>());
        Self { path, contents, access: Access::Run, if_different: IfDifferent::Replace }
    }
}
