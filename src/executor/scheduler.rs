//! Decides when each call starts.
//!
//! Calls leave the queue in order, one at a time. The next call is validated and becomes the [`Candidate`] only after
//! the previous candidate has started or been refused.

use std::{
    collections::VecDeque,
    future::poll_fn,
    num::NonZeroUsize,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::{sync::mpsc, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::{
    admission::{admit, parse_arguments},
    call::{Arguments, CallResult, Plan, ToolCall},
    candidate::{Candidate, InFlight, Readiness, Stage},
    dispatch::{Dispatch, Given, announce_end},
    gate::Pass,
    hooks::Request,
    pipeline::{LARGE_JSON, Parallelism, Pipeline},
};
use crate::{
    json::Json,
    tool::{Access, Answer, CallStatus, ErrorCode, Recorded, ToolError},
};

/// What [`Scheduler::next`] reports. The number is the one given to [`Scheduler::push`].
pub(crate) enum Progress {
    /// A write that was pushed with [`Plan::RunWhenReleased`] is next. It and later calls wait for its release.
    NeedsRelease(usize),
    /// A write starts at the next poll, so this is the last moment to record it in the journal.
    Writing(usize),
    /// The approver is being asked, or has answered: see [`Scheduler::is_asking`].
    Asking,
    /// A large result that is still being validated. It may be decoded meanwhile, but the program must not see it.
    Preview(usize, Json),
    Done(usize, CallResult),
}

struct Queued {
    number: usize,
    call: ToolCall,
    plan: Plan,
    /// Large arguments are parsed on another thread, which gives them back as text if they are malformed.
    parsing: Option<JoinHandle<Arguments>>,
}

/// The calls of one batch or one run. Dropping it cancels them.
pub(crate) struct Scheduler {
    pipeline: Arc<Pipeline>,
    queue: VecDeque<Queued>,
    /// The length of `queue`, for an approver to read while it is being asked.
    queued: Arc<AtomicUsize>,
    candidate: Option<Candidate>,
    has_large_arguments: bool,
    running: FuturesUnordered<JoinHandle<(usize, CallResult)>>,
    preview_sender: mpsc::UnboundedSender<(usize, Json)>,
    previews: mpsc::UnboundedReceiver<(usize, Json)>,
    in_flight: InFlight,
    exclusive_running: bool,
    most_running: usize,
    cancel: CancellationToken,
}

impl Scheduler {
    pub(crate) fn new(pipeline: Arc<Pipeline>, cancel: &CancellationToken) -> Self {
        let (preview_sender, previews) = mpsc::unbounded_channel();
        Self {
            pipeline,
            queue: VecDeque::new(),
            queued: Arc::default(),
            candidate: None,
            has_large_arguments: false,
            running: FuturesUnordered::new(),
            preview_sender,
            previews,
            in_flight: InFlight::default(),
            exclusive_running: false,
            most_running: 1,
            cancel: cancel.child_token(),
        }
    }

    /// Runs the calls that have been pushed, and gives each result to `on_done`. A write starts only once
    /// `before_write` has succeeded for it; if that fails, no further call starts.
    pub(crate) async fn run_batch<F: Future<Output = bool>>(
        mut self,
        mut before_write: impl FnMut(usize) -> F,
        mut on_done: impl FnMut(usize, CallResult),
    ) {
        let cancel = self.cancel.clone();
        let mut cancelled = std::pin::pin!(cancel.cancelled().fuse());
        while self.candidate.is_some() || !self.queue.is_empty() || !self.running.is_empty() {
            tokio::select! {
                biased;
                progress = self.next() => match progress {
                    Some(Progress::Done(number, result)) => on_done(number, result),
                    Some(Progress::Writing(number)) => if !before_write(number).await {
                        self.cancel();
                    },
                    Some(_) => {}
                    None => self.cancel(),
                },
                () = &mut cancelled => {}
            }
            tokio::task::coop::consume_budget().await;
        }
    }

    pub(crate) fn push(&mut self, number: usize, call: ToolCall, plan: Plan) {
        self.queue.push_back(Queued { number, call, plan, parsing: None });
        self.queued.store(self.queue.len(), Relaxed);
    }

    /// The next progress report, or `None` if every call is done or waits behind a pending call or a held write.
    /// The future may be dropped at any time.
    pub(crate) fn next(&mut self) -> impl Future<Output = Option<Progress>> {
        poll_fn(|cx| self.poll_next(cx))
    }

    /// Starts nothing more and signals the running tools. `next` still gives every call its result.
    pub(crate) fn cancel(&self) {
        self.cancel.cancel();
    }

    /// While `held`, no call that may change something starts.
    pub(crate) fn hold_writes(&mut self, held: bool) {
        self.in_flight.writes_held = held;
    }

    /// Lets the write that [`Progress::NeedsRelease`] reported go on.
    pub(crate) fn release(&mut self) {
        if let Some(candidate @ Candidate { stage: Stage::AwaitingRelease, .. }) = &mut self.candidate {
            (candidate.plan, candidate.stage) = (Plan::Run, Stage::Validated);
        }
    }

    pub(crate) fn is_asking(&self) -> bool {
        matches!(self.candidate, Some(Candidate { stage: Stage::Asking(..), .. }))
    }

    /// [`next`](Self::next), for a caller that polls several schedulers.
    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Progress>> {
        if !self.running.is_empty() {
            if let Poll::Ready(Some((number, result))) = self.previews.poll_recv(cx) {
                return Poll::Ready(Some(Progress::Preview(number, result)));
            }
            if let Poll::Ready(Some(joined)) = self.running.poll_next_unpin(cx) {
                // Panics are caught inside the task, so it is lost only when tokio itself shuts down.
                let Ok((number, result)) = joined else { return Poll::Pending };
                self.exclusive_running = false;
                self.in_flight.running -= 1;
                return Poll::Ready(Some(self.done(number, result)));
            }
        }
        match self.poll_queue(cx) {
            Poll::Ready(None) if !self.running.is_empty() => Poll::Pending,
            polled => polled,
        }
    }

    fn poll_queue(&mut self, cx: &mut Context<'_>) -> Poll<Option<Progress>> {
        while self.candidate.is_some() || !self.queue.is_empty() {
            if self.cancel.is_cancelled() && !self.next_has_result() {
                return Poll::Ready(self.abort_one());
            }
            let Some(candidate) = &mut self.candidate else {
                if !self.has_room() {
                    break;
                }
                match ready!(self.poll_admit(cx)) {
                    None => continue,
                    refused => return Poll::Ready(refused),
                }
            };
            let progress = match ready!(candidate.poll(&self.pipeline, &self.in_flight, &self.queued, cx)) {
                Readiness::Blocked => break,
                Readiness::NeedsRelease => Some(Progress::NeedsRelease(candidate.number)),
                Readiness::Asking => Some(Progress::Asking),
                Readiness::Writing => Some(Progress::Writing(candidate.number)),
                last => self.conclude(last, cx),
            };
            if progress.is_some() {
                return Poll::Ready(progress);
            }
        }
        Poll::Ready(None)
    }

    fn next_has_result(&self) -> bool {
        let is_done = |call: &ToolCall| {
            call.answer.as_ref().is_some_and(Answer::is_result)
                && self.pipeline.find(&call.name).is_some_and(|tool| tool.body().is_none())
        };
        self.candidate
            .as_ref()
            .map_or_else(|| self.queue.front().is_some_and(|next| is_done(&next.call)), Candidate::has_result)
    }

    fn has_room(&mut self) -> bool {
        if self.running.is_empty() {
            self.most_running = match &self.pipeline.parallelism {
                Parallelism::Fixed(most_running) => most_running.get(),
                Parallelism::Sampled(sample) => catch_unwind(AssertUnwindSafe(&**sample)).map_or(1, NonZeroUsize::get),
            };
        }
        !self.exclusive_running && self.running.len() < self.most_running
    }

    /// Validates the next call and makes it the candidate, or refuses it. This happens only when there is room to start
    /// the call, because an earlier call may still change the registry.
    fn poll_admit(&mut self, cx: &mut Context<'_>) -> Poll<Option<Progress>> {
        let Some(next) = self.queue.front_mut() else { return Poll::Ready(None) };
        if let Arguments::Text(text) = &mut next.call.arguments
            && (LARGE_JSON..=self.pipeline.value_bytes).contains(&text.len())
        {
            let text = std::mem::take(text);
            let parse = move || parse_arguments(&text, usize::MAX).map_or(Arguments::Text(text), Arguments::Value);
            next.parsing = Some(tokio::task::spawn_blocking(parse));
        }
        if let Some(parsing) = &mut next.parsing {
            let Ok(arguments) = ready!(parsing.poll_unpin(cx)) else { return Poll::Pending };
            next.call.arguments = arguments;
        }
        let Some(Queued { number, mut call, plan, parsing }) = self.queue.pop_front() else {
            return Poll::Ready(None);
        };
        self.queued.store(self.queue.len(), Relaxed);
        let (answer, wait) = (call.answer.take(), call.wait.take());
        // Apply a denial before validation, so that it works even if the tool has changed or gone.
        let refused = match (&plan, &answer) {
            (Plan::Refuse(error), _) => Some(error.clone()),
            (_, Some(Answer::Deny(reason))) if wait.is_none() => {
                self.pipeline.log_approval(&call.id, &call.name, false);
                Some(denial(&call.name, reason))
            }
            _ => None,
        };
        let admitted = match refused {
            Some(error) => Err(Box::new(CallResult::new(call.id, call.name, CallStatus::NotStarted, Err(error)))),
            None => admit(&self.pipeline, call, matches!(plan, Plan::Reuse(_))),
        };
        match admitted {
            Ok(request) => {
                self.pipeline.log.iter().for_each(|log| log.add(&request));
                self.candidate = Some(Candidate { number, request, answer, wait, plan, stage: Stage::Validated });
            }
            Err(refusal) => return Poll::Ready(Some(self.unstarted(number, *refusal))),
        }
        self.has_large_arguments = parsing.is_some();
        Poll::Ready(None)
    }

    fn conclude(&mut self, readiness: Readiness, cx: &mut Context<'_>) -> Option<Progress> {
        let Candidate { number, request, answer, wait, plan, .. } = self.candidate.take()?;
        let result = match readiness {
            Readiness::Start(pass) => {
                let given = match (wait.and_then(|wait| Some((wait.state?.parse().ok()?, wait.round))), answer) {
                    (Some((state, round)), Some(answer)) => Given::Answer(Box::new((state, answer)), round),
                    (_, answer) if request.tool().body().is_none() => {
                        answer.and_then(Answer::into_result).map_or(Given::Nothing, Given::Result)
                    }
                    _ => Given::Nothing,
                };
                return self.start(number, request, given, pass, cx);
            }
            Readiness::Denied(reason) => refusal(&request, denial(request.tool().name(), &reason)),
            Readiness::Pending(wait) => {
                let error = ToolError::with_code(ErrorCode::AbortedBeforeDispatch, "the call is waiting for an answer");
                CallResult { status: CallStatus::Pending, wait: Some(Box::new(wait)), ..refusal(&request, error) }
            }
            Readiness::Reused(Recorded { access, status, result, images }) => CallResult {
                images,
                access: Some(access),
                reused: true,
                ..CallResult::new(request.id().into(), request.tool().name().into(), status, result)
            },
            _ => {
                let call = ToolCall::new(request.id(), request.tool().name(), request.arguments().clone());
                self.queue.push_front(Queued {
                    number,
                    call: ToolCall { raw: request.0.raw, key: request.0.key, answer, wait, ..call },
                    plan,
                    parsing: None,
                });
                return None;
            }
        };
        Some(self.unstarted(number, result))
    }

    fn start(
        &mut self,
        number: usize,
        request: Request,
        given: Given,
        pass: Option<Pass>,
        cx: &mut Context<'_>,
    ) -> Option<Progress> {
        let access = request.access();
        let previews = self.preview_sender.clone();
        let preview = move |result: &Json| drop(previews.send((number, result.clone())));
        let dispatch = Dispatch { pipeline: self.pipeline.clone(), cancel: self.cancel.clone(), preview };
        let mut call = Box::pin(async move {
            let _pass = pass;
            (number, dispatch.run(request, given).await)
        });
        // A call that finishes at its first poll needs no task. Others get one, so they can end cleanly after a drop.
        if !self.has_large_arguments
            && let Poll::Ready((number, result)) = call.poll_unpin(cx)
        {
            return Some(self.done(number, result));
        }
        self.exclusive_running = access == Access::Exclusive;
        self.in_flight.running += 1;
        self.running.push(tokio::spawn(call));
        cx.waker().wake_by_ref();
        None
    }

    fn abort_one(&mut self) -> Option<Progress> {
        let reason = match self.in_flight.pending {
            Some(_) => "not started: an earlier call is pending",
            None => "cancelled before it started",
        };
        let error = ToolError::with_code(ErrorCode::AbortedBeforeDispatch, reason);
        let (number, result) = match self.candidate.take() {
            Some(candidate) => (candidate.number, refusal(&candidate.request, error)),
            None => {
                let Queued { number, call, .. } = self.queue.pop_front()?;
                (number, CallResult::new(call.id, call.name, CallStatus::NotStarted, Err(error)))
            }
        };
        Some(self.unstarted(number, CallResult { is_held: self.in_flight.pending.is_some(), ..result }))
    }

    fn unstarted(&mut self, number: usize, result: CallResult) -> Progress {
        announce_end(&self.pipeline, &result, Duration::ZERO);
        self.done(number, result)
    }

    fn done(&mut self, number: usize, result: CallResult) -> Progress {
        let in_flight = &mut self.in_flight;
        if result.status == CallStatus::Pending && in_flight.pending != Some(Access::Exclusive) {
            in_flight.pending = result.access;
        }
        Progress::Done(number, result)
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.cancel();
    }
}

fn denial(tool: &str, reason: &str) -> ToolError {
    ToolError::with_code(ErrorCode::Denied, format!("{tool} was denied: {reason}"))
}

fn refusal(request: &Request, error: ToolError) -> CallResult {
    let (id, tool) = (request.id().to_owned(), request.tool().name().to_owned());
    CallResult { access: Some(request.access()), ..CallResult::new(id, tool, CallStatus::NotStarted, Err(error)) }
}
