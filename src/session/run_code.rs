//! `run_code`: from a model's call to a new, an edited or a continued program, and back to a call's result.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use futures_util::FutureExt;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    edits::{self, Edit},
    options::{Options, Resume},
    run::{self, Task},
    state::{PendingProgram, SessionState},
    step::Step,
};
use crate::{
    executor::{Answer, Arguments, CallResult, Caller, Plan, ToolCall, invalid_arguments, review_call},
    journal::{Journal, JournalError, LastFailure, Suspended},
    json::Json,
    sync::lock,
    tool::{Call, CallStatus, Need, RUN_CODE, Tool, ToolError},
};

/// How many pending `run_code` calls a session remembers. Each may hold a whole journal.
const MOST_PENDING: usize = 16;
/// The most edits in one call. They are limited because each edit searches the whole program.
const MOST_EDITS: usize = 1000;
const NOT_PENDING: &str = "it has an answer, but no program of that call is waiting in this session, and starting \
                           it again could repeat its writes. The host can go on with Session::continue_run";

type Answers = HashMap<String, Answer>;

/// The `run_code` calls of one batch.
#[derive(Clone)]
pub(super) struct Programs {
    session: SessionState,
    options: Options,
    /// The program of each `run_code` call, by the call's id.
    calls: Arc<Mutex<HashMap<String, Program>>>,
}

struct Program {
    code: String,
    /// Before the call runs, the suspended run to continue. Afterwards, the new suspended run, if there is one.
    suspended: Option<Suspended>,
    answers: Answers,
}

#[derive(Deserialize)]
struct RunCode {
    code: String,
    #[serde(default)]
    resume: bool,
}

impl Programs {
    pub(super) fn new(session: &SessionState, options: &Options) -> Self {
        Self { session: session.clone(), options: options.clone(), calls: Arc::default() }
    }

    /// Puts the whole program into a call's `code`, so that the policy sees what will run. If the call carries an
    /// answer, passes that answer to the pending calls of its suspended program.
    pub(super) fn prepare(&self, mut call: ToolCall) -> (ToolCall, Plan) {
        let plan =
            self.try_prepare(&mut call).unwrap_or_else(|problem| Plan::Refuse(invalid_arguments(RUN_CODE, problem)));
        (call, plan)
    }

    fn try_prepare(&self, call: &mut ToolCall) -> Result<Plan, String> {
        let Arguments::Value(Value::Object(arguments)) = &mut call.arguments else { return Ok(Plan::Run) };
        let mut pending_programs = lock(&self.session.shared.pending_programs);
        let place = pending_programs.iter().position(|pending| pending.id == call.id).filter(|_| call.answer.is_some());
        let (program, plan) = match (place, &call.answer) {
            (Some(place), Some(answer)) => {
                let answers = pending_programs[place]
                    .suspended
                    .as_ref()
                    .map(|suspended| spread(answer, suspended))
                    .transpose()?;
                let Some(PendingProgram { code, suspended, .. }) = pending_programs.remove(place) else {
                    return Ok(Plan::Run);
                };
                if suspended.is_some() {
                    // The `run_code` call was approved when its program started, so do not ask again.
                    call.answer = Some(Answer::Approve);
                }
                (Program { code, suspended, answers: answers.unwrap_or_default() }, Plan::Run)
            }
            (_, answer) => {
                let Some(code) = self.code(arguments)? else { return Ok(Plan::Run) };
                *lock(&self.session.shared.last_program) =
                    (code.len() <= self.session.limits().source_bytes).then(|| code.clone());
                let plan = if answer.is_some() { Plan::RunIfAsked(NOT_PENDING) } else { Plan::Run };
                (Program { code, suspended: None, answers: Answers::new() }, plan)
            }
        };
        arguments.shift_remove("edits");
        arguments.insert("code".into(), program.code.clone().into());
        lock(&self.calls).insert(call.id.clone(), program);
        Ok(plan)
    }

    /// The program that `arguments` ask for, or `None` if validation will refuse them.
    fn code(&self, arguments: &Map<String, Value>) -> Result<Option<String>, String> {
        let edits = arguments.get("edits").filter(|edits| **edits != json!([]));
        let edits = match (arguments.get("code"), edits) {
            (Some(code), None) => return Ok(code.as_str().map(str::to_owned)),
            (Some(code), Some(_)) if code != "" => return Err("give code or edits, not both".into()),
            (_, Some(edits)) => Vec::<Edit>::deserialize(edits).map_err(|error| format!("edits: {error}"))?,
            (None, None) => return Err("code is required, or else edits to the last program".into()),
        };
        if edits.len() > MOST_EDITS {
            return Err(format!("there are more than {MOST_EDITS} edits; send the whole program as code"));
        }
        let last = lock(&self.session.shared.last_program).clone().filter(|_| !self.options.one_shot);
        let (resume, failure) = (arguments.get("resume"), self.failed_run());
        let written: HashSet<String> =
            failure.iter().flat_map(|journal| journal.writes()).map(|call| call.tool).collect();
        let may_repeat_writes = |program: &String| {
            let has_indirect_calls = program.contains("import ") || program.contains("tools[");
            written.iter().any(|tool| has_indirect_calls || program.contains(tool))
        };
        if resume.is_none() && last.as_ref().is_some_and(may_repeat_writes) {
            return Err("the failed run has finished writes. Send these edits with resume: true to reuse them, \
                        or resume: false to repeat them. Nothing was run"
                .into());
        }
        // The model may have run a read-only program since the failure. The edits then apply to the failed program.
        let failed = failure.filter(|_| resume == Some(&Value::Bool(true))).map(|journal| journal.start.source.clone());
        let last = last.filter(|last| failed.is_none() || written.is_empty() || may_repeat_writes(last));
        let limit = self.session.limits().source_bytes;
        let attempts: Vec<_> = last.iter().chain(&failed).map(|program| edits::apply(program, &edits, limit)).collect();
        match attempts.iter().find(|attempt| attempt.is_ok()).or(attempts.first()) {
            Some(attempt) => {
                attempt.clone().map(Some).map_err(|problem| problem + ". Nothing was run, and no edit was kept")
            }
            None => Err("there is no earlier program to edit; send the whole program as code".into()),
        }
    }

    /// The failed run that `resume` could go on from.
    fn failed_run(&self) -> Option<Arc<Journal>> {
        let shared = &self.session.shared;
        match (&self.options.resume, &*lock(&shared.last_failure)) {
            (Some(Resume::From(journal)), _) => Some(journal.clone()),
            (_, LastFailure::Recorded { journal, writes }) if shared.gate.writes() <= *writes => Some(journal.clone()),
            _ => None,
        }
    }

    pub(super) fn tool(&self) -> Arc<Tool> {
        let programs = self.clone();
        Arc::new(
            self.session
                .runtime
                .run_code
                .with_body(move |arguments, call| programs.clone().execute(arguments, call).boxed()),
        )
    }

    async fn execute(self, arguments: Value, call: Call) -> Result<Json, ToolError> {
        let RunCode { code, resume } =
            serde_json::from_value(arguments).map_err(|error| invalid_arguments(RUN_CODE, error))?;
        let resume = resume.then(|| self.options.resume.clone().unwrap_or(Resume::LastFailure));
        let options = Options { resume, cancel: call.cancellation().clone(), ..self.options.clone() };
        let continued = lock(&self.calls)
            .get_mut(call.id())
            .and_then(|program| Some((program.suspended.take()?, std::mem::take(&mut program.answers))));
        let step = match continued {
            Some((suspended, answers)) => {
                run::continue_from(&self.session, &suspended, answers, options).await.inspect_err(|_| {
                    // Nothing was done, so the host may answer again.
                    remember(
                        &self.session,
                        PendingProgram { id: call.id().to_owned(), code, suspended: Some(suspended.clone()) },
                    );
                })?
            }
            None => run::start(&self.session, call.id().to_owned(), &code, Task::Run, options).await,
        };
        let result = result_of(&step);
        step.attachments.into_iter().for_each(|image| call.attach(image));
        if let Some(suspended) = step.suspended {
            let needs_approval = suspended.pending().iter().any(|call| call.needs == Need::Approval);
            call.leave_pending(if needs_approval { Need::Approval } else { Need::Result });
            lock(&self.calls).entry(call.id().to_owned()).and_modify(|program| program.suspended = Some(suspended));
        }
        result
    }

    /// If a `run_code` call is pending, adds its suspended run to `result` and keeps the program until an answer comes.
    pub(super) fn finish(&self, result: &mut CallResult) {
        let Some(Program { code, suspended, .. }) = lock(&self.calls).remove(&result.id) else { return };
        if result.status == CallStatus::Pending {
            result.suspended = suspended.clone();
        }
        // Also keep a suspended program whose continuation was cancelled before it started.
        if result.status == CallStatus::Pending || suspended.is_some() {
            remember(&self.session, PendingProgram { id: result.id.clone(), code, suspended });
        }
    }

    /// Continues a program outside any batch. The after-hook sees its step as the result of a `run_code` call.
    pub(super) async fn continue_run(&self, suspended: &Suspended, answers: Answers) -> Result<Step, JournalError> {
        let (session, id, code) = (&self.session, suspended.step_id(), &suspended.journal.start.source);
        let is_this = |pending: &mut PendingProgram| {
            pending
                .suspended
                .as_ref()
                .is_some_and(|kept| kept.journal.start.seed == suspended.journal.start.seed && pending.id == id)
        };
        let kept = {
            let mut pending_programs = lock(&session.shared.pending_programs);
            pending_programs.iter_mut().position(is_this).and_then(|place| pending_programs.remove(place))
        };
        let continued = run::continue_from(session, suspended, answers, self.options.clone()).await;
        match (kept, &continued) {
            (Some(kept), Err(_)) => remember(session, kept),
            (Some(kept), Ok(Step { suspended: Some(again), .. })) => {
                remember(session, PendingProgram { suspended: Some(again.clone()), ..kept })
            }
            _ => {}
        }
        let mut step = continued?;
        if step.suspended.is_some() || session.runtime.settings.after_call.is_none() {
            return Ok(step);
        }
        let (status, original) = (if step.ok { CallStatus::Ok } else { CallStatus::Error }, result_of(&step));
        let result = CallResult {
            images: step.attachments,
            ..CallResult::new(id.to_owned(), RUN_CODE.into(), status, original.clone())
        };
        let pipeline = session.pipeline(Caller::Model, vec![self.tool()], &self.options);
        let call = ToolCall::new(id, RUN_CODE, json!({ "code": code }));
        let reviewed = review_call(&pipeline, call, result, &self.options.cancel).await;
        if reviewed.result != original {
            // The value and the error repeat parts of the output, so they may hold what the hook has removed.
            (step.output, step.value) = (reviewed.text(), None);
            step.error.iter_mut().for_each(|error| error.message = step.output.clone());
        }
        Ok(Step { attachments: reviewed.images, ..step })
    }
}

fn result_of(step: &Step) -> Result<Json, ToolError> {
    if step.ok { Ok(Json::new(&step.output)?) } else { Err(ToolError::new(&step.output)) }
}

/// Turns one answer to a `run_code` call into answers to the pending calls of its program.
fn spread(answer: &Answer, suspended: &Suspended) -> Result<Answers, String> {
    let fitting: Vec<_> = suspended.pending().iter().filter(|call| answer.fits(call.needs)).collect();
    match fitting.len() {
        0 => Err("its program waits for another kind of answer".into()),
        2.. if answer.is_result() => {
            Err("its program waits for several results; give them to Session::continue_run".into())
        }
        _ => Ok(fitting.into_iter().map(|call| (call.id.clone(), answer.clone())).collect()),
    }
}

fn remember(session: &SessionState, program: PendingProgram) {
    let mut pending_programs = lock(&session.shared.pending_programs);
    pending_programs.retain(|pending| pending.id != program.id);
    if pending_programs.len() == MOST_PENDING {
        pending_programs.pop_front();
    }
    pending_programs.push_back(program);
}
