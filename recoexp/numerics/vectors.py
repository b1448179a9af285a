"""Vectors of floats for kernels, as LLVM's own vector type.

A compiler vectorises a sum only if it may reorder it, and results then vary with the CPU. With
explicit vectors the order of every operation is fixed: a CPU with narrower registers does the same
arithmetic in more instructions.

The operators +, -, * and / take a vector on the left, and a vector or a number on the right.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model
from numpy.typing import DTypeLike, NDArray

LANES = 16
_CACHE_LINE_BYTES = 64

# Its first argument is hidden from callers, which type checkers cannot follow.
intrinsic: Any = extending.intrinsic


def padded(matrix: NDArray[Any], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """A copy with zero columns up to a multiple of LANES, whose rows start on cache lines."""
    result = aligned_zeros(len(matrix), matrix.shape[1], dtype)
    result[:, : matrix.shape[1]] = matrix
    return result


def aligned_zeros(rows: int, columns: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """A matrix of zeros, as `padded` would give it."""
    width = max(1, math.ceil(columns / LANES)) * LANES
    buffer = np.zeros(rows * width + LANES, dtype)
    skip = -buffer.ctypes.data % _CACHE_LINE_BYTES // buffer.itemsize
    return buffer[skip : skip + rows * width].reshape(rows, width)


class _Vector(types.Type):
    def __init__(self, dtype: Any, size: int) -> None:
        self.dtype, self.size = dtype, size
        super().__init__(name=f"Vector({dtype}x{size})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.size))


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: _Vector) -> Any:
    """The address of array[row, column], where these are an intrinsic's first three arguments."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    column = context.cast(builder, values[2], signature.args[2], types.intp)
    offset = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
    pointer = context.get_value_type(vector).as_pointer()
    return builder.bitcast(builder.gep(array.data, [offset]), pointer)


def _is_matrix(array: Any) -> bool:
    return isinstance(array, types.Array) and array.ndim == 2 and array.layout == "C"


def _pick(builder: Any, vector: Any, lanes: Any, second: Any = None) -> Any:
    """A vector of the given lanes of `vector`, after whose own come those of a `second`."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, second or vector, mask)


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    """A vector with the number `value` in every lane. A vector is returned as it is."""
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, vector.dtype)
    empty = ir.Constant(context.get_value_type(vector), None)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return _pick(builder, first, [0] * vector.size)


def _loader(size: int) -> Any:
    @intrinsic
    def load(_: Any, array: Any, row: Any, column: Any) -> Any:
        if not _is_matrix(array):
            return None  # this tells numba that the types do not fit
        vector = _Vector(array.dtype, size)

        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, signature, values, vector), align=4)

        return vector(array, row, column), build

    return load


# load(array, row, column) is array[row, column : column + LANES]; load4 takes four values.
load = _loader(LANES)
load4 = _loader(4)


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """Write a vector into the row, starting at array[row, column]."""
    if not _is_matrix(array) or array.dtype != vector.dtype:
        return None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, signature, values, vector), align=4)
        return context.get_dummy_value()

    return types.none(array, row, column, vector), build


@intrinsic
def prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Start to bring array[row, column] into the cache, without waiting for it."""
    if not _is_matrix(array):
        return None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = _address(context, builder, signature, values, _Vector(array.dtype, 1))
        kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep_close, data = number(0), number(3), number(1)
        builder.call(hint, [builder.bitcast(address, byte), read, keep_close, data])
        return context.get_dummy_value()

    return types.none(array, row, column), build


@intrinsic
def zeros(_: Any, array: Any) -> Any:
    """LANES zeros of the array's type."""
    vector = _Vector(array.dtype, LANES)

    def build(context: Any, *_: Any) -> Any:
        return ir.Constant(context.get_value_type(vector), None)

    return vector(array), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, by adding halves."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        value, size = values[0], vector.size
        while size > 1:
            size //= 2
            low, high = range(size), range(size, 2 * size)
            value = builder.fadd(_pick(builder, value, low), _pick(builder, value, high))
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), build


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """A vector of the four vectors' `total`s, in a third of the instructions."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        def halved(left: Any, right: Any, run: int, count: int) -> Any:
            """For each run of lanes in the two, its first half plus its second."""
            low = [lane for lane in range(count) if lane % run < run // 2]
            high = [lane + run // 2 for lane in low]
            return builder.fadd(_pick(builder, left, low, right), _pick(builder, left, high, right))

        first = halved(values[0], values[1], LANES, 2 * LANES)
        second = halved(values[2], values[3], LANES, 2 * LANES)
        sums = halved(first, second, LANES // 2, 2 * LANES)
        sums = halved(sums, sums, 4, LANES)
        return halved(sums, sums, 2, LANES // 2)

    return _Vector(a.dtype, 4)(a, b, c, d), build


@intrinsic
def right_half(_: Any, vector: Any) -> Any:
    """A vector of the second half of the lanes."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _pick(builder, values[0], range(vector.size // 2, vector.size))

    return _Vector(vector.dtype, vector.size // 2)(vector), build


@intrinsic
def lane(_: Any, vector: Any, place: Any) -> Any:
    """The number in one lane."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return vector.dtype(vector, place), build


@intrinsic
def root(_: Any, vector: Any) -> Any:
    """Each lane's square root."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        name = f"llvm.sqrt.v{vector.size}f{vector.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return vector(vector), build


def _lanewise(operation: Any) -> Any:
    """An intrinsic that applies an LLVM operation to each lane."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            other = _broadcast(context, builder, values[1], right, left)
            return operation(builder, values[0], other)

        return left(left, right), build

    return apply


def _overload(operators: tuple[Any, ...], operation: Any) -> None:
    apply = _lanewise(operation)

    def compute(left: Any, right: Any) -> Any:
        return apply(left, right)

    def choose(left: Any, right: Any) -> Any:
        if isinstance(left, _Vector) and (right == left or isinstance(right, types.Number)):
            return compute
        return None

    for python_operator in operators:
        overload(python_operator)(choose)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), right, left)


maximum = _lanewise(_larger)
_overload((operator.add, operator.iadd), ir.IRBuilder.fadd)
_overload((operator.sub, operator.isub), ir.IRBuilder.fsub)
_overload((operator.mul, operator.imul), ir.IRBuilder.fmul)
_overload((operator.truediv,), ir.IRBuilder.fdiv)
