//! The values inside the host's messages.

use std::{collections::BTreeMap, num::NonZeroUsize, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Id, JsonText};
use crate::tool::{Access, ErrorCode, Mode};

/// The settings of the runtime.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Setup {
    /// The paths of configuration files.
    pub(crate) config: Vec<PathBuf>,
    /// Keys of a configuration file, such as `limits`, `storage` or `mcpServers`. They are read after the files.
    pub(crate) settings: Map<String, Value>,
    /// The source of modules that programs can import, by file name, in place of the configured folder.
    pub(crate) modules: Option<BTreeMap<String, String>>,
    /// Whether every result goes to the host's `after` callback.
    pub(crate) after: bool,
}

/// Changes to a scope. If one of them is refused, none is made.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ScopeChange {
    /// The names of the scope's own tools to remove, before any is added.
    pub(crate) remove: Vec<String>,
    pub(crate) add: Vec<Tool>,
    pub(crate) toolsets: Vec<Toolset>,
    /// Globs of tools to hide.
    pub(crate) hide: Option<Vec<String>>,
    /// Globs of the only tools to show.
    pub(crate) only: Option<Vec<String>>,
    /// Globs of tools that the model may also call without a program.
    pub(crate) direct: Option<Vec<String>>,
    pub(crate) mode: Option<Mode>,
}

/// One of the host's tools.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Tool {
    /// Any number by which the host knows the tool. Without one the tool is external: its calls are left pending.
    pub(crate) key: Option<Id>,
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) input_schema: Value,
    pub(crate) output_schema: Option<Value>,
    /// The default is `exclusive`.
    pub(crate) access: Option<Access>,
    pub(crate) timeout_ms: Option<u64>,
    pub(crate) toolset: Option<String>,
}

/// A named group of tools.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Toolset {
    pub(crate) name: String,
    pub(crate) description: String,
    /// Longer advice, which `tool_help` gives on request.
    pub(crate) instructions: Option<String>,
}

/// The settings of a session.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SessionOptions {
    /// The id under which storage keeps the session. Without one, it gets a random id.
    pub(crate) id: Option<String>,
    /// The default is 0, the runtime's own scope.
    pub(crate) scope: Id,
    /// Keys as under `limits` in a configuration file. They can only tighten the runtime's limits.
    pub(crate) limits: Option<Map<String, Value>>,
    /// Labels the session's runs in the history.
    pub(crate) user: Option<String>,
}

/// The settings of one batch or one run.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RunOptions {
    /// Globs of the tools whose calls go to the host's `policy` callback. `*` includes `run_code` and `tool_help`.
    pub(crate) policy: Vec<String>,
    /// Whether calls that need approval go to the host's `approve` callback. If not, they are denied.
    pub(crate) approver: bool,
    /// Whether the host gets events.
    pub(crate) events: bool,
    /// The id of the `call` callback that this request is made from, as by a sub-agent.
    pub(crate) parent: Option<Id>,
    pub(crate) max_parallel_calls: Option<NonZeroUsize>,
    /// Whether the program reuses the results of the session's last failed run.
    pub(crate) resume: bool,
    /// Whether this is the session's only step, so that the output does not suggest `load` or edits.
    pub(crate) one_shot: bool,
}

/// A call as the model sent it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolCall {
    pub(crate) id: String,
    pub(crate) name: String,
    /// JSON text, which may be malformed.
    pub(crate) arguments: String,
}

/// What a pending call was waiting for.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Answer {
    /// The call may run.
    Approve {},
    /// The call may not run.
    Deny { reason: String },
    /// The result of an external tool.
    Result { value: JsonText },
    /// The failure of an external tool.
    Error { error: Failure },
}

/// Why a call failed.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Failure {
    /// What the model reads.
    pub(crate) message: String,
    /// The default is `TOOL_ERROR`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) code: Option<ErrorCode>,
    /// Details for a program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) data: Option<JsonText>,
    /// Whether the work may have been done all the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) outcome_unknown: bool,
}

/// An image for the model.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Image {
    pub(crate) mime_type: String,
    /// The bytes, in base64.
    pub(crate) data: String,
}
