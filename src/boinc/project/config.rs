//! The server's `config.xml`. It holds the database's password, so none of it may reach a message.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{ErrorKind, Result};
use crate::files;
use crate::sah::tags::{Element, without_comments};

/// Without this setting one computer gets both copies of a job, and validates its own results.
pub const ONE_RESULT_PER_USER: &str = "one_result_per_user_per_wu";

/// What to tell an operator who lacks it.
pub const ADVICE: &str = "one computer could validate its own results; set \
                          one_result_per_user_per_wu to 1, as `waterhole boinc package` does";

/// The file of one project.
pub struct Config {
    /// Where it is.
    pub path: PathBuf,
    text: String,
}

impl Config {
    /// Reads the file in a project's root, if there is one.
    pub fn in_root(root: &Path) -> Result<Option<Self>> {
        let path = root.join("config.xml");
        let Some(bytes) = files::read_if_present(&path)? else { return Ok(None) };
        match String::from_utf8(bytes) {
            Ok(text) if text.contains("</config>") => Ok(Some(Self { path, text })),
            _ => Err(ErrorKind::Input.because("not UTF-8 text with a <config>").in_file(&path)),
        }
    }

    /// Whether the two copies of a job go to two users.
    pub fn keeps_copies_apart(&self) -> bool {
        // The server takes the last value, and a bare tag as 1.
        self.setting(ONE_RESULT_PER_USER).is_some_and(|value| value.is_empty() || value == "1")
    }

    /// Makes that so. The file is written in place, to keep its owner and who may read it.
    pub fn keep_copies_apart(&self) -> Result<()> {
        let setting = format!("<{ONE_RESULT_PER_USER}>1</{ONE_RESULT_PER_USER}>");
        let mut text = self.text.clone();
        for old in Element::root(&self.text).all(ONE_RESULT_PER_USER) {
            text = text.replace(&setting.replace('1', old.inner), &setting);
        }
        if !without_comments(&text).contains(&setting) {
            text = text.replacen("</config>", &format!("    {setting}\n    </config>"), 1);
        }
        fs::write(&self.path, text)
            .map_err(|cause| ErrorKind::Write.because(cause).in_file(&self.path))
    }

    /// The text of one setting.
    pub fn setting(&self, name: &str) -> Option<String> {
        Element::root(&without_comments(&self.text)).all(name).last().map(Element::text)
    }
}
