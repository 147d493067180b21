//! Validation of arguments and results against JSON Schema.
//!
//! A schema is first read into a [`Graph`], which leaves out whatever is malformed or could not be checked in bounded
//! time. `jsonschema` compiles that graph and passes valid values. The [`Judge`] walks the same graph, only to explain
//! a refusal or to check a value with holes.

mod emit;
mod fault;
mod graph;
mod judge;
mod keys;
mod read;
pub(crate) mod references;
mod rule;
mod stretches;
mod subject;
mod wording;

use std::{sync::OnceLock, thread};

use jsonschema::json::{JsonText, SerdeJson};
use serde_json::Value;

pub(crate) use self::references::References;
use self::{graph::Graph, judge::Judge, keys::Spellings, subject::Subject};
use crate::{json::Json, literal::Literal, tool::ToolSpec};

/// The nesting at which `serde_json` stops parsing.
const MAX_DEPTH: usize = 128;

/// Checks values against one tool's schemas, which it compiles on first use. Each error is text for a model.
#[derive(Default)]
pub(crate) struct Validator {
    // Boxed, since most tools of a large catalog are never called.
    arguments: OnceLock<Box<(Compiled<SerdeJson>, Spellings)>>,
    results: OnceLock<Box<Compiled<JsonText>>>,
}

impl Validator {
    pub(crate) fn check_arguments(&self, spec: &ToolSpec, arguments: &Value) -> Result<(), String> {
        let (compiled, spellings) = self.for_arguments(spec);
        let survey = spellings.survey(arguments).ok_or_else(|| format!("nested more than {MAX_DEPTH} levels deep"))?;
        compiled.descend(survey.depth, || {
            let valid = compiled.accepts(arguments);
            if valid && !survey.suspect {
                return Ok(());
            }
            compiled.explain(Subject::Exact(arguments), true)?;
            if valid { Ok(()) } else { Err(wording::UNEXPLAINED.into()) }
        })
    }

    /// Fails only if every value that `arguments` could become would fail.
    pub(crate) fn check_literal(&self, spec: &ToolSpec, arguments: &Literal) -> Result<(), String> {
        let (compiled, _) = self.for_arguments(spec);
        match subject::settle(arguments) {
            (Literal::Scalar(value), _) => self.check_arguments(spec, &value),
            (partial, depth) => compiled.descend(depth, || compiled.explain(Subject::from(&partial), true)),
        }
    }

    pub(crate) fn check_result(&self, spec: &ToolSpec, result: &Json) -> Result<(), String> {
        let Some(schema) = &spec.output_schema else { return Ok(()) };
        let compiled = self.results.get_or_init(|| Box::new(Compiled::new(&spec.name, schema)));
        let text = result.as_str().as_bytes();
        if compiled.graph.accepts_all_that_start_with(text[0]) {
            return Ok(());
        }
        let unreadable = |error| format!("cannot be checked: {error}");
        let depth_at_most = memchr::memchr2_iter(b'[', b'{', text).take(MAX_DEPTH).count();
        compiled.descend(depth_at_most, || {
            let accepts = |text: &[u8]| JsonText::parse(text).is_ok_and(|document| compiled.accepts(document.root()));
            if (compiled.graph.judges_items_apart() && stretches::all_pass(text, accepts)) || accepts(text) {
                return Ok(());
            }
            compiled.explain(Subject::Exact(&result.parse().map_err(unreadable)?), false)?;
            Err(wording::UNEXPLAINED.into())
        })
    }

    fn for_arguments(&self, spec: &ToolSpec) -> &(Compiled<SerdeJson>, Spellings) {
        self.arguments.get_or_init(|| {
            let compiled = Compiled::new(&spec.name, &spec.input_schema);
            let spellings = Spellings::new(&compiled.graph);
            Box::new((compiled, spellings))
        })
    }
}

/// One schema, ready for values in the representation `F`.
struct Compiled<F: jsonschema::json::Json> {
    graph: Graph,
    validator: Option<jsonschema::Validator<F>>,
}

impl<F: jsonschema::json::Json> Compiled<F> {
    fn new(tool: &str, schema: &Value) -> Self {
        // The compiler's frames are several times the validator's, but it nests only so many subschemas at once.
        const FRAMES_PER_NODE: usize = 8;
        const MOST_NESTED: usize = 256;

        let _span = tracing::warn_span!("schema", tool).entered();
        let patterns = jsonschema::PatternCache::new();
        let graph = read::read(schema, &patterns);
        let build = || rule::options::<F>().with_pattern_cache(patterns.clone()).build(&emit::emit(&graph));
        let validator = with_stack(graph.len().min(MOST_NESTED) * FRAMES_PER_NODE, build)
            .inspect_err(|error| tracing::warn!("a schema is not enforced: {error}"))
            .ok();
        Self { graph, validator }
    }

    fn accepts(&self, value: F::Node<'_>) -> bool {
        self.validator.as_ref().is_none_or(|validator| validator.is_valid(value))
    }

    /// Runs `walk`, which recurses through the schema along a value of this depth.
    fn descend<T: Send>(&self, depth: usize, walk: impl Fn() -> T + Sync) -> T {
        with_stack(self.graph.nesting(depth), walk)
    }

    fn explain(&self, subject: Subject<'_>, check_spelling: bool) -> Result<(), String> {
        let mut judge = Judge::new(&self.graph);
        let mut verdict = judge.judge(Graph::ROOT, subject);
        if check_spelling {
            keys::add_stray_keys(&mut judge, subject, &mut verdict);
        }
        if verdict.fails() { Err(wording::describe(&self.graph, &verdict)) } else { Ok(()) }
    }
}

/// Runs `work` where `frames` nested subschemas fit: in place for any ordinary schema, else on a thread of its own.
fn with_stack<T: Send>(frames: usize, work: impl Fn() -> T + Sync) -> T {
    const FRAMES_IN_PLACE: usize = 160;
    const FRAME_BYTES: usize = 16 << 10;
    if frames <= FRAMES_IN_PLACE {
        return work();
    }
    thread::scope(|scope| match thread::Builder::new().stack_size(frames * FRAME_BYTES).spawn_scoped(scope, &work) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        // The estimate is a worst case, so the caller's stack is the best remaining chance.
        Err(_) => work(),
    })
}
