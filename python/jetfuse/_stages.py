"""Stages of training. Each is read by the library as a `train` statement, so it has those rules."""

import ctypes
import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from . import _c
from ._errors import ArgumentError, last_error, users_line
from ._networks import Network
from ._values import Builder

Setting: TypeAlias = float | str | Network | Iterable[str | Network] | Mapping[str, float | str]

OPTIMIZERS = tuple(_c.listed(_c.quick.jf_optimizer_name))
NAME_OR_CONDITION = re.compile(r"[A-Za-z_]\w*( *[<>] *[-+\w.]+)?", re.ASCII)


class Stage:
    """An optimiser with its settings, as adam() and its like return."""

    def __init__(self, optimizer: str, settings: Mapping[str, Any]) -> None:
        self._optimizer = optimizer
        self._settings = {
            key: list(value) if _is_list(value) else value
            for key, value in settings.items()
            if value is not None
        }
        self._read(Builder())  # to find mistakes at the line that makes them

    def __repr__(self) -> str:
        return self._text(Builder())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stage) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self._optimizer)

    def _text(self, graph: Builder) -> str:
        return f"{self._optimizer}({_spell(self._settings, graph)[1:-1]})"

    def _read(self, graph: Builder) -> Builder:
        """A graph that holds only this stage. `graph` is the one that it is to train."""
        text, handle = f"train {self._text(graph)}".encode(), ctypes.c_void_p()
        if status := _c.quick.jf_graph_parse(ctypes.byref(handle), text, len(text), b"stage"):
            error = last_error(status)
            cause, *lines = str(error).splitlines()
            hints = [line for line in lines if line.startswith("hint:")]
            cause = users_line() + re.sub(r"^stage:\d+:\d+", "", cause)
            raise type(error)("\n".join([cause, *hints]))
        return Builder(handle.value)


def stage_in(holder: Builder) -> int:
    """The address of the jf_stage in what Stage._read() returned."""
    return int(_c.bridge.bridge_stage(holder._handle))


def _is_list(setting: Any) -> bool:
    return isinstance(setting, Iterable) and not isinstance(setting, str | Mapping)


def _spell(setting: Any, graph: Builder) -> str:
    if isinstance(setting, Network):
        return setting._name_in(graph)
    if isinstance(setting, Mapping):
        pairs = (f"{_spell(key, graph)}={_spell(value, graph)}" for key, value in setting.items())
        return f"[{', '.join(pairs)}]"
    if _is_list(setting):
        return f"[{', '.join(_spell(element, graph) for element in setting)}]"
    if isinstance(setting, numbers.Real):
        return repr(int(setting) if isinstance(setting, numbers.Integral) else float(setting))
    if isinstance(setting, str) and NAME_OR_CONDITION.fullmatch(setting):
        return setting
    raise ArgumentError(f"{users_line()}: {setting!r} is no number, name, condition or list")
