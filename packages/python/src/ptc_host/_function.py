"""A tool from a function's annotations and docstring."""

import inspect
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, get_type_hints, overload

import docstring_parser
import typing_extensions
from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, with_config
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python
from typing_extensions import NotRequired, Unpack

from ._defaults import overlay
from ._errors import ToolError
from ._json import dump, plain, serializer
from ._tool import Call, Tool, ToolOptions

P = ParamSpec("P")
R = TypeVar("R")


class FunctionTool(Tool, Generic[P, R]):
    """What `tool` returns. It can still be called as the function."""

    def __init__(
        self, function: Callable[P, R], name: str | None, description: str | None, options: ToolOptions
    ) -> None:
        source = _source(function)
        name = name or getattr(source, "__name__", "<lambda>")
        if name == "<lambda>":
            raise TypeError(f"{function!r} has no name: pass tool(function, name=...)")
        if inspect.isasyncgenfunction(source):
            raise TypeError(f"the tool {name!r} is an async generator: return a list instead")
        text, notes = _read_docstring(inspect.getdoc(source) or "")
        parameters = _parameters(function)
        try:
            hints = get_type_hints(source, include_extras=True)
            self._call_names = [p.name for p in parameters if hints.get(p.name) in (Call, Call | None)]
            arguments = _arguments_type([p for p in parameters if p.name not in self._call_names], hints, notes)
            input_schema = arguments.json_schema()
            result: TypeAdapter[Any] = TypeAdapter(hints.get("return", Any))
            output_schema = result.json_schema(mode="serialization")
        except (NameError, PydanticUserError, TypeError) as error:
            # The rest of pydantic's message is advice for the authors of models.
            raise TypeError(f"cannot make a tool of {name}: {str(error).partition('. Set `')[0]}") from error
        del input_schema["title"]
        text = text if description is None else description
        super().__init__(name, text, input_schema, function, output_schema=output_schema, **options)  # type: ignore[arg-type]
        self.__wrapped__: Callable[..., R] = function
        self.__name__, self.__doc__ = name, source.__doc__
        self._overrides = description, options
        self._positional = [p for p in parameters if p.kind is Parameter.POSITIONAL_ONLY]
        self._validate = arguments.validator.validate_json
        self._writer = serializer(result.core_schema)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.__wrapped__(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "FunctionTool[..., R]":
        """Binds a decorated method to its instance."""
        if instance is None:
            return self
        return FunctionTool(self.__wrapped__.__get__(instance, owner), self.name, *self._overrides)

    def _invoke(self, arguments: bytes, call: Call) -> Any:
        try:
            values = self._validate(arguments)
        except ValidationError as error:
            raise invalid_arguments(error) from None
        for name in self._call_names:
            values[name] = call
        if self._positional:
            return self.__wrapped__(*[values.pop(p.name, p.default) for p in self._positional], **values)
        return self.__wrapped__(**values)

    def _effective(self, arguments: str) -> Any:
        given = super()._effective(arguments)
        try:
            return overlay(given, plain(self._validate(arguments)))
        except Exception:  # noqa: BLE001 (the call reports this, when it is about to run)
            return given

    def _dump(self, result: Any) -> bytes:
        return dump(result, self._writer)


@overload
def tool(
    function: Callable[P, R],
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    **options: Unpack[ToolOptions],
) -> FunctionTool[P, R]: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None, **options: Unpack[ToolOptions]
) -> Callable[[Callable[P, R]], FunctionTool[P, R]]: ...
def tool(
    function: Callable[P, R] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    **options: Unpack[ToolOptions],
) -> FunctionTool[P, R] | Callable[[Callable[P, R]], FunctionTool[P, R]]:
    """Makes a tool of a function, sync or async. Only a function that needs options has to be decorated."""
    if function is None:
        return lambda function: FunctionTool(function, name, description, options)
    return FunctionTool(function, name, description, options)


def result_type(function: object) -> Any:
    """The annotation of what another framework's tool returns, or `Any` if it cannot be read."""
    try:
        source = inspect.unwrap(_source(function))
        only_result = SimpleNamespace(__annotations__={"return": source.__annotations__["return"]})
        return get_type_hints(only_result, source.__globals__, include_extras=True)["return"]
    except (AttributeError, KeyError, NameError, TypeError):
        return Any


def result_schema(annotation: Any) -> dict[str, Any] | None:
    try:
        return TypeAdapter(annotation).json_schema(mode="serialization")
    except PydanticUserError:
        return None


def invalid_arguments(error: ValidationError) -> ToolError:
    faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
    return ToolError("; ".join(faults), code="INVALID_ARGS")


def _source(function: Any) -> Any:
    """The object that has the annotations and the docstring."""
    while isinstance(function, partial | FunctionTool):
        function = function.func if isinstance(function, partial) else function.__wrapped__
    if not callable(function) or inspect.isclass(function):
        raise TypeError(f"a tool is a function or a Tool, not {function!r}")
    return function if hasattr(function, "__name__") else function.__call__


def _parameters(function: Callable[..., Any]) -> list[Parameter]:
    """The parameters that a program may set. Those that a `partial` has fixed are the host's."""
    fixed = function.keywords if isinstance(function, partial) else {}
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in fixed]
    if fixed and any(p.kind is Parameter.VAR_KEYWORD for p in parameters):
        raise TypeError(f"a program could override the keywords of {function!r} through its **kwargs")
    return parameters


def _arguments_type(parameters: list[Parameter], hints: dict[str, Any], notes: dict[str, str]) -> TypeAdapter[Any]:
    fields: dict[str, Any] = {}
    config = ConfigDict(extra="forbid")
    for parameter in parameters:
        if parameter.kind is Parameter.VAR_POSITIONAL:
            raise TypeError(f"*{parameter.name} has no name that a program could pass")
        if parameter.kind is Parameter.VAR_KEYWORD:
            config["extra"] = "allow"
            continue
        field = hints.get(parameter.name, Any)
        if parameter.name in notes:
            field = Annotated[field, Field(description=notes[parameter.name])]
        if isinstance(default := parameter.default, FieldInfo):
            field = Annotated[field, default] if default.is_required() else NotRequired[Annotated[field, default]]
        elif default is not Parameter.empty:
            # The function applies its own default, of which pydantic would pass a copy.
            field = NotRequired[Annotated[field, Field(json_schema_extra=_shown_default(default))]]
        fields[parameter.name] = field
    return TypeAdapter(with_config(config)(typing_extensions.TypedDict("Arguments", fields)))  # type: ignore[operator]


def _shown_default(default: object) -> dict[str, Any]:
    try:
        return {"default": to_jsonable_python(default, by_alias=True, inf_nan_mode="strings")}
    except ValueError:
        return {}


def _read_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """The description of the tool, and those of its parameters. Google, NumPy and Sphinx styles are understood."""
    parsed = docstring_parser.parse(docstring)
    notes = {parameter.arg_name: parameter.description for parameter in parsed.params if parameter.description}
    if not notes:
        return docstring, {}
    # The other sections, such as the result and examples, stay in the description.
    parsed.meta = [section for section in parsed.meta if section not in parsed.params]
    return docstring_parser.compose(parsed).strip(), notes
