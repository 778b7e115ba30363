//! The report in headless Chromium.

use std::process::Command;

use serde_json::{Value, json};

use crate::common;
use crate::work_folder::{WorkFolder, small_unit, with_field};

/// What `browser.js` saw, or `None` if there is no browser.
fn probe(work_folder: &WorkFolder, page: &str, dark: bool) -> Option<Value> {
    let script = include_str!("browser.js");
    work_folder.put("probed.html", format!("{}<script>{script}</script>", work_folder.read(page)));
    work_folder.put("frame.html", include_str!("browser.html"));
    let mut browser =
        Command::new(std::env::var_os("WATERHOLE_CHROMIUM").unwrap_or("chromium".into()));
    browser
        .args(["--headless", "--disable-gpu", "--no-first-run", "--disable-quic", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(["--dump-dom", "--virtual-time-budget=10000"])
        .arg(format!("--blink-settings=preferredColorScheme={}", u8::from(!dark)))
        .arg(format!("--user-data-dir={}", work_folder.path("profile").display()))
        .arg(work_folder.path("frame.html"));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&work_folder.path(".").metadata().unwrap()) == 0 {
        browser.arg("--no-sandbox"); // it does not start as root otherwise
    }
    let Ok(output) = browser.output() else {
        common::skip("the report in a browser: install chromium, or set WATERHOLE_CHROMIUM");
        return None;
    };
    let dom = String::from_utf8(output.stdout).unwrap().replace("&lt;", "<").replace("&gt;", ">");
    let seen = dom.find('{').zip(dom.rfind('}')).map(|(start, end)| &dom[start..=end]);
    Some(serde_json::from_str(seen.unwrap_or(&dom)).unwrap_or_else(|_| panic!("no probe in {dom}")))
}

#[test]
fn the_page_fits_a_phone_sorts_and_follows_the_colour_scheme() {
    let name = format!("</title><script>document.title=1</script>{}", "long".repeat(20));
    let work_folder = WorkFolder::new();
    work_folder.put("a.wu", with_field(&small_unit(), "name", &name.replace('<', "&lt;")));
    work_folder.ok("run a.wu");
    work_folder.ok("report a.result.sah --workunit a.wu");

    for (dark, paper) in [(false, "rgb(246, 247, 249)"), (true, "rgb(15, 19, 25)")] {
        let Some(seen) = probe(&work_folder, "a.html", dark) else { return };
        assert_eq!([&seen["title"], &seen["paper"]], [&name, paper]);
        assert_eq!(seen["scrollsSideways"], false);
        assert_eq!([&seen["textsCutOff"], &seen["deadLinks"]], [0, 0]);
        assert_eq!([&seen["textsOverprinted"], &seen["shrunkWaterfalls"]], [0, 0]);
        assert!(seen["smallestText"].as_f64().unwrap() >= 12.0);
        assert_eq!(seen["addresses"], json!([]));
        assert_eq!(seen["images"], json!(vec![true; 1 + 18]));
        let [up, down]: [Vec<f64>; 2] =
            ["up", "down"].map(|way| serde_json::from_value(seen[way].clone()).unwrap());
        assert!(up.len() == 18 && up.is_sorted() && down.iter().rev().eq(&up), "{up:?} {down:?}");
    }
}

#[test]
fn a_searchs_page_narrows_links_both_ways_and_is_within_reach_of_keys_and_fingers() {
    let work_folder = WorkFolder::new();
    let sample = common::repo("wu-samples/sky_1420MHz_20ksps.cu8");
    work_folder.ok(&format!("search {sample:?} -o found --max-drift 0.3 --backend cpu"));
    let Some(seen) = probe(&work_folder, "found/report.html", false) else { return };
    assert_eq!(seen["scrollsSideways"], false);
    for fault in
        ["textsCutOff", "textsOverprinted", "shrunkWaterfalls", "deadLinks", "cardsWithNoWayBack"]
    {
        assert_eq!(seen[fault], 0, "{fault}");
    }
    assert_eq!(seen["firstStopLeadsToTable"], true);
    assert_eq!(seen["markersInTabOrder"], 0);
    assert!(seen["smallestLink"].as_f64().unwrap() >= 24.0);
    assert_eq!(seen["columnsInView"].as_array().unwrap()[..3], ["Rank", "Significance", "Flags"]);
    assert_eq!(seen["sortedTexts"], json!(["-2 s", "0.090 s", "0.39 s", "0.97 s", "10 s"]));

    // The rows, the markers in two plots and the cards that each choice leaves.
    let narrowed = |choice: &str| seen["narrowed"][choice].clone();
    assert_eq!(narrowed("Kind=Pulse"), json!([1, 2, 1]));
    assert_eq!(narrowed("Flags=none"), json!([2, 4, 2]));
    assert_eq!(narrowed("Significance=3"), json!([5, 10, 5]));
    assert_eq!(narrowed("Frequency (Hz)=1420007000"), json!([1, 2, 1]));
}
