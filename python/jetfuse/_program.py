"""Programs: a graph on a device, with its data and parameters."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from . import _c
from ._device import NUMPY_TYPES, Array, Device, dtype_word
from ._errors import (
    ArgumentError,
    Path,
    UnboundError,
    check,
    choice,
    encode,
    whole,
)
from ._frameworks import NUMPY, Framework, framework_of
from ._graph import Graph
from ._stages import Stage, stage_in
from ._training import Callback, History, Progress, Trainer

_bind, _run = _c.bridge.bridge_bind, _c.slow.jf_program_run_outputs


class Variable:
    """An input or a parameter."""

    def __init__(
        self, name: str, declared: tuple[int | str, ...], is_input: bool, dtype: str
    ) -> None:
        self.name, self.is_input, self.dtype = name.encode(), is_input, dtype
        self.declared = [size if isinstance(size, int) else None for size in declared]
        self.shape: tuple[int, ...] | None = None  # of the array that it was last given
        self.lender: Framework | None = None
        self.was_passed = False  # to a run, rather than set

    @property
    def holds_points(self) -> bool:
        return self.is_input and self.was_passed and None in self.declared

    def fit(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """N numbers may stand for [N, 1], and one number for [1]."""
        missing = self.declared[len(shape) :]
        return (*shape, *(1 for _ in missing)) if all(size == 1 for size in missing) else shape


class Result(NamedTuple):
    name: str
    encoded: bytes
    allocate: Callable[[], Any]


class Plan(NamedTuple):
    """What a run computes while no shape changes."""

    names: bytes
    results: list[Result]
    in_place: bool  # the kernels write the results themselves, so that none is copied
    lend: Callable[[Any], Any]


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(names.replace(",", " ").split() if isinstance(names, str) else names)


class Program:
    """A graph compiled for a device. It keeps its own copy of the graph.

    `dtype` is "f32" or "f64", and `precision` "exact", "tf32" or "f16". `outputs` are the named
    values that it can compute; by default the graph's outputs. `seed` is for parameters and draws.
    Training looks at the loss every `sync_interval` steps, which changes no result. `tune` times
    the most promising schedules on a GPU, and uses the fastest.
    """

    _destroy = _c.slow.jf_program_destroy  # still here when the interpreter shuts down
    _handle: int | None = None

    def __init__(
        self,
        graph: Graph,
        device: Device | str = "auto",
        *,
        dtype: Any = "f32",
        precision: str = "exact",
        outputs: str | Iterable[str] | None = None,
        seed: int = 0,
        sync_interval: int = 10,
        unfused: bool = False,
        tune: bool = False,
    ) -> None:
        self.dtype = dtype_word(dtype)
        self.outputs = graph.outputs if outputs is None else _names(outputs)
        if whole(seed, "the seed", bits=65) < 0:
            raise ArgumentError(f"the seed is {seed}, not 0 or more")
        options = _c.Options(
            ctypes.sizeof(_c.Options),
            _c.DTYPES.index(self.dtype),
            choice(precision, _c.PRECISIONS, "the precision"),
            None if outputs is None else encode(",".join(self.outputs)),
            seed,
            unfused,
            tune=tune,
        )
        self.device = device if isinstance(device, Device) else Device(str(device))
        handle = ctypes.c_void_p()
        arguments = (self.device._handle, graph._handle, ctypes.byref(options))
        try:
            self.device._use(_c.quick.jf_compile, ctypes.byref(handle), *arguments)
        finally:  # also if a warning is raised as an error
            self._handle = handle.value

        self._graph, self._sync_interval = graph, sync_interval
        self._sizes, self._all_required = graph.sizes, outputs is not None
        self._variables = {
            name: Variable(name, graph[name].shape, is_input, self._dtype_of(name))
            for names, is_input in ((graph.inputs, True), (graph.params, False))
            for name in names
        }
        self._plans: dict[tuple[str, ...], Plan] = {}
        self._home = NUMPY  # the library that results are made for
        self._holds_results = False

    def __del__(self) -> None:
        if self._handle:
            if any(map(_lent_unordered, vars(self).get("_variables", {}).values())):
                self.device._dispose(_c.slow.jf_device_wait, self.device._handle)
            self.device._dispose(self._destroy, self._handle)

    def _dtype_of(self, name: str) -> str:
        return "i64" if name in self._graph and self._graph[name].is_integer else self.dtype

    def _use(self, function: Any, *arguments: object) -> None:
        self.device._use(function, self._handle, *arguments)

    # ---- Data in ----

    def _lend(self, variable: Variable, array: Any, framework: Framework) -> bool:
        """Binds the array's own memory, if it is of the right type and layout."""
        try:
            capsule = framework.lend(array, self.device)
        except (BufferError, TypeError, RuntimeError):
            return False
        if _bind(self._handle, self.device._handle, variable.name, capsule):
            return False
        variable.lender = framework
        return True

    def _copy(self, variable: Variable, array: NDArray[Any]) -> None:
        if not np.can_cast(array.dtype, np.longdouble):
            raise ArgumentError(f"{variable.name.decode()} takes real numbers, not {array.dtype}")
        word = "f32" if array.dtype == np.float32 else "f64"
        if variable.dtype == "i64" and np.can_cast(array.dtype, np.int64):
            word = "i64"
        dense, shape = np.asarray(array, NUMPY_TYPES[word], "C"), variable.fit(array.shape)
        given = (_c.DTYPES.index(word), dense.ctypes.data, len(shape), _c.lengths(shape))
        check(_c.slow.jf_program_set_shaped(self._handle, variable.name, *given))
        variable.lender = None

    def _convert(self, variable: Variable, array: Any, framework: Framework | None) -> None:
        if framework is None and isinstance(array, float) and not variable.declared:
            check(_c.quick.jf_program_set_number(self._handle, variable.name, array))
            variable.lender = None
            return
        if framework and variable.is_input and framework.place == self.device._place:
            conformed = framework.conform(array, variable.fit(tuple(array.shape)), variable.dtype)
            if self._lend(variable, conformed, framework):
                return
        self._copy(variable, (framework or NUMPY).to_host(array))

    def _give(self, data: Mapping[str, Any], to_run: bool) -> bool:
        """Returns whether the device now follows the stream of the library that gets results."""
        home, framework, device = None, None, self.device
        for name, array in data.items():
            variable = self._variables.get(name)
            if variable is None:
                self._give_size(name, array)
                continue
            framework = framework_of(array)
            if device._is_gpu:
                self._order(variable, framework)
            if not (
                framework
                and variable.is_input
                and framework.place == device._place
                and self._lend(variable, array, framework)
            ):
                self._convert(variable, array, framework)
            variable.was_passed = to_run
            shape = array.shape if framework else () if type(array) is float else np.shape(array)
            if shape != variable.shape:
                variable.shape = shape
                self._plans.clear()
            if framework and variable.is_input and (home is None or home is NUMPY):
                home = framework
        if home and home is not self._home:
            self._home = home
            self._plans.clear()
        return home is not None and home is framework

    def _order(self, variable: Variable, framework: Framework | None) -> None:
        """Before a variable on a GPU gets an array of this framework's."""
        if _lent_unordered(variable):
            self.device.wait()
        if framework:
            framework.follow(self.device)

    def _give_size(self, name: str, size: int) -> None:
        if name not in self._sizes:
            known = ", ".join(name for name, found in self._variables.items() if found.is_input)
            raise ArgumentError(
                f"the program has no input, param or size named {name}; "
                f"its inputs are: {known or 'none'}"
            )
        check(_c.quick.jf_program_set_size(self._handle, name.encode(), whole(size, name)))
        self._plans.clear()

    def set(self, data: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        """Gives inputs, parameters and named sizes values, which last until they are given others.

        An input uses the array's own memory if that is on the device, dense and of the program's
        type, and a copy otherwise. A parameter is always copied: see bind().
        """
        try:
            with self.device._lock:
                self._give({**(data or {}), **more}, to_run=False)
        finally:
            self.device._tidy()

    def __setitem__(self, name: str, array: Any) -> None:
        self.set({name: array})

    def bind(self, name: str, array: Any) -> None:
        """Uses the array's own memory for an input or a parameter, or fails. Training then changes
        the array in place."""
        variable, framework = self._variables.get(name), framework_of(array)
        if variable is None or framework is None:
            cause = "the array offers no DLPack" if variable else "it is no input or param"
            raise ArgumentError(f"cannot bind {name}: {cause}")
        with self.device._lock:
            self._order(variable, framework)
            self._use(_bind, self.device._handle, variable.name, framework.lend(array, self.device))
            variable.lender, variable.shape, self._home = framework, array.shape, framework
            self._plans.clear()

    def load(self, *paths: Path) -> None:
        """Sets the inputs and parameters that files have arrays for: .npz, .mat, tables, or a
        checkpoint. A later file overrides an earlier one."""
        listed = (ctypes.c_char_p * (len(paths) + 1))(*map(encode, paths))
        with self.device._lock:
            self._forget_shapes()
            self._use(_c.files.jf_program_set_files, listed, None)

    def _forget_shapes(self) -> None:
        """Before the library sets variables by itself."""
        self.device.wait()
        self._plans.clear()
        for variable in self._variables.values():
            variable.shape = None

    # ---- Data out ----

    def view(self, name: str) -> Array:
        """The memory of a parameter or an input, with no copy. Training changes it in place."""
        if name not in self._variables:
            raise ArgumentError(f"the program has no input or param named {name}")
        return self._buffer(name.encode())

    def _buffer(self, name: bytes) -> Array:
        buffer = ctypes.c_void_p()
        with self.device._lock:
            self._use(_c.slow.jf_program_buffer, name, ctypes.byref(buffer))
            return Array(self.device, buffer)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A parameter or an input, or an output computed now, as a new NumPy array."""
        if name in self._variables:
            return np.asarray(self.view(name))
        return np.asarray(self._home.to_host(self.run(name)))

    @property
    def params(self) -> dict[str, NDArray[Any]]:
        """Copies of all the parameters, which set() takes back."""
        return {name: self[name] for name, found in self._variables.items() if not found.is_input}

    # ---- Running ----

    def _output_shape(self, name: str) -> tuple[int, ...]:
        rank, shape, encoded = ctypes.c_int(), (ctypes.c_int64 * _c.MAX_RANK)(), encode(name)
        check(_c.quick.jf_program_output_shape(self._handle, encoded, ctypes.byref(rank), shape))
        return tuple(shape[: rank.value])

    def _plan(self, names: tuple[str, ...]) -> Plan:
        """With no names: the outputs that have their inputs."""
        results, lacking = [], []
        for name in dict.fromkeys(names or self.outputs):
            try:
                shape = self._output_shape(name)
                allocate = self._home.allocator(shape, self._dtype_of(name), self.device)
                results.append(Result(name, name.encode(), allocate))
            except UnboundError as error:
                lacking.append(error)
        if lacking and (names or self._all_required or not results):
            raise lacking[0]
        if not results:
            check(_run(self._handle, None))  # which says that there is no output
        listed = b",".join(result.encoded for result in results)
        has_variables = any(result.name in self._variables for result in results)
        in_place = self._home.place == self.device._place and not has_variables
        self._plans[names] = Plan(listed, results, in_place, self._home.result_lender(self.device))
        return self._plans[names]

    def _compute(self, names: tuple[str, ...], data: Mapping[str, Any]) -> dict[str, Any]:
        device, handle = self.device, self._handle
        try:
            with device._lock:
                follows = self._give(data, to_run=True)
                plan, home = self._plans.get(names) or self._plan(names), self._home
                if not plan.in_place:
                    return self._compute_and_copy(plan)
                if not follows:
                    home.follow(device)
                self._holds_results = True
                arrays = {}
                for name, encoded, allocate in plan.results:
                    arrays[name] = array = allocate()
                    if status := _bind(handle, device._handle, encoded, plan.lend(array)):
                        check(status)
                if status := _run(handle, plan.names):
                    check(status)
                return home.finish(arrays)
        finally:
            device._tidy()

    def _release_results(self) -> None:
        """The caller has them, so no later run may write them."""
        for name in self.outputs if self._holds_results else ():
            if name not in self._variables:
                check(_c.quick.jf_program_bind(self._handle, name.encode(), None))
        self._holds_results = False

    def _compute_and_copy(self, plan: Plan) -> dict[str, Any]:
        self._release_results()
        check(_run(self._handle, plan.names))
        return {
            result.name: self._home.from_host(np.asarray(self._buffer(result.encoded)))
            for result in plan.results
        }

    def __call__(self, /, **data: Any) -> dict[str, Any]:
        """Sets the data, and computes every output that has its inputs."""
        return self._compute((), data)

    @overload
    def run(self, /, **data: Any) -> dict[str, Any]: ...
    @overload
    def run(self, output: str, /, **data: Any) -> Any: ...
    @overload
    def run(self, first: str, second: str, /, *more: str, **data: Any) -> tuple[Any, ...]: ...
    def run(self, /, *outputs: str, **data: Any) -> Any:
        """Sets the data, and computes one output, a tuple of several, or a dict of all.

        Results are new arrays, of the library that the latest inputs came from.
        """
        results = self._compute(outputs, data)
        if len(outputs) == 1:
            return results[outputs[0]]
        return tuple(results[name] for name in outputs) if outputs else results

    # ---- Training ----

    @functools.cached_property
    def _trainer(self) -> Trainer:
        return Trainer(self.device, self._handle, self._sync_interval)

    def train(
        self, *stages: Stage, callback: Callback | None = None, progress: bool = True
    ) -> History:
        """Runs the stages, or what is left of the graph's recipe, and returns the history.

        The callback gets a Progress at each look at the loss, may use the program, and stops
        training by returning False. That, an exception and Ctrl-C all stop it between two steps,
        and the same call then goes on from there.
        """
        with self.device._lock:
            self._home.follow(self.device)
            self._trainer.train(self._graph, stages, callback, progress)
            self._plans.clear()
            return self._trainer.history()

    @property
    def history(self) -> History:
        """The columns "step", "stage", "loss" and "rate", then the terms: a row for each step."""
        with self.device._lock:
            return self._trainer.history()

    @property
    def progress(self) -> Progress | None:
        """Where training stands; None before it has begun."""
        with self.device._lock:
            return self._trainer.progress()

    def save_checkpoint(self, path: Path) -> None:
        """Writes the parameters and all that training needs to go on, as a .npz file."""
        self.device._use(_c.files.jf_checkpoint_save, self._trainer.handle, encode(path))

    def load_checkpoint(self, path: Path) -> None:
        """Training then goes on as if it had never stopped. load() takes only the parameters."""
        with self.device._lock:
            self._forget_shapes()
            self.device._use(_c.files.jf_checkpoint_load, self._trainer.handle, encode(path))

    def export(
        self,
        folder: Path,
        *,
        name: str = "field",
        target: str = "c",
        fortran: bool = False,
        outputs: str | Iterable[str] | None = None,
        arguments: str | Iterable[str] = (),
    ) -> None:
        """Writes the outputs as a C or CUDA function that needs no jetfuse, as `jetfuse export`.

        The parameters are built in, and so are the inputs that have a default or were set. Points
        that were only passed to a run stay arguments, as do the inputs in `arguments`.
        """
        points = [key for key, variable in self._variables.items() if variable.holds_points]
        options = _c.ExportOptions(
            ctypes.sizeof(_c.ExportOptions),
            encode(name),
            choice(target, _c.EXPORT_TARGETS, "the target"),
            fortran,
            None if outputs is None else encode(",".join(_names(outputs))),
            encode(",".join([*points, *_names(arguments)])),
        )
        self._use(_c.slow.jf_export, encode(folder), ctypes.byref(options))

    # ---- Looking inside ----

    def dump(
        self, stage: str = "plan", *, arch: str | None = None, train: Stage | bool = False
    ) -> str:
        """What `jetfuse dump` prints: "ir", "plan", "cuda", "c" and so on, of a run or of a
        training step. It needs sizes, but no data."""
        text = ctypes.c_char_p()
        what = (
            choice(stage, _c.DUMP_STAGES, "the stage"),
            arch and encode(arch),
            ctypes.byref(text),
        )
        if train:
            holder = train._read(self._graph) if isinstance(train, Stage) else None
            step = holder and stage_in(holder)
            self.device._use(_c.slow.jf_trainer_dump, self._trainer.handle, step, *what)
        else:
            with self.device._lock:
                self._release_results()
                self._use(_c.slow.jf_program_dump, *what)
        return _c.take_text(text)


def _lent_unordered(variable: Variable) -> bool:
    """Whether the device must be done with the variable's memory before that is given back."""
    return variable.lender is not None and not variable.lender.shares_stream
