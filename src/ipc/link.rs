//! Messages over a ring: a length, then the message in postcard's format. Nothing here waits.

use std::{collections::VecDeque, mem::take};

use serde::Serialize;

use super::ring::{DATA, Ring, SPACE};
use crate::json::Json;

const PREFIX: usize = size_of::<u32>();
/// A buffer that one large message has grown past this is not kept.
const KEPT_BUFFER: usize = 64 << 10;

pub(crate) struct FrameTooLarge;

pub(crate) struct Link {
    pub(crate) ring: Ring,
    /// Each part is some bytes and then a large text that was not worth copying. They go out before `outbox`.
    backlog: VecDeque<(Vec<u8>, Json)>,
    outbox: Vec<u8>,
    /// How much of the first part, or else of `outbox`, has gone out.
    sent: usize,
    unsent: usize,
    /// The prefix of the next frame or, once `length` is known, its body.
    partial: Vec<u8>,
    length: Option<usize>,
    max_frame: usize,
}

impl Link {
    pub(crate) fn new(ring: Ring, max_frame: usize) -> Self {
        Self {
            ring,
            backlog: VecDeque::new(),
            outbox: Vec::new(),
            sent: 0,
            unsent: 0,
            partial: Vec::new(),
            length: None,
            max_frame,
        }
    }

    /// Sends what fits now; [`flush`](Self::flush) sends the rest.
    pub(crate) fn send(&mut self, message: &impl Serialize) {
        self.frame(0, |outbox| append(outbox, message));
        self.flush();
    }

    /// Sends a message whose last field is the empty string, with `text` in its place.
    pub(crate) fn send_ending_with(&mut self, message: &impl Serialize, text: &Json) {
        let length = text.as_str().len();
        self.frame(length, |outbox| {
            append(outbox, message);
            // A string is its length and then its bytes.
            outbox.pop();
            append(outbox, &length);
        });
        if length > KEPT_BUFFER {
            self.backlog.push_back((take(&mut self.outbox), text.clone()));
        } else {
            self.outbox.extend(text.as_str().as_bytes());
        }
        self.flush();
    }

    /// Opens a frame with what `write` adds; `extra` more bytes are to follow.
    fn frame(&mut self, extra: usize, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.outbox.len();
        self.outbox.extend([0; PREFIX]);
        write(&mut self.outbox);
        let length = self.outbox.len() - start - PREFIX + extra;
        self.outbox[start..start + PREFIX].copy_from_slice(&(length as u32).to_le_bytes());
        self.unsent += PREFIX + length;
    }

    pub(crate) fn flush(&mut self) {
        while self.unsent > 0 {
            let (bytes, text) = self.backlog.front().map_or((&self.outbox, ""), |(bytes, text)| (bytes, text.as_str()));
            let rest =
                if self.sent < bytes.len() { &bytes[self.sent..] } else { &text.as_bytes()[self.sent - bytes.len()..] };
            let written = self.ring.write(rest);
            (self.sent, self.unsent) = (self.sent + written, self.unsent - written);
            let is_full = written < rest.len();
            if self.backlog.is_empty() && self.sent >= self.unsent {
                self.outbox.drain(..take(&mut self.sent));
                drop_if_large_and_empty(&mut self.outbox);
            } else if self.sent == bytes.len() + text.len() {
                self.backlog.pop_front();
                self.sent = 0;
            }
            if is_full {
                return;
            }
        }
    }

    pub(crate) fn unsent(&self) -> usize {
        self.unsent
    }

    /// Puts the next whole frame in `frame`, if there is one.
    pub(crate) fn receive(&mut self, frame: &mut Vec<u8>) -> Result<bool, FrameTooLarge> {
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
                drop_if_large_and_empty(&mut self.partial);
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
    pub(crate) fn wanted(&self) -> u8 {
        if self.unsent == 0 { DATA } else { DATA | SPACE }
    }
}

fn append(outbox: &mut Vec<u8>, message: &impl Serialize) {
    *outbox = postcard::to_extend(message, take(outbox)).expect("messages always serialise");
}

fn drop_if_large_and_empty(buffer: &mut Vec<u8>) {
    if buffer.is_empty() && buffer.capacity() > KEPT_BUFFER {
        *buffer = Vec::new();
    }
}
