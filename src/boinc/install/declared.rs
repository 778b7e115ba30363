//! The apps and versions that a client's files already declare for one project.

use std::collections::BTreeSet;
use std::path::Path;

use crate::error::{ErrorKind, Result};
use crate::files;
use crate::sah::tags::{Element, without_comments};

/// Part of a file, without its comments.
#[derive(Default)]
pub struct Declared(String);

impl Declared {
    /// What lies inside the element `root` of a file. A missing or blank file declares nothing.
    pub fn in_file(path: &Path, root: &str) -> Result<Self> {
        let bytes = files::read_if_present(path)?.unwrap_or_default();
        let text = without_comments(&String::from_utf8_lossy(&bytes));
        match Element::root(&text).find(root) {
            Some(root) => Ok(Self(root.inner.into())),
            None if text.trim().is_empty() => Ok(Self::default()),
            None => {
                let cause = format!("it has no <{root}>; save it as UTF-8 text, or move it away");
                Err(ErrorKind::Input.because(cause).in_file(path))
            }
        }
    }

    /// The project's part of `client_state.xml`, which runs from its `<project>` to the next.
    pub fn in_client_state(project: &Path) -> Result<Self> {
        let Some(data) = project.ancestors().nth(2) else { return Ok(Self::default()) };
        let state = Self::in_file(&data.join("client_state.xml"), "client_state")?;
        let is_ours = |part: &&str| {
            project.ends_with(folder_for(&Element::root(part).child("master_url").text()))
        };
        Ok(Self(state.0.split("<project>").skip(1).find(is_ours).unwrap_or_default().into()))
    }

    /// The `<app_version>` elements of one app.
    pub fn versions_of(&self, app: &str) -> impl Iterator<Item = Element<'_>> {
        self.all("app_version").filter(move |version| app_of(version) == app)
    }

    /// The names of the other apps that have a version.
    pub fn apps_other_than(&self, app: &str) -> Vec<String> {
        let apps: BTreeSet<_> = self.all("app_version").map(|version| app_of(&version)).collect();
        apps.into_iter().filter(|other| other != app).collect()
    }

    /// The other apps, their files and their versions, as they were written.
    pub fn without(&self, app: &str) -> String {
        let versions = || self.all("app_version").filter(|version| app_of(version) != app);
        let used: BTreeSet<_> =
            versions().flat_map(|version| version.all("file_name")).map(Element::text).collect();
        let name = |element: &Element| element.child("name").text();
        let print = |tag, element: Element| format!("  <{tag}>{}</{tag}>\n", element.inner);
        let apps = self.all("app").filter(|other| name(other) != app).map(|app| print("app", app));
        let files = self.all("file_info").chain(self.all("file"));
        let files = files.filter(|file| used.contains(&name(file)));
        apps.chain(files.map(|file| print("file_info", file)))
            .chain(versions().map(|version| print("app_version", version)))
            .collect()
    }

    fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Element<'a>> {
        Element::root(&self.0).all(name)
    }
}

fn app_of(version: &Element) -> String {
    version.child("app_name").text()
}

/// The name that the client gives to the folder of the project at a URL.
fn folder_for(url: &str) -> String {
    let address = url.split_once("://").map_or(url, |(_, address)| address).trim_end_matches('/');
    address.replace(|c: char| !c.is_ascii_alphanumeric() && !".-_".contains(c), "_")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_projects_folder_is_named_after_its_url() {
        assert_eq!(super::folder_for("http://127.0.0.1:8080/seti/"), "127.0.0.1_8080_seti");
    }
}
