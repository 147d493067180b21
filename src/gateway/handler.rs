//! The handler of one client's requests. rmcp makes one for a stream, for an HTTP session, and for each HTTP request
//! that has no session.

use std::sync::{Arc, Mutex};

use rmcp::{
    ErrorData, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
        ServerConfig, SubscriptionFilter,
    },
    service::SubscriptionContext,
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    approval::Tickets,
    call::ActiveCall,
    context::{Context, Shared, is_modern, is_one_shot},
    listing::Listing,
};
use crate::{
    session::Session,
    sources::mcp::{implementation, nesting::LISTS_ITSELF},
    sync::lock,
};

pub(super) struct Handler {
    shared: Arc<Shared>,
    tickets: Arc<Tickets<ActiveCall>>,
    session: Session,
    /// The task that tells a client when its tool list is out of date. Only protocols before 2026-07-28 use it.
    announcer: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Handler {
    pub(super) fn new(shared: Arc<Shared>, tickets: Arc<Tickets<ActiveCall>>) -> Self {
        Self { session: shared.runtime.session(), shared, tickets, announcer: Mutex::default() }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        ServerConfig::new(capabilities).with_server_info(implementation())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let Shared { servers, runtime, .. } = &*self.shared;
        if context.client_info().and_then(|client| client.description).is_some_and(|id| id == servers.id) {
            return Err(ErrorData::invalid_request(LISTS_ITSELF, None));
        }
        self.shared.wait_for_startup().await;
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
        let call = match &request.request_state {
            Some(ticket) => self.tickets.redeem(ticket, request.input_responses.unwrap_or_default())?,
            None => ActiveCall::start(&self.shared, &self.session, request, &context),
        };
        call.respond(&self.tickets, &context).await
    }
}
