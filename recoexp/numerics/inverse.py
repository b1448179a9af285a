"""The inverse of a large positive definite matrix, in place, and on all spare cores.

LAPACK's own would hold Python's lock, and with several threads its rounding follows their number.
"""

import numpy as np
from scipy import linalg

from recoexp.arrays import Array
from recoexp.cores import in_parallel

_BLOCK = 224  # rows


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

    C becomes C D⁻¹, and D becomes −D⁻¹. Only the lower triangle is read and kept up to date.
    """
    factor = linalg.cho_factor(matrix[pivots, pivots].astype(np.float64), lower=True)
    inverse = linalg.cho_solve(factor, np.eye(len(factor[0]))).astype(matrix.dtype)
    before, after = matrix[pivots, : pivots.start].copy(), matrix[pivots.stop :, pivots].T.copy()

    def update(rows: slice) -> None:
        is_after = rows.start > pivots.start
        cross = matrix[rows, pivots] if is_after else matrix[pivots, rows].T
        cross[:] = shares = cross @ inverse
        matrix[rows, : min(pivots.start, rows.stop)] -= shares @ before[:, : rows.stop]
        if is_after:
            matrix[rows, pivots.stop : rows.stop] -= shares @ after[:, : rows.stop - pivots.stop]

    in_parallel(update, others)
    matrix[pivots, pivots] = -inverse
