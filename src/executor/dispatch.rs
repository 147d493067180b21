//! Runs one call that may start: its body under cancellation and timeout, the checks on its result, the after-hook.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span, field::Empty};

use super::{
    admission::admit,
    call::{CallResult, ToolCall},
    event::Event,
    hooks::{Request, Validated},
    nesting::at_depth,
    pipeline::{LARGE_JSON, Pipeline},
};
use crate::{
    json::Json,
    text::byte_size,
    tool::{Access, Answer, Call, CallStatus, ErrorCode, Extras, Tool, ToolError, Wait},
};

type Outcome = Result<Json, ToolError>;

/// What a call that was pending brings with it.
pub(super) enum Given {
    Nothing,
    /// The host has executed the call of an external tool.
    Result(Outcome),
    /// The state that the tool's body left when it waited, the answer, and how many times it has waited.
    Answer(Box<(Json, Answer)>, u32),
}

pub(super) struct Dispatch<P> {
    pub(super) pipeline: Arc<Pipeline>,
    pub(super) cancel: CancellationToken,
    /// A callback that gets a large result before it is validated, so that the worker can decode it meanwhile.
    pub(super) preview: P,
}

impl<P: Fn(&Json)> Dispatch<P> {
    /// Runs the call and its after-hook.
    pub(super) async fn run(&self, request: Request, given: Given) -> CallResult {
        let pipeline = &*self.pipeline;
        let (span, started) =
            (span(pipeline, &request), (pipeline.events.is_some() || pipeline.log.is_some()).then(Instant::now));
        pipeline.log.iter().for_each(|log| log.start(request.id()));
        pipeline.emit(|session, unix_ms| Event::CallStart {
            session,
            unix_ms,
            id: request.id().to_owned(),
            parent: request.parent_id().map(str::to_owned),
            tool: request.tool().name().to_owned(),
        });
        let hook = pipeline.after_call.as_ref().map(|hook| (hook, request.clone()));
        let mut result = self.execute(request, given).instrument(span.clone()).await;
        if let Some((hook, request)) = hook.filter(|_| result.status != CallStatus::Pending) {
            let reviewing = hook((request, result.clone()));
            result = Box::pin(review(result, reviewing, &self.cancel, pipeline.grace)).await;
        }
        match &result.result {
            Ok(value) if pipeline.trace_content => span.record("gen_ai.tool.call.result", value.as_str()),
            Ok(_) => &span,
            Err(error) => span.record("error.type", tracing::field::display(error.code)),
        };
        announce_end(pipeline, &result, started.map_or(Duration::ZERO, |started| started.elapsed()));
        result
    }

    async fn execute(&self, request: Request, given: Given) -> CallResult {
        let pipeline = &*self.pipeline;
        let Validated { id, key, tool, arguments, access, raw, origin, notes, .. } = Arc::unwrap_or_clone(request.0);
        // `run_code` is not counted, because the writes of its program are.
        let counts_as_write = access.may_write() && !pipeline.is_reserved(&tool);
        if counts_as_write {
            pipeline.gate.count_write();
        }
        let (given, answer, rounds) = match given {
            Given::Nothing => (None, None, 0),
            Given::Result(result) => (Some(result), None, 0),
            Given::Answer(answer, rounds) => (None, Some(*answer), rounds),
        };
        let call = Call::new(id.clone(), key, raw, self.cancel.child_token(), origin, answer);
        notes.into_iter().for_each(|note| call.note(note));
        let (status, mut result) = match (given, tool.body()) {
            (None, Some(body)) => {
                let body = at_depth(call.depth(), async { body(arguments, call.clone()).await });
                let body = AssertUnwindSafe(body).catch_unwind();
                let body = body.map(|caught| caught.unwrap_or_else(|panic| Err(panicked(&*panic))));
                // Wait for `run_code` without a limit. Its calls each have a grace period, and it must report on them.
                let grace = if pipeline.is_reserved(&tool) { Duration::MAX } else { pipeline.grace };
                supervise(body, call.cancellation(), tool.time_limit(), grace, access).await
            }
            (given, _) => settle(given.unwrap_or_else(|| Err("the tool is executed elsewhere".into())), false),
        };
        // A read changes nothing, so its outcome is never reported as unknown.
        let status =
            if status == CallStatus::Unknown && !access.may_write() { unfinished_read(&mut result) } else { status };
        let Extras { mut images, notes, wait } = call.take_extras();
        // A body that has asked to wait and then returns a result has finished after all.
        let wait = wait.filter(|_| result.is_err()).map(|wait| Box::new(Wait { round: rounds + wait.round, ..wait }));
        let mut problem = None;
        if images.iter().map(|image| image.data.len()).sum::<usize>() > pipeline.attachment_bytes {
            images.clear();
            problem =
                result.is_ok().then(|| format!("has more than {} of images", byte_size(pipeline.attachment_bytes)));
        } else if let Ok(value) = &result {
            problem = self.check(&tool, value, raw).await.err();
        }
        if let Some(problem) = problem {
            result = Err(ToolError::with_code(
                ErrorCode::InvalidOutput,
                format!("{} finished, but its result {problem}", tool.name()),
            ));
        }
        if counts_as_write && wait.is_none() && matches!(status, CallStatus::Error | CallStatus::NotStarted) {
            pipeline.gate.uncount_write();
        }
        let status = if wait.is_some() { CallStatus::Pending } else { status };
        CallResult {
            images,
            notes,
            access: Some(access),
            wait,
            ..CallResult::new(id, tool.name().to_owned(), status, result)
        }
    }

    async fn check(&self, tool: &Arc<Tool>, value: &Json, raw: bool) -> Result<(), String> {
        let (bytes, limit) = (value.as_str().len(), self.pipeline.value_bytes);
        let checked = match bytes {
            _ if bytes > limit => return Err(format!("is larger than {}", byte_size(limit))),
            _ if raw || tool.spec().output_schema.is_none() => Ok(()),
            ..LARGE_JSON => catch_unwind(AssertUnwindSafe(|| tool.check_result(value)))
                .unwrap_or_else(|_| Err("the validator panicked".into())),
            _ => {
                // Send no preview if there is an after-hook, which may withhold the result from the worker.
                if self.pipeline.after_call.is_none() {
                    (self.preview)(value);
                }
                let (tool, value) = (tool.clone(), value.clone());
                tokio::task::spawn_blocking(move || tool.check_result(&value))
                    .await
                    .map_err(|error| error.to_string())
                    .flatten()
            }
        };
        checked.map_err(|violations| format!("does not fit its declared type: {violations}"))
    }
}

/// Passes a result that was made outside the pipeline through the after-hook, as the result of `call`.
pub(crate) async fn review_call(
    pipeline: &Pipeline,
    call: ToolCall,
    result: CallResult,
    cancel: &CancellationToken,
) -> CallResult {
    let Some(hook) = &pipeline.after_call else { return result };
    let reviewing = match admit(pipeline, call, false) {
        Ok(request) => hook((request, result.clone())),
        Err(_) => std::future::ready(None).boxed(),
    };
    review(result, reviewing, cancel, pipeline.grace).await
}

pub(super) fn announce_end(pipeline: &Pipeline, result: &CallResult, elapsed: Duration) {
    pipeline.log.iter().for_each(|log| log.end(pipeline.parent(), result, elapsed));
    pipeline.emit(|session, unix_ms| Event::CallEnd {
        session,
        unix_ms,
        id: result.id.clone(),
        parent: pipeline.parent().map(|parent| parent.to_string()),
        tool: result.tool.clone(),
        status: result.status,
        elapsed,
    });
}

/// The tracing span of a call. Its field names follow OpenTelemetry's conventions for generative AI.
fn span(pipeline: &Pipeline, request: &Request) -> Span {
    tracing::info_span!(
        "execute_tool",
        otel.name = format_args!("execute_tool {}", request.tool().name()),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = request.tool().name(),
        gen_ai.tool.call.id = request.id(),
        gen_ai.tool.call.arguments = pipeline.trace_content.then(|| tracing::field::display(request.arguments())),
        gen_ai.tool.call.result = Empty,
        "error.type" = Empty,
    )
}

/// Waits for `body`. On cancellation or timeout the body is signalled, and then has `grace` to return.
/// The timers are boxed to keep this future small, since most calls never need them.
async fn supervise(
    body: impl Future<Output = Outcome>,
    signal: &CancellationToken,
    timeout: Option<Duration>,
    grace: Duration,
    access: Access,
) -> (CallStatus, Outcome) {
    let mut body = pin!(body);
    let expiry = async {
        match timeout {
            Some(timeout) => Box::pin(tokio::time::sleep(timeout)).await,
            None => std::future::pending().await,
        }
    };
    let (code, cause) = tokio::select! {
        biased;
        result = &mut body => return settle(result, signal.is_cancelled()),
        () = signal.cancelled() => (ErrorCode::Aborted, "cancelled".to_owned()),
        () = expiry => (ErrorCode::Timeout, format!("timed out after {:?}", timeout.unwrap_or_default())),
    };
    signal.cancel();
    let Ok(result) = Box::pin(tokio::time::timeout(grace, body)).await else {
        let doubt = if access.may_write() { "; outcome unknown" } else { "" };
        return (CallStatus::Unknown, Err(ToolError::with_code(code, format!("{cause} and did not stop{doubt}"))));
    };
    let (status, result) = settle(result, true);
    let result = result.map_err(|error| match code {
        ErrorCode::Timeout => ToolError { code, message: format!("{cause}: {}", error.message), ..error },
        _ => error,
    });
    (status, result)
}

/// The status of a call whose body returned. `signalled` says that the body was told to stop; a success ignores that.
fn settle(result: Outcome, signalled: bool) -> (CallStatus, Outcome) {
    let Err(mut error) = result else { return (CallStatus::Ok, result) };
    if error.code == ErrorCode::AbortedBeforeDispatch {
        return (CallStatus::NotStarted, Err(error));
    }
    if error.code == ErrorCode::InvalidOutput && !error.outcome_unknown {
        return (CallStatus::Ok, Err(error));
    }
    if signalled {
        error.code = ErrorCode::Aborted;
    }
    let status = match (error.outcome_unknown, signalled) {
        (true, _) => CallStatus::Unknown,
        (false, true) => CallStatus::Interrupted,
        (false, false) => CallStatus::Error,
    };
    (status, Err(error))
}

fn unfinished_read(result: &mut Outcome) -> CallStatus {
    let Err(error) = result else { return CallStatus::Ok };
    error.outcome_unknown = false;
    if matches!(error.code, ErrorCode::Timeout | ErrorCode::Aborted) {
        CallStatus::Interrupted
    } else {
        CallStatus::Error
    }
}

fn panicked(panic: &(dyn Any + Send)) -> ToolError {
    let reason = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    ToolError::new(format!("the tool panicked: {}", reason.unwrap_or("no message"))).outcome_unknown()
}

/// Takes the result and the images from the after-hook. If the hook panics or outlasts a cancellation, withholds both.
async fn review(
    original: CallResult,
    reviewing: BoxFuture<'static, Option<CallResult>>,
    cancel: &CancellationToken,
    grace: Duration,
) -> CallResult {
    let reviewed = tokio::select! {
        biased;
        reviewed = reviewing => reviewed,
        () = cancel.cancelled().then(|()| tokio::time::sleep(grace)) => None,
    };
    let withheld =
        || (Err(ToolError::with_code(ErrorCode::Denied, "the result was withheld: the after-hook failed")), Vec::new());
    let (result, images) = reviewed.map_or_else(withheld, |reviewed| (reviewed.result, reviewed.images));
    CallResult { result, images, ..original }
}
