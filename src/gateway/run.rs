//! A call that this replica executes. Its first request follows it directly. If it outlives that request, it is
//! detached: it goes on in a task of its own, which publishes its status.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, StreamExt, future::BoxFuture};
use rmcp::ErrorData;
use tokio::{
    sync::watch,
    task::JoinHandle,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};

use super::{
    approval::Approver,
    client::{Client, DETACHED, Registration},
    execution::{Execution, is_program},
    handover::{OFFERS, Offer},
    id::Id,
    mailbox::{Mailbox, POLL, briefly, put},
    progress::{Progress, Update},
    question::Question,
    share::Places,
    status::{Outcome, STATUS, STOP, Status, output},
    tenant::Tenant,
};
use crate::{
    executor::CallLog,
    session::Options,
    storage::{Change, Write},
};

/// The longest time between two writes of a run's status. Each renews the claim.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// How long a gateway that is stopping waits for storage to take a run's result.
const TIME_TO_PUBLISH: Duration = Duration::from_secs(3);
/// The holder of the claim on a run's mailbox. Only one replica ever has the run, so this need not be unique.
const HOLDER: &str = "runner";

/// Dropping it cancels the call.
pub(super) struct Run {
    pub(super) id: Id,
    pub(super) mailbox: Mailbox,
    tenant: Arc<Tenant>,
    client: Arc<Client>,
    is_new_session: bool,
    task: JoinHandle<Outcome>,
    started: Instant,
    log: CallLog,
    progress: Progress,
    last_update: Option<Update>,
    question: watch::Receiver<Option<Question>>,
    is_claimed: bool,
    cancel: CancellationToken,
    _cancel_on_drop: DropGuard,
}

pub(super) enum News {
    Progress(Update),
    /// A question for the user has opened or closed.
    Question,
    Ended(Outcome),
}

impl Run {
    /// `is_new_session` means that the model does not have the handle of the client's session.
    pub(super) fn start(tenant: &Arc<Tenant>, client: Arc<Client>, is_new_session: bool, offer: Offer) -> Self {
        let (Offer { run: id, name, arguments, can_ask, .. }, shared) = (offer, &tenant.shared);
        let (mailbox, is_program) = (tenant.run_mailbox(&id), is_program(tenant, &name));
        let description = arguments["description"].as_str().filter(|_| is_program).map(str::to_owned);
        let places = Arc::<Places>::default();
        let (approver, question) = Approver::new(mailbox.clone(), places.clone(), description, can_ask);
        let (log, cancel) = (CallLog::default(), client.stop.child_token());
        let options = Options::new().approver(move |request| approver.clone().decide(request));
        // The call's id reaches logs and tools, so it is not the run's id, which gives control of the run.
        let call_id = format!("{:016x}", fastrand::u64(..));
        let (progress, options) = Progress::new(shared, &call_id, is_program, options);
        let execution = Execution {
            tenant: tenant.clone(),
            client: client.clone(),
            places,
            log: log.clone(),
            is_new_session,
            name,
            arguments,
        };
        let task = shared.calls.spawn(client.calls.track_future(execution.run(call_id, cancel.clone(), options)));
        Self {
            id,
            mailbox,
            tenant: tenant.clone(),
            client,
            is_new_session,
            task,
            started: Instant::now(),
            log,
            progress,
            last_update: None,
            question,
            is_claimed: false,
            _cancel_on_drop: cancel.clone().drop_guard(),
            cancel,
        }
    }

    pub(super) fn is_program(&self) -> bool {
        self.progress.program.is_some()
    }

    /// Dropping the future loses nothing. It must not be called again after [`News::Ended`].
    pub(super) async fn next(&mut self) -> News {
        tokio::select! {
            biased;
            update = self.progress.next() => News::Progress(self.last_update.insert(update).clone()),
            ended = &mut self.task => {
                News::Ended(ended.unwrap_or_else(|error| Err(ErrorData::internal_error(error.to_string(), None))))
            }
            Ok(()) = self.question.changed() => News::Question,
        }
    }

    /// Lets the run go on by itself, and gives its status, which is by then in storage unless storage has failed.
    pub(super) async fn detach(mut self) -> Status {
        let status = self.status();
        // A question's ticket is of no use until the status is in storage, whereas a reply that is due cannot wait.
        if status.question.is_some() {
            self.publish(&status).await;
        } else {
            briefly(self.publish(&status)).await;
        }
        self.tenant.shared.calls.clone().spawn(self.go_on());
        status
    }

    async fn go_on(mut self) {
        let (mail, cancel) = (self.mailbox.watch(STOP, POLL), self.cancel.clone());
        let _reader = AbortOnDropHandle::new(tokio::spawn(async move {
            mail.any(|read| std::future::ready(read.is_ok_and(|mail| mail.has(STOP)))).await;
            cancel.cancel();
        }));
        let _taker = AbortOnDropHandle::new(tokio::spawn(take_offers(self.tenant.clone(), self.client.clone())));
        let heartbeat = HEARTBEAT.min(self.tenant.shared.runtime.limits().claim / 5);
        let (mut published, mut has_news) = (Instant::now(), true);
        let mut outcome = loop {
            tokio::select! {
                biased;
                () = sleep_until(published + if has_news { heartbeat.min(POLL * 2) } else { heartbeat }) => {}
                news = self.next() => match news {
                    News::Ended(outcome) => break outcome,
                    News::Question => {}
                    News::Progress(_) => {
                        has_news = true;
                        continue;
                    }
                },
            }
            let status = self.status();
            has_news = !self.publish(&status).await;
            published = Instant::now();
        };
        let Status { printed, is_program, .. } = self.status();
        let repeats = output(&mut outcome).map(|text| printed.repeats_in(text)).unwrap_or_default();
        let status = Status { is_program, outcome: Some(outcome), repeats, ..Status::default() };
        // This write needs no claim: even if the run was given up for lost, its real result is the better answer.
        let write = self.mailbox.draft(vec![put(STATUS, &status)]);
        let unmark = self.client.mailbox.write(vec![Change::Remove(self.mark())]);
        tokio::select! {
            _ = unmark.then(|_| self.mailbox.deliver(&write)) => {}
            () = self.tenant.shared.stop.cancelled().then(|()| sleep(TIME_TO_PUBLISH)) => {}
        }
    }

    /// The key of the record which tells other replicas to hand the session's calls over to this one.
    fn mark(&self) -> String {
        format!("{DETACHED}{}", self.id)
    }

    fn status(&mut self) -> Status {
        let question = self.question.borrow_and_update().clone();
        let mut status = Status { question, progress: self.last_update.clone(), ..Status::default() };
        if let Some(program) = &mut self.progress.program {
            program.catch_up();
            let activity = program.activity(status.question.as_ref().map(|question| &*question.tool));
            // The last update may add what a server has reported about the same activity.
            let is_current = matches!(&status.progress, Some(Update::Counted(last)) if last.starts_with(&activity));
            if !is_current || status.question.is_some() {
                status.progress = Some(Update::Counted(activity));
            }
            status.is_program = true;
            status.handle = self.is_new_session.then(|| self.client.id.clone());
            status.elapsed = self.started.elapsed();
            status.printed = program.printed.clone().unwrap_or_default();
            status.account = self.log.account();
        }
        status
    }

    /// Gives `false` if storage has failed. Stops the run if another replica has given it up for lost.
    async fn publish(&mut self, status: &Status) -> bool {
        let claim = self.tenant.shared.runtime.limits().claim;
        let is_first = !self.is_claimed;
        if is_first {
            let is_registered = status.handle.is_none() || Registration::save(&self.client.mailbox, None).await.is_ok();
            let is_marked = is_registered && self.client.mailbox.write(vec![put(self.mark(), &())]).await.is_ok();
            self.is_claimed = is_marked && self.mailbox.claim(HOLDER, claim).await.is_ok();
            if !self.is_claimed {
                return false;
            }
        }
        let (holder, draft) = (Some(HOLDER.to_owned()), self.mailbox.draft(vec![put(STATUS, status)]));
        let applied =
            self.mailbox.apply(&Write { holder, claim_for: Some(claim), is_durable: is_first, ..draft }).await;
        if applied == Ok(false) {
            self.cancel.cancel();
        }
        applied.is_ok()
    }
}

/// Runs the calls that other replicas hand over. The future is boxed because it leads to further detached runs.
fn take_offers(tenant: Arc<Tenant>, client: Arc<Client>) -> BoxFuture<'static, ()> {
    Box::pin(async move {
        let mut offers = client.mailbox.watch(OFFERS, POLL);
        while let Some(read) = offers.next().await {
            for offer in read.unwrap_or_default().values::<Offer>().into_iter().filter(Offer::is_current) {
                let (tasks, tenant, client) = (&tenant.shared.calls, tenant.clone(), client.clone());
                // This has a task of its own, so that an offer cannot be taken and then dropped.
                let taking = tasks.spawn(async move {
                    if offer.take(&client.mailbox).await == Ok(true) {
                        Run::start(&tenant, client, false, offer).detach().await;
                    }
                });
                _ = taking.await;
            }
        }
    })
}

impl Drop for Run {
    fn drop(&mut self) {
        if let Some(program) = self.progress.program.take() {
            program.forward_rest();
        }
    }
}
