//! Random ids, and the time in the form that events and the history use.

use std::time::{SystemTime, UNIX_EPOCH};

/// 128 bits that cannot be guessed.
pub(crate) fn random() -> u128 {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    u128::from_le_bytes(bytes)
}

/// `digits` hex digits, at most 32: the time and then random ones, so that a later id sorts after an earlier one.
pub(crate) fn ordered(digits: usize) -> String {
    let mut id = format!("{:011x}{:032x}", unix_ms(), random());
    id.truncate(digits);
    id
}

pub(crate) fn unix_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}
