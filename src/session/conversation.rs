//! The public handle of a session.

use std::{any::Any, collections::BTreeMap, fmt, sync::Arc};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{
    error::SessionError,
    execute,
    options::Options,
    run::Task,
    state::SessionState,
    step::Step,
    steps,
    store::{Changes, StoreFull},
    stored::Opening,
    work::Work,
};
use crate::{
    executor::{CallResult, ToolCall},
    journal::{JournalError, PendingBatch, Suspended},
    json::Json,
    limits::Limits,
    sdk::{ModelInput, Sdk},
    sync::lock,
    tool::Answer,
};

/// One conversation with a model. Clones share it.
///
/// Its exclusive calls never overlap with its other calls, whichever batch or program makes them, except that each
/// MCP server is on its own. So a tool's body must not wait for a call in its own session; give
/// a sub-agent a session of its own.
#[derive(Clone)]
pub struct Session(pub(super) SessionState);

impl Session {
    /// The id with which any runtime on the same storage can [open](crate::Runtime::open_session) the session.
    pub fn id(&self) -> &str {
        &self.0.shared.id
    }

    /// Whether the session is in [storage](crate::storage), and so outlives its handles.
    pub fn is_stored(&self) -> bool {
        self.0.shared.is_stored()
    }

    /// Attaches a value, such as the user, for tools and hooks to read: see [`Call::context`](crate::Call::context).
    #[must_use]
    pub fn with_context(mut self, context: impl Any + Send + Sync) -> Self {
        self.0.context = Some(Arc::new(context));
        self
    }

    /// Names the user in the [history](crate::history) of this handle's runs.
    #[must_use]
    pub fn with_user(mut self, name: impl AsRef<str>) -> Self {
        self.0.user = Some(name.as_ref().into());
        self
    }

    /// Tightens the limits on this handle's runs and calls; none can be loosened. `runs` limits the session's runs at
    /// once, as first set in this process. `memory` is checked in steps of 4 MiB.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        let limits = self.0.limits().tightened(&limits);
        if limits.runs < self.0.runtime.settings.limits.runs {
            self.0.shared.runs.get_or_init(|| Arc::new(Semaphore::new(limits.runs)));
        }
        self.0.limits = Some(Arc::new(limits));
        self
    }

    /// The instructions and tool definitions for the model's next request. The bytes change only if the tools do.
    pub fn model_input(&self) -> ModelInput {
        self.sdk().model_input()
    }

    /// The documentation of the tools that are visible now.
    pub fn sdk(&self) -> Arc<Sdk> {
        self.0.sdk()
    }

    /// Executes a model's tool calls, `run_code` and `tool_help` among them, and gives one result each, in order.
    ///
    /// Dropping the future cancels the calls as `cancel` does, but loses their results.
    pub async fn execute(
        &self,
        calls: impl IntoIterator<Item = ToolCall>,
        cancel: CancellationToken,
    ) -> Vec<CallResult> {
        self.execute_with(calls, cancel.into()).await
    }

    /// [`execute`](Self::execute), with more settings.
    pub async fn execute_with(&self, calls: impl IntoIterator<Item = ToolCall>, options: Options) -> Vec<CallResult> {
        execute::execute(&self.0, calls.into_iter().collect(), options).await
    }

    /// The batches that wait for answers, the oldest first. In a stored session, a suspended [`run`](Self::run) is
    /// one too.
    pub async fn pending(&self) -> Result<Vec<PendingBatch>, SessionError> {
        let work = Work::begin(&self.0, Options::new()).await?;
        let pending = self.0.shared.contents().batches.waiting().map(|batch| batch.describe()).collect();
        work.finish().await.map(|()| pending)
    }

    /// Goes on with a [pending batch](CallResult::pending_batch), given answers by the ids of its pending calls. A call
    /// with no answer goes to the approver again. Gives the results of the whole batch, as `execute` would have; if
    /// some are still pending, the batch waits on under the same id.
    ///
    /// An answer takes effect once, even if several processes give it at the same time. If a program cannot be
    /// replayed, as after a shutdown, that is an error, and the batch goes on waiting from that program.
    pub async fn continue_batch(
        &self,
        id: &str,
        answers: impl IntoIterator<Item = (String, Answer)>,
        options: Options,
    ) -> Result<Vec<CallResult>, SessionError> {
        execute::continue_batch(&self.0, id, answers.into_iter().collect(), options).await
    }

    /// Runs a program. If it fails, [`Step::output`] tells the model how to mend it.
    pub async fn run(&self, code: impl AsRef<str>) -> Step {
        self.run_with(code, Options::new()).await
    }

    /// [`run`](Self::run), with more settings.
    pub async fn run_with(&self, code: impl AsRef<str>, options: Options) -> Step {
        steps::run(&self.0, code.as_ref(), Task::Run, options).await
    }

    /// Parses a program and checks its calls against the tools, without running it.
    pub async fn check(&self, code: impl AsRef<str>) -> Step {
        steps::run(&self.0, code.as_ref(), Task::Check, Options::new()).await
    }

    /// Goes on with a suspended program, given answers by the ids of its [pending calls](Suspended::pending).
    /// A call with no answer goes to the approver again. The after-hook sees the step's output and images as the result
    /// of a `run_code` call; if the hook changes the output, the step has no `value`.
    ///
    /// An error means that nothing new was done. A run of a stored session can be continued only there, and only once.
    /// For any other run the host must see to that, or its remaining calls run twice.
    pub async fn continue_run(
        &self,
        suspended: &Suspended,
        answers: impl IntoIterator<Item = (String, Answer)>,
        options: Options,
    ) -> Result<Step, JournalError> {
        steps::continue_run(&self.0, suspended, answers.into_iter().collect(), options).await
    }

    /// The values that this session's programs have saved with `store`. For a stored session, they are as of its last
    /// use in this process: call [`sync`](Self::sync) first.
    pub fn export_store(&self) -> BTreeMap<String, Json> {
        self.0.shared.contents().store.values.clone()
    }

    /// Adds values for programs to `load`, replacing those with the same keys. They reach storage with the session's
    /// next step or [`sync`](Self::sync).
    pub fn import_store(&self, values: impl IntoIterator<Item = (String, Json)>) -> Result<(), StoreFull> {
        let limit = self.0.limits().stored_bytes;
        let changes = Changes::of(values, limit)?;
        self.0.shared.contents().store.commit(changes.clone(), limit)?;
        self.0.shared.keep_import(changes);
        if self.0.shared.is_stored() {
            // The values must outlast this handle.
            lock(&self.0.runtime.sessions).note_use(self.0.shared.clone(), self.0.shared.contents().store.bytes());
        }
        Ok(())
    }

    /// Loads what other processes have changed in a stored session, and saves imported values. Every step does so too.
    pub async fn sync(&self) -> Result<(), SessionError> {
        Work::begin(&self.0, Options::new()).await?.finish().await
    }

    /// Empties the session, its waiting batches included. A stored session first waits for its steps to end. The
    /// history is kept.
    pub async fn delete(&self) -> Result<(), SessionError> {
        let work = Work::open(&self.0, Options::new(), Opening::Erase).await?;
        *self.0.shared.contents() = Default::default();
        work.finish().await
    }
}

#[cfg(feature = "mcp")]
impl Session {
    /// Whether a program's writes were cut off and nobody has been told yet. Waits for the session's claim.
    pub(crate) async fn was_cut_off(&self) -> Result<bool, SessionError> {
        let work = Work::begin(&self.0, Options::new()).await?;
        let was_cut_off = !self.0.shared.contents().cut_off.is_empty();
        work.finish().await.map(|()| was_cut_off)
    }

    /// Keeps the account of a call whose answer may never be read. The next step that might write gets it instead.
    pub(crate) async fn note_cut_off(&self, account: String) -> Result<(), SessionError> {
        let work = Work::begin(&self.0, Options::new()).await?;
        self.0.shared.contents().cut_off.push((String::new(), account));
        work.finish().await
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("scope", &self.0.scope).finish_non_exhaustive()
    }
}
