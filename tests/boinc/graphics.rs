//! The live page of a running task, and the sentence in its log.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use crate::client::Client;
use crate::common::repo;
use crate::root::Root;
use crate::slot::Slot;
use crate::support::{DRIFT_SCAN, assert_has, inside, read};
use crate::survey::{PULSES, root_with_pulse, root_with_recording};

/// The host and the port in a task's URL.
fn address(url: &str) -> &str {
    let address = url.strip_prefix("http://").unwrap().trim_end_matches('/');
    assert!(address.starts_with("127.0.0.1:"), "{url}");
    address
}

fn ask(url: &str, request: &str) -> String {
    let mut stream = TcpStream::connect(address(url)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

fn page(url: &str) -> String {
    let reply = ask(url, &format!("GET / HTTP/1.1\r\nHost: {}\r\n\r\n", address(url)));
    assert!(reply.starts_with("HTTP/1.1 200 OK\r\n"), "{reply}");
    assert_has(&reply, "<image class=\"full\"");
    reply
}

#[test]
fn the_real_client_gives_the_address_of_a_page_that_leaves_the_result_as_it_is() {
    let Some(client) = Client::in_mid_task(|_| {}) else { return };
    client.order("suspend");
    let page = page(&client.graphics_url());
    for part in ["Your computer is searching", "% searched", "<progress", "× its threshold"] {
        assert_has(&page, part);
    }
    assert!(!page.contains("secret"));
    client.order("resume");
    assert_has(client.succeeds(), "and triplets, and found ");
}

#[test]
fn the_page_is_for_this_computer_alone_and_an_idle_connection_stalls_nothing() {
    let slot = Slot::of_client(&DRIFT_SCAN.unit, "");
    let (mut app, url) = slot.start_paused();
    let mut unfinished = TcpStream::connect(address(&url)).unwrap();
    unfinished.write_all(b"GET / HT").unwrap();

    let ours = format!("Host: {}\r\n", address(&url));
    let by_name = ours.replace("127.0.0.1", "localhost");
    for (line, host, status) in [
        ("GET / HTTP/1.1", &*by_name, 200),
        ("GET / HTTP/1.1", &ours.replace("127.0.0.1", "example.org"), 403),
        ("GET / HTTP/1.1", &(ours.clone() + "Host: example.org\r\n"), 403),
        ("GET / HTTP/1.0", "", 403),
        ("POST / HTTP/1.1", &ours, 405),
        ("GET /init_data.xml HTTP/1.1", &ours, 404),
        ("GET /../stderr.txt HTTP/1.1", &ours, 404),
        ("hello", &ours, 400),
    ] {
        let reply = ask(&url, &format!("{line}\r\n{host}\r\n"));
        assert!(reply.starts_with(&format!("HTTP/1.1 {status} ")), "{line} {host}: {reply}");
        assert_eq!(reply.contains("<main>"), status == 200);
    }
    assert_has(&page(&url), "paused by BOINC");

    // The kernel lists a socket that listens on 127.0.0.1 alone as 0100007F.
    let port: u16 = address(&url).split_once(':').unwrap().1.parse().unwrap();
    assert_has(&read("/proc/net/tcp"), &format!(" 0100007F:{port:04X} 00000000:0000 0A "));

    slot.order("<resume/>");
    assert!(app.wait().success());
    assert_eq!(slot.read("project/out"), DRIFT_SCAN.result);
}

/// Searches a root's only job unwatched. Then it searches one piece again while its page is open, which
/// must give the same bytes. Gives that page and the log.
fn watch_the_job(root: &Root) -> (String, String) {
    let [job] = &root.jobs()[..] else { panic!("{:?}", root.jobs()) };
    let slot = Slot::of_client(fs::read(root.staged(job).unwrap()).unwrap(), "");
    assert_eq!(slot.run("").code, Some(0), "{}", slot.log());
    let unwatched = fs::read(slot.path("project/out")).unwrap();
    let sentence =
        slot.log().lines().find(|line| line.starts_with("Searched ")).unwrap().to_owned();

    let passes = slot.path("finished_pieces/hits").read_dir().unwrap().flatten();
    let hits = passes.flat_map(|pass| pass.path().read_dir().unwrap().flatten());
    let emptiest = hits.min_by_key(|file| file.metadata().unwrap().len()).unwrap();
    fs::remove_file(emptiest.path()).unwrap();
    fs::remove_file(slot.path("project/out")).unwrap();
    let (mut app, url) = slot.start_paused();
    let page = page(&url);
    slot.order("<resume/>");
    assert!(app.wait().success());
    assert!(fs::read(slot.path("project/out")).unwrap() == unwatched);
    assert_eq!(slot.log().matches(", and found ").count(), 2);
    (page, sentence)
}

#[test]
fn a_search_for_tones_shows_its_target_as_text_and_its_best_tone() {
    let root = root_with_recording();
    fs::rename(root.path("sky.cs8"), root.path("<b>HIP_7.cs8")).unwrap();
    let flags = "--sample-rate 20k --center-frequency 1420M --max-drift 0.5 --only tracks";
    assert_eq!(root.boinc(&format!("survey <b>HIP_7.cs8 {flags} -o found --once")).code, Some(0));
    assert!(
        root.jobs()[0].starts_with("waterhole-survey-b-HIP-7-1420.000MHz-"),
        "{:?}",
        root.jobs()
    );

    let (page, sentence) = watch_the_job(&root);
    assert_eq!(inside(&page, "h1"), Some("Listening to &lt;b&gt;HIP_7 at 1420.000 MHz"));
    for part in ["found 2 tones", "more than noise gives", "1. Track", "with its drift taken out"] {
        assert_has(&page, part);
    }
    assert_has(&sentence, " s of [b]HIP_7 at 1419.99 to 1420.01 MHz for faint tones that drift by");
    assert_has(&sentence, "and found 2 tones. The best is the tone at ");
}

#[test]
fn a_carrier_that_is_found_many_times_has_one_card() {
    let root = Root::packaged();
    let sample = "sky_1420MHz_20ksps.cu8";
    fs::copy(repo("wu-samples").join(sample), root.path(sample)).unwrap();
    assert_eq!(
        root.boinc(&format!("survey {sample} --max-drift 0.3 -o found --once")).code,
        Some(0)
    );
    let (page, sentence) = watch_the_job(&root);
    assert_has(&sentence, " spikes");
    assert_eq!(page.matches(" s and 1419.994 MHz").count(), 1, "{sentence}");
    assert!(page.matches("<article").count() >= 3);
}

#[test]
fn a_search_for_pulses_shows_its_pulse_and_says_who_folds() {
    let root = root_with_pulse();
    let fed = root.boinc(&format!("{PULSES} --period 0.005:0.01 -o found --once"));
    assert_eq!(fed.code, Some(0), "{fed:?}");
    let (page, sentence) = watch_the_job(&root);
    assert_has(&page, "1. Dispersed pulse");
    assert_has(&sentence, "for dispersed pulses at DMs of 0 to 20, and found 1 single pulse");
    assert_has(&sentence, "the project folds");
}
