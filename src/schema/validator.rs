//! Checks values against a schema. Each error is text for a model.

use std::{ptr, sync::OnceLock, thread};

use indexmap::IndexMap;
use jsonschema::{
    Draft, JsonType, PatternCache,
    json::{JsonText, SerdeJson},
};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{
    emit::emit,
    evaluate::{Evaluator, Formats},
    fault::{Findings, Problem},
    graph::Graph,
    keys::Undeclared,
    read::Schema,
    rule::options,
    sanitize::{MAX_CHAIN, Nesting, sanitize},
    stretches,
    subject::{MAX_DEPTH, Subject, settle},
    wording::{self, describe},
};
use crate::{json::Json, literal::Literal};

/// Compiling a subschema takes several times as much stack as validating against it.
const FRAMES_PER_SUBSCHEMA: usize = 8;
/// The deepest nesting while `jsonschema` compiles: the root and eight reference targets, each `MAX_DEPTH` deep.
const MOST_NESTED: usize = 9 * MAX_DEPTH;

/// Checks the arguments of calls.
pub(crate) type InputValidator = Validator<SerdeJson>;
/// Checks results as text, without building a tree.
pub(crate) type OutputValidator = Validator<JsonText>;

impl InputValidator {
    /// Fills in the defaults of required properties and validates. Returns the undeclared top-level keys, as one list.
    pub(crate) fn prepare(&self, input: &mut Value) -> Result<Option<String>, String> {
        let measure =
            |input: &Value| depth(input, 0).ok_or_else(|| format!("nested more than {MAX_DEPTH} levels deep"));
        let mut depth = measure(input)?;
        // Misspelt keys are looked for first, or a default would silently replace the value that was meant.
        let Undeclared { misspelt, top_level, .. } = Undeclared::find(&self.graph, Subject::Exact(input));
        let extra_keys = (!top_level.is_empty()).then(|| wording::key_list(top_level, ", "));
        // A default may be an object that needs defaults itself, so filling in takes up to a few rounds.
        for _ in 0..if misspelt.fails() { 0 } else { 8 } {
            if self.descend(depth, || self.accepts(input)) {
                return Ok(extra_keys);
            }
            let defaults = self.descend(depth, || self.missing_defaults(input));
            if defaults.is_empty() {
                break;
            }
            fill(input, &defaults);
            depth = measure(input)?;
        }
        self.descend(depth, || self.explain(Subject::Exact(input), true)).map(|()| extra_keys)
    }

    /// Fails only if every value that `input` could become would fail.
    pub(crate) fn check_literal(&self, input: &Literal) -> Result<(), String> {
        if let (Literal::Scalar(mut value), _) = settle(input, &[]) {
            return self.prepare(&mut value).map(drop);
        }
        if self.is_approximate {
            return Ok(());
        }
        // A default may be filled in later, so each key that has one counts as not known yet.
        let defaulted: Vec<&String> = self.graph.nodes.iter().flat_map(|node| node.defaults.keys()).collect();
        let (partial, depth) = settle(input, &defaulted);
        self.descend(depth, || self.explain(Subject::from(&partial), true))
    }
}

impl OutputValidator {
    pub(crate) fn check(&self, output: &Json) -> Result<(), String> {
        let text = output.as_str().as_bytes();
        if self.accepts_all_that_start_with(text[0]) {
            return Ok(());
        }
        let depth_at_most = memchr::memchr2_iter(b'[', b'{', text).take(MAX_DEPTH).count();
        self.descend(depth_at_most, || {
            let accepts = |text: &[u8]| JsonText::parse(text).is_ok_and(|document| self.accepts(document.root()));
            if (self.checks_items_apart() && stretches::all_pass(text, accepts)) || accepts(text) {
                return Ok(());
            }
            self.explain(Subject::Exact(&output.parse().map_err(|error| format!("cannot be checked: {error}"))?), false)
        })
    }
}

/// One schema, ready for values in the representation `F`.
pub(crate) struct Validator<F: jsonschema::json::Json> {
    graph: Graph,
    nesting: Nesting,
    validator: Option<jsonschema::Validator<F>>,
    /// Whether `validator` may accept a value that does not fit `graph`, because it reads references differently.
    is_approximate: bool,
    /// A second validator that enforces `format`. It is compiled on first need, and only if the schema has a format.
    with_formats: OnceLock<Option<jsonschema::Validator>>,
}

impl<F: jsonschema::json::Json> Validator<F> {
    /// Compiles the schema as it is written if that is possible and safe, and otherwise rewritten from its graph.
    pub(crate) fn new(source: &Value) -> Self {
        /// `jsonschema` takes exponential time over `unevaluated*` keywords that nest without references between them.
        const MOST_UNEVALUATED: usize = 8;

        let Schema { mut graph, ignored, draft, exceeds_draft, has_ref_siblings, .. } = Schema::read(source);
        let (patterns, mut survey) = (PatternCache::new(), Survey::default());
        let mut nesting = sanitize(&mut graph, &patterns);
        let is_safe = survey.visit(source, 0).is_some()
            && !nesting.was_cut
            && (!survey.has_scopes || survey.objects <= MAX_CHAIN)
            && survey.unevaluated <= MOST_UNEVALUATED;
        let build = |draft, schema: &Value| {
            let options = || options::<F>().with_draft(draft).with_pattern_cache(patterns.clone());
            with_stack(survey.objects.min(MOST_NESTED) * FRAMES_PER_SUBSCHEMA, || options().build(schema))
        };
        if is_safe
            && !exceeds_draft
            && draft != Draft::Unknown
            && let Ok(validator) = build(draft, source)
        {
            if survey.has_scopes {
                // The graph may have missed a chain of references, so assume the
                // longest possible: every subschema once.
                (nesting.chain, nesting.height) = (survey.objects, None);
            }
            let is_approximate = survey.has_scopes || (has_ref_siblings && draft < Draft::Draft201909);
            return Self { graph, nesting, validator: Some(validator), is_approximate, with_formats: OnceLock::new() };
        }
        ignored.iter().for_each(|keyword| tracing::warn!("ignoring {keyword} in a schema, as it cannot be checked"));
        let validator = build(Draft::Draft202012, &emit(&graph));
        let validator = validator.inspect_err(|error| tracing::warn!("a schema is not enforced: {error}")).ok();
        Self { graph, nesting, validator, is_approximate: false, with_formats: OnceLock::new() }
    }

    fn accepts(&self, value: F::Node<'_>) -> bool {
        self.validator.as_ref().is_none_or(|validator| validator.is_valid(value))
    }

    /// Whether the schema only names a type, as most MCP tools' output schemas do, and JSON text that starts with the
    /// byte `first` has that type. Such a result needs no further check.
    fn accepts_all_that_start_with(&self, first: u8) -> bool {
        let root = &self.graph[Graph::ROOT];
        let found = match first {
            b'{' => JsonType::Object,
            b'"' => JsonType::String,
            _ => return false,
        };
        let is_bare = root.values.is_none() && root.rules.is_empty() && root.required.is_empty();
        is_bare
            && root.types == [found]
            && root.in_place().next().is_none()
            && root.children().all(|id| id == Graph::ANY)
    }

    /// Whether the schema constrains a list only item by item, so that a long list can be checked in parts.
    fn checks_items_apart(&self) -> bool {
        let root = &self.graph[Graph::ROOT];
        root.values.is_none() && root.rules.is_empty() && root.prefix.is_empty() && root.children().eq(root.items)
    }

    /// Runs `walk` with enough stack to recurse through the schema for a value of this depth.
    fn descend<T: Send>(&self, depth: usize, walk: impl Fn() -> T + Sync) -> T {
        with_stack(self.nesting.at_depth(depth), walk)
    }

    fn missing_defaults(&self, value: &Value) -> Defaults<'_> {
        let mut defaults = Defaults::default();
        for (object, node, index) in
            Evaluator::new(&self.graph, Formats::Ignored).evaluate(Graph::ROOT, Subject::Exact(value)).defaults
        {
            defaults.entry(object).or_default().extend(self.graph[node].defaults.get_index(index));
        }
        defaults
    }

    /// Finds and describes the faults of a value that `jsonschema` refused, or of a value that is only partly known.
    fn explain(&self, subject: Subject<'_>, checks_spelling: bool) -> Result<(), String> {
        let Undeclared { mut misspelt, unevaluated, .. } = Undeclared::find(&self.graph, subject);
        misspelt.faults.retain(|_| checks_spelling);
        let mut findings = Evaluator::new(&self.graph, Formats::Ignored).evaluate(Graph::ROOT, subject);
        if self.formats_may_decide(subject, &findings) {
            findings = Findings::default();
        } else if !findings.fails() && !misspelt.fails() && subject.exact().is_some() {
            return Err(if unevaluated.fails() {
                describe(&self.graph, &unevaluated)
            } else {
                wording::UNEXPLAINED.into()
            });
        }
        if misspelt.fails() {
            findings.add_misspelt(&self.graph, misspelt);
        }
        if findings.fails() { Err(describe(&self.graph, &findings)) } else { Ok(()) }
    }

    /// Ignoring a `format` makes a `not`, an `if` or a `oneOf` around it stricter. A value therefore also passes if it
    /// is valid with formats asserted, or if it only fits too many branches of a `oneOf` and the formats pick one.
    fn formats_may_decide(&self, subject: Subject<'_>, findings: &Findings<'_>) -> bool {
        if self.graph.nodes.iter().all(|node| node.format.is_none()) {
            return false;
        }
        let evaluate = |formats| Evaluator::new(&self.graph, formats).evaluate(Graph::ROOT, subject);
        let Some(value) = subject.exact() else {
            return findings.fails() && !(evaluate(Formats::BreakTies).fails() && evaluate(Formats::Enforced).fails());
        };
        let is_ambiguous = findings.faults.iter().all(|fault| matches!(fault.problem, Problem::Ambiguous(_)));
        // If the graph is approximate and shows no fault, it has missed why `jsonschema` refused the value. The
        // validator with formats is built from that graph, so it must not overrule the refusal.
        ((findings.fails() || !self.is_approximate) && self.accepts_with_formats(value))
            || (findings.fails() && is_ambiguous && evaluate(Formats::BreakTies).certainly_passes())
    }

    fn accepts_with_formats(&self, value: &Value) -> bool {
        let build = || options::<SerdeJson>().should_validate_formats(true).build(&emit(&self.graph)).ok();
        let frames = self.graph.nodes.len().min(MOST_NESTED) * FRAMES_PER_SUBSCHEMA;
        self.with_formats.get_or_init(|| with_stack(frames, build)).as_ref().is_some_and(|it| it.is_valid(value))
    }
}

/// Facts about a schema's JSON that the graph lacks. They decide whether the schema is safe to compile as written.
#[derive(Default)]
struct Survey {
    objects: usize,
    unevaluated: usize,
    /// Whether a reference's target may depend on a nested `$id` or anchor, or on the path taken (`$dynamicRef`).
    has_scopes: bool,
}

impl Survey {
    /// Adds `value` and its parts to the counts. Returns `None` if the schema is nested too deeply.
    fn visit(&mut self, value: &Value, depth: usize) -> Option<()> {
        for (key, value) in value.as_object().into_iter().flatten() {
            self.unevaluated += usize::from(key.starts_with("unevaluated"));
            self.has_scopes |= value.is_string()
                && match key.as_str() {
                    "$id" | "id" | "$schema" => depth > 0,
                    key => matches!(key, "$anchor" | "$dynamicAnchor" | "$dynamicRef" | "$recursiveRef"),
                };
        }
        self.objects += usize::from(value.is_object());
        parts(value).try_for_each(|part| (depth < MAX_DEPTH).then(|| self.visit(part, depth + 1))?)
    }
}

fn parts(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|fields| fields.values()))
}

/// The depth of the deepest part of `value`, which is itself at `level`. `None` if that is too deep.
fn depth(value: &Value, level: usize) -> Option<usize> {
    parts(value)
        .try_fold(level, |deepest, part| Some(deepest.max((level < MAX_DEPTH).then(|| depth(part, level + 1))??)))
}

/// The fields to add to each object, by its address.
type Defaults<'a> = FxHashMap<usize, IndexMap<&'a String, &'a Value>>;

fn fill(value: &mut Value, defaults: &Defaults<'_>) {
    let missing = defaults.get(&ptr::from_ref(value).addr()).into_iter().flatten();
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, defaults)),
        Value::Object(fields) => {
            // The fields are filled first, because adding a key may move them to other addresses.
            fields.values_mut().for_each(|field| fill(field, defaults));
            fields.extend(missing.map(|(&key, &default)| (key.clone(), default.clone())));
        }
        _ => {}
    }
}

/// Runs `work` with enough stack for `frames` nested subschemas. Only an unusually deep schema needs a new thread.
fn with_stack<T: Send>(frames: usize, work: impl Fn() -> T + Sync) -> T {
    const FRAMES_IN_PLACE: usize = 160;
    const FRAME_BYTES: usize = 16 << 10;
    if frames <= FRAMES_IN_PLACE {
        return work();
    }
    thread::scope(|scope| match thread::Builder::new().stack_size(frames * FRAME_BYTES).spawn_scoped(scope, &work) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        // The estimate is a worst case, so the work will probably fit the caller's stack.
        Err(_) => work(),
    })
}
