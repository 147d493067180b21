//! Serving one client on a pair of streams.

use std::{
    fs::File,
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::fs::FileTypeExt,
    },
    path::Path,
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, stream};
use rmcp::{
    ServiceExt,
    service::ServerInitializeError,
    transport::{async_rw::AsyncRwTransport, io::stdio_pipes},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader},
    net::UnixStream,
    time::timeout,
};
use tokio_util::{either::Either, io::StreamReader, sync::CancellationToken};

use super::{
    client::Client,
    context::{REQUEST_BYTES, Shared},
    handler::Handler,
    id::Id,
    session_file::SessionFile,
    tenant::Tenant,
};
use crate::{session::SessionError, sources::mcp::surrogates, sync::lock};

/// How long the gateway waits for storage when it takes up or leaves its session.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(2);

pub(super) async fn serve(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    shared: &Arc<Shared>,
    session_folder: Option<&Path>,
) -> io::Result<()> {
    let _stop_if_dropped = shared.stop.clone().drop_guard();
    let longest_line = shared.runtime.limits().value_bytes.max(REQUEST_BYTES);
    // rmcp keeps handling requests for a while after the input ends. The calls are cancelled at once instead, so that
    // no program keeps running for a client that has left. A stop ends the input, so that they are still answered.
    let input = without_lone_surrogates(input, longest_line, shared.stop.clone());
    let transport = AsyncRwTransport::new_server(Box::pin(input), output).with_max_line_length(longest_line);
    let tenant = Tenant::new(shared, None, false);
    let file = session_folder.and_then(|folder| {
        let warn = |error: &_| tracing::warn!(%error, "this session cannot be recovered after a crash");
        SessionFile::take(folder).inspect_err(warn).ok()
    });
    let client = tenant.sole_client(file.as_ref().map_or_else(Id::random, |file| file.id.clone()));
    if file.as_ref().is_some_and(|file| file.is_inherited) {
        _ = timeout(TIME_TO_CLEAN_UP, forget_unless_cut_off(&client)).await;
    }
    let served = match Handler::new(tenant, Some(client.clone()), None).serve(transport).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::Cancelled | ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    };
    shared.close().await;
    _ = timeout(TIME_TO_CLEAN_UP, leave(&client, file)).await;
    served
}

/// Many clients kill their servers. A gateway that was idle then must not pass its stored values to a new conversation.
async fn forget_unless_cut_off(client: &Client) -> Result<(), SessionError> {
    if client.session.was_cut_off().await? { Ok(()) } else { client.session.delete().await }
}

/// Removes the session, unless it has writes that the next gateway's model must be told about.
async fn leave(client: &Client, file: Option<SessionFile>) {
    if file.is_some() {
        let accounts = std::mem::take(&mut *lock(&client.interrupted));
        if !accounts.is_empty() {
            let account = format!("An earlier program was cut off.\n{}", accounts.join("\n"));
            _ = client.session.note_cut_off(account).await;
            return;
        }
        // Clients also start a server just to list its tools, which must not lose what an earlier one left.
        if client.session.was_cut_off().await.unwrap_or(true) {
            return;
        }
    }
    client.clean_up().await;
    _ = file.map(SessionFile::finish);
}

/// Replaces unpaired UTF-16 surrogate escapes in `input`, because rmcp would drop such a request without answering.
/// The input ends when `stop` fires, and `stop` fires when the input ends.
fn without_lone_surrogates(
    input: impl AsyncRead + Unpin,
    longest_line: usize,
    stop: CancellationToken,
) -> impl AsyncRead {
    let lines =
        stream::try_unfold((BufReader::new(input), stop.clone().drop_guard()), move |(mut input, open)| async move {
            let mut line = Vec::new();
            (&mut input).take(longest_line as u64).read_until(b'\n', &mut line).await?;
            surrogates::replace_lone(&mut line);
            io::Result::Ok((!line.is_empty()).then(|| (io::Cursor::new(line), (input, open))))
        });
    StreamReader::new(lines.take_until(stop.cancelled_owned()))
}

/// Standard input and output as non-blocking streams, which saves a thread switch for each message. They are sockets
/// if Node started this process, and pipes otherwise.
pub(super) fn streams() -> io::Result<(impl AsyncRead + Send + Unpin, impl AsyncWrite + Send + Unpin)> {
    let (input, output) = stdio_pipes();
    let input = socket(io::stdin())?.map_or(Either::Right(input), Either::Left);
    Ok((input, socket(io::stdout())?.map_or(Either::Right(output), Either::Left)))
}

fn socket(stream: impl AsFd) -> io::Result<Option<UnixStream>> {
    let file = File::from(stream.as_fd().try_clone_to_owned()?);
    if !file.metadata()?.file_type().is_socket() {
        return Ok(None);
    }
    let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket).map(Some)
}
