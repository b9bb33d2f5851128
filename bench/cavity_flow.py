"""The lid-driven cavity by finite differences, to show how far a published reference is from it.

Newton's method solves for the stream function and the vorticity on two grids that crowd towards
the walls, and Richardson's extrapolation removes their second-order error.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.interpolate import RectBivariateSpline
from scipy.sparse.linalg import spsolve

Array = NDArray[np.float64]
CROWDING = 0.8


class Grid:
    """Holds the stream function and the vorticity, which start at rest."""

    def __init__(self, cells: int) -> None:
        angle = np.linspace(0, 2 * np.pi, cells + 1)
        self.x = (angle - CROWDING * np.sin(angle)) / (2 * np.pi)
        slope, bend = 1 - CROWDING * np.cos(angle), 2 * np.pi * CROWDING * np.sin(angle)
        square = (cells + 1, cells + 1)
        first = sparse.diags(1 / slope) @ sparse.diags([-0.5, 0.5], [-1, 1], square) * cells
        second = sparse.diags([1.0, -2.0, 1.0], [-1, 0, 1], square) * cells**2
        second = sparse.diags(slope**-2) @ (second - sparse.diags(bend) @ first)
        inner = sparse.diags(np.r_[0, np.ones(cells - 1), 0])
        self.by_x, self.by_y = sparse.kron(inner @ first, inner), sparse.kron(inner, inner @ first)
        self.laplacian = sparse.kron(inner @ second, inner) + sparse.kron(inner, inner @ second)
        self.inside = sparse.kron(inner, inner)
        self.walls = sparse.eye((cells + 1) ** 2) - self.inside

        # Thom's formula gives the vorticity on a wall from the stream function next to it.
        thom = sparse.coo_matrix(([2 / self.x[1] ** 2] * 2, ([0, cells], [1, cells - 1])), square)
        self.thom = sparse.kron(thom, inner) + sparse.kron(inner, thom)
        self.lid = np.outer(inner.diagonal(), np.r_[np.zeros(cells), 2 / self.x[1]]).ravel()
        self.fields: Array = np.zeros((2, *square))

    def spline(self, field: int) -> RectBivariateSpline:
        return RectBivariateSpline(self.x, self.x, self.fields[field])

    def solve(self, reynolds: float) -> None:
        for _ in range(20):
            psi, w = self.fields.reshape(2, -1)
            carry = sparse.diags(self.by_y @ psi) @ self.by_x
            carry -= sparse.diags(self.by_x @ psi) @ self.by_y
            transport = carry - self.laplacian / reynolds + self.walls
            poisson = self.laplacian + self.walls
            by_psi = sparse.diags(self.by_x @ w) @ self.by_y + self.thom
            by_psi -= sparse.diags(self.by_y @ w) @ self.by_x
            jacobian = sparse.bmat([[poisson, self.inside], [by_psi, transport]], "csc")
            misses = [poisson @ psi + self.inside @ w, transport @ w + self.thom @ psi + self.lid]
            step = spsolve(jacobian, np.concatenate(misses)).reshape(self.fields.shape)
            self.fields = self.fields - step
            if np.abs(step[0]).max() < 1e-6:
                return
        raise ArithmeticError(f"Newton's method did not converge at Re {reynolds}")

    def velocity(self, points: Array) -> Array:
        psi = self.spline(0)
        return np.array([psi(points, points, dy=1), -psi(points, points, dx=1)])


@cache
def converged_velocity(reynolds: float, count: int, cells: int = 64) -> Array:
    """u and v as [2, x, y], on `count` even points along each side."""
    coarse, fine = Grid(cells), Grid(2 * cells)
    for gentler in np.geomspace(100, reynolds, 8):
        coarse.solve(gentler)
    fine.fields = np.array([coarse.spline(field)(fine.x, fine.x) for field in range(2)])
    fine.solve(reynolds)
    points = np.linspace(0, 1, count)
    velocity = (4 * fine.velocity(points) - coarse.velocity(points)) / 3
    velocity[:, [0, -1]] = velocity[:, :, [0, -1]] = 0
    velocity[0, 1:-1, -1] = 1
    return velocity
