//! The next call to start. It waits in turn for earlier calls, the policy, the approver and the session's lock.

use std::{
    sync::{Arc, atomic::AtomicUsize},
    task::{Context, Poll, ready},
};

use futures_util::{FutureExt, future::BoxFuture};

use super::{
    call::Plan,
    gate::Pass,
    hooks::{Approval, Decision, Request, Validated},
    pipeline::Pipeline,
};
use crate::tool::{Access, Answer, Need, Recorded, Wait};

/// The calls before the candidate that have not ended.
#[derive(Default)]
pub(super) struct InFlight {
    pub(super) running: usize,
    /// The strictest access among the calls left pending. Those calls hold back later ones as if still running.
    pub(super) pending: Option<Access>,
    pub(super) writes_held: bool,
}

pub(super) struct Candidate {
    pub(super) number: usize,
    pub(super) request: Request,
    pub(super) answer: Option<Answer>,
    /// Set if the tool's body has left this call pending before. The answer is then for the body.
    pub(super) wait: Option<Box<Wait>>,
    pub(super) plan: Plan,
    pub(super) stage: Stage,
}

pub(super) enum Stage {
    Validated,
    AwaitingRelease,
    Deciding(BoxFuture<'static, Option<Decision>>),
    Decided(Decision),
    /// With the policy's reason for asking.
    Asking(BoxFuture<'static, Option<Approval>>, Option<String>),
    Allowed,
    Entering(BoxFuture<'static, Option<Pass>>),
    Entered(Option<Pass>),
    Starting(Option<Pass>),
}

/// What the scheduler must do about the candidate now.
pub(super) enum Readiness {
    /// The call must wait for other calls, or for `Scheduler::release`.
    Blocked,
    /// The call is a write that may start only after `Scheduler::release`.
    NeedsRelease,
    /// The approver is being asked, or has approved.
    Asking,
    /// The call is a write, and starts at the next poll.
    Writing,
    Start(Option<Pass>),
    Denied(String),
    Pending(Wait),
    Reused(Recorded),
    /// The call's tool was replaced or removed while the call waited, so the call must be validated again.
    Outdated,
}

impl Candidate {
    /// Whether the host has executed this external call already, so that nothing may hold it back or refuse it.
    pub(super) fn has_result(&self) -> bool {
        self.answer.as_ref().is_some_and(Answer::is_result) && self.request.tool().body().is_none()
    }

    pub(super) fn poll(
        &mut self,
        pipeline: &Pipeline,
        earlier: &InFlight,
        queued: &Arc<AtomicUsize>,
        cx: &mut Context<'_>,
    ) -> Poll<Readiness> {
        if self.has_result() {
            return Poll::Ready(Readiness::Start(None));
        }
        let Self { request, answer, wait, plan, stage, .. } = self;
        let (access, tool) = (request.access(), &request.0.tool);
        let log_approval = |approved| pipeline.log_approval(request.id(), tool.name(), approved);
        let is_outdated = || pipeline.find(tool.name()).is_none_or(|current| !Arc::ptr_eq(&current, tool));
        let behind_pending =
            earlier.pending.is_some_and(|pending| pending == Access::Exclusive || access == Access::Exclusive);
        Poll::Ready(loop {
            *stage = match stage {
                Stage::Validated if access == Access::Exclusive && earlier.running > 0 => break Readiness::Blocked,
                Stage::Validated if access.may_write() && earlier.writes_held => break Readiness::Blocked,
                Stage::Validated if access.may_write() && matches!(plan, Plan::RunWhenReleased) => {
                    *stage = Stage::AwaitingRelease;
                    break Readiness::NeedsRelease;
                }
                Stage::AwaitingRelease => break Readiness::Blocked,
                Stage::Validated => match &pipeline.policy {
                    Some(_) if is_outdated() => break Readiness::Outdated,
                    Some(policy) => Stage::Deciding(policy(request.clone())),
                    None => Stage::Decided(Decision::Allow),
                },
                Stage::Deciding(deciding) => Stage::Decided(
                    ready!(deciding.poll_unpin(cx)).unwrap_or_else(|| Decision::Deny("the policy failed".into())),
                ),
                Stage::Decided(Decision::Deny(reason)) => break Readiness::Denied(reason.clone()),
                Stage::Decided(_) if wait.is_some() => match wait.as_deref().filter(|_| answer.is_none()) {
                    Some(unanswered) => break Readiness::Pending(unanswered.clone()),
                    None => Stage::Allowed,
                },
                Stage::Decided(decision) => match (&*plan, &*answer, &pipeline.approver) {
                    (Plan::Reuse(recorded), ..) => break Readiness::Reused(recorded.clone()),
                    (Plan::RunIfAsked(reason), ..) if *decision == Decision::Allow => {
                        break Readiness::Denied((*reason).into());
                    }
                    _ if *decision == Decision::Allow => Stage::Allowed,
                    (_, Some(Answer::Approve), _) => {
                        log_approval(true);
                        Stage::Allowed
                    }
                    (.., None) => break Readiness::Denied("it needs approval, and there is nobody to ask".into()),
                    (.., Some(approver)) => {
                        let reason =
                            if let Decision::AskBecause(reason) = decision { Some(reason.clone()) } else { None };
                        let queued = Some(queued.clone());
                        let asked = Validated { reason: reason.clone(), queued, ..Validated::clone(&request.0) };
                        *stage = Stage::Asking(approver(Request(Arc::new(asked))), reason);
                        break Readiness::Asking;
                    }
                },
                Stage::Asking(asking, reason) => match ready!(asking.poll_unpin(cx)) {
                    Some(Approval::Later) => {
                        break Readiness::Pending(Wait { reason: reason.take(), ..Need::Approval.into() });
                    }
                    Some(Approval::Deny(reason)) => {
                        log_approval(false);
                        break Readiness::Denied(reason);
                    }
                    None => break Readiness::Denied("the approver failed".into()),
                    Some(Approval::Approve) => {
                        log_approval(true);
                        *stage = Stage::Allowed;
                        break Readiness::Asking;
                    }
                },
                Stage::Allowed if behind_pending => break Readiness::Blocked,
                Stage::Allowed if tool.body().is_none() => break Readiness::Pending(Need::Result.into()),
                // `run_code` does not take the session's lock, because that would block its program's own calls.
                Stage::Allowed if pipeline.is_reserved(tool) => Stage::Entered(None),
                Stage::Allowed => {
                    pipeline.gate.enter(tool, access).map_or_else(Stage::Entering, |pass| Stage::Entered(Some(pass)))
                }
                Stage::Entering(entering) => Stage::Entered(ready!(entering.poll_unpin(cx))),
                Stage::Entered(_) if is_outdated() => break Readiness::Outdated,
                Stage::Entered(pass) if access.may_write() => {
                    *stage = Stage::Starting(pass.take());
                    break Readiness::Writing;
                }
                Stage::Entered(pass) | Stage::Starting(pass) => break Readiness::Start(pass.take()),
            };
        })
    }
}
