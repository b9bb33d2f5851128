"""Graphs. Each method is a statement of the .jf language."""

from __future__ import annotations

import ctypes
import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

from . import _c
from ._errors import ArgumentError, Path, check, encode, users_line, whole
from ._networks import Network
from ._stages import Stage, stage_in
from ._values import Builder, Operand, Value

Shape: TypeAlias = int | str | Sequence[int | str]


def _shape_text(shape: Shape) -> bytes:
    sizes = [shape] if isinstance(shape, str | numbers.Integral | int) else shape
    return encode(", ".join(map(str, sizes)))


class Graph(Builder):
    """A model, its loss and its recipe. It has no floating type and no device: see Program.

    A shape is a tuple of numbers and names, such as ("N", 3). The data gives the names values.
    """

    _is_scratch = False

    def __init__(self) -> None:
        super().__init__()
        self._torch_parameters: dict[str, Any] = {}  # those that from_torch() brought in

    @classmethod
    def _made_by(cls, make: Any, *arguments: object) -> Graph:
        handle, graph = ctypes.c_void_p(), cls()
        check(make(ctypes.byref(handle), *arguments))
        graph._destroy(graph._handle)
        graph._handle = handle.value
        return graph

    def copy(self) -> Graph:
        """A graph to extend apart from this one. Look its values up by name."""
        copy = Graph._made_by(_c.quick.jf_graph_copy, self._handle)
        copy._torch_parameters = dict(self._torch_parameters)
        return copy

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, ...]:
        return parse, (str(self),), {"_torch_parameters": self._torch_parameters}

    def __str__(self) -> str:
        """The graph as a .jf file."""
        text = ctypes.c_char_p()
        check(_c.quick.jf_graph_print(self._handle, ctypes.byref(text)))
        return _c.take_text(text)

    # ---- Leaves ----

    def input(
        self, name: str, shape: Shape = (), default: Operand | None = None, *, integer: bool = False
    ) -> Value:
        """An array from the caller, of reals or of 64-bit integers. A new value never causes a
        compile."""
        if integer:
            given = _c.Value() if default is None else self._own(default)
            return self._value(_c.quick.jf_input_int, encode(name), _shape_text(shape), given)
        if default is None:
            return self._value(_c.quick.jf_input, encode(name), _shape_text(shape))
        fallback = self._own(default)
        return self._value(_c.quick.jf_input_or, encode(name), _shape_text(shape), fallback)

    def param(self, name: str, shape: Shape = (), initial: Operand = 0) -> Value:
        """A trained array, which starts from numbers or from a distribution such as glorot()."""
        return self._value(_c.quick.jf_param, encode(name), _shape_text(shape), self._own(initial))

    def draw(self, name: str, shape: Shape, distribution: Value, every: int = 1) -> Value:
        """Points that training draws afresh every so many steps; with 0, only once."""
        source, period = self._own(distribution), whole(every, "every")
        return self._value(_c.quick.jf_draw, encode(name), _shape_text(shape), source, period)

    def batch(self, name: str, data: Value, rows: int | str, every: int = 1) -> Value:
        """Rows of an input, picked at random. Like batches of as long inputs pick the same rows."""
        source, period = self._own(data), whole(every, "every")
        return self._value(_c.quick.jf_batch, encode(name), source, _shape_text(rows), period)

    def constant(self, numbers: Operand) -> Value:
        return Value(self, self._own(numbers))

    def size(self, name: str, default: int) -> str:
        """Gives a named size a value for when neither the data nor the caller does."""
        self._build(_c.quick.jf_default_size, encode(name), whole(default, f"the size {name}"))
        return name

    @property
    def step(self) -> Value:
        """The number of training steps done so far."""
        return self._value(_c.quick.jf_step)

    # ---- Results ----

    def name(self, name: str, value: Operand) -> Value:
        """Labels a value in dumps, and lets a program ask for it."""
        return self._value(_c.quick.jf_name, encode(name), self._own(value))

    def output(
        self, name: str | None = None, value: Operand | None = None, /, **values: Operand
    ) -> None:
        """Declares what programs compute: output("u", u), or output(u=u, v=v)."""
        if name is not None:
            values = {name: self[name] if value is None else value, **values}
        for label, operand in values.items():
            self._build(_c.quick.jf_output, encode(label), self._own(operand))

    # ---- Training ----

    def minimize(self, scalar: Operand) -> None:
        """Adds a scalar to the loss."""
        self._build(_c.quick.jf_minimize, self._own(scalar))

    def term(self, name: str, scalar: Operand, weight: Operand = 1) -> None:
        """Adds weight * scalar to the loss. Training logs the scalar under its name."""
        self._build(_c.quick.jf_term, encode(name), self._own(scalar), self._own(weight))

    def metric(self, name: str, scalar: Operand, every: int = 100) -> None:
        """A scalar that training measures and logs. It is no part of the loss."""
        self._build(_c.quick.jf_metric, encode(name), self._own(scalar), whole(every, "every"))

    def windows(self, count: int, start: Operand, end: Operand) -> tuple[Value, Value]:
        """Cuts time into windows that are trained in turn. Gives the present one's two ends."""
        first, last = self._call("windows", (count, start, end), {})
        return self.constant(first), self.constant(last)

    @property
    def window(self) -> Value:
        """The number of the window that is being trained, from 0."""
        return self._value(_c.quick.jf_window)

    def freeze(self, *parts: Value | Network | str) -> None:
        """Keeps training from changing parameters, or all those of a network."""
        for part in parts:
            for param in part._declare(self) if isinstance(part, Network) else [part]:
                value = self[param] if isinstance(param, str) else param
                self._build(_c.quick.jf_freeze, self._own(value))

    def resample(self, draw: Value, by: Value) -> None:
        """Moves a draw towards the rows where `by` is large."""
        self._build(_c.quick.jf_resample, self._own(draw), self._own(by))

    def train(self, *stages: Stage) -> None:
        """Appends stages to the recipe, which Program.train() follows unless it is given others."""
        for stage in stages:
            holder = stage._read(self)
            self._build(_c.quick.jf_add_stage, stage_in(holder))

    # ---- Looking inside ----

    def _find(self, name: str) -> Value | None:
        found = _c.quick.jf_find(self._handle, encode(name))
        if name == "loss" and not found.node:
            found = _c.quick.jf_loss(self._handle)
        return Value(self, found) if found.node else None

    def __contains__(self, name: str) -> bool:
        return self._find(name) is not None

    def __getitem__(self, name: str) -> Value:
        """The input, parameter, draw or named value, or the loss."""
        if (found := self._find(name)) is None:
            raise ArgumentError(f"{users_line()}: the graph has no value named {name}")
        return found

    def _names(self, role: str) -> tuple[str, ...]:
        return tuple(_c.listed(_c.quick.jf_graph_name, self._handle, _c.ROLES.index(role)))

    @property
    def inputs(self) -> tuple[str, ...]:
        return self._names("inputs")

    @property
    def params(self) -> tuple[str, ...]:
        return self._names("params")

    @property
    def draws(self) -> tuple[str, ...]:
        return self._names("draws")

    @property
    def outputs(self) -> tuple[str, ...]:
        return self._names("outputs")

    @property
    def terms(self) -> tuple[str, ...]:
        return self._names("terms")

    @property
    def metrics(self) -> tuple[str, ...]:
        return self._names("metrics")

    @property
    def sizes(self) -> tuple[str, ...]:
        return self._names("sizes")


def load(path: Path) -> Graph:
    """The graph of a .jf file. It can be extended like any other."""
    return Graph._made_by(_c.quick.jf_graph_read, encode(path))


def parse(text: str, file_name: str = "<text>") -> Graph:
    """The graph of a text in the .jf language. `file_name` is for messages."""
    encoded = text.encode()
    return Graph._made_by(_c.quick.jf_graph_parse, encoded, len(encoded), encode(file_name))
