//! Finds the faults of a value, whole or with holes. Valid calls do not come here.

use jsonschema::{
    JsonType,
    json::{JsonNumber, cmp},
};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{
    fault::{Fault, Problem, Segment, Verdict},
    graph::{Graph, Id, Node, Union},
    rule::Rule,
    subject::Subject,
    wording,
};

/// A verdict that took this many steps is kept, so that subschemas which share others cannot multiply the work.
const WORTH_KEEPING: usize = 32;
/// An object with more keys than this is looked into by the keys that a node declares.
const WIDE: usize = 32;

pub(super) struct Judge<'a> {
    pub(super) graph: &'a Graph,
    kept: FxHashMap<(Id, usize), Verdict<'a>>,
    steps: usize,
}

/// One node applied to one subject, and the verdict so far.
struct Case<'a> {
    id: Id,
    node: &'a Node,
    subject: Subject<'a>,
    verdict: Verdict<'a>,
}

impl<'a> Case<'a> {
    fn fault(&mut self, problem: Problem<'a>) {
        self.verdict.add(Fault { path: Vec::new(), subject: self.subject, node: self.id, problem });
    }

    fn fault_at(&mut self, segment: Segment<'a>, subject: Subject<'a>, problem: Problem<'a>) {
        self.verdict.add(Fault { path: vec![segment], subject, node: self.id, problem });
    }
}

impl<'a> Judge<'a> {
    pub(super) fn new(graph: &'a Graph) -> Self {
        Self { graph, kept: FxHashMap::default(), steps: 0 }
    }

    pub(super) fn judge(&mut self, id: Id, subject: Subject<'a>) -> Verdict<'a> {
        self.steps += 1;
        if let Some(verdict) = self.kept.get(&(id, subject.address())) {
            return verdict.clone();
        }
        let node = &self.graph[id];
        let doubtful = subject.exact().is_none() || node.unevaluated_properties.or(node.unevaluated_items).is_some();
        let mut case = Case { id, node, subject, verdict: Verdict { doubtful, ..Verdict::default() } };
        let Some(kind) = subject.kind().filter(|&kind| !(node.nullable && kind == JsonType::Null)) else {
            return case.verdict;
        };
        if mismatches(node, subject, kind) {
            case.fault(Problem::Mismatch(vec![id]));
            return case.verdict;
        }
        let first_step = self.steps;
        node.rules.iter().filter(|rule| breaks(rule, subject)).for_each(|rule| case.fault(Problem::Breaks(rule)));
        self.fields(&mut case);
        self.items(&mut case);
        self.combinations(&mut case);
        if self.steps - first_step >= WORTH_KEEPING {
            self.kept.insert((id, subject.address()), case.verdict.clone());
        }
        case.verdict
    }

    fn fields(&mut self, case: &mut Case<'a>) {
        let Case { node, subject, .. } = *case;
        node.required.iter().filter(|key| subject.lacks(key)).for_each(|key| case.fault(Problem::Missing(key)));
        // Each of a union's many small branches would otherwise read all of a wide object.
        let only_declared = node.patterns.is_empty() && node.additional.or(node.names).is_none();
        let fields: Vec<_> = match subject {
            Subject::Exact(Value::Object(all)) if only_declared && all.len() > WIDE => {
                node.properties.keys().filter_map(|key| Some((&**key, Subject::Exact(all.get(key)?)))).collect()
            }
            _ => subject.fields().collect(),
        };
        for (key, field) in fields {
            case.verdict.known_keys += usize::from(node.properties.contains_key(key));
            for id in node.field(key) {
                if id == Graph::NEVER && !node.properties.contains_key(key) {
                    case.fault_at(Segment::Key(key), field, Problem::UnknownKey(None));
                } else {
                    case.verdict.merge(self.judge(id, field), Some(Segment::Key(key)));
                }
            }
            if let Some(reason) = node.names.and_then(|names| self.refusal_of_key(names, key)) {
                case.fault_at(Segment::Key(key), field, Problem::BadKey(reason));
            }
        }
    }

    fn refusal_of_key(&self, names: Id, key: &str) -> Option<String> {
        let key = Value::from(key);
        let verdict = Judge::new(self.graph).judge(names, Subject::Exact(&key));
        verdict.fails().then(|| wording::describe(self.graph, &verdict))
    }

    fn items(&mut self, case: &mut Case<'a>) {
        let Case { node, subject, .. } = *case;
        for (index, item) in subject.items() {
            match node.item(index) {
                Some(Graph::NEVER) if index >= Some(node.prefix.len()) => {
                    case.fault(Problem::ExtraItem);
                }
                Some(id) => case.verdict.merge(self.judge(id, item), Some(Segment::Index(index))),
                None => {}
            }
        }
        if let Some(contains) = &node.contains
            && subject.kind() == Some(JsonType::Array)
            && !subject.is_open()
        {
            let (mut possible, mut certain) = (0, 0);
            for (_, item) in subject.items() {
                let verdict = self.judge(contains.node, item);
                possible += u64::from(!verdict.fails());
                certain += u64::from(verdict.certainly_passes());
            }
            case.verdict.doubtful |= possible != certain;
            if possible < contains.min || contains.max.is_some_and(|max| certain > max) {
                case.fault(Problem::Contains(possible));
            }
        }
    }

    fn combinations(&mut self, case: &mut Case<'a>) {
        let Case { node, subject, .. } = *case;
        for &id in &node.all_of {
            case.verdict.merge(self.judge(id, subject), None);
        }
        for union in &node.unions {
            self.union(union, case);
        }
        match node.not.map(|id| self.decide(id, subject)) {
            Some(Some(true)) => case.fault(Problem::Forbidden),
            Some(None) => case.verdict.doubtful = true,
            _ => {}
        }
        for &[test, yes, no] in &node.conditions {
            match self.decide(test, subject) {
                Some(holds) => case.verdict.merge(self.judge(if holds { yes } else { no }, subject), None),
                None => case.verdict.doubtful = true,
            }
        }
        // Where a `$ref` or a union refuses the value outright, this node's `nullable` is one more choice.
        if node.nullable {
            for fault in case.verdict.faults.iter_mut().filter(|fault| fault.path.is_empty()) {
                if let Problem::Mismatch(expected) = &mut fault.problem {
                    *expected = vec![case.id];
                }
            }
        }
    }

    fn union(&mut self, union: &Union, case: &mut Case<'a>) {
        let mut failed = Vec::new();
        let mut passed = Vec::new();
        for &id in &union.branches {
            match self.judge(id, case.subject) {
                verdict if verdict.fails() => failed.push(verdict),
                verdict if verdict.doubtful => case.verdict.doubtful = true,
                _ if union.exclusive => passed.push(id),
                _ => return,
            }
        }
        if failed.len() == union.branches.len() {
            case.verdict.merge(Verdict::closest(self.graph, &failed), None);
        } else if passed.len() > 1 {
            case.fault(Problem::Ambiguous(passed));
        }
    }

    /// Whether `subject` fits the node, if that can be told.
    pub(super) fn decide(&mut self, id: Id, subject: Subject<'a>) -> Option<bool> {
        let verdict = self.judge(id, subject);
        (verdict.fails() || !verdict.doubtful).then(|| !verdict.fails())
    }
}

/// Whether `subject` has none of the node's types, or none of its values.
fn mismatches(node: &Node, subject: Subject<'_>, kind: JsonType) -> bool {
    let is_integer = || subject.exact().and_then(Value::as_number).is_some_and(JsonNumber::is_integer);
    let has_type = |&wanted: &JsonType| wanted == kind || (wanted == JsonType::Integer && is_integer());
    let may_equal = |value: &Value| subject.exact().map_or(JsonType::from(value) == kind, |it| cmp::equal(it, value));
    (!node.types.is_empty() && !node.types.iter().any(has_type))
        || node.values.as_ref().is_some_and(|values| !values.iter().any(may_equal))
}

fn breaks(rule: &Rule, subject: Subject<'_>) -> bool {
    if let Some(value) = subject.exact() {
        return !rule.accepts(value);
    }
    let (listed, bound) = (Some(subject.items().count() as u64), rule.operand.as_u64());
    match rule.keyword {
        "minItems" => subject.kind() == Some(JsonType::Array) && !subject.is_open() && listed < bound,
        "maxItems" => listed > bound,
        _ => false,
    }
}
