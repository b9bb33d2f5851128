"""The library's statuses as exceptions, and the checks of what ctypes would let through."""

import operator
import os
import sys
from types import FrameType
from typing import SupportsIndex

from . import _c

Path = str | os.PathLike[str]


class Error(Exception):
    """Any failure of jetfuse's."""


class ArgumentError(Error, ValueError):
    """The call is wrong, as with an unknown name or a value of another graph."""


class ShapeError(Error, ValueError):
    """Shapes or sizes do not fit together."""


class GraphError(Error, ValueError):
    """The graph asks for something without meaning."""


class ParseError(Error, ValueError):
    """A text or a file is malformed."""


class UnboundError(Error, LookupError):
    """An input or a size that is needed has no value."""


class LimitError(Error, ValueError):
    """A stated limit is exceeded."""


class OutOfMemoryError(Error, MemoryError):
    """Host or device memory ran out."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class UnavailableError(Error, RuntimeError):
    """A driver, a compiler or a library is missing or too old."""


class CompileError(Error, RuntimeError):
    """A compiler refused a generated kernel."""


class DeviceError(Error, RuntimeError):
    """The driver reported a failure."""


class NumericError(Error, FloatingPointError):
    """The loss is no longer finite."""


class UnsupportedError(Error, NotImplementedError):
    """An imported network uses an operator that jetfuse lacks."""


BY_STATUS: dict[int, type[Error]] = dict(
    enumerate(
        (
            *(ArgumentError, ShapeError, GraphError, ParseError, UnboundError, LimitError),
            *(OutOfMemoryError, FileError, UnavailableError, CompileError, DeviceError),
            NumericError,
        ),
        start=1,
    )
)


def last_error(status: int, origin: str = "") -> Error:
    cause = _c.quick.jf_last_error().decode(errors="replace")
    return BY_STATUS.get(status, Error)(f"{origin}: {cause}" if origin else cause)


def check(status: int) -> None:
    if status:
        raise last_error(status)


def _users_frame() -> tuple[FrameType, int]:
    """The innermost frame outside jetfuse and the libraries that call back into it; its depth."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and (
        frame.f_globals.get("__name__", "").partition(".")[0] in ("jetfuse", "numpy", "torch")
    ):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def users_line() -> str:
    frame, _ = _users_frame()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def users_stack_level() -> int:
    """For a warnings.warn() in the caller."""
    return _users_frame()[1] - 1


def encode(text: Path) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ArgumentError(f"{text!r} holds a zero byte")
    return encoded


def whole(number: SupportsIndex, what: str, bits: int = 64) -> int:
    """ctypes would cut a number that is too long down without a word."""
    if abs(operator.index(number)) >> (bits - 1):
        raise LimitError(f"{what} is {number}, which does not fit {bits} bits")
    return operator.index(number)


def choice(word: str, words: tuple[str, ...], what: str) -> int:
    """The value of a word in one of the enums."""
    if not word or word not in words:
        raise ArgumentError(f"{what} is one of {', '.join(filter(None, words))}, not {word!r}")
    return words.index(word)
