//! One entry of `mcpServers`, as the common MCP clients write it.

use std::{collections::BTreeMap, path::Path};

use indexmap::IndexMap;

use super::{
    error::{ConfigError, Place},
    field::Field,
    rules,
    variables::{Lookup, Variables, default_cwd},
};
use crate::{
    sources::mcp::{ServerConfig, Transport},
    text::{clip, fold},
};

const KEYS: [&str; 14] = [
    "command",
    "args",
    "env",
    "envFile",
    "cwd",
    "url",
    "serverUrl",
    "headers",
    "type",
    "transport",
    "transportType",
    "disabled",
    "enabled",
    "disabledTools",
];
/// Other clients' ways to choose a server's tools, which get a warning because they have no effect here.
const FOREIGN_FILTERS: [&str; 5] = ["tools", "enabledTools", "includeTools", "excludeTools", "allowedTools"];

type Keys<'a> = IndexMap<&'a str, Field>;

/// The outcome of reading one entry.
pub(super) enum Entry {
    Server {
        server: ServerConfig,
        disabled_tools: Vec<(String, Place)>,
    },
    /// The entry is disabled, or it starts the gateway that is reading this file.
    Off,
    /// The file's own client supports the entry, but this crate does not.
    Unsupported(ConfigError),
}

pub(super) struct Reader<'a> {
    pub(super) lookup: Lookup<'a>,
    /// Every file of this configuration.
    pub(super) files: &'a [&'a Path],
    pub(super) warnings: &'a mut Vec<String>,
}

impl Reader<'_> {
    pub(super) fn entry(&mut self, name: &str, field: &Field) -> Result<Entry, ConfigError> {
        let keys = field.settings()?;
        let flag = |key| keys.get(key).map(Field::flag).transpose();
        if flag("disabled")? == Some(true) || flag("enabled")? == Some(false) {
            return Ok(Entry::Off);
        }
        if name.is_empty() || name.contains(char::is_control) {
            return Err(field.error("a server's name cannot be empty or have a control character"));
        }
        self.check_other_keys(&keys)?;

        let kind = ["type", "transport", "transportType"].into_iter().find_map(|key| keys.get(key));
        let wants_url = match kind.map(|kind| Ok((kind, fold(kind.text()?)))).transpose()? {
            None => None,
            Some((_, name)) if name == "stdio" => Some(false),
            Some((_, name)) if name == "http" || name == "streamablehttp" => Some(true),
            Some((kind, name)) => {
                let message = format!("the transport {:?} is not supported, only stdio and http", clip(&name, 40));
                return Ok(Entry::Unsupported(kind.error(message)));
            }
        };

        let mut variables = Variables::new(self.lookup);
        let transport = match (keys.get("command"), keys.get("url").or(keys.get("serverUrl")), wants_url) {
            (Some(command), None, None) | (Some(command), _, Some(false)) => stdio(command, &keys, &mut variables)?,
            (None, Some(url), None) | (_, Some(url), Some(true)) => match http(url, &keys, &mut variables)? {
                Some(transport) => transport,
                None => return Ok(Entry::Unsupported(url.error("only http and https URLs are supported"))),
            },
            (Some(_), Some(_), None) => return Err(field.error("has both a command and a url; remove one")),
            (_, _, Some(true)) => return Err(field.error("needs a url")),
            (_, _, Some(false)) => return Err(field.error("needs a command")),
            (None, None, None) => return Err(field.error("needs a command or a url")),
        };
        if self.is_this_gateway(&transport) {
            return Ok(Entry::Off);
        }
        if let Some(reason) = variables.unsupported {
            return Ok(Entry::Unsupported(reason));
        }

        let disabled = keys.get("disabledTools").map(Field::one_or_more).transpose()?.unwrap_or_default();
        let disabled_tools =
            disabled.iter().map(|tool| Ok((tool.text()?.to_owned(), tool.place.clone()))).collect::<Result<_, _>>()?;
        let mut server = ServerConfig::new(name, transport);
        server.secrets = variables.secrets;
        Ok(Entry::Server { server, disabled_tools })
    }

    fn check_other_keys(&mut self, keys: &Keys<'_>) -> Result<(), ConfigError> {
        for (key, field) in keys.iter().filter(|(key, _)| !KEYS.contains(key)) {
            if FOREIGN_FILTERS.contains(key) {
                self.warnings.push(field.error("ignored; use tools.only or tools.hide at the top level").to_string());
                continue;
            }
            rules::refuse_misplaced(key, field)?;
            field.refuse_misspelling(key, &KEYS)?;
        }
        Ok(())
    }

    /// Whether the command is `… serve --config <one of our files>`.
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

fn stdio(command: &Field, keys: &Keys<'_>, variables: &mut Variables<'_>) -> Result<Transport, ConfigError> {
    if command.text()?.trim().is_empty() {
        return Err(command.error("cannot be empty"));
    }
    let args = keys.get("args").map(Field::items).transpose()?.unwrap_or_default();
    let mut env = keys.get("envFile").map(|file| variables.env_file(file)).transpose()?.unwrap_or_default();
    env.extend(optional_map(keys.get("env"), variables)?);
    Ok(Transport::Stdio {
        command: variables.path(command)?,
        args: args.iter().map(|argument| variables.text(argument)).collect::<Result<_, _>>()?,
        env,
        cwd: match keys.get("cwd") {
            Some(cwd) => Some(variables.path(cwd)?.into()),
            None => default_cwd(&command.place)?,
        },
    })
}

/// `None` for a URL of another scheme.
fn http(field: &Field, keys: &Keys<'_>, variables: &mut Variables<'_>) -> Result<Option<Transport>, ConfigError> {
    let url = variables.text(field)?;
    if variables.unsupported.is_none() {
        let parsed = url::Url::parse(&url).map_err(|error| field.error(format!("not a URL: {error}")))?;
        if !matches!(parsed.scheme(), "http" | "https") {
            return Ok(None);
        }
    }
    Ok(Some(Transport::Http { url, headers: optional_map(keys.get("headers"), variables)? }))
}

fn optional_map(field: Option<&Field>, variables: &mut Variables<'_>) -> Result<BTreeMap<String, String>, ConfigError> {
    field.map_or(Ok(BTreeMap::new()), |field| variables.map(field))
}
