//! What the host sends.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Failure, Id, Image, JsonText, RunOptions, ScopeChange, SessionOptions, Setup, ToolCall};

/// A request, a notice, or the reply to a callback.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase", deny_unknown_fields)]
pub(crate) enum FromHost {
    /// The first request. Its reply is `started`.
    Start { id: Id, version: u32, setup: Setup },
    /// Changes a scope or, with `parent`, makes one under a new number. Its reply is `done`.
    Scope { id: Id, scope: Id, parent: Option<Id>, change: ScopeChange },
    /// Opens a session under a new number. Its reply is `done`.
    Open {
        id: Id,
        session: Id,
        options: SessionOptions,
        /// Whether to reply only with `failed`, so that a host which sends a run next is woken only once.
        #[serde(default)]
        quiet: bool,
    },
    /// Asks what the model is told. Its reply is `model_input`.
    Describe { id: Id, session: Id },
    /// Executes a model's calls. Its reply is `results`.
    Execute { id: Id, session: Id, calls: Vec<ToolCall>, options: RunOptions },
    /// Runs a program. Its reply is `step`.
    Run { id: Id, session: Id, code: String, options: RunOptions },
    /// Checks a program without running it. Its reply is `step`.
    Check { id: Id, session: Id, code: String },
    /// Goes on from the `state` of a suspended program, given answers by call id. Its reply is `step`.
    ContinueRun { id: Id, session: Id, state: String, answers: BTreeMap<String, Answer>, options: RunOptions },
    /// Goes on with a pending batch, exactly once, given answers by call id. Its reply is `results`.
    ContinueBatch { id: Id, session: Id, batch: String, answers: BTreeMap<String, Answer>, options: RunOptions },
    /// Lists a session's pending batches. Its reply is `batches`.
    Pending { id: Id, session: Id },
    /// Reads what programs have stored. Its reply is `store`.
    ExportStore { id: Id, session: Id },
    /// Adds values for programs to load. Its reply is `done`.
    ImportStore { id: Id, session: Id, values: BTreeMap<String, JsonText> },
    /// Deletes all that is kept of a session. Its reply is `done`.
    Delete { id: Id, session: Id },

    /// A notice that cancels the request `id`, which still gets its reply.
    Cancel { id: Id },
    /// A notice that the host has no more use for these numbers. Requests under way are not affected.
    Release {
        #[serde(default)]
        scopes: Vec<Id>,
        #[serde(default)]
        sessions: Vec<Id>,
    },

    /// Replies to `call` or `after` with the result in the body.
    Return { id: Id, images: Option<Vec<Image>> },
    /// Replies to any callback with a failure. From a hook other than `after`, it denies the call.
    Throw { id: Id, error: Failure },
    /// Replies to `call` by leaving it pending. The body is a state, which comes back with the answer.
    Wait { id: Id, reason: String },
    /// Replies to `policy` or `approve`: the call may run. Replies to `after`: the result stays as it is.
    Allow { id: Id },
    /// Replies to `policy` or `approve`: the call may not run.
    Deny { id: Id, reason: String },
    /// Replies to `policy`: the call needs approval.
    Ask { id: Id, reason: Option<String> },
    /// Replies to `approve`: the call is left pending.
    Later { id: Id },
}
