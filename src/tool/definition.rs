//! A tool: its specification, its body, and how its calls may be scheduled.

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    access::Access,
    call::Call,
    error::{ErrorCode, ToolError},
    spec::ToolSpec,
};
use crate::{
    json::Json,
    literal::Literal,
    schema::{InputValidator, OutputValidator},
};

type Body = dyn Fn(Value, Call) -> BoxFuture<'static, Result<Json, ToolError>> + Send + Sync;

#[derive(Clone)]
enum Scheduling {
    Fixed(Access),
    ByArguments(Arc<dyn Fn(&Value) -> Access + Send + Sync>),
}

/// Something that a model or a program can call.
///
/// A body is an ordinary future: move blocking work to [`tokio::task::spawn_blocking`].
#[derive(Clone)]
pub struct Tool {
    spec: Arc<ToolSpec>,
    body: Option<Arc<Body>>,
    scheduling: Scheduling,
    timeout: Option<Duration>,
    validators: Arc<Validators>,
}

/// A tool's validators. Each is boxed and compiled on first use, since most tools of a large catalog are never called.
#[derive(Default)]
struct Validators {
    input: OnceLock<Box<InputValidator>>,
    output: OnceLock<Box<OutputValidator>>,
}

impl Tool {
    /// A tool whose schemas are derived from its argument and result types. Use `()` for no arguments.
    pub fn new<A, R, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        body: impl Fn(A, Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize + JsonSchema,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        let mut spec = ToolSpec::new(name, description, derive::<A>(SchemaSettings::default().for_deserialize()));
        // Arguments are always an object, but serde reads a unit type from `null`.
        let takes_unit = spec.input_schema["type"] == "null";
        if takes_unit {
            spec.input_schema = json!({ "type": "object", "properties": {} });
        }
        spec.output_schema = Some(derive::<R>(SchemaSettings::default().for_serialize()));
        Self::json(spec, move |arguments, call| {
            let arguments = if takes_unit { Value::Null } else { arguments };
            let running = serde_json::from_value(arguments).map(|arguments| body(arguments, call));
            async move { running.map_err(|error| ToolError::with_code(ErrorCode::InvalidArgs, error.to_string()))?.await }
        })
    }

    /// A tool whose schemas are given as JSON.
    pub fn json<R, F>(spec: ToolSpec, body: impl Fn(Value, Call) -> F + Send + Sync + 'static) -> Self
    where
        R: Serialize,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        let encode = |result: Result<R, ToolError>| {
            Json::new(&result?).map_err(|error| {
                ToolError::with_code(ErrorCode::InvalidOutput, format!("the result is not JSON: {error}"))
            })
        };
        Self::from_body(spec, move |arguments, call| body(arguments, call).map(encode).boxed())
    }

    /// A tool whose body already has its result as JSON text.
    pub(crate) fn from_body(
        spec: ToolSpec,
        body: impl Fn(Value, Call) -> BoxFuture<'static, Result<Json, ToolError>> + Send + Sync + 'static,
    ) -> Self {
        Self { body: Some(Arc::new(body)), ..Self::external(spec) }
    }

    /// A tool that the host executes elsewhere. A call to it is left pending, and suspends a program.
    pub fn external(spec: ToolSpec) -> Self {
        Self {
            spec: Arc::new(spec),
            body: None,
            scheduling: Scheduling::Fixed(Access::Exclusive),
            timeout: None,
            validators: Arc::default(),
        }
    }

    /// Declares that calls change nothing: see [`Access::ReadOnly`].
    #[must_use]
    pub fn read_only(self) -> Self {
        self.access(Access::ReadOnly)
    }

    /// Declares that calls may overlap although they may change something: see [`Access::Parallel`].
    #[must_use]
    pub fn parallel(self) -> Self {
        self.access(Access::Parallel)
    }

    /// Sets the access of every call.
    #[must_use]
    pub fn access(self, access: Access) -> Self {
        Self { scheduling: Scheduling::Fixed(access), ..self }
    }

    /// Decides the access of each call from its validated arguments. If `decide` panics, the call is exclusive.
    #[must_use]
    pub fn access_by(self, decide: impl Fn(&Value) -> Access + Send + Sync + 'static) -> Self {
        Self { scheduling: Scheduling::ByArguments(Arc::new(decide)), ..self }
    }

    /// Cancels a call that runs longer than this; it fails with [`ErrorCode::Timeout`].
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Puts the tool in a [`Toolset`](crate::Toolset).
    #[must_use]
    pub fn toolset(mut self, name: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.spec).toolset = Some(name.into());
        self
    }

    /// The name by which the tool is called.
    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// The name, description and schemas.
    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// The access of every call, unless it depends on the arguments.
    pub fn fixed_access(&self) -> Option<Access> {
        match self.scheduling {
            Scheduling::Fixed(access) => Some(access),
            Scheduling::ByArguments(_) => None,
        }
    }

    /// The same tool, sharing its compiled validators, with another body.
    pub(crate) fn with_body(
        &self,
        body: impl Fn(Value, Call) -> BoxFuture<'static, Result<Json, ToolError>> + Send + Sync + 'static,
    ) -> Self {
        Self { body: Some(Arc::new(body)), ..self.clone() }
    }

    pub(crate) fn classify(&self, arguments: &Value) -> Access {
        match &self.scheduling {
            Scheduling::Fixed(access) => *access,
            Scheduling::ByArguments(decide) => {
                catch_unwind(AssertUnwindSafe(|| decide(arguments))).unwrap_or(Access::Exclusive)
            }
        }
    }

    pub(crate) fn body(&self) -> Option<&Arc<Body>> {
        self.body.as_ref()
    }

    pub(crate) fn time_limit(&self) -> Option<Duration> {
        self.timeout
    }

    /// Fills in defaults and validates a call's arguments. Returns notes about them for the model.
    pub(crate) fn prepare_arguments(&self, arguments: &mut Value) -> Result<Vec<String>, String> {
        let note =
            |keys| format!("Note: {} does not declare {keys}. It was sent, but may have had no effect.", self.name());
        Ok(self.input_validator().prepare(arguments)?.map(note).into_iter().collect())
    }

    pub(crate) fn check_literal(&self, arguments: &Literal) -> Result<(), String> {
        self.input_validator().check_literal(arguments)
    }

    pub(crate) fn check_result(&self, result: &Json) -> Result<(), String> {
        let Some(schema) = &self.spec.output_schema else { return Ok(()) };
        self.validators.output.get_or_init(|| self.compile(|| OutputValidator::new(schema))).check(result)
    }

    fn input_validator(&self) -> &InputValidator {
        self.validators.input.get_or_init(|| self.compile(|| InputValidator::new(&self.spec.input_schema)))
    }

    /// Compiles a validator inside a tracing span, so that any warning about the schema names the tool.
    fn compile<T>(&self, new: impl FnOnce() -> T) -> Box<T> {
        Box::new(tracing::warn_span!("schema", tool = self.name()).in_scope(new))
    }
}

fn derive<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    // The Rust type's name tells a model nothing.
    schema.remove("title");
    schema.to_value()
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool").field("name", &self.name()).finish_non_exhaustive()
    }
}
