"""These compiled kernels minimise ½‖Aβ‖² − c'β + λ Σ (l1 |β| + ½ l2 β²) along a falling sequence of λ.

The two solvers take the same arguments. `columns` is A', so that each column of A is contiguous, and `linear` is c.
`l1` and `l2` have a weight for each column. `beta` is the starting point, and is overwritten. Each solver returns a row
of coefficients for each λ.
"""

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.runtime.compiled import compiled

_compiled = compiled(fastmath={"reassoc", "contract"})

# With a pivot this small, a dependent column enters by a long step, which pushes another column out.
_LEAST_PIVOT = 1e-11
_MOST_SWEEPS = 100_000
_SWEEP_TOLERANCE_FACTOR = 1000


@_compiled
def _dot(a: Array, b: Array, count: int) -> float:
    """Return the dot product of the first `count` elements."""
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@_compiled
def _add_multiple(target: Array, scale: float, source: Array, count: int) -> None:
    """Add scale × source to the first `count` elements of the target."""
    for i in range(count):
        target[i] += scale * source[i]


@_compiled
def _append_to_factor(lower: Array, columns: Array, active: Array, k: int, ridge: float) -> None:
    """Compute row k of the active columns' lower Cholesky factor, which is the row for the column active[k]."""
    column = columns[active[k]]
    row = lower[k]
    n_rows = columns.shape[1]
    for i in range(k):
        row[i] = (_dot(columns[active[i]], column, n_rows) - _dot(lower[i], row, i)) / lower[i, i]
    pivot = _dot(column, column, n_rows) + ridge - _dot(row, row, k)
    row[k] = np.sqrt(max(pivot, _LEAST_PIVOT))


@_compiled
def _remove_from_factor(lower: Array, active: Array, position: int, n_active: int) -> None:
    """Take a column out of `active` and its row out of the factor, which Givens rotations make triangular again."""
    cosines = np.empty(n_active)
    sines = np.empty(n_active)
    for i in range(position, n_active - 1):
        active[i] = active[i + 1]
        row = lower[i]
        for j in range(i + 2):
            row[j] = lower[i + 1, j]
        for j in range(position, i + 1):
            a = row[j]
            b = row[j + 1]
            if j == i:
                cosines[j] = a / np.hypot(a, b)
                sines[j] = b / np.hypot(a, b)
            row[j] = cosines[j] * a + sines[j] * b
            row[j + 1] = cosines[j] * b - sines[j] * a


@_compiled
def active_set(
    columns: Array, linear: Array, l1: Array, l2: Array, lambdas: Array, beta: Array, tolerance: float
) -> Array:
    """Solve exactly on the active columns, which are those with non-zero coefficients, and revise that set.

    A column leaves when its coefficient would change sign. The column that enters is the one that most violates the
    condition for optimality, |gradient| ≤ λ l1. A gradient changes by at most ‖column‖ × the distance that Aβ has
    moved, so most gradients need not be recomputed.
    """
    n_columns, n_rows = columns.shape
    path = np.zeros((len(lambdas), n_columns))
    has_ridge = l2.max() > 0
    most_active = n_columns if has_ridge else min(n_columns, n_rows + 2)

    # These have an entry for each active column, in the order of entry.
    active = np.zeros(most_active, np.int64)
    lower = np.zeros((most_active, most_active + 1))
    step = np.zeros(most_active)
    n_active = 0

    # These have an entry for every column.
    is_active = np.zeros(n_columns, np.bool_)
    signs = np.sign(beta)
    norms = np.zeros(n_columns)
    gradient_bounds = np.full(n_columns, np.inf)

    fitted = np.zeros(n_rows)  # This is Aβ.
    fitted_change = np.zeros(n_rows)

    for j in range(n_columns):
        norms[j] = np.sqrt(_dot(columns[j], columns[j], n_rows))
        if n_active < most_active and norms[j] > 0 and (beta[j] != 0 or l1[j] == 0):
            active[n_active] = j
            is_active[j] = True
            n_active += 1
            _add_multiple(fitted, beta[j], columns[j], n_rows)
        else:
            beta[j] = 0

    most_iterations = 20 * most_active + 100
    for point, penalty in enumerate(lambdas):
        if point == 0 or has_ridge:  # A ridge puts λ on the diagonal, so the factor changes with it.
            for i in range(n_active):
                _append_to_factor(lower, columns, active, i, penalty * l2[active[i]])
        distance_moved = 0.0
        for _ in range(most_iterations):
            # Find the Newton step with the signs held fixed, by forward and then back substitution.
            for i in range(n_active):
                j = active[i]
                descent = linear[j] - _dot(columns[j], fitted, n_rows) - penalty * (l1[j] * signs[j] + l2[j] * beta[j])
                step[i] = (descent - _dot(lower[i], step, i)) / lower[i, i]
            for i in range(n_active - 1, -1, -1):
                step[i] /= lower[i, i]
                _add_multiple(step, -step[i], lower[i], i)

            # Cut the step short where a penalised coefficient first reaches zero.
            fraction = 1.0
            leaving = -1
            for i in range(n_active):
                j = active[i]
                if l1[j] > 0 and step[i] * signs[j] < 0 and abs(beta[j]) < fraction * abs(step[i]):
                    fraction = abs(beta[j] / step[i])
                    leaving = i

            # Take the step.
            fitted_change[:] = 0
            for i in range(n_active):
                beta[active[i]] += fraction * step[i]
                _add_multiple(fitted_change, fraction * step[i], columns[active[i]], n_rows)
            fitted += fitted_change
            distance_moved += np.sqrt(_dot(fitted_change, fitted_change, n_rows))

            if leaving >= 0:
                j = active[leaving]
                beta[j] = 0
                is_active[j] = False
                gradient_bounds[j] = np.inf
                _remove_from_factor(lower, active, leaving, n_active)
                n_active -= 1
                continue

            # Look for a column to enter. If there is none, this λ is solved.
            entering = -1
            worst_violation = tolerance
            for j in range(n_columns):
                gradient_bounds[j] += distance_moved * norms[j]
                if gradient_bounds[j] > penalty * l1[j] and not is_active[j] and norms[j] > 0:
                    gradient = linear[j] - _dot(columns[j], fitted, n_rows)
                    gradient_bounds[j] = abs(gradient)
                    signs[j] = np.sign(gradient)
                    violation = gradient_bounds[j] - penalty * l1[j]
                    if violation > worst_violation:
                        entering = j
                        worst_violation = violation
            distance_moved = 0.0
            if entering < 0 or n_active == most_active:
                break
            active[n_active] = entering
            is_active[entering] = True
            _append_to_factor(lower, columns, active, n_active, penalty * l2[entering])
            n_active += 1
        path[point] = beta
    return path


@_compiled
def coordinate_descent(
    columns: Array, linear: Array, l1: Array, l2: Array, lambdas: Array, beta: Array, tolerance: float
) -> Array:
    """Update one coefficient at a time. This suits a ridge on many columns, where too many are active to factorise.

    Sweeps visit only the non-zero coefficients until those settle. A sweep of every column then confirms the solution.
    """
    n_columns, n_rows = columns.shape
    path = np.zeros((len(lambdas), n_columns))
    squares = np.zeros(n_columns)
    fitted = np.zeros(n_rows)  # This is Aβ.
    for j in range(n_columns):
        squares[j] = _dot(columns[j], columns[j], n_rows)
        _add_multiple(fitted, beta[j], columns[j], n_rows)

    for point, penalty in enumerate(lambdas):
        full_sweep = True
        for _ in range(_MOST_SWEEPS):
            largest_change = 0.0
            for j in range(n_columns):
                if squares[j] > 0 and (full_sweep or beta[j] != 0):
                    # This is the column's product with the partial residual, which leaves the column itself out.
                    partial = linear[j] - _dot(columns[j], fitted, n_rows) + squares[j] * beta[j]
                    soft_thresholded = np.sign(partial) * max(abs(partial) - penalty * l1[j], 0)
                    change = soft_thresholded / (squares[j] + penalty * l2[j]) - beta[j]
                    if change != 0:
                        beta[j] += change
                        _add_multiple(fitted, change, columns[j], n_rows)
                        largest_change = max(largest_change, abs(change) * squares[j])
            settled = largest_change < _SWEEP_TOLERANCE_FACTOR * tolerance
            if full_sweep and settled:
                break
            full_sweep = settled
        path[point] = beta
    return path
