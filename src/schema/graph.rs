//! A schema of any draft in one form: a flat list of nodes, with references resolved.

use std::ops::Index;

use indexmap::{IndexMap, IndexSet};
use jsonschema::{
    JsonType,
    json::{JsonNumber, cmp},
};
use rustc_hash::FxBuildHasher;
use serde_json::Value;

use super::{rule::Rule, subject::Subject};

/// A node's position in its [`Graph`].
pub(crate) type Id = usize;
pub(super) type IdSet = IndexSet<Id, FxBuildHasher>;

/// One subschema. The default accepts everything.
#[derive(Default)]
pub(crate) struct Node {
    /// OpenAPI's `nullable`: `null` is valid whatever the other keywords say.
    pub(crate) nullable: bool,
    /// The allowed types. An empty list allows every type.
    pub(crate) types: Vec<JsonType>,
    /// `type` has a name that JSON Schema does not define.
    pub(crate) has_unknown_type: bool,
    /// Object or array, if the node has keywords that describe one.
    pub(crate) implied_type: Option<JsonType>,
    /// The allowed values, from `enum` or `const`.
    pub(crate) values: Option<Vec<Value>>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) format: Option<Rule>,

    pub(crate) required: IndexSet<String>,
    /// Draft 3 puts `required: true` on the property itself. The SDK shows it, but validation does not enforce it.
    pub(crate) has_required_flag: bool,
    /// The defaults of the required properties that have a usable one.
    pub(crate) defaults: IndexMap<String, Value>,
    pub(crate) properties: IndexMap<String, Id>,
    /// Whether `properties` is present, even if it is empty.
    pub(crate) lists_properties: bool,
    pub(crate) patterns: Vec<(Rule, Id)>,
    pub(crate) additional: Option<Id>,
    /// Whether `then`, `else`, a dependency or `unevaluatedProperties` may admit more keys.
    pub(crate) may_add_keys: bool,
    pub(super) names: Option<Id>,
    pub(super) unevaluated_properties: Option<Id>,

    pub(crate) prefix: Vec<Id>,
    pub(crate) items: Option<Id>,
    pub(super) contains: Option<Contains>,
    pub(super) unevaluated_items: Option<Id>,

    /// The references, `allOf`, `anyOf` and `oneOf`, in the order in which the schema writes them.
    pub(crate) combinators: Vec<(Combinator, Vec<Id>)>,
    pub(super) not: Option<Id>,
    /// Each condition as `[if, then, else]`. `dependencies` and the `dependent*` keywords are stored this way too.
    pub(super) conditions: Vec<[Id; 3]>,

    /// A constraint was left out, so the node accepts more than its author meant.
    pub(super) loose: bool,
}

/// How a list of subschemas applies to a value.
#[derive(PartialEq)]
pub(crate) enum Combinator {
    /// A reference such as `$ref`, with its text. Its list of subschemas holds only the target.
    Reference(String),
    AllOf,
    AnyOf,
    OneOf,
}

impl Combinator {
    pub(crate) fn is_union(&self) -> bool {
        matches!(self, Self::AnyOf | Self::OneOf)
    }
}

pub(super) struct Contains {
    pub(super) node: Id,
    pub(super) min: u64,
    pub(super) max: Option<u64>,
}

impl Node {
    /// The subschemas that the value must also fit: those of `allOf` and references.
    pub(super) fn all_of(&self) -> impl Iterator<Item = Id> {
        self.combinators.iter().filter(|(how, _)| !how.is_union()).flat_map(|(_, members)| members).copied()
    }

    /// The branches of each `anyOf` and `oneOf`.
    pub(super) fn unions(&self) -> impl Iterator<Item = &[Id]> {
        self.combinators.iter().filter(|(how, _)| how.is_union()).map(|(_, branches)| &branches[..])
    }

    /// The subschemas that apply to the value itself, not to one of its parts.
    pub(super) fn in_place(&self) -> impl Iterator<Item = Id> {
        let members = self.combinators.iter().flat_map(|(_, members)| members);
        members.chain(&self.not).chain(self.conditions.iter().flatten()).copied()
    }

    /// Every subschema.
    pub(super) fn children(&self) -> impl Iterator<Item = Id> {
        let contains = self.contains.as_ref().map(|contains| contains.node);
        let single =
            [self.additional, self.names, self.unevaluated_properties, self.items, contains, self.unevaluated_items];
        let patterns = self.patterns.iter().map(|(_, id)| id);
        let many = self.properties.values().chain(patterns).chain(&self.prefix).copied();
        self.in_place().chain(many).chain(single.into_iter().flatten())
    }

    /// The subschemas that apply to the field `key`.
    pub(super) fn field(&self, key: &str) -> impl Iterator<Item = Id> {
        let matching = self.patterns.iter().filter(move |(rule, _)| rule.accepts(&key.into())).map(|(_, id)| id);
        let mut declared = self.properties.get(key).into_iter().chain(matching).copied();
        declared.next().or(self.additional).into_iter().chain(declared)
    }

    /// The subschema that applies to the item at `index`, or, without an index, to every item.
    pub(super) fn item(&self, index: Option<usize>) -> Option<Id> {
        match index {
            Some(index) => self.prefix.get(index).copied().or(self.items),
            None => self.items.filter(|_| self.prefix.is_empty()),
        }
    }

    /// The operand of a rule such as `minItems`.
    pub(crate) fn rule(&self, keyword: &str) -> Option<&Value> {
        self.rules.iter().find(|rule| rule.keyword == keyword).map(|rule| &rule.operand)
    }

    pub(super) fn has_unevaluated(&self) -> bool {
        self.unevaluated_properties.or(self.unevaluated_items).is_some()
    }

    /// Whether `subject` certainly has none of the node's types, or none of its values.
    pub(super) fn mismatches(&self, subject: Subject<'_>) -> bool {
        let Some(kind) = subject.kind().filter(|&kind| !(self.nullable && kind == JsonType::Null)) else {
            return false;
        };
        let is_integer = || subject.exact().and_then(Value::as_number).is_some_and(JsonNumber::is_integer);
        let has_type = |&wanted: &JsonType| wanted == kind || (wanted == JsonType::Integer && is_integer());
        let may_equal =
            |value: &Value| subject.exact().map_or(JsonType::from(value) == kind, |exact| cmp::equal(exact, value));
        (!self.types.is_empty() && !self.types.iter().any(has_type))
            || self.values.as_ref().is_some_and(|values| !values.iter().any(may_equal))
    }

    /// Whether the node allows exactly one value. Such a field, a tag, tells the branches of a union apart.
    pub(super) fn is_tag(&self) -> bool {
        self.values.as_ref().is_some_and(|values| values.len() == 1)
    }
}

/// A whole schema.
pub(crate) struct Graph {
    pub(super) nodes: Vec<Node>,
}

impl Graph {
    /// The schemas `true` and `{}`.
    pub(super) const ANY: Id = 0;
    /// The schema `false`.
    pub(crate) const NEVER: Id = 1;
    /// Stands for a subschema that could not be used, and accepts everything.
    pub(crate) const LOST: Id = 2;
    pub(crate) const ROOT: Id = 3;

    /// The node `id` and the nodes that it includes through `allOf` and references. Only the nearest 16 included nodes
    /// are returned, to bound the work.
    pub(super) fn conjuncts(&self, id: Id) -> impl Iterator<Item = &Node> {
        self.conjunct_ids(id, |_| true).map(|id| &self[id])
    }

    /// The ids of the [conjuncts](Self::conjuncts) of `id`, without entering any node that `follows` rejects.
    pub(super) fn conjunct_ids(&self, id: Id, follows: impl Fn(&Id) -> bool) -> impl Iterator<Item = Id> {
        const MOST: usize = 16;
        let mut included: Vec<Id> = self[id].all_of().filter(&follows).take(MOST).collect();
        let mut next = 0;
        while let Some(&part) = included.get(next) {
            included.extend(self[part].all_of().filter(&follows).take(MOST - included.len()));
            next += 1;
        }
        [id].into_iter().chain(included)
    }

    /// Whether the node's types and enums may allow `value`. Other keywords and large unions are not checked.
    pub(super) fn admits(&self, id: Id, value: &Value) -> bool {
        const WIDE: usize = 32;
        let fits = |id| !self.conjuncts(id).any(|node| node.mismatches(Subject::Exact(value)));
        let mut unions = self.conjuncts(id).flat_map(Node::unions).filter(|union| union.len() < WIDE);
        (value.is_null() && self[id].nullable) || (fits(id) && unions.all(|union| union.iter().copied().any(fits)))
    }
}

impl Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}
