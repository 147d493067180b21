//! Reads one schema into the graph of types, visiting each definition once.

mod structures;

use std::{collections::BTreeSet, hash::BuildHasher, mem, ptr, slice};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::{Map, Value};

use self::structures::implied_kind;
use super::{
    Converted,
    aliases::break_bare_cycles,
    notes::{is_unsigned, note},
    references::{Definitions, Located, name_in},
    types::{AliasId, AliasKey, NEVER, NULL, Type, TypeId, Types, UNKNOWN},
};
use crate::{schema::references::is_resource, sdk::prose::literal, text::clip};

type Schema = Map<String, Value>;

/// What is nested deeper than this, within one definition, is `unknown`.
const MAX_DEPTH: usize = 64;
/// A definition that is reached deeper than this, or is itself taller, becomes an alias. That bounds the height of
/// every type, and so the stack of all code that walks one.
const ALIAS_DEPTH: usize = 24;

/// `role` names the root if it is recursive.
pub(super) fn convert(types: &mut Types, root: &Value, tool: &str, role: &str) -> Converted {
    let mut variant = 0;
    loop {
        let mut converter = Converter {
            types,
            definitions: Definitions::new(root),
            resource: root,
            variant,
            targets: FxHashMap::default(),
            ordinals: FxHashMap::default(),
            postponed: Vec::new(),
            bodies: Vec::new(),
            faults: BTreeSet::new(),
            depth: 0,
        };
        let ty = converter.document(root, role);
        let Converter { definitions, bodies, faults, .. } = converter;
        if types.bind(&bodies) {
            for fault in faults {
                tracing::warn!(tool, "part of a schema is shown as `unknown`: {fault}");
            }
            return Converted { ty, schema_bytes: definitions.used_bytes() };
        }
        // Another schema means something else by the same reference.
        variant = FxBuildHasher.hash_one((variant, bodies));
    }
}

struct Converter<'a, 't> {
    types: &'t mut Types,
    definitions: Definitions<'a>,
    /// Where pointers start from.
    resource: &'a Value,
    variant: u64,
    targets: FxHashMap<*const Value, Target>,
    /// How many aliases each reference has.
    ordinals: FxHashMap<String, usize>,
    postponed: Vec<(AliasId, Located<'a>)>,
    bodies: Vec<(AliasId, TypeId)>,
    faults: BTreeSet<String>,
    depth: usize,
}

#[derive(Clone, Copy)]
enum Target {
    /// Being converted, so that a reference to it is a cycle.
    Open,
    Aliased(AliasId),
    Done(TypeId),
}

/// Where a schema stands.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    /// Its key, which is empty for an item or a branch. The root and definitions have none.
    name: Option<&'a str>,
    /// The `type` of the schema that it is a branch of.
    kinds: &'a [&'static str],
}

const UNNAMED: Place = Place { name: Some(""), kinds: &[] };

const KINDS: [&str; 8] = ["object", "array", "string", "integer", "number", "boolean", "null", "any"];

impl<'a> Converter<'a, '_> {
    fn document(&mut self, root: &'a Value, role: &str) -> TypeId {
        let ty = self.target(Located { schema: root, resource: root }, "#", root["title"].as_str().unwrap_or(role));
        while let Some((alias, target)) = self.postponed.pop() {
            let body = self.definition(target);
            self.bodies.push((alias, body));
        }
        if break_bare_cycles(self.types, &mut self.bodies) {
            self.fault("a definition is made of itself".to_owned());
        }
        match self.types.get(ty) {
            Type::Named { ty, .. } => *ty,
            _ => ty,
        }
    }

    fn reference(&mut self, reference: &str) -> TypeId {
        let Some(target) = self.definitions.resolve(reference, self.resource) else {
            return self.fault(format!("$ref {:?} is not in the schema", clip(reference, 200)));
        };
        self.target(target, reference, name_in(reference))
    }

    fn target(&mut self, target: Located<'a>, reference: &str, name: &str) -> TypeId {
        let address = ptr::from_ref(target.schema);
        let alias = match self.targets.get(&address).copied() {
            Some(Target::Done(ty)) => return ty,
            Some(Target::Aliased(alias)) => alias,
            Some(Target::Open) => self.alias(reference, name),
            None if self.depth > ALIAS_DEPTH => {
                let alias = self.alias(reference, name);
                self.postponed.push((alias, target));
                alias
            }
            None => {
                self.targets.insert(address, Target::Open);
                let ty = self.definition(target);
                let alias = match self.targets[&address] {
                    Target::Aliased(alias) => alias,
                    _ if self.depth > 0 && self.types.facts(ty).height > ALIAS_DEPTH => self.alias(reference, name),
                    _ => {
                        let named = self.types.add(Type::Named { ty, name: name.to_owned() });
                        self.targets.insert(address, Target::Done(named));
                        return named;
                    }
                };
                self.bodies.push((alias, ty));
                alias
            }
        };
        self.targets.insert(address, Target::Aliased(alias));
        self.types.add(Type::Alias(alias))
    }

    fn alias(&mut self, reference: &str, name: &str) -> AliasId {
        let ordinal = *self.ordinals.entry(reference.to_owned()).and_modify(|count| *count += 1).or_default();
        self.types.alias(AliasKey {
            reference: reference.to_owned(),
            name: name.to_owned(),
            ordinal,
            variant: self.variant,
        })
    }

    fn definition(&mut self, target: Located<'a>) -> TypeId {
        let outer = mem::replace(&mut self.resource, target.resource);
        let ty = self.schema(target.schema, Place::default());
        self.resource = outer;
        ty
    }

    fn schema(&mut self, value: &'a Value, place: Place) -> TypeId {
        match value {
            Value::Bool(true) => UNKNOWN,
            Value::Bool(false) => NEVER,
            Value::Object(_) if self.depth == MAX_DEPTH => self.fault(format!("it nests over {MAX_DEPTH} levels")),
            Value::Object(schema) => {
                let own = schema.get("type").map(|kinds| self.kinds(kinds));
                let outer = self.resource;
                if is_resource(value) {
                    self.resource = value;
                }
                self.depth += 1;
                let mut ty = self.keywords(schema, own.as_deref().unwrap_or(place.kinds));
                self.depth -= 1;
                self.resource = outer;
                if schema.get("nullable") == Some(&Value::Bool(true)) {
                    ty = self.types.union([ty, NULL]);
                }
                self.types.noted(ty, note(schema, place.name))
            }
            _ => self.fault("a schema is neither an object nor a boolean".to_owned()),
        }
    }

    /// The value of `type`. A repeated kind is dropped, or nested ones would take exponential time.
    fn kinds(&mut self, listed: &Value) -> Vec<&'static str> {
        let mut kinds = Vec::new();
        for kind in listed.as_array().map_or(slice::from_ref(listed), Vec::as_slice) {
            let known = KINDS.into_iter().find(|known| kind == known).unwrap_or_else(|| {
                self.fault(format!("{} is not a type", clip(&literal(kind), 200)));
                "any"
            });
            if !kinds.contains(&known) {
                kinds.push(known);
            }
        }
        kinds
    }

    /// The schema's own type, intersected with those that it refers to and combines.
    fn keywords(&mut self, schema: &'a Schema, kinds: &[&'static str]) -> TypeId {
        let mut parts = Vec::new();
        for (keyword, value) in schema {
            match (keyword.as_str(), value) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", Value::String(target)) => parts.push(self.reference(target)),
                ("allOf", Value::Array(branches)) => parts.extend(self.each(branches, Place { kinds, ..UNNAMED })),
                ("anyOf" | "oneOf", Value::Array(branches)) if !branches.is_empty() => {
                    let members = self.each(branches, Place { kinds, ..UNNAMED });
                    parts.push(self.types.union(members));
                }
                _ => {}
            }
        }
        let implied = implied_kind(schema);
        let values = schema.get("const").map(slice::from_ref).or_else(|| Some(schema.get("enum")?.as_array()?));
        let own = match (values, kinds) {
            (Some(values), _) => values.iter().map(|value| self.value(value)).collect(),
            // A bare `type` adds nothing to branches, which inherit it.
            _ if implied.is_none() && parts.iter().any(|&part| self.types.bare(part) != UNKNOWN) => vec![UNKNOWN],
            (_, []) => vec![self.kind(schema, implied.unwrap_or("any"))],
            _ => kinds.iter().map(|kind| self.kind(schema, kind)).collect(),
        };
        let own = self.types.union(own);
        self.types.intersection([own].into_iter().chain(parts))
    }

    fn each(&mut self, schemas: &'a [Value], place: Place) -> Vec<TypeId> {
        schemas.iter().map(|schema| self.schema(schema, place)).collect()
    }

    fn value(&mut self, value: &Value) -> TypeId {
        if value.is_null() { NULL } else { self.types.add(Type::Literal(literal(value))) }
    }

    fn kind(&mut self, schema: &'a Schema, kind: &'static str) -> TypeId {
        match kind {
            "object" => self.object(schema),
            "array" => self.array(schema),
            "any" => UNKNOWN,
            "integer" => self.types.add(Type::Keyword(if is_unsigned(schema) { "uint" } else { "int" })),
            _ => self.types.add(Type::Keyword(kind)),
        }
    }

    fn fault(&mut self, fault: String) -> TypeId {
        self.faults.insert(fault);
        UNKNOWN
    }
}
