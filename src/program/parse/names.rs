//! How a program uses its variables.

use std::ops::Range;

use rustc_hash::FxHashMap;
use swc_ecma_ast::{Expr, Id, Ident};

use crate::program::tree::bare;

/// How one variable is used. Until SWC's resolver has run, all variables of one name count as one.
#[derive(Default)]
pub(in crate::program) struct Usage {
    pub declarations: usize,
    /// The offsets of the first and the last mention as a value.
    pub(super) mentions: Option<(usize, usize)>,
    /// The program assigns to the variable or to a property under it.
    pub is_written: bool,
    /// The value is handed to other code, which may change its properties.
    pub escapes: bool,
}

impl Usage {
    /// Whether the variable keeps the value that it is declared with.
    pub(in crate::program) fn is_fixed(&self) -> bool {
        self.declarations == 1 && !self.is_written
    }

    pub(in crate::program) fn is_mentioned(&self) -> bool {
        self.mentions.is_some()
    }

    pub(in crate::program) fn is_mentioned_outside(&self, range: &Range<usize>) -> bool {
        self.mentions.is_some_and(|(first, last)| !range.contains(&first) || !range.contains(&last))
    }
}

#[derive(Default)]
pub(in crate::program) struct Survey {
    pub(super) names: FxHashMap<Id, Usage>,
    /// The variables of imports and default exports.
    pub(super) linked: Vec<Id>,
    /// The number literals of 2^53 or more, in decimal.
    pub long_integers: Vec<String>,
}

impl Survey {
    pub(in crate::program) fn usage(&self, name: &Ident) -> &Usage {
        const UNUSED: &Usage = &Usage { declarations: 0, mentions: None, is_written: false, escapes: false };
        self.names.get(&name.to_id()).unwrap_or(UNUSED)
    }

    /// Whether `expr` is the global called `name`.
    pub(in crate::program) fn is_global(&self, expr: &Expr, name: &str) -> bool {
        bare(expr).as_ident().is_some_and(|ident| ident.sym == name && self.usage(ident).declarations == 0)
    }

    /// The globals that the program uses.
    pub(in crate::program) fn globals(&self) -> impl Iterator<Item = (&str, &Usage)> {
        self.names.iter().filter(|(_, usage)| usage.declarations == 0).map(|((name, _), usage)| (&**name, usage))
    }

    /// Whether `tools`, `main`, an import or the default export shares its name with another variable.
    pub(in crate::program) fn is_ambiguous(&self) -> bool {
        let is_shared = |id: &Id| self.names.get(id).is_some_and(|usage| usage.declarations > 1);
        let is_imported = |name: &str| self.linked.iter().any(|(linked, _)| linked == name);
        self.linked.iter().any(is_shared)
            || is_shared(&("main".into(), Default::default()))
            || (self.names.get(&("tools".into(), Default::default())).is_some_and(|usage| usage.declarations > 0)
                && !is_imported("tools"))
    }
}
