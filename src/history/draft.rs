//! The history entries of a batch or run that is under way.

use std::time::{Duration, Instant};

use super::{redact::Secrets, run::LoggedRun};
use crate::{
    executor::{CallLog, LoggedCall},
    ids,
    tool::{CallStatus, RUN_CODE},
};

/// The entries of one batch share this much of their ids, and a counter follows.
const ID_DIGITS: usize = 19;
const PROGRAM_BYTES: usize = 64 << 10;
const OUTPUT_BYTES: usize = 16 << 10;
/// Less than the log keeps, so that a secret which the log has cut in two lies beyond this.
const CALL_BYTES: usize = 500;

pub(crate) struct Draft {
    id: String,
    session: String,
    user: Option<String>,
    secrets: Secrets,
    log: CallLog,
    began: Instant,
    /// Each run, after the id of its call. Its texts are still whole.
    runs: Vec<(String, LoggedRun)>,
    /// Writing the entries again before this time would cost too much.
    due: Instant,
}

impl Draft {
    pub(crate) fn new(session: &str, user: Option<&str>, secrets: Secrets, log: CallLog) -> Self {
        let (session, user, now) = (session.to_owned(), user.map(str::to_owned), Instant::now());
        Self { id: ids::ordered(ID_DIGITS), session, user, secrets, log, began: now, runs: Vec::new(), due: now }
    }

    pub(crate) fn begin(&mut self, call: &str, tool: &str, program: Option<&str>, description: Option<&str>) {
        let run = LoggedRun {
            id: format!("{}{:02x}", self.id, self.runs.len()),
            session: self.session.clone(),
            user: self.user.clone(),
            unix_ms: ids::unix_ms(),
            tool: tool.to_owned(),
            description: description.map(str::to_owned),
            program: program.map(str::to_owned),
            status: None,
            alive_until: None,
            elapsed: Duration::ZERO,
            calls: Vec::new(),
            output: String::new(),
        };
        self.runs.push((call.to_owned(), run));
    }

    /// Looks for secrets in the arguments of a suspended program's earlier calls, which are not in the log.
    pub(crate) fn learn_secrets<'a>(&mut self, arguments: impl Iterator<Item = &'a str>) {
        self.secrets = self.secrets.with_those_in(arguments);
    }

    pub(crate) fn end(&mut self, call: &str, status: CallStatus, output: String) {
        if let Some((_, run)) = self.runs.iter_mut().find(|(id, run)| id == call && run.status.is_none()) {
            (run.status, run.output, run.elapsed) = (Some(status), output, self.began.elapsed());
        }
    }

    /// The entries as they stand, unless they were given a moment ago. The runs count as alive for `claim`.
    pub(crate) fn entries_if_due(&mut self, claim: Duration) -> Vec<(String, String)> {
        if Instant::now() < self.due {
            return Vec::new();
        }
        let (started, entries) = (Instant::now(), self.entries(Some(claim)));
        self.due = Instant::now() + (started.elapsed() * 20).max(Duration::from_millis(250)).min(claim / 3);
        entries
    }

    /// The entries of a batch or run that is over. A run without an end was dropped by its host.
    pub(crate) fn last_entries(self) -> Vec<(String, String)> {
        self.entries(None)
    }

    fn entries(&self, alive_for: Option<Duration>) -> Vec<(String, String)> {
        let calls = self.log.calls();
        let secrets =
            self.secrets.with_those_in(calls.iter().filter(|it| it.tool != RUN_CODE).map(|it| &*it.arguments));
        let redacted = |call: &LoggedCall| LoggedCall {
            arguments: secrets.redact(&call.arguments, CALL_BYTES),
            error: call.error.as_ref().map(|error| secrets.redact(error, CALL_BYTES)),
            ..call.clone()
        };
        let entry = |(id, run): &(String, LoggedRun)| {
            let is_own = |call: &&LoggedCall| match &call.parent {
                Some(parent) => **parent == **id,
                None => call.id == *id && run.tool != RUN_CODE,
            };
            let alive_for = alive_for.filter(|_| run.status.is_none());
            let run = LoggedRun {
                tool: secrets.redact(&run.tool, CALL_BYTES),
                description: run.description.as_ref().map(|text| secrets.redact(text, CALL_BYTES)),
                program: run.program.as_ref().map(|text| secrets.redact(text, PROGRAM_BYTES)),
                status: run.status.or(alive_for.is_none().then_some(CallStatus::Interrupted)),
                alive_until: alive_for.map(|time| ids::unix_ms().saturating_add(time.as_millis() as u64)),
                elapsed: if run.status.is_some() { run.elapsed } else { self.began.elapsed() },
                calls: calls.iter().filter(is_own).map(redacted).collect(),
                output: secrets.redact(&run.output, OUTPUT_BYTES),
                ..run.clone()
            };
            (run.id.clone(), serde_json::to_string(&run).expect("a run always serialises"))
        };
        self.runs.iter().map(entry).collect()
    }
}
