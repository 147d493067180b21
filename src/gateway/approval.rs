//! The approver of one run. It posts a question, and waits for the answer to arrive in the run's mailbox.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::StreamExt;
use tokio::{
    sync::{Mutex, watch},
    time::{sleep, timeout},
};

use super::{
    id::Id,
    mailbox::{Mailbox, POLL, put},
    question::{Choice, Question},
    share::Places,
};
use crate::{
    executor::{Approval, Request},
    storage::StorageError,
};

/// A call is denied if its approval takes longer than this, so that a forgotten dialog does not hold a worker for ever.
const TIME_TO_ANSWER: Duration = Duration::from_secs(15 * 60);
const TIME_TO_QUEUE: Duration = Duration::from_millis(30);

pub(super) struct Approver {
    mailbox: Mailbox,
    places: Arc<Places>,
    description: Option<String>,
    can_ask: bool,
    question: watch::Sender<Option<Question>>,
    /// The answers that hold for the rest of the run, by tool. The lock also keeps questions from overlapping.
    standing: Mutex<HashMap<String, Choice>>,
}

impl Approver {
    /// Also gives the question that is open at any moment.
    pub(super) fn new(
        mailbox: Mailbox,
        places: Arc<Places>,
        description: Option<String>,
        can_ask: bool,
    ) -> (Arc<Self>, watch::Receiver<Option<Question>>) {
        let (question, open) = watch::channel(None);
        (Arc::new(Self { mailbox, places, description, can_ask, question, standing: Mutex::default() }), open)
    }

    pub(super) async fn decide(self: Arc<Self>, request: Request) -> Approval {
        let deny = |reason: &str| Approval::Deny(reason.to_owned());
        if !self.can_ask {
            return deny("it needs the user's approval, and this MCP client cannot ask for it (no elicitation)");
        }
        let (tool, mut standing) = (request.tool().name(), self.standing.lock().await);
        let choice = match standing.get(tool) {
            Some(&choice) => choice,
            None => {
                self.places.park().await;
                let choice = self.ask(&request).await;
                self.places.wait_for_slots().await;
                choice
            }
        };
        if choice != Choice::Once {
            standing.insert(tool.to_owned(), choice);
        }
        match choice {
            Choice::Once | Choice::Rest => Approval::Approve,
            Choice::No => deny("the user declined"),
            Choice::Unanswered => deny("the user did not answer"),
        }
    }

    async fn ask(&self, request: &Request) -> Choice {
        // The program may still be making the calls that the question counts.
        for _ in 0..10 {
            let queued = request.queued();
            sleep(TIME_TO_QUEUE).await;
            if request.queued() == queued {
                break;
            }
        }
        let question = Question::new(request, self.description.as_deref());
        let key = &answer_key(&question.id);
        let mut answers =
            self.mailbox.watch(key, POLL).filter_map(|read| std::future::ready(read.unwrap_or_default().get(key)));
        self.question.send_replace(Some(question));
        let _withdraw = Withdraw(&self.question);
        timeout(TIME_TO_ANSWER, answers.next()).await.ok().flatten().unwrap_or(Choice::Unanswered)
    }
}

/// Closes the question however the wait ends, since a run may drop a call that waits for approval.
struct Withdraw<'a>(&'a watch::Sender<Option<Question>>);

impl Drop for Withdraw<'_> {
    fn drop(&mut self) {
        self.0.send_replace(None);
    }
}

pub(super) fn answer_key(question: &Id) -> String {
    format!("answer/{question}")
}

/// Gives the user's answer to the run that owns `mailbox`, on whichever replica it is.
pub(super) async fn answer(mailbox: &Mailbox, question: &Id, choice: Choice) -> Result<(), StorageError> {
    mailbox.deliver(&mailbox.draft(vec![put(answer_key(question), &choice)])).await
}

/// What a client sends back with an answer, to say which question it belongs to.
pub(super) struct Ticket {
    pub(super) run: Id,
    pub(super) question: Id,
    /// How many questions the client's call has been answered with, this one included.
    pub(super) round: usize,
}

impl Ticket {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (run, rest) = text.split_once('.')?;
        let (question, round) = rest.split_once('.')?;
        Some(Self { run: Id::parse(run)?, question: Id::parse(question)?, round: round.parse().ok()? })
    }

    pub(super) fn text(&self) -> String {
        format!("{}.{}.{}", self.run, self.question, self.round)
    }
}
