//! Running a command until it ends or a signal arrives.

use std::process::ExitCode;

use ptc_host::CancellationToken;
use tokio::{
    runtime::Builder,
    signal::unix::{SignalKind, signal},
};

use crate::{Result, output};

/// The first SIGINT, SIGTERM or SIGHUP cancels `command`, so that it can report and close its servers. A further
/// SIGINT or SIGTERM drops it.
pub(crate) fn block_on(
    mut tokio: Builder,
    command: impl AsyncFnOnce(CancellationToken) -> Result<ExitCode>,
) -> Result<ExitCode> {
    let tokio = tokio.enable_all().build()?;
    let result = tokio.block_on(async {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut hangup = if ignores_hangup() { None } else { Some(signal(SignalKind::hangup())?) };
        let cancel = CancellationToken::new();
        let mut running = std::pin::pin!(command(cancel.clone()));
        loop {
            tokio::select! {
                result = &mut running => return result,
                _ = interrupt.recv() => output::end_echoed_line(),
                _ = terminate.recv() => {}
                // A closing terminal sends SIGHUP twice, once through the shell, so a second SIGHUP is ignored.
                Some(()) = async { hangup.as_mut()?.recv().await }, if !cancel.is_cancelled() => {}
            }
            if cancel.is_cancelled() {
                return Ok(ExitCode::FAILURE);
            }
            cancel.cancel();
        }
    });
    // A normal shutdown would wait for ever for a thread that is reading an answer from the terminal.
    tokio.shutdown_background();
    result
}

/// Whether the process was started with SIGHUP ignored, as by `nohup`. Installing a handler would undo that.
#[expect(unsafe_code, reason = "no safe interface reads how a signal is handled")]
fn ignores_hangup() -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only writes the present one there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
