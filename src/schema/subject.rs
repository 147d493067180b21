//! The value being checked. Before a program runs, the parts of it that the program computes are not known.

use std::ptr;

use indexmap::IndexMap;
use jsonschema::JsonType;
use serde_json::Value;

use crate::literal::Literal;

/// The nesting at which `serde_json` stops parsing.
pub(super) const MAX_DEPTH: usize = 128;

#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Exact(&'a Value),
    /// A value in the program's source that is only partly known. It must have gone through [`settle`].
    Partial(&'a Literal),
}

impl<'a> From<&'a Literal> for Subject<'a> {
    fn from(literal: &'a Literal) -> Self {
        if let Literal::Scalar(value) = literal { Self::Exact(value) } else { Self::Partial(literal) }
    }
}

impl<'a> Subject<'a> {
    pub(super) fn exact(self) -> Option<&'a Value> {
        if let Self::Exact(value) = self { Some(value) } else { None }
    }

    /// The memory address of this part of the value, which serves as its identity.
    pub(super) fn address(self) -> usize {
        match self {
            Self::Exact(value) => ptr::from_ref(value).addr(),
            Self::Partial(literal) => ptr::from_ref(literal).addr(),
        }
    }

    /// The JSON type of the value. `None` if the value could be anything, or be absent.
    pub(super) fn kind(self) -> Option<JsonType> {
        match self {
            Self::Exact(value) | Self::Partial(Literal::Scalar(value)) => Some(value.into()),
            Self::Partial(Literal::Unknown) => None,
            Self::Partial(Literal::AnyString) => Some(JsonType::String),
            Self::Partial(Literal::Array { .. }) => Some(JsonType::Array),
            Self::Partial(Literal::Object { .. }) => Some(JsonType::Object),
        }
    }

    /// Whether there may be fields or items other than those listed.
    pub(super) fn is_open(self) -> bool {
        matches!(self, Self::Partial(Literal::Array { open: true, .. } | Literal::Object { open: true, .. }))
    }

    /// Whether this is an object that certainly has no field `key`.
    pub(super) fn lacks(self, key: &str) -> bool {
        match self {
            Self::Exact(Value::Object(fields)) => !fields.contains_key(key),
            Self::Partial(Literal::Object { fields, open: false }) => fields.iter().all(|(name, _)| name != key),
            _ => false,
        }
    }

    pub(super) fn field(self, key: &str) -> Option<Self> {
        match self {
            Self::Exact(value) => value.get(key).map(Self::Exact),
            Self::Partial(_) => self.fields().find(|(name, _)| *name == key).map(|(_, field)| field),
        }
    }

    /// The fields that are certainly there.
    pub(super) fn fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        let exact = self.exact().and_then(Value::as_object).into_iter().flatten();
        let partial = if let Self::Partial(Literal::Object { fields, .. }) = self { &fields[..] } else { &[] };
        let partial = partial.iter().map(|(key, field)| (key.as_str(), Self::from(field)));
        let fields = exact.map(|(key, field)| (key.as_str(), Self::Exact(field))).chain(partial);
        fields.filter(|(_, field)| field.kind().is_some())
    }

    /// The items that are certainly there, each with its index if that is known.
    pub(super) fn items(self) -> impl Iterator<Item = (Option<usize>, Self)> {
        let exact = self.exact().and_then(Value::as_array).into_iter().flatten().map(Self::Exact);
        let partial = if let Self::Partial(Literal::Array { items, .. }) = self { &items[..] } else { &[] };
        let items = exact.chain(partial.iter().map(Self::from)).enumerate();
        items.map(move |(index, item)| ((!self.is_open()).then_some(index), item))
    }
}

/// Collapses each fully known part of `literal` into one [`Literal::Scalar`], and returns the result with its depth.
/// Each of `unknown_keys` that an object lacks is added to the object as [`Literal::Unknown`].
pub(super) fn settle(literal: &Literal, unknown_keys: &[&String]) -> (Literal, usize) {
    let mut deepest = 0;
    (settle_at(literal, unknown_keys, 0, &mut deepest), deepest)
}

fn settle_at(literal: &Literal, unknown_keys: &[&String], depth: usize, deepest: &mut usize) -> Literal {
    *deepest = depth.max(*deepest);
    let is_exact = |literal: &Literal| matches!(literal, Literal::Scalar(_));
    let into_value = |literal| if let Literal::Scalar(value) = literal { value } else { Value::Null };
    let mut settle = |part| settle_at(part, unknown_keys, depth + 1, deepest);
    match *literal {
        _ if depth == MAX_DEPTH => Literal::Unknown,
        Literal::Array { ref items, open } => {
            let items: Vec<_> = items.iter().map(settle).collect();
            if !open && items.iter().all(is_exact) {
                return Literal::Scalar(items.into_iter().map(into_value).collect());
            }
            Literal::Array { items, open }
        }
        // An object with `toJSON` is sent as whatever that method returns, so its value is unknown.
        Literal::Object { ref fields, .. } if fields.iter().any(|(key, _)| key == "toJSON") => Literal::Unknown,
        Literal::Object { ref fields, open } => {
            let mut fields: IndexMap<_, _> = fields.iter().map(|(key, field)| (key.clone(), settle(field))).collect();
            unknown_keys.iter().for_each(|&key| _ = fields.entry(key.clone()).or_insert(Literal::Unknown));
            if !open && fields.values().all(is_exact) {
                return Literal::Scalar(fields.into_iter().map(|(key, field)| (key, into_value(field))).collect());
            }
            Literal::Object { fields: fields.into_iter().collect(), open }
        }
        _ => literal.clone(),
    }
}
