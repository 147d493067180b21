//! Runs transactions on a pool of connections to PostgreSQL.

use std::time::Duration;

use deadpool_postgres::{
    Client, Manager, Pool, PoolError,
    tokio_postgres::{
        self, Config, Row,
        types::{ToSql, Type},
    },
};
use futures_util::future::{try_join, try_join_all};
use tokio::time::timeout;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    postgres_tls::take_tls_settings,
    statement::{Parameter, Rows, Statement, Transaction},
};
use crate::storage::interface::StorageError;

const CONNECTIONS: usize = 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that takes longer than this over one transaction is closed, since its network may be gone.
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(20);
/// Keeps a process that has frozen inside a transaction from locking its session's row for ever.
const END_IF_FROZEN: &str = "SET LOCAL idle_in_transaction_session_timeout = '10s'";

pub(super) struct Postgres(Pool);

impl Postgres {
    pub(super) fn new(url: &str) -> Result<Self, StorageError> {
        let (url, tls) = take_tls_settings(url)?;
        let mut config: Config = url.parse().map_err(StorageError::new)?;
        if config.get_application_name().is_none() {
            config.application_name("ptc");
        }
        let pool = Pool::builder(Manager::new(config, MakeRustlsConnect::new(tls)))
            .max_size(CONNECTIONS)
            .create_timeout(Some(CONNECT_TIMEOUT))
            .runtime(deadpool_postgres::Runtime::Tokio1);
        pool.build().map(Self).map_err(StorageError::new)
    }

    pub(super) async fn transact(&self, transaction: Transaction) -> Result<Rows, StorageError> {
        let mut client = self.0.get().await.map_err(|error| match error {
            PoolError::Backend(error) => StorageError::new(error),
            _ => StorageError::new("PostgreSQL does not answer"),
        })?;
        let ended = timeout(TRANSACTION_TIMEOUT, transact(&mut client, &transaction)).await;
        let rows = ended.map_err(StorageError::new).and_then(|rows| rows.map_err(StorageError::new));
        // After a failure the connection may be broken, or lead to a server that is no longer the primary.
        let rows = rows.inspect_err(|_| drop(Client::take(client)))?;
        rows.iter().map(columns).collect::<Result<_, _>>().map_err(StorageError::new)
    }
}

async fn transact(client: &mut Client, transaction: &Transaction) -> Result<Vec<Row>, tokio_postgres::Error> {
    let first = prepare(client, &transaction.first).await?;
    if transaction.rest.is_empty() {
        return client.query(&first.0, &first.1).await;
    }
    let mut rest = Vec::new();
    for statement in &transaction.rest {
        rest.push(prepare(client, statement).await?);
    }
    let open = client.transaction().await?;
    // The client sends joined statements in order, without waiting for each answer.
    let ((), rows) = try_join(open.batch_execute(END_IF_FROZEN), open.query(&first.0, &first.1)).await?;
    if !rows.is_empty() {
        try_join_all(rest.iter().map(|(statement, parameters)| open.execute(statement, parameters))).await?;
    }
    open.commit().await.map(|()| rows)
}

async fn prepare<'a>(
    client: &Client,
    statement: &'a Statement,
) -> Result<(tokio_postgres::Statement, Vec<&'a (dyn ToSql + Sync)>), tokio_postgres::Error> {
    let sql = statement.sql.replace("{now}", "CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000 AS BIGINT)");
    let typed = statement.parameters.iter().map(|parameter| match parameter {
        Parameter::Text(text) => (Type::TEXT, text as &(dyn ToSql + Sync)),
        Parameter::Integer(number) => (Type::INT8, number as _),
    });
    let (types, parameters): (Vec<_>, Vec<_>) = typed.unzip();
    Ok((client.prepare_typed_cached(&sql.replace("{key}", r#"TEXT COLLATE "C""#), &types).await?, parameters))
}

fn columns(row: &Row) -> Result<Vec<String>, tokio_postgres::Error> {
    (0..row.len()).map(|at| row.try_get(at)).collect()
}
