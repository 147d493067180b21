//! The loop of a run.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use futures_util::future::poll_immediate;

use super::{
    End, Flow, Run, Task,
    resumption::{Input, Resumption},
};
use crate::{
    failure::{ErrorKind, Failure},
    ipc::protocol::{Bounds, Command, Start, StartMode},
    journal::{Entry, Timer},
    pool::{Lease, LinkError},
};

/// How many reports or results one turn takes before it looks at the time again.
const BATCH: usize = 64;
/// How long the loop may keep its thread from other tasks.
const TIME_SLICE: Duration = Duration::from_micros(500);
/// No call starts while the worker has this many bytes of results still to read.
const UNDELIVERED_BYTES: usize = 8 << 20;

impl Run<'_> {
    pub(super) async fn drive(&mut self) -> End {
        if self.replay.is_none()
            && let Err(end) = self.begin_recording().await
        {
            return end;
        }
        let mut lease = tokio::select! {
            biased;
            () = self.options.cancel.cancelled() => return cancelled(),
            lease = self.session.runtime.0.pool.lease() => match lease {
                Ok(lease) => lease,
                Err(failure) => return failure.into(),
            },
        };
        self.send_program(&mut lease);
        let Err(end) = self.turn_until_end(&mut lease).await;
        if end.leaves_worker_fit() {
            lease.release();
        }
        end
    }

    pub(super) async fn begin_recording(&mut self) -> Flow {
        if let Some(path) = &self.options.journal {
            self.recorder.keep_in(path).await?;
        }
        self.resumable = self.task == Task::Run;
        Ok(())
    }

    fn send_program(&mut self, lease: &mut Lease) {
        let mode = match self.task {
            Task::Check => StartMode::Check,
            Task::Run if self.replay.is_none() && self.session.runtime.0.settings.preflight => StartMode::Preflight,
            Task::Run => StartMode::Unchecked,
        };
        let (seed, clock) = self.recorder.entropy();
        let &crate::limits::Limits { source_depth, value_bytes, value_depth, printed_bytes, .. } = self.limits;
        let bounds = Bounds { source_depth, value_bytes, value_depth, printed_bytes };
        let spin = lease.may_spin();
        lease.send(&Command::Run(Start { source: self.source, mode, seed, clock, bounds, spin }));
        self.watch.start();
    }

    async fn turn_until_end(&mut self, lease: &mut Lease) -> Result<std::convert::Infallible, End> {
        let cancel = self.options.cancel.clone();
        let mut cancellation = pin!(cancel.cancelled());
        let mut alarm = pin!(tokio::time::sleep(Duration::MAX));
        let (mut frame, mut slice_start) = (Vec::new(), self.watch.now);
        loop {
            self.watch.now = Instant::now();
            let mut is_busy = self.take_reports(lease, &mut frame)?;
            self.watch.check()?;
            if cancel.is_cancelled() {
                return Err(cancelled());
            }
            let mut expects_progress = false;
            if self.replay.is_some() {
                is_busy |= self.replay_next(lease).await?;
            } else {
                is_busy |= self.fire_due_timers(lease);
                let (progressed, is_waiting) = self.take_progress(lease).await?;
                expects_progress = is_waiting;
                is_busy |= progressed || self.wake_idle_worker(lease, expects_progress)?;
            }
            if self.watch.now - slice_start > TIME_SLICE {
                tokio::task::yield_now().await;
                slice_start = Instant::now();
            }
            if is_busy {
                continue;
            }
            if self.recorder.has_unwritten() {
                self.recorder.write(false).await?;
                continue;
            }
            let next_timer = self.timers.first().filter(|_| self.replay.is_none()).map(|(due, _)| due);
            // An alarm that rings early costs one more turn, which is cheaper than moving it at every call.
            let wake_at =
                self.watch.next_deadline().into_iter().chain(next_timer).min().map(tokio::time::Instant::from_std);
            let ring = async {
                if let Some(wake_at) = wake_at.filter(|&wake_at| wake_at < alarm.deadline() || alarm.is_elapsed()) {
                    alarm.as_mut().reset(wake_at);
                }
                alarm.as_mut().await;
            };
            let spin = !self.watch.is_worker_idle() && lease.may_spin();
            tokio::select! {
                biased;
                ready = lease.ready(spin) => if let Err(error) = ready {
                    self.on_lost_worker(lease, error).await?;
                },
                progress = self.scheduler.next(), if expects_progress => if let Some(progress) = progress {
                    self.on_progress(lease, progress).await?;
                },
                () = &mut cancellation => {}
                () = ring, if wake_at.is_some() => {}
            }
        }
    }

    /// Returns whether there may be more.
    fn take_reports(&mut self, lease: &mut Lease, frame: &mut Vec<u8>) -> Result<bool, End> {
        for _ in 0..BATCH {
            let Some(report) = lease.receive(frame).map_err(crashed)? else { return Ok(false) };
            self.on_report(lease, report)?;
        }
        Ok(true)
    }

    /// Returns whether there may be more at once, and whether there will be more later.
    async fn take_progress(&mut self, lease: &mut Lease) -> Result<(bool, bool), End> {
        for _ in 0..BATCH {
            if lease.unsent() > UNDELIVERED_BYTES {
                return Ok((false, false));
            }
            match poll_immediate(self.scheduler.next()).await {
                Some(Some(progress)) => self.on_progress(lease, progress).await?,
                polled => return Ok((false, polled.is_none())),
            }
        }
        Ok((true, true))
    }

    /// Returns whether there may be more.
    fn fire_due_timers(&mut self, lease: &mut Lease) -> bool {
        for _ in 0..BATCH {
            let Some((_, timer)) = self.timers.first().filter(|(due, _)| *due <= self.watch.now) else { return false };
            self.fire(lease, timer);
        }
        true
    }

    pub(super) fn fire(&mut self, lease: &mut Lease, timer: Timer) {
        self.timers.clear(timer.id);
        self.record(Entry::Fire(timer));
        self.command(lease, &Command::Fire { timer: timer.id });
    }

    /// Gives an idle worker what comes next in the run that it resumes. If it waits only for answers, suspends it.
    fn wake_idle_worker(&mut self, lease: &mut Lease, expects_progress: bool) -> Result<bool, End> {
        if !self.watch.is_worker_idle() {
            return Ok(false);
        }
        let (timers, has_written) = (&self.timers, self.scheduler.has_written());
        match self
            .resumption
            .as_mut()
            .and_then(|resumption| resumption.next_input(timers, expects_progress, has_written))
        {
            Some(Input::Result(settled)) => self.deliver(lease, settled)?,
            Some(Input::Timer(timer)) => self.fire(lease, timer),
            None if self.pending.is_empty() || expects_progress => return Ok(false),
            None if self.resumption.as_ref().is_some_and(Resumption::holds_a_result) => return Ok(false),
            None => return Err(End::Suspended),
        }
        Ok(true)
    }

    async fn on_lost_worker(&mut self, lease: &mut Lease, error: LinkError) -> Flow {
        if lease.has_begun() || !matches!(error, LinkError::Gone) {
            return Err(crashed(error));
        }
        lease.replace_worker().await?;
        self.send_program(lease);
        Ok(())
    }

    /// Sends something for the program to handle.
    pub(super) fn command(&mut self, lease: &mut Lease, command: &Command<'_>) {
        lease.send(command);
        self.watch.command_sent();
    }

    /// A replay only repeats what is recorded already.
    pub(super) fn record(&mut self, entry: Entry) {
        if self.replay.is_none() {
            self.recorder.record(entry);
        }
    }
}

pub(super) fn cancelled() -> End {
    Failure::new(ErrorKind::Aborted, "the run was cancelled").into()
}

pub(super) fn crashed(error: LinkError) -> End {
    Failure::new(ErrorKind::Crashed, error.to_string()).into()
}
