"""The two innermost loops, written out for the processor's vector registers.

A compiler keeps one row of sums in registers, not a block of them. These keep a block, in vectors
as wide as the processor has. Neither checks its bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

#: The rows and columns of the block that `panel_sums` computes.
HEIGHT, PANEL = 6, 32
#: What is summed over the columns of x and z: x z, |x - z| or (x - z)^2.
PRODUCT, L1, SQUARED = 0, 1, 2


class _Vectors:
    """Writes instructions on vectors of `lanes` floats; by default as many as a register holds."""

    def __init__(self, context: Any, builder: Any, scalar: Any, lanes: int = 0) -> None:
        features = context.codegen().magic_tuple()[2]
        self.register_bytes = 64 if "+avx512f" in features else 32 if "+avx" in features else 16
        self.builder, self.itemsize = builder, context.get_abi_sizeof(scalar)
        self.lanes = lanes or self.register_bytes // self.itemsize
        self.type = ir.VectorType(scalar, self.lanes)

    def load(self, place: Any) -> Any:
        pointer = self.builder.bitcast(place, self.type.as_pointer())
        return self.builder.load(pointer, align=self.itemsize)

    def store(self, value: Any, place: Any) -> None:
        pointer = self.builder.bitcast(place, self.type.as_pointer())
        self.builder.store(value, pointer, align=self.itemsize)

    def repeat(self, value: Any) -> Any:
        word = ir.IntType(32)
        first = self.builder.insert_element(ir.Constant(self.type, None), value, word(0))
        zeros = ir.Constant(ir.VectorType(word, self.lanes), None)
        return self.builder.shuffle_vector(first, first, zeros)

    def call(self, name: str, *values: Any) -> Any:
        signature = ir.FunctionType(self.type, [self.type] * len(values))
        name = f"llvm.{name}.v{self.lanes}f{8 * self.itemsize}"
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, values)

    def new_sums(self, count: int) -> list[Any]:
        return [cgutils.alloca_once(self.builder, self.type, zfill=True) for _ in range(count)]

    def add_to(self, total: Any, x: Any, z: Any, term: int = PRODUCT) -> None:
        builder = self.builder
        if term != PRODUCT:
            x = z = builder.fsub(x, z)
        if term == L1:
            builder.store(builder.fadd(builder.load(total), self.call("fabs", x)), total)
        else:
            builder.store(self.call("fmuladd", x, z, builder.load(total)), total)


def _at(builder: Any, array: Any, row: Any, column: Any, offset: int = 0) -> Any:
    start = builder.mul(row, builder.extract_value(array.shape, 1))
    return builder.gep(array.data, [builder.add(builder.add(start, column), row.type(offset))])


def _arrays(context: Any, builder: Any, signature: Any, values: Any, count: int) -> list[Any]:
    pairs = zip(signature.args[:count], values, strict=False)
    return [context.make_array(kind)(context, builder, value) for kind, value in pairs]


def _write_block(context: Any, builder: Any, arrays: Any, places: Any, term: int) -> None:
    (left, panels, out), (rows, top, column) = arrays, places
    vectors, zero = _Vectors(context, builder, out.data.type.pointee), top.type(0)
    # AVX has 16 registers; AVX-512 and NEON have 32.
    step = min(PANEL, vectors.lanes * (2 if vectors.register_bytes == 32 else 4))
    for start in range(0, PANEL, step):
        offsets = range(start, start + step, vectors.lanes)
        sums = [vectors.new_sums(len(offsets)) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(left.shape, 1)) as loop:
            line = builder.add(top, loop.index)
            right = [vectors.load(_at(builder, panels, line, zero, k)) for k in offsets]
            for row, totals in zip(rows, sums, strict=True):
                x = vectors.repeat(builder.load(_at(builder, left, row, loop.index)))
                for z, total in zip(right, totals, strict=True):
                    vectors.add_to(total, x, z, term)
        for row, totals in zip(rows, sums, strict=True):
            for k, total in zip(offsets, totals, strict=True):
                vectors.store(builder.load(total), _at(builder, out, row, column, k))


def _panel_sums(
    _: Any, left: Any, panels: Any, out: Any, row: Any, top: Any, column: Any, term: Any
) -> Any:
    """The block of `out` at (row, column), from `left[row:]` and the panel at `panels[top]`."""
    if any(a.layout != "C" or a.ndim != 2 or a.dtype != out.dtype for a in (left, panels, out)):
        return None

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays, index = _arrays(context, builder, signature, values, 3), values[3].type
        last = builder.sub(builder.extract_value(arrays[0].shape, 0), index(1))
        rows = [builder.add(values[3], index(k)) for k in range(HEIGHT)]
        # Rows past the end repeat the last one.
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
        for choice in (PRODUCT, L1, SQUARED):
            with builder.if_then(builder.icmp_signed("==", values[6], index(choice))):
                _write_block(context, builder, arrays, (rows, *values[4:6]), choice)

    return types.void(left, panels, out, *[types.intp] * 4), write


def _write_weighted(
    context: Any, builder: Any, arrays: Any, places: Any, lanes: int, count: int
) -> Any:
    """Covers as many whole runs of `count` vectors as there are. Returns the next column."""
    (tile, rows, weights, out), (first, last, target, start) = arrays, places
    scalar, index = tile.data.type.pointee, first.type
    vectors = _Vectors(context, builder, scalar, lanes)
    wide = _Vectors(context, builder, ir.DoubleType(), vectors.lanes)
    offsets, step = range(0, count * vectors.lanes, vectors.lanes), index(count * vectors.lanes)
    columns = builder.extract_value(out.shape, 1)
    stop = builder.sub(columns, builder.srem(builder.sub(columns, start), step))
    with cgutils.for_range_slice(builder, start, stop, step) as (column, _):
        sums = vectors.new_sums(count)
        with cgutils.for_range(builder, last, start=first) as loop:
            row, weight = (builder.load(builder.gep(a.data, [loop.index])) for a in (rows, weights))
            row, weight = builder.zext(row, index), vectors.repeat(builder.fptrunc(weight, scalar))
            for k, total in zip(offsets, sums, strict=True):
                vectors.add_to(total, weight, vectors.load(_at(builder, tile, row, column, k)))
        for k, total in zip(offsets, sums, strict=True):
            place, value = _at(builder, out, target, column, k), builder.load(total)
            wide.store(builder.fadd(wide.load(place), builder.fpext(value, wide.type)), place)
    return stop


def _weighted_sum(
    _: Any, tile: Any, rows: Any, weights: Any, out: Any, first: Any, last: Any, target: Any
) -> Any:
    """`out[target] += weights[first:last] @ tile[rows[first:last]]`, in the tile's precision."""
    arrays = (tile, 2), (rows, 1), (weights, 1), (out, 2)
    if any(a.layout != "C" or a.ndim != ndim for a, ndim in arrays):
        return None
    if rows.dtype not in (types.intp, types.uint32) or {weights.dtype, out.dtype} != {
        types.float64
    }:
        return None

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays, start = _arrays(context, builder, signature, values, 4), values[4].type(0)
        for lanes, count in ((0, 8), (0, 2), (0, 1), (4, 1), (1, 1)):
            start = _write_weighted(context, builder, arrays, (*values[4:], start), lanes, count)

    return types.void(tile, rows, weights, out, *[types.intp] * 3), write


panel_sums = intrinsic(_panel_sums)
weighted_sum = intrinsic(_weighted_sum)
