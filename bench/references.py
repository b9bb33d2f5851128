"""What each example is given, and what its outputs are scored against.

`data` is a folder with the published solutions in raissi/, pinnacle/ and jaxpi2/.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

from cavity_flow import converged_velocity

Array = NDArray[np.float64]
Arrays = Mapping[str, Array]


def relative_error(found: Arrays, expected: Arrays) -> float:
    """In the L2 norm, over all expected arrays together."""
    misses = sum(np.sum((found[name] - array) ** 2) for name, array in expected.items())
    return float(np.sqrt(misses / sum(np.sum(array**2) for array in expected.values())))


@dataclass
class Case:
    given: Arrays
    expected: Arrays
    other_scores: Mapping[str, Callable[[Arrays], float]] = field(default_factory=dict)


def grid(first: Array, second: Array) -> list[Array]:
    return [axis.reshape(-1, 1) for axis in np.meshgrid(first, second, indexing="ij")]


def read_mat(path: Path) -> Arrays:
    with path.open("rb") as file:  # so that a missing file is a FileNotFoundError
        return dict(loadmat(file))


def raissi(name: str, times: str, solution: str, data: Path, _seed: int) -> Case:
    reference = read_mat(data / "raissi" / name)
    x, t = grid(reference["x"], reference[times])
    return Case({"x_eval": x, "t_eval": t}, {"u_eval": reference[solution].reshape(-1, 1)})


def jaxpi(name: str, data: Path, _seed: int) -> Case:
    reference = read_mat(data / "jaxpi2" / name)
    t, x = grid(reference["t"], reference["x"])
    return Case({"x_eval": x, "t_eval": t}, {"u_eval": reference["usol"].reshape(-1, 1)})


def pinnacle(name: str, fields: str, data: Path, _seed: int) -> Case:
    table = np.loadtxt(data / "pinnacle" / name, comments="%", encoding="utf-8")
    x, y, *columns = np.hsplit(table, table.shape[1])
    expected = {f"{letter}_eval": columns[i] for i, letter in enumerate(fields)}
    return Case({"x_eval": x, "y_eval": y}, expected)


burgers = partial(raissi, "burgers_shock.mat", "t", "usol")
allen_cahn = partial(raissi, "AC.mat", "tt", "uu")


def burgers_inverse(data: Path, seed: int) -> Case:
    """2000 grid points, with normal noise of 1% of the solution's standard deviation."""
    whole, random = burgers(data, seed), np.random.default_rng(seed)
    u = whole.expected["u_eval"]
    rows = random.choice(len(u), 2000, replace=False)
    samples = {
        "x_data": whole.given["x_eval"][rows],
        "t_data": whole.given["t_eval"][rows],
        "u_data": u[rows] + 0.01 * u.std() * random.standard_normal((len(rows), 1)),
    }
    return Case(samples, {"nu": np.array(0.01 / np.pi)})


def helmholtz_2d(_data: Path, _seed: int) -> Case:
    x, y = grid(np.linspace(-1, 1, 201), np.linspace(-1, 1, 201))
    return Case({"x_eval": x, "y_eval": y}, {"u_eval": np.sin(np.pi * x) * np.sin(4 * np.pi * y)})


def fast_cavity(reynolds: int, data: Path, _seed: int) -> Case:
    reference = read_mat(data / f"jaxpi2/ldc_Re{reynolds}.mat")
    x, y = grid(reference["x"], reference["y"])
    published = {f"{letter}_eval": reference[letter].reshape(-1, 1) for letter in "uv"}

    def converged() -> Arrays:
        velocity = converged_velocity(reynolds, reference["x"].size).reshape(2, -1, 1)
        return dict(zip(published, velocity, strict=True))

    return Case(
        {"x_eval": x, "y_eval": y, "nu": np.array(1 / reynolds)},
        published,
        {
            "against converged differences": lambda found: relative_error(found, converged()),
            "which score": lambda _found: relative_error(converged(), published),
        },
    )


def heat_ball(_data: Path, _seed: int) -> Case:
    random = np.random.default_rng(0)
    directions, radii, t = random.standard_normal((20000, 5)), *random.random((2, 20000, 1))
    x = directions / np.linalg.norm(directions, axis=1, keepdims=True) * radii ** (1 / 5)
    u = np.exp(np.sum(x**2, axis=1, keepdims=True) / 2 + t)
    return Case({"points_eval": np.hstack([x, t])}, {"u_eval": u})


def poisson_100d(_data: Path, _seed: int) -> Case:
    x = np.random.default_rng(0).random((10000, 100))
    u = np.sin(np.pi * x / 2).sum(axis=1, keepdims=True)

    def of_what_varies(found: Arrays) -> float:
        return relative_error({"u": found["u_eval"] - u.mean()}, {"u": u - u.mean()})

    return Case({"points_eval": x}, {"u_eval": u}, {"less the mean": of_what_varies})


# After a colon comes a variant of the same file.
CASES: dict[str, Callable[[Path, int], Case]] = {
    "burgers": burgers,
    "kdv": partial(jaxpi, "kdv.mat"),
    "kuramoto_sivashinsky": partial(jaxpi, "ks_chaotic.mat"),
    "fast_cavity:3200": partial(fast_cavity, 3200),
    "fast_cavity:5000": partial(fast_cavity, 5000),
    "poisson_holes": partial(pinnacle, "poisson1_cg_data.dat", "u"),
    "poisson_boltzmann": partial(pinnacle, "poisson_boltzmann2d.dat", "u"),
    "backward_step": partial(pinnacle, "ns_0_obstacle.dat", "uv"),
    "heat_ball": heat_ball,
    "poisson_100d": poisson_100d,
    "allen_cahn": allen_cahn,
    "allen_cahn_wide": allen_cahn,
    "helmholtz_2d": helmholtz_2d,
    "cavity": partial(pinnacle, "lid_driven_a4.dat", "uv"),
    "burgers_inverse": burgers_inverse,
}
