//! Follows a run on behalf of one request, until there is something to answer that request with.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, future::OptionFuture};
use rmcp::{
    ErrorData,
    model::{
        CallToolResponse, ElicitRequest, InputRequest, InputRequiredResult, RequestId, ServerJsonRpcMessage,
        ServerRequest,
    },
};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};

use super::{
    approval::{self, Ticket},
    context::{Context, Shared, can_ask, is_modern},
    detached::Detached,
    mailbox::{POLL, briefly},
    progress::Reporter,
    question::{Choice, Question},
    run::{News, Run},
};

/// The key of the one input request in a result.
pub(super) const APPROVAL: &str = "approval";
/// From protocol 2026-07-28 each question is a round of the client's call, and the official clients give up after ten.
const MOST_ROUNDS: usize = 8;
/// How often a request checks that the replica with its run is alive.
const BETWEEN_CHECKS: Duration = Duration::from_secs(2);

/// The stream of the response to one HTTP request in a session.
pub(super) type Outbox = mpsc::UnboundedSender<ServerJsonRpcMessage>;

pub(super) type Response = Result<CallToolResponse, ErrorData>;

pub(super) struct Reply<'a> {
    shared: &'a Arc<Shared>,
    context: &'a Context,
    outbox: Option<&'a Outbox>,
    deadline: Instant,
    reporter: Reporter<'a>,
}

impl<'a> Reply<'a> {
    pub(super) fn new(shared: &'a Arc<Shared>, context: &'a Context, outbox: Option<&'a Outbox>) -> Self {
        let deadline = Instant::now() + shared.reply_within;
        Self { shared, context, outbox, deadline, reporter: Reporter::new(context) }
    }

    /// Answers the request that started `run`. A run that ends in time, with no question, never touches a mailbox.
    pub(super) async fn for_new(mut self, mut run: Run) -> Response {
        loop {
            tokio::select! {
                biased;
                () = self.context.ct.cancelled() => return Err(cancelled()),
                () = sleep_until(self.deadline), if run.is_program() => break,
                news = run.next() => match news {
                    News::Progress(update) => self.reporter.send(&update).await,
                    News::Question => break,
                    News::Ended(outcome) => return outcome.map(Into::into),
                },
            }
        }
        let (id, mailbox) = (run.id.clone(), run.mailbox.clone());
        self.for_detached(Detached::new(id, mailbox, run.detach().await), 0).await
    }

    /// `rounds` is the number of questions that the client's call has already been answered with.
    pub(super) async fn for_detached(mut self, mut run: Detached, rounds: usize) -> Response {
        let mut changes = run.mailbox.watch("", POLL);
        let (mut is_over, mut checked) = (false, Instant::now());
        loop {
            if let Some(outcome) = run.take_outcome().await {
                return outcome.map(Into::into);
            }
            if let Some(update) = &run.status.progress {
                self.reporter.send(update).await;
            }
            match &run.status.question {
                Some(_) if !can_ask(self.context) => {}
                Some(question) if is_modern(self.context) => {
                    if rounds < MOST_ROUNDS || !run.status.is_program {
                        return Ok(input_required(&run, question, rounds + 1).into());
                    }
                    is_over = true;
                }
                _ => run.take_new_question().into_iter().for_each(|question| self.open_dialog(&run, &question)),
            }
            if is_over {
                drop(changes);
                return Ok(run.reply_so_far(self.shared.reply_within).await.into());
            }
            // While storage fails, the request goes on waiting, and at worst answers with the last status it read.
            tokio::select! {
                biased;
                () = self.shared.drained.cancelled() => is_over = true,
                () = self.context.ct.cancelled() => {
                    drop(changes);
                    _ = run.stop().await;
                    return Err(cancelled());
                }
                // A client that has lost its connection must not be taken to have seen output or a question.
                Some(()) = OptionFuture::from(self.outbox.map(Outbox::closed)) => return Err(cancelled()),
                () = sleep_until(self.deadline), if run.status.is_program => is_over = true,
                Some(read) = changes.next() => {
                    run.update(&read.unwrap_or_default());
                }
            }
            if is_over {
                // Drop a read that is under way, which would hold a connection to storage.
                changes = run.mailbox.watch("", POLL);
                briefly(run.refresh()).await;
            }
            if run.status.outcome.is_none() && (is_over || checked.elapsed() > BETWEEN_CHECKS) {
                briefly(run.check_replica()).await;
                checked = Instant::now();
            }
        }
    }

    /// Before protocol 2026-07-28 a question is a request of the gateway's own. The user may answer it long after the
    /// client's request has ended, so the answer goes straight to the run.
    fn open_dialog(&self, run: &Detached, question: &Question) {
        if let Some(outbox) = self.outbox {
            // The response may reach any replica, so the request's id must say where the answer belongs.
            let ticket = Ticket { run: run.id.clone(), question: question.id.clone(), round: 0 };
            let request = ServerRequest::ElicitRequest(ElicitRequest::new(question.form()));
            _ = outbox.send(ServerJsonRpcMessage::request(request, RequestId::String(ticket.text().into())));
            return;
        }
        let (peer, mailbox, question) = (self.context.peer.clone(), run.mailbox.clone(), question.clone());
        tokio::spawn(self.shared.stop.clone().run_until_cancelled_owned(async move {
            let choice = Choice::of(peer.create_elicitation(question.form()).await.ok());
            approval::answer(&mailbox, &question.id, choice).await
        }));
    }
}

fn input_required(run: &Detached, question: &Question, round: usize) -> InputRequiredResult {
    let ticket = Ticket { run: run.id.clone(), question: question.id.clone(), round };
    let form = InputRequest::Elicitation(ElicitRequest::new(question.form()));
    InputRequiredResult::new(Some([(APPROVAL.to_owned(), form)].into()), Some(ticket.text()))
}

fn cancelled() -> ErrorData {
    ErrorData::internal_error("the call was cancelled", None)
}
