//! Databases as earlier versions left them.

use ptc_host::{ErrorKind, Mode, Options, history, storage::Database};

use super::{approve_all, postponing};
use crate::support::{World, assert_fails, output};

async fn open(folder: &tempfile::TempDir, later_changes: &str) -> Result<Database, ptc_host::storage::StorageError> {
    let path = folder.path().join("sessions.db");
    let dump = std::fs::read_to_string("tests/it/state/stored/v1.sql").unwrap();
    let connection = rusqlite::Connection::open(&path).unwrap();
    connection.execute_batch(&format!("PRAGMA foreign_keys = OFF; {dump} {later_changes}")).unwrap();
    Database::open(path).await
}

/// Keeps the sample from being dropped for its age.
const REFRESH: &str = "UPDATE ptc_sessions SET used_at = unixepoch() * 1000, claimed_until = 0;
    UPDATE ptc_history SET written_at = unixepoch() * 1000;";

#[tokio::test]
async fn version_1_opens_whole() {
    let (world, folder) = (World::new(), tempfile::tempdir().unwrap());
    world.tools.set_mode(Mode::Both);
    let storage = open(&folder, REFRESH).await.unwrap();
    assert!(history::runs(&storage, "", 9).await.unwrap().iter().any(|run| run.output.contains("null")));
    let runtime = postponing(&world).storage(storage).build().unwrap();

    let failed = runtime.open_session("failed");
    let step = failed.run_with("await tools.save({ tag: 'a' }); return load('n')", Options::new().resume()).await;
    assert_eq!(output(&step), "[1]\nResumed: 1 call reused.");

    let waiting = runtime.open_session("waiting");
    let batch = waiting.pending().await.unwrap().remove(0);
    let results = waiting.continue_batch(&batch.id, approve_all(&batch), Options::new()).await.unwrap();
    assert_eq!(results.iter().map(|result| result.text()).collect::<Vec<_>>(), ["b", "?c", "d"]);

    assert_fails(&runtime.open_session("killed").run("1").await, ErrorKind::Aborted, &["unknown outcome:\nsave("]);
    assert_eq!(world.log.started().concat(), "?cd");
}

#[tokio::test]
async fn a_later_version_is_refused_and_a_damaged_session_can_be_deleted() {
    let later = open(&tempfile::tempdir().unwrap(), "INSERT INTO ptc_versions VALUES (99)").await;
    assert!(later.unwrap_err().to_string().contains("version 99"));

    let folder = tempfile::tempdir().unwrap();
    let damage = format!("{REFRESH} UPDATE ptc_records SET value = '[' WHERE key LIKE 'values/%'");
    let runtime = World::new().builder().storage(open(&folder, &damage).await.unwrap()).build().unwrap();
    let session = runtime.open_session("failed");
    assert_fails(&session.run("1").await, ErrorKind::Aborted, &["values/", "is damaged"]);
    session.delete().await.unwrap();
    assert_eq!(output(&session.run("return 1").await), "1");
}
