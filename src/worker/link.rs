//! Messages over a ring: a length, then the message in postcard's format. Nothing here waits.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::ring::{DATA, Ring, SPACE};

const PREFIX: usize = size_of::<u32>();
/// A buffer that one large message has grown past this is not kept.
const KEPT_BUFFER: usize = 64 << 10;

pub(super) struct FrameTooLarge;

pub(super) struct Link {
    pub(super) ring: Ring,
    outbox: Vec<u8>,
    sent: usize,
    /// The prefix of the next frame or, once `length` is known, its body.
    partial: Vec<u8>,
    length: Option<usize>,
    max_frame: usize,
}

impl Link {
    pub(super) fn new(ring: Ring, max_frame: usize) -> Self {
        Self { ring, outbox: Vec::new(), sent: 0, partial: Vec::new(), length: None, max_frame }
    }

    /// Sends what fits now; [`flush`](Self::flush) sends the rest.
    pub(super) fn send(&mut self, message: &impl Serialize) {
        let start = self.outbox.len();
        self.outbox.extend([0; PREFIX]);
        self.outbox =
            postcard::to_extend(message, std::mem::take(&mut self.outbox)).expect("messages always serialise");
        let length = (self.outbox.len() - start - PREFIX) as u32;
        self.outbox[start..start + PREFIX].copy_from_slice(&length.to_le_bytes());
        self.flush();
    }

    pub(super) fn flush(&mut self) {
        if self.outbox.is_empty() {
            return;
        }
        self.sent += self.ring.write(&self.outbox[self.sent..]);
        if self.sent >= self.unsent() {
            self.outbox.drain(..std::mem::take(&mut self.sent));
        }
        if self.outbox.is_empty() {
            self.outbox.shrink_to(KEPT_BUFFER);
        }
    }

    pub(super) fn unsent(&self) -> usize {
        self.outbox.len() - self.sent
    }

    /// Puts the next whole frame in `frame`, if there is one.
    pub(super) fn receive(&mut self, frame: &mut Vec<u8>) -> Result<bool, FrameTooLarge> {
        loop {
            let wanted = self.length.unwrap_or(PREFIX);
            let missing = wanted - self.partial.len();
            self.ring.read(&mut self.partial, missing);
            if self.partial.len() < wanted {
                return Ok(false);
            }
            if self.length.take().is_some() {
                std::mem::swap(frame, &mut self.partial);
                self.partial.clear();
                self.partial.shrink_to(KEPT_BUFFER);
                return Ok(true);
            }
            let length = self.partial.drain(..).rev().fold(0, |length, byte| length << 8 | usize::from(byte));
            if length > self.max_frame {
                return Err(FrameTooLarge);
            }
            self.partial.reserve_exact(length);
            self.length = Some(length);
        }
    }

    /// What must happen before this side can go on.
    pub(super) fn wanted(&self) -> u8 {
        if self.outbox.is_empty() { DATA } else { DATA | SPACE }
    }
}

/// Waiting without sleeping. Waking a core takes ten times as long as a quick call does, but spinning only pays while
/// the peer has a core of its own, so each miss doubles the number of waits that go without.
#[derive(Default)]
pub(super) struct Spinner {
    penalty: u32,
    skips: u32,
}

impl Spinner {
    const PATIENCE: Duration = Duration::from_micros(200);
    const SLICE: Duration = Duration::from_micros(25);

    /// When to give up, if this wait should spin at all.
    pub(super) fn begin(&mut self) -> Option<Instant> {
        let skips = self.skips;
        self.skips = skips.saturating_sub(1);
        (skips == 0).then(|| Instant::now() + Self::PATIENCE)
    }

    /// Spins for a moment. Returns whether `is_ready` came true, or `None` if it is worth trying again.
    pub(super) fn spin(&mut self, until: Instant, is_ready: impl Fn() -> bool) -> Option<bool> {
        let pause_at = Instant::now() + Self::SLICE;
        loop {
            if is_ready() {
                self.penalty = 0;
                return Some(true);
            }
            std::hint::spin_loop();
            let now = Instant::now();
            if now >= until {
                self.skips = self.penalty;
                self.penalty = (self.penalty * 2 + 1).min(255);
                return Some(false);
            }
            if now >= pause_at {
                return None;
            }
        }
    }
}
