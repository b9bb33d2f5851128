"""A program's trainer, and what it reports."""

import ctypes
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _c
from ._device import Device
from ._errors import whole
from ._stages import OPTIMIZERS, Stage, stage_in
from ._values import Builder

History: TypeAlias = dict[str, NDArray[np.float64]]

RESUMABLE = tuple(map(_c.STOPS.index, ("running", "callback", "not_finite")))


@dataclasses.dataclass(frozen=True)
class Progress:
    """Where training stands, as of the latest look at the loss."""

    step: int  # in all stages
    stage_index: int
    optimizer: str
    stage_step: int
    stage_steps: int
    loss: float
    rate: float  # the learning rate, L-BFGS's step length or Levenberg-Marquardt's damping
    terms: dict[str, float]  # without their weights
    metrics: dict[str, float]  # as last measured; NaN before that
    window: int
    stop: str | None  # why the stage ended, or None while it runs


Callback: TypeAlias = Callable[[Progress], object]


class Bars:
    """A progress bar for each stage."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._stage_index = -1

    def show(self, now: Progress) -> None:
        if now.stage_index != self._stage_index:
            from tqdm.auto import tqdm  # slow to import

            self.close()
            self._stage_index = now.stage_index
            self._bar = tqdm(desc=now.optimizer, total=now.stage_steps, unit="step")
            self._bar.n = self._bar.last_print_n = self._bar.initial = now.stage_step
        numbers = (f"{name} {x:.3e}" for name, x in {"loss": now.loss, **now.metrics}.items())
        self._bar.set_postfix_str(", ".join(numbers), refresh=False)
        self._bar.update(now.stage_step - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class Trainer:
    _destroy = _c.slow.jf_trainer_destroy  # still here when the interpreter shuts down
    handle: int | None = None

    def __init__(self, device: Device, program: int | None, sync_interval: int) -> None:
        self._device = device
        self._observer = ctypes.c_void_p()  # see bridge_observe()
        self._unfinished: tuple[Sequence[Stage], int] = ((), 0)
        options = _c.TrainerOptions(
            ctypes.sizeof(_c.TrainerOptions),
            whole(sync_interval, "sync_interval"),
            ctypes.cast(_c.bridge.bridge_observe, ctypes.c_void_p),
            ctypes.addressof(self._observer),
        )
        handle = ctypes.c_void_p()
        create = _c.quick.jf_trainer_create
        device._use(create, ctypes.byref(handle), program, ctypes.byref(options))
        self.handle = handle.value

    def __del__(self) -> None:
        self._device._dispose(self._destroy, self.handle)

    def progress(self) -> Progress | None:
        now = _c.quick.jf_trainer_progress(self.handle).contents
        if not now.stage:
            return None
        stage = now.stage.contents
        return Progress(
            now.step,
            now.stage_index,
            OPTIMIZERS[stage.optimizer],
            now.stage_step,
            stage.steps,
            now.loss,
            now.rate,
            {now.term_names[i].decode(): now.terms[i] for i in range(now.term_count)},
            {now.metric_names[i].decode(): now.metrics[i] for i in range(now.metric_count)},
            now.window,
            _c.quick.jf_stop_text(now.stop).decode() if now.stop else None,
        )

    def history(self) -> History:
        table = _c.quick.jf_trainer_history(self.handle).contents
        shape = (table.row_count, table.column_count)
        rows = np.ctypeslib.as_array(table.numbers, shape) if table.row_count else np.empty(shape)
        return {table.columns[i].decode(): rows[:, i].copy() for i in range(table.column_count)}

    def train(
        self, graph: Builder, stages: Sequence[Stage], callback: Callback | None, shown: bool
    ) -> None:
        bars, stopped, ranks = Bars(), False, self._device._ranks
        shown = shown and not (ranks and ranks.index)

        def observe() -> bool:
            nonlocal stopped
            self._device._tidy()
            if (shown or callback) and (now := self.progress()):
                if shown:
                    bars.show(now)
                answer = callback(now) if callback else None
                stopped = stopped or (answer is not None and not answer)
            return not stopped

        def run(stage: int | None) -> bool:
            observer = ctypes.addressof(self._observer)
            goes_on = False
            try:
                self._device._use(_c.bridge.bridge_train, self.handle, stage, observer, observe)
                goes_on = not stopped
            finally:  # a callback or Ctrl-C on one rank keeps all from the next stage
                goes_on = not ranks.any(not goes_on) if ranks else goes_on
            return goes_on

        try:
            if stages:
                self._march(stages, [stage._read(graph) for stage in stages], run)
            else:
                run(None)
        finally:
            bars.close()

    def _march(
        self, stages: Sequence[Stage], holders: list[Builder], run: Callable[[int], bool]
    ) -> None:
        """As the library follows a graph's recipe: in each time window, and going on from where the
        same stages were stopped."""
        position = _c.quick.jf_trainer_progress(self.handle).contents  # which stays up to date
        index = self._unfinished[1] if self._unfinished[0] == stages else 0
        for holder in holders[1:]:
            self._device._use(_c.slow.jf_trainer_check, self.handle, stage_in(holder))
        goes_on = True
        while goes_on:
            if index == len(stages):
                self._device._use(_c.slow.jf_trainer_next_window, self.handle)
                index = 0
            before = (position.step, position.stage_index)
            try:
                goes_on = run(stage_in(holders[index]))
            finally:
                has_moved = (position.step, position.stage_index) != before
                index += has_moved and position.stop not in RESUMABLE
                is_done = index == len(stages) and position.window + 1 == position.window_count
                self._unfinished = ((), 0) if is_done else (stages, index)
            goes_on = goes_on and not is_done
