//! What the host decides: the policy, the approver and the after-hook.

use std::{
    any::Any,
    fmt,
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use futures_util::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::call::CallResult;
use crate::tool::{Access, CallKey, NamePatterns, Origin, Tool};

/// What a policy decides about a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Run the call.
    Allow,
    /// Refuse the call, with a reason for the model.
    Deny(String),
    /// Ask the approver. With no approver the call is denied.
    Ask,
    /// Like `Ask`, with a reason for whoever is asked: see [`Request::reason`].
    AskBecause(String),
}

/// What an approver answers about a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    /// Run the call.
    Approve,
    /// Refuse the call, with a reason for the model.
    Deny(String),
    /// Leave the call pending. A program that made the call is [suspended](crate::Suspended).
    Later,
}

/// A validated call, as a policy, an approver or an after-hook sees it. Clones are cheap.
#[derive(Clone)]
pub struct Request(pub(super) Arc<Validated>);

#[derive(Clone)]
pub(super) struct Validated {
    pub(super) id: String,
    pub(super) key: CallKey,
    pub(super) parent: Option<Arc<str>>,
    pub(super) tool: Arc<Tool>,
    pub(super) arguments: Value,
    pub(super) access: Access,
    pub(super) raw: bool,
    pub(super) is_reused: bool,
    pub(super) notes: Vec<String>,
    pub(super) origin: Arc<Origin>,
    pub(super) reason: Option<String>,
    /// The length of the scheduler's queue, once an approver is asked.
    pub(super) queued: Option<Arc<AtomicUsize>>,
}

impl Request {
    /// The id of the call.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The id of the step, if a program made the call.
    pub fn parent_id(&self) -> Option<&str> {
        self.0.parent.as_deref()
    }

    /// The id of the session that makes the call.
    pub fn session_id(&self) -> &str {
        &self.0.origin.session
    }

    /// What [`Call::idempotency_key`](crate::Call::idempotency_key) gives the tool.
    pub fn idempotency_key(&self) -> String {
        self.0.key.to_string()
    }

    /// For an approver: the reason that the policy gave with [`Decision::AskBecause`].
    pub fn reason(&self) -> Option<&str> {
        self.0.reason.as_deref()
    }

    /// For an approver: how many calls of the same batch or run wait behind this one now. A program may still be
    /// adding to them.
    pub fn queued(&self) -> usize {
        self.0.queued.as_ref().map_or(0, |queued| queued.load(Relaxed))
    }

    /// The tool.
    pub fn tool(&self) -> &Tool {
        &self.0.tool
    }

    /// Exactly the arguments that the tool gets.
    pub fn arguments(&self) -> &Value {
        &self.0.arguments
    }

    /// Whether the call may write, and whether it may overlap with other calls.
    pub fn access(&self) -> Access {
        self.0.access
    }

    /// Whether a resumed run will give this call its recorded result instead of executing it. A policy that counts
    /// spending has counted such a call already.
    pub fn is_reused(&self) -> bool {
        self.0.is_reused
    }

    /// The session's context, if it has one of this type.
    pub fn context<T: Any>(&self) -> Option<&T> {
        self.0.origin.context.as_ref()?.downcast_ref()
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("id", &self.id()).field("tool", &self.tool().name()).finish_non_exhaustive()
    }
}

/// A host's callback, whose future gives `None` if it panics.
type Hook<I, O> = Arc<dyn Fn(I) -> BoxFuture<'static, Option<O>> + Send + Sync>;

pub(crate) type Policy = Hook<Request, Decision>;
pub(crate) type Approver = Hook<Request, Approval>;
pub(crate) type AfterCall = Hook<(Request, CallResult), CallResult>;

pub(crate) fn boxed<I, F>(hook: impl Fn(I) -> F + Send + Sync + 'static) -> Hook<I, F::Output>
where
    I: Send + 'static,
    F: Future + Send + 'static,
{
    let hook = Arc::new(hook);
    Arc::new(move |input| {
        let hook = hook.clone();
        AssertUnwindSafe(async move { hook(input).await }).catch_unwind().map(Result::ok).boxed()
    })
}

/// A policy that asks about the tools in `ask`, unless `policy` denies the call.
pub(crate) fn asking_about(policy: Option<Policy>, ask: &NamePatterns) -> Option<Policy> {
    if ask.is_empty() {
        return policy;
    }
    let ask = ask.clone();
    Some(Arc::new(move |request: Request| {
        let must_ask = ask.matches(request.tool().name());
        let deciding = policy.as_ref().map(|policy| policy(request));
        Box::pin(async move {
            let decision = match deciding {
                Some(deciding) => deciding.await?,
                None => Decision::Allow,
            };
            Some(if must_ask && decision == Decision::Allow { Decision::Ask } else { decision })
        })
    }))
}
