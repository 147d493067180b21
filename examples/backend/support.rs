//! The model loop. It can stop at an approval, and go on in another process.

use ptc_host::{
    Answer, CallResult, Limits, Options, PendingBatch, Runtime, Session, ToolError,
    provider::{Adapter, Stop},
};
use serde::{Deserialize, Serialize};

use crate::{
    common::{
        Error,
        endpoint::{Endpoint, Failure},
    },
    conversation::{Conversation, Turn},
    shop::Customer,
};

const MOST_STEPS: usize = 20;

pub(crate) struct Support {
    pub(crate) runtime: Runtime,
    pub(crate) endpoint: Endpoint,
}

/// A manager's answer to one pending call.
#[derive(Deserialize)]
pub(crate) struct Verdict {
    batch: String,
    call: String,
    answer: Answer,
}

pub(crate) enum Input {
    Message(String),
    Verdict(Verdict),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Outcome {
    Reply(String),
    Waiting(PendingBatch),
    /// Another request has the conversation, or the answer has been given already.
    Conflict(String),
}

impl Support {
    pub(crate) async fn handle(&self, customer: &str, name: &str, input: Input) -> Result<Outcome, Error> {
        // The id starts with the customer, so nobody can name another's conversation.
        let id = format!("{customer}/{name}");
        let Some(turn) = Turn::take(self.runtime.storage(), &id).await? else {
            return Ok(Outcome::Conflict("another request is working on this conversation".into()));
        };
        let mut limits = Limits::default();
        (limits.calls, limits.runs) = (100, 1);
        let session = self.runtime.open_session(id).with_user(customer).with_limits(limits);
        let outcome = self.advance(&turn, &session.with_context(Customer(customer.to_owned())), input).await;
        turn.end().await.and(outcome)
    }

    async fn advance(&self, turn: &Turn, session: &Session, input: Input) -> Result<Outcome, Error> {
        let mut conversation = turn.load().await?.unwrap_or_else(|| Conversation {
            adapter: Adapter::new(self.endpoint.args.api, session.model_input()).system("You help a shop's customer."),
            history: Vec::new(),
            open_calls: Vec::new(),
        });
        let (mut results, mut message) = match input {
            Input::Message(text) => (left_over(session, &conversation).await?, Some(text)),
            Input::Verdict(Verdict { batch, call, answer }) => {
                match session.continue_batch(&batch, [(call, answer)], Options::new()).await {
                    Ok(results) => (results, None),
                    Err(error) => return Ok(Outcome::Conflict(error.to_string())),
                }
            }
        };
        for _ in 0..MOST_STEPS {
            if let Some(batch) = results.iter().find_map(CallResult::pending_batch) {
                turn.set_waiting(Some(batch)).await?;
                let refusal = message.map(|_| Outcome::Conflict("a manager has yet to answer".into()));
                return Ok(refusal.unwrap_or_else(|| Outcome::Waiting(batch.clone())));
            }
            let Conversation { adapter, history, open_calls } = &mut conversation;
            if !std::mem::take(open_calls).is_empty() {
                history.extend(adapter.results(&results));
                turn.set_waiting(None).await?;
            }
            history.extend(message.take().map(|text| adapter.user(&text)));
            turn.save(&conversation).await?;

            let reply = self.endpoint.ask(&conversation.adapter, &conversation.history).await;
            let reply = reply.map_err(|(Failure::Rejected(reason) | Failure::Unavailable(reason))| reason)?;
            conversation.history.extend(reply.history);
            conversation.open_calls.clone_from(&reply.calls);
            // The calls are saved before they run, so that after a crash the model learns that it made them.
            turn.save(&conversation).await?;
            if reply.calls.is_empty() && reply.stop != Stop::Paused {
                return Ok(Outcome::Reply(reply.text));
            }
            results = session.execute_with(reply.calls, Options::new()).await;
        }
        Err("the model did not finish".into())
    }
}

/// The results of the calls that an earlier request left open, because they wait or because its process died.
async fn left_over(session: &Session, conversation: &Conversation) -> Result<Vec<CallResult>, Error> {
    if let Some(batch) = session.pending().await?.pop() {
        return Ok(session.continue_batch(&batch.id, [], Options::new()).await?);
    }
    let lost = ToolError::new("a restart lost the result; check before repeating a refund").outcome_unknown();
    Ok(conversation.open_calls.iter().map(|call| CallResult::failed(call, lost.clone())).collect())
}
