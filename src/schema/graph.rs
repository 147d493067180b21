//! A schema of any draft in one form: a flat list of nodes, with references resolved.

use std::ops::Index;

use indexmap::{IndexMap, IndexSet};
use jsonschema::JsonType;
use serde_json::Value;

use super::rule::Rule;

/// A node's place in its [`Graph`].
pub(super) type Id = usize;

/// The most subschemas that may apply, one through another, to the same value.
const MAX_CHAIN: usize = 64;

/// One subschema. The default accepts everything.
#[derive(Default)]
pub(super) struct Node {
    /// Accepts `null`, whatever else is said.
    pub(super) nullable: bool,
    /// Empty for any type.
    pub(super) types: Vec<JsonType>,
    /// From `enum` or `const`.
    pub(super) values: Option<Vec<Value>>,
    pub(super) rules: Vec<Rule>,

    pub(super) required: IndexSet<String>,
    pub(super) properties: IndexMap<String, Id>,
    pub(super) patterns: Vec<(Rule, Id)>,
    pub(super) additional: Option<Id>,
    pub(super) names: Option<Id>,
    pub(super) unevaluated_properties: Option<Id>,

    pub(super) prefix: Vec<Id>,
    pub(super) items: Option<Id>,
    pub(super) contains: Option<Contains>,
    pub(super) unevaluated_items: Option<Id>,

    /// From `allOf` and `$ref`.
    pub(super) all_of: Vec<Id>,
    pub(super) unions: Vec<Union>,
    pub(super) not: Option<Id>,
    /// `[if, then, else]`. Dependencies take this form too.
    pub(super) conditions: Vec<[Id; 3]>,

    /// Accepts more than its author meant, because a constraint here or below is not checked.
    pub(super) loose: bool,
}

pub(super) struct Union {
    pub(super) branches: Vec<Id>,
    /// `oneOf` rather than `anyOf`.
    pub(super) exclusive: bool,
}

pub(super) struct Contains {
    pub(super) node: Id,
    pub(super) min: u64,
    pub(super) max: Option<u64>,
}

impl Node {
    /// The subschemas that apply to the value itself.
    pub(super) fn in_place(&self) -> impl Iterator<Item = Id> {
        let branches = self.unions.iter().flat_map(|union| &union.branches);
        self.all_of.iter().chain(branches).chain(&self.not).chain(self.conditions.iter().flatten()).copied()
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
    pub(super) fn field(&self, key: &str) -> Vec<Id> {
        let matching = self.patterns.iter().filter(|(rule, _)| rule.accepts(&key.into())).map(|(_, id)| id);
        let mut found: Vec<Id> = self.properties.get(key).into_iter().chain(matching).copied().collect();
        if found.is_empty() {
            found.extend(self.additional);
        }
        found
    }

    /// The subschema that applies to the item at `index`, or, without one, to every item.
    pub(super) fn item(&self, index: Option<usize>) -> Option<Id> {
        match index {
            Some(index) => self.prefix.get(index).copied().or(self.items),
            None => self.items.filter(|_| self.prefix.is_empty()),
        }
    }

    /// The keys that the node names.
    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.properties.keys().chain(&self.required).map(String::as_str)
    }

    /// Whether only the type of a value matters.
    fn is_shallow(&self) -> bool {
        let bare = self.values.is_none() && self.rules.is_empty() && self.required.is_empty();
        let counts = self.not.is_some() || self.contains.is_some() || !self.unions.is_empty();
        bare && !counts && self.children().all(|child| child == Graph::ANY)
    }

    fn replace_in_place(&mut self, replace: impl Fn(Id) -> Id) {
        let branches = self.unions.iter_mut().flat_map(|union| &mut union.branches);
        let conditions = self.conditions.iter_mut().flatten();
        for id in self.all_of.iter_mut().chain(branches).chain(&mut self.not).chain(conditions) {
            *id = replace(*id);
        }
    }
}

/// A whole schema. No chain of subschemas on one value loops, or is longer than [`MAX_CHAIN`].
pub(super) struct Graph {
    nodes: Vec<Node>,
    /// The longest chain of subschemas on one value.
    chain: usize,
    /// The longest path through the subschemas, unless the schema is recursive.
    height: Option<usize>,
    /// Whether only the type of the whole value matters.
    shallow: bool,
}

impl Graph {
    /// The schema `true`.
    pub(super) const ANY: Id = 0;
    /// The schema `false`.
    pub(super) const NEVER: Id = 1;
    /// Stands for a subschema that could not be used, and accepts everything.
    pub(super) const LOST: Id = 2;
    pub(super) const ROOT: Id = 3;

    /// The nodes that precede the root.
    pub(super) fn constants() -> Vec<Node> {
        let never = Node { values: Some(Vec::new()), ..Node::default() };
        vec![Node::default(), never, Node { loose: true, ..Node::default() }]
    }

    pub(super) fn new(nodes: Vec<Node>) -> Self {
        let mut graph = Self { shallow: nodes[Self::ROOT].is_shallow(), nodes, chain: 0, height: None };
        let mut heights = vec![None; graph.len()];
        for id in 0..graph.len() {
            graph.chain = graph.chain.max(graph.cut_chains(id, 0, &mut heights));
        }
        graph.spread_looseness();
        graph.height = graph.height();
        graph
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// At most how many subschemas nest while a value of this depth is checked.
    pub(super) fn nesting(&self, depth: usize) -> usize {
        // One level for the innermost scalar, and one for `propertyNames`.
        (self.chain * (depth + 2)).min(self.height.unwrap_or(usize::MAX))
    }

    /// Whether a list is valid exactly if each stretch of it is.
    pub(super) fn judges_items_apart(&self) -> bool {
        let root = &self[Self::ROOT];
        root.values.is_none() && root.rules.is_empty() && root.prefix.is_empty() && root.children().eq(root.items)
    }

    /// Whether the first byte of a JSON text is enough to accept it.
    pub(super) fn accepts_all_that_start_with(&self, first: u8) -> bool {
        let found = match first {
            b'{' => JsonType::Object,
            b'[' => JsonType::Array,
            b'"' => JsonType::String,
            b'n' => JsonType::Null,
            b't' | b'f' => JsonType::Boolean,
            _ => JsonType::Number,
        };
        let types = &self[Self::ROOT].types;
        self.shallow && (types.is_empty() || types.contains(&found))
    }

    /// Peels off the nodes that nothing leads to, layer by layer. Any that remain lie on a cycle.
    fn height(&self) -> Option<usize> {
        let mut parents = vec![0_usize; self.len()];
        self.nodes.iter().flat_map(Node::children).for_each(|child| parents[child] += 1);
        let (mut layer, mut height): (Vec<Id>, _) = ((0..self.len()).filter(|&id| parents[id] == 0).collect(), 0);
        while !layer.is_empty() {
            let is_free = |&child: &Id| {
                parents[child] -= 1;
                parents[child] == 0
            };
            layer = layer.iter().flat_map(|&id| self[id].children()).filter(is_free).collect();
            height += 1;
        }
        parents.iter().all(|&count| count == 0).then_some(height)
    }

    /// Cuts the chains from `id` that loop or are too long, and returns the longest that is left.
    fn cut_chains(&mut self, id: Id, depth: usize, heights: &mut [Option<usize>]) -> usize {
        if let Some(height) = heights[id] {
            return height;
        }
        if depth == MAX_CHAIN {
            return MAX_CHAIN;
        }
        // While a node is being visited it counts as too high, so a way back to it is cut.
        heights[id] = Some(MAX_CHAIN);
        let mut below = 0;
        let mut cut = rustc_hash::FxHashSet::default();
        for child in self[id].in_place().collect::<Vec<_>>() {
            match self.cut_chains(child, depth + 1, heights) {
                height if depth + height < MAX_CHAIN => below = below.max(height),
                _ => _ = cut.insert(child),
            }
        }
        if !cut.is_empty() {
            tracing::warn!("ignoring a subschema that applies to itself, or through more than {MAX_CHAIN} others");
            self.nodes[id].replace_in_place(|child| if cut.contains(&child) { Self::LOST } else { child });
        }
        heights[id] = Some(below + 1);
        below + 1
    }

    /// Drops the constraints that a loose subschema would make stricter, such as a `not` around it.
    fn spread_looseness(&mut self) {
        let mut parents = vec![Vec::new(); self.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            node.children().for_each(|child| parents[child].push(id));
        }
        let mut loose: Vec<bool> = self.nodes.iter().map(|node| node.loose).collect();
        let mut pending: Vec<Id> = (0..self.len()).filter(|&id| loose[id]).collect();
        while let Some(id) = pending.pop() {
            pending.extend(parents[id].iter().filter(|&&parent| !std::mem::replace(&mut loose[parent], true)));
        }
        for node in &mut self.nodes {
            if node.in_place().any(|id| loose[id]) {
                (node.unevaluated_properties, node.unevaluated_items) = (None, None);
            }
            node.not.take_if(|id| loose[*id]);
            if let Some(contains) = &mut node.contains {
                contains.max.take_if(|_| loose[contains.node]);
            }
            for union in &mut node.unions {
                union.exclusive &= !union.branches.iter().any(|&id| loose[id]);
            }
            let undecidable = node.conditions.extract_if(.., |[test, ..]| loose[*test]);
            node.unions.extend(undecidable.map(|[_, yes, no]| Union { branches: vec![yes, no], exclusive: false }));
        }
    }
}

impl Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}
