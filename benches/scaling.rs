//! Each feature at several sizes, through the library, to show what grows faster than its job.
//!
//! `cargo bench --bench scaling [-- native | catalog | programs | resume | crowd]`

mod common;

use std::time::Duration;

use futures_util::future::join_all;
use ptc_host::{CancellationToken, Mode, Options, Registry, Runtime, Step, Tool, ToolCall, ToolSpec};
use serde_json::{Value, json};

#[tokio::main]
async fn main() {
    let selection = common::selection();
    let wanted = |name: &str| selection.is_empty() || selection.iter().any(|word| word == name);
    if wanted("native") {
        // A server calls from inside a task, where starting another task need not wake a thread.
        tokio::spawn(native()).await.unwrap();
    }
    if wanted("catalog") {
        catalog().await;
    }
    if wanted("programs") {
        programs().await;
    }
    if wanted("resume") {
        resume().await;
    }
    if wanted("crowd") {
        crowd().await;
    }
}

async fn time<F: Future>(case: &str, size: usize, run: impl FnMut() -> F, check: impl Fn(F::Output)) {
    common::report(
        json!({ "case": case, "size": size }),
        common::sample(Duration::from_millis(700), 3, run, check).await,
    );
}

fn succeeds(step: Step) {
    assert!(step.ok, "{:.500}", step.output);
}

fn runtime(tools: Registry) -> Runtime {
    Runtime::builder().tools(tools).build().unwrap()
}

async fn native() {
    let tools = common::tools();
    let yields = async |arguments: Value, _| {
        tokio::task::yield_now().await;
        Ok(arguments)
    };
    tools.add(Tool::json(ToolSpec::new("yields", "", json!({ "type": "object" })), yields).read_only()).unwrap();
    tools.set_mode(Mode::Native);
    let session = runtime(tools).session();
    for (case, tool) in [("native batch", "echo"), ("native batch of tools that wait", "yields")] {
        for size in [10, 100, 1000, 10_000] {
            let calls: Vec<_> = (0..size)
                .map(|i| ToolCall::new(format!("c{i}"), tool, format!(r#"{{"i":{i},"label":"item"}}"#)))
                .collect();
            let run = || session.execute(calls.clone(), CancellationToken::new());
            time(case, size, run, |results| assert!(results.iter().all(|result| !result.is_error()))).await;
        }
    }
}

fn made_up_tools(count: usize) -> Registry {
    const VERBS: [&str; 6] = ["list", "create", "update", "archive", "merge", "export"];
    const NOUNS: [&str; 7] = ["invoice", "ticket", "branch", "calendar", "contact", "shipment", "report"];
    let tools = common::tools();
    for i in 0..count {
        let (verb, noun) = (VERBS[i % 6], NOUNS[i % 7]);
        let field = |n: usize| {
            (
                format!("{noun}_field{n}"),
                json!({ "type": "string", "description": format!("Field {n} of {noun} {i}.") }),
            )
        };
        let schema =
            json!({ "type": "object", "properties": (0..3 + i % 9).map(field).collect::<serde_json::Map<_, _>>() });
        let spec =
            ToolSpec::new(format!("{verb}_{noun}_{i}"), format!("Can {verb} one {noun} of team {}.", i % 97), schema);
        tools.add(Tool::json(spec, |_, _| async { Ok(()) }).toolset(format!("set{}", i / 50))).unwrap();
    }
    tools
}

async fn catalog() {
    for size in [10, 100, 1000, 10_000] {
        let start = async || {
            let session = runtime(made_up_tools(size)).session();
            (session.model_input(), session.run("return 1").await, session)
        };
        time("start, SDK and first run", size, start, |(_, step, _)| succeeds(step)).await;
        let session = runtime(made_up_tools(size)).session();
        for (case, code) in [
            ("run with one call", "return tools.list_invoice_0({})"),
            ("help by name", "return tools.tool_help({ names: ['list_invoice_0'] })"),
            ("help by search", "return tools.tool_help({ query: 'archive a shipment of team 12' })"),
        ] {
            time(case, size, async || session.run(code).await, succeeds).await;
        }
    }
}

async fn programs() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Length {
        length: usize,
    }
    let tools = common::tools();
    let text = |Length { length }, _| async move {
        Ok("nine bytes of text, or a few more, and a new line\n".repeat(length / 50))
    };
    tools.add(Tool::new("text", "", text).read_only()).unwrap();
    let session = runtime(tools).session();
    for (case, large, code) in [
        ("console lines", 100_000, "for (let i = 0; i < N; i++) console.log('line', i, { i })"),
        ("string result, bytes", 50_000_000, "return (await tools.text({ length: N })).length"),
        ("string argument and result, bytes", 50_000_000, "return (await tools.echo({ s: 'x'.repeat(N) })).s.length"),
        (
            "records as argument and result",
            100_000,
            "return (await tools.echo({ r: Array.from({ length: N }, (_, i) => ({ i, s: `r${i}` })) })).r.length",
        ),
        (
            "toLocaleString",
            100_000,
            "let n = 0; for (let i = 0; i < N; i++) n += (i * 1.5).toLocaleString('de-DE').length; return n",
        ),
        (
            "toLocaleDateString",
            100_000,
            "let n = 0; for (let i = 0; i < N; i++) n += new Date(i * 1e7).toLocaleDateString('en-GB').length; return n",
        ),
        (
            "sort by localeCompare",
            100_000,
            "return Array.from({ length: N }, (_, i) => `é${i * 7919 % N}`).sort((a, b) => a.localeCompare(b))[0]",
        ),
        (
            "calls at once",
            10_000,
            "return (await Promise.all(Array.from({ length: N }, (_, i) => tools.echo({ i })))).length",
        ),
        ("timers", 100_000, "for (let i = 0; i < N; i++) setTimeout(() => {}, 1); return 1"),
        ("store and load", 100_000, "for (let i = 0; i < N; i++) store('k', (load('k') ?? 0) + 1); return 1"),
    ] {
        for size in [large / 10, large] {
            let code = code.replace('N', &size.to_string());
            time(case, size, async || session.run(&code).await, succeeds).await;
        }
    }
    for size in [1000, 10_000] {
        let code = "{ const r: { i: number } = await tools.echo({ i: 1, label: 'a line' }) }\n".repeat(size);
        time("lines of source, a call each", size, async || session.run(&code).await, succeeds).await;
    }
}

async fn resume() {
    let tools = common::tools();
    tools.add(Tool::new("save", "Pretends to write.", async |_: Value, _| Ok(true))).unwrap();
    let runtime = runtime(tools);
    for size in [100, 1000, 10_000] {
        let code = format!("for (let i = 0; i < {size} / 2; i++) await tools.save(await tools.echo({{ i }})); throw 1");
        let session = runtime.session();
        session.run(&code).await;
        let run = async || session.run_with(&code, Options::new().resume()).await;
        time("resume, calls reused", size, run, |step| {
            assert_eq!(step.calls.iter().filter(|call| call.reused).count(), size)
        })
        .await;
    }
}

async fn crowd() {
    let runtime = runtime(common::tools());
    let code = "let n = 0; for (let i = 0; i < 5; i++) n += (await tools.rows({ count: 50 })).length; return n";
    for size in [1, 13, 128, 1280] {
        let spawn = |session: ptc_host::Session| tokio::spawn(async move { session.run(code).await });
        let run = async || join_all((0..size).map(|_| spawn(runtime.session()))).await;
        time("runs at once", size, run, |steps| steps.into_iter().for_each(|step| succeeds(step.unwrap()))).await;
    }
}
