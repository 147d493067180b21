//! The public handle of a session.

use std::{
    any::Any,
    collections::BTreeMap,
    fmt,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{
    help::tool_help,
    options::Options,
    run::{self, Task},
    run_code::Programs,
    state::SessionState,
    step::Step,
    store::{Changes, StoreFull},
};
use crate::{
    executor::{Answer, Arguments, CallResult, Caller, Plan, Scheduler, ToolCall, parse_arguments},
    images::ImageFilter,
    journal::{JournalError, Suspended},
    json::Json,
    sdk::{ModelInput, Sdk},
    sync::lock,
    tool::{Mode, RUN_CODE, TOOL_HELP},
};

/// One conversation with a model. Clones share it.
///
/// Its exclusive calls never overlap with its other calls, whichever batch or program makes them. So a tool's body
/// must not wait for a call in its own session; give a sub-agent a session of its own.
#[derive(Clone)]
pub struct Session(pub(super) SessionState);

impl Session {
    /// Attaches a value, such as the user, for tools and hooks to read: see [`Call::context`](crate::Call::context).
    #[must_use]
    pub fn with_context(self, context: impl Any + Send + Sync) -> Self {
        Self(SessionState { context: Some(Arc::new(context)), ..self.0 })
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
        let programs = (self.0.shared.scope.mode() != Mode::Native).then(|| Programs::new(&self.0, &options));
        let reserved = programs.iter().flat_map(|programs| [programs.tool(), tool_help(&self.0)]).collect();
        let planned = calls.into_iter().map(|call| match (&programs, &*call.name) {
            (Some(programs), RUN_CODE) => programs.prepare(self.without_blanks(call)),
            (Some(_), TOOL_HELP) => (self.without_blanks(call), Plan::Run),
            _ => (call, Plan::Run),
        });
        let planned: Vec<_> = planned.collect();
        let scheduler = Scheduler::new(self.0.pipeline(Caller::Model, reserved, &options), &options.cancel);
        let mut results = scheduler.run_batch(planned).await;
        let mut filter = ImageFilter::new(self.0.limits());
        for result in &mut results {
            if let (Some(programs), RUN_CODE) = (&programs, &*result.tool) {
                programs.finish(result);
            }
            result.images.retain_mut(|image| filter.admit(&mut image.mime_type, &mut image.data));
            result.notes.extend(filter.take_note());
        }
        results
    }

    /// Runs a program. If it fails, [`Step::output`] tells the model how to mend it.
    pub async fn run(&self, code: impl AsRef<str>) -> Step {
        self.run_with(code, Options::new()).await
    }

    /// [`run`](Self::run), with more settings.
    pub async fn run_with(&self, code: impl AsRef<str>, options: Options) -> Step {
        run::start(&self.0, self.next_step_id(), code.as_ref(), Task::Run, options).await
    }

    /// Parses a program and checks its calls against the tools, without running it.
    pub async fn check(&self, code: impl AsRef<str>) -> Step {
        run::start(&self.0, self.next_step_id(), code.as_ref(), Task::Check, Options::new()).await
    }

    /// Goes on with a suspended program, given answers by the ids of its [pending calls](Suspended::pending).
    /// A call with no answer goes to the approver again. The after-hook sees the step's output and images as the result
    /// of a `run_code` call; if the hook changes the output, the step has no `value`.
    ///
    /// An error means that nothing new was done. Continue each `Suspended` only once, or its remaining calls run twice.
    pub async fn continue_run(
        &self,
        suspended: &Suspended,
        answers: impl IntoIterator<Item = (String, Answer)>,
        options: Options,
    ) -> Result<Step, JournalError> {
        Programs::new(&self.0, &options).continue_run(suspended, answers.into_iter().collect()).await
    }

    /// The values that this session's programs have saved with `store`.
    pub fn export_store(&self) -> BTreeMap<String, Json> {
        lock(&self.0.shared.store).values.clone()
    }

    /// Adds values for programs to `load`, replacing those with the same keys.
    pub fn import_store(&self, values: impl IntoIterator<Item = (String, Json)>) -> Result<(), StoreFull> {
        let (mut changes, limit) = (Changes::default(), self.0.limits().stored_bytes);
        values.into_iter().try_for_each(|(key, value)| changes.set(key, Some(value), limit))?;
        lock(&self.0.shared.store).commit(changes, limit)
    }

    /// Removes arguments that are `null` or `""`. A model that must fill every field sends those to mean "not given".
    fn without_blanks(&self, mut call: ToolCall) -> ToolCall {
        if let Arguments::Text(text) = &call.arguments
            && let Ok(value) = parse_arguments(text, self.0.limits().value_bytes)
        {
            call.arguments = Arguments::Value(value);
        }
        if let Arguments::Value(Value::Object(arguments)) = &mut call.arguments {
            arguments.retain(|key, value| !value.is_null() && (value != "" || key == "code"));
        }
        call
    }

    fn next_step_id(&self) -> String {
        format!("step-{}", self.0.shared.steps.fetch_add(1, Relaxed) + 1)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("scope", &self.0.shared.scope).finish_non_exhaustive()
    }
}
