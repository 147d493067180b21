//! A small world of tools that remembers what was done to it.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use ptc_host::{ErrorKind, Registry, Runtime, RuntimeBuilder, Session, Step, Tool, ToolError, ToolSpec};
use serde_json::{Value, json};

#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub(crate) fn push(&self, event: impl Into<String>) {
        self.0.lock().unwrap().push(event.into());
    }

    pub(crate) fn events(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// The tags of the calls that have started, in order.
    pub(crate) fn started(&self) -> Vec<String> {
        self.events().iter().filter_map(|event| event.strip_prefix('+')).map(str::to_owned).collect()
    }

    pub(crate) async fn until(&self, event: &str) {
        eventually(event, || self.events().iter().any(|seen| seen == event)).await;
    }
}

pub(crate) async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..15_000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    panic!("never happened: {what}");
}

pub(crate) fn spec(name: &str) -> ToolSpec {
    ToolSpec::new(name, format!("The {name} tool."), json!({ "type": "object" }))
}

/// Logs `+tag`, waits `ms` unless cancelled, logs `-tag` and returns the tag. With `deaf` it ignores cancellation.
pub(crate) fn timed(name: &str, log: &Log) -> Tool {
    let properties = json!({ "tag": { "type": "string" }, "ms": { "type": "integer" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["tag"] });
    let log = log.clone();
    Tool::json(ToolSpec::new(name, "Waits, then returns its tag.", schema), move |arguments: Value, call| {
        let log = log.clone();
        async move {
            let tag = arguments["tag"].as_str().unwrap().to_owned();
            log.push(format!("+{tag}"));
            if let Some(ms) = arguments["ms"].as_u64() {
                tokio::select! {
                    () = tokio::time::sleep(Duration::from_millis(ms)) => {}
                    () = call.cancellation().cancelled(), if arguments["deaf"] != true => return Err("stopped".into()),
                }
            }
            log.push(format!("-{tag}"));
            Ok(tag)
        }
    })
}

pub(crate) struct World {
    pub(crate) tools: Registry,
    pub(crate) log: Log,
}

impl World {
    /// `echo`, `fail`, `picture` and `read` are reads; `save` is a write.
    pub(crate) fn new() -> Self {
        let (tools, log) = (Registry::new(), Log::default());
        let fail = |_, _| async { Err::<(), _>(ToolError::new("disk full").data(json!({ "free": 0 }))) };
        let picture = |_, call: ptc_host::Call| async move {
            call.attach(crate::images::png(1, 0));
            Ok("a dot")
        };
        for tool in [
            Tool::json(spec("echo"), |arguments, _| async { Ok(arguments) }).read_only(),
            Tool::json(spec("fail"), fail).read_only(),
            Tool::json(spec("picture"), picture).read_only(),
            timed("read", &log).read_only(),
            timed("save", &log),
        ] {
            tools.add(tool).unwrap();
        }
        Self { tools, log }
    }

    pub(crate) fn builder(&self) -> RuntimeBuilder {
        Runtime::builder().tools(self.tools.clone())
    }

    pub(crate) fn session(&self) -> Session {
        self.builder().build().unwrap().session()
    }
}

#[track_caller]
pub(crate) fn output(step: &Step) -> &str {
    assert!(step.ok, "{}", step.output);
    &step.output
}

#[track_caller]
pub(crate) fn assert_fails(step: &Step, kind: ErrorKind, parts: &[&str]) {
    assert_eq!(step.error.as_ref().map(|error| error.kind), Some(kind), "{:.2000}", step.output);
    for part in parts {
        assert!(step.output.contains(part), "{part:?} is not in {:.2000}", step.output);
    }
}
