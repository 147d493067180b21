"""JSON for the host's values. A number that a program could not get as it is raises, and is never changed."""

import json
import marshal
import math
from collections.abc import Iterator
from itertools import tee
from typing import Any

from pydantic_core import SchemaSerializer, core_schema, from_json, to_json, to_jsonable_python

INTEGERS = range(-(2**63), 2**64)
# This turns what can precede a value into a comma and each digit into 0, so that a byte search finds the suspects.
SHAPES = bytes.maketrans(b":[123456789", b",,000000000")
SUSPECTS = (b"," + b"0" * 20, b",-" + b"0" * 19, b",NaN", b"Infinity")


def serializer(schema: core_schema.CoreSchema) -> SchemaSerializer:
    return SchemaSerializer(schema, {"ser_json_inf_nan": "constants"})


ANY = serializer(core_schema.any_schema())


def dump(value: Any, writer: SchemaSerializer = ANY) -> bytes:
    """JSON for anything that pydantic can serialise. Raises ValueError for NaN, infinity or more than 64 bits."""
    value, again = _twice(value)
    # A result that does not fit its annotation is for `ptc` to refuse, which says where it differs.
    text = writer.to_json(value, by_alias=True, warnings=False)
    if b"null" in text and (exact := _with_nan(again, writer)):
        _check(_restore(load(text), exact), "")
    elif _is_suspect(text):
        _check(load(text), "")
    return text


def plain(value: Any) -> Any:
    """A result as JSON values, NaN included. As in the frameworks, an object that has no such form becomes its text."""
    value, again = _twice(value)
    written = to_jsonable_python(value, by_alias=True, bytes_mode="base64", fallback=str)
    return _restore(written, _with_nan(again, ANY))


def load(text: str | bytes | None) -> Any:
    try:
        return from_json(text) if text else None
    except ValueError:  # Only this slower decoder takes a lone surrogate.
        return json.loads(text or "")


def _twice(value: Any) -> tuple[Any, ...]:
    """A generator or a built-in iterator can be read only once."""
    return tee(value) if isinstance(value, Iterator) and not hasattr(value, "__dict__") else (value, value)


def _is_suspect(text: bytes) -> bool:
    shape = b"," + text.translate(SHAPES)
    return any(suspect in shape for suspect in SUSPECTS)


def _with_nan(value: Any, writer: SchemaSerializer) -> Any:
    """The value as JSON values, if a model in it may have written NaN as null. Its Python form still has the NaN."""
    if _is_builtin(value):
        return None
    try:
        python = writer.to_python(value, by_alias=True, warnings=False)
        text = to_json(python, inf_nan_mode="constants", bytes_mode="base64", fallback=lambda _: None)
    except (TypeError, ValueError):  # A set of models has no Python form. The JSON form keeps NaN in typed fields.
        python = writer.to_python(value, mode="json", by_alias=True, warnings=False, fallback=lambda _: None)
        text = to_json(python, inf_nan_mode="constants")
    return load(text) if b"NaN" in text or b"Infinity" in text else None


def _is_builtin(value: Any) -> bool:
    """Whether it consists of built-in types only. `marshal` tells that much faster than a walk in Python."""
    try:
        marshal.dumps(value)
    except ValueError:
        return False
    return True


def _restore(written: Any, exact: Any) -> Any:
    """Puts back each NaN and infinity that was written as null."""
    if isinstance(written, dict) and isinstance(exact, dict):
        return {key: _restore(item, exact.get(key)) for key, item in written.items()}
    if isinstance(written, list) and isinstance(exact, list) and len(written) == len(exact):
        return list(map(_restore, written, exact))
    return exact if written is None and isinstance(exact, float) and not math.isfinite(exact) else written


def _check(value: Any, path: str) -> None:
    if isinstance(value, dict):
        for key, item in value.items():
            _check(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _check(item, f"{path}[{index}]")
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{path or 'it'} is {json.dumps(value)}")
    elif isinstance(value, int) and value not in INTEGERS:
        raise ValueError(f"{path or 'it'} is an integer of more than 64 bits, which must be given as text")
