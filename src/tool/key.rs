//! A call's idempotency key.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Stored as two numbers, since JSON readers differ on larger ones. The default is a call's key until it gets one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct CallKey(u64, u64);

impl CallKey {
    pub(crate) fn random() -> Self {
        crate::ids::random().into()
    }

    pub(crate) fn is_unset(&self) -> bool {
        *self == Self::default()
    }
}

impl From<u128> for CallKey {
    fn from(bits: u128) -> Self {
        Self((bits >> 64) as u64, bits as u64)
    }
}

/// A version 4 UUID, which is the one form that every service with idempotency keys accepts.
impl fmt::Display for CallKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(high, low) = *self;
        write!(f, "{:08x}-{:04x}-4{:03x}-", high >> 32, (high >> 16) & 0xffff, high & 0xfff)?;
        write!(f, "{:04x}-{:012x}", (low >> 48) & 0x3fff | 0x8000, low & 0xffff_ffff_ffff)
    }
}
