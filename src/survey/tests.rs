//! A toy science, which finds the loudest sample of each piece, and what a survey does with it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::listing::{Column, Field, Flag, Listing, Named, Row, Summary, Table};
use super::*;
use crate::compute::device::{BackendKind, Compute, Device, Options};
use crate::compute::gpu::fake::Fake;
use crate::compute::stop::Advanced;
use crate::error::{ErrorKind, Result};
use crate::math::Span;
use crate::math::random::Random;
use crate::recording::{Cover, Data, Layout, Recording, Slot};
use crate::report::html::{Cell, Html};
use crate::report::plot::Symbol;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Toy {
    search: Loudest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Loudest {
    Loudest {},
}

/// The least power over the mean that is listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Threshold {
    least_power: f64,
}

/// The loudest sample of a piece. It is both a piece's findings and a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Click {
    rank: usize,
    time_s: f64,
    power: f64,
}

impl Search for Toy {
    const NAMES: &[&str] = &["loudest"];
    type Scope = Threshold;
    type Findings = Click;

    fn name(&self) -> &'static str {
        "loudest"
    }

    fn title(&self) -> &'static str {
        "Loudest"
    }

    fn method(&self) -> u32 {
        1
    }

    fn is_valid(&self, _: &Slot) -> bool {
        true
    }

    fn cost(&self, slot: &Slot) -> Cost {
        Cost { core_s: 1e-9 * slot.piece_len() as f64, ..Cost::default() }
    }

    fn check(&self, _: &Slot, _: isize, click: &Click) -> Result<()> {
        if click.power >= 1.0 {
            Ok(())
        } else {
            Err(ErrorKind::Input.because("it is under the mean"))
        }
    }

    fn looks_for(&self) -> Aim {
        Aim { signals: "clicks".into(), left_to_merging: None }
    }

    fn sightings(&self, _: &Slot, _: &Click) -> Vec<Sighting> {
        Vec::new()
    }
}

impl Science for Toy {
    type Settings = Threshold;
    type Engine = ();
    type Memo = ();
    type Listing<'a> = Clicks;

    fn lay_out(
        request: &Request<Threshold>,
        recordings: &[Recording],
        scans: Vec<Scan>,
    ) -> Result<Plan<Self>> {
        let mut plan = Plan::new(request.settings.clone(), scans, &request.choices);
        let cover = Cover::Scans { max_drift_hz_per_s: 0.0 };
        for slot in Layout::new(&recordings[0], &request.choices, cover)?.slots {
            plan.passes.push(Pass::new(
                0,
                &plan.scans[0],
                slot,
                Self { search: Loudest::Loudest {} },
            ));
        }
        Ok(plan)
    }

    fn reach(_: &Plan<Self>) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn aim(_: &Plan<Self>) -> String {
        "for clicks".into()
    }

    fn margins(_: &Threshold, _: Span) -> Result<Margins> {
        Ok(Margins { before_s: 0.0, after_s: 0.0, are_searched: true })
    }

    fn start(_: &Compute, _: &[&Self]) -> Result<()> {
        Ok(())
    }

    /// On a GPU it always fails its audit.
    fn search(piece: Piece<Self>, compute: &Compute, (): &(), _: Advanced) -> Result<Click> {
        if let Device::Gpu(_) = compute.device {
            return Err(ErrorKind::Fault.because("its sums were wrong twice in a row"));
        }
        let Data::Voltages(voltages) = &piece.data else { panic!("the toy is given voltages") };
        let powers =
            Vec::from_iter(voltages.polarisations[0].iter().map(|z| f64::from(z.norm_sqr())));
        let (index, peak) = powers.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).unwrap();
        let time_s = piece.rectangle().times_s.low + index as f64 / voltages.rate_hz;
        Ok(Click {
            rank: 0,
            time_s,
            power: peak * powers.len() as f64 / powers.iter().sum::<f64>(),
        })
    }

    fn merge(plan: &Plan<Self>, store: &Store, (): &mut (), _: &dyn Progress) -> Result<Clicks> {
        let (mut coverage, mut candidates) = (Coverage::default(), Vec::new());
        coverage.read(plan, 0..plan.passes.len(), store, |_, hits| candidates.push(hits.findings));
        candidates.retain(|click| click.power >= plan.scope.least_power);
        candidates.sort_by(|a, b| b.power.total_cmp(&a.power));
        candidates.iter_mut().zip(1..).for_each(|(click, rank)| click.rank = rank);
        Ok(Clicks { candidates, coverage })
    }

    fn extract(
        _: &Recording,
        _: f64,
        wanted: &[(serde_json::Value, PathBuf)],
        _: &Path,
    ) -> Result<Vec<Vec<PathBuf>>> {
        Ok(vec![Vec::new(); wanted.len()])
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NoFlag {}

impl Flag for NoFlag {
    fn name(self) -> &'static str {
        match self {}
    }

    fn meaning(self) -> &'static str {
        match self {}
    }
}

impl Row for Click {
    type Flag = NoFlag;
    const RANGED: &str = "Time (s)";
    const TERMS: &[(&str, &str)] = &[];

    fn fields() -> Vec<Field<Self>> {
        vec![
            ("rank", |click| click.rank.to_string()),
            ("time_s", |click| format!("{:.1}", click.time_s)),
        ]
    }

    fn columns() -> Vec<Column<Self>> {
        vec![Column::brief("Time (s)", |click| Cell::Number(click.time_s, 1))]
    }

    fn rank(&self) -> usize {
        self.rank
    }

    fn significance(&self) -> f64 {
        self.power
    }

    fn flags(&self) -> &BTreeSet<NoFlag> {
        const { &BTreeSet::new() }
    }

    fn kind(&self) -> (Symbol, &'static str) {
        (Symbol { name: "spike", title: "Click" }, "One loud sample.")
    }

    fn time_s(&self) -> f64 {
        self.time_s
    }

    fn file_stem(&self) -> String {
        self.time_s.to_string()
    }
}

#[derive(Serialize)]
struct Clicks {
    candidates: Vec<Click>,
    #[serde(skip)]
    coverage: Coverage,
}

impl Listing for Clicks {
    type Search = Toy;
    type Row = Click;

    fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    fn rows(&self) -> &[Click] {
        &self.candidates
    }

    fn summary(&self) -> Summary {
        Summary {
            answer: format!("{} clicks were found.", self.candidates.len()),
            named: Vec::from_iter(
                self.candidates.first().map(|_| Named::candidate(1, "The loudest.".into())),
            ),
            reach: vec![self.coverage.extent("for clicks")],
            ..Summary::default()
        }
    }

    fn card(&self, _: &Click) -> (String, Vec<Html>) {
        ("Click".into(), Vec::new())
    }

    fn pictures(&self, _: &Click) -> Vec<Html> {
        Vec::new()
    }

    fn overview(&self, _: &[&Click]) -> Vec<Html> {
        Vec::new()
    }

    fn tables(&self) -> Vec<Table> {
        Vec::new()
    }
}

/// A request for seven sub-bands of noise, with a click in all of them after one second.
fn request(place: &Path, folder: &str) -> Request<Threshold> {
    let path = place.join("sky_1420MHz_48ksps.cf32");
    let mut random = Random::new(1);
    let samples = (0..150_000).map(|n| random.noise() + if n == 48_000 { 40.0 } else { 0.0 });
    std::fs::write(
        &path,
        Vec::from_iter(samples.flat_map(|z| [z.re, z.im]).flat_map(f32::to_le_bytes)),
    )
    .unwrap();
    Request::new(vec![path], Threshold { least_power: 30.0 }, Folder::new(place.join(folder)))
}

fn machine(backend: BackendKind) -> Machine<Toy> {
    Machine::new(vec![Options { backend, ..Options::default() }]).unwrap()
}

#[test]
fn a_new_science_is_planned_sharded_merged_and_reported() {
    let place = tempfile::tempdir().unwrap();
    let mut machine = machine(BackendKind::Cpu);
    let mut search_shard = |index: usize| {
        let request = Request {
            shard: Shard { index, count: 2 },
            ..request(place.path(), &index.to_string())
        };
        let mut survey = Survey::open(&request, &machine.pool).unwrap();
        machine.search(&mut survey, &()).unwrap();
        survey.folder.clone()
    };
    let shards = [search_shard(0), search_shard(1)];
    let merge = |folders: &[Folder], into: &str| {
        let store = Store::open(folders.iter().cloned()).unwrap();
        merge_folders::<Toy>(&store, &Folder::new(place.path().join(into)), &()).unwrap().verdict
    };

    let half = merge(&shards[..1], "half");
    assert_eq!(
        half.headline,
        "Unfinished: only 3 of 7 pieces searched. So far: 3 clicks were found."
    );
    assert!(half.reach[0].contains(" of 1419.976 to 1419.996571 MHz"), "{:?}", half.reach);
    assert_eq!(merge(&shards, "merged").headline, "7 clicks were found.");

    let mut survey = Survey::open(&request(place.path(), "whole"), &machine.pool).unwrap();
    machine.search(&mut survey, &()).unwrap();
    let read = |folder: &str, name: &str| {
        std::fs::read_to_string(place.path().join(folder).join(name)).unwrap()
    };
    for (name, _) in machine.conclude(&mut survey, &()).unwrap().files {
        assert_eq!(read("whole", &name), read("merged", &name), "{name}");
    }
    assert!(read("whole", "candidates.csv").starts_with("rank,time_s\n1,1.0\n"));
    // What the verdict names has a card, though it has no picture.
    assert!(read("whole", "report.html").contains(r#"<article id="item-1""#));
}

#[test]
fn a_gpu_that_fails_its_audit_is_dropped_and_under_auto_the_cpu_goes_on() {
    let search = |backend, devices: Vec<Device>| {
        let place = tempfile::tempdir().unwrap();
        let mut machine = machine(backend);
        let open =
            |device| Searcher::new(&Compute { device, pool: machine.pool.clone() }, [].iter());
        machine.searchers = devices.into_iter().map(open).collect::<Result<_>>().unwrap();
        machine.opened_for = (Toy::NAMES.iter().copied().collect(), true);
        let mut survey = Survey::open(&request(place.path(), "found"), &machine.pool).unwrap();
        machine
            .search(&mut survey, &())
            .map(|()| survey.remaining.len())
            .map_err(|error| error.kind())
    };
    let card = || Device::Gpu(std::sync::Arc::new(Fake::doomed()));
    assert_eq!(search(BackendKind::Auto, vec![card(), card()]), Ok(0));
    assert_eq!(search(BackendKind::Cuda, vec![card(), Device::Reference]), Ok(0));
    assert_eq!(search(BackendKind::Cuda, vec![card()]), Err(ErrorKind::Fault));
}

#[test]
fn a_piece_comes_back_from_its_file_unchanged_in_few_bytes() {
    let place = tempfile::tempdir().unwrap();
    let pool = Options::default().pool().unwrap();
    let survey = Survey::<Toy>::open(&request(place.path(), "found"), &pool).unwrap();
    let piece = Pieces::new(&survey, &survey.remaining, &pool).next().unwrap().unwrap();
    let mut bytes = piece.to_bytes();
    assert!(Piece::parse(&bytes).unwrap() == piece);
    let bits = 8.0 * bytes.len() as f64 / piece.pass.slot.piece_len() as f64;
    assert!(bits < 13.0, "{bits} bits a sample");
    bytes.pop();
    assert!(Piece::<Toy>::parse(&bytes).is_err());
}
