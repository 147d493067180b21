//! The contract of `Storage`, for the kinds that need no server.

use std::time::Duration;

use ptc_host::storage::{Change, Claim, Memory, Retention, Storage, Write};

const LONG: Duration = Duration::from_secs(600);

fn put(session: &str, key: &str, value: &str) -> Write {
    Write::new(session, vec![Change::Put(key.into(), value.into())])
}

fn by(holder: &str, claim_for: Duration, mut write: Write) -> Write {
    (write.holder, write.claim_for) = (Some(holder.into()), Some(claim_for));
    write
}

async fn claims_and_records(storage: impl Storage) {
    let claim = async |holder| storage.claim("s", holder, LONG).await.unwrap();
    assert_eq!([claim("a").await, claim("b").await, claim("a").await], [Claim::Taken, Claim::Refused, Claim::Renewed]);
    assert!(!storage.write(&by("b", LONG, put("s", "k/0", "x"))).await.unwrap());
    for key in ["k/b", "k/B", "k", "l"] {
        assert!(storage.write(&by("a", Duration::ZERO, put("s", key, "é'$1"))).await.unwrap());
    }
    assert_eq!(claim("b").await, Claim::Taken);
    assert!(!storage.write(&by("a", LONG, put("s", "k/0", "x"))).await.unwrap());
    assert_eq!(storage.read("s", "k/").await.unwrap(), [("k/B".into(), "é'$1".into()), ("k/b".into(), "é'$1".into())]);
    let mut write = Write::new("s", vec![Change::Remove("k".into()), Change::Put("k/c".into(), "1".into())]);
    write.history = ["a1", "b1", "a2"].map(|id| (id.into(), id.into())).into();
    assert!(storage.write(&write).await.unwrap());
    assert_eq!(storage.read("s", "").await.unwrap().into_iter().map(|(key, _)| key).collect::<Vec<_>>(), ["k/c", "l"]);
    assert_eq!(
        (storage.history("", 2).await.unwrap(), storage.history("a", 9).await.unwrap().concat()),
        (vec!["b1".into(), "a2".into()], "a2a1".into())
    );
}

fn small() -> Retention {
    let mut retention = Retention::default();
    (retention.session_bytes, retention.history_bytes) = (50_000, 50_000);
    retention
}

async fn retention(storage: impl Storage) {
    let text = "x".repeat(10_000);
    let mut waiting = put("waiting", "k", &text);
    waiting.is_waiting = Some(true);
    storage.claim("claimed", "a", LONG).await.unwrap();
    for write in [waiting, put("claimed", "k", &text), put("old", "k", &text)] {
        storage.write(&write).await.unwrap();
    }
    let has = async |session| !storage.read(session, "").await.unwrap().is_empty();
    let mut last = String::new();
    for n in 0.. {
        assert!(n < 1000, "nothing was dropped");
        tokio::time::sleep(Duration::from_millis(3)).await;
        last = format!("{n:04}");
        let mut write = put(&last, "k", &text);
        write.history.push((last.clone(), text.clone()));
        storage.write(&write).await.unwrap();
        if !has("old").await && storage.history("0000", 1).await.unwrap().is_empty() {
            break;
        }
    }
    assert!(has("waiting").await && has("claimed").await && has(&last).await);
}

#[tokio::test]
async fn memory_keeps_the_contract() {
    claims_and_records(Memory::new()).await;
    retention(Memory::new().retention(small())).await;
}

#[cfg(feature = "sql")]
mod sqlite {
    use std::{fs, os::unix::fs::PermissionsExt};

    use ptc_host::storage::Database;

    use super::*;

    #[tokio::test]
    async fn keeps_the_contract_in_a_private_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/sessions.db");
        let opened = futures_util::future::try_join_all((0..8).map(|_| Database::open(&path))).await.unwrap();
        claims_and_records(opened[0].clone()).await;
        retention(opened[1].clone().retention(small())).await;
        for file in fs::read_dir(path.parent().unwrap()).unwrap() {
            assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
    }

    #[tokio::test]
    async fn what_is_not_a_database_is_named_and_left_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "notes ".repeat(100)).unwrap();
        assert!(Database::open(file.path()).await.unwrap_err().to_string().contains("not a database"));
        assert_eq!(fs::read_to_string(&file).unwrap(), "notes ".repeat(100));
        for address in ["mysql://me:hidden@localhost/db", "postgres:/me:hidden@localhost/db", "host=db password=hidden"]
        {
            let error = Database::open(address).await.unwrap_err().to_string();
            assert!(error.contains("postgres://USER") && !error.contains("hidden"), "{error}");
        }
    }
}
