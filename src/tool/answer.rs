//! What a pending call waits for, and the answer that it gets.

use serde::{Deserialize, Serialize};

use super::error::{Need, ToolError};
use crate::json::Json;

/// What a pending call was waiting for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The call may run, unless the policy now denies it.
    Approve,
    /// The call may not run, for this reason.
    Deny(String),
    /// The result of an [external](crate::Tool::external) tool.
    Result(Json),
    /// The failure of an external tool.
    Error(ToolError),
}

impl Answer {
    pub(crate) fn is_result(&self) -> bool {
        matches!(self, Self::Result(_) | Self::Error(_))
    }

    pub(crate) fn fits(&self, need: Need) -> bool {
        match self {
            Self::Deny(_) => true,
            Self::Approve => need == Need::Approval,
            Self::Result(_) | Self::Error(_) => need == Need::Result,
        }
    }

    pub(crate) fn into_result(self) -> Option<Result<Json, ToolError>> {
        match self {
            Self::Result(value) => Some(Ok(value)),
            Self::Error(error) => Some(Err(error)),
            Self::Approve | Self::Deny(_) => None,
        }
    }
}

/// Why a call is pending. Suspended runs store it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Wait {
    pub(crate) need: Need,
    /// What to tell the person who is asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    /// JSON text, set if the tool's body has started and left the call pending itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) state: Option<String>,
    /// How many times the tool's body has left the call pending, this time included.
    #[serde(default)]
    pub(crate) round: u32,
}

impl Wait {
    /// The id under which the call `id` is answered. Each of a tool's waits has its own, so that an answer which is sent
    /// twice cannot approve the next thing that the tool asks about.
    pub(crate) fn pending_id(&self, id: &str) -> String {
        if self.round == 0 { id.to_owned() } else { format!("{id}#{}", self.round) }
    }
}

impl From<Need> for Wait {
    fn from(need: Need) -> Self {
        Self { need, reason: None, state: None, round: 0 }
    }
}
