//! The top level of a file, and how several files merge.

use std::path::Path;

use indexmap::IndexMap;

use super::{
    error::{ConfigError, Place},
    field::{Field, is_comment_key},
    limits,
    rules::{self, Globs},
    server::{Entry, Reader},
    settings::{Config, UnsupportedServer},
    tree,
    variables::Lookup,
};
use crate::sdk::{Summary, ToolsetRule};

type Setter = fn(&mut Loader, &Field) -> Result<(), ConfigError>;

const SETTERS: [(&str, Setter); 15] = [
    ("mcpServers", Loader::servers),
    ("servers", Loader::servers),
    ("serverStartupTimeout", |to, field| {
        field.positive(Field::duration).map(|value| to.config.startup_timeout = Some(value))
    }),
    ("mode", |to, field| field.choice().map(|value| to.config.mode = value)),
    ("maxParallelToolCalls", |to, field| {
        field.positive(Field::count).map(|value| to.config.max_parallel_calls = Some(value))
    }),
    ("tools", |to, field| to.config.rules.merge(field)),
    ("limits", |to, field| limits::merge(&mut to.config.limits, field)),
    ("presentation", |to, field| field.choice().map(|value| to.config.sdk.presentation = Some(value))),
    ("deferSchemaBytes", |to, field| field.size().map(|value| to.config.sdk.defer_schema_bytes = value)),
    ("alwaysInline", |to, field| Globs::read(field).map(|globs| to.config.sdk.always_inline = globs.patterns)),
    ("toolsets", Loader::toolsets),
    ("summaries", Loader::summaries),
    ("maxToolsPerQuery", |to, field| {
        field.positive(Field::count).map(|value| to.config.sdk.max_tools_per_query = value)
    }),
    ("maxDocumentBytes", |to, field| field.positive(Field::size).map(|value| to.config.sdk.max_document_bytes = value)),
    ("maxSdkBytes", |to, field| field.positive(Field::size).map(|value| to.config.sdk.max_sdk_bytes = value)),
];

#[derive(Default)]
struct Loader {
    config: Config,
    /// Server entries are checked only after the last file, because a later file may replace or disable a faulty one.
    servers: IndexMap<String, Field>,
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
        load(&files.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &variable)
    }
}

fn load(files: &[&Path], lookup: Lookup<'_>) -> Result<Config, ConfigError> {
    let mut loader = Loader::default();
    for file in files {
        let place = Place::file(file);
        loader.file(&Field::root(place.clone(), tree::read(&place)?))?;
    }
    let Loader { mut config, servers } = loader;
    let mut reader = Reader { lookup, files, warnings: &mut config.warnings };
    for (name, field) in servers {
        match reader.entry(&name, &field)? {
            Entry::Server { server, disabled_tools } => {
                for (tool, place) in disabled_tools {
                    config.rules.disable(&name, tool, place);
                }
                config.servers.push(server);
            }
            Entry::Unsupported(reason) => config.unsupported.push(UnsupportedServer { name, reason }),
            Entry::Off => {}
        }
    }
    Ok(config)
}

impl Loader {
    fn file(&mut self, root: &Field) -> Result<(), ConfigError> {
        let entries = root.settings()?;
        let mut understood = entries.is_empty();
        for (&key, field) in &entries {
            if let Some((_, set)) = SETTERS.iter().find(|(name, _)| *name == key) {
                set(self, field)?;
                understood = true;
            } else if let Some(servers) = vs_code_servers(key, field) {
                self.servers(&servers)?;
                understood = true;
            } else if key == "projects" && has_project_servers(field) {
                let advice = "the servers of single projects are not read; copy them to a top-level mcpServers";
                self.config.warnings.push(field.error(advice).to_string());
                understood = true;
            } else if limits::is_key(key) {
                return Err(field.error("belongs under the key limits"));
            } else if !is_foreign(key, &entries) {
                rules::refuse_misplaced(key, field)?;
                field.refuse_misspelling(key, &SETTERS.map(|(name, _)| name))?;
            }
        }
        if !understood {
            self.config.warnings.push(root.error("has no mcpServers and no other setting for ptc").to_string());
        }
        Ok(())
    }

    /// An entry replaces an earlier one whole, so that one server's credentials never go to another.
    fn servers(&mut self, field: &Field) -> Result<(), ConfigError> {
        let entries =
            field.entries()?.into_iter().filter(|(name, entry)| !(is_comment_key(name) && entry.text().is_ok()));
        self.servers.extend(entries.map(|(name, entry)| (name.to_owned(), entry)));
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
    key == "model" || (key.starts_with("mcpServers") && siblings.contains_key("mcpServers"))
}

/// VS Code's `settings.json` keeps its servers at `mcp.servers`.
fn vs_code_servers(key: &str, field: &Field) -> Option<Field> {
    if key == "mcp" { field.entries().ok()?.shift_remove("servers") } else { None }
}

/// Claude Code's own file keeps some servers at `projects.<folder>.mcpServers`.
fn has_project_servers(projects: &Field) -> bool {
    let has_servers = |project: &Field| Some(!project.entries().ok()?.get("mcpServers")?.entries().ok()?.is_empty());
    projects.entries().is_ok_and(|projects| projects.values().any(|project| has_servers(project) == Some(true)))
}
