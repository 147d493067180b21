//! A request's view of a detached run, which may be on any replica.

use std::time::Duration;

use rmcp::model::{CallToolResult, ContentBlock};
use serde::{Deserialize, Serialize};

use super::{
    approval::answer_key,
    id::Id,
    mailbox::{Mailbox, Records, briefly, put, remove_all},
    printed::remove_seen,
    progress::Update,
    question::Question,
    status::{Outcome, STATUS, STOP, Status, failure, handle_note, output},
};
use crate::storage::StorageError;

const SEEN: &str = "seen";

pub(super) struct Detached {
    pub(super) id: Id,
    pub(super) mailbox: Mailbox,
    pub(super) status: Status,
    seen: Seen,
}

/// What earlier requests have passed on.
#[derive(Default, Serialize, Deserialize)]
struct Seen {
    /// The bytes of printed text that the model has had. `None` until it has been told the run's id.
    printed: Option<usize>,
    /// The last question for which a dialog was opened.
    question: Option<Id>,
}

impl Detached {
    pub(super) fn new(id: Id, mailbox: Mailbox, status: Status) -> Self {
        Self { id, mailbox, status, seen: Seen::default() }
    }

    pub(super) async fn find(id: Id, mailbox: Mailbox) -> Result<Option<Self>, StorageError> {
        let records = mailbox.read_patiently().await?;
        let mut run = Self::new(id, mailbox, Status::default());
        run.seen = records.get(SEEN).unwrap_or_default();
        Ok(run.update(&records).then_some(run))
    }

    /// Takes the status from `records`. Gives `false` if they have none.
    pub(super) fn update(&mut self, records: &Records) -> bool {
        let Some(status) = records.get(STATUS) else { return false };
        self.status = status;
        self.status.question.take_if(|question| records.has(&answer_key(&question.id)) || records.has(STOP));
        true
    }

    pub(super) async fn refresh(&mut self) -> Result<bool, StorageError> {
        let records = self.mailbox.read("").await?;
        Ok(self.update(&records))
    }

    /// Ends the run with its last account if its replica no longer holds the claim.
    pub(super) async fn check_replica(&mut self) -> Result<(), StorageError> {
        // The run may have ended, and so let its claim expire, since its status was read.
        if self.mailbox.claim("reader", Duration::ZERO).await? && self.refresh().await? && self.status.outcome.is_none()
        {
            let mut result = failure(self.report(include_str!("prompts/lost.md"), ""));
            result.content.extend(self.status.handle.as_ref().map(handle_note));
            self.status.outcome = Some(Ok(result));
        }
        Ok(())
    }

    pub(super) async fn stop(&self) -> Result<(), StorageError> {
        self.mailbox.write(vec![put(STOP, &())]).await
    }

    /// The open question, unless a dialog has been opened for it before.
    pub(super) fn take_new_question(&mut self) -> Option<Question> {
        let question = self.status.question.clone().filter(|open| self.seen.question.as_ref() != Some(&open.id))?;
        self.seen.question = Some(question.id.clone());
        Some(question)
    }

    /// The run's result, if it has ended, without the output that the model has had.
    pub(super) async fn take_outcome(&mut self) -> Option<Outcome> {
        let mut outcome = self.status.outcome.take()?;
        match (self.seen.printed, output(&mut outcome)) {
            (Some(seen), Some(text)) => {
                remove_seen(text, &self.status.repeats, seen);
                if text.trim().is_empty() {
                    "The run has ended, with no further output.".clone_into(text);
                }
            }
            // Nobody can ask for this result again, since the model never had the run's id.
            (None, _) => _ = briefly(self.mailbox.write(vec![remove_all()])).await,
            _ => {}
        }
        Some(outcome)
    }

    /// A result that says how far the run is, and how to wait for the rest.
    pub(super) async fn reply_so_far(mut self, reply_within: Duration) -> CallToolResult {
        if !self.status.is_program {
            return failure("The gateway is shutting down. The call goes on elsewhere, so its outcome is unknown.");
        }
        let activity = match &self.status.progress {
            Some(Update::Counted(activity)) => activity,
            _ => "",
        };
        let advice = include_str!("prompts/still_running.md")
            .replace("{id}", &self.id.to_string())
            .replace("{reply_within}", &format!("{reply_within:?}"));
        let mut text =
            self.report(&format!("Unfinished after {} s: {activity}.\n", self.status.elapsed.as_secs()), &advice);
        self.seen.printed = Some(self.status.printed.len());
        let saved = briefly(self.mailbox.write(vec![put(SEEN, &self.seen)])).await;
        if let Err(error) = saved.unwrap_or_else(|| Err(StorageError::new("it is slow to answer"))) {
            text += &format!("\nThis may be out of date, and no write starts for now, because {error}");
        }
        CallToolResult::success(vec![ContentBlock::text(text)])
    }

    /// The new output, then `state`, the account of the calls, and `advice`.
    fn report(&self, state: &str, advice: &str) -> String {
        let account: String = self.status.account.iter().map(|line| format!("{line}\n")).collect();
        let printed = self.status.printed.since(self.seen.printed.unwrap_or(0));
        [&printed, state, &account, advice].concat().trim_end().to_owned()
    }
}
