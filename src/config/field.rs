//! One value of a configuration file, with methods that read it as text, a number, a list or a map.

use std::{fmt::Display, time::Duration};

use indexmap::IndexMap;
use serde::de::{DeserializeOwned, value::StrDeserializer};

use super::{
    error::{ConfigError, Place},
    tree::{self, Node, Value},
    units::{parse_duration, parse_size},
};
use crate::text::{clip, nearest};

#[derive(Clone)]
pub(super) struct Field {
    pub(super) place: Place,
    value: Value,
}

impl Field {
    pub(super) fn root(file: Place, node: Node) -> Self {
        Self { place: file, value: node.value }
    }

    /// Settings that were given in code. Errors call them `name`.
    pub(super) fn in_code(name: &str, value: &serde_json::Value) -> Result<Self, ConfigError> {
        let place = Place::in_code(name);
        tree::from_json(value, &place).map(|node| Self::root(place, node))
    }

    pub(super) fn error(&self, message: impl Display) -> ConfigError {
        self.place.error(message)
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub(super) fn text(&self) -> Result<&str, ConfigError> {
        self.scalar("text")
    }

    pub(super) fn flag(&self) -> Result<bool, ConfigError> {
        match self.scalar("true or false")?.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(self.error("expected true or false")),
        }
    }

    pub(super) fn count(&self) -> Result<usize, ConfigError> {
        let text = self.scalar("a number")?;
        let count = text.trim().trim_end_matches(".0").replace('_', "").parse();
        count.map_err(|_| self.error(format!("expected a whole number, found {:?}", clip(text, 40))))
    }

    /// Reads a count, size or duration with `read`, and refuses zero.
    pub(super) fn positive<T: Default + PartialEq>(
        &self,
        read: fn(&Self) -> Result<T, ConfigError>,
    ) -> Result<T, ConfigError> {
        let value = read(self)?;
        if value == T::default() { Err(self.error("must be more than 0")) } else { Ok(value) }
    }

    pub(super) fn size(&self) -> Result<usize, ConfigError> {
        parse_size(self.scalar("a size such as 32MiB")?).map_err(|error| self.error(error))
    }

    pub(super) fn duration(&self) -> Result<Duration, ConfigError> {
        parse_duration(self.scalar("a duration such as 30s")?).map_err(|error| self.error(error))
    }

    /// Reads the name of one of the enum `T`'s variants, in any letter case.
    pub(super) fn choice<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        T::deserialize(StrDeserializer::<serde::de::value::Error>::new(&self.text()?.trim().to_lowercase()))
            .map_err(|error| self.error(error.to_string().replace("variant", "value")))
    }

    pub(super) fn items(&self) -> Result<Vec<Self>, ConfigError> {
        match &self.value {
            Value::Null => Ok(Vec::new()),
            Value::List(items) => Ok((0..).zip(&**items).map(|(n, item)| self.child(format!("[{n}]"), item)).collect()),
            _ => Err(self.mismatch("a list")),
        }
    }

    /// The items of a list, or a lone value as a list of one.
    pub(super) fn one_or_more(&self) -> Result<Vec<Self>, ConfigError> {
        if matches!(self.value, Value::Scalar(_)) { Ok(vec![self.clone()]) } else { self.items() }
    }

    /// Reads a list of strings, or a single string as a list of one.
    pub(super) fn texts(&self) -> Result<Vec<String>, ConfigError> {
        self.one_or_more()?.iter().map(|item| item.text().map(str::to_owned)).collect()
    }

    /// The value at `path` in nested maps. If a key is given twice, the last value is used, as in MCP clients.
    pub(super) fn get(&self, path: &[&str]) -> Option<Self> {
        path.iter().try_fold(self.clone(), |map, &name| {
            let Value::Map(entries) = &map.value else { return None };
            let (key, node) = entries.iter().rfind(|(key, _)| &**key == name)?;
            Some(map.member(key, node)).filter(|field| !field.is_null())
        })
    }

    /// The entries of the map at `path`, or none if there is no such map.
    pub(super) fn children(&self, path: &[&str]) -> Vec<(String, Self)> {
        let Some(map @ Self { value: Value::Map(entries), .. }) = &self.get(path) else { return Vec::new() };
        entries.iter().map(|(key, node)| (key.to_string(), map.member(key, node))).collect()
    }

    /// The entries of a map, without comment keys (`"//"`) and those whose value is null.
    pub(super) fn entries(&self) -> Result<IndexMap<&str, Self>, ConfigError> {
        let entries = match &self.value {
            Value::Null => &[][..],
            Value::Map(entries) => entries,
            _ => return Err(self.mismatch("a map of keys and values")),
        };
        let mut map = IndexMap::new();
        for (key, node) in entries.iter().filter(|(key, _)| !key.starts_with("//")) {
            let field = self.member(key, node);
            if let Some(Self { place: Place { line: Some(first), .. }, .. }) = map.get(&**key) {
                return Err(field.error(format!("this key is already on line {first}")));
            }
            map.insert(&**key, field);
        }
        map.retain(|_, field| !field.is_null());
        Ok(map)
    }

    /// The entries of a map of settings, without keys such as `_comment`.
    pub(super) fn settings(&self) -> Result<IndexMap<&str, Self>, ConfigError> {
        let mut entries = self.entries()?;
        entries.retain(|key, _| !is_comment_key(key));
        Ok(entries)
    }

    /// The value of each of `keys` in this map. Any other key is an error.
    pub(super) fn record<const N: usize>(&self, keys: [&str; N]) -> Result<[Option<Self>; N], ConfigError> {
        let mut entries = self.settings()?;
        let values = keys.map(|key| entries.shift_remove(key));
        entries.first().map_or(Ok(values), |(key, field)| Err(field.unknown(key, &keys)))
    }

    /// The error for an unknown key, in a map that no other program reads.
    pub(super) fn unknown(&self, key: &str, known: &[&str]) -> ConfigError {
        let listed = || self.error(format!("unknown key; expected one of {}", known.join(", ")));
        self.refuse_misspelling(key, known).err().unwrap_or_else(listed)
    }

    /// Refuses an unknown key only if it is close to a known one. This is for maps that other programs read too.
    pub(super) fn refuse_misspelling(&self, key: &str, known: &[&str]) -> Result<(), ConfigError> {
        nearest(key, known.iter().copied())
            .map_or(Ok(()), |meant| Err(self.error(format!("unknown key; did you mean {meant}?"))))
    }

    fn member(&self, key: &str, node: &Node) -> Self {
        self.child(format!("{}{key}", if self.place.key.is_empty() { "" } else { "." }), node)
    }

    fn child(&self, suffix: String, node: &Node) -> Self {
        let mut place = self.place.at(node.line);
        place.key += &suffix;
        Self { place, value: node.value.clone() }
    }

    fn scalar(&self, expected: &str) -> Result<&str, ConfigError> {
        if let Value::Scalar(text) = &self.value { Ok(text) } else { Err(self.mismatch(expected)) }
    }

    /// The error for a value of the wrong kind. It does not quote the value, which may be a secret.
    fn mismatch(&self, expected: &str) -> ConfigError {
        let found = match self.value {
            Value::Null => "nothing",
            Value::Scalar(_) => "a single value",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        };
        self.error(format!("expected {expected}, found {found}"))
    }
}

/// Plain JSON has no comments, so people write `"_comment"`, or disable a key as `"_args"`.
pub(super) fn is_comment_key(key: &str) -> bool {
    key.starts_with(['_', '$', '#']) || key == "comment"
}
