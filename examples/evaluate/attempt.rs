//! One attempt: a fresh workspace, fresh servers, the agent loop, and a grade.

use std::time::{Duration, Instant};

use ptc_host::{CancellationToken, Registry, Session, config::Config, mcp::ServerState};
use serde_json::{Value, json};

use crate::{
    common::{
        Error,
        agent::{Agent, Budget, End, Exchange},
        endpoint::Endpoint,
        note,
    },
    records::Record,
    schedule::Slot,
    suite::Suite,
};

/// What is the same for every attempt.
pub(crate) struct Conditions {
    pub(crate) endpoint: Endpoint,
    pub(crate) budget: Budget,
    pub(crate) max_seconds: u64,
    pub(crate) suite: Suite,
}

impl Conditions {
    /// The settings that two records must share to be comparable.
    pub(crate) fn settings(&self) -> Value {
        json!({ "endpoint": self.endpoint.args, "budget": self.budget, "max_seconds": self.max_seconds })
    }

    /// Fails only before the first request, so that no spent token goes unrecorded.
    pub(crate) async fn attempt(&self, slot: &Slot, cancel: &CancellationToken) -> Result<Record, Error> {
        let workspace = tempfile::tempdir()?;
        let folder = workspace.path().canonicalize()?;
        let prompt = self.suite.prepare(&slot.task, &folder).await?;
        let mut config = Config::load([folder.join("ptc.json")])?;
        slot.arm.apply(&mut config);
        let (builder, servers) = config.start(&Registry::new());
        let runtime = builder.build()?;
        cancel.run_until_cancelled(servers.settled()).await;

        let missing = servers.status().into_iter().find(|server| !matches!(server.state, ServerState::Ready { .. }));
        let started = Instant::now();
        let outcome = match missing {
            Some(server) => Err(format!("a server did not start: {server}")),
            None => Ok(self.solve(runtime.session(), &prompt, cancel).await),
        };
        let seconds = started.elapsed().as_secs_f64();
        runtime.shutdown().await;
        servers.shutdown().await;
        let (end, requests) = outcome?;

        // An attempt that an interruption or an outage ended is not graded, and is made again. So is one whose first
        // request was rejected, which means a wrong option. A later rejection counts: the conversation grew too long.
        let counts = match end {
            End::Interrupted | End::Unavailable(_) => false,
            End::Rejected(_) => !requests.is_empty(),
            _ => true,
        };
        let mut failed_checks = None;
        if counts {
            let graded = self.suite.grade(&slot.task, &folder).await;
            failed_checks = graded.inspect_err(|error| note(&error.to_string())).ok();
        }
        Ok(Record {
            slot: slot.clone(),
            passed: failed_checks.as_ref().map(Vec::is_empty),
            failed_checks: failed_checks.unwrap_or_default(),
            end,
            seconds,
            requests,
            settings: self.settings(),
        })
    }

    async fn solve(&self, session: Session, prompt: &str, cancel: &CancellationToken) -> (End, Vec<Exchange>) {
        let stop = cancel.child_token();
        let agent =
            Agent { endpoint: &self.endpoint, budget: &self.budget, session, cancel: stop.clone(), events: None };
        let mut solving = std::pin::pin!(agent.solve(prompt));
        if let Ok(outcome) = tokio::time::timeout(Duration::from_secs(self.max_seconds), &mut solving).await {
            return outcome;
        }
        stop.cancel();
        let (end, requests) = solving.await;
        (if cancel.is_cancelled() { end } else { End::TimeLimit }, requests)
    }
}
