//! Dividing a survey's pieces into jobs, and sending those as the server's queue empties.

use std::collections::VecDeque;

use super::queue::Queue;
use crate::boinc::bundle::{MOST_PIECES, Manifest};
use crate::error::{ErrorKind, Result};
use crate::survey::{Folder, Pass, PieceIndex, Pieces, Science, Survey};

/// A job ends at about this size, even if it is then shorter than was asked.
const JOB_BYTES: f64 = 500e6;
/// One round stages at most this many jobs, or the bytes of a large one,
/// so that volunteers need not wait for a full queue.
const JOBS_IN_A_ROUND: usize = 100;

/// The jobs that are still to be sent.
pub struct Feeder<'a, S: Science> {
    survey: &'a Survey<S>,
    jobs: VecDeque<&'a [PieceIndex]>,
    /// The pieces of those jobs. One cutter serves them all, so a recording is filtered only once.
    pieces: Pieces<'a, S>,
}

/// An amount of work, and the bytes that carry it.
#[derive(Clone, Copy, Default)]
pub struct Load {
    /// The nominal seconds of one core.
    pub cost_s: f64,
    /// The size of its input.
    pub bytes: f64,
}

impl Load {
    /// About what these pieces of a survey come to.
    pub fn of<S: Science>(survey: &Survey<S>, pieces: &[PieceIndex]) -> Self {
        let passes = || pieces.iter().map(|piece| &survey.plan.passes[piece.pass]);
        Self {
            cost_s: passes().map(|pass| pass.cost().core_s).sum(),
            bytes: passes().map(Pass::file_bytes).sum(),
        }
    }

    /// The megabytes that travel to a volunteer for each minute of a core.
    pub fn megabytes_a_minute(self) -> f64 {
        self.bytes / 1e6 / (self.cost_s / 60.0)
    }

    /// Whether a volunteer with a line of 13 Mbit/s for each core would take longer to fetch it than
    /// to search it. The server sends it at least twice.
    pub fn costs_more_to_send(self) -> bool {
        self.megabytes_a_minute() > 100.0
    }

    fn add(&mut self, other: Self) {
        self.cost_s += other.cost_s;
        self.bytes += other.bytes;
    }
}

impl<'a, S: Science> Feeder<'a, S> {
    /// Divides pieces into jobs that each take at least `job_cost_s`, as far as their size allows.
    pub fn new(
        survey: &'a Survey<S>,
        unsent: &'a [PieceIndex],
        job_cost_s: f64,
        pool: &'a rayon::ThreadPool,
    ) -> Result<Self> {
        if !survey.plan.passes.iter().all(Pass::fits_a_file) {
            let cause =
                "its pieces are too large to travel: choose fewer --channels or --unit-samples";
            return Err(ErrorKind::Input.because(cause));
        }
        let mut jobs = VecDeque::new();
        let mut start = 0;
        let mut load = Load::default();
        for end in 1..=unsent.len() {
            load.add(Load::of(survey, &unsent[end - 1..end]));
            let is_full =
                load.cost_s >= job_cost_s || load.bytes >= JOB_BYTES || end - start == MOST_PIECES;
            if is_full || end == unsent.len() {
                jobs.push_back(&unsent[start..end]);
                start = end;
                load = Load::default();
            }
        }
        Ok(Self { survey, jobs, pieces: Pieces::new(survey, unsent, pool) })
    }

    /// The number of jobs still to be sent.
    pub fn jobs_left(&self) -> usize {
        self.jobs.len()
    }

    /// Sends one round of jobs, as far as the queue's inputs fit in `most_bytes`. An empty queue
    /// takes one job of any size. Gives what was sent.
    pub fn feed(&mut self, queue: &mut Queue<S>, most_bytes: f64) -> Result<Load> {
        let room = most_bytes - queue.staged_bytes() as f64;
        let mut sent = Load::default();
        let mut names = Vec::new();
        for _ in 0..JOBS_IN_A_ROUND {
            let fits = |job: &mut &[PieceIndex]| {
                queue.jobs_out() == 0 || sent.bytes + Load::of(self.survey, job).bytes <= room
            };
            let Some(job) = self.jobs.pop_front_if(fits) else { break };
            let manifest = Manifest::of(&self.survey.plan, job);
            let cost_s = manifest.cost_s();
            let (name, bytes) = queue.stage(manifest, &mut self.pieces)?;
            names.push(name);
            sent.add(Load { cost_s, bytes: bytes as f64 });
            if sent.bytes >= JOB_BYTES {
                break;
            }
        }
        queue.create(&names).map(|()| sent)
    }
}

/// The finished pieces of a folder's latest search that this release would search in another way.
/// Ask before the survey is opened, which replaces that plan.
pub fn pieces_of_an_older_method<S: Science>(folder: &Folder) -> usize {
    let (Ok(Some(plan)), Ok(finished)) = (folder.plan::<S>(), folder.list()) else { return 0 };
    // The id of a pass is a digest of its fields and of the method.
    let is_older = |Pass { scan, id, slot, search }: &&Pass<S>| {
        Pass::new(*scan, &plan.scans[*scan], slot.clone(), search.clone()).id != *id
    };
    plan.passes
        .iter()
        .filter(is_older)
        .filter_map(|pass| finished.get(&pass.id))
        .map(Vec::len)
        .sum()
}
