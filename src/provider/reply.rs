//! A model's response, in the same form for every API.

use std::{iter::Sum, ops::Add};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{executor::ToolCall, text::clip};

/// What a model answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// The text that the model wrote for the user. It may be empty.
    pub text: String,
    /// The calls to execute. Each needs a result before the next request.
    pub calls: Vec<ToolCall>,
    /// What to append to the history. Reasoning is included if text or a call follows it.
    pub history: Vec<Value>,
    /// Why the model stopped writing.
    pub stop: Stop,
    /// The tokens of the request, if the server counts them.
    pub usage: Option<Usage>,
}

/// Why a model stopped writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The model finished its answer or its calls.
    Complete,
    /// The model ran out of tokens. Its last call, if any, is left incomplete and so fails without running.
    Truncated,
    /// The model declined, or a content filter stopped it. Its last call, if any, fails without running.
    Refused,
    /// The provider paused a long turn. Append the reply to the history and ask again, even if it has no calls.
    Paused,
}

/// The tokens of one or more requests. No token is counted twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Input tokens read from the prompt cache.
    pub cached: u64,
    /// Input tokens written to the prompt cache, if the provider counts them separately.
    pub cache_written: u64,
    /// Input tokens that were neither read from the prompt cache nor written to it.
    pub uncached: u64,
    /// Output tokens, including those of reasoning.
    pub output: u64,
}

impl Usage {
    /// The sum of all input and output tokens.
    pub fn total(&self) -> u64 {
        [self.cached, self.cache_written, self.uncached, self.output].into_iter().fold(0, u64::saturating_add)
    }

    /// Converts OpenAI's token counts, in which `input` includes the cached tokens that `details` lists.
    pub(super) fn from_inclusive(input: &Value, details: &Value, output: &Value) -> Option<Self> {
        let [cached, cache_written] =
            ["cached_tokens", "cache_write_tokens"].map(|key| details[key].as_u64().unwrap_or(0));
        let uncached = input.as_u64()?.saturating_sub(cached).saturating_sub(cache_written);
        Some(Self { cached, cache_written, uncached, output: output.as_u64()? })
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            cached: self.cached.saturating_add(other.cached),
            cache_written: self.cache_written.saturating_add(other.cache_written),
            uncached: self.uncached.saturating_add(other.uncached),
            output: self.output.saturating_add(other.output),
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Self::add)
    }
}

/// A response that holds no reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReplyError {
    /// The provider sent an error, with this message.
    #[error("the provider reported an error: {0}")]
    Provider(String),
    /// The response lacks this part, and may belong to another API.
    #[error("the response has no {0}; does the endpoint speak another API?")]
    Missing(String),
    /// The stream was cut, or the response was cancelled or is still being written.
    #[error("the response ended before the model had finished")]
    Unfinished,
    /// The stream breaks its API's rules in this way.
    #[error("the stream is malformed: {0}")]
    Malformed(String),
}

impl ReplyError {
    pub(super) fn missing(part: &str) -> Self {
        Self::Missing(part.into())
    }

    /// The error for a response that is marked as failed, but does not say why.
    pub(super) fn unexplained() -> Self {
        Self::Provider("the response failed".into())
    }

    /// The error that a response or an event reports, if any.
    pub(super) fn reported_in(response: &Value) -> Option<Self> {
        let is_error = response["type"] == "error" || response["object"] == "error";
        let error = response.get("error").filter(|error| !error.is_null()).or(is_error.then_some(response))?;
        let message = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
        Some(Self::Provider(clip(&message, 2000).into_owned()))
    }
}
