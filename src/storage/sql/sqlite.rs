//! Runs transactions on a SQLite file, which several processes may share.

use std::{
    fs::{DirBuilder, OpenOptions},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use rusqlite::{Connection, ErrorCode, TransactionBehavior, params_from_iter, types::ValueRef};
use tokio::{sync::Mutex, task::spawn_blocking};

use super::statement::{Parameter, Rows, Statement, Transaction};
use crate::storage::interface::StorageError;

/// How long to wait for another process's transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Sqlite(Arc<Mutex<Connection>>);

impl Sqlite {
    pub(super) async fn open(path: PathBuf) -> Result<Self, StorageError> {
        let opening = spawn_blocking(move || {
            let opened =
                create(&path).and_then(|()| connect(&path).map_err(|error| io::Error::other(error.to_string())));
            opened.map_err(|error| StorageError::new(format!("{}: {error}", path.display())))
        });
        Ok(Self(Arc::new(Mutex::new(opening.await.map_err(StorageError::new)??))))
    }

    pub(super) async fn transact(&self, transaction: Transaction) -> Result<Rows, StorageError> {
        // The thread owns the lock, so transactions keep their order even if this future is dropped.
        let mut connection = self.0.clone().lock_owned().await;
        let running = spawn_blocking(move || transact(&mut connection, &transaction));
        running.await.map_err(StorageError::new)?.map_err(|error| StorageError::new(error.to_string()))
    }
}

/// Creates a missing file for this user alone. SQLite gives its side files the same mode.
fn create(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), |folder| DirBuilder::new().recursive(true).mode(0o700).create(folder))?;
    // An existing file is not opened, because closing it would drop the locks of this process's other connections.
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    // An absolute path cannot be taken for `:memory:` or a `file:` URI.
    let connection = Connection::open(std::path::absolute(path).as_deref().unwrap_or(path))?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(32);
    let began = Instant::now();
    // Two processes that switch a new file to WAL at once do not wait for each other: one fails at once.
    while let Err(error) = connection.execute_batch("PRAGMA journal_mode = WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || began.elapsed() > BUSY_TIMEOUT {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    connection
        .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216")?;
    Ok(connection)
}

fn transact(connection: &mut Connection, transaction: &Transaction) -> rusqlite::Result<Rows> {
    if !transaction.is_durable {
        return apply(connection, transaction);
    }
    connection.execute_batch("PRAGMA synchronous = FULL")?;
    let rows = apply(connection, transaction);
    connection.execute_batch("PRAGMA synchronous = NORMAL").and(rows)
}

fn apply(connection: &mut Connection, Transaction { first, rest, .. }: &Transaction) -> rusqlite::Result<Rows> {
    if rest.is_empty() {
        return query(connection, first);
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let rows = query(&transaction, first)?;
    for statement in rest.iter().filter(|_| !rows.is_empty()) {
        query(&transaction, statement)?;
    }
    transaction.commit().map(|()| rows)
}

fn query(connection: &Connection, statement: &Statement) -> rusqlite::Result<Rows> {
    let sql = statement.sql.replace("{now}", "CAST(unixepoch('subsec') * 1000 AS INTEGER)");
    let mut prepared = connection.prepare_cached(&sql.replace("{key}", "TEXT").replace('$', "?"))?;
    let parameters = statement.parameters.iter().map(|parameter| match parameter {
        Parameter::Text(text) => ValueRef::Text(text.as_bytes()),
        Parameter::Integer(number) => number.map_or(ValueRef::Null, ValueRef::Integer),
    });
    let columns = 0..prepared.column_count();
    prepared.query_map(params_from_iter(parameters), |row| columns.clone().map(|at| row.get(at)).collect())?.collect()
}
