//! Asking the client's user whether a call may run.
//!
//! Before protocol 2026-07-28 the gateway sends a request of its own. Since then it ends the client's request with the
//! question and a ticket, and the call waits here until the client comes back with both.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use rmcp::{
    ErrorData, Peer, RoleServer,
    model::{
        ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema, InputRequest,
        InputRequiredResult, InputResponses,
    },
};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::context::Context;
use crate::{
    executor::{Approval, Request},
    sync::lock,
    text::{clip, count},
};

/// A call is denied if its approval takes longer than this, so that a forgotten dialog does not hold a worker for ever.
const TIME_TO_ANSWER: Duration = Duration::from_secs(15 * 60);
const SHOWN_ARGUMENT_BYTES: usize = 8000;

pub(super) struct Question {
    request: Request,
    approval: oneshot::Sender<Approval>,
}

/// An approver for the calls of one request, and the channel on which it sends its questions for the user.
pub(super) fn approver(
    context: &Context,
) -> (impl Fn(Request) -> BoxFuture<'static, Approval> + Send + Sync + use<>, mpsc::UnboundedReceiver<Question>) {
    // Older clients declare an empty capability, which means that they support forms.
    let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    let can_ask = elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none());
    let (sender, questions) = mpsc::unbounded_channel();
    let approver = move |request| {
        if !can_ask {
            let reason = "it needs the user's approval, and this MCP client cannot ask for it (no elicitation)";
            return std::future::ready(Approval::Deny(reason.to_owned())).boxed();
        }
        let (approval, answer) = oneshot::channel();
        _ = sender.send(Question { request, approval });
        let answer = tokio::time::timeout(TIME_TO_ANSWER, answer);
        answer.map(|answer| answer.ok().and_then(Result::ok).unwrap_or_else(|| to_approval(None))).boxed()
    };
    (approver, questions)
}

impl Question {
    pub(super) async fn elicit(self, peer: &Peer<RoleServer>) {
        let answer = peer.create_elicitation(self.form()).await;
        self.settle(answer.ok());
    }

    fn form(&self) -> ElicitRequestParams {
        let arguments = self.request.arguments().to_string();
        let mut message =
            format!("Allow {} with {}?", self.request.tool().name(), clip(&arguments, SHOWN_ARGUMENT_BYTES));
        if let Some(hidden @ 1..) = arguments.len().checked_sub(SHOWN_ARGUMENT_BYTES) {
            message = format!("{message} ({} of the arguments not shown.)", count(hidden, "byte"));
        }
        let requested_schema = ElicitationSchema::new(Default::default());
        ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema }
    }

    fn settle(self, answer: Option<ElicitResult>) {
        _ = self.approval.send(to_approval(answer));
    }
}

fn to_approval(answer: Option<ElicitResult>) -> Approval {
    match answer.map(|answer| answer.action) {
        Some(ElicitationAction::Accept) => Approval::Approve,
        Some(ElicitationAction::Decline) => Approval::Deny("the user declined".to_owned()),
        _ => Approval::Deny("the user did not answer".to_owned()),
    }
}

/// The calls that wait for approval, by ticket: a random string that the client sends back with the user's answers.
pub(super) struct Tickets<C>(Arc<Mutex<HashMap<String, Held<C>>>>);

struct Held<C> {
    call: C,
    questions: Vec<Question>,
    _expiry: AbortOnDropHandle<()>,
}

impl<C> Default for Tickets<C> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<C: Send + 'static> Tickets<C> {
    pub(super) fn issue(&self, call: C, questions: Vec<Question>) -> Result<InputRequiredResult, ErrorData> {
        // The ticket is all that ties the answer to the call, so it must not be guessable.
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let ticket = format!("{:032x}", u128::from_ne_bytes(secret));

        let forms = questions.iter().map(|question| InputRequest::Elicitation(ElicitRequest::new(question.form())));
        let forms = forms.enumerate().map(|(index, form)| (key(index), form)).collect();
        let (all, expired) = (Arc::downgrade(&self.0), ticket.clone());
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(TIME_TO_ANSWER).await;
            all.upgrade().map(|all| lock(&all).remove(&expired));
        });
        lock(&self.0).insert(ticket.clone(), Held { call, questions, _expiry: AbortOnDropHandle::new(expiry) });
        Ok(InputRequiredResult::new(Some(forms), Some(ticket)))
    }

    /// Gives the user's answers to the call that waits under `ticket`, and returns that call. A ticket works once.
    pub(super) fn redeem(&self, ticket: &str, mut answers: InputResponses) -> Result<C, ErrorData> {
        let Some(Held { call, questions, .. }) = lock(&self.0).remove(ticket) else {
            return Err(ErrorData::invalid_params("the requestState is unknown, used or expired", None));
        };
        for (index, question) in questions.into_iter().enumerate() {
            question.settle(answers.remove(&key(index)).and_then(|answer| serde_json::from_value(answer).ok()));
        }
        Ok(call)
    }
}

fn key(index: usize) -> String {
    format!("approval-{index}")
}
