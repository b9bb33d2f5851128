"""Writes jetfuse/_operations.pyi, the types of the functions that come from the library's tables.

cmake --build build --target python_stubs
"""

from inspect import Parameter
from pathlib import Path

from jetfuse import _c, _tables

STUBS = Path(__file__).with_name("jetfuse") / "_operations.pyi"
HEAD = """# Made by write_stubs.py from the library's tables. Do not edit.
from typing import Any, Literal

from ._networks import BuiltinNetwork
from ._stages import Setting, Stage
from ._values import Argument, Value
"""

RESULTS = {"function": "Value", "network": "BuiltinNetwork", "optimizer": "Stage"}
LIST_RESULTS = {"columns": "list[Value]", "range": "list[Any]", "repeat": "Any", "len": "Any"}


def type_of(row: _tables.Row, parameter: Parameter) -> str:
    if row.kind == "optimizer":
        words = [
            f'"{word}"' for word in _c.listed(_c.quick.jf_setting_word, parameter.name.encode())
        ]
        return f"Literal[{', '.join(words)}] | None" if words else "Setting | None"
    if parameter.kind is Parameter.KEYWORD_ONLY:
        return "str | None"
    return "bool" if isinstance(parameter.default, bool) else "Argument"


def stub(row: _tables.Row) -> str:
    parts: list[str] = []
    for parameter in row.parameters:
        if parameter.kind is Parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        star = "*" if parameter.kind is Parameter.VAR_POSITIONAL else ""
        default = "" if parameter.default is Parameter.empty else f" = {parameter.default!r}"
        parts.append(f"{star}{parameter.name}: {type_of(row, parameter)}{default}")
    result = LIST_RESULTS.get(row.name, RESULTS[row.kind])
    listed = ", ".join(parts)
    if len(row.name) + len(listed) + len(result) > 88:
        listed = "".join(f"\n    {part}," for part in parts) + "\n"
    return f'def {row.name}({listed}) -> {result}:\n    """{row.doc}"""\n'


def stubs() -> str:
    """In the order of the alphabet, so that new rows seldom meet in a merge."""
    return "\n".join([HEAD, *map(stub, sorted(_tables.rows(), key=lambda row: row.name))])


if __name__ == "__main__":
    STUBS.write_text(stubs())
