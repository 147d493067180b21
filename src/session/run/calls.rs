//! Follows a program's call from the worker's report, through the scheduler, back to the worker.

use super::{Flow, Run};
use crate::{
    Answer, CallResult, CallStatus, CallSummary, ErrorCode, Need, ToolCall,
    executor::Progress,
    failure::{ErrorKind, Failure},
    protocol::Command,
    session::{
        account::{ARGUMENT_BYTES, CallRecord},
        journal::{CallEntry, Entry, Settled, call_id},
    },
    text::{byte_size, clip},
    worker::Lease,
};

impl Run<'_> {
    pub(super) fn on_call(&mut self, call: CallEntry) -> Flow {
        let (number, limits) = (self.calls.len() as u32, self.limits);
        if self.calls.len() >= limits.calls {
            return Err(
                Failure::new(ErrorKind::Limit, format!("the program made more than {} calls", limits.calls)).into()
            );
        }
        let (sizes, total) = &mut self.outstanding;
        sizes.push(call.arguments.len());
        *total += call.arguments.len();
        if *total > limits.memory {
            let message = format!("the arguments of unfinished calls take more than {}", byte_size(limits.memory));
            return Err(Failure::new(ErrorKind::Memory, message).into());
        }
        let summary = CallSummary {
            id: call_id(&self.id, number),
            tool: call.tool.clone(),
            status: CallStatus::Pending,
            reused: false,
        };
        self.calls.push(CallRecord {
            summary,
            arguments: clip(&call.arguments, ARGUMENT_BYTES).into_owned(),
            access: None,
        });
        self.claims.extend(self.reuse.as_mut().and_then(|reuse| reuse.claim(&call)).map(|effect| (number, effect)));
        match &mut self.replay {
            Some(replay) => replay.expect_call(number, call)?,
            None => {
                self.submit(number, &call, None);
                self.record(Entry::Call(call));
            }
        }
        Ok(())
    }

    pub(super) fn submit(&mut self, number: u32, call: &CallEntry, answer: Option<Answer>) {
        let recorded = self.reuse.as_ref().and_then(|reuse| reuse.recorded(*self.claims.get(&number)?, call));
        let id = self.calls[number as usize].summary.id.clone();
        let call = ToolCall { raw: call.raw, answer, ..ToolCall::new(id, &call.tool, &*call.arguments) };
        self.scheduler.push(number as usize, call, recorded);
    }

    pub(super) async fn on_progress(&mut self, lease: &mut Lease, progress: Progress) -> Flow {
        self.watch.set_asking(self.scheduler.is_asking());
        match progress {
            Progress::Asking => {}
            Progress::Writing(number) => {
                self.record(Entry::Dispatch(number as u32));
                self.recorder.write(true).await?;
            }
            Progress::Done(number, result) if result.status == CallStatus::Pending => {
                self.pending.push((number as u32, if result.needs_approval() { Need::Approval } else { Need::Result }));
            }
            Progress::Done(number, result) => {
                let settled = self.settled(number, result);
                match settled.reused {
                    // Which promise settles first can decide which call gets which generated id.
                    Some(place) => drop(self.reordered.insert(place, settled)),
                    None => {
                        self.leave_recorded_clock(lease);
                        self.deliver(lease, settled)?;
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn deliver(&mut self, lease: &mut Lease, settled: Settled) -> Flow {
        let call = settled.call;
        match &settled.result {
            Ok(value) => self.command(lease, &Command::Resolve { call, value: value.as_str() }),
            Err(error) => {
                self.command(
                    lease,
                    &Command::Reject { call, error: &serde_json::to_string(error).unwrap_or_default() },
                );
                // If this ends the program, the writes that are queued must not have started.
                self.scheduler.hold_writes(true);
                if error.code == ErrorCode::InvalidArgs {
                    let tool = self.calls[call as usize].summary.tool.clone();
                    self.misused.entry(tool).or_insert_with(|| error.message.clone());
                }
            }
        }
        let images = settled.images.clone();
        self.account_for(settled);
        self.attach(images)
    }

    /// Cancels what is still under way, and learns what became of it.
    pub(super) async fn wind_down(&mut self) {
        self.scheduler.cancel();
        for settled in std::mem::take(&mut self.reordered).into_values() {
            self.account_for(settled);
        }
        while let Some(progress) = self.scheduler.next().await {
            if let Progress::Done(number, result) = progress {
                let settled = self.settled(number, result);
                self.account_for(settled);
            }
        }
        for call in self.calls.iter_mut().filter(|call| call.summary.status == CallStatus::Pending) {
            call.summary.status = CallStatus::NotStarted;
        }
    }

    fn settled(&self, number: usize, result: CallResult) -> Settled {
        let (call, CallResult { access, status, result, images, reused, .. }) = (number as u32, result);
        Settled {
            call,
            access,
            status,
            result,
            images,
            reused: reused.then(|| self.claims.get(&call).copied()).flatten(),
        }
    }

    fn account_for(&mut self, settled: Settled) {
        let record = &mut self.calls[settled.call as usize];
        (record.access, record.summary.status, record.summary.reused) =
            (settled.access, settled.status, settled.reused.is_some());
        self.outstanding.1 -= std::mem::take(&mut self.outstanding.0[settled.call as usize]);
        if let (Some(reuse), Some(effect)) = (&mut self.reuse, settled.reused) {
            reuse.mark_used(effect);
        }
        self.record(Entry::Settle(settled));
    }

    /// Once a resumed run gets a new result, and no recorded write is left to match, old readings would only mislead.
    fn leave_recorded_clock(&mut self, lease: &mut Lease) {
        if self.repeats_clock && self.reuse.as_ref().is_none_or(|reuse| !reuse.has_unclaimed_writes()) {
            self.repeats_clock = false;
            self.command(lease, &Command::UseRealClock);
        }
    }
}
