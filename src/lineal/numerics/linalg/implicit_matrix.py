"""This module defines a matrix that is never stored. Blocks of its rows are made from the data's columns on demand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import in_parallel, spans

Outcome = TypeVar("Outcome")
Rows = slice | Array

BLOCK_CELLS = 1_000_000  # This is 8 MB. With smaller blocks, threads wait for the interpreter more than cache saves.
_FEWEST_SPAN_ROWS = 1024
_MOST_SPAN_ROWS = 65_536
_FEWEST_SPAN_ROWS_PER_COLUMN = 4
_FEWEST_GROUPED_COLUMNS = 6  # Narrower factor terms are quicker written out.
_MOST_CELLS_PER_GROUPED_COLUMN = 8


@dataclass(frozen=True)
class Part:
    """A part is a set of columns whose values in row i are coding[:, cells[i]] × the product of the `numbers` there.

    Attributes:
        columns: The positions of these columns in the matrix.
        numbers: The numeric variables that are multiplied together. If there are none, their product is 1.
        cells: Each row's cell, that is, its combination of factor levels. Without cells the part has one column.
        coding: A table with a row for each of the part's columns and a column for each cell.
    """

    columns: list[int]
    numbers: tuple[Array, ...] = ()
    cells: Array | None = None
    coding: Array | None = None

    @property
    def grouped(self) -> bool:
        """Say whether taking sums by cell is quicker than writing the columns out."""
        if self.coding is None:
            return False
        width = len(self.columns)
        n_cells: int = self.coding.shape[1]
        return width >= _FEWEST_GROUPED_COLUMNS and n_cells <= _MOST_CELLS_PER_GROUPED_COLUMN * width

    def product(self, rows: Rows) -> Array | None:
        """Return the product of the numeric variables on some rows, or None if there are no such variables."""
        if not self.numbers:
            return None
        result: Array = self.numbers[0][rows]
        for values in self.numbers[1:]:
            result = np.multiply(result, values[rows], dtype=float)
        return result

    def gathered(self, rows: Array) -> "Part":
        """Return the same part with its own copy of only these rows."""
        numbers = tuple(values[rows] for values in self.numbers)
        cells = None if self.cells is None else self.cells[rows]
        return replace(self, numbers=numbers, cells=cells)

    def write(self, rows: Rows, out: Array, where: list[int], shift: Array) -> None:
        """Put these columns, less their shift, in the rows `where` of `out`."""
        product = self.product(rows)
        if self.cells is None or self.coding is None:
            values = 1.0 if product is None else product
            np.subtract(values, shift[self.columns[0]], out=out[where[0]], dtype=float)
        elif product is None:
            shifted_coding = self.coding - shift[self.columns, None]
            out[where] = shifted_coding.take(self.cells[rows], axis=1)
        else:
            out[where] = self.coding.take(self.cells[rows], axis=1) * product - shift[self.columns, None]


ONES = Part([0])


class ImplicitMatrix:
    """An implicit matrix is a list of parts, which refer to the data's columns. Its column 0 is all ones.

    A "span" is a slice of its rows, and a "block" holds the values on a span. Blocks are transposed, one column to a
    row, which makes each column contiguous. The "dense" columns are those of the parts that are not `grouped`.

    Attributes:
        parts: The sets of columns.
        n_rows: The number of rows in use.
        rows: The data's rows that are in use, or None for all of them. Dropping rows thus copies no column.
        width: The number of columns.
    """

    def __init__(self, parts: Sequence[Part], n_rows: int, rows: Array | None = None) -> None:
        self.parts = parts
        self.n_rows = n_rows
        self.rows = rows
        self.width = sum(len(part.columns) for part in parts)

    def beside(self, other: "ImplicitMatrix") -> "ImplicitMatrix":
        """Append all of another matrix's columns except its ones. Both must use the same rows."""
        offset = self.width - 1
        parts = list(self.parts)
        for part in other.parts[1:]:
            parts.append(replace(part, columns=[column + offset for column in part.columns]))
        return ImplicitMatrix(parts, self.n_rows, self.rows)

    def with_columns(self, columns: Sequence[Array]) -> "ImplicitMatrix":
        """Append columns that are as long as the data, unused rows included."""
        added = [Part([self.width + j], (values,)) for j, values in enumerate(columns)]
        return ImplicitMatrix([*self.parts, *added], self.n_rows, self.rows)

    def with_values(self, columns: Sequence[Array]) -> "ImplicitMatrix":
        """Append columns that have a value for each row in use."""
        if self.rows is None:
            return self.with_columns(columns)
        padded = np.zeros((len(columns), self.rows.max(initial=0) + 1))
        padded[:, self.rows] = columns
        return self.with_columns(list(padded))

    def compacted(self) -> "ImplicitMatrix":
        """Return the same matrix, with columns that hold only the rows in use."""
        if self.rows is None:
            return self
        return ImplicitMatrix([part.gathered(self.rows) for part in self.parts], self.n_rows)

    def subset(self, rows: Array) -> "ImplicitMatrix":
        """Return some of the rows in use, gathered into columns of their own."""
        data_rows = rows if self.rows is None else self.rows[rows]
        return ImplicitMatrix(self.parts, len(rows), data_rows).compacted()

    def of_parts_with(self, columns: Array) -> tuple["ImplicitMatrix", Array]:
        """Return the matrix of the ones and the parts that hold any of these columns, and its columns' places here."""
        wanted = {0, *columns.tolist()}
        parts = []
        places: list[int] = []
        for part in self.parts:
            if not wanted.isdisjoint(part.columns):
                own_columns = list(range(len(places), len(places) + len(part.columns)))
                parts.append(Part(own_columns, part.numbers, part.cells, part.coding))
                places += part.columns
        return ImplicitMatrix(parts, self.n_rows, self.rows), np.array(places)

    def source(self, span: Rows) -> Rows:
        """Return the rows of the data that these rows of the matrix come from."""
        return span if self.rows is None else self.rows[span]

    @cached_property
    def grouped(self) -> list[Part]:
        """Return the parts that are summed by cell."""
        return [part for part in self.parts if part.grouped]

    @cached_property
    def dense_columns(self) -> list[int]:
        """Return the positions of the columns that are written out."""
        columns = []
        for part in self.parts:
            if not part.grouped:
                columns.extend(part.columns)
        return columns

    def block(self, span: Rows, shift: Array | None = None) -> Array:
        """Return all the columns, less their shift, on some rows."""
        if shift is None:
            shift = np.zeros(self.width)
        rows = self.source(span)
        out = np.empty((self.width, self._count_rows(span)))
        for part in self.parts:
            part.write(rows, out, part.columns, shift)
        return out

    def dense_block(self, span: slice, shift: Array) -> Array:
        """Return the dense columns, less their shift, on some rows."""
        rows = self.source(span)
        out = np.empty((len(self.dense_columns), self._count_rows(span)))
        start = 0
        for part in self.parts:
            if not part.grouped:
                stop = start + len(part.columns)
                part.write(rows, out, list(range(start, stop)), shift)
                start = stop
        return out

    def _count_rows(self, span: Rows) -> int:
        if isinstance(span, slice):
            return len(range(self.n_rows)[span])
        return len(span)

    def each_span(self, work: Callable[[slice], Outcome], width: int) -> Iterator[Outcome]:
        """Yield work(span) for one pass over the rows, in spans that suit blocks of `width` columns."""
        size = max(BLOCK_CELLS // width, _FEWEST_SPAN_ROWS_PER_COLUMN * width, _FEWEST_SPAN_ROWS)
        return in_parallel(work, spans(self.n_rows, min(size, _MOST_SPAN_ROWS)))

    def multiplier(self, right: Array, shift: Array | None = None) -> Callable[[slice, Array | None], Array]:
        """Return a function that computes the transpose of (X − shift) @ right on a span.

        The function also takes the span's dense block, or None if that is not at hand. Grouped columns are never
        shifted.
        """
        dense_shift = np.zeros(self.width) if shift is None else shift
        dense_right = np.ascontiguousarray(right[self.dense_columns].T)
        cell_tables = []  # For each grouped part, this holds what each of its cells adds to the result.
        for part in self.grouped:
            assert part.coding is not None
            cell_tables.append(right[part.columns].T @ part.coding)

        def multiply(span: slice, block: Array | None) -> Array:
            if block is None:
                block = self.dense_block(span, dense_shift)
            result: Array = np.dot(dense_right, block)
            rows = self.source(span)
            for part, table in zip(self.grouped, cell_tables, strict=True):
                assert part.cells is not None
                contribution = table.take(part.cells[rows], axis=1)
                product = part.product(rows)
                if product is not None:
                    contribution = contribution * product
                result += contribution
            return result

        return multiply

    def times(self, right: Array, shift: Array | None = None) -> Array:
        """Return (X − shift) @ right, for a vector or a matrix."""
        right_matrix = right.reshape(self.width, -1)
        multiply = self.multiplier(right_matrix, shift)
        out = np.empty((right_matrix.shape[1], self.n_rows))

        def fill(span: slice) -> None:
            out[:, span] = multiply(span, None)

        list(self.each_span(fill, len(self.dense_columns)))
        return out[0] if right.ndim == 1 else out.T

    def squared_norms(self, right: Array) -> Array:
        """Return the squared length of each row of X @ right."""
        multiply = self.multiplier(right)
        out = np.empty(self.n_rows)

        def fill(span: slice) -> None:
            product = multiply(span, None)
            out[span] = np.einsum("ij,ij->j", product, product)

        list(self.each_span(fill, self.width))
        return out
