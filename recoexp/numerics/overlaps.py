"""How much the rows of a 0/1 matrix overlap, and the sparse products that rank by that.

The rows can be items and the links the users that they share, or the other way round. Sums are in
single precision, and their order is fixed.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from recoexp.arrays import Array
from recoexp.data.ratings import Grouping
from recoexp.numerics.kernels import Grouped, GroupedValues, helper, in_parts, kernel
from recoexp.numerics.largest import cut_for_largest
from recoexp.numerics.vectors import LANES, load, store, zeros
from recoexp.resources import require_memory

_BYTES_PER_WEIGHT = 24  # with the copies that transposing makes


class Similarity(NamedTuple):
    """Rows i and j are as similar as Σ link_weights / (left_i · right_j + shrinkage).

    The sum runs over the links that they share.
    """

    link_weights: Array
    left: Array
    right: Array
    shrinkage: float = 0.0


def nearest_rows(
    rows: Grouping, links: Grouping, similarity: Similarity, k: int, selves: Array | None = None
) -> sparse.csr_array:
    """Each row's k largest similarities to other rows. Of equal ones, the first met are kept.

    With `selves`, the rows are those of another matrix than the one that `links` belong to. It has
    the row of that one which is the same as each, and so no neighbour, or else −1.
    """
    size = len(similarity.right)
    if selves is None:
        selves = np.arange(size)
    # A row has no more neighbours than its links have rows.
    room = sums_by_row(rows, links.counts.astype(np.uint64)).clip(max=min(k, size))
    most = int(room.sum())
    require_memory(_BYTES_PER_WEIGHT * most, f"Keeping {most:,} similarities", "Lower k.")
    link_weights, left, right = (np.asarray(part, np.float32) for part in similarity[:3])
    own_rows = selves.astype(np.int32)
    has_link = np.zeros(size, bool)
    has_link[links.others] = True
    few_steps = int(has_link.sum()) // 16

    def nearest(first: int, end: int) -> sparse.csr_array:
        result = _room_for(end - first, int(room[first:end].sum()))
        sums, weights = np.zeros((2, size), np.float32)
        _nearest_rows(
            (rows.starts[first : end + 1], rows.others),
            (links.starts, links.others),
            (link_weights, left[first:end], right, np.float32(similarity.shrinkage)),
            own_rows[first:end],
            k,
            few_steps,
            (sums, np.empty(size, np.int32), weights, weights.view(np.int32)),
            result,
        )
        return _as_matrix(result, size)

    return sparse.vstack(in_parts(nearest, rows.starts), format="csr")


def same_rows(rows: Grouping, others: Grouping) -> Array:
    """For each row, the first of the `others` that has the same links, or −1."""
    size = 1 + max(rows.others.max(initial=0), others.others.max(initial=0))
    keys = np.random.default_rng(0).bit_generator.random_raw(size)
    known, firsts = np.unique(sums_by_row(others, keys), return_index=True)
    hashes = sums_by_row(rows, keys)
    places = np.searchsorted(known, hashes).clip(max=len(known) - 1)
    return np.where(known[places] == hashes, firsts[places], -1)


def sums_by_row(rows: Grouping, of_links: Array) -> Array:
    """The sum of a number for each of a row's links. That of random 64-bit keys is a hash."""
    result = np.zeros(len(rows.counts), of_links.dtype)
    _add_by_row((rows.starts, rows.others), of_links, result)
    return result


def largest_in_rows(matrix: sparse.csr_array, k: int) -> sparse.csr_array:
    """Keep each row's k largest entries, which must be positive and in single precision."""
    result = _room_for(matrix.shape[0], matrix.nnz)
    _largest_in_rows(entries_of(matrix), matrix.data.view(np.int32), k, result)
    return _as_matrix(result, matrix.shape[1])


def all_overlaps(rows: Grouping, links: Grouping) -> Array:
    """The number of links that each two rows share, as a dense matrix."""
    size = len(rows.counts)
    result = np.zeros((size, size), np.float32)
    ones = np.ones(len(links.counts), np.float32)

    def fill(first: int, end: int) -> None:
        part = rows.starts[first : end + 1], rows.others
        _all_overlaps(part, (links.starts, links.others), ones, result[first:end])

    in_parts(fill, rows.starts)
    return result


def product_rows(left: GroupedValues, right: GroupedValues, rows: Array, width: int) -> Array:
    """These rows of the product of two sparse matrices, as a dense block."""
    result = np.zeros((len(rows), width), np.float32)
    _product_rows(left, right, rows, result)
    return result


def product_scores(left: sparse.csr_array, right: sparse.csr_array) -> Callable[[Array], Array]:
    """A function from some rows to `product_rows`."""
    return partial(product_rows, entries_of(left), entries_of(right), width=right.shape[1])


def sums_of_rows(chosen: Grouping, matrix: Array, rows: Array) -> Array:
    """For each of these `rows`, the sum of the dense matrix's rows that it has `chosen`."""
    result = np.zeros((len(rows), matrix.shape[1]), np.float32)
    _sums_of_rows((chosen.starts, chosen.others), matrix, rows, result)
    return result


def entries_of(matrix: sparse.csr_array) -> GroupedValues:
    """The matrix in the one form for which the kernels are compiled."""
    starts, columns = np.asarray(matrix.indptr, np.int64), np.asarray(matrix.indices, np.int32)
    return starts, columns, np.asarray(matrix.data, np.float32)


def _room_for(rows: int, entries: int) -> GroupedValues:
    columns, values = np.empty(entries, np.int32), np.empty(entries, np.float32)
    return np.zeros(rows + 1, np.int64), columns, values


def _as_matrix(entries: GroupedValues, width: int) -> sparse.csr_array:
    starts, columns, values = entries
    count = starts[-1]
    if count < 2**31:  # or SciPy would widen the columns too
        starts = starts.astype(np.int32)
    return sparse.csr_array((values[:count], columns[:count], starts), (len(starts) - 1, width))


@kernel
def _nearest_rows(
    rows: Grouped,
    links: Grouped,
    similarity: tuple[Array, Array, Array, float],
    selves: Array,
    k: int,
    few_steps: int,
    workspace: tuple[Array, Array, Array, Array],
    result: GroupedValues,
) -> None:
    """A row whose sums took `few_steps` visits only the rows that it overlaps, and not all."""
    row_starts, row_links = rows
    link_starts, link_rows = links
    link_weights, left, right, shrinkage = similarity
    sums, columns, weights, bits = workspace
    size = len(right)
    every_row = np.arange(np.int32(size))
    for row in range(len(left)):
        steps = _add_overlaps(row, rows, links, link_weights, sums)
        if selves[row] >= 0:
            sums[selves[row]] = 0
        own = left[row]
        if steps > few_steps:
            for j in range(np.uint32(size)):
                weights[j] = sums[j] / (own * right[j] + shrinkage)
                sums[j] = 0
            _keep_largest(every_row, weights, bits, size, k, row, result)
            continue
        count = 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            link = row_links[entry]
            for e in range(link_starts[link], link_starts[link + 1]):
                j = link_rows[e]
                if sums[j] > 0:
                    columns[count] = j
                    weights[count] = sums[j] / (own * right[j] + shrinkage)
                    sums[j] = 0
                    count += 1
        _keep_largest(columns, weights, bits, count, k, row, result)


@kernel
def _add_by_row(rows: Grouped, of_links: Array, result: Array) -> None:
    starts, links = rows
    for row in range(len(result)):
        for entry in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
            result[row] += of_links[np.uint32(links[entry])]


@kernel
def _largest_in_rows(matrix: GroupedValues, bits: Array, k: int, result: GroupedValues) -> None:
    starts, columns, weights = matrix
    for row in range(len(starts) - 1):
        first = starts[row]
        count = starts[row + 1] - first
        _keep_largest(columns[first:], weights[first:], bits[first:], count, k, row, result)


@kernel
def _all_overlaps(rows: Grouped, links: Grouped, link_weights: Array, result: Array) -> None:
    for row in range(len(result)):
        _add_overlaps(row, rows, links, link_weights, result[row])


@helper
def _add_overlaps(row: int, rows: Grouped, links: Grouped, link_weights: Array, sums: Array) -> int:
    """Add the weight of each of the row's links to every row that has it, and count the steps."""
    row_starts, row_links = rows
    link_starts, link_rows = links
    steps = 0
    for entry in range(row_starts[row], row_starts[row + 1]):
        link = np.uint32(row_links[entry])
        weight = link_weights[link]
        first, last = link_starts[link], link_starts[link + 1]
        steps += last - first
        for e in range(np.uint32(first), np.uint32(last)):
            sums[np.uint32(link_rows[e])] += weight
    return steps


@helper
def _keep_largest(
    columns: Array, weights: Array, bits: Array, count: int, k: int, row: int, result: GroupedValues
) -> None:
    """Write the k largest positive weights of the first `count` as this row of the result."""
    starts, kept_columns, kept_weights = result
    cut, above, reached = cut_for_largest(bits, count, k)
    ties_left = k
    if reached > k:
        ties_left = k - above
    end = starts[row]
    for e in range(np.uint32(count)):
        if bits[e] >= cut:
            ties_left -= bits[e] == cut
            if bits[e] > cut or ties_left >= 0:
                kept_columns[end] = columns[e]
                kept_weights[end] = weights[e]
                end += 1
    starts[row + 1] = end


@kernel
def _product_rows(left: GroupedValues, right: GroupedValues, rows: Array, result: Array) -> None:
    left_starts, left_columns, left_values = left
    right_starts, right_columns, right_values = right
    for position, row in enumerate(rows):
        sums = result[position]
        for entry in range(left_starts[row], left_starts[row + 1]):
            middle, weight = left_columns[entry], left_values[entry]
            for e in range(np.uint64(right_starts[middle]), np.uint64(right_starts[middle + 1])):
                sums[np.uint32(right_columns[e])] += weight * right_values[e]


@kernel
def add_product(left: Array, right: GroupedValues, result: Array) -> None:
    """Add the product of a dense block, which may be mostly 0, and a sparse matrix."""
    starts, columns, values = right
    for row in range(len(left)):
        sums = result[row]
        for middle, weight in enumerate(left[row]):
            if weight != 0:
                for e in range(np.uint64(starts[middle]), np.uint64(starts[middle + 1])):
                    sums[np.uint32(columns[e])] += weight * values[e]


@kernel
def _sums_of_rows(chosen: Grouped, matrix: Array, rows: Array, result: Array) -> None:
    """It takes a strip of columns at a time, which stays in the cache for all of the rows."""
    starts, others = chosen
    width = matrix.shape[1]
    in_strips = width - width % (4 * LANES)
    for column in range(0, in_strips, 4 * LANES):
        for position, row in enumerate(rows):
            s0 = s1 = s2 = s3 = zeros(matrix)
            for entry in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
                j = np.uint32(others[entry])
                s0 += load(matrix, j, column)
                s1 += load(matrix, j, column + LANES)
                s2 += load(matrix, j, column + 2 * LANES)
                s3 += load(matrix, j, column + 3 * LANES)
            store(result, position, column, s0)
            store(result, position, column + LANES, s1)
            store(result, position, column + 2 * LANES, s2)
            store(result, position, column + 3 * LANES, s3)
    for position, row in enumerate(rows):
        for entry in range(starts[row], starts[row + 1]):
            j = np.uint32(others[entry])
            for column in range(np.uint32(in_strips), np.uint32(width)):
                result[position, column] += matrix[j, column]
