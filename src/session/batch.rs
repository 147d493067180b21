//! The batches that wait for answers. These types are stored.

use std::{collections::HashSet, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    executor::{Arguments, CallResult, ToolCall, parse_arguments},
    ids,
    journal::{PendingBatch, PendingCall, Suspended},
    tool::{CallKey, CallStatus, ToolError},
};

/// The calls of one turn of a model.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Batch {
    pub(super) id: String,
    pub(super) slots: Vec<Slot>,
}

/// One call of a batch.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Slot {
    pub(super) call: ToolCall,
    /// The id that the model gave, if an earlier call of the batch has it too and `call` has been given another.
    #[serde(default, rename = "sharedId", skip_serializing_if = "Option::is_none")]
    pub(super) shared_id: Option<String>,
    /// `None` until the call has been taken up.
    pub(super) result: Option<CallResult>,
    /// The ids of the pending calls whose answers were used by a process that then died.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) answered: Vec<String>,
}

impl Batch {
    /// A batch that has been continued keeps its `id`.
    pub(super) fn new(id: Option<&str>, slots: Vec<Slot>) -> Self {
        Self { id: id.map_or_else(|| ids::ordered(32), str::to_owned), slots }
    }

    pub(super) fn describe(&self) -> PendingBatch {
        PendingBatch { id: self.id.clone(), calls: self.slots.iter().flat_map(Slot::pending_calls).collect() }
    }
}

impl Slot {
    pub(super) fn new(call: ToolCall) -> Self {
        Self { call, shared_id: None, result: None, answered: Vec::new() }
    }

    pub(super) fn is_pending(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.status == CallStatus::Pending)
    }

    /// Whether the call is pending, or is held back by one that is.
    pub(super) fn is_open(&self) -> bool {
        self.result.is_none() || self.is_pending()
    }

    pub(super) fn suspended(&self) -> Option<&Suspended> {
        self.result.as_ref()?.suspended()
    }

    pub(super) fn pending_calls(&self) -> Vec<PendingCall> {
        let ToolCall { id, name, key, .. } = &self.call;
        match (self.suspended(), self.result.as_ref().and_then(|result| result.wait.clone())) {
            (Some(suspended), _) => suspended.pending().to_vec(),
            (None, Some(wait)) => vec![PendingCall::new(id.clone(), name.clone(), arguments(&self.call), *wait, *key)],
            (None, None) => Vec::new(),
        }
    }

    /// Ends the call with an error, so that it is never continued.
    pub(super) fn close(&mut self, status: CallStatus, error: ToolError) {
        self.close_with(CallResult::new(self.call.id.clone(), self.call.name.clone(), status, Err(error)));
    }

    pub(super) fn close_with(&mut self, result: CallResult) {
        self.answered.extend(self.pending_calls().into_iter().map(|call| call.id));
        self.result = Some(result);
    }
}

/// A call's arguments as a value, or `null` if they are malformed.
pub(super) fn arguments(call: &ToolCall) -> Value {
    match &call.arguments {
        Arguments::Value(value) => value.clone(),
        Arguments::Text(text) => parse_arguments(text, usize::MAX).unwrap_or_default(),
    }
}

/// A session's waiting batches, the oldest first.
#[derive(Default)]
pub(super) struct Batches {
    pub(super) list: Vec<Arc<Batch>>,
    /// The calls that are being continued now. Their batches stay in the list until that is over.
    pub(super) taken: HashSet<CallKey>,
}

impl Batches {
    /// The batches that nobody is continuing.
    pub(super) fn waiting(&self) -> impl Iterator<Item = &Arc<Batch>> {
        self.list.iter().filter(|batch| batch.slots.iter().all(|slot| !self.taken.contains(&slot.call.key)))
    }

    /// The pending calls that nobody is continuing.
    pub(super) fn pending_slots(&self) -> impl Iterator<Item = &Slot> {
        let slots = self.list.iter().flat_map(|batch| &batch.slots);
        slots.filter(|slot| slot.is_pending() && !self.taken.contains(&slot.call.key))
    }

    /// Removes calls that were continued apart from their batches. The host then sends those batches' held calls
    /// itself, so only their other pending calls are kept.
    pub(super) fn detach(&mut self, is_detached: impl Fn(&Slot) -> bool) {
        self.list.retain_mut(|batch| {
            if batch.slots.iter().any(&is_detached) {
                Arc::make_mut(batch).slots.retain(|slot| slot.is_pending() && !is_detached(slot));
            }
            !batch.slots.is_empty()
        });
    }

    pub(super) fn slot_mut(&mut self, is_wanted: impl Fn(&Slot) -> bool) -> Option<&mut Slot> {
        let batch = self.list.iter_mut().find(|batch| batch.slots.iter().any(&is_wanted))?;
        Arc::make_mut(batch).slots.iter_mut().find(|slot| is_wanted(slot))
    }
}
