//! Removes from a [`Graph`] whatever could not be checked in bounded time and stack.

use jsonschema::PatternCache;
use rustc_hash::FxHashSet;

use super::{
    graph::{Combinator, Graph, Id, Node},
    rule::Rule,
};

/// The longest chain of `allOf`, `not`, `$ref` and the like that may apply to one value.
pub(super) const MAX_CHAIN: usize = 64;

/// How deeply the subschemas of a graph can nest while a value is checked.
pub(super) struct Nesting {
    /// The longest chain of subschemas on one value.
    pub(super) chain: usize,
    /// The longest path through the subschemas. `None` if the schema is recursive.
    pub(super) height: Option<usize>,
    /// Whether a chain was cut because it looped or was too long.
    pub(super) was_cut: bool,
}

impl Nesting {
    /// At most how many subschemas nest for a value of this depth.
    pub(super) fn at_depth(&self, depth: usize) -> usize {
        // One level is added for the innermost scalar, and one for `propertyNames`.
        (self.chain * (depth + 2)).min(self.height.unwrap_or(usize::MAX))
    }
}

pub(super) fn sanitize(graph: &mut Graph, patterns: &PatternCache) -> Nesting {
    graph.nodes.iter_mut().for_each(|node| drop_slow_patterns(node, patterns));
    let mut nesting = Nesting { chain: 0, height: None, was_cut: false };
    let mut lengths = vec![None; graph.nodes.len()];
    for id in 0..graph.nodes.len() {
        nesting.chain = nesting.chain.max(cut_chains(graph, id, 0, &mut lengths, &mut nesting.was_cut));
    }
    if nesting.was_cut {
        tracing::warn!("ignoring a subschema that applies to itself, or through more than {MAX_CHAIN} others");
    }
    spread_looseness(graph);
    Nesting { height: height(graph), ..nesting }
}

fn drop_slow_patterns(node: &mut Node, cache: &PatternCache) {
    node.loose |= node.rules.extract_if(.., |rule| rule.keyword == "pattern" && !rule.compile(cache)).count() > 0;
    let is_usable = |rule: &Rule| rule.compile(cache) && rule.schema()["pattern"].is_string();
    if node.patterns.extract_if(.., |(rule, _)| !is_usable(rule)).count() > 0 {
        // Without the pattern, it is unknown which keys are additional.
        (node.additional, node.loose) = (Some(Graph::LOST), true);
    }
}

/// Cuts the chains from `id` that loop or are too long, and returns the length of the longest that is left.
fn cut_chains(graph: &mut Graph, id: Id, depth: usize, lengths: &mut [Option<usize>], was_cut: &mut bool) -> usize {
    if let Some(length) = lengths[id].or((depth == MAX_CHAIN).then_some(MAX_CHAIN)) {
        return length;
    }
    // A node counts as too long while it is being visited, so a reference back to it is cut.
    lengths[id] = Some(MAX_CHAIN);
    let (mut below, mut cut) = (0, FxHashSet::default());
    for child in graph[id].in_place().collect::<Vec<_>>() {
        match cut_chains(graph, child, depth + 1, lengths, was_cut) {
            length if depth + length < MAX_CHAIN => below = below.max(length),
            _ => _ = cut.insert(child),
        }
    }
    let node = &mut graph.nodes[id];
    let members = node.combinators.iter_mut().flat_map(|(_, members)| members);
    for child in members.chain(&mut node.not).chain(node.conditions.iter_mut().flatten()) {
        if cut.contains(child) {
            (*child, *was_cut) = (Graph::LOST, true);
        }
    }
    *lengths[id].insert(below + 1)
}

/// Relaxes keywords such as `not` and `oneOf` above a loose subschema (one that lost a constraint). Such a subschema
/// matches too much, which would make those keywords refuse valid values.
fn spread_looseness(graph: &mut Graph) {
    let mut parents = vec![Vec::new(); graph.nodes.len()];
    for (id, node) in graph.nodes.iter().enumerate() {
        node.children().for_each(|child| parents[child].push(id));
    }
    let mut loose: Vec<bool> = graph.nodes.iter().map(|node| node.loose).collect();
    let mut pending: Vec<Id> = (0..loose.len()).filter(|&id| loose[id]).collect();
    while let Some(id) = pending.pop() {
        pending.extend(parents[id].iter().filter(|&&parent| !std::mem::replace(&mut loose[parent], true)));
    }
    for node in &mut graph.nodes {
        if node.in_place().any(|id| loose[id]) {
            (node.unevaluated_properties, node.unevaluated_items) = (None, None);
        }
        node.not.take_if(|id| loose[*id]);
        if let Some(contains) = &mut node.contains {
            contains.max.take_if(|_| loose[contains.node]);
        }
        for (how, members) in &mut node.combinators {
            if *how == Combinator::OneOf && members.iter().any(|&id| loose[id]) {
                *how = Combinator::AnyOf;
            }
        }
        let undecidable = node.conditions.extract_if(.., |[test, ..]| loose[*test]);
        node.combinators.extend(undecidable.map(|[_, yes, no]| (Combinator::AnyOf, vec![yes, no])));
    }
}

/// The longest path through the graph, counted as the layers of a topological sort. `None` if the graph has a cycle.
fn height(graph: &Graph) -> Option<usize> {
    let mut parents = vec![0_usize; graph.nodes.len()];
    graph.nodes.iter().flat_map(Node::children).for_each(|child| parents[child] += 1);
    let (mut layer, mut height): (Vec<Id>, _) = ((0..parents.len()).filter(|&id| parents[id] == 0).collect(), 0);
    while !layer.is_empty() {
        let is_free = |&child: &Id| {
            parents[child] -= 1;
            parents[child] == 0
        };
        layer = layer.iter().flat_map(|&id| graph[id].children()).filter(is_free).collect();
        height += 1;
    }
    parents.iter().all(|&count| count == 0).then_some(height)
}
