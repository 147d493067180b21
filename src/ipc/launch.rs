//! How a worker process is started. It finds [`Settings`] in its environment and a control socket on its standard
//! input. It reads requests from that socket, and writes to it only to say why it cannot work.

use std::{
    env,
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::fd::{AsFd, BorrowedFd},
};

use rustix::{
    fs::{FileType, fstat},
    io::retry_on_intr,
    net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage},
    stdio::stdin,
};
use serde::{Deserialize, Serialize};

use super::ring::{End, NO_SIGNAL};

/// Identifies the control socket, so that an inherited copy of these variables does not make a process a worker.
const SOCKET: &str = "PTC_HOST_SOCKET";
const PROTOCOL: &str = "PTC_HOST_PROTOCOL";
const SETTINGS: &str = "PTC_HOST_SETTINGS";

/// A hash of the source that defines the messages and their transport, which can change within one version.
const FINGERPRINT: u32 = checksum(&[
    include_bytes!("launch.rs"),
    include_bytes!("link.rs"),
    include_bytes!("protocol.rs"),
    include_bytes!("ring.rs"),
    include_bytes!("../failure.rs"),
]);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) heap_bytes: usize,
    pub(crate) seccomp: bool,
    /// Whether the process forks a worker for each request, or is itself the one worker.
    pub(crate) is_fork_server: bool,
}

impl Settings {
    /// The environment for a process that will have `socket` as its standard input.
    pub(crate) fn to_variables(self, socket: BorrowedFd<'_>) -> io::Result<[(&'static str, String); 3]> {
        let socket = socket_id(socket).unwrap_or_default();
        Ok([(SOCKET, socket), (PROTOCOL, protocol()), (SETTINGS, serde_json::to_string(&self)?)])
    }

    /// `None` unless a host started this process. An error if that host's protocol is different.
    pub(crate) fn of_this_process() -> Option<Result<Self, String>> {
        env::var(SOCKET).ok().filter(|id| socket_id(stdin()).as_ref() == Some(id))?;
        let (ours, hosts) = (protocol(), env::var(PROTOCOL).ok()?);
        if ours != hosts {
            return Some(Err(format!("it is built from ptc-host {ours}, but the host is built from {hosts}")));
        }
        Some(serde_json::from_str(&env::var(SETTINGS).ok()?).map_err(|error| error.to_string()))
    }
}

/// With a ring's `end`, asks for a worker under the number `id`. Without, asks to kill that worker.
pub(crate) fn send_request(socket: BorrowedFd<'_>, id: u64, end: Option<&End>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    let descriptors = end.map(|end| [end.memory.as_fd(), end.socket.as_fd()]);
    if let Some(descriptors) = &descriptors {
        control.push(SendAncillaryMessage::ScmRights(descriptors));
    }
    retry_on_intr(|| net::sendmsg(socket, &[IoSlice::new(&id.to_le_bytes())], &mut control, NO_SIGNAL))?;
    Ok(())
}

/// Waits for what [`send_request`] sent. `None` once the host has closed the socket or died.
pub(crate) fn receive_request() -> Option<(u64, Option<End>)> {
    let (mut id, mut space) = ([0; 8], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received =
        retry_on_intr(|| net::recvmsg(stdin(), &mut [IoSliceMut::new(&mut id)], &mut control, RecvFlags::empty()));
    let end = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut fds) => Some(End { memory: fds.next()?, socket: fds.next()? }),
        _ => None,
    });
    (received.ok()?.bytes == id.len()).then(|| (u64::from_le_bytes(id), end))
}

/// Tells the host why there will be no worker.
pub(crate) fn send_error(error: impl ToString) {
    let _ = net::send(stdin(), error.to_string().as_bytes(), NO_SIGNAL);
}

/// What [`send_error`] sent, if anything. It does not wait.
pub(crate) fn receive_error(socket: BorrowedFd<'_>) -> Option<String> {
    let mut text = [0; 1024];
    let (length, _) = net::recv(socket, &mut text, RecvFlags::DONTWAIT).ok()?;
    (length > 0).then(|| String::from_utf8_lossy(&text[..length]).into_owned())
}

fn protocol() -> String {
    format!("{} (protocol {FINGERPRINT:08x})", env!("CARGO_PKG_VERSION"))
}

fn socket_id(socket: BorrowedFd<'_>) -> Option<String> {
    let status = fstat(socket).ok()?;
    (FileType::from_raw_mode(status.st_mode) == FileType::Socket).then(|| status.st_ino.to_string())
}

/// The FNV-1a hash of `files`. White space is skipped, so that a checkout's line endings do not change the hash.
const fn checksum(mut files: &[&[u8]]) -> u32 {
    let mut hash: u32 = 0x811c_9dc5;
    while let &[mut bytes, ref other_files @ ..] = files {
        while let [byte, rest @ ..] = bytes {
            if !byte.is_ascii_whitespace() {
                hash = (hash ^ *byte as u32).wrapping_mul(0x0100_0193);
            }
            bytes = rest;
        }
        files = other_files;
    }
    hash
}
