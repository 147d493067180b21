//! Picks the types to declare once, and names them after every place where they are used.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::types::{ARGUMENTS, Type, TypeId, Types};
use crate::sdk::prose::words;

/// A reader has to look a name up, so a name must save this many bytes at each use, and `MIN_SAVING` in total.
const MIN_SAVING_PER_USE: usize = 24;
const MIN_SAVING: usize = 60;
/// If the keys that use a type suggest no name, the type is called `Shape`, but only if it has at least this size.
const MIN_NAMELESS_BYTES: usize = 160;
/// A tool's arguments are easiest to read inline, so their whole type gets a name only if it has at least this size.
const MIN_ARGUMENTS_BYTES: usize = 400;
const MAX_KEY_BYTES: usize = 100;
const MAX_NAME_WORDS: usize = 5;
/// A type that appears under this many different keys is not named after them.
const MAX_HINTS: usize = 8;
/// Names that the declarations use, or that a reader would take for JavaScript's own.
const RESERVED: [&str; 13] = [
    "Array", "Boolean", "Date", "Error", "Function", "Map", "Number", "Object", "Promise", "Record", "Set", "String",
    "Tools",
];

/// A key under which a type appears: as the value itself, or as an item of it.
#[derive(Clone, Copy, PartialEq)]
struct Hint<'a> {
    key: &'a str,
    is_item: bool,
}

#[derive(Default)]
struct Usage<'a> {
    count: usize,
    hints: Vec<Hint<'a>>,
}

impl<'a> Usage<'a> {
    fn add(&mut self, hints: impl IntoIterator<Item = Hint<'a>>) {
        self.count += 1;
        for hint in hints {
            if self.hints.len() < MAX_HINTS && !self.hints.contains(&hint) {
                self.hints.push(hint);
            }
        }
    }
}

/// Picks and names the types to declare for a text that shows `roots`. Every other type is small or used once, so
/// shared types cannot make the text grow exponentially.
pub(super) fn choose(types: &Types, roots: &[(TypeId, &str)]) -> BTreeMap<TypeId, String> {
    let (mut names, mut taken) = (BTreeMap::new(), Taken::default());
    let mut sizes: FxHashMap<TypeId, usize> = FxHashMap::default();
    for (id, usage) in usages(types, roots) {
        let ty = types.get(id);
        let size = ty.own_bytes() + ty.children().map(|child| sizes[&child]).sum::<usize>();
        let name = match ty {
            Type::Alias(alias) => Some(type_name(words(types.resolve(*alias).0)).unwrap_or_else(|| "Shape".to_owned())),
            Type::Keyword(keyword @ ("int" | "uint")) => Some((*keyword).to_owned()),
            _ if usage.count < 2 || size < MIN_SAVING_PER_USE => None,
            _ if size < MIN_ARGUMENTS_BYTES
                && usage.hints.iter().all(|hint| hint.key == ARGUMENTS && !hint.is_item) =>
            {
                None
            }
            Type::Named { name, .. } => worthwhile(type_name(words(name)), size, usage.count),
            _ => worthwhile(common_name(&usage.hints), size, usage.count),
        };
        sizes.insert(id, name.as_ref().map_or(size, String::len));
        names.extend(name.map(|name| (id, taken.claim(name))));
    }
    names
}

fn worthwhile(name: Option<String>, size: usize, uses: usize) -> Option<String> {
    let name = name.or_else(|| (size >= MIN_NAMELESS_BYTES).then(|| "Shape".to_owned()))?;
    let saving = size.saturating_sub(name.len());
    let declaration = "type =\n".len() + name.len() + size;
    (saving >= MIN_SAVING_PER_USE && saving * uses >= declaration + MIN_SAVING).then_some(name)
}

/// How each type that `roots` lead to is used, children first.
fn usages<'a>(types: &'a Types, roots: &[(TypeId, &'a str)]) -> BTreeMap<TypeId, Usage<'a>> {
    let value_of = |key: &'a str| [Hint { key: &key[..key.floor_char_boundary(MAX_KEY_BYTES)], is_item: false }];
    let (mut roots, mut usages) = (roots.to_vec(), BTreeMap::<TypeId, Usage>::new());
    let mut pending: Vec<TypeId> = roots.iter().map(|&(id, _)| id).collect();
    while let Some(id) = pending.pop() {
        if usages.insert(id, Usage::default()).is_none() {
            pending.extend(types.get(id).children());
            if let Type::Alias(alias) = types.get(id) {
                let (name, body) = types.resolve(*alias);
                roots.push((body, name));
                pending.push(body);
            }
        }
    }
    for (id, key) in roots {
        usages.entry(id).or_default().add(value_of(key));
    }
    // Visit parents first, so that a type knows all the keys it appears under before it passes them to its children.
    for id in usages.keys().rev().copied().collect::<Vec<_>>() {
        let (ty, inherited) = (types.get(id), usages[&id].hints.clone());
        for (position, child) in ty.children().enumerate() {
            let usage = usages.entry(child).or_default();
            match ty {
                Type::Object { fields, .. } if position < fields.len() => usage.add(value_of(&fields[position].name)),
                Type::Named { name, .. } => usage.add(value_of(name)),
                Type::Object { .. } | Type::Array(_) | Type::Tuple { .. } => {
                    usage.add(inherited.iter().map(|&hint| Hint { is_item: true, ..hint }));
                }
                _ => usage.add(inherited.iter().copied()),
            }
        }
    }
    usages
}

/// A type name that suits every key that has the type: `Axis` for `x_axis` and
/// `y_axis`, `FromOrTo` for `from` and `to`.
fn common_name(hints: &[Hint]) -> Option<String> {
    let spelled = |hint: &Hint| words(hint.key).chain(hint.is_item.then_some("item")).map(str::to_lowercase).collect();
    let all: Vec<Vec<String>> = hints.iter().map(spelled).collect();
    let first = all.first().filter(|_| all.len() < MAX_HINTS)?;
    let ending = (0..first.len()).map(|start| &first[start..]).find(|end| all.iter().all(|it| it.ends_with(end)));
    match (ending, &all[..]) {
        (Some(ending), _) => type_name(ending.iter().map(String::as_str)),
        (None, [a, b]) if a.len() + b.len() < MAX_NAME_WORDS => {
            type_name(a.min(b).iter().map(String::as_str).chain(["or"]).chain(a.max(b).iter().map(String::as_str)))
        }
        _ => None,
    }
}

fn type_name<'a>(words: impl Iterator<Item = &'a str>) -> Option<String> {
    let usable = words.filter(|word| word.is_ascii() && word.len() <= 20).take(MAX_NAME_WORDS);
    let name: String = usable.map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    let suffix = if RESERVED.contains(&name.as_str()) { "Value" } else { "" };
    name.starts_with(|c: char| c.is_ascii_uppercase()).then(|| name + suffix)
}

#[derive(Default)]
struct Taken {
    names: FxHashSet<String>,
    last_number: FxHashMap<String, usize>,
}

impl Taken {
    /// `name`, or if that is taken `name2`, `name3` and so on.
    fn claim(&mut self, name: String) -> String {
        let mut candidate = name.clone();
        while !self.names.insert(candidate.clone()) {
            let number = self.last_number.entry(name.clone()).or_insert(1);
            *number += 1;
            candidate = format!("{name}{number}");
        }
        candidate
    }
}
