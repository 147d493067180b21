//! Keys that a tool would silently ignore, such as `dry_run` for `dryRun`.
//!
//! Whether a key is declared depends on all the subschemas that apply to its object, so this is a pass of its own.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::{
    MAX_DEPTH,
    fault::{Fault, Problem, Segment, Verdict},
    graph::{Graph, Id, Node},
    judge::Judge,
    subject::Subject,
};
use crate::text::fold;

/// Every key that a schema names anywhere: enough to clear nearly all values without a look at the schema.
pub(super) struct Spellings {
    /// Keys that the schema spells in only one way.
    unambiguous: FxHashSet<String>,
    folded: FxHashSet<String>,
}

/// What one quick pass over a value finds.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) depth: usize,
    /// Whether some key may be respelled.
    pub(super) suspect: bool,
}

impl Spellings {
    pub(super) fn new(graph: &Graph) -> Self {
        let mut by_fold = FxHashMap::<String, Option<&str>>::default();
        for key in graph.nodes().iter().flat_map(Node::keys) {
            by_fold.entry(fold(key)).or_insert(Some(key)).take_if(|spelling| *spelling != key);
        }
        let unambiguous = by_fold.values().flatten().map(|&key| key.to_owned()).collect();
        Self { unambiguous, folded: by_fold.into_keys().collect() }
    }

    /// `None` if the value is nested too deeply.
    pub(super) fn survey(&self, value: &Value) -> Option<Survey> {
        let mut survey = Survey::default();
        self.visit(value, 0, &mut survey).map(|()| survey)
    }

    fn visit(&self, value: &Value, depth: usize, survey: &mut Survey) -> Option<()> {
        survey.depth = survey.depth.max(depth);
        match value {
            _ if depth > MAX_DEPTH => None,
            Value::Array(items) => items.iter().try_for_each(|item| self.visit(item, depth + 1, survey)),
            Value::Object(fields) => fields.iter().try_for_each(|(key, field)| {
                survey.suspect = survey.suspect || self.is_suspect(key);
                self.visit(field, depth + 1, survey)
            }),
            _ => Some(()),
        }
    }

    fn is_suspect(&self, key: &str) -> bool {
        !self.folded.is_empty() && !self.unambiguous.contains(key) && self.folded.contains(&fold(key))
    }
}

/// How a node bears on a value.
#[derive(Clone, Copy, Default, PartialEq)]
struct Bearing {
    /// The value may fit it, so the keys that it declares or allows are fine.
    permits: bool,
    /// The value's author surely had it in view, so its keys are the right spellings.
    suggests: bool,
    /// The value must fit it.
    binds: bool,
}

impl Bearing {
    const FULL: Self = Self { permits: true, suggests: true, binds: true };

    fn and(self, other: Self) -> Self {
        self.combine(other, |a, b| a && b)
    }

    fn or(self, other: Self) -> Self {
        self.combine(other, |a, b| a || b)
    }

    fn combine(self, other: Self, join: fn(bool, bool) -> bool) -> Self {
        Self {
            permits: join(self.permits, other.permits),
            suggests: join(self.suggests, other.suggests),
            binds: join(self.binds, other.binds),
        }
    }
}

type Nodes = IndexMap<Id, Bearing>;

/// Adds to `verdict` the keys of `subject` that respell a declared key, or that `unevaluatedProperties` refuses.
pub(super) fn add_stray_keys<'a>(judge: &mut Judge<'a>, subject: Subject<'a>, verdict: &mut Verdict<'a>) {
    let stray = stray_keys(judge, vec![(Graph::ROOT, Bearing::FULL)], subject);
    // A required key that is only respelled is one slip, not two.
    verdict.faults.retain(|fault| {
        !stray.faults.iter().any(|key| match (&key.problem, &fault.problem) {
            (Problem::UnknownKey(Some(meant)), Problem::Missing(missing)) => {
                meant == missing && key.path[1..] == fault.path
            }
            (Problem::UnknownKey(Some(_)), Problem::UnknownKey(_)) => key.path == fault.path,
            _ => false,
        })
    });
    verdict.merge(stray, None);
}

fn stray_keys<'a>(judge: &mut Judge<'a>, direct: Vec<(Id, Bearing)>, subject: Subject<'a>) -> Verdict<'a> {
    let mut verdict = Verdict::default();
    if direct.is_empty() || (subject.fields().next().is_none() && subject.items().next().is_none()) {
        return verdict;
    }
    let graph = judge.graph;
    let nodes = applying(judge, direct, subject);
    let below = |select: &dyn Fn(&Node) -> Vec<Id>| {
        let each = |(&id, &bearing)| select(&graph[id]).into_iter().map(move |child| (child, bearing));
        nodes.iter().flat_map(each).collect::<Vec<_>>()
    };
    let mut spellings = None;
    for (key, field) in subject.fields() {
        if !nodes.iter().any(|(&id, bearing)| bearing.permits && allows(&graph[id], key)) {
            let suggesting = nodes.iter().filter(|(_, bearing)| bearing.suggests).map(|(&id, _)| id);
            let spellings: &FxHashMap<_, _> = spellings.get_or_insert_with(|| {
                suggesting.flat_map(|id| graph[id].keys().map(move |key| (fold(key), (id, key)))).collect()
            });
            let respelled = spellings.get(&fold(key)).filter(|(_, meant)| *meant != key);
            let refusal = respelled.map(|&(id, meant)| (id, Some(meant))).or_else(|| {
                let closes = |id: Id| graph[id].unevaluated_properties == Some(Graph::NEVER);
                nodes.iter().find(|&(&id, bearing)| bearing.binds && closes(id)).map(|(&id, _)| (id, None))
            });
            if let Some((node, meant)) = refusal {
                let problem = Problem::UnknownKey(meant);
                verdict.add(Fault { path: vec![Segment::Key(key)], subject: field, node, problem });
            }
        }
        verdict.merge(stray_keys(judge, below(&|node| node.field(key)), field), Some(Segment::Key(key)));
    }
    for (index, item) in subject.items() {
        let direct = below(&|node| node.item(index).into_iter().collect());
        verdict.merge(stray_keys(judge, direct, item), Some(Segment::Index(index)));
    }
    verdict
}

/// Whether the node declares `key`, or explicitly allows it as an extra.
fn allows(node: &Node, key: &str) -> bool {
    node.properties.contains_key(key)
        || node.required.contains(key)
        || node.field(key).into_iter().chain(node.unevaluated_properties).any(|id| id != Graph::NEVER)
}

/// The nodes in `pending`, and those that apply to `subject` through them.
fn applying<'a>(judge: &mut Judge<'a>, mut pending: Vec<(Id, Bearing)>, subject: Subject<'a>) -> Nodes {
    let graph = judge.graph;
    let mut nodes = Nodes::new();
    while let Some((id, bearing)) = pending.pop() {
        let known = nodes.get(&id).copied().unwrap_or_default();
        let joined = bearing.or(known);
        if joined == known {
            continue;
        }
        nodes.insert(id, joined);
        let node = &graph[id];
        pending.extend(node.all_of.iter().map(|&id| (id, joined)));
        for union in &node.unions {
            let verdicts: Vec<_> = union.branches.iter().map(|&id| judge.judge(id, subject)).collect();
            let fitting = verdicts.iter().filter(|verdict| !verdict.fails()).count();
            for (&id, verdict) in union.branches.iter().zip(&verdicts) {
                let near = verdict.ruling_out(graph).is_none();
                let permits = !verdict.fails() || (fitting == 0 && near);
                let binds = permits && fitting == 1;
                // A hole may yet rule a branch out, unless there is no other.
                let suggests = binds || (near && (fitting == 0 || subject.exact().is_some()));
                pending.push((id, joined.and(Bearing { permits, suggests, binds })));
            }
        }
        for &[test, yes, no] in &node.conditions {
            let holds = judge.decide(test, subject);
            pending.push((test, joined.and(Bearing { permits: true, ..Bearing::default() })));
            for (id, side) in [(yes, true), (no, false)] {
                let binds = holds == Some(side);
                pending.push((id, joined.and(Bearing { permits: holds != Some(!side), suggests: binds, binds })));
            }
        }
    }
    nodes
}
