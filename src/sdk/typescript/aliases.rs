//! Finds the recursive types that TypeScript refuses.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::types::{AliasId, Type, TypeId, Types, UNKNOWN};

/// Replaces with `unknown` each alias that reaches a cycle without passing through an object or array, such as
/// `type A = A | string`. Returns whether any alias was replaced.
pub(super) fn break_bare_cycles(types: &Types, bodies: &mut [(AliasId, TypeId)]) -> bool {
    let body_of: FxHashMap<AliasId, TypeId> = bodies.iter().copied().collect();
    let parts = |id| match types.get(id) {
        Type::Alias(alias) => vec![body_of[alias]],
        Type::Array(_) | Type::Tuple { .. } | Type::Object { .. } => Vec::new(),
        other => other.children().collect(),
    };
    // A depth-first search. A node counts as circular until all its parts are found not to be.
    let mut circular: FxHashMap<TypeId, bool> = FxHashMap::default();
    let mut pending: Vec<(TypeId, bool)> = bodies.iter().map(|&(_, body)| (body, false)).collect();
    while let Some((id, parts_are_done)) = pending.pop() {
        if parts_are_done {
            circular.insert(id, parts(id).iter().any(|part| circular[part]));
        } else if let Entry::Vacant(entry) = circular.entry(id) {
            entry.insert(true);
            pending.push((id, true));
            pending.extend(parts(id).into_iter().map(|part| (part, false)));
        }
    }
    let broken = bodies.iter_mut().filter(|(_, body)| circular[body]);
    broken.map(|(_, body)| *body = UNKNOWN).count() > 0
}
