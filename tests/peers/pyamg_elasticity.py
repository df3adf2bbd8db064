"""Prints the iterations of CG with PyAMG's smoothed aggregation, at its default settings, on the
problems of `granum-measure-solvers BACKEND elasticity`."""

import itertools

import numpy as np
import pyamg  # type: ignore[import-not-found]
from numpy.typing import NDArray
from scipy import sparse  # type: ignore[import-untyped]
from scipy.sparse import linalg  # type: ignore[import-untyped]

Array = NDArray[np.float64]


def element(ratio: float) -> Array:
    """The stiffness of a unit cube with a Young's modulus of one, from integrals along each axis."""
    mass = np.array([[2, 1], [1, 2]]) / 6
    mixed = np.array([[-1, -1], [1, 1]]) / 2
    line = {
        (0, 0): mass,
        (1, 0): mixed,
        (0, 1): mixed.T,
        (1, 1): np.array([[1, -1], [-1, 1]]),
    }

    def product(a: int, b: int) -> Array:
        x, y, z = (line[axis == a, axis == b] for axis in range(3))
        return np.asarray(np.kron(z, np.kron(y, x)), dtype=np.float64)

    mu = 0.5 / (1 + ratio)
    lam = 2 * mu * ratio / (1 - 2 * ratio)
    laplacian = sum(product(axis, axis) for axis in range(3))
    matrix = np.zeros((8, 3, 8, 3))
    for a, b in itertools.product(range(3), repeat=2):
        matrix[:, a, :, b] = (
            lam * product(a, b) + mu * product(b, a) + mu * (a == b) * laplacian
        )
    return matrix.ravel()


def noise(rows: int) -> Array:
    mixed = np.arange(1, rows + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray((mixed >> np.uint64(32)) / (2**32 - 1), dtype=np.float64)


def iterations(cells: tuple[int, int, int], ratio: float, jump: float) -> int:
    nx, ny, nz = cells
    nodes = np.arange((nx + 1) * (ny + 1) * (nz + 1)).reshape(nz + 1, ny + 1, nx + 1)
    offsets = itertools.product((0, 1), repeat=3)
    corners = np.stack(
        [nodes[k : k + nz, j : j + ny, i : i + nx].ravel() for k, j, i in offsets], 1
    )
    unknowns = (3 * corners[:, :, None] + np.arange(3)).reshape(-1, 24)
    young = np.where((np.indices((nz, ny, nx)) // 4).sum(0) % 2 == 1, jump, 1.0).ravel()
    places = (np.repeat(unknowns, 24, 1).ravel(), np.tile(unknowns, 24).ravel())
    whole = sparse.csr_matrix((np.outer(young, element(ratio)).ravel(), places))

    free = nodes[:, :, 1:].ravel()
    rows = (3 * free[:, None] + np.arange(3)).ravel()
    points = np.unravel_index(free, nodes.shape)[::-1]
    modes = np.zeros((len(free), 3, 6))
    for axis in range(3):
        following = (axis + 1) % 3
        modes[:, axis, axis] = 1
        modes[:, axis, 3 + axis] = -points[following]
        modes[:, following, 3 + axis] = points[axis]
    matrix = whole[rows][:, rows].tobsr((3, 3))
    cycle = pyamg.smoothed_aggregation_solver(
        matrix, B=modes.reshape(-1, 6)
    ).aspreconditioner()
    steps: list[Array] = []
    b = noise(whole.shape[0])[rows]
    _, failure = linalg.cg(matrix, b, rtol=1e-8, M=cycle, callback=steps.append)
    assert failure == 0, "CG did not converge"
    return len(steps)


for name, cells, ratio, jump in [
    ("cube", (24, 24, 24), 0.3, 1.0),
    ("beam", (96, 8, 8), 0.3, 1.0),
    ("rubber", (16, 16, 16), 0.49, 1.0),
    ("checkerboard", (16, 16, 16), 0.3, 1e6),
]:
    print(f"{name}/iterations\t{iterations(cells, ratio, jump)}")
