"""STL files as programs and people write them."""

import re
from pathlib import Path

import numpy as np
import pytest

from surfaces import binary_stl, cube, text_stl, torus

CUBE = cube(-0.5, 1.25)
TEXT = text_stl(CUBE)
PROGRAM = 'draw q[20, 3] = boundary(stl("a.stl"))\noutput q'


def save(content):
    Path("a.stl").write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize(
    "content",
    [
        binary_stl(CUBE),
        binary_stl(CUBE) + b"\n\n",
        binary_stl(CUBE[:, ::-1]),
        TEXT.upper(),
        TEXT.replace("\n", "\r\n\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", " ").replace(" ", "\t"),
        TEXT.replace("part", "vertex loop é"),
        TEXT.replace("endfacet\n", "endfacet\nendsolid a\nsolid b\n", 1),
        TEXT.replace("normal 0 0 0", "normal -nan -1.#IND00 nan"),
        TEXT.replace(".", ","),
        re.sub(r"e([-+])", r"D\1", TEXT),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-8-sig"),
        TEXT.removesuffix("endsolid part\n"),
    ],
    ids=range(15),
)
def test_every_form_gives_the_same_surface(evaluate, content):
    expected = evaluate.draw(f"boundary(polyhedron({CUBE.tolist()}))", 3, rows=20)
    save(content)
    assert (evaluate(PROGRAM.replace("q", "p"))["p"] == expected).all()


@pytest.mark.parametrize("write", [text_stl, binary_stl])
def test_a_leak_is_located(evaluate, write):
    triangles = torus(8, 6)
    save(write(np.delete(triangles, 40, axis=0)))
    error = evaluate.error(PROGRAM)
    assert re.match(r"t\.jf:1:\d+: a\.stl: the surface is not closed", error)
    assert "3 edges are open" in error
    ends = re.search(r"from \((.*?)\) to \((.*?)\), which has 1 triangle ", error).groups()
    for end in ends:
        assert np.abs(triangles[40] - np.fromstring(end, sep=",")).max(axis=1).min() < 1e-5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "a.stl is empty"),
        ("x,y\n1,2\n" * 20, "no STL file"),
        (binary_stl(CUBE)[:-30], "states 12 triangles, but holds 11"),
        (binary_stl(CUBE)[:80] + b"\0\0\0\xff" + bytes(50), "but holds 1"),
        (binary_stl(np.where(CUBE > 0, np.nan, CUBE)), "triangle 1 has a coordinate"),
        (TEXT[: TEXT.index("endloop")], "cut short, in the facet at line 3"),
        (TEXT.replace("1.250000e+00", "1.2.5", 1), "a.stl:5: a vertex needs three finite numbers"),
        (TEXT.replace("  endloop", "vertex 0 0 0\nendloop", 1), "a.stl:3: a facet has 3 vertices"),
        (text_stl([*CUBE, CUBE[0]]), "has 3 triangles instead of 2"),
        (text_stl([*CUBE, *cube(0, 2)]), "passes through itself"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_cause(evaluate, content, message):
    save(content)
    assert message in evaluate.error(PROGRAM)


def test_bodies_of_one_file_may_touch_or_hold_cavities(evaluate):
    save(binary_stl([*cube(), *cube([1, 0, 0], [2, 1, 1]), *cube(0.4, 0.6)]))
    found = evaluate(
        's = stl("a.stl")\ndraw q[2000, 3] = boundary(s)\nn = outward(s, q)\n'
        "f = distance(s, [[1, 0.3, 0.5], [0.5, 0.5, 0.5]])\noutput q, n, f"
    )
    q, n = found["q"], found["n"]
    cavity = np.abs(q - 0.5).max(axis=1) < 0.11
    assert cavity.any()
    assert not (q[:, 0] == 1).any()
    assert (np.sum(n * (q - 0.5), axis=1)[cavity] < 0).all()
    assert found["f"][0] < -0.05 < 0.01 < found["f"][1]


def test_a_path_starts_from_the_folder_of_the_graph(evaluate):
    Path("parts #1").mkdir()
    Path("parts #1/it's é.stl").write_text(TEXT)
    Path("parts #1/m.jf").write_text(
        'name = "it\'s é.stl"\ndraw p[1, 3] = inside(stl(name))\noutput p'
    )
    assert "p[1, 3]" in evaluate.command("run", "parts #1/m.jf", "--device", "interpreter").stdout
    assert "cannot read a.stl" in evaluate.error(PROGRAM)
