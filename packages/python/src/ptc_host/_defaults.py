"""Arguments with their defaults, so that leaving one out does not take a call past a policy or a reviewer."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any


def with_defaults(value: Any, schema: Any, root: Mapping[str, Any]) -> Any:
    """Adds the defaults of a JSON Schema. Of a union, only an optional value's type is followed."""
    if not isinstance(schema, Mapping) or not isinstance(value, dict | list):
        return value
    if isinstance(reference := schema.get("$ref"), str):
        schema = {**root.get("$defs", {}).get(reference.removeprefix("#/$defs/"), {}), **schema}
    choices = [choice for choice in schema.get("anyOf", []) if choice != {"type": "null"}]
    if len(choices) == 1:
        value = with_defaults(value, choices[0], root)
    if isinstance(value, list):
        return [with_defaults(item, schema.get("items"), root) for item in value]
    fields = schema.get("properties", {})
    filled = {
        key: with_defaults(item, fields.get(key, schema.get("additionalProperties")), root)
        for key, item in value.items()
    }
    for key, field in fields.items():
        if key not in filled and isinstance(field, Mapping) and "default" in field:
            filled[key] = deepcopy(field["default"])
    return filled


def overlay(given: Any, validated: Any) -> Any:
    """The validated arguments, and those of the given ones that a model leaves out when it is serialised."""
    if isinstance(given, dict) and isinstance(validated, dict):
        return given | {key: overlay(given.get(key), item) for key, item in validated.items()}
    if isinstance(given, list) and isinstance(validated, list) and len(given) == len(validated):
        return list(map(overlay, given, validated))
    return validated
