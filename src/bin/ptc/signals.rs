//! Running a command until it ends or a signal arrives.

use std::process::ExitCode;

use ptc_host::CancellationToken;
use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
};

use crate::{Result, output};

/// The first SIGINT or SIGTERM cancels `command`, so that it can report and close its servers. A second drops it.
pub(crate) fn block_on(
    mut tokio: Builder,
    command: impl AsyncFnOnce(CancellationToken) -> Result<ExitCode>,
) -> Result<ExitCode> {
    let tokio = tokio.enable_all().build()?;
    let result = tokio.block_on(async {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let cancel = CancellationToken::new();
        let mut running = std::pin::pin!(command(cancel.clone()));
        loop {
            tokio::select! {
                result = &mut running => return result,
                _ = interrupt.recv() => output::end_echoed_line(),
                _ = terminate.recv() => {}
            }
            if cancel.is_cancelled() {
                return Ok(ExitCode::FAILURE);
            }
            cancel.cancel();
        }
    });
    // The servers have ended by now, and a thread that waits for an answer on the terminal never would.
    tokio.shutdown_background();
    result
}
