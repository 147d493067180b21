//! The process that forks workers from one prepared engine. It never runs a program itself.
#![expect(unsafe_code, reason = "forks")]

use std::{collections::HashMap, error::Error, io, panic};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, Signal, WaitOptions, getpid, getppid, kill_process, waitpid},
    stdio::stdin,
};

use super::{confine, serve::Worker};
use crate::ipc::launch;

/// Forks and kills workers on request until the host goes, and then kills the rest.
pub(super) fn run(worker: Worker, seccomp: bool) {
    // A worker is reaped only after the request to kill it, so its process id cannot have been reused by then.
    let (server, mut running, mut killed) = (getpid(), HashMap::new(), Vec::new());
    while let Some((id, end)) = launch::receive_request() {
        match end {
            None => killed.extend(running.remove(&id).inspect(kill)),
            // SAFETY: the only other thread is waiting for this one to end, and holds no lock.
            Some(end) => match unsafe { libc::fork() } {
                ..0 => launch::send_error(io::Error::last_os_error()),
                0 => {
                    match isolate(server, seccomp) {
                        Ok(()) => drop(panic::catch_unwind(panic::AssertUnwindSafe(|| worker.serve(end)))),
                        Err(error) => launch::send_error(error),
                    }
                    exit()
                }
                pid => running.extend(Pid::from_raw(pid).map(|pid| (id, pid))),
            },
        }
        reap_until_next_request(&mut killed);
    }
    running.values().for_each(kill);
    for pid in running.into_values().chain(killed) {
        let _ = waitpid(Some(pid), WaitOptions::empty());
    }
}

/// Makes a new worker die with the server, and takes away the rights that only the server needs.
fn isolate(server: Pid, seccomp: bool) -> Result<(), Box<dyn Error>> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if getppid() != Some(server) {
        return Err("the fork server has died".into());
    }
    if seccomp {
        confine::filter_system_calls(false)?;
    }
    // SAFETY: this is the control socket, which a forked worker does not use again.
    unsafe { libc::close(libc::STDIN_FILENO) };
    Ok(())
}

fn kill(&pid: &Pid) {
    let _ = kill_process(pid, Signal::KILL);
}

/// Reaps killed workers until the next request comes. It polls, because a worker with a large heap is slow to die.
fn reap_until_next_request(killed: &mut Vec<Pid>) {
    const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };
    loop {
        killed.retain(|&pid| matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(None)));
        if killed.is_empty() || poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], Some(&PAUSE)) != Ok(0) {
            return;
        }
    }
}

/// Ends the process without running the host's exit handlers.
pub(super) fn exit() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}
