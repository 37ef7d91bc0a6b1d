"""Columns of the data that cannot change alone: dummies of one variable, and squares or products made beforehand."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lineal.data.columns import Factor
from lineal.errors import LinealError, listing
from lineal.formula import syntax
from lineal.models.core.problem import LoadedProblem
from lineal.numerics.arrays import Array

_FEWEST_SPARE_ROWS = 8
_FEWEST_DEPARTURES = 5  # Columns that are nearly constant can agree by chance.
_MOST_ROWS_SCREENED = 2_000
_UNEXPLAINED = 1e-5  # This share of a curve's sum of squares allows for rounding in a file.
_ROUNDING = 1e-18
_PROBES = 4
_CHANCE_OF_MEMBER = 0.05
_CHANCE_OF_SET = 1e-4
_TRANSFORMS = {"log({})": np.log, "log1p({})": np.log1p, "sqrt({})": np.sqrt, "I(1/{})": np.reciprocal}


@dataclass(frozen=True)
class Computed:
    """A column that is a function of its `sources`, which a formula would write as `term`."""

    name: str
    sources: Sequence[str]
    term: str

    @property
    def columns(self) -> list[str]:
        return [*self.sources, self.name]

    @property
    def refusal(self) -> LinealError:
        return LinealError(
            f"'{self.name}' is computed from {listing(self.sources)}, so none of them can change alone. Write "
            f"{self.term} in the formula in its place."
        )


@dataclass(frozen=True)
class DummySet:
    """Columns of 0 and 1, of which no row has two. If every row has one, the last stands as the `reference`."""

    names: Sequence[str]
    reference: str | None


class TiedColumns:
    """The ties among some columns, in the rows that a fit uses."""

    def __init__(self, problem: LoadedProblem, names: Sequence[str]) -> None:
        numbers = {name: _numbers(problem, name) for name in names}
        columns = {name: values for name, values in numbers.items() if values is not None}
        self.computed = list(_computed(columns)) if len(columns) > 1 else []
        dummies = {
            name: values == 1
            for name, values in columns.items()
            if not isinstance(problem.frame.column(name), Factor) and _is_dummy(values)
        }
        self.dummy_sets = list(_dummy_sets(dummies))

    def computation_with(self, name: str) -> Computed | None:
        return next((each for each in self.computed if name in each.columns), None)

    def require_together(self, changed: Collection[str]) -> None:
        """Refuse to change a computed column or one of its sources while another of them is held."""
        for computed in self.computed:
            if len({name in changed for name in computed.columns}) > 1:
                raise computed.refusal

    def set_of(self, name: str) -> DummySet | None:
        return next((each for each in self.dummy_sets if name in each.names), None)


def _numbers(problem: LoadedProblem, name: str) -> Array | None:
    """Return a column as the numbers from which another could have been computed, if it varies and has no gaps."""
    column = problem.frame.column(name)
    if not isinstance(column, Factor):
        values = column.floats
    elif column.scores is not None:
        values = column.lookup(np.array([column.scores.get(level, np.nan) for level in column.levels]))
    elif len(column.used_levels(problem.model.rows)) == 2:
        values = column.codes.astype(float)
    else:
        return None
    used = problem.model.used(values)
    return used if 0 < np.ptp(used) < np.inf else None


def _is_dummy(values: Array) -> bool:
    return values[0] in (0, 1) and bool(((values == 0) | (values == 1)).all())


def _standardised(values: Array) -> Array:
    """Centre each row, and give it a mean square of one unless it is constant."""
    centred = values - values.mean(axis=-1, keepdims=True)
    centred /= np.maximum(np.abs(centred).max(axis=-1, keepdims=True), np.finfo(float).tiny)
    spreads = centred.std(axis=-1, keepdims=True)
    return np.asarray(centred / np.where(spreads > 0, spreads, 1))


def _residuals(values: Array, on: Array) -> Array:
    """Return what a constant and the rows of `on` leave of each row of the values."""
    basis = np.vstack([np.ones(on.shape[1]), on])
    return np.asarray(values - np.linalg.lstsq(basis.T, values.T)[0].T @ basis)


def _follow(curve: Array, sources: Array, columns: Array) -> Array:
    """Tell which columns are a multiple of a curve, apart from a linear function of its sources."""
    left = _residuals(np.vstack([curve, columns]), sources)
    sizes = np.einsum("ji,ji->j", left, left)
    is_curved = sizes > _ROUNDING * len(curve)
    is_parallel = (left[1:] @ left[0]) ** 2 > (1 - _UNEXPLAINED) * sizes[0] * sizes[1:]
    return np.asarray(is_curved[0] & is_curved[1:] & is_parallel)


def _curve(term: str, sources: Array) -> Array:
    if term in _TRANSFORMS:
        with np.errstate(all="ignore"):
            return _standardised(_TRANSFORMS[term](sources[0]))
    first, last = _standardised(sources[[0, -1]])
    return np.asarray(first * last)


def _computed(columns: Mapping[str, Array]) -> Iterator[Computed]:
    """Candidates are found in some of the rows, and confirmed in all."""
    names = list(columns)
    step = math.ceil(len(columns[names[0]]) / _MOST_ROWS_SCREENED)
    screened = np.array([values[::step] for values in columns.values()])
    if screened.shape[1] < len(names) + _FEWEST_SPARE_ROWS:
        return
    standard = _standardised(screened)
    found: set[str] = set()
    for term, places in _candidates(screened, standard):
        sources = [names[place] for place in places]
        for place in np.flatnonzero(_follow(_curve(term, screened[places]), standard[places], standard)):
            name = names[place]
            whole = np.array([columns[each] for each in (*sources, name)])
            curve = _curve(term, whole[:-1])
            if name in found or not np.isfinite(curve).all() or _is_half_fraction(whole):
                continue
            departures = np.count_nonzero(whole != np.median(whole, axis=1, keepdims=True), axis=1)
            if departures.min() < _FEWEST_DEPARTURES:
                continue
            if _follow(curve, _standardised(whole[:-1]), _standardised(whole[-1:]))[0]:
                found.add(name)
                yield Computed(name, sources, term.format(*(syntax.name(each).text for each in sources)))


def _is_half_fraction(columns: Array) -> bool:
    """In a fractional design each of three two-valued factors is the product of the others, and yet each was set."""
    is_high = columns == columns.max(axis=1, keepdims=True)
    is_low = columns == columns.min(axis=1, keepdims=True)
    return len(columns) == 3 and bool((is_high | is_low).all()) and np.ptp(is_high.sum(axis=0) % 2) == 0


def _candidates(screened: Array, standard: Array) -> Iterator[tuple[str, list[int]]]:
    """Yield the squares, products and transforms that seem to lie in the span of the columns.

    Such a curve is orthogonal to whatever the columns are, so a few such vectors test all the pairs at once.
    """
    probes = _residuals(np.random.default_rng(0).standard_normal((_PROBES, standard.shape[1])), standard)
    bound = 100 * _PROBES * _UNEXPLAINED
    outside = sum(((standard * probe) @ standard.T) ** 2 for probe in probes)
    is_inside = outside < bound * (standard**2 @ standard.T**2)

    # The product of two-valued columns is linear in them unless all four combinations occur.
    is_high = screened == screened.max(axis=1, keepdims=True)
    is_binary = (is_high | (screened == screened.min(axis=1, keepdims=True))).all(axis=1)
    sides = is_high.astype(float), (~is_high).astype(float)
    is_crossed = np.all([first @ second.T > 0 for first in sides for second in sides], axis=0)
    is_inside &= is_crossed | ~np.outer(is_binary, is_binary)
    for first in np.flatnonzero(is_inside.diagonal()).tolist():
        yield "I({}^2)", [first]
    for pair in np.argwhere(np.triu(is_inside, 1)).tolist():
        yield "{}:{}", pair

    # The logarithm of a column that is far from zero is nearly the column itself, so only its bend is tested.
    for term, transform in _TRANSFORMS.items():
        with np.errstate(all="ignore"):
            curves = _standardised(transform(screened))
        bends = curves - standard * np.mean(curves * standard, axis=1, keepdims=True)
        is_spanned = np.sum((bends @ probes.T) ** 2, axis=1) < bound * np.sum(bends**2, axis=1)
        for first in np.flatnonzero(is_spanned & ~is_binary).tolist():
            yield term, [first]


def _dummy_sets(dummies: Mapping[str, Array]) -> Iterator[DummySet]:
    """Dummies that never meet are a set, unless they are so rare that chance would keep them apart."""
    counts = {name: int(np.count_nonzero(values)) for name, values in dummies.items()}
    groups: list[tuple[list[str], Array]] = []
    for name in sorted(dummies, key=counts.__getitem__, reverse=True):
        for members, is_taken in groups:
            if not (is_taken & dummies[name]).any():
                members.append(name)
                is_taken |= dummies[name]
                break
        else:
            groups.append(([name], dummies[name].copy()))

    for members, is_taken in groups:
        n_rows = len(is_taken)
        total = int(np.count_nonzero(is_taken))
        apart = {name: _log_chance_apart(counts[name], total - counts[name], n_rows) for name in members}
        names = [name for name in dummies if apart.get(name, 0) < math.log(_CHANCE_OF_MEMBER)]
        taken = np.cumsum([0, *(counts[name] for name in names)]).tolist()
        log_chance = sum(
            _log_chance_apart(counts[name], before, n_rows) for name, before in zip(names, taken, strict=False)
        )
        if log_chance < math.log(_CHANCE_OF_SET):
            yield DummySet(names, names[-1] if taken[-1] == n_rows else None)


def _log_chance_apart(count: int, taken: int, n_rows: int) -> float:
    """Return the log of the chance that `count` rows drawn at random miss all of those that are `taken`."""
    free = n_rows - taken
    return (
        math.lgamma(free + 1)
        - math.lgamma(free - count + 1)
        - math.lgamma(n_rows + 1)
        + math.lgamma(n_rows - count + 1)
    )
