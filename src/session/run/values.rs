//! Answers a program's questions, about stored values and about tools.

use std::collections::HashMap;

use crate::{
    executor::Pipeline,
    ipc::protocol::Question,
    session::{state::SessionState, store::Changes},
    text::clip,
    tool::TOOL_HELP,
};

/// The session's store as one run sees it.
#[derive(Default)]
pub(super) struct Values {
    /// The values that the run has loaded. A second `load` gets the same value, even if another run has changed it.
    loaded: HashMap<String, String>,
    pub(super) changes: Changes,
    /// The first key that the run tried to load while the session had never stored anything.
    pub(super) missed: Option<String>,
}

impl Values {
    /// Answers a `load` of a key that this run has already stored or loaded. Such an answer need not be journaled,
    /// because a replay works it out in the same way.
    pub(super) fn known(&self, question: &Question<'_>) -> Option<Option<&str>> {
        let Question::Load { key } = question else { return None };
        self.changes.get(key).or_else(|| Some(Some(self.loaded.get(*key)?)))
    }

    pub(super) fn remember(&mut self, question: &Question<'_>, answer: Option<&str>, session: &SessionState) {
        let Question::Load { key } = question else { return };
        if let Some(answer) = answer {
            self.loaded.insert((*key).to_owned(), answer.to_owned());
        } else if self.missed.is_none() && !session.shared.contents().store.is_used {
            self.missed = Some(clip(key, 80).into_owned());
        }
    }
}

/// Answers a program's question from the session's store or registry, as JSON text.
pub(super) fn look_up(question: &Question<'_>, session: &SessionState, pipeline: &Pipeline) -> Option<String> {
    match question {
        Question::Load { key } => session.shared.contents().store.load(key),
        Question::HasTool { name } => pipeline.find(name).map(|_| "true".into()),
        Question::ToolNames => {
            let catalog = pipeline.scope.catalog();
            let names: Vec<&str> = catalog.tools().iter().map(|tool| tool.name()).chain([TOOL_HELP]).collect();
            serde_json::to_string(&names).ok()
        }
    }
}
