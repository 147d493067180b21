//! Messages over a ring. Each is a frame: four bytes of length, then postcard's encoding. No method waits.

use std::{collections::VecDeque, mem::take};

use serde::Serialize;
use tokio_util::bytes::{Buf, Bytes};

use super::ring::{DATA, Ring, SPACE};

const PREFIX: usize = size_of::<u32>();
/// A text longer than this is not copied into the outbox, and a buffer that has grown past it is freed after use.
const LARGE: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct FrameTooLarge;

pub(crate) struct Link {
    pub(crate) ring: Ring,
    /// Bytes that wait for room in the ring. They are sent before `outbox`.
    queue: VecDeque<Bytes>,
    queued_bytes: usize,
    outbox: Vec<u8>,
    /// The bytes received so far of the next frame's length prefix or, once `length` is known, of its body.
    partial: Vec<u8>,
    length: Option<usize>,
    max_frame: usize,
}

impl Link {
    pub(crate) fn new(ring: Ring, max_frame: usize) -> Self {
        Self { ring, queue: [].into(), queued_bytes: 0, outbox: vec![], partial: vec![], length: None, max_frame }
    }

    /// Sends what fits in the ring now. [`flush`](Self::flush) sends the rest.
    pub(crate) fn send(&mut self, message: &impl Serialize) {
        self.start_frame(0, |outbox| append(outbox, message));
        self.flush();
    }

    /// Sends `message`, whose last field must be an empty string, with `text` in that field.
    pub(crate) fn send_ending_with(&mut self, message: &impl Serialize, text: impl AsRef<[u8]> + Send + 'static) {
        let length = text.as_ref().len();
        self.start_frame(length, |outbox| {
            append(outbox, message);
            // postcard writes a string as its length and its bytes, so the last byte is the empty string's length.
            outbox.pop();
            append(outbox, &length);
        });
        if length > LARGE {
            self.queued_bytes += self.outbox.len() + length;
            self.queue.extend([take(&mut self.outbox).into(), Bytes::from_owner(text)]);
        } else {
            self.outbox.extend(text.as_ref());
        }
        self.flush();
    }

    /// Starts a frame that holds what `write` appends, and `more` bytes that the caller adds.
    fn start_frame(&mut self, more: usize, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.outbox.len();
        self.outbox.extend([0; PREFIX]);
        write(&mut self.outbox);
        let length = self.outbox.len() - start - PREFIX + more;
        self.outbox[start..start + PREFIX].copy_from_slice(&(length as u32).to_le_bytes());
    }

    pub(crate) fn flush(&mut self) {
        while let Some(bytes) = self.queue.front_mut() {
            let written = self.ring.write(bytes);
            self.queued_bytes -= written;
            if written < bytes.len() {
                return bytes.advance(written);
            }
            self.queue.pop_front();
        }
        let written = self.ring.write(&self.outbox);
        if written < self.outbox.len() {
            self.queued_bytes = self.outbox.len() - written;
            self.queue.push_back(Bytes::from(take(&mut self.outbox)).slice(written..));
        }
        reset(&mut self.outbox);
    }

    pub(crate) fn unsent(&self) -> usize {
        self.queued_bytes + self.outbox.len()
    }

    /// Puts the next frame's body in `frame` and returns `true`, if all of it has come.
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
                reset(&mut self.partial);
                return Ok(true);
            }
            let length = self.partial.as_slice().get_u32_le() as usize;
            if length > self.max_frame {
                return Err(FrameTooLarge);
            }
            self.partial.clear();
            self.partial.reserve_exact(length);
            self.length = Some(length);
        }
    }

    /// The events of the ring that would let this side make progress.
    pub(crate) fn wanted(&self) -> u8 {
        if self.unsent() == 0 { DATA } else { DATA | SPACE }
    }
}

fn append(outbox: &mut Vec<u8>, message: &impl Serialize) {
    *outbox = postcard::to_extend(message, take(outbox)).expect("messages always serialise");
}

fn reset(buffer: &mut Vec<u8>) {
    if buffer.capacity() > LARGE { *buffer = Vec::new() } else { buffer.clear() }
}
