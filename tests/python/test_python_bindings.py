"""What the package says of the C library, against the library's headers and tables."""

import ctypes
import re
import runpy
import subprocess

import jetfuse as jf
from jetfuse import _c, _errors
from pages import ROOT

SOURCES = [*ROOT.glob("include/jetfuse/*.h"), ROOT / "python/bridge.c"]
DECLARED = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in SOURCES), flags=re.DOTALL)
SCALARS = {
    "void": None,
    "bool": ctypes.c_bool,
    "int": ctypes.c_int,
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "double": ctypes.c_double,
    "jf_value": _c.Value,
} | dict.fromkeys(re.findall(r"typedef enum (\w+)", DECLARED), ctypes.c_int)


def fits(declaration, kind):
    if "PyObject" in declaration:
        return kind is ctypes.py_object
    if re.fullmatch(r"const char \*\w*", declaration):
        return kind is ctypes.c_char_p
    if "*" in declaration or "[" in declaration:
        return kind is ctypes.c_void_p or issubclass(kind, ctypes._Pointer)
    return SCALARS[declaration.split()[0]] is kind


def test_functions_have_their_declared_types():
    for name, kinds in (_c.QUICK | _c.SLOW | _c.FILES | _c.BRIDGE).items():
        result, parameters = re.search(rf"JF_API ([^(;]*?){name}\(([^)]*)\)", DECLARED).groups()
        declared = [result, *([] if parameters == "void" else parameters.split(","))]
        assert len(declared) == len(kinds), name
        for declaration, kind in zip(declared, kinds, strict=True):
            assert fits(declaration.strip(), kind), (name, declaration)


def test_structs_and_enums_have_their_declared_layout():
    claims = [f"JF_MAX_RANK == {_c.MAX_RANK}", f"JF_OPEN + 1 == {_c.OPEN + 1}"]
    for struct in ctypes.Structure.__subclasses__():
        if struct.__module__ != _c.__name__:
            continue
        name = "jf" + re.sub("[A-Z]", lambda found: "_" + found[0].lower(), struct.__name__)
        claims.append(
            f"sizeof({name}) {'==' if name == 'jf_item' else '>='} {ctypes.sizeof(struct)}"
        )
        for field, kind in struct._fields_:
            claims.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
            claims.append(f"sizeof((({name} *)0)->{field}) == {ctypes.sizeof(kind)}")
    enums = {
        "JF_": (_c.DTYPES, _c.ROLES, _c.COUNTERS),
        "JF_PRECISION_": (_c.PRECISIONS,),
        "JF_EXPORT_": (_c.EXPORT_TARGETS,),
        "JF_ITEM_": (_c.ITEM_KINDS,),
        "JF_DUMP_": (_c.DUMP_STAGES,),
        "JF_STOP_": (("", *_c.STOPS[1:]),),
    }
    for prefix, lists in enums.items():
        for words in lists:
            claims += [f"{prefix}{word.upper()} == {i}" for i, word in enumerate(words) if word]
    claims += [f"JF_ERROR_NUMERIC == {max(_errors.BY_STATUS)}"]
    source = "#include <jetfuse/jetfuse.h>\n" + "".join(
        f'_Static_assert({c}, "");\n' for c in claims
    )
    command = ["cc", "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def test_every_builtin_and_optimizer_is_a_function():
    names = [*_c.listed(_c.quick.jf_builtin_name), *_c.listed(_c.quick.jf_optimizer_name)]
    assert {"tanh", "laplacian", "mlp", "adam", "lm"} < set(names)
    assert [name for name in names if not getattr(jf, name, None)] == ["batch", "windows"]
    assert callable(jf.Graph.batch) and callable(jf.Graph.windows)
    assert len(set(names)) == len(names)


def test_the_stubs_have_every_row_of_the_tables():
    writer = runpy.run_path(str(ROOT / "python/write_stubs.py"))
    is_current = writer["STUBS"].read_text() == writer["stubs"]()
    assert is_current, (
        "a built-in, an optimiser or a setting has changed: run "
        "`cmake --build build --target python_stubs` and commit python/jetfuse/_operations.pyi"
    )
