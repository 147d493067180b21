//! Collects the settings of a runtime, and checks them.

use std::{fmt, num::NonZeroUsize, sync::Arc, time::Duration};

use super::{runtime::Runtime, settings::Settings};
use crate::{
    executor::{Approval, CallResult, Decision, EventSender, Parallelism, Request, asking_about, boxed},
    limits::Limits,
    modules::Modules,
    pool::{Placement, Pool},
    sdk::SdkOptions,
    storage::Storage,
    tool::{Mode, NamePatterns, Registry},
};

/// Why a [`Runtime`] could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A setting is out of range.
    #[error("{0}")]
    Setting(&'static str),
    /// The first worker could not be started.
    #[error("cannot start a worker: {0}")]
    Worker(#[source] std::io::Error),
}

/// The settings of a [`Runtime`]. The defaults are safe.
#[must_use]
pub struct RuntimeBuilder {
    settings: Settings,
    /// Tools whose calls need approval even if the policy allows them.
    ask: NamePatterns,
    /// `None` if the host set a limit of zero, which `build` refuses.
    parallelism: Option<Parallelism>,
    placement: Placement,
}

impl Runtime {
    /// Starts from the default settings and no tools.
    pub fn builder() -> RuntimeBuilder {
        let settings = Settings::default();
        let parallelism = Some(settings.parallelism.clone());
        RuntimeBuilder { settings, ask: NamePatterns::default(), parallelism, placement: Placement::default() }
    }
}

impl RuntimeBuilder {
    /// The scope that [`Runtime::session`] gives its sessions.
    pub fn tools(self, tools: Registry) -> Self {
        Self { settings: Settings { tools, ..self.settings }, ..self }
    }

    /// The bounds on runs and calls.
    pub fn limits(self, limits: Limits) -> Self {
        Self { settings: Settings { limits, ..self.settings }, ..self }
    }

    /// The files that programs may import, in place of any given before.
    pub fn modules(self, modules: Modules) -> Self {
        Self { settings: Settings { modules, ..self.settings }, ..self }
    }

    /// How tools are presented to the model.
    pub fn sdk(self, options: SdkOptions) -> Self {
        Self { settings: Settings { sdk: Arc::new(options), ..self.settings }, ..self }
    }

    /// Where programs run.
    pub fn placement(self, placement: Placement) -> Self {
        Self { placement, ..self }
    }

    /// How many calls of a batch or a program may overlap. The default is 10, and 1 is serial.
    pub fn max_parallel_calls(self, limit: usize) -> Self {
        Self { parallelism: NonZeroUsize::new(limit).map(Parallelism::Fixed), ..self }
    }

    /// Calls `limit` before each group of parallel calls, so that the limit can follow a rate limit or a setting.
    pub fn max_parallel_calls_by(self, limit: impl Fn() -> NonZeroUsize + Send + Sync + 'static) -> Self {
        Self { parallelism: Some(Parallelism::Sampled(Arc::new(limit))), ..self }
    }

    /// Sets the policy, which decides whether each validated call may run. It sees calls in the order made, including
    /// those of programs. If it panics, the call is denied. A configuration's `tools.ask` still applies to allowed
    /// calls.
    pub fn policy<F>(self, policy: impl Fn(Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Decision> + Send + 'static,
    {
        Self { settings: Settings { policy: Some(boxed(policy)), ..self.settings }, ..self }
    }

    #[cfg(feature = "config")]
    pub(crate) fn ask_about(self, ask: NamePatterns) -> Self {
        Self { ask, ..self }
    }

    /// Sets the approver, which is asked when the policy says [`Decision::Ask`]. If it panics, the call is denied.
    pub fn approver<F>(self, approver: impl Fn(Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Approval> + Send + 'static,
    {
        Self { settings: Settings { approver: Some(boxed(approver)), ..self.settings }, ..self }
    }

    /// Sets the after-hook, which sees each tool's result or error before a program or the model does. It may change
    /// the `result` and the `images`. If it panics, both are withheld.
    pub fn after_call<F>(self, hook: impl Fn(Request, CallResult) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = CallResult> + Send + 'static,
    {
        Self {
            settings: Settings {
                after_call: Some(boxed(move |(request, result)| hook(request, result))),
                ..self.settings
            },
            ..self
        }
    }

    /// Where events go, unless a step names [another place](crate::Options::events).
    pub fn events(self, events: EventSender) -> Self {
        Self { settings: Settings { events: Some(events), ..self.settings }, ..self }
    }

    /// Whether programs are checked against the tools before they run. Turn it off only if one call of a program
    /// adds a tool that a later call uses.
    pub fn preflight(self, preflight: bool) -> Self {
        Self { settings: Settings { preflight, ..self.settings }, ..self }
    }

    /// Whether `tracing` spans carry arguments and results, which may be secret.
    pub fn trace_content(self, trace_content: bool) -> Self {
        Self { settings: Settings { trace_content, ..self.settings }, ..self }
    }

    /// Where sessions and their history are kept. Any runtime with the same storage can then
    /// [open](Runtime::open_session) a session by its id.
    pub fn storage(self, storage: impl Storage) -> Self {
        Self { settings: Settings { storage: Arc::new(storage), is_storage_given: true, ..self.settings }, ..self }
    }

    /// Whether stored sessions' runs are added to the [history](crate::history). By default they are, if
    /// [`storage`](Self::storage) is given.
    pub fn history(self, history: bool) -> Self {
        Self { settings: Settings { history: Some(history), ..self.settings }, ..self }
    }

    /// Adds texts that the history must never show, beside those that it recognises as secrets.
    pub fn secrets(mut self, secrets: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.secrets.add(secrets.into_iter().map(Into::into));
        self
    }

    /// Checks the settings and, unless the mode is native, starts a first worker in the background.
    pub fn build(mut self) -> Result<Runtime, BuildError> {
        self.settings.policy = asking_about(self.settings.policy.take(), &self.ask);
        let limits = &self.settings.limits;
        let rules = [
            (limits.memory >= 1 << 20, "the memory limit must be at least 1 MiB"),
            (limits.memory <= 1 << 40, "the memory limit must be at most 1 TiB"),
            ((1..=1 << 20).contains(&limits.runs), "the limit on runs at once must be from 1 to 1,048,576"),
            (limits.claim >= Duration::from_millis(100), "a claim on a session must last at least 100 ms"),
            (limits.value_depth <= 120, "the limit on a value's depth must be at most 120"),
            (
                [
                    limits.value_bytes,
                    limits.printed_bytes,
                    limits.attachment_bytes,
                    limits.stored_bytes,
                    limits.source_bytes,
                ]
                .iter()
                .all(|&bytes| bytes <= 1 << 30),
                "the limits on source, values, printing, attachments and the store must be at most 1 GiB",
            ),
        ];
        if let Some((_, rule)) = rules.into_iter().find(|(holds, _)| !holds) {
            return Err(BuildError::Setting(rule));
        }
        self.settings.parallelism =
            self.parallelism.ok_or(BuildError::Setting("the limit on parallel calls must be positive"))?;
        let pool = Pool::new(self.placement.clone(), limits.clone()).map_err(BuildError::Worker)?;
        if self.settings.tools.mode() != Mode::Native {
            pool.warm_up().map_err(BuildError::Worker)?;
        }
        Ok(Runtime::new(self.settings, pool))
    }
}

impl fmt::Debug for RuntimeBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuntimeBuilder")
            .field("limits", &self.settings.limits)
            .field("placement", &self.placement)
            .finish_non_exhaustive()
    }
}
