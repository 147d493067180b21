//! Waits for the result of a call that a server runs as a task.
//!
//! In protocol 2025-11-25 the client asks for a task, and `tasks/result` waits for it. In the extension that replaced
//! this, the server chooses to answer with a task, and the client polls. Once a task has begun, even a request
//! that the server refuses leaves the call's outcome unknown, so such errors are passed on as unreadable replies.

use std::time::Duration;

use rmcp::{
    ServiceError,
    model::{CallToolRequestParams, ErrorData},
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    exchange::Exchange,
    link::describe,
    wire::{self, unreadable_reply},
};

/// Most tasks are short, so the first polls come sooner than the server suggests.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const USUAL_PAUSE_MS: u64 = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    task_id: String,
    status: String,
    status_message: Option<String>,
    poll_interval_ms: Option<u64>,
    result: Option<Box<RawValue>>,
    error: Option<ErrorData>,
}

/// Calls a tool that is listed as requiring a task.
pub(super) async fn call(exchange: &mut Exchange, params: &CallToolRequestParams) -> Result<String, ServiceError> {
    let params = json!({ "name": params.name, "arguments": params.arguments, "task": {} });
    let reply = exchange.ask("tools/call", params).await?;
    // A server may refuse the arguments with an ordinary result.
    let created: Value = serde_json::from_str(&reply).unwrap_or_default();
    let Some(id) = created["task"]["taskId"].as_str() else { return Ok(reply) };
    exchange.task = Some(id.to_owned());
    let result = exchange
        .ask("tasks/result", json!({ "taskId": id }))
        .await
        .map_err(|error| unreadable_reply(&describe(&error)))?;
    exchange.task = None;
    Ok(result)
}

/// Polls the task that `created` describes, until it has a result.
pub(super) async fn follow(exchange: &mut Exchange, created: &str) -> Result<String, ServiceError> {
    let read =
        |text: &str| serde_json::from_str::<Task>(text).map_err(|error| unreadable_reply(&wire::malformed(&error)));
    let id = read(created)?.task_id;
    exchange.task = Some(id.clone());
    let mut pause = FIRST_PAUSE;
    loop {
        let reply = exchange.ask("tasks/get", json!({ "taskId": id })).await;
        let task = read(&reply.map_err(|error| unreadable_reply(&describe(&error)))?)?;
        let outcome = match (&*task.status, task.result, task.error) {
            ("working", ..) => None,
            ("completed", Some(result), _) => Some(Ok(Box::<str>::from(result).into())),
            ("failed", _, Some(error)) => Some(Err(ServiceError::McpError(error))),
            (status, ..) => {
                let detail = task.status_message.map(|message| format!(": {message}")).unwrap_or_default();
                return Err(unreadable_reply(&format!("the task's status is {status:?}{detail}")));
            }
        };
        if let Some(outcome) = outcome {
            exchange.task = None;
            return outcome;
        }
        tokio::time::sleep(pause).await;
        let suggested = Duration::from_millis(task.poll_interval_ms.unwrap_or(USUAL_PAUSE_MS));
        pause = (pause * 2).min(suggested).max(FIRST_PAUSE);
    }
}
