//! The schema, and every statement.

use std::time::Duration;

use super::statement::{Statement, Transaction, integer, millis, text};
use crate::storage::{
    interface::{Change, Write, end_of},
    retention::{OVERHEAD, Retention},
};

/// The statements that lead to each version of the schema. Released entries must never change.
pub(super) const MIGRATIONS: [&[&str]; 1] = [&[
    "CREATE TABLE ptc_sessions (
        id {key} PRIMARY KEY,
        holder TEXT NOT NULL DEFAULT '',
        last_claim TEXT NOT NULL DEFAULT 'taken',
        claimed_until BIGINT NOT NULL DEFAULT 0,
        used_at BIGINT NOT NULL,
        is_waiting BIGINT NOT NULL DEFAULT 0,
        bytes BIGINT NOT NULL DEFAULT 0)",
    "CREATE TABLE ptc_records (
        session {key} NOT NULL REFERENCES ptc_sessions ON DELETE CASCADE,
        key {key} NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (session, key))",
    "CREATE TABLE ptc_history (id {key} PRIMARY KEY, written_at BIGINT NOT NULL, value TEXT NOT NULL)",
]];

pub(super) fn create_versions() -> Statement {
    Statement::new("CREATE TABLE IF NOT EXISTS ptc_versions (version BIGINT PRIMARY KEY)", [])
}

pub(super) fn version() -> Statement {
    Statement::new("SELECT CAST(COALESCE(MAX(version), 0) AS TEXT) FROM ptc_versions", [])
}

/// Migrates to `version`. Of several processes that try at once, only the one that inserts the version goes on.
pub(super) fn migrate(version: usize) -> Transaction {
    let insert = "INSERT INTO ptc_versions VALUES ($1) ON CONFLICT DO NOTHING RETURNING ''";
    let rest = MIGRATIONS[version - 1].iter().map(|sql| Statement::new(sql, [])).collect();
    Transaction { first: Statement::new(insert, [integer(version as u64)]), rest, is_durable: true }
}

/// Gives `taken` or `renewed`, or no row if the claim is refused.
pub(super) fn claim(session: &str, holder: &str, duration: Duration) -> Statement {
    let sql = "INSERT INTO ptc_sessions AS s (id, holder, claimed_until, used_at) VALUES ($1, $2, {now} + $3, {now})
        ON CONFLICT (id) DO UPDATE SET holder = $2, claimed_until = excluded.claimed_until, used_at = excluded.used_at,
            last_claim = CASE WHEN s.holder = $2 THEN 'renewed' ELSE 'taken' END
        WHERE s.holder = $2 OR s.claimed_until <= {now}
        RETURNING last_claim";
    Statement::new(sql, [text(session), text(holder), millis(duration)])
}

pub(super) fn read(session: &str, prefix: &str) -> Statement {
    let sql = "SELECT key, value FROM ptc_records WHERE session = $1 AND key >= $2 AND key < $3 ORDER BY key";
    Statement::new(sql, [text(session), text(prefix), text(end_of(prefix))])
}

/// Gives a row if the write was applied. Its first statement also locks the session's row, which orders all writes.
pub(super) fn write(write: &Write) -> Transaction {
    let (session, is_waiting) = (|| text(&write.session), integer(write.is_waiting.map(u64::from)));
    let first = match &write.holder {
        // A released claim ends at 0, so that it stays released if the clock is set back.
        Some(holder) => Statement::new(
            "UPDATE ptc_sessions SET used_at = {now}, is_waiting = COALESCE($2, is_waiting),
                claimed_until = CASE WHEN $4 = 0 THEN 0 ELSE COALESCE({now} + $4, claimed_until) END
            WHERE id = $1 AND holder = $3 RETURNING ''",
            [session(), is_waiting, text(holder), millis(write.claim_for)],
        ),
        None => Statement::new(
            "INSERT INTO ptc_sessions AS s (id, used_at, is_waiting) VALUES ($1, {now}, COALESCE($2, 0))
            ON CONFLICT (id) DO UPDATE SET used_at = excluded.used_at, is_waiting = COALESCE($2, s.is_waiting)
            RETURNING ''",
            [session(), is_waiting],
        ),
    };
    let changes = write.changes.iter().map(|change| match change {
        Change::Put(key, value) => Statement::new(
            "INSERT INTO ptc_records VALUES ($1, $2, $3) ON CONFLICT (session, key) DO UPDATE SET value = excluded.value",
            [session(), text(key), text(value)],
        ),
        Change::Remove(prefix) => Statement::new(
            "DELETE FROM ptc_records WHERE session = $1 AND key >= $2 AND key < $3",
            [session(), text(prefix), text(end_of(prefix))],
        ),
    });
    // Only idle sessions count against the size limit, and adding up after each of a run's writes would be quadratic.
    let is_measured = !write.changes.is_empty() && write.claim_for.is_none_or(|left| left.is_zero());
    let measure = "UPDATE ptc_sessions SET bytes = (
            SELECT COALESCE(SUM(octet_length(value)), 0) FROM ptc_records WHERE session = $1)
        WHERE id = $1";
    let history = write.history.iter().map(|(id, value)| {
        let sql = "INSERT INTO ptc_history VALUES ($1, {now}, $2)
            ON CONFLICT (id) DO UPDATE SET written_at = excluded.written_at, value = excluded.value";
        Statement::new(sql, [text(id), text(value)])
    });
    let rest = changes.chain(is_measured.then(|| Statement::new(measure, [session()]))).chain(history).collect();
    Transaction { first, rest, is_durable: write.is_durable }
}

pub(super) fn history(prefix: &str, limit: usize) -> Statement {
    let sql = "SELECT value FROM ptc_history WHERE id >= $1 AND id < $2 ORDER BY id DESC LIMIT $3";
    Statement::new(sql, [text(prefix), text(end_of(prefix)), integer(limit as u64)])
}

/// Drops what is past `retention`. The outer conditions are checked again on a row that has changed meanwhile.
pub(super) fn prune(retention: &Retention) -> [Statement; 2] {
    let sessions = "DELETE FROM ptc_sessions
        WHERE is_waiting = 0 AND claimed_until <= {now} AND (used_at < {now} - $1 OR used_at <= (
            SELECT MAX(used_at) FROM (
                SELECT used_at, SUM(bytes + $3) OVER (ORDER BY used_at DESC) AS total
                FROM ptc_sessions WHERE is_waiting = 0 AND claimed_until <= {now}) AS newest
            WHERE total > $2))";
    let history = "DELETE FROM ptc_history WHERE written_at < {now} - $1 OR id <= (
        SELECT MAX(id) FROM (
            SELECT id, SUM(octet_length(value) + $3) OVER (ORDER BY id DESC) AS total FROM ptc_history) AS newest
        WHERE total > $2)";
    let statement =
        |sql, age: Duration, bytes: u64| Statement::new(sql, [millis(age), integer(bytes), integer(OVERHEAD as u64)]);
    [
        statement(sessions, retention.session_age, retention.session_bytes),
        statement(history, retention.history_age, retention.history_bytes),
    ]
}
