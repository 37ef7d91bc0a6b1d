"""This module holds the data of a structural equation model, and refuses data that no model could be fitted to."""

from dataclasses import dataclass

import numpy as np

from lineal.data.frame import Frame
from lineal.data.streams.source import needs_memory
from lineal.errors import LinealError
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.triangular import semidefinite_root
from lineal.numerics.sem.saturated import Saturated

MOST_GROUPS = 100
MOST_INCOMPLETE_VARIABLES = 100
_MOST_VARIANCE = 1e150  # The variance of a variance is of the order of its square, which must not overflow.
_LEAST_RELATIVE_SD = 1e-14  # A variable whose SD is under this share of its mean is constant.
_LEAST_PIVOT = 1e-11


@dataclass(frozen=True)
class Group:
    """A group holds the observed variables of some of the rows, in the order of `Roles.observed`.

    Attributes:
        name: Its level of the grouping variable, or empty if there is none.
        n: Its number of rows.
        moments: Their means and covariances, with the rows themselves if they are in memory.
        positions: The rows' positions in the data, if they are in memory.
    """

    name: str
    n: int
    moments: Saturated
    positions: Array | None = None

    @property
    def values(self) -> Array:
        """Return the rows, with ordered variables as codes. Streamed data is refused."""
        if self.moments.patterns is None:
            raise needs_memory("A robust, bootstrapped or ordinal sem")
        return self.moments.patterns.values

    @property
    def where(self) -> str:
        """Return the words that place a message in this group, if there are several."""
        return _where(self.name)


@dataclass(frozen=True)
class Sample:
    """A sample is one group, or several.

    Attributes:
        groups: The groups, of which the first is the reference.
        levels: Each variable's number of levels, or 0 if it is not ordered.
        labels: The label to show for each column of the data.
        notes: What the printout should say about how the data was read and coded.
        frame: The data, if its rows are in memory.
    """

    groups: list[Group]
    levels: list[int]
    labels: dict[str, str]
    notes: list[str]
    frame: Frame | None = None

    @property
    def n(self) -> int:
        return sum(group.n for group in self.groups)

    @property
    def shares(self) -> list[float]:
        return [group.n / self.n for group in self.groups]

    @property
    def is_complete(self) -> bool:
        return all(group.moments.is_complete for group in self.groups)

    def has_gaps(self, variable: int) -> bool:
        """Say whether a variable has a missing value in any group."""
        return not self.is_complete and any(np.isnan(group.values[:, variable]).any() for group in self.groups)


def _where(group: str) -> str:
    return f" in the group '{group}'" if group else ""


def group_of_rows(name: str, values: Array, positions: Array, variables: list[str]) -> Group:
    """Estimate a group's moments. `values` has a row for each case, with NaN where a value is missing."""
    where = _where(name)
    _require_enough_rows(len(values), variables, where)
    is_present = ~np.isnan(values)
    with np.errstate(over="ignore", invalid="ignore"):
        if not is_present.all():
            _require_coverage(is_present, variables, where)
            _require_varying(np.nanvar(values, axis=0), np.nanmean(values, axis=0), variables, where)
        try:
            group = Group(name, len(values), Saturated.of(values), positions)
        except ArithmeticError:
            raise LinealError(
                f"The variables' covariances cannot be estimated{where}: one is determined by the others, or too few "
                "rows have them all. Take out such a variable, or those with the most missing values."
            ) from None
    require_independent(group, variables)
    return group


def _require_enough_rows(n: int, names: list[str], where: str) -> None:
    if n <= len(names):
        raise LinealError(
            f"There are too few complete rows, {n}, for {len(names)} variables{where}. Add rows, or drop variables."
        )


def _require_coverage(is_present: Array, names: list[str], where: str) -> None:
    """Refuse variables, or pairs of them, that have too few values to give a variance or a covariance."""
    if len(names) > MOST_INCOMPLETE_VARIABLES:
        raise LinealError(f"missing='fiml' takes up to {MOST_INCOMPLETE_VARIABLES} observed variables. Use fewer.")
    present = is_present.astype(float)
    together = present.T @ present
    if not together.diagonal().all():
        raise LinealError(f"'{names[together.diagonal().argmin()]}' has no values{where}. Take it out of the model.")
    first, second = np.unravel_index(together.argmin(), together.shape)
    if not together[first, second]:
        raise LinealError(
            f"No row{where} has both '{names[first]}' and '{names[second]}', so the fit cannot be tested against "
            "their covariance. Take one of them out."
        )


def _require_varying(variances: Array, means: Array, names: list[str], where: str) -> None:
    too_large = np.flatnonzero(~(variances < _MOST_VARIANCE))  # The negation catches NaN too.
    if len(too_large):
        raise LinealError(f"'{names[too_large[0]][:60]}' is too large to compute with. Give it larger units.")
    constant = np.flatnonzero(np.sqrt(variances) <= _LEAST_RELATIVE_SD * np.abs(means))
    if len(constant):
        raise LinealError(f"'{names[constant[0]]}' is constant on the rows used{where}. Take it out of the model.")


def require_independent(group: Group, names: list[str]) -> None:
    """Refuse a group whose covariance matrix is singular, and say why it is."""
    covariance = group.moments.covariance
    _require_enough_rows(group.n, names, group.where)
    _require_varying(covariance.diagonal(), group.moments.means, names, group.where)
    sds = np.sqrt(covariance.diagonal())
    root = semidefinite_root(covariance / sds / sds[:, None], _LEAST_PIVOT)
    aliased = np.flatnonzero(root.diagonal() == 0)
    if len(aliased):
        raise LinealError(
            f"'{names[aliased[0]]}' is determined by the model's other variables{group.where}. Take one of them out."
        )
