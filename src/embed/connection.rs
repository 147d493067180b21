//! Reads the host's messages, and starts what they ask for.

use std::{
    io,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::FutureExt;
use rustc_hash::FxHashMap;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Result,
    callbacks::Host,
    framing::{Incoming, decode},
    protocol::{FromHost, Id, Setup, ToHost, VERSION},
    requests::Request,
    setup::Embedded,
};
use crate::{json::Json, pool::Placement, sync::lock, text::byte_size};

/// Above the largest value that any limit can allow.
const LONGEST_LINE: usize = 2 << 30;
/// How long a host has to read the last replies.
const LAST_WRITE: Duration = Duration::from_secs(5);

/// Serves one host until `input` ends or `stop` fires, and then ends all that the host started.
///
/// An error means that the host broke the protocol, or that its runtime could not be started.
pub async fn serve(
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Send + Unpin + 'static,
    placement: Placement,
    stop: CancellationToken,
) -> io::Result<()> {
    let host = Arc::new(Host::default());
    let writer = tokio::spawn({
        let host = host.clone();
        async move { host.outbox.write_to(output).await.inspect_err(|_| host.hang_up()) }
    });
    let mut connection = Connection {
        host: host.clone(),
        placement,
        embedded: None,
        ready: CancellationToken::new(),
        running: Arc::default(),
        tasks: TaskTracker::new(),
    };
    let result = tokio::select! {
        biased;
        result = connection.read(input) => result,
        () = stop.cancelled() => Ok(()),
        () = host.gone.cancelled() => Ok(()),
    };
    host.hang_up();
    connection.tasks.close();
    connection.tasks.wait().await;
    if let Some(embedded) = connection.embedded {
        embedded.shutdown().await;
    }
    host.outbox.close();
    _ = tokio::time::timeout(LAST_WRITE, writer).await;
    result.map_err(io::Error::other)
}

struct Connection {
    host: Arc<Host>,
    placement: Placement,
    embedded: Option<Embedded>,
    /// Fires when the MCP servers have started. Requests wait for that, so that they see every tool.
    ready: CancellationToken,
    running: Arc<Mutex<FxHashMap<Id, CancellationToken>>>,
    tasks: TaskTracker,
}

impl Connection {
    async fn read(&mut self, input: impl AsyncRead + Unpin) -> Result<()> {
        let mut input = BufReader::with_capacity(256 << 10, input);
        loop {
            let mut line = Vec::new();
            // A failed read, like a line without an end, means that the host has died.
            let length = (&mut input).take(LONGEST_LINE as u64).read_until(b'\n', &mut line).await.unwrap_or(0);
            if line.pop() != Some(b'\n') {
                let too_long = format!("a message is longer than {}", byte_size(LONGEST_LINE));
                return if length == LONGEST_LINE { Err(too_long.into()) } else { Ok(()) };
            }
            if line.trim_ascii_start().is_empty() {
                continue;
            }
            match decode(line)? {
                Incoming::Message(message, body) => self.handle(message, body).await?,
                Incoming::InvalidReply(id, error) => self.host.settle(id, Err(error)),
                Incoming::InvalidRequest(id, problem) => reply(&self.host, id, Err(problem.into())),
            }
        }
    }

    async fn handle(&mut self, message: FromHost, body: Json) -> Result<()> {
        let host = &self.host.clone();
        match message {
            FromHost::Start { id, version, setup } => {
                self.start(id, version, setup)
                    .await
                    .inspect_err(|error| reply(host, id, Err(error.to_string().into())))?;
            }
            FromHost::Scope { id, scope, parent, change } => {
                let changed = self.embedded().and_then(|embedded| embedded.change_scope(scope, parent, change));
                reply(host, id, changed.map(|()| ToHost::Done { id }));
            }
            FromHost::Open { id, session, options, quiet } => {
                let opened = self.embedded().and_then(|embedded| embedded.open(session, options));
                if opened.is_err() || !quiet {
                    reply(host, id, opened.map(|()| ToHost::Done { id }));
                }
            }
            FromHost::Describe { id, session }
            | FromHost::Execute { id, session, .. }
            | FromHost::Run { id, session, .. }
            | FromHost::Check { id, session, .. }
            | FromHost::ContinueRun { id, session, .. }
            | FromHost::ContinueBatch { id, session, .. }
            | FromHost::Pending { id, session }
            | FromHost::ExportStore { id, session }
            | FromHost::ImportStore { id, session, .. }
            | FromHost::Delete { id, session } => {
                self.spawn(id, session, message).unwrap_or_else(|error| reply(host, id, Err(error)));
            }
            FromHost::Cancel { id } => lock(&self.running).get(&id).into_iter().for_each(CancellationToken::cancel),
            FromHost::Release { scopes, sessions } => {
                self.embedded.iter_mut().for_each(|embedded| embedded.release(&scopes, &sessions));
            }
            FromHost::Return { id, .. }
            | FromHost::Throw { id, .. }
            | FromHost::Wait { id, .. }
            | FromHost::Allow { id }
            | FromHost::Deny { id, .. }
            | FromHost::Ask { id, .. }
            | FromHost::Later { id } => host.settle(id, Ok((message, body))),
        }
        Ok(())
    }

    async fn start(&mut self, id: Id, version: u32, setup: Setup) -> Result<()> {
        if version != VERSION {
            return Err(format!("the host speaks version {version} of the protocol, and this ptc {VERSION}").into());
        } else if self.embedded.is_some() {
            return Err("the runtime has already been started".into());
        }
        let embedded = self.embedded.insert(Embedded::start(setup, self.placement.clone()).await?);
        let (warnings, storage) = (embedded.warnings(), embedded.has_storage);
        let (host, ready) = (self.host.clone(), self.ready.clone());
        self.tasks.spawn(async move {
            let warnings = host.gone.run_until_cancelled(warnings).await;
            let started = warnings.map(|warnings| ToHost::Started { id, warnings, storage });
            reply(&host, id, started.ok_or_else(|| "the connection ended while servers were starting".into()));
            ready.cancel();
        });
        Ok(())
    }

    fn spawn(&mut self, id: Id, session: Id, message: FromHost) -> Result<()> {
        let session = self.embedded()?.session(session)?;
        let (host, ready, running) = (self.host.clone(), self.ready.clone(), self.running.clone());
        let cancel = host.gone.child_token();
        if lock(&running).contains_key(&id) {
            return Err(format!("there is already a request {id}").into());
        }
        lock(&running).insert(id, cancel.clone());
        self.tasks.spawn(async move {
            cancel.run_until_cancelled(ready.cancelled()).await;
            let serving = Request { id, session, host: host.clone(), cancel }.serve(message);
            let result = AssertUnwindSafe(serving).catch_unwind().await;
            lock(&running).remove(&id);
            reply(&host, id, result.unwrap_or_else(|_| Err("ptc panicked; any write may have taken effect".into())));
        });
        Ok(())
    }

    fn embedded(&mut self) -> Result<&mut Embedded> {
        Ok(self.embedded.as_mut().ok_or("the first request must be start")?)
    }
}

fn reply(host: &Host, id: Id, result: Result<ToHost>) {
    host.outbox.send(&result.unwrap_or_else(|error| ToHost::Failed { id, message: error.to_string() }), None);
}
