//! Chooses a presentation for each toolset, so that the SDK fits its budget.
//!
//! Every toolset starts as a count and is raised one presentation at a time, the smallest toolset first. The largest
//! toolsets are therefore the ones that are cut.

use super::{options::Presentation, writer::Writer};

/// A toolset is small if its complete definitions take no more than this share of the budget.
const SMALL_SHARE: usize = 10;

/// The tools of one toolset that no setting has given a presentation.
struct Part {
    /// Positions in the catalog.
    tools: Vec<usize>,
    presentation: Presentation,
    /// The size of the tools in that presentation, written on their own.
    bytes: usize,
}

pub(super) struct Fit {
    parts: Vec<Part>,
}

impl Fit {
    pub(super) fn new(toolsets: impl IntoIterator<Item = Vec<usize>>) -> Self {
        let part = |tools| Part { tools, presentation: Presentation::Counts, bytes: 0 };
        Self { parts: toolsets.into_iter().map(part).collect() }
    }

    /// The size of the tools as they are now presented. Written together they share types, and so take less.
    pub(super) fn bytes(&self) -> usize {
        self.parts.iter().map(|part| part.bytes).sum()
    }

    /// Each tool with the presentation that it has reached.
    pub(super) fn presentations(&self) -> impl Iterator<Item = (usize, Presentation)> {
        self.parts.iter().flat_map(|part| part.tools.iter().map(|&tool| (tool, part.presentation)))
    }

    /// Names as many toolsets' tools as `room` holds.
    pub(super) fn add_names(&mut self, writer: &mut Writer, room: usize) {
        self.raise(writer, Presentation::Counts, Presentation::Names, room, usize::MAX);
    }

    /// Spends part of the `room` that the names have left on types and descriptions.
    ///
    /// It is not all spent, because a byte of types takes more tokens than a byte of names, and because a model pays
    /// for the SDK in every conversation but looks up only what it needs.
    pub(super) fn add_details(&mut self, writer: &mut Writer, room: usize, max_sdk_bytes: usize) {
        use Presentation::{Full, Names, Reads, Selective, Signatures};
        let names = self.bytes();
        // These two steps save a model whole requests, so they may take more of the room than the others. Reads come
        // first, so that the descriptions of a small toolset never cost a larger one all its signatures.
        self.raise(writer, Names, Reads, names + room / 5 * 3, usize::MAX);
        self.raise(writer, Reads, Full, names + room / 2, max_sdk_bytes / SMALL_SHARE);
        for (from, to) in [(Reads, Signatures), (Signatures, Selective), (Selective, Full)] {
            self.raise(writer, from, to, names + room / 5 * 2, usize::MAX);
        }
    }

    /// Raises the parts that are at `from`, smallest first, while each stays within `max_part` bytes and all within
    /// `max_total`.
    fn raise(&mut self, writer: &mut Writer, from: Presentation, to: Presentation, max_total: usize, max_part: usize) {
        let mut total = self.bytes();
        let mut size = |part: &Part| writer.write(part.tools.iter().map(|&tool| (tool, to))).text.len();
        let mut candidates: Vec<_> =
            self.parts.iter_mut().filter(|part| part.presentation == from).map(|part| (size(part), part)).collect();
        candidates.sort_by_key(|(bytes, _)| *bytes);
        for (bytes, part) in candidates {
            let raised_total = total - part.bytes + bytes;
            if bytes <= max_part && raised_total <= max_total.max(total) {
                (part.presentation, part.bytes, total) = (to, bytes, raised_total);
            }
        }
    }
}
