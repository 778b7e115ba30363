//! The rows of `docs/architecture.md`: a module imports only from its own row and those below it,
//! never in a cycle, and no search imports another.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// From the top down.
const ROWS: [&[&str]; 8] = [
    &["main", "cli", "api", "fuzzing", "internals"],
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

/// A source file's code, less comments and its inline tests, which may reach anywhere.
fn code_of(file: &Path) -> String {
    let source = std::fs::read_to_string(file).unwrap();
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    Vec::from_iter(code.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n")
}

/// Reads one path from the start of `text`, with any `{a, b::c}` spread out. Returns the rest of the text.
fn spread<'a>(mut text: &'a str, mut path: Vec<&'a str>, paths: &mut Vec<Vec<&'a str>>) -> &'a str {
    loop {
        if let Some(mut list) = text.strip_prefix('{') {
            while !list.trim_start().starts_with('}') {
                list = spread(list.trim_start(), path.clone(), paths);
                list = list.trim_start_matches(|c| c != ',' && c != '}').trim_start_matches(',');
            }
            return &list.trim_start()[1..];
        }
        let end = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        path.push(&text[..end]);
        let Some(rest) = text[end..].strip_prefix("::") else {
            paths.push(path);
            return &text[end..];
        };
        text = rest;
    }
}

/// Every path of two or more parts in some code.
fn paths_in(mut code: &str) -> Vec<Vec<&str>> {
    let mut paths = Vec::new();
    while let Some(at) = code.find("::") {
        let start = code[..at].trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
        code = spread(&code[start..], Vec::new(), &mut paths);
    }
    paths
}

/// Whether a statement only passes names on.
fn is_export(statement: &&str) -> bool {
    statement.lines().any(|line| line.starts_with("pub") && line.split(' ').nth(1) == Some("use"))
}

/// The code of each file, under the path of its module.
struct Files(BTreeMap<Vec<String>, String>);

impl Files {
    fn read() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let module = |file: &Path| {
            let path = file.strip_prefix(&root).unwrap().with_extension("");
            let parts = path.iter().map(|part| part.to_str().unwrap().to_owned());
            Vec::from_iter(parts.filter(|part| part != "mod"))
        };
        let files = sources(&root).into_iter().filter(|file| !file.ends_with("tests.rs"));
        Self(files.map(|file| (module(&file), code_of(&file))).collect())
    }

    /// The file that defines what a path in the file `from` names. A `use` that only passes a name on
    /// is followed.
    fn resolve(&self, from: &[String], path: &[&str]) -> Option<Vec<String>> {
        let child = |at: &[String], name: &str| [at, &[name.to_owned()]].concat();
        let mut at = from.to_vec();
        for (index, &part) in path.iter().enumerate() {
            match part {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                _ if self.0.contains_key(&child(&at, part)) => at = child(&at, part),
                _ if index == 0 => return None,
                _ => {
                    let is_use = |text: &&str| text.contains("\nuse ") || is_export(text);
                    let uses = self.0.get(&at)?.split_inclusive(';').filter(is_use);
                    let passed_on = uses.flat_map(paths_in).find(|path| path.last() == Some(&part));
                    return passed_on.map_or(Some(at.clone()), |path| self.resolve(&at, &path));
                }
            }
        }
        Some(at)
    }

    /// The files that one needs. Declaring a module or passing its names on is no need of it.
    fn needed_by(&self, file: &[String]) -> BTreeSet<Vec<String>> {
        let statements = self.0[file].split_inclusive(';');
        let (exports, rest): (Vec<_>, Vec<_>) = statements.partition(is_export);
        let rest = rest.concat();
        let words = BTreeSet::from_iter(rest.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let exported = exports.into_iter().flat_map(paths_in);
        let used = exported.filter(|path| {
            let name = path.last().unwrap();
            words.contains(name) && !rest.contains(&format!("mod {name};"))
        });
        let needed = used.chain(paths_in(&rest)).filter_map(|path| self.resolve(file, &path));
        needed.filter(|other| other != file).collect()
    }
}

/// The groups of two or more that need each other, however indirectly.
fn cycles<T: Ord + Clone>(needs: &BTreeMap<T, BTreeSet<T>>) -> BTreeSet<Vec<T>> {
    let reach = |start: &T| {
        let mut seen = BTreeSet::from_iter(&needs[start]);
        let mut next = Vec::from_iter(seen.iter().copied());
        while let Some(one) = next.pop() {
            next.extend(needs.get(one).into_iter().flatten().filter(|&other| seen.insert(other)));
        }
        seen
    };
    let reached = BTreeMap::from_iter(needs.keys().map(|one| (one, reach(one))));
    let group = |one: &T| {
        let returns = |other: &&&T| reached.get(**other).is_some_and(|far| far.contains(one));
        Vec::from_iter(reached[one].iter().filter(returns).map(|&other| other.clone()))
    };
    needs.keys().map(group).filter(|group| !group.is_empty()).collect()
}

#[test]
fn no_files_need_each_other_in_a_cycle() {
    let files = Files::read();
    let names = |files: BTreeSet<Vec<String>>| files.iter().map(|file| file.join("/")).collect();
    let needs = files.0.keys().map(|file| (file.join("/"), names(files.needed_by(file))));
    let mut cycles = cycles(&needs.collect());
    // MultiBeam's algorithms are finished, and are not to be restructured.
    cycles.retain(|files| !files.iter().all(|file| file.starts_with("multibeam/")));
    assert!(cycles.is_empty(), "{cycles:#?}");
}

#[test]
fn a_cycle_is_seen_through_a_module_that_passes_names_on() {
    let file = |name: &str, code: &str| (name.split('/').map(String::from).collect(), code.into());
    let files = Files(BTreeMap::from([
        file("m", "mod a;\nmod b;\nmod c;\npub use a::A;\npub use b::{B, C as D};"),
        file("m/a", "use super::{c, B};"),
        file("m/b", "fn f() -> crate::m::A {}"),
        file("m/c", "use std::fmt;"),
    ]));
    let needs = files.0.keys().map(|file| (file.clone(), files.needed_by(file)));
    let found =
        Vec::from_iter(cycles(&needs.collect()).into_iter().flatten().map(|file| file.join("/")));
    assert_eq!(found, ["m/a", "m/b"]);
}
