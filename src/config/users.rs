//! Reads the named users of a gateway, under a configuration file's `users` key.

use std::fmt;

use indexmap::IndexMap;

use super::{
    clients::Format,
    error::{ConfigError, Place},
    field::Field,
    rules::ToolRules,
    variables::{Lookup, Variables},
};
use crate::{gateway::User, tool::Registry};

#[derive(Clone, Default)]
pub(super) struct Users(IndexMap<String, Entry>);

#[derive(Clone)]
struct Entry {
    place: Place,
    /// The token with its variables filled in. An error here matters only to a gateway that serves HTTP.
    token: Option<Result<String, ConfigError>>,
    rules: ToolRules,
}

impl Users {
    /// Merges one file's users. A later token replaces an earlier one, and rules add up.
    pub(super) fn merge(&mut self, field: &Field, lookup: Lookup<'_>) -> Result<(), ConfigError> {
        // `entries` leaves out a user with no settings. If that were the only one, the gateway would ask for no token.
        if let Some((_, empty)) = field.children(&[]).iter().find(|(_, user)| user.is_null()) {
            return Err(empty.error("needs a token"));
        }
        for (name, field) in field.entries()? {
            User::check_name(name).map_err(|problem| field.error(problem))?;
            let [token, tools] = field.record(["token", "tools"])?;
            let (place, rules) = (field.place.clone(), ToolRules::default());
            let new = Entry { place, token: None, rules };
            let entry = self.0.entry(name.to_owned()).or_insert(new);
            if let Some(token) = token {
                let mut variables = Variables::new(lookup, Format::Common);
                let token = variables.text(&token)?;
                entry.token = Some(variables.missing.map_or(Ok(token), Err));
            }
            if let Some(tools) = tools {
                tools.record(["only", "hide", "ask"])?;
                entry.rules.merge(&tools)?;
            }
        }
        Ok(())
    }

    pub(super) fn tokens(&self) -> impl Iterator<Item = String> {
        self.0.values().filter_map(|entry| Some(entry.token.as_ref()?.as_ref().ok()?.trim().to_owned()))
    }

    pub(super) fn build(&self, tools: &Registry) -> Result<Vec<User>, ConfigError> {
        let build = |(name, Entry { place, token, rules, .. }): (&String, &Entry)| {
            let token = token.clone().unwrap_or_else(|| Err(place.error("needs a token")))?;
            Ok(User::new(name, token).tools(rules.restrict(tools)).ask_about(rules.ask.patterns.clone()))
        };
        self.0.iter().map(build).collect()
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = &ToolRules> {
        self.0.values().map(|entry| &entry.rules)
    }
}

/// Refuses what was meant to name users but names none, since a gateway on loopback would then ask for no token.
pub(super) fn refuse_mistakes(root: &Field) -> Result<(), ConfigError> {
    for (key, field) in root.children(&[]) {
        if key == "users" && field.entries()?.is_empty() && field.children(&[]).iter().all(|(_, it)| !it.is_null()) {
            return Err(field.error("names no user; remove the key to serve without users"));
        }
        // Other programs' files have a `user` of their own.
        if key == "user" && field.children(&[]).iter().any(|(_, user)| user.get(&["token"]).is_some()) {
            return Err(field.error("unknown key; did you mean users?"));
        }
    }
    Ok(())
}

impl fmt::Debug for Users {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
