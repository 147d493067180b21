//! What `ptc serve` adds to a call: the same call made straight to a server, to a direct tool of the gateway, and from
//! a program, over stdio and over HTTP. Prints a JSON line for each. This executable is also the server.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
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
    let serve = || {
        let mut command = Command::new(&ptc);
        command.args(["serve", "--config"]).arg(&config).env("XDG_STATE_HOME", folder.path());
        command
    };
    let mut stdio = Client::start(&mut serve())?;
    let mut http = HttpClient::start(serve().args(["--http", "0"]))?;

    for (size, count, calls) in SIZES {
        let last_row = format!("row-{}", count - 1);
        let call = |name: &str| json!({ "name": name, "arguments": { "count": count } });
        let code = format!("return (await tools.mcp__bench__rows({{ count: {count} }})).rows.at(-1).name");
        let program = json!({ "name": "run_code", "arguments": { "code": code } });
        let straight = server.time(&call("rows"), &last_row, calls)?;
        for (route, [median, p99]) in [
            ("straight", straight),
            ("direct_tool", stdio.time(&call("mcp__bench__rows"), &last_row, calls)?),
            ("run_code", stdio.time(&program, &last_row, calls)?),
            ("http_direct_tool", http.time(&call("mcp__bench__rows"), &last_row, calls)?),
            ("http_run_code", http.time(&program, &last_row, calls)?),
        ] {
            let added = median - straight[0];
            let line = json!({ "size": size, "rows": count, "route": route, "median_us": median, "p99_us": p99, "added_us": added });
            println!("{line}");
        }
    }
    server.finish()?;
    stdio.finish()
}

trait Requester {
    fn exchange(&mut self, request: &str) -> io::Result<String>;

    fn request(&mut self, id: usize, method: &str, params: &Value) -> io::Result<String> {
        self.exchange(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string())
    }

    fn greet(&mut self) -> io::Result<()> {
        let about = json!({ "name": "bench", "version": "1" });
        let greeting = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about });
        self.request(0, "initialize", &greeting).map(drop)
    }

    /// The median and the 99th percentile, in microseconds, until the reply has been read but not parsed.
    fn time(&mut self, params: &Value, expected: &str, calls: usize) -> io::Result<[i64; 2]> {
        let warm_up = calls / 10 + 1;
        let mut times = Vec::new();
        for id in 1..=warm_up + calls {
            let start = Instant::now();
            let reply = self.request(id, "tools/call", params)?;
            times.push(start.elapsed().as_micros() as i64);
            assert!(reply.contains(expected) && !reply.contains(r#""isError":true"#), "a wrong reply: {reply:.500}");
        }
        let times = &mut times[warm_up..];
        times.sort_unstable();
        Ok([times[calls / 2], times[calls * 99 / 100]])
    }
}

struct Client {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Client {
    fn start(command: &mut Command) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::with_capacity(1 << 16, child.stdout.take().expect("piped"));
        let mut client = Self { child, output };
        client.greet().map(|()| client)
    }

    fn finish(mut self) -> io::Result<()> {
        self.child.wait().map(drop)
    }
}

impl Requester for Client {
    fn exchange(&mut self, request: &str) -> io::Result<String> {
        self.child.stdin.as_ref().expect("piped").write_all(format!("{request}\n").as_bytes())?;
        read_line(&mut self.output)
    }
}

/// One session on one connection. It is written out here so that, as on stdio, the client adds next to nothing.
struct HttpClient {
    child: Child,
    address: String,
    stream: Option<(BufReader<TcpStream>, Instant)>,
    session_header: String,
}

impl HttpClient {
    fn start(command: &mut Command) -> io::Result<Self> {
        let mut child = command.stderr(Stdio::piped()).spawn()?;
        let note = read_line(&mut BufReader::new(child.stderr.as_mut().expect("piped")))?;
        let address = note.split('/').nth(2).ok_or_else(|| io::Error::other(note.clone()))?.to_owned();
        let mut client = Self { child, address, stream: None, session_header: String::new() };
        client.greet().map(|()| client)
    }
}

impl Requester for HttpClient {
    fn exchange(&mut self, request: &str) -> io::Result<String> {
        // The gateway closes a connection that has been idle while another route was timed.
        let mut stream = match self.stream.take() {
            Some((stream, used)) if used.elapsed().as_secs() < 10 => stream,
            _ => BufReader::with_capacity(1 << 16, TcpStream::connect(&self.address)?),
        };
        let message = format!(
            "POST /mcp HTTP/1.1\r\nhost: localhost\r\naccept: application/json, text/event-stream\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n{}\r\n{request}",
            request.len(),
            self.session_header
        );
        stream.get_mut().write_all(message.as_bytes())?;
        loop {
            let header = read_line(&mut stream)?;
            if header.trim().is_empty() {
                break;
            }
            if header.starts_with("mcp-session-id:") {
                self.session_header = header;
            }
        }
        let mut body = Vec::new();
        loop {
            let size = u64::from_str_radix(read_line(&mut stream)?.trim(), 16).map_err(io::Error::other)?;
            (&mut stream).take(size).read_to_end(&mut body)?;
            read_line(&mut stream)?;
            if size == 0 {
                self.stream = Some((stream, Instant::now()));
                return String::from_utf8(body).map_err(io::Error::other);
            }
        }
    }
}

impl Drop for HttpClient {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn read_line(input: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    input.read_line(&mut line).map(|_| line)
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
