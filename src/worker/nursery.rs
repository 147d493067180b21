//! The process that prepares one engine and forks workers from it. It never sees a program.
#![expect(unsafe_code, reason = "forks")]

use std::{
    collections::HashMap,
    error::Error,
    io::{self, IoSliceMut},
    mem::MaybeUninit,
    thread,
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::retry_on_intr,
    net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg},
    process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid},
    stdio::stdin,
};

use super::{confine, entry, serve::serve};
use crate::{
    engine::{Engine, STACK_BYTES},
    ipc::ring::{End, Ring},
    pool::spawner::Order,
};

pub(crate) fn run() {
    entry::wipe_environment();
    confine::detach();
    // A fork keeps only the thread that calls it, so each worker inherits this one's stack.
    let thread = thread::Builder::new().name("ptc-worker".into()).stack_size(STACK_BYTES);
    match thread.spawn(|| tend().unwrap_or_else(|error| complain(&*error))) {
        Ok(thread) => drop(thread.join()),
        Err(error) => complain(&error),
    }
}

/// Tells the host why there will be no worker.
fn complain(error: &dyn Error) {
    let _ = rustix::io::write(stdin(), error.to_string().as_bytes());
}

fn tend() -> Result<(), Box<dyn Error>> {
    let Some((heap_bytes, _)) = next_order() else { return Ok(()) };
    let heap_bytes = heap_bytes as usize;
    let engine = Engine::new(heap_bytes)?;
    let filter = confine::Filters::new()?;
    filter.confine_nursery()?;
    let (nursery, mut brood) = (getpid(), Brood::default());
    loop {
        brood.reap_until_next_order();
        match next_order() {
            None => return Ok(()),
            Some((name, None)) => brood.kill(name),
            // SAFETY: the only other thread is waiting for this one, and holds no lock.
            Some((name, Some(end))) => match unsafe { libc::fork() } {
                ..0 => complain(&io::Error::last_os_error()),
                0 => {
                    std::mem::forget(brood);
                    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                        let confined = Ring::open(end).and_then(|ring| filter.confine_worker(nursery).map(|()| ring));
                        confined.map_or_else(|error| complain(&error), |ring| serve(engine, ring, heap_bytes));
                    }));
                    entry::exit()
                }
                pid => brood.alive.extend(Pid::from_raw(pid).map(|pid| (name, pid))),
            },
        }
    }
}

/// `None` once the host has gone, however it went.
fn next_order() -> Option<(u64, Option<End>)> {
    let mut order = Order::default();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received =
        retry_on_intr(|| recvmsg(stdin(), &mut [IoSliceMut::new(&mut order)], &mut control, RecvFlags::empty()));
    let end = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => {
            Some(End { memory: descriptors.next()?, socket: descriptors.next()? })
        }
        _ => None,
    });
    (received.ok()?.bytes == order.len()).then(|| (u64::from_le_bytes(order), end))
}

/// A worker is reaped only after the host has asked for its death, so its process id cannot have been reused.
#[derive(Default)]
struct Brood {
    alive: HashMap<u64, Pid>,
    dying: Vec<Pid>,
}

impl Brood {
    fn kill(&mut self, name: u64) {
        if let Some(pid) = self.alive.remove(&name) {
            let _ = kill_process(pid, Signal::KILL);
            self.dying.push(pid);
        }
    }

    /// A large worker takes a while to die, and orders must not wait for that.
    fn reap_until_next_order(&mut self) {
        const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };
        loop {
            self.dying.retain(|&pid| matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(None)));
            if self.dying.is_empty() || poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], Some(&PAUSE)) != Ok(0) {
                return;
            }
        }
    }
}

impl Drop for Brood {
    fn drop(&mut self) {
        self.alive.keys().copied().collect::<Vec<_>>().into_iter().for_each(|name| self.kill(name));
        for &pid in &self.dying {
            let _ = waitpid(Some(pid), WaitOptions::empty());
        }
    }
}
