//! A session's contents as records. This is a stored format: a change to it needs a new version.

use std::{
    collections::{BTreeMap, HashMap},
    mem::take,
    sync::Arc,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    executor::Gate,
    journal::{Journal, LastFailure},
    json::Json,
    session::{
        batch::Batch,
        contents::Contents,
        store::{Changes, Store, bucket},
    },
    storage::{Change, StorageError, Write},
    tool::Image,
};

const VERSION: u32 = 1;
const HEAD: &str = "head";
const PROGRAM: &str = "program";
const OUTPUT: &str = "output";
const IMAGES: &str = "images";
const FAILURE: &str = "failure";
const VALUES: &str = "values/";
const BATCH: &str = "batch/";
/// The records of the calls that are under way and have begun to write.
pub(super) const WRITE_AHEAD: &str = "running/";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head {
    version: u32,
    steps: u64,
    has_stored: bool,
    /// Whether another step has written since the last failed run.
    failure_is_stale: bool,
    failure_is_outgrown: bool,
    cut_off: Vec<(String, String)>,
}

/// What storage holds of a session. Large parts are shared with the session's contents, and compared by address.
#[derive(Default)]
pub(super) struct Saved {
    head: Head,
    program: Option<Arc<str>>,
    output: Option<Arc<str>>,
    images: Option<Arc<BTreeMap<String, Image>>>,
    failure: Option<Arc<Journal>>,
    batches: Vec<Arc<Batch>>,
    /// The size of each record but those of the write-ahead journals.
    sizes: HashMap<String, usize>,
}

impl Saved {
    /// Reads a session from its records.
    pub(super) fn load(records: &[(String, String)], gate: &Gate) -> Result<(Self, Contents), StorageError> {
        let mut this = Self::default();
        if let Some((key, value)) = records.iter().find(|(key, _)| key == HEAD) {
            this.head = parse(key, value)?;
        }
        if this.head.version > VERSION {
            let version = this.head.version;
            return Err(StorageError::new(format!("the session has version {version}, which needs a later release")));
        }
        let mut values = BTreeMap::<String, Json>::new();
        for (key, value) in records.iter().filter(|(key, _)| !key.starts_with(WRITE_AHEAD)) {
            match key.split_inclusive('/').next().unwrap_or_default() {
                PROGRAM => this.program = parse(key, value)?,
                OUTPUT => this.output = parse(key, value)?,
                IMAGES => this.images = parse(key, value)?,
                FAILURE => this.failure = Some(Arc::new(value.parse().map_err(|error| damaged(key, error))?)),
                VALUES => values.extend(parse::<Vec<(String, Json)>>(key, value)?),
                BATCH => this.batches.push(parse(key, value)?),
                _ => {}
            }
            this.sizes.insert(key.clone(), value.len());
        }
        let mut contents = this.contents();
        let committed = Changes::of(values, usize::MAX).and_then(|all| contents.store.commit(all, usize::MAX));
        committed.map_err(StorageError::new)?;
        contents.store.changed.clear();
        gate.set_writes(this.head.failure_is_stale.into());
        Ok((this, contents))
    }

    fn contents(&self) -> Contents {
        let last_failure = match self.failure.clone() {
            Some(journal) => LastFailure::Recorded { journal, writes: 0 },
            None if self.head.failure_is_outgrown => LastFailure::Outgrown,
            None => LastFailure::None,
        };
        let (last_program, steps, cut_off) = (self.program.clone(), self.head.steps, self.head.cut_off.clone());
        let mut contents = Contents { last_failure, last_program, steps, cut_off, ..Contents::default() };
        let store = &mut contents.store;
        (store.cut_output, store.left_out_images) = (self.output.clone(), self.images.clone());
        store.is_used = self.head.has_stored;
        contents.batches.list.clone_from(&self.batches);
        contents
    }

    /// Adds to `write` what has changed in `contents`, and takes that to be saved.
    pub(super) fn update(&mut self, contents: &mut Contents, gate: &Gate, write: &mut Write) {
        let (failure, failure_is_stale) = match &contents.last_failure {
            LastFailure::Recorded { journal, writes } => (Some(journal.clone()), gate.writes() > *writes),
            LastFailure::None | LastFailure::Outgrown => (None, false),
        };
        let head = Head {
            version: VERSION,
            steps: contents.steps,
            has_stored: contents.store.is_used,
            failure_is_stale,
            failure_is_outgrown: matches!(contents.last_failure, LastFailure::Outgrown),
            cut_off: contents.cut_off.clone(),
        };
        let mut changes: Vec<(String, Option<String>)> = Vec::new();
        changes.extend(changed_values(&mut contents.store));
        changes.extend(self.update_batches(&contents.batches.list));
        // The rest only saves a model a retry, and is not worth a wait for the disk.
        write.is_durable |= !changes.is_empty();
        changes.extend((self.head != head).then(|| (HEAD.to_owned(), Some(to_json(&head)))));
        changes.extend(replace(PROGRAM, &mut self.program, &contents.last_program, to_json));
        changes.extend(replace(OUTPUT, &mut self.output, &contents.store.cut_output, to_json));
        changes.extend(replace(IMAGES, &mut self.images, &contents.store.left_out_images, to_json));
        changes.extend(replace(FAILURE, &mut self.failure, &failure, failure_text));
        self.head = head;
        write.is_waiting = Some(!self.batches.is_empty());
        for (key, value) in changes {
            match &value {
                Some(value) => self.sizes.insert(key.clone(), value.len()),
                None => self.sizes.remove(&key),
            };
            write.changes.push(match value {
                Some(value) => Change::Put(key, value),
                None => Change::Remove(key),
            });
        }
    }

    /// Roughly the memory that the session's contents take.
    pub(super) fn bytes(&self) -> usize {
        self.sizes.values().sum::<usize>() + self.failure.as_ref().map_or(0, |journal| journal.weight())
    }

    fn update_batches(&mut self, now: &[Arc<Batch>]) -> Vec<(String, Option<String>)> {
        let before = std::mem::replace(&mut self.batches, now.to_vec());
        let gone = before.iter().filter(|old| now.iter().all(|new| new.id != old.id)).map(|old| (old, None));
        let changed = now.iter().filter(|new| before.iter().all(|old| !Arc::ptr_eq(old, new)));
        let all = gone.chain(changed.map(|new| (new, Some(to_json(new)))));
        all.map(|(batch, value)| (format!("{BATCH}{}", batch.id), value)).collect()
    }
}

fn changed_values(store: &mut Store) -> Vec<(String, Option<String>)> {
    let mut changed: BTreeMap<u8, Vec<_>> = take(&mut store.changed).into_iter().map(|it| (it, Vec::new())).collect();
    if !changed.is_empty() {
        for entry in &store.values {
            changed.entry(bucket(entry.0)).and_modify(|entries| entries.push(entry));
        }
    }
    let record = |(bucket, entries): (u8, Vec<_>)| {
        (format!("{VALUES}{bucket:02x}"), (!entries.is_empty()).then(|| to_json(&entries)))
    };
    changed.into_iter().map(record).collect()
}

/// Sets `saved` to `now`, and gives the change to the record `key` if they differed.
fn replace<T: ?Sized>(
    key: &str,
    saved: &mut Option<Arc<T>>,
    now: &Option<Arc<T>>,
    text: impl FnOnce(&T) -> String,
) -> Option<(String, Option<String>)> {
    let is_same =
        saved.as_ref().map(|it| Arc::as_ptr(it).cast::<()>()) == now.as_ref().map(|it| Arc::as_ptr(it).cast());
    saved.clone_from(now);
    (!is_same).then(|| (key.to_owned(), now.as_deref().map(text)))
}

/// Resuming a run that wrote nothing new uses none of its entries, which may hold large results.
fn failure_text(journal: &Journal) -> String {
    if journal.has_new_writes() { journal.to_string() } else { Journal::new(journal.start.clone()).to_string() }
}

pub(super) fn to_json<T: Serialize + ?Sized>(value: &T) -> String {
    serde_json::to_string(value).expect("a session always serialises")
}

fn parse<T: DeserializeOwned>(key: &str, value: &str) -> Result<T, StorageError> {
    serde_json::from_str(value).map_err(|error| damaged(key, error))
}

fn damaged(key: &str, error: impl std::fmt::Display) -> StorageError {
    StorageError::new(format!("the session's record {key} is damaged: {error}"))
}
