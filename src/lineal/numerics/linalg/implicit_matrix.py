"""A matrix that is never stored: blocks of its rows are made from the data's columns on demand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import in_parallel, spans

Outcome = TypeVar("Outcome")
Rows = slice | Array

BLOCK_CELLS = 400_000  # About 3 MB: a block stays in cache, and threads seldom wait for the interpreter.
_FEWEST_GROUPED = 6  # Narrower factor terms are quicker written out.


@dataclass(frozen=True)
class Part:
    """Columns of the form coding[:, cell] × the product of `numbers`. Without cells there is one column."""

    columns: list[int]
    numbers: tuple[Array, ...] = ()
    cells: Array | None = None
    coding: Array | None = None

    @property
    def grouped(self) -> bool:
        """Whether sums by cell beat writing the columns out."""
        width = len(self.columns)
        return self.coding is not None and width >= _FEWEST_GROUPED and self.coding.shape[1] <= 8 * width

    def product(self, rows: Rows) -> Array | None:
        result = None
        for values in self.numbers:
            result = values[rows] if result is None else np.multiply(result, values[rows], dtype=float)
        return result

    def write(self, rows: Rows, out: Array, where: list[int], shift: Array) -> None:
        """Put these columns, less their shift, in the rows `where` of `out`."""
        product = self.product(rows)
        if self.cells is None or self.coding is None:
            np.subtract(1.0 if product is None else product, shift[self.columns[0]], out=out[where[0]], dtype=float)
        elif product is None:
            out[where] = (self.coding - shift[self.columns, None]).take(self.cells[rows], axis=1)
        else:
            out[where] = self.coding.take(self.cells[rows], axis=1) * product - shift[self.columns, None]


ONES = Part([0])


class ImplicitMatrix:
    """Column 0 is all ones. `rows` picks the rows in use, so that dropping rows copies no column.

    Blocks are transposed, one column to a row, which makes each column contiguous.
    """

    def __init__(self, parts: Sequence[Part], n_rows: int, rows: Array | None = None) -> None:
        self.parts = parts
        self.n_rows = n_rows
        self.rows = rows
        self.width = sum(len(part.columns) for part in parts)

    def beside(self, other: "ImplicitMatrix") -> "ImplicitMatrix":
        """These columns, then all the other's but its ones. Both must use the same rows."""
        moved = [replace(p, columns=[c + self.width - 1 for c in p.columns]) for p in other.parts[1:]]
        return ImplicitMatrix([*self.parts, *moved], self.n_rows, self.rows)

    def with_columns(self, columns: Sequence[Array]) -> "ImplicitMatrix":
        """Append columns that are as long as the data, unused rows included."""
        added = [Part([self.width + j], (values,)) for j, values in enumerate(columns)]
        return ImplicitMatrix([*self.parts, *added], self.n_rows, self.rows)

    def with_values(self, columns: Sequence[Array]) -> "ImplicitMatrix":
        """Append columns that have a value for each row in use."""
        if self.rows is None:
            return self.with_columns(columns)
        spread = np.zeros((len(columns), self.rows.max(initial=0) + 1))
        spread[:, self.rows] = columns
        return self.with_columns(list(spread))

    def compacted(self) -> "ImplicitMatrix":
        """The same matrix with the unused rows really gone."""
        rows = self.rows
        if rows is None:
            return self
        parts = [
            replace(p, numbers=tuple(x[rows] for x in p.numbers), cells=None if p.cells is None else p.cells[rows])
            for p in self.parts
        ]
        return ImplicitMatrix(parts, self.n_rows)

    def subset(self, rows: Array) -> "ImplicitMatrix":
        """Some of the rows in use, gathered into columns of their own."""
        return ImplicitMatrix(self.parts, len(rows), rows if self.rows is None else self.rows[rows]).compacted()

    def source(self, span: Rows) -> Rows:
        return span if self.rows is None else self.rows[span]

    @cached_property
    def grouped(self) -> list[Part]:
        return [part for part in self.parts if part.grouped]

    @cached_property
    def dense_columns(self) -> list[int]:
        return [column for part in self.parts if not part.grouped for column in part.columns]

    def block(self, span: Rows, shift: Array | None = None) -> Array:
        """All columns on some rows."""
        rows, out = self.source(span), np.empty((self.width, self._count(span)))
        shift = np.zeros(self.width) if shift is None else shift
        for part in self.parts:
            part.write(rows, out, part.columns, shift)
        return out

    def dense_block(self, span: slice, shift: Array) -> Array:
        """The `dense_columns` on some rows."""
        rows, out = self.source(span), np.empty((len(self.dense_columns), self._count(span)))
        start = 0
        for part in self.parts:
            if not part.grouped:
                part.write(rows, out, list(range(start, start + len(part.columns))), shift)
                start += len(part.columns)
        return out

    def _count(self, span: Rows) -> int:
        return len(range(*span.indices(self.n_rows))) if isinstance(span, slice) else len(span)

    def each_span(self, work: Callable[[slice], Outcome], width: int) -> Iterator[Outcome]:
        """One pass over the rows, in spans that suit blocks of `width` columns."""
        size = min(max(BLOCK_CELLS // width, 4 * width, 1024), 65_536)
        return in_parallel(work, spans(self.n_rows, size))

    def multiplier(self, right: Array, shift: Array | None = None) -> Callable[[slice, Array | None], Array]:
        """A function giving ((X − shift) @ right)' on a span, from its dense block if that is at hand.

        Grouped columns are never shifted.
        """
        origin = np.zeros(self.width) if shift is None else shift
        dense = np.ascontiguousarray(right[self.dense_columns].T)
        by_cell = [right[part.columns].T @ part.coding for part in self.grouped if part.coding is not None]

        def multiply(span: slice, block: Array | None) -> Array:
            result: Array = np.dot(dense, self.dense_block(span, origin) if block is None else block)
            rows = self.source(span)
            for part, table in zip(self.grouped, by_cell, strict=True):
                assert part.cells is not None
                looked_up, product = table.take(part.cells[rows], axis=1), part.product(rows)
                result += looked_up if product is None else looked_up * product
            return result

        return multiply

    def times(self, right: Array, shift: Array | None = None) -> Array:
        """(X − shift) @ right, for a vector or a matrix."""
        matrix = right.reshape(self.width, -1)
        multiply, out = self.multiplier(matrix, shift), np.empty((matrix.shape[1], self.n_rows))

        def fill(span: slice) -> None:
            out[:, span] = multiply(span, None)

        list(self.each_span(fill, len(self.dense_columns)))
        return out[0] if right.ndim == 1 else out.T

    def squared_norms(self, right: Array) -> Array:
        """The squared length of each row of X @ right."""
        multiply, out = self.multiplier(right), np.empty(self.n_rows)

        def fill(span: slice) -> None:
            product = multiply(span, None)
            out[span] = np.einsum("ij,ij->j", product, product)

        list(self.each_span(fill, self.width))
        return out
