"""jetfuse differentiates, fuses and compiles small computation graphs at run time.

Build a Graph, or load() one from a .jf file, and run or train it as a Program. Every built-in and
every optimiser of the .jf language is a function here.
"""

from math import inf as inf
from math import nan as nan
from math import pi as pi
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _c, _tables
from ._device import Array as Array
from ._device import Device as Device
from ._device import info as info
from ._errors import ArgumentError as ArgumentError
from ._errors import CompileError as CompileError
from ._errors import DeviceError as DeviceError
from ._errors import Error as Error
from ._errors import FileError as FileError
from ._errors import GraphError as GraphError
from ._errors import LimitError as LimitError
from ._errors import NumericError as NumericError
from ._errors import OutOfMemoryError as OutOfMemoryError
from ._errors import ParseError as ParseError
from ._errors import ShapeError as ShapeError
from ._errors import UnavailableError as UnavailableError
from ._errors import UnboundError as UnboundError
from ._errors import UnsupportedError as UnsupportedError
from ._from_onnx import from_onnx as from_onnx
from ._from_torch import from_torch as from_torch
from ._graph import Graph as Graph
from ._graph import load as load
from ._graph import parse as parse
from ._networks import Network as Network
from ._program import Program as Program
from ._stages import Stage as Stage
from ._training import Progress as Progress
from ._values import Size as Size
from ._values import Value as Value

for _public in tuple(globals().values()):
    if isinstance(_public, type):
        _public.__module__ = __name__  # as tracebacks and help() name them

if _TYPE_CHECKING:
    from ._operations import *  # noqa: F403
else:
    globals().update(_tables.functions())

__version__: str = _c.quick.jf_version().decode()
