//! Dividing the screen of an octave into tasks, by time and by trial.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::compute::tree::Tree;
use crate::dispersed::plan::{BOXCAR_REACH, Octave, Plan, Share};
use crate::error::Result;
use crate::math::Span;

/// The trials that one tree sums: some neighbours of one octave, and then those of its quarters
/// of the band at the same DMs.
pub struct Bundle {
    /// Each octave's number, and its trials.
    pub members: Vec<(usize, Range<usize>)>,
}

impl Bundle {
    /// Some trials of one group, in bundles of about equal size that have at most `most` of them.
    pub fn all(plan: &Plan, number: usize, trials: Range<usize>, most: usize) -> Vec<Self> {
        let len = trials.len().div_ceil(trials.len().div_ceil(most));
        let all = plan.octaves[number].trials;
        let is_member = |&(other, octave): &(usize, &Octave)| {
            other == number || octave.quarter_of == Some(number)
        };
        let bundle = |some: Range<usize>| {
            let at_same_dms = |(number, octave): (usize, &Octave)| {
                let scaled = |trial: usize| {
                    (trials.start + trial) as u64 * octave.trials as u64 / all as u64
                };
                (number, scaled(some.start) as usize..scaled(some.end) as usize)
            };
            let members = plan.octaves.iter().enumerate().filter(is_member).map(at_same_dms);
            Self { members: members.filter(|(_, trials)| !trials.is_empty()).collect() }
        };
        sections(trials.len(), len).into_iter().map(bundle).collect()
    }

    /// The octave's number and the trial of each line of the tree.
    pub fn lines(&self) -> impl Iterator<Item = (usize, usize)> {
        self.members
            .iter()
            .flat_map(|(number, trials)| trials.clone().map(|trial| (*number, trial)))
    }

    pub fn tree(&self, plan: &Plan) -> Tree {
        let coordinates = plan.stage_of(&plan.octaves[self.members[0].0]).coordinates();
        let lines = self.lines().map(|(number, trial)| plan.line(&plan.octaves[number], trial));
        Tree::of_lines(&coordinates, lines)
    }
}

/// `0..bins` in parts of `len`.
pub fn sections(bins: usize, len: usize) -> Vec<Range<usize>> {
    (0..bins).step_by(len).map(|first| first..(first + len).min(bins)).collect()
}

/// The bins of the rows that any group of a batch needs for some boxcars, and the groups' DMs.
pub fn extent(
    plan: &Plan,
    octave: &Octave,
    groups: &[Share],
    bins: &Range<usize>,
) -> (Range<i64>, Span) {
    let bins = bins.start as i64..(bins.end + BOXCAR_REACH) as i64;
    let dms = Span::between(groups[0].dm, groups[groups.len() - 1].dm);
    (plan.reach(octave, &groups[0].trials, &bins), dms)
}

/// Does tasks in order on up to `at_once` threads, each with a state of its own, until one fails.
pub fn in_turns<T: Sync, S>(
    tasks: &[T],
    at_once: usize,
    start: impl Fn() -> Result<S> + Sync,
    work: impl Fn(&mut S, &T) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let threads = at_once.clamp(1, rayon::current_num_threads()).min(tasks.len());
    (0..threads).into_par_iter().with_max_len(1).try_for_each(|_| {
        let mut state = None;
        while let Some(task) = tasks.get(next.fetch_add(1, Ordering::Relaxed)) {
            let done = state
                .take()
                .map_or_else(&start, Ok)
                .and_then(|mut own| work(&mut own, task).map(|()| own));
            state = Some(done.inspect_err(|_| next.store(tasks.len(), Ordering::Relaxed))?);
        }
        Ok(())
    })
}
