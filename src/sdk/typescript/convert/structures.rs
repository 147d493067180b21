//! Arrays, tuples and objects.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::{Converter, Place, Schema, UNNAMED};
use crate::sdk::{
    prose::tidy,
    typescript::{
        notes::tuple_items,
        types::{Field, NEVER, OBJECT, Type, TypeId, UNKNOWN},
    },
};

impl<'a> Converter<'a, '_> {
    pub(super) fn array(&mut self, schema: &'a Schema) -> TypeId {
        let further = match schema.get("items") {
            Some(Value::Array(_)) => schema.get("additionalItems"),
            items => items,
        };
        let further = further.map_or(UNKNOWN, |further| self.schema(further, UNNAMED));
        let Some(items) = tuple_items(schema) else { return self.types.add(Type::Array(further)) };
        let items = self.each(items, UNNAMED);
        let limit = |keyword: &str| usize::try_from(schema.get(keyword)?.as_u64()?).ok();
        let is_closed = further == NEVER || limit("maxItems").is_some_and(|max| max <= items.len());
        let required = limit("minItems").unwrap_or(0).min(items.len());
        self.types.add(Type::Tuple { items, required, rest: (!is_closed).then_some(further) })
    }

    pub(super) fn object(&mut self, schema: &'a Schema) -> TypeId {
        let properties = schema.get("properties").and_then(Value::as_object);
        let listed =
            || schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        let mut missing: FxHashSet<&str> = listed().collect();
        let mut fields = Vec::new();
        for (name, property) in properties.into_iter().flatten() {
            let ty = self.schema(property, Place { name: Some(name), ..UNNAMED });
            // Draft 3 has the flag on the property.
            let required = missing.remove(name.as_str()) || property["required"] == true;
            fields.push(Field { name: name.clone(), ty, required });
        }
        let undeclared = listed().filter(|name| missing.remove(name));
        fields.extend(undeclared.map(|name| Field { name: name.to_owned(), ty: UNKNOWN, required: true }));
        match self.other_keys(schema) {
            Some(UNKNOWN) if fields.is_empty() => OBJECT,
            // Below the root, an empty list of properties is how generators write "any object".
            None if fields.is_empty() && !is_closed(schema) && (properties.is_none() || self.depth > 1) => OBJECT,
            rest => self.types.add(Type::Object { fields, rest }),
        }
    }

    /// The type of the keys that are not properties, if the schema provides for any.
    fn other_keys(&mut self, schema: &'a Schema) -> Option<TypeId> {
        let mut members = Vec::new();
        for (pattern, value) in schema.get("patternProperties").and_then(Value::as_object).into_iter().flatten() {
            let ty = self.schema(value, UNNAMED);
            members.push(self.types.noted(ty, format!("for keys that match /{}/", tidy(pattern))));
        }
        let may_add_keys = ["then", "else", "dependentSchemas", "dependencies", "unevaluatedProperties"];
        match schema.get("additionalProperties") {
            Some(additional) => members.push(self.schema(additional, UNNAMED)),
            None if may_add_keys.iter().any(|key| schema.get(*key).is_some_and(|it| it != false)) => {
                members.push(UNKNOWN);
            }
            None => {}
        }
        Some(self.types.union(members)).filter(|&ty| ty != NEVER)
    }
}

/// The kind of value whose structure the schema describes.
pub(super) fn implied_kind(schema: &Schema) -> Option<&'static str> {
    schema.iter().find_map(|(keyword, value)| match keyword.as_str() {
        "properties" | "additionalProperties" | "patternProperties" => Some("object"),
        "required" if value.is_array() => Some("object"),
        "items" | "prefixItems" => Some("array"),
        _ => None,
    })
}

fn is_closed(schema: &Schema) -> bool {
    schema.get("additionalProperties") == Some(&Value::Bool(false))
}
