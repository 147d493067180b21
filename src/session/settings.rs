//! What a runtime was built with.

use std::{num::NonZeroUsize, sync::Arc};

use crate::{
    executor::{AfterCall, Approver, EventSender, Parallelism, Policy},
    history::Secrets,
    limits::Limits,
    modules::Modules,
    sdk::SdkOptions,
    storage::{Memory, Storage},
    tool::Registry,
};

const PARALLEL_CALLS: NonZeroUsize = NonZeroUsize::new(10).unwrap();

/// [`RuntimeBuilder`](super::RuntimeBuilder) documents each of these.
pub(super) struct Settings {
    pub(super) tools: Registry,
    pub(super) limits: Limits,
    pub(super) modules: Modules,
    pub(super) sdk: Arc<SdkOptions>,
    pub(super) parallelism: Parallelism,
    pub(super) policy: Option<Policy>,
    pub(super) approver: Option<Approver>,
    pub(super) after_call: Option<AfterCall>,
    pub(super) events: Option<EventSender>,
    pub(super) preflight: bool,
    pub(super) trace_content: bool,
    pub(super) storage: Arc<dyn Storage>,
    pub(super) is_storage_given: bool,
    pub(super) history: Option<bool>,
    pub(super) secrets: Secrets,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tools: Registry::new(),
            limits: Limits::default(),
            modules: Modules::default(),
            sdk: Arc::default(),
            parallelism: Parallelism::Fixed(PARALLEL_CALLS),
            policy: None,
            approver: None,
            after_call: None,
            events: None,
            preflight: true,
            trace_content: false,
            storage: Arc::new(Memory::new()),
            is_storage_given: false,
            history: None,
            secrets: Secrets::default(),
        }
    }
}
