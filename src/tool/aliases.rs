//! Aliases for names that a model provider's API refuses.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const MAX_LENGTH: usize = 64;
/// A long name is cut in the middle, since its start names the server and its end names the tool.
const KEPT_START: usize = 20;

/// A map both ways between some names and their legal aliases.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Aliases {
    to_alias: HashMap<String, String>,
    to_original: HashMap<String, String>,
}

impl Aliases {
    /// Makes aliases for illegal names. A legal name has 1 to 64 ASCII letters, digits or `punctuation` characters.
    pub(crate) fn new<'a>(names: impl IntoIterator<Item = &'a str>, punctuation: &str) -> Self {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
        let names: BTreeSet<&str> = names.into_iter().collect();
        let mut aliases = Self::default();
        for &name in names.iter().filter(|name| !(1..=MAX_LENGTH).contains(&name.len()) || !name.chars().all(is_legal))
        {
            let readable = name.replace(|c| !is_legal(c), "_");
            // The hash keeps an alias the same whatever other names come and go.
            let mut hash = Sha256::digest(name);
            let alias = loop {
                let alias = shorten(format!("{readable}_{}", crate::text::hex(&hash[..3])));
                if !names.contains(&*alias) && !aliases.to_original.contains_key(&alias) {
                    break alias;
                }
                hash = Sha256::digest(hash);
            };
            aliases.to_alias.insert(name.into(), alias.clone());
            aliases.to_original.insert(alias, name.into());
        }
        aliases
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.to_alias.is_empty()
    }

    pub(crate) fn alias(&self, name: &str) -> String {
        self.to_alias.get(name).map_or(name, String::as_str).into()
    }

    pub(crate) fn original(&self, name: &str) -> String {
        self.to_original.get(name).map_or(name, String::as_str).into()
    }
}

fn shorten(mut ascii: String) -> String {
    if let Some(excess) = ascii.len().checked_sub(MAX_LENGTH) {
        ascii.drain(KEPT_START..KEPT_START + excess);
    }
    ascii
}
