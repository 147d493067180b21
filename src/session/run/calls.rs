//! Follows a program's call from the worker's report, through the scheduler, back to the worker.

use super::{Flow, Run, driver::cancelled, resumption::Resumption};
use crate::{
    executor::{Answer, CallResult, Progress, ToolCall},
    failure::{ErrorKind, Failure},
    images::ImageSource,
    ipc::protocol::Command,
    journal::{CallEntry, Entry, Settled, call_id},
    pool::Lease,
    session::{
        CallSummary, Need,
        account::{ARGUMENT_BYTES, CallRecord},
    },
    text::{byte_size, clip},
    tool::{CallStatus, ErrorCode},
};

impl Run<'_> {
    pub(super) fn on_call(&mut self, call: CallEntry) -> Flow {
        let (number, limits) = (self.calls.len() as u32, self.limits);
        if self.calls.len() >= limits.calls {
            return Err(
                Failure::new(ErrorKind::Limit, format!("the program made more than {} calls", limits.calls)).into()
            );
        }
        let weight = parsed_size(&call.arguments);
        self.outstanding_bytes += weight;
        if self.outstanding_bytes > limits.memory {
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
            weight,
        });
        if let Some(resumption) = &mut self.resumption {
            resumption.claim(number, &call);
        }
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
        let recorded = self.resumption.as_ref().and_then(|resumption| resumption.recorded(number, call));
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
            Progress::Preview(number, _) if self.calls[number].summary.status != CallStatus::Pending => {}
            Progress::Preview(number, value) => {
                lease.send_with(|value| Command::Stage { call: number as u32, value }, &value);
                self.watch.command_sent();
                self.staged.insert(number as u32, value);
            }
            // The program must not get to catch what its cancellation did to its calls.
            Progress::Done(number, result) if self.options.cancel.is_cancelled() => {
                self.account_for(self.settled(number, result));
                return Err(cancelled());
            }
            Progress::Done(number, result) if result.status == CallStatus::Pending => {
                self.pending.push((number as u32, if result.needs_approval() { Need::Approval } else { Need::Result }));
                self.resumption.iter_mut().for_each(|resumption| resumption.forget(number as u32));
            }
            Progress::Done(number, mut result) => {
                self.notes.extend(result.notes.drain(..).take(8usize.saturating_sub(self.notes.len())));
                self.on_result(lease, self.settled(number, result))?
            }
        }
        Ok(())
    }

    /// Delivers a result at once, unless a resumed run has to keep it until its turn.
    fn on_result(&mut self, lease: &mut Lease, settled: Settled) -> Flow {
        let Some(resumption) = &mut self.resumption else { return self.deliver(lease, settled) };
        let uses_real_clock = settled.reused.is_none() && resumption.leaves_recorded_clock();
        let due = resumption.hold(settled);
        if resumption.holds_an_error() {
            self.scheduler.hold_writes(true);
        }
        if uses_real_clock {
            self.command(lease, &Command::UseRealClock);
        }
        due.map_or(Ok(()), |settled| self.deliver(lease, settled))
    }

    pub(super) fn deliver(&mut self, lease: &mut Lease, settled: Settled) -> Flow {
        let call = settled.call;
        let staged = if self.staged.is_empty() { None } else { self.staged.remove(&call) };
        match &settled.result {
            Ok(value) if staged.is_some_and(|staged| staged.is_same(value)) => {
                self.command(lease, &Command::ResolveStaged { call })
            }
            Ok(value) => {
                lease.send_with(|value| Command::Resolve { call, value }, value);
                self.watch.command_sent();
            }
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
        images.into_iter().try_for_each(|image| self.add_image(ImageSource::Tool, image))
    }

    /// Cancels what is still under way, and learns what became of it.
    pub(super) async fn wind_down(&mut self) {
        self.scheduler.cancel();
        while let Some(settled) = self.resumption.as_mut().and_then(Resumption::take_held) {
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
            reused: self.resumption.as_ref().filter(|_| reused).and_then(|resumption| resumption.place(call)),
        }
    }

    fn account_for(&mut self, settled: Settled) {
        let record = &mut self.calls[settled.call as usize];
        (record.access, record.summary.status, record.summary.reused) =
            (settled.access, settled.status, settled.reused.is_some());
        self.outstanding_bytes -= std::mem::take(&mut record.weight);
        if let Some(resumption) = &mut self.resumption {
            resumption.forget(settled.call);
            settled.reused.into_iter().for_each(|place| resumption.reuse.mark_used(place));
        }
        self.record(Entry::Settle(settled));
    }
}

/// Roughly what JSON text takes once it is parsed, which for many small values is far more than the text.
fn parsed_size(json: &str) -> usize {
    let (mut rest, mut values) = (json.as_bytes(), 0);
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        values += usize::from(matches!(byte, b',' | b'[' | b'{'));
        while let Some(stop) = (byte == b'"').then(|| memchr::memchr2(b'"', b'\\', rest)).flatten() {
            let is_escape = rest[stop] == b'\\';
            rest = rest.get(stop + 1 + usize::from(is_escape)..).unwrap_or_default();
            if !is_escape {
                break;
            }
        }
    }
    json.len() + values * size_of::<serde_json::Value>()
}
