//! The handler of one client's requests. rmcp makes one for a stream, for an HTTP session, and for each HTTP request
//! that has no session.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
        ServerConfig, SubscriptionFilter,
    },
    service::{RequestContext, SubscriptionContext},
    transport::common::http_header::HEADER_SESSION_ID,
};
use tokio::time::timeout_at;
use tokio_util::task::AbortOnDropHandle;

use super::{Shared, listing::Listing, run::Run};
use crate::{
    session::Session,
    sources::mcp::{implementation, nesting::LISTS_ITSELF},
    sync::lock,
};

/// Many clients list the tools once and never again, so in the gateway's first seconds a request waits for servers
/// that are starting. Some clients give up on a server after ten.
pub(super) const PATIENCE_AT_START: Duration = Duration::from_secs(5);

pub(super) type Context = RequestContext<RoleServer>;

pub(super) struct Client {
    shared: Arc<Shared>,
    session: Session,
    /// Tells a client of an older protocol when the list that it last saw is out of date.
    announcer: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Client {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self { session: shared.runtime.session(), shared, announcer: Mutex::default() }
    }
}

/// Whether the request came over HTTP outside any session, so that nothing ties it to the client's other requests.
pub(super) fn is_one_shot(context: &Context) -> bool {
    let is_alone = |head: &http::request::Parts| !head.headers.contains_key(HEADER_SESSION_ID) || is_modern(context);
    context.extensions.get().is_some_and(is_alone)
}

/// Whether the protocol is 2026-07-28 or later, where a server sends no requests and no unasked notifications.
pub(super) fn is_modern(context: &Context) -> bool {
    context.protocol_version().is_some_and(|version| !version.has_initialize())
}

impl ServerHandler for Client {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        ServerConfig::new(capabilities).with_server_info(implementation())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let Shared { roster, opened, runtime, .. } = &*self.shared;
        if context.client_info().and_then(|client| client.description).is_some_and(|id| id == roster.id) {
            return Err(ErrorData::invalid_request(LISTS_ITSELF, None));
        }
        _ = timeout_at(*opened + PATIENCE_AT_START, roster.settled()).await;
        let mut listing = Listing::new(runtime, is_one_shot(&context));
        let tools = listing.tools().to_vec();
        if !is_modern(&context) {
            let announce = async move {
                listing.changed().await;
                _ = context.peer.notify_tool_list_changed().await;
            };
            *lock(&self.announcer) = Some(AbortOnDropHandle::new(tokio::spawn(announce)));
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut listing = Listing::new(&self.shared.runtime, false);
        let wanted = subscription.accepted().tools_list_changed == Some(true);
        let announce = async {
            loop {
                listing.changed().await;
                _ = subscription.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! {
            () = subscription.cancelled() => {}
            () = announce, if wanted => {}
        }
        Ok(())
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let run = match &request.request_state {
            Some(ticket) => self.shared.parked.redeem(ticket, request.input_responses.unwrap_or_default())?,
            None => Run::start(&self.shared, &self.session, request, &context),
        };
        run.attend(&self.shared, &context).await
    }
}
