//! Conversions to and from the tool-calling JSON of model providers. Bring your own HTTP client.
//!
//! An [`Adapter`] holds no history. Keep that in a `Vec<Value>` and only append to it: each request then extends the
//! one before it, and the provider's prompt cache applies.
//!
//! ```
//! use ptc_host::{CancellationToken, Session, provider::{Adapter, Api, ReplyError, Stop}};
//! use serde_json::Value;
//!
//! async fn answer(session: &Session, task: &str, post: impl AsyncFn(Value) -> Value) -> Result<String, ReplyError> {
//!     let adapter = Adapter::new(Api::Anthropic, session.model_input());
//!     let mut history = vec![adapter.user(task)];
//!     loop {
//!         let reply = adapter.reply(&post(adapter.request("my-model", &history)).await)?;
//!         history.extend(reply.history);
//!         if reply.calls.is_empty() && reply.stop != Stop::Paused {
//!             return Ok(reply.text);
//!         }
//!         history.extend(adapter.results(&session.execute(reply.calls, CancellationToken::new()).await));
//!     }
//! }
//! ```

mod adapter;
mod anthropic;
mod chat;
mod dialect;
mod history;
mod reply;
mod responses;
mod stream;

pub use adapter::{Adapter, Api};
pub use reply::{Reply, ReplyError, Stop, Usage};
pub use stream::ReplyStream;

#[cfg(all(doctest, feature = "config"))]
#[doc = include_str!("../../docs/agents.md")]
struct Manual;
