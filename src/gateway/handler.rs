//! The handler of one client's requests. There is one for a pair of streams, and one for each HTTP request.

use std::sync::{Arc, Mutex};

use rmcp::{
    ErrorData, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse, ListPromptsResult,
        ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
        ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig, SubscriptionFilter,
    },
    service::SubscriptionContext,
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    call::Call,
    client::Client,
    context::{Context, is_modern},
    listing::Listing,
    reply::Outbox,
    resources::{self, Passthrough},
    tenant::Tenant,
};
use crate::{
    sources::mcp::{implementation, nesting::LISTS_ITSELF},
    sync::lock,
};

pub(super) struct Handler {
    tenant: Arc<Tenant>,
    /// `None` for an HTTP request outside any session.
    client: Option<Arc<Client>>,
    /// Set for an HTTP request in a session.
    outbox: Option<Outbox>,
    /// The task that tells the client of a stream when its tool list is out of date, before protocol 2026-07-28.
    announcer: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Handler {
    pub(super) fn new(tenant: Arc<Tenant>, client: Option<Arc<Client>>, outbox: Option<Outbox>) -> Self {
        Self { tenant, client, outbox, announcer: Mutex::default() }
    }

    async fn passthrough(&self, context: &Context) -> Passthrough {
        self.tenant.shared.wait_for_startup().await;
        Passthrough::new(&self.tenant.shared.servers, &self.tenant.tools, context.ct.clone())
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        let capabilities = resources::declare(capabilities, &self.tenant.shared.servers);
        ServerConfig::new(capabilities).with_server_info(implementation())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let shared = &self.tenant.shared;
        if context.client_info().and_then(|client| client.description).is_some_and(|id| id == shared.servers.id) {
            return Err(ErrorData::invalid_request(LISTS_ITSELF, None));
        }
        shared.wait_for_startup().await;
        let mut listing = Listing::new(&self.tenant, self.client.is_none());
        let tools = listing.tools().to_vec();
        if !is_modern(&context) && self.outbox.is_none() {
            let announce = async move {
                listing.changed().await;
                _ = context.peer.notify_tool_list_changed().await;
            };
            *lock(&self.announcer) = Some(AbortOnDropHandle::new(tokio::spawn(announce)));
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(self.passthrough(&context).await.resources().await)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(self.passthrough(&context).await.templates().await)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        self.passthrough(&context).await.read(&request.uri).await
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(self.passthrough(&context).await.prompts().await)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        self.passthrough(&context).await.prompt(request).await
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut listing = Listing::new(&self.tenant, false);
        let wanted = subscription.accepted().tools_list_changed == Some(true);
        let announce = async {
            loop {
                listing.changed().await;
                _ = subscription.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! {
            () = subscription.cancelled() => {}
            () = self.tenant.shared.stop.cancelled() => {}
            () = announce, if wanted => {}
        }
        Ok(())
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let (tenant, client, outbox) = (&self.tenant, self.client.as_ref(), self.outbox.as_ref());
        Call { tenant, client, outbox, context: &context }.answer(request).await
    }
}
