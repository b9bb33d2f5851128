"""Values of a graph, and calls of the library's built-ins on them."""

from __future__ import annotations

import ctypes
import numbers
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import EllipsisType
from typing import Any, NoReturn, SupportsIndex, TypeAlias, TypeGuard
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _c
from ._errors import ArgumentError, ShapeError, check, encode, last_error, users_line, whole

Operand: TypeAlias = "Value | Size | ArrayLike | Sequence[Operand]"
Argument: TypeAlias = "Operand | str | Callable[..., Value] | Sequence[Argument] | None"
Axes: TypeAlias = int | Sequence[int] | None
Index: TypeAlias = "SupportsIndex | slice | EllipsisType | Operand | None"

NONE, NUMBER, VALUE, LIST, TEXT, SIZE = range(len(_c.ITEM_KINDS))
BUILTIN_NAMES = tuple(_c.listed(_c.quick.jf_builtin_name))

# Smaller arrays are passed as lists, which may also stand for widths, axes or corners.
LONGEST_LIST = 4096


class Builder:
    """Owns a jf_graph. A call such as uniform(0, 1) names no graph, so it is built in a scratch
    one, and again in each graph that its result meets."""

    _destroy = _c.quick.jf_graph_destroy  # still here when the interpreter shuts down
    _handle: int | None = None
    _is_scratch = True

    def __init__(self, handle: int | None = None) -> None:
        self._handle = handle or _c.quick.jf_graph_create()

    def __del__(self) -> None:
        self._destroy(self._handle)

    def __reduce__(self) -> str | tuple[Any, ...]:
        raise TypeError("a value cannot be copied or pickled apart from its graph")

    def _build(self, builder: Callable[..., Any], *arguments: object) -> Any:
        """Calls a builder on this graph. A failure is raised, and leaves the graph sound."""
        origin = users_line()
        _c.quick.jf_graph_set_origin(self._handle, encode(origin))
        result = builder(self._handle, *arguments)
        returned = result if isinstance(result, int) else 0
        if status := returned or _c.quick.jf_graph_status(self._handle):
            error = last_error(status, origin)
            _c.quick.jf_graph_clear_error(self._handle)
            raise error
        return result

    def _value(self, builder: Callable[..., Any], *arguments: object) -> Value:
        return Value(self, self._build(builder, *arguments))

    def _own(self, operand: Operand) -> _c.Value:
        """Any operand as a value of this graph."""
        if isinstance(operand, Value):
            return self._adopt(operand)._c
        if isinstance(operand, Size):
            return self._own(self._call("float", (operand,), {}))
        if list(_traced([operand])):  # a list of values, which the library stacks
            return self._own(
                self._call("transpose", (self._call("transpose", (operand,), {}),), {})
            )
        if _is_long_integer(operand):
            return self._value(_c.quick.jf_const_int, int(operand))._c
        array = _real_array(operand)
        shape = _c.lengths(array.shape)
        return self._value(_c.quick.jf_const_array, array.ndim, shape, array.ctypes.data)._c

    def _adopt(self, value: Value) -> Value:
        if value._graph is self:
            return value
        if value._repeat is None:
            raise ArgumentError(f"{users_line()}: the values belong to different graphs")
        if self not in value._repeated:
            value._repeated[self] = value._repeat(self)._c
        return Value(self, value._repeated[self])

    def _item(self, argument: Any) -> _c.Item:
        if argument is None:
            return _c.Item(NONE)
        if isinstance(argument, Size):
            if argument._graph is not self:
                raise ArgumentError(f"{users_line()}: the size {argument} is of another graph")
            return _c.Item(SIZE, text=argument.encode())
        if isinstance(argument, str) or hasattr(argument, "__fspath__"):
            return _c.Item(TEXT, text=encode(argument))
        if _is_long_integer(argument):
            return _c.Item(VALUE, value=self._own(argument))
        if isinstance(argument, numbers.Real | np.bool_):
            return _c.Item(NUMBER, number=float(argument))
        if hasattr(argument, "builtin_name"):
            return self._item(argument.builtin_name)
        if isinstance(argument, list | tuple | range):
            elements = (_c.Item * len(argument))(*map(self._item, argument))
            return _c.Item(LIST, len(elements), elements=elements)
        if not isinstance(argument, Value):
            array = _real_array(argument)
            if 0 < array.size <= LONGEST_LIST:
                return self._item(array.tolist())
        return _c.Item(VALUE, value=self._own(argument))

    def _items(self, positional: Sequence[Any], named: Mapping[str, Any]) -> ctypes.Array[_c.Item]:
        items = [self._item(argument) for argument in (*positional, *named.values())]
        for item, keyword in zip(items[len(positional) :], named, strict=True):
            item.keyword = encode(keyword)
        return (_c.Item * len(items))(*items)

    def _result(self, item: _c.Item) -> Any:
        if item.kind == VALUE:
            return Value(self, _c.Value(item.value.graph, item.value.node))
        if item.kind == LIST:
            return [self._result(element) for element in item.elements[: item.count]]
        if item.kind == NUMBER:
            return int(item.number) if item.number.is_integer() else item.number
        return Size(self, item.text.decode()) if item.kind == TEXT else None

    def _call(self, name: str, positional: Sequence[Any], named: Mapping[str, Any]) -> Any:
        items, result = self._items(positional, named), ctypes.POINTER(_c.Item)()
        self._build(_c.quick.jf_call, name.encode(), len(items), items, ctypes.byref(result))
        try:
            if result[0].kind == NUMBER:
                return self._value(_c.quick.jf_const, result[0].number)
            return self._result(result[0])
        finally:
            _c.quick.jf_free(result)


def _is_long_integer(operand: Any) -> TypeGuard[int]:
    """Whether 64 bits hold it, but a float might not."""
    return isinstance(operand, numbers.Integral) and 2**53 < abs(int(operand)) < 2**63


def _real_array(operand: Any) -> NDArray[np.float64]:
    array = np.asarray(operand)
    if array.dtype.kind not in "biuf":
        what = f"an array of {array.dtype}" if array.ndim else repr(operand)
        raise TypeError(f"{users_line()}: {what} is no value, real number or array of them")
    return np.asarray(array, dtype=np.float64, order="C")


def _traced(arguments: Iterable[Any]) -> Iterator[Value | Size]:
    for argument in arguments:
        if isinstance(argument, Value | Size):
            yield argument
        elif isinstance(argument, list | tuple):
            yield from _traced(argument)


def build(make: Callable[[Builder], Any], arguments: Iterable[Any]) -> Any:
    """Builds in the arguments' graph. If they have none, the result remembers how it was made."""
    graphs = [traced._graph for traced in _traced(arguments)]
    graph = min(graphs, key=lambda found: found._is_scratch) if graphs else Builder()
    result = make(graph)
    if graph._is_scratch:
        _remember(result, make)
    return result


def _remember(result: Any, make: Callable[[Builder], Any]) -> None:
    if isinstance(result, Value):
        result._repeat, result._repeated = make, WeakKeyDictionary()
    elif isinstance(result, list):
        for place, element in enumerate(result):
            _remember(element, lambda graph, place=place: make(graph)[place])  # type: ignore[misc]


def _snapshot(argument: Any) -> Any:
    """A call that is repeated later must not see what the caller has changed since."""
    if isinstance(argument, list | tuple):
        return [_snapshot(element) for element in argument]
    return argument.copy() if isinstance(argument, np.ndarray) else argument


def call(name: str, /, *positional: Any, **named: Any) -> Any:
    """What NAME(...) gives in a .jf file."""
    ordered = _snapshot(positional)
    by_name = {keyword: _snapshot(argument) for keyword, argument in named.items()}
    return build(lambda graph: graph._call(name, ordered, by_name), (*ordered, *by_name.values()))


def constant(numbers: Operand) -> Value:
    """A number, an array or a list of values as a value."""
    kept = _snapshot(numbers)
    value: Value = build(lambda graph: Value(graph, graph._own(kept)), [kept])
    return value


def _builtin_of(symbol: str, operand_count: int) -> str:
    for index, name in enumerate(BUILTIN_NAMES):
        parameters = _c.listed(_c.quick.jf_builtin_parameter, index)
        written = _c.quick.jf_builtin_operator(index)
        if written == symbol.encode() and len(list(parameters)) == operand_count:
            return name
    return symbol


def _infix(symbol: str, reflected: bool = False) -> Callable[[Any, Operand], Value]:
    name = _builtin_of(symbol, 2)

    def apply(self: Any, other: Operand) -> Value:
        value: Value = call(name, other, self) if reflected else call(name, self, other)
        return value

    return apply


def _prefix(symbol: str) -> Callable[[Any], Value]:
    name = _builtin_of(symbol, 1)
    return lambda self: constant(call(name, self))


def _size_infix(symbol: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    """Of sizes and whole numbers it gives a size, and otherwise a value. + still joins texts."""
    arithmetic = _infix(symbol, reflected)

    def apply(size: Size, other: Any) -> Any:
        if symbol == "+" and type(other) is str:
            return f"{other}{size}" if reflected else f"{size}{other}"
        return arithmetic(size, other)

    return apply


class Size(str):
    """The length of an axis that the data decides. It is equal to its name."""

    _graph: Builder

    def __new__(cls, graph: Builder, spelling: str) -> Size:
        size = super().__new__(cls, spelling)
        size._graph = graph
        return size

    __add__, __radd__ = _size_infix("+"), _size_infix("+", reflected=True)
    __sub__, __rsub__ = _size_infix("-"), _size_infix("-", reflected=True)
    __mul__, __rmul__ = _size_infix("*"), _size_infix("*", reflected=True)
    __truediv__, __rtruediv__ = _size_infix("/"), _size_infix("/", reflected=True)
    __floordiv__, __mod__, __pow__ = _size_infix("//"), _size_infix("%"), _size_infix("**")


# NumPy's names, where those of the built-ins differ.
NUMPY_NAMES = {
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "power": "pow",
    "negative": "neg",
    "absolute": "abs",
    "amin": "min",
    "amax": "max",
    "broadcast_to": "broadcast",
    "remainder": "mod",
    "rint": "round",
    **dict.fromkeys(("gradient", "trace"), ""),  # NumPy's mean something else
}


class Value:
    """An array in a graph. It has a shape, but no numbers until a program computes it."""

    # Of a value of a scratch graph: how to build it in another, and what that gave.
    _repeat: Callable[[Builder], Value] | None = None
    _repeated: WeakKeyDictionary[Builder, _c.Value]

    def __init__(self, graph: Builder, value: _c.Value) -> None:
        self._graph, self._c = graph, value

    @property
    def ndim(self) -> int:
        return int(_c.quick.jf_rank(self._graph._handle, self._c))

    @property
    def shape(self) -> tuple[int | Size, ...]:
        return tuple(self._size(axis) for axis in range(self.ndim))

    def _size(self, axis: int) -> int | Size:
        length: int = _c.quick.jf_length(self._graph._handle, self._c, axis)
        if length >= 0:
            return length
        return Size(self._graph, self._graph._build(_c.quick.jf_size, self._c, axis).decode())

    def __repr__(self) -> str:
        return f"<jetfuse.Value [{', '.join(map(str, self.shape))}]>"

    @property
    def is_integer(self) -> bool:
        """Whether its elements are 64-bit integers, as indices are."""
        return bool(_c.quick.jf_is_int(self._graph._handle, self._c))

    def depends_on(self, source: Value) -> bool:
        """Whether this is computed from `source`, or is it."""
        result = ctypes.c_bool()
        own = self._graph._own(source)
        check(_c.quick.jf_depends(self._graph._handle, self._c, own, ctypes.byref(result)))
        return result.value

    # ---- Operators ----

    __add__, __radd__ = _infix("+"), _infix("+", reflected=True)
    __sub__, __rsub__ = _infix("-"), _infix("-", reflected=True)
    __mul__, __rmul__ = _infix("*"), _infix("*", reflected=True)
    __truediv__, __rtruediv__ = _infix("/"), _infix("/", reflected=True)
    __floordiv__, __rfloordiv__ = _infix("//"), _infix("//", reflected=True)
    __mod__, __rmod__ = _infix("%"), _infix("%", reflected=True)
    __pow__, __rpow__ = _infix("**"), _infix("**", reflected=True)
    __matmul__, __rmatmul__ = _infix("@"), _infix("@", reflected=True)
    __and__, __rand__ = _infix("&"), _infix("&", reflected=True)
    __or__, __ror__ = _infix("|"), _infix("|", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _infix("<"), _infix("<="), _infix(">"), _infix(">=")
    __eq__, __ne__ = _infix("=="), _infix("!=")  # type: ignore[assignment]
    __neg__, __invert__ = _prefix("-"), _prefix("~")
    __hash__ = object.__hash__

    def __pos__(self) -> Value:
        return self

    def __abs__(self) -> Value:
        return constant(call("abs", self))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"{users_line()}: a value has no truth while its graph is built; use where(), "
            "and (a < x) & (x < b) for a < x < b"
        )

    def __float__(self) -> float:
        number = ctypes.c_double()
        if not _c.quick.jf_is_number(self._graph._handle, self._c, ctypes.byref(number)):
            raise TypeError(
                f"{users_line()}: a value has no number while its graph is built; "
                "use jetfuse's functions, not those of math"
            )
        return number.value

    # ---- NumPy's functions and methods ----

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **named: Any) -> Any:
        if method != "__call__" or named:
            return NotImplemented
        return self.__array_function__(ufunc, (), operands, {})

    def __array_function__(
        self, function: Any, types: Any, positional: Sequence[Any], named: Mapping[str, Any]
    ) -> Any:
        if function is np.concatenate:
            return call("concat", *positional, **({} if positional[1:] else {"axis": 0, **named}))
        name = NUMPY_NAMES.get(function.__name__, function.__name__)
        return call(name, *positional, **named) if name in BUILTIN_NAMES else NotImplemented

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"{users_line()}: a value has no numbers until a program computes it")

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Value:
        return constant(call("sum", self, axis, keepdims))

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Value:
        return constant(call("mean", self, axis, keepdims))

    def min(self, axis: Axes = None, keepdims: bool = False) -> Value:
        return constant(call("min", self, axis, keepdims))

    def max(self, axis: Axes = None, keepdims: bool = False) -> Value:
        return constant(call("max", self, axis, keepdims))

    def reshape(self, *shape: int | str | Sequence[int | str]) -> Value:
        return constant(call("reshape", self, _spread(shape)))

    def transpose(self, *axes: int | Sequence[int]) -> Value:
        return constant(call("transpose", self, _spread(axes) or None))

    @property
    def T(self) -> Value:
        return self.transpose()

    # ---- Indexing ----

    def __len__(self) -> int:
        length = self._size(0) if self.ndim else None
        if not isinstance(length, int):
            raise TypeError(f"{users_line()}: {self!r} has no first axis of a fixed length")
        return length

    def __iter__(self) -> Iterator[Value]:
        return (self[place] for place in range(len(self)))

    def __getitem__(self, key: Index | tuple[Index, ...]) -> Value:
        indices = key if isinstance(key, tuple) else (key,)
        ellipses = sum(index is Ellipsis for index in indices)
        spare = self.ndim - sum(index is not None for index in indices) + ellipses
        if spare < 0 or ellipses > 1:
            raise ShapeError(f"{users_line()}: too many indices for {self!r}")
        result, axis = self, 0
        for index in _gathered(indices):
            if index is Ellipsis:
                axis += spare
                continue
            taken = len(index) if isinstance(index, _Together) else index is not None
            axes_after = result.ndim - axis - taken
            result = result._index(axis, index)
            axis = result.ndim - axes_after
        return result

    def _index(self, axis: int, index: Any) -> Value:
        if index is None:
            return self.reshape((*self.shape[:axis], 1, *self.shape[axis:]))
        if isinstance(index, slice):
            parts = (index.start, index.stop, index.step)
            bounds = [_c.OPEN if part is None else _slice_bound(part) for part in parts]
            return self._derive(_c.quick.jf_slice, axis, *bounds)
        if isinstance(index, int | np.integer):
            return self._derive(_c.quick.jf_index, axis, whole(index, "an index"))
        if isinstance(index, _Together):
            return constant(call("pick", self, list(index), axis=axis))
        return constant(call("take", self, index, axis=axis))

    def _derive(self, builder: Callable[..., Any], *arguments: int) -> Value:
        value: Value = build(lambda g: g._value(builder, g._own(self), *arguments), [self])
        return value


class _Together(tuple[Any, ...]):
    """Indices of neighbouring axes, which are broadcast together."""


def _gathered(indices: tuple[Any, ...]) -> tuple[Any, ...]:
    picks = [
        place
        for place, index in enumerate(indices)
        if not (index is None or index is Ellipsis or isinstance(index, slice))
    ]
    arrays = sum(not isinstance(indices[place], int | np.integer) for place in picks)
    if arrays and picks[-1] - picks[0] >= len(picks):
        raise ShapeError(
            f"{users_line()}: arrays of indices, and any numbers among them, must be neighbours"
        )
    if arrays < 2:
        return indices
    first, end = picks[0], picks[-1] + 1
    return (*indices[:first], _Together(indices[first:end]), *indices[end:])


def _slice_bound(bound: SupportsIndex) -> int:
    """As in Python, one that lies far outside is as good as one just outside."""
    return max(-(2**62), min(operator.index(bound), 2**62))


def _spread(sizes: tuple[Any, ...]) -> Sequence[Any]:
    """f(2, 3) and f((2, 3)) mean the same."""
    return sizes[0] if len(sizes) == 1 and isinstance(sizes[0], list | tuple) else sizes
