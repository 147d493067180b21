//! Converts the graph of one schema into types, visiting each definition once.

use std::hash::BuildHasher;

use jsonschema::JsonType;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::Value;

use super::{
    aliases::break_bare_cycles,
    notes::{is_unsigned, note},
    types::{ARGUMENTS, AliasId, AliasKey, Field, NEVER, NULL, OBJECT, RESULT, Type, TypeId, Types, UNKNOWN},
};
use crate::{
    schema::{Combinator, Graph, Id, Node, Schema},
    sdk::prose::{literal, tidy},
    tool::ToolSpec,
};

/// What is nested deeper than this, within one definition, is `unknown`.
const MAX_DEPTH: usize = 64;
/// A definition becomes a named alias if it is reached below this depth, or itself nests more deeply. That bounds the
/// nesting of every type, and so the stack that code needs to walk a type.
const ALIAS_DEPTH: usize = 24;

/// When enums are shortened, an enum with more bytes of values than this is cut to a quarter of this size.
const LONG_ENUM_BYTES: usize = 600;

/// The types of a tool's arguments and result.
#[derive(Clone, Copy)]
pub(in crate::sdk) struct Signature {
    pub(in crate::sdk) input: Converted,
    pub(in crate::sdk) output: Converted,
}

/// The type of one schema.
#[derive(Clone, Copy)]
pub(in crate::sdk) struct Converted {
    pub(in crate::sdk) ty: TypeId,
    /// The size of the schema as compact JSON, without the definitions that it does not use.
    pub(in crate::sdk) schema_bytes: usize,
}

impl Signature {
    pub(in crate::sdk) fn new(types: &mut Types, spec: &ToolSpec) -> Self {
        let _span = tracing::warn_span!("schema", tool = spec.name).entered();
        let output = spec.output_schema.as_ref().unwrap_or(&Value::Bool(true));
        Self { input: convert(types, &spec.input_schema, ARGUMENTS), output: convert(types, output, RESULT) }
    }
}

/// Converts one schema. If the root is recursive and has no title, its type is named after `role`.
fn convert(types: &mut Types, root: &Value, role: &str) -> Converted {
    let schema = Schema::read(root);
    schema.ignored.iter().for_each(|keyword| tracing::warn!("the SDK ignores {keyword} in a schema"));
    let mut variant = 0;
    loop {
        let (targets, ordinals, postponed, bodies, depth) = Default::default();
        let (schema, is_input) = (&schema, role == ARGUMENTS);
        let mut converter = Converter { types, schema, is_input, variant, targets, ordinals, postponed, bodies, depth };
        let ty = converter.document(root["title"].as_str().unwrap_or(role));
        let Converter { bodies, .. } = converter;
        if types.bind(&bodies) {
            return Converted { ty, schema_bytes: schema.used_bytes() };
        }
        // An earlier schema uses the same reference for another type, so this one needs aliases of its own.
        variant = FxBuildHasher.hash_one((variant, bodies));
    }
}

struct Converter<'a, 't> {
    types: &'t mut Types,
    schema: &'a Schema<'a>,
    /// Defaults are filled in only for arguments, so only there do they make a required property optional.
    is_input: bool,
    variant: u64,
    targets: FxHashMap<Id, Target>,
    /// How many aliases each reference has.
    ordinals: FxHashMap<String, usize>,
    postponed: Vec<(AliasId, Id)>,
    bodies: Vec<(AliasId, TypeId)>,
    depth: usize,
}

#[derive(Clone, Copy)]
enum Target {
    /// The definition is being converted, so a reference to it is a cycle.
    Open,
    Aliased(AliasId),
    Done(TypeId),
}

/// The position of a subschema in its parent.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    /// The subschema's property name, which is empty for an item or a branch. The root and definitions have none.
    name: Option<&'a str>,
    /// For a branch of a union or an `allOf`, the parent's `type`, which the branch inherits.
    kinds: &'a [JsonType],
}

const UNNAMED: Place = Place { name: Some(""), kinds: &[] };

impl Converter<'_, '_> {
    fn document(&mut self, name: &str) -> TypeId {
        let ty = self.target(Graph::ROOT, "#", name);
        while let Some((alias, target)) = self.postponed.pop() {
            let body = self.node(target, Place::default());
            self.bodies.push((alias, body));
        }
        if break_bare_cycles(self.types, &mut self.bodies) {
            tracing::warn!("the SDK shows a definition that is made of itself as `unknown`");
        }
        match self.types.get(ty) {
            Type::Named { ty, .. } => *ty,
            _ => ty,
        }
    }

    fn target(&mut self, target: Id, reference: &str, name: &str) -> TypeId {
        let alias = match self.targets.get(&target).copied() {
            Some(Target::Done(ty)) => return ty,
            Some(Target::Aliased(alias)) => alias,
            Some(Target::Open) => self.alias(reference, name),
            None if self.depth > ALIAS_DEPTH => {
                let alias = self.alias(reference, name);
                self.postponed.push((alias, target));
                alias
            }
            None => {
                self.targets.insert(target, Target::Open);
                let ty = self.node(target, Place::default());
                let alias = match self.targets[&target] {
                    Target::Aliased(alias) => alias,
                    _ if self.depth > 0 && self.types.facts(ty).height > ALIAS_DEPTH => self.alias(reference, name),
                    _ => {
                        let named = self.types.add(Type::Named { ty, name: name.to_owned() });
                        self.targets.insert(target, Target::Done(named));
                        return named;
                    }
                };
                self.bodies.push((alias, ty));
                alias
            }
        };
        self.targets.insert(target, Target::Aliased(alias));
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

    fn node(&mut self, id: Id, place: Place) -> TypeId {
        if self.depth == MAX_DEPTH {
            tracing::warn!("the SDK shows what is nested over {MAX_DEPTH} levels deep as `unknown`");
            return UNKNOWN;
        }
        let node = &self.schema.graph[id];
        let inherits = node.types.is_empty() && !node.has_unknown_type && id != Graph::LOST;
        self.depth += 1;
        let ty = self.combine(node, if inherits { place.kinds } else { &node.types });
        self.depth -= 1;
        let ty = if node.nullable { self.types.union([ty, NULL]) } else { ty };
        self.types.noted(ty, note(node, self.schema.sources[id], place.name))
    }

    /// The node's own type, intersected with those that it refers to and combines.
    fn combine(&mut self, node: &Node, kinds: &[JsonType]) -> TypeId {
        let mut parts = Vec::new();
        for (how, members) in &node.combinators {
            match (how, &members[..]) {
                (Combinator::Reference(_), [Graph::LOST]) => {}
                (Combinator::Reference(text), &[target]) => parts.push(self.target(target, text, name_in(text))),
                _ if how.is_union() => {
                    let members = self.each(members, Place { kinds, ..UNNAMED });
                    parts.push(self.types.union(members));
                }
                _ => parts.extend(self.each(members, Place { kinds, ..UNNAMED })),
            }
        }
        let own = match (&node.values, node.implied_type) {
            (Some(values), _) => self.literals(values),
            _ if node.has_unknown_type => vec![UNKNOWN],
            // The branches inherit the node's `type`, so a node with no fields or items need not repeat it.
            (_, None) if parts.iter().any(|&part| self.types.bare(part) != UNKNOWN) => vec![UNKNOWN],
            (_, implied) if kinds.is_empty() => vec![implied.map_or(UNKNOWN, |kind| self.kind(node, kind))],
            _ => kinds.iter().map(|&kind| self.kind(node, kind)).collect(),
        };
        let own = self.types.union(own);
        self.types.intersection([own].into_iter().chain(parts))
    }

    fn each(&mut self, ids: &[Id], place: Place) -> Vec<TypeId> {
        ids.iter().map(|&id| self.node(id, place)).collect()
    }

    fn literals(&mut self, values: &[Value]) -> Vec<TypeId> {
        let mut texts: Vec<String> = values.iter().map(literal).collect();
        if self.types.shortens_enums && texts.iter().map(String::len).sum::<usize>() > LONG_ENUM_BYTES {
            let mut bytes = 0;
            let fits = |text: &&String| {
                bytes += text.len();
                bytes <= LONG_ENUM_BYTES / 4
            };
            let shown = texts.iter().take_while(fits).count();
            let rest = if values[shown..].iter().all(Value::is_string) { "string" } else { "unknown" };
            texts.splice(shown.., [format!("{rest}/*one of {} more, see tool_help*/", values.len() - shown)]);
        }
        texts.into_iter().map(|text| if text == "null" { NULL } else { self.types.add(Type::Literal(text)) }).collect()
    }

    fn kind(&mut self, node: &Node, kind: JsonType) -> TypeId {
        match kind {
            JsonType::Object => self.object(node),
            JsonType::Array => self.array(node),
            JsonType::Integer => self.types.add(Type::Keyword(if is_unsigned(node) { "uint" } else { "int" })),
            _ => self.types.add(Type::Keyword(kind.as_str())),
        }
    }

    fn array(&mut self, node: &Node) -> TypeId {
        let further = node.items.map_or(UNKNOWN, |items| self.node(items, UNNAMED));
        if node.prefix.is_empty() {
            return self.types.add(Type::Array(further));
        }
        let items = self.each(&node.prefix, UNNAMED);
        let limit = |keyword| usize::try_from(node.rule(keyword)?.as_u64()?).ok();
        let is_closed = further == NEVER || limit("maxItems").is_some_and(|max| max <= items.len());
        let required = limit("minItems").unwrap_or(0).min(items.len());
        self.types.add(Type::Tuple { items, required, rest: (!is_closed).then_some(further) })
    }

    fn object(&mut self, node: &Node) -> TypeId {
        let (mut fields, is_input) = (Vec::new(), self.is_input);
        let is_needed = |name: &String| node.required.contains(name) && !(is_input && node.defaults.contains_key(name));
        for (name, &id) in &node.properties {
            let required = is_needed(name) || self.schema.graph[id].has_required_flag;
            fields.push(Field {
                name: name.clone(),
                ty: self.node(id, Place { name: Some(name), ..UNNAMED }),
                required,
            });
        }
        let undeclared = node.required.iter().filter(|name| !node.properties.contains_key(*name));
        fields.extend(undeclared.map(|name| Field { name: name.clone(), ty: UNKNOWN, required: is_needed(name) }));
        // Below the root, an empty list of properties is how generators write "any object".
        let is_any_object = node.additional != Some(Graph::NEVER) && (!node.lists_properties || self.depth > 1);
        match self.other_keys(node) {
            Some(UNKNOWN) if fields.is_empty() => OBJECT,
            None if fields.is_empty() && is_any_object => OBJECT,
            rest => self.types.add(Type::Object { fields, rest }),
        }
    }

    /// The type of the keys that are not properties, if the schema provides for any.
    fn other_keys(&mut self, node: &Node) -> Option<TypeId> {
        let mut members = Vec::new();
        for (pattern, id) in &node.patterns {
            let (ty, pattern) = (self.node(*id, UNNAMED), tidy(pattern.operand.as_str().unwrap_or_default()));
            members.push(self.types.noted(ty, format!("for keys that match /{pattern}/")));
        }
        members.extend(node.additional.map(|id| self.node(id, UNNAMED)).or(node.may_add_keys.then_some(UNKNOWN)));
        Some(self.types.union(members)).filter(|&ty| ty != NEVER)
    }
}

/// The part of a reference that best names its target.
fn name_in(reference: &str) -> &str {
    let is_structure = |part: &str| {
        matches!(part, "items" | "anyOf" | "oneOf" | "allOf" | "additionalProperties")
            || part.bytes().all(|byte| byte.is_ascii_digit())
    };
    reference.rsplit(['/', '#']).find(|part| !is_structure(part)).unwrap_or_default()
}
