//! Storage in SQLite or PostgreSQL. Both run the same statements, which are in `queries`.

mod postgres;
mod postgres_tls;
mod queries;
mod sqlite;
mod statement;

use std::{
    ffi::OsStr,
    fmt,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::FutureExt;

use self::{
    postgres::Postgres,
    queries::MIGRATIONS,
    sqlite::Sqlite,
    statement::{Rows, Transaction},
};
use super::{
    interface::{Claim, Storage, StorageError, StorageFuture, Write},
    retention::{Retention, Schedule},
};
use crate::sync::lock;

/// Storage in a SQLite file, which the processes of one machine can share, or in PostgreSQL. Clones share it.
#[derive(Clone)]
pub struct Database {
    client: Arc<Client>,
    retention: Retention,
    schedule: Arc<Mutex<Schedule>>,
}

enum Client {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

impl Database {
    /// Opens the SQLite file at a path, or the database at a `postgres://` URL. Creates the file and the tables if they
    /// are missing, and migrates older tables.
    pub async fn open(location: impl AsRef<OsStr>) -> Result<Self, StorageError> {
        let location = location.as_ref();
        let client = match location.to_string_lossy() {
            text if Self::is_path(&text) => Client::Sqlite(Sqlite::open(location.into()).await?),
            text => match text.split_once("://").map(|(scheme, rest)| (scheme.to_ascii_lowercase(), rest)) {
                Some((scheme, rest)) if ["postgres", "postgresql"].contains(&&*scheme) => {
                    Client::Postgres(Postgres::new(&format!("postgres://{rest}"))?)
                }
                // The text is not quoted, because it may hold a password.
                _ => {
                    return Err(StorageError::new("expected a file's path, or postgres://USER:PASSWORD@HOST/DATABASE"));
                }
            },
        };
        client.migrate().await?;
        Ok(Self { client: Arc::new(client), retention: Retention::default(), schedule: Arc::default() })
    }

    /// Sets how long, and how much, is kept. Of several processes that write, the strictest decides.
    #[must_use]
    pub fn retention(self, retention: Retention) -> Self {
        Self { retention, ..self }
    }

    /// Whether `location` does not look like a database's address. A mistyped address must not become a local file.
    pub(crate) fn is_path(location: &str) -> bool {
        let has_scheme = location.split('/').next().is_some_and(|start| start.contains(':'));
        let has_settings = ["host=", "dbname=", "password="].iter().any(|key| location.to_lowercase().contains(key));
        !has_scheme && !has_settings && !location.starts_with("postgres//") && !location.starts_with("postgresql//")
    }

    fn prune_in_background(&self) {
        let (client, statements) = (self.client.clone(), queries::prune(&self.retention));
        tokio::spawn(async move {
            for statement in statements {
                if let Err(error) = client.transact(statement).await {
                    tracing::debug!(%error, "old sessions or history were not dropped this time");
                }
            }
        });
    }
}

impl Client {
    async fn transact(&self, transaction: impl Into<Transaction>) -> Result<Rows, StorageError> {
        match self {
            Self::Sqlite(sqlite) => sqlite.transact(transaction.into()).await,
            Self::Postgres(postgres) => postgres.transact(transaction.into()).await,
        }
    }

    async fn migrate(&self) -> Result<(), StorageError> {
        // Creating fails if another process does so at the same moment, or if this role may only use the tables.
        let created = self.transact(queries::create_versions()).await;
        let rows = self.transact(queries::version()).await.map_err(|error| created.err().unwrap_or(error))?;
        let version: usize = rows.concat().concat().parse().map_err(StorageError::new)?;
        if version > MIGRATIONS.len() {
            return Err(StorageError::new(format!("its tables have version {version}, which needs a later release")));
        }
        for next in version + 1..=MIGRATIONS.len() {
            self.transact(queries::migrate(next)).await?;
        }
        Ok(())
    }
}

impl Storage for Database {
    fn claim<'a>(&'a self, session: &'a str, holder: &'a str, duration: Duration) -> StorageFuture<'a, Claim> {
        let claim = |rows: Rows| match &*rows.concat().concat() {
            "renewed" => Claim::Renewed,
            "taken" => Claim::Taken,
            _ => Claim::Refused,
        };
        self.client.transact(queries::claim(session, holder, duration)).map(move |rows| rows.map(claim)).boxed()
    }

    fn read<'a>(&'a self, session: &'a str, prefix: &'a str) -> StorageFuture<'a, Vec<(String, String)>> {
        let record = |row: Vec<String>| <[String; 2]>::try_from(row).ok().map(Into::into);
        let reading = self.client.transact(queries::read(session, prefix));
        reading.map(move |rows| Ok(rows?.into_iter().filter_map(record).collect())).boxed()
    }

    fn write<'a>(&'a self, write: &'a Write) -> StorageFuture<'a, bool> {
        Box::pin(async move {
            let rows = self.client.transact(queries::write(write)).await?;
            if lock(&self.schedule).is_due(write, &self.retention) {
                self.prune_in_background();
            }
            Ok(!rows.is_empty())
        })
    }

    fn history<'a>(&'a self, prefix: &'a str, limit: usize) -> StorageFuture<'a, Vec<String>> {
        let reading = self.client.transact(queries::history(prefix, limit));
        reading.map(|rows| Ok(rows?.into_iter().flatten().collect())).boxed()
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database").field("retention", &self.retention).finish_non_exhaustive()
    }
}
