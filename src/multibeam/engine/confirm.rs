//! Searching a batch's flagged sites exactly, and no more of them than can change the outcome.

use rayon::prelude::*;

use super::{Collector, Interest, Progress, Statistics};
use crate::error::{ErrorKind, Result};
use crate::multibeam::exact::{Finding, Job, Site};
use crate::multibeam::screen::{FlaggedSite, Limits, Proceed};
use crate::sah::signal::Kind;

pub struct Confirming<'a> {
    pub job: &'a Job,
    /// The limits that the batch was screened under.
    pub limits: &'a Limits,
    pub proceed: Proceed<'a>,
    pub statistics: &'a mut Statistics,
}

/// The Gaussian gate as each site of a batch meets it.
#[derive(Clone, Copy)]
struct Gate {
    level: f32,
    /// The series that sets the gate, and so meets it at 0.
    set_by: Option<Site>,
}

impl Confirming<'_> {
    pub fn run<C: Collector>(
        mut self,
        mut flags: Vec<FlaggedSite>,
        progress: &mut Progress<C>,
    ) -> Result<()> {
        let job = self.job;
        let pending = progress.limits(job).gate_pending;
        let set_by = if pending { self.set_gate(&mut flags, &mut progress.gate)? } else { None };
        // Series under the floor were flagged only for the gate, perhaps before an earlier batch set it.
        flags.retain(|flag| {
            Some(flag.site) == set_by || flag.bound >= self.limits.floor[flag.site.kind]
        });
        let gate = Gate { level: progress.gate, set_by };
        let collector = &mut progress.collector;

        let (mut in_order, mut contenders): (Vec<_>, Vec<_>) =
            flags.into_iter().partition(|flag| {
                Some(flag.site) == set_by || collector.interest(job, flag) == Interest::InOrder
            });
        in_order.sort_unstable_by_key(|flag| flag.site);
        for round in in_order.chunks(rayon::current_num_threads()) {
            self.confirm(round, gate, collector)?;
            if collector.is_full(job) {
                return Ok(());
            }
        }

        // The first of each kind usually rules out the rest, so rounds start no wider than the
        // threads that the kinds have between them.
        contenders.retain(|flag| collector.interest(job, flag) != Interest::None);
        contenders.sort_unstable_by(|a, b| {
            a.site.kind.cmp(&b.site.kind).then(b.bound.total_cmp(&a.bound))
        });
        let mut queues: Vec<_> =
            contenders.chunk_by(|a, b| a.site.kind == b.site.kind).map(<[_]>::iter).collect();
        let threads = rayon::current_num_threads();
        for round_number in 0.. {
            let width =
                ((threads / Kind::ALL.len()).clamp(1, 3) << round_number.min(8)).min(2 * threads);
            let wanted = |flag: &&FlaggedSite| collector.interest(job, flag) != Interest::None;
            let round: Vec<FlaggedSite> = queues
                .iter_mut()
                .flat_map(|queue| queue.filter(wanted).take(width))
                .copied()
                .collect();
            if round.is_empty() {
                break;
            }
            self.confirm(&round, gate, collector)?;
        }
        Ok(())
    }

    /// Tries the flagged series in order until one sets the gate. Those before it hold nothing.
    fn set_gate(&self, flags: &mut Vec<FlaggedSite>, gate: &mut f32) -> Result<Option<Site>> {
        let mut series: Vec<Site> =
            flags.iter().map(|flag| flag.site).filter(|site| site.kind == Kind::Gaussian).collect();
        series.sort_unstable();
        let mut set_by = None;
        for site in series {
            (self.proceed)()?;
            self.job.search(site, gate);
            if *gate != 0.0 {
                set_by = Some(site);
                break;
            }
        }
        flags.retain(|flag| {
            flag.site.kind != Kind::Gaussian || set_by.is_some_and(|first| flag.site >= first)
        });
        Ok(set_by)
    }

    fn confirm(
        &mut self,
        flags: &[FlaggedSite],
        gate: Gate,
        collector: &mut impl Collector,
    ) -> Result<()> {
        let (job, proceed) = (self.job, self.proceed);
        let search = |flag: &FlaggedSite| {
            proceed()?;
            let mut level = if Some(flag.site) == gate.set_by { 0.0 } else { gate.level };
            let findings = job.search(flag.site, &mut level);
            let fft_len = job.plan.length(job.pair(flag.site)).fft_len;
            let score = findings.first().map(|finding| finding.score);
            tracing::trace!("{flag:?} at length {fft_len} scores {score:?}");
            Ok(findings)
        };
        let found: Vec<Vec<Finding>> = flags.par_iter().map(search).collect::<Result<_>>()?;
        self.statistics.confirmed += flags.len();
        for (flag, findings) in flags.iter().zip(found) {
            for finding in findings {
                self.check_bound(flag, &finding)?;
                collector.offer(job, finding);
            }
        }
        Ok(())
    }

    /// A score above its bound shows a faulty device or a wrong margin.
    fn check_bound(
        &mut self,
        &FlaggedSite { site, bound }: &FlaggedSite,
        finding: &Finding,
    ) -> Result<()> {
        if !self.limits.cover(finding) {
            return Ok(());
        }
        let score = finding.score;
        let headroom = &mut self.statistics.headroom[site.kind];
        *headroom = headroom.min((bound - score) / score.abs().max(1.0));
        if score > bound {
            let cause = format!(
                "a {} in pair {} scores {score}, above its bound of {bound}",
                site.kind, site.pair
            );
            return Err(ErrorKind::Fault.because(cause));
        }
        Ok(())
    }
}
