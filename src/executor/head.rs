//! The call whose turn it is, on its way past the barrier, the policy, the approver and the session's gate.

use std::{
    sync::Arc,
    task::{Context, Poll, ready},
};

use futures_util::{FutureExt, future::BoxFuture};

use super::{Answer, Approval, Decision, Pipeline, Request, call::Waiting, gate::Pass};
use crate::{
    json::Json,
    tool::{Access, CallStatus, Image, ToolError},
};

/// What an earlier run got for the same call, to give again in place of running it.
#[derive(Clone)]
pub(crate) struct Recorded {
    pub(crate) access: Access,
    pub(crate) status: CallStatus,
    pub(crate) result: Result<Json, ToolError>,
    pub(crate) images: Vec<Image>,
}

/// What the calls before the head mean for it.
#[derive(Default)]
pub(super) struct Traffic {
    pub(super) running: usize,
    pub(super) running_writes: usize,
    /// The strongest access among calls left pending. They hold back later calls as if they were still running.
    pub(super) postponed: Option<Access>,
    pub(super) writes_held: bool,
    /// Whether a call has changed something, or may have.
    pub(super) has_written: bool,
}

pub(super) struct Head {
    pub(super) number: usize,
    pub(super) request: Request,
    pub(super) answer: Option<Answer>,
    pub(super) recorded: Option<Recorded>,
    pub(super) stage: Stage,
}

pub(super) enum Stage {
    Validated,
    Deciding(BoxFuture<'static, Option<Decision>>),
    Decided(Decision),
    Asking(BoxFuture<'static, Option<Approval>>),
    Allowed,
    Entering(BoxFuture<'static, Option<Pass>>),
    Entered(Option<Pass>),
    Starting(Option<Pass>),
}

/// Where the head has got to, when that concerns the scheduler.
pub(super) enum Verdict {
    /// Other calls stand in its way.
    Blocked,
    /// The approver is being asked, or has approved.
    Asking,
    /// It may change something, and starts at the next poll.
    Writing,
    Start(Option<Pass>),
    Denied(String),
    Postponed(Waiting),
    Reused(Recorded),
    /// The registry has changed under the call, so it is validated and judged anew.
    Outdated,
}

impl Head {
    /// Whether this is an external tool's call whose work is done, so that nothing may hold it back or refuse it.
    pub(super) fn has_result(&self) -> bool {
        self.answer.as_ref().is_some_and(Answer::is_result) && self.request.tool().body().is_none()
    }

    pub(super) fn poll(&mut self, pipeline: &Pipeline, traffic: &Traffic, cx: &mut Context<'_>) -> Poll<Verdict> {
        if self.has_result() {
            return Poll::Ready(Verdict::Start(None));
        }
        let Self { request, answer, recorded, stage, .. } = self;
        let (access, tool) = (request.access(), &request.0.tool);
        let is_outdated = || pipeline.find(tool.name()).is_none_or(|current| !Arc::ptr_eq(&current, tool));
        let behind_pending =
            traffic.postponed.is_some_and(|pending| pending == Access::Exclusive || access == Access::Exclusive);
        let reads_are_stale = traffic.has_written || traffic.running_writes > 0 || behind_pending;
        Poll::Ready(loop {
            *stage = match stage {
                Stage::Validated if access == Access::Exclusive && traffic.running > 0 => break Verdict::Blocked,
                Stage::Validated if access.may_write() && traffic.writes_held => break Verdict::Blocked,
                Stage::Validated => match &pipeline.policy {
                    Some(_) if is_outdated() => break Verdict::Outdated,
                    Some(policy) => Stage::Deciding(policy(request.clone())),
                    None => Stage::Decided(Decision::Allow),
                },
                Stage::Deciding(deciding) => Stage::Decided(
                    ready!(deciding.poll_unpin(cx)).unwrap_or_else(|| Decision::Deny("the policy failed".into())),
                ),
                Stage::Decided(Decision::Deny(reason)) => break Verdict::Denied(reason.clone()),
                Stage::Decided(decision) => {
                    let usable = recorded.take_if(|recorded| recorded.access.may_write() || !reads_are_stale);
                    match (usable, &*answer, &pipeline.approver) {
                        (Some(recorded), ..) => break Verdict::Reused(recorded),
                        (_, Some(Answer::Deny(reason)), _) => break Verdict::Denied(reason.clone()),
                        (_, Some(Answer::Approve), _) => Stage::Allowed,
                        _ if *decision == Decision::Allow => Stage::Allowed,
                        (.., None) => break Verdict::Denied("it needs approval, and there is nobody to ask".into()),
                        (.., Some(approver)) => {
                            *stage = Stage::Asking(approver(request.clone()));
                            break Verdict::Asking;
                        }
                    }
                }
                Stage::Asking(asking) => match ready!(asking.poll_unpin(cx)) {
                    Some(Approval::Later) => break Verdict::Postponed(Waiting::Approval),
                    Some(Approval::Deny(reason)) => break Verdict::Denied(reason),
                    None => break Verdict::Denied("the approver failed".into()),
                    Some(Approval::Approve) => {
                        *stage = Stage::Allowed;
                        break Verdict::Asking;
                    }
                },
                Stage::Allowed if behind_pending => break Verdict::Blocked,
                Stage::Allowed if tool.body().is_none() => break Verdict::Postponed(Waiting::Result),
                // A `run_code` call that held the gate would shut out its own inner calls.
                Stage::Allowed if pipeline.is_reserved(tool) => Stage::Entered(None),
                Stage::Allowed => {
                    pipeline.gate.enter(access).map_or_else(Stage::Entering, |pass| Stage::Entered(Some(pass)))
                }
                Stage::Entering(entering) => Stage::Entered(ready!(entering.poll_unpin(cx))),
                Stage::Entered(_) if is_outdated() => break Verdict::Outdated,
                Stage::Entered(pass) if access.may_write() => {
                    *stage = Stage::Starting(pass.take());
                    break Verdict::Writing;
                }
                Stage::Entered(pass) | Stage::Starting(pass) => break Verdict::Start(pass.take()),
            };
        })
    }
}
