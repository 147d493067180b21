//! Executes one tool call in a client's session, and makes its result.

use std::sync::Arc;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{
    client::{Client, Registration},
    context::Shared,
    listing::original_name,
    mailbox::briefly,
    marker::Markers,
    result,
    share::Places,
    status::{Outcome, failure, handle_note, output},
    tenant::Tenant,
};
use crate::{
    executor::{CallLog, ToolCall},
    limits::Limits,
    session::Options,
    sources::mcp::ServerState,
    sync::lock,
    tool::{Mode, RUN_CODE},
};

pub(super) struct Execution {
    pub(super) tenant: Arc<Tenant>,
    pub(super) client: Arc<Client>,
    pub(super) places: Arc<Places>,
    pub(super) log: CallLog,
    /// Whether the client has no session, so that this call begins one whose handle the model does not have yet.
    pub(super) is_new_session: bool,
    pub(super) name: String,
    pub(super) arguments: Value,
}

pub(super) fn is_program(tenant: &Tenant, name: &str) -> bool {
    name == RUN_CODE && tenant.tools.mode() != Mode::Native
}

impl Execution {
    pub(super) async fn run(self, id: String, cancel: CancellationToken, options: Options) -> Outcome {
        let Self { tenant, client, places, log, is_new_session, name, arguments } = self;
        let (shared, is_program) = (&tenant.shared, is_program(&tenant, &name));
        if is_program && !places.join([&client.share, &tenant.share]).await {
            return Ok(failure("Too many of your programs are waiting to run, so this one was not started."));
        }
        cancel.run_until_cancelled(wait_for_servers(shared, &name, &arguments)).await;
        cancel.run_until_cancelled(places.wait_for_slots()).await;

        // A module that the program imports may call `store` too.
        let may_store =
            arguments["code"].as_str().is_some_and(|code| code.contains("store") || code.contains("import"));
        let code = arguments["code"].as_str().filter(|_| is_new_session && is_program);
        let markers = code.map(|code| Markers::of(&tenant, code));
        let name = original_name(&tenant.tools, name);
        let tool = tenant.tools.get(&name);
        let is_relayed = tool.as_ref().is_some_and(|tool| shared.servers.owns(tool));
        let call = ToolCall::new(id, name, arguments);
        let options = options.cancel(cancel).ask_about(tenant.ask.clone()).note_empty_store().log(log.clone());
        let options = markers.iter().map(|markers| markers.mark(&client.id)).fold(options, Options::marker);
        let result = client.session.execute_with([if is_relayed { call.raw() } else { call }], options).await.pop();
        places.leave().await;
        let result = result.expect("every call has a result");
        let (has_failed, limits) = (result.is_error(), shared.runtime.limits());
        let mut outcome = result::convert(result, tool.as_deref(), is_relayed, limits);

        let Some(text) = output(&mut outcome) else { return outcome };
        let has_written = || log.calls().iter().any(|call| call.is_write && call.parent.is_some());
        if has_failed && shared.stop.is_cancelled() {
            lock(&client.interrupted).extend(has_written().then(|| text.clone()));
            *text += "\nThe gateway that ran this was shut down.";
        } else if has_failed && client.stop.is_cancelled() {
            let lines = text.lines().filter(|line| !line.contains("resume: true"));
            *text = lines.chain(["Its session has ended, so it cannot be resumed."]).collect::<Vec<_>>().join("\n");
        } else if has_failed {
            text.extend(setting_of_time_limit(text, limits).map(|setting| {
                format!("\nThe user can raise this time limit with {setting} in the gateway's configuration.")
            }));
        }
        // The handle costs tokens, so the model gets it only if the session holds something to come back for.
        let needs_handle = is_new_session && is_program && (has_failed || may_store || text.contains("load("));
        if needs_handle && let Ok(result) = &mut outcome {
            result.content.push(match Registration::save(&client.mailbox, None).await {
                Ok(()) => handle_note(&client.id),
                Err(error) => rmcp::model::ContentBlock::text(format!("Nothing is kept for later runs: {error}")),
            });
        }
        if let Some(markers) = markers.filter(|_| has_written()) {
            briefly(markers.remove(&client.id)).await;
        }
        outcome
    }
}

/// The setting whose time limit `failure` reports, if any. The library's own words know nothing of settings.
fn setting_of_time_limit(failure: &str, limits: &Limits) -> Option<&'static str> {
    let has = |words: &str, limit| failure.contains(&format!("{words} {limit:?}"));
    if has("ran for more than", limits.timeout) || has("timed out after", limits.timeout) {
        return Some("limits.timeout");
    }
    has("computed for more than", limits.compute).then_some("limits.compute")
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
