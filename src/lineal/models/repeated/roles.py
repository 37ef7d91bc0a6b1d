"""Which of a formula's variables vary within subjects, which between them, and which are covariates."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric
from lineal.errors import LinealError, counted, listing, warn
from lineal.formula.syntax import Node
from lineal.formula.terms import Term, Terms
from lineal.models.repeated.measurements import Measurements
from lineal.numerics.arrays import Array

_MOST_GROUP_CODES = 6  # A covariate with no more whole values than this may well be codes for groups.


@dataclass(frozen=True)
class Roles:
    """The variables as the user wrote them, in the formula's order.

    Attributes:
        within: The factors that vary within subjects. A number that does so is a factor too.
        between: The factors that do not. A number with two values is one.
        covariates: The other numbers that are constant within each subject.
        between_terms: The formula's terms without their within-subject factors, from the lowest order up.
    """

    within: list[Node]
    between: list[Node]
    covariates: list[Node]
    between_terms: list[Term]


def find_roles(measurements: Measurements, subjects: Factor) -> Roles:
    """Sort the variables. `subjects` is on the rows in use."""
    model = measurements.model
    _require_plain_terms(model.terms, measurements.subject)
    one_row = np.zeros(len(subjects.levels), np.intp)
    one_row[subjects.codes] = np.arange(len(subjects))
    same_subject = one_row[subjects.codes]
    n_repeated = int(np.count_nonzero(subjects.counts() > 1))
    within = []
    between = []
    covariates = []
    for node in model.terms.predictors:
        column = model.used_column(model.variables[node])
        changing = np.flatnonzero(np.bincount(subjects.codes[_differs(column, same_subject)]))
        if _is_within(node, measurements, subjects.levels, changing, n_repeated):
            if isinstance(column, Matrix):
                raise LinealError(
                    f"'{node.label}' varies within subjects, so it must be a factor. Name the plain column, and test "
                    "trends with emmeans(...).contrast('poly'), or fit a curve with lmer."
                )
            within.append(node)
        elif _is_covariate(node, column):
            covariates.append(node)
        else:
            between.append(node)
    if not within:
        raise LinealError(
            f"No predictor varies within '{measurements.subject}'. Add the repeated factor to the formula, or use lm "
            "and anova if each subject was measured once."
        )
    return Roles(within, between, covariates, _between_terms(model.terms, within))


def _require_plain_terms(terms: Terms, subject: str) -> None:
    if not terms.intercept or terms.offsets:
        raise LinealError("A repeated-measures ANOVA has an intercept and no offset. Take out any 0, -1 or offset().")
    for node in terms.predictors:
        if [subject] == [part.text for part in node.walk() if part.kind == "name"]:
            raise LinealError(f"'{node.label}' tells the subjects apart, so it is no predictor. Take it out.")


def _differs(column: Column, other_rows: Array) -> Array:
    """Say whether each row's value differs from that of its other row."""
    if isinstance(column, Matrix):
        # A basis is computed row by row, and may round equal values differently.
        sizes = [np.abs(values - values[other_rows]) > 1e-12 * np.ptp(values) for values in column.columns]
        return np.asarray(np.logical_or.reduce(sizes))
    values = column.codes if isinstance(column, Factor) else column.values
    return np.asarray(values != values[other_rows])


def _is_within(node: Node, measurements: Measurements, names: Sequence[str], changing: Array, n_repeated: int) -> bool:
    """Decide a variable's role from the subjects in which it changes, and the number that have several rows."""
    declared = measurements.declared
    if not declared.isdisjoint(node.names()):
        if not len(changing):
            raise LinealError(f"'{node.label}' is the same within each subject. Take it out of Error().")
        return True
    if not len(changing):
        return False
    if not declared and 2 * len(changing) >= n_repeated:
        return True
    named = listing((names[code] for code in changing), 4)
    start = f"'{node.label}' changes within {counted(len(changing), 'subject')} ({named})"
    reused = f"if the groups reuse ids, name the subjects by interaction({node.text}, {measurements.subject})"
    if declared:
        raise LinealError(
            f"{start}, but is not named as a within-subject factor. Correct the data or name it; {reused}."
        )
    raise LinealError(
        f"{start} and is constant in the others, so it is neither within nor between subjects. Correct the data; "
        f"{reused}; or name all the within-subject factors in Error({measurements.subject}/...)."
    )


def _is_covariate(node: Node, column: Column) -> bool:
    if not isinstance(column, Numeric):
        return isinstance(column, Matrix)
    values = np.unique(column.values)
    if 2 < len(values) <= _MOST_GROUP_CODES and node.kind == "name" and not (values % 1).any():
        warn(
            f"'{node.label}' is taken as a covariate with one slope, though it has only {len(values)} whole values. "
            f"Write factor({node.text}) if they name groups, or I({node.text}) if they do not."
        )
    return len(values) > 2


def _between_terms(terms: Terms, within: list[Node]) -> list[Term]:
    parts = (tuple(node for node in term if node not in within) for term in terms.terms)
    found = sorted(dict.fromkeys(filter(None, parts)), key=len)
    for term in found:
        for margin in itertools.combinations(term, len(term) - 1):
            if margin and margin not in found:
                whole, lacking = (":".join(node.text for node in each) for each in (term, margin))
                raise LinealError(f"Type III tests of '{whole}' need '{lacking}' in the model. Add it, or use *.")
    return found
