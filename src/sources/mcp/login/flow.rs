//! Logging in and out.

use std::{fmt, sync::Arc, time::SystemTime};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderValue, Method, header};
use rmcp::transport::auth::{
    AuthError, AuthorizationCallback, AuthorizationManager, AuthorizationMetadata, AuthorizationMetadataResolution,
    OAuthClientConfig,
};
use tokio::net::TcpListener;
use url::{Url, form_urlencoded};

use super::{
    callback::{self, parameter},
    client::TIMEOUT,
    store::{Grant, Saved},
    tokens::{Fault, Tokens},
};
use crate::sources::mcp::{
    config::ServerConfig,
    endpoint::{Endpoint, challenge},
    redact::Redactor,
};

/// Why logging in or out failed. The message holds no secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoginError(String);

/// The login to one server that uses OAuth. It is saved for this user, and every process that has a server of the same
/// name and URL uses it.
///
/// ```no_run
/// # async fn example(server: ptc_host::mcp::ServerConfig) -> Result<(), ptc_host::mcp::LoginError> {
/// let login = ptc_host::mcp::Login::new(&server)?;
/// if let Some(pending) = login.start(&[]).await? {
///     println!("Open {}", pending.url());
///     let answer = pending.callback().await?;
///     pending.finish(&answer).await?;
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Login(Arc<Tokens>);

impl Login {
    /// Fails if `server` takes no login, as when it is a local program or has an `Authorization` header.
    pub fn new(server: &ServerConfig) -> Result<Self, LoginError> {
        let tokens = Tokens::new(server, Arc::new(Redactor::new(server)));
        Ok(Self(Arc::new(tokens.map_err(|reason| LoginError(reason.to_owned()))?)))
    }

    /// Begins a login. With client credentials that is all, and the result is `None`.
    ///
    /// `more_scopes` are asked for in addition to the usual scopes and those of the present login.
    pub async fn start(&self, more_scopes: &[String]) -> Result<Option<PendingLogin>, LoginError> {
        let starting = async {
            // Fail before the user has gone through the login page, if its result could not be saved.
            drop(self.0.store.lock().await?);
            let challenge = self.ask_for_challenge().await?;
            if !self.0.options.client_credentials {
                return self.prepare(challenge.as_deref(), more_scopes).await.map(Some);
            }
            let saved = self.0.ask_as_client(challenge.as_deref()).await?;
            self.0.store.lock().await?.write(&saved)?;
            Ok(None)
        };
        starting.await.map_err(|error| self.error(error))
    }

    /// Removes the saved login, and asks the authorization server to revoke it. `false` if there was none.
    pub async fn end(&self) -> Result<bool, LoginError> {
        let locked = self.0.store.lock().await.map_err(LoginError)?;
        let saved = self.0.store.read().map_err(LoginError)?;
        locked.remove().map_err(LoginError)?;
        drop(locked);
        let Some(saved) = saved else { return Ok(false) };
        if let Err(error) = self.revoke(&saved).await {
            tracing::warn!("the login is removed here, but the server has not revoked it: {}", self.error(error));
        }
        Ok(true)
    }

    /// Sends a harmless request without a token. The refusal says where to log in, and for which scopes.
    async fn ask_for_challenge(&self) -> Result<Option<String>, Fault> {
        let endpoint = Endpoint::new(&self.0.server, None, Arc::default())?;
        let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        let sending = endpoint.send(Method::POST, headers, r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#.into());
        Ok(challenge(&tokio::time::timeout(TIMEOUT, sending).await.map_err(|_| "the server does not answer")??))
    }

    async fn prepare(&self, challenge: Option<&str>, more_scopes: &[String]) -> Result<PendingLogin, Fault> {
        let options = &self.0.options;
        let (mut manager, _) = self.0.new_manager().await?;
        let discovered = manager.resolve_metadata_from_challenge(challenge).await?;
        manager.set_metadata(discovered.metadata.clone());
        self.0.client.check(&Url::parse(&discovered.metadata.authorization_endpoint)?)?;

        let mut scopes = options.scopes.clone();
        if scopes.is_empty() {
            scopes = manager.select_initial_scopes(&[]).await;
        }
        let present = self.0.saved()?.filter(|_| !more_scopes.is_empty()).map(|saved| saved.scopes);
        for scope in present.iter().flatten().chain(more_scopes) {
            if !scopes.contains(scope) {
                scopes.push(scope.clone());
            }
        }
        let words: Vec<&str> = scopes.iter().map(String::as_str).collect();

        let listening = callback::listen(options.redirect_uri.as_deref()).await;
        let (listener, redirect) = listening.map_err(|error| format!("cannot listen for the browser: {error}"))?;
        let client = self.identify(&mut manager, &discovered, &redirect, &words).await?;
        manager.configure_client(client.clone())?;
        let url = Url::parse(&manager.get_authorization_url(&words).await?)?;
        Ok(PendingLogin { login: self.clone(), manager, metadata: discovered.metadata, client, scopes, url, listener })
    }

    /// The configured client, or else one that is registered now.
    async fn identify(
        &self,
        manager: &mut AuthorizationManager,
        AuthorizationMetadataResolution { metadata, source, .. }: &AuthorizationMetadataResolution,
        redirect: &str,
        scopes: &[&str],
    ) -> Result<OAuthClientConfig, Fault> {
        if let Some(id) = &self.0.options.client_id {
            let mut client = OAuthClientConfig::new(id, redirect);
            client.client_secret.clone_from(&self.0.options.client_secret);
            return Ok(client);
        }
        const REGISTER: &str = "register an application with its provider, and set oauth.clientId";
        if metadata.registration_endpoint.is_none() {
            return Err(format!("the server does not register clients itself; {REGISTER}").into());
        }
        manager.register_client("ptc", redirect, scopes).await.map_err(|error| match error {
            AuthError::RegistrationFailed(_) if !source.is_discovered() => {
                "the server does not seem to offer OAuth; if it needs a key, put that in its headers".into()
            }
            AuthError::RegistrationFailed(cause) => format!("ptc could not register; {REGISTER} ({cause})").into(),
            other => other.into(),
        })
    }

    /// Revokes the tokens as RFC 7009 says, if the authorization server offers that.
    async fn revoke(&self, saved: &Saved) -> Result<(), Fault> {
        let fields = &saved.metadata.additional_fields;
        let Some(endpoint) = fields.get("revocation_endpoint").and_then(|url| url.as_str()) else { return Ok(()) };
        let methods = fields.get("token_endpoint_auth_methods_supported").and_then(|methods| methods.as_array());
        let takes_form = methods.is_some_and(|methods| methods.iter().any(|method| method == "client_secret_post"));
        let token = saved.grant.refresh_token.as_ref().unwrap_or(&saved.grant.access_token);
        let mut form = vec![("token", token.clone()), ("client_id", saved.client_id.clone())];
        let mut request =
            http::Request::post(endpoint).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        match self.0.client_secret(saved) {
            Some(secret) if !takes_form => {
                let encode = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
                let pair = BASE64_STANDARD.encode(format!("{}:{}", encode(&saved.client_id), encode(&secret)));
                request = request.header(header::AUTHORIZATION, format!("Basic {pair}"));
            }
            // An empty parameter counts as absent in OAuth, and some servers insist on this one.
            secret => form.push(("client_secret", secret.unwrap_or_default())),
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let status = self.0.client.send(request.body(body.into())?).await?.status();
        if status.is_success() { Ok(()) } else { Err(format!("HTTP {status}").into()) }
    }

    fn error(&self, error: Fault) -> LoginError {
        LoginError(self.0.describe(&*error))
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Login").field(&self.0.server.name).finish()
    }
}

/// A login that waits for the user to agree in a browser.
pub struct PendingLogin {
    login: Login,
    manager: AuthorizationManager,
    metadata: AuthorizationMetadata,
    client: OAuthClientConfig,
    scopes: Vec<String>,
    url: Url,
    listener: Option<TcpListener>,
}

impl PendingLogin {
    /// The page that the user must open.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// Waits for a browser on this machine to bring the answer. It never ends if the redirect URI is elsewhere.
    pub async fn callback(&self) -> Result<String, LoginError> {
        let Some(listener) = &self.listener else { return std::future::pending().await };
        let received = callback::receive(listener, &parameter(&self.url, "state").unwrap_or_default()).await;
        received.map_err(|error| self.login.error(error.into()))
    }

    /// Whether `answer` is a URL at which a browser has ended this login, and not another.
    pub fn is_answer(&self, answer: &str) -> bool {
        Url::parse(answer).is_ok_and(|answer| {
            parameter(&answer, "state") == parameter(&self.url, "state")
                && ["code", "error"].iter().any(|name| parameter(&answer, name).is_some())
        })
    }

    /// Gets the tokens and saves them. `answer` is the URL at which the browser ended, from
    /// [`callback`](Self::callback) or from the user.
    pub async fn finish(self, answer: &str) -> Result<(), LoginError> {
        let login = self.login.clone();
        self.exchange(answer).await.map_err(|error| login.error(error))
    }

    async fn exchange(self, answer: &str) -> Result<(), Fault> {
        if !self.is_answer(answer) {
            return Err("that address is not the answer to this login".into());
        }
        let parsed = Url::parse(answer)?;
        if let Some(error) = parameter(&parsed, "error") {
            let detail = parameter(&parsed, "error_description").map(|text| format!(" ({text})")).unwrap_or_default();
            return Err(format!("the server answered {error}{detail}").into());
        }
        let AuthorizationCallback { code, csrf_token, issuer, .. } = AuthorizationCallback::from_redirect_url(answer)?;
        let requested = SystemTime::now();
        let exchanged = self.manager.exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref()).await;
        let promises_issuer = self.metadata.additional_fields.get("authorization_response_iss_parameter_supported");
        let response = exchanged.map_err(|error| match error {
            AuthError::AuthorizationServerMissingIssuer { expected_issuer }
                if promises_issuer.is_none_or(|promises| *promises != true) =>
            {
                let advice = "if the two belong together, set oauth.issuer to that issuer";
                format!("the login page is on another site than the issuer {expected_issuer}; {advice}").into()
            }
            other => Fault::from(other),
        })?;
        let tokens = &self.login.0;
        let saved = Saved {
            id: fastrand::u64(1..),
            client_id: self.client.client_id,
            client_secret: self.client.client_secret.filter(|_| tokens.options.client_id.is_none()),
            metadata: self.metadata,
            resource: parameter(&self.url, "resource").unwrap_or_else(|| tokens.client.0.to_string()),
            scopes: self.scopes,
            grant: Grant::new(&response, requested)?,
        };
        Ok(tokens.store.lock().await?.write(&saved)?)
    }
}

impl fmt::Debug for PendingLogin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingLogin").field("login", &self.login).finish_non_exhaustive()
    }
}
