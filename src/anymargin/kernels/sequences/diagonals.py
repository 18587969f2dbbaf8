"""The sensitive prefilter: the best ungapped local score of every pair, many pairs at a time.

One vector of bytes holds the same cell of `LANES` references. A cell costs a saturating add and
a maximum: scores are stored less 128, so saturation at the bottom is the restart at zero.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from anymargin._runtime.compiled import compiled
from anymargin._runtime.memory import spans
from anymargin._runtime.threads import parallel_map
from anymargin._runtime.types import Array
from anymargin.kernels.sequences.scoring import WALL, blosum62, pack

LANES = 32
#: Reference positions whose cells stay in registers while a query passes.
COLUMNS = 12
#: The scores stop here.
CEILING = 255


def _emit_sweep(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = ir.VectorType(ir.IntType(8), LANES)
    profile, codes, carry, best = (
        context.make_array(kind)(context, builder, value).data
        for kind, value in zip(signature.args[:4], arguments[:4], strict=True)
    )
    start, stop, query = arguments[4:]

    def place(data: Any, row: Any) -> Any:
        offset = builder.mul(row, start.type(LANES))
        return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())

    def call(name: str, left: Any, right: Any) -> Any:
        shape = ir.FunctionType(vector, [vector, vector])
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{LANES}i8")
        return builder.call(function, [left, right])

    cells = [cgutils.alloca_once_value(builder, vector([-128] * LANES)) for _ in range(COLUMNS)]
    top = cgutils.alloca_once_value(builder, builder.load(place(best, query), align=1))
    with cgutils.for_range(builder, stop, start=start) as loop:
        code = builder.zext(builder.load(builder.gep(codes, [loop.index])), start.type)
        first = builder.mul(code, start.type(COLUMNS))
        edge = place(carry, loop.index)
        before = [builder.load(edge, align=1), *(builder.load(cell) for cell in cells)]
        builder.store(before[-1], edge, align=1)
        after = []
        for column, cell in enumerate(cells):
            score = builder.load(place(profile, builder.add(first, start.type(column))), align=1)
            after.append(call("sadd.sat", before[column], score))
            builder.store(after[-1], cell)
        while len(after) > 1:
            after = [*after[2:], call("smax", after[0], after[1])]
        builder.store(call("smax", builder.load(top), after[0]), top)
    builder.store(builder.load(top), place(best, query), align=1)
    return context.get_dummy_value()


def _type_sweep(
    context: Any, profile: Any, codes: Any, carry: Any, best: Any, start: Any, stop: Any, query: Any
) -> Any:
    """Run `codes[start:stop]` past the columns of `profile`, and raise `best[query]`.

    `carry[i]` brings the cell before row i's first column, and leaves with that for the next call.
    """
    return types.void(profile, codes, carry, best, start, stop, query), _emit_sweep


_sweep = intrinsic(_type_sweep)


@compiled
def _scan(queries: Any, references: Any, members: Array, table: Array, out: Array) -> None:
    codes, starts, lengths = queries
    profile = np.empty((WALL, COLUMNS, LANES), np.int8)
    carry = np.full((codes.size, LANES), -128, np.int8)
    best = np.full((starts.size, LANES), -128, np.int8)
    for offset in range(0, references[2][members].max(), COLUMNS):
        profile[:] = -128
        for lane, member in enumerate(members):
            for column in range(min(COLUMNS, references[2][member] - offset)):
                scores = table[references[0][references[1][member] + offset + column]]
                for letter in range(WALL):
                    profile[letter, column, lane] = scores[letter]
        for query in range(starts.size):
            start = starts[query]
            _sweep(profile, codes, carry, best, start, start + lengths[query], query)
    for query in range(starts.size):
        for lane, member in enumerate(members):
            out[query, member] = best[query, lane] + 128


def best_diagonals(queries: Sequence[str], references: Sequence[str], threads: int) -> Array:
    """The best ungapped score of each pair, up to `CEILING`: bytes, queries by references."""
    rows, columns, table = tuple(pack(queries)), tuple(pack(references)), blosum62()
    out = np.zeros((len(queries), len(references)), np.uint8)
    order = np.argsort(-columns[2], kind="stable")
    groups = [order[span] for span in spans(len(order), LANES)]
    parallel_map(lambda members: _scan(rows, columns, members, table, out), groups, threads)
    return out
