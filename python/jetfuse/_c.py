"""The C libraries, as ctypes sees them. A test holds all of this against the headers."""

import ctypes
import itertools
from collections.abc import Callable, Iterator
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_uint64
from ctypes import c_void_p as pointer
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).absolute().parent / "lib"

MAX_RANK = 8
OPEN = -(2**63)

# Enums, as the words for their values.
DTYPES = ("", "f32", "f64", "f16", "i64")
PRECISIONS = ("", "exact", "tf32", "f16")
ROLES = ("inputs", "params", "draws", "outputs", "terms", "sizes", "metrics")
ITEM_KINDS = ("none", "number", "value", "list", "text", "size")
DUMP_STAGES = (
    "ir",
    "plan",
    "dot",
    "cuda",
    "ptx",
    "c",
    "partition",
    "tile",
    "schedule",
    "layout",
    "module",
)
COUNTERS = (
    *("compiles", "cache_hits", "launches", "allocations", "waits", "submissions"),
    *("bytes_held", "compiled_ahead", "bytes_summed"),
)
EXPORT_TARGETS = ("c", "cuda")
STOPS = ("running", "steps", "target", "converged", "stalled", "callback", "not_finite")


class Value(ctypes.Structure):
    _fields_ = (("graph", c_uint32), ("node", c_uint32))


class Item(ctypes.Structure):
    pass


Item._fields_ = (
    ("kind", c_int),
    ("count", c_int),
    ("keyword", c_char_p),
    ("number", c_double),
    ("value", Value),
    ("text", c_char_p),
    ("elements", ctypes.POINTER(Item)),
)


class DeviceOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("threads", c_int),
        ("cache_dir", c_char_p),
        ("log", pointer),
        ("log_user", ctypes.py_object),
        ("cache_bytes", c_int64),
        ("kernels", c_char_p),
        ("ranks", pointer),
    )


class Options(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("dtype", c_int),
        ("precision", c_int),
        ("outputs", c_char_p),
        ("seed", c_uint64),
        ("unfused", c_bool),
        ("schedule", c_char_p),
        ("tune", c_bool),
        ("tune_count", c_int),
    )


class TrainerOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("sync_interval", c_int64),
        ("callback", pointer),
        ("user", pointer),
        ("no_history", c_bool),
    )


class ExportOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("name", c_char_p),
        ("target", c_int),
        ("fortran", c_bool),
        ("outputs", c_char_p),
        ("arguments", c_char_p),
    )


class Stage(ctypes.Structure):
    """Only its start, to read: the library makes every stage."""

    _fields_ = (("struct_size", c_size_t), ("optimizer", c_int), ("steps", c_int64))


class Progress(ctypes.Structure):
    _fields_ = (
        ("step", c_int64),
        ("stage_index", c_int),
        ("stage", ctypes.POINTER(Stage)),
        ("stage_step", c_int64),
        ("stop", c_int),
        ("loss", c_double),
        ("rate", c_double),
        ("term_count", c_int),
        ("term_names", ctypes.POINTER(c_char_p)),
        ("terms", ctypes.POINTER(c_double)),
        ("metric_count", c_int),
        ("metric_names", ctypes.POINTER(c_char_p)),
        ("metrics", ctypes.POINTER(c_double)),
        ("best_step", c_int64),
        ("best", c_double),
        ("window", c_int),
        ("window_count", c_int),
    )


class History(ctypes.Structure):
    _fields_ = (
        ("row_count", c_int64),
        ("column_count", c_int),
        ("columns", ctypes.POINTER(c_char_p)),
        ("numbers", ctypes.POINTER(c_double)),
    )


# By function: the type of its result, then those of its parameters.
Signatures = dict[str, tuple[Any, ...]]
status, text = c_int, c_char_p

# These keep the GIL, so that threads cannot build one graph at once.
QUICK: Signatures = {
    "jf_version": (text,),
    "jf_last_error": (text,),
    "jf_free": (None, pointer),
    "jf_builtin_name": (text, c_int),
    "jf_builtin_doc": (text, c_int),
    "jf_builtin_parameter": (text, c_int, c_int),
    "jf_builtin_operator": (text, c_int),
    "jf_builtin_is_network": (c_bool, c_int),
    "jf_optimizer_name": (text, c_int),
    "jf_optimizer_setting": (text, c_int, c_int),
    "jf_setting_word": (text, text, c_int),
    "jf_call": (status, pointer, text, c_int, pointer, pointer),
    "jf_call_network": (status, pointer, text, c_int, pointer, text, Value, pointer),
    "jf_graph_create": (pointer,),
    "jf_graph_copy": (status, pointer, pointer),
    "jf_graph_read": (status, pointer, text),
    "jf_graph_parse": (status, pointer, text, c_size_t, text),
    "jf_graph_print": (status, pointer, pointer),
    "jf_graph_destroy": (None, pointer),
    "jf_graph_status": (status, pointer),
    "jf_graph_clear_error": (None, pointer),
    "jf_graph_set_origin": (None, pointer, text),
    "jf_graph_name": (text, pointer, c_int, c_int),
    "jf_default_size": (None, pointer, text, c_int64),
    "jf_const": (Value, pointer, c_double),
    "jf_const_array": (Value, pointer, c_int, pointer, pointer),
    "jf_input": (Value, pointer, text, text),
    "jf_input_or": (Value, pointer, text, text, Value),
    "jf_input_int": (Value, pointer, text, text, Value),
    "jf_const_int": (Value, pointer, c_int64),
    "jf_is_int": (c_bool, pointer, Value),
    "jf_param": (Value, pointer, text, text, Value),
    "jf_draw": (Value, pointer, text, text, Value, c_int64),
    "jf_batch": (Value, pointer, text, Value, text, c_int64),
    "jf_step": (Value, pointer),
    "jf_slice": (Value, pointer, Value, c_int, c_int64, c_int64, c_int64),
    "jf_index": (Value, pointer, Value, c_int, c_int64),
    "jf_freeze": (None, pointer, Value),
    "jf_resample": (None, pointer, Value, Value),
    "jf_minimize": (None, pointer, Value),
    "jf_term": (None, pointer, text, Value, Value),
    "jf_metric": (None, pointer, text, Value, c_int64),
    "jf_window": (Value, pointer),
    "jf_add_stage": (None, pointer, pointer),
    "jf_name": (Value, pointer, text, Value),
    "jf_output": (None, pointer, text, Value),
    "jf_find": (Value, pointer, text),
    "jf_loss": (Value, pointer),
    "jf_rank": (c_int, pointer, Value),
    "jf_length": (c_int64, pointer, Value, c_int),
    "jf_size": (text, pointer, Value, c_int),
    "jf_is_number": (c_bool, pointer, Value, pointer),
    "jf_is_frozen": (c_bool, pointer, Value),
    "jf_depends": (status, pointer, Value, Value, pointer),
    "jf_device_name": (text, pointer),
    "jf_device_transport": (text, pointer),
    "jf_device_stream": (pointer, pointer),
    "jf_device_set_stream": (status, pointer, pointer),
    "jf_device_counter": (c_int64, pointer, c_int),
    "jf_buffer_wrap": (status, pointer, pointer, c_int, c_int, pointer, pointer),
    "jf_buffer_destroy": (None, pointer),
    "jf_buffer_dtype": (c_int, pointer),
    "jf_buffer_rank": (c_int, pointer),
    "jf_buffer_shape": (ctypes.POINTER(c_int64), pointer),
    "jf_buffer_is_read_only": (c_bool, pointer),
    "jf_buffer_to_dlpack_versioned": (status, pointer, pointer),
    "jf_compile": (status, pointer, pointer, pointer, pointer),
    "jf_program_bind": (status, pointer, text, pointer),
    "jf_program_set_number": (status, pointer, text, c_double),
    "jf_program_set_size": (status, pointer, text, c_int64),
    "jf_program_output_shape": (status, pointer, text, pointer, pointer),
    "jf_trainer_create": (status, pointer, pointer, pointer),
    "jf_trainer_progress": (ctypes.POINTER(Progress), pointer),
    "jf_trainer_history": (ctypes.POINTER(History), pointer),
    "jf_stop_text": (text, c_int),
}

# These may take long, and let other threads run.
SLOW: Signatures = {
    "jf_info": (status, pointer, pointer),
    "jf_ranks_open": (status, pointer, pointer),
    "jf_ranks_close": (None, pointer),
    "jf_ranks_largest": (status, pointer, pointer),
    "jf_device_open": (status, pointer, text, pointer),
    "jf_device_close": (None, pointer),
    "jf_device_wait": (status, pointer),
    "jf_buffer_create": (status, pointer, pointer, c_int, c_int, pointer),
    "jf_buffer_read": (status, pointer, c_int, pointer, c_size_t),
    "jf_program_destroy": (None, pointer),
    "jf_program_set_shaped": (status, pointer, text, c_int, pointer, c_int, pointer),
    "jf_program_run_outputs": (status, pointer, text),
    "jf_program_buffer": (status, pointer, text, pointer),
    "jf_program_dump": (status, pointer, c_int, text, pointer),
    "jf_export": (status, pointer, text, pointer),
    "jf_trainer_destroy": (None, pointer),
    "jf_trainer_check": (status, pointer, pointer),
    "jf_trainer_next_window": (status, pointer),
    "jf_trainer_dump": (status, pointer, pointer, c_int, text, pointer),
}

FILES: Signatures = {
    "jf_program_set_files": (status, pointer, pointer, pointer),
    "jf_checkpoint_save": (status, pointer, text),
    "jf_checkpoint_load": (status, pointer, text),
}

BRIDGE: Signatures = {
    "bridge_stage": (pointer, pointer),
    "bridge_bind": (status, pointer, pointer, text, ctypes.py_object),
    "bridge_capsule": (ctypes.py_object, ctypes.py_object, pointer, c_bool),
    "bridge_release": (None, pointer),
    "bridge_log": (None, pointer, text),
    "bridge_observe": (c_bool, pointer, pointer),
    "bridge_train": (status, pointer, pointer, pointer, ctypes.py_object),
}


def _load(name: str, signatures: Signatures, kind: type[ctypes.CDLL]) -> Any:
    library = kind(str(FOLDER / name))
    for symbol, (result, *parameters) in signatures.items():
        function = getattr(library, symbol)
        function.restype, function.argtypes = result, parameters
    return library


quick = _load("libjetfuse.so.0", QUICK, ctypes.PyDLL)
slow = _load("libjetfuse.so.0", SLOW, ctypes.CDLL)
bridge = _load("libjetfuse_python.so", BRIDGE, ctypes.PyDLL)
files = _load("libjetfuse_io.so.0", FILES, ctypes.CDLL)


def listed(text_at: Callable[..., bytes | None], *leading: object) -> Iterator[str]:
    """The texts of a function that takes an index last, and gives NULL past the end."""
    for index in itertools.count():
        if (found := text_at(*leading, index)) is None:
            return
        yield found.decode()


def take_text(owned: c_char_p) -> str:
    """A text that the library returned through a `char **`."""
    try:
        return (owned.value or b"").decode(errors="replace")
    finally:
        quick.jf_free(owned)


def lengths(shape: tuple[int, ...]) -> ctypes.Array[c_int64]:
    return (c_int64 * len(shape))(*shape)
