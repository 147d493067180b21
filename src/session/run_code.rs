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
    state::SessionState,
    step::Step,
};
use crate::{
    executor::{Arguments, Plan, ToolCall, invalid_arguments},
    journal::{Journal, JournalError, LastFailure, PendingCall, Suspended},
    json::Json,
    sync::lock,
    tool::{Answer, Call, CallKey, Need, RUN_CODE, Tool, ToolError},
};

/// The most edits in one call. They are limited because each edit searches the whole program.
const MOST_EDITS: usize = 1000;
const NOT_PENDING: &str = "it has an answer, but no program of that call is waiting in this session, and starting \
                           it again could repeat its writes. The host can go on with Session::continue_run";

pub(super) type Answers = HashMap<String, Answer>;

/// The `run_code` calls of one batch.
#[derive(Clone)]
pub(super) struct Programs {
    session: SessionState,
    options: Options,
    /// The programs that are to be continued or have been suspended, by the keys of their calls.
    programs: Arc<Mutex<HashMap<CallKey, Program>>>,
    /// If set, a program that cannot be replayed stays pending, and the reason goes here. Otherwise its call fails.
    pub(super) replay_failure: Option<Arc<Mutex<Option<JournalError>>>>,
}

pub(super) enum Program {
    /// The call is to continue this run. If the entry is still there afterwards, nothing was done.
    ToContinue(Suspended, Answers),
    Suspended(Suspended),
}

#[derive(Deserialize)]
struct RunCode {
    code: String,
    #[serde(default)]
    resume: bool,
}

impl Programs {
    pub(super) fn new(session: &SessionState, options: &Options) -> Self {
        Self { session: session.clone(), options: options.clone(), programs: Arc::default(), replay_failure: None }
    }

    /// Puts the whole program into a call's `code`, so that the policy sees what will run.
    pub(super) fn prepare(&self, call: &mut ToolCall) -> Plan {
        let Arguments::Value(Value::Object(arguments)) = &mut call.arguments else { return Plan::Run };
        let code = match self.code(arguments) {
            Ok(Some(code)) => code,
            Ok(None) => return Plan::Run,
            Err(problem) => return Plan::Refuse(invalid_arguments(RUN_CODE, problem)),
        };
        self.session.shared.contents().last_program =
            (code.len() <= self.session.limits().source_bytes).then(|| code.as_str().into());
        arguments.shift_remove("edits");
        arguments.insert("code".into(), code.into());
        if call.answer.is_some() { Plan::RunIfAsked(NOT_PENDING) } else { Plan::Run }
    }

    /// Makes the call with this key continue `suspended` instead of starting its program.
    pub(super) fn prepare_to_continue(&self, call: CallKey, suspended: Suspended, answers: Answers) {
        lock(&self.programs).insert(call, Program::ToContinue(suspended, answers));
    }

    /// What is left of a call's program once the call has its result.
    pub(super) fn finish(&self, call: CallKey) -> Option<Program> {
        lock(&self.programs).remove(&call)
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
        let last = self
            .session
            .shared
            .contents()
            .last_program
            .as_deref()
            .filter(|_| !self.options.one_shot)
            .map(str::to_owned);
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
        match (&self.options.resume, &shared.contents().last_failure) {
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
        let options = Options { resume, cancel: call.cancellation().clone(), key: call.key(), ..self.options.clone() };
        let step = match self.finish(call.key()) {
            Some(Program::ToContinue(suspended, answers)) => {
                // A denial must be able to end a program that can never be replayed.
                let is_denied = |call: &PendingCall| matches!(answers.get(&call.id), Some(Answer::Deny(_)));
                let stays_pending = self.replay_failure.as_ref().filter(|_| !suspended.pending().iter().all(is_denied));
                match (run::continue_from(&self.session, &suspended, answers, options).await, stays_pending) {
                    (Ok(step), _) => step,
                    (Err(error), Some(failure)) => {
                        let step = Step { suspended: Some(suspended), ..Step::new(false, error.to_string()) };
                        *lock(failure) = Some(error);
                        step
                    }
                    (Err(error), None) => {
                        self.prepare_to_continue(call.key(), suspended, Answers::new());
                        return Err(error.into());
                    }
                }
            }
            _ => run::start(&self.session, call.id().to_owned(), &code, Task::Run, options).await,
        };
        let result = result_of(&step);
        step.attachments.into_iter().for_each(|image| call.attach(image));
        if let Some(suspended) = step.suspended {
            call.leave_pending(need_of(&suspended).into());
            lock(&self.programs).insert(call.key(), Program::Suspended(suspended));
        }
        result
    }
}

pub(super) fn result_of(step: &Step) -> Result<Json, ToolError> {
    if step.ok { Ok(Json::new(&step.output)?) } else { Err(ToolError::new(&step.output)) }
}

/// What the `run_code` call of a suspended program counts as waiting for.
pub(super) fn need_of(suspended: &Suspended) -> Need {
    if suspended.pending().iter().any(|call| call.needs == Need::Approval) { Need::Approval } else { Need::Result }
}

/// Refuses two answers that differ for one call.
pub(super) fn one_for_each(given: Vec<(String, Answer)>) -> Result<Answers, JournalError> {
    let mut answers = Answers::new();
    for (id, answer) in given {
        if answers.insert(id.clone(), answer.clone()).is_some_and(|earlier| earlier != answer) {
            return Err(JournalError::UnexpectedAnswer(id));
        }
    }
    Ok(answers)
}

/// Turns one answer to a `run_code` call into answers to the pending calls of its program.
pub(super) fn spread(answer: &Answer, suspended: &Suspended) -> Result<Answers, String> {
    let fitting: Vec<_> = suspended.pending().iter().filter(|call| answer.fits(call.needs)).collect();
    match fitting.len() {
        0 => Err("its program waits for another kind of answer".into()),
        2.. if answer.is_result() => {
            Err("its program waits for several results; give them to Session::continue_batch".into())
        }
        _ => Ok(fitting.into_iter().map(|call| (call.id.clone(), answer.clone())).collect()),
    }
}
