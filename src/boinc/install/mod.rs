//! Making this program a volunteer's app for one project: BOINC's "anonymous platform".

mod app_info;
mod declared;

use std::fs;
use std::path::{Path, PathBuf};

pub use app_info::AppVersion;

use super::{Name, Version, build};
use crate::error::{ErrorKind, Result};
use crate::files::{self, Access};
use app_info::AppInfo;
use declared::Declared;

/// What to install, and where.
pub struct Install<'a> {
    /// The project's folder, under the client's `projects`.
    pub project: &'a Path,
    /// The project's name for the app.
    pub app: &'a Name,
    /// Whether to take tasks for NVIDIA GPUs too.
    pub cuda: bool,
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

/// What became of one file.
pub enum Change {
    /// It is new.
    Created,
    /// It was right already.
    None,
    /// What was there is now in this copy.
    Replaced(PathBuf),
}

impl Install<'_> {
    /// Reads everything first and writes `app_info.xml` last, so a failure leaves the old app whole.
    pub fn run(&self) -> Result<Installed> {
        let project = &self.project_folder()?;
        let (platform, app) = (build::platform()?, self.app.as_str());
        let old = Declared::in_file(&project.join("app_info.xml"), "app_info")?;
        let queued = Declared::in_client_state(project)?;
        let config = Declared::in_file(&project.join("app_config.xml"), "app_config")?;

        let mut versions = vec![AppVersion::new(Version::CURRENT, false)];
        versions.extend(self.cuda.then(|| AppVersion::new(Version::CURRENT, true)));
        // The client drops any task whose version, platform and class are not declared.
        for element in old.versions_of(app).chain(queued.versions_of(app)) {
            let version = AppVersion::standing_in_for(element, platform, self.cuda)?;
            if !versions.iter().any(|known| known.takes_tasks_of(&version)) {
                versions.push(version);
            }
        }

        let (release, suffix) = (env!("CARGO_PKG_VERSION"), std::env::consts::EXE_SUFFIX);
        let program = &format!("waterhole_{release}_{platform}{suffix}");
        let app_info = AppInfo { app, program, versions: &versions, others: &old.without(app) };
        let kept_apps = old.apps_other_than(app);
        let mut lost_apps = queued.apps_other_than(app);
        lost_apps.retain(|app| !kept_apps.contains(app));
        Ok(Installed {
            files: [
                put(project.join(program), &build::program()?, Access::Run)?,
                put(project.join("app_info.xml"), app_info.to_string().as_bytes(), Access::Read)?,
            ],
            versions,
            kept_apps,
            lost_apps,
            command_lines: config.versions_of(app).map(|v| v.child("cmdline").text()).collect(),
        })
    }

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

fn put(path: PathBuf, contents: &[u8], access: Access) -> Result<(PathBuf, Change)> {
    let change = match files::read_if_present(&path)? {
        None => Change::Created,
        Some(old) if old == contents => Change::None,
        Some(old) => {
            let mut copies = (1u64..).map(|n| path.with_added_extension(format!("backup-{n}")));
            let copy = copies.find(|copy| !copy.exists()).expect("some number is free");
            files::write(&copy, &old)?;
            Change::Replaced(copy)
        }
    };
    files::publish(&path, contents, access)?;
    Ok((path, change))
}
