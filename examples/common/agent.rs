//! The loop: ask the model, execute its calls, append the results, and ask again.

use std::{fmt, time::Instant};

use ptc_host::{
    CancellationToken, EventSender, Options, Session,
    provider::{Adapter, Stop, Usage},
};
use serde::{Deserialize, Serialize};

use super::{
    endpoint::{Endpoint, Failure},
    note,
};

/// What one task may use.
#[derive(clap::Args, Serialize)]
pub(crate) struct Budget {
    /// The most requests to the model for one task
    #[arg(long, default_value_t = 30)]
    max_steps: usize,
    /// Make no further request for a task once it has used this many tokens, cached ones included
    #[arg(long, default_value_t = 2_000_000)]
    max_tokens: u64,
}

/// How a task ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind", content = "text")]
pub(crate) enum End {
    Answered(String),
    Refused(String),
    Empty,
    Truncated,
    StepLimit,
    TokenLimit,
    TimeLimit,
    Interrupted,
    Rejected(String),
    Unavailable(String),
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answered(_) => f.write_str("the model answered"),
            Self::Refused(text) => write!(f, "the model declined: {text}"),
            Self::Empty => f.write_str("the model stopped without an answer"),
            Self::Truncated => f.write_str("the answer was cut off at the model's token limit"),
            Self::StepLimit => f.write_str("stopped at the step limit"),
            Self::TokenLimit => f.write_str("stopped at the token limit"),
            Self::TimeLimit => f.write_str("stopped at the time limit"),
            Self::Interrupted => f.write_str("interrupted"),
            Self::Rejected(reason) => write!(f, "the endpoint rejected the request: {reason}"),
            Self::Unavailable(reason) => write!(f, "the endpoint cannot be used: {reason}"),
        }
    }
}

/// One request that the model answered.
#[derive(Serialize, Deserialize)]
pub(crate) struct Exchange {
    /// `None` if the endpoint counts no tokens.
    pub(crate) tokens: Option<Usage>,
    /// The wait for the response, retries included.
    pub(crate) seconds: f64,
    /// The tools that the model called.
    pub(crate) calls: Vec<String>,
}

pub(crate) fn usage(exchanges: &[Exchange]) -> Usage {
    exchanges.iter().filter_map(|exchange| exchange.tokens).sum()
}

pub(crate) struct Agent<'a> {
    pub(crate) endpoint: &'a Endpoint,
    pub(crate) budget: &'a Budget,
    pub(crate) session: Session,
    pub(crate) cancel: CancellationToken,
    /// With a listener, the model's remarks and its failed calls are shown too.
    pub(crate) events: Option<EventSender>,
}

impl Agent<'_> {
    pub(crate) async fn solve(self, task: &str) -> (End, Vec<Exchange>) {
        let model = &self.endpoint.args;
        let adapter = Adapter::new(model.api, self.session.model_input()).system(include_str!("system.txt").trim());
        let adapter = if model.text_only { adapter.text_only() } else { adapter };
        let mut history = vec![adapter.user(task)];
        let mut exchanges = Vec::new();
        let end = loop {
            if let Some(end) = self.reason_to_stop(&exchanges) {
                break end;
            }
            let asked = Instant::now();
            let reply = match self.cancel.run_until_cancelled(self.endpoint.ask(&adapter, &history)).await {
                None => break End::Interrupted,
                Some(Err(Failure::Rejected(reason))) => break End::Rejected(reason),
                Some(Err(Failure::Unavailable(reason))) => break End::Unavailable(reason),
                Some(Ok(reply)) => reply,
            };
            let calls = reply.calls.iter().map(|call| call.name.clone()).collect();
            exchanges.push(Exchange { tokens: reply.usage, seconds: asked.elapsed().as_secs_f64(), calls });
            match reply.stop {
                Stop::Refused => break End::Refused(reply.text),
                Stop::Truncated if reply.calls.is_empty() => {
                    self.show(&reply.text);
                    break End::Truncated;
                }
                Stop::Paused => self.show(&reply.text),
                _ if reply.calls.is_empty() && reply.text.trim().is_empty() => break End::Empty,
                _ if reply.calls.is_empty() => break End::Answered(reply.text),
                _ => self.show(&reply.text),
            }

            // On cancellation this still returns, once the running calls have stopped.
            let results = self.session.execute_with(reply.calls, self.options()).await;
            results.iter().filter(|result| result.is_error()).for_each(|result| self.show(&result.text()));
            history.extend(reply.history);
            history.extend(adapter.results(&results));
        };
        (end, exchanges)
    }

    fn reason_to_stop(&self, exchanges: &[Exchange]) -> Option<End> {
        if self.cancel.is_cancelled() {
            Some(End::Interrupted)
        } else if exchanges.len() >= self.budget.max_steps {
            Some(End::StepLimit)
        } else {
            (usage(exchanges).total() >= self.budget.max_tokens).then_some(End::TokenLimit)
        }
    }

    fn options(&self) -> Options {
        self.events.iter().cloned().fold(Options::new().cancel(self.cancel.clone()), Options::events)
    }

    fn show(&self, text: &str) {
        if self.events.is_some() && !text.trim().is_empty() {
            note(text);
        }
    }
}
