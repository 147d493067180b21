//! A graph of types in which equal shapes are one node.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

/// The default names for the types of a tool's arguments and result.
pub(super) const ARGUMENTS: &str = "Args";
pub(super) const RESULT: &str = "Result";

/// A node of [`Types`]. Its children have smaller ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::sdk) struct TypeId(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Type {
    /// A type that is one word, such as `string` or `int`.
    Keyword(&'static str),
    /// One value, as JSON.
    Literal(String),
    Array(TypeId),
    /// The items from `required` on may be absent; `rest` is the type of any further ones.
    Tuple {
        items: Vec<TypeId>,
        required: usize,
        rest: Option<TypeId>,
    },
    /// `rest` is the type of the keys that are not fields.
    Object {
        fields: Vec<Field>,
        rest: Option<TypeId>,
    },
    Union(Vec<TypeId>),
    Intersection(Vec<TypeId>),
    /// A type with a description, or with constraints that TypeScript cannot express.
    Noted {
        ty: TypeId,
        note: String,
    },
    /// A type that its schema gave a name.
    Named {
        ty: TypeId,
        name: String,
    },
    /// A type that must be declared by name, because it is recursive or nests too deeply.
    Alias(AliasId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) ty: TypeId,
    pub(super) required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct AliasId(usize);

/// Schemas share an alias if they use the same reference. `variant` separates those whose targets differ.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct AliasKey {
    pub(super) reference: String,
    pub(super) name: String,
    /// Tells apart the targets of one reference text within a schema. They can differ under different `$id`s.
    pub(super) ordinal: usize,
    pub(super) variant: u64,
}

/// Facts stored with each type, to avoid walking it. Sizes are estimates that assume the type is written inline.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    pub(super) height: usize,
    pub(super) bytes: usize,
    pub(super) bytes_without_notes: usize,
    pub(super) accepts_empty_object: bool,
}

pub(in crate::sdk) struct Types {
    /// Whether a long enum is converted to its first values and a pointer to `tool_help`.
    pub(in crate::sdk) shortens_enums: bool,
    nodes: IndexMap<Type, Facts, FxBuildHasher>,
    aliases: IndexMap<AliasKey, Option<TypeId>, FxBuildHasher>,
}

pub(super) const UNKNOWN: TypeId = TypeId(0);
pub(super) const NEVER: TypeId = TypeId(1);
pub(super) const NULL: TypeId = TypeId(2);
pub(in crate::sdk) const OBJECT: TypeId = TypeId(3);

impl Types {
    pub(in crate::sdk) fn new() -> Self {
        let mut types = Self { shortens_enums: false, nodes: IndexMap::default(), aliases: IndexMap::default() };
        for keyword in ["unknown", "never", "null", "object"] {
            types.add(Type::Keyword(keyword));
        }
        types
    }

    /// About how long `id` is as text.
    pub(in crate::sdk) fn bytes(&self, id: TypeId) -> usize {
        self.facts(id).bytes
    }

    pub(super) fn get(&self, id: TypeId) -> &Type {
        self.nodes.get_index(id.0).expect("ids come from `add`").0
    }

    pub(super) fn facts(&self, id: TypeId) -> Facts {
        self.nodes[id.0]
    }

    /// `id` without the notes and names around it.
    pub(super) fn bare(&self, mut id: TypeId) -> TypeId {
        while let Type::Noted { ty, .. } | Type::Named { ty, .. } = self.get(id) {
            id = *ty;
        }
        id
    }

    pub(super) fn add(&mut self, ty: Type) -> TypeId {
        let facts = self.derive_facts(&ty);
        TypeId(self.nodes.insert_full(ty, facts).0)
    }

    pub(super) fn noted(&mut self, ty: TypeId, note: String) -> TypeId {
        if note.is_empty() { ty } else { self.add(Type::Noted { ty, note }) }
    }

    pub(super) fn union(&mut self, members: impl IntoIterator<Item = TypeId>) -> TypeId {
        let mut distinct = IndexSet::<_, FxBuildHasher>::default();
        for member in members {
            match self.get(member) {
                Type::Union(inner) => distinct.extend(inner),
                _ => distinct.extend((member != NEVER).then_some(member)),
            }
        }
        match distinct.len() {
            0 => NEVER,
            1 => distinct[0],
            _ if distinct.contains(&UNKNOWN) => UNKNOWN,
            _ => self.add(Type::Union(distinct.into_iter().collect())),
        }
    }

    pub(super) fn intersection(&mut self, parts: impl IntoIterator<Item = TypeId>) -> TypeId {
        let mut distinct: IndexSet<_, FxBuildHasher> = parts.into_iter().filter(|&part| part != UNKNOWN).collect();
        if distinct.iter().any(|&part| matches!(self.get(self.bare(part)), Type::Object { .. })) {
            distinct.shift_remove(&OBJECT);
        }
        match distinct.len() {
            0 => UNKNOWN,
            1 => distinct[0],
            _ => self.add(Type::Intersection(distinct.into_iter().collect())),
        }
    }

    pub(super) fn alias(&mut self, key: AliasKey) -> AliasId {
        let entry = self.aliases.entry(key);
        let id = AliasId(entry.index());
        entry.or_default();
        id
    }

    /// Sets the bodies of these aliases. Returns `false`, and sets none, if any already has a different body.
    pub(super) fn bind(&mut self, bodies: &[(AliasId, TypeId)]) -> bool {
        let agrees = bodies.iter().all(|&(alias, body)| self.aliases[alias.0].is_none_or(|bound| bound == body));
        if agrees {
            bodies.iter().for_each(|&(alias, body)| self.aliases[alias.0] = Some(body));
        }
        agrees
    }

    /// The name and the body of an alias.
    pub(super) fn resolve(&self, alias: AliasId) -> (&str, TypeId) {
        let (key, body) = self.aliases.get_index(alias.0).expect("ids come from `alias`");
        (&key.name, body.unwrap_or(UNKNOWN))
    }

    fn derive_facts(&self, ty: &Type) -> Facts {
        let own = ty.own_bytes();
        let bytes_without_notes = if matches!(ty, Type::Noted { .. }) { 0 } else { own };
        let accepts = |id: &TypeId| self.facts(*id).accepts_empty_object;
        let accepts_empty_object = match ty {
            Type::Keyword(keyword) => matches!(*keyword, "unknown" | "object"),
            Type::Object { fields, .. } => fields.iter().all(|field| !field.required),
            Type::Union(members) => members.iter().any(accepts),
            Type::Intersection(parts) => parts.iter().all(accepts),
            Type::Noted { ty, .. } | Type::Named { ty, .. } => accepts(ty),
            _ => false,
        };
        let facts = Facts { height: 0, bytes: own, bytes_without_notes, accepts_empty_object };
        ty.children().map(|child| self.facts(child)).fold(facts, |facts, child| Facts {
            height: facts.height.max(child.height + 1),
            bytes: facts.bytes.saturating_add(child.bytes),
            bytes_without_notes: facts.bytes_without_notes.saturating_add(child.bytes_without_notes),
            ..facts
        })
    }
}

impl Type {
    /// The types that this one is made of. The body of an alias is not among them.
    pub(super) fn children(&self) -> impl Iterator<Item = TypeId> {
        let (fields, list, last): (&[Field], &[TypeId], _) = match self {
            Self::Keyword(_) | Self::Literal(_) | Self::Alias(_) => (&[], &[], None),
            Self::Array(ty) | Self::Noted { ty, .. } | Self::Named { ty, .. } => (&[], &[], Some(*ty)),
            Self::Tuple { items, rest, .. } => (&[], items, *rest),
            Self::Object { fields, rest } => (fields, &[], *rest),
            Self::Union(list) | Self::Intersection(list) => (&[], list, None),
        };
        fields.iter().map(|field| field.ty).chain(list.iter().copied()).chain(last)
    }

    /// About how much text this node adds to that of its children.
    pub(super) fn own_bytes(&self) -> usize {
        match self {
            Self::Keyword(keyword) => keyword.len(),
            Self::Literal(json) => json.len(),
            Self::Array(_) => "[]".len(),
            Self::Tuple { items: list, .. } | Self::Union(list) | Self::Intersection(list) => list.len(),
            Self::Object { fields, rest } => {
                let keys: usize = fields.iter().map(|field| field.name.len() + "?:,".len()).sum();
                keys + rest.map_or("{}", |_| "{[k:string]:}").len()
            }
            Self::Noted { note, .. } => note.len() + " // \n".len(),
            Self::Named { .. } => 0,
            // The size of an alias's declaration is not known yet, so it is assumed to be large.
            Self::Alias(_) => 200,
        }
    }
}
