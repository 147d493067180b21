//! Keeps the journal of a run as it goes, within a bound on its size.

use super::{
    entry::{CallEntry, Entry, Start},
    format::Chain,
    record::Journal,
};

pub(crate) struct Recorder {
    /// `None` once the journal has passed its size limit.
    journal: Option<Journal>,
    room: usize,
    /// Set if the journal is also wanted as text, for a file.
    chain: Option<Chain>,
    unwritten: String,
}

impl Recorder {
    pub(crate) fn new(journal: Journal, max_bytes: usize) -> Self {
        let used = journal.weight();
        Self { journal: Some(journal), room: max_bytes.saturating_sub(used), chain: None, unwritten: String::new() }
    }

    /// Makes all entries, past and future, available through [`take_unwritten`](Self::take_unwritten).
    /// `superseded` lists the writes of the journal that the text will replace.
    pub(crate) fn keep_text(&mut self, superseded: Vec<CallEntry>) {
        if let Some(journal) = &mut self.journal {
            journal.start.superseded = superseded;
            self.unwritten = self.chain.insert(Chain::default()).begin(journal);
        }
    }

    /// Makes all entries available as text, if they are not yet. An outgrown journal gives text that says only that.
    pub(crate) fn ensure_text(&mut self) {
        match (&self.chain, &self.journal) {
            (Some(_), _) => {}
            (None, Some(journal)) => self.unwritten = self.chain.insert(Chain::default()).begin(journal),
            (None, None) => {
                let outgrown = Journal { entries: vec![Entry::Outgrown], ..Journal::new(Start::default()) };
                self.unwritten = self.chain.insert(Chain::default()).begin(&outgrown);
            }
        }
    }

    pub(crate) fn record(&mut self, entry: Entry) {
        let Some(journal) = &mut self.journal else { return };
        let room = self.room.checked_sub(entry.weight());
        if let Some(chain) = &mut self.chain {
            self.unwritten += &chain.line(if room.is_some() { &entry } else { &Entry::Outgrown });
        }
        match room {
            Some(room) => {
                self.room = room;
                journal.entries.push(entry);
            }
            None => self.journal = None,
        }
    }

    pub(crate) fn has_unwritten(&self) -> bool {
        !self.unwritten.is_empty()
    }

    pub(crate) fn take_unwritten(&mut self) -> String {
        std::mem::take(&mut self.unwritten)
    }

    /// The journal so far, unless the run has outgrown it.
    pub(crate) fn journal(&self) -> Option<&Journal> {
        self.journal.as_ref()
    }

    pub(crate) fn take(&mut self) -> Option<Journal> {
        self.journal.take()
    }
}
