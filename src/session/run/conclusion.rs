//! From the end of a run to its step.

use std::{borrow::Cow, mem::take};

use super::{End, Run};
use crate::{
    failure::{ErrorKind, Failure},
    journal::{Entry, JournalError, LastFailure, Reuse, Suspension},
    sdk::Detail,
    session::{
        Step, StepError, Suspended,
        account::{self, CallRecord},
        output::{describe_failure, shorten},
    },
    sync::lock,
    text::member,
};

/// An error's message is shortened only past this, however small the budget.
const MESSAGE_BYTES: usize = 2000;

impl Run<'_> {
    pub(super) async fn conclude(&mut self, end: End) -> Result<Step, JournalError> {
        let (returned, value, failure) = match end {
            End::Diverged(how) => return Err(JournalError::Diverged(how)),
            End::Failed(failure) if self.replay.is_some() => return Err(JournalError::Diverged(failure.message)),
            _ if self.replay.is_some() => {
                return Err(JournalError::Diverged("it ends earlier than was recorded".into()));
            }
            End::Checked => return Ok(self.step(true, "No faults found.".into())),
            End::Suspended => match self.suspend().await {
                Ok(step) => return Ok(step),
                Err(error) => (None, None, Some(Failure::new(ErrorKind::Limit, format!("cannot suspend: {error}")))),
            },
            End::Finished { text, value } => {
                let committed =
                    lock(&self.session.state.store).commit(take(&mut self.changes), self.limits.stored_bytes);
                (text, value, committed.err().map(|full| Failure::new(ErrorKind::Limit, full.to_string())))
            }
            End::Failed(failure) => (None, None, Some(failure)),
        };
        self.wind_down().await;
        if let Err(error) = self.recorder.write(true).await {
            tracing::warn!(%error, "the journal lacks the end of the run");
        }
        if failure.is_none() {
            self.resumable = false;
            if self.resumption.is_some() {
                *lock(&self.session.state.last_failure) = LastFailure::None;
            }
        }
        let body = match (self.printed.take(), returned) {
            (Some(printed), Some(returned)) => Some(printed + "\n" + &returned),
            (printed, returned) => printed.or(returned),
        };
        let failure = failure.map(|failure| {
            let message =
                shorten(&failure.message, MESSAGE_BYTES.max(self.limits.output_bytes / 4), false).into_owned();
            Failure { message, ..failure }
        });
        let mut notes = self.notes(body.as_deref(), failure.as_ref());
        let images = take(&mut self.images).finish(self.limits, !self.options.one_shot);
        notes.extend(images.note);
        if !images.loadable.is_empty() {
            lock(&self.session.state.store).left_out_images = images.loadable;
        }
        let output = self.fit(body, notes.join("\n"));
        let error = failure.map(|Failure { kind, message, trace, .. }| {
            let place = trace.first();
            StepError { kind, message, line: place.map(|place| place.line), column: place.map(|place| place.column) }
        });
        Ok(Step { value, ok: error.is_none(), error, images: images.shown, ..self.step(false, output) })
    }

    /// What follows the program's own output.
    fn notes(&self, body: Option<&str>, failure: Option<&Failure>) -> Vec<String> {
        let mut notes = Vec::new();
        let is_silent = body.is_none_or(str::is_empty) && self.images.is_empty();
        match failure {
            // Each fault comes with its line already.
            Some(failure) if failure.kind == ErrorKind::Preflight => notes.push(failure.message.clone()),
            Some(failure) => {
                notes.push(describe_failure(failure, self.source));
                notes.extend(account::of_failure(&self.calls));
            }
            None if is_silent => notes.push(account::of_silence(&self.calls)),
            None => {}
        }
        notes.extend(self.notes.iter().cloned());
        notes.extend(self.reuse().map(|reuse| account::of_reuse(&self.calls, reuse.unrepeated_writes())));
        notes.extend(failure.and_then(|_| self.offer()));
        // A program that dealt with its wrong guess and said nothing of it needs no lesson.
        let is_shown =
            |message: &str| failure.is_some() || is_silent || body.is_some_and(|body| body.contains(message));
        let mut room = self.limits.output_bytes / 2;
        for (tool, _) in self.misused.iter().filter(|(_, message)| is_shown(message)) {
            let sdk = self.session.sdk();
            let Some(definition) = sdk.definition(tool).filter(|_| sdk.detail(tool) != Some(Detail::Complete)) else {
                continue;
            };
            notes.push(match room.checked_sub(definition.len()) {
                Some(left) => {
                    room = left;
                    format!("Complete definition:\n{definition}")
                }
                None => format!("tool_help has the complete definition of tools{}.", member(tool)),
            });
        }
        notes
    }

    /// How to go on after a failure without repeating writes.
    fn offer(&self) -> Option<String> {
        if self.recorder.is_outgrown() {
            return Some("This run outgrew its journal, so it cannot be resumed.".into());
        }
        if !self.calls.iter().any(CallRecord::has_left_a_mark) && self.reuse().is_none_or(|reuse| !reuse.has_writes()) {
            return None;
        }
        Some(match (self.options.one_shot, self.recorder.path()) {
            (false, _) => {
                "Send the mended program with resume: true, and finished calls are reused, not repeated.".into()
            }
            (true, Some(path)) => {
                format!("Resume from the journal {}, and finished calls are reused, not repeated.", path.display())
            }
            (true, None) => "Running it again repeats the writes; only a run with a journal can be resumed.".into(),
        })
    }

    /// The notes are never cut.
    fn fit(&self, body: Option<String>, notes: String) -> String {
        let Some(body) = body.filter(|body| !body.is_empty()) else { return notes };
        let separator = if notes.is_empty() { "" } else { "\n" };
        let room = self.limits.output_bytes.saturating_sub(notes.len() + separator.len());
        let shown = match shorten(&body, room, !self.options.one_shot) {
            Cow::Borrowed(_) => body,
            Cow::Owned(shortened) => {
                lock(&self.session.state.store).cut_output = Some(body);
                shortened
            }
        };
        shown + separator + &notes
    }

    async fn suspend(&mut self) -> Result<Step, JournalError> {
        let names: std::collections::BTreeSet<&str> = self.calls.iter().map(|call| &*call.summary.tool).collect();
        let fingerprint = |name: &str| Some((name.to_owned(), self.pipeline.scope.get(name)?.spec().fingerprint()));
        let fingerprints = names.into_iter().filter_map(fingerprint).collect();
        let suspension =
            Suspension { pending: self.pending.clone(), timers: self.timers.remaining(self.watch.now), fingerprints };
        self.record(Entry::Suspend(suspension));
        self.recorder.write(true).await?;
        let suspended = Suspended::new(self.recorder.take().ok_or(JournalError::Outgrown)?)?;
        self.resumable = false;
        let output =
            format!("The program is suspended, with {} pending.", crate::text::count(self.pending.len(), "call"));
        Ok(Step { suspended: Some(suspended), ..self.step(false, output) })
    }

    fn reuse(&self) -> Option<&Reuse> {
        self.resumption.as_ref().map(|resumption| &resumption.reuse)
    }

    fn step(&mut self, ok: bool, output: String) -> Step {
        let calls = take(&mut self.calls).into_iter().map(|call| call.summary).collect();
        Step { ok, output, value: None, error: None, calls, images: Vec::new(), suspended: None }
    }
}
