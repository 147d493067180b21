//! Follows what a call is doing, and tells a client that asked for progress notifications.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use indexmap::IndexMap;
use rmcp::model::ProgressNotificationParam;
use serde::{Deserialize, Serialize};
use tokio::{
    runtime::Handle,
    time::{Instant, sleep_until},
};

use super::{
    context::{Context, Shared},
    printed::Printed,
};
use crate::{
    executor::{Event, EventSender, Events, event_channel},
    session::Options,
    sources::mcp::Reports,
    text::count,
};

/// Clients restart their timeout at each progress report, so one is sent this often even if a program makes no calls.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// The shortest time between reports about a program's calls, since thousands of calls can finish in a second.
const BETWEEN_CALL_REPORTS: Duration = Duration::from_millis(100);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Update {
    /// A report from the server that runs a direct tool. Its numbers are passed on unchanged.
    Relayed(ProgressNotificationParam),
    /// A message about a program. The total work is unknown, so the progress value just counts the reports sent.
    Counted(String),
}

pub(super) struct Progress {
    upstream: Reports,
    pub(super) program: Option<Program>,
}

/// What the events of a program have said so far.
pub(super) struct Program {
    events: Events,
    /// The runtime's own listener, which the events of this run would otherwise not reach.
    listener: Option<EventSender>,
    /// `None` if the runtime has an after-hook, which must see output before the model does.
    pub(super) printed: Option<Printed>,
    has_started: bool,
    finished_calls: usize,
    /// The tool and the start of each call in flight, by id, the oldest first.
    running: IndexMap<String, (String, Instant)>,
    has_news: bool,
    reported: Instant,
}

impl Progress {
    /// Starts following the call `id`. Also returns `options`, changed if needed to send a program's events here.
    pub(super) fn new(shared: &Shared, id: &str, is_program: bool, options: Options) -> (Self, Options) {
        let upstream = shared.servers.relay.listen(id);
        if !is_program {
            return (Self { upstream, program: None }, options);
        }
        let ((sender, events), runtime) = (event_channel(), &shared.runtime);
        let program = Program {
            events,
            listener: runtime.events().cloned(),
            printed: (!runtime.has_after_hook()).then(|| Printed::new(runtime.limits().output_bytes)),
            has_started: false,
            finished_calls: 0,
            running: IndexMap::new(),
            has_news: false,
            reported: Instant::now(),
        };
        (Self { upstream, program: Some(program) }, options.events(sender))
    }

    /// Waits for the next update. Dropping the future loses nothing.
    pub(super) async fn next(&mut self) -> Update {
        let Some(program) = &mut self.program else { return Update::Relayed(self.upstream.next().await) };
        tokio::select! {
            () = program.report_is_due() => Update::Counted(program.activity(None)),
            ProgressNotificationParam { progress, total, message, .. } = self.upstream.next() => {
                let total = total.map(|total| format!(" of {total}")).unwrap_or_default();
                let message = message.unwrap_or_else(|| format!("{progress}{total}"));
                Update::Counted(format!("{}: {message}", program.activity(None)))
            }
        }
    }
}

impl Program {
    async fn report_is_due(&mut self) {
        loop {
            let due = self.reported + if self.has_news { BETWEEN_CALL_REPORTS } else { HEARTBEAT };
            tokio::select! {
                biased;
                () = sleep_until(due) => break,
                Some(event) = self.events.next() => self.note(event),
            }
        }
        self.catch_up();
        (self.reported, self.has_news) = (Instant::now(), false);
    }

    /// Takes in the events that have been sent by now.
    pub(super) fn catch_up(&mut self) {
        while let Some(Some(event)) = tokio::task::unconstrained(self.events.next()).now_or_never() {
            self.note(event);
        }
    }

    /// Passes the events of a run that nobody follows any more on to the runtime's listener.
    pub(super) fn forward_rest(self) {
        if let (Some(listener), Ok(tokio)) = (self.listener, Handle::try_current()) {
            tokio.spawn(self.events.for_each(move |event| {
                listener.send(event);
                std::future::ready(())
            }));
        }
    }

    fn note(&mut self, event: Event) {
        match &event {
            Event::StepStart { .. } => self.has_started = true,
            Event::CallStart { id, tool, parent: Some(_), .. } => {
                self.running.insert(id.clone(), (tool.clone(), Instant::now()));
                self.has_news = true;
            }
            Event::CallEnd { id, parent: Some(_), .. } => {
                self.running.shift_remove(id);
                self.finished_calls += 1;
                self.has_news = true;
            }
            Event::Console { text, .. } => self.printed.iter_mut().for_each(|printed| printed.push_line(text)),
            _ => {}
        }
        if let Some(listener) = &self.listener {
            listener.send(event);
        }
    }

    /// How far the program is, and what it waits for. `asked` is the tool that the user is being asked about.
    pub(super) fn activity(&self, asked: Option<&str>) -> String {
        let finished = format!("{} finished", count(self.finished_calls, "call"));
        match (asked, self.running.first()) {
            (Some(tool), _) => format!("{finished}; waiting for the user to approve {tool}"),
            (None, Some((_, (tool, since)))) => {
                let others = match self.running.len() - 1 {
                    0 => String::new(),
                    others => format!(" and {}", count(others, "other call")),
                };
                format!("{finished}; waiting for {tool} ({} s){others}", since.elapsed().as_secs())
            }
            _ if self.has_started => finished,
            _ => "not started; waiting for a slot, for a server to start, or for another gateway to leave the session"
                .to_owned(),
        }
    }
}

/// Sends the progress notifications of one request.
pub(super) struct Reporter<'a> {
    context: &'a Context,
    last: Option<(f64, Update, Instant)>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        Self { context, last: None }
    }

    pub(super) async fn send(&mut self, update: &Update) {
        let Some(progress_token) = self.context.meta.get_progress_token() else { return };
        if self.last.as_ref().is_some_and(|(_, last, sent)| last == update && sent.elapsed() < HEARTBEAT / 2) {
            return;
        }
        let last = self.last.as_ref().map(|&(value, ..)| value);
        let mut report = match update {
            Update::Relayed(report) => report.clone(),
            Update::Counted(message) => {
                ProgressNotificationParam::new(progress_token.clone(), last.unwrap_or(0.0) + 1.0).with_message(message)
            }
        };
        // The protocol requires the progress value to increase.
        if last.is_none_or(|last| report.progress > last) {
            (self.last, report.progress_token) =
                (Some((report.progress, update.clone(), Instant::now())), progress_token);
            _ = self.context.peer.notify_progress(report).await;
        }
    }
}
