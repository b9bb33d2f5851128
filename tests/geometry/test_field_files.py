"""VTK files, read back with meshio, and the pictures of fields."""

import struct
from pathlib import Path

import meshio
import numpy as np
import pytest

PLATE = """
plate = box([0, 0], [2, 1]) - ball([1, 0.5], 0.25)
draw p[50, 2] = inside(plate)
draw q[20, 2] = boundary(plate)
input at[M, 2] = grid(plate, 41)
u = at[:, 0:1] * at[:, 1:2]
w = 1 / at
exact = u + 0.01
total = sum(u)
output u, w, exact, total
"""


def panels(path):
    width, height = struct.unpack(">II", Path(path).read_bytes()[16:24])
    return width // 580 * (height // 450)


@pytest.fixture(params=["a.vtu", "a.VTK"])
def written(request, evaluate):
    def write(text, *flags):
        write.notes = evaluate.run(text, "-o", request.param, *flags).stderr
        return meshio.read(request.param, request.param[-3:].lower())

    return write


def test_a_grid_with_a_hole_becomes_cells(written):
    mesh = written(PLATE, "--reference", "u=exact")
    x, y, z = mesh.points.T
    assert (x.min(), x.max(), y.min(), y.max(), z.any()) == (0, 2, 0, 1, False)
    assert np.hypot(x - 1, y - 0.5).min() == pytest.approx(0.25)
    assert (mesh.point_data["u"].ravel() == x * y).all()
    with np.errstate(divide="ignore"):
        assert (mesh.point_data["w"] == np.stack([1 / x, 1 / y, z], axis=1)).all()
    assert np.allclose(mesh.point_data["u.difference"], -0.01)

    corners = mesh.points[mesh.cells_dict["quad"]]
    areas = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])[:, 2] / 2
    assert np.allclose(areas, 0.05**2)
    assert 2 - np.pi * 0.3**2 < areas.sum() < 2 - np.pi * 0.25**2


def test_cells_do_not_bridge_two_bodies(written):
    mesh = written(
        "input at[M, 3] = grid(box(0, [1, 1, 1]) | box([2, 0, 0], [3, 1, 1]), 31)\n"
        "u = 2 * at\noutput u"
    )
    corners = mesh.points[mesh.cells_dict["hexahedron"]]
    order = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]
    assert len(corners) == 2000
    assert np.allclose(corners - corners[:, :1], 0.1 * np.array(order))


def test_a_draw_gives_vertices_and_other_points_are_left_out(written):
    mesh = written(
        "s = ball([0, 0, 0], 1) * interval(5, 6)\ndraw q[30, 4] = boundary(s)\n"
        "draw p[30, 4] = inside(s)\nt = q[:, 3]\nf = distance(s, p)\noutput t, f"
    )
    assert mesh.cells_dict["vertex"].ravel().tolist() == list(range(30))
    assert np.allclose(np.linalg.norm(mesh.points, axis=1), 1)
    assert sorted(mesh.point_data) == ["point", "t"]
    assert (mesh.point_data["point"][:, 3] == mesh.point_data["t"].ravel()).all()
    assert "f lies on other points" in written.notes


def test_without_points_there_is_no_file(evaluate):
    done = evaluate.run("u = [1, 2, 3]\noutput u", "-o", "a.vtu", status=1)
    assert "no output is computed from points" in done.stderr
    assert not Path("a.vtu").exists()


def test_a_default_gives_its_size_only_if_no_data_does(evaluate):
    assert len(evaluate(PLATE)["u"]) > 700
    assert evaluate(PLATE, at=[[2, 3]])["u"].tolist() == [[6]]


def test_a_reference_is_measured_and_drawn(evaluate):
    np.save("known.npy", 2 * evaluate(PLATE)["u"].ravel())
    flags = ("--output", "u", "--plot", "a.png", "--plot-draws", "b.png", "-o", "a.npz")
    done = evaluate.run(PLATE, "--reference", "u=known.npy", *flags)
    assert "u differs from its reference by 5.00e-01" in done.stderr
    assert (panels("a.png"), panels("b.png")) == (3, 1)
    assert list(np.load("a.npz")) == ["u"]


def test_a_bad_reference_costs_no_result(evaluate):
    np.save("known.npy", np.ones(5))
    for flags, message in [
        (("--reference", "v=known.npy"), "v is no output"),
        (("--reference", "u=known.npy", "-o", "known.npy"), "would replace the reference"),
        (("--reference", "u=known.npy", "-o", "a.npz"), "their shapes differ"),
    ]:
        assert message in evaluate.run(PLATE, *flags, status=1).stderr
    assert "u" in np.load("a.npz")
