//! Reads one schema into the graph of types, visiting each definition once.

use std::{collections::BTreeSet, hash::BuildHasher, ptr, slice};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde_json::{Map, Value};

use super::{
    Converted,
    aliases::break_bare_cycles,
    notes::{is_unsigned, note, tuple_items},
    references::{References, name_in},
    types::{AliasId, AliasKey, Field, NEVER, NULL, OBJECT, Type, TypeId, Types, UNKNOWN},
};
use crate::{
    sdk::prose::{literal, tidy},
    text::clip,
};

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
            references: References::new(root),
            variant,
            targets: FxHashMap::default(),
            postponed: Vec::new(),
            bodies: Vec::new(),
            faults: BTreeSet::new(),
            depth: 0,
        };
        let ty = converter.document(root, role);
        let Converter { references, bodies, faults, .. } = converter;
        if types.bind(&bodies) {
            for fault in faults {
                tracing::warn!(tool, "part of a schema is shown as `unknown`: {fault}");
            }
            return Converted { ty, schema_bytes: references.used_bytes() };
        }
        // Another schema means something else by the same reference.
        variant = FxBuildHasher.hash_one((variant, bodies));
    }
}

struct Converter<'a, 't> {
    types: &'t mut Types,
    references: References<'a>,
    variant: u64,
    targets: FxHashMap<*const Value, Target>,
    postponed: Vec<(AliasId, &'a Value)>,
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
        let ty = self.target(root, "#", root.get("title").and_then(Value::as_str).unwrap_or(role));
        while let Some((alias, schema)) = self.postponed.pop() {
            let body = self.schema(schema, Place::default());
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
        let Some(schema) = self.references.resolve(reference) else {
            return self.fault(format!("$ref {:?} is not in the schema", clip(reference, 200)));
        };
        self.target(schema, reference, name_in(reference))
    }

    fn target(&mut self, schema: &'a Value, reference: &str, name: &str) -> TypeId {
        let (address, variant) = (ptr::from_ref(schema), self.variant);
        let key = || AliasKey { reference: reference.to_owned(), name: name.to_owned(), variant };
        let alias = match self.targets.get(&address).copied() {
            Some(Target::Done(ty)) => return ty,
            Some(Target::Aliased(alias)) => alias,
            Some(Target::Open) => self.types.alias(key()),
            None if self.depth > ALIAS_DEPTH => {
                let alias = self.types.alias(key());
                self.postponed.push((alias, schema));
                alias
            }
            None => {
                self.targets.insert(address, Target::Open);
                let ty = self.schema(schema, Place::default());
                let alias = match self.targets[&address] {
                    Target::Aliased(alias) => alias,
                    _ if self.depth > 0 && self.types.facts(ty).height > ALIAS_DEPTH => self.types.alias(key()),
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

    fn schema(&mut self, schema: &'a Value, place: Place) -> TypeId {
        match schema {
            Value::Bool(true) => UNKNOWN,
            Value::Bool(false) => NEVER,
            Value::Object(_) if self.depth == MAX_DEPTH => self.fault(format!("it nests over {MAX_DEPTH} levels")),
            Value::Object(schema) => {
                let own = schema.get("type").map(|kinds| self.kinds(kinds));
                self.depth += 1;
                let mut ty = self.keywords(schema, own.as_deref().unwrap_or(place.kinds));
                self.depth -= 1;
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

    fn array(&mut self, schema: &'a Schema) -> TypeId {
        let further = match schema.get("items") {
            Some(Value::Array(_)) => schema.get("additionalItems"),
            items => items,
        };
        let further = further.map_or(UNKNOWN, |further| self.schema(further, UNNAMED));
        let Some(items) = tuple_items(schema) else { return self.types.add(Type::Array(further)) };
        let items = self.each(items, UNNAMED);
        let limit = |keyword: &str| usize::try_from(schema.get(keyword)?.as_u64()?).ok();
        let is_closed = further == NEVER || limit("maxItems").is_some_and(|max| max <= items.len());
        let required = limit("minItems").unwrap_or(0).min(items.len());
        self.types.add(Type::Tuple { items, required, rest: (!is_closed).then_some(further) })
    }

    fn object(&mut self, schema: &'a Schema) -> TypeId {
        let properties = schema.get("properties").and_then(Value::as_object);
        let listed =
            || schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        let mut missing: FxHashSet<&str> = listed().collect();
        let mut fields = Vec::new();
        for (name, property) in properties.into_iter().flatten() {
            let ty = self.schema(property, Place { name: Some(name), ..UNNAMED });
            // Draft 3 has the flag on the property.
            let required = missing.remove(name.as_str()) || property["required"] == true;
            fields.push(Field { name: name.clone(), ty, required });
        }
        let undeclared = listed().filter(|name| missing.remove(name));
        fields.extend(undeclared.map(|name| Field { name: name.to_owned(), ty: UNKNOWN, required: true }));
        match self.other_keys(schema) {
            Some(UNKNOWN) if fields.is_empty() => OBJECT,
            // Below the root, an empty list of properties is how generators write "any object".
            None if fields.is_empty() && !is_closed(schema) && (properties.is_none() || self.depth > 1) => OBJECT,
            rest => self.types.add(Type::Object { fields, rest }),
        }
    }

    /// The type of the keys that are not properties, if the schema provides for any.
    fn other_keys(&mut self, schema: &'a Schema) -> Option<TypeId> {
        let mut members = Vec::new();
        for (pattern, value) in schema.get("patternProperties").and_then(Value::as_object).into_iter().flatten() {
            let ty = self.schema(value, UNNAMED);
            members.push(self.types.noted(ty, format!("for keys that match /{}/", tidy(pattern))));
        }
        let may_add_keys = ["then", "else", "dependentSchemas", "dependencies", "unevaluatedProperties"];
        match schema.get("additionalProperties") {
            Some(additional) => members.push(self.schema(additional, UNNAMED)),
            None if may_add_keys.iter().any(|key| schema.get(*key).is_some_and(|it| it != false)) => {
                members.push(UNKNOWN);
            }
            None => {}
        }
        Some(self.types.union(members)).filter(|&ty| ty != NEVER)
    }

    fn fault(&mut self, fault: String) -> TypeId {
        self.faults.insert(fault);
        UNKNOWN
    }
}

/// The kind of value whose structure the schema describes.
fn implied_kind(schema: &Schema) -> Option<&'static str> {
    schema.iter().find_map(|(keyword, value)| match keyword.as_str() {
        "properties" | "additionalProperties" | "patternProperties" => Some("object"),
        "required" if value.is_array() => Some("object"),
        "items" | "prefixItems" => Some("array"),
        _ => None,
    })
}

fn is_closed(schema: &Schema) -> bool {
    schema.get("additionalProperties") == Some(&Value::Bool(false))
}
