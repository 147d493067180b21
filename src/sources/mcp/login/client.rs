//! The HTTP client under rmcp's OAuth.

use std::{sync::Arc, time::Duration};

use http::HeaderMap;
use http_body_util::{BodyExt, Limited};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, InMemoryCredentialStore, OAuthAddressPolicy, OAuthHttpClient,
    OAuthHttpClientError, OAuthHttpClientFuture, OAuthHttpRequest,
};
use url::Url;

use crate::{
    http_client::{HttpClient, is_loopback},
    text::with_causes,
};

pub(super) const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_REPLY: usize = 1 << 20;

/// Makes OAuth requests on behalf of the MCP server at this URL. They carry none of the server's configured headers.
#[derive(Clone)]
pub(super) struct AuthClient(pub(super) Url);

impl AuthClient {
    /// An rmcp manager for `resource`, and the store in which it leaves the tokens that it gets.
    pub(super) async fn manager(
        &self,
        resource: &str,
    ) -> Result<(AuthorizationManager, InMemoryCredentialStore), AuthError> {
        let mut manager = AuthorizationManager::new_with_oauth_http_client(resource, Arc::new(self.clone())).await?;
        let store = InMemoryCredentialStore::new();
        manager.set_credential_store(store.clone());
        Ok((manager, store))
    }

    /// Checks a URL that a server has named. It must not expose secrets on the wire, or point into this machine's
    /// network unless the server is there too. A host name that leads there is stopped by the check of its certificate.
    pub(super) fn check(&self, url: &Url) -> Result<(), String> {
        let is_local = url.scheme() == "http" && is_loopback(url) && is_loopback(&self.0);
        if url.origin() == self.0.origin() || is_local {
            Ok(())
        } else if url.scheme() != "https" {
            Err(format!("{}://{} is refused, because it is not HTTPS", url.scheme(), url.authority()))
        } else if !OAuthAddressPolicy::new(&self.0).allows_url(url) || (is_loopback(url) && !is_loopback(&self.0)) {
            Err(format!("{} is refused, because it is a local address", url.authority()))
        } else {
            Ok(())
        }
    }

    pub(super) async fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> Result<http::Response<Vec<u8>>, OAuthHttpClientError> {
        let (head, body) = request.into_parts();
        let url = Url::parse(&head.uri.to_string())?;
        self.check(&url)?;
        let exchange = async {
            let response = HttpClient::new(url, HeaderMap::new())?.send(head.method, head.headers, body.into()).await;
            let (head, body) = response.map_err(|error| with_causes(&error))?.into_parts();
            let body = Limited::new(body, LONGEST_REPLY).collect().await?;
            Ok(http::Response::from_parts(head, body.to_bytes().into()))
        };
        tokio::time::timeout(TIMEOUT, exchange).await.map_err(|_| format!("no answer within {TIMEOUT:?}"))?
    }
}

impl OAuthHttpClient for AuthClient {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(self.send(request.request))
    }
}
