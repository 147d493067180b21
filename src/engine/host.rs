//! The engine's connection to the host.

use crate::ipc::protocol::{Command, Question, Report};

/// No method may run JavaScript, because the allocator calls `send` in the middle of an allocation.
pub(crate) trait Host {
    fn send(&self, report: &Report<'_>);
    fn ask(&self, question: Question<'_>) -> Option<String>;
    /// Waits for the next command, which borrows from `buffer`. `None` once the host has gone.
    fn receive<'a>(&self, buffer: &'a mut Vec<u8>) -> Option<Command<'a>>;
    fn is_gone(&self) -> bool;
}
