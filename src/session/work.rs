//! The bracket around each batch and run: it claims a stored session before, and saves it afterwards.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use super::{
    batch::{Batch, Batches},
    error::SessionError,
    options::Options,
    state::SessionState,
    stored::{Claimed, Opening, WriteAhead},
};
use crate::{
    executor::current_depth,
    history::Draft,
    storage::StorageError,
    sync::lock,
    tool::{CallKey, CallStatus, ErrorCode, ToolError},
};

/// How many waiting batches a session keeps. Each may hold whole journals.
const MOST_WAITING: usize = 16;
/// The same for a stored session, which drops none of them and refuses a further one instead.
const MOST_WAITING_IN_STORAGE: usize = 64;

pub(super) struct Work<'a> {
    pub(super) session: &'a SessionState,
    /// The caller's options, completed with what the session adds.
    pub(super) options: Options,
    claim: Option<Claimed>,
    /// The waiting calls that this work continues.
    taken: Vec<CallKey>,
    /// The accounts of crashes that this work passes on. They are kept until it ends, in case it is cut off too.
    pub(super) told: Vec<(String, String)>,
}

impl<'a> Work<'a> {
    /// Work that neither reads nor changes the session's contents.
    pub(super) fn unclaimed(session: &'a SessionState, mut options: Options) -> Self {
        options.depth = options.depth.max(current_depth());
        options.has_written = Arc::default();
        Self { session, options, claim: None, taken: Vec::new(), told: Vec::new() }
    }

    pub(super) async fn begin(session: &'a SessionState, options: Options) -> Result<Self, SessionError> {
        Self::open(session, options, Opening::Load).await
    }

    pub(super) async fn open(
        session: &'a SessionState,
        options: Options,
        opening: Opening,
    ) -> Result<Self, SessionError> {
        let (mut work, shared, settings) =
            (Self::unclaimed(session, options), &session.shared, &session.runtime.settings);
        if shared.is_stored() {
            // Boxed, so that sessions without storage do not pay for the size of this future.
            let claim =
                Box::pin(Claimed::enter(shared, opening, session.limits().timeout, &work.options.cancel)).await?;
            work.options.write_ahead = Some(WriteAhead::new(shared.clone(), claim.id, work.options.marker.take()));
            if settings.history.unwrap_or(settings.is_storage_given) {
                let log = work.options.log.get_or_insert_default().clone();
                claim.keep_history(Draft::new(&shared.id, session.user.as_deref(), settings.secrets.clone(), log));
            }
            work.claim = Some(claim);
        }
        Ok(work)
    }

    pub(super) fn with_history(&self, change: impl FnOnce(&mut Draft)) {
        if let Some(claim) = &self.claim {
            claim.with_history(change);
        }
    }

    /// The account that takes the place of a call which might repeat the writes of one that was cut off. A program
    /// that resumes the only such call repeats none, and gives the account itself.
    pub(super) fn refusal_after_crash(&mut self, resumes: bool) -> Option<String> {
        self.told.clone_from(&self.session.shared.contents().cut_off);
        let accounts: Vec<&str> = self.told.iter().map(|(_, account)| &**account).collect();
        (accounts.len() > usize::from(resumes))
            .then(|| format!("Nothing was run, so that no write is repeated. {}", accounts.join("\n")))
    }

    /// Keeps others from continuing a waiting call until this work is over.
    pub(super) fn take(&mut self, batches: &mut Batches, call: CallKey) {
        batches.taken.insert(call);
        self.taken.push(call);
    }

    /// Puts `next` in the place of the calls that this work has continued. `continued` is the id of their batch, if
    /// it was continued as a whole. The error says why `next` cannot wait.
    pub(super) fn settle(&mut self, continued: Option<&str>, next: Option<Batch>) -> Result<(), String> {
        let (is_stored, batches) = (self.session.shared.is_stored(), &mut self.session.shared.contents().batches);
        let taken = std::mem::take(&mut self.taken);
        batches.list.retain(|batch| Some(&*batch.id) != continued);
        batches.detach(|slot| taken.contains(&slot.call.key));
        batches.taken.retain(|key| !taken.contains(key));
        let Some(next) = next else { return Ok(()) };
        if !is_stored {
            // Outside storage a call is known by its id alone, so a later call with the same id replaces it.
            batches.detach(|old| {
                old.is_pending() && next.slots.iter().any(|new| new.is_pending() && new.call.id == old.call.id)
            });
            batches.list.drain(..(batches.list.len() + 1).saturating_sub(MOST_WAITING));
        } else if batches.list.len() >= MOST_WAITING_IN_STORAGE && taken.is_empty() {
            return Err(format!(
                "it cannot wait for an answer, because {MOST_WAITING_IN_STORAGE} earlier ones still do"
            ));
        }
        batches.list.push(Arc::new(next));
        Ok(())
    }

    /// Saves the session. After an error, its changes may or may not have reached storage.
    pub(super) async fn finish(mut self) -> Result<(), SessionError> {
        if !self.taken.is_empty() || !self.told.is_empty() {
            let mut contents = self.session.shared.contents();
            self.taken.drain(..).for_each(|key| _ = contents.batches.taken.remove(&key));
            contents.cut_off.retain(|account| !self.told.contains(account));
        }
        let Some(claim) = self.claim.take() else { return Ok(()) };
        self.options.write_ahead.iter().for_each(WriteAhead::clear);
        // In a task, the saving goes on even if the caller's future is dropped.
        let bytes = tokio::spawn(claim.leave()).await.map_err(StorageError::new)??;
        lock(&self.session.runtime.sessions).note_use(self.session.shared.clone(), bytes);
        Ok(())
    }
}

/// Nobody gets the results of work that is dropped, so its writes are treated like those of a process that has died.
impl Drop for Work<'_> {
    fn drop(&mut self) {
        let taken = std::mem::take(&mut self.taken);
        if let (Some(claim), Some(write_ahead)) = (self.claim.take(), self.options.write_ahead.take()) {
            return claim.abandon(write_ahead.prefix().to_owned(), write_ahead.dropped(), taken);
        }
        for key in taken {
            let batches = &mut self.session.shared.contents().batches;
            batches.taken.remove(&key);
            // Without storage there is no record of which writes have started.
            if self.options.has_written.load(Relaxed)
                && let Some(slot) = batches.slot_mut(|slot| slot.call.key == key && slot.is_pending())
            {
                let error = ToolError::with_code(ErrorCode::Aborted, "the host gave up on it midway; outcome unknown");
                slot.close(CallStatus::Unknown, error.outcome_unknown());
            }
        }
    }
}

/// What a model is told if its step has ended but the session could not be saved.
pub(super) fn unsaved(error: &SessionError) -> String {
    format!("The calls above stand, so do not repeat them. But stored values and waiting calls may be lost: {error}.")
}
