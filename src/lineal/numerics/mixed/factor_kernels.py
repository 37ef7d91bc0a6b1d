"""The compiled loops of mixed models. Their blocks are so small that NumPy would spend its time between them.

A symmetric matrix is held in one array of `values`. Its first columns are sparse: column j has its diagonal at
starts[j], and then the elements below it, whose `rows` ascend. From split[j] on, those rows are among the last
columns, which follow as a dense square. Elimination fills in nothing, because the sparse groupings are nested.
"""

from lineal.numerics.arrays import Array
from lineal.numerics.runtime.compiled import compiled


@compiled()
def add_products(cells: Array, left: Array, right: Array, weights: Array | None, out: Array) -> None:
    """Add each row's weighted outer product of its left and right columns to its cell's matrix."""
    for i in range(len(cells)):
        cell = cells[i]
        for r in range(len(left)):
            value = left[r, i] if weights is None else left[r, i] * weights[i]
            for s in range(len(right)):
                out[cell, r, s] += value * right[s, i]


@compiled()
def add_effects(codes: Array, columns: Array, effects: Array, out: Array) -> None:
    """Add to each row its columns times its group's effects."""
    for m in range(len(out)):
        for r in range(len(columns)):
            for i in range(len(codes)):
                out[m, i] += columns[r, i] * effects[codes[i], r, m]


@compiled()
def add_forms(cells: Array, left: Array, right: Array, blocks: Array, out: Array) -> None:
    """Add to each row the bilinear form of its left and right columns in its cell's matrix."""
    for i in range(len(cells)):
        total = 0.0
        for r in range(len(left)):
            for s in range(len(right)):
                total += left[r, i] * blocks[cells[i], r, s] * right[s, i]
        out[i] += total


@compiled()
def multiply_groups(matrix: Array, effects: Array, out: Array) -> None:
    """Multiply each group's effects by one matrix."""
    for group in range(len(effects)):
        for r in range(len(matrix)):
            for m in range(effects.shape[2]):
                total = 0.0
                for s in range(len(matrix)):
                    total += matrix[r, s] * effects[group, s, m]
                out[group, r, m] = total


@compiled()
def add_block_products(blocks: Array, targets: Array, sources: Array, effects: Array, out: Array) -> None:
    """Add each block, times the effects of its source group, to its target group."""
    for cell in range(len(blocks)):
        target = targets[cell]
        source = sources[cell]
        for r in range(blocks.shape[1]):
            for s in range(blocks.shape[2]):
                value = blocks[cell, r, s]
                for m in range(effects.shape[2]):
                    out[target, r, m] += value * effects[source, s, m]


@compiled()
def eliminate(values: Array, starts: Array, split: Array, rows: Array, n_dense: int, updates_dense: bool) -> None:
    """Overwrite the sparse columns with those of LDL', and the dense square, if asked, with its Schur complement."""
    n_sparse = len(split)
    for j in range(n_sparse):
        stop = starts[j + 1]
        if values[starts[j]] <= 0:  # The caller finds this pivot, and refuses.
            return
        reciprocal = 1 / values[starts[j]]
        for e in range(starts[j] + 1, split[j]):
            multiplier = values[e] * reciprocal
            place = starts[rows[e]]
            for f in range(e, stop):
                while rows[place] != rows[f]:
                    place += 1
                values[place] -= multiplier * values[f]
        if updates_dense:
            for e in range(split[j], stop):
                multiplier = values[e] * reciprocal
                column = starts[n_sparse] + (rows[e] - n_sparse) * n_dense - n_sparse
                for f in range(e, stop):
                    values[column + rows[f]] -= multiplier * values[f]
        for e in range(starts[j] + 1, stop):
            values[e] *= reciprocal


@compiled()
def substitute_forward(values: Array, starts: Array, rows: Array, right: Array) -> None:
    """Overwrite the right-hand sides with (LD)⁻¹ times them, as far as the sparse columns go."""
    for j in range(len(starts) - 1):
        for e in range(starts[j] + 1, starts[j + 1]):
            row = rows[e]
            for m in range(right.shape[1]):
                right[row, m] -= values[e] * right[j, m]
        reciprocal = 1 / values[starts[j]]
        for m in range(right.shape[1]):
            right[j, m] *= reciprocal


@compiled()
def substitute_back(values: Array, starts: Array, rows: Array, right: Array) -> None:
    """Finish a solution whose dense part is known."""
    for j in range(len(starts) - 2, -1, -1):
        for e in range(starts[j] + 1, starts[j + 1]):
            row = rows[e]
            for m in range(right.shape[1]):
                right[j, m] -= values[e] * right[row, m]


@compiled()
def select_inverse(
    values: Array, starts: Array, split: Array, rows: Array, n_dense: int, reads_dense: bool, inverse: Array
) -> None:
    """Fill in the inverse where the sparse columns have elements, by Takahashi's recurrence.

    Below the diagonal, a column of the inverse is minus the later inverse times that column of L. The dense square
    must be inverted already. Unless the kernel `reads_dense`, the square's share of each product must be in place too.
    """
    n_sparse = len(split)
    for j in range(n_sparse - 1, -1, -1):
        stop = starts[j + 1]
        for e in range(starts[j] + 1, split[j]):
            place = starts[rows[e]]
            total = inverse[place] * values[e]
            for f in range(e + 1, stop):
                while rows[place] != rows[f]:
                    place += 1
                total += inverse[place] * values[f]
                inverse[f] -= inverse[place] * values[e]
            inverse[e] -= total
        if reads_dense:
            for e in range(split[j], stop):
                column = starts[n_sparse] + (rows[e] - n_sparse) * n_dense - n_sparse
                multiplier = values[e]
                total = inverse[column + rows[e]] * multiplier
                for f in range(e + 1, stop):
                    element = inverse[column + rows[f]]
                    total += element * values[f]
                    inverse[f] -= element * multiplier
                inverse[e] -= total
        total = 1 / values[starts[j]]
        for e in range(starts[j] + 1, stop):
            total -= values[e] * inverse[e]
        inverse[starts[j]] = total
