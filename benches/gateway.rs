//! What `ptc serve` adds to a call: the same call made straight to a server, to a direct tool of the gateway, and from
//! a program. Prints a JSON line for each. This executable is also the server.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    time::Instant,
};

use serde_json::{Value, json};

const SERVE: &str = "--be-the-server";

/// A name, the rows in a result, and the calls to time.
const SIZES: [(&str, u64, usize); 3] = [("small", 1, 2000), ("medium", 1000, 200), ("large", 400_000, 5)];

fn main() -> io::Result<()> {
    if env::args().any(|argument| argument == SERVE) {
        return serve();
    }
    let (this, folder) = (env::current_exe()?, tempfile::tempdir()?);
    let config = folder.path().join("ptc.json");
    let servers = json!({ "bench": { "command": this, "args": [SERVE] } });
    fs::write(&config, json!({ "mcpServers": servers, "mode": "both" }).to_string())?;
    let ptc = env::var_os("PTC").unwrap_or(env!("CARGO_BIN_EXE_ptc").into());
    let mut server = Client::start(Command::new(this).arg(SERVE))?;
    let mut gateway = Client::start(Command::new(ptc).args(["serve", "--config"]).arg(config))?;

    for (size, count, calls) in SIZES {
        let last_row = format!("row-{}", count - 1);
        let call = |name: &str| json!({ "name": name, "arguments": { "count": count } });
        let code = format!("return (await tools.mcp__bench__rows({{ count: {count} }})).rows.at(-1).name");
        let program = json!({ "name": "run_code", "arguments": { "code": code } });
        let straight = server.time(&call("rows"), &last_row, calls)?;
        for (route, [median, p99]) in [
            ("straight", straight),
            ("direct_tool", gateway.time(&call("mcp__bench__rows"), &last_row, calls)?),
            ("run_code", gateway.time(&program, &last_row, calls)?),
        ] {
            let added = median - straight[0];
            let line = json!({ "size": size, "rows": count, "route": route, "median_us": median, "p99_us": p99, "added_us": added });
            println!("{line}");
        }
    }
    server.finish()?;
    gateway.finish()
}

struct Client {
    child: Child,
    output: BufReader<ChildStdout>,
    requests: u64,
}

impl Client {
    fn start(command: &mut Command) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::with_capacity(1 << 16, child.stdout.take().expect("piped"));
        let mut client = Self { child, output, requests: 0 };
        let about = json!({ "name": "bench", "version": "1" });
        client.request(
            "initialize",
            &json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about }),
        )?;
        Ok(client)
    }

    fn request(&mut self, method: &str, params: &Value) -> io::Result<String> {
        self.requests += 1;
        let request = json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params });
        self.child.stdin.as_ref().expect("piped").write_all(format!("{request}\n").as_bytes())?;
        let mut reply = String::new();
        self.output.read_line(&mut reply)?;
        Ok(reply)
    }

    /// The median and the 99th percentile, in microseconds, until the reply has been read but not parsed.
    fn time(&mut self, params: &Value, expected: &str, calls: usize) -> io::Result<[i64; 2]> {
        let warm_up = calls / 10 + 1;
        let mut times = Vec::new();
        for _ in 0..warm_up + calls {
            let start = Instant::now();
            let reply = self.request("tools/call", params)?;
            times.push(start.elapsed().as_micros() as i64);
            assert!(reply.contains(expected) && !reply.contains(r#""isError":true"#), "a wrong reply: {reply:.500}");
        }
        let times = &mut times[warm_up..];
        times.sort_unstable();
        Ok([times[calls / 2], times[calls * 99 / 100]])
    }

    fn finish(mut self) -> io::Result<()> {
        self.child.wait().map(drop)
    }
}

/// Answers from prepared text, so that nearly all of the time is the gateway's.
fn serve() -> io::Result<()> {
    let results = SIZES.map(|(_, count, _)| {
        let rows: Vec<Value> = (0..count).map(|id| json!({ "id": id, "name": format!("row-{id}") })).collect();
        let data = json!({ "rows": rows });
        (
            count,
            json!({ "content": [{ "type": "text", "text": data.to_string() }], "structuredContent": data }).to_string(),
        )
    });
    let about = json!({ "name": "bench", "version": "1" });
    let greeting =
        json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": about }).to_string();
    let list = json!({ "tools": [{
        "name": "rows",
        "inputSchema": { "type": "object", "properties": { "count": { "type": "integer" } }, "required": ["count"] },
        "outputSchema": { "type": "object", "properties": { "rows": { "type": "array" } }, "required": ["rows"] },
        "annotations": { "readOnlyHint": true },
    }] })
    .to_string();
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let count = &request["params"]["arguments"]["count"];
        let result = match request["method"].as_str() {
            Some("initialize") => &greeting,
            Some("tools/list") => &list,
            Some("tools/call") => &results.iter().find(|(rows, _)| count == rows).expect("a prepared size").1,
            _ => continue,
        };
        io::stdout()
            .write_all(format!("{{\"jsonrpc\":\"2.0\",\"id\":{},\"result\":{result}}}\n", request["id"]).as_bytes())?;
    }
    Ok(())
}
