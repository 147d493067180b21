//! Finds the faults of a value that `jsonschema` has refused, or of one that is only partly known.

use jsonschema::JsonType;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{
    fault::{Fault, Findings, Problem, Segment},
    graph::{Combinator, Graph, Id, Node},
    rule::Rule,
    subject::Subject,
    wording,
};

/// Findings that took this many steps are cached, so that shared subschemas cannot cause exponential work.
const WORTH_KEEPING: usize = 32;
/// In an object with more keys than this, the evaluator looks up a node's declared keys instead of reading every key.
const WIDE: usize = 32;

/// What `format` means to an [`Evaluator`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Formats {
    Ignored,
    /// Checked only to choose among the branches of a `oneOf` that all fit otherwise.
    BreakTies,
    Enforced,
}

pub(super) struct Evaluator<'a> {
    graph: &'a Graph,
    formats: Formats,
    kept: FxHashMap<(Id, usize), Findings<'a>>,
    steps: usize,
}

/// The check of one value against one schema node, with the faults found so far.
struct Case<'a> {
    id: Id,
    node: &'a Node,
    subject: Subject<'a>,
    findings: Findings<'a>,
}

impl<'a> Case<'a> {
    fn fault(&mut self, problem: Problem<'a>) {
        self.findings.beyond_defaults |=
            !matches!(problem, Problem::Missing(key) if self.node.defaults.contains_key(key));
        self.findings.add(Fault { path: Vec::new(), subject: self.subject, node: self.id, problem });
    }

    fn fault_at(&mut self, segment: Segment<'a>, subject: Subject<'a>, problem: Problem<'a>) {
        self.findings.beyond_defaults = true;
        self.findings.add(Fault { path: vec![segment], subject, node: self.id, problem });
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(graph: &'a Graph, formats: Formats) -> Self {
        Self { graph, formats, kept: FxHashMap::default(), steps: 0 }
    }

    pub(super) fn evaluate(&mut self, id: Id, subject: Subject<'a>) -> Findings<'a> {
        self.steps += 1;
        if let Some(findings) = self.kept.get(&(id, subject.address())) {
            return findings.clone();
        }
        let node = &self.graph[id];
        let doubtful = subject.exact().is_none() || node.has_unevaluated();
        let mut case = Case { id, node, subject, findings: Findings { doubtful, ..Findings::default() } };
        if subject.kind().is_none_or(|kind| node.nullable && kind == JsonType::Null) {
            return case.findings;
        }
        if node.mismatches(subject) {
            case.fault(Problem::Mismatch(vec![id]));
            return case.findings;
        }
        let first_step = self.steps;
        let rules = node.rules.iter().chain(node.format.iter().filter(|_| self.formats == Formats::Enforced));
        rules.filter(|rule| breaks(rule, subject)).for_each(|rule| case.fault(Problem::Breaks(rule)));
        self.fields(&mut case);
        self.items(&mut case);
        self.combinations(&mut case);
        if self.steps - first_step >= WORTH_KEEPING {
            self.kept.insert((id, subject.address()), case.findings.clone());
        }
        case.findings
    }

    fn fields(&mut self, case: &mut Case<'a>) {
        let Case { node, subject, .. } = *case;
        for key in node.required.iter().filter(|key| subject.lacks(key)) {
            case.findings
                .defaults
                .extend(node.defaults.get_index_of(key).map(|index| (subject.address(), case.id, index)));
            case.fault(Problem::Missing(key));
        }
        // Look up only the declared keys, or each branch of a large union would read every key of a large object.
        let only_declared = node.patterns.is_empty() && node.additional.or(node.names).is_none();
        let fields: Vec<_> = match subject {
            Subject::Exact(Value::Object(all)) if only_declared && all.len() > WIDE => {
                node.properties.keys().filter_map(|key| Some((&**key, Subject::Exact(all.get(key)?)))).collect()
            }
            _ => subject.fields().collect(),
        };
        for (key, field) in fields {
            case.findings.known_keys += usize::from(node.properties.contains_key(key));
            for id in node.field(key) {
                if id == Graph::NEVER && !node.properties.contains_key(key) {
                    case.fault_at(Segment::Key(key), field, Problem::UnknownKey(None));
                } else {
                    case.findings.merge(self.evaluate(id, field), Some(Segment::Key(key)));
                }
            }
            if let Some(reason) = node.names.and_then(|names| self.refusal_of_key(names, key)) {
                case.fault_at(Segment::Key(key), field, Problem::BadKey(reason));
            }
        }
    }

    fn refusal_of_key(&self, names: Id, key: &str) -> Option<String> {
        let key = Value::from(key);
        let findings = Evaluator::new(self.graph, self.formats).evaluate(names, Subject::Exact(&key));
        findings.fails().then(|| wording::describe(self.graph, &findings))
    }

    fn items(&mut self, case: &mut Case<'a>) {
        let Case { node, subject, .. } = *case;
        for (index, item) in subject.items() {
            match node.item(index) {
                Some(Graph::NEVER) if index >= Some(node.prefix.len()) => {
                    case.fault(Problem::ExtraItem);
                }
                Some(id) => case.findings.merge(self.evaluate(id, item), Some(Segment::Index(index))),
                None => {}
            }
        }
        if let Some(contains) = &node.contains
            && subject.kind() == Some(JsonType::Array)
            && !subject.is_open()
        {
            let (mut possible, mut certain) = (0, 0);
            for (_, item) in subject.items() {
                let findings = self.evaluate(contains.node, item);
                possible += u64::from(!findings.fails());
                certain += u64::from(findings.certainly_passes());
            }
            case.findings.doubtful |= possible != certain;
            if possible < contains.min || contains.max.is_some_and(|max| certain > max) {
                case.fault(Problem::Contains(possible));
            }
        }
    }

    fn combinations(&mut self, case: &mut Case<'a>) {
        let Case { node, subject, .. } = *case;
        for (how, members) in &node.combinators {
            if how.is_union() {
                self.union(members, *how == Combinator::OneOf, case);
            } else {
                members.iter().for_each(|&id| case.findings.merge(self.evaluate(id, subject), None));
            }
        }
        match node.not.map(|id| self.decide(id, subject)) {
            Some(Some(true)) => case.fault(Problem::Forbidden),
            Some(None) => case.findings.doubtful = true,
            _ => {}
        }
        for &[test, yes, no] in &node.conditions {
            match self.decide(test, subject) {
                Some(holds) => case.findings.merge(self.evaluate(if holds { yes } else { no }, subject), None),
                None => case.findings.doubtful = true,
            }
        }
        // If a reference or a union refuses the value's type, the message must list `null` among the choices.
        if node.nullable {
            for fault in case.findings.faults.iter_mut().filter(|fault| fault.path.is_empty()) {
                if let Problem::Mismatch(expected) = &mut fault.problem {
                    *expected = vec![case.id];
                }
            }
        }
    }

    fn union(&mut self, branches: &[Id], is_exclusive: bool, case: &mut Case<'a>) {
        let mut failed = Vec::new();
        let mut passed = Vec::new();
        for &id in branches {
            match self.evaluate(id, case.subject) {
                findings if findings.fails() => failed.push(findings),
                findings if findings.doubtful => case.findings.doubtful = true,
                _ if is_exclusive => passed.push(id),
                _ => return,
            }
        }
        if failed.len() == branches.len() {
            case.findings.merge(Findings::of_union(self.graph, &failed), None);
        } else if passed.len() > 1 {
            let mut strict = Evaluator::new(self.graph, Formats::Enforced);
            let fitting = passed.iter().filter(|&&id| !strict.evaluate(id, case.subject).fails());
            if self.formats != Formats::BreakTies || fitting.count() != 1 {
                case.fault(Problem::Ambiguous(passed));
            }
        }
    }

    /// Whether `subject` fits the node. `None` if the evaluator cannot be sure, as for a partly known value.
    fn decide(&mut self, id: Id, subject: Subject<'a>) -> Option<bool> {
        let findings = self.evaluate(id, subject);
        (findings.fails() || !findings.doubtful).then(|| !findings.fails())
    }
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
