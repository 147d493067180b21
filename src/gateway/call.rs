//! One `tools/call` request, which starts a run, answers a run's question, or waits for or stops a run.

use std::sync::Arc;

use rmcp::{
    ErrorData,
    model::{CallToolRequestParams, InputResponses, JsonObject},
};
use serde_json::Value;

use super::{
    approval::{self, Ticket},
    client::Client,
    context::{Context, can_ask},
    detached::Detached,
    execution::is_program,
    handover::{Handover, Offer},
    id::Id,
    marker::Markers,
    question::Choice,
    reply::{APPROVAL, Outbox, Reply, Response},
    run::Run,
    status::{failure, not_started},
    tenant::Tenant,
};
use crate::{storage::StorageError, tool::TOOL_HELP};

pub(super) struct Call<'a> {
    pub(super) tenant: &'a Arc<Tenant>,
    /// `None` under a protocol that has no sessions.
    pub(super) client: Option<&'a Arc<Client>>,
    pub(super) outbox: Option<&'a Outbox>,
    pub(super) context: &'a Context,
}

/// Why a request has no run to follow, in words for the model.
struct Refusal(String);

impl From<&str> for Refusal {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl From<StorageError> for Refusal {
    fn from(error: StorageError) -> Self {
        Self(not_started(&error))
    }
}

impl Call<'_> {
    pub(super) async fn answer(self, request: CallToolRequestParams) -> Response {
        let reply = Reply::new(&self.tenant.shared, self.context, self.outbox);
        let (name, mut arguments) = (request.name.into_owned(), request.arguments.unwrap_or_default());
        let answered = async {
            if let Some(ticket) = &request.request_state {
                return Ok(match self.redeem(ticket, request.input_responses.unwrap_or_default()).await {
                    Ok((run, rounds)) => reply.for_detached(run, rounds).await,
                    Err(error) => Err(error),
                });
            }
            let is_program = is_program(self.tenant, &name);
            if is_program && let Some(run) = self.earlier_run(&mut arguments).await? {
                return Ok(reply.for_detached(run, 0).await);
            }
            let known = match self.client {
                None if is_program => self.client_by_handle(&mut arguments).await?,
                client => client.cloned(),
            };
            let mut offer = Offer::new(name, arguments.into(), can_ask(self.context));
            if let Some(client) = known.as_ref().filter(|client| client.is_busy_elsewhere() && offer.name != TOOL_HELP)
            {
                let run = self.tenant.run_mailbox(&offer.run);
                offer = match offer.make(&client.mailbox, run).await {
                    Handover::Taken(run) => return Ok(reply.for_detached(*run, 0).await),
                    Handover::Withdrawn(offer) => offer,
                    Handover::Unknown => return Err(include_str!("prompts/handed_over.md").trim_end().into()),
                };
            }
            let is_new_session = known.is_none();
            let client = match (known, offer.arguments["code"].as_str()) {
                (None, Some(code)) if is_program => Markers::of(self.tenant, code).recover(self.tenant).await?,
                (known, _) => known,
            };
            let client = client.unwrap_or_else(|| self.tenant.client(&Id::random()));
            Ok(reply.for_new(Run::start(self.tenant, client, is_new_session, offer)).await)
        };
        answered.await.unwrap_or_else(|Refusal(text)| Ok(failure(text).into()))
    }

    /// Gives the user's answer to the run that `ticket` names. A ticket works once.
    async fn redeem(&self, ticket: &str, mut answers: InputResponses) -> Result<(Detached, usize), ErrorData> {
        let unknown = || ErrorData::invalid_params("the requestState is unknown, used or expired", None);
        let Ticket { run: id, question, round } = Ticket::parse(ticket).ok_or_else(unknown)?;
        let failed = |error| {
            let advice = format!("the run goes on, and run_code with {{\"wait\":\"{id}\"}} asks again");
            ErrorData::internal_error(format!("{error}; {advice}"), None)
        };
        let mut run = self.find(id.clone()).await.map_err(failed)?.ok_or_else(unknown)?;
        let key = approval::answer_key(&question);
        if run.status.question.take_if(|open| open.id == question).is_some() {
            let choice = Choice::of(answers.remove(APPROVAL).and_then(|answer| serde_json::from_value(answer).ok()));
            approval::answer(&run.mailbox, &question, choice).await.map_err(failed)?;
        } else if run.mailbox.read(&key).await.map_err(failed)?.has(&key) {
            return Err(unknown());
        }
        // A question that was withdrawn takes no answer, but the client still needs to learn how the run went on.
        Ok((run, round))
    }

    async fn find(&self, run: Id) -> Result<Option<Detached>, StorageError> {
        let mailbox = self.tenant.run_mailbox(&run);
        Detached::find(run, mailbox).await
    }

    /// The run that the argument `wait` or `stop` names, if there is one. With `stop`, the run is told to stop.
    async fn earlier_run(&self, arguments: &mut JsonObject) -> Result<Option<Detached>, Refusal> {
        let (wait, stop) = (take(arguments, "wait"), take(arguments, "stop"));
        // Models also send `stop: true` beside `wait`.
        let Some(id) = stop.as_ref().filter(|stop| stop.is_string()).or(wait.as_ref()).or(stop.as_ref()) else {
            return Ok(None);
        };
        if take(arguments, "code").or(take(arguments, "edits")).is_some() {
            return Err("wait and stop take the id of an earlier run, and no code or edits. Nothing was run.".into());
        }
        let unknown = "No run has that id. Use the id from a result that says \"Unfinished\".";
        let run = self.find(id.as_str().and_then(Id::parse).ok_or(unknown)?).await?;
        let mut run = run.ok_or(unknown)?;
        if stop.is_some() && run.status.outcome.is_none() {
            run.stop().await?;
            run.status.question = None;
        }
        Ok(Some(run))
    }

    /// The client that the argument `session` names, if there is one.
    async fn client_by_handle(&self, arguments: &mut JsonObject) -> Result<Option<Arc<Client>>, Refusal> {
        let Some(handle) = take(arguments, "session") else {
            if ["edits", "resume"].iter().any(|key| arguments.get(*key).is_some_and(is_given)) {
                return Err("edits and resume need the session from the failed run's result. Nothing was run.".into());
            }
            return Ok(None);
        };
        let unknown = "That session is unknown or has expired, and nothing was run. Leave it out to begin a new one.";
        let found = self.tenant.find_client(handle.as_str().unwrap_or_default()).await?;
        Ok(Some(found.ok_or(unknown)?.0))
    }
}

fn take(arguments: &mut JsonObject, key: &str) -> Option<Value> {
    arguments.shift_remove(key).filter(is_given)
}

/// A model that must fill every field sends an empty value to mean "not given".
fn is_given(value: &Value) -> bool {
    !(value.is_null() || value == "" || value == false || value.as_array().is_some_and(Vec::is_empty))
}
