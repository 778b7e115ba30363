//! What the fuzzers in `.ci/fuzz/` and the property tests put their input through. Not part of the API.
//!
//! Each function gives the input to a reader. Whatever is accepted goes on to the code that trusts
//! it, and must keep that code's promises. Each tells whether the input was accepted.

mod recording;
mod survey;

use std::num::NonZeroUsize;
use std::sync::LazyLock;

pub use recording::recording;
pub use survey::{hits, piece, small_hits, small_labels};

use crate::boinc::app::InitData;
use crate::campaign::Distances;
use crate::cli::masks;
use crate::multibeam::analyser::{Analyser, BackendKind, Options};
use crate::multibeam::engine::{Checkpoint, Progress, Tally};
use crate::multibeam::exact::Job;
use crate::multibeam::plan::Plan;
use crate::multibeam::synth::Recipe;
use crate::sah::result::{ResultFile, SignalTable};
use crate::sah::validate::{Comparison, Verdict};
use crate::sah::workunit::WorkUnit;
use crate::sky::Pulsar;
use crate::{files, report};

/// A unit that takes milliseconds to search, and has signals of every kind.
pub const SMALL_RECIPE: &str = include_str!("../multibeam/synth/small-recipe.json");

/// A GPU task's `init_data.xml`, cut down to the fields that are read and one nested block.
pub const INIT_DATA: &str = "<app_init_data>
<project_preferences><ncpus>8</ncpus></project_preferences>
<project_dir>/var/lib/boinc/projects/a&amp;b</project_dir>
<comm_obj_name>boinc_0</comm_obj_name>
<client_pid>4242</client_pid>
<shm_key>-1</shm_key>
<wu_cpu_time>12.5</wu_cpu_time>
<checkpoint_period>60</checkpoint_period>
<fraction_done_start>0</fraction_done_start>
<fraction_done_end>1</fraction_done_end>
<gpu_type>NVIDIA</gpu_type>
<gpu_device_num>0</gpu_device_num>
<ncpus>0.1</ncpus>
</app_init_data>
";

/// A pulsar's ephemeris, a list of bands and a table of targets.
pub const LISTS: [&str; 3] = [
    "PSRJ J0332+5434\nRAJ 03:32:59.4 1 0.1\nDECJ +54:34:43\nPMRA 17\nF0 1.3995\nF1 -4D-15\nPEPOCH 46473\nDM 26.76\nUNITS TCB\n",
    "low,high\n1575M:1576M # GPS\n\"1e3\",2500\n",
    "name,distance_pc\n\"HIP 1\",3.5\nB,\n",
];

/// Larger searches are planned, and not run.
const MOST_COST: f64 = 3e6;

static SMALL_UNIT: LazyLock<(WorkUnit, Job)> = LazyLock::new(|| {
    let unit = WorkUnit::parse(&small_unit()).expect("the small unit is valid");
    let job = Job::new(&unit).expect("the small unit can be searched");
    (unit, job)
});

/// The file made from [`SMALL_RECIPE`].
pub fn small_unit() -> Vec<u8> {
    let file = Recipe::parse(SMALL_RECIPE.as_bytes()).and_then(|recipe| recipe.to_file());
    file.expect("the small recipe is valid").into_bytes()
}

/// The small unit's result.
pub fn small_result() -> String {
    search(&SMALL_UNIT.0, &SMALL_UNIT.1, BackendKind::Cpu)
}

/// A checkpoint of the small unit, with its signals found and its last pair still to search.
pub fn small_checkpoint() -> Vec<u8> {
    let (unit, job) = &*SMALL_UNIT;
    let mut progress = finish(job, BackendKind::Cpu, Progress::new(Tally::default()));
    progress.next_pair -= 1;
    let path = tempfile::NamedTempFile::new().expect("a temporary file").into_temp_path();
    Checkpoint::new(&path, unit).save(&progress).expect("room for a checkpoint");
    std::fs::read(path).expect("the file that was just written")
}

/// A unit that is accepted gives one result on both host backends, which reads back as finished
/// and can be drawn.
pub fn work_unit(bytes: &[u8]) -> bool {
    let Ok(unit) = WorkUnit::parse(bytes) else { return false };
    let Ok(plan) = Plan::new(unit.header()) else { return false };
    if plan.cost_before(plan.pairs.len()) <= MOST_COST {
        let Ok(job) = Job::new(&unit) else { return false };
        let file = search(&unit, &job, BackendKind::Cpu);
        assert!(file == search(&unit, &job, BackendKind::Reference), "the backends differ");
        let result = read_back(&file);
        assert!(result.is_finished_for(&unit));
        report::of_result(&result, Some(&unit)).expect("a result belongs to its unit");
    }
    true
}

/// A result that is accepted matches itself, and can be explained, exported and drawn.
pub fn result(bytes: &[u8]) -> bool {
    static OTHER: LazyLock<ResultFile> = LazyLock::new(|| read_back(&small_result()));
    let Ok(result) = ResultFile::parse(bytes) else { return false };
    assert_eq!(Comparison::new(&result, &result).verdict(), Verdict::StronglySimilar);
    let comparison = Comparison::new(&result, &OTHER);
    let reasons: String = comparison.mismatches().iter().map(ToString::to_string).collect();
    assert_eq!(reasons.is_empty(), comparison.to_string().contains("Strongly similar"));
    SignalTable::new(std::io::sink()).add("", &result).expect("a sink takes anything");
    for page in
        [None, Some(&SMALL_UNIT.0)].map(|unit| report::of_result(&result, unit)).iter().flatten()
    {
        assert_eq!(page.matches("<script").count(), 1);
    }
    true
}

/// The small unit can be finished from any checkpoint that is accepted. The checksum is mended
/// first, since no fuzzer would guess it.
pub fn checkpoint(bytes: &[u8]) -> bool {
    let (unit, job) = &*SMALL_UNIT;
    let text = String::from_utf8_lossy(bytes);
    let mended = text.split_once('\n').and_then(|(stamp, body)| {
        let checksum = crc32fast::hash(body.as_bytes());
        Some(format!("{} {checksum:08x}\n{body}", stamp.rsplit_once(' ')?.0))
    });
    let file = mended.as_ref().map_or(bytes, String::as_bytes);
    let Ok(progress) = Checkpoint::new("", unit).parse(file) else { return false };
    assert!(
        finish(job, BackendKind::Cpu, progress)
            .collector
            .analysis(job)
            .to_result(unit)
            .starts_with("<result>")
    );
    true
}

/// A recipe that is accepted gives a unit that can be read.
pub fn recipe(bytes: &[u8]) -> bool {
    let recipe = Recipe::parse(bytes).ok().filter(|recipe| recipe.samples <= 1 << 14);
    let Some(Ok(file)) = recipe.map(|recipe| recipe.to_file()) else { return false };
    WorkUnit::parse(file.as_bytes()).expect("a synthetic unit is valid");
    true
}

/// Whatever a client writes, the task gets numbers that it can use.
pub fn init_data(bytes: &[u8]) -> bool {
    let Some(data) = InitData::parse(bytes) else { return false };
    assert!(data.client_pid.is_none_or(|pid| pid > 0));
    let numbers = [data.earlier_cpu_s, data.fractions.start, data.fractions.end];
    assert!(numbers.iter().all(|number| (0.0..f64::INFINITY).contains(number)));
    true
}

/// The text goes to each reader of a user's lists. An ephemeris that is accepted gives a phase, and bands are in order.
pub fn list(bytes: &[u8]) -> bool {
    let text = files::text(bytes);
    let pulsar = Pulsar::parse(&text);
    assert!(pulsar.iter().all(|pulsar| pulsar.turns_at_barycentre([60_000.0, 0.0]).is_finite()));
    let bands_hz = masks::parse(&text);
    assert!(bands_hz.iter().flatten().all(|band_hz| band_hz.low <= band_hz.high));
    pulsar.is_ok() | bands_hz.is_ok() | Distances::parse(&text).is_ok()
}

fn finish(job: &Job, backend: BackendKind, mut progress: Progress<Tally>) -> Progress<Tally> {
    let options = Options { backend, threads: Some(NonZeroUsize::MIN), ..Options::default() };
    let mut analyser = Analyser::new(&options).expect("the processor is always there");
    analyser.run(job, &mut progress, &()).expect("a planned search runs to its end");
    progress
}

fn search(unit: &WorkUnit, job: &Job, backend: BackendKind) -> String {
    finish(job, backend, Progress::new(Tally::default())).collector.analysis(job).to_result(unit)
}

fn read_back(file: &str) -> ResultFile {
    ResultFile::parse(file.as_bytes()).expect("our own result can be read")
}
