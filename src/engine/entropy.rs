//! A run's clock and random numbers. A resumed run repeats both, from recorded readings and from a seed.

use std::{
    collections::VecDeque,
    time::{SystemTime, UNIX_EPOCH},
};

use sha2::{Digest, Sha256};

use crate::ipc::protocol::Reading;

/// A run's clock. It repeats the times recorded by an earlier run, and then gives the real time.
pub(super) struct Clock {
    recorded: VecDeque<Reading>,
    unreported: Vec<Reading>,
}

impl Clock {
    pub(super) fn new(recorded: Vec<Reading>) -> Self {
        Self { recorded: recorded.into_iter().filter(|reading| reading.times > 0).collect(), unreported: Vec::new() }
    }

    pub(super) fn now(&mut self) -> i64 {
        let unix_ms = self.next_recorded().unwrap_or_else(|| {
            SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
        });
        match self.unreported.last_mut() {
            Some(last) if last.unix_ms == unix_ms => last.times += 1,
            _ => self.unreported.push(Reading { unix_ms, times: 1 }),
        }
        unix_ms
    }

    pub(super) fn forget_recorded(&mut self) {
        self.recorded.clear();
    }

    pub(super) fn take_unreported(&mut self) -> Vec<Reading> {
        std::mem::take(&mut self.unreported)
    }

    fn next_recorded(&mut self) -> Option<i64> {
        let reading = self.recorded.front_mut()?;
        reading.times -= 1;
        let unix_ms = reading.unix_ms;
        self.recorded.pop_front_if(|reading| reading.times == 0);
        Some(unix_ms)
    }
}

/// The generators for `crypto` and `Math.random`. Journals store only their seed, so neither algorithm may change.
pub(super) struct Random {
    seed: [u8; 32],
    blocks: u64,
    split_mix: Option<u64>,
}

impl Random {
    pub(super) fn new(seed: [u8; 32]) -> Self {
        Self { seed, blocks: 0, split_mix: None }
    }

    /// For `crypto`: SHA-256 of the seed and a counter.
    pub(super) fn fill(&mut self, bytes: &mut [u8]) {
        for chunk in bytes.chunks_mut(32) {
            self.blocks += 1;
            chunk.copy_from_slice(&block(&self.seed, self.blocks)[..chunk.len()]);
        }
    }

    /// For `Math.random`: SplitMix64, started from block 0.
    pub(super) fn unit(&mut self) -> f64 {
        let first_word = || block(&self.seed, 0)[..8].iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let mut z = self.split_mix.unwrap_or_else(first_word).wrapping_add(0x9e37_79b9_7f4a_7c15);
        self.split_mix = Some(z);
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((z ^ (z >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }
}

fn block(seed: &[u8; 32], counter: u64) -> [u8; 32] {
    Sha256::new().chain_update(seed).chain_update(counter.to_le_bytes()).finalize().into()
}
