//! One conversation: its scope, its store, its barriers and its last failure.

use std::{
    any::Any,
    collections::{BTreeMap, HashMap},
    fmt,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use tokio_util::sync::CancellationToken;

use super::{
    Options, Runtime, Step, StoreFull, Suspended,
    run::{self, Task},
    runtime::SdkCache,
    store::{Changes, Store},
};
use crate::{
    executor::{Answer, CallResult, Caller, Gate, Pipeline, Scheduler, ToolCall, Width},
    images::ImageFilter,
    journal::{JournalError, LastFailure},
    json::Json,
    sdk::{ModelInput, Sdk},
    sync::lock,
    tool::{Mode, Registry, Tool},
};

/// One conversation with a model. Clones share it.
///
/// Its exclusive calls never overlap with its other calls, whichever batch or program makes them. So a tool's body
/// must not wait for a call in its own session; give a sub-agent a session of its own.
#[derive(Clone)]
pub struct Session {
    pub(super) runtime: Runtime,
    pub(super) state: Arc<State>,
    context: Option<Arc<dyn Any + Send + Sync>>,
}

pub(super) struct State {
    pub(super) scope: Registry,
    pub(super) gate: Gate,
    pub(super) store: Mutex<Store>,
    pub(super) last_failure: Mutex<LastFailure>,
    steps: AtomicU64,
    sdk: SdkCache,
}

impl Session {
    pub(super) fn new(runtime: Runtime, scope: Registry) -> Self {
        let (store, last_failure, steps, sdk) = Default::default();
        Self {
            runtime,
            state: Arc::new(State { scope, gate: Gate::new(), store, last_failure, steps, sdk }),
            context: None,
        }
    }

    /// Gives tools and hooks something of the host's own, such as the user: see [`Call::context`](crate::Call::context).
    #[must_use]
    pub fn with_context(self, context: impl Any + Send + Sync) -> Self {
        Self { context: Some(Arc::new(context)), ..self }
    }

    /// The instructions and tool definitions for the model's next request. The bytes change only if the tools do.
    pub fn model_input(&self) -> ModelInput {
        self.sdk().model_input()
    }

    /// The documentation of the tools that are visible now.
    pub fn sdk(&self) -> Arc<Sdk> {
        let (catalog, runtime) = (self.state.scope.catalog(), &self.runtime.0);
        let timeout = self.runtime.limits().timeout;
        let create = || Arc::new(Sdk::new(catalog.clone(), runtime.settings.sdk.clone()).time_limit(timeout));
        self.state.sdk.get(&catalog, || runtime.sdk.get(&catalog, create))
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
        let reserved = &self.runtime.0.reserved;
        let reserved = match self.state.scope.mode() {
            Mode::Native => Vec::new(),
            Mode::Ptc | Mode::Both => vec![reserved.run_code(self, &options), reserved.tool_help(self)],
        };
        let pipeline = self.pipeline(Caller::Model, reserved, &options);
        let mut results = Scheduler::new(pipeline, &options.cancel).run_batch(calls).await;
        let mut filter = ImageFilter::new(self.runtime.limits());
        for result in &mut results {
            result.images.retain_mut(|image| filter.admit(&mut image.mime_type, &mut image.data));
            result.notes.extend(filter.take_note());
        }
        results
    }

    /// Runs a program. A failure is a value here: [`Step::output`] tells the model how to mend it.
    pub async fn run(&self, code: impl AsRef<str>) -> Step {
        self.run_with(code, Options::new()).await
    }

    /// [`run`](Self::run), with more settings.
    pub async fn run_with(&self, code: impl AsRef<str>, options: Options) -> Step {
        run::start(self, self.next_step_id(), code.as_ref(), Task::Run, options).await
    }

    /// Parses a program and checks its calls against the tools, without running it.
    pub async fn check(&self, code: impl AsRef<str>) -> Step {
        run::start(self, self.next_step_id(), code.as_ref(), Task::Check, Options::new()).await
    }

    /// Goes on with a suspended program, given answers by the ids of its [pending calls](Suspended::pending).
    /// A call with no answer meets the approver again.
    ///
    /// An error means that nothing new was done. Continue each value once: twice would repeat what follows.
    pub async fn continue_run(
        &self,
        suspended: &Suspended,
        answers: impl IntoIterator<Item = (String, Answer)>,
        options: Options,
    ) -> Result<Step, JournalError> {
        let answers: HashMap<String, Answer> = answers.into_iter().collect();
        run::continue_from(self, suspended, answers, options).await
    }

    /// What programs have stored.
    pub fn export_store(&self) -> BTreeMap<String, Json> {
        lock(&self.state.store).values.clone()
    }

    /// Adds values for programs to `load`, replacing those with the same keys.
    pub fn import_store(&self, values: impl IntoIterator<Item = (String, Json)>) -> Result<(), StoreFull> {
        let (mut changes, limit) = (Changes::default(), self.runtime.limits().stored_bytes);
        values.into_iter().try_for_each(|(key, value)| changes.set(key, Some(value), limit))?;
        lock(&self.state.store).commit(changes, limit)
    }

    pub(super) fn pipeline(&self, caller: Caller, reserved: Vec<Arc<Tool>>, options: &Options) -> Arc<Pipeline> {
        let (shared, limits) = (&self.runtime.0, self.runtime.limits());
        let settings = &shared.settings;
        Arc::new(Pipeline {
            scope: self.state.scope.clone(),
            reserved,
            caller,
            gate: self.state.gate.clone(),
            width: options.width.map_or_else(|| shared.width.clone(), Width::Fixed),
            policy: settings.policy.clone(),
            approver: options.approver.clone().or_else(|| settings.approver.clone()),
            after_call: settings.after_call.clone(),
            events: options.events.clone().or_else(|| settings.events.clone()),
            context: self.context.clone(),
            grace: limits.grace,
            value_bytes: limits.value_bytes,
            attachment_bytes: limits.attachment_bytes,
            trace_content: settings.trace_content,
        })
    }

    fn next_step_id(&self) -> String {
        format!("step-{}", self.state.steps.fetch_add(1, Relaxed) + 1)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("scope", &self.state.scope).finish_non_exhaustive()
    }
}
