//! A server's process: its environment, the tail of its standard error, and the end of its whole group.

use std::{
    collections::{BTreeMap, VecDeque},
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

use super::{lines::Lines, server::Server};
use crate::{
    sources::mcp::{nesting, redact::Redactor},
    sync::lock,
    text::clip,
};

/// What a child inherits, in either letter case, beside `LC_*`.
#[rustfmt::skip]
const INHERITED: &[&str] = &[
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM",
    "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
    "LANG", "LANGUAGE", "TZ",
    "TMPDIR", "TMP", "TEMP",
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
];

/// Given once after the input closes, and once more after `SIGTERM`.
const TIME_TO_EXIT: Duration = Duration::from_secs(1);
/// For an exit status and last words to arrive after the output has closed.
const TIME_TO_REPORT: Duration = Duration::from_millis(250);
const TAIL_LINES: usize = 20;
const TAIL_LINE_BYTES: usize = 300;
const LONGEST_STDERR_LINE: usize = 64 << 10;

/// How a connection is ending. Over HTTP there is no process, and only `closed` is used.
#[derive(Clone, Default)]
pub(super) struct Fate {
    /// Fires when no more replies can come.
    pub(super) closed: CancellationToken,
    /// Fires when the process is gone and its standard error has been read.
    pub(super) exited: CancellationToken,
    last_words: Arc<Mutex<LastWords>>,
}

#[derive(Default)]
struct LastWords {
    status: Option<ExitStatus>,
    stderr: VecDeque<String>,
}

impl Fate {
    /// The exit status, or else `cause`, and then the tail of standard error.
    pub(super) async fn explain(&self, cause: &str) -> String {
        let closed = self.closed.is_cancelled();
        if closed {
            _ = timeout(TIME_TO_REPORT * 2, self.exited.cancelled()).await;
        }
        let LastWords { status, stderr } = &*lock(&self.last_words);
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

    /// Also forgets the number, which the system may now give to someone else.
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

impl Process {
    pub(super) fn spawn(
        server: &Server,
        program: &str,
        args: &[String],
        env: &BTreeMap<String, String>,
        cwd: Option<&Path>,
        fate: &Fate,
    ) -> Result<(Self, ChildStdin, ChildStdout), String> {
        let inherited = std::env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy().to_ascii_uppercase();
            name.starts_with("LC_") || INHERITED.contains(&name.as_str())
        });
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(inherited).envs(env);
        command.env(nesting::VARIABLE, nesting::marks_for(&server.config));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        if let Some(cwd) = cwd {
            // `spawn` would blame the program.
            if !cwd.is_dir() {
                return Err(format!("the working directory {cwd:?} is not a folder"));
            }
            command.current_dir(cwd);
        }
        let mut child = command.spawn().map_err(|error| format!("cannot start {program:?}: {error}"))?;
        let (Some(input), Some(output), Some(errors)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three streams are piped");
        };
        let group = server.group.clone();
        *lock(&group.0) = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let tail = keep_tail(errors, server.name().to_owned(), server.redactor.clone(), fate.clone());
        tokio::spawn(watch(child, tail, group.clone(), fate.clone()));
        Ok((Self { group, exited: fate.exited.clone() }, input, output))
    }

    /// Waits for a process whose input is closed, and insists if it stays.
    pub(super) async fn end(&self) {
        for insist in [Group::terminate, Group::kill, |_: &Group| ()] {
            if timeout(TIME_TO_EXIT, self.exited.cancelled()).await.is_ok() {
                return;
            }
            insist(&self.group);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.kill();
    }
}

async fn watch(mut child: Child, tail: impl Future<Output = ()> + Send + 'static, group: Group, fate: Fate) {
    let mut tail = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(tail));
    let status = child.wait().await.ok();
    lock(&fate.last_words).status = status;
    // What the server started would outlive it, and hold its pipes open. Those that hold stderr get a moment to go.
    group.terminate();
    _ = timeout(TIME_TO_REPORT, &mut tail).await;
    group.kill();
    fate.exited.cancel();
}

async fn keep_tail(errors: ChildStderr, server: String, redactor: Arc<Redactor>, fate: Fate) {
    static TERMINAL_CODES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0a-\x1f\x7f-\x9f]").expect("a valid pattern"));
    let mut lines = Lines::new(errors, LONGEST_STDERR_LINE);
    while let Some(line) = lines.next().await {
        let text = redactor.text(&TERMINAL_CODES.replace_all(&String::from_utf8_lossy(&line.bytes), ""));
        if text.trim().is_empty() {
            continue;
        }
        tracing::debug!("{server}: {text}");
        let stderr = &mut lock(&fate.last_words).stderr;
        if stderr.len() == TAIL_LINES {
            stderr.pop_front();
        }
        stderr.push_back(clip(text.trim_end(), TAIL_LINE_BYTES).into_owned());
    }
}
