"""The one validation of parameters: for specs, instances, saved solvers and run settings."""

import ast
import dataclasses
import inspect
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Annotated, Any, ClassVar, get_args, get_origin, get_type_hints

import numpy as np
from annotated_types import Ge, Gt, Lt

from harness.errors import InputError

PositiveInt = Annotated[int, Gt(0)]
NonNegativeInt = Annotated[int, Ge(0)]
PositiveFloat = Annotated[float, Gt(0), Lt(math.inf)]
NonNegativeFloat = Annotated[float, Ge(0), Lt(math.inf)]


def get_fields(owner: Any) -> dict[str, dataclasses.Field[Any]]:
    """Return the constructor's dataclass fields of `owner`, a class or an instance, by name."""
    fields = dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ()
    return {field.name: field for field in fields if field.init}


def get_default(field: dataclasses.Field[Any]) -> Any:
    """Return the default of `field`, or dataclasses.MISSING."""
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def get_annotation(owner: type, name: str) -> Any:
    """Return the type of attribute `name` of `owner`, or Any if it cannot be evaluated."""
    # One annotation at a time: another may name a type that is imported only for type checking.
    base = next(base for base in owner.__mro__ if name in inspect.get_annotations(base))
    annotations = {name: inspect.get_annotations(base)[name]}
    stub = type(base.__name__, (), {"__annotations__": annotations, "__module__": base.__module__})
    with suppress(NameError, TypeError, AttributeError, SyntaxError):
        annotation = get_type_hints(stub, include_extras=True)[name]
        return get_args(annotation)[0] if get_origin(annotation) is ClassVar else annotation
    return Any


def _has_constraint(annotation: Any) -> bool:
    return bool(re.search(r"\b(Literal|Annotated)\[", str(annotation)))


def _convert_value(value: Any, annotation: Any, parse_text: bool) -> Any:
    """Return `value` as type `annotation`, or raise ValueError with the unmet requirement."""
    # pydantic takes 0.1 s to import, which `list` and default parameters do not need.
    from pydantic import PydanticUserError, TypeAdapter, ValidationError
    from pydantic_core import SchemaError

    try:
        adapter = TypeAdapter(tuple[annotation], config={"arbitrary_types_allowed": True})
        (converted,) = adapter.validate_python((value,))
        # Lax mode accepts a list for a tuple, which is harmless, but also "3" and True for an int.
        is_text = isinstance(value, str) and not (parse_text or isinstance(converted, PurePath))
        is_constrained_float = isinstance(value, float) and _has_constraint(annotation)
        if is_text or is_constrained_float or isinstance(value, bool | bytes):
            adapter.validate_python((value,), strict=True)
    except ValidationError as error:
        messages = (re.sub(", (unable|got) .*", "", item["msg"]) for item in error.errors())
        requirement = " or ".join(message.removeprefix("Input should be ") for message in messages)
        raise ValueError(requirement.replace("less than inf", "a finite number")) from None
    except (PydanticUserError, SchemaError):  # a type that pydantic cannot validate
        return value
    if isinstance(converted, float) and math.isnan(converted) and parse_text:
        raise ValueError("a valid number")
    return converted


def validate_value(name: str, value: Any, annotation: Any, quote: bool = True) -> Any:
    """Return `value` of `name` as type `annotation`, or raise InputError, with it if `quote`."""
    with suppress(ValueError):
        return _convert_value(value, annotation, parse_text=False)
    plain = value.item() if isinstance(value, np.generic) else value
    plain = str(plain) if isinstance(plain, PurePath) else plain
    try:
        return _convert_value(plain, annotation, parse_text=False)
    except ValueError as error:
        raise InputError(f"{name} must be {error}" + f", not {value!r:.200}" * quote) from None


def validate_arguments(owner: type, arguments: Mapping[str, Any]) -> None:
    """Raise InputError if any of `arguments` is invalid for its field of `owner`.

    A default is always valid. The value of a field with `repr=False` is not quoted.
    """
    for name, field in get_fields(owner).items():
        if name in arguments and repr(arguments[name]) != repr(field.default):
            validate_value(name, arguments[name], get_annotation(owner, name), field.repr)


def validate_constraints(instance: Any) -> None:
    """Raise InputError if a scalar field of `instance` violates its Literal or Annotated type.

    This detects assignments after construction. Other types are not checked again, because
    __post_init__ may convert a field.
    """
    for name in get_fields(instance):
        value, annotation = getattr(instance, name), get_annotation(type(instance), name)
        if _has_constraint(annotation) and (value is None or np.isscalar(value)):
            validate_arguments(type(instance), {name: value})


def parse_value(name: str, text: str, annotation: Any) -> Any:
    """Return the spec `text` of parameter `name` as type `annotation`, or raise InputError."""
    values: list[Any] = [text]
    is_keyword = text.lower() in ("none", "true", "false")
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        literal = ast.literal_eval(text.title() if is_keyword else text)
        if annotation in (Any, object) or not isinstance(literal, str):
            values.insert(0, literal)
    requirement = ""
    for value in values:
        try:
            return _convert_value(value, annotation, parse_text=True)
        except ValueError as error:
            requirement = requirement or str(error)
    if requirement.endswith(("list", "tuple", "set")):
        requirement += ' in quotes, such as "[1,2]" (without them it is a sweep)'
    raise InputError(f"{name} must be {requirement}, not {text!r:.200}")
