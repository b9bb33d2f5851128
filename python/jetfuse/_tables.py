"""A Python function for each built-in and each optimiser in the library's tables.

Their types are in _operations.pyi, which write_stubs.py makes from the same tables.
"""

import ast
import inspect
from collections.abc import Callable, Iterator
from inspect import Parameter
from typing import Any, NamedTuple

from . import _c
from ._errors import ArgumentError, users_line
from ._networks import BuiltinNetwork, CustomMlp
from ._stages import OPTIMIZERS, Stage
from ._values import BUILTIN_NAMES, call

# These declare something in a graph, so they are methods of Graph.
METHODS = ("batch", "windows")


class Row(NamedTuple):
    name: str
    doc: str
    parameters: list[Parameter]
    kind: str  # "function", "network" or "optimizer"


def _parameter(spelling: str) -> Parameter:
    if spelling.startswith("*"):
        return Parameter(spelling[1:], Parameter.VAR_POSITIONAL)
    name, _, text = spelling.partition("=")
    try:
        default = ast.literal_eval(text) if text else Parameter.empty
    except ValueError:  # a word
        default = text
    return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default)


def _optional(name: str) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None)


def rows() -> Iterator[Row]:
    for index, name in enumerate(BUILTIN_NAMES):
        if name in METHODS:
            continue
        doc = _c.quick.jf_builtin_doc(index).decode()
        parameters = list(map(_parameter, _c.listed(_c.quick.jf_builtin_parameter, index)))
        if _c.quick.jf_builtin_is_network(index):
            yield Row(name, doc, [*parameters, _optional("name")], "network")
        else:
            yield Row(name, doc, parameters, "function")
    for index, name in enumerate(OPTIMIZERS):
        settings = map(_optional, _c.listed(_c.quick.jf_optimizer_setting, index))
        yield Row(name, f"A stage of training, as `train {name}(...)`.", [*settings], "optimizer")


def _network(builtin: str, given: dict[str, Any]) -> BuiltinNetwork:
    name, activation = given.pop("name", None), given.get("activation")
    if builtin == "mlp" and callable(activation) and not hasattr(activation, "builtin_name"):
        return CustomMlp(name, given["widths"], activation)
    return BuiltinNetwork(builtin, name, (), given)


def _with_test_applied(given: dict[str, Any]) -> dict[str, Any]:
    """The library cannot call the function in boundary(shape, where=lambda p: ...)."""
    if callable(given.get("where")):
        given["where"] = given["where"](call("point", given["shape"]))
    return given


def _function(row: Row) -> Callable[..., Any]:
    signature = inspect.Signature(row.parameters)

    def function(*positional: Any, **named: Any) -> Any:
        if "where" in signature.parameters:
            return call(
                row.name, **_with_test_applied(signature.bind(*positional, **named).arguments)
            )
        if row.kind == "function":
            return call(row.name, *positional, **named)
        if row.kind == "network":
            return _network(row.name, signature.bind(*positional, **named).arguments)
        if positional:
            raise ArgumentError(f"{users_line()}: {row.name} takes its settings by name")
        return Stage(row.name, named)

    function.__name__ = function.__qualname__ = row.name
    function.__doc__, function.__module__ = row.doc, "jetfuse"
    vars(function).update(__signature__=signature, builtin_name=row.name)
    return function


def functions() -> dict[str, Callable[..., Any]]:
    return {row.name: _function(row) for row in rows()}
