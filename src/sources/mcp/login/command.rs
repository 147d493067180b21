//! The command that a user must run to log in.

use std::borrow::Cow;

use crate::sources::mcp::config::ServerConfig;

/// `ptc login …` for `server`, whose endpoint is `url`, as it is typed into a shell in any folder.
pub(super) fn login_command(server: &ServerConfig, url: &str, scope: Option<&str>) -> String {
    // The user's shell may have another state folder than this process, which an MCP client may have started.
    let folder = std::env::var("XDG_STATE_HOME").map(|folder| format!("XDG_STATE_HOME={} ", quote(&folder)));
    let mut command = format!("{}ptc login", folder.unwrap_or_default());
    let mut add = |flag: &str, value: &str| command.extend([flag, &quote(value)]);
    let is_like_flag = server.name.starts_with('-');
    if !is_like_flag {
        add(" ", &server.name);
    }
    server.files.iter().for_each(|file| add(" --config ", &file.to_string_lossy()));
    if server.files.is_empty() {
        add(" --url ", url);
    }
    // The scope is the server's text, so it is left out unless no shell and no Markdown gives it a meaning.
    if let Some(scope) = scope.filter(|scope| scope.split(' ').all(is_plain) && scope.len() <= 1000) {
        add(" --scope=", scope);
    }
    if is_like_flag {
        add(" -- ", &server.name);
    }
    command
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./:@+,".contains(&byte))
}

fn quote(word: &str) -> Cow<'_, str> {
    if is_plain(word) { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")).into() }
}
