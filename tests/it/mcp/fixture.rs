//! A runtime in front of `server.sh`, or of any other servers.

use std::{collections::BTreeMap, fs, path::PathBuf};

use ptc_host::{
    CallResult, CancellationToken, Mode, Registry, Runtime, ToolCall,
    mcp::{ServerConfig, ServerState, Transport, UpstreamOptions, Upstreams},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::eventually;

pub(super) struct Script(TempDir);

impl Script {
    pub(super) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(super) fn server(&self, name: &str, env: &[(&str, &str)]) -> ServerConfig {
        let log = self.path("log");
        shell(name, include_str!("server.sh"), &[&[("LOG", log.to_str().unwrap()), ("NAME", name)], env].concat())
    }

    /// One server, named `t`, once it is ready.
    pub(super) async fn host(&self) -> Host {
        Host::settled(vec![self.server("t", &[])]).await
    }

    /// Sets what `say` and `typed` print.
    pub(super) fn will_print(&self, text: impl AsRef<[u8]>) {
        fs::write(self.path("log.reply"), [text.as_ref(), b"\n"].concat()).unwrap();
    }

    pub(super) fn will_reply(&self, result: Value) {
        self.will_print(format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{result}}}"#));
    }

    pub(super) fn log(&self) -> Vec<String> {
        fs::read_to_string(self.path("log")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub(super) async fn logged(&self, event: &str) {
        eventually(event, || self.log().iter().any(|line| line == event)).await;
    }
}

pub(super) fn shell(name: &str, script: &str, env: &[(&str, &str)]) -> ServerConfig {
    let args = vec!["-c".to_owned(), script.to_owned()];
    ServerConfig::new(name, Transport::Stdio { command: "sh".to_owned(), args, env: strings(env), cwd: None })
}

pub(super) fn remote(name: &str, url: &str, headers: &[(&str, &str)]) -> ServerConfig {
    ServerConfig::new(name, Transport::Http { url: url.to_owned(), headers: strings(headers) })
}

fn strings(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

pub(super) struct Host {
    pub(super) runtime: Runtime,
    pub(super) upstreams: Upstreams,
}

impl Host {
    pub(super) fn start(servers: Vec<ServerConfig>, options: UpstreamOptions) -> Self {
        let tools = Registry::new();
        tools.set_mode(Mode::Both);
        let upstreams = Upstreams::start(servers, &tools, options);
        Self { runtime: Runtime::builder().tools(tools).build().unwrap(), upstreams }
    }

    pub(super) async fn settled(servers: Vec<ServerConfig>) -> Self {
        let host = Self::start(servers, UpstreamOptions::default());
        host.upstreams.settled().await;
        host
    }

    /// Calls a tool of the server `t`, from a new session.
    pub(super) async fn call(&self, tool: &str, arguments: Value) -> CallResult {
        self.execute(ToolCall::new("1", format!("mcp__t__{tool}"), arguments), CancellationToken::new()).await
    }

    pub(super) async fn execute(&self, call: ToolCall, cancel: CancellationToken) -> CallResult {
        self.runtime.session().execute([call], cancel).await.remove(0)
    }

    pub(super) async fn text(&self, tool: &str) -> String {
        self.call(tool, json!({})).await.text()
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.runtime.tools().catalog().tools().iter().map(|tool| tool.name().to_owned()).collect()
    }

    pub(super) fn state(&self, index: usize) -> ServerState {
        self.upstreams.status().remove(index).state
    }
}

#[track_caller]
pub(super) fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
