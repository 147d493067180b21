//! A support backend for many customers, with refunds that a manager approves later. Any number of these processes can
//! share one storage, and any of them can take any request.
//!
//! ```sh
//! cargo run --example backend -- --storage support.db --port 8000 --url http://127.0.0.1:8080/v1 --model my-model
//! curl localhost:8000/conversations/1 -H 'X-User: c17' -d 'My oven came broken.'
//! curl localhost:8000/approvals -H 'X-User: m2' -H 'X-Role: manager'
//! curl localhost:8000/approvals/c17/1 -H 'X-User: m2' -H 'X-Role: manager' \
//!      --json '{"batch": "…", "call": "…", "answer": "approve"}'    # or {"deny": "why"}
//! ```
//!
//! It listens on loopback, and believes `X-User` and `X-Role`: put it behind a proxy that logs people in and sets them.

#[path = "../common/mod.rs"]
#[expect(dead_code, reason = "this example has a loop of its own")]
mod common;
mod conversation;
mod shop;
mod support;

use std::{process::ExitCode, sync::Arc};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use clap::Parser;
use ptc_host::storage::Database;
use tokio::net::TcpListener;

use common::{
    Error,
    endpoint::{Endpoint, ModelArgs},
    exit_code, note,
};
use support::{Input, Outcome, Support, Verdict};

#[derive(Parser)]
struct Arguments {
    /// A SQLite file, or a postgres:// URL
    #[arg(long, env = "STORAGE", hide_env_values = true)]
    storage: String,
    /// The port on loopback; 0 takes any free one
    #[arg(long, default_value_t = 8000)]
    port: u16,
    #[command(flatten)]
    model: ModelArgs,
}

fn main() -> ExitCode {
    // On macOS, workers enter here.
    ptc_host::run_if_worker();
    exit_code(serve(Arguments::parse()))
}

#[tokio::main]
async fn serve(arguments: Arguments) -> Result<ExitCode, Error> {
    let runtime = shop::builder()?.storage(Database::open(&arguments.storage).await?).build()?;
    let routes = Router::new()
        .route("/conversations/{name}", post(message))
        .route("/approvals", get(approvals))
        .route("/approvals/{customer}/{name}", post(verdict))
        .with_state(Arc::new(Support { runtime, endpoint: Endpoint::new(arguments.model)? }));
    let listener = TcpListener::bind(("127.0.0.1", arguments.port)).await?;
    note(&format!("listening on http://{}", listener.local_addr()?));
    axum::serve(listener, routes).await?;
    Ok(ExitCode::SUCCESS)
}

type Shared = State<Arc<Support>>;

async fn message(State(support): Shared, Path(name): Path<String>, headers: HeaderMap, text: String) -> Response {
    let Some(customer) = header(&headers, "x-user") else { return StatusCode::UNAUTHORIZED.into_response() };
    respond(support, customer.to_owned(), name, Input::Message(text)).await
}

async fn approvals(State(support): Shared, headers: HeaderMap) -> Response {
    if !is_manager(&headers) {
        return StatusCode::FORBIDDEN.into_response();
    }
    conversation::waiting(support.runtime.storage()).await.map_or_else(failure, |list| Json(list).into_response())
}

async fn verdict(
    State(support): Shared,
    Path((customer, name)): Path<(String, String)>,
    headers: HeaderMap,
    Json(verdict): Json<Verdict>,
) -> Response {
    if !is_manager(&headers) {
        return StatusCode::FORBIDDEN.into_response();
    }
    respond(support, customer, name, Input::Verdict(verdict)).await
}

async fn respond(support: Arc<Support>, customer: String, name: String, input: Input) -> Response {
    let is_name =
        |text: &str| (1..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if !is_name(&customer) || !is_name(&name) {
        return (StatusCode::BAD_REQUEST, "A name has 1 to 64 letters, digits and hyphens.").into_response();
    }
    // In a task of its own, the work goes on if the client hangs up.
    match tokio::spawn(async move { support.handle(&customer, &name, input).await }).await {
        Ok(Ok(outcome @ Outcome::Conflict(_))) => (StatusCode::CONFLICT, Json(outcome)).into_response(),
        Ok(Ok(outcome)) => Json(outcome).into_response(),
        Ok(Err(error)) => failure(error),
        Err(error) => failure(error.into()),
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn is_manager(headers: &HeaderMap) -> bool {
    header(headers, "x-role") == Some("manager")
}

fn failure(error: Error) -> Response {
    note(&format!("error: {error}"));
    StatusCode::SERVICE_UNAVAILABLE.into_response()
}
