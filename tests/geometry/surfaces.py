"""Closed surfaces of triangles, and STL files of them."""

import itertools
import struct

import numpy as np


def cube(low=0, high=1):
    """Its triangles are wound both ways."""
    corners = np.array(list(itertools.product((0, 1), repeat=3)))
    faces = [np.flatnonzero(corners[:, axis] == side) for axis in range(3) for side in (0, 1)]
    triangles = corners[[face[list(half)] for face in faces for half in ((0, 1, 3), (0, 2, 3))]]
    return np.add(low, triangles * np.subtract(high, low)).astype(float)


def torus(around=24, across=12, thickness=0.4):
    turn, twist = np.meshgrid(
        np.linspace(0, 2 * np.pi, around + 1), np.linspace(0, 2 * np.pi, across + 1), indexing="ij"
    )
    ring = 1 + thickness * np.cos(twist)
    p = np.stack([ring * np.cos(turn), ring * np.sin(turn), thickness * np.sin(twist)], axis=-1)
    a, b, c, d = p[:-1, :-1], p[1:, :-1], p[1:, 1:], p[:-1, 1:]
    return np.concatenate([np.stack(t, axis=2).reshape(-1, 3, 3) for t in ((a, b, c), (a, c, d))])


def text_stl(triangles):
    lines = ["solid part"]
    for triangle in triangles:
        vertices = ["    vertex {:e} {:e} {:e}".format(*vertex) for vertex in triangle]
        lines += ["facet normal 0 0 0", "  outer loop", *vertices, "  endloop", "endfacet"]
    return "\n".join([*lines, "endsolid part\n"])


def binary_stl(triangles):
    """With the title that makes it look like text."""
    records = (struct.pack("<12fH", 0, 0, 0, *triangle.ravel(), 0) for triangle in triangles)
    return b"solid part".ljust(80) + struct.pack("<I", len(triangles)) + b"".join(records)


def tilted_cone(sides=150):
    """Two fans of needles, and a function that says which points it holds."""
    turn = np.linspace(0, 2 * np.pi, sides + 1)
    rim = np.stack([np.cos(turn), np.sin(turn), 0 * turn], axis=1)
    mantle, base = (np.stack([rim[:-1], rim[1:], 0 * rim[1:] + [0, 0, z]], axis=1) for z in (1, 0))
    rotation = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    normals = np.cross(mantle[:, 0] - [0, 0, 1], mantle[:, 1] - [0, 0, 1])

    def holds(points):
        upright = points @ rotation.T
        return ((upright - [0, 0, 1]) @ normals.T < 0).all(axis=1) & (upright[:, 2] > 0)

    return np.concatenate([mantle, base]) @ rotation, holds
