//! One server's entry, as the common MCP clients write it.

mod oauth;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{
    clients::{ClientFile, Format, Restrictions, project, with_wildcards},
    error::ConfigError,
    field::Field,
    rules,
    settings::{Config, UnsupportedServer},
    variables::{Lookup, Variables},
};
use crate::{
    sources::mcp::{OLD_TRANSPORT, ServerConfig, Transport},
    text::{clip, fold},
};

// MCP clients use different keys for the same setting. Each list holds the keys for one setting.
const URL: &[&str] = &["httpUrl", "url", "serverUrl"];
const TYPE: &[&str] = &["type", "transport", "transportType"];
const ENV: &[&str] = &["env", "environment"];
const HEADERS: &[&str] = &["headers", "http_headers"];
const ENABLED_TOOLS: &[&str] = &["enabledTools", "enabled_tools", "includeTools"];
const DISABLED_TOOLS: &[&str] = &["disabledTools", "disabled_tools", "excludeTools"];
const OTHER_KEYS: &[&str] = &[
    "command",
    "args",
    "envFile",
    "cwd",
    "disabled",
    "enabled",
    "tools",
    "sandboxEnabled",
    "env_vars",
    "env_http_headers",
    "bearer_token_env_var",
    "oauth",
];

/// Why a server's entry in a configuration file does not become a server to start.
enum Skip {
    /// The server is disabled or excluded, or is the gateway that is reading this file.
    Off,
    /// The entry is valid, but its server cannot be used here. The other servers still start.
    Unusable(ConfigError),
    Fault(ConfigError),
}

impl From<ConfigError> for Skip {
    fn from(error: ConfigError) -> Self {
        Self::Fault(error)
    }
}

pub(super) struct Reader<'a> {
    pub(super) lookup: Lookup<'a>,
    /// Every file of this configuration.
    pub(super) files: &'a [&'a Path],
    pub(super) config: &'a mut Config,
}

impl Reader<'_> {
    /// Adds the server that `entry` describes to the configuration.
    pub(super) fn add(&mut self, name: String, entry: &Field, file: &ClientFile) -> Result<(), ConfigError> {
        match self.read(&name, entry, file) {
            Ok(server) => self.config.servers.push(server),
            Err(Skip::Off) => {}
            Err(Skip::Unusable(reason)) => self.config.unsupported.push(UnsupportedServer { name, reason }),
            Err(Skip::Fault(error)) => return Err(error),
        }
        Ok(())
    }

    fn read(&mut self, name: &str, entry: &Field, file: &ClientFile) -> Result<ServerConfig, Skip> {
        let keys = Keys(entry.settings()?);
        let flag = |key| keys.0.get(key).map(Field::flag).transpose();
        if flag("disabled")? == Some(true) || flag("enabled")? == Some(false) {
            return Err(Skip::Off);
        }
        let Restrictions { is_excluded, mut filter, ask, sandbox } = file.restrictions(name, entry)?;
        if is_excluded {
            return Err(Skip::Off);
        }
        if name.is_empty() || name.contains(char::is_control) {
            return Err(entry.error("a server's name cannot be empty or have a control character").into());
        }
        self.check_other_keys(&keys, file)?;

        let mut variables = Variables::new(self.lookup, file.format);
        let transport = transport(entry, &keys, file, &mut variables)?;
        if self.is_this_gateway(&transport) {
            return Err(Skip::Off);
        }
        let oauth = match &transport {
            // A server with this header takes no login, so a fault in the settings for one must not stop it.
            Transport::Http { headers, .. } if !headers.keys().any(|name| fold(name) == "authorization") => {
                oauth::read(entry, &mut variables, &mut self.config.warnings)?
            }
            _ => None,
        };
        let sandbox = sandbox.filter(|_| matches!(transport, Transport::Stdio { .. }));
        let sandbox =
            sandbox.map(|place| place.error("ptc cannot confine a server as this asks, so it does not start it"));
        if let Some(reason) = sandbox.or(variables.missing) {
            return Err(Skip::Unusable(reason));
        }

        // Under `tools`, Copilot lists the enabled tools, and Codex has a map that `restrictions` reads.
        for list in keys.all(ENABLED_TOOLS).chain(keys.all(&["tools"]).filter(|it| it.entries().is_err())) {
            // Gemini CLI allows a tool to be listed as `name(arguments)`. Only the name is used.
            filter.lists.push(list.texts()?.iter().filter_map(|it| it.split('(').next()).map(with_wildcards).collect());
        }
        for list in keys.all(DISABLED_TOOLS) {
            for tool in list.one_or_more()? {
                self.config.rules.disable(name, tool.text()?.to_owned(), tool.place.clone());
            }
        }
        self.config.rules.ask_about(name, ask)?;
        // A server that a host has set in code is in none of the files.
        let files = self.files.iter().filter(|_| self.files.contains(&&*entry.place.file));
        let files = files.map(|&file| std::path::absolute(file).unwrap_or_else(|_| file.into())).collect();
        Ok(ServerConfig { secrets: variables.secrets, oauth, filter, files, ..ServerConfig::new(name, transport) })
    }

    fn check_other_keys(&mut self, keys: &Keys<'_>, file: &ClientFile) -> Result<(), ConfigError> {
        let known = [URL, TYPE, ENV, HEADERS, ENABLED_TOOLS, DISABLED_TOOLS, OTHER_KEYS].concat();
        for (&key, field) in &keys.0 {
            // Clients disagree on whether `allowedTools` chooses tools or approves them.
            if key == "allowedTools" || (key == "tools" && file.format != Format::Codex && field.entries().is_ok()) {
                self.config.warnings.push(field.error("ignored; use enabledTools or disabledTools").to_string());
            } else if !known.contains(&key) && key != "auth" {
                rules::refuse_misplaced(key, field)?;
                if !file.is_foreign() {
                    field.refuse_misspelling(key, &known)?;
                }
            }
        }
        Ok(())
    }

    /// Whether the server is this gateway itself: its command is `… serve --config <one of the files being read>`.
    fn is_this_gateway(&self, transport: &Transport) -> bool {
        let Transport::Stdio { args, cwd, .. } = transport else { return false };
        let is_ours = |argument: &String| {
            let path = cwd.clone().unwrap_or_default().join(argument.trim_start_matches("--config="));
            path.canonicalize()
                .is_ok_and(|path| self.files.iter().any(|file| file.canonicalize().is_ok_and(|file| file == path)))
        };
        args.iter().any(|argument| argument == "serve") && args.iter().any(is_ours)
    }
}

struct Keys<'a>(IndexMap<&'a str, Field>);

impl Keys<'_> {
    fn all(&self, names: &[&str]) -> impl Iterator<Item = &Field> {
        names.iter().filter_map(|name| self.0.get(*name))
    }

    fn first(&self, names: &[&str]) -> Option<&Field> {
        self.all(names).next()
    }
}

fn transport(
    entry: &Field,
    keys: &Keys<'_>,
    file: &ClientFile,
    variables: &mut Variables<'_>,
) -> Result<Transport, Skip> {
    let wants_url = keys.first(TYPE).map(|kind| match fold(kind.text()?).as_str() {
        "stdio" | "local" => Ok(false),
        "http" | "streamablehttp" | "remote" => Ok(true),
        "sse" => Err(Skip::Unusable(kind.error(OLD_TRANSPORT))),
        name => {
            let message = format!("the transport {:?} is not supported, only stdio and http", clip(name, 40));
            Err(Skip::Unusable(kind.error(message)))
        }
    });
    let problem = match (keys.0.get("command"), keys.first(URL), wants_url.transpose()?) {
        (Some(command), None, None) | (Some(command), _, Some(false)) => {
            return Ok(stdio(command, keys, file.format, variables)?);
        }
        (None, Some(url), None) | (_, Some(url), Some(true)) => return http(url, keys, variables),
        (Some(_), Some(_), None) => "has both a command and a url; remove one",
        (_, _, Some(true)) => "needs a url",
        (_, _, Some(false)) => "needs a command",
        // An entry may lack both command and URL: Zed then gets them from an extension, and opencode from another file.
        (None, None, None) if matches!(file.format, Format::Zed | Format::OpenCode) => {
            return Err(Skip::Unusable(entry.error("has no command or url in this file")));
        }
        (None, None, None) => "needs a command or a url",
    };
    Err(entry.error(problem).into())
}

fn stdio(
    command: &Field,
    keys: &Keys<'_>,
    format: Format,
    variables: &mut Variables<'_>,
) -> Result<Transport, ConfigError> {
    // opencode writes the command and its arguments as one list. Zed once wrote a map of `path`, `args` and `env`.
    let mut words = command.get(&["path"]).unwrap_or_else(|| command.clone()).one_or_more()?;
    for list in command.get(&["args"]).iter().chain(keys.0.get("args")) {
        words.extend(list.items()?);
    }
    let Some((program, args)) =
        words.split_first().filter(|(first, _)| first.text().is_ok_and(|it| !it.trim().is_empty()))
    else {
        return Err(command.error("cannot be empty"));
    };

    keys.all(&["envFile"]).try_for_each(|file| variables.read_env_file(file))?;
    for item in keys.0.get("env_vars").map(Field::items).transpose()?.unwrap_or_default() {
        let name = item.get(&["name"]).unwrap_or(item).text()?.to_owned();
        let value = variables.optional(&name);
        variables.own.extend(value.map(|value| (name, value)));
    }
    let mut env = variables.map(command.get(&["env"]).as_ref().or(keys.first(ENV)))?;
    let is_vs_code = format == Format::VsCode;
    if let Some(added) = env.get_mut("PATH").filter(|_| is_vs_code)
        && let Some(inherited) = variables.own.get("PATH").cloned().or_else(|| variables.optional("PATH"))
    {
        *added = format!("{inherited}:{added}");
    }
    variables.own.extend(env);

    let argument = if is_vs_code { Variables::path } else { Variables::text };
    let cwd = keys.0.get("cwd").map(|cwd| variables.path(cwd)).transpose()?.map(PathBuf::from);
    Ok(Transport::Stdio {
        command: variables.path(program)?,
        args: args.iter().map(|it| argument(variables, it)).collect::<Result<_, _>>()?,
        env: std::mem::take(&mut variables.own),
        cwd: match project(&command.place).filter(|_| is_vs_code) {
            Some(workspace) => Some(cwd.map_or_else(|| workspace.clone(), |cwd| workspace.join(cwd))),
            None => cwd,
        },
    })
}

fn http(field: &Field, keys: &Keys<'_>, variables: &mut Variables<'_>) -> Result<Transport, Skip> {
    keys.all(&["envFile"]).try_for_each(|file| variables.read_env_file(file))?;
    let env = variables.map(keys.first(ENV))?;
    variables.own.extend(env);
    let url = variables.text(field)?;
    if variables.missing.is_none() {
        let parsed = url::Url::parse(&url).map_err(|error| field.error(format!("not a URL: {error}")))?;
        if !matches!(parsed.scheme(), "http" | "https") {
            return Err(Skip::Unusable(field.error("only http and https URLs are supported")));
        }
    }
    let mut headers = variables.map(keys.first(HEADERS))?;
    for (header, variable) in keys.0.get("env_http_headers").map(Field::entries).transpose()?.unwrap_or_default() {
        headers.extend(variables.optional(variable.text()?).map(|value| (header.to_owned(), value)));
    }
    if let Some(variable) = keys.0.get("bearer_token_env_var") {
        let token = variables.required(variable.text()?, &variable.place);
        headers.insert("Authorization".to_owned(), format!("Bearer {token}"));
    }
    Ok(Transport::Http { url, headers })
}
