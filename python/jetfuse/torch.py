"""A graph as a torch.nn.Module. Its forward pass is one fused program, and its backward another."""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from . import _c
from ._device import Device
from ._errors import ArgumentError, UnboundError, check
from ._frameworks import Torch
from ._from_torch import from_torch as from_torch
from ._graph import Graph
from ._program import Program
from ._values import Value, call

Flags = tuple[bool, ...]

_ALIGNMENT = 4  # elements; kernels are faster on arrays that start at a multiple of 16 bytes

# torch.compile would trace into ctypes. PyTorch 1 has no compiler.
_not_compiled = torch.compiler.disable if hasattr(torch, "compiler") else lambda method: method


@functools.cache
def _device_for(place: torch.device) -> tuple[Device, Torch]:
    if place.type not in ("cpu", "cuda"):
        raise ArgumentError(f"jetfuse runs on cpu and cuda, not on {place}")
    return Device(str(place) if place.type == "cuda" else "cpu"), Torch(place)


class _Runner:
    """A program that works in PyTorch's memory and on its stream. That alone keeps the memory valid
    while the kernels run, so the program holds no tensor, and a stream that is being captured
    records the run."""

    def __init__(self, function: _Function, like: torch.Tensor) -> None:
        self.device, self.framework = _device_for(like.device)
        options = {"dtype": like.dtype, "outputs": function.outputs, **function.options}
        self.program = Program(function.graph, self.device, **options)
        self.inputs = [name.encode() for name in function.inputs]
        self.outputs = [name.encode() for name in function.outputs]
        self.dtypes = {
            name.encode(): _c.DTYPES.index(self.program._dtype_of(name))
            for name in (*function.inputs, *function.outputs)
        }
        self.bound: dict[bytes, tuple[int, Any]] = {}
        self.layout: _Layout | None = None

    def _bind(self, name: bytes, address: int, shape: Sequence[int]) -> None:
        buffer = ctypes.c_void_p()
        array = (self.dtypes[name], len(shape), _c.lengths(tuple(shape)), address)
        check(_c.quick.jf_buffer_wrap(ctypes.byref(buffer), self.device._handle, *array))
        try:
            check(_c.quick.jf_program_bind(self.program._handle, name, buffer))
        finally:
            _c.quick.jf_buffer_destroy(buffer)
        self.bound[name] = (address, shape)

    def _bind_inputs(self, tensors: Sequence[torch.Tensor]) -> _Layout:
        self.framework.follow(self.device)
        for name, tensor in zip(self.inputs, tensors, strict=True):
            now, before = (tensor.data_ptr(), tensor.shape), self.bound.get(name)
            if now != before:
                if not before or before[1] != now[1]:
                    self.layout = None
                self._bind(name, *now)
        self.layout = self.layout or _Layout(self)
        return self.layout

    def _run(self, addresses: Iterable[int], layout: _Layout) -> None:
        for name, now in zip(self.outputs, zip(addresses, layout.shapes, strict=True), strict=True):
            if now != self.bound.get(name):
                self._bind(name, *now)
        self.program._use(_c.slow.jf_program_run_outputs, b",".join(self.outputs))

    def run(self, tensors: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        dense = [tensor.contiguous() for tensor in tensors]
        with self.device._lock:
            layout = self._bind_inputs(dense)
            results = tuple([allocate() for allocate in layout.allocators])
            self._run([result.data_ptr() for result in results], layout)
        return results

    def run_packed(self, tensors: Sequence[torch.Tensor]) -> tuple[Any, Any, _Layout]:
        """The first output, and all the others in one tensor."""
        dense = [tensor.contiguous() for tensor in tensors]
        with self.device._lock:
            layout = self._bind_inputs(dense)
            first, packed = layout.allocators[0](), layout.allocate_packed()
            start, size = packed.data_ptr(), packed.element_size()
            self._run([first.data_ptr(), *[start + size * at for *_, at in layout.views]], layout)
        return first, packed, layout


class _Layout:
    """The shapes of a runner's outputs, and where all but the first lie when they are packed."""

    def __init__(self, runner: _Runner) -> None:
        program, allocator = runner.program, runner.framework.allocator
        self.shapes = [program._output_shape(name) for name in program.outputs]
        self.allocators = [
            allocator(shape, program._dtype_of(name), runner.device)
            for name, shape in zip(program.outputs, self.shapes, strict=True)
        ]
        self.views: list[tuple[tuple[int, ...], list[int], int]] = []  # for as_strided()
        length = 0
        for shape in self.shapes[1:]:
            strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
            self.views.append((shape, strides, length))
            length += -(-math.prod(shape) // _ALIGNMENT) * _ALIGNMENT
        self.allocate_packed = allocator((length,), program.dtype, runner.device)


class _Function:
    """Some values of a graph, as a function of some of its inputs and parameters."""

    def __init__(
        self, graph: Graph, inputs: Sequence[str], values: Sequence[Value], options: dict[str, Any]
    ) -> None:
        self.graph, self.inputs, self.options = graph, inputs, options
        self.outputs = [_free_name(graph, f"result{place}") for place in range(len(values))]
        for name, value in zip(self.outputs, values, strict=True):
            graph.name(name, value)
        self.is_scalar = [value.ndim for value in values] == [0] and not values[0].is_integer
        self.are_integer = [graph[name].is_integer for name in inputs]
        self._runners: dict[tuple[torch.device, torch.dtype], _Runner] = {}
        self._derived: dict[tuple[Flags | None, Flags], tuple[_Function | None, list[int]]] = {}

    def runner(self, tensors: Sequence[torch.Tensor]) -> _Runner:
        like = tensors[self.are_integer.index(False)]
        key = (like.device, like.dtype)
        return self._runners.get(key) or self._runners.setdefault(key, _Runner(self, like))

    def gradients(self, seeded: Flags | None, wanted: Flags) -> tuple[_Function | None, list[int]]:
        """A function for the gradients by those wanted inputs that have any, and their places.

        It also takes the gradients by the seeded outputs, and computes the forward pass again, on
        chip. Without `seeded` it is of a scalar, which it returns first.
        """
        if (seeded, wanted) in self._derived:
            return self._derived[seeded, wanted]
        graph, seeds, terms = self.graph.copy(), [], []
        for name in itertools.compress(self.outputs, seeded or ()):
            seeds.append(_free_name(graph, f"{name}_adjoint"))
            terms.append((graph[name] * graph.input(seeds[-1], graph[name].shape)).sum())
        values = [graph[self.outputs[0]]] if seeded is None else []
        total = functools.reduce(operator.add, values or terms or [graph.constant(0)])
        sources = [graph[name] for name in self.inputs]
        places = [at for at, x in enumerate(sources) if wanted[at] and total.depends_on(x)]
        values += [call("grad", total, sources[place]) for place in places]
        function = (
            _Function(graph, [*self.inputs, *seeds], values, self.options) if places else None
        )
        return self._derived.setdefault((seeded, wanted), (function, places))


def _free_name(graph: Graph, name: str) -> str:
    while name in graph:
        name += "_"
    return name


def _apply(function: _Function, tensors: Sequence[torch.Tensor]) -> Any:
    if torch.is_grad_enabled():
        return _Fused.apply(function, *tensors)
    return function.runner(tensors).run(tensors)


class _Fused(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, function: _Function, *tensors: torch.Tensor) -> Any:
        context.function, context.packed = function, None
        context.set_materialize_grads(False)
        context.save_for_backward(*tensors)
        # A loss and its gradients take one pass together. The backward pass only scales them.
        if function.is_scalar:
            with_gradients, context.places = function.gradients(None, context.needs_input_grad[1:])
            if with_gradients:
                runner = with_gradients.runner(tensors)
                loss, context.packed, context.layout = runner.run_packed(tensors)
                return (loss,)
        return function.runner(tensors).run(tensors)

    @staticmethod
    def backward(context: Any, *seeds: torch.Tensor | None) -> Any:
        given = [seed for seed in seeds if seed is not None]
        if context.packed is not None and given and not torch.is_grad_enabled():
            scaled, places = context.packed * given[0], context.places
            found = [scaled.as_strided(*view) for view in context.layout.views]
        else:  # with create_graph, this is differentiated in the same way
            seeded = tuple(seed is not None for seed in seeds)
            adjoint, places = context.function.gradients(seeded, context.needs_input_grad[1:])
            found = _apply(adjoint, (*context.saved_tensors, *given)) if adjoint else []
        gradients = [None] * len(context.needs_input_grad)
        for place, gradient in zip(places, found, strict=True):
            gradients[place + 1] = gradient
        return tuple(gradients)


class Module(torch.nn.Module):  # type: ignore[misc]
    """Computes named values of a graph, by default its outputs, with gradients of any order.

    Call it with the inputs that those values reach, in the order of their declaration or by name.
    It returns a tensor, or a tuple if there are several outputs. The graph's parameters are the
    module's; those that from_torch() brought in are the very ones of their own module. It runs
    on their device and in their type.
    """

    def __init__(
        self,
        graph: Graph,
        outputs: str | Iterable[str] | None = None,
        *,
        precision: str = "exact",
        seed: int = 0,
    ) -> None:
        super().__init__()
        self._graph = graph.copy()
        self._options = {"precision": precision, "seed": seed}
        self._functions: dict[tuple[str, ...], _Function] = {}
        starts = Program(
            graph, "interpreter", dtype="f64", outputs=outputs, precision=precision, seed=seed
        )
        self.outputs = starts.outputs
        if not self.outputs:
            raise ArgumentError("the graph has no output and no loss")
        self.inputs, self._params = (
            tuple(
                name
                for name in names
                if any(graph[y].depends_on(graph[name]) for y in self.outputs)
            )
            for names in (graph.inputs, graph.params)
        )
        # A dictionary of PyTorch's would refuse names such as `values`, and this module `float`.
        for name in self._params:
            self._parameters[name] = self._parameter(graph, name, starts)

    @staticmethod
    def _parameter(graph: Graph, name: str, starts: Program) -> torch.nn.Parameter:
        if name in graph._torch_parameters:
            return graph._torch_parameters[name]
        like = next(iter(graph._torch_parameters.values()), torch.empty(0))
        trained = not _c.quick.jf_is_frozen(graph._handle, graph[name]._c)
        return torch.nn.Parameter(torch.from_numpy(starts[name]).to(like), trained)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_functions": {}}

    def extra_repr(self) -> str:
        return f"({', '.join(self.inputs)}) -> ({', '.join(self.outputs)})"

    def _function(self, given: tuple[str, ...]) -> _Function:
        for name in given:
            if name not in self.inputs:
                raise ArgumentError(
                    f"the module takes {', '.join(self.inputs) or 'nothing'}, not {name}"
                )
        graph = self._graph.copy()
        values = [graph[name] for name in self.outputs]
        function = _Function(graph, (*given, *self._params), values, self._options)
        return self._functions.setdefault(given, function)

    @_not_compiled
    def forward(self, /, *inputs: Any, **named: Any) -> Any:
        if len(inputs) > len(self.inputs) or not named.keys().isdisjoint(
            self.inputs[: len(inputs)]
        ):
            raise ArgumentError(f"the module takes each of these once: {', '.join(self.inputs)}")
        given = (*self.inputs[: len(inputs)], *named)
        function = self._functions.get(given) or self._function(given)
        params = [self._parameters[name] for name in self._params]
        tensors = [*inputs, *named.values(), *params]
        like = params[0] if params else next(filter(_is_real_tensor, tensors), None)
        if like is None:
            raise UnboundError("a module without parameters needs a tensor of reals as an input")
        device = like.device
        for place, tensor in enumerate(tensors):
            dtype = like.dtype
            if function.are_integer[place]:
                dtype = torch.int64
                if torch.as_tensor(tensor).is_floating_point():
                    raise ArgumentError(f"{given[place]} takes integers")
            if (
                not isinstance(tensor, torch.Tensor)
                or tensor.dtype != dtype
                or tensor.device != device
            ):
                tensors[place] = torch.as_tensor(tensor, dtype=dtype, device=device)
        results = _apply(function, tensors)
        return results[0] if len(results) == 1 else results


def _is_real_tensor(tensor: Any) -> bool:
    return isinstance(tensor, torch.Tensor) and bool(tensor.is_floating_point())
