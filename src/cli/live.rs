//! `waterhole search -`: samples from standard input, for as long as they come.

use super::machine::Machine;
use super::survey::introduce;
use super::{Status, interrupt, output};
use crate::error::Result;
use crate::survey::{Live, Request};

/// Ctrl-C ends the stream as a closed pipe does, so what has come is still searched.
pub fn run(request: Request, mut machine: Machine, spool_gb: f64) -> Result<Status> {
    interrupt::catch();
    let mut live = Live::start(request, std::io::stdin(), spool_gb * 1e9)?;
    output::say("Reading standard input. Each five minutes of samples are searched as they end.");
    let mut survey = live.open(&machine.pool, &interrupt::requested)?;
    introduce(&survey.plan);
    loop {
        machine.search(&mut survey)?;
        let headline = machine.pool.install(|| live.refresh(&survey))?;
        output::say(headline);
        if !live.advance(&mut survey, &interrupt::requested)? {
            machine.conclude(&mut survey)?;
            return Ok(Status::Success);
        }
    }
}
