//! Campaigns: scans with shuffled names are sorted, searched, and held against each other.

use serde_json::{Value, json};

use crate::found::number;
use crate::real_noise::{Line, Product};
use crate::recorders::sigproc;
use crate::sky::CENTER_HZ;
use crate::work_folder::{WorkFolder, assert_has, column};

const PITCH_S: f64 = 318.0;
const CHANNEL_HZ: f64 = 2.794;
const CHANNELS: usize = 8192;
const FLAGS: &str = "--max-drift 0.5 -o found";

/// Writes the scans of one visit to the star of a number, from so many seconds after the campaign's start.
/// A is the star, `-` is a scan that was lost, and the other letters are off positions near the star.
fn visit(work_folder: &WorkFolder, star: usize, start_s: f64, sources: &str, on: &[Line]) {
    let header = |source: u8| {
        let position = [2e4 * (star + 1) as f64, 1e4 * f64::from(10 + source - b'A')];
        (format!("St{star}{}", source as char), position)
    };
    visit_with(work_folder, star, start_s, sources, on, header);
}

/// `header` gives a source's name of four letters, and its packed position.
fn visit_with(
    work_folder: &WorkFolder,
    star: usize,
    start_s: f64,
    sources: &str,
    on: &[Line],
    header: impl Fn(u8) -> (String, [f64; 2]),
) {
    for (scan, source) in sources.bytes().enumerate().filter(|&(_, source)| source != b'-') {
        let since_s = PITCH_S * scan as f64;
        let seed = (start_s + since_s) as u64 + star as u64;
        let moved = |&Line(channel, drift, strength)| {
            Line(channel - drift * since_s / CHANNEL_HZ, drift, strength)
        };
        let lines =
            on.iter().filter(|_| source == b'A').map(moved).chain([Line(7500.0, 0.0, 30.0)]);
        let cells = Product::noise(seed, 16, CHANNELS, CHANNEL_HZ, 18.25)
            .with(&Vec::from_iter(lines))
            .cells;
        let counts = [("nchans", CHANNELS as i32), ("nbits", 32), ("nifs", 1), ("telescope_id", 6)];
        let (name, [ra, dec]) = header(source);
        let reals = [
            ("tsamp", 18.25),
            ("foff", -CHANNEL_HZ / 1e6),
            ("tstart", 61_041.5 + (start_s + since_s) / 86_400.0),
            ("src_raj", ra),
            ("src_dej", dec),
        ];
        let file =
            sigproc(&counts, &reals, &Vec::from_iter(cells.into_iter().flat_map(f32::to_le_bytes)));
        // The header's source is Vega, which is as long as this name.
        let place = file.windows(4).position(|bytes| bytes == b"Vega").unwrap();
        std::fs::create_dir_all(work_folder.path("scans")).unwrap();
        let shuffled = format!("scans/{:05}.fil", seed * 7919 % 99_991);
        work_folder.put(&shuffled, [&file[..place], name.as_bytes(), &file[place + 4..]].concat());
    }
}

fn summary(work_folder: &WorkFolder) -> Value {
    serde_json::from_str(&work_folder.read("found/campaign.json")).unwrap()
}

fn unflagged(summary: &Value) -> Vec<&Value> {
    summary["events"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| event["flags"] == json!([]))
        .collect()
}

#[test]
fn of_a_nights_scans_only_the_signals_from_the_sky_are_left() {
    let work_folder = WorkFolder::new();
    let (sky, alike) = ([Line(1500.0, 0.2, 8.0), Line(3000.0, -0.1, 5.0)], Line(5000.0, 0.3, 9.0));
    let nights = [
        ("ABACAD", vec![sky[0]]),
        ("BACADA", vec![alike]),
        ("ABA-AD", vec![sky[1]]),
        ("ABABAB", vec![alike]),
    ];
    for (star, (sources, on)) in nights.iter().enumerate() {
        visit(&work_folder, star, 6.0 * PITCH_S * star as f64, sources, on);
    }
    visit(&work_folder, 5, 4e4, "A", &[]);
    work_folder.put("scans/notes.txt", "clouds at two");
    work_folder.put("stars.csv", "name,distance_pc\nSt1A,10\nSt3A,50\nSt0A,5\n");
    assert_has(
        &work_folder.ok(&format!("campaign scans {FLAGS} --dry-run")).stdout,
        &["St1A, in 6 scans", "St2A, in 5 scans"],
    );
    assert!(!work_folder.path("found").exists());

    let limits = "--sefd 10 --targets stars.csv";
    work_folder.ok(&format!("campaign scans {FLAGS} {limits} --shard 1/2"));
    let printed = work_folder.ok(&format!("campaign scans {FLAGS} {limits}")).stdout;
    assert_eq!(printed.matches("searched 0 pieces").count(), 2, "{printed}");
    let all = summary(&work_folder);
    assert_eq!(column(&all["cadences"], "target"), json!(["St0A", "St1A", "St2A", "St3A", "St5A"]));
    assert_eq!(column(&all["left_out"], "file").to_string().matches("notes.txt").count(), 1);
    let found = Vec::from_iter(
        unflagged(&all).iter().map(|e| json!([e["rank"], e["target"], e["verdict"]])),
    );
    assert_eq!(found, [json!([1, "St0A", "clean"]), json!([2, "St2A", "clean"])], "{printed}");
    let alikes =
        all["events"].as_array().unwrap().iter().filter(|e| e["flags"] == json!(["other_target"]));
    let pairs = Vec::from_iter(alikes.map(|e| [&e["target"], &e["twin"]["target"]]));
    assert!(pairs.len() == 2 && pairs[0] == [pairs[1][1], pairs[1][0]], "{pairs:?}");

    let farthest = &all["cadences"][3];
    let eirp_w = 1.1965e8 * number(farthest, "faintest_strength") * 10.0 * 2500.0;
    assert!((number(farthest, "eirp_w") / eirp_w - 1.0).abs() < 1e-3, "{farthest}");
    assert_eq!(
        (&all["transmitters"]["stars"], &all["transmitters"]["eirp_w"]),
        (&json!(2), &farthest["eirp_w"])
    );
    let carrier_khz = ((CENTER_HZ - 7500.0 * CHANNEL_HZ) / 1e3).floor();
    assert_has(
        &work_folder.read("found/crowded.txt"),
        &[&format!("\n{carrier_khz}000:{}000\n", carrier_khz + 1.0)],
    );
    assert_has(
        &work_folder.read("found/report.html"),
        &["2 events deserve a second look", "Off, ", "href=\"./cadences/St3A"],
    );

    // A band that is masked rules nothing out.
    let one = &all["cadences"][4]["scans"][0].as_str().unwrap();
    work_folder.ok(&format!(
        "campaign scans/{one}.fil --max-drift 0.5 -o masked --sefd 10 --mask 1419M:1421M"
    ));
    let masked: Value = serde_json::from_str(&work_folder.read("masked/campaign.json")).unwrap();
    assert_eq!(
        (&masked["cadences"][0]["usable_share"], &masked["cadences"][0]["flux_w_per_m2"]),
        (&json!(0.0), &json!(null))
    );

    // The hits alone give the same events, and a file that the user has changed is not replaced.
    std::fs::remove_dir_all(work_folder.path("scans")).unwrap();
    work_folder.ok("campaign -o found");
    assert_eq!(summary(&work_folder)["events"], all["events"]);
    work_folder.put("found/targets.csv", "mine");
    assert_has(&work_folder.exits(2, "campaign -o found").stderr, &["targets.csv: it exists"]);
}

#[test]
fn a_line_that_keeps_its_barycentric_frequency_is_joined_across_visits_and_leads() {
    let work_folder = WorkFolder::new();
    let (faint, bright) = (Line(1500.0, -0.1, 4.0), Line(6000.0, 0.3, 20.0));
    visit(&work_folder, 0, 0.0, "ABAC", &[faint, bright]);
    work_folder.ok(&format!("campaign scans {FLAGS}"));
    assert!(
        (number(unflagged(&summary(&work_folder))[0], "drift_hz_per_s") - bright.1).abs() < 0.01
    );

    // Four sidereal days later the Earth recedes from this star 672 m/s faster, by astropy.
    visit(
        &work_folder,
        0,
        4.0 * 86_164.09,
        "ABAC",
        &[Line(faint.0 + 3183.0 / CHANNEL_HZ, faint.1, faint.2)],
    );
    assert_eq!(
        work_folder
            .ok(&format!("campaign scans {FLAGS}"))
            .stdout
            .matches("searched 0 pieces")
            .count(),
        1
    );
    let all = summary(&work_folder);
    let visits = Vec::from_iter(
        unflagged(&all).iter().map(|event| event["visits"].as_array().unwrap().len()),
    );
    assert_eq!(visits, [1, 0], "{}", all["events"]);

    // In the first scan, an event's candidate has the same line as the event.
    let best = unflagged(&all)[0];
    let list =
        work_folder.read(format!("found/{}/candidates.json", best["folder"].as_str().unwrap()));
    let list: Value = serde_json::from_str(&list).unwrap();
    let candidate =
        &list["candidates"][best["scans"][0]["candidate"].as_u64().unwrap() as usize - 1];
    let apart = |field| (number(candidate, field) - number(best, field)).abs();
    assert!(
        apart("barycentric_frequency_hz") < 5.0 && apart("barycentric_drift_hz_per_s") < 0.02,
        "{candidate}"
    );
    assert!((number(best, "barycentric_frequency_hz") - number(best, "frequency_hz")).abs() > 1e4);
}

#[test]
fn a_signal_in_one_beam_is_told_from_one_in_all_and_planted_lines_set_the_limit() {
    let work_folder = WorkFolder::new();
    let everywhere = Line(5000.0, 0.2, 8.0);
    visit(&work_folder, 0, 0.0, "A", &[Line(2000.0, 0.1, 40.0), everywhere]);
    visit(&work_folder, 1, 0.0, "A", &[Line(2000.0, 0.1, 4.0), everywhere]);
    work_folder.ok(&format!("campaign scans {FLAGS}"));
    let all = summary(&work_folder);
    let [own] = unflagged(&all)[..] else { panic!("{}", all["events"]) };
    assert!(own["target"] == "St0A" && (number(own, "drift_hz_per_s") - 0.1).abs() < 0.02, "{own}");

    let work_folder = WorkFolder::new();
    visit(&work_folder, 0, 0.0, "ABAC", &[]);
    work_folder.ok(&format!(
        "campaign scans {FLAGS} --inject --inject-strengths 0.05,3 --inject-drifts 0.1"
    ));
    let all = summary(&work_folder);
    assert_eq!(column(&all["completeness"], "recovered"), json!([0, 4]));
    assert!(all["cadences"][0]["faintest_strength"] == 3.0 && all["events"] == json!([]), "{all}");
}

#[test]
fn a_lone_scans_completeness_is_that_of_its_candidates() {
    let work_folder = WorkFolder::new();
    visit(&work_folder, 0, 0.0, "A", &[]);
    work_folder.ok(&format!(
        "campaign scans {FLAGS} --inject --inject-strengths 0.05,3 --inject-drifts 0.1"
    ));
    assert_eq!(column(&summary(&work_folder)["completeness"], "recovered"), json!([0, 4]));
}

#[test]
fn a_scan_counts_once_when_later_files_regroup_it() {
    let (work_folder, sky) = (WorkFolder::new(), [Line(1500.0, 0.2, 8.0)]);
    visit(&work_folder, 0, 0.0, "-BA", &sky);
    work_folder.ok(&format!("campaign scans {FLAGS}"));
    assert_eq!(summary(&work_folder)["cadences"].as_array().unwrap().len(), 2);
    visit(&work_folder, 0, 0.0, "A--CA", &sky);
    work_folder.ok(&format!("campaign scans {FLAGS}"));
    let all = summary(&work_folder);
    assert_eq!(column(&all["cadences"], "target"), json!(["St0A"]));
    assert_eq!(column(&all["events"], "verdict"), json!(["clean"]));
}

#[test]
fn names_tell_the_targets_where_every_header_has_one_position_and_their_spelling_does_not_count() {
    let (work_folder, alike) = (WorkFolder::new(), [Line(5000.0, 0.3, 9.0)]);
    for (star, name) in ["St 1", "st_1", "St 2"].into_iter().enumerate() {
        let header = |source| {
            (
                if source == b'A' { name.into() } else { format!("Of{star}{}", source as char) },
                [12e4, 30e4],
            )
        };
        let lines = [Line(1000.0 + 1500.0 * star as f64, -0.1, 8.0), alike[0]];
        visit_with(&work_folder, star, 4e4 * star as f64, "ABAC", &lines, header);
    }
    let printed = work_folder.ok(&format!("campaign scans {FLAGS}")).stdout;
    assert_has(&printed, &["12 scans toward 2 targets"]);
    let all = summary(&work_folder);
    let drifts = Vec::from_iter(
        unflagged(&all).iter().map(|event| number(event, "drift_hz_per_s").signum()),
    );
    assert_eq!(drifts, [-1.0; 3], "{printed}");
    assert!(unflagged(&all).iter().all(|event| event["barycentric_frequency_hz"].is_null()));
}
