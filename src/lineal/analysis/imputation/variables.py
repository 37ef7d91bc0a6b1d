"""The columns that take part in an imputation, and the reasons for which the others do not."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from lineal.analysis.diagnostics.data_columns import is_id_name, is_time_name
from lineal.analysis.scales.limits import stray_code
from lineal.data.columns import Factor, Numeric, missing_rows
from lineal.data.frame import Frame
from lineal.data.value_labels import is_non_answer
from lineal.errors import LinealError, require_choice, warn
from lineal.formula.model_frame import refuse_numbers_stored_as_text
from lineal.numerics.arrays import Array
from lineal.numerics.imputation.conditional import Clusters, Method
from lineal.numerics.imputation.matching import nearest_donors

Reason = Literal["excluded", "empty", "constant", "identifier", "text", "date", "doubt"]

MOST_CATEGORIES = 50
_MOST_COMPLETE_CATEGORIES = 500
_FEWEST_IDENTIFIERS = 10
_FEWEST_BATTERY_ITEMS = 4
_CHANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Variable:
    """A column as codes into the distinct values that an imputation can give it.

    Attributes:
        name: The column's name.
        column: Its values as they were given.
        codes: Each row's place among the distinct values, or −1 where that is unknown.
        examples: For each distinct value, a row that has it.
        numbers: The distinct values as numbers, in ascending order, if they are numbers or have codes.
        method: How it is imputed.
        is_cluster_level: Whether it has one value in each cluster.
        is_extended: Whether its `numbers` go beyond those observed. Such a value's example is the nearest row.
    """

    name: str
    column: Numeric | Factor
    codes: Array
    examples: Array
    numbers: Array | None
    method: Method
    is_cluster_level: bool = False
    is_extended: bool = False

    @cached_property
    def missing(self) -> Array:
        return np.flatnonzero(self.codes < 0)

    @cached_property
    def gaps(self) -> Array:
        """Whether each row lacked a value as given, even if that is known from other rows or columns."""
        return missing_rows(self.column)

    @cached_property
    def observed(self) -> Array:
        return np.flatnonzero(self.codes >= 0)

    @cached_property
    def observed_codes(self) -> Array:
        return self.codes[self.observed]

    @cached_property
    def scores(self) -> Array:
        """The distinct values as numbers. Categories with no codes count by their positions."""
        return np.arange(1.0, len(self.examples) + 1) if self.numbers is None else self.numbers

    @property
    def is_rating(self) -> bool:
        """Whether its categories are taken as numbers."""
        return isinstance(self.column, Factor) and self.method == "pmm"

    @cached_property
    def coding(self) -> Array:
        """The variable's columns in a model, with an entry for each distinct value."""
        return coding_of(self.scores, self.observed_codes, is_numeric=self.method == "pmm")

    def completed(self, imputed: Array | None) -> Array:
        """Return the codes of all the rows, given those of the missing ones."""
        if imputed is None:
            return self.codes
        codes = self.codes.copy()
        codes[self.missing] = imputed
        return codes

    def values(self, codes: Array) -> Numeric | Factor:
        """Return the column that has these codes."""
        return Numeric(self.scores[codes]) if self.is_extended else self.column.take(self.examples[codes])

    def known_from(self, other: "Variable") -> "Variable":
        """Fill the gaps in which a function of this variable is known, from the row that is nearest in that."""
        both = np.flatnonzero((self.codes >= 0) & (other.codes >= 0))
        gaps = np.flatnonzero((self.codes < 0) & (other.codes >= 0))
        donors = nearest_donors(other.scores[other.codes[both]], other.scores[other.codes[gaps]])
        codes = self.codes.copy()
        codes[gaps] = self.codes[both[donors]]
        return replace(self, codes=codes)


def coding_of(scores: Array, codes: Array, *, is_numeric: bool) -> Array:
    """Return a number standardised, or else the centred indicators of all the categories but the first.

    The indicators are doubled, which gives one that splits the rows in half a unit variance too.
    """
    if is_numeric:
        scaled = scores / (np.abs(scores).max() or 1.0)  # The squares of huge numbers would overflow.
        return np.asarray((scaled[None] - scaled[codes].mean()) / (scaled[codes].std() or 1.0))
    shares = np.bincount(codes, minlength=len(scores)) / len(codes)
    return np.asarray(2 * (np.eye(len(scores)) - shares[:, None])[1:])


def as_variable(name: str, column: Numeric | Factor) -> Variable:
    """Return a column with mice's method for its type."""
    if isinstance(column, Numeric):
        observed = np.flatnonzero(~np.isnan(column.values))
        keys = column.values[observed]
    else:
        observed = np.flatnonzero(column.codes >= 0)
        keys = column.codes[observed]
        if _has_scores(column):
            keys = column.lookup(np.array([(column.scores or {})[level] for level in column.levels]))[observed]
    distinct, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    codes = np.full(len(column), -1)
    codes[observed] = places
    numbers = distinct.astype(float) if isinstance(column, Numeric) or _has_scores(column) else None

    method: Method = "multinomial"
    if isinstance(column, Numeric):
        method = "logistic" if column.kind == "logical" else "pmm"
    elif len(distinct) <= 2:
        method = "logistic"
    elif column.ordered:
        method = "ordinal"
    return Variable(name, column, codes, observed[firsts], numbers, method)


def _has_scores(column: Factor) -> bool:
    """Tell whether labelled categories can be taken as their codes, which must keep any order that they have."""
    if column.scores is None or any(map(is_non_answer, column.used_levels())):
        return False
    codes = [column.scores[level] for level in column.levels]
    return len(set(codes)) == len(codes) and (not column.ordered or codes == sorted(codes))


def screened(
    frame: Frame, needed: Collection[str], excluded: Collection[str], *, is_clustered: bool
) -> tuple[list[Variable], dict[str, Reason]]:
    """Return the columns that can take part, and why the others cannot. No guess leaves out one that is `needed`."""
    variables = []
    reasons: dict[str, Reason] = {}
    for name in frame.names:
        frame.series(name)  # This refuses a name that two columns have.
        if name in excluded:
            reasons[name] = "excluded"
            continue
        try:
            column = frame.column(name)
            if name not in needed:
                refuse_numbers_stored_as_text(name, column)
        except LinealError as doubt:
            if name in needed:
                raise
            warn(f"Left out of the imputation: {doubt}")
            reasons[name] = "doubt"
            continue
        variable = as_variable(name, column)
        reason = _reason_to_leave_out(variable, is_needed=name in needed)
        if reason:
            reasons[name] = reason
        else:
            _require_usable(variable)
            variables.append(variable)
        if not reason and variable.numbers is not None and (doubt_of_code := stray_code(name, variable.numbers)):
            warn(doubt_of_code)
        if reason == "identifier" and not is_clustered and 2 * len(variable.examples) <= len(variable.observed):
            warn(
                f"The values of '{name}' repeat, so it seems to name groups of rows. Give cluster='{name}' to keep "
                "their likeness in the imputed values. If it is a quantity, name it in methods=."
            )
    return variables, reasons


def _reason_to_leave_out(variable: Variable, *, is_needed: bool) -> Reason | None:
    column = variable.column
    n_values = len(variable.examples)
    n_observed = len(variable.observed)
    if n_values < 2:
        return "constant" if n_values else "empty"
    if is_needed:
        return None
    if isinstance(column, Numeric) and column.is_time:
        return None if column.is_duration else "date"
    is_named = is_id_name(variable.name)
    if isinstance(column, Factor):
        is_mostly_distinct = n_values >= _FEWEST_IDENTIFIERS and 2 * n_values > n_observed
        if n_values > MOST_CATEGORIES or is_mostly_distinct or n_values == len(column):
            return "identifier" if is_named or n_values == len(column) else "text"
        return None
    if n_values < min(_FEWEST_IDENTIFIERS, n_observed) or not np.array_equal(variable.scores, variable.scores.round()):
        return None
    is_serial = n_values == len(column) >= _FEWEST_IDENTIFIERS and np.ptp(variable.scores) == n_values - 1
    return "identifier" if is_named or (is_serial and not is_time_name(variable.name)) else None


def _require_usable(variable: Variable) -> None:
    if variable.numbers is not None and np.isinf(variable.numbers).any():
        raise LinealError(
            f"'{variable.name}' has infinite values. Make them missing or recode them, or name it in exclude=."
        )
    most = MOST_CATEGORIES if len(variable.missing) else _MOST_COMPLETE_CATEGORIES
    if variable.method != "pmm" and len(variable.examples) > most:
        raise LinealError(
            f"'{variable.name}' has {len(variable.examples):,} categories, and an imputation takes "
            f"{most} at most. Merge some, or give it as cluster= if they are groups of rows."
        )


def with_methods(
    variables: list[Variable], methods: Mapping[str, Method], items: Collection[str], in_formula: Collection[str]
) -> list[Variable]:
    """Give variables the methods that were asked for, and take ratings as numbers.

    A labelled or ordered column is a rating if it is among the `items` of scales, or if several columns share its
    answers. An ordered one keeps its own model if it is `in_formula`, as the analysis will use its categories.
    """
    uses = Counter(map(_answers, variables))
    changed = []
    for variable in variables:
        answers = _answers(variable)
        is_rating = bool(answers) and (variable.name in items or uses[answers] >= _FEWEST_BATTERY_ITEMS)
        keeps_model = variable.method == "logistic" or (variable.method == "ordinal" and variable.name in in_formula)
        if variable.name in methods:
            variable = _with_method(variable, methods[variable.name])
        elif is_rating and not keeps_model:
            variable = replace(variable, method="pmm")
        changed.append(variable)
    return changed


def _answers(variable: Variable) -> tuple[object, ...]:
    """Return the categories of a column that has codes or an order to match by, and otherwise nothing."""
    column = variable.column
    if not isinstance(column, Factor):
        return ()
    if column.scores and variable.numbers is not None:
        return tuple(column.scores.items())
    return column.levels if column.ordered and not any(map(is_non_answer, column.used_levels())) else ()


def _with_method(variable: Variable, method: Method) -> Variable:
    require_choice(f"methods['{variable.name}']", method, get_args(Method))
    n_values = len(variable.examples)
    if method == "logistic" and n_values > 2:
        raise LinealError(f"'{variable.name}' has {n_values:,} values, and 'logistic' needs two. Use 'multinomial'.")
    if method == "pmm" and variable.method == "multinomial" and variable.numbers is None:
        raise LinealError(
            f"The categories of '{variable.name}' have no order or codes to match by. Order them, or use 'multinomial'."
        )
    changed = replace(variable, method="logistic" if n_values == 2 and method != "pmm" else method)
    _require_usable(changed)
    return changed


def at_its_level(variable: Variable, clusters: Clusters) -> Variable:
    """Mark a variable that is constant within clusters, and copy its value to the rows of a cluster that lack it."""
    own_clusters = clusters.codes[variable.observed]
    by_cluster = np.full(len(clusters.firsts), -1)
    by_cluster[own_clusters] = variable.observed_codes
    if (by_cluster[own_clusters] != variable.observed_codes).any():
        return variable
    # A variable that was seen about once in each cluster agrees with itself for want of a chance to differ.
    agreement = ((np.bincount(variable.observed_codes) / len(variable.observed)) ** 2).sum()
    repeats = len(variable.observed) - np.count_nonzero(by_cluster >= 0)
    if len(variable.missing) and agreement**repeats > _CHANCE:
        return variable
    return replace(variable, codes=by_cluster[clusters.codes], is_cluster_level=True)
