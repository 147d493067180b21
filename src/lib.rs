#![doc = include_str!("../README.md")]

#[cfg(feature = "config")]
pub mod config;
#[cfg(feature = "config")]
pub mod embed;
mod engine;
mod executor;
mod failure;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzz;
#[cfg(feature = "mcp")]
mod gateway;
pub mod history;
#[cfg(feature = "mcp")]
mod http_client;
mod ids;
mod images;
mod ipc;
mod journal;
mod json;
mod limits;
mod literal;
#[cfg(feature = "mcp")]
pub mod mcp;
mod modules;
mod pool;
mod program;
pub mod provider;
mod schema;
pub mod sdk;
mod session;
mod sources;
pub mod storage;
mod sync;
mod text;
#[cfg(any(feature = "mcp", feature = "sql"))]
mod tls;
mod tool;
mod worker;

pub use executor::{
    Approval, Arguments, CallResult, Decision, Event, EventSender, Events, Request, ToolCall, event_channel,
};
pub use failure::ErrorKind;
pub use journal::{Journal, JournalError, PendingBatch, PendingCall, Suspended};
pub use json::Json;
pub use limits::Limits;
pub use modules::{ModuleError, Modules};
pub use pool::Placement;
pub use session::{
    BuildError, CallSummary, Options, Runtime, RuntimeBuilder, Session, SessionError, Step, StepError, StoreFull,
};
#[cfg(feature = "files")]
pub use sources::files;
pub use tokio_util::sync::CancellationToken;
pub use tool::{
    Access, Answer, Call, CallStatus, Catalog, ErrorCode, Image, Mode, NamePatterns, Need, RUN_CODE, Registry,
    RegistryError, TOOL_HELP, Tool, ToolError, ToolSpec, Toolset,
};
pub use worker::entry::run_if_worker;

/// Compiles and runs the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../docs/deployment.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/modules.md")]
#[doc = include_str!("../docs/state.md")]
struct Manual;
