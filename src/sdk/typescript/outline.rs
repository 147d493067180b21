//! Cuts a type to its top level.

use rustc_hash::FxHashMap;

use super::types::{Field, OBJECT, Type, TypeId, Types, UNKNOWN};

/// A nested object stays visible up to this size, without its comments.
const SMALL_SHAPE_BYTES: usize = 100;

/// `id` without comments, and with `object` for each large object below the top level.
pub(in crate::sdk) fn outline(types: &mut Types, id: TypeId) -> TypeId {
    Outliner { types, done: FxHashMap::default() }.cut(id, Level::Top)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Level {
    Top,
    /// The top level of an alias's body, when the alias itself is at the top level.
    TopOfAlias,
    Nested,
    /// Within an alias below the top level. No further alias is followed from here, which ends every cycle.
    NestedInAlias,
}

struct Outliner<'t> {
    types: &'t mut Types,
    done: FxHashMap<(TypeId, Level), TypeId>,
}

impl Outliner<'_> {
    fn cut(&mut self, id: TypeId, level: Level) -> TypeId {
        if let Some(&done) = self.done.get(&(id, level)) {
            return done;
        }
        let cut = match self.types.get(id).clone() {
            Type::Keyword(_) | Type::Literal(_) => id,
            Type::Noted { ty, .. } => self.cut(ty, level),
            Type::Named { ty, name } => self.named(ty, name, level),
            Type::Alias(alias) => match level {
                Level::Top => self.cut(self.types.resolve(alias).1, Level::TopOfAlias),
                Level::TopOfAlias | Level::Nested => {
                    let (name, body) = self.types.resolve(alias);
                    self.named(body, name.to_owned(), Level::NestedInAlias)
                }
                Level::NestedInAlias => UNKNOWN,
            },
            Type::Array(item) => {
                let item = self.cut(item, level);
                self.types.add(Type::Array(item))
            }
            Type::Tuple { items, required, rest } => {
                let (items, rest) = (self.each(items, level), rest.map(|rest| self.cut(rest, level)));
                self.types.add(Type::Tuple { items, required, rest })
            }
            Type::Object { fields, rest } => self.object(id, fields, rest, level),
            Type::Union(members) => {
                let members = self.each(members, level);
                self.types.union(members)
            }
            Type::Intersection(parts) => {
                let parts = self.each(parts, level);
                self.types.intersection(parts)
            }
        };
        self.done.insert((id, level), cut);
        cut
    }

    /// Cuts a named type but keeps its name, so that a large enum is declared once and not copied into each union.
    fn named(&mut self, ty: TypeId, name: String, level: Level) -> TypeId {
        match self.cut(ty, level) {
            ty @ (OBJECT | UNKNOWN) => ty,
            ty => self.types.add(Type::Named { ty, name }),
        }
    }

    fn each(&mut self, ids: Vec<TypeId>, level: Level) -> Vec<TypeId> {
        ids.into_iter().map(|id| self.cut(id, level)).collect()
    }

    fn object(&mut self, id: TypeId, fields: Vec<Field>, rest: Option<TypeId>, level: Level) -> TypeId {
        let is_large = !fields.is_empty() && self.types.facts(id).bytes_without_notes > SMALL_SHAPE_BYTES;
        let inner = match level {
            Level::Top | Level::TopOfAlias => Level::Nested,
            _ if is_large => return OBJECT,
            _ => level,
        };
        let fields = fields.into_iter().map(|field| Field { ty: self.cut(field.ty, inner), ..field }).collect();
        let rest = rest.map(|rest| self.cut(rest, inner));
        self.types.add(Type::Object { fields, rest })
    }
}
