//! The thread that listens to the client and to signals, and reports once a second.
//!
//! It counts time in polls, so that a sleeping or starved machine sets off no timeout.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::MissedTickBehavior;

use super::channels::Channels;
use super::{Control, InitData, Stop, system};
use crate::os;

const POLLS_PER_SECOND: u32 = 20;
const POLL: Duration = Duration::from_millis(1000 / POLLS_PER_SECOND as u64);
const LONGEST_SILENCE: u32 = 30 * POLLS_PER_SECOND;
/// Far longer than a batch, so a GPU is idle by then unless its driver is still starting.
const LONGEST_STOP: u32 = 3 * POLLS_PER_SECOND / 2;

/// Starts the thread. It calls `leave` if the search has not ended the process soon after a stop.
pub fn watch(
    control: Arc<Control>,
    init: &InitData,
    leave: impl FnOnce(Stop) + Send + 'static,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let interrupted = runtime.block_on(async { os::interrupted() })?;
    let mut client = control.channels.map(|channels| Client::new(channels, init.client_pid));
    let watching = async move {
        let mut polls = tokio::time::interval(POLL);
        polls.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let listening = async {
            loop {
                polls.tick().await;
                if let Some(stop) = client.as_mut().and_then(|client| client.poll(&control)) {
                    return stop;
                }
            }
        };
        let stop = tokio::select! {
            stop = listening => stop,
            signal = interrupted => Stop::Signal(signal),
        };
        control.stop(stop);
        for _ in 0..LONGEST_STOP {
            polls.tick().await;
        }
        let _between_writes = control.hold();
        leave(stop);
    };
    std::thread::Builder::new().name("boinc".into()).spawn(move || runtime.block_on(watching))?;
    Ok(())
}

struct Client {
    channels: Channels,
    pid: Option<i32>,
    polls_since_heartbeat: u32,
    polls_until_report: u32,
}

impl Client {
    fn new(channels: Channels, pid: Option<i32>) -> Self {
        Self { channels, pid, polls_since_heartbeat: 0, polls_until_report: 0 }
    }

    fn poll(&mut self, control: &Control) -> Option<Stop> {
        match self.channels.orders.receive().unwrap_or_default() {
            order if order.contains("<abort/>") => return Some(Stop::Abort),
            order if order.contains("<quit/>") => return Some(Stop::Quit),
            order if order.contains("<resume/>") => control.set_suspended(false),
            order if order.contains("<suspend/>") => control.set_suspended(true),
            _ => {}
        }

        self.polls_until_report = self.polls_until_report.saturating_sub(1);
        let due = self.polls_until_report == 0 && !control.is_suspended();
        if due && !self.channels.status.has_unread() {
            control.report();
            self.polls_until_report = POLLS_PER_SECOND;
        }

        self.polls_since_heartbeat = match self.channels.heartbeat.receive() {
            Some(_) => 0,
            None => self.polls_since_heartbeat.saturating_add(1),
        };
        let alive =
            self.pid.map_or(self.polls_since_heartbeat <= LONGEST_SILENCE, system::is_alive);
        (!alive).then_some(Stop::Orphaned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn connected(pid: Option<i32>) -> (Client, Control) {
        let channels = Channels::private();
        (Client::new(channels, pid), Control::new(&InitData::default(), Some(channels)))
    }

    #[test]
    fn with_no_pid_thirty_seconds_without_a_heartbeat_mean_death() {
        let (mut client, control) = connected(None);
        for _ in 0..3 {
            client.channels.heartbeat.send("<heartbeat/>");
            assert!((0..30 * POLLS_PER_SECOND).all(|_| client.poll(&control).is_none()));
        }
        let stop = (0..POLLS_PER_SECOND).find_map(|_| client.poll(&control));
        assert_eq!(stop, Some(Stop::Orphaned));
    }

    #[test]
    fn a_silent_but_living_client_is_no_reason_to_stop() {
        let (mut client, control) = connected(Some(std::process::id() as i32));
        assert!((0..100 * POLLS_PER_SECOND).all(|_| client.poll(&control).is_none()));
    }

    #[test]
    fn a_status_goes_out_once_a_second_unless_the_task_is_suspended() {
        let (mut client, control) = connected(None);
        let channels = client.channels;
        let mut reports_in_five_seconds = |order| {
            channels.orders.send(order);
            let poll = |_| {
                client.poll(&control);
                channels.status.receive()
            };
            (0..5 * POLLS_PER_SECOND).filter_map(poll).count()
        };
        assert_eq!(reports_in_five_seconds("<reread_app_info/>"), 5);
        assert_eq!(reports_in_five_seconds("<suspend/>"), 0);
        assert_eq!(reports_in_five_seconds("<resume/>"), 5);
    }
}
