//! What a run may use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

const MIB: usize = 1 << 20;

/// The limits on programs and calls. A run that exceeds a limit ends, and the program cannot catch that error.
///
/// ```
/// let mut limits = ptc_host::Limits::default();
/// limits.timeout = std::time::Duration::from_secs(10);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Limits {
    /// Time for a run, not counting waits for a worker or for an approver. Default: 120 s.
    pub timeout: Duration,
    /// Time spent computing rather than waiting for tools and timers. Default: 30 s.
    pub compute: Duration,
    /// How long a cancelled tool may go on before it is dropped. Default: 2 s.
    pub grace: Duration,
    /// Bytes of JavaScript heap. Also bounds the arguments and results that the host holds for a run. Default: 512 MiB.
    pub memory: usize,
    /// Bytes of source. Default: 1 MiB.
    pub source_bytes: usize,
    /// Levels of nesting in source. Default: 500.
    pub source_depth: usize,
    /// Tool calls in a run. Default: 10,000.
    pub calls: usize,
    /// Bytes of JSON in one argument or result. Too big a value fails only its call. Default: 64 MiB.
    pub value_bytes: usize,
    /// Levels of nesting in one argument or result, at most 120. Default: 100.
    pub value_depth: usize,
    /// Bytes that a run may print. Default: 16 MiB.
    pub printed_bytes: usize,
    /// Bytes of a step's output that the model is shown. Default: 50,000.
    pub output_bytes: usize,
    /// Images that the model is shown from one step, or from one batch of calls. Default: 8.
    pub output_images: usize,
    /// Bytes of base64 in the images that the model is shown from one step or batch. Default: 5 MiB.
    pub output_image_bytes: usize,
    /// Bytes of base64 in the images that one call or one program may produce. Default: 32 MiB.
    pub attachment_bytes: usize,
    /// Bytes that a session may `store`. Default: 16 MiB.
    pub stored_bytes: usize,
    /// Bytes of a run's journal. A run that outgrows it goes on, but cannot be resumed. Default: 64 MiB.
    pub journal_bytes: usize,
    /// Runs at once; the rest queue. Runs that wait for an approver, and those of sub-agents, are counted apart.
    /// Default: 128.
    pub runs: usize,
    /// Bytes of heap over all runs. Default, with `None`: half of the machine's or container's memory.
    pub total_memory: Option<usize>,
    /// How long an unused worker is kept. Default: 60 s.
    pub worker_idle: Duration,
    /// How long a process that has died keeps others from a stored session. Default: 15 s.
    pub claim: Duration,
    /// Whether a seccomp filter confines worker processes on Linux. Runs then fail if the system has no seccomp.
    /// Default: `true`.
    pub seccomp: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(120),
            compute: Duration::from_secs(30),
            grace: Duration::from_secs(2),
            memory: 512 * MIB,
            source_bytes: MIB,
            source_depth: 500,
            calls: 10_000,
            value_bytes: 64 * MIB,
            value_depth: 100,
            printed_bytes: 16 * MIB,
            output_bytes: 50_000,
            output_images: 8,
            output_image_bytes: 5 * MIB,
            attachment_bytes: 32 * MIB,
            stored_bytes: 16 * MIB,
            journal_bytes: 64 * MIB,
            runs: 128,
            total_memory: None,
            worker_idle: Duration::from_secs(60),
            claim: Duration::from_secs(15),
            seccomp: true,
        }
    }
}

impl Limits {
    /// The tighter of each limit on a run or a session. The settings of the pool and of storage stay those of `self`.
    pub(crate) fn tightened(&self, other: &Self) -> Self {
        Self {
            timeout: self.timeout.min(other.timeout),
            compute: self.compute.min(other.compute),
            grace: self.grace.min(other.grace),
            memory: self.memory.min(other.memory),
            source_bytes: self.source_bytes.min(other.source_bytes),
            source_depth: self.source_depth.min(other.source_depth),
            calls: self.calls.min(other.calls),
            value_bytes: self.value_bytes.min(other.value_bytes),
            value_depth: self.value_depth.min(other.value_depth),
            printed_bytes: self.printed_bytes.min(other.printed_bytes),
            output_bytes: self.output_bytes.min(other.output_bytes),
            output_images: self.output_images.min(other.output_images),
            output_image_bytes: self.output_image_bytes.min(other.output_image_bytes),
            attachment_bytes: self.attachment_bytes.min(other.attachment_bytes),
            stored_bytes: self.stored_bytes.min(other.stored_bytes),
            journal_bytes: self.journal_bytes.min(other.journal_bytes),
            runs: other.runs.clamp(1, self.runs),
            ..self.clone()
        }
    }
}
