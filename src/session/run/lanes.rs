//! The schedulers of a run.

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Context, Poll},
};

use tokio_util::sync::CancellationToken;

use super::action::Lane;
use crate::executor::{Pipeline, Progress, Scheduler};

/// One scheduler for each [`Lane`], made when it is first needed.
pub(super) struct Lanes {
    pipeline: Arc<Pipeline>,
    cancel: CancellationToken,
    schedulers: [Option<Box<Scheduler>>; 3],
}

impl Lanes {
    pub(super) fn new(pipeline: Arc<Pipeline>, cancel: CancellationToken) -> Self {
        Self { pipeline, cancel, schedulers: Default::default() }
    }

    pub(super) fn get(&mut self, lane: Lane) -> &mut Scheduler {
        self.schedulers[lane as usize]
            .get_or_insert_with(|| Box::new(Scheduler::new(self.pipeline.clone(), &self.cancel)))
    }

    /// The next thing that happens in any lane, or `None` if nothing can. The future may be dropped at any time.
    pub(super) fn next(&mut self) -> impl Future<Output = Option<(Lane, Progress)>> {
        poll_fn(|cx| self.poll_next(cx))
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<(Lane, Progress)>> {
        let mut idle = Poll::Ready(None);
        for lane in [Lane::Reused, Lane::Reread, Lane::Live] {
            match self.schedulers[lane as usize].as_mut().map(|scheduler| scheduler.poll_next(cx)) {
                Some(Poll::Ready(Some(progress))) => return Poll::Ready(Some((lane, progress))),
                Some(Poll::Pending) => idle = Poll::Pending,
                _ => {}
            }
        }
        idle
    }

    pub(super) fn is_asking(&self) -> bool {
        self.schedulers.iter().flatten().any(|scheduler| scheduler.is_asking())
    }

    pub(super) fn cancel(&self) {
        self.schedulers.iter().flatten().for_each(|scheduler| scheduler.cancel());
    }
}
