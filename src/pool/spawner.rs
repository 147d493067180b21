//! The host's side of the nursery: starts it, and has it fork and kill workers.

use std::{
    env,
    io::{self, IoSlice, Read},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{self, Command, Stdio},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, sendmsg};

use crate::{
    ipc::ring::{End, NO_SIGNAL},
    sync::lock,
    worker::entry,
};

/// What the executable needs to load, and the time zone. The nursery wipes the former.
const PASSED_ON: [&str; 4] = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "TZ"];

/// An order to the nursery is one number. The first is the size of the heap. After that, a number that comes with
/// the two descriptors of a ring asks for a worker by that name, and one that comes alone kills it.
pub(crate) type Order = [u8; 8];

pub(crate) struct Spawner {
    socket: UnixStream,
    process: Mutex<Option<process::Child>>,
    last_child: AtomicU64,
}

/// A worker process, killed on drop.
pub(crate) struct Child {
    spawner: Arc<Spawner>,
    name: u64,
}

impl Spawner {
    pub(crate) fn start(executable: Option<&Path>, heap_bytes: usize) -> io::Result<Arc<Self>> {
        let executable = executable.map_or_else(own_executable, std::path::absolute)?;
        let (socket, theirs) = UnixStream::pair()?;
        let process = Command::new(&executable)
            .arg0("ptc-worker")
            .env_clear()
            .envs(PASSED_ON.into_iter().filter_map(|name| Some((name, env::var_os(name)?))))
            .env(entry::MARKER, entry::socket_name(theirs.as_fd()).unwrap_or_default())
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C at a terminal is for the host to handle.
            .process_group(0)
            .spawn()
            .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", executable.display())))?;
        let spawner = Self { socket, process: Mutex::new(Some(process)), last_child: AtomicU64::new(0) };
        spawner.order(heap_bytes as u64, &[])?;
        Ok(Arc::new(spawner))
    }

    pub(crate) fn spawn(self: &Arc<Self>, end: &End) -> io::Result<Child> {
        let name = self.last_child.fetch_add(1, Relaxed);
        self.order(name, &[end.memory.as_fd(), end.socket.as_fd()])?;
        Ok(Child { spawner: self.clone(), name })
    }

    /// What the nursery or a worker said before giving up, if anything.
    pub(crate) fn complaint(&self) -> Option<String> {
        let mut text = [0; 1024];
        let (length, _) = rustix::net::recv(&self.socket, &mut text, rustix::net::RecvFlags::DONTWAIT).ok()?;
        (length > 0).then(|| String::from_utf8_lossy(&text[..length]).into_owned())
    }

    /// Ends the nursery and its workers, and waits until they are gone.
    pub(crate) fn stop(&self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Write);
        if let Some(process) = lock(&self.process).take() {
            reap(process, &self.socket);
        }
    }

    fn order(&self, number: u64, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(descriptors));
        }
        let order: Order = number.to_le_bytes();
        rustix::io::retry_on_intr(|| sendmsg(&self.socket, &[IoSlice::new(&order)], &mut control, NO_SIGNAL))?;
        Ok(())
    }
}

impl Drop for Spawner {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Write);
        if let (Some(process), Ok(socket)) = (lock(&self.process).take(), self.socket.try_clone()) {
            // This may be an async thread. Without a thread to spare, the process stays a zombie.
            let _ = std::thread::Builder::new().spawn(move || reap(process, &socket));
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // If the nursery has gone, so have its workers.
        let _ = self.spawner.order(self.name, &[]);
    }
}

/// Gives the nursery a moment to collect its workers, in case the executable was not a nursery at all.
fn reap(mut process: process::Child, mut socket: &UnixStream) {
    let _ = socket.set_read_timeout(Some(std::time::Duration::from_secs(2)));
    let _ = socket.read_to_end(&mut Vec::new());
    let _ = process.kill();
    let _ = process.wait();
}

fn own_executable() -> io::Result<PathBuf> {
    entry::check_own_executable()?;
    // This path still works once the file has been replaced.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { env::current_exe() }
}
