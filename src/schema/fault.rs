//! What is wrong with a value, and which branch of a union it came closest to.

use std::{cmp::Reverse, mem::discriminant};

use super::{
    graph::{Graph, Id},
    rule::Rule,
    subject::Subject,
};

const MAX_FAULTS: usize = 20;
/// The same slip in a thousand rows must not crowd out the others.
const MAX_ALIKE: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Segment<'a> {
    Key(&'a str),
    /// `None` after a spread.
    Index(Option<usize>),
}

#[derive(Clone)]
pub(super) enum Problem<'a> {
    /// Has the type or value of none of these nodes.
    Mismatch(Vec<Id>),
    Breaks(&'a Rule),
    Missing(&'a str),
    /// Lacks keys for each branch of a union.
    MissingOneOf(Vec<Vec<&'a str>>),
    /// A key that is not allowed, with the declared key that it respells.
    UnknownKey(Option<&'a str>),
    /// A key that `propertyNames` refuses, and why.
    BadKey(String),
    /// An item past the end of a tuple.
    ExtraItem,
    Contains(u64),
    /// Fits `not`.
    Forbidden,
    /// Fits these branches of a `oneOf`.
    Ambiguous(Vec<Id>),
}

#[derive(Clone)]
pub(super) struct Fault<'a> {
    /// From the subject outwards.
    pub(super) path: Vec<Segment<'a>>,
    pub(super) subject: Subject<'a>,
    /// The node that objects.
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

    /// Whether `other` is the same slip, perhaps in another place.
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

/// The outcome of judging a subject by one node.
#[derive(Clone, Default)]
pub(super) struct Verdict<'a> {
    /// Faults that no filling of the subject's holes would mend.
    pub(super) faults: Vec<Fault<'a>>,
    /// Whether there are more faults than those listed.
    pub(super) truncated: bool,
    /// Whether there may be faults that cannot be seen yet.
    pub(super) doubtful: bool,
    /// How many of the subject's own keys the node declares.
    pub(super) known_keys: usize,
}

impl<'a> Verdict<'a> {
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

    /// Takes in the verdict on a part of the subject, or, without a segment, another on the subject itself.
    pub(super) fn merge(&mut self, other: Self, segment: Option<Segment<'a>>) {
        self.truncated |= other.truncated;
        self.doubtful |= other.doubtful;
        if segment.is_none() {
            self.known_keys = self.known_keys.saturating_add(other.known_keys);
        }
        for mut fault in other.faults {
            fault.path.extend(segment);
            self.add(fault);
        }
    }

    /// The fault which shows that this branch was not meant: a wrong type or value, or else a wrong tag in a field.
    pub(super) fn ruling_out(&self, graph: &Graph) -> Option<&Fault<'a>> {
        let is_constant = |&id: &Id| graph[id].values.as_ref().is_some_and(|values| values.len() == 1);
        let decisive = self.faults.iter().filter(|fault| match (&fault.problem, &fault.path[..]) {
            (Problem::Mismatch(_), []) => true,
            (Problem::Mismatch(expected), [Segment::Key(_)]) => expected.iter().all(is_constant),
            _ => false,
        });
        decisive.min_by_key(|fault| fault.path.len())
    }

    /// One verdict for a union whose `branches` all fail.
    pub(super) fn closest(graph: &Graph, branches: &[Self]) -> Self {
        let distance = |verdict: &Self| {
            let ruled_out = verdict.ruling_out(graph).map(|fault| Reverse(fault.path.len()));
            (ruled_out, Reverse(verdict.known_keys), verdict.truncated, verdict.faults.len())
        };
        let Some(best) = branches.iter().min_by_key(|verdict| distance(verdict)) else { return Self::default() };
        let only =
            |fault: &Fault<'a>, problem| Self { faults: vec![Fault { problem, ..fault.clone() }], ..best.clone() };

        // No branch was picked, so say what would pick one.
        if let Some(tag) = best.ruling_out(graph) {
            let rivals = branches.iter().filter_map(|verdict| verdict.ruling_out(graph));
            let mut expected = indexmap::IndexSet::<Id>::new();
            for rival in rivals.filter(|rival| rival.path == tag.path) {
                if let Problem::Mismatch(nodes) = &rival.problem {
                    expected.extend(nodes);
                }
            }
            return only(tag, Problem::Mismatch(expected.into_iter().collect()));
        }
        let is_as_close =
            |verdict: &&Self| verdict.known_keys == best.known_keys && verdict.ruling_out(graph).is_none();
        let choices: Vec<_> = branches.iter().filter(is_as_close).filter_map(Self::missing_keys).collect();
        if best.missing_keys().is_some() && choices.iter().any(|keys| *keys != choices[0]) {
            return only(&best.faults[0], Problem::MissingOneOf(choices));
        }
        best.clone()
    }

    /// The keys that the subject lacks, if nothing else is wrong.
    fn missing_keys(&self) -> Option<Vec<&'a str>> {
        let key = |fault: &Fault<'a>| match fault.problem {
            Problem::Missing(key) if fault.path.is_empty() => Some(key),
            _ => None,
        };
        self.faults.iter().map(key).collect()
    }
}
