//! The rows of `docs/architecture.md`: a module imports only from its own row and those below it,
//! never in a cycle, and no search imports another.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// From the top down.
const ROWS: [&[&str]; 8] = [
    &["main", "cli", "fuzzing", "internals"],
    &["batch", "boinc", "bench", "campaign", "sciences", "selftest"],
    &["narrowband", "pulses"],
    &["survey", "report"],
    &["multibeam", "tracks", "dispersed"],
    &["recording", "rfi", "sah", "sky"],
    &["compute"],
    &["math", "units", "files", "os", "text", "error"],
];
/// The sciences never import each other, and nor do the algorithms.
const ROWS_APART: [usize; 2] = [2, 4];

fn row_of(module: &str) -> usize {
    let row = ROWS.iter().position(|row| row.contains(&module));
    row.unwrap_or_else(|| panic!("`{module}` is in no row: import it by its module's path"))
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => {
            Vec::from_iter(path.extension().filter(|&suffix| suffix == "rs").map(|_| path.into()))
        }
    }
}

/// The top-level modules that some code names through `crate::`. Comments may link to anything.
fn modules_named_in(source: &str) -> BTreeSet<String> {
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    let first_word = |path: &str| {
        path.trim().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect::<String>()
    };
    let paths = code.flat_map(|line| line.split("crate::").skip(1));
    let each = paths.flat_map(|path| match path.strip_prefix('{') {
        Some(list) => list.split(',').collect(),
        None => vec![path],
    });
    each.map(first_word).collect()
}

/// Each module's imports, with a file that has each.
fn imports() -> BTreeMap<String, BTreeMap<String, PathBuf>> {
    let mut imports = BTreeMap::<_, BTreeMap<_, _>>::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("src").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap().to_owned();
        for file in sources(&path).into_iter().filter(|_| module != "lib") {
            let named = modules_named_in(&std::fs::read_to_string(&file).unwrap());
            let others = named.into_iter().filter(|other| *other != module);
            imports
                .entry(module.clone())
                .or_default()
                .extend(others.map(|other| (other, file.clone())));
        }
    }
    imports
}

#[test]
fn imports_go_down_the_rows() {
    let mut wrong = Vec::new();
    for (module, others) in imports() {
        let row = row_of(&module);
        let highest = if ROWS_APART.contains(&row) { row + 1 } else { row };
        let above = others.into_iter().filter(|(other, _)| row_of(other) < highest);
        wrong.extend(above.map(|(other, file)| format!("{} imports {other}", file.display())));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_modules_import_each_other_in_a_cycle() {
    // Take away those that import none of the rest, until only cycles could be left.
    let mut left = imports();
    while let Some(leaf) =
        left.iter().find(|(_, others)| others.keys().all(|other| !left.contains_key(other)))
    {
        left.remove(&leaf.0.clone());
    }
    assert!(left.is_empty(), "{left:#?}");
}

#[test]
fn a_survey_names_no_search() {
    let named = imports().remove("survey").unwrap();
    let searches = Vec::from_iter(named.iter().filter(|(module, _)| row_of(module) == 4));
    assert!(searches.is_empty(), "{searches:#?}");
}

#[test]
fn every_form_of_import_is_seen() {
    let source =
        "use crate::a::B;\nuse crate::{c, d::E};\n/// [`crate::f`]\nlet g = crate::h::i();";
    assert!(modules_named_in(source).iter().eq(["a", "c", "d", "h"]));
}
