"""Minimise ½‖Aβ‖² − c'β + λ Σ (l1 |β| + ½ l2 β²) for falling λ. `columns` is A', so that each of A's is contiguous."""

from typing import Any

import numpy as np

from lineal.numerics.runtime.compiled import compiled

_compiled = compiled(fastmath={"reassoc", "contract"})
_STEADY = 1e-11  # A ridge this small makes a dependent column's entry a long step, which pushes another out.


@_compiled
def _dot(a: Any, b: Any, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@_compiled
def _add(target: Any, scale: float, source: Any, count: int) -> None:
    for i in range(count):
        target[i] += scale * source[i]


@_compiled
def _grow(lower: Any, columns: Any, active: Any, k: int, ridge: float) -> None:
    """Add a row to the Cholesky factor for the column active[k]."""
    new, row, m = columns[active[k]], lower[k], columns.shape[1]
    for i in range(k):
        row[i] = (_dot(columns[active[i]], new, m) - _dot(lower[i], row, i)) / lower[i, i]
    row[k] = np.sqrt(max(_dot(new, new, m) + ridge - _dot(row, row, k), _STEADY))


@_compiled
def _shrink(lower: Any, active: Any, gone: int, k: int) -> None:
    """Take a row out of the factor, and rotate it back to triangular."""
    cosines, sines = np.empty(k), np.empty(k)
    for i in range(gone, k - 1):
        active[i], row = active[i + 1], lower[i]
        for j in range(i + 2):
            row[j] = lower[i + 1, j]
        for j in range(gone, i + 1):
            a, b = row[j], row[j + 1]
            if j == i:
                cosines[j], sines[j] = a / np.hypot(a, b), b / np.hypot(a, b)
            row[j], row[j + 1] = cosines[j] * a + sines[j] * b, cosines[j] * b - sines[j] * a


@_compiled
def active_set(columns: Any, linear: Any, l1: Any, l2: Any, lambdas: Any, beta: Any, tolerance: float) -> Any:
    """Solve exactly on the non-zero coefficients, dropping one that changes sign and adding the one that most wants in.

    A gradient changes by at most ‖column‖ × the distance that Aβ has moved, so most need not be recomputed.
    """
    (p, m), path = columns.shape, np.zeros((len(lambdas), len(beta)))
    room = p if l2.max() > 0 else min(p, m + 2)
    lower, active, signs, step = np.zeros((room, room + 1)), np.zeros(room, np.int64), np.sign(beta), np.zeros(room)
    norms, fitted, bound, inside = np.zeros(p), np.zeros(m), np.full(p, np.inf), np.zeros(p, np.bool_)
    k, move = 0, np.zeros(m)
    for j in range(p):
        norms[j] = np.sqrt(_dot(columns[j], columns[j], m))
        if k < room and norms[j] > 0 and (beta[j] != 0 or l1[j] == 0):
            active[k], inside[j], k = j, True, k + 1
            _add(fitted, beta[j], columns[j], m)
        else:
            beta[j] = 0
    for point, penalty in enumerate(lambdas):
        if point == 0 or l2.max() > 0:
            for i in range(k):
                _grow(lower, columns, active, i, penalty * l2[active[i]])
        travelled = 0.0
        for _ in range(20 * room + 100):
            for i in range(k):
                j = active[i]
                pull = linear[j] - _dot(columns[j], fitted, m) - penalty * (l1[j] * signs[j] + l2[j] * beta[j])
                step[i] = (pull - _dot(lower[i], step, i)) / lower[i, i]
            for i in range(k - 1, -1, -1):
                step[i] /= lower[i, i]
                _add(step, -step[i], lower[i], i)
            share, gone = 1.0, -1
            for i in range(k):
                j = active[i]
                if l1[j] > 0 and step[i] * signs[j] < 0 and abs(beta[j]) < share * abs(step[i]):
                    share, gone = abs(beta[j] / step[i]), i
            move[:] = 0
            for i in range(k):
                beta[active[i]] += share * step[i]
                _add(move, share * step[i], columns[active[i]], m)
            fitted += move
            travelled += np.sqrt(_dot(move, move, m))
            if gone >= 0:
                j = active[gone]
                beta[j], inside[j], bound[j] = 0, False, np.inf
                _shrink(lower, active, gone, k)
                k -= 1
                continue
            keenest, excess = -1, tolerance
            for j in range(p):
                bound[j] += travelled * norms[j]
                if bound[j] > penalty * l1[j] and not inside[j] and norms[j] > 0:
                    gradient = linear[j] - _dot(columns[j], fitted, m)
                    bound[j], signs[j] = abs(gradient), np.sign(gradient)
                    if bound[j] - penalty * l1[j] > excess:
                        keenest, excess = j, bound[j] - penalty * l1[j]
            travelled = 0.0
            if keenest < 0 or k == room:
                break
            active[k], inside[keenest] = keenest, True
            _grow(lower, columns, active, k, penalty * l2[keenest])
            k += 1
        path[point] = beta
    return path


@_compiled
def coordinate_descent(columns: Any, linear: Any, l1: Any, l2: Any, lambdas: Any, beta: Any, tolerance: float) -> Any:
    """For many columns under a ridge penalty, where too many are non-zero to factorise."""
    (p, m), path = columns.shape, np.zeros((len(lambdas), len(beta)))
    squares, fitted = np.zeros(p), np.zeros(m)
    for j in range(p):
        squares[j] = _dot(columns[j], columns[j], m)
        _add(fitted, beta[j], columns[j], m)
    for point, penalty in enumerate(lambdas):
        everything = True
        for _ in range(100_000):
            largest = 0.0
            for j in range(p):
                if squares[j] > 0 and (everything or beta[j] != 0):
                    pull = linear[j] - _dot(columns[j], fitted, m) + squares[j] * beta[j]
                    change = (
                        np.sign(pull) * max(abs(pull) - penalty * l1[j], 0) / (squares[j] + penalty * l2[j]) - beta[j]
                    )
                    if change != 0:
                        beta[j] += change
                        _add(fitted, change, columns[j], m)
                        largest = max(largest, abs(change) * squares[j])
            if everything and largest < 1000 * tolerance:
                break
            everything = largest < 1000 * tolerance
        path[point] = beta
    return path
