//! One `tools/call`. It executes in a task of its own, while the request's task handles progress and approvals.

use std::sync::Arc;

use futures_util::{StreamExt, stream::FuturesUnordered};
use rmcp::{
    ErrorData,
    model::{CallToolRequestParams, CallToolResponse, CallToolResult},
};
use serde_json::Value;
use tokio::{sync::mpsc, task::JoinHandle};
use tokio_util::sync::DropGuard;

use super::{
    approval::{self, Question, Tickets},
    context::{Context, Shared, is_modern, is_one_shot},
    listing::original_name,
    progress::Progress,
    result,
};
use crate::{
    executor::ToolCall,
    session::{Options, Session},
    sources::mcp::ServerState,
};

/// A call in progress. Dropping it cancels the call.
pub(super) struct ActiveCall {
    task: JoinHandle<Result<CallToolResult, ErrorData>>,
    questions: mpsc::UnboundedReceiver<Question>,
    progress: Progress,
    _cancel: DropGuard,
}

impl ActiveCall {
    pub(super) fn start(
        shared: &Arc<Shared>,
        session: &Session,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Self {
        let (id, name) = (format!("{:016x}", fastrand::u64(..)), request.name.into_owned());
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let cancel = shared.stop.child_token();
        let (approver, questions) = approval::approver(context);
        let options = Options::new().cancel(cancel.clone()).approver(approver);
        let options = if is_one_shot(context) { options.one_shot() } else { options };
        let (progress, options) = Progress::new(context, &shared.servers, &id, &name, options);

        let (for_task, session, cancelled) = (shared.clone(), session.clone(), cancel.clone());
        let task = shared.calls.spawn(async move {
            cancelled.run_until_cancelled(wait_for_servers(&for_task, &name, &arguments)).await;
            let name = original_name(for_task.runtime.tools(), name);
            let tool = for_task.runtime.tools().get(&name);
            let is_relayed = tool.as_ref().is_some_and(|tool| for_task.servers.owns(tool));
            let call = ToolCall::new(id, name, arguments);
            let outcome = session.execute_with([if is_relayed { call.raw() } else { call }], options).await.pop();
            result::convert(
                outcome.expect("every call has a result"),
                tool.as_deref(),
                is_relayed,
                for_task.runtime.limits(),
            )
        });
        Self { task, questions, progress, _cancel: cancel.drop_guard() }
    }

    /// Waits for the call's result. From protocol 2026-07-28, a call that needs approval ends the request early, with
    /// the question and a ticket that the client sends back with the answer.
    pub(super) async fn respond(
        mut self,
        tickets: &Tickets<Self>,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut dialogs = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled() => return Err(ErrorData::internal_error("the call was cancelled", None)),
                update = self.progress.next() => self.progress.send(update, context).await,
                ended = &mut self.task => {
                    return ended.map_err(|error| ErrorData::internal_error(error.to_string(), None))?.map(Into::into);
                }
                Some(question) = self.questions.recv() => {
                    if is_modern(context) {
                        let others = std::iter::from_fn(|| self.questions.try_recv().ok());
                        let questions = [question].into_iter().chain(others).collect();
                        return Ok(tickets.issue(self, questions)?.into());
                    }
                    dialogs.push(question.elicit(&context.peer));
                }
                Some(()) = dialogs.next() => {}
            }
        }
    }
}

/// Waits until the servers that a call names have started or failed. A call that names no server may be searching for a
/// tool, so it waits for all servers, but only in the gateway's first seconds.
async fn wait_for_servers(shared: &Shared, name: &str, arguments: &Value) {
    let servers = shared.servers.status();
    if servers.iter().all(|server| server.state != ServerState::Starting) {
        return;
    }
    let text = format!("{name} {arguments}");
    let is_named =
        |server: &&str| [format!("mcp__{server}__"), format!("\"{server}\"")].iter().any(|it| text.contains(it));
    let named: Vec<&str> = servers.iter().map(|server| server.name.as_str()).filter(is_named).collect();
    if named.is_empty() {
        shared.wait_for_startup().await;
    }
    // A module that the program imports may call any server.
    let has_imports = arguments["code"].as_str().is_some_and(|code| code.contains("import "));
    shared.servers.settled(|server| has_imports || named.contains(&server)).await;
}
