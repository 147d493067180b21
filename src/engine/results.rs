//! The start of each tool's latest result, to show with an error that the result caused.

use indexmap::IndexMap;

use crate::text::{clip, member};

const SHOWN_BYTES: usize = 300;

#[derive(Default)]
pub(super) struct RecentResults {
    /// The start of each tool's latest result, by the tool's name. It is empty until the tool has given a result.
    starts: IndexMap<String, String>,
    /// For each call, the index of its tool in `starts`.
    calls: Vec<usize>,
}

impl RecentResults {
    /// Registers a call to `tool`, and returns the call's number.
    pub(super) fn add_call(&mut self, tool: &str) -> usize {
        let known = self.starts.get_index_of(tool);
        self.calls.push(known.unwrap_or_else(|| self.starts.insert_full(tool.to_owned(), String::new()).0));
        self.calls.len() - 1
    }

    pub(super) fn start_of(json: &str) -> String {
        clip(json, SHOWN_BYTES).into_owned()
    }

    pub(super) fn record(&mut self, call: u32, start: String) {
        if let Some(&tool) = self.calls.get(call as usize) {
            self.starts[tool] = start;
        }
    }

    pub(super) fn describe(&self, tool: &str) -> Option<String> {
        let start = self.starts.get(tool).filter(|start| !start.is_empty())?;
        Some(format!("tools{} last returned {}", member(tool), start.lines().map(str::trim).collect::<String>()))
    }
}
