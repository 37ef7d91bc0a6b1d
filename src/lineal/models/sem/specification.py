"""This module builds a model's whole table of parameters: those written, and those that lavaan::sem adds by default."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lineal.errors import LinealError, listing, suggestion
from lineal.models.sem.syntax import Operator, Statement, Syntax
from lineal.numerics.sem.path_model import PathModel

MOST_VARIABLES = 150


@dataclass(frozen=True)
class Roles:
    """These are the names of a model's variables, by their role in it.

    Attributes:
        observed: The variables in the data, with the dependent ones first and the exogenous ones last.
        exogenous: The observed variables that only predict. Their moments are taken from the sample as they are.
        latent: The factors.
    """

    observed: list[str]
    exogenous: list[str]
    latent: list[str]

    @property
    def dependent(self) -> list[str]:
        """Return the observed variables whose moments the model explains."""
        return self.observed[: len(self.observed) - len(self.exogenous)]

    @property
    def everything(self) -> list[str]:
        """Return all the variables, in the order of the model's matrices."""
        return self.observed + self.latent


def _left_sides(rows: list[Statement], op: Operator) -> list[str]:
    return [row.lhs for row in rows if row.op == op]


def _right_sides(rows: list[Statement], op: Operator) -> list[str]:
    return [row.rhs for row in rows if row.op == op]


def _distinct(names: list[str]) -> list[str]:
    """Return the names without repeats, in order of first appearance."""
    return list(dict.fromkeys(names))


def roles_in(syntax: Syntax) -> Roles:
    """Work out which of the model's variables are dependent, exogenous and latent."""
    rows = list(syntax.statements.values())
    latent = _distinct(_left_sides(rows, "=~"))
    modelled = _right_sides(rows, "=~") + _left_sides(rows, "~")
    for row in rows:
        if row.op in ("~~", "~1"):
            modelled += [name for name in (row.lhs, row.rhs) if name]
    dependent = [name for name in _distinct(modelled) if name not in latent]
    predictors = _distinct(_right_sides(rows, "~"))
    exogenous = [name for name in predictors if name not in dependent and name not in latent]

    if len(dependent) + len(exogenous) + len(latent) > MOST_VARIABLES:
        raise LinealError(f"The model has over {MOST_VARIABLES} variables, which is the limit. Use fewer.")
    modelled_products = [name for name, parts in syntax.products.items() if set(parts) & set(dependent)]
    if modelled_products:
        raise LinealError(
            f"{listing(modelled_products)} multiplies a variable that the model explains, which is not supported: the "
            "errors would be wrong. Use mediate(stage='second')."
        )
    if not dependent:
        raise LinealError("The model has no observed variable to explain. Give each factor some indicators.")
    return Roles(dependent + exogenous, exogenous, latent)


def parameter_table(syntax: Syntax, roles: Roles, thresholds: Mapping[str, int]) -> list[Statement]:
    """Return the parameters that were written, and then the default ones. A `value` of None marks a free parameter.

    `thresholds` has the number of thresholds of each ordered variable. The variances of those variables are not
    listed, and nor are the moments of the exogenous ones.
    """
    rows = [replace(row) for row in syntax.statements.values()]  # These are copies, for some values will change.
    for row in rows:
        is_variance = row.op == "~~" and row.rhs == row.lhs
        if row.lhs in thresholds and (row.op == "~1" or is_variance):
            raise LinealError(
                f"Line {row.line}: the ordered '{row.lhs}' has no mean or variance of its own. Leave that out."
            )

    # A factor takes its scale from its first indicator, unless that loading was fixed or freed.
    for factor in roles.latent:
        first_loading = _loadings(rows, factor)[0]
        if first_loading.value is None:
            first_loading.value = 1.0
    for row in rows:
        freed_by_na = row.value is not None and math.isnan(row.value)
        if freed_by_na:
            row.value = None

    defaults = [
        *_default_thresholds(thresholds),
        *_default_variances(rows, roles, thresholds),
        *_default_covariances(rows, roles),
        *_default_intercepts(rows, roles, thresholds),
    ]
    return rows + [row for row in defaults if not _is_written(row, syntax)]


def _loadings(rows: list[Statement], factor: str) -> list[Statement]:
    return [row for row in rows if row.op == "=~" and row.lhs == factor]


def _is_written(row: Statement, syntax: Syntax) -> bool:
    """Say whether the model's text has this parameter, with its sides in either order."""
    return (row.lhs, row.op, row.rhs) in syntax.statements or (row.rhs, row.op, row.lhs) in syntax.statements


def _default(lhs: str, op: Operator, rhs: str, value: float | None = None) -> Statement:
    return Statement(line=0, lhs=lhs, op=op, rhs=rhs, value=value)


def _default_thresholds(thresholds: Mapping[str, int]) -> Iterator[Statement]:
    """Yield the free thresholds t1, t2, … of each ordered variable."""
    for name, count in thresholds.items():
        for k in range(1, count + 1):
            yield _default(name, "|", f"t{k}")


def _default_variances(rows: list[Statement], roles: Roles, thresholds: Mapping[str, int]) -> Iterator[Statement]:
    """Yield the residual variances. They are free, but zero for an observed variable that alone measures one factor."""
    indicators = _right_sides(rows, "=~")
    sole_indicators = set()
    for factor in roles.latent:
        loadings = _loadings(rows, factor)
        if len(loadings) == 1 and indicators.count(loadings[0].rhs) == 1:
            sole_indicators.add(loadings[0].rhs)
    for name in roles.dependent:
        if name not in thresholds:
            yield _default(name, "~~", name, 0.0 if name in sole_indicators else None)
    for name in roles.latent:
        yield _default(name, "~~", name)


def _default_covariances(rows: list[Statement], roles: Roles) -> Iterator[Statement]:
    """Yield free covariances among the exogenous factors, and among the outcomes that predict nothing."""
    outcomes = set(_left_sides(rows, "~"))
    predictors = set(_right_sides(rows, "~"))
    indicators = set(_right_sides(rows, "=~"))
    exogenous_factors = [name for name in roles.latent if name not in outcomes and name not in indicators]
    only_outcomes = outcomes - predictors - indicators
    final_outcomes = [name for name in roles.latent + roles.dependent if name in only_outcomes]
    for group in (exogenous_factors, final_outcomes):
        for first, second in itertools.combinations(group, 2):
            yield _default(first, "~~", second)


def _default_intercepts(rows: list[Statement], roles: Roles, thresholds: Mapping[str, int]) -> Iterator[Statement]:
    """Yield the intercepts, if the model has a mean structure. They are free, but zero for the factors."""
    has_means = bool(thresholds) or any(row.op == "~1" for row in rows)
    if not has_means:
        return
    for name in roles.dependent:
        if name not in thresholds:
            yield _default(name, "~1", "")
    for name in roles.latent:
        yield _default(name, "~1", "", 0.0)


def _label_groups(rows: list[Statement], syntax: Syntax) -> dict[str, str]:
    """Map each label to the one that represents all the labels that == joins it to."""
    groups = {row.label: row.label for row in rows if row.label}
    for line, left, right in syntax.equalities:
        for label in (left, right):
            if isinstance(label, str) and label not in groups:
                raise LinealError(f"Line {line}: no parameter has the label '{label}'. {suggestion(label, groups)}")
        if isinstance(right, str):
            kept = groups[left]
            absorbed = groups[right]
            for label, group in groups.items():
                if group == absorbed:
                    groups[label] = kept
    return groups


def _fix_labelled_parameters(rows: list[Statement], syntax: Syntax, groups: Mapping[str, str]) -> None:
    """Where a label is fixed to a value, give that value to every row with a label in the same group."""
    fixed_labels = [(row.label, row.value) for row in rows if row.label and row.value is not None]
    for _, label, right in syntax.equalities:
        if not isinstance(right, str):
            fixed_labels.append((label, right))

    group_values: dict[str, float] = {}
    for label, value in fixed_labels:
        first_value = group_values.setdefault(groups[label], value)
        if first_value != value:
            raise LinealError(f"The label '{label}' is fixed to two values. Give it one.")
    for row in rows:
        if row.label:
            row.value = group_values.get(groups[row.label])


def _free_positions(rows: list[Statement], groups: Mapping[str, str]) -> list[int]:
    """Return each row's position among the free parameters, or −1 if it is fixed. A group of labels shares one."""
    known: dict[str | int, int] = {}
    positions = []
    for i, row in enumerate(rows):
        if row.value is None:
            key = groups[row.label] if row.label else i
            positions.append(known.setdefault(key, len(known)))
        else:
            positions.append(-1)
    return positions


def _target_and_source(row: Statement) -> tuple[str, str]:
    """Return the two variables that place a parameter in the model's matrices."""
    if row.op == "=~":  # A loading is the path to an indicator from its factor.
        return row.rhs, row.lhs
    if row.op in ("~", "~~"):
        return row.lhs, row.rhs
    return row.lhs, row.lhs


def path_model(rows: list[Statement], syntax: Syntax, roles: Roles, thresholds: Mapping[str, int]) -> PathModel:
    """Return the table of parameters as arrays. Rows that are fixed through their labels get their `value` set."""
    groups = _label_groups(rows, syntax)
    _fix_labelled_parameters(rows, syntax, groups)
    for row in rows:
        if row.op == "=~" and (row.rhs, "~", row.lhs) in syntax.statements:
            raise LinealError(f"'{row.rhs}' is both an indicator of '{row.lhs}' and regressed on it. Keep one.")

    position = {name: i for i, name in enumerate(roles.everything)}
    pairs = [_target_and_source(row) for row in rows]
    return PathModel(
        kinds=np.array(["~" if row.op == "=~" else row.op for row in rows]),
        targets=np.array([position[target] for target, _ in pairs]),
        sources=np.array([position[source] for _, source in pairs]),
        free=np.array(_free_positions(rows, groups)),
        fixed=np.array([row.value or 0.0 for row in rows]),
        size=len(position),
        n_dependent=len(roles.dependent),
        n_observed=len(roles.observed),
        ordered=np.array([position[name] for name in thresholds], int),
    )
