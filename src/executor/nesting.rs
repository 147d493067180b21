//! Tells a batch or run that a tool's body has started it, as a sub-agent does.

tokio::task_local! {
    static DEPTH: usize;
}

/// How many tool calls the current task is nested in.
pub(crate) fn current_depth() -> usize {
    DEPTH.try_with(|depth| *depth).unwrap_or_default()
}

pub(super) fn at_depth<F: Future>(depth: usize, body: F) -> impl Future<Output = F::Output> {
    DEPTH.scope(depth, body)
}
