//! The requests that use a session, each of which runs as a task.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use super::{
    Result,
    callbacks::Host,
    hooks::{self, Origin},
    protocol::{self, FromHost, Id, JsonText, RunOptions, ToHost},
};
use crate::{
    executor::{CallResult, ToolCall, event_channel},
    session::{Options, Session},
    tool::{Answer, NamePatterns},
};

/// How long the process stays for a dropped request's account to be saved. Otherwise the next holder works it out.
const TIME_TO_ACCOUNT: Duration = Duration::from_secs(5);

pub(super) struct Request {
    pub(super) id: Id,
    pub(super) session: Session,
    pub(super) host: Arc<Host>,
    pub(super) cancel: CancellationToken,
}

impl Request {
    /// Does what `message` asks, and gives the reply.
    pub(super) async fn serve(self, message: FromHost) -> Result<ToHost> {
        if !self.session.is_stored() {
            return self.answer(message).await;
        }
        // A host that has died reads no reply. Dropping the work makes the session keep an account of it instead.
        tokio::select! {
            biased;
            () = self.host.gone.cancelled() => {}
            reply = self.answer(message) => return reply,
        }
        _ = tokio::time::timeout(TIME_TO_ACCOUNT, self.session.sync()).await;
        Err("the connection ended; the session's next step is told what was done".into())
    }

    async fn answer(&self, message: FromHost) -> Result<ToHost> {
        let (id, session) = (self.id, &self.session);
        Ok(match message {
            FromHost::Describe { .. } => {
                let input = session.model_input();
                let tools = input.tools.into_iter().map(Into::into).collect();
                ToHost::ModelInput { id, instructions: input.instructions, tools }
            }
            FromHost::Execute { calls, options, .. } => {
                let calls: Vec<_> =
                    calls.into_iter().map(|call| ToolCall::new(call.id, call.name, call.arguments)).collect();
                let execute = |session: Session, options| async move { session.execute_with(calls, options).await };
                results(id, self.run(options, execute).await?)
            }
            FromHost::Run { code, options, .. } => {
                let run = |session: Session, options| async move { session.run_with(code, options).await };
                ToHost::Step { id, step: self.run(options, run).await?.into() }
            }
            FromHost::Check { code, .. } => ToHost::Step { id, step: session.check(code).await.into() },
            FromHost::ContinueRun { state, answers, options, .. } => {
                let suspended = serde_json::from_str(&state).map_err(|error| format!("invalid state: {error}"))?;
                let go_on = |session: Session, options| async move {
                    session.continue_run(&suspended, converted(answers), options).await
                };
                ToHost::Step { id, step: self.run(options, go_on).await??.into() }
            }
            FromHost::ContinueBatch { batch, answers, options, .. } => {
                let go_on = |session: Session, options| async move {
                    session.continue_batch(&batch, converted(answers), options).await
                };
                results(id, self.run(options, go_on).await??)
            }
            FromHost::Pending { .. } => {
                ToHost::Batches { id, batches: session.pending().await?.iter().map(Into::into).collect() }
            }
            FromHost::ExportStore { .. } => {
                session.sync().await?;
                let values = session.export_store().into_iter().map(|(key, value)| (key, JsonText(value))).collect();
                ToHost::Store { id, values }
            }
            FromHost::ImportStore { values, .. } => {
                session.import_store(values.into_iter().map(|(key, value)| (key, value.0)))?;
                session.sync().await?;
                ToHost::Done { id }
            }
            FromHost::Delete { .. } => {
                session.delete().await?;
                ToHost::Done { id }
            }
            _ => unreachable!("the connection handles the messages that use no session"),
        })
    }

    /// Runs `work` with the host's hooks, and passes on its events.
    async fn run<F: Future>(&self, asked: RunOptions, work: impl FnOnce(Session, Options) -> F) -> Result<F::Output> {
        let origin = Origin { host: self.host.clone(), request: self.id, policy: NamePatterns::new(&asked.policy)? };
        let (session, options) = (self.session.clone().with_context(origin), self.options(&asked));
        if !asked.events {
            return Ok(work(session, options).await);
        }
        let (sender, mut events) = event_channel();
        let outbox = &self.host.outbox;
        let send = |event: crate::Event| outbox.send(&ToHost::Event { request: self.id, event: event.into() }, None);
        let forward = async {
            while let Some(event) = events.next().await {
                send(event);
                outbox.room(&self.host.gone).await;
            }
            std::future::pending().await
        };
        let output = tokio::select! {
            biased;
            output = work(session, options.events(sender)) => output,
            output = forward => output,
        };
        while let Some(Some(event)) = tokio::task::unconstrained(events.next()).now_or_never() {
            send(event);
        }
        Ok(output)
    }

    fn options(&self, asked: &RunOptions) -> Options {
        let mut options = Options::new().cancel(self.cancel.clone());
        if asked.approver {
            options = options.approver(hooks::approver);
        }
        // Work that outlives the tool that started it is an ordinary run.
        if let Some(parent) = asked.parent.and_then(|id| self.host.call(id)) {
            options = options.parent(&parent);
        }
        if let Some(limit) = asked.max_parallel_calls {
            options = options.max_parallel_calls(limit.get());
        }
        if asked.resume {
            options = options.resume();
        }
        if asked.one_shot { options.one_shot() } else { options }
    }
}

fn converted(answers: BTreeMap<String, protocol::Answer>) -> Vec<(String, Answer)> {
    answers.into_iter().map(|(id, answer)| (id, answer.into())).collect()
}

fn results(id: Id, results: Vec<CallResult>) -> ToHost {
    let pending = results.iter().find_map(CallResult::pending_batch).map(Into::into);
    ToHost::Results { id, results: results.into_iter().map(Into::into).collect(), pending }
}
