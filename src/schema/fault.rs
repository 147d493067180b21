//! What is wrong with a value, and which branch of a union it came closest to.

use std::{cmp::Reverse, mem::discriminant};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{
    graph::{Graph, Id},
    rule::Rule,
    subject::Subject,
};

const MAX_FAULTS: usize = 20;
/// Faults of one kind are capped, so that a mistake repeated in every row leaves room for the others.
const MAX_ALIKE: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Segment<'a> {
    Key(&'a str),
    /// An array index. It is `None` if a spread (`...items`) in the array makes the position unknown.
    Index(Option<usize>),
}

#[derive(Clone)]
pub(super) enum Problem<'a> {
    /// The value matches none of these nodes in its type, `enum` or `const`.
    Mismatch(Vec<Id>),
    Breaks(&'a Rule),
    Missing(&'a str),
    /// The object fits no branch of a union. Each list holds the missing keys of one branch.
    MissingOneOf(Vec<Vec<&'a str>>),
    /// A key that is not allowed, with the declared key that it misspells.
    UnknownKey(Option<&'a str>),
    /// A key that `propertyNames` refuses, and why.
    BadKey(String),
    /// An item past the end of a tuple.
    ExtraItem,
    Contains(u64),
    /// The value fits the schema under `not`.
    Forbidden,
    /// The value fits all these branches of a `oneOf`, but must fit only one.
    Ambiguous(Vec<Id>),
}

#[derive(Clone)]
pub(super) struct Fault<'a> {
    /// The path to the faulty part of the value, innermost segment first.
    pub(super) path: Vec<Segment<'a>>,
    pub(super) subject: Subject<'a>,
    /// The schema node that refuses that part of the value.
    pub(super) node: Id,
    pub(super) problem: Problem<'a>,
}

impl Fault<'_> {
    /// Whether `other` would tell the reader nothing new.
    fn covers(&self, other: &Self) -> bool {
        self.subject.address() == other.subject.address()
            && match (&self.problem, &other.problem) {
                (Problem::UnknownKey(_), Problem::UnknownKey(_)) => true,
                (Problem::Missing(key), Problem::Missing(other)) => key == other,
                _ => self.is_like(other),
            }
    }

    /// Whether `other` is the same mistake, perhaps in another place.
    fn is_like(&self, other: &Self) -> bool {
        self.node == other.node
            && match (&self.problem, &other.problem) {
                (Problem::Missing(key), Problem::Missing(other)) => key == other,
                (Problem::Breaks(rule), Problem::Breaks(other)) => rule.keyword == other.keyword,
                (Problem::UnknownKey(_), Problem::UnknownKey(_)) => self.path.first() == other.path.first(),
                (problem, other) => discriminant(problem) == discriminant(other),
            }
    }
}

/// The outcome of checking a value against one schema node.
#[derive(Clone, Default)]
pub(super) struct Findings<'a> {
    /// Faults that remain whatever the unknown parts of the value turn out to be.
    pub(super) faults: Vec<Fault<'a>>,
    /// Whether there are more faults than those listed.
    pub(super) truncated: bool,
    /// Whether more faults may exist, because the value is partly unknown or the schema has `unevaluated*` keywords.
    pub(super) doubtful: bool,
    /// How many of the value's top-level keys the node declares. This helps to pick the closest branch of a union.
    pub(super) known_keys: usize,
    /// The missing keys that have a default, each as (object's address, node, position in `Node::defaults`).
    pub(super) defaults: IndexSet<(usize, Id, usize), FxBuildHasher>,
    /// Whether the value has a fault that filling in defaults would not fix.
    pub(super) beyond_defaults: bool,
}

impl<'a> Findings<'a> {
    pub(super) fn fails(&self) -> bool {
        !self.faults.is_empty()
    }

    pub(super) fn certainly_passes(&self) -> bool {
        !self.fails() && !self.doubtful
    }

    pub(super) fn add(&mut self, fault: Fault<'a>) {
        if self.faults.iter().any(|listed| listed.covers(&fault)) {
            return;
        }
        let alike = self.faults.iter().filter(|listed| listed.is_like(&fault)).count();
        if alike < MAX_ALIKE && self.faults.len() < MAX_FAULTS {
            self.faults.push(fault);
        } else {
            self.truncated = true;
        }
    }

    /// Adds `other`, the findings about the field or item at `segment`. Without a
    /// segment they are about the same value.
    pub(super) fn merge(&mut self, other: Self, segment: Option<Segment<'a>>) {
        self.truncated |= other.truncated;
        self.doubtful |= other.doubtful;
        self.beyond_defaults |= other.beyond_defaults;
        self.defaults.extend(other.defaults);
        if segment.is_none() {
            self.known_keys = self.known_keys.saturating_add(other.known_keys);
        }
        for mut fault in other.faults {
            fault.path.extend(segment);
            self.add(fault);
        }
    }

    /// Adds the faults for misspelt keys, and removes the faults that only follow from the misspelling. Faults for
    /// missing keys that have a default are removed too.
    pub(super) fn add_misspelt(&mut self, graph: &Graph, misspelt: Self) {
        let causes = |key: &Fault<'_>, fault: &Fault<'_>| match (&key.problem, &fault.problem) {
            (Problem::UnknownKey(meant), Problem::Missing(missing)) => {
                (*meant == Some(missing) && key.path[1..] == fault.path)
                    || graph[fault.node].defaults.contains_key(*missing)
            }
            (_, Problem::UnknownKey(_)) => key.path == fault.path,
            _ => false,
        };
        self.faults.retain(|fault| !misspelt.faults.iter().any(|key| causes(key, fault)));
        self.merge(misspelt, None);
    }

    /// The fault which shows that the caller did not mean this branch of a union: a wrong type or value, or else a
    /// wrong value in a tag field, such as `kind`.
    fn ruling_out(&self, graph: &Graph) -> Option<&Fault<'a>> {
        let decisive = self.faults.iter().filter(|fault| match (&fault.problem, &fault.path[..]) {
            (Problem::Mismatch(_), []) => true,
            (Problem::Mismatch(expected), [Segment::Key(_)]) => expected.iter().all(|&id| graph[id].is_tag()),
            _ => false,
        });
        decisive.min_by_key(|fault| fault.path.len())
    }

    /// The findings for a union whose `branches` all fail.
    pub(super) fn of_union(graph: &Graph, branches: &[Self]) -> Self {
        let completable = || branches.iter().filter(|branch| !branch.beyond_defaults);
        let most_keys = completable().map(|branch| branch.known_keys).max();
        match completable().filter(|branch| Some(branch.known_keys) == most_keys).collect::<Vec<_>>()[..] {
            [] => Self::closest(graph, branches),
            [only] => only.clone(),
            // Filling in the defaults of one branch would be a guess at what the caller meant.
            _ => Self { defaults: IndexSet::default(), beyond_defaults: true, ..Self::closest(graph, branches) },
        }
    }

    fn closest(graph: &Graph, branches: &[Self]) -> Self {
        let distance = |findings: &Self| {
            let ruled_out = findings.ruling_out(graph).map(|fault| Reverse(fault.path.len()));
            (ruled_out, Reverse(findings.known_keys), findings.truncated, findings.faults.len())
        };
        let Some(best) = branches.iter().min_by_key(|findings| distance(findings)) else { return Self::default() };
        let only =
            |fault: &Fault<'a>, problem| Self { faults: vec![Fault { problem, ..fault.clone() }], ..best.clone() };

        // Every branch is ruled out, so list the types or tags that would select one.
        if let Some(tag) = best.ruling_out(graph) {
            let rivals = branches.iter().filter_map(|findings| findings.ruling_out(graph));
            let mut expected = IndexSet::<Id>::new();
            for rival in rivals.filter(|rival| rival.path == tag.path) {
                if let Problem::Mismatch(nodes) = &rival.problem {
                    expected.extend(nodes);
                }
            }
            return only(tag, Problem::Mismatch(expected.into_iter().collect()));
        }
        let is_as_close =
            |findings: &&Self| findings.known_keys == best.known_keys && findings.ruling_out(graph).is_none();
        let choices: Vec<_> = branches.iter().filter(is_as_close).filter_map(Self::missing_keys).collect();
        if best.missing_keys().is_some() && choices.iter().any(|keys| *keys != choices[0]) {
            return only(&best.faults[0], Problem::MissingOneOf(choices));
        }
        best.clone()
    }

    /// The keys that the object lacks, if nothing else is wrong with it.
    fn missing_keys(&self) -> Option<Vec<&'a str>> {
        let key = |fault: &Fault<'a>| match fault.problem {
            Problem::Missing(key) if fault.path.is_empty() => Some(key),
            _ => None,
        };
        self.faults.iter().map(key).collect()
    }
}
