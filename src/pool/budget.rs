//! The bound on heap over all runs.

use std::{
    fs,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

pub(super) struct Budget {
    total: OnceLock<usize>,
    used: AtomicUsize,
}

impl Budget {
    /// Without a `total`, the machine is asked when a run first grows large.
    pub(super) fn new(total: Option<usize>) -> Self {
        Self { total: total.map_or_else(OnceLock::new, OnceLock::from), used: AtomicUsize::new(0) }
    }

    /// Counts `bytes` whether or not they fit. If they do not, gives the total.
    pub(super) fn take(&self, bytes: usize) -> Result<(), usize> {
        let total = *self.total.get_or_init(|| (available_memory() / 2) >> 20 << 20);
        if self.used.fetch_add(bytes, Relaxed) + bytes <= total { Ok(()) } else { Err(total) }
    }

    pub(super) fn give_back(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}

/// The machine's memory, or the tightest limit on this process's control groups.
fn available_memory() -> usize {
    #[expect(unsafe_code, reason = "no safe wrapper covers both Linux and macOS")]
    // SAFETY: always sound.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    let machine = usize::try_from(pages).unwrap_or(usize::MAX).saturating_mul(rustix::param::page_size());
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group = std::path::Path::new(groups.lines().find_map(|line| line.strip_prefix("0::")).unwrap_or("/"));
    let unified = group.ancestors().map(|group| format!("/sys/fs/cgroup{}/memory.max", group.display()));
    let files = unified.chain(["/sys/fs/cgroup/memory/memory.limit_in_bytes".to_owned()]);
    files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).fold(machine, usize::min)
}
