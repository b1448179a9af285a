"""The inverse of a large positive definite matrix, in place, and on all spare cores.

LAPACK's own would hold Python's lock, and with several threads its rounding follows their number.
"""

import numpy as np
from scipy.linalg import lapack

from recoexp.arrays import Array
from recoexp.cores import in_parallel

_BLOCK = 192  # rows


def negative_inverse(matrix: Array) -> None:
    """Turn A into −A⁻¹, by sweeping one block of pivots after another (Goodnight 1979).

    It raises `LinAlgError` if A is not positive definite.
    """
    size = len(matrix)
    blocks = [slice(first, min(first + _BLOCK, size)) for first in range(0, size, _BLOCK)]
    for pivots in blocks:
        _sweep(matrix, pivots, [rows for rows in reversed(blocks) if rows != pivots])

    def mirror(rows: slice) -> None:
        square = matrix[rows, rows]
        square[:] = np.tril(square) + np.tril(square, -1).T
        matrix[: rows.start, rows] = matrix[rows, : rows.start].T

    in_parallel(mirror, blocks)


def _sweep(matrix: Array, pivots: slice, others: list[slice]) -> None:
    """With D the pivots' block and C the rest of their columns, the rest of A loses C D⁻¹ Cᵀ.

    C becomes C D⁻¹, and D becomes −D⁻¹. Only the lower triangle is read and kept up to date. With
    D = L Lᵀ, what is lost is H Hᵀ for H = C L⁻ᵀ. Using D⁻¹ itself would lose twice the digits.
    """
    factor = np.linalg.cholesky(matrix[pivots, pivots].astype(np.float64))
    root = lapack.dtrtri(factor, lower=True)[0].astype(matrix.dtype)  # L⁻¹
    halves = np.empty((len(matrix), len(root)), matrix.dtype)

    def divide(rows: slice) -> None:
        cross = matrix[rows, pivots] if rows.start > pivots.start else matrix[pivots, rows].T
        np.matmul(cross, root.T, out=halves[rows])
        np.matmul(halves[rows], root, out=cross)

    def update(rows: slice) -> None:
        before, after = slice(min(pivots.start, rows.start)), slice(pivots.stop, rows.start)
        for columns in (before, after, rows):
            matrix[rows, columns] -= halves[rows] @ halves[columns].T

    in_parallel(divide, others)
    in_parallel(update, others)
    matrix[pivots, pivots] = -root.T @ root
