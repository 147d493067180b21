//! `${…}` in a server's settings, in the spellings of the common MCP clients.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::{
    error::{ConfigError, Place},
    field::Field,
    tree::read_text,
};
use crate::sources::mcp::is_setting;

/// Variables that hold a folder or a user's name. They are not secrets, and redacting them would garble paths.
const NOT_SECRET: [&str; 7] = ["HOME", "LOGNAME", "PATH", "PWD", "SHELL", "TMPDIR", "USER"];

pub(super) type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Substitutes variables in the settings of one server.
pub(super) struct Variables<'a> {
    lookup: Lookup<'a>,
    /// The values that came from the environment.
    pub(super) secrets: Vec<String>,
    /// The first variable that only an editor can fill, such as `${input:token}`.
    pub(super) unsupported: Option<ConfigError>,
}

impl<'a> Variables<'a> {
    pub(super) fn new(lookup: Lookup<'a>) -> Self {
        Self { lookup, secrets: Vec::new(), unsupported: None }
    }

    pub(super) fn text(&mut self, field: &Field) -> Result<String, ConfigError> {
        self.expand(field.text()?, &field.place)
    }

    /// Like [`Self::text`], with a leading `~/` for the home folder.
    pub(super) fn path(&mut self, field: &Field) -> Result<String, ConfigError> {
        match field.text()?.strip_prefix("~/") {
            Some(rest) => self.expand(&format!("${{HOME}}/{rest}"), &field.place),
            None => self.text(field),
        }
    }

    pub(super) fn map(&mut self, field: &Field) -> Result<BTreeMap<String, String>, ConfigError> {
        field.entries()?.into_iter().map(|(key, value)| Ok((key.to_owned(), self.text(&value)?))).collect()
    }

    /// The `NAME=value` lines of the file that `field` names.
    pub(super) fn env_file(&mut self, field: &Field) -> Result<BTreeMap<String, String>, ConfigError> {
        let file = Place::file(Path::new(&self.path(field)?));
        if self.unsupported.is_some() {
            return Ok(BTreeMap::new());
        }
        let text = read_text(&file).map_err(|error| field.error(error))?;
        let mut variables = BTreeMap::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if !line.is_empty() && !line.starts_with('#') {
                let malformed = || file.at(number).error("expected NAME=value on one line");
                let (name, value) = assignment(line).ok_or_else(malformed)?;
                variables.insert(name.to_owned(), value.to_owned());
            }
        }
        Ok(variables)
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

    /// `None` if the text is not a supported variable, such as a shell's `${1%.txt}`.
    fn resolve(&mut self, reference: &str, place: &Place) -> Result<Option<String>, ConfigError> {
        let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, rest)| (name, Some(rest)));
        let name = match name {
            "userHome" => "HOME",
            "pathSeparator" | "/" => return Ok(Some(std::path::MAIN_SEPARATOR.into())),
            "workspaceFolder" | "workspaceRoot" => return Ok(Some(workspace(place)?.to_string_lossy().into())),
            "workspaceFolderBasename" => {
                return Ok(Some(workspace(place)?.file_name().unwrap_or_default().to_string_lossy().into()));
            }
            _ => name.strip_prefix("env:").unwrap_or(name),
        };
        if ["input:", "config:", "command:", "workspaceFolder:"].iter().any(|kind| name.starts_with(kind)) {
            let message = format!("only an editor can fill ${{{name}}}; use an environment variable, as ${{NAME}}");
            self.unsupported.get_or_insert_with(|| place.error(message));
        }
        if !is_name(name) {
            return Ok(None);
        }
        match ((self.lookup)(name).filter(|value| !value.is_empty() || default.is_none()), default) {
            (Some(value), _) => {
                let is_secret = !value.is_empty() && !NOT_SECRET.contains(&name) && !is_setting(name, &value);
                self.secrets.extend(is_secret.then(|| value.clone()));
                Ok(Some(value))
            }
            (None, Some(default)) => self.expand(default, place).map(Some),
            (None, None) => Err(place.error(format!("the environment variable {name} is not set"))),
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

fn is_name(name: &str) -> bool {
    crate::text::is_identifier(name) && !name.contains('$')
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let value = match value.trim_start().split_at_checked(1) {
        Some((quote @ ("\"" | "'"), rest)) => {
            let (value, after) = rest.split_once(quote)?;
            (after.is_empty() || after.trim_start().starts_with('#')).then_some(value)?
        }
        _ => value.split_once(" #").map_or(value, |(value, _)| value).trim(),
    };
    is_name(name.trim()).then_some((name.trim(), value))
}

/// Where a server without a `cwd` starts, if not in the current folder: VS Code starts it in the workspace.
pub(super) fn default_cwd(place: &Place) -> Result<Option<PathBuf>, ConfigError> {
    let file = std::path::absolute(&place.file).map_err(|error| place.error(error))?;
    file.parent().filter(|folder| folder.ends_with(".vscode")).map(|_| workspace(place)).transpose()
}

/// The folder that holds the file's `.vscode` or `.cursor`, or else the current one.
fn workspace(place: &Place) -> Result<PathBuf, ConfigError> {
    let file = std::path::absolute(&place.file).map_err(|error| place.error(error))?;
    let settings = file.parent().filter(|folder| folder.ends_with(".vscode") || folder.ends_with(".cursor"));
    // `~/.cursor` holds the settings for every workspace, and must not make the home folder one.
    match settings.and_then(Path::parent).filter(|&folder| Some(folder) != std::env::home_dir().as_deref()) {
        Some(folder) => Ok(folder.to_owned()),
        None => std::env::current_dir().map_err(|error| place.error(error)),
    }
}
