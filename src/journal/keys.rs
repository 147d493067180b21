//! The idempotency keys of a program's calls.

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::entry::CallEntry;
use crate::tool::CallKey;

/// A key comes from the run's seed, the call, and how many equal calls came before it. So it is the same in a replay,
/// and in a mended program too, where the call may have another number. Stored runs rely on this formula.
pub(crate) struct Keys {
    seed: [u8; 32],
    seen: FxHashMap<u128, u32>,
}

impl Keys {
    pub(crate) fn new(seed: [u8; 32]) -> Self {
        Self { seed, seen: FxHashMap::default() }
    }

    pub(crate) fn next(&mut self, call: &CallEntry) -> CallKey {
        let digest = Sha256::new_with_prefix(self.seed).chain_update(&call.tool).chain_update([0]);
        let digest: [u8; 32] = digest.chain_update(&call.arguments).finalize().into();
        let first = u128::from_be_bytes(*digest.first_chunk().expect("half of the digest"));
        let seen = self.seen.entry(first).or_default();
        *seen += 1;
        (first ^ u128::from(*seen - 1)).into()
    }
}
