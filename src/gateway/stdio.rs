//! Serving one client on a pair of streams.

use std::{
    fs::File,
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::fs::FileTypeExt,
    },
    sync::Arc,
};

use futures_util::stream;
use rmcp::{
    ServiceExt,
    service::ServerInitializeError,
    transport::{async_rw::AsyncRwTransport, io::stdio_pipes},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader},
    net::UnixStream,
};
use tokio_util::{
    either::Either,
    io::StreamReader,
    sync::{CancellationToken, DropGuard},
};

use super::{
    context::{REQUEST_BYTES, Shared},
    handler::Handler,
};
use crate::sources::mcp::surrogates;

pub(super) async fn serve(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    shared: &Arc<Shared>,
    stop: CancellationToken,
) -> io::Result<()> {
    let longest_line = shared.runtime.limits().value_bytes.max(REQUEST_BYTES);
    // rmcp keeps handling requests for a while after the input ends. The guard cancels the calls at once instead, so
    // that no program keeps running for a client that has left.
    let input = without_lone_surrogates(input, longest_line, shared.stop.clone().drop_guard());
    let transport = AsyncRwTransport::new_server(Box::pin(input), output).with_max_line_length(longest_line);
    match Handler::new(shared.clone(), Arc::default()).serve_with_ct(transport, stop).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::Cancelled | ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}

/// Replaces unpaired UTF-16 surrogate escapes in `input`, because rmcp would drop such a request without answering.
/// When the input ends, the guard `open` is dropped, which cancels its token.
fn without_lone_surrogates(input: impl AsyncRead + Unpin, longest_line: usize, open: DropGuard) -> impl AsyncRead {
    StreamReader::new(stream::try_unfold((BufReader::new(input), open), move |(mut input, open)| async move {
        let mut line = Vec::new();
        (&mut input).take(longest_line as u64).read_until(b'\n', &mut line).await?;
        surrogates::replace_lone(&mut line);
        io::Result::Ok((!line.is_empty()).then(|| (io::Cursor::new(line), (input, open))))
    }))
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
