//! The two ways into a worker process: a constructor that runs before `main`, and a call at the start of `main`.
#![expect(unsafe_code, reason = "runs before main, and asks the loader where it is")]

use std::{
    io,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::retry_on_intr,
    process::{Resource, getrlimit},
    stdio::{dup2_stdout, stderr, stdin},
};

use super::{
    confine, fork_server,
    serve::{self, Worker},
};
use crate::{
    engine::STACK_BYTES,
    ipc::launch::{self, Settings},
    text::byte_size,
};

/// Whether this process's `main` has called [`run_if_worker`], so that its executable can be spawned as a worker.
static HAS_ENTRY: AtomicBool = AtomicBool::new(false);

/// Runs `before_main` at load. Priority 101, the first unreserved, keeps the host's constructors out of a worker.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array.00101")]
static CONSTRUCTOR: extern "C" fn() = before_main;

#[cfg(target_os = "linux")]
extern "C" fn before_main() {
    if let Some(Ok(Settings { is_fork_server: true, .. }) | Err(_)) = Settings::of_this_process() {
        run_if_worker();
    }
}

/// If a runtime spawned this process as a worker, runs programs for it and then exits. Otherwise returns at once.
///
/// A host needs this on macOS, and with [`Placement::Spawned`](crate::Placement::Spawned). Call it first in `main`,
/// before any thread is started or file opened. `#[tokio::main]` does both, so put that on another function:
///
/// ```
/// fn main() {
///     ptc_host::run_if_worker();
///     start();
/// }
///
/// #[tokio::main]
/// async fn start() {}
/// ```
pub fn run_if_worker() {
    match Settings::of_this_process() {
        None => return HAS_ENTRY.store(true, Relaxed),
        Some(_) if is_privileged() => launch::send_error("a setuid or setgid executable cannot be a worker"),
        Some(Err(error)) => launch::send_error(error),
        Some(Ok(settings)) => drop(std::panic::catch_unwind(|| run(settings))),
    }
    fork_server::exit()
}

fn run(settings: Settings) {
    // SAFETY: none of the host's code has run in this process, and none will.
    unsafe { confine::drop_inherited() };
    // A spawned worker gets its only ring in the first request. A fork server gets a ring for each worker later.
    let end = if settings.is_fork_server {
        None
    } else {
        let Some((_, end)) = launch::receive_request() else { return };
        // Standard output was only a second reference to the ring's socket. Standard error is `/dev/null`.
        let _ = dup2_stdout(stderr());
        end
    };
    let thread = serve::thread().spawn(move || {
        let _ = std::panic::catch_unwind(|| match (prepare(settings), end) {
            (Err(error), _) => launch::send_error(error),
            (Ok(worker), Some(end)) => drop(worker.serve(end)),
            (Ok(worker), None) => fork_server::run(worker, settings.seccomp),
        });
        fork_server::exit()
    });
    match thread {
        Err(error) => launch::send_error(explain(&error, settings)),
        Ok(thread) if settings.is_fork_server => drop(thread.join()),
        // The socket becomes readable when the host asks to kill this worker, or dies.
        Ok(_) => drop(retry_on_intr(|| poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], None))),
    }
}

fn prepare(settings: Settings) -> Result<Worker, String> {
    let worker = Worker::new(settings.heap_bytes).map_err(|error| explain(&*error, settings))?;
    if settings.seccomp {
        confine::filter_system_calls(settings.is_fork_server)?;
    }
    Ok(worker)
}

/// Adds the likely cause of a failure to reserve the heap or the stack.
fn explain(error: &dyn std::error::Error, settings: Settings) -> String {
    let Some(limit) = getrlimit(Resource::As).current else { return error.to_string() };
    let [limit, heap, stack] = [limit as usize, settings.heap_bytes, STACK_BYTES].map(byte_size);
    format!(
        "{error}; `ulimit -v` allows {limit} of address space, and a worker reserves {heap} for its heap and {stack} \
         for its stack: lower `limits.memory`, or raise `ulimit -v`"
    )
}

/// A path to this process's executable, if starting it would run the constructor.
#[cfg(target_os = "linux")]
pub(crate) fn own_executable() -> io::Result<PathBuf> {
    // SAFETY: `dladdr` accepts any address, and fills in plain data. `getauxval` has no preconditions.
    let [our_image, executable] = unsafe {
        // Using the constructor's address also keeps the linker from discarding it.
        [(&raw const CONSTRUCTOR).cast(), libc::getauxval(libc::AT_PHDR) as _].map(|address| {
            let mut info: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(address, &mut info);
            info.dli_fbase
        })
    };
    if our_image != executable || is_privileged() {
        let cause = if is_privileged() { "the host is setuid or setgid" } else { "ptc-host is in a shared library" };
        return Err(io::Error::other(format!("{cause}: name a worker with Placement::Executable")));
    }
    // This path still works after the file has been replaced.
    Ok("/proc/self/exe".into())
}

/// A path to this process's executable, if its `main` would make it a worker.
#[cfg(not(target_os = "linux"))]
pub(crate) fn own_executable() -> io::Result<PathBuf> {
    if !HAS_ENTRY.load(Relaxed) {
        return Err(io::Error::other(
            "on this system, `main` must call `ptc_host::run_if_worker()` first, before it starts tokio; where that is \
             impossible, as in a test, use `Placement::Thread`, or `Placement::Spawned` with the path of `ptc`",
        ));
    }
    std::env::current_exe()
}

fn is_privileged() -> bool {
    // SAFETY: the function has no preconditions.
    #[cfg(target_os = "linux")]
    return unsafe { libc::getauxval(libc::AT_SECURE) != 0 };
    // SAFETY: the function has no preconditions.
    #[cfg(not(target_os = "linux"))]
    return unsafe { libc::issetugid() != 0 };
}
