//! Keeps a server's secrets out of what it says about itself: logs, errors and descriptions.

use std::{cmp::Reverse, path::Path};

use serde_json::Value;
use url::Url;

use super::{ServerConfig, Transport};

const MASK: &str = "[redacted]";

/// Shorter values are mostly settings such as `true` or `debug`, and masking those would garble every message.
const SHORTEST: usize = 8;
/// For a value whose name says that it is a secret.
const SHORTEST_NAMED: usize = 4;

/// The secrets of one server, longest first so that none survives in part.
#[derive(Default)]
pub(super) struct Redactor(Vec<String>);

impl Redactor {
    pub(super) fn new(server: &ServerConfig) -> Self {
        let mut this = Self::default();
        for secret in &server.secrets {
            this.learn("", secret);
        }
        match &server.transport {
            Transport::Stdio { args, env, .. } => {
                env.iter().for_each(|(name, value)| this.learn(name, value));
                let joined = args.iter().filter_map(|arg| arg.split_once('='));
                let apart = args.windows(2).map(|pair| (&*pair[0], &*pair[1])).filter(|(flag, _)| is_flag(flag));
                joined.chain(apart).filter(|(name, _)| sounds_secret(name)).for_each(|(n, value)| this.learn(n, value));
                args.iter().for_each(|arg| this.learn_url(arg));
            }
            Transport::Http { url, headers } => {
                this.learn_url(url);
                headers.iter().for_each(|(name, value)| this.learn(name, value));
            }
        }
        this.0.sort_by_key(|secret| Reverse(secret.len()));
        this
    }

    fn learn(&mut self, name: &str, value: &str) {
        let named = sounds_secret(name);
        if !named && value.starts_with('/') && std::env::split_paths(value).any(|path| is_in_a_folder(&path)) {
            return;
        }
        self.learn_url(value);
        // Output is read a line at a time, and a server quotes a token without its `Bearer`.
        let token = value.split_once(' ').filter(|_| named).map(|(_, token)| token);
        let shortest = if named { SHORTEST_NAMED } else { SHORTEST };
        for secret in value.lines().chain(token).map(str::trim).filter(|secret| secret.len() >= shortest) {
            let quoted = Value::from(secret).to_string();
            let encoded = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            for form in [secret.to_owned(), quoted[1..quoted.len() - 1].to_owned(), encoded] {
                if !self.0.contains(&form) {
                    self.0.push(form);
                }
            }
        }
    }

    fn learn_url(&mut self, text: &str) {
        let Ok(url) = Url::parse(text) else { return };
        if let Some(password) = url.password() {
            self.learn("password", password);
        }
        url.query_pairs().for_each(|(name, value)| self.learn(&name, &value));
    }

    pub(super) fn text(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    /// Masks every string in `value`.
    pub(super) fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.value(field)),
            _ => {}
        }
    }

    /// Masks the prose and sample values of a schema, but nothing that decides what is valid.
    pub(super) fn schema(&self, schema: &mut Value) {
        match schema {
            Value::Array(items) => items.iter_mut().for_each(|item| self.schema(item)),
            Value::Object(fields) => {
                for (keyword, value) in fields {
                    match (keyword.as_str(), value) {
                        ("properties", Value::Object(named)) => named.values_mut().for_each(|each| self.schema(each)),
                        ("title" | "description" | "default" | "examples", value) => self.value(value),
                        (_, value) => self.schema(value),
                    }
                }
            }
            _ => {}
        }
    }
}

fn is_flag(argument: &str) -> bool {
    argument.starts_with('-') && !argument.contains('=')
}

fn sounds_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["key", "token", "secret", "pass", "auth", "credential", "cookie"].iter().any(|word| name.contains(word))
}

/// Whether `path` is a real place, which an error should be free to name.
fn is_in_a_folder(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.parent().is_some() && folder.exists())
}
