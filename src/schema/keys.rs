//! Finds the keys that a schema does not declare, which a tool would silently ignore.
//!
//! Whether a key is declared depends on all the subschemas that apply to its object, so this is a pass of its own.

use jsonschema::JsonType;
use rustc_hash::FxHashMap;

use super::{
    fault::{Fault, Findings, Problem, Segment},
    graph::{Graph, Id, IdSet, Node},
    subject::Subject,
};
use crate::text::{are_opposites, fold};

/// Only this many undeclared keys are checked for misspelling. A value with more is using its keys as data.
const MAX_COMPARED: usize = 1000;

pub(super) struct Undeclared<'a> {
    /// The keys that misspell a declared key which their object lacks.
    pub(super) misspelt: Findings<'a>,
    /// The keys that `unevaluatedProperties: false` probably refuses.
    pub(super) unevaluated: Findings<'a>,
    /// The remaining undeclared top-level keys, unless the schema provides for more keys.
    pub(super) top_level: Vec<&'a str>,
    graph: &'a Graph,
    /// A cache: for a node and an undeclared key, the declared keys with a similar spelling, nearest first.
    near: FxHashMap<(Id, &'a str), Vec<&'a str>>,
    /// The path from the root of the value to the part that is being visited.
    path: Vec<Segment<'a>>,
}

impl<'a> Undeclared<'a> {
    pub(super) fn find(graph: &'a Graph, subject: Subject<'a>) -> Self {
        let (misspelt, unevaluated, top_level, near, path) = Default::default();
        let mut found = Self { misspelt, unevaluated, top_level, graph, near, path };
        found.visit([Graph::ROOT].into_iter().collect(), subject);
        found
    }

    fn visit(&mut self, direct: IdSet, subject: Subject<'a>) {
        let graph = self.graph;
        let Some(nodes) = applying(graph, direct, subject) else { return };
        for (key, field) in subject.fields() {
            if !nodes.iter().any(|&id| allows(&graph[id], key)) {
                self.record(&nodes, subject, key, field);
            }
            self.descend(Segment::Key(key), nodes.iter().flat_map(|&id| graph[id].field(key)), field);
        }
        for (index, item) in subject.items() {
            self.descend(Segment::Index(index), nodes.iter().filter_map(|&id| graph[id].item(index)), item);
        }
    }

    fn descend(&mut self, segment: Segment<'a>, nodes: impl Iterator<Item = Id>, part: Subject<'a>) {
        if matches!(part.kind(), Some(JsonType::Object | JsonType::Array)) {
            self.path.push(segment);
            self.visit(nodes.collect(), part);
            self.path.pop();
        }
    }

    fn record(&mut self, nodes: &IdSet, object: Subject<'a>, key: &'a str, field: Subject<'a>) {
        let graph = self.graph;
        let meant = nodes.iter().find_map(|&id| {
            if self.near.len() < MAX_COMPARED {
                self.near.entry((id, key)).or_insert_with(|| near_keys(&graph[id], key));
            }
            Some((id, *self.near.get(&(id, key))?.iter().find(|declared| object.lacks(declared))?))
        });
        let fault = |node, meant| {
            let path = [Segment::Key(key)].into_iter().chain(self.path.iter().rev().copied()).collect();
            Fault { path, subject: field, node, problem: Problem::UnknownKey(meant) }
        };
        let any = |holds: fn(&Node) -> bool| nodes.iter().copied().find(|&id| holds(&graph[id]));
        if let Some((node, meant)) = meant {
            self.misspelt.add(fault(node, Some(meant)));
        } else if let Some(node) = any(|node| node.unevaluated_properties == Some(Graph::NEVER)) {
            self.unevaluated.add(fault(node, None));
        } else if self.path.is_empty()
            && any(|node| node.lists_properties || !node.required.is_empty()).is_some()
            && any(|node| node.may_add_keys || !node.patterns.is_empty()).is_none()
        {
            self.top_level.push(key);
        }
    }
}

/// Whether the node declares `key`, or explicitly allows it as an extra.
fn allows(node: &Node, key: &str) -> bool {
    node.properties.contains_key(key)
        || node.required.contains(key)
        || node.field(key).chain(node.unevaluated_properties).any(|id| id != Graph::NEVER)
}

/// The keys of `node` that `key` may misspell, nearest first.
fn near_keys<'a>(node: &'a Node, key: &str) -> Vec<&'a str> {
    let written = fold(key);
    let declared = node.properties.keys().chain(&node.required);
    let mut near: Vec<_> = declared.filter_map(|key| Some((typos(&written, &fold(key))?, key.as_str()))).collect();
    near.sort_unstable();
    near.into_iter().map(|(_, key)| key).collect()
}

/// How many typing mistakes would turn `meant` into `written`, if there are few enough to suggest a misspelling.
fn typos(written: &str, meant: &str) -> Option<usize> {
    const LONGEST_KEY: usize = 100;
    // Short keys that differ in one letter (`x`, `y`) and numbered keys (`line1`, `line2`) are rarely misspellings.
    let allowed = match written.len().max(meant.len()) {
        _ if written.trim_end_matches(char::is_numeric) == meant.trim_end_matches(char::is_numeric) => 0,
        3 if written.len() != meant.len() => 1,
        ..4 | LONGEST_KEY.. => 0,
        4..8 => 1,
        _ => 2,
    };
    match allowed {
        0 => (written == meant).then_some(0),
        _ => Some(strsim::osa_distance(written, meant))
            .filter(|&typos| typos <= allowed && !are_opposites(written, meant)),
    }
}

/// `nodes` and the subschemas that may apply to `subject` through them. `None` if there are none, or if a part of
/// `subject` that is not known yet could change them.
fn applying(graph: &Graph, mut nodes: IdSet, subject: Subject<'_>) -> Option<IdSet> {
    let has_wrong_tag = |node: &Node| {
        let mut tags = node.properties.iter().filter(|(_, id)| graph[**id].is_tag());
        tags.any(|(key, id)| subject.field(key).is_some_and(|field| graph[*id].mismatches(field)))
    };
    let may_apply = |id: &Id| !graph.conjuncts(*id).any(|node| node.mismatches(subject) || has_wrong_tag(node));
    let mut next = 0;
    while let Some(node) = nodes.get_index(next).map(|&id| &graph[id]) {
        nodes.extend(node.all_of().chain(node.conditions.iter().flatten().copied()));
        for union in node.unions() {
            let branches: Vec<Id> = union.iter().copied().filter(may_apply).collect();
            if branches.is_empty() || (branches.len() > 1 && subject.exact().is_none()) {
                return None;
            }
            nodes.extend(branches);
        }
        next += 1;
    }
    (next > 0).then_some(nodes)
}
