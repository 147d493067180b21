//! What the host does with each report of a worker. Every bound is checked here, whatever the worker has checked.

use super::{End, Flow, Run, Task, driver::crashed, preflight, resumption::Resumption};
use crate::{
    executor::Event,
    failure::{ErrorKind, Failure},
    images::ImageSource,
    ipc::protocol::{Command, Question, Report, Returned},
    journal::{CallEntry, Entry, Timer},
    json::Json,
    pool::{Lease, LinkError},
    sync::lock,
    text::clip,
    tool::{Image, TOOL_HELP},
};

/// Less than a timer takes in a program's own heap.
const TIMER_BYTES: usize = 128;
/// No tool has a name this long, so the rest of it would only fill memory.
const NAME_BYTES: usize = 1024;

impl Run<'_> {
    pub(super) fn on_report(&mut self, lease: &mut Lease, report: Report<'_>) -> Flow {
        match report {
            Report::Call { tool, arguments, raw } => {
                self.on_call(CallEntry {
                    tool: clip(tool, NAME_BYTES).into_owned(),
                    arguments: arguments.to_owned(),
                    raw,
                })?;
            }
            Report::Idle { handled } => {
                self.watch.worker_waits(handled);
                if self.watch.is_worker_idle() && !self.resumption.as_ref().is_some_and(Resumption::holds_an_error) {
                    self.scheduler.hold_writes(false);
                }
            }
            Report::Print(text) => self.print(text)?,
            Report::CallSites(sites) => {
                let sites = serde_json::from_str::<Vec<_>>(sites).unwrap_or_default();
                let verdict = preflight::check(&self.pipeline, &sites, &mut self.misused);
                lease.send(&Command::Proceed(verdict.is_ok() && self.task == Task::Run));
                verdict?;
                if self.task == Task::Check {
                    return Err(End::Checked);
                }
            }
            Report::Image { mime_type, data } => {
                self.add_image(ImageSource::Program, Image { mime_type: mime_type.into(), data: data.into() })?
            }
            Report::SetTimer { .. } if self.timers.len() > self.limits.memory / TIMER_BYTES => {
                return Err(Failure::out_of_memory(self.limits.memory).into());
            }
            Report::SetTimer { timer, delay_ms } => {
                self.timers.set(Timer { id: timer, delay_ms }, std::time::Instant::now())
            }
            Report::ClearTimer { timer } => self.timers.clear(timer),
            Report::Store { key, value } => {
                let staged = self.changes.set(key.to_owned(), value.map(json).transpose()?, self.limits.stored_bytes);
                staged.map_err(|full| Failure::new(ErrorKind::Limit, full.to_string()))?;
            }
            // A worker waits for each answer, so one that has not read the last is misbehaving.
            Report::Ask(_)
                if lease.unsent() > self.limits.memory.saturating_add(self.limits.value_bytes.saturating_mul(2)) =>
            {
                return Err(crashed(LinkError::Malformed));
            }
            Report::Ask(question) => self.on_question(lease, &question)?,
            Report::Clock(readings) => self.record(Entry::Clock(readings)),
            Report::Heap { bytes } => lease.grow_to(bytes)?,
            Report::Finished(returned) => return Err(finished(returned)?),
            Report::Failed(failure) => return Err(failure.into()),
            Report::Ready { .. } => return Err(crashed(LinkError::Malformed)),
        }
        Ok(())
    }

    pub(super) fn add_image(&mut self, source: ImageSource, image: Image) -> Flow {
        Ok(self.images.add(source, image, self.limits).map_err(|message| Failure::new(ErrorKind::Limit, message))?)
    }

    fn print(&mut self, text: &str) -> Flow {
        if self.printed.as_ref().map_or(0, |printed| printed.len() + 1) + text.len() > self.limits.printed_bytes {
            return Err(Failure::printed_too_much(self.limits.printed_bytes).into());
        }
        match &mut self.printed {
            Some(printed) => printed.extend(["\n", text]),
            None => self.printed = Some(text.to_owned()),
        }
        if self.replay.is_none() {
            self.pipeline.emit(|| Event::Console { step: self.id.to_string(), text: text.to_owned() });
        }
        Ok(())
    }

    fn on_question(&mut self, lease: &mut Lease, question: &Question<'_>) -> Flow {
        let key = if let Question::Load { key } = question { Some(*key) } else { None };
        // What the run has stored or loaded before comes out the same in a replay, so it needs no record.
        if let Some(known) = key.and_then(|key| self.changes.get(key).or_else(|| Some(Some(self.loaded.get(key)?)))) {
            lease.send(&Command::Answer(known));
            return Ok(());
        }
        let answer = match &mut self.replay {
            Some(replay) => replay.next_answer()?,
            None => self.answer(question),
        };
        lease.send(&Command::Answer(answer.as_deref()));
        self.loaded.extend(key.and_then(|key| Some((key.to_owned(), answer.clone()?))));
        self.record(Entry::Answer(answer));
        Ok(())
    }

    fn answer(&self, question: &Question<'_>) -> Option<String> {
        match question {
            Question::Load { key } => lock(&self.session.state.store).load(key),
            Question::HasTool { name } => self.pipeline.find(name).map(|_| "true".into()),
            Question::ToolNames => {
                let catalog = self.pipeline.scope.catalog();
                let names: Vec<&str> = catalog.tools().iter().map(|tool| tool.name()).chain([TOOL_HELP]).collect();
                serde_json::to_string(&names).ok()
            }
        }
    }
}

fn finished(returned: Returned<'_>) -> Result<End, End> {
    let (text, value) = match returned {
        Returned::Nothing => (None, None),
        Returned::String(text) => (Some(text), Json::new(text).ok()),
        Returned::Json(text) => (Some(text), Some(json(text)?)),
        Returned::Other { text, json: value } => (Some(text), value.map(json).transpose()?),
    };
    Ok(End::Finished { text: text.map(str::to_owned), value })
}

fn json(text: &str) -> Result<Json, End> {
    text.parse().map_err(|_| crashed(LinkError::Malformed))
}
