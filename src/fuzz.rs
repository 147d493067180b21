//! The bodies of the targets in `.fuzz/`, which need the inside of the crate.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::{
    json::Json,
    limits::Limits,
    literal::Literal,
    pool::Placement,
    program,
    sdk::{Presentation, Sdk, SdkOptions},
    session::Runtime,
    tool::{Registry, Tool, ToolSpec},
};

/// Feeds a real run the reports of a hostile worker. Each part of `data` between 0xFF bytes is one message.
pub fn messages(data: &[u8]) {
    static HOST: LazyLock<(tokio::runtime::Runtime, Runtime)> = LazyLock::new(|| {
        let tools = Registry::new();
        for name in ["r", "w"] {
            let tool =
                Tool::json(ToolSpec::new(name, "", json!({ "required": ["a"] })), async |arguments, _| Ok(arguments));
            tools.add(if name == "r" { tool.read_only() } else { tool }).unwrap();
        }
        let limits = Limits { output_bytes: 300, calls: 200, stored_bytes: 500, ..Limits::default() };
        let runtime = Runtime::builder().tools(tools).limits(limits).placement(Placement::Thread).build().unwrap();
        (tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(), runtime)
    });
    let (tokio, runtime) = &*HOST;
    runtime.pool().add_impostor(data.split(|&byte| byte == 0xff));
    serde_json::to_string(&tokio.block_on(runtime.session().run("é\r\n🙂 source"))).unwrap();
}

/// Renders the schema that opens `data` in every way, and validates the values that follow it.
pub fn schema(data: &[u8]) {
    let mut values = serde_json::Deserializer::from_slice(data).into_iter::<Value>().map_while(Result::ok);
    let Some(schema) = values.next() else { return };
    let mut spec = ToolSpec::new("t", "", schema.clone());
    spec.output_schema = Some(schema.clone());
    let (tools, tool) = (Registry::new(), Tool::external(spec));
    tools.add(tool.clone()).unwrap();
    for presentation in [Presentation::Full, Presentation::Signatures] {
        let sdk =
            Sdk::new(tools.catalog(), SdkOptions { presentation: Some(presentation), ..SdkOptions::default() }.into());
        let _ = (sdk.model_input(), sdk.declarations(), sdk.search("a"));
    }
    for value in values.chain([schema]) {
        let refused_early = tool.check_literal(&literal(&value)).is_err();
        assert!(
            tool.prepare_arguments(&mut value.clone()).is_err() || !refused_early,
            "preflight refuses a valid value"
        );
        let _ = tool.check_result(&Json::from(value));
    }
}

fn literal(value: &Value) -> Literal {
    match value {
        Value::Array(items) => Literal::Array { items: items.iter().map(literal).collect(), open: false },
        Value::Object(fields) => Literal::Object {
            fields: fields.iter().map(|(key, value)| (key.clone(), literal(value))).collect(),
            open: false,
        },
        Value::Bool(true) => Literal::Unknown,
        scalar => Literal::Scalar(scalar.clone()),
    }
}

/// Prepares `data` as a program, maps places back, and explains errors at them.
pub fn source(data: &[u8]) {
    let source = String::from_utf8_lossy(data);
    let prepare = || match program::prepare(&source, &[], Limits::default().source_depth) {
        Err(refusal) => drop(refusal.position.map(|position| program::excerpt(&source, position))),
        Ok(program) => {
            let place = program.locate(1 + data.len() as u32 % 3, data.len() as u32 / 2);
            program.explain("TypeError", "not a function", Vec::from_iter(place));
        }
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(crate::engine::STACK_BYTES).spawn_scoped(scope, prepare).unwrap();
    });
}

/// Sends `data` as a host's messages. The runtime is started first, so that no input can name a file or a command.
#[cfg(feature = "config")]
pub fn embed(data: &[u8]) {
    use tokio::io::AsyncWriteExt;

    const START: &str = r#"{"type":"start","id":0,"version":1,"setup":{"settings":{"limits":{"timeout":"1s"}}}}
{"type":"scope","id":0,"scope":0,"change":{"add":[{"key":1,"name":"t","description":"","inputSchema":{}}]}}
{"type":"open","id":0,"session":1,"options":{}}
"#;
    let (mut host, input) = tokio::io::duplex(1 << 20);
    let write = async move {
        for line in [START.as_bytes()].into_iter().chain(data.split_inclusive(|&byte| byte == b'\n').take(50)) {
            _ = host.write_all(line).await;
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
    };
    let serve = crate::embed::serve(input, tokio::io::sink(), Placement::Thread, Default::default());
    let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    _ = tokio.block_on(async { tokio::join!(serve, write) });
}
