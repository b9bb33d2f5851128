"""Functions that have parameters."""

import ctypes
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from . import _c
from ._errors import ArgumentError, encode, users_line
from ._values import Builder, Value


class Network:
    """A function that declares its parameters in the graph of the first value that it is given.
    Every call shares them. Their names start with the network's: net_W0, net_b0 and so on."""

    def __init__(self, name: str | None) -> None:
        self._name = name
        self._names: WeakKeyDictionary[Builder, str] = WeakKeyDictionary()

    def _graph_of(self, values: Sequence[object]) -> Builder:
        for value in values:
            if isinstance(value, Value) and not value._graph._is_scratch:
                return value._graph
        raise ArgumentError(
            f"{users_line()}: a network takes a value of a graph; make one of an array with "
            "Graph.input() or Graph.constant()"
        )

    def _name_in(self, graph: Builder) -> str:
        """Without a name of its own: the first of net, net2, net3 and so on that is free."""
        if graph not in self._names:
            taken = {param.partition("_")[0] for param in _params_of(graph)}
            names = (f"net{number if number > 1 else ''}" for number in itertools.count(1))
            self._names[graph] = self._name or next(name for name in names if name not in taken)
        return self._names[graph]

    def _declare(self, graph: Builder) -> list[str]:
        """The names of its parameters, which are in the graph afterwards."""
        raise NotImplementedError


def _params_of(graph: Builder) -> list[str]:
    return list(_c.listed(_c.quick.jf_graph_name, graph._handle, _c.ROLES.index("params")))


class BuiltinNetwork(Network):
    """What mlp(), siren() and their like return."""

    def __init__(
        self, builtin: str, name: str | None, positional: Sequence[Any], named: Mapping[str, Any]
    ) -> None:
        super().__init__(name)
        self._builtin, self._positional, self._named = builtin, positional, named
        self._declare(Builder())  # to find mistakes at the line that makes them

    def _apply(self, graph: Builder, x: _c.Value) -> Value:
        items, result = graph._items(self._positional, self._named), _c.Value()
        arguments = (len(items), items, encode(self._name_in(graph)), x, ctypes.byref(result))
        graph._build(_c.quick.jf_call_network, self._builtin.encode(), *arguments)
        return Value(graph, result)

    def _declare(self, graph: Builder) -> list[str]:
        self._apply(graph, _c.Value())
        pattern = re.escape(self._name_in(graph)) + "_[^_]+"
        return [name for name in _params_of(graph) if re.fullmatch(pattern, name)]

    def __call__(self, x: Value) -> Value:
        return self._apply(self._graph_of([x]), x._c)


class CustomMlp(BuiltinNetwork):
    """An mlp whose activation is the caller's function, which the library cannot call."""

    def __init__(self, name: str | None, widths: Any, activation: Callable[[Value], Value]) -> None:
        super().__init__("mlp", name, (widths, "tanh"), {})
        self._activation = activation

    def __call__(self, x: Value) -> Value:
        graph = self._graph_of([x])
        params = [graph._value(_c.quick.jf_find, name.encode()) for name in self._declare(graph)]
        for layer, (weights, bias) in enumerate(zip(params[::2], params[1::2], strict=True)):
            x = (self._activation(x) if layer else x) @ weights + bias
        return x
