//! Runs one cleared call: its body under cancellation and timeout, the checks on its result, the after-hook.

use std::{
    any::Any,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span, field::Empty};

use super::{CallResult, Event, Pipeline, Request, call::Waiting, hooks::Validated};
use crate::{Call, CallStatus, ErrorCode, Json, ToolError, text::byte_size};

/// `given` is the result of an external tool, which has no body here.
pub(super) async fn dispatch(
    pipeline: &Pipeline,
    request: Request,
    given: Option<Result<Json, ToolError>>,
    cancel: CancellationToken,
) -> CallResult {
    let span = span(pipeline, &request);
    let started = pipeline.events.is_some().then(Instant::now);
    pipeline.emit(|| Event::CallStart {
        id: request.id().to_owned(),
        parent: request.parent_id().map(str::to_owned),
        tool: request.tool().name().to_owned(),
    });
    let result = match &pipeline.after_call {
        None => execute(pipeline, request, given, &cancel).instrument(span.clone()).await,
        Some(hook) => {
            let result = execute(pipeline, request.clone(), given, &cancel).instrument(span.clone()).await;
            let reviewing = (result.status != CallStatus::Pending).then(|| hook((request, result.clone())));
            match reviewing {
                Some(reviewing) => review(result, reviewing, &cancel, pipeline.grace).await,
                None => result,
            }
        }
    };
    match &result.result {
        Ok(value) if pipeline.trace_content => span.record("gen_ai.tool.call.result", value.as_str()),
        Ok(_) => &span,
        Err(error) => span.record("error.type", tracing::field::display(error.code)),
    };
    announce_end(pipeline, &result, started.map_or(Duration::ZERO, |started| started.elapsed()));
    result
}

pub(super) fn announce_end(pipeline: &Pipeline, result: &CallResult, elapsed: Duration) {
    pipeline.emit(|| Event::CallEnd {
        id: result.id.clone(),
        parent: pipeline.parent().map(|parent| parent.to_string()),
        tool: result.tool.clone(),
        status: result.status,
        elapsed,
    });
}

/// The field names are those of OpenTelemetry's conventions for generative AI.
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

async fn execute(
    pipeline: &Pipeline,
    request: Request,
    given: Option<Result<Json, ToolError>>,
    cancel: &CancellationToken,
) -> CallResult {
    let Validated { id, tool, arguments, access, raw, context, .. } = Arc::unwrap_or_clone(request.0);
    let call = Call::new(id.clone(), raw, cancel.child_token(), context);
    let body = async {
        match (given, tool.body()) {
            (Some(result), _) => result,
            (None, Some(body)) => body(arguments, call.clone()).await,
            (None, None) => {
                Err(ToolError::with_code(ErrorCode::AbortedBeforeDispatch, "the tool is executed elsewhere"))
            }
        }
    };
    let body =
        AssertUnwindSafe(body).catch_unwind().map(|caught| caught.unwrap_or_else(|panic| Err(panicked(&*panic))));
    let (status, result) = if pipeline.is_reserved(&tool) {
        // A program bounds its own wait for its calls; dropping it would lose its account of them.
        settle(body.await, call.cancellation().is_cancelled())
    } else {
        supervise(body, call.cancellation(), tool.time_limit(), pipeline.grace).await
    };
    let (images, continuation) = call.take_extras();
    let image_bytes: usize = images.iter().map(|image| image.data.len()).sum();
    let refused = |problem: String| {
        ToolError::with_code(ErrorCode::InvalidOutput, format!("{} finished, but its result {problem}", tool.name()))
    };
    let result = result.and_then(|value| {
        if value.as_str().len() > pipeline.value_bytes {
            return Err(refused(format!("is larger than {}", byte_size(pipeline.value_bytes))));
        }
        if image_bytes > pipeline.attachment_bytes {
            return Err(refused(format!("has more than {} of images", byte_size(pipeline.attachment_bytes))));
        }
        if !raw {
            tool.check_result(&value)
                .map_err(|violations| refused(format!("does not fit its declared type: {violations}")))?;
        }
        Ok(value)
    });
    let waiting = continuation.map(Waiting::Inner);
    CallResult {
        images: if image_bytes > pipeline.attachment_bytes { Vec::new() } else { images },
        access: Some(access),
        status: if waiting.is_some() { CallStatus::Pending } else { status },
        waiting,
        ..CallResult::new(id, tool.name().to_owned(), status, result)
    }
}

/// Waits for `body`. Once it is cancelled or late it is signalled, and has `grace` to return.
async fn supervise(
    body: impl Future<Output = Result<Json, ToolError>>,
    signal: &CancellationToken,
    timeout: Option<Duration>,
    grace: Duration,
) -> (CallStatus, Result<Json, ToolError>) {
    let mut body = pin!(body);
    let expiry = async {
        match timeout {
            Some(timeout) => tokio::time::sleep(timeout).await,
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
    let Ok(result) = tokio::time::timeout(grace, body).await else {
        return (
            CallStatus::Unknown,
            Err(ToolError::with_code(code, format!("{cause} and did not stop; outcome unknown"))),
        );
    };
    let (status, result) = settle(result, true);
    let result = result.map_err(|error| match code {
        ErrorCode::Timeout => ToolError { code, message: format!("{cause}: {}", error.message), ..error },
        _ => error,
    });
    (status, result)
}

/// A tool that succeeds has finished, signalled or not.
fn settle(result: Result<Json, ToolError>, signalled: bool) -> (CallStatus, Result<Json, ToolError>) {
    let Err(mut error) = result else { return (CallStatus::Ok, result) };
    if error.code == ErrorCode::AbortedBeforeDispatch {
        return (CallStatus::NotStarted, Err(error));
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

fn panicked(panic: &(dyn Any + Send)) -> ToolError {
    let reason = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    ToolError::new(format!("the tool panicked: {}", reason.unwrap_or("no message"))).outcome_unknown()
}

/// Takes the result and the images from the after-hook. If the hook fails, nothing that it should have seen passes.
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
