//! A process that the host has started: a fork server, or a single spawned worker.

use std::{
    env, io,
    net::Shutdown,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    path::Path,
    process::{Child, Command, Stdio},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::{
    ipc::{
        launch::{self, Settings},
        ring::End,
    },
    sync::lock,
};

/// The environment variables that a worker process inherits: the loader's paths, erased at start, and the time zone.
const INHERITED: [&str; 4] = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "TZ"];

pub(super) struct Process {
    socket: UnixStream,
    child: Mutex<Option<Child>>,
    next_worker: AtomicU64,
}

/// One worker of a [`Process`]. Dropping the handle kills the worker.
pub(super) struct WorkerHandle {
    pub(super) process: Arc<Process>,
    id: u64,
}

impl Process {
    /// Starts a fork server.
    pub(super) fn start(executable: &Path, settings: Settings) -> io::Result<Arc<Self>> {
        Self::spawn(executable, settings, Stdio::null())
    }

    /// Starts a process that is itself the worker for `end`.
    pub(super) fn spawn_worker(executable: &Path, settings: Settings, end: &End) -> io::Result<WorkerHandle> {
        // macOS may shut down a socket whose only reference is in an unread message. So the worker also inherits the
        // ring's socket, as its standard output.
        Self::spawn(executable, settings, end.socket.try_clone()?.into())?.start_worker(end)
    }

    fn spawn(executable: &Path, settings: Settings, stdout: Stdio) -> io::Result<Arc<Self>> {
        let (socket, theirs) = UnixStream::pair()?;
        let child = Command::new(std::path::absolute(executable)?)
            .arg0("ptc-worker")
            .env_clear()
            .envs(INHERITED.into_iter().filter_map(|name| Some((name, env::var_os(name)?))))
            .envs(settings.to_variables(theirs.as_fd())?)
            .stdin(OwnedFd::from(theirs))
            .stdout(stdout)
            .stderr(Stdio::null())
            // In a group of its own, the process is not sent the terminal's Ctrl-C, which the host handles.
            .process_group(0)
            .spawn()
            .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", executable.display())))?;
        Ok(Arc::new(Self { socket, child: Mutex::new(Some(child)), next_worker: AtomicU64::new(0) }))
    }

    pub(super) fn start_worker(self: &Arc<Self>, end: &End) -> io::Result<WorkerHandle> {
        let id = self.next_worker.fetch_add(1, Relaxed);
        launch::send_request(self.socket.as_fd(), id, Some(end))
            .map_err(|error| self.error().map_or(error, io::Error::other))?;
        Ok(WorkerHandle { process: self.clone(), id })
    }

    /// Why the process could not provide a worker, if it has said.
    pub(super) fn error(&self) -> Option<String> {
        launch::receive_error(self.socket.as_fd())
    }

    /// Ends the process and its workers, and blocks until they are gone.
    pub(super) fn stop(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        if let Some(child) = lock(&self.child).take() {
            reap(child, &self.socket);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        if let (Some(child), Ok(socket)) = (lock(&self.child).take(), self.socket.try_clone()) {
            // Wait for the process on another thread, because the caller may be an async task, which must not block.
            let _ = std::thread::Builder::new().spawn(move || reap(child, &socket));
        }
    }
}

impl Drop for WorkerHandle {
    fn drop(&mut self) {
        // This fails only if the process has ended, and then its workers have too.
        let _ = launch::send_request(self.process.socket.as_fd(), self.id, None);
    }
}

/// Waits up to two seconds for the process to close its socket, then kills and reaps it. A fork server uses that time
/// to reap its workers.
fn reap(mut child: Child, socket: &UnixStream) {
    let _ = poll(&mut [PollFd::new(socket, PollFlags::HUP)], Some(&Timespec { tv_sec: 2, tv_nsec: 0 }));
    let _ = (child.kill(), child.wait());
}
