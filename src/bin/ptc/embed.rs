//! `ptc embed`.

use std::{
    io::{IsTerminal, stdin, stdout},
    os::fd::{AsFd, OwnedFd},
    process::ExitCode,
};

use clap::Args;
use ptc_host::embed::{schema, serve};
use tokio::{
    net::unix::pipe::{Receiver, Sender},
    runtime::Builder,
};

use crate::{Result, host::placement, output, signals};

#[derive(Args)]
pub(crate) struct Embed {
    /// Print the JSON Schema of the protocol's messages, and exit
    #[arg(long)]
    schema: bool,
}

pub(crate) fn embed(arguments: Embed) -> Result<ExitCode> {
    if arguments.schema {
        return output::print(&format!("{:#}", schema())).map(|()| ExitCode::SUCCESS);
    }
    let placement = placement()?;
    // There is one host, for which a single thread gives the lowest latency.
    signals::block_on(Builder::new_current_thread(), async |stop| {
        // Tokio's own stdio would hand every message to another thread.
        let input = Receiver::from_owned_fd_unchecked(non_blocking(stdin())?).map_err(not_a_pipe)?;
        let output = Sender::from_owned_fd_unchecked(non_blocking(stdout())?).map_err(not_a_pipe)?;
        // A task wakes faster than the future that the runtime blocks on.
        tokio::spawn(serve(input, output, placement, stop)).await??;
        Ok(ExitCode::SUCCESS)
    })
}

fn non_blocking(stream: impl AsFd + IsTerminal) -> Result<OwnedFd> {
    if stream.is_terminal() {
        return Err(not_a_pipe("one is a terminal").into());
    }
    rustix::io::ioctl_fionbio(&stream, true)?;
    Ok(stream.as_fd().try_clone_to_owned()?)
}

fn not_a_pipe(cause: impl std::fmt::Display) -> String {
    format!("a host starts this command, with pipes or sockets as stdin and stdout: {cause}")
}
