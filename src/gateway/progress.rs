//! Progress notifications, for a client that asked for them.

use std::{future::pending, time::Duration};

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use tokio::time::{Instant, sleep_until};

use super::context::Context;
use crate::{
    executor::{Event, Events, event_channel},
    session::Options,
    sources::mcp::{Reports, ServerSet},
    text::count,
    tool::RUN_CODE,
};

/// Clients restart their timeout at each progress report, so one is sent this often even if a program makes no calls.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// The shortest time between reports about a program's calls, since thousands of calls can finish in a second.
const BETWEEN_CALL_REPORTS: Duration = Duration::from_millis(100);

pub(super) enum Update {
    /// A report from the server that runs a direct tool. Its numbers are passed on unchanged.
    Relayed(ProgressNotificationParam),
    /// A message about a program. The total work is unknown, so the progress value just counts the reports sent.
    Counted(String),
}

#[derive(Default)]
pub(super) struct Progress {
    upstream: Option<Reports>,
    program: Option<Program>,
    last: Option<f64>,
}

struct Program {
    events: Events,
    finished_calls: usize,
    /// The text to show after the number of finished calls. `None` if no call has started or ended since the last
    /// report.
    news: Option<String>,
    reported: Instant,
}

impl Progress {
    /// Starts tracking a call's progress. Also returns `options`, changed if needed to send a program's events here.
    pub(super) fn new(
        context: &Context,
        servers: &ServerSet,
        id: &str,
        tool: &str,
        options: Options,
    ) -> (Self, Options) {
        if token(context).is_none() {
            return (Self::default(), options);
        }
        let mut progress = Self { upstream: Some(servers.relay.listen(id)), ..Self::default() };
        if tool != RUN_CODE {
            return (progress, options);
        }
        let (sender, events) = event_channel();
        progress.program = Some(Program { events, finished_calls: 0, news: None, reported: Instant::now() });
        (progress, options.events(sender))
    }

    /// Waits for the next update, for ever if the client asked for no progress. Dropping the future loses no update.
    pub(super) async fn next(&mut self) -> Update {
        let Some(upstream) = &mut self.upstream else { return pending().await };
        let Some(program) = &mut self.program else { return Update::Relayed(upstream.next().await) };
        tokio::select! {
            message = program.next() => Update::Counted(message),
            ProgressNotificationParam { progress, total, message, .. } = upstream.next() => {
                let total = total.map(|total| format!(" of {total}")).unwrap_or_default();
                Update::Counted(message.unwrap_or_else(|| format!("{progress}{total}")))
            }
        }
    }

    pub(super) async fn send(&mut self, update: Update, context: &Context) {
        let Some(token) = token(context) else { return };
        let mut report = match update {
            Update::Relayed(report) => report,
            Update::Counted(message) => {
                ProgressNotificationParam::new(token.clone(), self.last.unwrap_or(0.0) + 1.0).with_message(message)
            }
        };
        // The protocol requires the progress value to increase.
        if self.last.is_none_or(|last| report.progress > last) {
            (self.last, report.progress_token) = (Some(report.progress), token);
            _ = context.peer.notify_progress(report).await;
        }
    }
}

fn token(context: &Context) -> Option<ProgressToken> {
    context.meta.get_progress_token()
}

impl Program {
    async fn next(&mut self) -> String {
        loop {
            let due = self.reported + if self.news.is_some() { BETWEEN_CALL_REPORTS } else { HEARTBEAT };
            tokio::select! {
                biased;
                () = sleep_until(due) => break,
                Some(event) = self.events.next() => match event {
                    Event::CallStart { tool, parent: Some(_), .. } => self.news = Some(format!("; calling {tool}")),
                    Event::CallEnd { parent: Some(_), .. } => {
                        self.finished_calls += 1;
                        self.news = Some(String::new());
                    }
                    _ => {}
                },
            }
        }
        self.reported = Instant::now();
        format!("{} finished{}", count(self.finished_calls, "call"), self.news.take().unwrap_or_default())
    }
}
