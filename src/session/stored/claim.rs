//! Claims a session, loads it, saves it and lets it go.

use std::{
    mem::take,
    sync::{Arc, Weak, atomic::Ordering::SeqCst},
    time::Duration,
};

use tokio::time::{Instant, sleep, timeout};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    records::{Saved, WRITE_AHEAD},
    recovery::recover,
    shared::{Binding, Link, Shared},
};
use crate::{
    history::Draft,
    session::{contents::Contents, error::SessionError},
    storage::{Change, Claim, StorageError, StorageFuture, Write},
    sync::lock,
    tool::CallKey,
};

/// The pauses between tries, of a claim that is refused or of a call to storage that fails, double up to this.
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// The time for one call to storage.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

/// How long the calls of dropped work have to end. Those that take longer count as of unknown outcome.
const TIME_TO_WIND_DOWN: Duration = Duration::from_secs(10);

/// What to do with the records of a session that is being claimed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    Load,
    /// Remove them without reading them, which works even if they are damaged.
    Erase,
}

/// One batch's or run's share in the claim on a stored session. It must end in [`leave`](Self::leave).
pub(crate) struct Claimed {
    session: Arc<Shared>,
    pub(crate) id: u128,
}

impl Claimed {
    /// Waits up to `patience` for other processes to leave the session, and brings this process's copy up to date.
    pub(crate) async fn enter(
        session: &Arc<Shared>,
        opening: Opening,
        patience: Duration,
        cancel: &CancellationToken,
    ) -> Result<Self, SessionError> {
        if !(1..=200).contains(&session.id.len()) || session.id.contains(char::is_control) {
            return Err(SessionError::InvalidId);
        }
        let entering = async {
            let (began, mut pause) = (Instant::now(), Duration::from_millis(2));
            while !try_enter(session, opening).await? {
                if began.elapsed() > patience {
                    return Err(SessionError::Busy);
                }
                sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
            Ok(Self { session: session.clone(), id: crate::ids::random() })
        };
        cancel.run_until_cancelled(entering).await.unwrap_or(Err(SessionError::Cancelled))
    }

    pub(crate) fn keep_history(&self, draft: Draft) {
        lock(&binding(&self.session).outbox).drafts.insert(self.id, draft);
    }

    pub(crate) fn with_history(&self, change: impl FnOnce(&mut Draft)) {
        lock(&binding(&self.session).outbox).drafts.get_mut(&self.id).map(change);
    }

    /// Leaves the session after the work's future was dropped. Once `ended` fires, the work's records under `prefix`
    /// are read back as if its process had died, and then the waiting calls that it had `taken` are free again.
    pub(crate) fn abandon(self, prefix: String, ended: CancellationToken, taken: Vec<CallKey>) {
        // Without a runtime the claim expires, and the next holder does the same.
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let turn = Abandoned::new(self.session.clone());
        runtime.spawn(async move {
            // A hook that keeps the `Request` of a `run_code` call keeps `ended` from firing.
            _ = timeout(TIME_TO_WIND_DOWN, ended.cancelled()).await;
            let (session, binding) = (&*turn.0, binding(&turn.0));
            let mut link = binding.link.lock().await;
            let saved = save(session, &mut link, binding.claim_duration).await.ok();
            match saved.and(retry(binding, || binding.storage.read(&session.id, &prefix)).await.ok()) {
                Some(records) => {
                    let mut contents = session.contents();
                    recover(&records, &mut contents, &session.gate);
                    contents.batches.taken.retain(|key| !taken.contains(key));
                    link.unsent.changes.push(Change::Remove(prefix));
                }
                // The records stay in storage, and are read when the session is loaded again.
                None => link.saved = None,
            }
            drop(link);
            _ = self.leave().await;
        });
    }

    /// Saves the session, and ends the claim if nothing else relies on it. Gives the size of the session.
    pub(crate) async fn leave(self) -> Result<usize, SessionError> {
        let binding = binding(&self.session);
        let draft = lock(&binding.outbox).drafts.remove(&self.id);
        let entries = draft.map(Draft::last_entries).unwrap_or_default();
        lock(&binding.outbox).history.extend(entries);
        let mut link = binding.link.lock().await;
        link.users -= 1;
        if link.users > 0 {
            save(&self.session, &mut link, binding.claim_duration).await?;
        } else {
            link.renewal = None;
            // What could not be saved is forgotten, so that every process sees the same session.
            save(&self.session, &mut link, Duration::ZERO).await.inspect_err(|_| link.saved = None)?;
        }
        Ok(link.saved.as_ref().map_or(0, Saved::bytes))
    }
}

/// Keeps new work from a session while it exists.
struct Abandoned(Arc<Shared>);

impl Abandoned {
    fn new(session: Arc<Shared>) -> Self {
        binding(&session).abandoned.fetch_add(1, SeqCst);
        Self(session)
    }
}

impl Drop for Abandoned {
    fn drop(&mut self) {
        binding(&self.0).abandoned.fetch_sub(1, SeqCst);
    }
}

pub(super) async fn save_before_write(session: &Shared) -> Result<(), SessionError> {
    let binding = binding(session);
    let mut link = binding.link.lock().await;
    link.unsent.is_durable = true;
    save(session, &mut link, binding.claim_duration).await
}

fn binding(session: &Shared) -> &Binding {
    session.binding.as_ref().expect("only a stored session is claimed")
}

/// Gives `false` if the session cannot be had yet. The future may be dropped at any time.
async fn try_enter(session: &Arc<Shared>, opening: Opening) -> Result<bool, SessionError> {
    let binding = binding(session);
    if binding.abandoned.load(SeqCst) > 0 {
        return Ok(false);
    }
    let mut link = binding.link.lock().await;
    if link.users > 0 {
        let may_join = link.saved.is_some() && opening == Opening::Load;
        link.users += usize::from(may_join);
        return Ok(may_join);
    }
    // A claim that is taken but not acknowledged looks renewed at the next try, so only the first try is believed.
    let (mut saved, mut tries) = (link.saved.take(), 0);
    let claim = || {
        tries += 1;
        binding.storage.claim(&session.id, &binding.holder, binding.claim_duration)
    };
    match retry(binding, claim).await? {
        Claim::Refused => return Ok(false),
        Claim::Renewed if tries == 1 && opening == Opening::Load => {}
        Claim::Renewed | Claim::Taken => saved = None,
    }
    link.saved = Some(match saved {
        Some(saved) => saved,
        None => match load(session, opening).await {
            Ok((saved, unsent)) => {
                link.unsent = unsent;
                saved
            }
            Err(error) => {
                let mut release = Write::new(&*session.id, Vec::new());
                (release.holder, release.claim_for) = (Some(binding.holder.clone()), Some(Duration::ZERO));
                _ = timeout(LONGEST_PAUSE, binding.storage.write(&release)).await;
                return Err(error);
            }
        },
    });
    lock(&binding.outbox).imports.clear();
    link.renewal = Some(AbortOnDropHandle::new(tokio::spawn(renew(Arc::downgrade(session), binding.claim_duration))));
    link.users = 1;
    Ok(true)
}

/// Replaces this process's copy of the session. Gives what storage holds, and the changes that it still lacks.
async fn load(session: &Shared, opening: Opening) -> Result<(Saved, Write), SessionError> {
    let (binding, mut unsent) = (binding(session), Write::default());
    let (saved, mut contents) = if opening == Opening::Erase {
        (unsent.changes, unsent.is_durable) = (vec![Change::Remove(String::new())], true);
        (Saved::default(), Contents::default())
    } else {
        let records = retry(binding, || binding.storage.read(&session.id, "")).await?;
        let (saved, mut contents) = Saved::load(&records, &session.gate)?;
        if recover(&records, &mut contents, &session.gate) {
            unsent.changes.push(Change::Remove(WRITE_AHEAD.to_owned()));
        }
        (saved, contents)
    };
    for changes in take(&mut *lock(&binding.outbox)).imports.into_iter().filter(|_| opening == Opening::Load) {
        contents.store.commit(changes, usize::MAX).map_err(StorageError::new)?;
    }
    *session.contents() = contents;
    Ok((saved, unsent))
}

/// Keeps the claim, and storage's view of long runs, up to date.
async fn renew(session: Weak<Shared>, duration: Duration) {
    loop {
        sleep((duration / 5).min(Duration::from_secs(2))).await;
        let Some(session) = session.upgrade() else { return };
        if let Err(error) = save(&session, &mut *binding(&session).link.lock().await, duration).await {
            tracing::warn!(%error, "a session's claim was not renewed");
        }
    }
}

/// Writes what has changed, and makes the claim last `claim_for` from now. The future may be dropped at any time.
async fn save(session: &Shared, link: &mut Link, claim_for: Duration) -> Result<(), SessionError> {
    let (binding, write) = (binding(session), &mut link.unsent);
    let saved = link.saved.as_mut().ok_or(SessionError::TakenOver)?;
    {
        // The outbox is emptied first: the contents then tell at least as much as any records that it removes.
        let mut outbox = lock(&binding.outbox);
        write.changes.append(&mut outbox.changes);
        write.history.append(&mut outbox.history);
        write.history.extend(outbox.drafts.values_mut().flat_map(|draft| draft.entries_if_due(binding.claim_duration)));
    }
    saved.update(&mut session.contents(), &session.gate, write);
    (write.session, write.holder) = (session.id.to_string(), Some(binding.holder.clone()));
    write.claim_for = Some(claim_for);
    let is_applied = retry(binding, || binding.storage.write(write)).await?;
    link.unsent = Write::default();
    link.saved.take_if(|_| !is_applied).map_or(Ok(()), |_| Err(SessionError::TakenOver))
}

/// Tries again for two thirds of a claim's duration, which by default outlasts the restart of a database.
pub(super) async fn retry<'a, T>(
    binding: &Binding,
    mut call: impl FnMut() -> StorageFuture<'a, T>,
) -> Result<T, StorageError> {
    let (began, mut pause) = (Instant::now(), Duration::from_millis(10));
    loop {
        let result =
            timeout(CALL_TIMEOUT, call()).await.unwrap_or_else(|_| Err(StorageError::new("it does not answer")));
        if result.is_ok() || began.elapsed() > binding.claim_duration / 3 * 2 {
            return result;
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
