//! Decides when each call starts.
//!
//! Calls leave the queue in order, one at a time. Only when the [`Head`] has started, or been refused, is the next
//! call validated and takes its place.

use std::{
    collections::VecDeque,
    future::poll_fn,
    num::NonZeroUsize,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use serde_json::Value;
use tokio::{sync::mpsc, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::{
    Answer, Arguments, CallResult, LARGE_JSON, Pipeline, Recorded, Request, ToolCall, Width,
    admission::admit,
    dispatch::{Dispatch, announce_end},
    gate::Pass,
    head::{Head, Stage, Traffic, Verdict},
};
use crate::{
    json::Json,
    tool::{Access, CallStatus, ErrorCode, ToolError},
};

/// What [`Scheduler::next`] reports. The number is the one given to [`Scheduler::push`].
pub(crate) enum Progress {
    /// A call that may change something starts at the next poll: the last moment to write that down.
    Writing(usize),
    /// The approver is being asked, or has answered: see [`Scheduler::is_asking`].
    Asking,
    /// A large result that is still being validated. It can be made ready meanwhile, but must not be used.
    Preview(usize, Json),
    Done(usize, CallResult),
}

struct Queued {
    number: usize,
    call: ToolCall,
    recorded: Option<Recorded>,
    /// Large arguments are parsed on another thread, which gives them back as text if they are malformed.
    parsing: Option<JoinHandle<Arguments>>,
}

/// The calls of one batch or one run. Dropping it cancels them.
pub(crate) struct Scheduler {
    pipeline: Arc<Pipeline>,
    queue: VecDeque<Queued>,
    head: Option<Head>,
    head_is_large: bool,
    running: FuturesUnordered<JoinHandle<(usize, CallResult)>>,
    preview_sender: mpsc::UnboundedSender<(usize, Json)>,
    previews: mpsc::UnboundedReceiver<(usize, Json)>,
    traffic: Traffic,
    exclusive_running: bool,
    width: usize,
    cancel: CancellationToken,
}

impl Scheduler {
    pub(crate) fn new(pipeline: Arc<Pipeline>, cancel: &CancellationToken) -> Self {
        let (preview_sender, previews) = mpsc::unbounded_channel();
        Self {
            pipeline,
            queue: VecDeque::new(),
            head: None,
            head_is_large: false,
            running: FuturesUnordered::new(),
            preview_sender,
            previews,
            traffic: Traffic::default(),
            exclusive_running: false,
            width: 1,
            cancel: cancel.child_token(),
        }
    }

    /// Runs `calls` to the end and returns their results in the same order.
    pub(crate) async fn run_batch(mut self, calls: impl IntoIterator<Item = ToolCall>) -> Vec<CallResult> {
        calls.into_iter().enumerate().for_each(|(number, call)| self.push(number, call, None));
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
        self.queue.push_back(Queued { number, call, recorded, parsing: None });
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
        self.traffic.writes_held = held;
    }

    /// Counts a write that happened before this scheduler existed.
    pub(crate) fn note_write(&mut self) {
        self.traffic.has_written = true;
    }

    pub(crate) fn has_written(&self) -> bool {
        self.traffic.has_written
    }

    pub(crate) fn is_asking(&self) -> bool {
        matches!(self.head, Some(Head { stage: Stage::Asking(_), .. }))
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Progress>> {
        if !self.running.is_empty() {
            if let Poll::Ready(Some((number, result))) = self.previews.poll_recv(cx) {
                return Poll::Ready(Some(Progress::Preview(number, result)));
            }
            if let Poll::Ready(Some(joined)) = self.running.poll_next_unpin(cx) {
                // Panics are caught inside the task, so it is lost only when tokio itself shuts down.
                let Ok((number, result)) = joined else { return Poll::Pending };
                self.exclusive_running = false;
                self.traffic.running -= 1;
                self.traffic.running_writes -= usize::from(result.access != Some(Access::ReadOnly));
                return Poll::Ready(Some(self.done(number, result)));
            }
        }
        match self.poll_queue(cx) {
            Poll::Ready(None) if !self.running.is_empty() => Poll::Pending,
            polled => polled,
        }
    }

    fn poll_queue(&mut self, cx: &mut Context<'_>) -> Poll<Option<Progress>> {
        while self.head.is_some() || !self.queue.is_empty() {
            if self.cancel.is_cancelled() && !self.next_has_result() {
                return Poll::Ready(self.abort_one());
            }
            let Some(head) = &mut self.head else {
                if !self.has_room() {
                    break;
                }
                match ready!(self.poll_admit(cx)) {
                    None => continue,
                    refused => return Poll::Ready(refused),
                }
            };
            let progress = match ready!(head.poll(&self.pipeline, &self.traffic, cx)) {
                Verdict::Blocked => break,
                Verdict::Asking => Some(Progress::Asking),
                Verdict::Writing => Some(Progress::Writing(head.number)),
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
        self.head.as_ref().map_or_else(|| self.queue.front().is_some_and(|next| is_done(&next.call)), Head::has_result)
    }

    fn has_room(&mut self) -> bool {
        if self.running.is_empty() {
            self.width = match &self.pipeline.width {
                Width::Fixed(width) => width.get(),
                Width::Sampled(sample) => catch_unwind(AssertUnwindSafe(&**sample)).map_or(1, NonZeroUsize::get),
            };
        }
        !self.exclusive_running && self.running.len() < self.width
    }

    /// Makes the next call the head, or refuses it. This waits until it could start, since an earlier call may yet
    /// change the registry.
    fn poll_admit(&mut self, cx: &mut Context<'_>) -> Poll<Option<Progress>> {
        let Some(next) = self.queue.front_mut() else { return Poll::Ready(None) };
        if let Arguments::Text(text) = &mut next.call.arguments
            && (LARGE_JSON..=self.pipeline.value_bytes).contains(&text.len())
        {
            let text = std::mem::take(text);
            let parse = move || serde_json::from_str::<Value>(&text).map_or(Arguments::Text(text), Arguments::Value);
            next.parsing = Some(tokio::task::spawn_blocking(parse));
        }
        if let Some(parsing) = &mut next.parsing {
            let Ok(arguments) = ready!(parsing.poll_unpin(cx)) else { return Poll::Pending };
            next.call.arguments = arguments;
        }
        let Some(Queued { number, mut call, recorded, parsing }) = self.queue.pop_front() else {
            return Poll::Ready(None);
        };
        let answer = call.answer.take();
        match admit(&self.pipeline, call) {
            Ok(request) => self.head = Some(Head { number, request, answer, recorded, stage: Stage::Validated }),
            Err(refusal) => return Poll::Ready(Some(self.unstarted(number, *refusal))),
        }
        self.head_is_large = parsing.is_some();
        Poll::Ready(None)
    }

    fn conclude(&mut self, verdict: Verdict, cx: &mut Context<'_>) -> Option<Progress> {
        let Head { number, request, answer, recorded, .. } = self.head.take()?;
        let result = match verdict {
            Verdict::Start(pass) => return self.start(number, request, answer, pass, cx),
            Verdict::Denied(reason) => {
                refusal(&request, ErrorCode::Denied, format!("{} was denied: {reason}", request.tool().name()))
            }
            Verdict::Postponed(waiting) => CallResult {
                status: CallStatus::Pending,
                waiting: Some(waiting),
                ..refusal(&request, ErrorCode::AbortedBeforeDispatch, "the call is waiting for an answer".into())
            },
            Verdict::Reused(Recorded { access, status, result, images }) => CallResult {
                images,
                access: Some(access),
                reused: true,
                ..CallResult::new(request.id().into(), request.tool().name().into(), status, result)
            },
            _ => {
                let call = ToolCall::new(request.id(), request.tool().name(), request.arguments().clone());
                self.queue.push_front(Queued {
                    number,
                    call: ToolCall { raw: request.0.raw, answer, ..call },
                    recorded,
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
        answer: Option<Answer>,
        pass: Option<Pass>,
        cx: &mut Context<'_>,
    ) -> Option<Progress> {
        let access = request.access();
        let given = answer.filter(|_| request.tool().body().is_none()).and_then(Answer::into_result);
        let previews = self.preview_sender.clone();
        let preview = move |result: &Json| drop(previews.send((number, result.clone())));
        let dispatch = Dispatch { pipeline: self.pipeline.clone(), cancel: self.cancel.clone(), preview };
        let mut call = Box::pin(async move {
            let _pass = pass;
            (number, dispatch.run(request, given).await)
        });
        // A quick call needs no task. Any other gets one, so that it can wind down even if this scheduler is dropped.
        if !self.head_is_large
            && let Poll::Ready((number, result)) = call.poll_unpin(cx)
        {
            return Some(self.done(number, result));
        }
        self.exclusive_running = access == Access::Exclusive;
        self.traffic.running += 1;
        self.traffic.running_writes += usize::from(access.may_write());
        self.running.push(tokio::spawn(call));
        cx.waker().wake_by_ref();
        None
    }

    fn abort_one(&mut self) -> Option<Progress> {
        let code = ErrorCode::AbortedBeforeDispatch;
        let reason = match self.traffic.postponed {
            Some(_) => "not started: an earlier call is pending",
            None => "cancelled before it started",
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
        let traffic = &mut self.traffic;
        if result.status == CallStatus::Pending && traffic.postponed != Some(Access::Exclusive) {
            traffic.postponed = result.access;
        }
        traffic.has_written |= result.status.is_new_write(result.access, result.reused);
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
