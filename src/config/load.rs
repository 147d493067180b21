//! Reads the top-level keys of configuration files, and merges several files into one configuration.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{
    clients::ClientFile,
    error::{ConfigError, Place},
    field::{Field, is_comment_key},
    limits,
    rules::{self, Globs},
    server::Reader,
    settings::Config,
    tree, users,
    variables::Lookup,
};
use crate::{
    modules::Modules,
    sdk::{Summary, ToolsetRule},
};

const SERVER_KEYS: [&str; 2] = ["mcpServers", "servers"];

type Setter = fn(&mut Loader, &Field) -> Result<(), ConfigError>;

const SETTERS: [(&str, Setter); 19] = [
    ("serverStartupTimeout", |to, field| {
        field.positive(Field::duration).map(|value| to.config.startup_timeout = Some(value))
    }),
    ("mode", |to, field| field.choice().map(|value| to.config.mode = value)),
    ("maxParallelToolCalls", |to, field| {
        field.positive(Field::count).map(|value| to.config.max_parallel_calls = Some(value))
    }),
    ("tools", |to, field| to.config.rules.merge(field)),
    ("limits", |to, field| {
        to.config.has_timeout |= field.get(&["timeout"]).is_some();
        limits::merge(&mut to.config.limits, field)
    }),
    ("replyWithin", |to, field| field.positive(Field::duration).map(|value| to.config.reply_within = Some(value))),
    ("users", |to, field| {
        to.users.push(field.clone());
        Ok(())
    }),
    ("modules", Loader::modules),
    ("presentation", |to, field| field.choice().map(|value| to.config.sdk.presentation = Some(value))),
    ("deferSchemaBytes", |to, field| field.size().map(|value| to.config.sdk.defer_schema_bytes = value)),
    ("alwaysInline", |to, field| Globs::read(field).map(|globs| to.config.sdk.always_inline = globs.patterns)),
    ("toolsets", Loader::toolsets),
    ("summaries", Loader::summaries),
    ("maxToolsPerQuery", |to, field| {
        field.positive(Field::count).map(|value| to.config.sdk.max_tools_per_query = value)
    }),
    ("maxDocumentBytes", |to, field| field.positive(Field::size).map(|value| to.config.sdk.max_document_bytes = value)),
    ("storage", |to, field| field.text().map(|_| to.storage = Some(field.clone()))),
    ("retention", |to, field| to.config.storage.merge_retention(field)),
    ("history", |to, field| field.flag().map(|value| to.config.history = Some(value))),
    ("maxSdkBytes", |to, field| field.positive(Field::size).map(|value| to.config.sdk.max_sdk_bytes = value)),
];

#[derive(Default)]
struct Loader {
    /// The last file's `storage`, which may hold variables.
    storage: Option<Field>,
    config: Config,
    /// Server entries are checked only after the last file, because a later file may replace or disable a faulty one.
    servers: IndexMap<String, (Field, ClientFile)>,
    /// The `users` of each file, whose tokens may hold variables.
    users: Vec<Field>,
}

impl Config {
    /// Reads `files` in order. A later file wins, except that restrictions under `tools` add up.
    pub fn load(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, ConfigError> {
        Self::load_with(files, |name| std::env::var(name).ok())
    }

    /// Like [`Config::load`], but `${NAME}` comes from `variable` rather than from the environment.
    pub fn load_with(
        files: impl IntoIterator<Item = impl AsRef<Path>>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        let files: Vec<_> = files.into_iter().collect();
        load(&files.iter().map(AsRef::as_ref).collect::<Vec<_>>(), None, &variable)
    }

    /// Like [`Config::load`], with `settings` as one more file. No other program reads it, so it has no unknown keys.
    pub(crate) fn load_and(files: &[PathBuf], settings: &serde_json::Value) -> Result<Self, ConfigError> {
        let settings = Field::in_code("settings", settings)?;
        let known = [&SERVER_KEYS[..], &SETTERS.map(|(name, _)| name)].concat();
        if let Some((key, field)) = settings.settings()?.iter().find(|(key, _)| !known.contains(key)) {
            return Err(field.unknown(key, &known));
        }
        load(&files.iter().map(AsRef::as_ref).collect::<Vec<_>>(), Some(settings), &|name| std::env::var(name).ok())
    }
}

fn load(files: &[&Path], settings: Option<Field>, lookup: Lookup<'_>) -> Result<Config, ConfigError> {
    let mut loader = Loader::default();
    for file in files {
        let place = Place::file(file);
        loader.file(&Field::root(place.clone(), tree::read(&place)?))?;
    }
    settings.iter().try_for_each(|settings| loader.file(settings))?;
    let Loader { mut config, storage, servers, users } = loader;
    users.iter().try_for_each(|users| config.users.merge(users, lookup))?;
    storage.iter().try_for_each(|storage| config.storage.set_location(storage, lookup))?;
    let mut reader = Reader { lookup, files, config: &mut config };
    servers.into_iter().try_for_each(|(name, (entry, file))| reader.add(name, &entry, &file))?;
    Ok(config)
}

impl Loader {
    fn file(&mut self, root: &Field) -> Result<(), ConfigError> {
        let (entries, file) = (root.settings()?, ClientFile::new(root.clone()));
        users::refuse_mistakes(root)?;
        let mut understood = entries.is_empty();
        for servers in SERVER_KEYS.iter().filter_map(|key| entries.get(key)).chain(&file.servers()) {
            self.servers(servers, &file)?;
            understood = true;
        }
        for (&key, field) in entries.iter().filter(|(key, _)| !SERVER_KEYS.contains(key)) {
            let is_the_clients = match key {
                "tools" => !rules::has_own_keys(field),
                "mode" | "storage" => field.text().is_err(),
                "history" => field.flag().is_err(),
                _ => SETTERS.iter().all(|(name, _)| *name != key),
            };
            if file.is_foreign() && is_the_clients {
                rules::refuse_misplaced(key, field)?;
            } else if let Some((_, set)) = SETTERS.iter().find(|(name, _)| *name == key) {
                set(self, field)?;
                understood = true;
            } else if key == "projects" && has_project_servers(field) {
                let advice = "the servers of single projects are not read; copy them to a top-level mcpServers";
                self.config.warnings.push(field.error(advice).to_string());
                understood = true;
            } else if limits::is_key(key) {
                return Err(field.error("belongs under the key limits"));
            } else if !is_foreign(key, &entries) {
                rules::refuse_misplaced(key, field)?;
                field.refuse_misspelling(key, &[&SERVER_KEYS[..], &SETTERS.map(|(name, _)| name)].concat())?;
            }
        }
        if !understood {
            self.config.warnings.push(root.error("has no mcpServers and no other setting for ptc").to_string());
        }
        Ok(())
    }

    /// Collects a file's server entries. An entry completely replaces an earlier one of the same name, so that one
    /// server's credentials never go to another.
    fn servers(&mut self, field: &Field, file: &ClientFile) -> Result<(), ConfigError> {
        let entries =
            field.entries()?.into_iter().filter(|(name, entry)| !(is_comment_key(name) && entry.text().is_ok()));
        self.servers.extend(entries.map(|(name, entry)| (name.to_owned(), (entry, file.clone()))));
        Ok(())
    }

    /// Loads the modules folder. A relative path starts at the configuration file's folder, because an MCP client may
    /// start the gateway in any working directory.
    fn modules(&mut self, field: &Field) -> Result<(), ConfigError> {
        let folder = field.place.file.parent().unwrap_or(Path::new("")).join(field.text()?);
        self.config.modules = Modules::from_folder(folder).map_err(|error| field.error(error))?;
        Ok(())
    }

    fn toolsets(&mut self, field: &Field) -> Result<(), ConfigError> {
        for item in field.items()? {
            let [name, description, tools, presentation] =
                item.record(["name", "description", "tools", "presentation"])?;
            let Some(name) = name.filter(|_| tools.is_some() || presentation.is_some()) else {
                return Err(item.error("needs name and tools, or name and presentation"));
            };
            let toolset = ToolsetRule {
                name: name.text()?.to_owned(),
                description: description.as_ref().map_or(Ok(""), Field::text)?.to_owned(),
                tools: tools.as_ref().map(Globs::read).transpose()?.unwrap_or_default().patterns,
            };
            let sdk = &mut self.config.sdk;
            match presentation {
                Some(field) => sdk.toolset_presentations.insert(toolset.name.clone(), field.choice()?),
                None => sdk.toolset_presentations.remove(&toolset.name),
            };
            sdk.toolsets.retain(|earlier| earlier.name != toolset.name);
            sdk.toolsets.push(toolset);
        }
        Ok(())
    }

    fn summaries(&mut self, field: &Field) -> Result<(), ConfigError> {
        let mut by_name: IndexMap<_, _> =
            self.config.sdk.summaries.drain(..).map(|old| (old.name.clone(), old)).collect();
        for item in field.items()? {
            let [Some(name), Some(fingerprint), Some(text)] = item.record(["name", "fingerprint", "text"])? else {
                return Err(item.error("needs name, fingerprint and text"));
            };
            let summary = Summary {
                name: name.text()?.into(),
                fingerprint: fingerprint.text()?.into(),
                text: text.text()?.into(),
            };
            by_name.insert(summary.name.clone(), summary);
        }
        self.config.sdk.summaries = by_name.into_values().collect();
        Ok(())
    }
}

/// Whether `key` only looks like a misspelling: another program's `model`, or `mcpServersOld` beside `mcpServers`.
fn is_foreign(key: &str, siblings: &IndexMap<&str, Field>) -> bool {
    matches!(key, "model" | "user" | "userID") || (key.starts_with("mcpServers") && siblings.contains_key("mcpServers"))
}

/// Claude Code's own file keeps some servers at `projects.<folder>.mcpServers`.
fn has_project_servers(projects: &Field) -> bool {
    let has_servers = |project: &Field| Some(!project.entries().ok()?.get("mcpServers")?.entries().ok()?.is_empty());
    projects.entries().is_ok_and(|projects| projects.values().any(|project| has_servers(project) == Some(true)))
}
