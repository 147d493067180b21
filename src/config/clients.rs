//! What is particular to each MCP client's file: how to recognise it, where its servers are, and what it excludes.

use std::path::{Path, PathBuf};

use super::{
    error::{ConfigError, Place},
    field::Field,
};
use crate::sources::mcp::ToolFilter;

/// The client that a file was written for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    /// This crate's own format, which Claude and Cursor use too.
    Common,
    VsCode,
    Codex,
    Gemini,
    OpenCode,
    Zed,
}

/// One configuration file.
#[derive(Clone)]
pub(super) struct ClientFile {
    pub(super) format: Format,
    root: Field,
}

/// The limits that a client's file puts on one server.
#[derive(Default)]
pub(super) struct Restrictions {
    pub(super) is_excluded: bool,
    pub(super) filter: ToolFilter,
    /// Globs for the tools that need approval. They match tool names without the `mcp__<server>__` prefix.
    pub(super) ask: Vec<(String, Place)>,
    /// The setting that puts local servers in a sandbox, which this crate cannot do.
    pub(super) sandbox: Option<Place>,
}

impl ClientFile {
    pub(super) fn new(root: Field) -> Self {
        let has = |path: &[&str]| root.get(path).is_some();
        let any_entry =
            |servers, holds: &dyn Fn(&Field) -> bool| root.children(&[servers]).iter().any(|(_, it)| holds(it));
        let has_text =
            |field: &Field, key, test: fn(&str) -> bool| field.get(&[key]).is_some_and(|it| it.text().is_ok_and(test));
        let is_at = |path: &str| std::path::absolute(&root.place.file).is_ok_and(|file| file.ends_with(path));
        let format = if is_at(".codex/config.toml")
            || (has(&["mcp_servers"]) && root.place.file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")))
        {
            Format::Codex
        } else if has(&["context_servers"]) {
            Format::Zed
        } else if has_text(&root, "$schema", |url| url.contains("opencode"))
            || any_entry("mcp", &|entry| has_text(entry, "type", |kind| matches!(kind, "local" | "remote")))
        {
            Format::OpenCode
        } else if is_at(".gemini/settings.json")
            || GEMINI_KEYS.iter().any(|path| has(path))
            || any_entry("mcpServers", &|entry| ["httpUrl", "trust"].iter().any(|key| entry.get(&[key]).is_some()))
        {
            Format::Gemini
        } else if folder_of(&root.place).is_some_and(|it| it.ends_with(".vscode"))
            || is_at("User/mcp.json")
            || has(&["mcp", "servers"])
            || has(&["inputs"])
        {
            Format::VsCode
        } else {
            Format::Common
        };
        Self { format, root }
    }

    /// Whether the file is mostly another program's settings, so that unknown keys are not misspellings of ours.
    pub(super) fn is_foreign(&self) -> bool {
        !matches!(self.format, Format::Common | Format::VsCode)
    }

    /// The file's map of servers, if the client keeps it under a key other than `mcpServers` or `servers`.
    pub(super) fn servers(&self) -> Option<Field> {
        self.root.get(match self.format {
            Format::Codex => &["mcp_servers"],
            Format::Zed => &["context_servers"],
            Format::OpenCode => &["mcp"],
            _ => &["mcp", "servers"],
        })
    }

    /// The restrictions on the server `name`, apart from its entry's lists of enabled and disabled tools.
    pub(super) fn restrictions(&self, name: &str, entry: &Field) -> Result<Restrictions, ConfigError> {
        let is_on = |field: &Field| field.flag().unwrap_or(true);
        let mut found = Restrictions {
            sandbox: entry.get(&["sandboxEnabled"]).filter(is_on).map(|it| it.place),
            ..Restrictions::default()
        };
        match self.format {
            Format::Common | Format::VsCode => {}
            Format::Codex => codex(entry, &mut found)?,
            Format::Gemini => {
                let sandbox = self.root.get(&["tools", "sandbox"]).or(self.root.get(&["sandbox"]));
                found.sandbox = sandbox.filter(is_on).map(|it| it.place).or(found.sandbox);
                gemini(&self.root, name, &mut found)?;
            }
            Format::OpenCode => opencode(&self.root, name, &mut found)?,
            Format::Zed => zed(&self.root, name, &mut found)?,
        }
        Ok(found)
    }
}

/// Keys that only Gemini CLI's settings have.
const GEMINI_KEYS: [&[&str]; 7] = [
    &["mcp", "allowed"],
    &["mcp", "excluded"],
    &["allowMCPServers"],
    &["excludeMCPServers"],
    &["excludeTools"],
    &["security", "auth"],
    &["selectedAuthType"],
];

fn codex(entry: &Field, found: &mut Restrictions) -> Result<(), ConfigError> {
    let modes = entry.children(&["tools"]).into_iter().map(|(tool, it)| (literal(&tool), it.get(&["approval_mode"])));
    for (glob, mode) in [("*".to_owned(), entry.get(&["default_tools_approval_mode"]))].into_iter().chain(modes) {
        if let Some(mode) = mode
            && !matches!(mode.text()?, "auto" | "approve")
        {
            found.ask.push((glob, mode.place));
        }
    }
    let environment = entry.get(&["experimental_environment"]).or(entry.get(&["environment_id"]));
    found.sandbox = environment
        .filter(|it| it.text().is_ok_and(|name| name != "local"))
        .map(|it| it.place)
        .or(found.sandbox.take());
    Ok(())
}

fn gemini(root: &Field, server: &str, found: &mut Restrictions) -> Result<(), ConfigError> {
    let list = |path: &[&str], old_key| root.get(path).or(root.get(&[old_key])).map_or(Ok(Vec::new()), |it| it.texts());
    let (allowed, excluded) =
        (list(&["mcp", "allowed"], "allowMCPServers")?, list(&["mcp", "excluded"], "excludeMCPServers")?);
    let server_is_in = |list: &[String]| list.iter().any(|name| name.eq_ignore_ascii_case(server));
    found.is_excluded = server_is_in(&excluded) || (!allowed.is_empty() && !server_is_in(&allowed));
    for name in list(&["tools", "exclude"], "excludeTools")? {
        let mut prefixes = [format!("{server}__"), format!("mcp_{server}_")].into_iter();
        let tool = prefixes.find_map(|prefix| name.strip_prefix(&prefix)).unwrap_or(&name);
        found.filter.rules.push((with_wildcards(tool), false));
    }
    Ok(())
}

/// Reads opencode's `tools` and `permission` rules. They name a tool `<server>_<tool>`, and the last match wins.
fn opencode(root: &Field, server: &str, found: &mut Restrictions) -> Result<(), ConfigError> {
    let prefix = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_") + "_";
    let for_all = root.get(&["permission"]).filter(|it| it.text().is_ok()).map(|it| ("*".to_owned(), it));
    for (pattern, rule) in root.children(&["tools"]).into_iter().chain(for_all).chain(root.children(&["permission"])) {
        // opencode writes `_` for each character of a tool's name that model APIs refuse.
        for glob in remainders(&pattern, &prefix).map(|rest| with_wildcards(rest).replace('_', "[!a-zA-Z0-9-]")) {
            let action = rule.get(&["*"]).unwrap_or_else(|| rule.clone());
            let action = action.text().unwrap_or("allow");
            found.filter.rules.push((glob.clone(), !matches!(action, "false" | "deny")));
            found.ask.retain(|(earlier, _)| glob != "*" && glob != *earlier);
            found.ask.extend((action == "ask").then(|| (glob, rule.place.clone())));
        }
    }
    Ok(())
}

/// The suffixes of the glob `pattern` that can be left after it has matched `prefix`. For the pattern `git_log*` and
/// the prefix `git_`, that is `log*`.
fn remainders<'a>(pattern: &'a str, prefix: &str) -> impl Iterator<Item = &'a str> {
    let mut rests = std::collections::BTreeSet::from([pattern]);
    for letter in prefix.chars() {
        // A leading `*` either matches this letter and stays in the pattern, or matches nothing and is dropped.
        let step = |rest: &'a str| {
            [rest.starts_with('*').then_some(rest), rest.trim_start_matches('*').strip_prefix([letter, '?'])]
        };
        rests = rests.into_iter().flat_map(step).flatten().collect();
    }
    rests.into_iter().filter(|rest| !rest.is_empty())
}

fn zed(root: &Field, server: &str, found: &mut Restrictions) -> Result<(), ConfigError> {
    let profile = root.get(&["agent", "default_profile"]);
    let profile = profile.as_ref().map_or(Ok("write"), Field::text)?;
    // Of Zed's built-in profiles, only `write` enables the tools of servers.
    let enables_all = root.get(&["agent", "profiles", profile, "enable_all_context_servers"]);
    found.filter.rules.push(("*".to_owned(), enables_all.map_or(Ok(profile == "write"), |it| it.flag())?));
    for (tool, enabled) in root.children(&["agent", "profiles", profile, "context_servers", server, "tools"]) {
        found.filter.rules.push((literal(&tool), enabled.flag()?));
    }
    for (name, permission) in root.children(&["agent", "tool_permissions", "tools"]) {
        let Some((tool, action)) = name.strip_prefix(&format!("mcp:{server}:")).zip(permission.get(&["default"]))
        else {
            continue;
        };
        match action.text()? {
            "deny" => found.filter.rules.push((literal(tool), false)),
            "confirm" => found.ask.push((literal(tool), action.place)),
            _ => {}
        }
    }
    Ok(())
}

/// The glob that matches only `name`.
pub(super) fn literal(name: &str) -> String {
    globset::escape(&name.replace('\\', "\\\\"))
}

/// The glob for a pattern in which only `*` and `?` are special.
pub(super) fn with_wildcards(pattern: &str) -> String {
    let mut glob = literal(pattern).replace("[*]", "*").replace("[?]", "?");
    while glob.contains("**") {
        glob = glob.replace("**", "*");
    }
    glob
}

fn folder_of(place: &Place) -> Option<PathBuf> {
    Some(std::path::absolute(&place.file).ok()?.parent()?.to_owned())
}

/// The project that holds the file's `.vscode` or `.cursor` folder.
pub(super) fn project(place: &Place) -> Option<PathBuf> {
    let settings = folder_of(place).filter(|folder| folder.ends_with(".vscode") || folder.ends_with(".cursor"))?;
    // `~/.cursor` holds the settings for every project, so the home folder does not count as one.
    settings.parent().filter(|&folder| Some(folder) != std::env::home_dir().as_deref()).map(Path::to_owned)
}
