//! Keeps a server's secrets out of what it says about itself: logs, errors and descriptions.

use std::{cmp::Reverse, collections::VecDeque, path::Path, sync::Mutex};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::config::{ServerConfig, Transport};
use crate::sync::lock;

const MASK: &str = "[redacted]";

/// The minimum length of a secret. Shorter values are mostly settings such as
/// `debug`, and masking them garbles messages.
const SHORTEST: usize = 8;
/// The minimum length of a secret whose name, such as `API_KEY`, says that it is one.
const SHORTEST_NAMED: usize = 4;
/// From this length, a URL's user or path segment, or a word in lowercase letters, may be a secret token.
const SHORTEST_TOKEN: usize = 16;
/// How many of a login's secrets are remembered. Older tokens have long been replaced.
const MOST_TOKENS: usize = 16;
const SWITCHES: [&str; 6] = ["true", "false", "enabled", "disabled", "none", "null"];

/// The secrets of one server. The longest are masked first, since a short one may be part of a long one.
#[derive(Default)]
pub(super) struct Redactor {
    fixed: Vec<String>,
    /// The secrets of a login, which change while the server runs.
    tokens: Mutex<VecDeque<String>>,
}

#[cfg(feature = "config")]
impl ServerConfig {
    /// The texts in this configuration that may be secrets.
    pub(crate) fn known_secrets(&self) -> Vec<String> {
        Redactor::new(self).fixed
    }
}

impl Redactor {
    pub(super) fn new(server: &ServerConfig) -> Self {
        let mut this = Self::default();
        for secret in &server.secrets {
            this.learn_value(secret, false);
        }
        if let Some(secret) = server.oauth.as_ref().and_then(|oauth| oauth.client_secret.as_ref()) {
            this.learn_value(secret, true);
        }
        match &server.transport {
            Transport::Stdio { args, env, .. } => {
                env.iter().for_each(|(name, value)| this.learn(name, value));
                this.learn_arguments(args);
            }
            Transport::Http { url, headers } => {
                this.learn_url(url);
                headers.iter().for_each(|(name, value)| this.learn(name, value));
            }
        }
        this.fixed.sort_by_key(|secret| Reverse(secret.len()));
        this
    }

    pub(super) fn learn_token(&self, token: &str) {
        let mut tokens = lock(&self.tokens);
        if token.len() >= SHORTEST_NAMED && !tokens.iter().any(|known| known == token) {
            tokens.push_front(token.to_owned());
            tokens.truncate(MOST_TOKENS);
        }
    }

    fn learn_arguments(&mut self, args: &[String]) {
        let joined = args.iter().filter_map(|arg| arg.split_once('='));
        let apart = args.windows(2).map(|pair| (&*pair[0], &*pair[1])).filter(|(flag, _)| is_flag(flag));
        for (flag, value) in joined.chain(apart) {
            let is_header = flag == "-H" || flag.to_ascii_lowercase().contains("header");
            match value.split_once(':') {
                Some((name, value)) if is_header => self.learn(name, value.trim()),
                _ if sounds_secret(flag) => self.learn(flag, value),
                _ => self.learn_url(value),
            }
        }
        for arg in args {
            self.learn_url(arg);
            let tokens = arg.split("Bearer ").skip(1).filter_map(|rest| rest.split([' ', '"', '\'']).next());
            tokens.for_each(|token| self.learn_value(token, true));
        }
    }

    fn learn(&mut self, name: &str, value: &str) {
        if !is_setting(name, value) {
            self.learn_value(value, sounds_secret(name));
        }
    }

    /// `named` says that the value is known to be a secret.
    fn learn_value(&mut self, value: &str, named: bool) {
        if !named && value.starts_with('/') && std::env::split_paths(value).any(|path| is_in_a_folder(&path)) {
            return;
        }
        self.learn_url(value);
        // Mask each line of the value separately, because a server's output is redacted line by line. Also mask the
        // token of `Bearer <token>` alone, because a server may quote only that part.
        let token = value.split_once(' ').filter(|_| named).map(|(_, token)| token);
        let shortest = if named { SHORTEST_NAMED } else { SHORTEST };
        for secret in value.lines().chain(token).map(str::trim).filter(|secret| secret.len() >= shortest) {
            let quoted = Value::from(secret).to_string();
            let encoded = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            for form in [secret.to_owned(), quoted[1..quoted.len() - 1].to_owned(), encoded] {
                if !self.fixed.contains(&form) {
                    self.fixed.push(form);
                }
            }
        }
    }

    fn learn_url(&mut self, text: &str) {
        let Ok(url) = Url::parse(text) else { return };
        if let Some(password) = url.password() {
            self.learn("password", password);
            self.learn("password", &percent_decode_str(password).decode_utf8_lossy());
        }
        let path = url.path_segments().filter(|_| url.has_host()).into_iter().flatten();
        for part in path.chain([url.username()]).filter(|part| looks_like_token(part)) {
            self.learn_value(part, false);
            self.learn_value(&percent_decode_str(part).decode_utf8_lossy(), false);
        }
        url.query_pairs().for_each(|(name, value)| self.learn(&name, &value));
    }

    pub(super) fn text(&self, text: &str) -> String {
        lock(&self.tokens).iter().chain(&self.fixed).fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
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
                // A default that holds a secret is removed, or a call that leaves it out would send the masked text.
                let is_secret = |default: &Value| self.fixed.iter().any(|secret| default.to_string().contains(secret));
                fields.retain(|keyword, value| keyword != "default" || !is_secret(value));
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

/// Whether `value` is a harmless setting, such as `true` or `production`. Masking such words would garble descriptions.
pub(crate) fn is_setting(name: &str, value: &str) -> bool {
    let is_word = value.len() < SHORTEST_TOKEN && value.bytes().all(|byte| byte.is_ascii_lowercase());
    SWITCHES.iter().any(|switch| value.eq_ignore_ascii_case(switch)) || (is_word && !sounds_secret(name))
}

/// Whether part of a URL may be a secret token: it is long, and not just short
/// lowercase words joined by `-`, `_` or `.`.
fn looks_like_token(part: &str) -> bool {
    let is_long = |text: &str| text.len() >= SHORTEST_TOKEN;
    is_long(part)
        && (part.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
            || part.split(['-', '_', '.']).any(is_long))
}

fn is_flag(argument: &str) -> bool {
    argument.starts_with('-') && !argument.contains('=')
}

fn sounds_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["key", "token", "secret", "pass", "_pwd", "auth", "credential", "cookie"].iter().any(|word| name.contains(word))
}

/// Whether `path` lies in an existing folder. Such a value is a path, not a secret.
fn is_in_a_folder(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.parent().is_some() && folder.exists())
}
