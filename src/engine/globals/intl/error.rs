//! Passes ICU4X's errors on to JavaScript.

use rquickjs::{Ctx, Exception};

pub(super) type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

/// Runs `work`, and throws its error as a `RangeError`.
pub(super) fn throwing<T>(ctx: &Ctx<'_>, work: impl FnOnce() -> Fallible<T>) -> rquickjs::Result<T> {
    work().map_err(|error| Exception::throw_range(ctx, &error.to_string()))
}
