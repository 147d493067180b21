//! A byte stream each way through shared memory, with a socket to wake a side that sleeps.
//!
//! A message costs no system call while the other side is awake, and what a worker has written survives its death.
//! Each side keeps a private copy of its own positions and bounds the peer's, so a hostile peer can corrupt the bytes
//! but cannot cause an access outside the buffers.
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

/// The events that a side can wait for, as bits: bytes to read, and room to write.
pub(crate) const DATA: u8 = 1;
pub(crate) const SPACE: u8 = 2;

/// The two sides, as indexes. The peer of `side` is `1 - side`.
const HOST: usize = 0;
const WORKER: usize = 1;

/// Gives a field its own cache line, so that writing it does not slow the peer's reads of the others.
#[repr(C, align(128))]
struct Line<T>(T);

#[repr(C)]
struct Header {
    /// For each side: the bytes that it has written and read in all, and the events for which it wants to be woken.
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
    /// The bytes known to be readable and writable. The peer's positions are read again only when these do not
    /// suffice, because each such read is a cache miss.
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
        // On macOS, `send` waits for room in spite of `DONTWAIT`, so a worker that stopped reading could block the host.
        ours.set_nonblocking(true)?;
        Ok((Self::map(&memory, ours.into(), HOST)?, End { memory, socket: theirs.into() }))
    }

    pub(crate) fn open(end: End) -> io::Result<Self> {
        Self::map(&end.memory, end.socket, WORKER)
    }

    fn map(memory: impl AsFd, socket: OwnedFd, side: usize) -> io::Result<Self> {
        // SAFETY: a new mapping aliases nothing in this process that Rust refers to.
        let base = unsafe {
            mm::mmap(ptr::null_mut(), SIZE, ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED, memory, 0)
        }?;
        let base = NonNull::new(base.cast()).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(Self { base, socket: Arc::new(socket), side, written: 0, read: 0, readable: 0, writable: 0 })
    }

    pub(crate) fn socket(&self) -> &Arc<OwnedFd> {
        &self.socket
    }

    /// Writes as many bytes as fit, and returns their number.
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

    /// Appends at most `max` bytes to `into`, where the peer can no longer change them.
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
        // Publishing the read position is costly, so do it only when all is read or every eighth of the buffer.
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

    /// Asks the peer to write to the socket once a `wanted` event happens. Returns `false` if one has happened
    /// already, in which case the caller must not sleep.
    pub(crate) fn request_wakeup(&self, wanted: u8) -> bool {
        if self.has(wanted) {
            return false;
        }
        let awaited = &self.header().awaited[self.side].0;
        awaited.store(wanted, SeqCst);
        let must_sleep = !self.has(wanted);
        if !must_sleep {
            awaited.store(0, SeqCst);
        }
        must_sleep
    }

    /// Discards the bytes with which the peer woke this side. Returns `false` if the peer has closed the socket.
    pub(crate) fn drain_wakeups(&self) -> bool {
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
            // This fails only if the socket is full, which wakes the peer anyway, or if the peer has gone.
            let _ = net::send(&self.socket, &[0], SendFlags::DONTWAIT | NO_SIGNAL);
        }
    }

    fn header(&self) -> &Header {
        // SAFETY: the mapping starts with a header, in which any bytes are valid atomics.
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
        // Closing would not wake the peer if a forked child of the host still had the socket open.
        let _ = net::shutdown(&self.socket, net::Shutdown::Write);
        // SAFETY: nothing refers to the mapping any more.
        let _ = unsafe { mm::munmap(self.base.as_ptr().cast(), SIZE) };
    }
}

/// Splits `count` bytes at `position` where the buffer wraps. Each part is a buffer offset and a range of the bytes.
fn spans(position: usize, count: usize) -> [(usize, std::ops::Range<usize>); 2] {
    let offset = position % CAPACITY;
    let first = count.min(CAPACITY - offset);
    [(offset, 0..first), (0, first..count)]
}

/// Prevents SIGPIPE. macOS has this flag too, but rustix does not name it there.
pub(crate) const NO_SIGNAL: SendFlags = SendFlags::from_bits_retain(libc::MSG_NOSIGNAL as u32);

#[cfg(target_os = "linux")]
fn shared_memory() -> io::Result<OwnedFd> {
    use rustix::fs::{self, MemfdFlags, SealFlags};
    let memory = fs::memfd_create(c"ptc-link", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    fs::ftruncate(&memory, SIZE as u64)?;
    // If a worker could shrink the file, the host would get SIGBUS on its next access.
    fs::fcntl_add_seals(&memory, SealFlags::SHRINK | SealFlags::SEAL)?;
    Ok(memory)
}

#[cfg(not(target_os = "linux"))]
fn shared_memory() -> io::Result<OwnedFd> {
    use rustix::shm::{self, Mode, OFlags};
    // macOS allows 31 bytes in a name. It lets the size be set only once, so a worker cannot shrink the memory.
    let name = format!("/ptc-{:016x}", getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?);
    let memory = shm::open(&name, OFlags::CREATE | OFlags::EXCL | OFlags::RDWR, Mode::RUSR | Mode::WUSR)?;
    shm::unlink(&name)?;
    rustix::fs::ftruncate(&memory, SIZE as u64)?;
    Ok(memory)
}
