//! A byte stream each way through shared memory, with a socket to wake a side that sleeps.
//!
//! A message costs no system call while the other side is awake, and what a worker has written survives its death.
//! Each side keeps its own position and clamps the other's, so a hostile peer can garble bytes but nothing else.
#![expect(unsafe_code, reason = "maps and copies shared memory")]

use std::{
    io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    ptr::{self, NonNull},
    sync::{
        Arc,
        atomic::{
            AtomicU8, AtomicUsize,
            Ordering::{Relaxed, SeqCst},
        },
    },
};

use rustix::{
    io::Errno,
    mm::{self, MapFlags, ProtFlags},
    net::{self, RecvFlags, SendFlags},
};

const CAPACITY: usize = 128 << 10;
const SIZE: usize = size_of::<Header>() + 2 * CAPACITY;

/// What a sleeping side waits for, as bits.
pub(crate) const DATA: u8 = 1;
pub(crate) const SPACE: u8 = 2;

#[derive(Clone, Copy)]
pub(crate) enum Side {
    Host = 0,
    Worker = 1,
}

/// Each field has a cache line to itself.
#[repr(C, align(128))]
struct Line<T>(T);

#[repr(C)]
struct Header {
    /// By side: the bytes it has written, and those it has read.
    written: [Line<AtomicUsize>; 2],
    read: [Line<AtomicUsize>; 2],
    awaited: [Line<AtomicU8>; 2],
    closed: Line<AtomicU8>,
}

/// What one side needs to open its [`Ring`].
pub(crate) struct End {
    pub(crate) memory: OwnedFd,
    pub(crate) socket: OwnedFd,
}

pub(crate) struct Ring {
    base: NonNull<u8>,
    socket: Arc<OwnedFd>,
    side: usize,
    written: usize,
    read: usize,
    /// What was last seen of the peer's positions. Looking again costs a cache miss, so it waits until these run out.
    readable: usize,
    writable: usize,
}

// SAFETY: the mapping belongs to no thread, and shared references touch only atomics.
unsafe impl Send for Ring {}
// SAFETY: as above.
unsafe impl Sync for Ring {}

impl Ring {
    /// The host's side, and what the worker needs for its own.
    pub(crate) fn pair() -> io::Result<(Self, End)> {
        let (memory, (ours, theirs)) = (shared_memory()?, UnixStream::pair()?);
        Ok((Self::map(&memory, ours.into(), Side::Host)?, End { memory, socket: theirs.into() }))
    }

    pub(crate) fn open(end: End) -> io::Result<Self> {
        Self::map(&end.memory, end.socket, Side::Worker)
    }

    fn map(memory: impl AsFd, socket: OwnedFd, side: Side) -> io::Result<Self> {
        // SAFETY: a new mapping aliases nothing in this process that Rust refers to.
        let base = unsafe {
            mm::mmap(ptr::null_mut(), SIZE, ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED, memory, 0)
        }?;
        let base = NonNull::new(base.cast()).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(Self { base, socket: Arc::new(socket), side: side as usize, written: 0, read: 0, readable: 0, writable: 0 })
    }

    pub(crate) fn socket(&self) -> &Arc<OwnedFd> {
        &self.socket
    }

    /// Writes as much as fits, and says how much.
    pub(crate) fn write(&mut self, bytes: &[u8]) -> usize {
        if self.writable < bytes.len() {
            self.writable = self.space();
        }
        let count = bytes.len().min(self.writable);
        self.writable -= count;
        for (offset, part) in spans(self.written, count) {
            // SAFETY: `spans` stays inside the buffer and inside `count`.
            unsafe {
                ptr::copy_nonoverlapping(bytes[part.clone()].as_ptr(), self.buffer(self.side).add(offset), part.len())
            };
        }
        if count > 0 {
            self.written = self.written.wrapping_add(count);
            self.header().written[self.side].0.store(self.written, SeqCst);
            self.wake_peer(DATA);
        }
        count
    }

    /// Appends at most `max` bytes. They are copied before anyone looks at them.
    pub(crate) fn read(&mut self, into: &mut Vec<u8>, max: usize) {
        if self.readable < max {
            self.readable = self.available();
        }
        let count = max.min(self.readable);
        self.readable -= count;
        if count == 0 {
            return;
        }
        into.reserve(count);
        // SAFETY: `spans` stays inside the buffer and inside `count`, which is reserved. Any byte is a valid `u8`.
        unsafe {
            for (offset, part) in spans(self.read, count) {
                ptr::copy_nonoverlapping(
                    self.buffer(1 - self.side).add(offset),
                    into.as_mut_ptr().add(into.len() + part.start),
                    part.len(),
                );
            }
            into.set_len(into.len() + count);
        }
        self.read = self.read.wrapping_add(count);
        // The peer hears of it when all is read, and at each eighth of the buffer.
        if self.readable == 0 || (self.read ^ self.read.wrapping_sub(count)) >= CAPACITY / 8 {
            self.header().read[self.side].0.store(self.read, SeqCst);
            self.wake_peer(SPACE);
        }
    }

    /// The bytes written so far, and how many of them the peer claims to have read.
    pub(crate) fn positions(&self) -> (usize, usize) {
        (self.written, self.header().read[1 - self.side].0.load(SeqCst))
    }

    pub(crate) fn has(&self, wanted: u8) -> bool {
        (wanted & DATA != 0 && self.available() > 0) || (wanted & SPACE != 0 && self.space() > 0)
    }

    /// Asks to be woken through the socket. Returns `false` if there is no need to sleep after all.
    pub(crate) fn doze(&self, wanted: u8) -> bool {
        let awaited = &self.header().awaited[self.side].0;
        awaited.store(wanted, SeqCst);
        let must_sleep = !self.has(wanted);
        if !must_sleep {
            awaited.store(0, SeqCst);
        }
        must_sleep
    }

    /// Empties the socket. Returns `false` if the peer has gone.
    pub(crate) fn silence(&self) -> bool {
        match net::recv(&self.socket, &mut [0; 256], RecvFlags::DONTWAIT) {
            Ok((count, _)) => count > 0,
            Err(error) => error == Errno::AGAIN || error == Errno::INTR,
        }
    }

    /// Whether the peer has dropped its side. Costs no system call, but misses a peer that was killed.
    pub(crate) fn is_closed(&self) -> bool {
        self.header().closed.0.load(Relaxed) != 0
    }

    fn available(&self) -> usize {
        self.header().written[1 - self.side].0.load(SeqCst).wrapping_sub(self.read).min(CAPACITY)
    }

    fn space(&self) -> usize {
        let (written, read) = self.positions();
        CAPACITY.saturating_sub(written.wrapping_sub(read))
    }

    fn wake_peer(&self, offered: u8) {
        let awaited = &self.header().awaited[1 - self.side].0;
        if awaited.load(SeqCst) & offered != 0 && awaited.swap(0, SeqCst) != 0 {
            // A full socket has woken the peer already, and a closed one has no peer to wake.
            let _ = net::send(&self.socket, &[0], SendFlags::DONTWAIT | NO_SIGNAL);
        }
    }

    fn header(&self) -> &Header {
        // SAFETY: the mapping opens with a header, in which any bytes are valid atomics.
        unsafe { self.base.cast().as_ref() }
    }

    /// The buffer into which `side` writes.
    fn buffer(&self, side: usize) -> *mut u8 {
        self.base.as_ptr().wrapping_add(size_of::<Header>() + side * CAPACITY)
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        self.header().closed.0.store(1, Relaxed);
        // SAFETY: nothing refers to the mapping any more.
        let _ = unsafe { mm::munmap(self.base.as_ptr().cast(), SIZE) };
    }
}

/// The one or two runs, as an offset in the buffer and a range of the bytes, that `count` bytes at `position` take.
fn spans(position: usize, count: usize) -> [(usize, std::ops::Range<usize>); 2] {
    let offset = position % CAPACITY;
    let first = count.min(CAPACITY - offset);
    [(offset, 0..first), (0, first..count)]
}

/// On macOS the standard library sets the same on the socket itself.
#[cfg(target_os = "linux")]
pub(crate) const NO_SIGNAL: SendFlags = SendFlags::NOSIGNAL;
#[cfg(not(target_os = "linux"))]
pub(crate) const NO_SIGNAL: SendFlags = SendFlags::empty();

#[cfg(target_os = "linux")]
fn shared_memory() -> io::Result<OwnedFd> {
    use rustix::fs::{self, MemfdFlags, SealFlags};
    let memory = fs::memfd_create(c"ptc-link", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    fs::ftruncate(&memory, SIZE as u64)?;
    // Touching a page that the peer had cut off would kill the host.
    fs::fcntl_add_seals(&memory, SealFlags::SHRINK | SealFlags::SEAL)?;
    Ok(memory)
}

#[cfg(not(target_os = "linux"))]
fn shared_memory() -> io::Result<OwnedFd> {
    use rustix::shm::{self, Mode, OFlags};
    let name = format!("/ptc-{:016x}", getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?);
    let memory = shm::open(&name, OFlags::CREATE | OFlags::EXCL | OFlags::RDWR, Mode::RUSR | Mode::WUSR)?;
    shm::unlink(&name)?;
    rustix::fs::ftruncate(&memory, SIZE as u64)?;
    Ok(memory)
}
