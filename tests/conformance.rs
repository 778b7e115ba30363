//! Every case gives the stock app's result, and the same bytes on every backend.

mod common;

use std::path::{Path, PathBuf};

use waterhole::{
    Analyser, BackendKind, Comparison, ErrorKind, Options, ResultFile, Verdict, WorkUnit,
};

fn analyser(backend: BackendKind) -> waterhole::Result<Analyser> {
    let mut options = Options::default();
    options.backend = backend;
    Analyser::new(&options)
}

fn units_in(folder: &Path, expected: usize) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let units: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "wu")).collect();
    assert_eq!(units.len(), expected, "units in {}", folder.display());
    units
}

/// The header's lines, less the four that only later revisions of the stock app print.
fn header_lines(result: &str) -> Vec<&str> {
    let later = |line: &&str| {
        ["<glat>", "<glon>", "<galt>", "<polarization>"].iter().any(|tag| line.contains(tag))
    };
    result
        .lines()
        .take_while(|line| *line != "</workunit_header>")
        .filter(|line| !later(line))
        .collect()
}

fn assert_matches_stock(ours: &str, stock_path: &Path) {
    let (name, stock) = (stock_path.display(), std::fs::read_to_string(stock_path).unwrap());
    assert_eq!(header_lines(ours), header_lines(&stock), "{name}");
    assert_eq!(ours.ends_with("</result>"), stock.ends_with("</result>"), "{name}");

    let [ours, stock] = [ours, &stock].map(|text| ResultFile::parse(text.as_bytes()).unwrap());
    let comparison = Comparison::new(&ours, &stock);
    assert_eq!(comparison.verdict(), Verdict::StronglySimilar, "{name}\n{comparison}");
    let least_q = if comparison.worst_field() == Some("chisqr") { 99.5 } else { 99.9 };
    assert!(
        comparison.q().unwrap() >= least_q,
        "{name}: {comparison} for {:?}",
        comparison.worst_field()
    );
    let order = |file: &ResultFile| -> Vec<_> {
        let signals = file.entries().iter().map(|entry| (entry.best, &entry.signal));
        signals
            .map(|(best, s)| {
                (best, s.kind(), s.fft_len, s.time_jd, s.frequency_hz, s.drift_hz_per_s)
            })
            .collect()
    };
    assert_eq!(order(&ours), order(&stock), "{name}");
}

/// The GPU backends that `WATERHOLE_TEST_GPU` requires, such as `cuda` or `cuda,opencl`.
fn required_gpus() -> Option<Vec<BackendKind>> {
    let backend = |name| match name {
        "cuda" => BackendKind::Cuda,
        "opencl" => BackendKind::Opencl,
        _ => panic!("WATERHOLE_TEST_GPU names {name:?}, not cuda or opencl"),
    };
    Some(std::env::var("WATERHOLE_TEST_GPU").ok()?.split(',').map(backend).collect())
}

/// Runs each unit on `backends`, and on a CUDA card if there is one. If GPUs are required, it runs
/// on those alone, and fails if one does not open.
fn check(units: &[PathBuf], results: &Path, backends: &[BackendKind]) {
    let required = required_gpus();
    let backends = required.as_deref().unwrap_or(backends);
    let mut analysers: Vec<_> =
        backends.iter().map(|&backend| analyser(backend).unwrap()).collect();
    if required.is_none() {
        match analyser(BackendKind::Cuda) {
            Err(error) if error.kind() == ErrorKind::Unavailable => println!("no GPU: {error}"),
            gpu => analysers.push(gpu.unwrap()),
        }
    }
    for path in units {
        let unit = WorkUnit::open(path).unwrap();
        let files: Vec<_> =
            analysers.iter_mut().map(|on| on.analyse(&unit).unwrap().to_result(&unit)).collect();
        assert_matches_stock(
            &files[0],
            &results.join(path.with_extension("result.sah").file_name().unwrap()),
        );
        for (file, analyser) in files.iter().zip(&analysers) {
            assert!(
                *file == files[0],
                "{}: {analyser} differs from {}",
                path.display(),
                analysers[0]
            );
        }
    }
}

fn check_third_party(set: &str, count: usize, backends: &[BackendKind]) {
    if let Some(folder) = common::third_party(&format!("workunits/{set}")) {
        check(&units_in(&folder, count), &folder, backends);
    }
}

#[test]
fn synthetic_units_give_the_stock_results() {
    let units = units_in(&common::repo("wu-samples"), 3);
    check(&units, &common::repo("validation"), &[BackendKind::Reference, BackendKind::Cpu]);
}

#[test]
fn quick_real_units_give_the_stock_results() {
    check_third_party("quick", 15, &[BackendKind::Reference, BackendKind::Cpu]);
}

#[test]
#[ignore = "takes a minute of processor time"]
fn short_real_units_give_the_official_results() {
    check_third_party("short", 4, &[BackendKind::Cpu]);
}

#[test]
#[ignore = "takes half an hour of processor time"]
fn full_real_units_give_the_official_results() {
    check_third_party("full", 7, &[BackendKind::Cpu]);
}
