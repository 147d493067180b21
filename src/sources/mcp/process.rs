//! Runs a server's process: sets its environment, keeps the last lines of its
//! standard error, and ends its process group.

use std::{
    collections::{BTreeMap, VecDeque},
    io,
    path::Path,
    process::{ExitStatus, Stdio},
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{lines::Lines, redact::Redactor};
use crate::{sync::lock, text::clip};

/// The environment variables that a server inherits from the host, in either letter case, besides `LC_*`.
#[rustfmt::skip]
const INHERITED: &[&str] = &[
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM",
    "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
    "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "SSH_AUTH_SOCK", "DOCKER_HOST",
    "LANG", "LANGUAGE", "TZ",
    "TMPDIR", "TMP", "TEMP",
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
];

/// How long a process gets to exit after its input closes, and again after `SIGTERM`.
const TIME_TO_EXIT: Duration = Duration::from_secs(1);
/// How long to wait for the exit status and the rest of standard error after the output has closed.
const TIME_TO_REPORT: Duration = Duration::from_millis(250);
const TAIL_LINES: usize = 20;
const TAIL_LINE_BYTES: usize = 300;
const LONGEST_STDERR_LINE: usize = 64 << 10;

/// Whether a connection has ended, and why. Over HTTP there is no process, and only `closed` is used.
#[derive(Clone, Default)]
pub(super) struct Liveness {
    /// Fires when no more replies can come.
    pub(super) closed: CancellationToken,
    /// Fires when the process is gone and its standard error has been read.
    pub(super) exited: CancellationToken,
    report: Arc<Mutex<ExitReport>>,
}

#[derive(Default)]
struct ExitReport {
    status: Option<ExitStatus>,
    stderr: VecDeque<String>,
}

impl Liveness {
    /// Describes a failure: the exit status if the process ended, or else `cause`,
    /// then the last lines of standard error.
    pub(super) async fn explain(&self, cause: &str) -> String {
        let closed = self.closed.is_cancelled();
        if closed {
            _ = timeout(TIME_TO_REPORT * 2, self.exited.cancelled()).await;
        }
        let ExitReport { status, stderr } = &*lock(&self.report);
        let mut text = status
            .filter(|_| closed)
            .map_or_else(|| cause.to_owned(), |status| format!("the process ended ({status})"));
        if !stderr.is_empty() {
            text.push_str("; its stderr ends:");
            text.extend(stderr.iter().flat_map(|line| ["\n  ", line]));
        }
        text
    }
}

/// The process group of a server's current process, if there is one.
#[derive(Clone, Default)]
pub(super) struct Group(Arc<Mutex<Option<Pid>>>);

impl Group {
    fn terminate(&self) {
        if let Some(group) = *lock(&self.0) {
            _ = kill_process_group(group, Signal::TERM);
        }
    }

    /// Kills the process group and forgets its id, since the system may now reuse that id.
    pub(super) fn kill(&self) {
        if let Some(group) = lock(&self.0).take() {
            _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// A running server. Dropping it kills the group.
pub(super) struct Process {
    group: Group,
    exited: CancellationToken,
}

/// A server's command, in a process group of its own. Its environment is `env` and the few allowed host variables.
pub(super) fn command(
    program: &str,
    args: &[String],
    env: &BTreeMap<String, String>,
    cwd: Option<&Path>,
) -> Result<Command, String> {
    let inherited = std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().to_ascii_uppercase();
        name.starts_with("LC_") || INHERITED.contains(&name.as_str())
    });
    let mut command = Command::new(program);
    command.args(args).env_clear().envs(inherited).envs(env);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    if let Some(cwd) = cwd {
        // Without this check, the error would say that the program is missing.
        if !cwd.is_dir() {
            return Err(format!("the working directory {cwd:?} is not a folder"));
        }
        command.current_dir(cwd);
    }
    Ok(command)
}

impl Process {
    pub(super) fn spawn(
        mut command: Command,
        server: &str,
        redactor: &Arc<Redactor>,
        group: &Group,
        liveness: &Liveness,
    ) -> Result<(Self, ChildStdin, ChildStdout), String> {
        let mut child = command.spawn().map_err(|error| {
            let program = command.as_std().get_program().to_string_lossy();
            let has_arguments = error.kind() == io::ErrorKind::NotFound && program.contains(' ');
            let advice =
                if has_arguments { "; `command` is only the program, so put its arguments in `args`" } else { "" };
            format!("cannot start {program:?}: {error}{advice}")
        })?;
        let (Some(input), Some(output), Some(errors)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three streams are piped");
        };
        let group = group.clone();
        *lock(&group.0) = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let tail = keep_tail(errors, server.to_owned(), redactor.clone(), liveness.clone());
        tokio::spawn(watch(child, tail, group.clone(), liveness.clone()));
        Ok((Self { group, exited: liveness.exited.clone() }, input, output))
    }

    /// Waits for a process whose input is closed. If it does not exit, it gets `SIGTERM` and then `SIGKILL`.
    pub(super) async fn end(&self) {
        for signal in [Group::terminate, Group::kill, |_: &Group| ()] {
            if timeout(TIME_TO_EXIT, self.exited.cancelled()).await.is_ok() {
                return;
            }
            signal(&self.group);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.kill();
    }
}

async fn watch(mut child: Child, tail: impl Future<Output = ()> + Send + 'static, group: Group, liveness: Liveness) {
    let mut tail = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(tail));
    let status = child.wait().await.ok();
    lock(&liveness.report).status = status;
    // The server's children would outlive it and hold its pipes open. They get a moment to exit before the kill.
    group.terminate();
    _ = timeout(TIME_TO_REPORT, &mut tail).await;
    group.kill();
    liveness.exited.cancel();
}

async fn keep_tail(errors: ChildStderr, server: String, redactor: Arc<Redactor>, liveness: Liveness) {
    static TERMINAL_CODES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0a-\x1f\x7f-\x9f]").expect("a valid pattern"));
    let mut lines = Lines::new(errors, LONGEST_STDERR_LINE);
    while let Some(line) = lines.next().await {
        let text = redactor.text(&TERMINAL_CODES.replace_all(&String::from_utf8_lossy(&line.bytes), ""));
        if text.trim().is_empty() {
            continue;
        }
        tracing::debug!("{server}: {text}");
        let stderr = &mut lock(&liveness.report).stderr;
        if stderr.len() == TAIL_LINES {
            stderr.pop_front();
        }
        stderr.push_back(clip(text.trim_end(), TAIL_LINE_BYTES).into_owned());
    }
}
