//! Search folders: resuming in one, and opening those that earlier releases wrote.

use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::common::repo;
use crate::found::Found;
use crate::recorders::Guppi;
use crate::sky::{Sky, tone};
use crate::work_folder::{WorkFolder, assert_has};

pub const SEARCH: &str = "sky.cs8 --sample-rate 48k --center-frequency 1420M --max-drift 1";
pub const LISTS: [&str; 3] = ["candidates.json", "candidates.csv", "report.html"];

/// Each search has seven pieces, one for each sub-band.
pub fn work_folder_with_two_tones() -> WorkFolder {
    let (work_folder, tones) =
        (WorkFolder::new(), [tone(-20e3, 0.9, 40.0), tone(20e3, -0.9, 40.0)]);
    work_folder.put("sky.cs8", Sky::noise(1, 48e3, 5 << 15).with(&tones).cs8());
    work_folder
}

/// Every file under a folder.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

pub fn hits_in(work_folder: &WorkFolder, folder: &str) -> Vec<PathBuf> {
    let mut files = files_in(&work_folder.path(folder));
    files.retain(|path| path.extension().is_some_and(|suffix| suffix == "hits"));
    files.sort();
    files
}

/// Starts a slow search, and waits until it has finished a piece.
pub fn begin(work_folder: &WorkFolder, folder: &str, flags: &str) -> Child {
    let mut search =
        work_folder.command(&format!("search {SEARCH} -o {folder} --backend reference {flags}"));
    let mut search = search.stdout(Stdio::null()).spawn().unwrap();
    while hits_in(work_folder, folder).is_empty() {
        assert!(search.try_wait().unwrap().is_none(), "the search ended with nothing recorded");
        std::thread::sleep(Duration::from_millis(1));
    }
    search
}

pub fn kill(mut search: Child) {
    search.kill().unwrap();
    search.wait().unwrap();
}

#[track_caller]
pub fn assert_same_lists(work_folder: &WorkFolder, folder: &str, other: &str) {
    for name in LISTS {
        assert!(
            work_folder.read(format!("{folder}/{name}"))
                == work_folder.read(format!("{other}/{name}")),
            "{name}"
        );
    }
}

/// Copies a stored example into the work folder.
pub fn copy_in(work_folder: &WorkFolder, stored: &str, place: &str) {
    let stored = repo(stored);
    for file in files_in(&stored) {
        work_folder.put(
            Path::new(place).join(file.strip_prefix(&stored).unwrap()),
            std::fs::read(&file).unwrap(),
        );
    }
}

#[test]
fn a_killed_search_carries_on_to_the_same_files() {
    let work_folder = work_folder_with_two_tones();
    kill(begin(&work_folder, "found", ""));
    assert_has(&Found::by(&work_folder, SEARCH).printed.stdout, &["Resuming", "Searching"]);
    work_folder.ok(&format!("search {SEARCH} -o undisturbed"));
    assert_same_lists(&work_folder, "found", "undisturbed");
    assert_eq!(
        work_folder.list("undisturbed"),
        ["candidates.csv", "candidates.json", "hits", "report.html"]
    );
}

#[test]
fn only_work_on_the_same_samples_under_the_same_settings_is_used_again() {
    let work_folder = work_folder_with_two_tones();
    let resumes = |flags: &str| {
        let search = SEARCH.replace("--max-drift 1", "--frequency-span 1420M:1420.001M");
        Found::by(&work_folder, &format!("{search} {flags}")).printed.stdout.contains("Resuming")
    };
    assert!(!resumes("--max-drift 1"));
    assert!(!resumes("--max-drift 2"));
    assert!(!resumes("--max-drift 1 --mirror"));
    assert!(!resumes("--max-drift 1 --leniency 2"));
    assert!(!resumes("--max-drift 1 --inject --inject-count 1"));
    assert!(resumes("--max-drift 1 --mask 1419M:1420M"));
    assert!(resumes("--max-drift 1 --only tracks"));
    work_folder.put("sky.cs8", Sky::noise(2, 48e3, 5 << 15).cs8());
    let refused = work_folder.exits(2, &format!("search {SEARCH} -o found"));
    assert_has(&refused.stderr, &["an earlier recording named sky"]);
}

#[test]
fn a_wider_span_searches_only_the_new_pieces_and_gives_what_a_new_folder_would() {
    let work_folder = work_folder_with_two_tones();
    // The first span ends just short of a tone, within that tone's piece.
    let narrow = Found::by(&work_folder, &format!("{SEARCH} --frequency-span 1420M:1420.0199M"));
    assert!(narrow.convincing().is_empty(), "{}", narrow.printed.stdout);
    let wide = Found::by(&work_folder, SEARCH);
    assert_has(&wide.printed.stdout, &["Resuming: 8 of 14 pieces", "Searching 6 pieces"]);
    assert_eq!(wide.convincing().len(), 2);
    work_folder.ok(&format!("search {SEARCH} -o new"));
    assert_same_lists(&work_folder, "found", "new");
}

#[test]
fn another_channel_searches_only_its_own_pieces() {
    let work_folder = WorkFolder::new();
    let channel =
        |seed| vec![Sky::noise(seed, 9765.625, 1 << 14), Sky::noise(!seed, 9765.625, 1 << 14)];
    work_folder.put("scan.raw", Guppi::of_bits(8).blocks(&[channel(1), channel(2)]).concat());
    Found::by(&work_folder, "scan.raw --channels 1");
    let both = Found::by(&work_folder, "scan.raw");
    assert_has(&both.printed.stdout, &["Resuming: 2 of 4 pieces", "Searching 2 pieces"]);
}

#[test]
fn a_change_between_the_places_that_name_a_recording_is_noticed() {
    // In a file of 64 MiB, those are the first 64 KiB of every 256.
    let (work_folder, sky) = (WorkFolder::new(), Sky::noise(1, 9765.625, 1 << 15));
    let mut bytes = sky.cf32();
    bytes.resize(64 << 20, 0);
    work_folder.put("sky.cf32", &bytes);
    let search = format!("sky.cf32 {} --time-span :3.3 --max-drift 0", sky.flags());
    assert!(Found::by(&work_folder, &search).convincing().is_empty());

    let burst =
        sky.with_shaped(tone(700.0, 0.0, 300.0), |time_s| f64::from((1.7..2.5).contains(&time_s)));
    bytes[..8 << 15].copy_from_slice(&burst.cf32());
    work_folder.put("sky.cf32", &bytes);
    let again = Found::by(&work_folder, &search);
    assert_has(&again.printed.stderr, &["the recording has changed"]);
    assert_eq!(again.convincing().len(), 1, "{}", again.printed.stdout);
}

#[test]
fn damaged_hits_are_named_and_made_again() {
    let work_folder = work_folder_with_two_tones();
    work_folder.ok(&format!("search {SEARCH} -o found --only multibeam"));
    let before = work_folder.read("found/candidates.json");
    let victim = &hits_in(&work_folder, "found")[0];
    let mut bytes = std::fs::read(victim).unwrap();
    bytes[40] ^= 1;
    std::fs::write(victim, bytes).unwrap();
    let again = Found::by(&work_folder, &format!("{SEARCH} --only multibeam")).printed;
    assert_has(&again.stderr, &[&victim.file_name().unwrap().to_string_lossy(), "damaged"]);
    assert_has(&again.stdout, &["Searching 1 piece"]);
    assert_eq!(work_folder.read("found/candidates.json"), before);
}

#[test]
fn a_different_search_is_kept_out_of_a_folder_in_use() {
    let work_folder = work_folder_with_two_tones();
    let first = begin(&work_folder, "found", "");
    let second = work_folder.exits(2, &format!("search {SEARCH} -o found --mask 1M:2M"));
    kill(first);
    assert_has(&second.stderr, &["a different search is running"]);
}

/// The stored search was cut off after the first of its two units, which holds the only tone.
#[test]
fn a_folder_of_version_1_resumes() {
    let work_folder = WorkFolder::new();
    copy_in(&work_folder, "tests/recordings/data/version-1", "found");
    let search = "found/sky.cs8 --sample-rate 10k --center-frequency 1420M --only multibeam";
    let found = Found::by(&work_folder, search);
    assert_has(&found.printed.stdout, &["Resuming: 1 of 2 pieces", "Searching 1 piece"]);
    assert_has(&found.printed.stderr, &["1 unit came from the older method"]);
    found.has_just(&[tone(1234.0, 0.0, 100.0)], 1.0, 1.0);
    assert_eq!(
        (&found.json["format_version"], &found.json["older_pieces"]),
        (&1.into(), &1.into())
    );

    let journal = format!("found/progress/{}", work_folder.list("found/progress")[0]);
    let newer =
        work_folder.read(&journal).replace(r#""format_version":1"#, r#""format_version":2"#);
    work_folder.put(&journal, &newer);
    assert_has(
        &work_folder.exits(2, &format!("search {search} -o found")).stderr,
        &["newer waterhole"],
    );
    assert_eq!(work_folder.read(&journal), newer);
}

/// The hits are those of a cadence of generated noise, with its probes. A tone from the sky passes a carrier.
#[test]
fn a_folder_of_version_3_merges_to_the_events_that_it_was_stored_with() {
    let work_folder = WorkFolder::new();
    copy_in(&work_folder, "tests/recordings/data/version-3", "stored");
    assert_eq!(work_folder.ok("merge stored -o found").stderr, "");
    let [found, stored] =
        ["found/events.csv", "stored/events.csv"].map(|path| work_folder.read(path));
    assert_eq!(found.lines().count(), stored.lines().count());
    // Newer columns follow those that were stored.
    for (found, stored) in found.lines().zip(stored.lines()) {
        assert!(found.starts_with(&format!("{stored},")), "{found}");
    }
    assert!(work_folder.read("found/events.csv").contains("\n1,clean,"));
}

/// The hits are those of the sample recording, out to 0.3 Hz/s.
#[test]
fn a_folder_of_version_2_merges_to_the_list_that_it_was_stored_with() {
    let work_folder = WorkFolder::new();
    copy_in(&work_folder, "tests/recordings/data/version-2", "stored");
    assert_eq!(work_folder.ok("merge stored -o found").stderr, "");
    let lines = |path| Vec::from_iter(work_folder.read(path).lines().map(String::from));
    // The second was stored with the kind, power and place of a spike that is weaker than its track.
    let mut stored = lines("stored/candidates.csv");
    stored[2] = stored[2].replacen("spike", "track", 1).replace("51.524", "5.227");
    stored[2] = stored[2].replace("6.557,1420007500.725,0.0763", "6.547,1420007501.380,4.8828");
    // The third was stored as steady, but its drift is too uncertain to have been measured.
    stored[3] = stored[3].replace("zero_drift", "");
    // Newer columns follow those that were stored.
    for (found, stored) in lines("found/candidates.csv").iter().zip(&stored) {
        assert!(found.starts_with(&format!("{stored},")), "{found}\n{stored}");
    }
    assert_eq!(lines("found/candidates.csv").len(), 1 + 4);
}
