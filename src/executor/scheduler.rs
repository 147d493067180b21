//! Decides when each call starts.
//!
//! Calls leave the queue in order, one at a time: the *head* is validated, waits for its turn, meets the policy and
//! the approver, and passes the session's gate. Only then does the next call become the head.

use std::{
    collections::VecDeque,
    future::poll_fn,
    num::NonZeroUsize,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use tokio::{sync::OwnedSemaphorePermit, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::{
    Answer, Approval, CallResult, Decision, Pipeline, Request, ToolCall, Width,
    admission::admit,
    call::Waiting,
    dispatch::{announce_end, dispatch},
};
use crate::{Access, CallStatus, ErrorCode, Image, Json, ToolError};

/// What an earlier run got for the same call, to give again in place of running it.
#[derive(Clone)]
pub(crate) struct Recorded {
    pub(crate) access: Access,
    pub(crate) status: CallStatus,
    pub(crate) result: Result<Json, ToolError>,
    pub(crate) images: Vec<Image>,
}

/// What [`Scheduler::next`] reports. The number is the one given to [`Scheduler::push`].
pub(crate) enum Progress {
    /// A call that may change something starts at the next poll: the last moment to write that down.
    Writing(usize),
    /// The approver is being asked, or has answered: see [`Scheduler::is_asking`].
    Asking,
    Done(usize, CallResult),
}

struct Queued {
    number: usize,
    call: ToolCall,
    recorded: Option<Recorded>,
}

struct Head {
    number: usize,
    request: Request,
    answer: Option<Answer>,
    recorded: Option<Recorded>,
    stage: Stage,
}

enum Stage {
    Validated,
    Deciding(BoxFuture<'static, Option<Decision>>),
    Decided(Decision),
    Asking(BoxFuture<'static, Option<Approval>>),
    Allowed,
    Entering(BoxFuture<'static, Option<OwnedSemaphorePermit>>),
    Entered(Option<OwnedSemaphorePermit>),
    Starting(Option<OwnedSemaphorePermit>),
}

/// What became of the head in one move.
enum Move {
    To(Stage),
    Report(Stage, Progress),
    Refuse(ErrorCode, String),
    Postpone(Waiting),
    Reuse(Recorded),
    /// The registry has changed under the call, so it is validated and judged anew.
    Requeue,
    Start(Option<OwnedSemaphorePermit>),
}

/// The calls of one batch or one run. Dropping it cancels them.
pub(crate) struct Scheduler {
    pipeline: Arc<Pipeline>,
    queue: VecDeque<Queued>,
    head: Option<Head>,
    running: FuturesUnordered<JoinHandle<(usize, CallResult)>>,
    exclusive_running: bool,
    width: usize,
    cancel: CancellationToken,
    /// The strongest access among calls left pending. They hold back later calls as if they were still running.
    postponed: Option<Access>,
    writes_held: bool,
    has_written: bool,
}

impl Scheduler {
    pub(crate) fn new(pipeline: Arc<Pipeline>, cancel: &CancellationToken) -> Self {
        Self {
            pipeline,
            queue: VecDeque::new(),
            head: None,
            running: FuturesUnordered::new(),
            exclusive_running: false,
            width: 1,
            cancel: cancel.child_token(),
            postponed: None,
            writes_held: false,
            has_written: false,
        }
    }

    /// Runs `calls` to the end and returns their results in the same order.
    pub(crate) async fn run_batch(mut self, calls: impl IntoIterator<Item = ToolCall>) -> Vec<CallResult> {
        self.queue.extend(calls.into_iter().enumerate().map(|(number, call)| Queued { number, call, recorded: None }));
        let mut results: Vec<Option<CallResult>> = vec![None; self.queue.len()];
        let cancel = self.cancel.clone();
        let mut cancelled = std::pin::pin!(cancel.cancelled().fuse());
        while self.head.is_some() || !self.queue.is_empty() || !self.running.is_empty() {
            tokio::select! {
                biased;
                progress = self.next() => match progress {
                    Some(Progress::Done(number, result)) => results[number] = Some(result),
                    Some(_) => {}
                    None => self.cancel(),
                },
                () = &mut cancelled => {}
            }
            tokio::task::coop::consume_budget().await;
        }
        results.into_iter().flatten().collect()
    }

    pub(crate) fn push(&mut self, number: usize, call: ToolCall, recorded: Option<Recorded>) {
        self.queue.push_back(Queued { number, call, recorded });
    }

    /// The next thing that happens, or `None` if nothing can: all calls are done, or wait behind pending or held ones.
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
        self.writes_held = held;
    }

    /// Counts a write that happened before this scheduler existed.
    pub(crate) fn note_write(&mut self) {
        self.has_written = true;
    }

    pub(crate) fn is_asking(&self) -> bool {
        matches!(self.head, Some(Head { stage: Stage::Asking(_), .. }))
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Progress>> {
        if !self.running.is_empty()
            && let Poll::Ready(Some(joined)) = self.running.poll_next_unpin(cx)
        {
            self.exclusive_running = false;
            // Panics are caught inside the task, so it is lost only when tokio itself shuts down.
            let Ok((number, result)) = joined else { return Poll::Pending };
            return Poll::Ready(Some(self.done(number, result)));
        }
        match self.poll_queue(cx) {
            Poll::Ready(None) if !self.running.is_empty() => Poll::Pending,
            polled => polled,
        }
    }

    fn poll_queue(&mut self, cx: &mut Context<'_>) -> Poll<Option<Progress>> {
        loop {
            if self.head.is_none() && self.queue.is_empty() {
                return Poll::Ready(None);
            }
            if self.cancel.is_cancelled() {
                return Poll::Ready(self.abort_one());
            }
            let mut head = match self.head.take().map(Ok).or_else(|| self.admit_next()) {
                None => return Poll::Ready(None),
                Some(Ok(head)) => head,
                Some(Err((number, result))) => return Poll::Ready(Some(self.unstarted(number, *result))),
            };
            let progress = loop {
                let next = match self.advance(&mut head, cx) {
                    Poll::Ready(Some(next)) => next,
                    blocked => {
                        self.head = Some(head);
                        return blocked.map(|_| None);
                    }
                };
                match next {
                    Move::To(stage) => head.stage = stage,
                    next => break self.conclude(head, next, cx),
                }
            };
            if progress.is_some() {
                return Poll::Ready(progress);
            }
        }
    }

    /// Validates the next call, but only once it could start: an earlier call may yet change the registry.
    fn admit_next(&mut self) -> Option<Result<Head, (usize, Box<CallResult>)>> {
        if self.running.is_empty() {
            self.width = match &self.pipeline.width {
                Width::Fixed(width) => width.get(),
                Width::Sampled(sample) => catch_unwind(AssertUnwindSafe(&**sample)).map_or(1, NonZeroUsize::get),
            };
        } else if self.exclusive_running || self.running.len() >= self.width {
            return None;
        }
        let Queued { number, mut call, recorded } = self.queue.pop_front()?;
        let answer = call.answer.take();
        let admitted = admit(&self.pipeline, call).map_err(|result| (number, result));
        Some(admitted.map(|request| Head { number, request, answer, recorded, stage: Stage::Validated }))
    }

    /// One move of the head, or `None` while other calls stand in its way.
    fn advance(&self, head: &mut Head, cx: &mut Context<'_>) -> Poll<Option<Move>> {
        let Head { number, request, answer, recorded, stage } = head;
        let access = request.access();
        let denied =
            |reason: &str| Move::Refuse(ErrorCode::Denied, format!("{} was denied: {reason}", request.tool().name()));
        let is_current =
            || self.pipeline.find(request.tool().name()).is_some_and(|tool| Arc::ptr_eq(&tool, &request.0.tool));
        let has_result =
            matches!(answer, Some(Answer::Result(_) | Answer::Error(_))) && request.tool().body().is_none();
        let behind_pending =
            self.postponed.is_some_and(|pending| pending == Access::Exclusive || access == Access::Exclusive);
        Poll::Ready(Some(match stage {
            Stage::Validated if access == Access::Exclusive && !self.running.is_empty() => return Poll::Ready(None),
            Stage::Validated if access != Access::ReadOnly && self.writes_held => return Poll::Ready(None),
            // The work was cleared and done before, so there is nothing left to refuse.
            Stage::Validated if has_result => Move::To(Stage::Allowed),
            Stage::Validated => Move::To(match &self.pipeline.policy {
                Some(_) if !is_current() => return Poll::Ready(Some(Move::Requeue)),
                Some(policy) => Stage::Deciding(policy(request.clone())),
                None => Stage::Decided(Decision::Allow),
            }),
            Stage::Deciding(deciding) => match ready!(deciding.poll_unpin(cx)) {
                Some(decision) => Move::To(Stage::Decided(decision)),
                None => denied("the policy failed"),
            },
            Stage::Decided(Decision::Deny(reason)) => denied(reason),
            Stage::Decided(decision) => {
                let stale =
                    |recorded: &Recorded| recorded.access == Access::ReadOnly && (self.has_written || behind_pending);
                match (recorded.take_if(|recorded| !stale(recorded)), &*answer, &self.pipeline.approver) {
                    (Some(recorded), ..) => Move::Reuse(recorded),
                    (_, Some(Answer::Deny(reason)), _) => denied(reason),
                    (_, Some(Answer::Approve), _) => Move::To(Stage::Allowed),
                    _ if *decision == Decision::Allow => Move::To(Stage::Allowed),
                    (.., Some(approver)) => Move::Report(Stage::Asking(approver(request.clone())), Progress::Asking),
                    (.., None) => denied("it needs approval, and there is nobody to ask"),
                }
            }
            Stage::Asking(asking) => match ready!(asking.poll_unpin(cx)) {
                Some(Approval::Approve) => Move::Report(Stage::Allowed, Progress::Asking),
                Some(Approval::Later) => Move::Postpone(Waiting::Approval),
                Some(Approval::Deny(reason)) => denied(&reason),
                None => denied("the approver failed"),
            },
            Stage::Allowed if behind_pending && !has_result => return Poll::Ready(None),
            Stage::Allowed if request.tool().body().is_none() && !has_result => Move::Postpone(Waiting::Result),
            // A `run_code` call that held the gate would shut out its own inner calls.
            Stage::Allowed if self.pipeline.is_reserved(&request.0.tool) => Move::To(Stage::Entered(None)),
            Stage::Allowed => Move::To(
                self.pipeline.gate.enter(access).map_or_else(Stage::Entering, |pass| Stage::Entered(Some(pass))),
            ),
            Stage::Entering(entering) => Move::To(Stage::Entered(ready!(entering.poll_unpin(cx)))),
            Stage::Entered(_) if !is_current() => Move::Requeue,
            Stage::Entered(pass) if access == Access::ReadOnly => Move::Start(pass.take()),
            Stage::Entered(pass) => Move::Report(Stage::Starting(pass.take()), Progress::Writing(*number)),
            Stage::Starting(pass) => Move::Start(pass.take()),
        }))
    }

    fn conclude(&mut self, head: Head, last: Move, cx: &mut Context<'_>) -> Option<Progress> {
        let result = match last {
            Move::To(stage) => {
                self.head = Some(Head { stage, ..head });
                return None;
            }
            Move::Report(stage, progress) => {
                self.head = Some(Head { stage, ..head });
                return Some(progress);
            }
            Move::Start(pass) => return self.start(head, pass, cx),
            Move::Requeue => {
                let Head { number, request, answer, recorded, .. } = head;
                let call = ToolCall::new(request.id(), request.tool().name(), request.arguments().clone());
                self.queue.push_front(Queued {
                    number,
                    call: ToolCall { raw: request.0.raw, answer, ..call },
                    recorded,
                });
                return None;
            }
            Move::Refuse(code, message) => refusal(&head.request, code, message),
            Move::Postpone(waiting) => CallResult {
                status: CallStatus::Pending,
                waiting: Some(waiting),
                ..refusal(&head.request, ErrorCode::AbortedBeforeDispatch, "the call is waiting for an answer".into())
            },
            Move::Reuse(Recorded { access, status, result, images }) => CallResult {
                images,
                access: Some(access),
                reused: true,
                ..CallResult::new(head.request.id().into(), head.request.tool().name().into(), status, result)
            },
        };
        Some(self.unstarted(head.number, result))
    }

    fn start(&mut self, head: Head, pass: Option<OwnedSemaphorePermit>, cx: &mut Context<'_>) -> Option<Progress> {
        let Head { number, request, answer, .. } = head;
        let access = request.access();
        self.has_written |= access != Access::ReadOnly;
        let given = match answer.filter(|_| request.tool().body().is_none()) {
            Some(Answer::Result(value)) => Some(Ok(value)),
            Some(Answer::Error(error)) => Some(Err(error)),
            _ => None,
        };
        let (pipeline, cancel) = (self.pipeline.clone(), self.cancel.clone());
        let mut call = Box::pin(async move {
            let _pass = pass;
            (number, dispatch(&pipeline, request, given, cancel).await)
        });
        // A quick tool needs no task. Any other gets one, so that it can wind down even if this scheduler is dropped.
        if let Poll::Ready((number, result)) = call.poll_unpin(cx) {
            return Some(self.done(number, result));
        }
        self.exclusive_running = access == Access::Exclusive;
        self.running.push(tokio::spawn(call));
        cx.waker().wake_by_ref();
        None
    }

    fn abort_one(&mut self) -> Option<Progress> {
        let code = ErrorCode::AbortedBeforeDispatch;
        let reason = if self.postponed.is_some() {
            "not started: an earlier call is pending"
        } else {
            "cancelled before it started"
        };
        let (number, result) = match self.head.take() {
            Some(head) => (head.number, refusal(&head.request, code, reason.into())),
            None => {
                let Queued { number, call, .. } = self.queue.pop_front()?;
                (
                    number,
                    CallResult::new(
                        call.id,
                        call.name,
                        CallStatus::NotStarted,
                        Err(ToolError::with_code(code, reason)),
                    ),
                )
            }
        };
        Some(self.unstarted(number, result))
    }

    fn unstarted(&mut self, number: usize, result: CallResult) -> Progress {
        announce_end(&self.pipeline, &result, Duration::ZERO);
        self.done(number, result)
    }

    fn done(&mut self, number: usize, result: CallResult) -> Progress {
        if result.status == CallStatus::Pending && self.postponed != Some(Access::Exclusive) {
            self.postponed = result.access;
        }
        Progress::Done(number, result)
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.cancel();
    }
}

fn refusal(request: &Request, code: ErrorCode, message: String) -> CallResult {
    let (id, tool) = (request.id().to_owned(), request.tool().name().to_owned());
    CallResult {
        access: Some(request.access()),
        ..CallResult::new(id, tool, CallStatus::NotStarted, Err(ToolError::with_code(code, message)))
    }
}
