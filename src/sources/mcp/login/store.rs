//! The file that holds one server's login, and the lock under which it changes.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use rmcp::transport::auth::{AuthorizationMetadata, OAuthTokenResponse};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{storage::state_folder, text::hex};

/// A token is renewed this long before it expires, or after half its life if that is later. Some servers revoke the
/// refresh token when they see an expired access token.
const RENEW_AHEAD: Duration = Duration::from_secs(60);
const BETWEEN_LOCK_ATTEMPTS: Duration = Duration::from_millis(20);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Saved {
    /// Differs for each login, and stays when the tokens are renewed.
    pub(super) id: u64,
    pub(super) client_id: String,
    /// The secret that came with a registration. A configured secret is never saved.
    pub(super) client_secret: Option<String>,
    /// The authorization server that issued the tokens. The refresh token goes to no other.
    pub(super) metadata: AuthorizationMetadata,
    pub(super) resource: String,
    pub(super) scopes: Vec<String>,
    pub(super) grant: Grant,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Grant {
    pub(super) access_token: String,
    pub(super) refresh_token: Option<String>,
    /// The access token's life in seconds, if the server told it.
    pub(super) expires_in: Option<u64>,
    #[serde(default = "SystemTime::now")]
    requested: SystemTime,
}

impl Grant {
    /// Reads the answer to a request for tokens that was sent at `requested`.
    pub(super) fn new(response: &OAuthTokenResponse, requested: SystemTime) -> serde_json::Result<Self> {
        let grant: Self = serde_json::from_value(json!(response))?;
        // A life of 0 is taken as unknown. If the token has really expired, the server will say so.
        Ok(Self { requested, expires_in: grant.expires_in.filter(|&life| life > 0), ..grant })
    }

    pub(super) fn has_expired(&self) -> bool {
        self.expires_in.is_some_and(|life| self.age() >= Duration::from_secs(life))
    }

    pub(super) fn is_due(&self) -> bool {
        self.expires_in.map(Duration::from_secs).is_some_and(|life| self.age() >= life - RENEW_AHEAD.min(life / 2))
    }

    fn age(&self) -> Duration {
        self.requested.elapsed().unwrap_or_default()
    }
}

/// The place of one login. It depends on the URL, so that no other server gets the tokens, and on the name, so that two
/// entries for one URL can have different accounts.
#[derive(Clone)]
pub(super) struct Store(Result<PathBuf, String>);

impl Store {
    pub(super) fn new(name: &str, url: &str) -> Self {
        let label: String = name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
        let file = format!("logins/{label}-{}.json", hex(&Sha256::digest(format!("{name}\n{url}"))[..16]));
        Self(state_folder().map(|folder| folder.join(file)).map_err(|error| error.to_string()))
    }

    /// The saved login. A damaged file counts as none, since a new login replaces it.
    pub(super) fn read(&self) -> Result<Option<Saved>, String> {
        let Ok(path) = &self.0 else { return Ok(None) };
        match fs::read(path) {
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok()),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(format!("cannot read the login in {}: {error}", path.display())),
        }
    }

    /// Waits until no other process or task is changing this login.
    pub(super) async fn lock(&self) -> Result<Locked, String> {
        let path = self.0.clone().map_err(|reason| format!("there is no place for logins: {reason}"))?;
        let locking = async {
            DirBuilder::new().recursive(true).mode(0o700).create(path.with_file_name(""))?;
            let lock = create_private(path.with_extension("lock"))?;
            // Waiting in a thread could not be cancelled.
            loop {
                match lock.try_lock() {
                    Ok(()) => break,
                    Err(TryLockError::WouldBlock) => tokio::time::sleep(BETWEEN_LOCK_ATTEMPTS).await,
                    Err(TryLockError::Error(error)) => return Err(error),
                }
            }
            Ok(lock)
        };
        let lock = locking.await.map_err(|error| format!("cannot lock the login in {}: {error}", path.display()))?;
        Ok(Locked { path, lock })
    }
}

/// The right to change a login.
pub(super) struct Locked {
    path: PathBuf,
    lock: File,
}

impl Locked {
    /// Replaces the file in one step, so that readers need no lock.
    pub(super) fn write(&self, saved: &Saved) -> Result<(), String> {
        let draft = self.path.with_extension("new");
        let written = create_private(draft.clone()).and_then(|mut file| {
            file.write_all(&serde_json::to_vec(saved)?)?;
            file.sync_all()?;
            fs::rename(&draft, &self.path)
        });
        written.map_err(|error| format!("cannot save the login in {}: {error}", self.path.display()))
    }

    pub(super) fn remove(&self) -> Result<(), String> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(format!("cannot remove {}: {error}", self.path.display()))
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is not enough while a process that was forked meanwhile has a copy of the descriptor.
        _ = self.lock.unlock();
    }
}

fn create_private(path: PathBuf) -> io::Result<File> {
    File::options().write(true).create(true).truncate(true).mode(0o600).open(path)
}
