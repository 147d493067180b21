//! Chooses a presentation for each toolset, so that the SDK fits its budget.
//!
//! Every toolset starts as a mere count of its tools. It is then raised to more detailed presentations step by step,
//! the smallest toolset first, so the largest toolsets are the ones that stay short.

use super::{options::Presentation, writer::Writer};

/// A toolset is small if its complete definitions take at most the budget divided by this number.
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

    /// The sum of the toolsets' current sizes. The real SDK may be smaller, because toolsets share type declarations.
    pub(super) fn bytes(&self) -> usize {
        self.parts.iter().map(|part| part.bytes).sum()
    }

    /// Each tool with the presentation that it has reached.
    pub(super) fn presentations(&self) -> impl Iterator<Item = (usize, Presentation)> {
        self.parts.iter().flat_map(|part| part.tools.iter().map(|&tool| (tool, part.presentation)))
    }

    /// Lists the tools' names for as many toolsets as fit in `room` bytes.
    pub(super) fn add_names(&mut self, writer: &mut Writer, room: usize) {
        self.raise(writer, Presentation::Counts, Presentation::Names, room, usize::MAX);
    }

    /// Spends part of the `room` that the names have left on types and descriptions.
    ///
    /// Some room stays unused. A byte of types takes more tokens than a byte of names, and a model pays for the SDK in
    /// every conversation, whereas it pays for a lookup only when it needs one.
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

    /// Moves toolsets from the presentation `from` to `to`, smallest first. A toolset moves only if it stays within
    /// `max_part` bytes, and the total stays within `max_total` or does not grow.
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
