//! Runs a machine: carries out its actions, and waits for the worker, the schedulers and the clock.

use std::{
    convert::Infallible,
    io,
    pin::pin,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use futures_util::future::poll_immediate;

use super::{
    action::{Action, Lane},
    end::{End, Task},
    lanes::Lanes,
    machine::Machine,
};
use crate::{
    executor::Progress,
    failure::{ErrorKind, Failure},
    ipc::protocol::{Bounds, Command, Report, Start, StartMode},
    journal::{Flush, JournalError, JournalFile},
    limits::Limits,
    pool::{Lease, LinkError},
    session::options::Options,
};

/// How many reports or results one turn of the loop takes before it looks at the time again.
const BATCH: usize = 64;
/// How long the loop may keep its thread from other tasks.
const TIME_SLICE: Duration = Duration::from_micros(500);
/// No call starts while the worker has this many bytes of results still to read.
const UNDELIVERED_BYTES: usize = 8 << 20;

pub(super) struct Driver<'a> {
    pub(super) machine: Machine<'a>,
    pub(super) options: &'a Options,
    pub(super) source: &'a str,
    lanes: Lanes,
    file: Option<JournalFile>,
    /// Whether dropping the driver saves the journal as the session's last failure. A drop can happen at any `await`.
    pub(super) is_resumable: bool,
}

impl<'a> Driver<'a> {
    pub(super) fn new(machine: Machine<'a>, source: &'a str, options: &'a Options) -> Self {
        let lanes = Lanes::new(machine.pipeline.clone(), options.cancel.clone());
        Self { machine, options, source, lanes, file: None, is_resumable: false }
    }

    /// Runs the program until it ends. Its calls may still be under way: see [`wind_down`](Self::wind_down).
    pub(super) async fn run(&mut self) -> End {
        if !self.machine.course.is_replaying()
            && let Err(error) = self.open_journal().await
        {
            return End::Refused(Failure::new(ErrorKind::Aborted, format!("{error}; nothing was run")));
        }
        let (session, depth) = (self.machine.session, self.machine.pipeline.origin.depth);
        let mut lease = tokio::select! {
            biased;
            () = self.options.cancel.cancelled() => return End::cancelled(),
            lease = session.runtime.pool.lease(depth, session.shared.runs.get().cloned()) => match lease {
                Ok(lease) => lease,
                Err(failure) => return failure.into(),
            },
        };
        self.send_program(&mut lease);
        let Err(end) = self.turn_until_end(&mut lease).await;
        // If preflight refused the program, the worker is still waiting for that verdict, so send it.
        if let Some(Action::Proceed(proceed)) = self.machine.actions.back() {
            lease.send(&Command::Proceed(*proceed));
        }
        if end.leaves_worker_reusable() {
            lease.release();
        }
        end
    }

    /// Cancels the calls that are under way, and learns what became of each.
    pub(super) async fn wind_down(&mut self) {
        self.lanes.cancel();
        self.machine.settle_undelivered();
        while let Some((lane, progress)) = self.lanes.next().await {
            if lane != Lane::Reread && matches!(progress, Progress::Done(..)) {
                _ = self.machine.on_progress(lane, progress);
                self.machine.settle_undelivered();
            }
        }
    }

    fn send_program(&mut self, lease: &mut Lease) {
        let Machine { session, task, course, recorder, watch, .. } = &mut self.machine;
        let mode = match task {
            Task::Check => StartMode::Check,
            Task::Run if !course.is_replaying() && session.runtime.settings.preflight => StartMode::Preflight,
            Task::Run | Task::Rehearse => StartMode::Unchecked,
        };
        let (seed, clock) = recorder.journal().map(|journal| (journal.start.seed, journal.clock())).unwrap_or_default();
        let &Limits { source_depth, value_bytes, value_depth, printed_bytes, .. } = session.limits();
        let bounds = Bounds { source_depth, value_bytes, value_depth, printed_bytes };
        let spin = lease.may_spin();
        let modules = session.runtime.settings.modules.sources_for(self.source);
        lease.send(&Command::Run(Start { source: self.source, modules, mode, seed, clock, bounds, spin }));
        watch.start();
    }

    async fn turn_until_end(&mut self, lease: &mut Lease) -> Result<Infallible, End> {
        let mut cancellation = pin!(self.options.cancel.cancelled());
        let mut alarm = pin!(tokio::time::sleep(Duration::MAX));
        let (mut frame, mut slice_start) = (Vec::new(), self.machine.watch.now);
        loop {
            self.machine.watch.now = Instant::now();
            let has_more_reports = self.take_reports(lease, &mut frame).await?;
            self.machine.watch.check()?;
            let calls = self.take_progress(lease).await?;
            self.check_cancelled()?;
            let next_timer = self.machine.advance(calls != CallsNow::AtRest)?;
            let is_busy = has_more_reports || calls == CallsNow::HaveProgress || !self.machine.actions.is_empty();
            self.act(lease).await?;
            if self.machine.watch.now - slice_start > TIME_SLICE {
                tokio::task::yield_now().await;
                slice_start = Instant::now();
            }
            if is_busy {
                continue;
            }
            if self.machine.recorder.has_unwritten() {
                self.write_journal(Flush::Idle).await?;
                continue;
            }
            // A set alarm is never postponed: waking early costs one loop turn, which is cheaper than a reset per call.
            let wake_at = self
                .machine
                .watch
                .next_deadline()
                .into_iter()
                .chain(next_timer)
                .min()
                .map(tokio::time::Instant::from_std);
            let ring = async {
                if let Some(wake_at) = wake_at.filter(|&wake_at| wake_at < alarm.deadline() || alarm.is_elapsed()) {
                    alarm.as_mut().reset(wake_at);
                }
                alarm.as_mut().await;
            };
            if self.lanes.is_asking() {
                lease.slot.park();
            }
            let spin = !self.machine.watch.is_worker_idle() && lease.may_spin();
            tokio::select! {
                biased;
                ready = lease.ready(spin) => if let Err(error) = ready {
                    self.on_lost_worker(lease, error).await?;
                },
                progress = self.lanes.next(), if calls == CallsNow::Running => if let Some((lane, progress)) = progress {
                    self.on_progress(lease, lane, progress).await?;
                },
                () = &mut cancellation => {}
                () = ring, if wake_at.is_some() => {}
            }
        }
    }

    /// Handles up to `BATCH` reports from the worker. Returns whether more may be waiting.
    async fn take_reports(&mut self, lease: &mut Lease, frame: &mut Vec<u8>) -> Result<bool, End> {
        let limits = self.machine.session.limits();
        for _ in 0..BATCH {
            match lease.receive(frame)? {
                None => return Ok(false),
                // The worker enforces only the runtime's limit.
                Some(Report::Heap { bytes })
                    if bytes > limits.memory && limits.memory < self.machine.session.runtime.settings.limits.memory =>
                {
                    return Err(Failure::out_of_memory(limits.memory).into());
                }
                Some(Report::Heap { bytes }) => lease.grow_to(bytes)?,
                // An honest worker reads each answer before it asks again, so this many unread bytes mean a bad worker.
                Some(Report::Ask(_))
                    if lease.unsent() > limits.memory.saturating_add(limits.value_bytes.saturating_mul(2)) =>
                {
                    return Err(LinkError::Malformed.into());
                }
                Some(report) => self.machine.on_report(report)?,
            }
            self.act(lease).await?;
        }
        Ok(true)
    }

    async fn take_progress(&mut self, lease: &mut Lease) -> Result<CallsNow, End> {
        for _ in 0..BATCH {
            if lease.unsent() + self.machine.course.ready_bytes() > UNDELIVERED_BYTES {
                return Ok(CallsNow::Paused);
            }
            match poll_immediate(self.lanes.next()).await {
                Some(Some((lane, progress))) => self.on_progress(lease, lane, progress).await?,
                Some(None) => return Ok(CallsNow::AtRest),
                None => return Ok(CallsNow::Running),
            }
        }
        Ok(CallsNow::HaveProgress)
    }

    async fn on_progress(&mut self, lease: &mut Lease, lane: Lane, progress: Progress) -> Result<(), End> {
        if lease.slot.is_parked() && !self.lanes.is_asking() {
            self.options.cancel.run_until_cancelled(lease.slot.unpark()).await;
        }
        self.machine.watch.set_asking(self.lanes.is_asking());
        let taken = self.machine.on_progress(lane, progress);
        // Check for cancellation before delivering, so that the program cannot catch its cancelled calls' errors.
        self.check_cancelled().and(taken)?;
        self.machine.advance(true)?;
        self.act(lease).await
    }

    async fn act(&mut self, lease: &mut Lease) -> Result<(), End> {
        while let Some(action) = self.machine.actions.pop_front() {
            match action {
                Action::Proceed(proceed) => lease.send(&Command::Proceed(proceed)),
                Action::Answer(answer) => lease.send(&Command::Answer(answer.as_deref())),
                Action::Stage { call, value } => lease.send_with(|value| Command::Stage { call, value }, &value),
                Action::ResolveStaged { call } => lease.send(&Command::ResolveStaged { call }),
                Action::Resolve { call, value } => lease.send_with(|value| Command::Resolve { call, value }, &value),
                Action::Reject { call, error } => lease.send(&Command::Reject { call, error: &error }),
                Action::Fire { timer } => lease.send(&Command::Fire { timer }),
                Action::UseRealClock => lease.send(&Command::UseRealClock),
                Action::Submit { lane, number, call, plan } => self.lanes.get(lane).push(number, call, plan),
                Action::ReleaseWrite => self.lanes.get(Lane::Live).release(),
                Action::HoldWrites(held) => self.lanes.get(Lane::Live).hold_writes(held),
                Action::OpenJournal => self.open_journal().await?,
                Action::SyncJournal => self.before_write().await?,
            }
        }
        Ok(())
    }

    fn check_cancelled(&self) -> Result<(), End> {
        if self.options.cancel.is_cancelled() { Err(End::cancelled()) } else { Ok(()) }
    }

    /// Replaces a worker that died before it read the program. Any other loss of the worker ends the run.
    async fn on_lost_worker(&mut self, lease: &mut Lease, error: LinkError) -> Result<(), End> {
        if lease.has_begun() || !matches!(error, LinkError::Gone) {
            return Err(error.into());
        }
        lease.replace_worker().await?;
        self.send_program(lease);
        Ok(())
    }

    async fn open_journal(&mut self) -> Result<(), JournalError> {
        if let Some(path) = self.options.journal.clone()
            && let Some(journal) = self.machine.recorder.journal()
        {
            let mut journal = journal.clone();
            let (file, journal) =
                self.in_background(move || Ok((JournalFile::prepare(path, &mut journal)?, journal))).await?;
            self.machine.recorder.keep_text(journal.start.superseded);
            self.file = Some(file);
            self.write_journal(Flush::Idle).await?;
        }
        self.is_resumable = self.machine.task == Task::Run;
        Ok(())
    }

    /// Makes sure that the journal, which ends in the write that is about to start, would survive a crash.
    async fn before_write(&mut self) -> Result<(), JournalError> {
        let write_ahead = self.options.write_ahead.as_ref();
        if write_ahead.is_some() {
            self.machine.recorder.ensure_text();
        }
        self.write_journal(Flush::BeforeWrite).await?;
        if let Some(write_ahead) = write_ahead {
            Box::pin(write_ahead.save()).await?;
        }
        self.options.has_written.store(true, Relaxed);
        Ok(())
    }

    pub(super) async fn write_journal(&mut self, flush: Flush) -> Result<(), JournalError> {
        let text = self.machine.recorder.take_unwritten();
        if let Some(write_ahead) = self.options.write_ahead.as_ref().filter(|_| !text.is_empty()) {
            write_ahead.append(self.options.key, text.clone());
        }
        let Some(mut file) = self.file.take() else { return Ok(()) };
        self.file = Some(self.in_background(move || file.write(&text, flush).map(|()| file)).await?);
        Ok(())
    }

    pub(super) fn has_journal_file(&self) -> bool {
        self.file.is_some()
    }

    fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, JournalError> + Send + 'static,
    ) -> impl Future<Output = Result<T, JournalError>> + 'static {
        let path = self.options.journal.clone().unwrap_or_default();
        async {
            tokio::task::spawn_blocking(work)
                .await
                .map_err(|error| JournalError::Io { path, error: io::Error::other(error) })?
        }
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        if self.is_resumable {
            self.machine.settle_undelivered();
            if let Some(write_ahead) =
                self.options.write_ahead.as_ref().filter(|_| self.machine.recorder.has_unwritten())
            {
                write_ahead.append(self.options.key, self.machine.recorder.take_unwritten());
            }
            let shared = &self.machine.session.shared;
            shared.contents().last_failure.remember(self.machine.recorder.take(), shared.gate.writes());
        }
    }
}

/// What the schedulers were doing when they were last polled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CallsNow {
    /// The schedulers may have more progress to report right now.
    HaveProgress,
    /// Calls are under way, and will report progress later.
    Running,
    /// The schedulers are not polled until the worker has read more of its results.
    Paused,
    /// No call can make progress until the run submits or releases one.
    AtRest,
}
