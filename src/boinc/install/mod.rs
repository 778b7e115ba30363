//! Making this program a volunteer's app for one project: BOINC's "anonymous platform".

mod app_info;
mod declared;

use std::fs;
use std::path::{Path, PathBuf};

pub use app_info::AppVersion;

use super::change::{Change, put};
use super::{GpuClass, Name, Platform, Version, build};
use crate::error::{ErrorKind, Result};
use crate::files::Access;
use crate::os;
use app_info::AppInfo;
use declared::Declared;

/// What to install, and where.
pub struct Install<'a> {
    /// The project's folder, under the client's `projects`.
    pub project: &'a Path,
    /// The project's name for the app.
    pub app: &'a Name,
    /// The GPUs to take tasks for, beside the CPU.
    pub gpus: &'a [GpuClass],
}

/// What an install did, and what the volunteer should know.
pub struct Installed {
    /// The program and `app_info.xml`.
    pub files: [(PathBuf, Change); 2],
    /// The versions of the app that the program now stands for.
    pub versions: Vec<AppVersion>,
    /// The other apps of the old `app_info.xml`, which stay as they were.
    pub kept_apps: Vec<String>,
    /// Other apps that the project itself sent. The client drops their tasks.
    pub lost_apps: Vec<String>,
    /// The command lines that `app_config.xml` will give to the program.
    pub command_lines: Vec<String>,
}

impl Install<'_> {
    /// Reads everything first and writes `app_info.xml` last, so a failure leaves the old app whole.
    pub fn run(&self) -> Result<Installed> {
        let queued = Declared::in_client_state(&self.project_folder()?)?;
        let platform = Platform::own()?;
        let app = self.app.as_str();
        let old = Declared::in_file(&self.project.join("app_info.xml"), "app_info")?;
        let config = Declared::in_file(&self.project.join("app_config.xml"), "app_config")?;

        let mut versions = vec![AppVersion::new(Version::CURRENT, None)];
        versions.extend(self.gpus.iter().map(|&gpu| AppVersion::new(Version::CURRENT, Some(gpu))));
        // The client drops any task whose version, platform and class are not declared.
        for element in old.versions_of(app).chain(queued.versions_of(app)) {
            let version = AppVersion::standing_in_for(element, &platform.to_string(), self.gpus)?;
            if !versions.iter().any(|known| known.takes_tasks_of(&version)) {
                versions.push(version);
            }
        }

        let release = env!("CARGO_PKG_VERSION");
        let program = &format!("waterhole_{release}_{platform}{}", platform.program_suffix());
        let app_info = AppInfo { app, program, versions: &versions, others: &old.without(app) };
        let kept_apps = old.apps_other_than(app);
        let mut lost_apps = queued.apps_other_than(app);
        lost_apps.retain(|app| !kept_apps.contains(app));
        Ok(Installed {
            files: [
                self.put(program, &build::program()?, Access::Run)?,
                self.put("app_info.xml", app_info.to_string().as_bytes(), Access::Read)?,
            ],
            versions,
            kept_apps,
            lost_apps,
            command_lines: config.versions_of(app).map(|v| v.child("cmdline").text()).collect(),
        })
    }

    /// Writes a file, and gives it and any copy of the old one the owners of the project's folder.
    ///
    /// The macOS client refuses to start if a project's file belongs to anyone else.
    fn put(&self, name: &str, contents: &[u8], access: Access) -> Result<(PathBuf, Change)> {
        let path = self.project.join(name);
        let change = put(&path, contents, access)?;
        let copy = if let Change::Replaced(copy) = &change { Some(copy) } else { None };
        for file in copy.into_iter().chain([&path]) {
            let given = os::copy_owners(self.project, file);
            if let Some(cause) = given.err().filter(|_| cfg!(target_os = "macos")) {
                let cause = format!("cannot give it to BOINC: {cause}; install again with sudo");
                return Err(ErrorKind::Write.because(cause).in_file(file));
            }
        }
        Ok((path, change))
    }

    /// The folder's full path, from which its client's is found. Messages keep the user's spelling.
    fn project_folder(&self) -> Result<PathBuf> {
        let refuse = |cause: String| Err(ErrorKind::Input.because(cause).in_file(self.project));
        let wanted = "give the project's folder, under `projects` in BOINC's data folder";
        match fs::canonicalize(self.project) {
            Err(cause) => refuse(format!("{cause}; {wanted}")),
            Ok(path) if !path.is_dir() => refuse(format!("not a folder; {wanted}")),
            Ok(path) if path.join("client_state.xml").exists() || path.ends_with("projects") => {
                refuse(format!("not the folder of one project; {wanted}"))
            }
            Ok(path) => Ok(path),
        }
    }
}
