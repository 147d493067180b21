//! The access token for each request to one server, and its renewal.
//!
//! The file is the only copy of a login, and is read for each request. So every process sees a new login, a renewal or
//! a logout at once.

use std::{
    error::Error,
    sync::Arc,
    time::{Duration, SystemTime},
};

use http::header;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, ClientCredentialsConfig, CredentialStore, InMemoryCredentialStore,
    OAuthClientConfig, StoredCredentials,
};
use serde_json::json;
use tokio::sync::Mutex;
use url::Url;

use super::{
    client::AuthClient,
    command::login_command,
    store::{Grant, Locked, Saved, Store},
};
use crate::{
    sources::mcp::{
        config::{OAuthOptions, ServerConfig, Transport},
        redact::Redactor,
    },
    text::{clip, with_causes},
};

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);

pub(super) type Fault = Box<dyn Error + Send + Sync>;

/// Why there is no token to send.
pub(crate) enum Missing {
    /// The login has expired or was revoked, so only the user can help.
    Expired,
    Failed(String),
}

pub(crate) struct Tokens {
    pub(super) server: ServerConfig,
    pub(super) options: OAuthOptions,
    pub(super) url: Url,
    /// Its URL is the server's without the query, which may hold a secret.
    pub(super) client: AuthClient,
    pub(super) store: Store,
    redactor: Arc<Redactor>,
    /// Held during a renewal, so that this process's other calls queue here rather than poll the file's lock.
    renewing: Arc<Mutex<()>>,
}

impl Tokens {
    /// Fails with the reason why `server` takes no login.
    pub(in crate::sources::mcp) fn new(server: &ServerConfig, redactor: Arc<Redactor>) -> Result<Self, &'static str> {
        let Transport::Http { url, headers } = &server.transport else {
            return Err("it is a local program, and only a server with a URL takes a login");
        };
        let url = Url::parse(url).map_err(|_| "its URL is not valid")?;
        let has_header = headers.keys().any(|name| name.eq_ignore_ascii_case(header::AUTHORIZATION.as_str()));
        if has_header || !url.username().is_empty() || url.password().is_some() {
            return Err("its configuration has credentials of its own, in an Authorization header or in the URL");
        }
        let options = server.oauth.clone().ok_or("its configuration turns OAuth off")?;
        let mut resource = url.clone();
        resource.set_query(None);
        resource.set_fragment(None);
        let (client, store) = (AuthClient(resource), Store::new(&server.name, url.as_str()));
        Ok(Self { server: server.clone(), options, url, client, store, redactor, renewing: Arc::default() })
    }

    /// What to do about a missing login or `scope`, in words for both the user and the model.
    pub(crate) fn remedy(&self, scope: Option<&str>) -> String {
        if self.options.client_credentials {
            let scope = scope.map(|scope| format!(" for {:?}", clip(scope, 200))).unwrap_or_default();
            return format!("the user must check its oauth settings{scope}");
        }
        if self.server.files.is_empty() && self.options != OAuthOptions::default() {
            return "the user must put this server's settings in a file, and run `ptc login` on it".to_owned();
        }
        format!("the user must run `{}`", login_command(&self.server, self.url.as_str(), scope))
    }

    /// The saved login, unless it is that of another client than the configured one.
    pub(super) fn saved(&self) -> Result<Option<Saved>, String> {
        let fits = |saved: &Saved| {
            self.options.client_id.as_ref().is_none_or(|id| *id == saved.client_id)
                && (!self.options.client_credentials || self.options.scopes == saved.scopes)
        };
        Ok(self.store.read()?.filter(fits).inspect(|saved| self.conceal(saved)))
    }

    /// Identifies the present login, if there is one.
    pub(crate) fn login_id(&self) -> Option<u64> {
        Some(self.saved().ok()??.id)
    }

    /// Waits until there is a login other than `known`.
    pub(crate) async fn new_login(&self, known: Option<u64>) {
        while self.login_id().is_none_or(|id| Some(id) == known) {
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    /// The token to send and its login's id, renewed first if it is due. `None` if nobody has logged in.
    pub(crate) async fn current(self: &Arc<Self>) -> Result<Option<(String, u64)>, Missing> {
        let Some(Saved { grant, id, .. }) = self.saved().map_err(Missing::Failed)? else { return Ok(None) };
        if !grant.is_due() {
            return Ok(Some((grant.access_token, id)));
        }
        match self.replace(Some(&grant.access_token), None).await {
            Err(_) if !grant.has_expired() => Ok(Some((grant.access_token, id))),
            replaced => Ok(replaced?.map(|token| (token, id))),
        }
    }

    /// The saved token if it is still good. This is for the last request of a session, which is not worth a renewal.
    pub(crate) fn unrenewed(&self) -> Option<String> {
        Some(self.saved().ok()??.grant).filter(|grant| !grant.has_expired()).map(|grant| grant.access_token)
    }

    /// A token in place of `stale`, which is due or was refused with `challenge`. `None` if nobody has logged in.
    pub(crate) async fn replace(
        self: &Arc<Self>,
        stale: Option<&str>,
        challenge: Option<String>,
    ) -> Result<Option<String>, Missing> {
        if !self.options.client_credentials && self.saved().map_err(Missing::Failed)?.is_none() {
            return Ok(None);
        }
        let renewing = self.renewing.clone().lock_owned().await;
        let locked = self.store.lock().await.map_err(Missing::Failed)?;
        // Whoever held the locks may have renewed the token. Using a refresh token twice can revoke the whole login.
        let saved = self.saved().map_err(Missing::Failed)?;
        if let Some(Saved { grant, .. }) = &saved
            && Some(&*grant.access_token) != stale
            && !grant.has_expired()
        {
            return Ok(Some(grant.access_token.clone()));
        }
        // A task of its own outlives a cancelled call, and so saves the only copy of the new refresh token.
        let this = self.clone();
        let renewal = tokio::spawn(async move {
            let _renewing = renewing;
            this.renew(&locked, saved, challenge.as_deref()).await
        });
        renewal.await.map_err(|error| Missing::Failed(error.to_string()))?
    }

    /// Waits until a renewal that has begun is saved.
    pub(crate) async fn finish_renewal(&self) {
        drop(self.renewing.lock().await);
    }

    async fn renew(
        &self,
        locked: &Locked,
        saved: Option<Saved>,
        challenge: Option<&str>,
    ) -> Result<Option<String>, Missing> {
        let failed = |error: Fault| Missing::Failed(format!("cannot get a token: {}", self.describe(&*error)));
        let renewed = match saved {
            _ if self.options.client_credentials => self.ask_as_client(challenge).await.map_err(failed)?,
            None => return Ok(None),
            Some(Saved { grant: Grant { refresh_token: None, .. }, .. }) => return Err(Missing::Expired),
            Some(mut saved) => match self.refresh(&saved).await {
                Ok(grant) => Saved { grant, ..saved },
                Err(error) if matches!(error.downcast_ref(), Some(AuthError::TokenRefreshRejected(_))) => {
                    // The file stays, so that calls fail rather than go on without an account.
                    (saved.grant.refresh_token, saved.grant.expires_in) = (None, Some(0));
                    locked.write(&saved).map_err(Missing::Failed)?;
                    return Err(Missing::Expired);
                }
                Err(error) => {
                    let (cause, remedy) = (self.describe(&*error), self.remedy(None));
                    return Err(Missing::Failed(format!("cannot renew the login: {cause}; if that lasts, {remedy}")));
                }
            },
        };
        self.conceal(&renewed);
        locked.write(&renewed).map_err(Missing::Failed)?;
        Ok(Some(renewed.grant.access_token))
    }

    async fn refresh(&self, saved: &Saved) -> Result<Grant, Fault> {
        let (mut manager, store) = self.client.manager(&saved.resource).await?;
        manager.set_metadata(saved.metadata.clone());
        let mut client = OAuthClientConfig::new(&saved.client_id, &saved.resource);
        client.client_secret = self.client_secret(saved);
        manager.configure_client(client)?;
        let old = json!({ "access_token": "", "token_type": "bearer", "refresh_token": saved.grant.refresh_token });
        let old = StoredCredentials::new(saved.client_id.clone(), serde_json::from_value(old)?, Vec::new(), None);
        let issuer = saved.metadata.issuer.as_ref().unwrap_or(&saved.metadata.token_endpoint);
        store.save(old.with_issuer(Some(issuer.clone()))).await?;
        let requested = SystemTime::now();
        Ok(Grant::new(&manager.refresh_token().await?, requested)?)
    }

    /// Gets a token with the client's own credentials, which needs no user.
    pub(super) async fn ask_as_client(&self, challenge: Option<&str>) -> Result<Saved, Fault> {
        let OAuthOptions { client_id: Some(client_id), client_secret: Some(client_secret), scopes, .. } =
            self.options.clone()
        else {
            return Err("client credentials need a client id and a client secret".into());
        };
        let (mut manager, _) = self.new_manager().await?;
        let metadata = manager.resolve_metadata_from_challenge(challenge).await?.metadata;
        manager.set_metadata(metadata.clone());
        let resource = self.client.0.to_string();
        let credentials = ClientCredentialsConfig::ClientSecret {
            client_id: client_id.clone(),
            client_secret,
            scopes: scopes.clone(),
            resource: Some(resource.clone()),
        };
        manager.configure_client_credentials(&credentials)?;
        let requested = SystemTime::now();
        let grant = Grant::new(&manager.exchange_client_credentials(&credentials).await?, requested)?;
        Ok(Saved { id: 0, client_id, client_secret: None, metadata, resource, scopes, grant })
    }

    /// A manager that has yet to discover the authorization server.
    pub(super) async fn new_manager(&self) -> Result<(AuthorizationManager, InMemoryCredentialStore), AuthError> {
        let (mut manager, store) = self.client.manager(self.client.0.as_str()).await?;
        if let Some(issuer) = &self.options.issuer {
            manager.set_expected_issuer(issuer)?;
            // The user vouches for this issuer, so its login page may be on another origin without naming the issuer.
            manager.set_allow_missing_response_issuer(true);
        }
        Ok((manager, store))
    }

    pub(super) fn client_secret(&self, saved: &Saved) -> Option<String> {
        saved.client_secret.clone().or_else(|| self.options.client_secret.clone())
    }

    fn conceal(&self, Saved { grant, client_secret, .. }: &Saved) {
        let secrets = [Some(&grant.access_token), grant.refresh_token.as_ref(), client_secret.as_ref()];
        secrets.into_iter().flatten().for_each(|secret| self.redactor.learn_token(secret));
    }

    /// One line without secrets. An authorization server's error may quote a whole page.
    pub(super) fn describe(&self, error: &dyn Error) -> String {
        clip(&self.redactor.text(&with_causes(error)).replace(char::is_control, " "), 600).into_owned()
    }
}
