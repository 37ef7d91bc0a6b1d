"""Columns that are functions of others, such as a scale's score. They predict nothing, and follow their sources.

Imputed like any other, such a column and its sources would reproduce one another's first guesses forever.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lineal.analysis.imputation.variables import Variable
from lineal.analysis.scales.items import Item
from lineal.data.columns import Factor, Numeric
from lineal.data.frame import Frame
from lineal.numerics.arrays import Array
from lineal.numerics.imputation.matching import nearest_donors
from lineal.numerics.linalg.triangular import semidefinite_root

_UNEXPLAINED = 1e-4  # This share of a column's variance allows for rounding, as of a mean to two decimals.
_FEWEST_SPARE_ROWS = 8
_FEWEST_DEPARTURES = 5  # Columns that are nearly constant can agree by chance.
_LEAST_WEIGHT = 0.01  # A standardised coefficient below this is only rounding.
_FEWEST_REPEATS = 5
_MOST_ROWS_SEARCHED = 5_000


@dataclass(frozen=True, eq=False)
class Composite:
    """A weighted sum of variables.

    Attributes:
        name: Its column.
        sources: The variables.
        parts: What each distinct value of each source adds to the sum.
        offset: The constant in the sum.
        given: The values that were observed, and NaN elsewhere.
        is_whole: Whether those are all whole numbers, as the others must then be.
    """

    name: str
    sources: Sequence[Variable]
    parts: Sequence[Array]
    offset: float
    given: Array
    is_whole: bool = False

    def values(self, codes: Mapping[str, Array], rows: Array) -> Numeric:
        """Return the column in some rows, given its sources' codes there."""
        total = np.full(len(rows), self.offset, float)
        for source, part in zip(self.sources, self.parts, strict=True):
            total += part[codes[source.name]]
        given = self.given[rows]
        # Rounding takes away the noise of weights that were estimated, so that equal sums are equal.
        return Numeric(np.where(np.isnan(given), total.round() if self.is_whole else _significant(total), given))


def _significant(values: Array) -> Array:
    largest = np.abs(values).max(initial=0) or 1.0
    return values.round(11 - int(np.log10(largest)))


@dataclass(frozen=True, eq=False)
class Recoding:
    """A function of one variable, such as age groups of age. `table` has its code for each of the source's codes."""

    variable: Variable
    sources: Sequence[Variable]
    table: Array

    @property
    def name(self) -> str:
        return self.variable.name

    def codes(self, codes: Mapping[str, Array], rows: Array) -> Array:
        given = self.variable.codes[rows]
        return np.where(given < 0, self.table[codes[self.sources[0].name]], given)

    def values(self, codes: Mapping[str, Array], rows: Array) -> Numeric | Factor:
        """Return the column in some rows, given its source's codes there."""
        return self.variable.values(self.codes(codes, rows))


Derived = Composite | Recoding


def scale_score(frame: Frame, name: str, items: Sequence[Item], variables: Mapping[str, Variable]) -> Composite:
    """Return a scale's mean as a sum of its items. One that is not among the variables is a constant."""
    shares = {item.name: item.scored() / len(items) for item in items}
    sources = [variables[item] for item in shares if item in variables]
    offset = sum(float(share[0]) for item, share in shares.items() if item not in variables)
    parts = [shares[source.name][source.examples] for source in sources]
    return Composite(name, sources, parts, offset, frame.series(name).to_numpy(float))


def separate_derived(
    variables: Sequence[Variable], kept: Collection[str], preferred: Collection[str]
) -> tuple[list[Variable], list[Derived]]:
    """Return the variables that are no function of others, and the rest.

    Those named in `kept` are among the first. Of two that are functions of each other, a `preferred` one is.
    """
    free = {variable.name: variable for variable in variables}
    derived: list[Derived] = []
    protected = set(kept)
    for rows, names in _sets_observed_together(variables):
        while composite := _composite_among([free[name] for name in names if name in free], rows, protected, preferred):
            variable = free.pop(composite.name)
            derived.append(composite)
            protected.update(source.name for source in composite.sources)
            if len(composite.sources) == 1:
                free[composite.sources[0].name] = composite.sources[0].known_from(variable)
    for source, variable in _nested_pairs(sorted(free.values(), key=lambda each: each.name not in preferred)):
        can_follow = source.name in free and variable.name in free and variable.name not in protected
        if can_follow and (recoding := _recoding(source, variable)):
            del free[variable.name]
            derived.append(recoding)
            protected.add(source.name)
    return list(free.values()), derived


def _sets_observed_together(variables: Sequence[Variable]) -> Iterator[tuple[Array, list[str]]]:
    """Yield rows, and numeric variables that are all observed in them, among which a linear relation may hold.

    They are all the variables, those that are observed wherever one is, and the pairs that correlate perfectly.
    """
    numeric = [variable for variable in variables if variable.numbers is not None]
    if len(numeric) < 2:
        return
    names = np.array([variable.name for variable in numeric], object)
    n_rows = len(numeric[0].codes)
    searched = np.arange(0, n_rows, -(-n_rows // _MOST_ROWS_SEARCHED))
    seen = np.array([variable.codes[searched] >= 0 for variable in numeric], float)
    together = np.dot(seen, seen.T)
    covers = together == together.diagonal()[:, None]

    values = np.array([_standardised(variable)[variable.codes[searched]] for variable in numeric]) * seen
    sums = np.dot(values, seen.T)
    spreads = np.dot(values**2, seen.T) * together - sums**2
    covariances = np.dot(values, values.T) * together - sums * sums.T
    pairs = np.argwhere(np.triu(covariances**2 > (1 - _UNEXPLAINED) * np.abs(spreads * spreads.T), 1))
    sets = [np.arange(len(numeric)), *map(np.flatnonzero, covers), *pairs]
    for members in dict.fromkeys(tuple(each.tolist()) for each in sets if len(each) > 1):
        is_complete = np.logical_and.reduce([numeric[member].codes >= 0 for member in members])
        yield np.flatnonzero(is_complete), names[list(members)].tolist()


def _standardised(variable: Variable) -> Array:
    scores = variable.scores / np.abs(variable.scores).max()
    return np.asarray(scores - scores[variable.observed_codes].mean())


def _composite_among(
    variables: Sequence[Variable], rows: Array, protected: set[str], preferred: Collection[str]
) -> Composite | None:
    """Find a variable that is a linear function of the others in these rows."""
    if len(variables) < 2 or len(rows) < len(variables) + _FEWEST_SPARE_ROWS:
        return None
    variables = [variable for variable in variables if _departures(variable.codes[rows]) >= _FEWEST_DEPARTURES]
    if len(variables) < 2:
        return None
    values = np.array([variable.scores[variable.codes[rows]] for variable in variables])
    scaled = values / np.abs(values).max(axis=1, keepdims=True)
    correlations = np.corrcoef(scaled)
    # A relation's last member may be an item, which the others explain less well than they do the total.
    pivots = semidefinite_root(correlations, 100 * _UNEXPLAINED).diagonal()
    for last in np.flatnonzero(pivots == 0):
        earlier = np.flatnonzero(pivots[:last])
        coef = np.linalg.solve(correlations[np.ix_(earlier, earlier)], correlations[earlier, last])
        sizes = dict(zip([*earlier.tolist(), int(last)], [*np.abs(coef).tolist(), 1.0], strict=True))
        members = [member for member, size in sizes.items() if size > _LEAST_WEIGHT]
        # A total has the largest standardised coefficient. Of two copies, the one with more gaps follows the other.
        total = max(
            members,
            key=lambda i: (round(sizes[i], 2), variables[i].name not in preferred, len(variables[i].missing), i),
        )
        if len(members) == 2 and variables[total].name in protected:
            total = sum(members) - total
        others = [member for member in members if member != total]
        if variables[total].name in protected or not isinstance(variables[total].column, Numeric):
            continue
        if composite := _fitted_composite(variables[total], [variables[i] for i in others], rows):
            return composite
    return None


def _departures(codes: Array) -> int:
    """Count the rows that do not have the commonest value."""
    return len(codes) - int(np.bincount(codes).max())


def _fitted_composite(total: Variable, sources: list[Variable], rows: Array) -> Composite | None:
    assert isinstance(total.column, Numeric)
    if total.column.kind != "number":
        return None
    x = np.array([source.scores[source.codes[rows]] for source in sources]).T
    y = total.scores[total.codes[rows]]
    centred = x - x.mean(axis=0)
    scales = np.abs(centred).max(axis=0)
    weights = np.linalg.lstsq(centred / scales, y - y.mean())[0] / scales
    if np.var(y - centred @ weights) > _UNEXPLAINED * np.var(y):
        return None
    offset = float(y.mean() - x.mean(axis=0) @ weights)
    parts = [weight * source.scores for weight, source in zip(weights, sources, strict=True)]
    return Composite(total.name, sources, parts, offset, total.column.floats, not (total.scores % 1).any())


def _nested_pairs(variables: Sequence[Variable]) -> Iterator[tuple[Variable, Variable]]:
    """Yield each incomplete variable with those that are missing wherever it is, and have no more values."""
    incomplete = [variable for variable in variables if len(variable.missing)]
    for source in incomplete:
        for variable in incomplete:
            is_coarser = variable is not source and len(variable.examples) <= len(source.examples)
            if is_coarser and variable.codes[source.missing[0]] < 0 and (variable.codes[source.missing] < 0).all():
                yield source, variable


def _recoding(source: Variable, variable: Variable) -> Recoding | None:
    """Return the function that gives a variable from a source, if it has one that cannot be chance."""
    inputs = source.codes[variable.observed]
    outputs = variable.observed_codes
    table = np.full(len(source.examples), -1)
    table[inputs] = outputs
    if (table[inputs] != outputs).any() or _departures(outputs) < _FEWEST_DEPARTURES:
        return None
    known = np.flatnonzero(table >= 0)
    is_ordered = source.method != "multinomial"
    steps = np.diff(table[known])
    is_in_bands = variable.numbers is None and np.count_nonzero(steps) == len(variable.examples) - 1
    is_monotone = is_in_bands or (steps >= 0).all() or (steps <= 0).all()
    is_repeated = len(inputs) >= _FEWEST_REPEATS * len(known)
    if len(inputs) < 2 * _FEWEST_SPARE_ROWS or not (is_repeated or (is_ordered and is_monotone)):
        return None
    if not is_ordered and len(known) < len(table):
        return None
    return Recoding(variable, [source], table[known[nearest_donors(source.scores[known], source.scores)]])
