"""Graph search and linear systems over transition matrices.

A small matrix is a NumPy array, because importing SciPy takes longer than a homework-sized job.
A large one is a SciPy sparse array, which has the same operators.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components, dijkstra
lazy from scipy.sparse.linalg import splu

from tdtui.arrays import BoolArray, FloatArray, IntArray

MAX_DENSE_ENTRIES = 256**2

type Matrix = Any


def create_matrix(
    values: FloatArray, rows: IntArray, columns: IntArray, shape: tuple[int, int]
) -> Matrix:
    """Values with the same row and column are summed."""
    if shape[0] * shape[1] > MAX_DENSE_ENTRIES:
        return sparse.csr_array((values, (rows, columns)), shape=shape)
    matrix = np.zeros(shape)
    np.add.at(matrix, (rows, columns), values)
    return matrix


def to_dense(matrix: Matrix) -> FloatArray:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def compute_distances(tails: IntArray, heads: IntArray, is_source: BoolArray) -> FloatArray:
    """Return the fewest edges from any source to each node of a directed graph."""
    graph = create_matrix(np.ones(len(tails)), tails, heads, (len(is_source), len(is_source)))
    if not isinstance(graph, np.ndarray) and is_source.any():
        sources = np.flatnonzero(is_source)
        return np.asarray(dijkstra(graph, indices=sources, unweighted=True, min_only=True))
    distances, frontier, distance = np.full(len(is_source), np.inf), is_source, 0
    while frontier.any():
        distances[frontier], distance = distance, distance + 1
        frontier = graph[frontier].any(axis=0) & np.isinf(distances)
    return distances


def label_components(P: Matrix) -> IntArray:
    """Return for each node the label of its strongly connected component, below the node count."""
    if not isinstance(P, np.ndarray):
        return np.asarray(connected_components(P, connection="strong")[1])
    has_path = (P != 0) | np.eye(len(P), dtype=bool)
    for _ in range(len(P).bit_length()):  # each squaring doubles the length of the paths
        paths = has_path.astype(np.float32)
        has_path = paths @ paths > 0
    return np.asarray((has_path & has_path.T).argmax(axis=1))


def create_system_solver(P: Matrix) -> Callable[[FloatArray], FloatArray] | None:
    """Return a function from b to the x with x = b + P·x, or None if I − P is singular.

    The diagonal dominates, so it gives every pivot. Other pivots would round whole numbers, and
    take a hundred times as long on a large map with scattered walls.
    """
    try:
        if isinstance(P, np.ndarray):  # LAPACK pivots by column, and the rows are what dominates
            return np.linalg.inv(np.eye(len(P)) - P.T).T.dot
        system = (sparse.eye_array(P.shape[0]) - P).tocsc()
        options = {"SymmetricMode": True, "DiagPivotThresh": 0.0}
        return splu(system, "MMD_AT_PLUS_A", options=options).solve  # type: ignore[no-any-return]
    except np.linalg.LinAlgError, RuntimeError:
        return None
