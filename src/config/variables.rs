//! Variables in a server's settings, in the spellings of the common MCP clients.

use std::{collections::BTreeMap, path::Path, sync::LazyLock};

use dotenv_ng_core::{EnvLoader, EnvSequence};
use regex::Regex;

use super::{
    clients::{Format, project},
    error::{ConfigError, Place},
    field::Field,
    tree::read_text,
};
use crate::sources::mcp::is_setting;

/// These variables hold paths and the user's name. Redacting them would only garble messages.
const NOT_SECRET: [&str; 7] = ["HOME", "LOGNAME", "PATH", "PWD", "SHELL", "TMPDIR", "USER"];

pub(super) type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Substitutes variables in the settings of one server.
pub(super) struct Variables<'a> {
    lookup: Lookup<'a>,
    format: Format,
    /// The server's own environment, in which `${NAME}` is looked up first.
    pub(super) own: BTreeMap<String, String>,
    /// The substituted values that may be secrets.
    pub(super) secrets: Vec<String>,
    /// The error for the first value that is not available, such as an unset variable. If set, the server is left out.
    pub(super) missing: Option<ConfigError>,
}

impl<'a> Variables<'a> {
    pub(super) fn new(lookup: Lookup<'a>, format: Format) -> Self {
        Self { lookup, format, own: BTreeMap::new(), secrets: Vec::new(), missing: None }
    }

    pub(super) fn text(&mut self, field: &Field) -> Result<String, ConfigError> {
        static BARE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$([A-Za-z_][A-Za-z0-9_]*)").expect("a valid pattern"));
        static OPENCODE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\{(env|file):([^}]+)\}").expect("a valid pattern"));
        let (text, place) = (field.text()?, &field.place);
        match self.format {
            Format::Common | Format::VsCode => self.expand(text, place),
            // Gemini CLI also replaces `$NAME`, and leaves it as it is if the variable is not set.
            Format::Gemini => {
                let braced = |found: &regex::Captures<'_>| match (self.lookup)(&found[1]) {
                    Some(_) => format!("${{env:{}}}", &found[1]),
                    None => found[0].to_owned(),
                };
                self.expand(&BARE.replace_all(text, braced), place)
            }
            Format::OpenCode => {
                let value = |found: &regex::Captures<'_>| match &found[1] {
                    "env" => self.required(&found[2], place),
                    _ => self.file_contents(&found[2], place),
                };
                Ok(OPENCODE.replace_all(text, value).into_owned())
            }
            Format::Codex | Format::Zed => Ok(text.to_owned()),
        }
    }

    /// Substitutes variables as [`Self::text`] does, and replaces a leading `~` with the home folder.
    pub(super) fn path(&mut self, field: &Field) -> Result<String, ConfigError> {
        let text = self.text(field)?;
        Ok(if field.text()?.starts_with('~') { self.in_home(&text, &field.place) } else { text })
    }

    pub(super) fn map(&mut self, field: Option<&Field>) -> Result<BTreeMap<String, String>, ConfigError> {
        let entries = field.map(Field::entries).transpose()?.unwrap_or_default();
        entries.into_iter().map(|(key, value)| Ok((key.to_owned(), self.text(&value)?))).collect()
    }

    /// Adds the variables of the `.env` file that `field` names to the server's environment.
    pub(super) fn read_env_file(&mut self, field: &Field) -> Result<(), ConfigError> {
        let file = Place::file(Path::new(&self.path(field)?));
        let parse = |text: String| {
            EnvLoader::with_reader(text.as_bytes()).sequence(EnvSequence::InputOnly).load().map_err(|error| match error
            {
                // The error's own text quotes the line, which may hold a secret.
                dotenv_ng_core::Error::Parse(error, _) => file.at(error.line()).error(error.kind()),
                error => file.error(error),
            })
        };
        match read_text(&file).and_then(parse) {
            Ok(variables) => self.own.extend(variables),
            Err(error) => _ = self.missing.get_or_insert(field.error(error)),
        }
        Ok(())
    }

    /// The host's environment variable `name`, if it is set.
    pub(super) fn optional(&mut self, name: &str) -> Option<String> {
        (self.lookup)(name).inspect(|value| self.remember(name, value))
    }

    /// The host's environment variable `name`. If it is unset, the error is recorded so that the server is left out.
    pub(super) fn required(&mut self, name: &str, place: &Place) -> String {
        self.optional(name).unwrap_or_else(|| {
            self.missing.get_or_insert_with(|| place.error(format!("the environment variable {name} is not set")));
            String::new()
        })
    }

    fn remember(&mut self, name: &str, value: &str) {
        if !value.is_empty() && !NOT_SECRET.contains(&name) && !is_setting(name, value) {
            self.secrets.push(value.to_owned());
        }
    }

    fn in_home(&mut self, path: &str, place: &Place) -> String {
        match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => self.required("HOME", place) + rest,
            None => path.to_owned(),
        }
    }

    /// The trimmed text of the file at `path`, which is relative to the configuration file's folder.
    fn file_contents(&mut self, path: &str, place: &Place) -> String {
        let text = read_text(&Place::file(&place.file.with_file_name("").join(self.in_home(path, place))));
        let text = text.map_err(|error| _ = self.missing.get_or_insert(place.error(error))).unwrap_or_default();
        self.remember("secret", text.trim());
        text.trim().to_owned()
    }

    fn expand(&mut self, mut text: &str, place: &Place) -> Result<String, ConfigError> {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once("${") {
            expanded.push_str(before);
            text = after;
            if before.ends_with('$') {
                expanded.push('{');
                continue;
            }
            let Some((reference, rest)) = split_at_closing_brace(after) else {
                return Err(place.error("a ${ has no closing }; write $${ for the characters themselves"));
            };
            match self.resolve(reference, place)? {
                Some(value) => expanded.push_str(&value),
                None => expanded.extend(["${", reference, "}"]),
            }
            text = rest;
        }
        Ok(expanded + text)
    }

    /// The value of `${reference}`, or `None` if that is not a variable to substitute, such as a shell's `${1%.txt}`.
    fn resolve(&mut self, reference: &str, place: &Place) -> Result<Option<String>, ConfigError> {
        let workspace = || project(place).map_or_else(std::env::current_dir, Ok).map_err(|error| place.error(error));
        let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, rest)| (name, Some(rest)));
        let own = self.own.get(name).cloned();
        let name = match name {
            "userHome" => "HOME",
            "pathSeparator" | "/" => return Ok(Some(std::path::MAIN_SEPARATOR.into())),
            "workspaceFolder" | "workspaceRoot" => return Ok(Some(workspace()?.to_string_lossy().into())),
            "workspaceFolderBasename" => {
                return Ok(Some(workspace()?.file_name().unwrap_or_default().to_string_lossy().into()));
            }
            _ => name.strip_prefix("env:").unwrap_or(name),
        };
        if ["input:", "config:", "command:", "workspaceFolder:"].iter().any(|kind| name.starts_with(kind)) {
            let message = format!("only an editor can fill ${{{name}}}; use an environment variable, as ${{NAME}}");
            self.missing.get_or_insert_with(|| place.error(message));
        }
        if !crate::text::is_identifier(name) || name.contains('$') {
            return Ok(None);
        }
        let value = own.inspect(|value| self.remember(name, value)).or_else(|| self.optional(name));
        match (value.filter(|value| !value.is_empty() || default.is_none()), default) {
            (Some(value), _) => Ok(Some(value)),
            (None, Some(default)) => self.expand(default, place).map(Some),
            (None, None) => Ok(Some(self.required(name, place))),
        }
    }
}

/// Finds the brace that closes a variable, allowing a few levels of `${A:-${B}}`.
fn split_at_closing_brace(text: &str) -> Option<(&str, &str)> {
    const MAX_DEPTH: usize = 8;
    let mut depth = 0;
    for (at, brace) in text.match_indices(['{', '}']) {
        match (brace, depth) {
            ("}", 0) => return Some((&text[..at], &text[at + 1..])),
            ("}", _) => depth -= 1,
            (_, MAX_DEPTH) => break,
            _ => depth += 1,
        }
    }
    None
}
